//! Objects of Calico's kinds that users write themselves.

use calico_dsl::model::ClusterContext;
use calico_dsl::prelude::*;
use calico_dsl::rule::Facts;
use serde_json::{Value, json};

use crate::support::{Sketch, host, hosts, node_env, object, parts, plugin};

fn calico(kind: &str, name: &str, spec: Value) -> Object {
    let object =
        json!({ "apiVersion": "projectcalico.org/v3", "kind": kind, "metadata": { "name": name }, "spec": spec });
    Object::new(object).unwrap()
}

pub(super) fn raw(kind: &str, name: &str, spec: Value) -> Manifest {
    Manifest::new(format!("{kind}-{name}").to_lowercase().parse().unwrap(), [calico(kind, name, spec)])
}

fn typed() -> IpPool<Vxlan> {
    IpPool::new(cidr!("10.244.0.0/16")).with_name(name!("typed"))
}

/// Each manifest's file, with the names of its objects.
fn layout(plan: &Plan) -> Vec<String> {
    let names = |manifest: &Manifest| manifest.objects().iter().map(Object::name).collect::<Vec<_>>().join(" ");
    plan.manifests().iter().map(|manifest| format!("{}: {}", manifest.file_name(), names(manifest))).collect()
}

#[test]
fn raw_pools_set_the_families_the_mtu_and_the_tunnel() {
    let plan = Sketch::bird("3.32")
        .with(NoDefaultPools::new())
        .with(LinkMtu::new(1500))
        .with(raw("IPPool", "four", json!({ "cidr": "10.244.0.0/16", "ipipMode": "Always" })))
        .with(raw("IPPool", "six", json!({ "cidr": "fd00:244::/56" })))
        .workers([host(1).with_address(ip!("fd00::1"))])
        .plan()
        .unwrap();
    let plugin = plugin(&plan, "w1");
    assert_eq!([&plugin["ipam"]["assign_ipv6"], &plugin["mtu"]], [&json!("true"), &json!(1480)]);
    assert_eq!(object(&plan, "FelixConfiguration", "default")["spec"]["ipipEnabled"], true);
    assert_eq!(object(&plan, "IPPool", "six")["spec"], json!({ "cidr": "fd00:244::/56" }));
    assert_eq!(plan.warnings(), []);
}

#[test]
fn a_raw_pool_takes_nothing_from_pools_that_are_managed_elsewhere() {
    let site = Sketch::bird("3.32")
        .with(raw("IPPool", "six", json!({ "cidr": "fd00:244::/56" })))
        .workers([host(1).with_address(ip!("fd00::1"))]);
    let outcome = |plan: Plan| {
        let disables_ipip = plan.manifests().iter().any(|it| it.render().unwrap().contains("ipipEnabled: false"));
        (plugin(&plan, "w1")["ipam"]["assign_ipv4"] == "false", disables_ipip)
    };
    assert_eq!(outcome(site.clone().with(NoDefaultPools::new()).planned()), (false, false));
    assert_eq!(outcome(site.planned()), (true, true));
}

#[test]
fn beside_raw_pools_a_users_own_felix_settings_hold() {
    let node = CalicoNode::new().with_env(var!("FELIX_IPINIPENABLED"), "true");
    let plan = Sketch::bird("3.32")
        .with(raw("IPPool", "four", json!({ "cidr": "10.244.0.0/16" })))
        .with(Felix::new().with_ipv6_support(true))
        .workers_with(node, hosts(1))
        .planned();
    let env = node_env(&plan, "w1");
    assert_eq!([&env["FELIX_IPINIPENABLED"], &env["FELIX_IPV6SUPPORT"], &env["NO_DEFAULT_POOLS"]], ["true"; 3]);
}

