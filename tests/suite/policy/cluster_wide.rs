//! ClusterNetworkPolicy, the two admin kinds, and the operator's own policies.

use calico_dsl::calico::policy::{
    ClusterNetworkPolicy, ClusterRule, GlobalNetworkPolicy, KubernetesNetworkPolicy, KubernetesRule,
    KubernetesSelector, labels, port_name,
};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{assert_has, assert_verdicts, assert_verdicts_in, bare, dump, kubernetes, n1, site, site_on, with_raw};
use crate::support::{Sketch, object};

fn earlier(kind: &str, spec: Value) -> Value {
    kubernetes("policy.networking.k8s.io/v1alpha1", kind, "default", spec)
}

#[test]
fn the_admin_tier_comes_before_a_namespaces_policy_and_the_baseline_after() {
    let ops = || ClusterRule::deny().with_namespaces(label!("team=b"));
    let admin = ClusterNetworkPolicy::admin(name!("admin"), 5, label!("team=a"))
        .only_for(label!("app=db"))
        .with_ingress(
            ClusterRule::pass().with_pods_in(KubernetesSelector::all(), label!("app=mon")).tcp(port_name!("data")),
        )
        .with_ingress(ops().tcp(5000..=6000))
        .with_egress(ClusterRule::deny().with_range(cidr!("203.0.113.0/24")));
    let first = ClusterNetworkPolicy::admin(name!("first"), 4, label!("team=a"))
        .with_ingress(ClusterRule::accept().with_namespaces(label!("team=b")).tcp(5001));
    let baseline = ClusterNetworkPolicy::baseline(name!("baseline"), 1, KubernetesSelector::namespace(name!("shop")))
        .with_ingress(ops());
    let own = KubernetesNetworkPolicy::new(name!("shop"), name!("db"), label!("app=db"))
        .with_ingress(KubernetesRule::anyone());
    let sketch = site().with(admin).with(first).with(baseline).with(own);
    assert_verdicts(
        &sketch,
        &[
            "ops/mon shop/db 5432 allow",
            "ops/mon shop/db 5000 deny",
            "ops/mon shop/db 5001 allow",
            "ops/mon shop/db 80 allow",
        ],
    );
    assert_verdicts(&sketch, &["ops/mon shop/web 80 deny", "shop/db shop/web 80 allow", "shop/db 203.0.113.9 80 deny"]);
    let written = object(&sketch.planned(), "ClusterNetworkPolicy", "admin");
    let range = json!({ "tcp": { "destinationPort": { "range": { "start": 5000, "end": 6000 } } } });
    assert_eq!(written["spec"]["ingress"][1]["protocols"][0], range);
}

#[test]
fn each_kind_counts_in_the_releases_that_read_it() {
    let deny =
        json!([{ "action": "Deny", "from": [{ "namespaces": {} }], "ports": [{ "portNumber": { "port": 80 } }] }]);
    let admin =
        earlier("AdminNetworkPolicy", json!({ "priority": 1, "subject": { "namespaces": {} }, "ingress": deny }));
    let baseline = earlier("BaselineAdminNetworkPolicy", json!({ "subject": { "namespaces": {} }, "ingress": deny }));
    for (policy, release, verdict) in
        [(&admin, "3.31", "deny"), (&admin, "3.32", "allow"), (&baseline, "3.30", "deny"), (&baseline, "3.29", "allow")]
    {
        let lines = [&format!("ops/mon shop/db 80 {verdict}"), "ops/mon shop/db 81 allow"];
        assert_verdicts_in(&site_on(release), &dump(std::slice::from_ref(policy)), &lines);
    }
}

#[test]
fn a_peer_that_calico_lacks_makes_a_denying_rule_deny_all() {
    let rule = json!([{ "action": "Deny", "to": [{ "nodes": {} }], "protocols": [{ "tcp": { "destinationPort": { "number": 22 } } }] }]);
    let spec = json!({ "tier": "Admin", "priority": 1, "subject": { "namespaces": { "matchLabels": { "team": "b" } } }, "egress": rule });
    let policy = [kubernetes("policy.networking.k8s.io/v1alpha2", "ClusterNetworkPolicy", "nodes", spec)];
    assert_verdicts_in(&site(), &dump(&policy), &["ops/mon shop/db 80 deny", "shop/db ops/mon 80 allow"]);
    assert_has(&with_raw(site(), &policy).refused(&["policy-invalid"]), &["Calico does not read `nodes`"]);
}

#[test]
fn one_that_cannot_work_is_refused() {
    let policy = |priority| ClusterNetworkPolicy::admin(name!("any"), priority, KubernetesSelector::all());
    for (policy, words) in [
        (policy(1001), "0 to 1000"),
        (policy(1).with_egress(ClusterRule::deny()), "needs a peer"),
        (policy(1).with_ingress(ClusterRule::deny().with_range(cidr!("10.0.0.0/8"))), "only an egress rule"),
    ] {
        assert_has(&site().with(policy).refused(&["policy-invalid"]), &[words]);
    }
    site().with(policy(1).with_egress(ClusterRule::deny().with_range(cidr!("0.0.0.0/0")))).refused(&["lifeline-cut"]);
    assert!(
        bare("3.32")
            .with(Etcd::on([n1().address()]))
            .with(Bird::new())
            .with(policy(1))
            .finds("admin-policy-not-enforced")
    );
}

#[test]
fn the_operators_own_policies_count_where_it_makes_them() {
    let operated = |api| {
        let closed = GlobalNetworkPolicy::for_pods(
            name!("closed"),
            labels!("k8s-app in {'kube-dns', 'calico-kube-controllers'}"),
        );
        let sketch = Sketch::new("3.32")
            .with(KubernetesDatastore::default())
            .with(Operator::default())
            .with(api)
            .with(VxlanBackend::default());
        (
            sketch.with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16"))).role(
                vec![Addons::default().into(), Containerd::default().into(), Calicoctl::default().into()],
                [n1()],
            ),
            closed.closing_egress(),
        )
    };
    let (served, closed) = operated(CalicoApi::Server);
    let lines = [
        "kube-system/k8s-app=kube-dns 203.0.113.9 53/udp allow",
        "calico-system/k8s-app=calico-kube-controllers n1 6443 allow",
        "shop/web calico-system/k8s-app=whisker 8081 deny",
    ];
    assert_verdicts(&served.with(closed), &lines);
    let (unserved, closed) = operated(CalicoApi::Calicoctl);
    assert_verdicts(&unserved, &["shop/web calico-system/k8s-app=whisker 8081 allow"]);
    unserved.with(closed).refused(&["lifeline-cut"]);
}
