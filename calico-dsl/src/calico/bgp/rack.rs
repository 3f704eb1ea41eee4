//! A rack: one declaration from which its hosts' labels, AS and subnets, its peers and its pools follow.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use super::filter::BgpFilter;
use super::peer::BgpPeer;
use super::rules::{BAD_SETTING, TOO_OLD, WITH_BIRD};
use crate::calico::common::capability::{HAS_BACKEND, HAS_DATASTORE};
use crate::calico::kinds::bgp::Password;
use crate::calico::members::Members;
use crate::calico::pool::{IpPool, Unencapsulated};
use crate::calico::release::Feature;
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Component, Host, Localities, Locality, Publisher};
use crate::rule::{Facts, rules};
use crate::value::{AsNumber, Cidr, Family, Label, Name, RangeMap, Selector};

rules! {
    OVERLAP = error(
        "rack-overlap",
        "two racks would have the same hosts",
        "give each rack a name and subnets of its own; if racks share a subnet, leave out `Rack::with_subnet` and give \
         each host its rack's label",
        "A host has one value for a label, and one AS",
    );
    MISMATCH = refusal(
        "rack-mismatch",
        "these hosts' labels and addresses disagree about their rack",
        "correct the hosts' labels or addresses, or the rack's subnets",
        "A rack's peers and pools select nodes by label, wherever their addresses are",
    );
    AT_ROUTER = refusal(
        "host-at-router-address",
        "these hosts have the address of a rack's router, so the rack's nodes would peer with them in its place",
        "correct the hosts' addresses, or those given to `Rack::with_routers`",
        "An address on a link belongs to one machine",
    );
    NO_RACK = warning(
        "host-without-rack",
        "these hosts are in no rack, so they get no rack's AS, routers or pools",
        "add their subnet with `Rack::with_subnet`, give them a rack's label, or waive this",
        "A rack's peers and pools select nodes by label",
    );
}

/// A cluster component for hosts that share a BGP AS number, routers and pools.
///
/// The rack's hosts are those that have the label `rack=<name>`, and those with an address in one of the rack's
/// subnets. Each of them gets that label, the rack's AS number and its subnet, unless the [`Host`] states its own.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let rack = Rack::new(name!("a"), 65001)
///     .with_subnet(cidr!("10.0.1.0/24"))
///     .with_routers([ip!("10.0.1.1"), ip!("10.0.1.2")], 65001)
///     .with_password(name!("bgp-passwords"), "rack-a")
///     .with_pool(IpPool::new(cidr!("10.244.0.0/20")));
/// ```
///
/// | What the `Rack` has | What the plan makes of it |
/// |---|---|
/// | Its name | The label `rack=<name>`, unless `with_label` gives another |
/// | Its subnets | The rack's hosts: those with an address in one of the subnets, and those that already have the rack's label. Each host gets the label, the AS number and its subnet, unless the `Host` states its own |
/// | Each router's address | A BGPPeer for the rack's hosts, named like `rack-a-10-0-1-1`, with the rack's password and filters. The session carries only routes of that address's family, IPv4 or IPv6 |
/// | `with_peer` | A BGPPeer for the rack's hosts, from a `BgpPeer` with further settings |
/// | Each pool | An IPPool without a tunnel, for the rack's hosts. For a tunnel, declare an `IpPool` that selects the rack's label |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rack {
    name: Name,
    label: Option<Label>,
    as_number: AsNumber,
    subnets: Vec<Cidr>,
    routers: Vec<(IpAddr, AsNumber)>,
    peers: Vec<BgpPeer>,
    password: Option<Password>,
    filters: Vec<BgpFilter>,
    pools: Vec<IpPool<Unencapsulated>>,
}

impl Rack {
    /// A rack whose hosts are in this AS.
    pub fn new(name: Name, as_number: impl Into<AsNumber>) -> Self {
        let (subnets, routers, peers, password, filters, pools) = Default::default();
        let label = format!("rack={name}").parse().ok();
        Self { name, label, as_number: as_number.into(), subnets, routers, peers, password, filters, pools }
    }

    /// The label of its hosts, in place of `rack=<name>`.
    #[must_use]
    pub fn with_label(self, label: Label) -> Self {
        Self { label: Some(label), ..self }
    }

    /// Adds a subnet of either family. The hosts with an address in it are in this rack.
    #[must_use]
    pub fn with_subnet(mut self, subnet: Cidr) -> Self {
        self.subnets.push(subnet);
        self
    }

    /// Adds routers of that AS, with which all its hosts peer. A session carries the routes of its own family, so dual
    /// stack needs each router's two addresses. The peers have names such as `rack-a-10-0-1-1`.
    #[must_use]
    pub fn with_routers(mut self, addresses: impl IntoIterator<Item = IpAddr>, as_number: impl Into<AsNumber>) -> Self {
        let as_number = as_number.into();
        self.routers.extend(addresses.into_iter().map(|address| (address, as_number)));
        self
    }

    /// Adds a peer that needs more settings than [`with_routers`](Self::with_routers) gives. Unless it names one
    /// host, it selects among the hosts of this rack.
    #[must_use]
    pub fn with_peer(mut self, peer: BgpPeer) -> Self {
        self.peers.push(peer);
        self
    }

