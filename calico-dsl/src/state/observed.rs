//! The baseline that a dump shows. The roll-out's `observed.py` reads the running cluster in the same way.

use serde_json::Value;

use super::agreed::{AGREED, DEFAULT};
use super::baseline::{Baseline, Host, Pool};
use super::defaults::without_defaults;
use super::guarded::Installer;
use super::keyed::json;
use super::machines::machines;
use super::objects::State;
use super::operator;
use super::record::Record;
use super::running::{Running, felix_settings};
use super::stamp::STATED;
use super::ties::Ties;
use crate::calico::CalicoApi;
use crate::calico::checks::releases::is_admin_policy;
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::kinds::bgp::DEFAULT_AS;
use crate::calico::kinds::installation::OPERATOR;
use crate::calico::summary::PoolSummary;
use crate::format::kubernetes::{CALICO, Object};
use crate::value::Family;

impl Baseline {
    /// What the dump does not tell is as in the `earlier` baseline, or without one as in the `planned` one.
    pub(crate) fn observe(running: &Running<'_>, record: &Record, earlier: Option<&Self>, planned: &Self) -> Self {
        let mut seen = earlier.cloned().unwrap_or_else(|| Self { hosts: Vec::new(), ..planned.clone() });
        seen.observe_hosts(running.live, record, planned);
        seen.admin_policies =
            running.live.objects().filter(|it| is_admin_policy(it)).map(|it| it.name().to_owned()).collect();
        // A plan without Calico changes nothing else.
        if planned.datastore.is_none() {
            return seen;
        }
        let live = running.live;
        // An image counts only if nothing has reported its release, since it may never have run.
        seen.release = running.reported_version().or(running.version()).or(seen.release);
        seen.backend = running.backend().map(str::to_owned).or(seen.backend);
        if let Some(datastore) = running.datastore() {
            (seen.datastore, seen.etcd_members) = (Some(datastore.to_owned()), running.etcd_members());
        }
        seen.installer = installer(running, record, seen.installer);
        let is_told =
            |is_native| is_native || seen.api == Some(CalicoApi::Native) || live.mentions(OPERATOR, "APIServer");
        if operator::is_native(live).is_some_and(is_told) {
            seen.api = Some(operator::api(live));
        }
        // The dump's CNI file has the pods' MTU, and is compared as an object.
        seen.pod_mtu = if running.config_map.is_some() { planned.pod_mtu } else { seen.pod_mtu };
        seen.ipam = running.ipam().or(seen.ipam);
        // An installer need leave no mark, so only our stamp contradicts a plan that names one.
        let is_stamped = running.installed().any(|it| it.annotation(STATED).is_some());
        seen.keeper =
            if planned.keeper.is_some() { planned.keeper.clone().filter(|_| !is_stamped) } else { running.keeper() };
        if let Some(installation) = &running.installation {
            for agreed in &AGREED {
                let value = agreed.under(installation.spec.calico_network.linux_dataplane);
                seen.felix.extend(value.map(|value| (agreed.parameter.to_string(), value.to_owned())));
            }
        }
        seen.observe_pools(running, planned);
        if live.mentions(CALICO, "BGPPeer") {
            seen.routers = live.of_kind(CALICO, "BGPPeer").filter_map(|it| it.data().get("/spec/peerIP")).collect();
        }
        seen
    }

    /// A host that is no longer a node of the dumped cluster has nothing to lose.
    pub(crate) fn untie_stopped_hosts(&mut self, live: &State) {
        let running = machines(live);
        for host in self.hosts.iter_mut().filter(|_| !running.is_empty()) {
            host.is_tied &= running.binary_search_by(|node| node.name.cmp(&host.name)).is_ok();
        }
    }

    /// Takes the AS number from the `spec` of the default BGPConfiguration.
    pub(crate) fn set_bgp(&mut self, spec: &Value) {
        self.as_number = Some(serde_json::from_value(spec["asNumber"].clone()).unwrap_or(DEFAULT_AS));
    }

    /// Takes Felix's settings from the DaemonSet's variables and the `spec` of the default FelixConfiguration. Those that
    /// the operator or units give stay as they are.
    pub(crate) fn set_felix(&mut self, variables: &Value, spec: &Value) {
        let settings = felix_settings(variables, spec);
        for agreed in &AGREED {
            let value = match (self.installer, agreed.among(&settings)) {
                (Some(Installer::Operator), _) if agreed.data_plane.is_some() => continue,
                (Some(Installer::Units), None) if agreed.is_in_units => continue,
                (_, value) => value.unwrap_or_else(|| DEFAULT.to_owned()),
            };
            self.felix.insert(agreed.parameter.to_string(), value);
        }
    }

