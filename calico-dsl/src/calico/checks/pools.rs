//! Checks that the pools can serve the hosts that run calico-node.

use std::collections::{BTreeMap, BTreeSet};

use crate::calico::common::claims::{InstallsPlugin, RegistersLabels, RunsController, RunsElsewhere, RunsNodePods};
use crate::calico::dataplane::Backend;
use crate::calico::datastore::Datastore;
use crate::calico::kinds::pool::AllowedUse;
use crate::calico::members::{Groups, Members};
use crate::calico::pool::{Addressing, HostLocalIpam, NoDefaultPools, Pool, Tunnel};
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::rule::{nearest, rules};
use crate::value::{Family, Label, Selector};

rules! {
    DEFAULT_POOL = warning(
        "default-pool",
        "no pool is declared, so the first calico-node to start makes 192.168.0.0/16 without encapsulation",
        "add a field of type `IpPool`, or `NoDefaultPools` if pools are managed elsewhere",
        "`node/pkg/lifecycle/startup/startup.go`",
    );
    VXLAN_WITHOUT_POOL = error(
        "vxlan-needs-pool",
        "no pool is declared, and the one that calico-node would make has no routes with `VxlanBackend`",
        "add a field of type `IpPool<Vxlan>`",
        "`CALICO_IPV4POOL_VXLAN` defaults to `Never`",
    );
    FEW_BLOCKS = warning(
        "pool-few-blocks",
        "there are fewer blocks than hosts, so hosts must borrow single addresses from each other",
        "use a larger pool or smaller blocks",
        "Calico's manual, \"Change IP pool block size\"",
    );
    UNSELECTED = refusal(
        "host-without-pool",
        "no pool selects these hosts, so their pods get no address",
        "declare the hosts' labels with `Host::with_label`, or widen a pool's selector",
        "Calico's manual, \"Assign IP addresses based on topology\"",
    );
    NO_TUNNEL_ADDRESS = refusal(
        "host-without-tunnel-address",
        "no enabled pool gives these hosts an address for a tunnel that others use, so traffic through it fails for them",
        "let an enabled pool with that encapsulation select these hosts, and do not keep it to pods with \
         `IpPool::with_use`",
        "`node/pkg/allocateip/allocateip.go`; `felix/calc/vxlan_resolver.go` leaves out a node that has none",
    );
    UNKNOWN_LABEL = warning(
        "pool-unknown-label",
        "a pool's selector reads a label that no host declares",
        "correct the key, or declare the label with `Host::with_label`; waive this if something else labels the Nodes",
        "A node takes addresses only from the pools that select it (`libcalico-go/lib/ipam/ipam.go`)",
    );
    NO_CONTROLLER = warning(
        "controller-missing",
        "without kube-controllers, nothing releases the addresses and blocks of deleted nodes, or leaked ones",
        "add a field of type `PolicyController` to the cluster",
        "`kube-controllers/pkg/controllers/node/ipam.go`",
    );
}

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let (Some(addressing), Some(members)) = (cluster.get::<Addressing>(), cluster.get::<Members>()) else { return };
    if members.nodes(cluster).next().is_none() {
        return;
    }
    let backend = cluster.get::<Backend>().copied();
    if addressing.makes_default_pool && addressing.all().any(|pool| pool.family() == Family::V4) {
        let hosts = members.nodes(cluster).map(|(_, host, _)| host);
        context.report_hosts(hosts, &UNSELECTED, "calico-node makes no pool beside one that serves no pods");
    } else if addressing.makes_default_pool {
        context.report(if backend == Some(Backend::Vxlan) { &VXLAN_WITHOUT_POOL } else { &DEFAULT_POOL }, "");
    }
    if cluster.get::<HostLocalIpam>().is_some() {
        return;
    }
    let has_plugin = cluster.get::<RunsNodePods>().is_some() || cluster.in_roles::<InstallsPlugin>().next().is_some();
    if has_plugin
        && cluster.get().is_some_and(Datastore::is_kubernetes)
        && cluster.get::<RunsController>().is_none()
        && !RunsElsewhere::is_so(cluster)
    {
        context.report(&NO_CONTROLLER, "");
    }
    if addressing.has_pools() && addressing.pools().all(|pool| pool.has_blocks() || pool.is_disabled()) {
        let coverage = Coverage::new(context, addressing, members);
        for family in Family::BOTH {
            let unserved = if addressing.assigns(family) { coverage.check_pods(context, family) } else { Vec::new() };
            for tunnel in [Tunnel::Ipip, Tunnel::Vxlan] {
                coverage.check_tunnel(context, family, tunnel, &unserved);
            }
        }
    }
}

/// The hosts that each pool selects.
struct Coverage<'a> {
    addressing: &'a Addressing,
    groups: Groups<'a>,
    /// The groups of each selector. It is `None` where only hosts without calico-node have a label that it reads.
    selected: BTreeMap<Option<&'a Selector>, Option<Vec<usize>>>,
}

