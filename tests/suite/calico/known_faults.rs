//! Clusters that are known not to work, each beside a twin that does.

use calico_dsl::calico::Autodetection;
use calico_dsl::prelude::*;
use calico_dsl::value::Family;
use serde_json::{Value, json};

use crate::support::{Sketch, host, hosts, object};

fn pods_with(line: &'static str, calico: SelfHosted) -> Sketch {
    let pool = IpPool::<Ipip>::new(cidr!("10.244.0.0/16"));
    let sum = format!("sha256:{:064}", 0).parse().unwrap();
    let datastore = KubernetesDatastore::new().with_crds(url!("https://example.com/crds.yaml"), sum);
    Sketch::new(line).with(datastore).with(calico).with(Bird::new()).with(pool).role(vec![], hosts(2))
}

fn pods(line: &'static str) -> Sketch {
    pods_with(line, SelfHosted::new())
}

fn raw(api: &str, kind: &str, name: &str, spec: Value) -> Manifest {
    let object = json!({ "apiVersion": api, "kind": kind, "metadata": { "name": name }, "spec": spec });
    Manifest::new(name!("own"), [Object::new(object).unwrap()])
}

/// Returns the refusal's text.
#[track_caller]
fn only_the_first_is_refused(code: &str, broken: &Sketch, sound: &[Sketch]) -> String {
    sound.iter().for_each(|twin| assert_eq!(twin.found(code), [""; 0]));
    broken.refused(&[code])
}

#[test]
fn a_release_with_a_fault_is_refused_for_the_clusters_that_it_concerns() {
    let mesh = |line, second| Sketch::bird(line).workers([host(1).with_as_number(65001), second]);
    let twins = [mesh("3.31", host(2)), mesh("3.32.4", host(2)), mesh("3.32", host(2).with_as_number(65002))];
    only_the_first_is_refused("upgrade-faulty-patch", &mesh("3.32", host(2)), &twins);

    let peer = |line, number| pods(line).with(BgpPeer::router(name!("a"), ip!("10.0.1.254"), number));
    let twins = [peer("3.32", 4_200_000_000), peer("3.32 on 1.36", 65000), peer("3.33", 4_200_000_000)];
    only_the_first_is_refused("upgrade-faulty-patch", &peer("3.32 on 1.36", 4_200_000_000), &twins);

    let marked = |line| pods(line).with(Felix::new().with_nftables_mark_mask(0xff00));
    let twins = [marked("3.31"), marked("3.32").with(Nftables::new())];
    only_the_first_is_refused("upgrade-faulty-patch", &marked("3.32"), &twins);

    only_the_first_is_refused("upgrade-kubernetes-1-24", &pods("3.28 on 1.24"), &[pods("3.28"), pods("3.25")]);
}

#[test]
fn an_object_that_the_release_refuses_or_ignores_is_refused() {
    let ports = |line, count| {
        let rule =
            json!({ "action": "Allow", "protocol": "TCP", "destination": { "ports": Vec::from_iter(1..=count) } });
        let spec = json!({ "selector": "app == 'a'", "egress": [rule] });
        pods(line).with(raw("projectcalico.org/v3", "GlobalNetworkPolicy", "large", spec))
    };
    let text =
        only_the_first_is_refused("upgrade-policy-limits", &ports("3.33", 51), &[ports("3.33", 50), ports("3.32", 51)]);
    assert!(text.contains("`egress.destination.ports` of the GlobalNetworkPolicy `large` has 51 entries"), "{text}");

    let spec = json!({ "controllers": {}, "logSeverityScreen": "None" });
    let silent = raw("projectcalico.org/v3", "KubeControllersConfiguration", "default", spec);
    let on = |line| Sketch::bird(line).workers(hosts(1)).with(PolicyController::new()).with(silent.clone());
    only_the_first_is_refused("upgrade-controller-log-level", &on("3.32.4"), &[on("3.32")]);

    let spec = json!({ "priority": 1, "subject": { "namespaces": {} } });
    let admin =
        |line| pods(line).with(raw("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy", "a", spec.clone()));
    only_the_first_is_refused("admin-policy-not-enforced", &admin("3.32"), &[admin("3.31")]);
}

