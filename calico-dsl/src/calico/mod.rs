//! Calico's components: datastores, backends, calico-node, the CNI plugin, calicoctl, controllers, pools and BGP.

// Each of these imports only from those before it, which a test holds. The blank lines keep rustfmt from sorting them.
pub(crate) mod release;

pub(crate) mod common;

pub(crate) mod kinds;

mod raw;

pub mod felix;

#[doc(hidden)]
pub mod schema;

mod datastore;

mod dataplane;

mod pool;

mod mtu;

pub(crate) mod members;

pub(crate) mod bgp;

pub mod policy;

mod program;

mod install;

pub(crate) mod checks;

pub(crate) mod ports;

pub(crate) mod summary;

pub(crate) mod rollout;

pub use bgp::{BgpFilter, BgpPeer, Bird, FilterRule, Rack, RouteReflector};
pub use common::capability::{BACKEND, CALICO_NODE, CNI_PLUGIN, DATASTORE, ETCD};
pub(crate) use common::claims::{AdmitsPods, RegistersLabels};
pub use common::{LogLevel, Pins, Registry};
pub use dataplane::{ApiServer, Backend, Ebpf, GoBgp, KubeProxy, Nftables, PolicyOnly, VxlanBackend, WireGuard};
pub use datastore::CalicoApi;
pub use datastore::{Datastore, DatastoreAccess, Etcd, EtcdMember, EtcdTls, EtcdV2, KubernetesDatastore};
pub use felix::Felix;
pub use install::metrics::MetricsServices;
pub(crate) use install::operator::installation::ENDPOINT;
pub(crate) use install::operator::own_pod;
pub use install::{InstalledElsewhere, Operator, SelfHosted};
pub use kinds::bgp::NextHopMode;
pub use kinds::filter::PeerType;
pub use mtu::{LinkMtu, PodMtu};
pub use pool::{
    Addressing, ClusterNetwork, Encapsulation, HostLocalIpam, IpPool, IpReservation, Ipam, Ipip, LoadBalancerPool,
    NoDefaultPools, Pool, PoolUse, Tunnel, Unencapsulated, Vxlan,
};
pub(crate) use program::cni;
#[cfg(feature = "import")]
pub(crate) use program::node::is_modelled as is_modelled_variable;
pub(crate) use program::pods::settings as pod_settings;
pub use program::{
    Autodetection, CalicoNode, Calicoctl, Cni, CniLogFile, ControllerSettings, HostEndpointTemplate, PolicyController,
    Typha, TyphaTls,
};
pub use release::{CalicoImage, Release};
pub use rollout::HostPreparation;

use crate::model::pass::{Passes, derive};

pub(crate) const PASSES: Passes = Passes {
    facts: &[
        derive::<Release>,
        felix::publish_raw,
        derive::<Addressing>,
        pool::claim_selectors,
        program::controller_configuration::claim_selectors,
        bgp::routing::derive,
        derive::<PodMtu>,
        derive::<members::Members>,
        derive::<install::Landmarks>,
        policy::allowing::derive,
    ],
    subject: DATASTORE,
    passes: &[
        checks::promises::check,
        release::support::check,
        checks::nodes::check,
        checks::dataplane::check,
        pool::check::check,
        pool::overlap::check,
        members::groups::check_selectors,
        checks::pools::check,
        mtu::check,
        bgp::settings::check,
        bgp::rack::check,
        bgp::sessions::check,
        datastore::kubernetes::add_crds,
        program::accounts::add_accounts,
        pool::output::add_resources,
        program::node::felix::add_resource,
        bgp::routing::add_resources,
        program::controller_configuration::add,
        program::node_resources::add,
        rollout::credentials::add_issuer,
        checks::objects::adopt,
        checks::objects::check_typed_policy,
        policy::order::place,
        program::controller_configuration::add_defaults,
        checks::ipam::finish,
        checks::ranges::check,
        install::metrics::add,
        install::operator::installation::add,
        datastore::api::serve_natively,
    ],
    reviews: &[
        checks::patches::check,
        install::operator::validation::check,
        checks::images::check,
        checks::releases::check,
        policy::review::check,
    ],
};

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[
    release::declared::RULES,
    release::support::RULES,
    common::capability::RULES,
    datastore::api::RULES,
    datastore::etcd::RULES,
    datastore::kubernetes::RULES,
    dataplane::backend::RULES,
    dataplane::modes::RULES,
    dataplane::kube_proxy::RULES,
    pool::check::RULES,
    pool::load_balancer::RULES,
    pool::overlap::RULES,
    pool::part::RULES,
    mtu::RULES,
    members::groups::RULES,
    bgp::filter_check::RULES,
    bgp::rack::RULES,
    bgp::reach::RULES,
    bgp::rules::RULES,
    bgp::sessions::RULES,
    program::calicoctl::RULES,
    program::cni_settings::RULES,
    program::controller::RULES,
    program::controller_settings::RULES,
    program::node::check::RULES,
    program::node::detection::RULES,
    program::node::felix::RULES,
    program::node::unit::RULES,
    program::pods::RULES,
    program::typha::RULES,
    install::elsewhere::RULES,
    install::operator::rules::RULES,
    common::pins::RULES,
    checks::dataplane::RULES,
    checks::images::RULES,
    program::controller_configuration::RULES,
    checks::ipam::RULES,
    install::metrics::RULES,
    checks::patches::RULES,
    checks::nodes::RULES,
    program::node_resources::RULES,
    checks::objects::RULES,
    checks::pools::RULES,
    checks::promises::RULES,
    checks::ranges::RULES,
    checks::releases::RULES,
];
