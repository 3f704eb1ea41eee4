//! What the diff says of changes to the network, and of what leaves the plan.

use std::collections::BTreeSet;

use calico_dsl::output::export::Engine;
use calico_dsl::output::{Change, Diff, Effect, Tree};
use calico_dsl::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::support::*;
use crate::support::{Part, Sketch, host, hosts, object, parts, plugin};

/// One word for each kind of effect that the change has, in alphabetical order. A harmless change has none.
pub fn effects(old: &Plan, new: &Plan) -> String {
    words(&Tree::new(written(old).path()).diff(new).unwrap())
}

fn words(diff: &Diff) -> String {
    let word = |effect: &Effect| {
        Some(match effect {
            Effect::Harmless => return None,
            Effect::Restarts(unit) => unit.as_str().trim_start_matches("calico-").replace(".service", ""),
            Effect::RestartsPods(workload) => format!("pods:{}", workload.rsplit('/').next()?),
            Effect::Starts(_) => "starts".into(),
            Effect::DrainsPool(_) => "drains".into(),
            Effect::Stops(_) => "stops".into(),
            Effect::RecreatePods => "recreate".into(),
            Effect::Migration(code) => (*code).into(),
            Effect::GrantsRights => "grants".into(),
            Effect::AtOnce => "at-once".into(),
            Effect::RestartsFelix => "felix".into(),
            Effect::ChangesSessions => "sessions".into(),
            Effect::ResetsSessions => "resets".into(),
            Effect::ReloadsRoutes => "reloads".into(),
            Effect::Interrupts(_) => "interrupts".into(),
            Effect::Deletes(_) => "deletes".into(),
            Effect::DoesNotReach(_) => "does-not-reach".into(),
            Effect::NeedsRetiring => "retire".into(),
            other => panic!("no word for {other}"),
        })
    };
    let all: BTreeSet<_> = diff.changes().iter().flat_map(Change::effects).filter_map(word).collect();
    Vec::from_iter(all).join(" ")
}

fn between(old: &Sketch, new: &Sketch) -> String {
    effects(&old.planned(), &new.planned())
}

fn diff(old: &Sketch, new: &Sketch) -> Diff {
    Tree::new(written(&old.planned()).path()).diff(&new.planned()).unwrap()
}

fn vxlan() -> IpPool<Vxlan> {
    IpPool::new(cidr!("10.64.0.0/16"))
}

/// The DaemonSet with a VXLAN pool, and no backend yet.
fn hosted() -> Sketch {
    Sketch::hosted("3.32").with(vxlan())
}

fn meshed() -> Sketch {
    hosted().with(Bird::new())
}

fn units(hosts: impl IntoIterator<Item = Host>) -> Sketch {
    Sketch::bird("3.32").with(vxlan()).workers(hosts)
}

fn router(last: u8, as_number: u32) -> BgpPeer {
    BgpPeer::router(name!("router"), [10, 0, 0, last].into(), as_number)
}

fn own(object: Value) -> Manifest {
    Manifest::new(name!("own"), [Object::new(object).unwrap()])
}

fn policy(selector: &str) -> Manifest {
    let spec = json!({ "selector": selector, "types": ["Ingress"] });
    own(
        json!({ "apiVersion": "projectcalico.org/v3", "kind": "GlobalNetworkPolicy", "metadata": { "name": "deny" }, "spec": spec }),
    )
}

/// A tree as release 1.0.0 wrote it, without the keys that came later.
fn of_first_release(plan: &Plan) -> TempDir {
    let out = written(plan);
    let mut index: Value = serde_json::from_str(&read(&out, "index.json")).unwrap();
    index.as_object_mut().unwrap().remove("guarded").unwrap();
    put(&out, "index.json", &index.to_string());
    out
}