#[test]
fn the_default_pool_must_suit_the_hosts_and_the_stated_ranges() {
    let on = |address: &str| {
        let host = Host::new(name!("w9"), address.parse().unwrap());
        Sketch::bird("3.32").workers([host])
    };
    let ranged = |pods| on("10.0.1.9").with(ClusterNetwork::new().with_pod_range(pods));
    let pool = IpPool::<Ipip>::new(cidr!("10.244.0.0/16"));
    only_the_first_is_refused(
        "default-pool-misplaced",
        &on("192.168.1.9"),
        &[on("10.0.1.9"), on("192.168.1.9").with(pool)],
    );
    only_the_first_is_refused(
        "default-pool-misplaced",
        &ranged(cidr!("10.244.0.0/16")),
        &[ranged(cidr!("192.168.0.0/16"))],
    );
}

#[test]
fn an_advertised_range_must_not_hold_the_hosts() {
    let advertising =
        |range| Sketch::etcd("3.32").with(Bird::new().advertising_load_balancer_ips(range)).workers(hosts(2));
    let twins = [advertising(cidr!("10.0.2.0/24")), advertising(cidr!("10.0.1.1/32"))];
    only_the_first_is_refused("range-holds-address", &advertising(cidr!("10.0.1.0/24")), &twins);
}

#[test]
fn ebpf_must_attach_to_the_interface_of_the_nodes_addresses() {
    let on = |interface: &str| {
        let method = Autodetection::Interface(vec![interface.parse().unwrap()]);
        let calico = SelfHosted::new().with_autodetection(Family::V4, method);
        pods_with("3.32", calico).with(Ebpf::new()).with(ApiServer::new(ip!("10.0.1.1")))
    };
    let named = on("wg0").with(Felix::new().with_bpf_l3_iface_pattern("^wg0$".parse().unwrap()));
    only_the_first_is_refused("ebpf-interface-unseen", &on("wg0"), &[on("ens.*"), on("bond0"), named]);
}

fn patched(list: &str, container: &str, variable: &str, value: &str) -> Sketch {
    let pod = json!({ list: [{ "name": container, "env": [{ "name": variable, "value": value }] }] });
    let patch = json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": "calico-node" }, "spec": { "template": { "spec": pod } } });
    pods("3.32").with(Patch::new(patch).unwrap())
}

#[test]
fn a_variable_that_defeats_the_plan_is_refused_however_it_is_set() {
    let stated = |value| pods_with("3.32", SelfHosted::new().with_env(var!("CALICO_MANAGE_CNI"), value));
    only_the_first_is_refused("variable-defeats-plan", &stated("false"), &[stated("true")]);
    let of_node = |variable, value| patched("containers", "calico-node", variable, value);
    only_the_first_is_refused(
        "variable-defeats-plan",
        &of_node("CALICO_MANAGE_CNI", "false"),
        &[of_node("NOTE", "false")],
    );
    let of_installer = |value| patched("initContainers", "install-cni", "SLEEP", value);
    only_the_first_is_refused("variable-defeats-plan", &of_installer("true"), &[of_installer("False")]);
    of_node("CALICO_NETWORKING_BACKEND", "none").refused(&["patch-derived-field"]);
}

#[test]
fn metrics_with_an_authority_ask_for_a_certificate_in_every_release() {
    let felix = Felix::new()
        .with_prometheus_metrics_enabled(true)
        .with_prometheus_metrics_cert_file(path!("/etc/m/cert.pem"))
        .with_prometheus_metrics_key_file(path!("/etc/m/key.pem"))
        .with_prometheus_metrics_ca_file(path!("/etc/m/ca.pem"));
    let stated = |line| {
        let plan = pods(line).with(felix.clone()).planned();
        [object(&plan, "FelixConfiguration", "default"), object(&plan, "DaemonSet", "calico-node")]
            .iter()
            .any(|it| it.to_string().contains("RequireAndVerifyClientCert"))
    };
    // Before 3.33 that is Felix's default.
    assert_eq!([stated("3.32"), stated("3.33")], [false, true]);
}

#[test]
fn an_object_that_the_cluster_cannot_store_is_refused() {
    let with = |bytes| {
        let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "big", "namespace": "default" }, "data": { "a": "x".repeat(bytes) } });
        pods("3.32").with(Manifest::new(name!("own"), [Object::new(map).unwrap()]))
    };
    only_the_first_is_refused("object-too-large", &with(1_200_000), &[with(1 << 20)]);
}
