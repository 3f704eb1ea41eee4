//! The differences between a dump and a plan that change nothing in how the cluster behaves.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::outcome::Outcome;
use crate::calico::felix::{self, Parameter};
use crate::format::kubernetes::Object;
use crate::state::difference::{Difference, between, is_same};
use crate::state::found::{Found, effective_felix};
use crate::state::keyed::{CONFIG_MAP, entries, items, text};
use crate::state::network::{PLACEHOLDERS, TEMPLATE};
use crate::state::running::main_container;
use crate::state::stamp::STATED;
use crate::value::Variable;

/// What follows a role's name in that of the role which keeps its other rights.
pub(crate) const KEPT_RIGHTS: &str = "-imported";

/// Kinds that, when they are new, only let Calico's own programs work.
const ONLY_ENABLING: &[&str] = &[
    "ClusterRole",
    "ClusterRoleBinding",
    "Namespace",
    "Node",
    "PodDisruptionBudget",
    "Role",
    "RoleBinding",
    "ServiceAccount",
];

pub(crate) fn only_enables(object: &Object) -> bool {
    ONLY_ENABLING.contains(&object.kind())
}

type Side = for<'o, 'a> fn(&'o Outcome<'a>) -> &'o Value;

pub(crate) struct Judge<'j> {
    found: &'j Found<'j>,
    outcomes: &'j [Outcome<'j>],
    /// What the dump is compared with: the fields that the plan states, or those after a roll-out.
    side: Side,
    /// What Felix reads before and after.
    felix: [BTreeMap<Parameter, Value>; 2],
    label_keys: BTreeSet<String>,
}

/// Gives the objects that no roll-out has applied yet the plan's spelling of all that behaves as the plan's does.
pub(crate) fn respell(found: &Found<'_>, outcomes: &mut [Outcome<'_>]) {
    let judge = Judge::new(found, outcomes, |it| &it.new);
    let all: Vec<_> = outcomes.iter().map(|outcome| judge.spellings(outcome)).collect();
    for (outcome, spellings) in outcomes.iter_mut().zip(all) {
        outcome.is_respelt = !spellings.is_empty();
        for Difference { path, new, .. } in spellings {
            if new.is_null() { path.remove(&mut outcome.old) } else { path.put(&mut outcome.old, new) }
        }
    }
}

/// The rights that a roll-out adds to a role that exists, such as `list pods`.
pub(crate) fn new_rights(outcome: &Outcome<'_>) -> Vec<String> {
    let rules = entries(&outcome.new["rules"]).filter(|_| outcome.live.is_some());
    let rights = rules.flat_map(|(resource, verbs)| items(verbs).iter().map(move |verb| (resource, verb)));
    let added = rights.filter(|(resource, verb)| !items(&outcome.old["rules"][resource]).contains(verb));
    added.map(|(resource, verb)| format!("{} {resource}", text(verb))).collect()
}

