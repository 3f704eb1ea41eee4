//! What carries pods' traffic: backends, the data plane, and the API server's real address.

mod api_server;
pub(crate) mod backend;
pub(crate) mod kube_proxy;
pub(crate) mod modes;

pub use api_server::ApiServer;
pub use backend::{Backend, GoBgp, PolicyOnly, VxlanBackend};
pub use kube_proxy::KubeProxy;
pub use modes::{Ebpf, Nftables, WireGuard};
