//! Typha, which watches the datastore once for many Felixes.

use super::pods;
use crate::calico::common::capability::{
    ETCD, HAS_DATASTORE, HAS_VERSION, OF_THE_INSTALLATION, ON_KUBERNETES_1_21, needs, only,
};
use crate::calico::common::claims::{PlacesPods, Port, ReplacesImage, RunsTypha, UsesOperator};
use crate::calico::common::order::{NAMESPACE, Slot};
use crate::calico::datastore::Datastore;
use crate::calico::felix::{Parameter, Setting};
use crate::calico::members::{Labels, Members, Runner};
use crate::calico::pool::HostLocalIpam;
use crate::calico::release::{CalicoImage, Feature, Release};
use crate::format::container::{self, Container, Mount};
use crate::format::kubernetes::api::{self, NumberOrText};
use crate::format::kubernetes::{PodSettings, Probe, Workload};
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::{AbsolutePath, Image, Name};
use crate::{name, path, var};

rules! {
    ON_ETCD = warning(
        "typha-on-etcd",
        "etcd serves many watchers by itself, so Typha adds nothing",
        "remove `Typha`",
        "Calico's manual, \"Install Calico networking and network policy for on-premises deployments\"",
    );
    UNREACHABLE = error(
        "typha-unreachable",
        "Felix would wait for a Typha that it cannot find",
        "keep at least one replica, and run calico-node with `KubernetesDatastore`, `SelfHosted` or `CalicoNode::with_api_access(true)`",
        "Felix looks Typha up in the Kubernetes API, and does not start without it (`typha/pkg/discovery`)",
    );
    PORT_TAKEN = error(
        "typha-metrics-port",
        "Typha cannot serve its metrics on this port of a host",
        "give `Typha::with_metrics_port` another port, such as 9093",
        "`manifests/calico-typha.yaml` runs it on the host's network, beside Felix",
    );
    TOO_MANY = warning(
        "typha-replicas",
        "a host can run only one Typha, which takes a port of the host, so some replicas will never run",
        "give `Typha::with_replicas` fewer replicas than there are hosts",
        "`manifests/calico-typha.yaml` runs it on the host's network",
    );
}

const NAME: Name = name!("calico-typha");
const PORT: u16 = 5473;
const METRICS: &str = "Typha metrics";
/// The seconds in which a Typha that is stopping sheds its clients.
const DRAINING: u16 = 300;
const POD_DIRECTORY: AbsolutePath = path!("/typha-tls");

/// Mutual TLS between Felix and [`Typha`]. You create its two Secrets in `kube-system`, each with `ca.crt`, `tls.crt`
/// and `tls.key`.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let typha = Typha::new().with_tls(TyphaTls::new(name!("typha-server-tls"), name!("typha-client-tls")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TyphaTls {
    server_secret: Name,
    client_secret: Name,
    client_directory: AbsolutePath,
    server_name: Name,
    client_name: Name,
}

impl TyphaTls {
    /// Certificates with the common names `typha-server` and `typha-client`.
    pub fn new(server_secret: Name, client_secret: Name) -> Self {
        let (server_name, client_name) = (name!("typha-server"), name!("typha-client"));
        Self { server_secret, client_secret, client_directory: path!("/etc/calico/typha"), server_name, client_name }
    }

    /// The common names in the two certificates.
    #[must_use]
    pub fn with_common_names(self, server_name: Name, client_name: Name) -> Self {
        Self { server_name, client_name, ..self }
    }

    /// Where hosts that run calico-node from a unit have the client's three files; `/etc/calico/typha` by default.
    #[must_use]
    pub fn with_client_directory(self, client_directory: AbsolutePath) -> Self {
        Self { client_directory, ..self }
    }

    fn directory(&self, runner: Runner) -> AbsolutePath {
        if runner == Runner::Unit { self.client_directory.clone() } else { POD_DIRECTORY }
    }
}

/// A cluster component that runs Typha as a Deployment, and points every Felix at it. Typha watches the datastore on behalf
/// of many nodes, and Calico's makers advise it above 50 nodes.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, typha: Typha }
///
/// Prod::builder().typha(Typha::new().with_replicas(3)).build().plan()?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Typha {
    image: Option<Image>,
    pub(crate) replicas: Option<u16>,
    pub(crate) tls: Option<TyphaTls>,
    pub(crate) metrics_port: Option<u16>,
    pub(crate) pod: PodSettings,
}

impl Typha {
    pub(crate) const HEALTH_PORT: u16 = 9098;

