//! BGP: BIRD and its cluster-wide settings, peers and route reflectors.

mod peer;
mod reflector;
pub(crate) mod topology;

pub use peer::BgpPeer;
pub(super) use reflector::REFLECTOR_LABEL;
pub use reflector::RouteReflector;
use serde_json::{Value, json};

use super::capability::{HAS_VERSION, IS_BACKEND, WITHOUT_BIRD};
use super::network::Network;
use super::order::{Step, resource};
use super::release::Feature;
use super::{Backend, ClusterNetwork, felix_routing};
use crate::format::without_unset;
use crate::model::plan::World;
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::{Clause, Facts, Rule, rules};
use crate::value::{AsNumber, Cidr, Name};

rules! {
    NEEDS_BIRD = error(
        "bgp-needs-bird",
        "only BIRD reads BGP peers and route reflectors",
        "use the backend `Bird`, or remove the field",
        "confd, which turns them into configuration, runs only beside BIRD (`node/filesystem/etc/rc.local`)",
    );
    TOO_OLD = error(
        "bgp-part-too-old",
        "peers need Calico 3, and route reflectors 3.3",
        "state a later Calico, or remove the field",
        "Calico 2 has no `projectcalico.org/v3`, and `routeReflectorClusterID` came with 3.3",
    );
    BAD_SETTING = error(
        "bgp-bad-setting",
        "a BGP setting cannot be right",
        "correct it",
        "`libcalico-go/lib/validator/v3/validator.go`",
    );
    NEEDS_API = error(
        "bgp-needs-kubernetes-api",
        "BGP passwords are read from the Kubernetes API, which calico-node under systemd on etcd cannot reach",
        "use `KubernetesDatastore` or `SelfHosted`, or give `CalicoNode` a `KUBECONFIG` and its mount",
        "`confd/pkg/backends/calico/secret_watcher.go`",
    );
    RANGES_ONLY = warning(
        "bgp-service-ranges-only",
        "without the Kubernetes API, calico-node advertises whole service ranges but not the addresses of local-only services",
        "use `KubernetesDatastore` or `SelfHosted`, or give `CalicoNode` a `KUBECONFIG` and its mount",
        "`confd/pkg/backends/calico/routes.go`",
    );
}

const WITH_BIRD: Clause = Clause::conflicts(WITHOUT_BIRD, &NEEDS_BIRD);

/// A key of a Secret in `kube-system`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Password {
    secret: Name,
    key: String,
}

impl Password {
    fn json(&self) -> Value {
        json!({ "secretKeyRef": { "name": self.secret, "key": self.key } })
    }

    fn check(&self, context: &mut ClusterContext<'_>, network: &Network) {
        if self.key.is_empty() || !crate::value::scan::alphanumeric_or(&self.key, "-_.") {
            context.report(
                &BAD_SETTING,
                format_args!("a key of the Secret `{}` holds only letters, digits and `-_.`", self.secret),
            );
        }
        needs_api(context, network, &NEEDS_API, "a BGP password");
    }
}

fn needs_api(context: &mut ClusterContext<'_>, network: &Network, rule: &'static Rule, setting: &str) {
    if context.accept(network.release.require(Feature::Current, setting)).is_some() && !network.nodes_reach_api() {
        context.report(rule, setting);
    }
}

/// The backend that distributes routes by BGP, by default in a full mesh in AS 64512.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bird {
    pub(super) as_number: Option<AsNumber>,
    has_no_mesh: bool,
    mesh_password: Option<Password>,
    advertises_cluster_ips: bool,
    external_ranges: Vec<Cidr>,
    load_balancer_ranges: Vec<Cidr>,
}

impl Bird {
    /// The AS number of the hosts that have none of their own.
    #[must_use]
    pub fn with_as_number(self, as_number: impl Into<AsNumber>) -> Self {
        Self { as_number: Some(as_number.into()), ..self }
    }

    /// The cluster's AS number, if it is stated.
    pub fn as_number(&self) -> Option<AsNumber> {
        self.as_number
    }

    /// Switches off the sessions between all pairs of nodes. [`BgpPeer`]s must then connect every node.
    #[must_use]
    pub fn without_mesh(self) -> Self {
        Self { has_no_mesh: true, ..self }
    }

