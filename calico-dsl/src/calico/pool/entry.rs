//! One pool, whether it was declared by a type or as a raw object.

use std::fmt;

use crate::calico::kinds::pool::{AllowedUse, AssignmentMode, IpPoolSpec, TunnelMode};
use crate::value::{Cidr, Family, Selector};

/// How a [`Pool`]'s traffic crosses between hosts. [`Pool`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tunnel {
    /// As it is, without a tunnel.
    None,
    /// In IP in IP.
    Ipip,
    /// In VXLAN.
    Vxlan,
}

impl Tunnel {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Ipip => "ipip",
            Self::Vxlan => "vxlan",
        }
    }
}

/// An [`IpPool`](crate::calico::IpPool) of any encapsulation, or a raw IPPool, as components read it from
/// [`Addressing`](crate::calico::Addressing).
///
/// ```
/// use calico_dsl::calico::{Addressing, Tunnel};
///
/// fn names_of_vxlan_pools(addressing: &Addressing) -> Vec<&str> {
///     addressing.pools().filter(|pool| pool.tunnel() == Tunnel::Vxlan).map(|pool| pool.name()).collect()
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    pub(super) name: String,
    pub(super) spec: IpPoolSpec,
    pub(super) intent: Intent,
}

/// What a typed component says of its pool, and the resource cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Intent {
    pub is_typed: bool,
    /// Whether it is another tool's, which the plan counts with and does not write.
    pub is_described: bool,
    pub is_routed_outside: bool,
    pub is_outside_pod_range: bool,
    pub states_nat: bool,
    pub is_advertised: bool,
}

/// A resource's name that follows from its range, as in `pool-10-244-0-0-16`.
pub(super) fn named_after(prefix: &str, range: Cidr) -> String {
    format!("{prefix}-{}", range.to_string().replace(['.', ':', '/'], "-"))
}

impl Pool {
    pub(super) fn new(cidr: Cidr, tunnel: Tunnel) -> Self {
        let mode = |own| Some(if tunnel == own { TunnelMode::Always } else { TunnelMode::Never });
        let spec = IpPoolSpec {
            ipip_mode: mode(Tunnel::Ipip),
            vxlan_mode: mode(Tunnel::Vxlan),
            nat_outgoing: Some(cidr.family() == Family::V4),
            ..IpPoolSpec::new(cidr)
        };
        Self { name: named_after("pool", cidr), spec, intent: Intent { is_typed: true, ..Intent::default() } }
    }

    /// The name of its IPPool resource.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The range that its pods' addresses come from.
    pub fn cidr(&self) -> Cidr {
        self.spec.cidr
    }

    /// The tunnel that its traffic takes.
    pub fn tunnel(&self) -> Tunnel {
        let used = [Tunnel::Ipip, Tunnel::Vxlan].into_iter().find(|tunnel| self.mode(*tunnel) != TunnelMode::Never);
        used.unwrap_or(Tunnel::None)
    }

    /// Whether the tunnel is used only between hosts of different subnets.
    pub fn is_cross_subnet(&self) -> bool {
        self.mode(self.tunnel()) == TunnelMode::CrossSubnet
    }

    /// The prefix length of the blocks that hosts claim.
    pub fn block_size(&self) -> u8 {
        self.spec.block_size.filter(|size| *size > 0 || self.intent.is_typed).unwrap_or(self.family().choose(26, 122))
    }

    /// Whether traffic that leaves the pools takes the host's address.
    pub fn has_nat(&self) -> bool {
        self.spec.nat_outgoing == Some(true)
    }

    /// Whether the pool hands out no more addresses.
    pub fn is_disabled(&self) -> bool {
        self.spec.disabled == Some(true)
    }

    /// The nodes whose pods it serves; `None` for all.
    pub fn node_selector(&self) -> Option<&Selector> {
        self.spec.node_selector.as_ref()
    }

    pub(crate) fn is_described(&self) -> bool {
        self.intent.is_described
    }

    pub(crate) fn is_outside_pod_range(&self) -> bool {
        self.intent.is_outside_pod_range
    }

    pub(crate) fn family(&self) -> Family {
        self.cidr().family()
    }

    /// Between which nodes it uses that tunnel.
    pub(crate) fn mode(&self, tunnel: Tunnel) -> TunnelMode {
        let mode = match tunnel {
            Tunnel::None => None,
            Tunnel::Ipip => self.spec.ipip_mode,
            Tunnel::Vxlan => self.spec.vxlan_mode,
        };
        mode.unwrap_or(TunnelMode::Never)
    }

    /// Whether BIRD passes the routes of its blocks to its peers, other nodes among them.
    pub(crate) fn is_exported(&self) -> bool {
        self.spec.disable_bgp_export != Some(true)
    }

    pub(crate) fn allows(&self, purpose: AllowedUse) -> bool {
        match self.spec.allowed_uses.as_deref() {
            None | Some([]) => purpose != AllowedUse::LoadBalancer,
            Some(uses) => uses.contains(&purpose),
        }
    }

    /// Whether it hands out addresses to those that do not ask for it by name.
    pub(crate) fn is_automatic(&self) -> bool {
        let selects_none = |selector: &Selector| selector.matcher().keys().next().is_none() && !selector.matches(&[]);
        let is_manual = self.spec.assignment_mode == Some(AssignmentMode::Manual);
        !(self.is_disabled() || is_manual || self.node_selector().is_some_and(selects_none))
    }

    /// Whether a pod with no annotation can get its address here.
    pub(crate) fn serves_pods(&self) -> bool {
        self.is_automatic() && self.allows(AllowedUse::Workload)
    }

    pub(super) fn has_valid_block_size(&self) -> bool {
        let bits = self.family().bits();
        (bits - 12..=bits).contains(&self.block_size())
    }

    /// Whether Calico can cut it into blocks.
    pub(crate) fn has_blocks(&self) -> bool {
        self.has_valid_block_size() && self.cidr().prefix_length() <= self.block_size()
    }

    /// How a finding names it.
    pub(crate) fn title(&self) -> impl fmt::Display + use<> {
        format!("the pool `{}` ({})", self.name, self.cidr())
    }
}
