//! One machine: what is true of it whatever its roles.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use crate::rule::{Diagnostic, Origin};
use crate::value::{Architecture, AsNumber, Cidr, Endpoint, Family, Label, Name};

/// A machine: its node name, its addresses, and what else differs between the hosts of a role.
///
/// The kubelet, calico-node and the CNI plugin all get the host's name as the node name. Two hosts are equal if they
/// differ only in where they were declared.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let host = Host::new(name!("w1"), ip!("10.0.1.11"))
///     .with_domain(name!("example.com"))
///     .with_address(ip!("fd00:1::11"))
///     .with_label(label!("rack=a"));
/// assert_eq!((host.name().as_str(), host.addresses().count()), ("w1.example.com", 2));
/// ```
#[derive(Clone, Debug)]
pub struct Host {
    machine: Machine,
    origin: Origin,
    /// What was wrong with the data that it came from. `plan()` reports it with everything else.
    problems: Option<Arc<[Diagnostic]>>,
}

/// All that makes two hosts equal.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Machine {
    name: Name,
    inventory_name: Option<Arc<str>>,
    ipv4: Option<Ipv4Addr>,
    ipv6: Option<Ipv6Addr>,
    subnets: [Option<Cidr>; 2],
    as_number: Option<AsNumber>,
    router_id: Option<IpAddr>,
    labels: Vec<Label>,
    architecture: Architecture,
}

impl Host {
    /// A host with one address, of either family. It remembers the calling line for diagnostics.
    #[track_caller]
    pub fn new(name: Name, address: IpAddr) -> Self {
        let (inventory_name, ipv4, ipv6, subnets, as_number, router_id, labels, architecture) = Default::default();
        let machine = Machine { name, inventory_name, ipv4, ipv6, subnets, as_number, router_id, labels, architecture };
        Self { machine, origin: Origin::caller(), problems: None }.with_address(address)
    }

    /// Appends `.domain` to the name.
    #[must_use]
    pub fn with_domain(self, domain: Name) -> Self {
        let name = self.name().under(&domain);
        self.with_name(name)
    }

    /// Gives the node another name. Salt and Ansible go on knowing the host by the one that it had.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        let former = std::mem::replace(&mut self.machine.name, name);
        self.machine.inventory_name.get_or_insert_with(|| former.as_str().into());
        self
    }

    /// The minion id or inventory name by which Salt or Ansible knows the host, where that is not its name.
    #[must_use]
    pub fn with_inventory_name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.machine.inventory_name = Some(name.into());
        self
    }

    /// Sets the address of that address's family, as for dual stack. It replaces an earlier one of that family.
    #[must_use]
    pub fn with_address(mut self, address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => self.machine.ipv4 = Some(address),
            IpAddr::V6(address) => self.machine.ipv6 = Some(address),
        }
        self
    }

    /// Drops the address of that family, such as one that an inventory has only for SSH, unless it is the only one.
    #[must_use]
    pub fn without_address(mut self, family: Family) -> Self {
        if self.addresses().count() == 2 {
            match family {
                Family::V4 => self.machine.ipv4 = None,
                Family::V6 => self.machine.ipv6 = None,
            }
            self.machine.subnets[family as usize] = None;
        }
        self
    }

    /// The link's range, in which the address of that family lies. Cross-subnet pools go by it.
    #[must_use]
    pub fn with_subnet(mut self, subnet: Cidr) -> Self {
        self.machine.subnets[subnet.family() as usize] = Some(subnet);
        self
    }

    /// The host's own AS number, in place of the cluster's.
    #[must_use]
    pub fn with_as_number(mut self, as_number: impl Into<AsNumber>) -> Self {
        self.machine.as_number = Some(as_number.into());
        self
    }

    /// The host's BGP router id, which has the form of an IPv4 address. By default it is the host's IPv4 address.
    #[must_use]
    pub fn with_router_id(mut self, id: IpAddr) -> Self {
        self.machine.router_id = Some(id);
        self
    }

    /// Sets a label, in place of any with the same key.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        let labels = &mut self.machine.labels;
        match labels.binary_search_by(|known| known.key().cmp(label.key())) {
            Ok(at) => labels[at] = label,
            Err(at) => labels.insert(at, label),
        }
        self
    }

    /// The host's CPU architecture; `amd64` by default.
    #[must_use]
    pub fn with_architecture(mut self, architecture: Architecture) -> Self {
        self.machine.architecture = architecture;
        self
    }

    /// The line of a data file that the host came from, for diagnostics.
    #[must_use]
    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The node name.
    pub fn name(&self) -> &Name {
        &self.machine.name
    }

    /// The name by which Salt or Ansible knows it.
    pub fn inventory_name(&self) -> &str {
        self.machine.inventory_name.as_deref().unwrap_or(self.name().as_str())
    }

    /// The host's IPv4 address if it has one, else its IPv6 address.
    pub fn address(&self) -> IpAddr {
        self.addresses().next().unwrap_or(Ipv4Addr::UNSPECIFIED.into())
    }

    /// The host's address of that family.
    pub fn address_of(&self, family: Family) -> Option<IpAddr> {
        family.choose(self.machine.ipv4.map(IpAddr::V4), self.machine.ipv6.map(IpAddr::V6))
    }

    /// The host's one or two addresses, IPv4 first.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        Family::BOTH.into_iter().filter_map(|family| self.address_of(family))
    }

    /// The host's link's range in that family, if stated.
    pub fn subnet(&self, family: Family) -> Option<Cidr> {
        self.machine.subnets[family as usize]
    }

    /// The host's own AS number, if stated.
    pub fn as_number(&self) -> Option<AsNumber> {
        self.machine.as_number
    }

    /// The host's router id, if stated.
    pub fn router_id(&self) -> Option<IpAddr> {
        self.machine.router_id
    }

    /// The host's labels, by key.
    pub fn labels(&self) -> &[Label] {
        &self.machine.labels
    }

    /// The host's CPU architecture.
    pub fn architecture(&self) -> Architecture {
        self.machine.architecture
    }

    /// Where the host was declared.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Marks a host that could not be read whole. One without an address is given the unspecified one.
    #[cfg(feature = "inventory")]
    pub(crate) fn with_problems(self, problems: Vec<Diagnostic>) -> Self {
        Self { problems: (!problems.is_empty()).then(|| problems.into()), ..self }
    }

    pub(crate) fn problems(&self) -> &[Diagnostic] {
        self.problems.as_deref().unwrap_or_default()
    }

    pub(crate) fn locate(&self, finding: Diagnostic) -> Diagnostic {
        finding.on_host(self.name().clone()).at(self.origin.clone())
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.machine == other.machine
    }
}

impl Eq for Host {}

impl From<&Host> for Host {
    fn from(host: &Host) -> Self {
        host.clone()
    }
}

impl From<&Host> for Endpoint {
    fn from(host: &Host) -> Self {
        host.address().into()
    }
}

impl From<Host> for Endpoint {
    fn from(host: Host) -> Self {
        host.address().into()
    }
}
