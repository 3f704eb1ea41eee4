//! Felix's settings: those that a component stands for, and the others through their setters.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use crate::calico::common::claims::Overhead;
use crate::calico::felix::{self, Interface, Parameter, Pattern, Setting};
use crate::calico::kinds::installation::DataPlane;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::kinds::values::{Period, Switch};
use crate::calico::{ApiServer, Ebpf, Felix, KubeProxy, LinkMtu, Nftables, WireGuard};
use crate::change::outcome::last_applied;
use crate::import::basis::embedded;
use crate::import::code::{Code, Literal, call};
use crate::import::sketch::{Sketch, field};
use crate::state::agreed::AGREED;
use crate::state::defaults::CHECKSUM;
use crate::state::difference::is_same;
use crate::state::found::{Found, MTUS, parsed};
use crate::state::keyed::{entries, json, text};
use crate::state::running::main_container;
use crate::value::{AbsolutePath, Cidr, Endpoint, Family, Name};

/// What follows from the hosts, the pools, the datastore or another component, whatever the cluster has.
const NEVER_STATED: &[Parameter] = {
    use Parameter::*;
    &[
        DatastoreType,
        EtcdAddr,
        EtcdCaFile,
        EtcdCertFile,
        EtcdEndpoints,
        EtcdKeyFile,
        EtcdScheme,
        FelixHostname,
        HealthEnabled,
        IpInIpEnabled,
        Ipv6Support,
        TyphaCAFile,
        TyphaCN,
        TyphaCertFile,
        TyphaK8sServiceName,
        TyphaKeyFile,
        TyphaURISAN,
    ]
};

pub(super) struct Reading {
    /// Those that no part stands for.
    settings: BTreeMap<Parameter, Value>,
    /// The parameters that the components below stand for, and those that `felix` has.
    taken: Vec<Parameter>,
    pub metrics_port: Option<u16>,
    link_mtu: Option<u16>,
    /// With the API server's address, unless the operator looks that up.
    ebpf: Option<Option<Endpoint>>,
    has_wireguard: bool,
    has_nftables: bool,
    felix: Code<Felix>,
}

impl Reading {
    pub(super) fn of(found: &Found<'_>, is_synced: bool) -> Self {
        use Parameter::*;
        let (settings, pools) = (found.felix(), Vec::from_iter(found.all::<IpPoolSpec>().map(|(_, pool)| pool)));
        let installed = found.running.installation.as_ref().map(|it| &it.spec.calico_network);
        let is_plane = |plane| installed.is_some_and(|network| network.linux_dataplane == plane);
        let is_on = |parameter| {
            settings.get(&parameter).is_some_and(|value| *value == true)
                || (parameter == BPFEnabled && is_plane(DataPlane::Ebpf))
        };
        let has_pods =
            |family| pools.iter().any(|pool| pool.cidr.family() == family && !super::pools::is_for_services(pool));
        let is_variable =
            |parameter: Parameter| parameter.variable().is_some_and(|it| !found.variables()[it.as_str()].is_null());

        let has_metrics = is_on(PrometheusMetricsEnabled) && is_variable(PrometheusMetricsEnabled);
        let metrics_port = settings.get(&PrometheusMetricsPort).map_or(Some(9091), parsed).filter(|_| has_metrics);
        let is_bootstrapped = installed.is_some_and(|it| it.bpf_network_bootstrap == Some(Switch::Enabled));
        let ebpf = if is_bootstrapped { Some(None) } else { found.api_server().map(Some) };
        let ebpf = ebpf.filter(|_| is_on(BPFEnabled) && found.is_on_kubernetes());
        let has_wireguard =
            !pools.is_empty() && Family::BOTH.into_iter().all(|it| is_on(Parameter::wireguard(it)) == has_pods(it));
        let has_nftables =
            settings.get(&NFTablesMode).is_some_and(|mode| mode == "Enabled") || is_plane(DataPlane::Nftables);

        let tunnels = Family::BOTH.into_iter().filter(|family| has_pods(*family)).flat_map(|family| {
            let uses =
                |mode: fn(&IpPoolSpec) -> bool| pools.iter().any(|pool| pool.cidr.family() == family && mode(pool));
            let is_vxlan = is_on(BPFEnabled) || uses(|pool| pool.vxlan_mode.is_some());
            let ipip = uses(|pool| pool.ipip_mode.is_some()).then_some(Overhead::IPIP);
            [
                ipip,
                is_vxlan.then(|| Overhead::vxlan(family)),
                is_on(Parameter::wireguard(family)).then(|| Overhead::wireguard(family)),
            ]
        });
        let overhead = tunnels.flatten().map(|Overhead(_, bytes)| bytes).max().unwrap_or(0);
        let pod_mtu = found
            .running
            .around
            .network()
            .and_then(|it| parsed::<u16>(&it["plugins"][0]["mtu"]))
            .or(installed.and_then(|network| network.mtu))
            .filter(|mtu| *mtu > 0);
        let link_mtu = pod_mtu.and_then(|mtu| mtu.checked_add(overhead));

        let mut taken = NEVER_STATED.to_vec();
        taken.extend(metrics_port.iter().flat_map(|_| [PrometheusMetricsEnabled, PrometheusMetricsPort]));
        taken.extend(link_mtu.iter().flat_map(|_| MTUS));
        taken.extend(Family::BOTH.map(Parameter::wireguard).into_iter().filter(|_| has_wireguard));
        taken.extend(ebpf.is_some().then_some(BPFEnabled));
        taken.extend(has_nftables.then_some(NFTablesMode));
        let felix = call!(Felix::new());
        let mut reading = Self { settings, taken, metrics_port, link_mtu, ebpf, has_wireguard, has_nftables, felix };
        reading.add_setters(
            found,
            &pinned_variables(found, is_synced),
            pools.iter().any(|pool| pool.vxlan_mode.is_some()),
        );
        reading
    }

