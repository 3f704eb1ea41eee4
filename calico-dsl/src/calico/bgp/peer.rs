//! BGP sessions beyond the mesh.

use std::net::{IpAddr, SocketAddr};

use serde_json::json;

use super::{BAD_SETTING, Password, TOO_OLD, WITH_BIRD};
use crate::calico::capability::{HAS_BACKEND, HAS_DATASTORE};
use crate::calico::network::Network;
use crate::calico::order::resource;
use crate::calico::pool::check::GLOBAL_SELECTOR;
use crate::calico::release::{Feature, V2};
use crate::format::kubernetes::Object;
use crate::format::without_unset;
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Clause, Facts};
use crate::value::{AsNumber, Name, Selector};

/// Sessions from some nodes, by default all, to a router or to other nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BgpPeer {
    pub(super) name: Name,
    pub(super) local: Local,
    pub(super) remote: Remote,
    pub(super) password: Option<Password>,
    pub(in crate::calico) port: Option<u16>,
    keeps_next_hop: bool,
}

/// Calico refuses a peer with both a node and a selector, so each side is one or the other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Local {
    Host(Name),
    Nodes(Option<Selector>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Remote {
    Router(IpAddr, AsNumber),
    Nodes(Selector),
}

impl BgpPeer {
    fn to(name: Name, remote: Remote) -> Self {
        Self { name, local: Local::Nodes(None), remote, password: None, port: None, keeps_next_hop: false }
    }

    /// Sessions to the router at this address, in this AS.
    pub fn router(name: Name, address: IpAddr, as_number: impl Into<AsNumber>) -> Self {
        Self::to(name, Remote::Router(address, as_number.into()))
    }

    /// Sessions to the selected nodes, such as [`RouteReflector::ALL`](super::RouteReflector::ALL).
    pub fn nodes(name: Name, peers: Selector) -> Self {
        Self::to(name, Remote::Nodes(peers))
    }

    /// Only the host with this name has the session.
    #[must_use]
    pub fn only_on_host(self, host: Name) -> Self {
        Self { local: Local::Host(host), ..self }
    }

    /// Only the selected nodes have the session.
    #[must_use]
    pub fn with_node_selector(self, nodes: Selector) -> Self {
        Self { local: Local::Nodes(Some(nodes)), ..self }
    }

    /// The router's port; 179 by default.
    #[must_use]
    pub fn with_port(self, port: u16) -> Self {
        Self { port: Some(port), ..self }
    }

    /// Protects the sessions with a key of a Secret in `kube-system`, which calico-node is allowed to read.
    #[must_use]
    pub fn with_password(self, secret: Name, key: impl Into<String>) -> Self {
        Self { password: Some(Password { secret, key: key.into() }), ..self }
    }

    /// Passes routes on to a peer in another AS with their original next hop.
    #[must_use]
    pub fn keeping_next_hop(self) -> Self {
        Self { keeps_next_hop: true, ..self }
    }

    pub(in crate::calico) fn host(&self) -> Option<&Name> {
        if let Local::Host(host) = &self.local { Some(host) } else { None }
    }

    pub(in crate::calico) fn address(&self) -> Option<IpAddr> {
        if let Remote::Router(address, _) = self.remote { Some(address) } else { None }
    }

    fn node_selector(&self) -> Option<&Selector> {
        if let Local::Nodes(selector) = &self.local { selector.as_ref() } else { None }
    }

    fn peer_selector(&self) -> Option<&Selector> {
        if let Remote::Nodes(selector) = &self.remote { Some(selector) } else { None }
    }

    pub(in crate::calico) fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.node_selector().into_iter().chain(self.peer_selector())
    }

    pub(super) fn resource(&self) -> Object {
        let address =
            |address: IpAddr| self.port.map_or(address.to_string(), |port| SocketAddr::new(address, port).to_string());
        // To Calico an empty selector on a peer means "unset", not "all".
        let text = |selector: &Selector| {
            if selector.as_str().trim().is_empty() { "all()".to_owned() } else { selector.to_string() }
        };
        let spec = json!({
            "node": self.host(),
            "nodeSelector": self.node_selector().map(text),
            "peerIP": self.address().map(address),
            "peerSelector": self.peer_selector().map(text),
            "asNumber": if let Remote::Router(_, as_number) = self.remote { Some(as_number) } else { None },
            "password": self.password.as_ref().map(Password::json),
            "keepOriginalNextHop": self.keeps_next_hop.then_some(true),
        });
        resource("BGPPeer", self.name.as_str(), without_unset(spec))
    }

    fn fault(&self) -> Option<&'static str> {
        match (&self.remote, self.port) {
            (_, Some(0)) => Some("has port 0"),
            (Remote::Nodes(_), Some(_)) => Some("has a port, which only a router can have"),
            (Remote::Router(_, as_number), _) if as_number.get() == 0 => Some("is in AS 0, which is reserved"),
            (Remote::Router(address, _), _) if address.is_unspecified() || address.is_multicast() => {
                Some("has no address of one router")
            }
            _ => None,
        }
    }
}

impl Component for BgpPeer {
    const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, HAS_BACKEND, WITH_BIRD, Clause::refuses(V2, &TOO_OLD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(network) = Network::of(context.world()) else { return };
        let (name, release) = (&self.name, &network.release);
        if let Some(fault) = self.fault() {
            context.report(&BAD_SETTING, format_args!("the peer `{name}` {fault}"));
        }
        if self.port.is_some() || self.keeps_next_hop {
            context.accept(release.require(Feature::Current, "a peer's port or next hop"));
        }
        if let Some(password) = &self.password {
            password.check(context, network);
        }
        for matcher in self.selectors().map(Selector::matcher) {
            context.accept(release.require(Feature::BgpSelectors, "a peer's selector"));
            if matcher.uses_substrings() {
                context.accept(release.require(Feature::Current, "`contains`, `starts with` or `ends with`"));
            }
            if matcher.uses_global() {
                context.report(&GLOBAL_SELECTOR, format_args!("the peer `{name}`"));
            }
        }
    }
}
