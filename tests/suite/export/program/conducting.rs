//! Which hosts take which stage, when some are down or fail.

use calico_dsl::output::export::Engine;
use serde_json::{Value, json};

use super::Program;
use crate::export::support::{Export, site};

/// The requests in order, and the run's last words. `cp1` and `cp2` have `Addons`, and `w1` to `w3` do not.
fn conduct(answers: Value) -> (String, String) {
    let fleet = Export::new(&site(), Engine::Ansible).json("fleet.json");
    let request = json!({ "verb": "conduct", "fleet": fleet, "answers": answers, "variables": { "calico_batch": 2 } });
    let answer = Program::start().ask(request);
    let joined =
        |key: &str| Vec::from_iter(answer[key].as_array().unwrap().iter().filter_map(Value::as_str)).join(", ");
    (joined("asked"), joined("faults"))
}

#[test]
#[ignore = "needs Python"]
fn sessions_change_between_the_hosts_steps_and_the_removals() {
    let expected = "look cp1 cp2 w1 w2 w3, begin cp1, hold cp1 cp2 w1 w2 w3, make cp1, renew cp1, converge cp1, renew cp1, \
        converge cp2, renew cp1, converge w1 w2, renew cp1, converge w3, nodes cp1, sessions cp1 cp2 w1 w2 w3, finish cp1, \
        settle cp1 cp2 w1 w2 w3, survey cp1, tidy cp1 cp2 w1 w2 w3, end cp1";
    assert_eq!(conduct(json!({ "begin cp1": { "moves_routes": true } })), (expected.to_owned(), String::new()));
}

#[test]
#[ignore = "needs Python"]
fn another_host_applies_if_the_first_is_down_or_cannot() {
    let (asked, faults) = conduct(json!({ "look cp1": { "unreachable": "no route" } }));
    assert!(asked.contains("make cp2") && asked.matches("cp1").count() == 1, "{asked}");
    assert!(faults.starts_with("Not in force: the plan on cp1"), "{faults}");

    let (asked, faults) = conduct(json!({ "look cp1": { "cannot_apply": "no kubectl" } }));
    assert!(asked.contains("make cp2") && asked.contains("converge cp1") && faults.is_empty(), "{asked}");

    let (asked, faults) = conduct(json!({ "look cp1": { "unreachable": "" }, "look cp2": { "unreachable": "" } }));
    assert!(!asked.contains(',') && faults.contains("No host with `Addons` takes part"), "{asked}");
}

#[test]
#[ignore = "needs Python"]
fn a_held_lease_stops_the_run_and_a_lost_one_the_next_batch() {
    let holder = json!({ "by": "ops@elsewhere", "since": "noon", "left": 9, "machine": "another", "process": 1 });
    let (asked, faults) = conduct(json!({ "look cp1": { "holder": holder } }));
    assert!(!asked.contains(',') && faults.starts_with("ops@elsewhere is rolling out"), "{faults}");
    assert!(conduct(json!({ "renew cp1": { "error": "taken" } })).0.ends_with("make cp1, renew cp1, end cp1"));
}

#[test]
#[ignore = "needs Python"]
fn a_failure_goes_back_the_way_that_the_roll_out_came() {
    let after = |failing: &str, more: Value| {
        let mut answers = more;
        answers[failing] = json!({ "error": "broken" });
        let (asked, faults) = conduct(answers);
        assert!(faults.contains("broken"), "{faults}");
        asked.split_once(failing).unwrap().1.split_once(", ").unwrap().1.split(", tidy").next().unwrap().to_owned()
    };
    let settle = "settle cp1 cp2 w1 w2 w3";
    assert_eq!(after("converge cp1", json!({})), format!("undo-late cp1, put-back cp1, undo cp1, {settle}"));
    assert_eq!(after("converge w1", json!({})), format!("put-back w1 w2, {settle}"));
    assert_eq!(
        after("finish cp1", json!({})),
        format!("undo-late cp1, put-back w3, put-back w1 w2, put-back cp2, put-back cp1, undo cp1, {settle}")
    );
    assert!(after("finish cp1", json!({ "begin cp1": { "has_worked": false } })).starts_with("tidy"));
    assert!(after("settle cp1", json!({ "look cp1": { "was_ready": false } })).starts_with("tidy"));
}
