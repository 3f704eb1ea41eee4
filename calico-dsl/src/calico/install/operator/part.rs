//! The operator as a field of a cluster.

use std::time::Duration;

use super::rules::{BESIDE_UNITS, ON_ETCD, TOO_OLD};
use crate::calico::common::LogLevel;
use crate::calico::common::capability::{
    CALICO_NODE, CNI_PLUGIN, CONTROLLER, ETCD, FINDS_API_SERVER, HAS_BACKEND, HAS_DATASTORE, HAS_VERSION,
    ON_KUBERNETES_1_21, OPERATOR, SELF_HOSTED, TWICE,
};
use crate::calico::common::claims::{CopiesFromKubernetes, InstallsPlugin, RunsController, UsesOperator};
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::install::daemon_set::SelfHosted;
use crate::calico::program::{Autodetection, CniLogFile, Typha};
use crate::calico::release::Feature;
use crate::format::kubernetes::PodSettings;
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::{Clause, Facts};
use crate::value::{AbsolutePath, Checksum, Family, Image, Url};

/// Has Calico's operator run calico-node, the CNI plugin, Typha and kube-controllers, in `calico-system`.
///
/// It stands where [`SelfHosted`] does, from Calico 3.30 and on the Kubernetes datastore. The plan installs the
/// operator of its Calico release, and writes the `Installation` from the pools, the MTU, the data plane and the
/// registry. A [`Typha`] or a [`PolicyController`](crate::calico::PolicyController) beside it only adjusts the
/// operator's own. [`CalicoApi`](crate::calico::CalicoApi) asks for Calico's API server.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Site { datastore: KubernetesDatastore, backend: VxlanBackend, calico: Operator, pool: IpPool<Vxlan>, mtu: LinkMtu }
///
/// let plan = Site::builder().pool(IpPool::new(cidr!("10.244.0.0/16"))).mtu(LinkMtu::new(9000)).build().plan()?;
/// let mut objects = plan.manifests().iter().flat_map(Manifest::objects);
/// let installation = objects.find(|object| object.kind() == "Installation").unwrap();
/// assert_eq!(installation.data().get("/spec/calicoNetwork/mtu"), Some(8950));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// # What is written
///
/// | What you declare | Becomes |
/// |---|---|
/// | The Calico release | That release's `operator-crds.yaml` and `tigera-operator.yaml`, by URL and checksum |
/// | The backend, `LinkMtu`, `HostLocalIpam`, `Nftables`, `Ebpf`, `Felix::with_cluster_routes` | `calicoNetwork` and `cni` of the Installation |
/// | `Operator`'s setters | Address detection, the CNI plugin's settings, the metrics port, and `calicoNodeDaemonSet` |
/// | `Typha`, `PolicyController` | `typhaDeployment`, `typhaMetricsPort` and `calicoKubeControllersDeployment`. The operator runs both programs with or without these components |
/// | `with_goldmane`, `with_whisker`, [`CalicoApi`](crate::manual::installing#calicos-api) | `Goldmane`, `Whisker` and `APIServer` |
/// | `Registry` | `registry`, `imagePullSecrets`, an `ImageSet` for digests, and a patch that points the operator's own pod at the mirror |
/// | `ApiServer`, beside `Ebpf` | The ConfigMap `tigera-operator/kubernetes-services-endpoint` |
/// | BGP passwords | A Role in `calico-system` |
///
/// If you pin images by digest, the operator also demands the digests of four images that it does not run;
/// `operator-digest-missing` names them. The FlexVolume and CSI drivers are off until a patch on the Installation
/// switches them on. On Calico 3.32 the operator turns `Nftables` into Felix's mode `Auto`, which follows kube-proxy.
/// From Calico 3.31 the operator runs `Ebpf` with nftables.
///
/// # Who owns a pool
///
/// | Pool | Is written as |
/// |---|---|
/// | An `IpPool`, or a [raw](crate::manual::escape_hatches#raw-objects) IPPool for pods | An entry of the Installation's `ipPools` |
/// | A `LoadBalancerPool`; a pool with a namespace selector, labels, annotations or `outside_pod_range` | An IPPool, applied after the operator has made its pools |
/// | Any pool, with `Operator::with_pool_management(false)` | An IPPool, applied before the Installation, whose `ipPools` is empty |
///
/// An Installation holds at most 25 pools. On a new kubeadm cluster they must lie within kubeadm's `podSubnet`.
///
/// The operator changes its pools only through Calico's API, so without `CalicoApi::Server` or `Native` a change to
/// such a pool is a migration.
///
/// # What it cannot do
///
/// | Refused | Code |
/// |---|---|
/// | etcd; Calico before 3.30; `CalicoNode` or `Cni` in a role | `operator-on-etcd`, `operator-too-old`, `operator-beside-units` |
/// | An environment variable, a priority class or an image of your own for one of Calico's pods; a `Spread` on any workload but Typha; `Recreate` for Typha, or a rolling update or another namespace for kube-controllers; Typha's replicas or certificates; a Felix setting that [only an environment variable can carry](crate::calico::felix#what-a-felixconfiguration-cannot-say) | `operator-lacks-setting` |
/// | Felix's `NFTablesMode` or `BPFEnabled`, with another value than the operator sets | `operator-owns-setting` |
/// | `PolicyOnly` with Calico's IPAM; `VxlanBackend` with `HostLocalIpam` | `operator-backend` |
/// | More than 25 pools in the Installation, or a pool there that nothing routes | `operator-pool-refused` |
/// | An enabled pool of an address family in which no pool serves pods, such as IPv6 load balancers beside IPv4 pods | `operator-pool-family` |
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operator {
    /// Those settings of a DaemonSet that an Installation can carry. The checks across components read them as such.
    pub(super) pods: SelfHosted,
    pub(super) has_goldmane: bool,
    pub(super) has_whisker: bool,
    pub(super) leaves_pools: bool,
    pub(super) manages_kube_proxy: bool,
    pub(super) image: Option<Image>,
    pub(super) own_pod: PodSettings,
    pub(super) manifest: Option<(Url, Checksum, Image)>,
}