    /// Protects the mesh's sessions with a key of a Secret in `kube-system`.
    #[must_use]
    pub fn with_mesh_password(self, secret: Name, key: impl Into<String>) -> Self {
        Self { mesh_password: Some(Password { secret, key: key.into() }), ..self }
    }

    /// Advertises the [`ClusterNetwork`]'s service ranges.
    #[must_use]
    pub fn advertising_cluster_ips(self) -> Self {
        Self { advertises_cluster_ips: true, ..self }
    }

    /// Advertises services' external addresses in this range.
    #[must_use]
    pub fn advertising_external_ips(mut self, range: Cidr) -> Self {
        self.external_ranges.push(range);
        self
    }

    /// Advertises load balancers' addresses in this range.
    #[must_use]
    pub fn advertising_load_balancer_ips(mut self, range: Cidr) -> Self {
        self.load_balancer_ranges.push(range);
        self
    }

    fn cluster_ranges<'a>(&self, world: &'a World) -> &'a [Cidr] {
        world.get::<ClusterNetwork>().filter(|_| self.advertises_cluster_ips).map_or(&[], |ranges| &ranges.services)
    }
}

omittable!(Bird);

impl Component for Bird {
    const FACTS: Facts = Facts::cluster(&[HAS_VERSION, IS_BACKEND]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Backend::Bird);
        publisher.publish(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(network) = Network::of(context.world()) else { return };
        if self.as_number == Some(AsNumber::new(0)) {
            context.report(&BAD_SETTING, "AS 0 is reserved");
        }
        if self.has_no_mesh {
            context.accept(network.release.require(Feature::V3Api, "a resource that switches the mesh off"));
        }
        if let Some(password) = &self.mesh_password {
            password.check(context, network);
            if self.has_no_mesh {
                context.report(&BAD_SETTING, "the mesh has a password but is off");
            }
        }
        if self.advertises_cluster_ips || !self.external_ranges.is_empty() || !self.load_balancer_ranges.is_empty() {
            needs_api(context, network, &RANGES_ONLY, "service advertisement");
        }
        if self.advertises_cluster_ips && self.cluster_ranges(context.world()).is_empty() {
            context.report(&BAD_SETTING, "cluster IPs are advertised, but no `ClusterNetwork` states a service range");
        }
    }
}

/// The Secrets that calico-node must be able to read.
pub(super) fn password_secrets(world: &World) -> Vec<&Name> {
    let of_mesh = world.get::<Bird>().and_then(|bird| bird.mesh_password.as_ref());
    let passwords = world.all::<BgpPeer>().filter_map(|peer| peer.password.as_ref()).chain(of_mesh);
    passwords.map(|password| &password.secret).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

pub(super) fn plan(context: &mut ClusterContext<'_>, network: &Network) {
    let world = context.world();
    let Some(bird) = world.get::<Bird>().filter(|_| network.has(Feature::V3Api)) else { return };
    let ranges = |ranges: &[Cidr]| ranges.iter().map(|range| json!({ "cidr": range })).collect::<Vec<_>>();
    let leaves_routes_to_felix = network.has(Feature::FelixRoutesAll) && felix_routing::programs_routes(world);
    let spec = without_unset(json!({
        "asNumber": bird.as_number,
        "nodeToNodeMeshEnabled": !bird.has_no_mesh,
        "nodeMeshPassword": bird.mesh_password.as_ref().map(Password::json),
        "serviceClusterIPs": ranges(bird.cluster_ranges(world)),
        "serviceExternalIPs": ranges(&bird.external_ranges),
        "serviceLoadBalancerIPs": ranges(&bird.load_balancer_ranges),
        "programClusterRoutes": leaves_routes_to_felix.then_some("Disabled"),
    }));
    // A cluster that sets nothing keeps whatever its operator has applied by hand.
    let peers: Vec<_> = world.all::<BgpPeer>().map(BgpPeer::resource).collect();
    let is_stated = *bird != Bird::default() || leaves_routes_to_felix || !peers.is_empty();
    let configuration = is_stated.then(|| resource("BGPConfiguration", "default", spec));
    // Peers come first, so that switching the mesh off never leaves a node without a session.
    context.add_manifest(Step::Bgp.manifest(peers.into_iter().chain(configuration)));
}
