//! The policy controller: `kube-policy-controller` before Calico 2.6, `kube-controllers` from then on.

use super::pods;
use crate::calico::common::capability::{
    CNI_PLUGIN, CONTROLLER, HAS_DATASTORE, HAS_VERSION, OF_THE_INSTALLATION, only,
};
use crate::calico::common::claims::{CopiesFromKubernetes, PlacesPods, ReplacesImage, RunsController, UsesOperator};
use crate::calico::common::order::{NAMESPACE, Slot};
use crate::calico::dataplane::ApiServer;
use crate::calico::datastore::Datastore;
use crate::calico::release::{CalicoImage, Feature, KUBERNETES, Release, grants};
use crate::format::container::Container;
use crate::format::kubernetes::{Namespace, PodContainer, PodSettings, Probe, Resources, Workload, api, rbac};
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::{Image, Name, TaintEffect, Version};
use crate::{label, name, path, quantity, var};

rules! {
    NO_PLUGIN = error(
        "controller-needs-cni",
        "the policy controller is of no use without Calico's CNI plugin",
        "add a field of type `Cni` to a role, or `SelfHosted` to the cluster",
        "Policy applies only to pods that the plugin has connected",
    );
    API_GONE = error(
        "controller-api-gone",
        "Calico 2's controller reads NetworkPolicy from `extensions/v1beta1`, which Kubernetes 1.16 removed",
        "state Calico 3, or Kubernetes 1.15 or earlier",
        "Kubernetes' deprecated API migration guide",
    );
    API_MISSING = error(
        "controller-api-missing",
        "Calico 3's controller reads NetworkPolicy from `networking.k8s.io/v1`, which came with Kubernetes 1.7",
        "state Kubernetes 1.7 or later",
        "`kube-controllers/pkg/controllers/networkpolicy`",
    );
}

/// A cluster component that runs Calico's kube-controllers, which release the addresses of deleted nodes and pods, and on
/// etcd copy Kubernetes' policies there.
///
/// A cluster needs it on either datastore. On etcd, declaring it is also what switches network policy on in every CNI
/// file.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, controller: PolicyController }
///
/// let plan = Prod::builder().build().plan()?;
/// let mut objects = plan.manifests().iter().flat_map(Manifest::objects);
/// assert!(objects.any(|object| (object.kind(), object.name()) == ("Deployment", "calico-kube-controllers")));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// # Policy names from before Calico 3.32
///
/// From Calico 3.32, kube-controllers renames stored policies of the default tier, from `default.NAME` to `NAME`. It
/// first waits for a DaemonSet `calico-node` in its own namespace, and does none of its other work on nodes meanwhile.
/// So with units, or with the controller in another namespace, `23-calico-controller-settings.yaml` switches the
/// renaming off. A cluster that was installed with 3.32 or later has nothing to rename.
///
/// Policies that keep an old name are still enforced. Once every node runs 3.32 or later, rename them on etcd with
/// `calicoctl datastore migrate-policy-names`, which Calico has from 3.32.2. On the Kubernetes datastore, create a copy
/// of each under a new name, and then delete the old one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyController {
    image: Option<Image>,
    pub(crate) namespace: Name,
    pub(crate) pod: PodSettings,
}

impl Default for PolicyController {
    fn default() -> Self {
        Self { image: None, namespace: NAMESPACE, pod: PodSettings::new() }
    }
}

impl PolicyController {
    /// The controller's image, in place of the release's.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        Self { image: Some(image), ..self }
    }

    /// The controller's namespace, which is created; `kube-system` by default.
    #[must_use]
    pub fn with_namespace(self, namespace: Name) -> Self {
        Self { namespace, ..self }
    }

    /// The controller's resources, placement, pull secrets and extra variables.
    #[must_use]
    pub fn with_pod(self, pod: PodSettings) -> Self {
        Self { pod, ..self }
    }

    fn container(&self, context: &mut ClusterContext<'_>, release: &Release, name: Name) -> Option<Container> {
        let image = context.accept(release.image_or(self.image.as_ref(), CalicoImage::Controller))?;
        let datastore = context.get::<Datastore>()?;
        // Only an image that runs as root can read the host's own key.
        let on_host = datastore.host_file_access().filter(|_| !release.has(Feature::UNPRIVILEGED_CONTROLLER));
        let access = on_host.unwrap_or_else(|| datastore.pod_access(context, &self.namespace));
        let container = Container::new(name, image).with_envs(access.env()).with_mounts(access.mounts());
        // On etcd, pods get their network only once the controller has made their profiles.
        let needs_host =
            !datastore.is_kubernetes() || pods::api_server(context.cluster()).is_some_and(ApiServer::is_loopback);
        Some(if needs_host { container.on_host_network() } else { container })
    }

    fn replica_set(&self, container: Container) -> Workload {
        // It finds the API server through /etc/hosts, since cluster DNS needs the network that it provides.
        let container = container
            .with_env(var!("K8S_API"), "https://kubernetes.default")
            .with_env(var!("CONFIGURE_ETC_HOSTS"), "true");
        let resources = Resources::new()
            .with_cpu_request(quantity!("30m"))
            .with_cpu_limit(quantity!("100m"))
            .with_memory_request(quantity!("64M"))
            .with_memory_limit(quantity!("256M"));
        Workload::replica_set(self.namespace.clone(), PodContainer::from(container).with_resources(resources))
            .with_label(label!("k8s-app=calico-policy"))
            .with_label(label!("kubernetes.io/cluster-service=true"))
    }

    fn deployment(
        &self,
        context: &ClusterContext<'_>,
        release: &Release,
        datastore: &Datastore,
        container: Container,
    ) -> Workload {
        let mut controllers = if datastore.is_kubernetes() { vec!["node"] } else { release.line.controllers.to_vec() };
        controllers.extend(release.has(Feature::LOAD_BALANCER_CONTROLLER).then_some("loadbalancer"));
        let controllers = (!controllers.is_empty()).then(|| controllers.join(","));
        let has_secret = container.mounts().iter().any(|mount| mount.host_path().is_none());
        let container = container.with_envs(controllers.map(|list| (var!("ENABLED_CONTROLLERS"), list)));
        // The group is that of the image's user, who must read the Secret.
        let (container, group, [ready, live]) = if release.has(Feature::ONE_IMAGE) {
            let health = |kind| Probe::exec(&Release::PROGRAM, &["health", "--port=9440", kind]);
            let container = container.with_arguments(["component", "kube-controllers", "--health-port=9440"]);
            (container, 10001, ["--type=readiness", "--type=liveness"].map(health))
        } else {
            (container, 999, ["-r", "-l"].map(|flag| Probe::exec(&path!("/usr/bin/check-status"), &[flag])))
        };
        let mut container = PodContainer::from(pods::with_api_server(context.cluster(), container));
        if release.has(Feature::CONTROLLER_READINESS) {
            container = container.with_readiness(ready.with_period(10));
        }
        let minor = context.kubernetes_version().line().1;
        // Two at once would fight, and there is no leader election.
        let mut spec = api::WorkloadSpec { strategy: api::Strategy::of_type("Recreate"), ..Default::default() };
        let pod = &mut spec.template.spec;
        pod.node_selector =
            api::map([(if minor >= 14 { "kubernetes.io/os" } else { "beta.kubernetes.io/os" }, "linux")]);
        if release.has(Feature::CONTROLLER_LIVENESS) {
            container = container
                .with_liveness(live.with_period(10).with_initial_delay(10).with_timeout(10).with_failure_threshold(6));
            pod.priority_class_name = (minor >= 17).then_some(name!("system-cluster-critical"));
        }
        if release.has(Feature::RESTRICTED_PODS) {
            container = container.with_security(api::Security { run_as_non_root: true, ..Default::default() });
            if minor >= 19 {
                pod.security_context.seccomp_profile = api::SeccompProfile::RUNTIME_DEFAULT;
            }
        }
        pod.security_context.fs_group = (has_secret && release.has(Feature::UNPRIVILEGED_CONTROLLER)).then_some(group);
        Workload::deployment(self.namespace.clone(), container, 1).with_base(spec)
    }
}

