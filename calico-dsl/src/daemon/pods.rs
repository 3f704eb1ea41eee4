//! A daemon as a static pod of a role's hosts, or as a DaemonSet of the cluster.

use super::Daemon;
use super::declaration::Form;
use super::description::Description;
use super::value::{HostWords, Value};
use crate::calico::common::claims::PlacesPods;
use crate::calico::pod_settings;
use crate::format::container::{Container, EnvValue, Mount, own_directories};
use crate::format::kubernetes::{ConfigMap, Object, Pod, PodSettings, Service, Workload, api};
use crate::format::{Argument, digest};
use crate::model::{AirGap, ClusterContext, Component, HostContext, Omittable, Publisher, RunsStaticPod, SetupStep};
use crate::rule::{Error, Facts, rules};
use crate::value::{AbsolutePath, Family, Image, LabelKey, Name, Variable};
use crate::{label_key, name, var};

rules! {
    DIFFERS_BY_HOST = error(
        "daemon-set-differs-by-host",
        "all pods of a DaemonSet are alike, and this value would differ between hosts",
        "give the field a value that holds on every node, or run the daemon as a `StaticPod` or a unit",
        "Kubernetes expands no variable in a host path, and puts no brackets round an IPv6 address",
    );
}

const SYSTEM: Name = name!("kube-system");
/// A kubelet restarts a pod only when the pod changes, so the pod has the digest of its files.
const CHECKSUM: LabelKey = label_key!("checksum/files");
const NODE_NAME: Variable = var!("DAEMON_NODE_NAME");
const NODE_ADDRESS: Variable = var!("DAEMON_NODE_ADDRESS");

/// A role's component that has the kubelet run a [daemon](derive@crate::Daemon) from a file, with no API server. The
/// pod is in `kube-system`, with the label `k8s-app=<name>`.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Daemon)]
/// #[daemon(name = "kube-vip", image = "ghcr.io/kube-vip/kube-vip:v1.0.0", arguments = ["manager"], host_network)]
/// struct KubeVip {
///     #[daemon(env = "address")]
///     address: std::net::IpAddr,
/// }
///
/// #[derive(NodeRole)]
/// struct Master { runtime: Containerd, vip: StaticPod<KubeVip> }
///
/// let master = Master::builder().vip(StaticPod::new(KubeVip::builder().address(ip!("10.0.0.10")).build())).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StaticPod<D> {
    daemon: D,
    pod: PodSettings,
    directory: Option<AbsolutePath>,
}

impl<D: Daemon> StaticPod<D> {
    /// The daemon as a static pod.
    pub fn new(daemon: D) -> Self {
        Self { daemon, pod: PodSettings::new(), directory: None }
    }

    /// The pod's resources, labels, annotations and priority class.
    #[must_use]
    pub fn with_pod(self, pod: PodSettings) -> Self {
        Self { pod, ..self }
    }

    /// The kubelet's `staticPodPath`, for one that the plan does not have; `/etc/kubernetes/manifests` by default.
    #[must_use]
    pub fn with_directory(self, directory: AbsolutePath) -> Self {
        Self { directory: Some(directory), ..self }
    }

    /// A Service of the daemon's name, which selects these pods and has the daemon's ports.
    pub fn service(&self) -> Service {
        Description::of(&self.daemon).service(SYSTEM)
    }
}

impl<D: Daemon + Default> Default for StaticPod<D> {
    fn default() -> Self {
        Self::new(D::default())
    }
}

impl<D: Daemon + Omittable> Omittable for StaticPod<D> {}

impl<D: Daemon> Component for StaticPod<D> {
    const FACTS: Facts = Facts::role(D::__CLAUSES[Form::StaticPod as usize]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        let daemon = Description::of(&self.daemon);
        if daemon.is_on_host_network() {
            daemon.publish_ports(publisher, None);
        }
        let mut labels = daemon.labels();
        labels.extend(api::map(self.pod.labels.iter().map(|label| (label.key(), label.value()))));
        publisher.publish(RunsStaticPod(SYSTEM, labels));
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let directory = self.directory.clone().unwrap_or_else(|| context.static_pod_directory());
        Description::of(&self.daemon).plan_static_pod(context, &self.pod, &directory);
    }
}

