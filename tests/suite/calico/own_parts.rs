//! Users' own parts beside Calico's: wrappers, stand-ins, and readers of what the plan derives.

use calico_dsl::Error;
use calico_dsl::calico::{Addressing, BACKEND, DATASTORE, PodMtu};
use calico_dsl::model::{ClusterContext, Document, File, HostContext, Publisher};
use calico_dsl::prelude::*;
use calico_dsl::rule::{Clause, Facts};
use serde_json::{Value, json};

use crate::support::{Sketch, hosts, object, text};

/// Forwards what a part is and what it publishes, and nothing else.
struct Wrapped<C>(C);

impl<C: Component> Component for Wrapped<C> {
    const FACTS: Facts = C::FACTS;

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.0.publish(publisher);
    }
}

struct SilentDatastore;

impl Component for SilentDatastore {
    const FACTS: Facts = Facts::cluster(&[Clause::provides(DATASTORE)]);
}

struct SilentBackend;

impl Component for SilentBackend {
    const FACTS: Facts = Facts::cluster(&[Clause::provides(BACKEND)]);
}

/// Writes what it reads of the pools and the MTU.
struct Reader;

impl Component for Reader {
    const FACTS: Facts = Facts::role(&[]);

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let pools = context.get::<Addressing>().into_iter().flat_map(Addressing::pools);
        let pools: Vec<_> =
            pools.map(|pool| format!("{} {:?} /{}", pool.cidr(), pool.tunnel(), pool.block_size())).collect();
        let seen = json!({ "pools": pools, "mtu": context.get::<PodMtu>().map(|mtu| mtu.bytes()) });
        context
            .add_file(File::new(path!("/etc/seen.json"), Document::Json(calico_dsl::format::Data::new(seen).unwrap())));
    }
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    reader: Reader,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Own<D, B> {
    datastore: D,
    backend: B,
    pools: Vec<IpPool<Vxlan>>,
    mtu: LinkMtu,
    workers: Nodes<Worker>,
}

fn plan(datastore: impl Component, backend: impl Component, ranges: &[&str]) -> Result<Plan, Error> {
    let pools = ranges.iter().map(|range| IpPool::new(range.parse().unwrap())).collect();
    let workers = Worker::builder().reader(Reader).build().on(hosts(3));
    Own { datastore, backend, pools, mtu: LinkMtu::new(9000), workers }.plan()
}

fn etcd() -> Etcd {
    Etcd::on([ip!("10.0.0.11")])
}

fn only_finding(result: Result<Plan, Error>) -> (&'static str, Option<&'static str>) {
    let findings = result.map_or_else(|error| error.diagnostics().to_vec(), |plan| plan.warnings().to_vec());
    assert_eq!(findings.len(), 1, "{findings:?}");
    (findings[0].code(), findings[0].field())
}

#[test]
fn a_wrapped_datastore_is_planned_like_the_datastore() {
    let overlapping = plan(Wrapped(etcd()), Bird::new(), &["10.244.0.0/16", "10.244.1.0/24"]);
    assert_eq!(only_finding(overlapping).0, "pool-overlap");

    let bare = plan(KubernetesDatastore::new(), Bird::new(), &["10.244.0.0/16"]).unwrap();
    let wrapped = plan(Wrapped(KubernetesDatastore::new()), Wrapped(Bird::new()), &["10.244.0.0/16"]).unwrap();
    assert_eq!(object(&wrapped, "IPPool", "pool-10-244-0-0-16")["spec"]["vxlanMode"], "Always");
    assert_eq!(wrapped.manifests(), bare.manifests());
}

#[test]
fn a_capability_without_its_value_is_reported_on_the_field() {
    let result = plan(SilentDatastore, Bird::new(), &["10.244.0.0/16"]);
    assert!(result.is_err());
    assert_eq!(only_finding(result), ("datastore-unpublished", Some("Own.datastore")));
    let result = plan(etcd(), SilentBackend, &["10.244.0.0/16"]);
    assert_eq!(only_finding(result), ("backend-unpublished", Some("Own.backend")));
}

#[test]
fn a_finding_about_one_pool_names_its_field() {
    assert_eq!(only_finding(plan(etcd(), Bird::new(), &["10.244.0.0/28"])), ("pool-block-size", Some("Own.pools")));
}

#[test]
fn components_read_the_pools_and_the_pod_mtu() {
    let plan = plan(etcd(), Bird::new(), &["10.244.0.0/16"]).unwrap();
    let seen: Value = serde_json::from_str(&text(&plan, "w2", "seen.json")).unwrap();
    assert_eq!(seen, json!({ "pools": ["10.244.0.0/16 Vxlan /26"], "mtu": 8950 }));
}

#[test]
fn own_objects_are_held_to_their_kind_and_the_release() {
    let with = |line, spec: Value| {
        let peer = json!({ "apiVersion": "projectcalico.org/v3", "kind": "BGPPeer", "metadata": { "name": "a" }, "spec": spec });
        Sketch::bird(line).with(Manifest::new(name!("own"), [Object::new(peer).unwrap()]))
    };
    let keeping_alive = json!({ "peerIP": "[fd00::1]:1179", "asNumber": 65000, "keepaliveTime": "10s" });
    assert_eq!(with("3.32", keeping_alive.clone()).findings(), []);
    let error = with("3.31", keeping_alive).refused(&["release-lacks-setting"]);
    assert!(error.contains("`keepaliveTime` of the BGPPeer `a` on 3.31.7; it came with 3.32.0"), "{error}");
    with("3.32", json!({ "peerIp": "10.0.0.1" })).refused(&["resource-unknown-field"]);
}

/// Reads what the roles have published on another thread.
struct Threaded;

impl Component for Threaded {
    const FACTS: Facts = Facts::cluster(&[]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(7_u8);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        fn count_aside(items: impl Iterator + Send + Sync) -> usize {
            std::thread::scope(|scope| scope.spawn(|| items.count()).join().unwrap())
        }
        assert_eq!([count_aside(context.all::<u8>()), count_aside(context.hosts_with::<u16>())], [1, 0]);
    }
}

#[test]
fn the_iterators_of_a_context_can_go_to_another_thread() {
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Site {
        part: Threaded,
    }
    Site::builder().part(Threaded).build().plan().unwrap();
}
