//! What an import has found in a dump, in the forms that the parts of the program are read from.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde_json::{Value, json};

use super::problem::{ASSUMED, INCOMPLETE, UNSUPPORTED};
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::felix::Parameter;
use crate::calico::kinds::{API_VERSION, Kind, fields};
use crate::calico::release::{self, line};
use crate::calico::schema::SCHEMAS;
use crate::format::kubernetes::{CALICO, Object};
use crate::rule::{Diagnostic, Error};
use crate::state::defaults::without_defaults;
use crate::state::keyed::{entries, items, json, text};
use crate::state::machines::{Machine, machines};
use crate::state::running::{Running, Workload, felix_settings, release_in};
use crate::value::{Endpoint, Family, Product, Selector, Version};

/// The versions that the user has named, which hold over the dump's.
#[derive(Clone, Copy)]
pub(crate) struct Versions {
    pub calico: Option<Version>,
    pub kubernetes: Option<Version>,
}

/// One of Calico's objects that hold settings.
pub(super) struct Setting<'a> {
    pub object: &'a Object,
    /// Without defaults, and with only those fields of the `spec` that this release's struct reads.
    pub fields: Value,
}

pub(super) struct Found<'a> {
    pub running: Running<'a>,
    pub calico: Version,
    pub kubernetes: Version,
    pub typha: Option<Workload<'a>>,
    pub machines: Vec<Machine<'a>>,
    pub settings: Vec<Setting<'a>>,
    /// The parameters that a FelixConfiguration sets for some nodes alone. A variable would defeat it.
    pub overridden: BTreeSet<Parameter>,
    pub assumptions: Vec<Diagnostic>,
}

/// The value's text as a `T`.
pub(super) fn parsed<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str().map_or_else(|| value.as_number()?.to_string().parse().ok(), |text| text.parse().ok())
}

fn incomplete(what: &str) -> Error {
    Error::new(&INCOMPLETE, what)
}

impl<'a> Found<'a> {
    pub(super) fn of(running: Running<'a>, versions: Versions) -> Result<Self, Error> {
        let (live, mut assumptions) = (running.live, Vec::new());
        let runs_node = |it: &&Object| {
            items(&json(it)["spec"]["template"]["spec"]["containers"]).iter().any(|it| it["name"] == "calico-node")
        };
        let is_operators =
            |it: &&Object| running.installation.is_some() && it.namespace() == Some(OPERATED_NAMESPACE.as_str());
        let other = live.of_kind("apps", "DaemonSet").filter(runs_node).find(|it| !is_operators(it));
        if let Some(other) = other.filter(|_| running.node.is_none()) {
            let detail = format_args!("calico-node runs in the DaemonSet `{}`", other.name());
            return Err(live.locate(other, Diagnostic::new(&UNSUPPORTED, detail)).into());
        }
        match (&running.node, running.config_map) {
            (None, Some(_)) => return Err(incomplete("the DaemonSet `calico-node`, whose ConfigMap is in the dump")),
            (Some(node), None) if json(node.object).to_string().contains("\"calico-config\"") => {
                return Err(incomplete("the ConfigMap `calico-config`, which the DaemonSet reads"));
            }
            _ if running.installation.is_some() && !live.mentions(CALICO, "IPPool") => {
                return Err(incomplete("the IPPools, to tell which of them the operator keeps"));
            }
            _ if running.datastore().is_none() => {
                return Err(incomplete(
                    "Calico's DaemonSet, its controller or its ClusterInformation, to tell the datastore",
                ));
            }
            _ => {}
        }
        let calico = versions.calico.or_else(|| running.version()).or_else(|| calico_2(&running, &mut assumptions));
        let calico = calico.ok_or_else(|| incomplete("Calico's release; name it with `--calico`"))?;
        let machines = machines(live);
        let of_kubeadm = || release_in(kubeadm(&running)["kubernetesVersion"].as_str()?);
        let of_kubelets = || machines.iter().filter_map(|it| release_in(it.reported("kubeletVersion"))).max();
        let tested = || {
            let version = Version::new(1, line::of(calico.line()).tested?.0, 0);
            assumptions.push(Diagnostic::new(
                &ASSUMED,
                format_args!("Kubernetes is taken to be {version}; see `--kubernetes`"),
            ));
            Some(version)
        };
        let kubernetes = versions.kubernetes.or_else(of_kubeadm).or_else(of_kubelets).or_else(tested);
        let kubernetes = kubernetes
            .ok_or_else(|| incomplete("the Nodes, to tell Kubernetes' version; or name it with `--kubernetes`"))?;
        for (product, version) in [(Product::Calico, calico), (Product::Kubernetes, kubernetes)] {
            release::unsupported(product, version).map_or(Ok(()), |rule| Err(Error::new(rule, version)))?;
        }

        let typha = live.find("apps", "Deployment", "kube-system", "calico-typha");
        let typha =
            typha.map(|object| Workload { object, fields: without_defaults(running.around.keyed(json(object))) });
        // Nodes become hosts, and policy stays with its owners.
        let kinds = SCHEMAS.iter().filter(|schema| schema.slot.is_some());
        let objects = kinds.flat_map(|schema| live.of_kind(CALICO, schema.kind));
        let settings: Vec<_> =
            objects.map(|object| Setting { object, fields: understood(&running, object, calico) }).collect();
        let overrides =
            settings.iter().filter(|it| it.object.kind() == "FelixConfiguration" && it.object.name() != "default");
        let overridden = overrides
            .flat_map(|it| entries(&it.fields["spec"]))
            .filter_map(|(field, _)| Parameter::of_field(field))
            .collect();
        let typha = typha.filter(|it| it.fields["spec"]["replicas"] != 0);
        Ok(Self { running, calico, kubernetes, typha, machines, settings, overridden, assumptions })
    }