impl<'j> Judge<'j> {
    pub(crate) fn new(found: &'j Found<'j>, outcomes: &'j [Outcome<'j>], side: Side) -> Self {
        let find = |kind, name| outcomes.iter().find(|it| it.is(kind, name));
        let variables =
            find("DaemonSet", "calico-node").map_or(&Value::Null, |it| &main_container(side(it), "calico-node")["env"]);
        let live =
            found.settings.iter().find(|it| (it.object.kind(), it.object.name()) == ("FelixConfiguration", "default"));
        let resource = find("FelixConfiguration", "default").map(|it| &it.new).or(live.map(|it| &it.fields));
        let after = effective_felix(variables, resource.map_or(&Value::Null, |it| &it["spec"]));
        Self { found, outcomes, side, felix: [found.felix(), after], label_keys: found.label_keys() }
    }

    /// The differences in that object that matter.
    pub(crate) fn differences(&self, outcome: &Outcome<'_>) -> Vec<Difference> {
        if !outcome.is_known || (outcome.live.is_none() && only_enables(outcome.object)) {
            return Vec::new();
        }
        let mut differences = between(&outcome.old, (self.side)(outcome), false);
        differences.retain(|difference| !self.is_same(outcome, difference));
        differences
    }

    /// The differences that do not matter. Of a role's rights, only those that another role keeps are among them.
    fn spellings(&self, outcome: &Outcome<'_>) -> Vec<Difference> {
        if outcome.live.is_none_or(|live| live.annotation(STATED).is_some()) {
            return Vec::new();
        }
        let mut found = between(&outcome.old, &outcome.new, false);
        found.retain(|difference| self.is_same(outcome, difference));
        for Difference { old, new, .. } in found.iter_mut().filter(|it| it.keys().starts_with(&["rules"])) {
            let staying: Vec<_> = items(old).iter().filter(|verb| items(new).contains(verb)).cloned().collect();
            *new = if staying.is_empty() { Value::Null } else { staying.into() };
        }
        found
    }

    fn is_same(&self, outcome: &Outcome<'_>, difference: &Difference) -> bool {
        let Difference { old, new, .. } = difference;
        match (outcome.object.kind(), &difference.keys()[..]) {
            ("Node", ["metadata", "labels", key]) => old.is_null() && !self.label_keys.contains(*key),
            ("Node", _) => false,
            (_, ["metadata", "annotations", ..]) => true,
            (_, ["metadata", "labels", ..]) => old.is_null(),
            ("ClusterRole" | "Role", ["rules", resource]) => {
                let kept = self
                    .outcomes
                    .iter()
                    .find(|it| it.is(outcome.object.kind(), &format!("{}{KEPT_RIGHTS}", outcome.object.name())));
                let is_kept = |verb| kept.is_some_and(|it| items(&it.stated["rules"][resource]).contains(verb));
                items(old).iter().all(|verb| items(new).contains(verb) || is_kept(verb))
            }
            // The operator's own choices, until it has written them back.
            ("Installation", ["spec", "calicoNetwork", "bgp"]) => old.is_null() && *new == "Enabled",
            ("Installation", ["spec", "calicoNetwork", "nodeAddressAutodetectionV4"]) => {
                old.is_null() && *new == json!({ "firstFound": true })
            }
            // The API server gives these.
            ("Service", ["spec", "clusterIP" | "clusterIPs" | "ipFamilies"]) | ("ServiceAccount", ["secrets"]) => {
                new.is_null()
            }
            ("ConfigMap", ["data", key, below @ ..]) if outcome.object.name() == CONFIG_MAP => {
                // The other keys count where a variable reads them, and so does a template that was not there before.
                *key != TEMPLATE || (below.is_empty() && old.is_null()) || self.is_same_network(below, old, new)
            }
            ("FelixConfiguration", ["spec", field]) if outcome.object.name() == "default" => {
                // What is only left unstated stays in force, but belongs in the program.
                let is_unstated = new.is_null() && Parameter::of_field(field).is_some_and(|it| !self.is_variable(it));
                !is_unstated && Parameter::of_field(field).is_some_and(|parameter| self.is_same_felix(parameter))
            }
            (_, ["spec", "template", "spec", list, container, "args" | "command"]) => {
                let [old, new] = [&outcome.old, (self.side)(outcome)]
                    .map(|it| command_line(&it["spec"]["template"]["spec"][list][container]));
                old == new
            }
            // A privileged container has no seccomp filter.
            (_, ["spec", "template", "spec", "securityContext"]) => {
                let pods = [&outcome.old, (self.side)(outcome)].map(|it| &it["spec"]["template"]["spec"]);
                let mut containers =
                    pods.into_iter().flat_map(|pod| entries(&pod["containers"]).chain(entries(&pod["initContainers"])));
                old.is_null()
                    && *new == json!({ "seccompProfile": { "type": "RuntimeDefault" } })
                    && containers.all(|(_, it)| it["securityContext"]["privileged"] == true)
            }
            (kind, ["spec", "template", "spec", below @ ..]) => self.is_same_pod(kind, below, old, new),
            _ => false,
        }
    }

    fn is_variable(&self, parameter: Parameter) -> bool {
        let after = self.outcomes.iter().find(|it| it.is("DaemonSet", "calico-node")).map(self.side);
        let variables = after.map_or(&Value::Null, |it| &main_container(it, "calico-node")["env"]);
        parameter.variable().is_some_and(|name| !variables[name.as_str()].is_null())
    }

    fn is_same_felix(&self, parameter: Parameter) -> bool {
        match self.felix.each_ref().map(|side| side.get(&parameter)) {
            [Some(old), Some(new)] => is_same("", old, new),
            // Unset, it follows the pools, as ours does.
            [None, Some(_)] => parameter == Parameter::IpInIpEnabled,
            [old, None] => old.is_none(),
        }
    }

    /// On etcd, upstream's manifests name Calico's node after the host name, and we after the Kubernetes Node.
    fn has_same_names(&self) -> bool {
        let mut machines = self.found.machines.iter().filter(|it| !it.calico.is_null());
        machines.all(|it| it.calico["metadata"]["name"] == it.name.as_str())
    }

    fn is_same_network(&self, path: &[&str], old: &Value, new: &Value) -> bool {
        match path {
            ["plugins", "calico", "log_level"] => text(old).eq_ignore_ascii_case(text(new)),
            ["plugins", "calico", "nodename"] | ["plugins", "calico", "kubernetes", "node_name"] => {
                old.is_null() && self.has_same_names()
            }
            // The installer writes the same address into the kubeconfig.
            ["plugins", "calico", "kubernetes", "k8s_api_root"] => old.is_null() && self.found.api_server().is_some(),
            _ => false,
        }
    }

    fn is_same_pod(&self, kind: &str, path: &[&str], old: &Value, new: &Value) -> bool {
        let words = |command: &Value| BTreeSet::from_iter(items(command).iter().map(Value::to_string));
        match path {
            // It lets the controller's user read the Secret.
            ["securityContext", "fsGroup"] => old.is_null(),
            // calico-node takes the flags of a probe in any order.
            [_, _, "livenessProbe" | "readinessProbe", "exec", "command"] => {
                words(old) == words(new) && kind == "DaemonSet"
            }
            [_, _, "volumeMounts", path] => self.is_same_mount(path, old, new),
            [_, _, "env", "KUBERNETES_SERVICE_HOST" | "KUBERNETES_SERVICE_PORT"] => {
                old.is_null() && self.found.api_server().is_some()
            }
            [_, _, "env", "DATASTORE_TYPE" | "TYPHA_DATASTORETYPE"] if old.is_null() => *new == "etcdv3",
            // These only fill the template, which is compared as it is filled.
            ["initContainers", "install-cni", "env", name] => {
                let fills = *name == "KUBERNETES_NODE_NAME" || PLACEHOLDERS.iter().any(|(own, _)| own == name);
                fills && self.found.running.around.network().is_some()
            }
            ["containers", "calico-node", "env", name] => self.is_same_variable(name, old, new),
            _ => false,
        }
    }

    fn is_same_mount(&self, path: &str, old: &Value, new: &Value) -> bool {
        // Upstream's manifest for etcd mounts its Secret with TLS or without.
        let is_idle =
            path == "/calico-secrets" && new.is_null() && self.found.running.variable("ETCD_CA_CERT_FILE").is_none();
        let is_alike = |it: &Difference| matches!(it.keys()[..], ["hostPath", "type"] | ["secret", "defaultMode"]);
        is_idle || (old.is_object() && new.is_object() && between(old, new, true).iter().all(is_alike))
    }

    /// For a variable of calico-node.
    pub(crate) fn is_same_variable(&self, name: &str, old: &Value, new: &Value) -> bool {
        let Ok(variable) = name.parse::<Variable>() else { return false };
        // Felix ignores a name that its release does not know.
        if felix::check_variable(&variable, None, self.found.calico).is_err() {
            return new.is_null();
        }
        if let Some(parameter) = Parameter::of_variable(&variable) {
            let is_respelt = old.is_string() && new.is_string();
            return self.is_same_felix(parameter) && (is_respelt || !self.found.overridden.contains(&parameter));
        }
        let has_pools = self.found.running.live.of_kind("projectcalico.org", "IPPool").len() > 0;
        match name {
            // calico-node reads these only while the cluster has no pool.
            "NO_DEFAULT_POOLS" => true,
            _ if name.starts_with("CALICO_IPV4POOL_") || name.starts_with("CALICO_IPV6POOL_") => {
                has_pools || new.is_null()
            }
            // A word for usage reports.
            "CLUSTER_TYPE" => true,
            "CALICO_STARTUP_LOGLEVEL" => old.is_null() || text(old).eq_ignore_ascii_case(text(new)),
            "CALICO_MANAGE_CNI" => *old == "true" && new.is_null(),
            "CALICO_NETWORKING_BACKEND" => old.is_null() && *new == "bird",
            "CALICO_K8S_NODE_REF" => self.found.is_on_kubernetes() && old["fieldRef"]["fieldPath"] == "spec.nodeName",
            "NODENAME" => old.is_null() && self.has_same_names(),
            "WAIT_FOR_DATASTORE" => old.is_null(),
            "IP6" => *old == "none" && new.is_null(),
            "IP_AUTODETECTION_METHOD" | "IP6_AUTODETECTION_METHOD" if old.is_null() && *new == "first-found" => true,
            "IP6_AUTODETECTION_METHOD" => self.found.variables()["IP6"] != "autodetect" && new.is_null(),
            "IP_AUTODETECTION_METHOD" => self.found.detects_own_address() && *new == "kubernetes-internal-ip",
            "NODEIP" => {
                self.found.detects_own_address() && self.found.variables().to_string().matches("$(NODEIP)").count() == 1
            }
            _ => false,
        }
    }
}

/// Whether it replaces the image's entry point, and then the words. The image finds `calico-node` in `/bin`.
fn command_line(container: &Value) -> (bool, Vec<&str>) {
    let words = items(&container["command"]).iter().chain(items(&container["args"])).map(text);
    (
        container["command"].is_array(),
        words.map(|word| if word == "calico-node" { "/bin/calico-node" } else { word }).collect(),
    )
}
