//! What `plan()` says of the connections that a cluster needs, and what `HostProtection` derives.

use calico_dsl::calico::felix::FailsafePort;
use calico_dsl::calico::policy::{GlobalNetworkPolicy, HostEndpoint, NetworkPolicy, Peer, Rule, labels};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{
    ADMINISTRATORS, STRANGER, assert_has, assert_verdicts, bare, calico, dump, global, n1, n2, policy_warnings,
    protection, site, site_on, with_raw,
};
use crate::support::{Sketch, hosts, object, parts};

fn failsafes(sketch: &Sketch, field: &str) -> Vec<String> {
    let text = |it: &Value| {
        format!("{} {} {}", it["protocol"].as_str().unwrap(), it["port"], it["net"].as_str().unwrap_or("any"))
    };
    object(&sketch.planned(), "FelixConfiguration", "default")["spec"][field]
        .as_array()
        .unwrap()
        .iter()
        .map(text)
        .collect()
}

fn default_deny() -> GlobalNetworkPolicy {
    GlobalNetworkPolicy::for_pods(name!("deny"), labels!("all()"))
        .in_namespaces(labels!("projectcalico.org/name != 'kube-system'"))
        .closing_egress()
}

#[test]
fn protected_hosts_keep_what_they_need_and_nothing_else() {
    let sketch = site().with(protection());
    assert_verdicts(
        &sketch,
        &["192.0.2.3 n2 22 allow", "10.0.0.99 n2 22 deny", "10.0.0.99 n2 10250 deny", "10.0.0.99 n1 6666 deny"],
    );
    assert_verdicts(
        &sketch,
        &["n1 n2 8080 allow", "n2 n2 8080 allow", "n2 10.0.0.99 443 allow", "shop/web shop/db 80 allow"],
    );
    let strict = site().with(
        protection()
            .with_trust_between_hosts(false)
            .with_closed_egress(true)
            .with_failsafe_ranges([cidr!("10.0.0.8/29")]),
    );
    assert_verdicts(
        &strict,
        &["n1 n2 8080 deny", "n2 n2 8080 allow", "n2 10.0.0.99 443 deny", "n1 n2 10250 allow", "n2 n1 10250 deny"],
    );
    assert_verdicts(
        &strict,
        &["10.0.0.99 n1 6443 deny", "192.0.2.3 n1 6443 allow", "shop/db n1 6443 allow", "n1 shop/db 8443 allow"],
    );
    let settings = object(&sketch.planned(), "KubeControllersConfiguration", "default");
    assert_eq!(settings["spec"]["controllers"]["node"]["hostEndpoint"]["autoCreate"], "Enabled");
}

#[test]
fn protection_raises_no_doubt_on_any_kind_of_cluster() {
    let dual = |host: Host, last| host.with_address(format!("fd00::{last}").parse().unwrap());
    let units = || {
        parts![Containerd::default(), CalicoNode::default(), Cni::default(), Calicoctl::default(), Addons::default()]
    };
    let router = BgpPeer::router(name!("router"), ip!("10.0.0.1"), 65000)
        .with_port(1179)
        .with_node_selector(selector!("rack == 'b'"));
    let clusters = [
        site_on("3.24"),
        site().with(Typha::default()).with(WireGuard::new()).with(Felix::new().with_health_port(9199)),
        site().with(Ebpf::new()).with(ApiServer::new(endpoint!("api.example.com:8443"))),
        bare("3.32")
            .with(Etcd::on([n1(), n2()]).with_port(2479))
            .with(Bird::default().with_listen_port(1179))
            .with(router),
        Sketch::bird("3.33")
            .with(PolicyController::default())
            .with(IpPool::<Unencapsulated>::new(cidr!("10.244.0.0/16")).with_nat(false))
            .with(IpPool::<Vxlan>::new(cidr!("fd00:244::/56")))
            .role(units(), [dual(n1(), 11)])
            .workers([dual(n2(), 12)]),
    ];
    let strict = protection()
        .with_trust_between_hosts(false)
        .with_closed_egress(true)
        .with_ssh_port(2222)
        .with_resolvers([ip!("10.0.0.2")]);
    for (cluster, protection) in
        clusters.iter().flat_map(|cluster| [(cluster, protection()), (cluster, strict.clone())])
    {
        assert_eq!(policy_warnings(&cluster.clone().with(protection)), [""; 0]);
    }
}

