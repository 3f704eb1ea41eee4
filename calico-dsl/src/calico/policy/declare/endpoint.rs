//! The interfaces of hosts that policy applies to.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::declared::{CURRENT, Declared, Header};
use super::grammar::{InterfaceName, PortName};
use crate::calico::kinds::endpoint::{EndpointPort, HostEndpointSpec};
use crate::calico::kinds::policy_rule::Protocol;
use crate::calico::kinds::{Kind, unless_empty};
use crate::model::{Component, Host, Publisher};
use crate::rule::Facts;
use crate::value::{Label, Name};

/// One host's interface, or all of them, as something that policy selects. It needs Calico 3.24 or later.
///
/// It has the host's labels. Like an automatic endpoint, it allows all traffic in a direction until a policy selects it
/// for that direction. [`HostProtection`](super::protection::HostProtection) and
/// [`ControllerSettings`](crate::calico::ControllerSettings) give every node an automatic one.
///
/// ```
/// use calico_dsl::calico::policy::{HostEndpoint, interface_name};
/// use calico_dsl::prelude::*;
///
/// let host = Host::new(name!("edge1"), ip!("10.0.0.21"));
/// let public = HostEndpoint::on_interface(&host, interface_name!("eth1"), [ip!("203.0.113.21")])
///     .with_label(label!("net=public"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct HostEndpoint(Header, HostEndpointSpec);

impl HostEndpoint {
    fn of(host: &Host, suffix: &str, interface: Option<&str>, addresses: impl Iterator<Item = IpAddr>) -> Self {
        let mut header = Header::new(format_args!("{}-{suffix}", host.name()), None);
        host.labels().iter().for_each(|label| header.add_label(label));
        let spec = HostEndpointSpec {
            node: Some(host.name().to_string()),
            interface_name: interface.map(str::to_owned),
            expected_ips: unless_empty(addresses.collect::<BTreeSet<_>>()),
            profiles: Some(vec![HostEndpointSpec::ALLOW.to_owned()]),
            ports: None,
        };
        Self(header, spec)
    }

    /// The endpoint `HOST-link`, for the interface that holds the host's address.
    pub fn on_link(host: &Host) -> Self {
        Self::of(host, "link", None, host.addresses())
    }

    /// The endpoint `HOST-all`, for every interface without an endpoint of its own, loopback and tunnels included.
    pub fn on_all_interfaces(host: &Host) -> Self {
        Self::of(host, "all", Some("*"), host.addresses())
    }

    /// The endpoint `HOST-INTERFACE`. Rules that select it match these addresses, which are also how `reach` knows
    /// whether it is the interface that holds the host's address.
    pub fn on_interface(host: &Host, interface: InterfaceName, addresses: impl IntoIterator<Item = IpAddr>) -> Self {
        let suffix = interface.as_str().to_ascii_lowercase().replace(['_', '.'], "-");
        Self::of(host, suffix.trim_end_matches('-'), Some(interface.as_str()), addresses.into_iter())
    }

    /// An endpoint that no selector takes for its host, and that stands for no address.
    pub(crate) fn unlabelled(host: &Host, interface: InterfaceName) -> Self {
        let mut endpoint = Self::on_interface(host, interface, []);
        endpoint.0.labels.clear();
        endpoint
    }

    /// The resource's name.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        self.0.name = name.to_string();
        self
    }

    /// Sets a label.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.0.add_label(&label);
        self
    }

    /// Whether it allows what no policy decides; by default it does. If not, only the failsafe ports stay open.
    #[must_use]
    pub fn with_default_allow(mut self, allows: bool) -> Self {
        self.1.profiles = allows.then(|| vec![HostEndpointSpec::ALLOW.to_owned()]);
        self
    }

    /// Gives a TCP port a name that rules can use. `plan()` refuses port 0.
    #[must_use]
    pub fn with_tcp_port(self, name: PortName, port: u16) -> Self {
        self.with_port(name, Protocol::TCP, port)
    }

    /// Gives a UDP port a name that rules can use. `plan()` refuses port 0.
    #[must_use]
    pub fn with_udp_port(self, name: PortName, port: u16) -> Self {
        self.with_port(name, Protocol::UDP, port)
    }

    fn with_port(mut self, name: PortName, protocol: u8, port: u16) -> Self {
        let port = EndpointPort { name: name.to_string(), protocol: Protocol::new(protocol), port };
        self.1.ports.get_or_insert_default().push(port);
        self
    }

    pub(crate) fn declared(&self) -> Declared {
        self.0.declare(HostEndpointSpec::NAME, &self.1)
    }
}

impl Component for HostEndpoint {
    const FACTS: Facts = Facts::cluster(CURRENT);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.declared());
    }
}
