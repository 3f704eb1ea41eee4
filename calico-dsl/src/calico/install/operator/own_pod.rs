//! The operator's own pod, as a patch on the Deployment in upstream's manifest.

use super::rules::CANNOT;
use crate::calico::common::order::OPERATOR_NAMESPACE;
use crate::calico::kinds::installation::SecretName;
use crate::format::container::Container;
use crate::format::kubernetes::api::{self, is_unset};
use crate::format::kubernetes::{Object, PodSettings, Workload};
use crate::model::ClusterContext;
use crate::name;
use crate::value::{Image, Name};

/// That of the Deployment, and of its container.
pub(crate) const NAME: Name = name!("tigera-operator");

/// The variables that upstream's manifest gives the container.
pub(crate) const VARIABLES: [&str; 4] =
    ["OPERATOR_NAME", "POD_NAME", "TIGERA_OPERATOR_INIT_IMAGE_VERSION", "WATCH_NAMESPACE"];

pub(super) fn patch(
    context: &mut ClusterContext<'_>,
    settings: &PodSettings,
    image: &Image,
    secrets: Option<&[SecretName]>,
) -> Object {
    for (variable, _) in settings.env().iter().filter(|(it, _)| VARIABLES.contains(&it.as_str())) {
        context.report(&CANNOT, format_args!("a second variable `{variable}` for its own pod"));
    }
    let shared = secrets.into_iter().flatten().filter(|it| !settings.pull_secrets.contains(&it.name));
    let settings = shared.map(|it| it.name.clone()).fold(settings.clone(), PodSettings::with_pull_secret);
    let workload = Workload::deployment(OPERATOR_NAMESPACE, Container::new(NAME, image.clone()), 1);
    let whole = context.accept(workload.with_pod(settings).spec(context.kubernetes_version())).unwrap_or_default();
    if !is_unset(&whole.strategy) {
        context.report(&CANNOT, "an update strategy for its own pod");
    }
    let api::PodTemplate { mut metadata, spec: mut pod } = whole.template;
    metadata.labels.remove("k8s-app");
    // A server-side apply replaces each of these two as a whole.
    pod.tolerations.clear();
    if !pod.node_selector.is_empty() {
        pod.node_selector.entry("kubernetes.io/os".to_owned()).or_insert_with(|| "linux".to_owned());
    }
    let stated = |api::Container { name, image, env, resources, .. }| api::Container {
        name,
        image,
        env,
        resources,
        ..Default::default()
    };
    pod.containers = pod.containers.into_iter().map(stated).collect();
    let spec = api::WorkloadSpec { template: api::PodTemplate { metadata, spec: pod }, ..Default::default() };
    Object::typed("apps/v1", "Deployment", api::Metadata::new(NAME, Some(&OPERATOR_NAMESPACE)), api::Body { spec })
}
