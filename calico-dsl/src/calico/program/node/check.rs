//! Checks what a user sets on calico-node.

use super::autodetection::Autodetection;
use super::description::{NodeSettings, is_modelled, is_of_pool};
use super::felix;
use crate::calico::bgp::Routing;
use crate::calico::dataplane::Backend;
use crate::calico::datastore::Datastore;
use crate::calico::members::Runner;
use crate::calico::release::{Feature, Release};
use crate::format::container::VARIABLE_CLASH;
use crate::model::ClusterContext;
use crate::rule::rules;
use crate::value::Family;

rules! {
    BAD_SETTING = error(
        "node-bad-setting",
        "calico-node would not start with this setting",
        "correct the setting on `CalicoNode` or `SelfHosted`",
        "`node/pkg/lifecycle/startup/autodetection`",
    );
}

pub(crate) fn settings(context: &mut ClusterContext<'_>, release: &Release, settings: &NodeSettings, runner: Runner) {
    for (family, method) in Family::BOTH.into_iter().zip(&settings.autodetection) {
        let Some(method) = method else { continue };
        let needs_api = *method == Autodetection::KubernetesInternalIp;
        let lacks_api = needs_api
            && runner == Runner::Unit
            && !context.get().is_some_and(Datastore::is_kubernetes)
            && !settings.has_kubeconfig();
        if let Some(fault) = method.fault(family).or(lacks_api.then_some("needs access to the Kubernetes API")) {
            context.report(&BAD_SETTING, format_args!("the {family} detection method `{method}` {fault}"));
        }
        let in_unit = (needs_api && runner == Runner::Unit).then_some(Feature::START_UP_OUTSIDE_PODS);
        if let Some(feature) = in_unit.or(method.feature()) {
            context.accept(release.require(feature, format_args!("the detection method `{method}`")));
        }
    }
    let bgp_port =
        context.get().map(Routing::listen_port).filter(|_| context.get().copied().is_some_and(Backend::speaks_bgp));
    if settings.metrics_port.is_some_and(|port| port == 0 || Some(port) == bgp_port) {
        context.report(&BAD_SETTING, "the metrics port cannot be 0, or the one on which BIRD listens");
    }
    for (variable, _) in &settings.env {
        if is_of_pool(variable) {
            context.report(
                &VARIABLE_CLASH,
                format_args!("`{variable}` skips Calico's own checks, so declare an `IpPool`"),
            );
        } else if is_modelled(variable) {
            context.report(&VARIABLE_CLASH, format_args!("`{variable}` follows from the host and the cluster"));
        }
    }
    felix::check_environment(context, release, settings, runner);
}