    /// Typha's image, in place of the release's.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        Self { image: Some(image), ..self }
    }

    /// How many run. By default it is one for 200 nodes, from 3 to 20, and fewer than there are nodes.
    #[must_use]
    pub fn with_replicas(self, replicas: u16) -> Self {
        Self { replicas: Some(replicas), ..self }
    }

    /// Makes Felix and Typha prove themselves to each other.
    #[must_use]
    pub fn with_tls(self, tls: TyphaTls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Serves Typha's Prometheus metrics on this port of its hosts; the usual one is 9093.
    #[must_use]
    pub fn with_metrics_port(self, port: u16) -> Self {
        Self { metrics_port: Some(port), ..self }
    }

    /// Typha's resources, placement, pull secrets and extra variables.
    #[must_use]
    pub fn with_pod(self, pod: PodSettings) -> Self {
        Self { pod, ..self }
    }

    /// Tells the firewall's list and host policy that Felix connects to a Typha.
    pub(crate) fn publish_port(publisher: &mut Publisher<'_>) {
        publisher.publish(Port::between_nodes("tcp", PORT, "Typha"));
        publisher.publish(RunsTypha(PORT));
    }

    /// The settings that point Felix at it.
    pub(crate) fn client_settings(&self, runner: Runner) -> Vec<Setting> {
        let mut settings = vec![Setting::new(Parameter::TyphaK8sServiceName, NAME)];
        if let Some(tls) = &self.tls {
            let file = |parameter, file| Setting::new(parameter, format!("{}/{file}", tls.directory(runner)).as_str());
            settings.extend([
                file(Parameter::TyphaCAFile, "ca.crt"),
                file(Parameter::TyphaCertFile, "tls.crt"),
                file(Parameter::TyphaKeyFile, "tls.key"),
                Setting::new(Parameter::TyphaCN, tls.server_name.clone()),
            ]);
        }
        settings
    }

    pub(crate) fn client_mount(&self, runner: Runner) -> Option<Mount> {
        self.tls.as_ref().map(|tls| match runner {
            Runner::Unit => Mount::read_only(tls.directory(runner)).existing(),
            Runner::DaemonSet => Mount::secret(tls.client_secret.clone(), tls.directory(runner)),
        })
    }

    /// The number of replicas, and whether a node is left for one more.
    fn replicas(&self, context: &mut ClusterContext<'_>, members: &Members) -> (u16, bool) {
        let labels = Labels::of_all(context.cluster());
        let clients = members.nodes(context.cluster()).count();
        // If no host has the selector's labels, something else adds them, and all may be candidates.
        let admitted =
            members.nodes(context.cluster()).filter(|(at, ..)| self.pod.admits(|key| labels[*at].get(key))).count();
        let nodes = if admitted == 0 { clients } else { admitted };
        match self.replicas {
            Some(0) => context.report(&UNREACHABLE, "it has no replicas"),
            Some(stated) if nodes > 0 && usize::from(stated) > nodes => {
                context.report(&TOO_MANY, format_args!("{stated} replicas on {nodes} host(s)"))
            }
            _ => {}
        }
        // A rolling update needs a host to spare.
        let replicas =
            self.replicas.unwrap_or(clients.div_ceil(200).clamp(3, 20).min(nodes.saturating_sub(1)).max(1) as u16);
        (replicas, usize::from(replicas) < nodes)
    }

    fn check_metrics_port(&self, context: &mut ClusterContext<'_>) {
        let (cluster, Some(port)) = (context.cluster(), self.metrics_port) else { return };
        let claimed =
            cluster.all::<Port>().chain(cluster.in_roles()).filter(|it| it.protocol == "tcp" && it.to == Port::NODES);
        let others = claimed.filter(|it| it.purpose != METRICS).map(|it| (it.number, it.purpose));
        let of_felix = Parameter::metrics_port(cluster).map(|port| (port, "Felix metrics"));
        let fixed = [(0, "a random port"), (Self::HEALTH_PORT, "Typha's health"), (9099, "Felix's health")];
        if let Some((_, purpose)) = others.chain(of_felix).chain(fixed).find(|(taken, _)| *taken == port) {
            context.report(&PORT_TAKEN, format_args!("{port} is for {purpose}"));
        }
    }

    fn container(&self, context: &mut ClusterContext<'_>, release: &Release) -> Option<Container> {
        let datastore = context.get::<Datastore>()?.pod_access(context, &NAMESPACE);
        let image = context.accept(release.image_or(self.image.as_ref(), CalicoImage::Typha))?;
        let is_host_local =
            context.get().is_some_and(Datastore::is_kubernetes) && context.get::<HostLocalIpam>().is_some();
        let arguments: &[&str] = if release.has(Feature::ONE_IMAGE) { &["component", "typha"] } else { &[] };
        let container = Container::new(NAME, image)
            .with_arguments(arguments.iter().copied())
            .on_host_network()
            .with_port(container::Port::tcp(PORT).with_name(NAME))
            .with_envs([
                (var!("TYPHA_LOGSEVERITYSCREEN"), "info"),
                (var!("TYPHA_LOGFILEPATH"), "none"),
                (var!("TYPHA_LOGSEVERITYSYS"), "none"),
                (var!("TYPHA_CONNECTIONREBALANCINGMODE"), "kubernetes"),
                (var!("TYPHA_HEALTHENABLED"), "true"),
            ])
            .with_envs(
                release.has(Feature::TYPHA_DRAINS).then(|| (var!("TYPHA_SHUTDOWNTIMEOUTSECS"), DRAINING.to_string())),
            )
            .with_envs(datastore.settings.iter().map(|(key, value)| (key.typha.clone(), value.as_str())))
            .with_envs(is_host_local.then_some((var!("USE_POD_CIDR"), "true")))
            .with_envs(self.metrics_port.map(|_| (var!("TYPHA_PROMETHEUSMETRICSENABLED"), "true")))
            .with_envs(self.metrics_port.map(|port| (var!("TYPHA_PROMETHEUSMETRICSPORT"), port.to_string())))
            .with_mounts(datastore.mounts());
        let Some(tls) = &self.tls else { return Some(container) };
        let files = [
            (var!("TYPHA_CAFILE"), "ca.crt"),
            (var!("TYPHA_SERVERCERTFILE"), "tls.crt"),
            (var!("TYPHA_SERVERKEYFILE"), "tls.key"),
        ];
        Some(
            container
                .with_envs(files.map(|(variable, file)| (variable, format!("{POD_DIRECTORY}/{file}"))))
                .with_env(var!("TYPHA_CLIENTCN"), tls.client_name.as_str())
                .with_mount(Mount::secret(tls.server_secret.clone(), POD_DIRECTORY)),
        )
    }
}

