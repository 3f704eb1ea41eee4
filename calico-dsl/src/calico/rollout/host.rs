//! What Calico asks of the roll-out on each host.

use super::credentials::{self, Credential};
use super::kernel;
use crate::calico::common::claims::{
    ChainsBandwidth, PluginChoices, ReadsDatastore, ReflectsRoutes, RegistersLabels, ReplacesImage, UsesKubeconfig,
};
use crate::calico::dataplane::Ebpf;
use crate::calico::datastore::Datastore;
use crate::calico::install::{Landmarks, SelfHosted};
use crate::calico::members::{Members, Membership};
use crate::calico::release::{CalicoImage, Feature, Release};
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::model::{Addons, AirGap, KubeletKubeconfig, Need, Plan};
use crate::value::{AbsolutePath, UnitName};
use crate::{path, unit};

pub(crate) const NODE_UNIT: UnitName = unit!("calico-node.service");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HostRequirements {
    pub is_node: bool,
    pub is_reflector: bool,
    /// Whether it is known to have no kubelet.
    pub is_outside: bool,
    pub needs: Vec<Need>,
    pub credentials: Vec<Credential>,
    pub kubelet_kubeconfig: AbsolutePath,
    /// The registry for which a runtime that pulls from it needs a login.
    pub private_registry: Option<String>,
    /// What the DaemonSet installs, which must stay when a role's `Cni` is retired.
    pub installed_by_pods: Vec<AbsolutePath>,
}

impl HostRequirements {
    /// For each host, in the plan's order.
    pub fn per_host(cluster: &ClusterView) -> Vec<Self> {
        let mut memberships = vec![None; cluster.hosts().len()];
        let nodes = cluster.get::<Members>().into_iter().flat_map(|members| members.nodes(cluster));
        nodes.for_each(|(at, _, membership)| memberships[at] = Some(membership));
        memberships.into_iter().enumerate().map(|(at, membership)| Self::of(cluster, at, membership)).collect()
    }

    fn of(cluster: &ClusterView, at: usize, membership: Option<Membership>) -> Self {
        let mut credentials: Vec<_> =
            cluster.of_host(at).filter_map(|claim| credentials::provided(cluster, claim)).collect();
        credentials.sort_by(|a, b| a.kubeconfig.cmp(&b.kubeconfig));
        credentials.dedup();
        // A kubelet that has a bootstrap kubeconfig writes its own, which the plugin may share.
        let kubelet = cluster.of_host::<KubeletKubeconfig>(at).next().map(|stated| stated.0.clone());
        let mut needs: Vec<Need> = cluster.of_host(at).cloned().collect();
        needs.retain(|need| !matches!(need, Need::Kubeconfig { path, .. } if path.fixed().is_some() && path.fixed() == kubelet.as_ref()));
        if let Some(datastore) = cluster.get::<Datastore>() {
            let has_unit = cluster.of_host(at).any(|claim| matches!(claim, UsesKubeconfig::Node { .. }));
            let has_client = !datastore.is_kubernetes() && cluster.of_host::<ReadsDatastore>(at).next().is_some();
            needs.extend(datastore.needs().filter(|_| has_unit || has_client));
        }
        if let Some(ChainsBandwidth(program)) = cluster.of_host(at).next().or(membership.and(cluster.get()))
            && cluster.get::<Release>().is_some_and(|it| !it.has(Feature::BANDWIDTH_IN_IMAGE))
        {
            let fix = "install the standard CNI plugins, or leave out `with_bandwidth`";
            needs.push(Need::Program { path: program.clone(), fix });
        }
        let modules = membership.and(cluster.get()).map(|addressing| kernel::modules(cluster, addressing));
        needs.extend(modules.into_iter().flatten().map(Need::KernelModule));
        needs.extend(membership.into_iter().flat_map(|membership| of_release(cluster, at, membership)));
        Self {
            is_node: membership.is_some(),
            is_reflector: cluster.of_host::<ReflectsRoutes>(at).next().is_some(),
            is_outside: membership.is_some_and(|membership| membership.is_outside),
            needs,
            credentials,
            kubelet_kubeconfig: kubelet.unwrap_or(path!("/etc/kubernetes/kubelet.conf")),
            private_registry: cluster.get::<AirGap>().filter(|it| it.needs_login).map(|it| it.registry.clone()),
            installed_by_pods: SelfHosted::installed(cluster),
        }
    }
}

/// What the release and the data plane demand of a host that runs calico-node.
fn of_release(cluster: &ClusterView, at: usize, membership: Membership) -> Vec<Need> {
    let has = |feature| cluster.get::<Release>().is_some_and(|release| release.has(feature));
    let mut images = cluster.all::<Claim<ReplacesImage>>().chain(cluster.of_host(at));
    let is_upstreams = !images.any(|image| image.0 == CalicoImage::Node);
    let plugin = cluster.of_host::<PluginChoices>(at).next().or(cluster.get().filter(|_| membership.has_pod));
    let checks = [
        (has(Feature::X86_64_V2) && is_upstreams, "x86_64_v2"),
        (has(Feature::CNI_1_0) && plugin.is_some_and(|plugin| !plugin.states_version), "runtime_has_cni_1"),
        (has(Feature::EBPF_NEEDS_BTF) && Ebpf::is_on(cluster), "kernel_has_btf"),
        (Ebpf::is_on(cluster), "no_ipvs"),
    ];
    let checks = checks.into_iter().filter(|(is_due, _)| *is_due).map(|(_, check)| Need::Check(check));
    checks
        .chain(
            cluster
                .get()
                .filter(|_| membership.has_pod)
                .into_iter()
                .flat_map(|Landmarks(all)| all)
                .copied()
                .map(Need::RouteTo),
        )
        .collect()
}

/// The keys of the labels that the plan gives the host at that place, whether or not anything selects on them.
pub(crate) fn label_keys(cluster: &ClusterView, at: usize) -> Vec<&str> {
    let of_roles = cluster.of_host::<RegistersLabels>(at).flat_map(|kubelet| &kubelet.0);
    cluster.host(at).labels().iter().chain(of_roles).map(|label| label.key()).collect()
}

/// The roles of each kind of host on which the plan has files or programs, with their paths. The copies of the manifests
/// and the calicoctl that applies them serve only a roll-out, and do not count.
pub(crate) fn host_files(plan: &Plan) -> Vec<(Vec<&'static str>, Vec<AbsolutePath>)> {
    let cluster = plan.cluster();
    let of_host = |at| {
        let profile = plan.render_host(at).ok()?.profile;
        let (addons, ctl) = (cluster.of_host::<Addons>(at).next(), super::cluster::calicoctl(cluster, at));
        let applies = |path: &AbsolutePath| {
            let is_ctl = ctl.as_ref().is_some_and(|ctl| [&ctl.program, &ctl.config].contains(&path));
            addons.is_some_and(|addons| is_ctl || path.starts_with(&addons.directory))
        };
        let paths = profile.files.iter().map(|file| &file.path).chain(profile.binaries.iter().map(|it| it.path()));
        let paths: Vec<_> = paths.filter(|path| !applies(path)).cloned().collect();
        (!paths.is_empty()).then(|| (cluster.role_names(at), paths))
    };
    cluster.one_of_each_role_set().filter_map(of_host).collect()
}
