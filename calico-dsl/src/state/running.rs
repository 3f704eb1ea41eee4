//! How Calico runs in a dumped cluster: who installed it, its release, its datastore and its backend.

use std::collections::BTreeMap;

use serde_json::Value;

use super::defaults::without_defaults;
use super::keeper::{is_ours, keeper};
use super::keyed::{CONFIG_MAP, Surroundings, entries, items, json, text};
use super::objects::State;
use super::operator::Installation;
use super::stored::first_plugin;
use crate::calico::common::claims::RunsElsewhere;
use crate::calico::common::order::OPERATOR_NAMESPACE;
use crate::calico::felix::Parameter;
use crate::calico::kinds::installation::OPERATOR;
use crate::calico::own_pod;
use crate::format::kubernetes::{CALICO, Object};
use crate::model::Plan;
use crate::value::{Image, Version};

/// The name of calico-node's container, whoever installs it.
const NODE: &str = "calico-node";

/// Whether the workload has a container of that name.
pub(crate) fn runs(workload: &Object, container: &str) -> bool {
    items(&json(workload)["spec"]["template"]["spec"]["containers"]).iter().any(|it| it["name"] == container)
}

/// One of Calico's workloads.
pub(crate) struct Workload<'a> {
    pub object: &'a Object,
    /// Keyed, and without defaults.
    pub fields: Value,
}

/// The container that is named after the workload, in its keyed form.
pub(crate) fn main_container<'a>(workload: &'a Value, name: &str) -> &'a Value {
    &workload["spec"]["template"]["spec"]["containers"][name]
}

impl Workload<'_> {
    pub(crate) fn container(&self) -> &Value {
        let own = main_container(&self.fields, self.object.name());
        if own.is_null() { main_container(&self.fields, NODE) } else { own }
    }

    /// A variable of its main container, unless it is empty or comes from something that the dump does not resolve.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.container()["env"][name].as_str()
    }

    pub(crate) fn image(&self) -> Option<Image> {
        text(&self.container()["image"]).parse().ok()
    }
}

pub(crate) struct Running<'a> {
    pub live: &'a State,
    pub around: Surroundings,
    pub config_map: Option<&'a Object>,
    /// The DaemonSet in `kube-system`.
    pub node: Option<Workload<'a>>,
    pub controller: Option<Workload<'a>>,
    pub installation: Option<Installation<'a>>,
}

impl<'a> Running<'a> {
    pub(crate) fn of(live: &'a State) -> Self {
        let config_map = live.find("", "ConfigMap", "kube-system", CONFIG_MAP);
        let daemon_set = live.find("apps", "DaemonSet", "kube-system", "calico-node");
        let around = Surroundings::new(config_map, daemon_set);
        let mut candidates = ["Deployment", "ReplicaSet"].into_iter().flat_map(|kind| live.of_kind("apps", kind));
        let controller =
            candidates.find(|it| ["calico-kube-controllers", "calico-policy-controller"].contains(&it.name()));
        let workload = |object| Workload { object, fields: without_defaults(around.keyed(json(object))) };
        Self {
            live,
            installation: Installation::of(live),
            config_map,
            node: daemon_set.map(workload),
            controller: controller.map(workload),
            around,
        }
    }

    /// As that plan sees it.
    pub(crate) fn under(plan: &Plan, live: &'a State) -> Self {
        if RunsElsewhere::is_so(plan.cluster()) { Self::of(live).with_any_node() } else { Self::of(live) }
    }

    /// The same, with whichever DaemonSet runs calico-node: the operator's, Canal's, or one in another namespace.
    pub(crate) fn with_any_node(mut self) -> Self {
        let other = self.live.of_kind("apps", "DaemonSet").find(|it| runs(it, NODE)).filter(|_| self.node.is_none());
        if let Some(object) = other {
            self.config_map = self.live.find("", "ConfigMap", object.id().namespace, CONFIG_MAP);
            self.around = Surroundings::new(self.config_map, Some(object));
            self.node = Some(Workload { object, fields: without_defaults(self.around.keyed(json(object))) });
        }
        self
    }

    /// Whether a Deployment runs a container of that name.
    pub(crate) fn deploys(&self, container: &str) -> bool {
        let mut all = self.live.of_kind("apps", "Deployment");
        all.any(|it| runs(it, container) && it.data().get("/spec/replicas") != Some(0))
    }

    /// The objects on which the tool that installs Calico leaves its marks.
    pub(crate) fn installed(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        let operator = self.live.of_kind("apps", "Deployment").find(|it| it.name() == own_pod::NAME.as_str());
        let installation = self.installation.as_ref().map(|it| it.object);
        let node = self.node.as_ref().map(|it| it.object).filter(|_| installation.is_none());
        [installation, operator.filter(|_| installation.is_some()), node].into_iter().flatten()
    }

    /// The other tool that applies the installation, if it shows. Helm with the values of our own export is none.
    pub(crate) fn keeper(&self) -> Option<String> {
        let namespace = self.live.find("", "Namespace", "", OPERATOR_NAMESPACE.as_str());
        self.installed().find_map(keeper).filter(|_| !namespace.is_some_and(is_ours))
    }