#[test]
fn the_common_changes_have_the_effects_that_the_manual_lists() {
    let site = |calico, bird: Bird| Sketch::new(calico).with(KubernetesDatastore::new()).with(bird).with(vxlan());
    let mesh = |calico, count| site(calico, Bird::new()).workers(hosts(count));
    let reflected = site("3.32", Bird::new().without_mesh())
        .with(BgpPeer::nodes(name!("reflectors"), RouteReflector::ALL))
        .workers(hosts(2))
        .role(
            parts![Containerd::new(), CalicoNode::new(), Cni::new(), Calicoctl::new(), RouteReflector::new()],
            [host(3)],
        );
    let racks = |racks: [&str; 3]| {
        let peer = |name, last, rack| BgpPeer::router(name, [10, 0, 0, last].into(), 65000).with_node_selector(rack);
        let labelled = (1..).zip(racks).map(|(at, rack)| host(at).with_label(format!("rack={rack}").parse().unwrap()));
        site("3.32", Bird::new().without_mesh())
            .with(peer(name!("a"), 1, selector!("rack == 'a'")))
            .with(peer(name!("b"), 2, selector!("rack == 'b'")))
            .workers(labelled)
    };
    let (start, peered) = (mesh("3.32", 3), mesh("3.32", 3).with(router(1, 65000)));
    let found = [
        between(&start, &reflected),
        between(&start, &racks(["a", "a", "b"])),
        between(&racks(["a", "a", "b"]), &racks(["a", "b", "b"])),
        between(&start, &peered),
        between(&peered, &start),
        between(&start, &mesh("3.32", 4)),
        between(&start, &mesh("3.32", 2)),
        between(&start, &start.clone().with(Felix::new().with_usage_reporting_enabled(false))),
        between(&mesh("3.31", 3), &start),
    ];
    let expected = [
        "resets sessions",
        "sessions",
        "resets sessions",
        "sessions",
        "deletes sessions",
        "",
        "retire",
        "felix",
        "at-once grants node",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_changed_peer_resets_its_sessions_and_a_new_or_removed_one_does_not() {
    let with = |peer: BgpPeer| meshed().with(peer);
    assert_eq!(between(&meshed(), &with(router(1, 65000))), "sessions");
    assert_eq!(between(&with(router(1, 65000)), &meshed()), "deletes sessions");
    assert_eq!(between(&with(router(1, 65000)), &with(router(2, 65000))), "resets");
    assert_eq!(between(&with(router(1, 65000)), &with(router(1, 65001))), "resets");
    let locked = |key| with(router(1, 65000).with_password(name!("bgp"), key));
    assert_eq!(between(&locked("old"), &locked("new")), "resets");
}

#[test]
fn the_cluster_s_as_is_a_migration_only_where_a_router_must_learn_it() {
    let in_as = |number: u32| hosted().with(Bird::new().with_as_number(number));
    assert_eq!(between(&meshed(), &in_as(65001)), "resets");
    assert_eq!(between(&meshed(), &in_as(64512)), "");
    let [old, new] = [65001, 65002].map(|number| in_as(number).with(router(1, 65000)));
    assert_eq!(between(&old, &new), "migration-as-number resets");
    assert_eq!(codes(refused(written(&old.planned()), &new.planned()).diagnostics()), ["migration-as-number"]);
}

#[test]
fn a_node_that_becomes_a_reflector_or_stops_being_one_resets_sessions_and_stays() {
    let cluster = Sketch::bird("3.32").with(vxlan()).workers(hosts(2));
    let role = parts![Containerd::new(), CalicoNode::new()];
    let plain = cluster.clone().role(role.clone(), [host(3)]);
    let reflected = cluster.role([role, parts![RouteReflector::new()]].concat(), [host(3)]);
    let reflected = reflected.with(BgpPeer::nodes(name!("reflectors"), RouteReflector::ALL));
    assert_eq!(between(&plain, &reflected), "resets sessions");
    let back = diff(&reflected, &plain);
    assert_eq!((words(&back).as_str(), back.warnings()), ("deletes resets sessions", &[][..]));
    let deleted = back.changes().iter().flat_map(Change::effects).filter(|it| matches!(it, Effect::Deletes(_)));
    assert_eq!(Vec::from_iter(deleted), [&Effect::Deletes("BGPPeer reflectors".into())]);
}

#[test]
fn a_label_that_a_peer_selects_on_changes_sessions() {
    let in_rack = |rack: &str| {
        let labelled = host(2).with_label(format!("example.com/rack={rack}").parse().unwrap());
        units([host(1), labelled]).with(router(1, 65000).with_node_selector(selector!("example.com/rack == 'a'")))
    };
    assert_eq!(between(&in_rack("a"), &in_rack("b")), "resets sessions");
    let unselected = diff(&in_rack("a"), &units(hosts(2)).with(router(1, 65000)));
    assert_eq!((words(&unselected).as_str(), unselected.warnings()), ("resets sessions", &[][..]));
}

#[test]
fn felix_restarts_for_a_setting_and_some_settings_do_more() {
    let with = |felix: Felix| meshed().with(felix);
    let says = |felix| between(&meshed(), &with(felix));
    assert_eq!(says(Felix::new().with_usage_reporting_enabled(false)), "felix");
    assert_eq!(says(Felix::new().with_health_timeout_overrides([("Felix", std::time::Duration::from_secs(9))])), "");
    assert_eq!(says(Felix::new().with_xdp_enabled(false)), "at-once felix");
    assert_eq!(says(Felix::new().with_vxlan_vni(4097)), "felix interrupts migration-tunnel");
    assert_eq!(says(Felix::new().with_vxlan_port(8472)), "felix interrupts migration-tunnel");
    assert!(!says(Felix::new().with_vxlan_vni(4096)).contains("migration"));

    let open = |ports: &[u16]| {
        with(Felix::new().with_failsafe_inbound_host_ports(ports.iter().copied().map(felix::FailsafePort::tcp)))
    };
    assert_eq!(between(&meshed(), &open(&[22])), "felix interrupts");
    assert_eq!(between(&open(&[22, 179]), &open(&[22])), "felix interrupts");
    assert_eq!(between(&open(&[22]), &open(&[22, 179])), "at-once felix");
}

#[test]
fn a_vni_that_no_pool_uses_is_no_migration() {
    let plain = Sketch::hosted("3.32").with(Bird::new()).with(IpPool::<Ipip>::new(cidr!("10.64.0.0/16")));
    assert_eq!(diff(&plain, &plain.clone().with(Felix::new().with_vxlan_vni(4097))).migrations(), []);
}

/// Pairs of clusters between which a roll-out cannot go by itself, each with the code.
fn guarded() -> Vec<(Sketch, Sketch, &'static str)> {
    let api = || meshed().with(ApiServer::new(ip!("10.0.0.10")));
    let kubernetes = || Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new());
    let on_kubernetes = || kubernetes().with(vxlan());
    let ipip = || IpPool::<Ipip>::new(cidr!("10.64.0.0/16"));
    let added = |cluster: Sketch, part: Part, code| (cluster.clone(), cluster.with(part), code);
    vec![
        added(meshed(), Nftables::new().into(), "migration-data-plane"),
        added(api(), Ebpf::new().into(), "migration-data-plane"),
        added(meshed(), WireGuard::new().into(), "migration-tunnel"),
        added(Sketch::hosted("3.32").with(Bird::new()).with(ipip()), HostLocalIpam::new().into(), "migration-ipam"),
        added(kubernetes().with(ipip()).workers(hosts(3)), HostLocalIpam::new().into(), "migration-ipam"),
        (meshed(), on_kubernetes().workers(hosts(3)), "migration-installation"),
        (units(hosts(3)), on_kubernetes().workers(hosts(3)), "migration-datastore"),
    ]
}

#[test]
fn an_export_refuses_a_downgrade_and_a_jump_and_warns_of_traps() {
    let on = |calico| Sketch::bird(calico).workers(hosts(2)).planned();
    for (old, new, code) in [("3.32", "3.30", "migration-downgrade"), ("3.3", "3.32", "migration-release-jump")] {
        let out = folder();
        on(old).export(Engine::Ansible, &out).unwrap();
        assert!(codes(on(new).export(Engine::Ansible, &out).unwrap_err().diagnostics()).contains(&code));
        Tree::new(&out).acknowledging(code).export(&on(new), Engine::Ansible).unwrap();
    }
    let out = folder();
    on("3.30").export(Engine::Salt, &out).unwrap();
    assert!(codes(on("3.31").export(Engine::Salt, &out).unwrap().warnings()).contains(&"upgrade-registry"));
}

#[test]
fn a_migration_holds_both_ways_for_a_tree_an_old_tree_and_an_export() {
    for (a, b, code) in guarded() {
        let [a, b] = [a, b].map(|cluster| cluster.planned());
        for (old, new) in [(&a, &b), (&b, &a)] {
            assert_eq!(codes(refused(written(old), new).diagnostics()), [code]);
            assert_eq!(codes(refused(of_first_release(old), new).diagnostics()), [code]);

            let out = folder();
            old.export(Engine::CloudInit, &out).unwrap();
            let before = contents(out.path());
            assert_eq!(codes(new.export(Engine::CloudInit, &out).unwrap_err().diagnostics()), [code]);
            assert_eq!(contents(out.path()), before);
            Tree::new(&out).acknowledging(code).export(new, Engine::CloudInit).unwrap();
            assert_eq!(new.export(Engine::CloudInit, &out).unwrap().written(), 0);
        }
    }
}

#[test]
fn an_old_tree_of_the_same_plan_calls_for_nothing() {
    for (_, cluster, _) in guarded() {
        let (plan, out) = (cluster.planned(), of_first_release(&cluster.planned()));
        let diff = Tree::new(&out).diff(&plan).unwrap();
        assert!(diff.is_empty() && diff.warnings().is_empty(), "{diff:#?}");
        assert_eq!(plan.write(&out).unwrap().written(), 0);
    }
}

#[test]
fn an_old_tree_that_lost_a_manifest_is_not_taken_for_another_cluster() {
    let plan = meshed().with(Nftables::new()).planned();
    let out = of_first_release(&plan);
    std::fs::remove_file(out.path().join("cluster/21-calico-felix.yaml")).unwrap();
    assert_eq!(plan.write(&out).unwrap().written(), 1);
}

#[test]
fn stating_on_a_node_the_as_that_its_unit_gave_it_resets_nothing() {
    let cluster = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(vxlan());
    let with = |number: u32| cluster.clone().workers([host(1), host(2).with_as_number(number)]).planned();
    for (number, expected) in [(65002, ""), (65003, "node resets")] {
        // Release 1.0.0 gave the number to the unit alone.
        let out = of_first_release(&with(65002));
        let mut index: Value = serde_json::from_str(&read(&out, "index.json")).unwrap();
        let states_it = |step: &Value| step["file"].as_str().is_some_and(|file| read(&out, file).contains("65002"));
        index["apply"].as_array_mut().unwrap().retain(|step| !states_it(step));
        put(&out, "index.json", &index.to_string());
        let found = Tree::new(&out).diff(&with(number)).unwrap();
        assert_eq!((found.is_empty(), words(&found).as_str()), (false, expected));
    }
}

#[test]
fn a_user_s_policy_takes_effect_at_once() {
    let [all, some] = ["has(db)", "has(web)"].map(|selector| meshed().with(policy(selector)));
    assert_eq!(between(&meshed(), &all), "at-once");
    assert_eq!(between(&all, &some), "at-once");
    assert_eq!(between(&all, &meshed()), "deletes");
}

#[test]
fn an_object_that_only_moves_to_another_manifest_changes_nothing() {
    let first = own(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "web" } }));
    let moved = Manifest::new(name!("other"), first.objects().to_vec());
    let diff = diff(&meshed().with(first), &meshed().with(moved));
    assert_eq!((diff.changes().len(), words(&diff).as_str(), diff.warnings()), (2, "", &[][..]));
}

