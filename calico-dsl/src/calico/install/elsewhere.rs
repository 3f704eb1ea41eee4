//! Calico as another tool has installed it.

use crate::calico::common::capability::{
    BESIDE_INSTALLER, CALICO_NODE, CNI_PLUGIN, CONTROLLER, FINDS_API_SERVER, HAS_BACKEND, HAS_DATASTORE, HAS_VERSION,
    INSTALLED_ELSEWHERE, INSTALLERS, SELF_HOSTED, TWICE, needs,
};
use crate::calico::common::claims::{
    CopiesFromKubernetes, InstallsPlugin, NeedsHostEndpoints, RunsController, RunsElsewhere, RunsNodePods, UsesOperator,
};
use crate::calico::common::order::{NAMESPACE, OPERATED_NAMESPACE};
use crate::calico::felix::{self, Felix, Parameter};
use crate::calico::kinds::controllers::ControllersSpec;
use crate::calico::pool::{Addressing, Encapsulation, IpPool, Pool};
use crate::calico::program::Typha;
use crate::calico::release::Feature;
use crate::format::kubernetes::PodSettings;
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::Name;

rules! {
    NO_CONTROLLER = error(
        "installer-lacks-controller",
        "this needs kube-controllers, and the installation is stated to have none",
        "remove the field, or have the tool that installs Calico run kube-controllers",
        "kube-controllers makes host endpoints and gives Services their addresses",
    );
}

/// States that another tool installs and upgrades Calico: Helm, a distribution, a cloud, or `kubectl apply` by hand.
///
/// It stands where [`SelfHosted`](crate::calico::SelfHosted) and [`Operator`](crate::calico::Operator) do. The plan
/// then writes no CRD, workload or Installation, only the pools, BGP resources, settings and policy that you declare.
///
/// The release, the datastore, the backend, `HostLocalIpam`, `Ebpf`, `Nftables` and `CalicoApi` then describe the
/// installation, as this component's setters do. A roll-out, `status` and `--live` stop where the cluster is otherwise.
/// What only the installer can change, such as `Typha` or `LinkMtu`, is refused.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Site { datastore: KubernetesDatastore, backend: Bird, calico: InstalledElsewhere, router: BgpPeer }
///
/// let calico = InstalledElsewhere::by_operator().with_pool(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")));
/// let router = BgpPeer::router(name!("router"), ip!("10.0.0.1"), 65001);
/// let plan = Site::builder().calico(calico).router(router).build().plan()?;
/// let kinds: Vec<_> = plan.manifests().iter().flat_map(Manifest::objects).map(|it| it.kind()).collect();
/// assert_eq!(kinds, ["BGPPeer"]);
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstalledElsewhere {
    pub(crate) is_operated: bool,
    pub(crate) namespace: Name,
    pub(crate) has_controller: bool,
    pub(crate) has_typha: bool,
    pub(crate) pools: Vec<Pool>,
    pub(crate) felix: Felix,
}

/// As Calico's own manifest has it: a DaemonSet in `kube-system`, with kube-controllers and without Typha.
impl Default for InstalledElsewhere {
    fn default() -> Self {
        Self {
            is_operated: false,
            namespace: NAMESPACE,
            has_controller: true,
            has_typha: false,
            pools: Vec::new(),
            felix: Felix::new(),
        }
    }
}

impl InstalledElsewhere {
    /// An installation by the Tigera operator, of any version: in `calico-system`, with kube-controllers and Typha.
    pub fn by_operator() -> Self {
        Self { is_operated: true, namespace: OPERATED_NAMESPACE, has_typha: true, ..Self::default() }
    }

    /// The namespace of calico-node's pods, in which they look for BGP passwords.
    #[must_use]
    pub fn with_namespace(self, namespace: Name) -> Self {
        Self { namespace, ..self }
    }

    /// Whether kube-controllers runs. `HostProtection` and `LoadBalancerPool` need it.
    #[must_use]
    pub fn with_controller(self, has_controller: bool) -> Self {
        Self { has_controller, ..self }
    }

