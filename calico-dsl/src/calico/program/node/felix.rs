//! Sends each Felix setting to one place: calico-node's environment, or the `default` FelixConfiguration.
//!
//! A variable defeats the resource, so a setting in both would make the resource a lie.

use std::collections::BTreeMap;

use super::description::NodeSettings;
use crate::calico::common::claims::{AwaitsPolicy, RunsElsewhere, UsesOperator};
use crate::calico::common::order::Slot;
use crate::calico::dataplane::{Ebpf, KubeProxy, Nftables, WireGuard};
use crate::calico::datastore::CalicoApi;
use crate::calico::datastore::Datastore;
use crate::calico::felix::{
    self, ClientAuth, EndpointToHostAction, Felix, FelixSpec, NftablesMode, Parameter, Setting,
};
use crate::calico::kinds::Kind;
use crate::calico::kinds::Resource;
use crate::calico::members::Runner;
use crate::calico::mtu::PodMtu;
use crate::calico::policy::failsafes::Failsafes;
use crate::calico::pool::{Addressing, Tunnel};
use crate::calico::program::typha::Typha;
use crate::calico::release::{Feature, Release};
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Manifest};
use crate::rule::rules;
use crate::value::{Family, Variable};

rules! {
    TWO_PLACES = error(
        "felix-setting-clash",
        "a Felix setting comes from two places",
        "remove the setting from `Felix`, `with_env`, the raw object or the patch; if another component determines its \
         value, change that component",
        "`felix/config/config_params.go`: the environment defeats every FelixConfiguration",
    );
}

/// calico-node's start script overwrites these (`node/filesystem/etc/service/available/felix/run`).
const OVERWRITTEN: [Parameter; 8] = [
    Parameter::DatastoreType,
    Parameter::EtcdAddr,
    Parameter::EtcdCaFile,
    Parameter::EtcdCertFile,
    Parameter::EtcdEndpoints,
    Parameter::EtcdKeyFile,
    Parameter::EtcdScheme,
    Parameter::FelixHostname,
];

