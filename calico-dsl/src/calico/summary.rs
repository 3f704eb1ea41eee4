//! The settings that a running cluster cannot simply change. The index keeps them for the next comparison.

use serde::{Deserialize, Serialize};

use crate::calico::dataplane::Backend;
use crate::calico::datastore::Datastore;
use crate::calico::members::Members;
use crate::calico::mtu::PodMtu;
use crate::calico::pool::Addressing;
use crate::calico::release::Release;
use crate::model::Plan;
use crate::value::{Cidr, Version};

/// Part of the index's format, so fields are only ever added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Summary {
    pub calico: Option<Version>,
    pub datastore: Option<String>,
    /// As URLs.
    pub etcd_members: Vec<String>,
    pub backend: Option<String>,
    pub pools: Vec<PoolSummary>,
    pub pod_mtu: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PoolSummary {
    pub name: String,
    pub cidr: Cidr,
    pub block_size: u8,
    /// `ipip`, `vxlan` or `none`.
    pub encapsulation: String,
    /// `Always`, `CrossSubnet` or `Never`.
    pub mode: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
}

impl Summary {
    pub(crate) fn of(plan: &Plan) -> Self {
        let cluster = plan.cluster();
        let (Some(datastore), Some(addressing), Some(members)) =
            (cluster.get::<Datastore>(), cluster.get::<Addressing>(), cluster.get::<Members>())
        else {
            return Self::default();
        };
        let pools = addressing.pools.iter().chain(&addressing.load_balancers).filter(|pool| !pool.is_described());
        let pools = pools.map(|pool| {
            let (encapsulation, mode) =
                (pool.tunnel().as_str().to_owned(), pool.mode(pool.tunnel()).as_str().to_owned());
            PoolSummary {
                name: pool.name().to_owned(),
                cidr: pool.cidr(),
                block_size: pool.block_size(),
                encapsulation,
                mode,
                disabled: pool.is_disabled(),
            }
        });
        // Declaring a pool in its place is a migration like any other.
        let has_default = addressing.makes_default_pool && members.nodes(cluster).next().is_some();
        let default = has_default.then(|| PoolSummary {
            name: "default-ipv4-ippool".to_owned(),
            cidr: Addressing::DEFAULT_RANGE,
            block_size: 26,
            encapsulation: "none".to_owned(),
            mode: "Never".to_owned(),
            disabled: false,
        });
        Self {
            calico: cluster.get().map(Release::version),
            datastore: Some(datastore.as_str().to_owned()),
            etcd_members: datastore.members.clone(),
            backend: cluster.get::<Backend>().map(|backend| backend.as_str().to_owned()),
            pools: pools.chain(default).collect(),
            pod_mtu: cluster.get().copied().map(PodMtu::bytes),
        }
    }
}
