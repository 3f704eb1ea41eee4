//! `diff` and `reach --all` for 150 namespaces of five policies and for 15, on hosts that each have their own AS.

use anyhow::{Result, ensure};
use calico_dsl::calico::policy::{NetworkPolicy, Peer, Rule, labels};
use calico_dsl::output::Tree;
use calico_dsl::prelude::*;

use crate::measure::{compare, cost, medians, tmpfs_folder};
use crate::workload::machines;

const HOSTS: u32 = 50;

#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Option<Addons>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: SelfHosted,
    controller: PolicyController,
    pool: IpPool<Ipip>,
    protection: HostProtection,
    policies: Vec<NetworkPolicy>,
    masters: Nodes<Node>,
    workers: Nodes<Node>,
}

/// A default deny that allows DNS, and three applications in a chain, of which the database listens on `port`.
fn policies(namespace: &Name, port: u16) -> [NetworkPolicy; 5] {
    let policy = |name, pods| NetworkPolicy::new(namespace.clone(), name, pods);
    let dns = Peer::selected(labels!("k8s-app == 'kube-dns'")).in_namespace(name!("kube-system"));
    let [web, api, db] = [labels!("app == 'web'"), labels!("app == 'api'"), labels!("app == 'db'")];
    let allow = |port: u16| Rule::allow().tcp(port);
    [
        policy(name!("deny"), labels!("all()"))
            .closing_ingress()
            .with_egress(Rule::allow().udp(53).to(dns.clone()))
            .with_egress(allow(53).to(dns)),
        policy(name!("metrics"), labels!("all()"))
            .with_ingress(allow(9090).from(Peer::any().in_namespace(name!("monitoring")))),
        policy(name!("web"), web.clone())
            .with_ingress(allow(443))
            .with_egress(allow(8080).to(Peer::selected(api.clone()))),
        policy(name!("api"), api.clone())
            .with_ingress(allow(8080).from(Peer::selected(web)))
            .with_egress(allow(port).to(Peer::selected(db.clone()))),
        policy(name!("db"), db).with_ingress(allow(port).from(Peer::selected(api))),
    ]
}

/// `port` is that of the first namespace's database.
fn plan(namespaces: u32, port: u16) -> Result<Plan> {
    let host = |(it, at): (crate::workload::Machine, u32)| {
        Ok(Host::new(it.name.parse()?, it.address).with_as_number(65000 + at))
    };
    let hosts = machines(HOSTS).into_iter().zip(0..).map(host).collect::<Result<Vec<_>>>()?;
    let names = (0..namespaces).map(|number| format!("ns{number}").parse()).collect::<Result<Vec<Name>, _>>()?;
    let site = Site::builder()
        .pool(IpPool::new(cidr!("100.64.0.0/10")))
        .protection(HostProtection::administered_from([cidr!("192.0.2.0/28")]))
        .policies(Vec::from_iter(
            names.iter().zip(0..).flat_map(|(name, at)| policies(name, if at == 0 { port } else { 5432 })),
        ))
        .masters(Node::builder().addons(Some(Addons::default())).build().on(&hosts[..3]))
        .workers(Node::builder().addons(None).build().on(&hosts[3..]));
    Ok(site.build().plan()?)
}

fn diff(tree: &Tree, namespaces: u32) -> Result<()> {
    let diff = tree.diff(&plan(namespaces, 5433)?)?;
    ensure!(diff.flows().iter().any(|it| it.to_string().contains("5433")), "the new port is not in the diff");
    Ok(())
}

fn all(namespaces: u32) -> Result<()> {
    ensure!(plan(namespaces, 5432)?.reachability()?.all().len() > 2 * namespaces as usize, "connections are missing");
    Ok(())
}

pub fn run() -> Result<()> {
    let folder = tmpfs_folder()?;
    let [few, many] = [15, 150].map(|namespaces| Tree::new(folder.path().join(namespaces.to_string())));
    few.write(&plan(15, 5432)?)?;
    many.write(&plan(150, 5432)?)?;
    let [small, large] = medians(9, || Ok([cost(|| diff(&few, 15))?, cost(|| diff(&many, 150))?]))?;
    compare(
        "Plan 150 namespaces of five policies and `diff` one port, CPU",
        large.cpu,
        "15 namespaces",
        small.cpu,
        Some(15.0),
    );
    let [small, large] = medians(9, || Ok([cost(|| all(15))?, cost(|| all(150))?]))?;
    compare("Plan them and list every connection, CPU", large.cpu, "15 namespaces", small.cpu, Some(15.0));
    Ok(())
}

#[test]
fn two_namespaces_have_their_connections() -> Result<()> {
    all(2)
}
