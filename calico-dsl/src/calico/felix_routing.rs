//! Sends each Felix setting to one place: calico-node's environment, or the `default` FelixConfiguration.
//!
//! A variable defeats the resource, so a setting in both would make the resource a lie.

use serde_json::{Map, Value};

use super::felix::{self, Felix};
use super::network::Network;
use super::node::Settings;
use super::order::{Step, resource};
use super::pool::Tunnel;
use super::release::Feature;
use super::{Ebpf, Nftables, Typha, WireGuard};
use crate::model::ClusterContext;
use crate::model::plan::World;
use crate::rule::rules;
use crate::value::{Family, Variable};

rules! {
    TWO_PLACES = error(
        "felix-setting-clash",
        "a Felix setting comes from two places",
        "remove it from `Felix` or from the extra variables, and change the part that it follows from",
        "`felix/config/config_params.go`: the environment defeats every FelixConfiguration",
    );
}

/// calico-node's start script overwrites these (`node/filesystem/etc/service/available/felix/run`).
const OVERWRITTEN: &str =
    "DatastoreType EtcdAddr EtcdCaFile EtcdCertFile EtcdEndpoints EtcdKeyFile EtcdScheme FelixHostname";

/// What runs calico-node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Runner {
    Unit,
    DaemonSet,
}

/// A parameter, its value, and the part that it follows from.
type Derived<T> = (&'static str, T, &'static str);

fn stated(world: &World) -> &[felix::Setting] {
    world.get::<Felix>().map_or(&[], Felix::settings)
}

/// The text of a parameter that the user has set.
pub(super) fn stated_text<'a>(world: &'a World, parameter: &str) -> Option<&'a str> {
    stated(world).iter().find(|setting| setting.name == parameter).map(|setting| setting.text.as_str())
}

pub(super) fn programs_routes(world: &World) -> bool {
    stated_text(world, "ProgramClusterRoutes") == Some("Enabled")
}

/// What Felix must know before it reaches the datastore, or what upstream's manifests keep in the environment.
fn derived_variables(world: &World, network: &Network, node: &Settings, runner: Runner) -> Vec<Derived<String>> {
    let mut derived = Vec::new();
    let mut add = |parameter, value: &dyn ToString, part| derived.push((parameter, value.to_string(), part));
    if let Some(mtu) = network.pod_mtu {
        add("IpInIpMtu", &mtu, "`LinkMtu`");
        let has = |family| network.has(Feature::Current) && network.gives_pods(family);
        let tunnels = [
            (Family::V4, "VXLANMTU"),
            (Family::V4, "WireguardMTU"),
            (Family::V6, "VXLANMTUV6"),
            (Family::V6, "WireguardMTUV6"),
        ];
        tunnels
            .into_iter()
            .filter(|(family, _)| has(*family))
            .for_each(|(_, parameter)| add(parameter, &mtu, "`LinkMtu`"));
    }
    // Start-up reads it too, and makes a default IPv6 pool unless it is false.
    if !network.pools.is_empty() {
        add(
            "Ipv6Support",
            &(network.gives_pods(Family::V6) || (network.has_ipv6_hosts && network.has(Feature::V3Api))),
            "the pools",
        );
    } else if network.has(Feature::Current) && stated_text(world, "Ipv6Support").is_none() {
        add("Ipv6Support", &network.has_ipv6_hosts, "the hosts");
    }
    if let Some(port) = node.metrics_port {
        add("PrometheusMetricsEnabled", &true, "`with_metrics_port`");
        add("PrometheusMetricsPort", &port, "`with_metrics_port`");
    }
    if runner == Runner::DaemonSet {
        add("HealthEnabled", &true, "the DaemonSet's probes");
    }
    // Felix's own default drops pods' traffic to their host, and with it the API server's on control-plane hosts.
    if network.has(Feature::Current) && stated_text(world, "DefaultEndpointToHostAction").is_none() {
        add("DefaultEndpointToHostAction", &"ACCEPT", "the default, which `Felix` can change");
    }
    if world.get::<Ebpf>().is_some() {
        add("BPFEnabled", &true, "`Ebpf`");
    }
    for (parameter, value) in world.get::<Typha>().map(|typha| typha.client_settings(runner)).unwrap_or_default() {
        add(parameter, &value, "`Typha`");
    }
    derived
}