#[test]
fn a_raw_felix_configuration_counts_as_felix_s_settings_do() {
    let felix = |spec| raw("FelixConfiguration", "default", spec);
    let site = Sketch::bird("3.32").with(typed()).with(LinkMtu::new(9000)).workers(hosts(1));
    let plan = site.clone().with(felix(json!({ "wireguardEnabled": true }))).plan().unwrap();
    assert_eq!((&plugin(&plan, "w1")["mtu"], plan.warnings()), (&json!(8940), &[][..]));
    assert_eq!(
        object(&plan, "FelixConfiguration", "default")["spec"],
        json!({ "ipipEnabled": false, "wireguardEnabled": true })
    );
    site.clone().with(felix(json!({ "iptablesMarkMask": 1 }))).refused(&["felix-mark-mask"]);
    site.clone().with(felix(json!({ "vxlanMTU": 1400 }))).refused(&["felix-setting-clash"]);
    site.with(felix(json!({ "vxlanMTU": 8950 }))).plan().unwrap();
    let without_bgp = Sketch::etcd("3.32").with(VxlanBackend::new()).with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")));
    without_bgp.refused(&["pool-unrouted"]);
    without_bgp.with(felix(json!({ "programClusterRoutes": "Enabled" }))).planned();
}

#[test]
fn raw_objects_are_applied_where_their_kind_is() {
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "secret" } });
    let own = [
        calico("BGPConfiguration", "default", json!({ "listenPort": 1179 })),
        calico("BGPPeer", "peer", json!({ "peerIP": "10.0.0.1", "asNumber": 65000 })),
        calico("IPPool", "old", json!({ "cidr": "10.1.0.0/16", "disabled": true })),
        calico("IPPool", "new", json!({ "cidr": "10.2.0.0/16" })),
        calico("IPReservation", "reserved", json!({ "reservedCIDRs": ["10.2.0.1"] })),
        Object::new(secret).unwrap(),
    ];
    let plan = Sketch::bird("3.32").with(Manifest::new(name!("own"), own)).with(typed()).planned();
    let expected = [
        "20-calico-pools.yaml: reserved typed new old",
        "21-calico-felix.yaml: default",
        "22-calico-bgp.yaml: peer default",
        "50-own.yaml: secret",
    ];
    assert_eq!(layout(&plan), expected);
}

#[test]
fn a_raw_object_merges_with_the_typed_one_of_its_name() {
    let bird = Bird::new().with_as_number(65001).advertising_external_ips(cidr!("192.0.2.0/24"));
    let ranges = json!([{ "cidr": "192.0.2.0/24" }, { "cidr": "198.51.100.0/24" }]);
    let base = Sketch::etcd("3.32").with(bird).with(typed());
    let plan = base
        .clone()
        .with(raw("BGPConfiguration", "default", json!({ "listenPort": 1179, "serviceExternalIPs": [ranges[1]] })))
        .with(raw("IPPool", "typed", json!({ "nodeSelector": "rack == 'a'" })))
        .role(parts![Docker::new(), CalicoNode::new()], [host(1).with_label(label!("rack=a"))])
        .plan()
        .unwrap();
    let spec = &object(&plan, "BGPConfiguration", "default")["spec"];
    assert_eq!(
        [&spec["asNumber"], &spec["listenPort"], &spec["serviceExternalIPs"]],
        [&json!(65001), &json!(1179), &ranges]
    );
    assert_eq!(object(&plan, "IPPool", "typed")["spec"]["vxlanMode"], "Always");
    assert_eq!(object(&plan, "Node", "w1")["metadata"]["labels"], json!({ "rack": "a" }));
    assert!(!plan.warnings().iter().any(|warning| warning.code().starts_with("resource-")));

    let other = base.clone().with(raw("BGPConfiguration", "default", json!({ "asNumber": 65002 })));
    assert!(other.finds("resource-overrides"));
    assert_eq!(object(&other.planned(), "BGPConfiguration", "default")["spec"]["asNumber"], 65002);
    let twice = [json!({}), json!({ "cidr": "10.244.0.0/16" })].map(|spec| calico("IPPool", "typed", spec));
    base.with(Manifest::new(name!("own"), twice)).refused(&["manifest-clash"]);
}