#[test]
fn the_failsafes_follow_the_plan_s_ports() {
    let sketch = bare("3.32")
        .with(Etcd::on([n1()]).with_port(2479))
        .with(Bird::default().with_listen_port(1179))
        .with(protection().with_ssh_port(2222));
    let for_hosts = |port| [format!("TCP {port} 10.0.0.11/32"), format!("TCP {port} 10.0.0.12/32")];
    let mut inbound = [1179, 2379, 2380, 2479].map(for_hosts).concat();
    inbound.extend(["UDP 68 any", "TCP 2222 192.0.2.0/28", "TCP 6443 any"].map(String::from));
    inbound.sort_by_key(|entry| entry.split(' ').nth(1).unwrap().parse::<u16>().unwrap());
    assert_eq!(failsafes(&sketch, "failsafeInboundHostPorts"), inbound);
    let outbound =
        ["UDP 53 any", "UDP 67 any", "TCP 1179 any", "TCP 2379 any", "TCP 2380 any", "TCP 2479 any", "TCP 6443 any"];
    assert_eq!(failsafes(&sketch, "failsafeOutboundHostPorts"), outbound);
}

#[test]
fn protection_must_know_the_control_plane_and_should_let_someone_in() {
    let unmarked = || Sketch::hosted("3.32").with(Bird::default()).with(PolicyController::default());
    unmarked().with(protection()).refused(&["protection-needs-control-plane"]);
    let outside = unmarked().with(protection().with_control_plane([ip!("198.51.100.7")])).planned();
    assert_eq!(outside.reach("198.51.100.7", "w2", 10250).unwrap().verdict().to_string(), "allow");
    assert!(site().with(HostProtection::administered_from([])).finds("protection-without-ssh"));
}

#[test]
fn a_failsafe_that_opens_ssh_to_others_is_reported() {
    let with = |port: felix::FailsafePort| {
        site().with(protection()).with(Felix::new().with_failsafe_inbound_host_ports([port]))
    };
    let ssh = felix::FailsafePort::tcp(22);
    for wide in [ssh, ssh.with_net(cidr!("10.0.0.0/8"))] {
        assert!(with(wide).finds("protection-ssh-open"));
        assert_eq!(with(wide).planned().reach(STRANGER, "n1", 22).unwrap().verdict().to_string(), "allow");
    }
    assert!(!with(ssh.with_net(ADMINISTRATORS)).finds("protection-ssh-open"));
    assert!(!site().with(protection()).finds("protection-ssh-open"));

    // One node's own settings in the running cluster replace the list too.
    let of_node = json!({
        "apiVersion": "projectcalico.org/v3", "kind": "FelixConfiguration", "metadata": { "name": "node.n1" },
        "spec": { "failsafeInboundHostPorts": [{ "protocol": "TCP", "port": 22 }] },
    });
    let is_open = |objects: &[Value]| {
        let findings = site().with(protection()).plan().unwrap().check_against(&dump(objects));
        findings.is_err_and(|error| error.diagnostics().iter().any(|it| it.code() == "protection-ssh-open"))
    };
    assert!(is_open(&[of_node]) && !is_open(&[]));
}

#[test]
fn a_certain_cut_is_refused_for_a_type_a_raw_object_and_a_dump() {
    let first = GlobalNetworkPolicy::for_hosts(name!("no-kubelet"), labels!("rack == 'b'"))
        .with_order(-1)
        .with_ingress(Rule::deny().tcp(10250));
    let flow = "the kubelets, TCP 10250 from n1 to n2; ingress of n2: denied by rule 1 of the GlobalNetworkPolicy `no-kubelet`";
    assert_has(&site().with(protection()).with(first.clone()).refused(&["lifeline-cut"]), &[flow]);
    // After the protection's own policy it does no harm.
    site().with(protection()).with(first.with_order(1)).planned();

    let rule = json!({ "action": "Deny", "protocol": "TCP", "destination": { "ports": [10250] } });
    let raw = [global("no-kubelet", json!({ "order": -1, "selector": "rack == 'b'", "ingress": [rule] }))];
    assert_has(&with_raw(site().with(protection()), &raw).refused(&["lifeline-cut"]), &[flow]);
    let findings = site().with(protection()).plan().unwrap().check_against(&dump(&raw)).unwrap_err();
    assert!(
        findings.diagnostics().iter().any(|it| it.code() == "lifeline-cut-untyped" && it.detail() == flow),
        "{findings:?}"
    );
}