#[test]
fn a_manifest_that_an_edit_made_unreadable_cannot_be_judged() {
    let plan = meshed().planned();
    let out = written(&plan);
    put(&out, "cluster/20-calico-pools.yaml", "{{");
    assert_eq!(words(&Tree::new(&out).diff(&plan).unwrap()), "at-once");
}

#[test]
fn what_a_roll_out_never_deletes_is_said_to_stay() {
    let namespace = own(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "web" } }));
    let dropped = diff(&meshed().with(namespace), &meshed());
    assert_eq!((words(&dropped).as_str(), codes(dropped.warnings())), ("", vec!["manifest-left-applied"]));
    assert_eq!(dropped.warnings()[0].detail(), "Namespace web of `cluster/50-own.yaml`");
}

#[test]
fn what_the_first_release_applied_stays_until_a_roll_out_has_recorded_it() {
    let locked = hosted().with(Bird::new().with_mesh_password(name!("bgp"), "key"));
    let in_own_as = units([host(1), host(2).with_as_number(65002)]);
    for (old, new, detail) in [
        (meshed().with(router(1, 65000)), meshed(), "BGPPeer router"),
        (locked, meshed(), "fields of BGPConfiguration default"),
        (in_own_as, units(hosts(2)), "fields of Node w2"),
    ] {
        let (out, plan) = (of_first_release(&old.planned()), new.planned());
        let found = Tree::new(&out).diff(&plan).unwrap();
        assert!(words(&found).contains("does-not-reach") && !words(&found).contains("deletes"), "{found:#?}");
        assert_eq!(codes(found.warnings()), ["removal-unrecorded"]);
        assert!(found.warnings()[0].detail().contains(detail), "{}", found.warnings()[0]);
        assert_eq!(plan.write(&out).unwrap().warnings(), found.warnings());
        assert_eq!(diff(&old, &new).warnings(), []);
    }
}