#[test]
fn a_raw_object_is_held_to_its_kind() {
    let with = |line, kind, spec| Sketch::bird(line).with(raw(kind, "a", spec));
    let misspelt = json!({ "cidr": "10.1.0.0/16", "natOutGoing": true });
    for line in ["3.24", "3.32", "3.33"] {
        let error = with(line, "IPPool", misspelt.clone()).refused(&["resource-unknown-field"]);
        assert!(
            error.contains("the IPPool `a`: spec.natOutGoing: unknown field `natOutGoing`")
                && error.contains("Any.parts"),
            "{error}"
        );
    }
    let nested = json!({ "exportV4": [{ "action": "Accept", "prefixLength": { "least": 24 } }] });
    let error = with("3.32", "BGPFilter", nested).refused(&["resource-unknown-field"]);
    assert!(error.contains("spec.exportV4[0].prefixLength.least: unknown field `least`"), "{error}");
    // A later patch may have gained the field.
    assert!(with("3.32.99", "IPPool", misspelt).finds("resource-unlisted"));
    with("3.32", "IPPool", json!({ "cidr": "10.1.0.0/16", "ipipMode": "Often" })).refused(&["resource-unreadable"]);
    with("3.32", "IPPool", json!({ "cidr": "10.1.0.0/16", "blockSize": "big" })).refused(&["resource-unreadable"]);
    assert!(with("3.32", "IpPool", json!({})).finds("resource-unknown-kind"));
    assert!(!with("3.32", "Tier", json!({})).finds("resource-unknown-kind"));
    let flat = json!({ "apiVersion": "projectcalico.org/v3", "kind": "BGPConfiguration", "metadata": { "name": "default" }, "asNumber": 1 });
    Sketch::bird("3.32")
        .with(Manifest::new(name!("own"), [Object::new(flat).unwrap()]))
        .refused(&["resource-unknown-field"]);
}

#[test]
fn a_raw_pool_is_checked_as_a_typed_one_is() {
    let with = |spec| Sketch::bird("3.32").with(typed()).with(raw("IPPool", "a", spec));
    let error = with(json!({ "cidr": "10.244.1.0/24" })).refused(&["pool-overlap"]);
    assert!(error.contains("the pool `a` (10.244.1.0/24) and the pool `typed` (10.244.0.0/16)"), "{error}");
    for mut spec in [
        json!({ "ipipMode": "Always", "vxlanMode": "Always" }),
        json!({ "allowedUses": ["LoadBalancer", "Workload"] }),
        json!({ "allowedUses": ["LoadBalancer"], "vxlanMode": "Always" }),
        json!({ "allowedUses": ["LoadBalancer"], "nodeSelector": "has(a)" }),
        json!({ "allowedUses": ["LoadBalancer"], "disableBGPExport": true }),
        json!({ "namespaceSelector": "has(a)" }),
        json!({ "allowedUses": ["Workload"], "namespaceSelector": "global()" }),
    ] {
        spec["cidr"] = json!("10.1.0.0/16");
        with(spec).with(PolicyController::new()).workers(hosts(1)).refused(&["pool-contradiction"]);
    }
    with(json!({ "cidr": "10.1.0.0/16", "allowedUses": ["LoadBalancer"] }))
        .refused(&["load-balancer-needs-controller"]);
    let pods = ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16"));
    let error = with(json!({ "cidr": "10.1.0.0/16" })).with(pods).refused(&["pool-outside-pod-range"]);
    assert!(error.contains("add an `IpPool` of the same name"), "{error}");
}

#[test]
fn the_objects_that_a_users_component_adds_count_too() {
    struct Pools;

    impl Component for Pools {
        const FACTS: Facts = Facts::cluster(&[]);

        fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
            context.add_manifest(raw("IPPool", "a", json!({ "cidr": "10.244.0.0/16", "vxlanMode": "Always" })));
        }
    }

    #[derive(NodeRole)]
    struct Worker {
        runtime: Docker,
        node: CalicoNode,
        cni: Cni,
    }

    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
    struct Site {
        datastore: Etcd,
        backend: Bird,
        mtu: LinkMtu,
        pools: Pools,
        workers: Nodes<Worker>,
    }

    let (datastore, workers) = (Etcd::on([ip!("10.0.0.11")]), Worker::builder().build().on(hosts(1)));
    let plan = Site { datastore, backend: Bird::new(), mtu: LinkMtu::new(1500), pools: Pools, workers }.plan().unwrap();
    assert_eq!((&plugin(&plan, "w1")["mtu"], plan.warnings()), (&json!(1450), &[][..]));
    assert!(layout(&plan).contains(&"20-calico-pools.yaml: a".to_owned()));
}
