//! `status` for 5,000 nodes and for 500, from the text of a dump.

use anyhow::{Result, ensure};
use calico_dsl::live::Live;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::measure::{compare, cost, medians};
use crate::workload::machines;

const PODS_EACH: u32 = 30;

#[derive(NodeRole)]
struct Node {
    reflector: Option<RouteReflector>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: SelfHosted,
    pool: IpPool<Unencapsulated>,
    peer: BgpPeer,
    reflectors: Nodes<Node>,
    workers: Nodes<Node>,
}

fn plan(count: u32) -> Result<Plan> {
    let host =
        |it: crate::workload::Machine| Ok(Host::new(it.name.parse()?, it.address).with_subnet(cidr!("10.0.0.0/16")));
    let hosts = machines(count).into_iter().map(host).collect::<Result<Vec<_>>>()?;
    let site = Site::builder()
        .backend(Bird::new().without_mesh())
        .pool(IpPool::new(cidr!("100.64.0.0/10")).with_block_size(24))
        .peer(BgpPeer::nodes(name!("reflectors"), RouteReflector::ALL))
        .reflectors(Node { reflector: Some(RouteReflector::default()) }.on(&hosts[..3]))
        .workers(Node { reflector: None }.on(&hosts[3..]));
    Ok(site.build().plan()?)
}

/// The cluster is well, but for the last node, which has leaked an address.
fn dump(plan: &Plan) -> String {
    let object = |api: &str, kind: &str, metadata: Value, spec: Value| json!({ "apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec, "status": { "phase": "Running" } });
    let (nodes, mut all): (Vec<_>, Vec<_>) =
        plan.manifests().iter().flat_map(|it| it.objects()).map(|it| json!(it)).partition(|it| it["kind"] == "Node");
    for (at, host) in plan.hosts().enumerate() {
        let (name, stated) = (host.name(), nodes.iter().find(|it| it["metadata"]["name"] == host.name().as_str()));
        let mut node = stated.cloned().unwrap_or_else(|| object("v1", "Node", json!({ "name": name }), json!({})));
        node["metadata"]["annotations"]["projectcalico.org/IPv4Address"] = format!("{}/16", host.address()).into();
        let own = json!({ "name": format!("calico-node-{name}"), "namespace": "kube-system", "labels": { "k8s-app": "calico-node" } });
        let peers = plan.hosts().take(if stated.is_some() { usize::MAX } else { 3 });
        let peers = Vec::from_iter(peers.map(|it| json!({ "peerIP": it.address(), "state": "Established" })));
        let pods = Vec::from_iter((0..PODS_EACH).map(|number| format!("web-{at}-{number}")));
        let attributes =
            Vec::from_iter(pods.iter().map(|pod| json!({ "secondary": { "namespace": "shop", "pod": pod } })));
        let (range, places) = (format!("100.{}.{}.0/24", 64 + at / 256, at % 256), Vec::from_iter(0..PODS_EACH));
        let block = json!({ "cidr": range, "affinity": format!("host:{name}"), "allocations": places, "attributes": attributes });
        all.extend([
            node,
            object("v1", "Pod", own, json!({ "nodeName": name })),
            object("calico-dsl/v1", "BgpSessions", json!({ "name": name }), json!({ "peers": peers })),
            object("projectcalico.org/v3", "IPAMBlock", json!({ "name": name }), block),
        ]);
        all.extend(
            pods.iter().map(|pod| {
                object("v1", "Pod", json!({ "name": pod, "namespace": "shop" }), json!({ "nodeName": name }))
            }),
        );
    }
    all.pop();
    Value::from(all).to_string()
}

fn ask(count: u32, dump: &str) -> Result<()> {
    let status = plan(count)?.status(&Live::from_text("dump.json", dump)?);
    let codes: Vec<_> = status.findings().iter().map(|finding| finding.code()).collect();
    ensure!(codes == ["ipam-leak"] && status.unseen().is_empty(), "{:?} {:?}", status.findings(), status.unseen());
    Ok(())
}

pub fn run() -> Result<()> {
    let (few, many) = (dump(&plan(500)?), dump(&plan(5000)?));
    let [small, large] = medians(5, || Ok([cost(|| ask(500, &few))?, cost(|| ask(5000, &many))?]))?;
    compare("`status` for 5,000 nodes and 150,000 pods, CPU", large.cpu, "500 nodes", small.cpu, Some(12.0));
    Ok(())
}

#[test]
fn the_planted_leak_is_all_that_is_found() -> Result<()> {
    ask(5, &dump(&plan(5)?))
}
