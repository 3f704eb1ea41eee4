//! calico-node as a DaemonSet, which also installs the CNI plugin.

use std::net::IpAddr;

use serde::de::IgnoredAny;

use crate::calico::common::LogLevel;
use crate::calico::common::capability::{
    CNI_PLUGIN, HAS_BACKEND, HAS_DATASTORE, HAS_VERSION, ON_KUBERNETES_1_21, SELF_HOSTED, TWICE, needs,
};
use crate::calico::common::claims::RunsNodePods;
use crate::calico::common::order::{NAMESPACE, Slot};
use crate::calico::dataplane::Backend;
use crate::calico::datastore::{Datastore, DatastoreAccess};
use crate::calico::members::{Members, Runner};
use crate::calico::pool::{Addressing, HostLocalIpam};
use crate::calico::program::cni::default_kubeconfig;
use crate::calico::program::cni_settings::{self, CniSettings};
use crate::calico::program::node::command::{self, NodeCommand};
use crate::calico::program::node::{self, Autodetection, Identity, NodeSettings};
use crate::calico::program::{Typha, pods};
use crate::calico::raw::variables;
use crate::calico::release::{CalicoImage, Feature, Release};
use crate::format::container::{Container, EnvValue, Mount};
use crate::format::kubernetes::{ConfigMap, Object, PodContainer, PodSettings, Probe, Resources, Workload, api};
use crate::format::{Command, digest};
use crate::model::pass::{Claim, Derived};
use crate::model::plan::ClusterView;
use crate::model::{Addons, ClusterContext, Component, Host, Patch, Publisher, omittable};
use crate::rule::{Clause, Error, Facts};
use crate::value::{AbsolutePath, Family, Image, Name};
use crate::{name, path, quantity, var};

const CONFIG_MAP: Name = name!("calico-config");
const CONFIG_FILE: &str = "10-calico.conflist";
const CONFIG_KEY: &str = "cni_network_config";

/// A cluster component that runs calico-node as a DaemonSet, as Calico's own manifests do. It needs Calico 3.24 or later.
///
/// The DaemonSet also installs the CNI plugin, so roles need no `CalicoNode` and no `Cni`. Unless you call
/// [`with_autodetection`](Self::with_autodetection), each node takes the address from which it reaches the host that
/// has [`Addons`], and a roll-out first checks that this is the planned one.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted }
///
/// let calico = SelfHosted::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp);
/// let plan = Prod::builder().calico(calico).build().plan()?;
/// assert!(plan.manifests().iter().flat_map(Manifest::objects).any(|object| object.kind() == "DaemonSet"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SelfHosted {
    pub(crate) node: NodeSettings,
    pub(super) cni: CniSettings,
    pub(super) pod: PodSettings,
}

impl SelfHosted {
    node::setters!();
    cni_settings::setters!();

    /// The image that installs the CNI plugin, in place of the release's.
    #[must_use]
    pub fn with_cni_image(mut self, image: Image) -> Self {
        self.cni.image = Some(image);
        self
    }

    /// How much the CNI plugin logs.
    #[must_use]
    pub fn with_cni_log_level(mut self, level: LogLevel) -> Self {
        self.cni.log_level = level;
        self
    }

    /// The pods' resources, placement, pull secrets and extra variables.
    #[must_use]
    pub fn with_pod(self, pod: PodSettings) -> Self {
        Self { pod, ..self }
    }

    /// What its installer writes on hosts, if the cluster has the DaemonSet. A roll-out must not remove these when it
    /// retires a role's `Cni`.
    pub(crate) fn installed(cluster: &ClusterView) -> Vec<AbsolutePath> {
        let (Some(Self { cni, .. }), Some(release)) = (cluster.get(), cluster.get::<Release>()) else {
            return Vec::new();
        };
        let bandwidth = release.has(Feature::BANDWIDTH_IN_IMAGE).then_some("bandwidth");
        let programs = ["calico", "calico-ipam", "host-local", "loopback", "portmap"].into_iter().chain(bandwidth);
        let programs = programs.map(|program| cni.binary_directory().join(program));
        let kubeconfig = Ok(default_kubeconfig(release, &cni.config_directory()));
        [cni.config_directory().join(CONFIG_FILE), kubeconfig].into_iter().chain(programs).flatten().collect()
    }