#[test]
fn a_host_that_loses_its_own_as_has_it_taken_from_its_node() {
    let found = diff(&units([host(1), host(2).with_as_number(65002)]), &units(hosts(2)));
    let of_node = found.changes().iter().find(|it| it.old_text().is_some_and(|text| text.contains("asNumber: 65002")));
    assert_eq!(of_node.unwrap().effects(), [Effect::ResetsSessions]);
}

#[test]
fn the_node_of_a_host_that_comes_or_goes_changes_no_session() {
    let (few, more) = (units(hosts(2)), units([host(1), host(2), host(3).with_as_number(65003)]));
    assert_eq!([between(&few, &more), between(&more, &few)], ["", "retire"]);
}

#[test]
fn a_user_s_part_of_a_node_is_judged_apart_from_calico_s() {
    let cluster = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(vxlan());
    let plain = cluster.workers([host(1), host(2).with_as_number(65002)]);
    let metadata = json!({ "name": "w2", "labels": { "spare": "true" } });
    let labelled = plain.clone().with(own(json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata })));
    assert_eq!([between(&plain, &labelled), between(&labelled, &plain)], ["at-once"; 2]);
}

#[test]
fn a_kubelet_s_label_reaches_a_registered_node_only_if_something_selects_on_it() {
    let in_rack = |rack: &str| {
        let labelled = host(4).with_label(format!("rack={rack}").parse().unwrap());
        meshed().role(parts![Containerd::new(), Kubelet::new()], [labelled])
    };
    assert_eq!(between(&in_rack("a"), &in_rack("b")), "does-not-reach kubelet");
    let peered = |rack| in_rack(rack).with(router(1, 65000).with_node_selector(selector!("has(rack)")));
    assert_eq!(between(&peered("a"), &peered("b")), "kubelet resets sessions");
}

