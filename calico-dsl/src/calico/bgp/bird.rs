//! BIRD, and the cluster-wide settings of BGP.

use std::net::IpAddr;
use std::time::Duration;

use super::rules::BAD_SETTING;
use crate::calico::common::LogLevel;
use crate::calico::common::capability::{HAS_VERSION, IS_BACKEND};
use crate::calico::dataplane::Backend;
use crate::calico::felix::{self, Felix, Parameter};
use crate::calico::kinds::bgp::{
    BgpConfigurationSpec, BindMode, ClusterRoutes, CommunityOrName, NamedCommunity, Password, PrefixAdvertisement,
    ServiceRange,
};
use crate::calico::kinds::unless_empty;
use crate::calico::kinds::values::{LogSeverity, Period, Switch};
use crate::calico::pool::{Addressing, ClusterNetwork};
use crate::calico::release::{Feature, Release};
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::Facts;
use crate::value::{AsNumber, Cidr, Community, InterfacePattern, Name};

/// The networking backend that distributes routes to pods with the BGP daemon BIRD. A cluster has exactly one backend.
///
/// By default every node peers with every other, in AS 64512. The setters are the fields of Calico's BGPConfiguration.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let backend = Bird::new()
///     .with_as_number(65001)
///     .with_listen_port(1179)
///     .with_communities(cidr!("10.244.0.0/16"), [community!("65001:100")]);
/// ```
///
/// | BGPConfiguration | `Bird` | From |
/// |---|---|---|
/// | `asNumber` | `with_as_number`; for one host, `Host::with_as_number` | |
/// | `nodeToNodeMeshEnabled`, `nodeMeshPassword`, `nodeMeshMaxRestartTime` | `without_mesh`, `with_mesh_password`, `with_mesh_max_restart_time` | |
/// | `listenPort`, `bindMode`, `logSeverityScreen` | `with_listen_port`, `with_node_address_only`, `with_log_level` | |
/// | `ignoredInterfaces` | `with_ignored_interface` | 3.25 |
/// | `prefixAdvertisements`, `communities` | `with_communities`, `with_community_name` | |
/// | `serviceClusterIPs`, `serviceExternalIPs` | `advertising_cluster_ips`, `advertising_external_ips` | |
/// | `serviceLoadBalancerIPs` | `advertising_load_balancer_ips`, and every `LoadBalancerPool` | |
/// | `serviceLoadBalancerAggregation` | `with_load_balancer_aggregation` | 3.31 |
/// | `localWorkloadPeeringIPV4`, `localWorkloadPeeringIPV6` | `with_workload_peering_address` | 3.30 |
/// | `programClusterRoutes`, `ipv4NormalRoutePriority`, `ipv6NormalRoutePriority` | No setter: these are derived from the [`Felix`](crate::manual::installing#felix-and-the-data-plane) settings, with which they must agree | 3.32 |
///
/// For one node's own settings, write a raw BGPConfiguration named `node.<name>`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bird {
    /// What is stated here, without what follows from other components. The box keeps users' enums of backends small.
    spec: Box<BgpConfigurationSpec>,
    advertises_cluster_ips: bool,
}

fn append<T>(list: &mut Option<Vec<T>>, item: T) {
    list.get_or_insert_default().push(item);
}

impl Bird {
    /// The AS number of the hosts that have none of their own.
    #[must_use]
    pub fn with_as_number(mut self, as_number: impl Into<AsNumber>) -> Self {
        self.spec.as_number = Some(as_number.into());
        self
    }

    /// The cluster's AS number, if it is stated.
    pub fn as_number(&self) -> Option<AsNumber> {
        self.spec.as_number
    }

    /// Switches off the sessions between all pairs of nodes. [`BgpPeer`](super::BgpPeer)s must then connect every node.
    #[must_use]
    pub fn without_mesh(mut self) -> Self {
        self.spec.node_to_node_mesh_enabled = Some(false);
        self
    }