    /// The IPAM plugin that Calico's CNI plugin calls.
    pub(crate) fn ipam(&self) -> Option<String> {
        let of_template = || Some(first_plugin(&self.around.network()?)["ipam"]["type"].as_str()?.to_owned());
        self.installation.as_ref().map(|it| it.spec.cni.ipam.kind.program().to_owned()).or_else(of_template)
    }

    /// An object that shows that the Tigera operator runs Calico.
    pub(crate) fn operator(&self) -> Option<&'a Object> {
        let installation = self.live.of_kind(OPERATOR, "Installation").next();
        // The cluster's type keeps this word after the operator has gone.
        let is_marked =
            self.information("clusterType").is_some_and(|words| words.split(',').any(|it| it == "operator"));
        let mark = self.live.of_kind(CALICO, "ClusterInformation").next();
        let mark = mark.filter(|_| is_marked && !self.live.mentions("apps", "DaemonSet"));
        installation.or_else(|| self.live.find("apps", "DaemonSet", "calico-system", "calico-node")).or(mark)
    }

    /// Whether calico-node runs in pods.
    #[cfg(feature = "import")]
    pub(crate) fn has_pods(&self) -> bool {
        self.node.is_some() || self.installation.is_some()
    }

    #[cfg(feature = "import")]
    pub(crate) fn has_controller(&self) -> bool {
        self.controller.is_some() || self.installation.is_some()
    }

    /// A field of the `spec` of the ClusterInformation, which each calico-node writes when it starts.
    pub(crate) fn information(&self, field: &str) -> Option<String> {
        self.live.find(CALICO, "ClusterInformation", "", "default")?.data().get(&format!("/spec/{field}"))
    }

    /// During an upgrade the sources differ, and the newest counts.
    pub(crate) fn version(&self) -> Option<Version> {
        let workloads = self.node.iter().chain(self.controller.iter().filter(|it| it.object.kind() == "Deployment"));
        let of_image = workloads.filter_map(|it| release_in(it.image()?.tag()?)).find(|it| it.line().0 >= 3);
        self.reported_version().max(of_image)
    }

    /// The release that calico-node or the operator says is running.
    pub(crate) fn reported_version(&self) -> Option<Version> {
        let of_operator = self.installation.as_ref().and_then(|it| it.object.data().get("/status/calicoVersion"));
        let reported = [self.information("calicoVersion"), of_operator].into_iter().flatten();
        reported.filter_map(|text| release_in(&text)).max()
    }

    /// A variable of calico-node, or without a DaemonSet of the controller.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.node.as_ref().or(self.controller.as_ref())?.variable(name)
    }

    /// The value of `DATASTORE_TYPE` that holds.
    pub(crate) fn datastore(&self) -> Option<&str> {
        if self.installation.is_some() {
            return Some("kubernetes");
        }
        let client = self.node.as_ref().or(self.controller.as_ref());
        if let Some(variables) = client.map(|it| &it.container()["env"]) {
            let etcd = if client?.object.kind() == "ReplicaSet" { "etcdv2" } else { "etcdv3" };
            let has_etcd = ["ETCD_ENDPOINTS", "ETCD_DISCOVERY_SRV"].iter().any(|name| !variables[name].is_null());
            return variables["DATASTORE_TYPE"].as_str().or(has_etcd.then_some(etcd));
        }
        let is_on_kubernetes = self.information("clusterType")?.split(',').any(|word| word == "kdd");
        Some(if is_on_kubernetes { "kubernetes" } else { "etcdv3" })
    }

    pub(crate) fn etcd_members(&self) -> Vec<String> {
        let urls = self.variable("ETCD_ENDPOINTS").unwrap_or_default().split(',').map(str::trim);
        urls.filter(|url| !url.is_empty()).map(str::to_owned).collect()
    }

    /// The value of `CALICO_NETWORKING_BACKEND` that holds. Only a DaemonSet or an Installation tells it.
    pub(crate) fn backend(&self) -> Option<&str> {
        if let Some(installation) = &self.installation {
            return Some(installation.backend());
        }
        match &self.node.as_ref()?.container()["env"]["CALICO_NETWORKING_BACKEND"] {
            Value::Null => Some("bird"),
            stated => stated.as_str(),
        }
    }
}

/// The release in `v3.32.1`, or in `v1.34.3+k3s1`.
pub(crate) fn release_in(text: &str) -> Option<Version> {
    text.trim_start_matches('v').split(|letter: char| !letter.is_ascii_digit() && letter != '.').next()?.parse().ok()
}

/// What Felix reads: calico-node's variables, and below them the `spec` of the default FelixConfiguration. Each value is in
/// the form of the resource where it has one.
pub(crate) fn felix_settings(variables: &Value, spec: &Value) -> BTreeMap<Parameter, Value> {
    let of_spec = entries(spec).filter_map(|(field, value)| Some((Parameter::of_field(field)?, value.clone())));
    let of_variables = entries(variables).filter_map(|(name, value)| {
        let parameter = Parameter::of_variable(&name.parse().ok()?)?;
        Some((parameter, value.as_str().map_or_else(|| value.clone(), |text| parameter.read(text))))
    });
    of_spec.chain(of_variables).collect()
}
