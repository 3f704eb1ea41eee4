//! Example clusters. Each takes its hosts from an inventory, and has one of its own.

pub mod bare_metal;
pub mod bgp_racks;
pub mod containerd;
pub mod docker_etcd2;
mod groups;
pub mod load_balancer;
pub mod operator;
pub mod protected;
pub mod rkt_kubelet;
pub mod self_hosted;

use std::path::Path;

use calico_dsl::Error;
use calico_dsl::prelude::*;

/// An example, as `cargo xtask` offers it.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// Its name on the command line.
    pub name: &'static str,
    /// The file name and the text of its own inventory.
    pub inventory: (&'static str, &'static str),
    /// Plans it for the hosts of an inventory.
    pub plan_for: fn(&Inventory) -> Result<Plan, Error>,
}

impl Example {
    /// Plans it for the inventory in that file, or for its own.
    pub fn plan(&self, inventory: Option<&Path>) -> Result<Plan, Error> {
        let (name, text) = self.inventory;
        (self.plan_for)(&inventory.map_or_else(|| Inventory::from_text(name, text), Inventory::load)?)
    }
}

macro_rules! example {
    ($name:literal, $module:ident, $file:literal) => {
        Example {
            name: $name,
            inventory: (concat!("examples/inventories/", $file), $module::INVENTORY),
            plan_for: |inventory| $module::cluster(inventory)?.plan(),
        }
    };
}

/// Every example.
pub const ALL: &[Example] = &[
    example!("docker-etcd2", docker_etcd2, "hosts.ini"),
    example!("containerd", containerd, "hosts.ini"),
    example!("rkt-kubelet", rkt_kubelet, "hosts.ini"),
    example!("bgp-racks", bgp_racks, "racks.yaml"),
    example!("self-hosted", self_hosted, "dual-stack.yaml"),
    example!("bare-metal", bare_metal, "site.yaml"),
    example!("protected", protected, "hosts.ini"),
    example!("operator", operator, "racks.yaml"),
    example!("load-balancer", load_balancer, "hosts.ini"),
];
