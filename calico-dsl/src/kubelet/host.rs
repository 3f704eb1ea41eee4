//! The kubelet as a program on the host.

use std::time::Duration;

use serde::Serialize;

use super::invocation::{CLIENT_CA, Invocation, KUBECONFIG};
use super::options::Table;
use super::service::{self, IS_THE_KUBELET, NEEDS_RUNTIME, SERVICE, Start, WANTS_DNS};
use super::settings::{KubeletSettings, setters};
use crate::format::systemd::{Phase, Relation, Restart, ServiceUnit};
use crate::format::{Command, Data};
use crate::model::{
    Binary, BinarySource, Component, Document, File, HostContext, HostPath, KubeletKubeconfig, Need, Published,
    Publisher, omittable,
};
use crate::rule::{Clause, Facts, VersionRange, rules};
use crate::runtime::PodRuntime;
use crate::value::{AbsolutePath, Product};
use crate::{path, unit};

rules! {
    UNSUPPORTED = error(
        "kubelet-version",
        "the kubelet of this Kubernetes release is not supported",
        "state 1.8 to 1.12, or 1.22 or later",
        "The releases whose flags and configuration are known",
    );
}

/// systemd reads this in place of the file of the same name that kubeadm's package has under `/usr/lib`.
const KUBEADM_DROP_IN: AbsolutePath = path!("/etc/systemd/system/kubelet.service.d/10-kubeadm.conf");

/// A role's component that runs the kubelet as the systemd unit `kubelet.service`, for Kubernetes 1.8 to 1.12, and 1.22
/// and later. Leave it out where kubeadm or another tool manages the kubelet.
///
/// The node's name, addresses and labels come from the [`Host`](crate::Host), the CRI endpoint from the role's runtime,
/// and DNS from the cluster's [`ClusterDns`](super::ClusterDns). [The module's page](crate::kubelet) lists the
/// defaults.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, kubelet: Kubelet }
///
/// let kubelet = Kubelet::new().with_max_pods(200).with_config("shutdownGracePeriod", "30s");
/// let worker = Worker::builder().kubelet(kubelet).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kubelet {
    settings: KubeletSettings,
    program: AbsolutePath,
    source: BinarySource,
}

impl Default for Kubelet {
    fn default() -> Self {
        Self {
            settings: KubeletSettings::default(),
            program: path!("/usr/local/bin/kubelet"),
            source: BinarySource::default(),
        }
    }
}

impl Kubelet {
    /// Where the program is; `/usr/local/bin/kubelet` by default.
    #[must_use]
    pub fn with_program(self, program: AbsolutePath) -> Self {
        Self { program, ..self }
    }

    /// Where the program comes from. Up to Kubernetes 1.12 it is by default copied out of the hyperkube image. Later
    /// releases have no image, so by default something else installs it.
    #[must_use]
    pub fn with_source(self, source: BinarySource) -> Self {
        Self { source, ..self }
    }

    /// Sets a field of the `KubeletConfiguration` that has no setter, such as `evictionHard` or
    /// `authentication.webhook.enabled`. Only from Kubernetes 1.22.
    ///
    /// `plan()` refuses a field that the release lacks, a value of the wrong type, and a field that has a setter.
    #[must_use]
    pub fn with_config(mut self, field: impl Into<String>, value: impl Serialize) -> Self {
        self.settings.extras.push((Table::Fields, field.into(), Data::new(value)));
        self
    }

    setters!();