#[test]
fn a_new_service_on_a_running_host_starts() {
    let with = |parts| meshed().role(parts, hosts(2));
    assert_eq!(between(&with(parts![Containerd::new()]), &with(parts![Containerd::new(), Kubelet::new()])), "starts");
}

#[test]
fn a_pool_that_leaves_is_drained_and_not_deleted() {
    let second = IpPool::<Vxlan>::new(cidr!("10.65.0.0/16"));
    assert_eq!(between(&meshed().with(second.clone()), &meshed()), "drains interrupts migration-pool-range recreate");
    assert_eq!(between(&meshed().with(second.with_disabled(true)), &meshed()), "drains migration-pool-range recreate");
}

#[test]
fn a_new_release_is_said_to_restart_calico_node() {
    let on = |calico| Sketch::bird(calico).with(vxlan()).workers(hosts(2));
    let found = diff(&on("3.31"), &on("3.32"));
    assert_eq!(found.changes()[0].subject(), "Calico version");
    assert_eq!(found.changes()[0].effects(), [Effect::Restarts(unit!("calico-node.service"))]);
}

#[test]
fn the_steps_to_another_encapsulation_need_the_codes_that_they_name() {
    let on = |backend: Part, pool: Part| Sketch::hosted("3.32").with(backend).with(pool);
    let ipip = IpPool::<Ipip>::new(cidr!("10.64.0.0/16"));
    let steps = [on(VxlanBackend::new().into(), vxlan().into()), meshed(), on(Bird::new().into(), ipip.into())];
    assert_eq!(codes(diff(&steps[0], &steps[1]).migrations()), ["migration-backend"]);
    assert_eq!(codes(diff(&steps[1], &steps[2]).migrations()), ["migration-encapsulation"]);
}

#[test]
fn an_address_that_moves_to_another_name_is_a_migration_and_nothing_is_to_be_retired() {
    let named = |names: [&str; 3]| {
        units((1..).zip(names).map(|(at, name)| Host::new(name.parse().unwrap(), host(at).address())))
    };
    for names in [["w1", "w3", "w4"], ["w2", "w1", "w3"]] {
        let diff = diff(&named(["w1", "w2", "w3"]), &named(names));
        assert_eq!((codes(diff.migrations()), diff.warnings()), (vec!["migration-node-name"], &[][..]));
        assert_eq!(diff.migrations()[0].other_hosts(), 1);
        assert!(!words(&diff).contains("retire"));
    }
}

