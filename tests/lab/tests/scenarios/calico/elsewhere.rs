//! Calico from upstream's manifest stays as it is, while a program adds a pool, a peer and a policy.

use calico_dsl::calico::policy::{NetworkPolicy, Port, Rule, labels};
use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::policy::probes::Probe;
use super::site::{ADMIN, REGISTRY, ROUTERS, Site, addresses};

#[derive(NodeRole)]
struct ControlPlane {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Beside {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: InstalledElsewhere,
    mirror: Registry,
    pool: IpPool<Unencapsulated>,
    router: BgpPeer,
    policy: NetworkPolicy,
    control_plane: Nodes<ControlPlane>,
    workers: Nodes<Worker>,
}

fn plan(calico: InstalledElsewhere) -> Plan {
    let host = |number| Host::new(format!("n{number}").parse().unwrap(), addresses(number)[0]);
    let addons = Addons::new().with_kubeconfig(ADMIN.parse().unwrap());
    let cluster = Beside::builder()
        .calico(calico)
        .mirror(Registry::new(REGISTRY.parse().unwrap()))
        .pool(IpPool::new(cidr!("10.245.0.0/16")).with_name(name!("shop")))
        .router(BgpPeer::router(name!("router"), ROUTERS[0].0.into(), ROUTERS[0].1))
        .policy(
            NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'"))
                .with_ingress(Rule::allow().tcp(5432)),
        )
        .control_plane(ControlPlane::builder().addons(addons).build().on([host(1)]))
        .workers(Worker::builder().build().on([host(2)]));
    cluster.build().plan().unwrap_or_else(|error| panic!("{error}"))
}

/// Each of Calico's containers, with the time at which it started.
fn containers(site: &Site) -> Vec<Value> {
    let pods = site.get(["pods", "--namespace=kube-system"])["items"].take();
    let statuses = pods.as_array().unwrap().iter().flat_map(|it| it["status"]["containerStatuses"].as_array().unwrap());
    statuses.map(|it| json!([it["containerID"], it["state"]["running"]["startedAt"].as_str().unwrap()])).collect()
}

#[test]
fn a_pool_a_peer_and_a_policy_restart_no_pod() {
    let Some(mut site) = Site::boot(2, 2) else { return };
    site.start_routers();
    // The lab's kernel may lack IPIP.
    let manifest = site.upstreams("calico.yaml").replace(r#"value: "Always""#, r#"value: "Never""#);
    site.kubectl(["apply", "--filename=-"]).stdin(manifest).run();
    site.kubectl(["create", "namespace", "shop"]).run();
    site.assert_works();
    let before = containers(&site);
    assert_eq!(before.len(), 3);

    let described = InstalledElsewhere::new().with_pool(IpPool::<Unencapsulated>::new(cidr!("10.244.0.0/16")));
    let desk = tempfile::tempdir().unwrap();
    plan(described.clone().with_typha(true)).export(Ansible, &desk).unwrap();
    site.deliver_folder(desk.path());
    let refusal = site.run(Ansible, "site", &[]).into_result().unwrap_err();
    assert!(refusal.contains("Typha: absent in the cluster, present in the plan"), "{refusal}");

    let plan = plan(described);
    site.assert_no_loss("a pool, a peer and a policy", &site.pods(), || drop(site.roll_out(Ansible, &plan)));
    assert_eq!(site.sessions_of_router(0).len(), 2);
    site.kubectl(["annotate", "namespace", "shop", r#"cni.projectcalico.org/ipv4pools=["shop"]"#]).run();
    let [client, db] =
        [(1, "client"), (2, "db")].map(|(at, app)| Probe::pod(&site, at, "shop", app, json!({ "app": app })));
    assert!(cidr!("10.245.0.0/16").contains(db.addresses[0]));
    let places = [5432, 8080].map(|port| (db.addresses[0], Port::tcp(port)));
    db.serve(&places.map(|(_, port)| port));
    client
        .node
        .wait_for("the policy", || (client.reaches(&places) == [places[0]].into()).then_some(()).ok_or("other ports"));
    site.assert_is_clean(&plan);
    assert_eq!(containers(&site), before);
}