/// A cluster component that runs a [daemon](derive@crate::Daemon) on the Kubernetes nodes. The pods have the label
/// `k8s-app=<name>`, and the daemon's files are in a ConfigMap of its name.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Daemon)]
/// #[daemon(name = "node-exporter", image = "quay.io/prometheus/node-exporter:v1.9.1", host_network, tcp = [9100])]
/// struct NodeExporter;
///
/// #[derive(Cluster)]
/// #[cluster(kubernetes = "1.34.3")]
/// struct Prod { exporter: DaemonSet<NodeExporter>, metrics: Service }
///
/// let exporter = DaemonSet::new(NodeExporter);
/// let plan = Prod::builder().metrics(exporter.service().headless()).exporter(exporter).build().plan()?;
/// assert_eq!(plan.manifests()[0].file_name(), "50-daemonset-kube-system-node-exporter.yaml");
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DaemonSet<D> {
    daemon: D,
    place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    namespace: Name,
    account: Option<Name>,
    pod: PodSettings,
}

impl<D: Daemon> DaemonSet<D> {
    /// The daemon on every node that has no taint.
    pub fn new(daemon: D) -> Self {
        Self { daemon, place: Place { namespace: SYSTEM, account: None, pod: PodSettings::new() } }
    }

    /// The namespace, which must exist or be an earlier field; `kube-system` by default.
    #[must_use]
    pub fn with_namespace(mut self, namespace: Name) -> Self {
        self.place.namespace = namespace;
        self
    }

    /// Runs the pods as this service account.
    #[must_use]
    pub fn with_service_account(mut self, account: Name) -> Self {
        self.place.account = Some(account);
        self
    }

    /// The pods' nodes, tolerations, resources and extra variables, which may come from a Secret.
    #[must_use]
    pub fn with_pod(mut self, pod: PodSettings) -> Self {
        self.place.pod = pod;
        self
    }

    /// A Service of the daemon's name, which selects these pods and has the daemon's ports.
    pub fn service(&self) -> Service {
        Description::of(&self.daemon).service(self.place.namespace.clone())
    }
}

impl<D: Daemon + Default> Default for DaemonSet<D> {
    fn default() -> Self {
        Self::new(D::default())
    }
}

impl<D: Daemon + Omittable> Omittable for DaemonSet<D> {}

impl<D: Daemon> Component for DaemonSet<D> {
    const FACTS: Facts = Facts::cluster(D::__CLAUSES[Form::DaemonSet as usize]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        let daemon = Description::of(&self.daemon);
        if daemon.is_on_host_network() {
            daemon.publish_ports(publisher, Some(&self.place.pod));
        }
        publisher.publish(PlacesPods(self.place.pod.clone()));
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let daemon = Description::of(&self.daemon);
        let Some(image) = &daemon.image else { return };
        context.accept(daemon.check_as(Form::DaemonSet));
        if daemon.is_on_host_network() {
            daemon.check_ports_on_nodes(context, &self.place.pod);
        }
        context.add_objects(daemon.daemon_set(image, &self.place, context));
    }
}

impl Description {
    fn labels(&self) -> api::Map {
        api::map([("k8s-app", self.declaration.name)])
    }

    fn service(&self, namespace: Name) -> Service {
        self.ports.iter().cloned().fold(Service::selecting(namespace, self.name(), self.labels()), Service::with_port)
    }

    /// The settings, with the digest of the daemon's files if it has any.
    fn with_checksum(&self, pod: PodSettings) -> Result<PodSettings, Error> {
        let digests = self.files.iter().map(|(_, document)| Ok(digest(&document.render()?)));
        let digests = digests.collect::<Result<String, Error>>()?;
        Ok(if digests.is_empty() { pod } else { pod.with_annotation(CHECKSUM, digest(&digests)) })
    }

