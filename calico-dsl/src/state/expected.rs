//! What an `InstalledElsewhere` plan takes for true of its cluster, and where a dump says otherwise.
//!
//! The roll-out's `elsewhere.py` is given the same expectations, and reads the running cluster in the same way.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::keyed::{entries, json};
use super::observed::pool;
use super::running::Running;
use super::stamp::STATED;
use super::{Baseline, State, operator};
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::felix::{FelixSpec, Parameter};
use crate::calico::kinds::Kind;
use crate::calico::kinds::installation::DataPlane;
use crate::calico::{CalicoApi, Ebpf, HostLocalIpam, InstalledElsewhere, Nftables};
use crate::format::kubernetes::{CALICO, Object};
use crate::model::{Manifest, Plan};

/// The parameters against which policy is checked, each with the values that the checks assume if nothing is stated.
pub(crate) const READ_BY_CHECKS: [(Parameter, &[&str]); 9] = [
    (Parameter::DefaultEndpointToHostAction, &["accept"]),
    (Parameter::FailsafeInboundHostPorts, &[UNSET]),
    (Parameter::FailsafeOutboundHostPorts, &[UNSET]),
    (Parameter::HealthPort, &[UNSET, "9099"]),
    (Parameter::VXLANPort, &[UNSET, "4789"]),
    (Parameter::WireguardEnabled, &[UNSET, "false"]),
    (Parameter::WireguardEnabledV6, &[UNSET, "false"]),
    (Parameter::WireguardListeningPort, &[UNSET, "51820"]),
    (Parameter::WireguardListeningPortV6, &[UNSET, "51821"]),
];

const UNSET: &str = "unset";
/// Lists are spelt in one way in a variable and in another in a field, so only their presence is compared.
const A_LIST: &str = "a list";

#[derive(Serialize)]
pub(crate) struct Expected {
    /// By a name that both programs know, the fact and the words for it in a finding.
    facts: BTreeMap<&'static str, (String, &'static str)>,
    namespace: String,
    /// The names of the plan's own pools.
    own_pools: BTreeSet<String>,
    felix: Vec<ExpectedSetting>,
}

#[derive(Serialize)]
struct ExpectedSetting {
    name: String,
    variable: String,
    /// Its field in the FelixConfiguration `default`, unless the plan writes that.
    field: Option<&'static str>,
    /// As [`spelt`] has them. A finding names the first.
    accepted: Vec<String>,
}

pub(crate) fn spelt(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    match value {
        Value::Null => UNSET.to_owned(),
        Value::Array(_) => A_LIST.to_owned(),
        _ if ["tcp:", "udp:", "none"].iter().any(|start| text.starts_with(start)) => A_LIST.to_owned(),
        _ => text,
    }
}

fn place(is_operated: bool, namespace: &str) -> String {
    format!("{} in `{namespace}`", if is_operated { "the operator's pods" } else { "a DaemonSet's pods" })
}

fn presence(is_there: bool) -> String {
    if is_there { "present" } else { "absent" }.to_owned()
}

fn data_plane(has_ebpf: bool, has_nftables: bool) -> String {
    if has_ebpf {
        "eBPF"
    } else if has_nftables {
        "nftables"
    } else {
        "iptables"
    }
    .to_owned()
}

fn listed(pools: impl Iterator<Item = String>) -> String {
    let pools = Vec::from_iter(pools.collect::<BTreeSet<_>>());
    if pools.is_empty() { "none".to_owned() } else { pools.join(", ") }
}

impl Expected {
    /// `None` for a plan that installs Calico itself.
    pub(crate) fn of(plan: &Plan) -> Option<Self> {
        let cluster = plan.cluster();
        let (stated, baseline) = (cluster.get::<InstalledElsewhere>()?, Baseline::of_plan(plan));
        let (major, minor) = baseline.release?.line();
        let pools = stated.pools.iter().map(|it| format!("{} ({})", it.cidr(), it.tunnel().as_str()));
        let facts = [
            ("node", place(stated.is_operated, stated.namespace.as_str()), "calico-node"),
            ("line", format!("{major}.{minor}"), "Calico's minor version"),
            ("datastore", baseline.datastore?, "the datastore"),
            ("backend", baseline.backend?, "the backend"),
            ("host_local", presence(cluster.get::<HostLocalIpam>().is_some()), "`HostLocalIpam`"),
            ("data_plane", data_plane(Ebpf::is_on(cluster), Nftables::is_on(cluster)), "the data plane"),
            ("native", presence(CalicoApi::of(cluster) == CalicoApi::Native), "`CalicoApi::Native`"),
            ("controller", presence(stated.has_controller), "kube-controllers"),
            ("typha", presence(stated.has_typha), "Typha"),
            ("pools", listed(pools), "the pools that the plan does not own"),
        ];
        Some(Self {
            facts: facts.into_iter().map(|(name, fact, words)| (name, (fact, words))).collect(),
            namespace: stated.namespace.to_string(),
            own_pools: baseline.pools.into_iter().map(|pool| pool.name).collect(),
            felix: settings(plan, stated),
        })
    }

