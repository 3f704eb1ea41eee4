//! `reach`, and the connections in `diff`.

use serde_json::{Value, json};

use super::{Desk, assert_has};

const DUMP: &str = "\
apiVersion: v1
kind: Pod
metadata: { name: db, namespace: shop, labels: { app: db } }
spec: { nodeName: w1 }
status: { podIP: 10.244.0.5 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: db, namespace: shop }
spec:
  podSelector: {}
  ingress: [{ ports: [{ port: 5432 }] }]
";

#[test]
fn every_combination_gets_a_verdict() {
    let desk = Desk::new();
    desk.write("dump.yaml", DUMP);
    let answers: Value =
        serde_json::from_str(&desk.run("reach cp1,w1 shop/db 5432,53/UDP --live dump.yaml --format json", 0).stdout)
            .unwrap();
    let brief = |it: &Value| json!([it["from"], it["to"], it["port"], it["protocol"], it["verdict"]]);
    let expected = json!([
        ["cp1", "shop/db", 5432, "TCP", "allow"],
        ["cp1", "shop/db", 53, "UDP", "deny"],
        ["w1", "shop/db", 5432, "TCP", "allow"],
        ["w1", "shop/db", 53, "UDP", "allow"],
    ]);
    assert_eq!(Value::from_iter(answers.as_array().unwrap().iter().map(brief)), expected);

    let denied = desk.run("reach cp1 shop/db 80 --live dump.yaml --expect allow", 1);
    assert_has(
        &denied.stdout,
        &["cp1 -> shop/db, TCP 80: deny\n", "no rule of the Kubernetes NetworkPolicy `shop/db` matches"],
    );
    desk.run("reach cp1 shop/db 80 --live dump.yaml --expect deny", 0);
    assert_has(&desk.run("reach --all --live dump.yaml", 0).stdout, &["-> shop/db: TCP 5432"]);
}

#[test]
fn bad_ends_and_ports_are_named() {
    let desk = Desk::new();
    assert_has(&desk.run("reach cp1 shop/db 80", 1).stderr, &["reach-unknown-end", "`shop/db`"]);
    for port in ["0", "65536", "80/icmp", "http"] {
        assert_has(&desk.run(&format!("reach cp1 w1 {port}"), 2).stderr, &["a port is a number from 1 to 65535"]);
    }
    desk.run("reach cp1 w1", 2);
}

#[test]
fn a_diff_lists_the_connections_that_close() {
    let desk = Desk::new();
    desk.run("gen", 0);
    desk.choose("protected: true");
    assert_has(
        &desk.run("diff", 0).stdout,
        &["Connections\n", "  closes    other addresses -> cp1, cp2, cp3, w1, w2: TCP 1-6442,"],
    );
}
