//! Dumps as people save them, and as they come out damaged.

use calico_dsl::live::Live;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{TUNED, list, resource, tuned};
use crate::support::seeded;

const POOL: &str =
    "apiVersion: projectcalico.org/v3\nkind: IPPool\nmetadata:\n  name: pods\nspec:\n  cidr: 10.244.0.0/16\n";

#[track_caller]
fn read(text: &str) -> Vec<Value> {
    Live::from_text("dump", text).unwrap().objects().map(|object| json!(object)).collect()
}

/// The code and the line of the one error, and its text.
#[track_caller]
fn refused(text: &str) -> ((&'static str, u32), String) {
    let error = Live::from_text("dump", text).unwrap_err();
    let [finding] = error.diagnostics() else { panic!("{error}") };
    assert_eq!(finding.origin().unwrap().file(), "dump");
    ((finding.code(), finding.origin().unwrap().line()), error.to_string())
}

#[test]
fn every_form_gives_the_same_objects() {
    let objects = tuned();
    let yaml = |value: &Value| calico_dsl::format::Data::new(value).unwrap().to_yaml().unwrap();
    let typed_list = |it: &Value| json!({ "apiVersion": it["apiVersion"], "kind": format!("{}List", it["kind"].as_str().unwrap()), "items": [it] });
    let forms = [
        TUNED.replace('\n', "\r\n"),
        TUNED.replace('\n', "\r"),
        format!("\u{feff}\n# saved by hand\n---\n---\n{TUNED}\n...\n"),
        list(&objects),
        format!("{:#}", json!(objects)).replace('\n', "\r\n"),
        objects.iter().rev().map(|it| format!("{it:#}\n")).collect(),
        yaml(&json!(objects.iter().map(typed_list).collect::<Vec<_>>())),
        // What `>>` makes of several commands.
        objects.iter().map(|it| yaml(&typed_list(it))).collect(),
        format!("{TUNED}---\n{TUNED}"),
    ];
    assert!(objects.len() > 20);
    forms.iter().enumerate().for_each(|(at, form)| assert!(read(form) == objects, "form {at}"));
}

#[test]
fn several_files_are_one_dump_and_the_later_object_counts() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("a.yaml", POOL.to_owned()),
        ("b.json", list(&[resource("IPPool", "pods", json!({ "cidr": "10.9.0.0/16" }))])),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let live = Live::load(files.map(|(name, _)| folder.path().join(name))).unwrap();
    assert_eq!(
        Vec::from_iter(live.objects().map(|it| it.data().get::<String>("/spec/cidr").unwrap())),
        ["10.9.0.0/16"]
    );
}

#[test]
fn the_api_servers_own_lists_give_their_items_a_kind() {
    let text = r#"{"kind": "NamespaceList", "apiVersion": "v1", "items": [{"metadata": {"name": "shop"}}]}"#;
    assert_eq!(read(text), [json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } })]);
}

#[test]
fn the_storage_group_is_read_as_calico_reads_it() {
    let packed = json!({ "name": "web", "labels": { "team": "a" }, "uid": "1" }).to_string();
    let stored = json!({
        "apiVersion": "crd.projectcalico.org/v1", "kind": "GlobalNetworkPolicy", "spec": { "selector": "all()" },
        "metadata": { "name": "default.web", "annotations": { "projectcalico.org/metadata": packed }, "resourceVersion": "7" },
    });
    let mut served = resource("GlobalNetworkPolicy", "web", json!({ "selector": "all()" }));
    served["metadata"]["labels"] = json!({ "team": "a" });
    assert_eq!(read(&stored.to_string()), [served]);
}

#[test]
fn yaml_has_the_types_that_kubectl_gives_it() {
    let text = format!(
        "{POOL}  base: &base {{a: 0400, b: yes, 7: '7'}}\n  more: {{<<: *base, b: 1.10.0, c: 1e3, d: ~, e: -5, f: 0+7, g: 0x+1}}"
    );
    assert_eq!(
        read(&text)[0]["spec"]["more"],
        json!({ "a": 256, "b": "1.10.0", "7": "7", "c": 1000.0, "d": null, "e": -5, "f": "0+7", "g": "0x+1" })
    );
}

#[test]
fn secrets_and_pods_variables_are_neither_kept_nor_echoed() {
    let secret = "apiVersion: v1\ndata:\n  key: hunter2\nkind: Secret\nmetadata: {name: s}\n";
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p, labels: {app: web}}\n\
        spec: {nodeName: w1, containers: [{name: c, env: [{name: A, value: hunter2}], ports: [{name: http, containerPort: 80}]}]}\n\
        status: {podIP: 10.244.0.9, message: hunter2}\n";
    let kept = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "p", "labels": { "app": "web" } },
        "spec": { "nodeName": "w1", "containers": [{ "ports": [{ "name": "http", "containerPort": 80 }] }] },
        "status": { "podIP": "10.244.0.9" },
    });
    assert_eq!(read(&format!("{secret}---\n{pod}")), [kept]);
    for damaged in ["key: \"hunter2", "key: @hunter2", "key: hunter2: x", "hunter2: 1\n  hunter2: 2", "key: *hunter2"] {
        let ((code, _), text) = refused(&secret.replace("key: hunter2", damaged));
        assert!(code == "dump-damaged" && !text.contains("hunter") && !text.contains('@'), "{text}");
    }
}

