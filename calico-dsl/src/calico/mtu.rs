//! The link MTU, from which those of pods and tunnels follow.

use super::capability::{HAS_DATASTORE, only};
use super::network::Network;
use super::pool::Tunnel;
use super::release::Feature;
use super::{Ebpf, WireGuard, felix_routing};
use crate::model::plan::World;
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Facts, rules};
use crate::value::Family;

rules! {
    TOO_LARGE = error(
        "mtu-too-large",
        "the pod MTU does not fit the link",
        "lower it, or leave it out so that it follows from the link",
        "`felix/dataplane/linux/int_dataplane.go` has each encapsulation's overhead",
    );
    TOO_SMALL = error(
        "mtu-too-small",
        "the pod MTU is below what IP needs",
        "correct the link MTU",
        "RFC 791 asks for 68 bytes, and RFC 8200 for 1280",
    );
    UNKNOWN = warning(
        "mtu-unknown",
        "this release does not detect the MTU, so pods get 1500 bytes, which do not fit in the tunnel",
        "add a field of type `LinkMtu`",
        "Felix detects the MTU from 3.17",
    );
}

/// The MTU of the links between hosts. Pods and tunnels get it less the largest overhead in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkMtu {
    link: u16,
    pods: Option<u16>,
}

impl LinkMtu {
    /// Links that carry this many bytes.
    pub fn new(bytes: u16) -> Self {
        Self { link: bytes, pods: None }
    }

    /// A smaller MTU for pods and tunnels than the link allows.
    #[must_use]
    pub fn with_pod_mtu(self, bytes: u16) -> Self {
        Self { pods: Some(bytes), ..self }
    }
}

impl Component for LinkMtu {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/link-mtu"), HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(*self);
    }
}

/// Encapsulations are not stacked, so the largest counts.
fn overhead(world: &World, network: &Network) -> u16 {
    let vxlan = |family: Family| family.choose(50, 70);
    let of_vxlan = Family::BOTH.into_iter().filter(|family| network.uses(Tunnel::Vxlan, *family)).map(vxlan);
    let of_pools = of_vxlan.chain(network.uses(Tunnel::Ipip, Family::V4).then_some(20));
    let families = || Family::BOTH.into_iter().filter(|family| network.gives_pods(*family));
    let is_encrypted = |family: &Family| {
        let parameter = family.choose("WireguardEnabled", "WireguardEnabledV6");
        world.get::<WireGuard>().is_some() || felix_routing::stated_text(world, parameter) == Some("true")
    };
    let of_wireguard = families().filter(is_encrypted).map(|family| family.choose(60, 80));
    // The eBPF data plane forwards node ports through VXLAN.
    let of_ebpf = families().filter(|_| world.get::<Ebpf>().is_some()).map(vxlan);
    of_pools.chain(of_wireguard).chain(of_ebpf).max().unwrap_or(0)
}

pub(super) fn of_pods(world: &World, network: &Network) -> Option<u16> {
    let mtu = world.get::<LinkMtu>()?;
    Some(mtu.pods.unwrap_or(mtu.link.saturating_sub(overhead(world, network))))
}

pub(super) fn check(context: &mut ClusterContext<'_>, network: &Network) {
    let overhead = overhead(context.world(), network);
    let (Some(LinkMtu { link, .. }), Some(pods)) = (context.get(), network.pod_mtu) else {
        if overhead > 0 && !network.has(Feature::Current) {
            context.report(&UNKNOWN, "");
        }
        return;
    };
    let (most, least) = (link.saturating_sub(overhead), if network.gives_pods(Family::V6) { 1280 } else { 68 });
    if pods > most {
        context.report(&TOO_LARGE, format_args!("{pods} exceeds {most}, the link's {link} less {overhead}"));
    } else if pods < least {
        context.report(&TOO_SMALL, format_args!("{pods} is less than {least}"));
    }
}
