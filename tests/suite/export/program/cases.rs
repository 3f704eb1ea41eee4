//! Clusters, and edits by hand, each made from a few small numbers.

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Part, Sketch, host, parts};

pub type Choices = [u8; 12];

fn pick<T, const N: usize>(choice: u8, options: [T; N]) -> T {
    options.into_iter().nth(usize::from(choice) % N).unwrap()
}

fn raw(name: Name, api_version: &str, kind: &str, body: Value) -> Part {
    let mut object = body;
    (object["apiVersion"], object["kind"]) = (json!(api_version), json!(kind));
    object["metadata"] = json!({ "name": name });
    if api_version != "projectcalico.org/v3" && kind != "Namespace" {
        object["metadata"]["namespace"] = json!("kube-system");
    }
    Manifest::new(name, [Object::new(object).unwrap()]).into()
}

pub fn filter(range: &str) -> Part {
    let rule = json!({ "action": "Reject", "matchOperator": "In", "cidr": range });
    raw(name!("outside"), "projectcalico.org/v3", "BGPFilter", json!({ "spec": { "importV4": [rule] } }))
}

/// Objects of other projects, whose kinds have the names of Calico's.
pub fn namesakes(number: u32) -> Vec<Part> {
    let peer = json!({ "spec": { "peerAddress": "10.0.0.1", "peerASN": number, "myASN": 65100 } });
    vec![
        raw(name!("metallb"), "metallb.io/v1beta2", "BGPPeer", peer),
        raw(
            name!("storage"),
            "whereabouts.cni.cncf.io/v1alpha1",
            "IPPool",
            json!({ "spec": { "range": "10.9.0.0/24" } }),
        ),
    ]
}

/// Not all of them plan.
pub fn sketch(choices: Choices) -> Sketch {
    let [installer, release, backend, pool, second, peer, felix, settings, policy, hosts, label, own] = choices;
    let pods = || IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")).with_name(name!("pods"));
    let more = || IpPool::<Vxlan>::new(cidr!("10.245.0.0/16")).with_name(name!("more"));
    let router = |number| BgpPeer::router(name!("router"), ip!("10.0.1.254"), number);
    let selecting = |selector: &str| {
        let spec = json!({ "spec": { "selector": selector, "namespaceSelector": "has(shop)", "types": ["Ingress"] } });
        raw(name!("deny"), "projectcalico.org/v3", "GlobalNetworkPolicy", spec)
    };
    let etcd = |address| Part::from(Etcd::on([address]));
    let kubernetes = || Part::from(KubernetesDatastore::new());
    macro_rules! one_of {
        ($choice:expr; $([$($part:expr),*]),* $(,)?) => { pick($choice, [$(Vec::<Part>::from([$($part.into()),*])),*]) };
    }
    let installation = one_of![installer;
        [etcd(ip!("10.0.1.1")), PolicyController::new()],
        [etcd(ip!("10.0.1.2")), PolicyController::new()],
        [kubernetes()],
        [etcd(ip!("10.0.1.1")), SelfHosted::new(), PolicyController::new()],
        [kubernetes(), SelfHosted::new(), PolicyController::new()],
        [kubernetes(), SelfHosted::new(), Typha::new()],
        [kubernetes(), Operator::new()],
    ];
    let has_units = !installation.iter().any(|it| matches!(it, Part::SelfHosted(_) | Part::Operator(_)));
    let all = [
        installation,
        one_of![backend;
            [Bird::new()],
            [Bird::new().with_as_number(65001)],
            [Bird::new().without_mesh(), BgpPeer::nodes(name!("all"), selector!("all()"))],
            [VxlanBackend::new()],
        ],
        one_of![pool;
            [pods()],
            [pods().with_block_size(25)],
            [pods().with_name(name!("other"))],
            [IpPool::<Ipip>::new(cidr!("10.244.0.0/16")).with_name(name!("pods"))],
            [IpPool::<Vxlan>::new(cidr!("10.246.0.0/16")).with_name(name!("pods"))],
        ],
        one_of![second; [], [more()], [more().with_node_selector(selector!("all()"))]],
        one_of![peer;
            [],
            [router(65000)],
            [router(65002), filter("192.0.2.0/24")],
            [router(65002), filter("198.51.100.0/24")],
            [router(65000).with_node_selector(selector!("rack == 'a'"))],
        ],
        one_of![felix;
            [],
            [Felix::new().with_usage_reporting_enabled(false)],
            [Felix::new().with_vxlan_port(8472)],
            [Felix::new().with_xdp_enabled(false), LinkMtu::new(1400)],
            [WireGuard::new()],
            [Nftables::new()],
        ],
        one_of![settings; [], [], [Ipam::new().with_strict_affinity(true)]],
        one_of![policy; [], [selecting("has(web)")], [selecting("has(db)")], [HostProtection::administered_from([cidr!("10.9.0.0/24")])]],
        pick(own, [vec![], namesakes(65000), namesakes(65001), vec![raw(name!("shop"), "v1", "Namespace", json!({}))]]),
    ];
    let cluster =
        all.concat().into_iter().fold(Sketch::new(pick(release, ["3.29", "3.31", "3.32", "3.33"])), Sketch::with);

    let rack = |name: &str| host(2).with_label(format!("rack={name}").parse().unwrap());
    let second = pick(label, [host(2), rack("a"), rack("b"), rack("a").with_as_number(65002)]);
    let others = pick(hosts, [vec![], vec![host(3)], vec![Host::new(name!("renamed"), host(3).address())]]);
    let node = || if has_units { parts![Containerd::new(), CalicoNode::new(), Cni::new()] } else { Vec::new() };
    cluster
        .role([node(), parts![Calicoctl::new(), Addons::new()]].concat(), [Host::new(name!("cp1"), ip!("10.0.1.1"))])
        .role(node(), [second].into_iter().chain(others))
}

/// Changes the cluster as an operator or another program might.
pub fn edit_by_hand(objects: &mut Vec<Value>, choice: u8) {
    let set = |kind: &'static str, field: &'static str, value| Some((kind, Some((field, value))));
    let edit = pick(
        choice,
        [
            None,
            set("IPPool", "natOutgoing", json!(false)),
            set("IPPool", "disableBGPExport", json!(true)),
            set("FelixConfiguration", "logSeverityScreen", json!("Debug")),
            set("FelixConfiguration", "wireguardEnabled", json!(true)),
            set("FelixConfiguration", "vxlanPort", json!(4790)),
            set("BGPConfiguration", "asNumber", json!(65009)),
            set("BGPConfiguration", "nodeToNodeMeshEnabled", json!(true)),
            set("BGPPeer", "keepOriginalNextHop", json!(true)),
            set("Deployment", "replicas", json!(0)),
            Some(("BGPPeer", None)),
            Some(("DaemonSet", None)),
            Some(("FelixConfiguration", None)),
        ],
    );
    let Some((kind, change)) = edit else { return };
    match (objects.iter().position(|object| object["kind"] == kind), change) {
        (Some(at), Some((field, value))) => objects[at]["spec"][field] = value,
        (Some(at), None) => drop(objects.remove(at)),
        (None, _) => {}
    }
}
