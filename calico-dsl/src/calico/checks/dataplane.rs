//! Checks Felix's settings against its data plane, kube-proxy and the hosts.

use std::net::IpAddr;

use crate::calico::common::claims::{RunsNodePods, RunsNodeUnit};
use crate::calico::dataplane::{ApiServer, Ebpf, KubeProxy, Nftables, WireGuard};
use crate::calico::felix::{self, Felix, Parameter};
use crate::calico::install::SelfHosted;
use crate::calico::members::Members;
use crate::calico::pool::ClusterNetwork;
use crate::calico::program::node::felix::TWO_PLACES;
use crate::calico::program::{Autodetection, CalicoNode};
use crate::calico::release::{Feature, Release};
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::rule::rules;
use crate::value::Family;

rules! {
    API_IS_SERVICE = refusal(
        "ebpf-api-server-is-service",
        "`ApiServer` is a Service's address, which under eBPF works only once Felix has reached the API server",
        "give `ApiServer` the address of a control-plane host or of its load balancer",
        "Calico's manual, \"Enable the eBPF data plane\"",
    );
    FIGHTS_PROXY = refusal(
        "ebpf-fights-kube-proxy",
        "the eBPF data plane and a running kube-proxy get in each other's way",
        "add a field of type `KubeProxy` with kube-proxy's mode, and remove the `BPFKubeProxy*` settings from `Felix`; \
         stop kube-proxy only after the eBPF data plane runs on every node",
        "`felix/dataplane/linux/int_dataplane.go`",
    );
    SHARES_HEALTH_PORT = warning(
        "ebpf-health-port-shared",
        "Felix's eBPF data plane and kube-proxy both serve one health port, so the later of the two logs that it is taken",
        "add a field of type `KubeProxy` with kube-proxy's mode, or stop kube-proxy once the eBPF data plane runs on every node",
        "`felix/bpf/proxy/proxy.go`",
    );
    UNSEEN_INTERFACE = refusal(
        "ebpf-interface-unseen",
        "the nodes' addresses are on an interface to which Felix attaches no eBPF program, so Services and policy do not work through it",
        "name the interface in `Felix::with_bpf_data_iface_pattern`, or for a tunnel without an Ethernet header in \
         `with_bpf_l3_iface_pattern`",
        "The defaults of `BPFDataIfacePattern` and `BPFL3IfacePattern` in `felix/config/config_params.go`",
    );
    SETTINGS_DISAGREE = refusal(
        "ebpf-settings-disagree",
        "two settings of the eBPF data plane do not work together",
        "change one of the two on `Felix`",
        "`felix/daemon/daemon.go`, and `felix/dataplane/linux/int_dataplane.go`",
    );
    MARK_MASK = error(
        "felix-mark-mask",
        "Felix crashes at start, since its mark mask lacks bits that it needs",
        "widen the mask on `Felix`, or leave it at its default, 0xffff0000",
        "`StartDataplaneDriver` in `felix/dataplane/driver.go`",
    );
    ONE_ADDRESS = refusal(
        "felix-address-of-one-host",
        "this Felix setting holds for every node, but names an address that only one host has",
        "remove it from `Felix`; to listen on every address of each host, state 0.0.0.0",
        "`felix/config/config_params.go`: the `default` FelixConfiguration holds for all nodes",
    );
    NO_NODE = error(
        "felix-needs-node",
        "this Felix setting can only be an environment variable of calico-node, and the plan runs no calico-node",
        "add `CalicoNode` to a role or `SelfHosted` to the cluster, or remove the setting",
        "`felix/config/config_params.go`, and the fields of the FelixConfiguration",
    );
    UNMANAGED = refusal(
        "felix-variable-unmanaged",
        "this Felix setting can only be an environment variable of calico-node, whose unit is `unmanaged`",
        "set the variable where calico-node is managed and waive this, or let the plan run calico-node",
        "`felix/config/config_params.go`, and the fields of the FelixConfiguration",
    );
}