/// A setting that the user does not state, and the component that it follows from.
type Implied = (Setting, &'static str);

/// Beside raw pools alone, the user may state such a setting too, and then that holds.
fn follows_from_pools(cluster: &ClusterView, addressing: &Addressing, parameter: Parameter) -> bool {
    addressing.has_typed_pools() || (addressing.is_described() && parameter.stated(cluster).is_none())
}

/// What Felix must know before it reaches the datastore, or what upstream's manifests keep in the environment.
fn implied_variables(
    cluster: &ClusterView,
    release: &Release,
    addressing: &Addressing,
    node: &NodeSettings,
    runner: Runner,
) -> Vec<Implied> {
    let mut implied = Vec::new();
    let mut add = |setting, part| implied.push((setting, part));
    let is_left_to_us = |parameter| release.line.defaults.pins_felix && Felix::of(cluster).get(parameter).is_none();
    if let Some(mtu) = cluster.get().copied().map(PodMtu::bytes) {
        add(Setting::new(Parameter::IpInIpMtu, mtu), "`LinkMtu`");
        for (family, feature, parameter) in [
            (Family::V4, Feature::VXLAN, Parameter::VXLANMTU),
            (Family::V4, Feature::WIREGUARD, Parameter::WireguardMTU),
            (Family::V6, Feature::VXLAN_IPV6, Parameter::VXLANMTUV6),
            (Family::V6, Feature::WIREGUARD_IPV6, Parameter::WireguardMTUV6),
        ] {
            if release.has(feature) && addressing.gives_pods(family) {
                add(Setting::new(parameter, mtu), "`LinkMtu`");
            }
        }
    }
    // Start-up reads it too, and makes a default IPv6 pool unless it is false.
    if follows_from_pools(cluster, addressing, Parameter::Ipv6Support) {
        let has_ipv6 = addressing.gives_pods(Family::V6) || (addressing.has_ipv6_hosts && release.has(Feature::V3_API));
        add(Setting::new(Parameter::Ipv6Support, has_ipv6), "the pools");
    } else if is_left_to_us(Parameter::Ipv6Support) {
        add(Setting::new(Parameter::Ipv6Support, addressing.has_ipv6_hosts), "the hosts");
    }
    if let Some(port) = node.metrics_port {
        add(Setting::new(Parameter::PrometheusMetricsEnabled, true), "`with_metrics_port`");
        add(Setting::new(Parameter::PrometheusMetricsPort, port), "`with_metrics_port`");
    }
    if runner == Runner::DaemonSet {
        add(Setting::new(Parameter::HealthEnabled, true), "the DaemonSet's probes");
    }
    // Felix's own default drops pods' traffic to their host, and with it the API server's on control-plane hosts.
    if is_left_to_us(Parameter::DefaultEndpointToHostAction) {
        let accept = Setting::new(Parameter::DefaultEndpointToHostAction, EndpointToHostAction::Accept);
        add(accept, "the default, which `Felix` can change");
    }
    if cluster.get::<Ebpf>().is_some() {
        add(Setting::new(Parameter::BPFEnabled, true), "`Ebpf`");
    }
    for setting in cluster.get::<Typha>().into_iter().flat_map(|typha| typha.client_settings(runner)) {
        add(setting, "`Typha`");
    }
    implied
}

/// The rest, which go into the resource.
fn implied_fields(cluster: &ClusterView, release: &Release, addressing: &Addressing) -> Vec<Implied> {
    let mut implied = Vec::new();
    // The operator and other installers set the data plane themselves, and their Felix takes the tunnels from the pools.
    let is_elsewhere = RunsElsewhere::is_so(cluster);
    let is_ours = cluster.get::<UsesOperator>().is_none() && !is_elsewhere;
    if is_ours && follows_from_pools(cluster, addressing, Parameter::IpInIpEnabled) && release.has(Feature::V3_API) {
        let has_ipip = addressing.uses(Tunnel::Ipip, Family::V4);
        if has_ipip || !addressing.has_unknown_pools {
            implied.push((Setting::new(Parameter::IpInIpEnabled, has_ipip), "the pools"));
        }
    }
    for family in Family::BOTH {
        if cluster.get::<WireGuard>().is_some() && addressing.gives_pods(family) {
            implied.push((Setting::new(Parameter::wireguard(family), true), "`WireGuard`"));
        }
    }
    if is_ours && cluster.get::<Nftables>().is_some() {
        implied.push((Setting::new(Parameter::NFTablesMode, NftablesMode::Enabled), "`Nftables`"));
    }
    let mut defaults = if is_elsewhere { Vec::new() } else { KubeProxy::felix_defaults(cluster, release) };
    defaults.extend(cluster.get().into_iter().flat_map(|Failsafes(settings)| settings).cloned());
    let is_awaited = cluster.all::<AwaitsPolicy>().chain(cluster.in_roles()).next().is_some();
    if is_awaited && release.has(Feature::CNI_POLICY_WAIT) && !release.has(Feature::ENDPOINT_STATUS_BY_DEFAULT) {
        defaults.push(Setting::new(Parameter::EndpointStatusPathPrefix, AwaitsPolicy::STATUS_PREFIX));
    }
    if release.has(Feature::METRICS_OPEN_BY_DEFAULT) && Parameter::PrometheusMetricsCAFile.stated(cluster).is_some() {
        defaults.push(Setting::new(Parameter::PrometheusMetricsClientAuth, ClientAuth::RequireAndVerifyClientCert));
    }
    let unstated = defaults.into_iter().filter(|setting| setting.parameter.stated(cluster).is_none());
    implied.extend(unstated.map(|setting| (setting, "the default, which `Felix` can change")));
    implied
}

/// The settings of the default FelixConfiguration that one for some nodes would hide, and that are therefore variables
/// too. On etcd, calico-node makes such an object for every node.
fn hidden_fields(cluster: &ClusterView, release: &Release, addressing: &Addressing) -> Vec<Setting> {
    let mut raw = cluster.all::<Claim<Manifest>>().flat_map(|manifest| manifest.objects());
    let is_on_etcd = cluster.get::<Datastore>().is_some_and(|datastore| !datastore.is_kubernetes());
    if !is_on_etcd && !raw.any(|it| FelixSpec::INFO.covers(it.id()) && it.name() != "default") {
        return Vec::new();
    }
    let implied = implied_fields(cluster, release, addressing).into_iter().map(|(setting, _)| setting);
    let stated = Felix::of(cluster).settings().iter().filter(|setting| setting.in_resource.is_some()).cloned();
    implied.chain(stated).filter(|it| it.parameter.is_filled_in() && it.parameter.in_raw(cluster).is_none()).collect()
}

/// Felix's variables for one calico-node.
pub(crate) fn variables(
    cluster: &ClusterView,
    release: &Release,
    addressing: &Addressing,
    node: &NodeSettings,
    runner: Runner,
) -> Vec<(Variable, String)> {
    let implied = implied_variables(cluster, release, addressing, node, runner);
    // A clash is reported by `check_environment`, which can name both sides.
    let is_free = |setting: &&Setting| implied.iter().all(|(other, _)| other.parameter != setting.parameter);
    let stated = Felix::of(cluster).settings().iter().filter(|setting| setting.in_resource.is_none()).filter(is_free);
    let hidden = hidden_fields(cluster, release, addressing);
    let all = implied.iter().map(|(setting, _)| setting).chain(stated).chain(&hidden);
    all.filter_map(|setting| Some((setting.parameter.variable()?, setting.text.clone()))).collect()
}

fn check_unstated(context: &mut ClusterContext<'_>, implied: &[Implied]) {
    let felix = Felix::of(context.cluster());
    for (setting, part) in implied.iter().filter(|(setting, _)| felix.get(setting.parameter).is_some()) {
        context.report(&TWO_PLACES, format_args!("`{}` follows from {part}", setting.parameter));
    }
}

/// Checks one calico-node's implied and extra variables against all else that sets Felix.
pub(super) fn check_environment(
    context: &mut ClusterContext<'_>,
    release: &Release,
    node: &NodeSettings,
    runner: Runner,
) {
    let (cluster, Some(addressing)) = (context.cluster(), context.get()) else { return };
    let mut implied = implied_variables(cluster, release, addressing, node, runner);
    check_unstated(context, &implied);
    let typed = Felix::of(cluster).settings().iter().filter(|setting| setting.in_resource.is_none());
    let typed: Vec<_> = typed.map(|setting| (setting.clone(), "`Felix`")).collect();
    for (setting, part) in implied.iter().chain(&typed) {
        if let Some(raw) = setting.parameter.in_raw(cluster).filter(|raw| !raw.1.eq_ignore_ascii_case(&setting.text)) {
            let detail = format!("`{}` follows from {part}", setting.parameter);
            context.in_field(raw.field, |context| context.report(&TWO_PLACES, detail));
        }
    }
    implied.extend(implied_fields(cluster, release, addressing));
    let mut taken: Vec<_> = implied.iter().map(|(setting, part)| (setting.parameter, *part)).collect();
    taken.extend(OVERWRITTEN.map(|parameter| (parameter, "the datastore or the host")));
    taken.extend(Felix::of(cluster).settings().iter().map(|setting| (setting.parameter, "`Felix`")));
    for (variable, value) in &node.env {
        context.accept(felix::check_variable(variable, value.as_text(), release.version()));
        let Some(parameter) = Parameter::of_variable(variable) else { continue };
        if let Some((_, part)) = taken.iter().find(|(other, _)| *other == parameter) {
            let detail = format_args!("`{parameter}` is the variable `{variable}`, and follows from {part}");
            context.report(&TWO_PLACES, detail);
        }
        taken.push((parameter, "another variable"));
    }
}

/// Settings that would have no effect, or would change the data plane behind the checks of its part.
fn check_stated(context: &mut ClusterContext<'_>, addressing: &Addressing) {
    let felix = Felix::of(context.cluster());
    let has_vxlan = addressing.pools_of(Family::V4).any(|pool| pool.tunnel() == Tunnel::Vxlan);
    for parameter in felix.settings().iter().map(|setting| setting.parameter) {
        let part = match parameter {
            _ if OVERWRITTEN.contains(&parameter) => "the datastore or the host",
            Parameter::BPFEnabled if felix.is(parameter, true) && context.get::<Ebpf>().is_none() => "`Ebpf`",
            Parameter::VXLANEnabled if felix.is(parameter, false) && has_vxlan => "the pools",
            _ => continue,
        };
        context.report(&TWO_PLACES, format_args!("`{parameter}` follows from {part}"));
    }
}

pub(crate) fn add_resource(context: &mut ClusterContext<'_>) {
    let (Some(release), Some(addressing)) = (context.get::<Release>(), context.get::<Addressing>()) else { return };
    let implied = implied_fields(context.cluster(), release, addressing);
    check_stated(context, addressing);
    check_unstated(context, &implied);
    let all = implied.iter().map(|(setting, _)| setting).chain(Felix::of(context.cluster()).settings());
    let (cluster, is_operated) = (context.cluster(), context.get::<UsesOperator>().is_some());
    let settings: BTreeMap<_, _> =
        all.filter_map(|setting| Some((setting.parameter, setting.as_field(is_operated)?))).collect();
    // The installer keeps fields of its own there, so a sync must be able to take ours back without deleting the object.
    let is_synced = (is_operated || RunsElsewhere::is_so(cluster)) && CalicoApi::of(cluster) != CalicoApi::Calicoctl;
    if is_synced || !settings.is_empty() {
        let resource = Resource::new("default", FelixSpec { settings, node_selector: None });
        context.add_manifest(Slot::Felix.manifest([resource.object()]));
    }
}
