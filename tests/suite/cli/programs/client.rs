//! Stands in for kubectl, calicoctl and curl, under each name. It serves `served.json` from the working folder, and adds each
//! call to the file `calls` there.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

fn answer(served: &Value, words: &[&str]) -> Result<String, String> {
    let objects = |program: &str| served[program].as_array().cloned().unwrap_or_default().into_iter();
    let is = |object: &Value, kind: &str| object["kind"].as_str().unwrap().eq_ignore_ascii_case(kind);
    match words {
        ["kubectl", "get", "customresourcedefinitions", ..] => {
            let groups =
                objects("kubectl").map(|it| (it["apiVersion"].as_str().unwrap().to_owned(), it["kind"].clone()));
            let custom = groups.filter(|(api, _)| api.contains("calico") || api.contains("tigera"));
            let line = |(api, kind): (String, Value)| {
                let (group, kind) = (api.split_once('/').unwrap().0, kind.as_str().unwrap());
                format!("{}s.{group} {group} {kind}\n", kind.to_lowercase())
            };
            Ok(custom.map(line).collect())
        }
        ["kubectl", "get", resource, ..] => {
            let (kind, group) = resource.split_once('.').unwrap();
            let is_asked = |it: &Value| {
                is(it, kind) && it["apiVersion"].as_str().unwrap().starts_with(group.trim_end_matches('.'))
            };
            Ok(json!({ "apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects("kubectl").filter(is_asked)) }).to_string())
        }
        ["calicoctl", "get", kind, ..] => {
            let items = Vec::from_iter(objects("calicoctl").filter(|it| is(it, kind)));
            Ok(json!({ "apiVersion": "projectcalico.org/v3", "kind": format!("{kind}List"), "items": items })
                .to_string())
        }
        ["curl", .., url] => {
            served["curl"][url.rsplit('/').next().unwrap()].as_str().map(str::to_owned).ok_or("curl: (22) 404".into())
        }
        [_, verb, ..] => {
            served[verb].as_str().map(str::to_owned).ok_or_else(|| format!("error: no answer to `{verb}`"))
        }
        _ => Err("error: no command".to_owned()),
    }
}

fn main() -> ExitCode {
    let all: Vec<_> = std::env::args().collect();
    let line = all.join(" ") + "\n";
    OpenOptions::new().create(true).append(true).open("calls").unwrap().write_all(line.as_bytes()).unwrap();
    let served: Value = serde_json::from_slice(&fs::read("served.json").unwrap()).unwrap();
    let words: Vec<_> = all.iter().map(String::as_str).filter(|word| !word.starts_with("--context")).collect();
    let mut refusals = served["refused"].as_object().into_iter().flatten();
    let refusal = refusals.find(|(part, _)| line.contains(*part)).map(|(_, why)| why.as_str().unwrap().to_owned());
    match refusal.map_or_else(|| answer(&served, &words), Err) {
        Ok(text) => print!("{text}"),
        Err(why) => {
            eprintln!("Warning: this is no cause\n{why}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