    fn plan_static_pod(&self, context: &mut HostContext<'_>, settings: &PodSettings, directory: &AbsolutePath) {
        let Some(image) = &self.image else { return };
        context.accept(self.check_as(Form::StaticPod));
        if self.is_on_host_network() {
            self.check_ports_on_host(context, true);
        }
        // YAML quotes some names and not others, so a host's values cannot be spliced into the pod's file.
        let has_own_path = self.mounts.iter().any(|mount| mount.source.fixed().is_none());
        if has_own_path || self.values().any(|value| value.has_name() || value.has_address()) {
            context.host();
        }
        let container = self.container_on_host(image, context);
        if let Some(owner) = self.declaration.other_user() {
            for path in container.directories().1 {
                context
                    .add_setup_step(SetupStep::new(own_directories(owner.clone()).with_argument(path.as_str()), path));
            }
        }
        if let Some(settings) = context.accept(self.with_checksum(settings.clone())) {
            context.add_static_pod_in(directory, &Pod::new(SYSTEM, container).with_pod(settings));
        }
    }

    fn daemon_set(&self, image: &Image, place: &Place, context: &ClusterContext<'_>) -> Result<Vec<Object>, Error> {
        // The kubelet expands only the variables that come earlier.
        let base = Container::new(self.name(), image.clone())
            .with_envs(self.values().any(Value::has_name).then_some((NODE_NAME, EnvValue::NodeName)))
            .with_envs(self.values().any(Value::has_address).then_some((NODE_ADDRESS, EnvValue::NodeAddress)));
        let mut container = self.container(base, &self.node_words(context)?);
        for mount in &self.mounts {
            let differs = || Error::new(&DIFFERS_BY_HOST, format_args!("the path `{}`", mount.source));
            container = container.with_mount(mount.of(mount.source.fixed().ok_or_else(differs)?.clone()));
        }
        let mut map = ConfigMap::new(place.namespace.clone(), self.name());
        for (at, (path, document)) in self.files.iter().enumerate() {
            let key = self.key(at);
            map = map.with_entry(&key, document.render()?);
            container = container.with_mount(Mount::config_map(self.name(), key, path.clone()));
        }
        // The registry's pull secret is in `kube-system`.
        let is_mirrored =
            place.namespace == SYSTEM && context.get::<AirGap>().is_some_and(|mirror| mirror.holds(image));
        let settings = if is_mirrored { pod_settings(context.cluster(), &place.pod) } else { place.pod.clone() };
        let workload = Workload::daemon_set(place.namespace.clone(), container).with_pod(self.with_checksum(settings)?);
        let workload = place.account.iter().cloned().fold(workload, Workload::with_service_account);
        let map = (!self.files.is_empty()).then(|| map.object());
        map.into_iter().chain([workload.object(context.kubernetes_version())]).collect()
    }

    /// The ConfigMap's key for the file at that place: the file's name where that is a legal key and no other's.
    fn key(&self, at: usize) -> String {
        let name = self.files[at].0.file_name();
        let is_legal = name.len() < 254 && !name.starts_with("..") && crate::value::scan::alphanumeric_or(name, "-_.");
        let is_alone = self.files.iter().filter(|(path, _)| path.file_name() == name).count() == 1;
        if is_legal && is_alone { name.to_owned() } else { digest(self.files[at].0.as_str()) }
    }

    fn node_words(&self, context: &ClusterContext<'_>) -> Result<HostWords, Error> {
        let without_ipv4 = context.hosts().filter(|host| host.address_of(Family::V4).is_none()).count();
        if (1..context.hosts().len()).contains(&without_ipv4) && self.values().any(Value::has_socket) {
            return Err(Error::new(&DIFFERS_BY_HOST, "a `HostSocket`, since only some hosts have an IPv4 address"));
        }
        Ok(HostWords {
            name: Argument::value(NODE_NAME),
            address: Argument::value(NODE_ADDRESS),
            is_ipv6: without_ipv4 > 0,
        })
    }
}