    fn add_setters(&mut self, found: &Found<'_>, pinned: &[Parameter], has_vxlan: bool) {
        for (&parameter, value) in &self.settings {
            let is_passed_over = match parameter {
                Parameter::DefaultEndpointToHostAction => *value == "Accept",
                // Only `Ebpf` or a variable may switch it on.
                Parameter::BPFEnabled => true,
                Parameter::VXLANEnabled => *value == false && has_vxlan,
                _ => false,
            };
            let is_fit = |setting: &Setting| {
                // A variable that stays would defeat the field, and a field would lose to a node's own.
                let must_stay = pinned.contains(&parameter) && setting.in_resource.is_some();
                // The operator passes on no variable, so the field stays in a raw object.
                let is_lost = found.running.installation.is_some() && setting.as_field(true).is_none();
                !(must_stay || is_lost || is_passed_over || self.taken.contains(&parameter))
            };
            if add_setter(&mut self.felix, found, (parameter, value), is_fit) {
                self.taken.push(parameter);
            }
        }
    }

    /// Whether `with_env` may set the parameter.
    pub(super) fn is_free(&self, parameter: Parameter) -> bool {
        !self.taken.contains(&parameter) && parameter != Parameter::DefaultEndpointToHostAction
    }

    pub(super) fn add(self, sketch: &mut Sketch, found: &Found<'_>) {
        sketch.add(self.link_mtu.map(|bytes| field!(mtu: LinkMtu = call!(LinkMtu::new(bytes)))));
        sketch.add(self.has_wireguard.then(|| field!(encryption: WireGuard)));
        sketch.add(self.has_nftables.then(|| field!(nftables: Nftables)));
        if let Some(server) = self.ebpf {
            sketch.add(field!(ebpf: Ebpf));
            sketch.add(server.map(|server| field!(api_server: ApiServer = call!(ApiServer::new(server)))));
        } else {
            add_kube_proxy(sketch, found);
        }
        sketch.add((self.felix.value != Felix::new()).then(|| field!(felix: Felix = self.felix)));
    }
}

pub(super) fn add_kube_proxy(sketch: &mut Sketch, found: &Found<'_>) {
    if let Some(mode) = embedded(&found.running, "kube-proxy", "config.conf").get("mode") {
        let modes = [("ipvs", KubeProxy::Ipvs), ("nftables", KubeProxy::Nftables)];
        let mode = modes.into_iter().find(|(name, _)| mode == name).map_or(KubeProxy::Iptables, |(_, mode)| mode);
        sketch.add(field!(kube_proxy: KubeProxy = mode.into()));
    }
}

