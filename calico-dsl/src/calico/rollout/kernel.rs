//! What the plan's tunnels and data plane need of the kernel.

use crate::calico::dataplane::{Nftables, WireGuard};
use crate::calico::pool::{Addressing, Tunnel};
use crate::model::KernelModule;
use crate::model::plan::ClusterView;
use crate::value::Family;

pub(super) fn modules(cluster: &ClusterView, addressing: &Addressing) -> Vec<KernelModule> {
    let has_nftables = cluster.get::<Nftables>().is_some();
    let uses = |tunnel| Family::BOTH.into_iter().any(|family| addressing.uses(tunnel, family));
    let all = [
        (true, "nf_conntrack", "CONFIG_NF_CONNTRACK", "Felix"),
        (!has_nftables, "ip_set", "CONFIG_IP_SET", "Felix"),
        (has_nftables, "nf_tables", "CONFIG_NF_TABLES", "`Nftables`"),
        (uses(Tunnel::Ipip), "ipip", "CONFIG_NET_IPIP", "an IPIP pool"),
        (uses(Tunnel::Vxlan), "vxlan", "CONFIG_VXLAN", "a VXLAN pool"),
        (
            Family::BOTH.into_iter().any(|family| WireGuard::is_on(cluster, family)),
            "wireguard",
            "CONFIG_WIREGUARD",
            "`WireGuard`",
        ),
    ];
    let needed = all.into_iter().filter(|(is_needed, ..)| *is_needed);
    needed.map(|(_, name, option, purpose)| KernelModule { name, option, purpose }).collect()
}
