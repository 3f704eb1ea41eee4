//! Services through which Prometheus finds the metrics of Calico's pods.

use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION, OF_THE_INSTALLATION, needs, only};
use crate::calico::common::claims::{RunsController, UsesOperator};
use crate::calico::common::order::{NAMESPACE, OPERATED_NAMESPACE, Slot, privileged_namespace};
use crate::calico::felix::Parameter;
use crate::calico::install::daemon_set::SelfHosted;
use crate::calico::program::Typha;
use crate::calico::release::Feature;
use crate::format::container::Port;
use crate::format::kubernetes::{Object, Service, api};
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Component, Manifest, Publisher, omittable};
use crate::name;
use crate::rule::{Facts, rules};
use crate::value::Name;

rules! {
    NOTHING = refusal(
        "metrics-none-served",
        "none of Calico's pods serves metrics, so there is no Service to make",
        "call `with_metrics_port` on `SelfHosted` or `Typha`, or add a `PolicyController`",
        "A Service selects pods, so it cannot stand for calico-node in a unit",
    );
}

/// A headless Service, named `<workload>-metrics`, for each of Calico's workloads that serves Prometheus metrics.
///
/// The DaemonSet and Typha serve them once they have a metrics port. The controller does by default, on port 9094.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Site { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, metrics: MetricsServices }
///
/// let plan = Site::builder().calico(SelfHosted::new().with_metrics_port(9091)).build().plan()?;
/// let mut objects = plan.manifests().iter().flat_map(Manifest::objects);
/// assert!(objects.any(|object| (object.kind(), object.name()) == ("Service", "calico-node-metrics")));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// | Service | Exists with | Port |
/// |---|---|---|
/// | `calico-node-metrics` | `SelfHosted::with_metrics_port`, or metrics switched on in `Felix` | the one that you set |
/// | `calico-typha-metrics` | `Typha::with_metrics_port` | the one that you set |
/// | `calico-kube-controllers-metrics` | `PolicyController` | 9094, or `ControllerSettings::with_metrics_port` |
///
/// A calico-node that runs from a systemd unit is not a pod and gets no Service, so have Prometheus scrape the host's
/// address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MetricsServices {}

omittable!(MetricsServices);

impl Component for MetricsServices {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/metrics-services"),
        HAS_VERSION,
        HAS_DATASTORE,
        needs(Feature::TOKEN_RENEWAL),
        OF_THE_INSTALLATION,
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(Self {});
    }
}

pub(crate) fn add(context: &mut ClusterContext<'_>) {
    let (cluster, Some(claim)) = (context.cluster(), context.get::<Claim<MetricsServices>>()) else { return };
    let node = cluster.get::<SelfHosted>().and_then(|it| it.node.metrics_port.or(Parameter::metrics_port(cluster)));
    if cluster.get::<UsesOperator>().is_some() {
        // The operator makes Typha's and the controller's Services itself.
        let service = node.map(|port| service(name!("calico-node"), &OPERATED_NAMESPACE, port));
        context.add_manifest(Slot::Namespace.manifest(node.map(|_| privileged_namespace(&OPERATED_NAMESPACE))));
        return context.add_manifest(Slot::Metrics.manifest(service));
    }
    let typha = cluster.get::<Typha>().and_then(|typha| typha.metrics_port);
    let controller = cluster.get().zip(controller_port(context.manifests()));
    let services = [
        node.map(|port| service(name!("calico-node"), &NAMESPACE, port)),
        typha.map(|port| service(name!("calico-typha"), &NAMESPACE, port)),
        controller.map(|(RunsController(namespace), port)| service(name!("calico-kube-controllers"), namespace, port)),
    ];
    if services.iter().all(Option::is_none) {
        context.in_field(claim.field, |context| context.report(&NOTHING, ""));
    }
    context.add_manifest(Slot::Metrics.manifest(services.into_iter().flatten()));
}

/// Port 0 switches the controller's metrics off.
fn controller_port(manifests: &[Manifest]) -> Option<u16> {
    let mut settings =
        manifests.iter().flat_map(Manifest::objects).filter(|object| object.kind() == "KubeControllersConfiguration");
    let stated = settings.find_map(|object| object.data().get("/spec/prometheusMetricsPort"));
    Some(stated.unwrap_or(9094)).filter(|port| *port != 0)
}

fn service(workload: Name, namespace: &Name, port: u16) -> Object {
    let name = workload.with_suffix("-metrics");
    let service = Service::selecting(namespace.clone(), name, api::map([("k8s-app", workload)]));
    service.headless().with_port_to(Port::tcp(port).with_name(name!("metrics")), port).unchecked()
}