    /// For each family, whether the pods detect an address.
    pub(super) fn detected(&self, cluster: &ClusterView, addressing: &Addressing) -> [bool; 2] {
        // One setting serves all hosts, and calico-node exits where it finds no address that it is told to detect.
        let has_ipv4 =
            self.node.detects(Family::V4) || hosts(cluster).all(|host| host.address_of(Family::V4).is_some());
        [has_ipv4, self.node.detects(Family::V6) || addressing.gives_pods(Family::V6) || !has_ipv4]
    }

    /// calico-node's settings, with the way in which it finds the planned addresses.
    pub(super) fn detecting(&self, cluster: &ClusterView) -> NodeSettings {
        let mut settings = self.node.clone();
        for address in cluster.get().into_iter().flat_map(|Landmarks(all)| all) {
            settings.autodetection[Family::of(*address) as usize] = Some(Autodetection::CanReach((*address).into()));
        }
        settings
    }

    /// Checks the settings, whoever makes the DaemonSet of them.
    pub(super) fn check(&self, context: &mut ClusterContext<'_>) {
        let (Some(release), Some(addressing)) = (context.get(), context.get()) else { return };
        node::check::settings(context, release, &self.all_extras(), Runner::DaemonSet);
        self.check_detection(context, addressing);
        self.cni.check(context, release);
    }

    fn check_detection(&self, context: &mut ClusterContext<'_>, addressing: &Addressing) {
        let cluster = context.cluster();
        let methods = Family::BOTH.into_iter().zip(self.node.autodetection.clone());
        for ((family, method), is_detected) in methods.zip(self.detected(cluster, addressing)) {
            if is_detected && cluster.get() != Some(&Backend::PolicyOnly) {
                node::detection::check(context, family, &method.unwrap_or_default(), hosts(cluster));
            }
        }
    }

    /// calico-node's settings, with the variables that the pod's settings add.
    fn all_extras(&self) -> NodeSettings {
        let mut settings = self.node.clone();
        settings.env.extend(self.pod.env().iter().cloned());
        settings
    }

    fn identity(&self, cluster: &ClusterView, addressing: &Addressing, datastore: DatastoreAccess) -> Identity {
        Identity {
            name: EnvValue::NodeName,
            is_kubernetes_node: true,
            addresses: self.detected(cluster, addressing).map(|is_used| is_used.then(|| "autodetect".to_owned())),
            as_number: None,
            router_id: None,
            datastore,
        }
    }

    fn config_mount(&self) -> Mount {
        Mount::read_write(self.cni.config_directory()).at(path!("/host/etc/cni/net.d"))
    }

    fn main_container(
        &self,
        cluster: &ClusterView,
        release: &Release,
        addressing: &Addressing,
        datastore: DatastoreAccess,
    ) -> Result<PodContainer, Error> {
        let container = self
            .detecting(cluster)
            .container(cluster, release, addressing, self.identity(cluster, addressing, datastore))?
            .with_env(var!("CALICO_DISABLE_FILE_LOGGING"), "true")
            .with_envs(node::felix::variables(cluster, release, addressing, &self.node, Runner::DaemonSet))
            .with_mounts([
                // calico-node renews the token in the plugin's kubeconfig there.
                self.config_mount(),
                Mount::read_write(path!("/var/run/nodeagent")),
                Mount::read_write(path!("/sys/fs/bpf")).existing(),
                Mount::read_only(path!("/var/log/calico/cni")),
            ])
            .with_mounts(cluster.get::<Typha>().and_then(|typha| typha.client_mount(Runner::DaemonSet)));
        let probe =
            |(program, arguments): NodeCommand| Probe::exec(&program, &arguments).with_period(10).with_timeout(10);
        let (backend, (program, arguments)) = (cluster.get().copied(), command::shutdown(release));
        let container = container.with_pre_stop(Command::new(program).with_arguments(arguments));
        Ok(pods::api_client(cluster, self.node.extend(container))
            .with_resources(Resources::new().with_cpu_request(quantity!("250m")))
            .with_liveness(probe(command::liveness(release, backend)).with_initial_delay(10).with_failure_threshold(6))
            .with_readiness(probe(command::readiness(release, backend))))
    }