    /// Protects the mesh's sessions with a key of a Secret in `kube-system`.
    #[must_use]
    pub fn with_mesh_password(mut self, secret: Name, key: impl Into<String>) -> Self {
        self.spec.node_mesh_password = Some(Password::new(secret, key.into()));
        self
    }

    /// How long the mesh keeps a node's routes while the node's BIRD restarts; 120 seconds by default.
    #[must_use]
    pub fn with_mesh_max_restart_time(mut self, time: Duration) -> Self {
        self.spec.node_mesh_max_restart_time = Some(Period::of(time));
        self
    }

    /// The port on which every node accepts sessions, for hosts on which another daemon has 179.
    #[must_use]
    pub fn with_listen_port(mut self, port: u16) -> Self {
        self.spec.listen_port = Some(port);
        self
    }

    /// Whether BIRD listens only on the node's own address. By default it listens on all.
    #[must_use]
    pub fn with_node_address_only(mut self, is_bound: bool) -> Self {
        self.spec.bind_mode = Some(if is_bound { BindMode::NodeIp } else { BindMode::None });
        self
    }

    /// How much BIRD logs.
    #[must_use]
    pub fn with_log_level(mut self, level: LogLevel) -> Self {
        self.spec.log_severity_screen = Some(match level {
            LogLevel::Debug => LogSeverity::Debug,
            LogLevel::Info => LogSeverity::Info,
            LogLevel::Warning => LogSeverity::Warning,
            LogLevel::Error => LogSeverity::Error,
        });
        self
    }

    /// Adds interfaces from whose addresses BIRD makes no routes. This needs Calico 3.25 or later.
    #[must_use]
    pub fn with_ignored_interface(mut self, interface: InterfacePattern) -> Self {
        if !self.spec.ignored_interfaces.iter().flatten().any(|known| *known == interface) {
            append(&mut self.spec.ignored_interfaces, interface);
        }
        self
    }

    /// Tags the routes within this range with these communities when a node sends them.
    #[must_use]
    pub fn with_communities(mut self, range: Cidr, communities: impl IntoIterator<Item = Community>) -> Self {
        let communities = unless_empty(communities.into_iter().map(CommunityOrName::Value));
        append(&mut self.spec.prefix_advertisements, PrefixAdvertisement { cidr: Some(range), communities });
        self
    }

    /// The name under which the BGPConfiguration lists a community of [`with_communities`](Self::with_communities).
    #[must_use]
    pub fn with_community_name(mut self, community: Community, name: Name) -> Self {
        append(&mut self.spec.communities, NamedCommunity { name: Some(name), value: Some(community) });
        self
    }