/// A pod has the field from Kubernetes 1.6.
pub(crate) fn tolerations(release: &Release, kubernetes: Version) -> Vec<api::Toleration> {
    if kubernetes.line() < (1, 6) {
        return Vec::new();
    }
    let control_plane = |role| api::Toleration {
        key: format!("node-role.kubernetes.io/{role}"),
        effect: Some(TaintEffect::NoSchedule),
        ..Default::default()
    };
    let mut all = vec![api::Toleration::of_any_value("CriticalAddonsOnly", None), control_plane("master")];
    all.extend(
        (release.has(Feature::CONTROL_PLANE_TOLERATION) || kubernetes.line() >= (1, 20))
            .then(|| control_plane("control-plane")),
    );
    all
}

omittable!(PolicyController);

impl Component for PolicyController {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/PolicyController"),
        Clause::provides(CONTROLLER),
        OF_THE_INSTALLATION,
        HAS_VERSION,
        HAS_DATASTORE,
        Clause::needs(CNI_PLUGIN, &NO_PLUGIN),
        Clause::refuses(KUBERNETES.since(1, 16), &API_GONE).when(Feature::V3_API.earlier_lines()),
        Clause::refuses(KUBERNETES.before(1, 7), &API_MISSING).when(Feature::V3_API.later_lines()),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.claim(self.clone());
        ReplacesImage::claim(publisher, CalicoImage::Controller, self.image.as_ref());
        publisher.publish(CopiesFromKubernetes);
        publisher.publish(RunsController(self.namespace.clone()));
        publisher.publish(PlacesPods(self.pod.clone()));
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let (Some(release), Some(datastore)) = (context.get::<Release>(), context.get::<Datastore>()) else { return };
        if context.get::<UsesOperator>().is_some() {
            return;
        }
        let (kubernetes, is_go) = (context.kubernetes_version(), release.has(Feature::GO_CONTROLLER));
        let name = if is_go { name!("calico-kube-controllers") } else { name!("calico-policy-controller") };
        let Some(container) = self.container(context, release, name.clone()) else { return };
        let workload =
            if is_go { self.deployment(context, release, datastore, container) } else { self.replica_set(container) };
        let workload = workload
            .with_tolerations(tolerations(release, kubernetes))
            .with_service_account(name.clone())
            .with_pod(pods::settings(context.cluster(), &self.pod));
        let Some(object) = context.accept(workload.object(kubernetes)) else { return };

        if !["kube-system", "default"].contains(&self.namespace.as_str()) {
            context.add_manifest(Slot::Namespace.manifest([Namespace::new(self.namespace.clone()).unchecked()]));
        }
        let mut grants = grants::controller(release, datastore.is_kubernetes());
        if !datastore.is_kubernetes() && release.has(Feature::NATIVE_V3_CRDS) {
            // It watches for a definition on etcd too, where upstream's role leaves it to log a refusal for ever.
            grants.push(rbac::Grant::new(
                &["apiextensions.k8s.io"],
                &["customresourcedefinitions"],
                &["list", "watch"],
            ));
        }
        context.add_manifest(Slot::ControllerAccess.manifest(rbac::account(
            name.as_str(),
            &self.namespace,
            &grants,
            kubernetes,
        )));
        context.add_manifest(
            Slot::Controller.manifest([object].into_iter().chain(workload.disruption_budget(kubernetes))),
        );
    }
}