    /// Each says what the cluster has, and what the plan states. What the dump does not tell is taken to hold.
    pub(crate) fn contradictions(&self, live: &State) -> Vec<String> {
        let running = Running::of(live).with_any_node();
        let facts = self.observe(&running).into_iter().filter_map(|(name, found)| {
            let (found, (stated, words)) = (found?, self.facts.get(name)?);
            (found != *stated).then(|| format!("{words}: {found} in the cluster, {stated} in the plan"))
        });
        let settings = self.felix.iter().filter_map(|ExpectedSetting { name, variable, field, accepted }| {
            let found = spelt(&setting(&running, variable, *field)?);
            let stated = accepted.first().filter(|_| !accepted.contains(&found))?;
            Some(format!("Felix's `{name}`: {found} from the installer, {stated} in the plan"))
        });
        facts.chain(settings).collect()
    }

    fn observe(&self, running: &Running<'_>) -> [(&'static str, Option<String>); 10] {
        let (live, is_operated) = (running.live, running.installation.is_some());
        let node = match &running.node {
            _ if is_operated => Some(place(true, OPERATED_NAMESPACE.as_str())),
            Some(node) => Some(place(false, node.object.id().namespace)),
            None => live.mentions("apps", "DaemonSet").then(|| presence(false)),
        };
        let runs = |program| {
            let is_told = is_operated || live.mentions("apps", "Deployment");
            is_told.then(|| presence(is_operated || running.deploys(program)))
        };
        let is_others = |it: &&Object| !self.own_pools.contains(it.name()) && it.annotation(STATED).is_none();
        let others = live.of_kind(CALICO, "IPPool").filter(is_others);
        let others = others.filter(|it| json(it)["spec"]["allowedUses"] != serde_json::json!(["LoadBalancer"]));
        let others = others.filter_map(pool).map(|it| format!("{} ({})", it.range, it.tunnel));
        let release = running.reported_version().or(running.version()).map(|it| it.line());
        // Without its own routes, Calico has nothing to do with pods' addresses.
        let ipam = running.ipam().filter(|_| running.backend() != Some("none"));
        [
            ("node", node),
            ("line", release.map(|(major, minor)| format!("{major}.{minor}"))),
            ("datastore", running.datastore().map(str::to_owned)),
            ("backend", running.backend().map(str::to_owned)),
            ("host_local", ipam.map(|program| presence(program == "host-local"))),
            ("data_plane", observed_data_plane(running)),
            ("native", operator::is_native(live).map(presence)),
            ("controller", runs("calico-kube-controllers")),
            ("typha", runs("calico-typha")),
            ("pools", live.mentions(CALICO, "IPPool").then(|| listed(others))),
        ]
    }
}

fn observed_data_plane(running: &Running<'_>) -> Option<String> {
    if let Some(installation) = &running.installation {
        let stated = installation.spec.calico_network.linux_dataplane;
        return Some(data_plane(stated == DataPlane::Ebpf, stated == DataPlane::Nftables));
    }
    let [ebpf, nftables] = Parameter::OF_DATA_PLANE
        .map(|it| setting(running, it.variable()?.as_str(), Some(it.field())).as_ref().map(spelt));
    Some(data_plane(ebpf? == "true", nftables? == "enabled"))
}

/// The value of the variable, or else of the field. `None` if the dump does not tell.
fn setting(running: &Running<'_>, variable: &str, field: Option<&str>) -> Option<Value> {
    let variables = &running.node.as_ref()?.container()["env"];
    if let Some((_, value)) = entries(variables).find(|(name, _)| name.eq_ignore_ascii_case(variable)) {
        return value.is_string().then(|| value.clone());
    }
    let Some(field) = field else { return Some(Value::Null) };
    let default = running.live.find(CALICO, FelixSpec::NAME, "", "default").map(json).unwrap_or_default();
    running.live.mentions(CALICO, FelixSpec::NAME).then(|| default["spec"][field].clone())
}

/// A variable must not defeat a field of the plan's, and what the checks read must be as they assume.
fn settings(plan: &Plan, stated: &InstalledElsewhere) -> Vec<ExpectedSetting> {
    let mut objects = plan.manifests().iter().flat_map(Manifest::objects);
    let own =
        objects.find(|it| FelixSpec::INFO.covers(it.id()) && it.name() == "default").map(json).unwrap_or_default();
    let row = |parameter: Parameter, field, accepted| {
        Some(ExpectedSetting {
            name: parameter.to_string(),
            variable: parameter.variable()?.to_string(),
            field,
            accepted,
        })
    };
    let written = entries(&own["spec"]).filter_map(|(field, value)| {
        // The operator makes a variable of this field.
        let parameter = Parameter::of_field(field).filter(|it| !stated.is_operated || *it != Parameter::HealthPort)?;
        let same = (!value.is_array()).then(|| spelt(value));
        row(parameter, None, vec![same.unwrap_or_else(|| "its own list".to_owned()), UNSET.to_owned()])
    });
    let read = READ_BY_CHECKS.into_iter().filter(|(parameter, _)| own["spec"][parameter.field()].is_null());
    let read = read.filter_map(|(parameter, usual)| {
        let accepted = match stated.felix.get(parameter).map(|it| spelt(&it.text.as_str().into())) {
            // Felix's own default.
            Some(text) if text == "drop" => vec![text, UNSET.to_owned()],
            Some(text) if !usual.contains(&text.as_str()) => vec![text],
            _ => usual.iter().copied().map(str::to_owned).collect(),
        };
        row(parameter, Some(parameter.field()), accepted)
    });
    written.chain(read).collect()
}