    /// The address, in its family, at which pods reach their node for
    /// [`BgpPeer::workloads`](super::BgpPeer::workloads). A link-local one is usual. This needs Calico 3.30 or later.
    #[must_use]
    pub fn with_workload_peering_address(mut self, address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => self.spec.local_workload_peering_ipv4 = Some(address),
            IpAddr::V6(address) => self.spec.local_workload_peering_ipv6 = Some(address),
        }
        self
    }

    /// Advertises the [`ClusterNetwork`]'s service ranges.
    #[must_use]
    pub fn advertising_cluster_ips(self) -> Self {
        Self { advertises_cluster_ips: true, ..self }
    }

    /// Advertises services' external addresses in this range.
    #[must_use]
    pub fn advertising_external_ips(mut self, range: Cidr) -> Self {
        append(&mut self.spec.service_external_ips, ServiceRange { cidr: Some(range) });
        self
    }

    /// Advertises load balancers' addresses in this range.
    #[must_use]
    pub fn advertising_load_balancer_ips(mut self, range: Cidr) -> Self {
        append(&mut self.spec.service_load_balancer_ips, ServiceRange { cidr: Some(range) });
        self
    }

    /// Whether load balancers' ranges are advertised whole, as they are by default, or as one route for each Service.
    /// This needs Calico 3.31 or later.
    #[must_use]
    pub fn with_load_balancer_aggregation(mut self, is_whole: bool) -> Self {
        self.spec.service_load_balancer_aggregation = Some(if is_whole { Switch::Enabled } else { Switch::Disabled });
        self
    }

    fn cluster_ranges<'a>(&self, cluster: &'a ClusterView) -> &'a [Cidr] {
        cluster.get::<ClusterNetwork>().filter(|_| self.advertises_cluster_ips).map_or(&[], |ranges| &ranges.services)
    }

    /// Its own settings, and those that follow from other components.
    pub(super) fn configuration(&self, cluster: &ClusterView, release: &Release) -> BgpConfigurationSpec {
        // BIRD tells a moved workload's route from a normal one by the priority that Felix gives the latter.
        let of_felix = |parameter| Felix::of(cluster).get(parameter)?.text.parse().ok();
        let services = self.cluster_ranges(cluster).iter().map(|range| ServiceRange { cidr: Some(*range) });
        let mut spec = BgpConfigurationSpec {
            service_cluster_ips: unless_empty(services),
            program_cluster_routes: routes_left_to_bird(cluster, release),
            ipv4_normal_route_priority: of_felix(Parameter::IPv4NormalRoutePriority),
            ipv6_normal_route_priority: of_felix(Parameter::IPv6NormalRoutePriority),
            ..BgpConfigurationSpec::clone(&self.spec)
        };
        let of_pools = cluster.get().into_iter().flat_map(Addressing::advertised);
        for range in of_pools.map(|range| ServiceRange { cidr: Some(range) }) {
            if !self.spec.service_load_balancer_ips.iter().flatten().any(|stated| *stated == range) {
                append(&mut spec.service_load_balancer_ips, range);
            }
        }
        for tag in spec.prefix_advertisements.iter_mut().flatten().flat_map(|it| it.communities.iter_mut().flatten()) {
            if let Some(name) = self.name_of(tag) {
                *tag = CommunityOrName::Name(name);
            }
        }
        spec
    }

    fn name_of(&self, tag: &CommunityOrName) -> Option<Name> {
        let CommunityOrName::Value(community) = tag else { return None };
        self.spec.communities.iter().flatten().find(|named| named.value == Some(*community))?.name.clone()
    }
}

omittable!(Bird);

impl Component for Bird {
    const FACTS: Facts = Facts::cluster(&[HAS_VERSION, IS_BACKEND]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Backend::Bird);
        publisher.publish(self.clone());
        publisher.claim(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(release) = context.get::<Release>() else { return };
        if !self.spec.has_mesh() {
            context.accept(release.require(Feature::V3_API, "a resource that switches the mesh off"));
        }
        if self.advertises_cluster_ips && self.cluster_ranges(context.cluster()).is_empty() {
            context.accept(release.require(Feature::SERVICE_ADVERTISEMENT, "service advertisement"));
            context.report(&BAD_SETTING, "cluster IPs are advertised, but no `ClusterNetwork` states a service range");
        }
    }
}

/// BIRD must program exactly the routes that Felix does not. The defaults of the two agree.
fn routes_left_to_bird(cluster: &ClusterView, release: &Release) -> Option<ClusterRoutes> {
    match Felix::of(cluster).cluster_routes().filter(|_| release.has(Feature::FELIX_ROUTES_ALL))? {
        felix::ClusterRoutes::Enabled => Some(ClusterRoutes::Disabled),
        felix::ClusterRoutes::EnabledIpipOnly => Some(ClusterRoutes::EnabledNoEncapOnly),
        felix::ClusterRoutes::EnabledNoEncapOnly => Some(ClusterRoutes::EnabledIpipOnly),
        felix::ClusterRoutes::Disabled => {
            release.has(Feature::FELIX_ROUTES_IPIP_BY_DEFAULT).then_some(ClusterRoutes::Enabled)
        }
    }
}