impl<'a> Coverage<'a> {
    fn new(context: &mut ClusterContext<'a>, addressing: &'a Addressing, members: &'a Members) -> Self {
        let cluster = context.cluster();
        let (groups, mut selected) = (Groups::new(cluster, members), BTreeMap::new());
        let of_roles = cluster.in_roles().flat_map(|RegistersLabels(labels)| labels);
        let labels = cluster.hosts().flat_map(|host| host.labels()).chain(of_roles);
        let mut keys: BTreeSet<_> = labels.map(Label::key).collect();
        keys.extend(groups.all.iter().flat_map(|group| &group.labels).map(|(key, _)| *key));
        for pool in &addressing.pools {
            selected.entry(pool.node_selector()).or_insert_with_key(|selector| {
                groups.select(*selector).or_else(|| {
                    let matcher = (*selector)?.matcher();
                    let unknown = matcher.keys().find(|key| !keys.contains(key))?;
                    let is_slip = |known: &&str| strsim::damerau_levenshtein(known, unknown) <= 2;
                    let meant = nearest(unknown, keys.iter().copied().filter(is_slip));
                    let hint = meant.map(|meant| format!(", where hosts have `{meant}`")).unwrap_or_default();
                    let detail = format!("`{unknown}` in {}{hint}", pool.title());
                    context.in_field(pool.field, |context| context.report(&UNKNOWN_LABEL, detail));
                    Some(groups.select_as_declared(*selector))
                })
            });
        }
        Self { addressing, groups, selected }
    }

    fn pools(&self, family: Family) -> impl Iterator<Item = &'a Claim<Pool>> + use<'a> {
        self.addressing.pools.iter().filter(move |pool| pool.family() == family)
    }

    /// The groups that none of these pools selects, in order. There are none where that cannot be known.
    fn left_out(&self, pools: impl Iterator<Item = &'a Claim<Pool>>) -> Vec<usize> {
        let mut is_served = vec![false; self.groups.len()];
        for selector in pools.map(|pool| pool.node_selector()).collect::<BTreeSet<_>>() {
            let Some(selected) = &self.selected[&selector] else { return Vec::new() };
            selected.iter().for_each(|group| is_served[*group] = true);
        }
        (0..self.groups.len()).filter(|group| !is_served[*group]).collect()
    }

    /// Returns the groups whose pods get no address.
    fn check_pods(&self, context: &mut ClusterContext<'_>, family: Family) -> Vec<usize> {
        let serving = || self.pools(family).filter(|pool| pool.serves_pods());
        // Pools with one selector are filled one after the other, so their blocks add up.
        let mut blocks = BTreeMap::new();
        for pool in serving() {
            let count = 1_u64 << pool.block_size().saturating_sub(pool.cidr().prefix_length()).min(40);
            blocks.entry(pool.node_selector()).or_insert((0, pool)).0 += count;
        }
        let for_all = blocks.get(&None).map_or(0, |(count, _)| *count);
        for (selector, (count, first)) in &blocks {
            let hosts: usize = self.selected[selector].iter().flatten().map(|it| self.groups.hosts(*it).len()).sum();
            let count =
                if selector.is_some() { count + for_all } else { blocks.values().map(|(count, _)| count).sum() };
            if count < hosts as u64 {
                let detail = format!("{} leaves {count} block(s) for {hosts} hosts", first.title());
                context.in_field(first.field, |context| context.report(&FEW_BLOCKS, detail));
            }
        }
        let unserved = if is_described_elsewhere(context, family) { Vec::new() } else { self.left_out(serving()) };
        context.report_hosts(unserved.iter().flat_map(|it| self.groups.hosts(*it)).copied(), &UNSELECTED, family);
        unserved
    }

    fn check_tunnel(&self, context: &mut ClusterContext<'_>, family: Family, tunnel: Tunnel, unserved: &[usize]) {
        // If all are disabled, `pool-disabled-tunnel` says so.
        let enabled = || self.pools(family).filter(|pool| pool.tunnel() == tunnel && !pool.is_disabled());
        let Some(first) = enabled().next().filter(|_| !is_described_elsewhere(context, family)) else { return };
        let mut groups = self.left_out(enabled().filter(|pool| pool.allows(AllowedUse::Tunnel)));
        groups.retain(|group| unserved.binary_search(group).is_err());
        let hosts = groups.iter().flat_map(|group| self.groups.hosts(*group)).copied();
        let detail = format!("the tunnel of {}", first.title());
        context.in_field(first.field, |context| context.report_hosts(hosts, &NO_TUNNEL_ADDRESS, detail));
    }
}

fn is_described_elsewhere(context: &ClusterContext<'_>, family: Family) -> bool {
    context.get::<NoDefaultPools>().is_some_and(|elsewhere| elsewhere.pools.iter().any(|(own, _)| *own == family))
}