#[test]
fn a_host_that_leaves_needs_retiring_and_an_emptied_role_is_named() {
    #[derive(NodeRole)]
    struct Worker {
        runtime: Containerd,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Plain {
        workers: Nodes<Worker>,
    }
    let plan = |count| Plain { workers: Worker::builder().build().on(hosts(count)) }.plan().unwrap();
    assert_eq!(effects(&plan(3), &plan(2)), "retire");
    assert_eq!(codes(plan(2).write(written(&plan(3)).path()).unwrap().warnings()), ["host-left-plan"]);
    let report = plan(0).write(written(&plan(3)).path()).unwrap();
    assert_eq!(codes(report.warnings()), ["role-emptied", "host-left-plan"]);
    assert_eq!((report.warnings()[0].detail(), report.warnings()[1].other_hosts()), ("`Worker`", 2));
}

#[test]
fn a_unit_that_is_taken_back_from_someone_else_restarts() {
    let under = |node| Sketch::bird("3.32").with(vxlan()).workers_with(node, hosts(2));
    assert_eq!(between(&under(CalicoNode::new().unmanaged()), &under(CalicoNode::new())), "node");
}

#[test]
fn the_steps_to_a_new_pod_range_need_one_acknowledgement_at_their_end() {
    let (old, new) = (vxlan(), IpPool::<Vxlan>::new(cidr!("10.65.0.0/16")));
    let with = |pools: &[&IpPool<Vxlan>]| {
        pools
            .iter()
            .fold(Sketch::hosted("3.32").with(Bird::new()).with(PolicyController::new()), |cluster, pool| {
                cluster.with((*pool).clone())
            })
            .planned()
    };
    let (out, draining) = (written(&with(&[&old])), with(&[&old.clone().with_disabled(true), &new]));
    for step in [&with(&[&old, &new]), &draining] {
        assert_eq!((step.warnings(), step.write(&out).unwrap().warnings()), (&[][..], &[][..]));
    }
    let pools = draining.manifests().iter().flat_map(Manifest::objects).filter(|object| object.kind() == "IPPool");
    assert_eq!(Vec::from_iter(pools.map(Object::name)), ["pool-10-65-0-0-16", "pool-10-64-0-0-16"]);
    assert_eq!(object(&draining, "IPPool", "pool-10-64-0-0-16")["spec"]["disabled"], true);
    assert_eq!(codes(refused(&out, &with(&[&new])).diagnostics()), ["migration-pool-range"]);
}

#[test]
fn disabling_the_last_pool_of_a_tunnel_takes_the_tunnel_addresses() {
    let beside = |pool: IpPool<Vxlan>| {
        Sketch::hosted("3.32").with(Bird::new()).with(pool).with(IpPool::<Unencapsulated>::new(cidr!("10.65.0.0/16")))
    };
    let disabled = beside(vxlan().with_disabled(true));
    assert!(disabled.finds("pool-disabled-tunnel"));
    assert_eq!(codes(diff(&beside(vxlan()), &disabled).migrations()), ["migration-encapsulation"]);
}

#[test]
fn pods_ask_only_for_the_families_that_have_an_enabled_pool() {
    let dual = (1..=2).map(|at| host(at).with_address([0xfd00, 0, 0, 0, 0, 0, 0, at].into()));
    let ipv6 = IpPool::<Unencapsulated>::new(cidr!("fd10::/64")).with_disabled(true);
    assert_eq!(plugin(&units(dual).with(ipv6).planned(), "w1")["ipam"], json!({ "type": "calico-ipam" }));

    let disabled = |calico| {
        Sketch::bird(calico).with(IpPool::<Ipip>::new(cidr!("10.64.0.0/16")).with_disabled(true)).workers(hosts(2))
    };
    assert!(disabled("3.32").finds("host-without-pool"));
    disabled("2.6").refused(&["release-lacks-setting"]);
}

#[test]
fn pods_that_wait_for_their_deletion_are_not_said_to_restart() {
    let site = |strategy, level| {
        let pods = PodSettings::new().with_update_strategy(strategy);
        let daemon_set = SelfHosted::new().with_pod(pods).with_log_level(level);
        Sketch::new("3.32")
            .with(KubernetesDatastore::new())
            .with(Bird::new())
            .with(daemon_set)
            .role(Vec::new(), hosts(3))
    };
    let change = |strategy| between(&site(strategy, LogLevel::Info), &site(strategy, LogLevel::Debug));
    assert!(change(UpdateStrategy::Rolling(1)).contains("pods:calico-node"));
    assert_eq!(change(UpdateStrategy::OnDelete), "recreate");
}