#[test]
fn each_lifeline_of_a_host_is_judged() {
    let before_dnat = |rule| GlobalNetworkPolicy::before_dnat(name!("early"), labels!("all()")).with_ingress(rule);
    let no_failsafes = || Felix::new().with_failsafe_inbound_host_ports([]);
    let cut = |sketch: Sketch, rule| {
        sketch.with(protection()).with(no_failsafes()).with(before_dnat(rule)).refused(&["lifeline-cut"])
    };
    assert_has(&cut(site(), Rule::deny().tcp(22)), &["SSH, TCP 22 from 192.0.2.0/28 to n1"]);
    assert_has(&cut(site(), Rule::deny().tcp(6443)), &["the API server, TCP 6443"]);
    assert_has(
        &cut(site(), Rule::deny().udp(4789)),
        &["the tunnel between pods, UDP 4789", "for the VXLAN packets that carry it"],
    );
    assert_has(&cut(site().with(Typha::default()), Rule::deny().tcp(5473)), &["Typha, TCP 5473"]);
    assert_has(&cut(site(), Rule::deny().tcp(..).to(cidr!("127.0.0.0/8"))), &["Felix's health check"]);

    let ipip = bare("3.32")
        .with(Etcd::on([n1()]))
        .with(Bird::default())
        .with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))
        .with(protection());
    let only_ports = before_dnat(Rule::allow().tcp(..)).with_ingress(Rule::allow().udp(..)).with_ingress(Rule::deny());
    assert_has(&ipip.with(only_ports).refused(&["lifeline-cut"]), &["the tunnel between pods, IP protocol 4"]);
}

#[test]
fn a_bgp_session_needs_only_one_direction() {
    let one_way = |selector| {
        let policy = GlobalNetworkPolicy::for_hosts(name!("no-bgp"), selector)
            .with_ingress(Rule::deny().tcp(1179))
            .with_ingress(Rule::allow());
        let sketch = bare("3.32").with(KubernetesDatastore::default()).with(Bird::default().with_listen_port(1179));
        sketch.with(ControllerSettings::new().with_host_endpoints(true)).with(policy)
    };
    one_way(labels!("rack == 'b'")).planned();
    assert_has(&one_way(labels!("all()")).refused(&["lifeline-cut"]), &["BGP, TCP 1179"]);
}

#[test]
fn ssh_on_a_port_that_nobody_has_named_is_only_in_doubt() {
    let sketch = |port| {
        let closed = GlobalNetworkPolicy::for_hosts(name!("no-ssh"), labels!("all()"))
            .with_ingress(Rule::deny().tcp(22))
            .with_ingress(Rule::allow());
        site()
            .with(HostEndpoint::on_link(&n2()))
            .with(closed)
            .with(Felix::new().with_failsafe_inbound_host_ports([FailsafePort::tcp(port)]))
    };
    assert_has(&sketch(6443).refused(&["lifeline-cut"]), &["SSH, TCP 22 from any address to n2"]);
    assert_has(&sketch(2222).finding("lifeline-in-doubt"), &["SSH, TCP 22"]);
}

#[test]
fn ipv6_needs_neighbour_discovery() {
    let host = |number: u8| {
        Host::new(format!("n{number}").parse().unwrap(), format!("fd00::{number}").parse().unwrap())
            .with_address([10, 0, 0, number].into())
    };
    let ports = GlobalNetworkPolicy::for_hosts(name!("ports"), labels!("all()")).with_ingress(Rule::allow().tcp(..));
    let sketch = Sketch::new("3.32")
        .with(KubernetesDatastore::default())
        .with(Bird::default())
        .with(IpPool::<Unencapsulated>::new(cidr!("fd00:244::/56")))
        .workers([host(1), host(2)])
        .with(HostEndpoint::on_link(&host(2)));
    assert_has(
        &sketch.clone().with(ports.clone()).refused(&["lifeline-cut"]),
        &["IPv6 neighbour discovery, ICMPv6 from n2"],
    );
    assert_eq!(policy_warnings(&sketch.with(ports.with_ingress(Rule::allow().icmpv6()))), [""; 0]);
}

#[test]
fn dns_is_cut_only_if_no_pod_has_it() {
    assert_has(
        &site().with(default_deny()).refused(&["lifeline-cut"]),
        &["DNS, UDP 53 from other pods to the DNS pods"],
    );
    let service = default_deny().with_egress(Rule::allow().to_service(name!("kube-system"), name!("kube-dns")));
    assert_eq!(policy_warnings(&site().with(service)), [""; 0]);
    assert_has(
        &site().with(default_deny().with_egress(Rule::allow().udp(53))).finding("lifeline-in-doubt"),
        &["DNS, TCP 53"],
    );

    let sandbox = NetworkPolicy::new(name!("shop"), name!("sandbox"), labels!("app == 'db'")).closing_egress();
    assert_has(
        &site().with(sandbox.clone()).finding("lifeline-in-doubt"),
        &["from pods in shop with app=db to the DNS pods"],
    );
    let findings = site().with(sandbox).planned().check_against(&dump(&[])).unwrap();
    assert!(findings.iter().any(|it| it.detail().contains("from shop/db to")), "{findings:?}");
}