    fn publish_needs(&self, publisher: &mut Publisher<'_>) {
        let settings = &self.settings;
        let or_below =
            |stated: &Option<AbsolutePath>, name| stated.clone().or_else(|| settings.directory.join(name).ok());
        let mut file =
            |path: Option<HostPath>, fix| path.into_iter().for_each(|path| publisher.publish(Need::File { path, fix }));
        let kubeconfig = or_below(&settings.kubeconfig, KUBECONFIG);
        // A bootstrap kubeconfig is deleted once it has been used, so its absence says nothing.
        let fixed = kubeconfig.clone().filter(|_| settings.bootstrap_kubeconfig.is_none());
        file(
            fixed.map(Into::into),
            "join the host to the cluster first, or name another with `Kubelet::with_kubeconfig`",
        );
        let authority = or_below(&settings.client_ca, CLIENT_CA);
        file(authority.map(Into::into), "put the cluster's CA there, or name another with `Kubelet::with_client_ca`");
        for path in settings.serving_certificate.iter().flatten() {
            file(Some(path.clone()), "put it there, or name another with `Kubelet::with_serving_certificate`");
        }
        kubeconfig.into_iter().for_each(|path| publisher.publish(KubeletKubeconfig(path)));
        let fix =
            "its `ExecStart` would replace the planned kubelet's, so move it away or take `Kubelet` out of the role";
        publisher.publish(Need::Unclaimed { path: KUBEADM_DROP_IN, fix });
    }

    fn binary(&self, is_current: bool, context: &mut HostContext<'_>) -> Binary {
        let (version, architecture) = (context.kubernetes_version(), context.architecture());
        let url =
            context.accept(format!("https://dl.k8s.io/release/v{version}/bin/linux/{architecture}/kubelet").parse());
        // hyperkube acts as the program that it is named after.
        let is_named = self.program.components().next_back() == Some("kubelet");
        let image = if is_current || !is_named { None } else { service::hyperkube(context) };
        let published = Published { image: image.map(|image| (image, path!("/hyperkube"))), url };
        Binary::new(self.program.clone(), self.source.clone()).published(published).restarting(SERVICE)
    }
}

omittable!(Kubelet);

const KUBERNETES: VersionRange = VersionRange::of(Product::Kubernetes);

impl Component for Kubelet {
    const FACTS: Facts = Facts::role(&[
        IS_THE_KUBELET,
        NEEDS_RUNTIME,
        WANTS_DNS,
        Clause::refuses(KUBERNETES.before(1, 8), &UNSUPPORTED),
        Clause::refuses(KUBERNETES.since(1, 13).before(1, 22), &UNSUPPORTED),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        service::publish(&self.settings, publisher);
        publisher.publish(crate::calico::RegistersLabels(self.settings.labels.clone()));
        publisher.publish(crate::calico::AdmitsPods(self.settings.max_pods));
        if super::invocation::is_current(publisher.kubernetes_version()) {
            self.publish_needs(publisher);
        }
    }

    fn plan_cluster(&self, context: &mut crate::model::ClusterContext<'_>) {
        super::labels::check_hosts(context);
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let Some(runtime) = context.get::<PodRuntime>() else { return };
        let invocation = Invocation::new(&self.settings, runtime, context);
        let binary = self.binary(invocation.is_current(), context);
        context.add_binary(binary);
        let Some(start) = Start::add_file(&self.settings, &invocation, context) else { return };
        let unit = ServiceUnit::new(SERVICE)
            // The kubelet looks for its address among the interfaces.
            .with_relation(Relation::After, unit!("network-online.target"))
            .with_relation(Relation::Wants, unit!("network-online.target"))
            .with_command(Phase::Start, Command::new(self.program.clone()).with_arguments(start.arguments.clone()))
            .with_restart(Restart::Always, Duration::from_secs(10));
        let unit = match invocation.resolver_link() {
            Some(command) => unit.with_command(Phase::StartPre, command),
            None => unit,
        };
        if invocation.is_current() {
            let text = "# Written by calico-dsl. It hides kubeadm's file of this name, whose ExecStart would replace the unit's.\n";
            context.add_file(File::new(KUBEADM_DROP_IN, Document::Text(text.to_owned())).restarting(SERVICE));
        }
        start.add_service(unit, &self.settings, runtime, context);
    }
}
