//! Installations that Kubernetes itself keeps running.

mod daemon_set;
pub(crate) mod metrics;
pub(crate) mod operator;

pub use daemon_set::SelfHosted;
pub use operator::Operator;