    /// The names and `spec`s of the objects of one kind.
    pub(super) fn all<S: Kind>(&self) -> impl Iterator<Item = (&'a str, S)> {
        let of_kind = self.settings.iter().filter(|it| it.object.kind() == S::NAME);
        of_kind.filter_map(|it| Some((it.object.name(), serde_json::from_value(it.fields["spec"].clone()).ok()?)))
    }

    /// The `spec` of the object that is named `default`.
    pub(super) fn default<S: Kind + Default>(&self) -> S {
        self.all().find(|(name, _)| *name == "default").map(|(_, spec)| spec).unwrap_or_default()
    }

    pub(super) fn is_on_kubernetes(&self) -> bool {
        self.running.datastore() == Some("kubernetes")
    }

    pub(super) fn is_kubespray(&self) -> bool {
        let cluster_type = self.running.config_map.and_then(|map| map.data().get::<String>("/data/cluster_type"));
        cluster_type.or_else(|| self.running.information("clusterType")).is_some_and(|it| it.contains("kubespray"))
    }

    /// calico-node's variables, which are null without a DaemonSet.
    pub(super) fn variables(&self) -> &Value {
        self.running.node.as_ref().map_or(&Value::Null, |node| &node.container()["env"])
    }

    pub(super) fn felix(&self) -> BTreeMap<Parameter, Value> {
        let default =
            self.settings.iter().find(|it| (it.object.kind(), it.object.name()) == ("FelixConfiguration", "default"));
        effective_felix(self.variables(), default.map_or(&Value::Null, |it| &it.fields["spec"]))
    }

    /// The API server's own address, if Calico's pods are given it.
    pub(super) fn api_server(&self) -> Option<Endpoint> {
        let namespace = if self.running.installation.is_some() { "tigera-operator" } else { "kube-system" };
        let map = self
            .running
            .live
            .find("", "ConfigMap", namespace, "kubernetes-services-endpoint")
            .map(json)
            .unwrap_or_default();
        let value = |name| self.variables()[name].as_str().or(map["data"][name].as_str());
        let (host, port) = (value("KUBERNETES_SERVICE_HOST")?, value("KUBERNETES_SERVICE_PORT")?);
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }.parse().ok()
    }

    /// Kubespray has each node detect the address from which it reaches its own. That is its `InternalIP`.
    pub(super) fn detects_own_address(&self) -> bool {
        let is_internal = |it: &Machine<'_>| {
            it.link(Family::V4).is_none_or(|link| it.internal_address(Family::V4) == Some(link.address))
        };
        let variables = self.variables();
        variables["IP_AUTODETECTION_METHOD"] == "can-reach=$(NODEIP)"
            && variables["NODEIP"]["fieldRef"]["fieldPath"] == "status.hostIP"
            && self.machines.iter().filter(|it| !it.kubernetes.is_null()).all(is_internal)
    }

    /// The keys of the nodes' labels that Calico's settings select on, or that its pods are placed by.
    pub(super) fn label_keys(&self) -> BTreeSet<String> {
        let stated = self.settings.iter().flat_map(|it| fields(&it.fields["spec"]));
        let selectors = stated.filter(|(path, _)| path.ends_with("nodeSelector") || path == "peerSelector");
        let selectors = selectors.filter_map(|(_, value)| parsed::<Selector>(value));
        let mut keys: BTreeSet<_> =
            selectors.flat_map(|it| Vec::from_iter(it.matcher().keys().map(str::to_owned))).collect();
        for workload in self.running.node.iter().chain(&self.running.controller).chain(&self.typha) {
            keys.extend(
                entries(&workload.fields["spec"]["template"]["spec"]["nodeSelector"]).map(|(key, _)| key.to_owned()),
            );
        }
        keys
    }
}