#[test]
fn hosts_that_policy_tells_apart_are_all_judged() {
    let mut workers = hosts(200);
    workers[150] = workers[150].clone().with_label(label!("odd="));
    let odd = GlobalNetworkPolicy::for_hosts(name!("odd"), labels!("has(odd)"))
        .with_order(-1)
        .with_ingress(Rule::deny().tcp(10250));
    assert_has(
        &site().role(Vec::new(), workers.clone()).with(protection()).with(odd).refused(&["lifeline-cut"]),
        &["from n1 to w151"],
    );
    let far = Rule::deny().to(Peer::ranges([cidr!("10.0.1.77/32")]));
    let by_address =
        GlobalNetworkPolicy::for_hosts(name!("far"), labels!("all()")).with_egress(far).with_egress(Rule::allow());
    assert_has(
        &site().role(Vec::new(), workers).with(protection()).with(by_address).refused(&["lifeline-cut"]),
        &["from n1 to w77"],
    );
}

#[test]
fn rules_that_never_match_are_named() {
    let db = || NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'"));
    let dead = |policy: NetworkPolicy| site().with(policy).found("policy-rule-dead");
    let (wide, narrow) =
        (Rule::deny().tcp(1..=1024).from(cidr!("10.0.0.0/8")), Rule::allow().tcp(80).from(cidr!("10.1.0.0/16")));
    let hidden = "ingress rule 2 of the NetworkPolicy `shop/db`: rule 1 of the NetworkPolicy `shop/db` decides all that it would match";
    assert_eq!(dead(db().with_ingress(wide.clone()).with_ingress(narrow.clone())), [hidden]);
    assert_eq!(
        dead(db().with_ingress(narrow).with_ingress(wide).with_ingress(Rule::log()).with_ingress(Rule::allow())),
        [""; 0]
    );
    assert_has(&dead(db().with_ingress(Rule::allow().tcp(80).except_ports(1..=100)))[0], &["leaves out all its ports"]);
    let nobody = Peer::ranges([cidr!("10.1.0.0/16")]).except_ranges([cidr!("10.0.0.0/8")]);
    assert_has(&dead(db().with_ingress(Rule::allow().from(nobody)))[0], &["leaves out all its ranges"]);

    let untyped = calico(
        "NetworkPolicy",
        "shop/a",
        json!({ "tier": "absent", "types": ["Ingress"], "egress": [{ "action": "Allow" }] }),
    );
    let stray = calico("HostEndpoint", "stray", json!({ "node": "n9", "interfaceName": "eth0" }));
    let sketch = with_raw(site(), &[untyped, stray]);
    assert_has(&sketch.finding("policy-rule-dead"), &["`types` lacks that direction"]);
    assert_has(&sketch.finding("policy-unknown-name"), &["`absent`", "no host `n9`"]);
    assert!(site().with(db().with_ingress(Rule::allow().from(Peer::etcd()))).finds("policy-peer-unknown"));
    let twice = site().with(db().with_ingress(Rule::allow().tcp(1..=1024)).with_ingress(Rule::allow().tcp(80)));
    assert!(twice.finds("policy-rule-redundant") && twice.plan().is_ok());
}

#[test]
fn protected_hosts_keep_the_port_of_the_typha_that_the_operator_always_runs() {
    let control_plane = parts![Containerd::default(), Calicoctl::default(), Addons::default()];
    let operated = Sketch::new("3.32")
        .with(Operator::default())
        .with(KubernetesDatastore::default())
        .with(VxlanBackend::default())
        .with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")))
        .with(protection())
        .role(control_plane, [n1()])
        .role(Vec::new(), [n2()]);
    assert!(failsafes(&operated, "failsafeInboundHostPorts").iter().any(|port| port.contains("5473")));
}

#[test]
fn an_answer_that_depends_on_where_a_pod_is_says_so() {
    // NAT gives a pod of the first pool its host's address, which the other hosts trust.
    let routed = IpPool::<Vxlan>::new(cidr!("10.245.0.0/16")).with_nat(false);
    let plan = site().with(protection()).with(routed).planned();
    let answer = plan.reach("shop/app=web", "n1", 9100).unwrap().to_string();
    assert_has(&answer, &["TCP 9100: unknown", "depends on the node that a pod runs on"]);
}
