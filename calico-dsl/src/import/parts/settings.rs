//! The settings of IPAM and of kube-controllers.

use std::time::Duration;

use crate::calico::kinds::controllers::{self, Assignment, ControllersSpec};
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::values::{LogSeverity, Period, Switch};
use crate::calico::{ControllerSettings, HostEndpointTemplate, Ipam, LogLevel};
use crate::import::code::{Code, call, set};
use crate::import::sketch::{Sketch, field};
use crate::state::found::Found;
use crate::value::Label;

/// `None` unless it is in whole seconds, to which these setters round.
pub(super) fn duration(period: &Option<Period>) -> Option<Duration> {
    Duration::try_from_secs_f64(period.as_ref()?.seconds()).ok().filter(|time| time.subsec_nanos() == 0)
}

pub(super) fn log_level(severity: Option<LogSeverity>) -> Option<LogLevel> {
    match severity? {
        LogSeverity::Debug => Some(LogLevel::Debug),
        LogSeverity::Warning => Some(LogLevel::Warning),
        LogSeverity::Error => Some(LogLevel::Error),
        _ => None,
    }
}

fn is_on(switch: Switch) -> bool {
    switch == Switch::Enabled
}

pub(super) fn add(sketch: &mut Sketch, found: &Found<'_>) {
    let (spec, mut ipam): (IpamSpec, _) = (found.default(), call!(Ipam::new()));
    set!(ipam.with_strict_affinity <- spec.strict_affinity);
    set!(ipam.with_max_blocks_per_host <- spec.max_blocks_per_host.and_then(|count| u16::try_from(count).ok()));
    set!(ipam.with_automatic_blocks <- spec.auto_allocate_blocks);
    set!(ipam.with_persistent_machine_addresses <- spec.machine_address_persistence.map(is_on));
    sketch.add((ipam.value != Ipam::new()).then(|| field!(ipam: Ipam = ipam)));

    let settings = controller_settings(found.default());
    let is_stated = found.running.has_controller() && settings.value != ControllerSettings::new();
    sketch.add(is_stated.then(|| field!(controller_settings: ControllerSettings = settings)));
}

fn controller_settings(spec: ControllersSpec) -> Code<ControllerSettings> {
    let (all, mut settings) = (spec.controllers, call!(ControllerSettings::new()));
    let node = all.node.unwrap_or_default();
    let endpoints = node.host_endpoint.unwrap_or_default();
    let copiers = [&all.policy, &all.workload_endpoint, &all.namespace, &all.service_account];
    let period = all.policy.as_ref().filter(|_| copiers.iter().all(|one| **one == all.policy));
    let templates: Option<Vec<_>> = endpoints.templates.into_iter().flatten().map(template).collect();
    let templates = templates.unwrap_or_default();
    let is_on_request = all.load_balancer.and_then(|it| it.assign_ips) == Some(Assignment::RequestedServicesOnly);
    set!(settings.with_log_level <- log_level(spec.log_severity_screen));
    set!(settings.with_metrics_port <- spec.prometheus_metrics_port);
    set!(settings.with_profile_port <- spec.debug_profile_port);
    set!(settings.with_compaction_period <- duration(&spec.etcd_v3_compaction_period));
    set!(settings.with_reconciler_period <- period.and_then(|it| duration(&it.reconciler_period)));
    set!(settings.with_leak_grace_period <- duration(&node.leak_grace_period));
    set!(settings.with_label_sync <- node.sync_labels.map(is_on));
    // A template would switch them on.
    set!(settings.with_host_endpoints <- endpoints.auto_create.map(is_on).or((!templates.is_empty()).then_some(false)));
    set!(settings.with_default_host_endpoint <- endpoints.create_default_host_endpoint.map(is_on));
    set!(settings.with_host_endpoint_template <- templates);
    set!(settings.with_requested_services_only(true) if is_on_request);
    settings
}

fn template(spec: controllers::HostEndpointTemplate) -> Option<Code<HostEndpointTemplate>> {
    let name: crate::value::Name = spec.generate_name.filter(|_| spec.annotations.is_none())?.parse().ok()?;
    let mut template = call!(HostEndpointTemplate::new(name));
    set!(template.with_range <- spec.interface_cidrs.into_iter().flatten());
    set!(template.with_interface_regex(it.parse::<crate::calico::felix::Pattern>().ok()?) for it in spec.interface_pattern);
    set!(template.with_node_selector <- spec.node_selector);
    set!(template.with_label(format!("{key}={value}").parse::<Label>().ok()?) for (key, value) in spec.labels.into_iter().flatten());
    Some(template)
}
