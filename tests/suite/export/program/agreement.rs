//! The library and the roll-out's program find the same edits and the same migrations.

use std::collections::{BTreeMap, BTreeSet};

use calico_dsl::__private::foreseen;
use calico_dsl::prelude::*;
use proptest::prelude::any;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::cases::{self, Choices};
use super::{Program, dump, told};
use crate::support::{Part, Sketch, host, parts, seeded};

const CASES: usize = 150;

fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn by_id(side: &Value) -> BTreeMap<String, &Value> {
    let name = |id: &Value| ["group", "kind", "name"].map(|key| id[key].as_str().unwrap()).join("/");
    rows(&side["edits"]).map(|edit| (name(&edit["id"]), edit)).collect()
}

/// On etcd IPAM's settings are a command, and no object.
fn objects_by_id<'a>(side: &'a Value, told: &Value) -> BTreeMap<String, &'a Value> {
    let is_object = |id: &String| !id.contains("IPAMConfiguration") || told["is_on_kubernetes"] == true;
    by_id(side).into_iter().filter(|(id, _)| is_object(id)).collect()
}

/// What a merged object says, apart from our stamp.
fn content(object: &Value) -> Value {
    let mut annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.remove("calico-dsl/stated");
    json!([object["spec"], object["metadata"]["labels"], annotations])
}

fn moves_routes(edit: &Value) -> bool {
    rows(&edit["effects"])
        .any(|it| ["ChangesSessions", "ResetsSessions", "ReloadsRoutes"].contains(&it.as_str().unwrap()))
}

/// Returns what both foresee, as the library has it.
#[track_caller]
fn assert_agree(program: &mut Program, plan: &Plan, told: &Value, objects: &[Value], case: &str) -> Value {
    let ours = foreseen(plan, &dump(objects));
    let theirs = program.ask(json!({ "verb": "foresee", "plan": told, "objects": objects }));
    assert_eq!((&theirs["stop"], &theirs["writes"]), (&Value::Null, &json!(0)), "{case}");
    let migrations = |side: &Value| BTreeSet::from_iter(rows(&side["migrations"]).map(Value::to_string));
    assert_eq!(migrations(&ours), migrations(&theirs), "{case}");
    // The dump is then of one datastore, and the roll-out would write to another.
    if rows(&ours["migrations"]).any(|it| it[0] == "migration-datastore") {
        return ours;
    }

    let [edits, others] = [&ours, &theirs].map(|side| objects_by_id(side, told));
    let verbs =
        |edits: &BTreeMap<String, &Value>| Vec::from_iter(edits.iter().map(|(id, it)| format!("{} {id}", it["verb"])));
    assert_eq!(verbs(&edits), verbs(&others), "{case}");
    for ((id, edit), other) in edits.iter().zip(others.values()).filter(|((_, edit), _)| edit["verb"] != "create") {
        assert_eq!(edit["changes"], other["changes"], "{id} in {case}");
        if !edit["merged"].is_null() {
            assert_eq!(content(&edit["merged"]), content(&other["item"]), "{id} in {case}");
        }
        // The roll-out holds the routes for any label of a node, where the diff asks whether a peer selects by it.
        if edit["id"]["kind"] != "Node" {
            assert_eq!(moves_routes(edit), other["moves_routes"], "{id} in {case}: {edit}");
        }
    }
    ours
}

/// After a roll-out that is taken back, each setting and workload that was there is as it was.
#[track_caller]
fn assert_is_put_back(program: &mut Program, told: &Value, objects: &[Value], case: &str) {
    let answer = program.ask(json!({ "verb": "roll_back", "plan": told, "objects": objects }));
    assert_eq!(answer["stop"], Value::Null, "{case}");
    let id = |it: &Value| json!([it["apiVersion"], it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]]);
    // The stand-in for calico-node writes these two.
    for old in objects.iter().filter(|it| !["ClusterInformation", "Node"].contains(&it["kind"].as_str().unwrap())) {
        let back = rows(&answer["objects"]).find(|it| id(it) == id(old));
        assert_eq!(back.map(|it| &it["spec"]), Some(&old["spec"]), "{} in {case}", id(old));
    }
    let count = |all: &[Value], kind| all.iter().filter(|it| it["kind"] == kind).count();
    for kind in ["BGPPeer", "BGPFilter", "GlobalNetworkPolicy"] {
        let of_calico = |all: &[Value]| {
            count(&Vec::from_iter(all.iter().filter(|it| it["apiVersion"] == "projectcalico.org/v3").cloned()), kind)
        };
        assert_eq!(of_calico(answer["objects"].as_array().unwrap()), of_calico(objects), "{kind} in {case}");
    }
}

