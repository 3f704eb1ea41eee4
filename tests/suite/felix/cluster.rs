//! Where Felix's settings land in a whole cluster, and which of them its parts forbid.

use std::time::Duration;

use calico_dsl::Error;
use calico_dsl::calico::felix::{DatastoreType, EndpointToHostAction, LogSeverity};
use calico_dsl::prelude::*;
use calico_dsl::value::Variable;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Tuned {
    datastore: Etcd,
    backend: VxlanBackend,
    pool: IpPool<Vxlan>,
    mtu: LinkMtu,
    felix: Felix,
    workers: Nodes<Worker>,
}

fn plan(felix: Felix, node: CalicoNode) -> Result<Plan, Error> {
    let hosts = [Host::new(name!("w1"), ip!("10.0.0.1"))];
    Tuned::builder()
        .datastore(Etcd::on(&hosts))
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .mtu(LinkMtu::new(1500))
        .felix(felix)
        .workers(Worker::builder().node(node).build().on(hosts))
        .build()
        .plan()
}

/// The host's files and the manifests, each as one text.
fn rendered(felix: Felix) -> (String, String) {
    let plan = plan(felix, CalicoNode::default()).unwrap();
    let files = plan.render().next().unwrap().files().map(|(_, text)| text).collect();
    (files, plan.manifests().iter().map(|manifest| manifest.render().unwrap()).collect())
}

#[track_caller]
fn assert_refused(result: Result<Plan, Error>, code: &str, detail: &str) {
    let error = result.err().unwrap();
    assert!(matches!(error.diagnostics(), [one] if one.code() == code && one.detail().contains(detail)), "{error}");
}

fn with_variable(variable: Variable, value: &str) -> Result<Plan, Error> {
    plan(Felix::new(), CalicoNode::default().with_env(variable, value))
}

#[test]
fn each_setting_goes_to_one_place() {
    let (files, manifests) = rendered(
        Felix::new()
            .with_route_refresh_interval(Duration::from_millis(1500))
            .with_default_endpoint_to_host_action(EndpointToHostAction::Drop)
            .with_log_severity_sys(None)
            .with_log_severity_screen(LogSeverity::Debug),
    );
    for (field, variable) in
        [("routeRefreshInterval: 1500ms", "ROUTEREFRESHINTERVAL"), ("logSeverityScreen: Debug", "LOGSEVERITYSCREEN")]
    {
        assert!(manifests.contains(field) && !files.contains(variable), "{field}");
    }
    for (variable, field) in [
        ("FELIX_DEFAULTENDPOINTTOHOSTACTION=DROP", "defaultEndpointToHostAction"),
        ("FELIX_LOGSEVERITYSYS=none", "logSeveritySys"),
    ] {
        assert!(files.contains(variable) && !manifests.contains(field), "{variable}");
    }
}

#[test]
fn raw_variables_are_checked_against_the_release() {
    let misspelt = with_variable(var!("FELIX_FAILSAFEOUTBOUNDHOSTPORT"), "80");
    assert_refused(misspelt, "felix-unknown-parameter", "FailsafeOutboundHostPorts");
    let unknown = with_variable(var!("FELIX_IPTABLESBACKEND"), "Iptables");
    assert_refused(unknown, "felix-bad-value", "`Auto`, `Legacy`, `NFT`");
    assert!(with_variable(var!("FELIX_IPTABLESBACKEND"), "legacy").is_ok());
}

#[test]
fn a_setting_cannot_contradict_the_parts() {
    for (felix, detail) in [
        (Felix::new().with_datastore_type(DatastoreType::Kubernetes), "the datastore"),
        (Felix::new().with_felix_hostname(name!("w2")), "the host"),
        (Felix::new().with_bpf_enabled(true), "`Ebpf`"),
        (Felix::new().with_vxlan_enabled(false), "the pools"),
    ] {
        assert_refused(plan(felix, CalicoNode::default()), "felix-setting-clash", detail);
    }
    assert_refused(with_variable(var!("FELIX_ETCDSCHEME"), "https"), "felix-setting-clash", "the datastore");
}

#[test]
fn wireguard_as_a_setting_lowers_the_mtu_too() {
    assert!(rendered(Felix::new()).0.contains("FELIX_VXLANMTU=1450"));
    assert!(rendered(Felix::new().with_wireguard_enabled(true)).0.contains("FELIX_VXLANMTU=1440"));
}

#[test]
fn on_etcd_a_setting_that_a_nodes_own_defaults_would_hide_is_a_variable_too() {
    let (unit, manifests) = rendered(Felix::new().with_floating_ips(calico_dsl::calico::felix::Switch::Enabled));
    assert!(unit.contains("FELIX_FLOATINGIPS=Enabled") && manifests.contains("floatingIPs: Enabled"), "{unit}");
    assert!(!rendered(Felix::new()).0.contains("FELIX_FLOATINGIPS"));
}
