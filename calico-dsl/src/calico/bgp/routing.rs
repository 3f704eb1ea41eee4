//! All BGP resources as the cluster will hold them, whether they are typed or raw, and what follows from them.

use std::collections::{BTreeMap, HashMap};

use super::bird::Bird;
use crate::calico::common::claims::{FarEnd, NamesNode, OpensSessions, Port, ReadsSecret, RunsElsewhere, SelectsNodes};
use crate::calico::common::order::Slot;
use crate::calico::datastore::Datastore;
use crate::calico::kinds::Resource;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec, Password};
use crate::calico::kinds::filter::{BgpFilterSpec, Direction, RuleSpec};
use crate::calico::raw::with_raw;
use crate::calico::release::{Feature, Release};
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::value::{Family, Name};

pub(crate) type Peer = Claim<Resource<BgpPeerSpec>>;
pub(super) type Filter = Claim<Resource<BgpFilterSpec>>;
pub(super) type Configuration = Claim<Resource<BgpConfigurationSpec>>;

/// The name of the BGPConfiguration that holds for all nodes.
pub(super) const DEFAULT: &str = "default";

pub(crate) struct Routing {
    /// The settings of all nodes.
    pub configuration: BgpConfigurationSpec,
    /// That configuration, if it is declared, and those of single nodes.
    pub(super) configurations: Vec<Configuration>,
    pub(super) peers: Vec<Peer>,
    pub(super) filters: Vec<Filter>,
    /// The share of `configuration` that follows from typed components, unless there is none.
    pub(super) typed_configuration: Option<Configuration>,
    /// Places in `filters`.
    filter_places: HashMap<String, usize>,
    /// The ports of the nodes that have their own.
    listen_ports: BTreeMap<String, u16>,
}

/// Each once, however many peers bring it. Two that differ under one name both stay, and clash.
pub(super) fn typed_filters(cluster: &ClusterView) -> impl Iterator<Item = &Filter> {
    let mut first = HashMap::new();
    cluster
        .all::<Filter>()
        .filter(move |&filter| first.insert(&filter.metadata.name, &filter.spec) != Some(&filter.spec))
}

/// Derives [`Routing`], and makes the claims of its resources.
pub(crate) fn derive(cluster: &mut ClusterView) {
    let Some(release) = cluster.get::<Datastore>().and(cluster.get::<Release>()) else { return };
    let routing = Routing::of(cluster, release);
    for peer in &routing.peers {
        let (mut publisher, spec) = (cluster.publisher(peer.field), &peer.spec);
        for selector in spec.node_selectors().cloned() {
            publisher.claim(SelectsNodes { selector, owner: format!("the peer `{}`", peer.metadata.name) });
        }
        let to_address = spec.address().map(|address| FarEnd::Address(address, spec.port().unwrap_or(Port::BGP)));
        if let Some(far_end) = spec.remote_nodes().map(|nodes| FarEnd::Nodes(Some(nodes.clone()))).or(to_address) {
            let (nodes, node) = (spec.local_nodes().cloned(), spec.node.clone());
            publisher.publish(OpensSessions { nodes, node, far_end, listen_port: routing.listen_port() });
        }
        if let Some(host) = &spec.node {
            publisher.publish(NamesNode::ByName(host.clone()));
        }
        if let Some(address) = spec.address() {
            publisher.publish(NamesNode::ByAddress(address));
            publisher.publish(Port::tcp(spec.port().unwrap_or(Port::BGP), Port::NODES, "routers", "BGP"));
            publisher.publish(Port::tcp(routing.listen_port(), "routers", Port::NODES, "BGP"));
        }
    }
    let mut publisher = cluster.publisher("");
    if routing.configuration.has_mesh() {
        let far_end = FarEnd::Nodes(None);
        publisher.publish(OpensSessions { nodes: None, node: None, far_end, listen_port: routing.listen_port() });
    }
    let passwords =
        routing.peers.iter().map(|peer| &peer.spec.password).chain([&routing.configuration.node_mesh_password]);
    passwords.flatten().filter_map(Password::secret).for_each(|secret| publisher.publish(ReadsSecret(secret.clone())));
    routing.listen_ports.values().for_each(|port| publisher.publish(Port::between_nodes("tcp", *port, "BGP")));
    publisher.publish(routing);
}

impl Routing {
    fn of(cluster: &ClusterView, release: &Release) -> Self {
        let typed = cluster.get::<Claim<Bird>>().map(|bird| (bird.field, bird.configuration(cluster, release)));
        let typed = typed.filter(|(_, spec)| *spec != BgpConfigurationSpec::default());
        let typed_configuration = typed.map(|(field, spec)| Claim::new(field, Resource::new(DEFAULT, spec)));
        let configurations = with_raw(cluster, typed_configuration.clone());
        let default = configurations.iter().find(|it| it.metadata.name == DEFAULT);
        let own_port =
            |it: &Configuration| Some((it.metadata.name.strip_prefix("node.")?.to_owned(), it.spec.listen_port?));
        let filters = with_raw(cluster, typed_filters(cluster).cloned());
        Self {
            configuration: default.map(|it| it.spec.clone()).unwrap_or_default(),
            peers: with_raw(cluster, cluster.all::<Peer>().cloned()),
            filter_places: filters.iter().zip(0..).map(|(filter, at)| (filter.metadata.name.clone(), at)).collect(),
            listen_ports: configurations.iter().filter_map(own_port).collect(),
            configurations,
            filters,
            typed_configuration,
        }
    }

    /// The port on which nodes accept sessions, unless they have their own.
    pub(crate) fn listen_port(&self) -> u16 {
        self.configuration.listen_port.unwrap_or(Port::BGP)
    }

    pub(super) fn listen_port_of(&self, node: &Name) -> u16 {
        self.listen_ports.get(node.as_str()).copied().unwrap_or(self.listen_port())
    }

    pub(super) fn filter(&self, name: &Name) -> Option<&Filter> {
        self.filter_places.get(name.as_str()).map(|at| &self.filters[*at])
    }

    /// The rules of those filters, in order. confd passes over a filter that does not exist.
    pub(super) fn rules(&self, filters: &[Name], direction: Direction, family: Family) -> Vec<&RuleSpec> {
        let filters = filters.iter().filter_map(|name| self.filter(name));
        filters.flat_map(|filter| filter.spec.rules(direction, family)).collect()
    }
}

/// Adds the typed resources. The raw ones join them later.
pub(crate) fn add_resources(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let has_resources = cluster.get::<Release>().is_some_and(|release| release.has(Feature::V3_API));
    let Some(routing) = cluster.get::<Bird>().and(cluster.get::<Routing>()).filter(|_| has_resources) else { return };
    let typed = routing.typed_configuration.as_ref().map(|it| it.spec.clone());
    // A cluster that sets nothing keeps whatever its operator has applied by hand, or its installer.
    let peer = cluster.get::<Peer>().filter(|_| !RunsElsewhere::is_so(cluster));
    let configuration = typed.or_else(|| peer.map(|_| BgpConfigurationSpec::default())).map(|spec| {
        let mesh = spec.node_to_node_mesh_enabled.or(Some(routing.configuration.has_mesh()));
        Resource::new(DEFAULT, BgpConfigurationSpec { node_to_node_mesh_enabled: mesh, ..spec }).object()
    });
    // No session comes up before its filters, and switching the mesh off never leaves a node without a session.
    let filters = typed_filters(cluster).map(|filter| filter.object());
    let peers = cluster.all::<Peer>().map(|peer| peer.object());
    context.add_manifest(Slot::Bgp.manifest(filters.chain(peers).chain(configuration)));
}
