//! The outlines of a dumped cluster before and after a roll-out, which the migration guards compare.

use serde_json::Value;

use super::guarded::Guarded;
use super::outline::{Machine, Outline};
use crate::calico::CalicoApi;
use crate::calico::felix::Parameter;
use crate::calico::kinds::installation::InstallationSpec;
use crate::calico::summary::{PoolSummary, Summary};
use crate::format::kubernetes::Object;
use crate::live::defaults::{STATED, without_defaults};
use crate::live::keyed::{CONFIG_MAP, json};
use crate::live::machines::machines;
use crate::live::network::TEMPLATE;
use crate::live::operator::{self, OPERATOR};
use crate::live::outcome::{Outcome, annotation};
use crate::live::running::{CALICO, Running, felix_settings, main_container};
use crate::model::Plan;
use crate::rule::Error;
use crate::value::Family;

/// What the dump does not tell is as in the `earlier` outline, or without one as in the plan.
pub(super) fn outlines(
    plan: &Plan,
    running: &Running<'_>,
    outcomes: &[Outcome<'_>],
    earlier: Option<&Outline>,
) -> Result<[Outline; 2], Error> {
    let mut new = Outline::of_plan(plan)?;
    let mut old = earlier.unwrap_or(&new).clone();
    summarise(&mut old.cluster, running, outcomes, &new.cluster);
    if let Some(after) = &mut new.guarded {
        let before = old.guarded.get_or_insert_with(|| after.clone());
        guard([before, after], running, outcomes);
        guard_operator([before, after], running, outcomes);
    }
    let mut nodes = machines(running.live);
    nodes.retain(|node| !node.is_windows() && Family::BOTH.iter().any(|family| node.address(*family).is_some()));
    let known: Vec<_> = nodes.iter().map(|node| node.name.clone()).collect();
    old.hosts.retain(|host| known.binary_search(&host.name).is_err() && earlier.is_some());
    for node in nodes {
        let addresses = Family::BOTH.into_iter().filter_map(|family| node.address(family)).collect();
        // The dump does not know inventory names, and a host that stays is told by its node name.
        old.hosts.push(
            new.host(&node.name)
                .filter(|host| host.addresses == addresses)
                .cloned()
                .unwrap_or_else(|| Machine::new(node.name, addresses)),
        );
    }
    old.hosts.sort_by(|one, other| one.name.cmp(&other.name));
    Ok([old, new])
}

impl Plan {
    /// The migrations that a roll-out to that cluster needs.
    #[cfg(feature = "cli")]
    pub(crate) fn migrations_on(&self, live: &crate::live::Live) -> Result<Vec<crate::rule::Diagnostic>, Error> {
        let running = Running::of(live);
        let [old, new] = outlines(self, &running, &crate::live::outcome::outcomes(self, &running), None)?;
        Ok(super::diff::migration::needed(&old, &new, self).iter().map(|it| it.diagnostic()).collect())
    }
}

fn summarise(old: &mut Summary, running: &Running<'_>, outcomes: &[Outcome<'_>], new: &Summary) {
    // A plan without Calico changes none of this.
    if new.datastore.is_none() {
        return;
    }
    old.calico = running.version().or(old.calico);
    old.backend = running.backend().map(str::to_owned).or(old.backend.take());
    if let Some(datastore) = running.datastore() {
        (old.datastore, old.etcd_members) = (Some(datastore.to_owned()), running.etcd_members());
    }
    if running.live.mentions(CALICO, "IPPool") {
        let installation = planned_installation(outcomes).and_then(InstallationSpec::of);
        let installed = installation.and_then(|it| it.calico_network.ip_pools).unwrap_or_default();
        let is_stated = |pool: &&PoolSummary| {
            installed.iter().any(|it| it.name == pool.name)
                || outcomes.iter().any(|it| it.is_planned && it.is("IPPool", &pool.name))
        };
        old.pools = concerned_pools(running, &Vec::from_iter(new.pools.iter().filter(is_stated)));
    }
}

/// The live pools but those that the roll-out leaves alone, which are others' pools beside a planned one that exists.
fn concerned_pools(running: &Running<'_>, planned: &[&PoolSummary]) -> Vec<PoolSummary> {
    let pools = || running.live.of_kind(CALICO, "IPPool").filter_map(|object| Some((object, pool_summary(object)?)));
    let is_planned = |live: &PoolSummary| planned.iter().any(|it| it.name == live.name || it.cidr.overlaps(live.cidr));
    let is_replaced = !planned.is_empty() && !pools().any(|(_, pool)| is_planned(&pool));
    let is_concerned = |(object, pool): &(&Object, PoolSummary)| {
        let is_installed = running.installation.as_ref().is_some_and(|it| it.holds(&pool.name));
        is_planned(pool) || is_installed || (!pool.disabled && (is_replaced || annotation(object, STATED).is_some()))
    };
    pools().filter(is_concerned).map(|(_, pool)| pool).collect()
}

