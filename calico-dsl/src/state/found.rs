//! Calico's settings in a dump, in the forms that the import and the comparisons read.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde_json::{Value, json};

use super::defaults::without_defaults;
use super::difference::Difference;
use super::keyed::{entries, json};
use super::machines::{Machine, machines};
use super::running::{Running, Workload, felix_settings};
use crate::calico::felix::{FelixSpec, Parameter};
use crate::calico::kinds::{API_VERSION, Kind, fields};
use crate::calico::schema::SCHEMAS;
use crate::format::kubernetes::{CALICO, Object};
use crate::value::{Endpoint, Family, Selector, Version};

/// One of Calico's objects that hold settings.
pub(crate) struct Setting<'a> {
    pub object: &'a Object,
    /// Without defaults, and with only those fields of the `spec` that this release's struct reads.
    pub fields: Value,
}

pub(crate) struct Found<'a> {
    pub running: Running<'a>,
    pub calico: Version,
    pub typha: Option<Workload<'a>>,
    pub machines: Vec<Machine<'a>>,
    pub settings: Vec<Setting<'a>>,
    /// The parameters that a FelixConfiguration sets for some nodes alone. A variable would defeat it.
    pub overridden: BTreeSet<Parameter>,
}

/// The value's text as a `T`.
pub(crate) fn parsed<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str().map_or_else(|| value.as_number()?.to_string().parse().ok(), |text| text.parse().ok())
}

impl Setting<'_> {
    /// Whether it holds no more than Calico's programs write by themselves.
    pub(crate) fn says_nothing(&self) -> bool {
        self.object.kind().ends_with("Configuration") && entries(&self.fields["spec"]).next().is_none()
    }
}

impl<'a> Found<'a> {
    /// `calico` is the release that reads the settings.
    pub(crate) fn of(running: Running<'a>, calico: Version) -> Self {
        let live = running.live;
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
        Self { running, calico, typha, machines: machines(live), settings, overridden }
    }

    /// Whether one of calico-node's variables overrides that field of a FelixConfiguration.
    pub(crate) fn is_overridden(&self, object: &Object, field: &Difference) -> bool {
        let ["spec", name] = field.keys()[..] else { return false };
        let variable = Parameter::of_field(name).and_then(Parameter::variable);
        object.kind() == "FelixConfiguration" && variable.is_some_and(|it| !self.variables()[it.as_str()].is_null())
    }

    /// The names and `spec`s of the objects of one kind.
    pub(crate) fn all<S: Kind>(&self) -> impl Iterator<Item = (&'a str, S)> {
        let of_kind = self.settings.iter().filter(|it| it.object.kind() == S::NAME);
        of_kind.filter_map(|it| Some((it.object.name(), serde_json::from_value(it.fields["spec"].clone()).ok()?)))
    }

    /// The `spec` of the object that is named `default`.
    pub(crate) fn default<S: Kind + Default>(&self) -> S {
        self.all().find(|(name, _)| *name == "default").map(|(_, spec)| spec).unwrap_or_default()
    }

    pub(crate) fn is_on_kubernetes(&self) -> bool {
        self.running.datastore() == Some("kubernetes")
    }

    pub(crate) fn is_kubespray(&self) -> bool {
        let cluster_type = self.running.config_map.and_then(|map| map.data().get::<String>("/data/cluster_type"));
        cluster_type.or_else(|| self.running.information("clusterType")).is_some_and(|it| it.contains("kubespray"))
    }

    /// calico-node's variables, which are null without a DaemonSet.
    pub(crate) fn variables(&self) -> &Value {
        self.running.node.as_ref().map_or(&Value::Null, |node| &node.container()["env"])
    }

    pub(crate) fn felix(&self) -> BTreeMap<Parameter, Value> {
        let default =
            self.settings.iter().find(|it| (it.object.kind(), it.object.name()) == ("FelixConfiguration", "default"));
        effective_felix(self.variables(), default.map_or(&Value::Null, |it| &it.fields["spec"]))
    }

    /// The API server's own address, if Calico's pods are given it.
    pub(crate) fn api_server(&self) -> Option<Endpoint> {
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
    pub(crate) fn detects_own_address(&self) -> bool {
        let is_internal = |it: &Machine<'_>| {
            it.link(Family::V4).is_none_or(|link| it.internal_address(Family::V4) == Some(link.address))
        };
        let variables = self.variables();
        variables["IP_AUTODETECTION_METHOD"] == "can-reach=$(NODEIP)"
            && variables["NODEIP"]["fieldRef"]["fieldPath"] == "status.hostIP"
            && self.machines.iter().filter(|it| !it.kubernetes.is_null()).all(is_internal)
    }

    /// The keys of the nodes' labels that Calico's settings select on, or that its pods are placed by.
    pub(crate) fn label_keys(&self) -> BTreeSet<String> {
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
pub(crate) fn effective_felix(variables: &Value, spec: &Value) -> BTreeMap<Parameter, Value> {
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
pub(crate) const MTUS: [Parameter; 5] = [
    Parameter::IpInIpMtu,
    Parameter::VXLANMTU,
    Parameter::VXLANMTUV6,
    Parameter::WireguardMTU,
    Parameter::WireguardMTUV6,
];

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
    let is_seeded = |(field, value): &(&str, &Value)| {
        let is_filled_in = Parameter::of_field(field).is_some_and(Parameter::is_filled_in)
            && FelixSpec::INFO.defaults(&format!("/spec/{field}")).any(|default| default == **value);
        // On etcd, calico-node writes this for each node (`ensureDefaultConfig` in `node/pkg/lifecycle/startup`).
        let is_nodes =
            object.name().starts_with("node.") && *field == "defaultEndpointToHostAction" && *value == "Return";
        FelixSpec::INFO.covers(object.id()) && (is_filled_in || is_nodes)
    };
    let spec = entries(&fields["spec"])
        .filter(|it| !is_operators(it) && !is_seeded(it))
        .filter(is_read)
        .map(|(field, value)| (field, value.clone()))
        .collect();
    fields["spec"] = spec;
    fields
}
