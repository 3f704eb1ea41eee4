//! Network policy: its types, and what it lets through.
//!
//! The components here are fields of a cluster. `plan()` refuses policy that cuts what the cluster needs, and
//! [`Plan::reach`](crate::Plan::reach) answers for any connection.
//!
//! ```
//! use calico_dsl::calico::policy::{GlobalNetworkPolicy, Rule, Verdict, labels};
//! use calico_dsl::prelude::*;
//!
//! #[derive(NodeRole)]
//! struct Node { runtime: Containerd, ctl: Calicoctl, addons: Addons }
//!
//! #[derive(Cluster)]
//! #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
//! struct Site {
//!     datastore: KubernetesDatastore,
//!     backend: VxlanBackend,
//!     calico: SelfHosted,
//!     controller: PolicyController,
//!     pool: IpPool<Vxlan>,
//!     protection: HostProtection,
//!     web: GlobalNetworkPolicy,
//!     nodes: Nodes<Node>,
//! }
//!
//! let plan = Site::builder()
//!     .pool(IpPool::new(cidr!("10.244.0.0/16")))
//!     .protection(HostProtection::administered_from([cidr!("192.0.2.0/28")]))
//!     .web(GlobalNetworkPolicy::for_hosts(name!("web"), labels!("all()")).with_ingress(Rule::allow().tcp(443)))
//!     .nodes(Node::builder().build().on([Host::new(name!("n1"), ip!("10.0.0.11"))]))
//!     .build()
//!     .plan()?;
//! assert_eq!(plan.reach("203.0.113.9", "n1", 443)?.verdict(), Verdict::Allow);
//! assert_eq!(plan.reach("203.0.113.9", "n1", 22)?.verdict(), Verdict::Deny);
//! assert_eq!(plan.reach("192.0.2.5", "n1", 22)?.verdict(), Verdict::Allow);
//! # Ok::<(), calico_dsl::Error>(())
//! ```
//!
#![doc = include_str!("../../doc/policy.md")]

pub(crate) mod allowing;
mod answer;
pub(crate) mod clients;
mod declare;
mod engine;
pub(crate) mod failsafes;
mod flows;
mod fronts;
pub(crate) mod inputs;
mod lifelines;
mod lint;
mod needs;
pub(crate) mod order;
mod peers;
mod places;
mod reach;
mod required;
pub(crate) mod review;
mod stand_in;
pub(crate) mod sync;
pub(crate) mod transition;
mod validate;

pub use answer::{Answer, Decision, Port, Transport, Verdict};
pub use declare::cluster::{ClusterNetworkPolicy, ClusterRule};
pub(crate) use declare::declared::Declared;
pub use declare::endpoint::HostEndpoint;
pub use declare::flow::{FlowEnd, RequiredFlow};
pub use declare::global::GlobalNetworkPolicy;
pub use declare::grammar::{InterfaceName, LabelSelector, PortName};
pub(crate) use declare::group::SETS_OF_HOSTS;
pub use declare::http::HttpMethod;
pub use declare::kubernetes::{KubernetesNetworkPolicy, KubernetesRule, KubernetesSelector};
pub use declare::namespaced::NetworkPolicy;
pub use declare::peer::Peer;
pub use declare::ports::Ports;
pub use declare::protection::HostProtection;
pub use declare::rule::Rule;
pub use declare::sets::{GlobalNetworkSet, NetworkSet};
pub use declare::shape;
pub use declare::staged::Staged;
pub use declare::tier::Tier;
#[cfg(feature = "live")]
pub(crate) use engine::population::CREATED_BY;
pub use flows::Flows;
pub use reach::Reachability;

#[doc(inline)]
pub use crate::{
    __policy_interface_name as interface_name, __policy_labels as labels, __policy_port_name as port_name,
};

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[
    declare::cluster::RULES,
    declare::flow::RULES,
    declare::kubernetes::RULES,
    declare::protection::RULES,
    declare::staged::RULES,
    declare::tier::RULES,
    lifelines::RULES,
    lint::RULES,
    places::RULES,
    reach::RULES,
    review::RULES,
    transition::RULES,
    validate::RULES,
];