#[test]
#[ignore = "needs Python"]
fn both_find_the_same_in_generated_cases_and_the_roll_out_leaves_nothing_to_do() {
    let (mut program, mut runner) = (Program::start(), TestRunner::new(seeded(1)));
    let draws = (any::<Choices>(), any::<[(u8, u8); 3]>(), any::<[u8; 2]>());
    let pairs = std::iter::repeat_with(|| draws.new_tree(&mut runner).unwrap().current()).take(20 * CASES);
    let planned = pairs.filter_map(|(first, redrawn, edits)| {
        let mut second = first;
        redrawn.iter().for_each(|&(at, choice)| second[usize::from(at) % first.len()] = choice);
        let case = format!("{first:?} to {second:?}, after {edits:?}");
        Some((cases::sketch(first).plan().ok()?, cases::sketch(second).plan().ok()?, edits, case))
    });
    let (mut seen, mut count) = (BTreeSet::new(), 0);
    for (old, new, edits, case) in planned.take(CASES) {
        let (mut objects, told) = (program.install(&old), told(&new));
        edits.into_iter().for_each(|choice| cases::edit_by_hand(&mut objects, choice));
        let found = assert_agree(&mut program, &new, &told, &objects, &case);
        let codes: Vec<_> = rows(&found["migrations"]).map(|it| it[0].clone()).collect();
        seen.extend(
            rows(&found["edits"]).map(|it| &it["verb"]).chain(&codes).map(|it| it.as_str().unwrap().to_owned()),
        );
        count += 1;

        // Only a person can take the steps of a migration.
        if codes.is_empty() {
            assert_is_put_back(&mut program, &told, &objects, &case);
            objects = program.roll_out(&told, &objects).unwrap_or_else(|message| panic!("{message} in {case}"));
            let after = assert_agree(&mut program, &new, &told, &objects, &case);
            let left = objects_by_id(&after, &told).into_keys();
            assert_eq!((Vec::from_iter(left), &after["migrations"]), (Vec::new(), &json!([])), "{case}");
            seen.insert("rolled out".to_owned());
        } else {
            let refusal = program.roll_out(&told, &objects).err().unwrap_or_default();
            assert!(refusal.contains(codes[0].as_str().unwrap()), "{codes:?} in {case}");
        }
    }
    assert_eq!(count, CASES);
    let codes = "as-number backend block-size data-plane datastore downgrade encapsulation installation node-name \
                 pool-range release-jump tunnel";
    let expected = codes.split(' ').map(|code| format!("migration-{code}"));
    let expected = expected.chain(["create", "update", "drain", "delete", "rolled out"].map(String::from));
    assert_eq!(Vec::from_iter(expected.filter(|it| !seen.contains(it))), [""; 0]);
}

/// What both foresee between two clusters that have these parts beside the usual ones.
fn between(old: Vec<Part>, new: Vec<Part>) -> BTreeMap<String, Value> {
    let [old, new] = [old, new].map(|parts| {
        let cluster = Sketch::new("3.32").with(KubernetesDatastore::new()).with(SelfHosted::new()).with(Bird::new());
        let labelled = host(2).with_label("rack=a".parse().unwrap());
        let cluster = cluster.role(parts![Calicoctl::new(), Addons::new()], [host(1)]).role(Vec::new(), [labelled]);
        parts.into_iter().fold(cluster.with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16"))), Sketch::with).planned()
    });
    let mut program = Program::start();
    let objects = program.install(&old);
    let found = assert_agree(&mut program, &new, &told(&new), &objects, "this case");
    by_id(&found).into_iter().map(|(id, edit)| (id, edit.clone())).collect()
}

#[test]
#[ignore = "needs Python"]
fn ipams_settings_that_leave_the_plan_are_taken_back() {
    let edits = between(vec![Ipam::new().with_strict_affinity(true).into()], Vec::new());
    assert_eq!(Vec::from_iter(edits.keys()), ["projectcalico.org/IPAMConfiguration/default"]);
}

#[test]
#[ignore = "needs Python"]
fn a_label_that_leaves_a_selector_stays_while_the_host_has_it() {
    let peer = || BgpPeer::router(name!("router"), ip!("10.0.1.254"), 65000);
    let edits = between(vec![peer().with_node_selector(selector!("rack == 'a'")).into()], vec![peer().into()]);
    assert_eq!(Vec::from_iter(edits.keys()), ["projectcalico.org/BGPPeer/router"]);
}

#[test]
#[ignore = "needs Python"]
fn another_projects_peer_or_pool_is_not_taken_for_calicos() {
    let edits = between(cases::namesakes(65000), Vec::new());
    assert_eq!(edits.len(), 2);
    assert!(edits.values().all(|edit| edit["verb"] == "delete" && !moves_routes(edit)), "{edits:?}");
}

#[test]
#[ignore = "needs Python"]
fn an_edited_filter_moves_routes() {
    let edits = between(vec![cases::filter("192.0.2.0/24")], vec![cases::filter("198.51.100.0/24")]);
    assert!(moves_routes(&edits["projectcalico.org/BGPFilter/outside"]));
}