fn pool_summary(pool: &Object) -> Option<PoolSummary> {
    let fields = without_defaults(json(pool));
    let spec = &fields["spec"];
    let mut tunnels = [("ipip", "ipipMode"), ("vxlan", "vxlanMode")].into_iter();
    let tunnel = tunnels.find_map(|(name, mode)| Some((name, spec[mode].as_str()?)));
    let (encapsulation, mode) = tunnel.unwrap_or(("none", "Never"));
    Some(PoolSummary {
        name: pool.name().to_owned(),
        cidr: spec["cidr"].as_str()?.parse().ok()?,
        block_size: spec["blockSize"].as_u64()?.try_into().ok()?,
        encapsulation: encapsulation.to_owned(),
        mode: mode.to_owned(),
        disabled: spec["disabled"] == true,
    })
}

fn guard([old, new]: [&mut Guarded; 2], running: &Running<'_>, outcomes: &[Outcome<'_>]) {
    let live = running.live;
    // An object that the plan does not concern stays as it is.
    let sides = |group, kind, namespace, name| match outcomes.iter().find(|it| it.is(kind, name)) {
        Some(outcome) => [outcome.old.clone(), outcome.new.clone()],
        None => {
            let fields =
                live.find(group, kind, namespace, name).map(|it| without_defaults(running.around.keyed(json(it))));
            [fields.clone(), fields].map(Option::unwrap_or_default)
        }
    };
    if live.mentions("apps", "DaemonSet") {
        old.has_daemon_set = running.node.is_some();
        old.has_units =
            running.node.is_none() && running.operator().is_none() && running.information("calicoVersion").is_some();
    }
    if live.mentions(CALICO, "BGPConfiguration") || live.mentions(CALICO, "BGPPeer") {
        let number = |fields: Value| serde_json::from_value(fields["spec"]["asNumber"].clone()).ok();
        [old.as_number, new.as_number] = sides(CALICO, "BGPConfiguration", "", "default").map(number);
    }
    if live.mentions(CALICO, "BGPPeer") {
        let router = |peer: &Object| peer.data().get::<String>("/spec/peerIP");
        old.routers = live.of_kind(CALICO, "BGPPeer").filter_map(router).collect();
        new.routers
            .extend(live.of_kind(CALICO, "BGPPeer").filter(|it| annotation(it, STATED).is_none()).filter_map(router));
    }
    let [config, _] = sides("", "ConfigMap", "kube-system", CONFIG_MAP);
    if let Some(ipam) = config["data"][TEMPLATE]["plugins"]["calico"]["ipam"]["type"].as_str() {
        old.ipam = Some(ipam.to_owned());
    }
    // Felix's settings come from two places, and a dump that lacks one does not tell them.
    let knows_variables = running.node.is_some() || !(old.has_daemon_set || new.has_daemon_set);
    if knows_variables && live.mentions(CALICO, "FelixConfiguration") {
        let nodes = sides("apps", "DaemonSet", "kube-system", "calico-node");
        let resources = sides(CALICO, "FelixConfiguration", "", "default");
        // Units have this one as a variable, which no dump shows.
        let unseen = [&*old, &*new].map(|side| side.has_units && side.felix(Parameter::BPFEnabled).is_some());
        for (at, side) in [old, new].into_iter().enumerate() {
            side.set_felix(felix_settings(&main_container(&nodes[at], "calico-node")["env"], &resources[at]["spec"]));
            side.add_setting(Parameter::BPFEnabled, &unseen[at].into());
        }
    }
}

fn planned_installation<'a>(outcomes: &[Outcome<'a>]) -> Option<&'a Object> {
    outcomes.iter().find(|it| it.is_planned && it.is("Installation", "default")).map(|it| it.object)
}

/// Runs after [`guard`], which has read Felix's settings without regard to the operator.
fn guard_operator([old, new]: [&mut Guarded; 2], running: &Running<'_>, outcomes: &[Outcome<'_>]) {
    let (live, planned) = (running.live, planned_installation(outcomes));
    match (&running.installation, planned) {
        (Some(installation), _) => old.add_installation(installation.object),
        (None, _) if old.has_daemon_set || old.has_units => old.installed_pools = None,
        // The dump does not tell the data plane, so it counts as the planned one.
        (None, Some(planned)) => {
            let known = (old.installed_pools.clone(), old.ipam.clone());
            old.add_installation(planned);
            (old.installed_pools, old.ipam) = known;
        }
        (None, None) => {}
    }
    planned.into_iter().for_each(|planned| new.add_installation(planned));
    let is_known = |is_native| is_native || old.api == Some(CalicoApi::Native) || live.mentions(OPERATOR, "APIServer");
    if operator::is_native(live).is_some_and(is_known) {
        old.api = Some(operator::api(live)).filter(|api| *api != CalicoApi::Calicoctl);
    }
}
