//! The settings that kube-controllers reads from the datastore.

use std::time::Duration;

use crate::calico::common::LogLevel;
use crate::calico::common::capability::{CONTROLLER, HAS_DATASTORE, needs, only};
use crate::calico::felix::Pattern;
use crate::calico::kinds::controllers::{
    self, Assignment, ControllersSpec, HostEndpoints, LoadBalancerController, NodeController, Reconciler,
};
use crate::calico::kinds::values::{LogSeverity, Period, Switch};
use crate::calico::release::Feature;
use crate::model::{Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::{Cidr, Label, Name, Selector};

rules! {
    NO_CONTROLLER = error(
        "settings-need-controller",
        "`ControllerSettings` are read only by kube-controllers",
        "add a field of type `PolicyController` to the cluster",
        "`kube-controllers/pkg/config/runconfig.go`",
    );
}

/// A cluster component with the settings of the [`PolicyController`](super::PolicyController): Calico's
/// KubeControllersConfiguration. It needs Calico 3.24 or later. A roll-out changes only the settings that are stated
/// here.
///
/// ```
/// use std::time::Duration;
///
/// use calico_dsl::prelude::*;
///
/// let settings = ControllerSettings::new().with_host_endpoints(true).with_leak_grace_period(Duration::from_secs(300));
/// ```
///
/// The KubeControllersConfiguration also holds the controller's own defaults, which a
/// [roll-out](crate::manual::rollouts) writes only when it creates the object. `healthChecks` has no setter, because
/// the pod's probes need it on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ControllerSettings(ControllersSpec);

impl ControllerSettings {
    fn node(&mut self) -> &mut NodeController {
        self.0.controllers.node.get_or_insert_default()
    }

    fn host_endpoints(&mut self) -> &mut HostEndpoints {
        self.node().host_endpoint.get_or_insert_default()
    }

    /// How much the controller logs.
    #[must_use]
    pub fn with_log_level(mut self, level: LogLevel) -> Self {
        self.0.log_severity_screen = Some(match level {
            LogLevel::Debug => LogSeverity::Debug,
            LogLevel::Info => LogSeverity::Info,
            LogLevel::Warning => LogSeverity::Warning,
            LogLevel::Error => LogSeverity::Error,
        });
        self
    }

    /// The port of its Prometheus metrics; 9094 by default, and 0 for none.
    #[must_use]
    pub fn with_metrics_port(mut self, port: u16) -> Self {
        self.0.prometheus_metrics_port = Some(port);
        self
    }

    /// The port on which the controller serves Go's profiles; by default it serves none.
    #[must_use]
    pub fn with_profile_port(mut self, port: u16) -> Self {
        self.0.debug_profile_port = Some(port);
        self
    }

    /// How often the controller compacts etcd; every ten minutes by default, and never for zero.
    #[must_use]
    pub fn with_compaction_period(mut self, period: Duration) -> Self {
        self.0.etcd_v3_compaction_period = Some(Period::of(period));
        self
    }

    /// How often, on etcd, it compares all policies, pods, namespaces and service accounts with Kubernetes' own; every
    /// five minutes by default.
    #[must_use]
    pub fn with_reconciler_period(mut self, period: Duration) -> Self {
        let all = &mut self.0.controllers;
        for one in [&mut all.policy, &mut all.workload_endpoint, &mut all.namespace, &mut all.service_account] {
            *one = Some(Reconciler { reconciler_period: Some(Period::of(period)) });
        }
        self
    }

    /// How long an address must be without a pod before it is released; 15 minutes by default. With zero, leaked
    /// addresses are never released.
    #[must_use]
    pub fn with_leak_grace_period(mut self, period: Duration) -> Self {
        self.node().leak_grace_period = Some(Period::of(period));
        self
    }

    /// Whether, on etcd, it copies the labels of Kubernetes' Nodes to Calico's; by default it does.
    #[must_use]
    pub fn with_label_sync(mut self, is_synced: bool) -> Self {
        self.node().sync_labels = Some(Switch::of(is_synced));
        self
    }

    /// Whether the controller makes host endpoints for the nodes, so that policy can select hosts; by default it makes
    /// none. They allow all traffic until a policy selects them.
    #[must_use]
    pub fn with_host_endpoints(mut self, is_automatic: bool) -> Self {
        self.host_endpoints().auto_create = Some(Switch::of(is_automatic));
        self
    }

    /// Whether those include one for all of a node's interfaces; by default they do. This needs Calico 3.30 or later.
    #[must_use]
    pub fn with_default_host_endpoint(mut self, is_made: bool) -> Self {
        self.host_endpoints().create_default_host_endpoint = Some(Switch::of(is_made));
        self
    }

    /// Adds a kind of host endpoint to make, and switches host endpoints on unless they were switched off. This needs
    /// Calico 3.30 or later.
    #[must_use]
    pub fn with_host_endpoint_template(mut self, template: HostEndpointTemplate) -> Self {
        self.host_endpoints().auto_create.get_or_insert(Switch::Enabled);
        self.host_endpoints().templates.get_or_insert_default().push(template.0);
        self
    }

    /// Whether only the Services that ask for it, by `loadBalancerClass: calico` or one of Calico's annotations, get an
    /// address from a [`LoadBalancerPool`](crate::calico::LoadBalancerPool). This needs Calico 3.30 or later.
    #[must_use]
    pub fn with_requested_services_only(mut self, is_on_request: bool) -> Self {
        let services = if is_on_request { Assignment::RequestedServicesOnly } else { Assignment::AllServices };
        self.0.controllers.load_balancer = Some(LoadBalancerController { assign_ips: Some(services) });
        self
    }
}

omittable!(ControllerSettings);

impl Component for ControllerSettings {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/controller-settings"),
        HAS_DATASTORE,
        needs(Feature::CONTROLLER_SETTINGS),
        Clause::needs(CONTROLLER, &NO_CONTROLLER),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.0.clone());
    }
}

/// A host endpoint that kube-controllers makes on each node, for some of the node's addresses or interfaces.
///
/// ```
/// use calico_dsl::calico::HostEndpointTemplate;
/// use calico_dsl::prelude::*;
///
/// let storage = HostEndpointTemplate::new(name!("storage")).with_range(cidr!("10.9.0.0/16")).with_label(label!("net=storage"));
/// let settings = ControllerSettings::new().with_host_endpoint_template(storage);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct HostEndpointTemplate(controllers::HostEndpointTemplate);

impl HostEndpointTemplate {
    /// A template whose endpoints have this in their names, after the node's. It needs a range or a pattern.
    pub fn new(name: Name) -> Self {
        Self(controllers::HostEndpointTemplate { generate_name: Some(name.to_string()), ..Default::default() })
    }

    /// The endpoint stands for the node's addresses in this range too.
    #[must_use]
    pub fn with_range(mut self, range: Cidr) -> Self {
        self.0.interface_cidrs.get_or_insert_default().push(range);
        self
    }

    /// Makes an endpoint for each interface whose name matches. This needs Calico 3.31 or later.
    #[must_use]
    pub fn with_interface_regex(mut self, pattern: Pattern) -> Self {
        self.0.interface_pattern = Some(pattern.to_string());
        self
    }

    /// Only the selected nodes get the endpoint.
    #[must_use]
    pub fn with_node_selector(mut self, nodes: Selector) -> Self {
        self.0.node_selector = Some(nodes);
        self
    }

    /// Gives the endpoint this label, beside those of its node.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.0.labels.get_or_insert_default().insert(label.key().to_owned(), label.value().to_owned());
        self
    }
}
