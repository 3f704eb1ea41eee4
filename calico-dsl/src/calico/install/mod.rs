//! Installations that Kubernetes itself keeps running.

mod daemon_set;
pub(crate) mod elsewhere;
pub(crate) mod metrics;
pub(crate) mod operator;

pub(crate) use daemon_set::Landmarks;
pub use daemon_set::SelfHosted;
pub use elsewhere::InstalledElsewhere;
pub use operator::Operator;
