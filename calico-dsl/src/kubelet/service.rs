//! What `kubelet.service` is like however the kubelet is started: its needs, its ordering and its files.

use super::dns::{self, CLUSTER_DNS};
use super::invocation::{Invocation, has_dockershim};
use super::settings::KubeletSettings;
use crate::format::Argument;
use crate::format::systemd::{EnvironmentFile, Relation, ServiceUnit};
use crate::model::{Document, File, HostContext, KubeletPorts, Publisher, ReadsStaticPods};
use crate::rule::{Capability, Clause, rules};
use crate::runtime::{PODS, PodRuntime};
use crate::value::{AbsolutePath, Image, UnitName, Variable};
use crate::{name, unit, url, var};

rules! {
    NO_RUNTIME = error(
        "kubelet-needs-runtime",
        "the kubelet needs a runtime for its pods",
        "add a field of type `Containerd`, `CriO` or `Docker`",
        "The kubelet exits when it cannot reach a runtime; Podman does not speak CRI",
    );
    TWICE = error(
        "two-kubelets",
        "the role has two kubelets",
        "keep one `Kubelet` or `RktKubelet`",
        "Both are `kubelet.service`, on port 10250",
    );
}

const KUBELET: Capability = Capability::role("calico-dsl/kubelet");

pub(super) const IS_THE_KUBELET: Clause = Clause::provides_alone(KUBELET, &TWICE);
pub(super) const NEEDS_RUNTIME: Clause = Clause::needs(PODS, &NO_RUNTIME);
pub(super) const WANTS_DNS: Clause = Clause::needs(CLUSTER_DNS, &dns::MISSING);

pub(super) const SERVICE: UnitName = unit!("kubelet.service");

/// The variables of `kubelet.env`, under Kubespray's names, with their flags. `KUBELET_ARGS` takes the rest.
const VARIABLES: [(Variable, &[&str]); 9] = [
    (var!("KUBE_LOGTOSTDERR"), &["logtostderr"]),
    (var!("KUBE_LOG_LEVEL"), &["v"]),
    (var!("KUBELET_ADDRESS"), &["address", "node-ip"]),
    (var!("KUBELET_HOSTNAME"), &["hostname-override"]),
    (var!("KUBE_ALLOW_PRIV"), &["allow-privileged"]),
    (var!("KUBELET_ARGS"), &[]),
    (var!("KUBELET_NETWORK_PLUGIN"), &["network-plugin", "cni-conf-dir", "cni-bin-dir", "hairpin-mode"]),
    (var!("KUBELET_VOLUME_PLUGIN"), &["volume-plugin-dir"]),
    (var!("KUBELET_CLOUDPROVIDER"), &["cloud-provider", "cloud-config"]),
];

/// Tells other components where the kubelet looks for static pods, and which ports it takes.
pub(super) fn publish(settings: &KubeletSettings, publisher: &mut Publisher<'_>) {
    let stated = |names: &[&str]| {
        let (.., value) = settings.extras.iter().find(|(_, name, _)| names.contains(&name.as_str()))?;
        let value = value.as_ref().ok()?;
        value.get("").or_else(|| value.get::<String>("")?.parse().ok())
    };
    publisher.publish(KubeletPorts {
        api: stated(&["port"]).unwrap_or(KubeletPorts::USUAL.api),
        health: stated(&["healthzPort", "healthz-port"]).unwrap_or(KubeletPorts::USUAL.health),
    });
    settings
        .directory
        .join("manifests")
        .into_iter()
        .for_each(|directory| publisher.publish(ReadsStaticPods(directory)));
}

/// The release's image with all of Kubernetes in it, as there was up to 1.18.
pub(super) fn hyperkube(context: &mut HostContext<'_>) -> Option<Image> {
    let repository = format!("hyperkube-{}", context.architecture());
    context.accept(Image::release("gcr.io/google-containers", &repository, context.kubernetes_version()))
}

/// The file that holds the kubelet's settings, and the arguments that go with it.
pub(super) struct Start {
    pub arguments: Vec<Argument>,
    environment_file: Option<AbsolutePath>,
}

impl Start {
    /// Adds the configuration file, or up to Kubernetes 1.12 the environment file.
    pub fn add_file(
        settings: &KubeletSettings,
        invocation: &Invocation<'_>,
        context: &mut HostContext<'_>,
    ) -> Option<Self> {
        let name = if invocation.is_current() { "kubelet-config.yaml" } else { "kubelet.env" };
        let path = context.accept(settings.directory.join(name))?;
        if invocation.is_current() {
            let flags = invocation.flags().map(|(_, argument)| argument);
            let arguments = std::iter::once(format!("--config={path}")).chain(flags).map(Argument::from).collect();
            context.add_file(File::new(path, Document::Yaml(invocation.configuration())).restarting(SERVICE));
            return Some(Self { arguments, environment_file: None });
        }
        let is_listed = |flag: &str| VARIABLES.iter().any(|(_, flags)| flags.contains(&flag));
        let (mut file, mut arguments) = (EnvironmentFile::new(), Vec::new());
        for (variable, own) in VARIABLES {
            let flags = invocation.flags().filter(|(flag, _)| own.contains(flag) || own.is_empty() && !is_listed(flag));
            file = file.with_words(variable.clone(), flags.map(|(_, argument)| argument));
            arguments.push(Argument::words(variable));
        }
        let file = file.with_env(var!("PATH"), "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin");
        context.add_file(File::new(path.clone(), Document::Environment(file)));
        Some(Self { arguments, environment_file: Some(path) })
    }

    /// Completes a unit that starts the kubelet with [`arguments`](Self::arguments), and adds it.
    pub fn add_service(
        self,
        unit: ServiceUnit,
        settings: &KubeletSettings,
        runtime: &PodRuntime,
        context: &mut HostContext<'_>,
    ) {
        let needs_shim = runtime.docker_directory.is_some() && !has_dockershim(context.kubernetes_version());
        let mut unit = unit
            .with_description("Kubernetes Kubelet Server")
            .with_documentation(url!("https://github.com/kubernetes/kubernetes"))
            .with_relation(Relation::WantedBy, unit!("multi-user.target"));
        // With `Requires=`, stopping the runtime would leave the kubelet stopped after the runtime is back.
        for service in std::iter::once(runtime.service.clone()).chain(needs_shim.then_some(unit!("cri-docker.service")))
        {
            unit = unit.with_relation(Relation::After, service.clone()).with_relation(Relation::Wants, service.clone());
            context.add_prerequisite(service);
        }
        context.add_service(self.environment_file.into_iter().fold(unit, ServiceUnit::with_environment_file));
        if let Some((proxy, except)) = &settings.proxy {
            let variables = ServiceUnit::new(SERVICE)
                .with_env(var!("HTTP_PROXY"), proxy.as_str())
                .with_env(var!("HTTPS_PROXY"), proxy.as_str())
                .with_env(var!("NO_PROXY"), except.join(","));
            context.add_drop_in(variables.into_drop_in(name!("http-proxy")));
        }
    }
}
