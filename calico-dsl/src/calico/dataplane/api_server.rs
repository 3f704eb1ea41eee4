//! Where the Kubernetes API is.

use std::net::IpAddr;

use crate::calico::common::capability::{API_SERVER, TWICE};
use crate::model::{Component, Publisher};
use crate::rule::{Clause, Facts};
use crate::value::Endpoint;

const DEFAULT_PORT: u16 = 6443;

/// A cluster component that states an address of the Kubernetes API server which works without the pod network and without
/// kube-proxy.
///
/// The CNI plugin uses this address in place of the one in its kubeconfig. With [`Ebpf`](crate::calico::Ebpf), Calico's
/// pods use it too.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let api = ApiServer::new(endpoint!("api.example.com"));
/// assert_eq!((api.host(), api.port()), ("api.example.com", 6443));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiServer(Endpoint);

impl ApiServer {
    /// The server at this host. The port is 6443 unless the endpoint has one.
    pub fn new(endpoint: impl Into<Endpoint>) -> Self {
        Self(endpoint.into())
    }

    /// The server's name or address.
    pub fn host(&self) -> &str {
        self.0.host()
    }

    /// The server's port.
    pub fn port(&self) -> u16 {
        self.0.port().unwrap_or(DEFAULT_PORT)
    }

    /// Whether it is a proxy on each host, which only the host's own network reaches.
    pub(crate) fn is_loopback(&self) -> bool {
        self.host().eq_ignore_ascii_case("localhost") || self.host().parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }

    pub(crate) fn url(&self) -> String {
        format!("https://{}", self.0.authority(DEFAULT_PORT))
    }
}

impl Component for ApiServer {
    const FACTS: Facts = Facts::cluster(&[Clause::provides_alone(API_SERVER, &TWICE)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }
}
