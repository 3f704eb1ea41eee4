//! The kubelet, as a host service and under rkt.
//!
//! [`Kubelet`] and [`RktKubelet`] have the same setters for the kubelet itself. Up to Kubernetes 1.12 the
//! settings become flags in `kubelet.env`; from 1.22 most go into a `KubeletConfiguration`.
//!
#![doc = include_str!("../doc/kubelet.md")]

mod choices;
mod dns;
mod host;
mod invocation;
mod labels;
mod options;
mod rkt;
mod service;
mod settings;

pub use choices::{CgroupDriver, CloudProvider, NetworkPlugin, NodeResource};
pub use dns::ClusterDns;
pub use host::Kubelet;
pub use rkt::{RktKubelet, SigningKey};

pub(crate) const RULES: &[&[&crate::rule::Rule]] =
    &[dns::RULES, host::RULES, invocation::RULES, labels::RULES, options::RULES, rkt::RULES, service::RULES];
