//! Container runtimes.
//!
//! Running host services and running pods are two jobs. Podman can do the first and CRI-O the second;
//! containerd and Docker do both. A role has at most one runtime for each job.
//!
#![doc = include_str!("../doc/runtime.md")]

use crate::format::container::Launcher;
use crate::model::{Component, HostContext, Publisher, omittable};
use crate::rule::{Capability, Clause, Facts, rules};
use crate::value::{AbsolutePath, UnitName};
use crate::{path, unit};

/// The role can run containers as systemd services, through a [`Launcher`].
pub const HOST_SERVICES: Capability = Capability::role("calico-dsl/host-services");

/// The role can run the kubelet's pods.
pub const PODS: Capability = Capability::role("calico-dsl/pods");

/// The role's runtime is Docker, for a component that needs that very one.
pub const DOCKER: Capability = Capability::role("calico-dsl/docker");

/// The role's services run through ctr.
pub(crate) const CTR: Capability = Capability::role("calico-dsl/ctr");

rules! {
    TWO_FOR_SERVICES = error(
        "two-service-runtimes",
        "the role has two runtimes for host services",
        "keep one of `Containerd`, `Docker` and `Podman`, or choose per host with an enum",
        "A unit has one start command",
    );
    TWO_FOR_PODS = error(
        "two-pod-runtimes",
        "the role has two runtimes for pods",
        "keep one of `Containerd`, `Docker` and `CriO`",
        "The kubelet takes one `containerRuntimeEndpoint`",
    );
}

/// What the kubelet needs to know of the runtime that runs its pods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PodRuntime {
    /// The CRI socket. Docker's is that of cri-dockerd.
    pub socket: AbsolutePath,
    /// The runtime's own service.
    pub service: UnitName,
    /// Docker's data directory; `None` for the other runtimes.
    pub docker_directory: Option<AbsolutePath>,
}

const RUNS_SERVICES: Clause = Clause::provides_alone(HOST_SERVICES, &TWO_FOR_SERVICES);
const RUNS_PODS: Clause = Clause::provides_alone(PODS, &TWO_FOR_PODS);

/// A role's component that says that its hosts have containerd, which the plan does not install. Services such as
/// calico-node run through `ctr`, and the kubelet's pods through containerd's CRI plugin.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, node: CalicoNode }
///
/// let worker = Worker::builder().runtime(Containerd::new().with_program(path!("/usr/local/bin/ctr"))).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Containerd {
    launcher: Launcher,
}

impl Default for Containerd {
    fn default() -> Self {
        Self { launcher: Launcher::ctr() }
    }
}

impl Containerd {
    /// Where `ctr` is installed; `/usr/bin/ctr` by default.
    #[must_use]
    pub fn with_program(self, program: AbsolutePath) -> Self {
        Self { launcher: self.launcher.with_program(program) }
    }

    /// The directory that `config_path` names in containerd's configuration, with a `hosts.toml` for each registry
    /// that has a mirror, a private authority or a login; `/etc/containerd/certs.d` by default. It need not exist.
    #[must_use]
    pub fn with_hosts_directory(self, directory: AbsolutePath) -> Self {
        Self { launcher: self.launcher.with_hosts_directory(directory) }
    }
}

omittable!(Containerd);

impl Component for Containerd {
    const FACTS: Facts = Facts::role(&[RUNS_SERVICES, RUNS_PODS, Clause::provides(CTR)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.launcher.clone());
        publisher.publish(PodRuntime {
            socket: path!("/run/containerd/containerd.sock"),
            service: unit!("containerd.service"),
            docker_directory: None,
        });
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        context.add_prerequisite(unit!("containerd.service"));
    }
}

/// A role's component that says that its hosts have Docker, which the plan does not install. Services such as
/// calico-node run through `docker`. From Kubernetes 1.24 the kubelet's pods need cri-dockerd.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Docker, node: CalicoNode }
///
/// let worker = Worker::builder().runtime(Docker::new().with_data_directory(path!("/srv/docker"))).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Docker {
    launcher: Launcher,
    directory: AbsolutePath,
}

impl Default for Docker {
    fn default() -> Self {
        Self { launcher: Launcher::docker(), directory: path!("/var/lib/docker") }
    }
}

impl Docker {
    /// Where `docker` is installed; `/usr/bin/docker` by default.
    #[must_use]
    pub fn with_program(self, program: AbsolutePath) -> Self {
        Self { launcher: self.launcher.with_program(program), ..self }
    }

    /// Where the daemon keeps its data; `/var/lib/docker` by default.
    #[must_use]
    pub fn with_data_directory(self, directory: AbsolutePath) -> Self {
        Self { directory, ..self }
    }
}

omittable!(Docker);

impl Component for Docker {
    const FACTS: Facts = Facts::role(&[RUNS_SERVICES, RUNS_PODS, Clause::provides(DOCKER)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.launcher.clone());
        let docker_directory = Some(self.directory.clone());
        publisher.publish(PodRuntime {
            socket: path!("/run/cri-dockerd.sock"),
            service: unit!("docker.service"),
            docker_directory,
        });
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        context.add_prerequisite(unit!("docker.service"));
    }
}

/// A role's component that says that its hosts have Podman, which the plan does not install. Podman runs services such
/// as calico-node, but not the kubelet's pods.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Router { runtime: Podman, node: CalicoNode }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Podman {
    launcher: Launcher,
}

impl Default for Podman {
    fn default() -> Self {
        Self { launcher: Launcher::podman() }
    }
}

impl Podman {
    /// Where `podman` is installed; `/usr/bin/podman` by default.
    #[must_use]
    pub fn with_program(self, program: AbsolutePath) -> Self {
        Self { launcher: self.launcher.with_program(program) }
    }
}

omittable!(Podman);

impl Component for Podman {
    const FACTS: Facts = Facts::role(&[RUNS_SERVICES]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.launcher.clone());
    }
}

/// A role's component that says that its hosts have CRI-O, which the plan does not install. CRI-O runs the kubelet's
/// pods but no services, so a role with calico-node also needs [`Podman`].
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { pods: CriO, services: Podman, kubelet: Kubelet, node: CalicoNode, cni: Cni }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CriO {}

omittable!(CriO);

impl Component for CriO {
    const FACTS: Facts = Facts::role(&[RUNS_PODS]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(PodRuntime {
            socket: path!("/var/run/crio/crio.sock"),
            service: unit!("crio.service"),
            docker_directory: None,
        });
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        context.add_prerequisite(unit!("crio.service"));
    }
}