/// The rest, with each parameter's field in the resource.
fn derived_fields(world: &World, network: &Network) -> Vec<Derived<(&'static str, Value)>> {
    let mut derived = Vec::new();
    if !network.pools.is_empty() && network.has(Feature::V3Api) {
        let has_ipip = network.pools.iter().any(|pool| pool.tunnel == Tunnel::Ipip);
        derived.push(("IpInIpEnabled", ("ipipEnabled", has_ipip.into()), "the pools"));
    }
    let switches = [("WireguardEnabled", "wireguardEnabled"), ("WireguardEnabledV6", "wireguardEnabledV6")];
    for (family, (parameter, field)) in Family::BOTH.into_iter().zip(switches) {
        if world.get::<WireGuard>().is_some() && network.gives_pods(family) {
            derived.push((parameter, (field, true.into()), "`WireGuard`"));
        }
    }
    if world.get::<Nftables>().is_some() {
        derived.push(("NFTablesMode", ("nftablesMode", "Enabled".into()), "`Nftables`"));
    }
    derived
}

/// Felix's variables for one calico-node.
pub(super) fn variables(world: &World, network: &Network, node: &Settings, runner: Runner) -> Vec<(Variable, String)> {
    let mut all: Vec<_> =
        derived_variables(world, network, node, runner).into_iter().map(|(name, text, _)| (name, text)).collect();
    // A clash is reported by `check_environment`, which can name both sides.
    for setting in stated(world).iter().filter(|setting| setting.field.is_none()) {
        if !all.iter().any(|(name, _)| *name == setting.name) {
            all.push((setting.name, setting.text.clone()));
        }
    }
    let variable = |(name, text): (&str, _)| Some((format!("FELIX_{}", name.to_uppercase()).parse().ok()?, text));
    all.into_iter().filter_map(variable).collect()
}

/// Checks one calico-node's derived and extra variables against all else that sets Felix.
pub(super) fn check_environment(context: &mut ClusterContext<'_>, network: &Network, node: &Settings, runner: Runner) {
    let world = context.world();
    let mut taken: Vec<(String, &str)> = Vec::new();
    for (parameter, _, part) in derived_variables(world, network, node, runner) {
        if stated_text(world, parameter).is_some() {
            context.report(&TWO_PLACES, format_args!("`{parameter}` follows from {part}"));
        }
        taken.push((parameter.to_owned(), part));
    }
    taken.extend(derived_fields(world, network).into_iter().map(|(parameter, _, part)| (parameter.to_owned(), part)));
    taken.extend(OVERWRITTEN.split(' ').map(|parameter| (parameter.to_owned(), "the datastore or the host")));
    taken.extend(stated(world).iter().map(|setting| (setting.name.to_owned(), "`Felix`")));
    for (variable, value) in &node.env {
        // Felix ignores the case of its variables.
        let upper = variable.as_str().to_uppercase();
        let Some(parameter) = upper.strip_prefix("FELIX_") else { continue };
        if let Some((name, part)) = taken.iter().find(|(name, _)| name.eq_ignore_ascii_case(parameter)) {
            context.report(&TWO_PLACES, format_args!("`{name}` is the variable `{variable}`, and follows from {part}"));
        }
        context.accept(felix::check_variable(variable, value.as_text(), network.release.version()));
        taken.push((parameter.to_owned(), "another variable"));
    }
}

/// Settings that would have no effect, or would change the data plane behind the checks of its part.
fn check_stated(context: &mut ClusterContext<'_>, network: &Network) {
    let world = context.world();
    let has_vxlan = network.pools.iter().any(|pool| pool.tunnel == Tunnel::Vxlan && pool.cidr.family() == Family::V4);
    for felix::Setting { name, text, .. } in stated(world) {
        let part = match (*name, text.as_str()) {
            _ if OVERWRITTEN.split(' ').any(|other| other == *name) => "the datastore or the host",
            ("BPFEnabled", "true") if world.get::<Ebpf>().is_none() => "`Ebpf`",
            ("VXLANEnabled", "false") if has_vxlan => "the pools",
            _ => continue,
        };
        context.report(&TWO_PLACES, format_args!("`{name}` follows from {part}"));
    }
}

pub(super) fn plan(context: &mut ClusterContext<'_>, network: &Network) {
    let world = context.world();
    check_stated(context, network);
    let mut spec = Map::new();
    for (parameter, (field, value), part) in derived_fields(world, network) {
        if stated_text(world, parameter).is_some() {
            context.report(&TWO_PLACES, format_args!("`{parameter}` follows from {part}"));
        }
        spec.insert(field.to_owned(), value);
    }
    let fields = stated(world).iter().filter_map(|setting| setting.field.clone());
    spec.extend(fields.map(|(field, value)| (field.to_owned(), value)));
    if !spec.is_empty() {
        context.add_manifest(Step::Felix.manifest([resource("FelixConfiguration", "default", spec.into())]));
    }
}