/// The bits of a packet's mark that the eBPF programs use (`felix/bpf/tc/defs`).
const EBPF_MARKS: i64 = 0x1ff0_0000;
const KUBE_PROXY_HEALTH: i64 = 10256;

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let (cluster, Some(release)) = (context.cluster(), context.get::<Release>()) else { return };
    check_carried(context, release);
    check_mark_mask(context);
    check_addresses(context);
    match cluster.get::<Claim<Ebpf>>() {
        Some(ebpf) => context.in_field(ebpf.field, |context| {
            check_api_server(context);
            check_kube_proxy(context, release);
            check_ebpf_settings(context);
            check_interfaces(context);
        }),
        // The typed setting has been reported.
        None if Ebpf::is_on(cluster) && Felix::of(cluster).get(Parameter::BPFEnabled).is_none() => {
            context.report(
                &TWO_PLACES,
                "`BPFEnabled` follows from `Ebpf`, which also sees to kube-proxy and the API server",
            );
        }
        None => {}
    }
}

/// Settings that only a variable can say need a calico-node that the plan writes.
fn check_carried(context: &mut ClusterContext<'_>, release: &Release) {
    let cluster = context.cluster();
    if cluster.get::<RunsNodePods>().is_some() || cluster.in_roles().any(CalicoNode::is_managed) {
        return;
    }
    // A value that Felix cannot use has no field either, and has been reported.
    if !felix::check::findings(Felix::of(cluster), release.version()).is_empty() {
        return;
    }
    let rule = if cluster.in_roles::<RunsNodeUnit>().next().is_some() { &UNMANAGED } else { &NO_NODE };
    for setting in Felix::of(cluster).settings().iter().filter(|setting| setting.in_resource.is_none()) {
        context.report(rule, format_args!("`{}`", setting.parameter));
    }
    if let Some(ebpf) = cluster.get::<Claim<Ebpf>>() {
        context.in_field(ebpf.field, |context| context.report(&UNMANAGED, "`BPFEnabled`"));
    }
}

fn check_mark_mask(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let parameter = if Nftables::is_on(cluster) { Parameter::NftablesMarkMask } else { Parameter::IptablesMarkMask };
    // Fewer than two bits are no mask to Felix's parser, which has been reported for a setter or a variable.
    let is_unjudged = |mask: &i64| mask.count_ones() >= 2 || parameter.in_raw(cluster).is_some();
    let Some(mask) = parameter.stated_number(cluster).filter(is_unjudged) else { return };
    let taken = if Ebpf::is_on(cluster) { EBPF_MARKS } else { 0 };
    let logs_answers =
        Felix::of(cluster).is(Parameter::LogConnectionTransitions, felix::TransitionLogging::FirstResponseAfterLog);
    // Some releases take a fifth bit.
    let least = 4
        + u32::from(Family::BOTH.into_iter().any(|family| WireGuard::is_on(cluster, family)))
        + u32::from(logs_answers);
    let free = (mask & !taken).count_ones();
    if mask & taken != taken {
        context.report(&MARK_MASK, format_args!("`{parameter}` is {mask:#x}, and eBPF uses {taken:#x}"));
    } else if free < least {
        context.report(&MARK_MASK, format_args!("`{parameter}` leaves {free} bits, and Felix takes at least {least}"));
    }
}

fn check_addresses(context: &mut ClusterContext<'_>) {
    let (cluster, Some(members)) = (context.cluster(), context.get::<Members>()) else { return };
    let nodes = || members.nodes(cluster).map(|(_, host, _)| host);
    for parameter in [
        Parameter::DeviceRouteSourceAddress,
        Parameter::DeviceRouteSourceAddressIPv6,
        Parameter::HealthHost,
        Parameter::NATOutgoingAddress,
        Parameter::PrometheusMetricsHost,
    ] {
        let stated = Felix::of(cluster).get(parameter).and_then(|setting| setting.text.parse::<IpAddr>().ok());
        if let Some(address) = stated.filter(|_| nodes().nth(1).is_some())
            && let Some(owner) = nodes().find(|host| host.addresses().any(|own| own == address))
        {
            context.report(&ONE_ADDRESS, format_args!("`{parameter}` is {address}, of `{}`", owner.name()));
        }
    }
}