omittable!(Typha);

impl Component for Typha {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/typha"),
        HAS_VERSION,
        HAS_DATASTORE,
        needs(Feature::TYPHA_MANIFEST),
        ON_KUBERNETES_1_21,
        Clause::conflicts(ETCD, &ON_ETCD),
        OF_THE_INSTALLATION,
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.claim(self.clone());
        ReplacesImage::claim(publisher, CalicoImage::Typha, self.image.as_ref());
        publisher.publish(PlacesPods(self.pod.clone()));
        Self::publish_port(publisher);
        if let Some(port) = self.metrics_port {
            publisher.publish(Port::tcp(port, "Prometheus", Port::NODES, METRICS));
        }
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let (Some(release), Some(members)) = (context.get::<Release>(), context.get::<Members>()) else { return };
        if !members.reach_api {
            context.report(&UNREACHABLE, "calico-node runs from a unit, on etcd");
        } else if members.has_units {
            context.accept(release.require(Feature::TYPHA_OUTSIDE_PODS, "Typha for calico-node that runs from a unit"));
        }
        self.check_metrics_port(context);
        if context.get::<UsesOperator>().is_some() {
            return;
        }
        let Some(container) = self.container(context, release) else { return };
        let health = |path| Probe::http(&path, Self::HEALTH_PORT).at_localhost().with_timeout(10);
        let container = pods::api_client(context.cluster(), container)
            .with_liveness(health(path!("/liveness")).with_period(30).with_initial_delay(30))
            .with_readiness(health(path!("/readiness")).with_period(10))
            .with_security(api::Security {
                run_as_non_root: true,
                allow_privilege_escalation: Some(false),
                ..Default::default()
            });
        let drains = release.has(Feature::TYPHA_DRAINS);
        let (replicas, has_spare_node) = self.replicas(context, members);
        pods::check_typha_strategy(context, &self.pod, replicas.into());
        let unavailable = if replicas == 1 && has_spare_node { 0 } else { 1 };
        let mut spec = api::WorkloadSpec { revision_history_limit: Some(2), ..Default::default() };
        if drains {
            let surge = NumberOrText::Text("100%".to_owned());
            spec.strategy = api::Strategy::rolling(NumberOrText::Number(unavailable), Some(surge));
        }
        spec.template.metadata.annotations = api::map([("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")]);
        spec.template.spec =
            pods::before_the_network(release, name!("system-cluster-critical"), drains.then_some(DRAINING));
        spec.template.spec.security_context.fs_group = Some(65534);
        let deployment = Workload::deployment(NAMESPACE, container, replicas)
            .with_service_account(name!("calico-node"))
            .with_base(spec)
            .with_pod(pods::settings(context.cluster(), &self.pod));

        let service = deployment.service().unchecked();
        let kubernetes = context.kubernetes_version();
        if let Some(object) = context.accept(deployment.object(kubernetes)) {
            context.add_manifest(
                Slot::Typha.manifest([service, object].into_iter().chain(deployment.disruption_budget(kubernetes))),
            );
        }
    }
}