    /// Protects the sessions of its routers and peers with a key of a Secret in `kube-system`, or under the operator in
    /// `calico-system`. A peer's own password comes first.
    #[must_use]
    pub fn with_password(self, secret: Name, key: impl Into<String>) -> Self {
        Self { password: Some(Password::new(secret, key.into())), ..self }
    }

    /// Appends a filter to those of each of its routers and peers.
    #[must_use]
    pub fn with_filter(mut self, filter: BgpFilter) -> Self {
        self.filters.push(filter);
        self
    }

    /// Adds a pool that only the pods of this rack get their addresses from.
    #[must_use]
    pub fn with_pool(mut self, pool: IpPool<Unencapsulated>) -> Self {
        self.pools.push(pool);
        self
    }

    fn router(&self, address: IpAddr, as_number: AsNumber) -> Option<BgpPeer> {
        // A name cannot end in the dash that a closing `::` would become.
        let end = if address.to_string().ends_with(':') { "0" } else { "" };
        let name = format!("rack-{}-{}{end}", self.name, address.to_string().replace(['.', ':'], "-"));
        Some(BgpPeer::router(name.parse().ok()?, address, as_number))
    }

    fn all_peers(&self, label: &Label) -> impl Iterator<Item = BgpPeer> {
        let routers = self.routers.iter().filter_map(|(address, as_number)| self.router(*address, *as_number));
        routers.chain(self.peers.iter().cloned()).map(move |mut peer| {
            if peer.spec.node.is_none() {
                peer.spec.node_selector = Some(Selector::narrowed(peer.spec.node_selector.as_ref(), label));
            }
            peer.spec.password = peer.spec.password.take().or_else(|| self.password.clone());
            self.filters.iter().cloned().fold(peer, BgpPeer::with_filter)
        })
    }

    fn all_pools(&self, label: &Label) -> impl Iterator<Item = IpPool<Unencapsulated>> {
        self.pools.iter().map(|pool| pool.clone().with_node_selector(Selector::narrowed(pool.node_selector(), label)))
    }
}

/// An address given to [`Rack::with_routers`].
struct RouterAddress(IpAddr);

impl Component for Rack {
    const FACTS: Facts =
        Facts::cluster(&[HAS_DATASTORE, HAS_BACKEND, WITH_BIRD, Feature::PEER_SELECTORS.needed(&TOO_OLD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        let Some(label) = &self.label else { return };
        publisher.claim(Locality { label: label.clone(), as_number: self.as_number, subnets: self.subnets.clone() });
        self.routers.iter().for_each(|(address, _)| publisher.publish(RouterAddress(*address)));
        self.all_peers(label).for_each(|peer| peer.publish(publisher));
        self.all_pools(label).for_each(|pool| pool.publish(publisher));
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(label) = self.label.as_ref().filter(|_| self.name.as_str().len() <= 63) else {
            return context.report(&BAD_SETTING, format_args!("the rack `{}` has a name of over 63 bytes", self.name));
        };
        self.peers.iter().for_each(|peer| peer.plan_cluster(context));
        self.all_pools(label).for_each(|pool| pool.plan_cluster(context));
    }
}

/// Checks the racks against each other and against the hosts.
pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let racks = || cluster.all::<Claim<Locality>>();
    let (Some(places), Some(members)) = (Localities::new(racks().map(|rack| &**rack)), cluster.get::<Members>()) else {
        return;
    };
    let mut astray: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (_, host, _) in members.nodes(cluster) {
        let rack = places.of(host);
        if rack.is_none_or(|rack| !fits(host, rack, &places)) {
            astray.entry(rack.map(|rack| &rack.label)).or_default().push(host);
        }
    }
    context.report_hosts(astray.remove(&None).unwrap_or_default(), &NO_RACK, "");
    let routers: HashSet<_> = cluster.all().map(|RouterAddress(address)| *address).collect();
    let hosts = members.nodes(cluster).map(|(_, host, _)| host);
    let at_routers = hosts.filter(|host| host.addresses().any(|address| routers.contains(&address)));
    context.report_hosts(at_routers, &AT_ROUTER, "");
    let subnets: RangeMap<_> = racks().flat_map(|rack| rack.subnets.iter().map(move |own| (*own, rack))).collect();
    // Ranges nest or are apart, so in sorted order an overlap shows between neighbours.
    for ((outer, first), (inner, second)) in subnets.entries().iter().zip(subnets.entries().iter().skip(1)) {
        if outer.overlaps(*inner) {
            let detail = format!("{outer} of `{}` and {inner} of `{}`", first.label, second.label);
            context.in_field(second.field, |context| context.report(&OVERLAP, detail));
        }
    }
    let mut labels = HashSet::new();
    for rack in racks() {
        context.in_field(rack.field, |context| {
            let label = &rack.label;
            if !labels.insert(label) {
                context.report(&OVERLAP, format_args!("both have the label `{label}`"));
            }
            let hosts = astray.remove(&Some(label)).unwrap_or_default();
            context.report_hosts(hosts, &MISMATCH, format_args!("the plan puts them in the rack `{label}`"));
        });
    }
}

fn fits(host: &Host, rack: &Locality, places: &Localities<'_>) -> bool {
    let is_at_home = |address| match places.by_subnet.get(address) {
        Some((_, owner)) => owner.label == rack.label,
        None => rack.subnets.iter().all(|subnet| subnet.family() != Family::of(address)),
    };
    host.labels().contains(&rack.label) && host.addresses().all(is_at_home)
}
