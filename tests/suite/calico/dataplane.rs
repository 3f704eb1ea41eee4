//! Felix's data plane against kube-proxy, against its other settings and against the hosts.

use calico_dsl::calico::felix::{ConnectTimeLoadBalancing, NftablesMode, ReversePathFilter, Switch, TransitionLogging};
use calico_dsl::prelude::*;
use calico_dsl::value::Endpoint;
use serde_json::json;

use crate::support::{Sketch, hosts, object, plugin, pod, pod_env};

fn hosted(calico: &'static str) -> Sketch {
    Sketch::hosted(calico).with(Bird::new())
}

fn ebpf_at(calico: &'static str, server: Endpoint) -> Sketch {
    hosted(calico).with(Ebpf::new()).with(ApiServer::new(server))
}

fn ebpf(calico: &'static str) -> Sketch {
    ebpf_at(calico, endpoint!("api.example.com"))
}

#[test]
fn kube_proxy_and_felix_write_the_same_tables() {
    let differs = |sketch: Sketch, mode: KubeProxy| sketch.with(mode).finds("kube-proxy-mismatch");
    assert!(differs(hosted("3.31"), KubeProxy::Nftables));
    assert!(!differs(hosted("3.31").with(Nftables::new()), KubeProxy::Nftables));
    assert!(!differs(hosted("3.32"), KubeProxy::Nftables), "Felix follows kube-proxy");
    assert!(differs(hosted("3.32").with(Felix::new().with_nftables_mode(NftablesMode::Disabled)), KubeProxy::Nftables));
    assert!(differs(hosted("3.32").with(Nftables::new()), KubeProxy::Iptables));
    assert!(differs(ebpf("3.32"), KubeProxy::Ipvs));
    assert!(!differs(hosted("3.32"), KubeProxy::Iptables) && !differs(hosted("3.32"), KubeProxy::Ipvs));

    hosted("3.32").with(Nftables::new()).with(KubeProxy::Ipvs).refused(&["kube-proxy-ipvs-nftables"]);
    let by_variable = CalicoNode::new().with_env(var!("FELIX_NFTABLESMODE"), "enabled");
    Sketch::bird("3.32")
        .with(KubeProxy::Ipvs)
        .workers_with(by_variable, hosts(1))
        .refused(&["kube-proxy-ipvs-nftables"]);
    assert!(hosted("3.32").with(KubeProxy::Absent).finds("kube-proxy-absent"));
    assert!(!ebpf("3.32").with(KubeProxy::Absent).finds("kube-proxy-absent"));
}

#[test]
fn ebpf_leaves_a_running_kube_proxy_alone() {
    const FIGHTS: &str = "ebpf-fights-kube-proxy";
    let beside = |calico| ebpf(calico).with(KubeProxy::Iptables);
    let settings = |calico| object(&beside(calico).planned(), "FelixConfiguration", "default")["spec"].clone();
    assert_eq!(settings("3.32"), json!({ "bpfKubeProxyIptablesCleanupEnabled": false, "bpfKubeProxyHealthzPort": 0 }));
    assert_eq!(settings("3.29"), json!({ "bpfKubeProxyIptablesCleanupEnabled": false }));
    assert!(!beside("3.32").finds(FIGHTS) && !ebpf("3.32").finds(FIGHTS));

    let cleaning = |is_on| Felix::new().with_bpf_kube_proxy_iptables_cleanup_enabled(is_on);
    assert!(beside("3.32").with(cleaning(true)).finds(FIGHTS));
    const SHARED: &str = "ebpf-health-port-shared";
    assert!(ebpf("3.32").with(cleaning(false)).found(SHARED)[0].contains("10256"));
    assert!(!ebpf("3.32").with(cleaning(false).with_bpf_kube_proxy_healthz_port(0)).finds(SHARED));
    assert!(!ebpf("3.29").with(cleaning(false)).finds(SHARED), "Felix has no such server yet");
}

#[test]
fn every_pod_reaches_the_api_server_under_ebpf() {
    let controller = |server| {
        pod(&ebpf_at("3.32", server).with(PolicyController::new()).planned(), "Deployment", "calico-kube-controllers")
    };
    for server in [endpoint!("localhost:6443"), endpoint!("127.0.0.1"), endpoint!("[::1]:6443")] {
        let pod = controller(server.clone());
        assert_eq!(
            (&pod["hostNetwork"], &pod_env(&pod)["KUBERNETES_SERVICE_HOST"]),
            (&json!(true), &json!(server.host()))
        );
    }
    assert_eq!(controller(endpoint!("10.0.0.5")).get("hostNetwork"), None);

    let at = |server| ebpf_at("3.32", server).with(ClusterNetwork::new().with_service_range(cidr!("10.96.0.0/16")));
    let is_service = |sketch: Sketch| sketch.finds("ebpf-api-server-is-service");
    assert!(is_service(at(endpoint!("10.96.0.1:443"))) && is_service(at(endpoint!("kubernetes.default.svc"))));
    assert!(
        !is_service(at(endpoint!("10.0.0.5"))) && !is_service(at(endpoint!("10.96.0.1")).with(KubeProxy::Iptables))
    );
}