    fn observe_hosts(&mut self, live: &State, record: &Record, planned: &Self) {
        let ties: Ties = live.objects().filter(|it| it.annotation(STATED).is_some()).collect();
        let nodes = machines(live).into_iter().filter(|node| !node.is_windows());
        let seen = nodes.map(|node| {
            let addresses: Box<_> = Family::BOTH.into_iter().filter_map(|family| node.address(family)).collect();
            // A Node does not know its inventory name.
            let inventory_name =
                planned.host(&node.name).map_or_else(|| node.name.to_string(), |it| it.inventory_name.clone());
            Host {
                is_tied: ties.hold(&node.name, addresses.iter().copied()),
                name: node.name,
                inventory_name,
                addresses,
            }
        });
        let mut seen: Vec<_> = seen.filter(|host| !host.addresses.is_empty()).collect();
        seen.extend(record.baseline.iter().flat_map(|recorded| recorded.hosts.iter().cloned()));
        // The folder may be that of another cluster.
        if !seen.is_empty() && !self.shares_address(&seen) {
            self.hosts.clear();
        }
        self.hosts.splice(..0, seen);
        self.hosts.sort_by(|one, other| one.name.cmp(&other.name));
        self.hosts.dedup_by(|later, first| later.name == first.name);
    }

    fn observe_pools(&mut self, running: &Running<'_>, planned: &Self) {
        let installed: Vec<_> = match &running.installation {
            Some(installation) => installation.pools().to_vec(),
            None if self.installer != Some(Installer::Operator) => Vec::new(),
            None => self.pools.iter().filter_map(|pool| pool.installed.clone()).collect(),
        };
        let is_installed = |pool: &Pool| installed.iter().any(|it| it.name == pool.name);
        let mut pools = self.pools.clone();
        if running.live.mentions(CALICO, "IPPool") {
            // A roll-out leaves others' pools alone, if they stand beside a planned one that exists.
            let live: Vec<_> = running.live.of_kind(CALICO, "IPPool").filter_map(|it| Some((it, pool(it)?))).collect();
            let stated = || planned.pools.iter().filter(|it| it.is_stated);
            let is_planned = |pool: &Pool| stated().any(|it| it.name == pool.name || it.range.overlaps(pool.range));
            let is_ours = planned.keeper.is_none();
            let is_replaced = is_ours && stated().next().is_some() && !live.iter().any(|(_, pool)| is_planned(pool));
            let is_concerned = |(object, pool): &(&Object, Pool)| {
                let is_lost = !pool.is_disabled && (is_replaced || object.annotation(STATED).is_some());
                is_planned(pool) || (is_ours && is_installed(pool)) || is_lost
            };
            pools = live.into_iter().filter(is_concerned).map(|(_, pool)| pool).collect();
        }
        // The operator may not yet have made a pool that it lists.
        let awaited = planned.pools.iter().filter(|it| is_installed(it) && pools.iter().all(|own| own.name != it.name));
        pools.extend(Vec::from_iter(awaited.cloned()));
        self.set_pools(pools, &installed);
    }
}

fn installer(running: &Running<'_>, record: &Record, assumed: Option<Installer>) -> Option<Installer> {
    let live = running.live;
    if running.node.as_ref().is_some_and(|it| it.object.namespace() != Some(OPERATED_NAMESPACE.as_str())) {
        Some(Installer::DaemonSet)
    } else if running.operator().is_some() {
        Some(Installer::Operator)
    } else if !live.mentions("apps", "DaemonSet") {
        assumed
            .filter(|_| running.information("calicoVersion").is_some() || !live.mentions(CALICO, "ClusterInformation"))
    } else if !live.mentions(CALICO, "ClusterInformation") {
        assumed.filter(|it| *it == Installer::Units)
    } else {
        // A DaemonSet of ours that was deleted is put back.
        let recorded = record.baseline.as_ref().and_then(|it| it.installer).filter(|it| *it == Installer::DaemonSet);
        running.information("calicoVersion").map(|_| recorded.unwrap_or(Installer::Units))
    }
}

pub(super) fn pool(object: &Object) -> Option<Pool> {
    let fields = without_defaults(json(object));
    let spec = &fields["spec"];
    let mut tunnels = [("ipip", "ipipMode"), ("vxlan", "vxlanMode")].into_iter();
    let tunnel = tunnels.find_map(|(name, mode)| Some((name, spec[mode].as_str()?)));
    let (encapsulation, mode) = tunnel.unwrap_or(("none", "Never"));
    Some(Pool::from(PoolSummary {
        name: object.name().to_owned(),
        cidr: spec["cidr"].as_str()?.parse().ok()?,
        block_size: spec["blockSize"].as_u64()?.try_into().ok()?,
        encapsulation: encapsulation.to_owned(),
        mode: mode.to_owned(),
        disabled: spec["disabled"] == true,
    }))
}
