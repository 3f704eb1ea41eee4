//! A cluster part that publishes a value and adds a manifest.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use calico_dsl::format::kubernetes::Object;
use calico_dsl::model::{ClusterContext, Component, Manifest, Omittable, Publisher};
use calico_dsl::rule::{Capability, Clause, Facts, Rule, VersionRange};
use calico_dsl::value::Product;
use calico_dsl::{Host, name};
use serde_json::json;

use crate::probe::{PROBE, Probe};

pub(crate) const MONITORING: Capability = Capability::cluster("calico-dsl-extension/monitoring");

const TWICE: Rule = Rule::error("monitoring-twice", "the cluster is monitored twice", "keep one `Monitoring`");
const TOO_OLD: Rule =
    Rule::error("monitoring-too-old", "monitoring is not supported on this Kubernetes", "state 1.28 or later");
const IDLE: Rule = Rule::warning("monitoring-idle", "no host is monitored", "add a field of type `Probe` to a role");
const KUBELETS_PORT: Rule =
    Rule::error("monitoring-port-taken", "the kubelet listens on the probes' port", "choose another port");

/// The port on which all probes listen, and the ConfigMap `probe-targets`, which lists them.
#[derive(Clone, Debug)]
pub struct Monitoring {
    port: u16,
}

impl Default for Monitoring {
    fn default() -> Self {
        Self { port: 9321 }
    }
}

impl Monitoring {
    /// The probes' port; 9321 by default.
    #[must_use]
    pub fn with_port(self, port: u16) -> Self {
        Self { port }
    }

    pub(crate) fn target(&self, host: &Host) -> SocketAddr {
        SocketAddr::new(host.address(), self.port)
    }
}

impl Omittable for Monitoring {}

impl Component for Monitoring {
    const FACTS: Facts = Facts::cluster(&[
        Clause::provides_alone(MONITORING, &TWICE),
        Clause::refuses(VersionRange::of(Product::Kubernetes).before(1, 28), &TOO_OLD),
        Clause::needs(PROBE, &IDLE),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        if self.port == 10250 {
            return context.report(&KUBELETS_PORT, self.port);
        }
        let targets: BTreeMap<_, _> =
            context.hosts_with::<Probe>().map(|(host, _)| (host.name(), self.target(host))).collect();
        let map = Object::new(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": "probe-targets", "namespace": "kube-system" },
            "data": targets,
        }));
        if let Some(map) = context.accept(map) {
            context.add_manifest(Manifest::new(name!("probe-targets"), [map]));
        }
    }
}
