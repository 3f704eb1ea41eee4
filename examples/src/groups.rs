//! The three groups of a Kubespray inventory that every example reads.

use calico_dsl::Error;
use calico_dsl::prelude::*;

pub(crate) struct Groups {
    pub control_plane: Group,
    pub nodes: Group,
    pub etcd: Group,
}

impl Groups {
    pub(crate) fn of(inventory: &Inventory) -> Result<Self, Error> {
        let control_plane = inventory.group("kube_control_plane")?;
        let etcd = inventory.find_group("etcd").unwrap_or_else(|| control_plane.clone());
        Ok(Self { control_plane, nodes: inventory.group("kube_node")?, etcd })
    }
}
