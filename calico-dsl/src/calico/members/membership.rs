//! Which hosts run calico-node, and how.

use super::labels::Labels;
use crate::calico::common::claims::{InstallsPlugin, ReflectsRoutes, RegistersLabels, RunsNodePods, RunsNodeUnit};
use crate::calico::datastore::Datastore;
use crate::calico::release::Release;
use crate::model::Host;
use crate::model::pass::Derived;
use crate::model::plan::ClusterView;

/// What runs calico-node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runner {
    Unit,
    DaemonSet,
}

/// The hosts that run calico-node.
#[derive(Debug)]
pub(crate) struct Members {
    /// Whether any role runs calico-node from a unit.
    pub has_units: bool,
    /// Whether every calico-node has credentials for the Kubernetes API.
    pub reach_api: bool,
    /// For each host in the plan's order.
    members: Vec<Membership>,
}

/// How one host runs calico-node, if it does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Membership {
    pub has_unit: bool,
    pub has_pod: bool,
    pub is_kubernetes_node: bool,
    /// Whether it is known to have no kubelet.
    pub is_outside: bool,
}

impl Derived for Members {
    fn derive(cluster: &ClusterView) -> Option<Self> {
        let datastore = cluster.get::<Release>().and(cluster.get::<Datastore>())?;
        Some(Self {
            has_units: cluster.in_roles::<RunsNodeUnit>().next().is_some(),
            reach_api: datastore.is_kubernetes() || cluster.in_roles::<RunsNodeUnit>().all(|unit| unit.has_kubeconfig),
            members: members(cluster),
        })
    }
}

impl Members {
    /// The hosts that run calico-node, each with its place in the plan.
    pub(crate) fn nodes<'a>(&'a self, cluster: &'a ClusterView) -> impl Iterator<Item = (usize, &'a Host, Membership)> {
        (0..self.members.len()).filter(|at| self.runs_on(*at)).map(|at| (at, cluster.host(at), self.members[at]))
    }

    /// Whether the host at that place runs calico-node.
    pub(crate) fn is_outside(&self, at: usize) -> bool {
        self.members[at].is_outside
    }

    pub(crate) fn runs_on(&self, at: usize) -> bool {
        self.members[at].has_unit || self.members[at].has_pod
    }
}

fn members(cluster: &ClusterView) -> Vec<Membership> {
    let daemon_set = cluster.get::<RunsNodePods>();
    // Where no kubelet is declared, any host may be a Kubernetes node.
    let knows_kubelets = cluster.in_roles::<RegistersLabels>().next().is_some();
    let parts = cluster.per_host::<RunsNodeUnit>().zip(cluster.per_host::<ReflectsRoutes>());
    let signs = cluster.per_host::<RegistersLabels>().zip(cluster.per_host::<InstallsPlugin>());
    let mut members = Vec::with_capacity(cluster.hosts().len());
    for (host, ((unit, reflector), (kubelet, cni))) in cluster.hosts().zip(parts.zip(signs)) {
        let labels = Labels::new(host, kubelet, reflector);
        let is_known_node = kubelet.is_some() || cni.is_some();
        let is_lone_reflector = reflector.is_some() && (knows_kubelets || daemon_set.is_some());
        let is_outside = !is_known_node && unit.is_some_and(|unit| unit.is_outside || is_lone_reflector);
        let may_be_node = is_known_node || (!is_outside && !knows_kubelets);
        let has_pod = may_be_node && daemon_set.is_some_and(|RunsNodePods(pods)| pods.admits(|key| labels.get(key)));
        members.push(Membership {
            has_unit: unit.is_some(),
            has_pod,
            is_kubernetes_node: is_known_node || has_pod,
            is_outside,
        });
    }
    members
}