#[test]
fn a_damaged_dump_is_refused_with_its_line() {
    let cases = [
        ("", 1, "empty"),
        ("# nothing\n", 1, "empty"),
        ("NAME   STATUS\nw1     Ready\n", 1, "-o yaml"),
        ("apiVersion: v1\nitems:\n- {apiVersion: v1, kind: Node, metadata: {name: w1}}\n", 1, "cut short"),
        (
            "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Node, metadata: {name: w1}}\n- apiVersion: v1\n",
            5,
            "no `kind`",
        ),
        ("\n\napiVersion: v1\nkind: Node\nmetadata: 7\n", 3, "metadata.name"),
        ("apiVersion: apps/v1\nkind: DEPLOYMENT\nmetadata: {name: web}\n", 1, "spelt `Deployment`"),
        ("apiVersion: crd.projectcalico.org/v1\nkind: IpPool\nmetadata: {name: a}\n", 1, "spelt `IPPool`"),
        ("apiVersion: v1\nkind: Node\nkind: Pod\n", 3, "twice"),
        ("apiVersion: v1\nkind: Node\nmetadata:\n  name: w1\n labels: {}\n", 5, ""),
        ("{\n\"apiVersion\": \"v1\",\n\"items\": [\n{", 4, "EOF"),
        ("[\n\n7]", 3, "expected an object"),
    ];
    for (text, line, cause) in cases {
        let (place, message) = refused(text);
        assert!(place == ("dump-damaged", line) && message.contains(cause), "{text}\n{message}");
    }
}

#[test]
fn a_dump_past_a_limit_is_refused() {
    let laughs: String =
        (1..12).map(|at| format!("  a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(9))).collect();
    let cases = [
        (format!("{POOL}  deep: {}", "[".repeat(5000)), "nesting"),
        ("[".repeat(5000), "nesting"),
        (format!("{POOL}  a0: &a0 x\n{laughs}"), "aliases"),
        (format!("{{\"spec\": [{}0]}}", "0,".repeat(1 << 20)), "one object"),
    ];
    for (text, cause) in cases {
        let ((code, _), message) = refused(&text);
        assert!(code == "dump-limit" && message.contains(cause), "{message}");
    }
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len((4 << 30) + 1).unwrap();
    assert_eq!(Live::load([huge.path()]).unwrap_err().diagnostics()[0].code(), "dump-limit");
}

#[test]
fn each_unreadable_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let wide: Vec<_> = format!("\u{feff}{POOL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("wide.yaml"), wide).unwrap();
    let error = Live::load(["wide.yaml", "missing.yaml", ""].map(|name| folder.path().join(name))).unwrap_err();
    assert_eq!(super::codes(error.diagnostics()), ["dump-unreadable"; 3]);
    assert!(["UTF-16", "wide.yaml:1", "missing.yaml"].iter().all(|part| error.to_string().contains(part)), "{error}");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_json_dump_that_is_cut_anywhere_is_refused(share in 0.0..1.0) {
        let text = list(&tuned());
        prop_assert_eq!(refused(&text[..(text.len() as f64 * share) as usize]).0.0, "dump-damaged");
    }
}

#[test]
fn what_kubectl_prints_around_a_dump_gives_the_same_objects_or_is_named() {
    let [one, two] = ["a", "b"].map(|name| json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name } }));
    let yaml = |name| format!("apiVersion: v1\nkind: Node\nmetadata:\n  name: {name}\n");
    let warnings =
        "Warning: v1 Endpoints is deprecated\nWarning: use EndpointSlice\nW0131 12:00:00.000000 7 x.go:1] old\n";
    for text in [
        "apiVersion: v1\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\nkind: NodeList\n".to_owned(),
        format!("{warnings}{}No resources found\n{}", yaml("a"), yaml("b")),
        format!("{warnings}{one:#}\n{two:#}\n").replace('\n', "\r\n"),
        format!("{one:#}\n---\n{two:#}\n"),
    ] {
        assert_eq!(read(&text), read(&format!("{one}{two}")), "{text}");
    }
    for (line, cause) in [
        ("Error from server (Forbidden): pods is forbidden", "kubectl was forbidden"),
        ("error: the server doesn't have a resource type", "kubectl has printed an error"),
        ("==== START logs for container a of pod b/c ====", "`kubectl cluster-info dump`"),
    ] {
        let (place, text) = refused(&format!("{}{line}\n{}", yaml("a"), yaml("b")));
        assert!(place == ("dump-damaged", 5) && text.contains(cause), "{text}");
    }
}

#[test]
fn a_folder_stands_for_its_yaml_and_json_files() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Live::load([&folder]).unwrap_err().to_string().contains("holds no YAML or JSON file"));
    for (at, file) in ["a.yaml", "more/b.JSON", "c.yml", "notes.txt", ".git/d.yaml"].into_iter().enumerate() {
        let path = folder.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(
            path,
            json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": format!("n{at}") } }).to_string(),
        )
        .unwrap();
    }
    assert_eq!(Vec::from_iter(Live::load([&folder]).unwrap().objects().map(|it| it.name())), ["n0", "n1", "n2"]);
}