impl Operator {
    fn map(self, change: impl FnOnce(SelfHosted) -> SelfHosted) -> Self {
        Self { pods: change(self.pods), ..self }
    }

    /// Has calico-node detect its address of that family in this way.
    #[must_use]
    pub fn with_autodetection(self, family: Family, method: Autodetection) -> Self {
        self.map(|pods| pods.with_autodetection(family, method))
    }

    /// Serves Felix's Prometheus metrics on this port; Calico's usual one is 9091.
    #[must_use]
    pub fn with_metrics_port(self, port: u16) -> Self {
        self.map(|pods| pods.with_metrics_port(port))
    }

    /// The resources, metadata, placement, pull secrets and rolling update of calico-node's pods. The operator has no
    /// field for a variable, a spread or a priority class, so those are refused.
    #[must_use]
    pub fn with_pod(self, pod: PodSettings) -> Self {
        self.map(|pods| pods.with_pod(pod))
    }

    /// Whether `portmap` is chained, for `hostPort`. On by default.
    #[must_use]
    pub fn with_portmap(self, is_chained: bool) -> Self {
        self.map(|pods| pods.with_portmap(is_chained))
    }

    /// Whether pods may forward packets, as routers and k3s's service load balancer do. Off by default.
    #[must_use]
    pub fn with_ip_forwarding(self, is_allowed: bool) -> Self {
        self.map(|pods| pods.with_ip_forwarding(is_allowed))
    }

    /// Holds a new pod back until Felix has its policy in place, for at most this long, in whole seconds rounded up.
    #[must_use]
    pub fn with_policy_wait(self, longest: Duration) -> Self {
        self.map(|pods| pods.with_policy_wait(longest))
    }

    /// How much the CNI plugin logs.
    #[must_use]
    pub fn with_cni_log_level(self, level: LogLevel) -> Self {
        self.map(|pods| pods.with_cni_log_level(level))
    }

    /// When the CNI plugin rotates its log. The operator fixes the path, so start from `CniLogFile::default()`.
    #[must_use]
    pub fn with_cni_log_file(self, file: CniLogFile) -> Self {
        self.map(|pods| pods.with_cni_log_file(file))
    }