/// Calls the parameter's setter, if that can say exactly this value and the setting `is_fit`. Returns whether it did.
pub(super) fn add_setter(
    felix: &mut Code<Felix>,
    found: &Found<'_>,
    (parameter, value): (Parameter, &Value),
    is_fit: impl Fn(&Setting) -> bool,
) -> bool {
    let Some((argument, text)) = argument(parameter, value) else { return false };
    let alone = Felix::new().with_text(parameter, &text);
    let is_exact =
        is_same("", &parameter.read(&text), value) && felix::check::findings(&alone, found.calico).is_empty();
    let is_added = is_exact && alone.settings().iter().all(is_fit);
    if is_added {
        let setter = format_ident!("{}", parameter.setter().name);
        felix.value = felix.value.clone().with_text(parameter, &text);
        felix.tokens.extend(quote!(.#setter(#argument)));
    }
    is_added
}

/// The parameters whose variables must stay variables: those that a roll-out would not take away, as after
/// `kubectl set env`, those that single nodes override, and those of a DaemonSet that is ours already. A sync may not
/// carry the FelixConfiguration, so there all stay, and anywhere those on which the nodes must agree.
fn pinned_variables(found: &Found<'_>, is_synced: bool) -> Vec<Parameter> {
    let Some(node) = &found.running.node else { return Vec::new() };
    let applied = found.running.around.keyed(last_applied(node.object, true));
    let is_ours = json(node.object)["spec"]["template"]["metadata"]["annotations"][CHECKSUM].is_string();
    let pinned = entries(found.variables()).filter_map(|(name, _)| {
        let parameter = Parameter::of_variable(&name.parse().ok()?)?;
        let stays = main_container(&applied, "calico-node")["env"][name].is_null();
        let is_agreed = AGREED.iter().any(|it| it.parameter == parameter);
        (stays || is_ours || is_synced || is_agreed || found.overridden.contains(&parameter)).then_some(parameter)
    });
    pinned.collect()
}

/// A setter's argument, and the text that it makes for the variable.
type Spelt = (TokenStream, String);

fn argument(parameter: Parameter, value: &Value) -> Option<Spelt> {
    if parameter.setter().form != "list" {
        return item(parameter, value);
    }
    let items = value.as_array().cloned().unwrap_or_else(|| text(value).split(',').map(Value::from).collect());
    let (tokens, texts): (Vec<_>, Vec<_>) = items.iter().map(|it| item(parameter, it)).collect::<Option<_>>()?;
    // Felix clears a list for this word, which only the failsafe ports can say in a resource.
    (!texts.is_empty()).then(|| (quote!([#(#tokens),*]), texts.join(",")))
}

fn item(parameter: Parameter, value: &Value) -> Option<Spelt> {
    fn literal<T: FromStr + Literal + Display>(value: &Value) -> Option<Spelt> {
        parsed::<T>(value).map(|it| (it.tokens(), it.to_string()))
    }
    let setter = parameter.setter();
    let takes: String = setter.takes.chars().filter(|letter| !letter.is_whitespace()).collect();
    match takes.strip_prefix('(')?.strip_suffix(')')? {
        "bool" => value.as_bool().map(|flag| (flag.tokens(), flag.to_string())),
        "u8" => literal::<u8>(value),
        "u16" => literal::<u16>(value),
        "u32" => literal::<u32>(value),
        "i32" => literal::<i32>(value),
        "&str" => literal::<String>(value),
        "AbsolutePath" => literal::<AbsolutePath>(value),
        "Cidr" => literal::<Cidr>(value),
        "Endpoint" => literal::<Endpoint>(value),
        "Interface" => literal::<Interface>(value),
        "IpAddr" => literal::<IpAddr>(value),
        "ListenAddress" => literal::<IpAddr>(value).or_else(|| literal::<Name>(value)),
        "Name" => literal::<Name>(value),
        "Pattern" => literal::<Pattern>(value),
        "Duration" => {
            let time = Duration::from_millis((parsed::<Period>(value)?.seconds() * 1e3).round() as u64);
            let number =
                if setter.form == "millis" { time.as_millis().to_string() } else { time.as_secs_f64().to_string() };
            Some((time.tokens(), number))
        }
        "RangeInclusive<u16>" => {
            let (first, last) = text(value).split_once(':')?;
            let ports = first.parse::<u16>().ok()?..=last.parse().ok()?;
            Some((ports.tokens(), format!("{}:{}", ports.start(), ports.end())))
        }
        "RangeInclusive<u32>" => {
            let tables = parsed::<u32>(&value["min"])?..=parsed(&value["max"])?;
            Some((tables.tokens(), format!("{}-{}", tables.start(), tables.end())))
        }
        "InterfaceMatch" => match text(value).strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Some(pattern) => literal::<Pattern>(&pattern.into())
                .map(|(it, text)| (quote!(felix::InterfaceMatch::Pattern(#it)), format!("/{text}/"))),
            None => literal::<Interface>(value).map(|(it, text)| (quote!(felix::InterfaceMatch::Name(#it)), text)),
        },
        "FailsafePort" => failsafe_port(value),
        "(&'astr,bool),'a" => {
            let (feature, flag) = text(value).split_once('=')?;
            let flag = flag.parse::<bool>().ok()?;
            Some((quote!((#feature, #flag)), format!("{feature}={flag}")))
        }
        of_type => {
            let (variant, text) = parameter.variant(value.as_str()?)?;
            let (of_type, variant) = (format_ident!("{of_type}"), format_ident!("{variant}"));
            // This setter takes an enum of two of the parameter's values.
            let is_taken = parameter != Parameter::ProgramClusterRoutes || ["Enabled", "Disabled"].contains(&text);
            is_taken.then(|| (quote!(felix::#of_type::#variant), text.to_owned()))
        }
    }
}

fn failsafe_port(value: &Value) -> Option<Spelt> {
    let protocol = ["tcp", "udp"].into_iter().find(|known| known.eq_ignore_ascii_case(text(&value["protocol"])))?;
    let (function, port) = (format_ident!("{protocol}"), parsed::<u16>(&value["port"])?);
    let number = port.tokens();
    let tokens = quote!(felix::FailsafePort::#function(#number));
    if value["net"].is_null() {
        return Some((tokens, format!("{protocol}:{port}")));
    }
    let net = parsed::<Cidr>(&value["net"])?;
    let (range, spelt) = (net.tokens(), if net.family() == Family::V4 { net.to_string() } else { format!("[{net}]") });
    Some((quote!(#tokens.with_net(#range)), format!("{protocol}:{spelt}:{port}")))
}
