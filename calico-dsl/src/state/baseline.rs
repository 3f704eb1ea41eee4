//! The settings of a cluster that a roll-out alone cannot change.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agreed::{AGREED, DEFAULT};
use super::guarded::Installer;
use super::keeper::ANOTHER_TOOL;
use super::outline::{Outline, StoredHost};
use super::running::release_in;
use crate::calico::CalicoApi;
use crate::calico::kinds::Kind;
use crate::calico::kinds::bgp::DEFAULT_AS;
use crate::calico::kinds::installation::InstalledPool;
use crate::calico::kinds::others::NODE_DAEMON_SET;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::members::groups::selected_keys;
use crate::calico::release::line;
use crate::calico::summary::PoolSummary;
use crate::model::{Manifest, Plan};
use crate::value::{AsNumber, Cidr, Name, Version};

/// What the guards compare. `None` stands for what is not known, or not there.
///
/// The cluster's record stores it, and the guards name its fields, so a field is only ever added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Baseline {
    /// The crate and the struct of the program whose cluster it is. A folder has none.
    pub owner: Option<String>,
    pub kubernetes: Option<Version>,
    pub release: Option<Version>,
    /// For a plan, the later of its release and that of the image which it names for calico-node.
    pub newest_release: Option<Version>,
    /// For a plan, the oldest line that its release upgrades, such as `3.30`.
    pub upgrades_from: Option<String>,
    pub datastore: Option<String>,
    /// As URLs.
    pub etcd_members: Vec<String>,
    pub backend: Option<String>,
    pub installer: Option<Installer>,
    /// The other tool that applies the installation.
    pub keeper: Option<String>,
    pub api: Option<CalicoApi>,
    /// The IPAM plugin that Calico's CNI plugin calls.
    pub ipam: Option<String>,
    pub as_number: Option<AsNumber>,
    /// The addresses that BGP peers name.
    pub routers: BTreeSet<String>,
    /// The value of each of [`AGREED`] that is known.
    pub felix: BTreeMap<String, String>,
    pub pod_mtu: Option<u16>,
    /// kube-proxy's mode, in lower case, if it is stated.
    pub kube_proxy: Option<String>,
    /// For a plan, the keys of the labels by which it selects nodes.
    pub selected_labels: BTreeSet<String>,
    /// For a running cluster, its AdminNetworkPolicies and its BaselineAdminNetworkPolicy.
    pub admin_policies: Vec<String>,
    /// The connections that a roll-out cuts on its way if it has to apply all policies.
    pub hazards: Option<Vec<String>>,
    pub pools: Vec<Pool>,
    /// The roles that have hosts.
    pub roles: BTreeSet<String>,
    /// By name.
    pub hosts: Vec<Host>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pool {
    pub name: String,
    pub range: Cidr,
    pub block_size: u8,
    /// `ipip`, `vxlan` or `none`.
    pub tunnel: String,
    /// The tunnel with its mode, such as `vxlan (CrossSubnet)`.
    pub encapsulation: String,
    pub is_disabled: bool,
    /// Its tunnel, if some pool gives nodes their addresses for that.
    pub tunnel_addresses: Option<String>,
    /// `the Installation` or `an IPPool`.
    pub owner: String,
    /// Its entry in the Installation.
    pub installed: Option<InstalledPool>,
    /// For a plan, whether it writes the pool, and does not only describe it.
    pub is_stated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Host {
    pub name: Name,
    pub inventory_name: String,
    pub addresses: Box<[IpAddr]>,
    /// Whether it may still run, and would lose a BGP session or its place in policy by leaving the plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tied: bool,
}

impl From<StoredHost> for Host {
    fn from(StoredHost { name, inventory_name, addresses }: StoredHost) -> Self {
        let inventory_name = inventory_name.map_or_else(|| name.to_string(), String::from);
        Self { name, inventory_name, addresses, is_tied: false }
    }
}

impl Baseline {
    pub(crate) fn of_plan(plan: &Plan) -> Self {
        let mut baseline = Self::from(Outline::of_plan(plan));
        baseline.owner = plan.cluster().attribute.owner();
        baseline.selected_labels = selected_keys(plan.cluster()).into_iter().map(str::to_owned).collect();
        baseline.hosts.iter_mut().for_each(|host| host.is_tied = false);
        let objects = || plan.manifests().iter().flat_map(Manifest::objects);
        let node = objects().find(|object| NODE_DAEMON_SET.covers(object.id()));
        let image = node.and_then(|node| node.data().get::<Value>("/spec/template/spec/containers/0/image"));
        let tag = image.as_ref().and_then(|image| image.as_str()?.split('@').next()?.rsplit(':').next());
        baseline.newest_release = baseline.release.max(tag.and_then(release_in));
        baseline.upgrades_from = baseline.release.map(|release| {
            let (major, minor) = line::upgrades_from(release.line());
            format!("{major}.{minor}")
        });
        let written: HashSet<_> = objects().filter(|it| IpPoolSpec::INFO.covers(it.id())).map(|it| it.name()).collect();
        for pool in &mut baseline.pools {
            pool.is_stated = pool.installed.is_some() || written.contains(pool.name.as_str());
        }
        baseline
    }

    /// Takes these pools, of which the Installation lists the `installed` ones.
    pub(super) fn set_pools(&mut self, mut pools: Vec<Pool>, installed: &[InstalledPool]) {
        // Nodes take their tunnel addresses only from pools that are enabled.
        let enabled = pools.iter().filter(|pool| !pool.is_disabled && pool.tunnel != "none");
        let served: Vec<_> = enabled.map(|pool| (pool.tunnel.clone(), pool.range.family())).collect();
        for pool in &mut pools {
            let tunnel =
                served.iter().find(|(tunnel, family)| (tunnel, *family) == (&pool.tunnel, pool.range.family()));
            pool.tunnel_addresses = tunnel.map(|(tunnel, _)| tunnel.clone());
            pool.installed = installed.iter().find(|it| it.name == pool.name).cloned();
            pool.owner = if pool.installed.is_some() { "the Installation" } else { "an IPPool" }.to_owned();
        }
        self.pools = pools;
    }

    /// The same settings, with these hosts alone.
    pub(crate) fn with_hosts(&self, hosts: Vec<&Host>) -> Self {
        Self { hosts: hosts.into_iter().cloned().collect(), ..self.clone() }
    }

    pub(crate) fn host(&self, name: &Name) -> Option<&Host> {
        self.hosts.binary_search_by_key(&name, |host| &host.name).ok().map(|at| &self.hosts[at])
    }

    /// The hosts that `other` lacks, or has with another address or inventory name.
    pub(crate) fn hosts_not_in(&self, other: &Self) -> Vec<&Host> {
        let is_same = |[one, other]: [&Host; 2]| {
            (&one.inventory_name, &one.addresses) == (&other.inventory_name, &other.addresses)
        };
        self.hosts.iter().filter(|host| !other.host(&host.name).is_some_and(|it| is_same([host, it]))).collect()
    }

    /// Whether one of its hosts has an address of one of these.
    pub(super) fn shares_address(&self, others: &[Host]) -> bool {
        let addresses: HashSet<_> = others.iter().flat_map(|host| &host.addresses).collect();
        self.hosts.iter().flat_map(|host| &host.addresses).any(|address| addresses.contains(address))
    }

    /// The hosts that `new` no longer has. A machine that stays under another name is not one, and must not be retired.
    pub(crate) fn departed(&self, new: &Self) -> Vec<&Host> {
        let changed = new.hosts_not_in(self);
        let addresses: HashSet<_> = changed.iter().flat_map(|host| &host.addresses).collect();
        let inventory_names: HashSet<_> = changed.iter().map(|host| &host.inventory_name).collect();
        let stays = |host: &Host| {
            new.host(&host.name).is_some()
                || inventory_names.contains(&host.inventory_name)
                || host.addresses.iter().any(|address| addresses.contains(address))
        };
        self.hosts.iter().filter(|host| !stays(host)).collect()
    }
}

impl From<PoolSummary> for Pool {
    fn from(PoolSummary { name, cidr, block_size, encapsulation, mode, disabled }: PoolSummary) -> Self {
        Self {
            name,
            range: cidr,
            block_size,
            encapsulation: format!("{encapsulation} ({mode})"),
            tunnel: encapsulation,
            is_disabled: disabled,
            tunnel_addresses: None,
            owner: String::new(),
            installed: None,
            is_stated: false,
        }
    }
}

impl From<Outline> for Baseline {
    fn from(Outline { cluster, guarded, roles, hosts }: Outline) -> Self {
        let tied = guarded.as_ref().and_then(|it| it.tied_hosts.as_ref());
        let is_tied = |name: &Name| tied.is_some_and(|tied| tied.contains(name));
        let hosts = hosts.into_iter().map(|host| Host { is_tied: is_tied(&host.name), ..host.into() });
        let mut baseline = Self {
            kubernetes: guarded.as_ref().and_then(|it| it.kubernetes),
            release: cluster.calico,
            datastore: cluster.datastore,
            etcd_members: cluster.etcd_members,
            backend: cluster.backend,
            pod_mtu: cluster.pod_mtu,
            roles,
            hosts: hosts.collect(),
            ..Self::default()
        };
        let installed = guarded.as_ref().and_then(|it| it.installed_pools.as_deref());
        baseline.set_pools(cluster.pools.into_iter().map(Pool::from).collect(), installed.unwrap_or_default());
        let Some(guarded) = guarded else { return baseline };
        let felix = AGREED.iter().map(|agreed| agreed.parameter.to_string()).map(|name| {
            let value = guarded.felix.get(&name).map_or(DEFAULT, String::as_str);
            (name, value.to_owned())
        });
        Self {
            installer: guarded.installer(),
            api: Some(guarded.api.unwrap_or_default()),
            as_number: Some(guarded.as_number.unwrap_or(DEFAULT_AS)),
            felix: felix.collect(),
            keeper: guarded.is_elsewhere.then(|| ANOTHER_TOOL.to_owned()),
            ipam: guarded.ipam,
            routers: guarded.routers,
            kube_proxy: guarded.kube_proxy,
            hazards: guarded.hazards,
            ..baseline
        }
    }
}