    /// Where the hosts' runtime looks for CNI files; `/etc/cni/net.d` by default. It needs Calico 3.31.
    #[must_use]
    pub fn with_cni_config_directory(self, directory: AbsolutePath) -> Self {
        self.map(|pods| pods.with_cni_config_directory(directory))
    }

    /// Where the hosts' runtime looks for CNI plugins; `/opt/cni/bin` by default. It needs Calico 3.31.
    #[must_use]
    pub fn with_cni_binary_directory(self, directory: AbsolutePath) -> Self {
        self.map(|pods| pods.with_cni_binary_directory(directory))
    }

    /// Whether Goldmane runs, which gathers flow logs from all nodes. Off by default.
    #[must_use]
    pub fn with_goldmane(self, has_goldmane: bool) -> Self {
        Self { has_goldmane, ..self }
    }

    /// Whether Whisker runs, the web console for flow logs. It brings Goldmane with it. Off by default.
    #[must_use]
    pub fn with_whisker(self, has_whisker: bool) -> Self {
        Self { has_whisker, ..self }
    }

    /// Whether the Installation holds the pods' pools; by default it does. Otherwise they are IPPool resources, which
    /// the operator leaves alone. Switch this off for more than 25 pools, and for pools that the operator did not make.
    #[must_use]
    pub fn with_pool_management(self, is_managed: bool) -> Self {
        Self { leaves_pools: !is_managed, ..self }
    }

    /// Whether the operator stops kube-proxy once [`Ebpf`](crate::calico::Ebpf) runs on every node, and starts it again
    /// when that is left. Off by default, and only from Calico 3.31. No other tool may then manage kube-proxy.
    #[must_use]
    pub fn with_kube_proxy_management(self, manages_kube_proxy: bool) -> Self {
        Self { manages_kube_proxy, ..self }
    }

    /// The operator's own image, in place of the release's. Each operator installs one release of Calico, so the tag must
    /// change with an upgrade.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        Self { image: Some(image), ..self }
    }

    /// The resources, metadata, placement, pull secrets and extra variables of the operator's own pod, which tolerates
    /// every taint. For any other field, such as `dnsConfig`, give a [`Patch`](crate::model::Patch) the Deployment
    /// `tigera-operator`.
    #[must_use]
    pub fn with_own_pod(self, own_pod: PodSettings) -> Self {
        Self { own_pod, ..self }
    }

    /// The file that installs the operator, in place of the release's `manifests/tigera-operator.yaml`, and the
    /// operator's image as that file names it.
    #[must_use]
    pub fn with_manifest(self, url: Url, checksum: Checksum, image: Image) -> Self {
        Self { manifest: Some((url, checksum, image)), ..self }
    }

    /// Whisker's controller waits for Goldmane.
    pub(super) fn runs_goldmane(&self) -> bool {
        self.has_goldmane || self.has_whisker
    }
}

omittable!(Operator);

impl Component for Operator {
    const FACTS: Facts = Facts::cluster(&[
        Clause::provides_alone(SELF_HOSTED, &TWICE),
        Clause::provides(OPERATOR),
        Clause::provides(FINDS_API_SERVER).when(Feature::OPERATOR_BOOTSTRAP.later_lines()),
        Clause::provides(CNI_PLUGIN),
        Clause::provides(CONTROLLER),
        HAS_VERSION,
        HAS_DATASTORE,
        HAS_BACKEND,
        Feature::OPERATOR.needed(&TOO_OLD),
        Clause::conflicts(ETCD, &ON_ETCD),
        Clause::conflicts(CALICO_NODE, &BESIDE_UNITS),
        ON_KUBERNETES_1_21,
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.pods.publish(publisher);
        publisher.publish(self.clone());
        publisher.publish(UsesOperator);
        publisher.publish(CopiesFromKubernetes);
        publisher.publish(RunsController(OPERATED_NAMESPACE));
        Typha::publish_port(publisher);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        self.pods.check(context);
        if context.cluster().in_roles::<InstallsPlugin>().next().is_some() {
            context.report(&BESIDE_UNITS, "a role has `Cni`");
        }
    }
}
