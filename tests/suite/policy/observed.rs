//! Holds `reach` to a record of what real Calico did. The record is not part of the project.

use std::path::PathBuf;

use calico_dsl::calico::policy::Verdict;
use calico_dsl::live::Live;
use serde_json::{Value, json};

use super::{STRANGER, site};

/// `CALICO_DSL_POLICY_RECORD` names a folder with the pods in `world.json`, and in `observed.jsonl` a line for each set
/// of `resources`, with the TCP ports that were `open` for each pair of ends.
#[test]
#[ignore = "needs a record of real Calico's verdicts, named by CALICO_DSL_POLICY_RECORD"]
fn no_verdict_is_wrong_and_few_are_unknown() {
    let folder =
        PathBuf::from(std::env::var_os("CALICO_DSL_POLICY_RECORD").expect("CALICO_DSL_POLICY_RECORD is not set"));
    let (plan, resources) = (site().planned(), tempfile::NamedTempFile::new().unwrap());
    let (mut asked, mut unknown, mut wrong) = (0, 0, Vec::new());
    for line in std::fs::read_to_string(folder.join("observed.jsonl")).unwrap().lines() {
        let set: Value = serde_json::from_str(line).unwrap();
        // Many of these cut a lifeline, so no plan could state them.
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": set["resources"] });
        std::fs::write(&resources, list.to_string()).unwrap();
        let live = Live::load([&folder.join("world.json"), resources.path()]).unwrap();
        let network = plan.reachability_in(&live).unwrap();
        for (pair, open) in set["open"].as_object().unwrap() {
            let pair = pair.replace("outside", STRANGER);
            let (from, to) = pair.split_once(" > ").unwrap();
            for port in [22, 80, 5432, 8080, 9100, 10250] {
                let (answer, is_open) =
                    (network.reach(from, to, port).unwrap(), open.as_array().unwrap().contains(&port.into()));
                asked += 1;
                unknown += usize::from(answer.verdict() == Verdict::Unknown);
                wrong.extend(
                    (answer.verdict() == if is_open { Verdict::Deny } else { Verdict::Allow })
                        .then(|| format!("{}: {answer}", set["id"])),
                );
            }
        }
    }
    println!("{asked} verdicts, {} wrong, {unknown} unknown", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong[..wrong.len().min(20)].join("\n"));
    assert!(unknown * 100 < asked);
}