    fn init_containers(
        &self,
        cluster: &ClusterView,
        release: &Release,
        datastore: &DatastoreAccess,
    ) -> Result<Vec<PodContainer>, Error> {
        let image = release.image_or(self.cni.image.as_ref(), CalicoImage::Cni)?;
        let is_one_program = release.has(Feature::ONE_IMAGE);
        let installer = |name| {
            Container::new(name, image.clone())
                .privileged()
                .with_env(var!("KUBERNETES_NODE_NAME"), EnvValue::NodeName)
                .with_mount(Mount::read_write(self.cni.binary_directory()).at(path!("/host/opt/cni/bin")))
        };
        // It takes over the addresses that host-local handed out, so it must not run while host-local is in use.
        let upgrade = (cluster.get().is_some_and(Datastore::is_kubernetes) && cluster.get::<HostLocalIpam>().is_none())
            .then(|| {
                installer(name!("upgrade-ipam"))
                    .with_entrypoint(if is_one_program {
                        path!("/usr/bin/calico-ipam")
                    } else {
                        path!("/opt/cni/bin/calico-ipam")
                    })
                    .with_arguments(["-upgrade"])
                    .with_envs(
                        cluster.get::<Backend>().map(|backend| (var!("CALICO_NETWORKING_BACKEND"), backend.as_str())),
                    )
                    .with_mount(Mount::read_write(path!("/var/lib/cni/networks")))
            });
        let install = installer(name!("install-cni"))
            .with_env(var!("CNI_CONF_NAME"), CONFIG_FILE)
            .with_env(var!("CNI_NETWORK_CONFIG"), EnvValue::ConfigMap(CONFIG_MAP, CONFIG_KEY.to_owned()))
            .with_env(var!("SLEEP"), "false")
            // The installer writes the kubeconfig's path on the host into the file.
            .with_envs(self.cni.config_directory.iter().map(|path| (var!("CNI_NET_DIR"), path.as_str())))
            .with_mount(self.config_mount())
            .with_mounts(datastore.mounts());
        // The installer copies to the host whatever it finds in its own `/opt/cni/bin`.
        let staged = |target| Mount::scratch(name!("cni-plugins-stage"), target);
        let (stage, install) = if is_one_program {
            let stage = Container::new(name!("cni-plugins"), self.cni.plugins_image(release)?);
            let install = install.with_arguments(["component", "cni", "install"]);
            (Some(stage.with_mount(staged(path!("/stage")))), install.with_mount(staged(path!("/opt/cni/bin"))))
        } else {
            if self.cni.plugins_image.is_some() {
                release.require(
                    Feature::ONE_IMAGE,
                    "a pod that installs the standard plugins from an image of their own",
                )?;
            }
            (None, install.with_entrypoint(path!("/opt/cni/bin/install")))
        };
        let (program, arguments) = command::init(release);
        let name = if release.has(Feature::EBPF_BOOTSTRAP) { name!("ebpf-bootstrap") } else { name!("mount-bpffs") };
        let bootstrap = Container::new(name, self.node.image(release)?)
            .privileged()
            .with_entrypoint(program)
            .with_arguments(arguments)
            .with_mounts([
                Mount::read_write(path!("/sys/fs")).shared(),
                Mount::read_write(path!("/var/run/calico")).shared(),
                Mount::read_only(path!("/proc")).at(path!("/nodeproc")).existing(),
            ]);
        let client = |container| pods::api_client(cluster, container);
        let installers =
            [upgrade.map(client), stage.map(PodContainer::from), Some(client(install))].into_iter().flatten();
        // These images' own user can write nothing on the host.
        let user = api::Security { run_as_user: is_one_program.then_some(0), ..Default::default() };
        Ok(installers.map(|container| container.with_security(user.clone())).chain([bootstrap.into()]).collect())
    }

