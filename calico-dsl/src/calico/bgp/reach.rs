//! Checks that the routes of the pools that need BGP reach every host.

use std::collections::HashSet;

use super::flow::{Flow, Hurdle, Link};
use super::origins::{Origin, Origins};
use super::spans::Spans;
use super::topology::Topology;
use crate::calico::members::Members;
use crate::calico::pool::{Addressing, Pool, Tunnel};
use crate::model::{ClusterContext, Host};
use crate::rule::{Rule, rules};
use crate::value::Family;

rules! {
    UNREACHABLE = error(
        "bgp-unreachable",
        "no BGP session connects these hosts to the others, so they get no routes to pods",
        "add a `BgpPeer` that selects them, or keep the mesh on; a route reflector is never in the mesh",
        "`confd/etc/calico/confd/templates/bird.cfg.template`",
    );
    UNLESS_LABELLED = refusal(
        "bgp-unreachable-unless-labelled",
        "with the labels that the plan knows, these hosts get no routes to some pods",
        "correct the selector that `bgp-unknown-label` names, or add a `BgpPeer` that selects them",
        "Selectors match the labels of Calico's `Node` resources",
    );
    NO_RELAY = refusal(
        "bgp-no-relay",
        "routes to some pods reach these hosts only through ordinary nodes of the same AS, which do not pass on other \
         nodes' routes",
        "give the role of those nodes a field of type `RouteReflector`",
        "RFC 4271, 9.2",
    );
    CLUSTER_ID = error(
        "bgp-cluster-id",
        "a reflector passes on no route that bears its own cluster id, so these hosts get no routes to some pods",
        "let every client peer with all reflectors of its cluster id, or give the reflectors different ones with `RouteReflector::with_cluster_id`",
        "RFC 4456, 8, and `bgp_import_control` in Calico's BIRD (`proto/bgp/attrs.c`)",
    );
    OWN_AS = refusal(
        "bgp-own-as-in-path",
        "these hosts refuse routes to other hosts' pods, because their own AS is in the path",
        "use `BgpPeer::with_own_as_allowed(1)`, or give the hosts different AS numbers; waive this if the routers rewrite the path or are the default gateway",
        "RFC 4271, 9.1.2",
    );
    FILTERED = refusal(
        "bgp-filter-rejects-pool",
        "a filter rejects a pool's routes, and no other session brings them to these hosts",
        "change the rule so that it does not match the pool's blocks; waive this if static routes carry the traffic",
        "confd puts a peer's filters before Calico's own (`confd/pkg/backends/calico/bgp_processor.go`)",
    );
    ACROSS_SUBNETS = refusal(
        "bgp-across-subnets",
        "the hosts are in several subnets, and no router between them learns the routes of a pool without a tunnel",
        "use `IpPool<Ipip>` or `IpPool<Vxlan>` with `cross_subnet`, add the routers as `BgpPeer`s, or mark the pool `routed_outside`",
        "`bird.cfg.template` resolves next hops recursively, so packets for pods go to the subnet's gateway",
    );
}

/// A finding, without the family that it is for.
#[derive(PartialEq)]
struct Gap {
    rule: &'static Rule,
    field: &'static str,
    groups: Vec<usize>,
    detail: String,
}

pub(super) fn check(context: &mut ClusterContext<'_>, topology: &Topology<'_>) {
    let cluster = context.cluster();
    let (Some(addressing), Some(members)) = (cluster.get::<Addressing>(), cluster.get::<Members>()) else { return };
    if members.nodes(cluster).nth(1).is_none() {
        return;
    }
    let outside = members.nodes(cluster).filter(|(.., membership)| membership.is_outside);
    let outside: HashSet<_> = outside.map(|(_, host, _)| host.name()).collect();
    let mut reported: Vec<Gap> = Vec::new();
    for family in Family::BOTH {
        let mut pools: Vec<_> = addressing.pools_of(family).filter(|pool| addressing.needs_bgp(pool)).collect();
        pools.sort_by_key(|pool| pool.cidr());
        // Of pools that are not declared, nothing is known but the hosts' own family.
        let is_hosts_own =
            members.nodes(cluster).next().is_some_and(|(_, host, _)| Family::of(host.address()) == family);
        if pools.is_empty() && (addressing.has_pools() || !is_hosts_own) {
            continue;
        }
        for gap in gaps(topology, family, &pools, |host| !outside.contains(host.name())) {
            // IPv6 is named where it differs from IPv4.
            if reported.iter().any(|known| (known.rule, &known.groups) == (gap.rule, &gap.groups)) {
                continue;
            }
            let is_second = family == Family::V6 && addressing.gives_pods(Family::V4);
            let detail = format!("{} {}", gap.detail, if is_second { "for IPv6" } else { "" });
            let hosts = topology.hosts(gap.groups.iter().copied());
            context.in_field(gap.field, |context| context.report_hosts(hosts, gap.rule, detail.trim()));
            reported.push(gap);
        }
        check_subnets(context, topology, family, &pools, |host| !outside.contains(host.name()));
    }
}

