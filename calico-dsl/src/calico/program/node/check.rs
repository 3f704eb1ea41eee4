//! Checks what a user sets on calico-node.

use super::autodetection::Autodetection;
use super::description::{NodeSettings, is_modelled, is_of_pool};
use super::felix;
use crate::calico::bgp::Routing;
use crate::calico::dataplane::Backend;
use crate::calico::datastore::Datastore;
use crate::calico::members::Runner;
use crate::calico::release::{Feature, Release};
use crate::format::container::{EnvValue, VARIABLE_CLASH};
use crate::model::ClusterContext;
use crate::rule::rules;
use crate::value::{Family, Variable};

rules! {
    BAD_SETTING = error(
        "node-bad-setting",
        "calico-node would not start with this setting",
        "correct the setting on `CalicoNode` or `SelfHosted`",
        "`node/pkg/lifecycle/startup/autodetection`",
    );
    DEFEATS_PLAN = refusal(
        "variable-defeats-plan",
        "this variable switches off something that the rest of the plan relies on",
        "remove the variable",
        "`node/filesystem/etc/rc.local`, `node/pkg/nodeservices` and `cni-plugin/pkg/install/install.go`",
    );
}

/// What a variable of calico-node, or of the installer of the CNI plugin, takes away.
fn loss(variable: &str, value: &str, runner: Runner) -> Option<&'static str> {
    let is_false = ["false", "f", "0"].iter().any(|word| value.eq_ignore_ascii_case(word));
    match variable {
        _ if value.is_empty() => None,
        "CALICO_MANAGE_CNI" if value == "false" && runner == Runner::DaemonSet => {
            Some("nothing renews the CNI plugin's token, and after a day no pod starts")
        }
        "CALICO_DISABLE_FELIX" => Some("nothing programs pods' routes and policy"),
        "CALICO_NODENAME_FILE" if value != "/var/lib/calico/nodename" => {
            Some("calico-node and the CNI plugin wait for `/var/lib/calico/nodename`")
        }
        "SLEEP" if !is_false => Some("the installer never ends, so calico-node never starts"),
        "SKIP_CNI_BINARIES" if value.split(',').any(|it| it.starts_with("calico")) => Some("hosts get no CNI plugin"),
        "UPDATE_CNI_BINARIES" if is_false => Some("hosts keep the CNI plugin of an earlier release"),
        _ => None,
    }
}

/// Reports a variable that takes away what the plan relies on.
pub(crate) fn reliance(context: &mut ClusterContext<'_>, variable: &Variable, value: &EnvValue, runner: Runner) {
    if let Some(loss) = value.as_text().and_then(|value| loss(variable.as_str(), value, runner)) {
        context.report(&DEFEATS_PLAN, format_args!("with this `{variable}`, {loss}"));
    }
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
    variables(context, release, settings, runner);
}

/// Checks the variables that a user adds.
pub(crate) fn variables(context: &mut ClusterContext<'_>, release: &Release, settings: &NodeSettings, runner: Runner) {
    for (variable, value) in &settings.env {
        reliance(context, variable, value, runner);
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