fn check_api_server(context: &mut ClusterContext<'_>) {
    let Some(server) = context.get::<ApiServer>().filter(|_| !KubeProxy::runs(context.cluster())) else { return };
    let ranges = context.get::<ClusterNetwork>().map_or(&[][..], |network| &network.services);
    let is_service = match server.host().parse() {
        Ok(address) => ranges.iter().any(|range| range.contains(address)),
        Err(_) => server.host() == "kubernetes.default" || server.host().starts_with("kubernetes.default.svc"),
    };
    if is_service {
        context.report(&API_IS_SERVICE, format_args!("`{}`", server.host()));
    }
}

fn check_kube_proxy(context: &mut ClusterContext<'_>, release: &Release) {
    let cluster = context.cluster();
    let (is_stated, cleans_up) =
        (KubeProxy::runs(cluster), Parameter::BPFKubeProxyIptablesCleanupEnabled.stated_switch(cluster));
    if is_stated && cleans_up == Some(true) {
        context.report(&FIGHTS_PROXY, "Felix removes the rules that kube-proxy keeps writing");
    }
    // Only a running kube-proxy gives a reason to switch the clean-up off.
    let runs = is_stated || (cleans_up == Some(false) && cluster.get::<KubeProxy>().is_none());
    let default = if is_stated && release.has(Feature::EBPF_HEALTH_SWITCH) { 0 } else { KUBE_PROXY_HEALTH };
    let port = Parameter::BPFKubeProxyHealthzPort.stated_number(cluster).unwrap_or(default);
    if runs && release.has(Feature::EBPF_HEALTH_SERVER) && port == KUBE_PROXY_HEALTH {
        let absence = Feature::EBPF_HEALTH_SWITCH.absence(release.version());
        let remedy = absence.map(|absence| format!("; this release cannot switch Felix's server off, {absence}"));
        context.report(&SHARES_HEALTH_PORT, format_args!("{port}{}", remedy.unwrap_or_default()));
    }
}

fn check_ebpf_settings(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let is_off = |parameter: Parameter| parameter.is_stated_as(cluster, "Disabled");
    let balances_all = Parameter::BPFConnectTimeLoadBalancing.is_stated_as(cluster, "Enabled")
        || Parameter::BPFConnectTimeLoadBalancingEnabled.stated_switch(cluster) == Some(true);
    if is_off(Parameter::BPFHostNetworkedNATWithoutCTLB) && !balances_all {
        let detail = "without `BPFHostNetworkedNATWithoutCTLB`, hosts reach all Services only if \
                      `BPFConnectTimeLoadBalancing` is `Enabled`";
        context.report(&SETTINGS_DISAGREE, detail);
    }
    if is_off(Parameter::IPForwarding) && !is_off(Parameter::BPFEnforceRPF) {
        context
            .report(&SETTINGS_DISAGREE, "Felix switches `IPForwarding` back on unless `BPFEnforceRPF` is `Disabled`");
    }
}

/// Holds the interfaces that detection names against those that Felix takes in by default.
fn check_interfaces(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    if [Parameter::BPFDataIfacePattern, Parameter::BPFL3IfacePattern].iter().any(|it| it.stated(cluster).is_some()) {
        return;
    }
    let of_units = cluster.in_roles::<CalicoNode>().map(|unit| &unit.node);
    let nodes = cluster.get::<SelfHosted>().map(|pods| &pods.node).into_iter().chain(of_units);
    for method in nodes.flat_map(|node| node.autodetection.iter().flatten()) {
        if let Autodetection::Interface(patterns) = method
            && !patterns.iter().any(|pattern| may_be_data_interface(pattern.as_str()))
        {
            context.report(&UNSEEN_INTERFACE, format_args!("`{method}`"));
        }
    }
}

/// Whether a name that starts as the pattern does can match `^((en|wl|ww|sl|ib)[Popsx].*|(eth|wlan|wwan|bond).*)`.
fn may_be_data_interface(pattern: &str) -> bool {
    let start = pattern.trim_start_matches('^').split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let predictable = ["en", "wl", "ww", "sl", "ib"].into_iter();
    let predictable = predictable.flat_map(|kind| "Popsx".chars().map(move |scheme| format!("{kind}{scheme}")));
    let mut names = predictable.chain(["eth", "wlan", "wwan", "bond"].map(String::from));
    pattern.contains('|') || names.any(|name| name.starts_with(start) || start.starts_with(&name))
}