#[test]
fn the_mark_mask_has_the_bits_that_felix_takes() {
    let mask = |bits| Felix::new().with_iptables_mark_mask(bits);
    hosted("3.32").with(mask(0xff00_0000)).planned();
    assert!(ebpf("3.32").with(mask(0xff00_0000)).refused(&["felix-mark-mask"]).contains("0x1ff00000"));
    assert!(ebpf("3.32").with(mask(0xfff0_0000)).refused(&["felix-mark-mask"]).contains("leaves 3 bits"));
    ebpf("3.32").with(mask(0xffff_0000)).with(WireGuard::new()).planned();
    hosted("3.29").with(mask(0xf000)).planned();
    hosted("3.29").with(mask(0xf000)).with(WireGuard::new()).refused(&["felix-mark-mask"]);
    Sketch::bird("3.33").with(mask(0xf000)).planned();
    let logging = mask(0xf000).with_log_connection_transitions(TransitionLogging::FirstResponseAfterLog);
    assert!(Sketch::bird("3.33").with(logging).refused(&["felix-mark-mask"]).contains("at least 5"));
    ebpf("3.32").with(Nftables::new()).with(mask(0xff00_0000)).planned();
}

#[test]
fn ebpf_settings_are_held_against_each_other() {
    let disagree = |felix: Felix| ebpf("3.32").with(felix).finds("ebpf-settings-disagree");
    let no_nat = Felix::new().with_bpf_host_networked_nat_without_ctlb(Switch::Disabled);
    assert!(disagree(no_nat.clone()));
    assert!(!disagree(no_nat.with_bpf_connect_time_load_balancing(ConnectTimeLoadBalancing::Enabled)));
    let no_forwarding = Felix::new().with_ip_forwarding(Switch::Disabled);
    assert!(disagree(no_forwarding.clone()));
    assert!(!disagree(no_forwarding.with_bpf_enforce_rpf(ReversePathFilter::Disabled)));
}

#[test]
fn a_tunnel_that_a_variable_switches_on_lowers_the_mtu() {
    let jumbo =
        || Sketch::bird("3.32").with(IpPool::<Unencapsulated>::new(cidr!("10.64.0.0/16"))).with(LinkMtu::new(9000));
    let unit = |variable, value| jumbo().workers_with(CalicoNode::new().with_env(variable, value), hosts(1));
    let mtu = |sketch: Sketch| plugin(&sketch.planned(), "w1")["mtu"].clone();
    assert_eq!(mtu(unit(var!("FELIX_WIREGUARDENABLED"), "true")), 8940);
    assert_eq!(mtu(unit(var!("FELIX_WireguardEnabled"), "1")), 8940);
    assert_eq!(mtu(unit(var!("FELIX_WIREGUARDENABLED"), "false")), 9000);
    assert_eq!(mtu(unit(var!("FELIX_WIREGUARDENABLEDV6"), "true")), 9000, "pods have no IPv6");
    assert!(unit(var!("FELIX_BPFENABLED"), "true").refused(&["felix-setting-clash"]).contains("`Ebpf`"));

    let in_pod = SelfHosted::new().with_pod(PodSettings::new().with_env(var!("FELIX_WIREGUARDENABLED"), "true"));
    assert_eq!(
        pod_env(&pod(&jumbo().with(in_pod).planned(), "DaemonSet", "calico-node"))["FELIX_WIREGUARDMTU"],
        "8940"
    );
}

#[test]
fn no_setting_of_felix_vanishes() {
    let with = |felix: Felix| Sketch::bird("3.32").with(felix);
    let as_variable = || with(Felix::new().with_health_port(9100));
    assert!(as_variable().refused(&["felix-needs-node"]).contains("`HealthPort`"));
    assert!(as_variable().workers_with(CalicoNode::new().unmanaged(), hosts(1)).finds("felix-variable-unmanaged"));
    assert!(!as_variable().workers(hosts(1)).finds("felix-variable-unmanaged"));
    let as_field = with(Felix::new().with_vxlan_port(8472)).planned();
    assert_eq!(object(&as_field, "FelixConfiguration", "default")["spec"]["vxlanPort"], 8472);
}

#[test]
fn one_host_s_address_is_no_setting_for_all() {
    let warns = |address, count| {
        let sketch = Sketch::bird("3.32").with(Felix::new().with_nat_outgoing_address(address));
        sketch.workers(hosts(count)).finds("felix-address-of-one-host")
    };
    assert!(warns(ip!("10.0.1.1"), 2) && !warns(ip!("10.0.1.1"), 1) && !warns(ip!("192.0.2.1"), 2));
}
