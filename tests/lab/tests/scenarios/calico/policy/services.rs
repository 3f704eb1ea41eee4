//! Services of each type before the pods `web`, `db` and `mon`, and seeded random ClusterNetworkPolicies.

use calico_dsl::calico::policy::Port;
use calico_dsl::prelude::*;
use fastrand::Rng;
use serde_json::{Value, json};

use super::probes::Place;
use crate::calico::site::{Site, addresses};

/// Makes the Services, and returns each address and port that leads to a pod. Their ports are among those that the random
/// policies name, and lead to others.
pub fn create(site: &Site) -> Vec<Place> {
    let port = |port: u16, target: Value, node_port: Option<u16>| json!({ "name": "tcp", "port": port, "targetPort": target, "nodePort": node_port });
    let udp = json!({ "name": "udp", "protocol": "UDP", "port": 53, "targetPort": 5000, "nodePort": 30002 });
    for (namespace, app, mut spec) in [
        (
            "shop",
            "web",
            json!({ "type": "NodePort", "clusterIP": "10.96.0.21", "ports": [port(8081, json!("data"), Some(30001)), udp] }),
        ),
        (
            "shop",
            "db",
            json!({ "type": "LoadBalancer", "externalTrafficPolicy": "Local", "clusterIP": "10.96.0.22", "ports": [port(5432, json!(8081), Some(30003))] }),
        ),
        (
            "ops",
            "mon",
            json!({ "clusterIP": "10.96.0.23", "externalIPs": ["192.0.2.23"], "ports": [port(22, json!(5432), None)] }),
        ),
    ] {
        spec["selector"] = json!({ "app": app });
        let service = json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": app, "namespace": namespace }, "spec": spec });
        site.kubectl(["create", "--filename=-"]).stdin(service.to_string()).run();
    }
    let balanced = r#"{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.22"}]}}}"#;
    site.kubectl(["patch", "service", "db", "--namespace=shop", "--subresource=status", "--patch", balanced]).run();
    site.switch.shell("ip route add 192.0.2.0/24 via 10.0.0.12; ip route add 10.96.0.0/16 via 10.0.0.11");

    let of_nodes = [Port::tcp(30001), Port::udp(30002), Port::tcp(30003)]
        .into_iter()
        .flat_map(|port| [1, 2].map(|it| (addresses(it)[0], port)));
    let others = [
        (ip!("10.96.0.21"), Port::tcp(8081)),
        (ip!("10.96.0.21"), Port::udp(53)),
        (ip!("10.96.0.22"), Port::tcp(5432)),
        (ip!("10.96.0.23"), Port::tcp(22)),
        (ip!("192.0.2.22"), Port::tcp(5432)),
        (ip!("192.0.2.23"), Port::tcp(22)),
        (addresses(1)[0], Port::tcp(HOST_PORT)),
    ];
    of_nodes.chain(others).collect()
}

/// It leads to the port `data` of the pod `web`.
pub const HOST_PORT: u16 = 8088;

/// What kubeadm would keep of the flags that the lab gives kube-proxy.
pub fn proxy_settings() -> Value {
    let data = json!({ "config.conf": "clusterCIDR: 10.244.0.0/15,fd00:10:244::/56" });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "kube-proxy", "namespace": "kube-system" }, "data": data })
}

pub fn cluster_policies(seed: u64) -> Vec<Value> {
    let mut random = Rng::with_seed(seed);
    let mut pick = move |all: Value| all[random.usize(..all.as_array().unwrap().len())].clone();
    let pods =
        |app: &str| json!({ "pods": { "namespaceSelector": {}, "podSelector": { "matchLabels": { "app": app } } } });
    let inside = [
        json!({ "namespaces": {} }),
        json!({ "namespaces": { "matchLabels": { "team": "a" } } }),
        pods("db"),
        pods("mon"),
    ];
    let outside = [json!({ "networks": ["10.0.0.0/24"] }), json!({ "networks": ["10.244.0.0/16", "fd00::/64"] })];
    let protocols = json!([
        null,
        [{ "tcp": { "destinationPort": { "number": 5432 } } }],
        [{ "udp": { "destinationPort": { "range": { "start": 4900, "end": 5100 } } } }, { "tcp": { "destinationPort": { "number": 8081 } } }],
        [{ "destinationNamedPort": "data" }],
    ]);
    let policy = |number| {
        let mut rule = |end: &str, peers: &[Value]| {
            let (peer, mut protocols) = (pick(json!(peers)), pick(protocols.clone()));
            // The CRD takes no named port beside ranges.
            if peer["networks"].is_array() && protocols[0]["destinationNamedPort"].is_string() {
                protocols = Value::Null;
            }
            json!({ "action": pick(json!(["Accept", "Deny", "Pass"])), end: [peer], "protocols": protocols })
        };
        let (ingress, egress) =
            ([rule("from", &inside), rule("from", &inside)], [rule("to", &[&inside[..], &outside].concat())]);
        let [tier, priority, subject] = [json!(["Admin", "Baseline"]), json!([1, 1, 2]), json!(inside)].map(&mut pick);
        let spec =
            json!({ "tier": tier, "priority": priority, "subject": subject, "ingress": ingress, "egress": egress });
        json!({ "apiVersion": "policy.networking.k8s.io/v1alpha2", "kind": "ClusterNetworkPolicy", "metadata": { "name": format!("c{number}") }, "spec": spec })
    };
    (0..seed % 4).map(policy).collect()
}
