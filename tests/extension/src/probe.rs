//! A role component that reads the host, the datastore and a published value, and runs a container.

use calico_dsl::calico::{DATASTORE, Datastore};
use calico_dsl::format::container::Container;
use calico_dsl::format::systemd::Relation;
use calico_dsl::model::{Component, HostContext, Publisher};
use calico_dsl::rule::{Capability, Clause, Facts, Rule};
use calico_dsl::runtime::HOST_SERVICES;
use calico_dsl::value::Image;
use calico_dsl::{name, unit, var};

use crate::monitoring::{MONITORING, Monitoring};

pub(crate) const PROBE: Capability = Capability::role("calico-dsl-extension/probe");

const TWICE: Rule = Rule::error("probe-twice", "the role has two probes", "keep one `Probe`");
const NO_RUNTIME: Rule = Rule::error(
    "probe-needs-runtime",
    "the probe needs a container runtime",
    "add a field of type `Containerd`, `Docker` or `Podman`",
);
const NO_DATASTORE: Rule =
    Rule::error("probe-needs-datastore", "the probe has no datastore to watch", "add one to the cluster");
const NO_MONITORING: Rule = Rule::error(
    "probe-needs-monitoring",
    "nothing collects the probe's figures",
    "add a field of type `Monitoring` to the cluster",
);

/// A service that watches Calico's datastore from its host.
#[derive(Clone, Debug)]
pub struct Probe {
    image: Image,
}

impl Probe {
    /// The probe in this image.
    pub fn new(image: Image) -> Self {
        Self { image }
    }
}

impl Component for Probe {
    const FACTS: Facts = Facts::role(&[
        Clause::provides_alone(PROBE, &TWICE),
        Clause::needs(HOST_SERVICES, &NO_RUNTIME),
        Clause::needs(DATASTORE, &NO_DATASTORE),
        Clause::needs(MONITORING, &NO_MONITORING),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let (Some(datastore), Some(monitoring)) = (context.get::<Datastore>(), context.get::<Monitoring>()) else {
            return;
        };
        let Some(access) = datastore.access(context) else { return };
        let host = context.host();
        let container = Container::new(name!("datastore-probe"), self.image.clone())
            .on_host_network()
            .with_env(var!("NODENAME"), host.name().as_str())
            .with_env(var!("LISTEN"), monitoring.target(host).to_string())
            .with_envs(access.env())
            .with_mounts(access.mounts());
        // It listens on the host's address, which must be up.
        let online = unit!("network-online.target");
        context.add_container_with(container, |unit| {
            unit.with_relation(Relation::After, online.clone()).with_relation(Relation::Wants, online)
        });
    }
}
