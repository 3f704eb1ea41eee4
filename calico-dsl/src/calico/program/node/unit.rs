//! calico-node as a systemd service.

use super::autodetection::Autodetection;
use super::command::{self, NodeCommand};
use super::description::{Identity, NodeSettings, setters};
use super::{check, detection, felix};
use crate::calico::bgp::Bird;
use crate::calico::common::capability::{CALICO_NODE, HAS_BACKEND, HAS_DATASTORE, HAS_VERSION};
use crate::calico::common::claims::{InstallsPlugin, RegistersLabels, RunsNodeUnit, UsesKubeconfig};
use crate::calico::dataplane::{Backend, Ebpf};
use crate::calico::datastore::{Datastore, covering};
use crate::calico::felix::Parameter;
use crate::calico::members::Runner;
use crate::calico::pool::Addressing;
use crate::calico::program::typha::Typha;
use crate::calico::release::{Feature, Release};
use crate::format::Command;
use crate::format::container::{Container, Mount};
use crate::model::{Binary, BinarySource, ClusterContext, Component, HostContext, Published, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::runtime::HOST_SERVICES;
use crate::value::Family;
use crate::{path, unit, var};

rules! {
    NO_RUNTIME = error(
        "node-needs-runtime",
        "calico-node needs a container runtime",
        "add a field of type `Containerd`, `Docker` or `Podman`",
        "calico-node is published only as an image, and CRI-O runs containers only for the kubelet",
    );
    NO_LIBNETWORK = refusal(
        "libnetwork-not-in-image",
        "the images of Calico 3.1.1 to 3.1.4 lack the libnetwork plugin",
        "state another release, or remove `with_libnetwork`",
        "`calico_node/filesystem/etc/rc.local` at those tags",
    );
    STARTUP_LOOPS = warning(
        "node-startup-loops",
        "on etcd and without a kubeconfig, a helper in calico-node 3.31 fails and restarts every second, which fills the log",
        "call `CalicoNode::with_api_access(true)`, or state Calico 3.32 or later",
        "`MarkNetworkAvailable` in `node/pkg/lifecycle/startup/startup.go`",
    );
    TWICE = error(
        "node-declared-twice",
        "the role has calico-node twice",
        "keep one field of type `CalicoNode`",
        "A host has one `calico-node.service`",
    );
}

/// A role's component that runs calico-node, which is the agent Felix and the BGP daemon, as the systemd unit
/// `calico-node.service`.
///
/// The role needs a container runtime, and the cluster a datastore and a backend. To run calico-node as a DaemonSet,
/// give the cluster [`SelfHosted`](crate::calico::SelfHosted) instead. [Hosts](crate::manual::hosts) says what the
/// unit does.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, node: CalicoNode }
///
/// let node = CalicoNode::new().with_metrics_port(9091).with_log_level(LogLevel::Warning);
/// let worker = Worker::builder().node(node).build();
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CalicoNode {
    pub(crate) node: NodeSettings,
    is_outside: bool,
    has_libnetwork: bool,
    is_unmanaged: bool,
    birdcl: Option<BinarySource>,
}

impl CalicoNode {
    setters!();

    /// Runs Docker's libnetwork plugin, which Calico has until 3.8.
    #[must_use]
    pub fn with_libnetwork(self) -> Self {
        Self { has_libnetwork: true, ..self }
    }

    /// Installs `/usr/bin/birdcl`, BIRD's console.
    #[must_use]
    pub fn with_birdcl(self, source: BinarySource) -> Self {
        Self { birdcl: Some(source), ..self }
    }

    /// Leaves the unit and its directories to someone else, even one that an earlier roll-out installed.
    /// The hosts still count as nodes in every check.
    #[must_use]
    pub fn unmanaged(self) -> Self {
        Self { is_unmanaged: true, ..self }
    }

    /// States that the role's hosts are not Kubernetes nodes, so that no DaemonSet runs on them.
    #[must_use]
    pub fn outside_kubernetes(self) -> Self {
        Self { is_outside: true, ..self }
    }

    /// Whether calico-node on etcd also gets a kubeconfig, which the roll-out provides; by default it does not.
    ///
    /// It needs one for Typha, for BGP passwords and to report to its Node. On the Kubernetes datastore it always has one.
    #[must_use]
    pub fn with_api_access(mut self, has_access: bool) -> Self {
        self.node.has_api_access = has_access;
        self
    }

    /// Whether calico-node is left to make a pool of its own, for a component that starts it in another way.
    pub fn makes_default_pool(context: &HostContext<'_>) -> bool {
        context.get::<Addressing>().is_some_and(|addressing| addressing.makes_default_pool)
    }

    pub(crate) fn is_managed(&self) -> bool {
        !self.is_unmanaged
    }

    fn identity(&self, context: &mut HostContext<'_>, release: &Release) -> Option<Identity> {
        let host = context.spliced_host();
        let address = |family| match (host.address_of(family), host.prefix_length(family)) {
            _ if self.node.detects(family) => Some("autodetect".to_owned()),
            (Some(address), Some(length)) => Some(format!("{address}/{length}")),
            (address, _) => address.map(|address| address.to_string()),
        };
        // Calico 2 has no resource that we could put the cluster's number in.
        let cluster_as = context.get::<Bird>().and_then(Bird::as_number).filter(|_| !release.has(Feature::V3_API));
        Some(Identity {
            name: host.name().to_string().into(),
            is_kubernetes_node: context.get::<InstallsPlugin>().is_some() || context.get::<RegistersLabels>().is_some(),
            addresses: Family::BOTH.map(address),
            as_number: host.as_number().map(|own| own.to_string()).or(cluster_as.map(|number| number.to_string())),
            router_id: host.router_id().map(|id| id.to_string()),
            datastore: context.get::<Datastore>()?.spliced_access(context)?,
        })
    }

    fn container(&self, context: &mut HostContext<'_>, release: &Release) -> Option<Container> {
        let (cluster, identity) = (context.cluster(), self.identity(context, release)?);
        let addressing = context.get()?;
        let libnetwork = (var!("CALICO_LIBNETWORK_ENABLED"), self.has_libnetwork.to_string());
        let is_on_etcd = !context.get::<Datastore>()?.is_kubernetes();
        let kubeconfig = (self.node.has_api_access && is_on_etcd).then_some(Datastore::KUBECONFIG);
        let container = context
            .accept(self.node.container(cluster, release, addressing, identity))?
            .with_envs(release.has(Feature::LIBNETWORK).then_some(libnetwork))
            // The service that renews the CNI plugin's token works only in a pod.
            .with_envs(release.has(Feature::MANAGE_CNI_VARIABLE).then_some((var!("CALICO_MANAGE_CNI"), "false")))
            .with_envs(felix::variables(cluster, release, addressing, &self.node, Runner::Unit))
            .with_envs(kubeconfig.iter().map(|path| (var!("KUBECONFIG"), path.as_str())))
            .with_mounts(kubeconfig.map(covering))
            .with_mount(Mount::read_write(path!("/var/log/calico")))
            .with_mounts(self.has_libnetwork.then(|| Mount::read_write(path!("/run/docker/plugins"))))
            .with_mounts(cluster.get::<Ebpf>().map(|_| Mount::read_write(path!("/sys/fs/bpf")).existing()))
            .with_mounts(cluster.get::<Typha>().and_then(|typha| typha.client_mount(Runner::Unit)));
        // Felix attaches its connect-time load balancer to the root of the cgroups that it sees.
        Some(self.node.extend(if cluster.get::<Ebpf>().is_some() { container.in_host_cgroups() } else { container }))
    }
}

/// Makes a started unit a ready one, and has a stopped one tell Kubernetes.
fn watched(container: Container, release: &Release, has_bird: bool) -> Container {
    if !release.has(Feature::SHUTDOWN_COMMAND) {
        return container;
    }
    let health = Parameter::HealthEnabled;
    let stated = container.env().find(|(name, _)| Parameter::of_variable(name) == Some(health));
    let is_on = stated.map(|(_, value)| value.as_text().is_some_and(|text| text.eq_ignore_ascii_case("true")));
    let has_felix = is_on != Some(false) && container.env().all(|(name, _)| name.as_str() != "CALICO_DISABLE_FELIX");
    let run = |(program, arguments): NodeCommand| Command::new(program).with_arguments(arguments);
    let container = container.with_envs(health.variable().filter(|_| is_on.is_none()).map(|name| (name, "true")));
    let container = container.with_pre_stop(run(command::shutdown(release)));
    if has_felix || has_bird {
        container.with_readiness(run(command::started(release, has_felix, has_bird)))
    } else {
        container
    }
}

omittable!(CalicoNode);

impl Component for CalicoNode {
    const FACTS: Facts = Facts::role(&[
        Clause::needs(HOST_SERVICES, &NO_RUNTIME),
        Clause::provides_alone(CALICO_NODE, &TWICE),
        HAS_VERSION,
        HAS_DATASTORE,
        HAS_BACKEND,
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.publish(RunsNodeUnit { is_outside: self.is_outside, has_kubeconfig: self.node.has_kubeconfig() });
        if !self.is_unmanaged {
            publisher.publish(UsesKubeconfig::Node { on_etcd: self.node.has_api_access });
        }
        self.node.publish(publisher);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(release) = context.get::<Release>() else { return };
        if self.has_libnetwork {
            let is_known = context.accept(release.require(Feature::LIBNETWORK, "libnetwork")).is_some();
            if is_known && !release.has(Feature::LIBNETWORK_IN_IMAGE) {
                context.report(&NO_LIBNETWORK, "");
            }
        }
        if self.node.has_api_access {
            context.accept(release.require(Feature::TOKEN_RENEWAL, "a service account for calico-node's unit"));
        }
        let lacks_api = !self.node.has_kubeconfig() && !context.get().is_some_and(Datastore::is_kubernetes);
        if lacks_api && release.has(Feature::STARTUP_NEEDS_API) && context.get() != Some(&Backend::PolicyOnly) {
            context.report(&STARTUP_LOOPS, "");
        }
        check::settings(context, release, &self.node, Runner::Unit);
        for (family, method) in Family::BOTH.into_iter().zip(&self.node.autodetection) {
            if let Some(method) = method {
                detection::check(context, family, method, context.role_hosts().iter());
            }
        }
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let Some(release) = context.get::<Release>() else { return };
        if let Some(source) = &self.birdcl {
            let image = self.node.image(release).ok().map(|image| (image, path!("/bin/birdcl")));
            context.add_binary(
                Binary::new(path!("/usr/bin/birdcl"), source.clone()).published(Published { image, url: None }),
            );
        }
        if self.is_unmanaged {
            context.hand_over(unit!("calico-node.service"));
        } else if let Some(container) = self.container(context, release) {
            context.add_container(watched(container, release, context.get::<Bird>().is_some()));
        }
    }
}