    fn objects(
        &self,
        cluster: &ClusterView,
        release: &Release,
        addressing: &Addressing,
        datastore: &Datastore,
        access: DatastoreAccess,
    ) -> Result<[Object; 2], Error> {
        // The installer fills these two in on each node.
        let (node, kubeconfig) = ("__KUBERNETES_NODE_NAME__", "__KUBECONFIG_FILEPATH__");
        let installed = datastore.installed_access(&self.cni.config_directory().join("calico-tls")?);
        let config = self.cni.config(cluster, release, addressing, node, &installed, kubeconfig)?.render()?;
        // Pods read a ConfigMap only when they start, so its hash in the template is what rolls a change out.
        let mut spec = api::WorkloadSpec::default();
        spec.template.metadata.annotations = api::map([("checksum/cni-config", digest(&config))]);
        spec.template.spec = pods::before_the_network(release, name!("system-node-critical"), Some(0));
        spec.update_strategy = api::Strategy::rolling(api::NumberOrText::Number(1), None);
        let init_containers = self.init_containers(cluster, release, &access)?;
        let daemon_set = Workload::daemon_set(NAMESPACE, self.main_container(cluster, release, addressing, access)?)
            .with_service_account(name!("calico-node"))
            .with_base(spec)
            .with_pod(pods::settings(cluster, &self.pod));
        let daemon_set = init_containers.into_iter().fold(daemon_set, Workload::with_init_container);
        let config_map = ConfigMap::new(NAMESPACE, CONFIG_MAP).with_entry(CONFIG_KEY, config).unchecked();
        Ok([config_map, daemon_set.object(cluster.attribute.kubernetes)?])
    }
}

/// For each family whose detection is left to the plan, the address to which a node's route shows its own.
pub(crate) struct Landmarks(pub Vec<IpAddr>);

impl Derived for Landmarks {
    fn derive(cluster: &ClusterView) -> Option<Self> {
        let pods = cluster.get::<SelfHosted>().filter(|_| cluster.get() != Some(&Backend::PolicyOnly))?;
        let is_detected = pods.detected(cluster, cluster.get()?);
        let is_open = |family| !pods.node.detects(family) && !is_detection_patched(cluster, family);
        let families = Family::BOTH.into_iter().filter(|it| is_detected[*it as usize] && is_open(*it));
        // The host that has `Addons` seldom changes, and each change replaces all pods.
        let candidates = || cluster.hosts_with::<Addons>().map(|(host, _)| host).chain(hosts(cluster));
        Some(Self(families.filter_map(|family| candidates().find_map(|host| host.address_of(family))).collect()))
    }
}

fn is_detection_patched(cluster: &ClusterView, family: Family) -> bool {
    let variable = family.choose("IP_AUTODETECTION_METHOD", "IP6_AUTODETECTION_METHOD");
    let field = format!("/spec/calicoNetwork/nodeAddressAutodetectionV{}", family.choose(4, 6));
    cluster.all::<Claim<Patch>>().map(|patch| patch.object()).any(|patch| {
        variables(patch, "calico-node").iter().any(|(name, _)| name.as_str() == variable)
            || patch.data().get::<IgnoredAny>(&field).is_some()
    })
}

/// The hosts that run a pod of the DaemonSet.
fn hosts(cluster: &ClusterView) -> impl Iterator<Item = &Host> {
    let nodes = cluster.get::<Members>().into_iter().flat_map(|members| members.nodes(cluster));
    nodes.filter(|(.., member)| member.has_pod).map(|(_, host, _)| host)
}

omittable!(SelfHosted);

impl Component for SelfHosted {
    const FACTS: Facts = Facts::cluster(&[
        Clause::provides_alone(SELF_HOSTED, &TWICE),
        Clause::provides(CNI_PLUGIN),
        HAS_VERSION,
        HAS_DATASTORE,
        HAS_BACKEND,
        needs(Feature::NODE_INIT),
        ON_KUBERNETES_1_21,
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.publish(RunsNodePods(self.pod.clone()));
        self.all_extras().publish(publisher);
        self.cni.publish(publisher);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let cluster = context.cluster();
        let (Some(release), Some(addressing), Some(datastore)) =
            (cluster.get(), cluster.get(), cluster.get::<Datastore>())
        else {
            return;
        };
        self.check(context);
        pods::check_node_strategy(context, &self.pod);
        let access = datastore.pod_access(context, &NAMESPACE);
        if let Some(objects) = context.accept(self.objects(cluster, release, addressing, datastore, access)) {
            context.add_manifest(Slot::Node.manifest(objects));
        }
    }
}