    /// Whether Typha runs, whose port policy must then leave open.
    #[must_use]
    pub fn with_typha(self, has_typha: bool) -> Self {
        Self { has_typha, ..self }
    }

    /// Describes one of the installer's pools, which the checks then count with and the plan never writes. Each pool
    /// for pods must be either described here or a field of the cluster.
    #[must_use]
    pub fn with_pool<E: Encapsulation>(mut self, pool: IpPool<E>) -> Self {
        self.pools.push(pool.described());
        self
    }

    /// Describes settings that the installer gives Felix, which the cluster's own [`Felix`] then cannot have.
    ///
    /// Policy is checked against the ports of VXLAN, WireGuard and the health check, against the failsafes, and against
    /// `DefaultEndpointToHostAction`. So state those where the installer departs from Calico's own manifests.
    #[must_use]
    pub fn with_felix(mut self, felix: Felix) -> Self {
        self.felix = felix.settings().iter().cloned().fold(self.felix, Felix::set);
        self
    }

    fn check_felix(&self, context: &mut ClusterContext<'_>) {
        let cluster = context.cluster();
        let is_installers =
            |parameter| Parameter::OF_DATA_PLANE.contains(&parameter) || self.felix.get(parameter).is_some();
        let typed = Felix::of(cluster).settings().iter();
        let typed = typed.filter(|it| is_installers(it.parameter) || it.as_field(self.is_operated).is_none());
        let raw = Parameter::ALL.iter().filter(|it| is_installers(**it)).filter_map(|it| it.in_raw(cluster));
        let refused = typed.map(|it| (Felix::field(cluster), it.parameter)).chain(raw.map(|it| (it.field, it.0)));
        for (field, parameter) in refused {
            context.in_field(field, |context| context.report(&INSTALLERS, format_args!("Felix's `{parameter}`")));
        }
    }

    fn check_controller(context: &mut ClusterContext<'_>) {
        let cluster = context.cluster();
        let pools = cluster.get::<Addressing>().into_iter().flat_map(|it| &it.load_balancers).map(|it| it.field);
        let endpoints = cluster.all::<Claim<NeedsHostEndpoints>>().map(|it| it.field);
        for field in pools.chain(endpoints).chain(cluster.all::<Claim<ControllersSpec>>().map(|it| it.field)) {
            context.in_field(field, |context| context.report(&NO_CONTROLLER, ""));
        }
    }
}

omittable!(InstalledElsewhere);

impl Component for InstalledElsewhere {
    const FACTS: Facts = Facts::cluster(&[
        Clause::provides_alone(SELF_HOSTED, &TWICE),
        Clause::provides(INSTALLED_ELSEWHERE),
        Clause::provides(FINDS_API_SERVER),
        Clause::provides(CNI_PLUGIN),
        Clause::provides(CONTROLLER),
        HAS_VERSION,
        HAS_DATASTORE,
        HAS_BACKEND,
        needs(Feature::CHECKED_CRDS),
        Clause::conflicts(CALICO_NODE, &BESIDE_INSTALLER),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.publish(RunsElsewhere(self.namespace.clone()));
        publisher.publish(RunsNodePods(PodSettings::new()));
        self.pools.iter().for_each(|pool| publisher.claim(pool.clone()));
        felix::publish_settings(publisher, &self.felix);
        if self.is_operated {
            publisher.publish(UsesOperator);
        }
        if self.has_controller {
            publisher.publish(CopiesFromKubernetes);
            publisher.publish(RunsController(self.namespace.clone()));
        }
        if self.has_typha {
            Typha::publish_port(publisher);
        }
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        self.check_felix(context);
        if !self.has_controller {
            Self::check_controller(context);
        }
        if context.cluster().in_roles::<InstallsPlugin>().next().is_some() {
            context.report(&BESIDE_INSTALLER, "a role has `Cni`");
        }
    }
}