fn gaps(topology: &Topology<'_>, family: Family, pools: &[&Pool], has_pods: impl Fn(&Host) -> bool) -> Vec<Gap> {
    // Whatever labels the nodes besides the plan may make sessions that are not known here.
    let is_certain = !topology.sessions.iter().any(|session| session.unknown_key.is_some() && session.carries(family));
    let softened = |rule| if is_certain { rule } else { &UNLESS_LABELLED };
    let cut_off = topology.cut_off(family);
    let counts = |group: usize| cut_off.binary_search(&group).is_err() && topology.hosts([group]).any(&has_pods);
    let counted: Vec<_> = (0..topology.groups.len()).map(counts).collect();
    let mut gaps = vec![Gap { rule: softened(&UNREACHABLE), field: "", groups: cut_off, detail: String::new() }];

    let origins = Origins::new(topology, family, pools, &counted);
    let flow = Flow::new(topology, &origins, family);
    let missing = |hurdle| flow.missing(hurdle).into_iter().enumerate().filter(|(group, _)| counted[*group]);
    if missing(Hurdle::Filters).any(|(_, routes)| routes.first().is_some()) {
        let mut before = vec![Spans::default(); counted.len()];
        for (hurdle, rule) in [
            (Hurdle::Relaying, &NO_RELAY),
            (Hurdle::ClusterIds, softened(&CLUSTER_ID)),
            (Hurdle::AsPaths, &OWN_AS),
            (Hurdle::Filters, &FILTERED),
        ] {
            let lost = |(group, routes): (usize, Spans)| {
                let route = routes.without(&before[group]).first();
                before[group] = routes;
                Some((group, route?))
            };
            let (groups, routes): (Vec<_>, Vec<_>) = missing(hurdle).filter_map(lost).unzip();
            if let Some((group, route)) = groups.first().zip(routes.first()) {
                let (field, detail) = cause(topology, &flow, hurdle, *group, *route, origins.all[*route]);
                gaps.push(Gap { rule, field, groups, detail });
            }
        }
    }
    gaps.retain(|gap| !gap.groups.is_empty());
    gaps
}

/// The field and the words for why one route does not reach one group.
fn cause(
    topology: &Topology<'_>,
    flow: &Flow<'_>,
    hurdle: Hurdle,
    group: usize,
    route: usize,
    origin: Origin<'_>,
) -> (&'static str, String) {
    let has = |side, group| topology.members(side).binary_search(&group).is_ok();
    let is_suspect = |link: &&Link<'_>| match hurdle {
        Hurdle::Filters => link.rejected.iter().any(|rejected| rejected.contains(route)),
        Hurdle::AsPaths => !link.takes_own_as && topology.members(link.from).is_empty(),
        Hurdle::Relaying | Hurdle::ClusterIds => has(link.to, group),
    };
    let suspects = flow.links.iter().filter(is_suspect);
    let nearest = suspects.min_by_key(|link| !has(link.to, group) && !has(link.from, origin.group));
    let source = topology.groups.hosts(origin.group).last().map_or("", |host| host.name().as_str());
    let blocks = origin.pool.map_or("pods".to_owned(), |pool| format!("blocks of {}", pool.cidr()));
    let mut detail = format!("such as the {blocks} on `{source}`");
    let Some(peer) = nearest.and_then(|link| link.session.peer) else { return ("", detail) };
    detail += &format!(", at the peer `{}`", peer.metadata.name);
    if hurdle == Hurdle::Filters {
        let names: Vec<_> = peer.spec.filter_names().iter().map(|name| format!("`{name}`")).collect();
        detail += &format!(" with {}", names.join(" and "));
    }
    (peer.field, detail)
}

fn check_subnets(
    context: &mut ClusterContext<'_>,
    topology: &Topology<'_>,
    family: Family,
    pools: &[&Pool],
    has_pods: impl Fn(&Host) -> bool,
) {
    let is_default = family == Family::V4 && context.get::<Addressing>().is_some_and(|it| it.makes_default_pool);
    let declared = pools.iter().find(|pool| pool.tunnel() == Tunnel::None).map(|pool| pool.cidr());
    let Some(range) = declared.or(is_default.then_some(Addressing::DEFAULT_RANGE)) else { return };
    if topology.sessions.iter().any(|session| session.carries(family) && topology.router(session.ends[1]).is_some()) {
        return;
    }
    let hosts = topology.hosts(0..topology.groups.len()).filter(|host| has_pods(host));
    let mut subnets = hosts.filter_map(|host| host.subnet(family));
    let Some(first) = subnets.next() else { return };
    if let Some(other) = subnets.find(|subnet| !subnet.overlaps(first)) {
        context.report(&ACROSS_SUBNETS, format_args!("the pool {range} spans {first} and {other}"));
    }
}