/// Felix's settings without those that mean the same as none.
pub(super) fn effective_felix(variables: &Value, spec: &Value) -> BTreeMap<Parameter, Value> {
    let mut settings = felix_settings(variables, spec);
    settings.retain(|parameter, value| {
        let alone = json!({ "apiVersion": API_VERSION, "kind": "FelixConfiguration", "metadata": { "name": "default" }, "spec": { parameter.field(): value } });
        let is_unset = match parameter {
            Parameter::TyphaK8sServiceName => *value == "none",
            _ => *value == 0 && MTUS.contains(parameter),
        };
        !is_unset && !without_defaults(alone)["spec"].is_null()
    });
    settings
}

/// For these, 0 means that Felix detects the MTU.
pub(super) const MTUS: [Parameter; 5] = [
    Parameter::IpInIpMtu,
    Parameter::VXLANMTU,
    Parameter::VXLANMTUV6,
    Parameter::WireguardMTU,
    Parameter::WireguardMTUV6,
];

/// The YAML under a key of a ConfigMap in `kube-system`, or null.
pub(super) fn embedded(running: &Running<'_>, config_map: &str, key: &str) -> Value {
    let map = running.live.find("", "ConfigMap", "kube-system", config_map).map(json).unwrap_or_default();
    serde_saphyr::from_str(text(&map["data"][key])).ok().filter(Value::is_object).unwrap_or_default()
}

pub(super) fn kubeadm(running: &Running<'_>) -> Value {
    embedded(running, "kubeadm-config", "ClusterConfiguration")
}

/// On Calico 2 each program has its own version, and several releases can share the controller's.
fn calico_2(running: &Running<'_>, assumptions: &mut Vec<Diagnostic>) -> Option<Version> {
    let controller = release_in(running.controller.as_ref()?.image()?.tag()?)?;
    let lines = line::LINES.iter().filter(|line| line.number.0 == 2);
    let mut releases = lines.flat_map(|line| (0..=line.last_patch).map(|patch| Version::new(2, line.number.1, patch)));
    let release = releases.rfind(|it| release::programs(*it).is_some_and(|[.., own]| own == controller))?;
    let detail = format_args!("Calico is taken to be {release}, the last release with this controller; see `--calico`");
    assumptions.push(Diagnostic::new(&ASSUMED, detail));
    Some(release)
}

fn understood(running: &Running<'_>, object: &Object, calico: Version) -> Value {
    let mut fields = without_defaults(running.around.keyed(json(object)));
    let schema = SCHEMAS.iter().find(|schema| schema.kind == object.kind());
    let is_read = |(field, value): &(&str, &Value)| {
        let mut spec = json!({ *field: value });
        if object.kind() == "IPPool" {
            spec["cidr"] = fields["spec"]["cidr"].clone();
        }
        let alone = Object::build(API_VERSION, object.kind(), object.name(), None, json!({ "spec": spec }));
        schema
            .is_some_and(|schema| schema.has(field, calico) && (schema.reread)(&alone).is_some_and(|read| read.is_ok()))
    };
    // The operator writes these into the default FelixConfiguration.
    let is_operators = |(field, value): &(&str, &Value)| {
        let defaults = json!({ "healthPort": 9099, "vxlanPort": 4789, "vxlanVNI": 4096 });
        let is_written = ["bpfEnabled", "nftablesMode"].contains(field) || defaults[field] == **value;
        is_written
            && running.installation.is_some()
            && (object.kind(), object.name()) == ("FelixConfiguration", "default")
    };
    let spec = entries(&fields["spec"])
        .filter(|it| !is_operators(it))
        .filter(is_read)
        .map(|(field, value)| (field, value.clone()))
        .collect();
    fields["spec"] = spec;
    fields
}
