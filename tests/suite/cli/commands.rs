//! What each command does, and its exit status.

use serde_json::{Value, json};

use super::{Desk, HOSTS, Outcome, assert_has};

const UNIT: &str = "out/hosts/w1/etc/systemd/system/calico-node.service";

#[test]
fn gen_writes_what_changed_and_removes_only_its_own() {
    let desk = Desk::new();
    assert_has(&desk.run("gen", 0).stdout, &["out: 5 hosts; ", " 0 removed, 0 unchanged"]);
    assert_has(&desk.run("gen", 0).stdout, &["0 written, 0 removed"]);

    desk.write("out/hosts/w2/notes.txt", "mine");
    desk.write("hosts.ini", &HOSTS.replace("w2 ip=10.0.1.2\n", ""));
    assert_has(&desk.run("gen", 0).stdout, &["out: 4 hosts; 0 written, 6 removed"]);
    assert!(!desk.path("out/hosts/w2/etc").exists());
    assert_eq!(desk.read("out/hosts/w2/notes.txt"), "mine");
}

#[test]
fn gen_does_not_overwrite_a_strangers_file() {
    let desk = Desk::new();
    desk.write(UNIT, "mine");
    assert_has(&desk.run("gen", 1).stderr, &["hosts/w1/etc/systemd/system/calico-node.service"]);
    assert_eq!(desk.read(UNIT), "mine");
}

#[test]
fn gen_check_finds_drift_and_writes_nothing() {
    let desk = Desk::new();
    desk.run("gen --check", 1);
    assert!(!desk.path("out").exists());
    desk.run("gen", 0);
    assert_eq!(desk.run("gen --check", 0).stdout, "out: up to date\n");

    desk.write(UNIT, "edited");
    assert_has(&desk.run("gen --check", 1).stderr, &[&format!("{UNIT}: edited by hand"), "in 1 file"]);
    assert_eq!(desk.read(UNIT), "edited");
}

#[test]
fn an_error_stops_every_command_before_it_writes() {
    let desk = Desk::new();
    desk.write("hosts.ini", &HOSTS.replace("10.0.1.2", "10.0.1.1 ansible_password=hunter2").replace("0.0.12", "0.0"));
    for command in ["gen", "check", "diff", "show w1", "graph", "ports", "images", "export salt"] {
        let Outcome { stdout, stderr, .. } = desk.run(command, 1);
        assert_has(&stderr, &["hosts.ini:3, host cp2", "error[duplicate-address]", "hosts.ini:7, host w2", "2 errors"]);
        assert!(stdout.is_empty() && !stderr.contains("hunter2") && !desk.path("out").exists(), "{command}");
    }
}

#[test]
fn a_bad_etcd_host_is_reported_though_it_has_no_role() {
    let desk = Desk::new();
    desk.write("hosts.ini", &format!("{HOSTS}[etcd]\netcd1 ip=10.0.0"));
    assert_has(&desk.run("check", 1).stderr, &["hosts.ini:11, host etcd1", "1 error"]);
}

#[test]
fn a_bad_group_variable_is_one_finding() {
    let desk = Desk::new();
    desk.write("group_vars/all.yml", "local_as: '{{ global_as_num }}'");
    assert_has(&desk.run("check", 1).stderr, &["group_vars/all.yml:1, host cp1 and 4 more", "1 error"]);
}

#[test]
fn strict_fails_on_a_warning() {
    let desk = Desk::new();
    assert_eq!(desk.run("check --strict", 0).stdout, "5 hosts: 0 errors, 0 warnings\n");
    desk.choose("no_pool: true");
    assert_has(&desk.run("check", 0).stderr, &["warning[default-pool]"]);
    desk.run("check --strict", 1);
    let report: Value = serde_json::from_str(&desk.run("check --strict --format json", 1).stdout).unwrap();
    assert_eq!([&report["errors"], &report["warnings"]], [0, 1]);
}

#[test]
fn json_is_as_the_manual_shows_it() {
    let desk = Desk::new();
    let report = |status| {
        let outcome = desk.run("check --format json", status);
        assert_eq!(outcome.stderr, "");
        serde_json::from_str::<Value>(&outcome.stdout).unwrap()
    };
    assert_eq!(report(0), json!({ "diagnostics": [], "errors": 0, "warnings": 0 }));

    desk.write("hosts.ini", &HOSTS.replace("10.0.1.2", "10.0.1.1"));
    let manual =
        include_str!("../../../docs/commands.md").split("```json").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(report(1), serde_json::from_str::<Value>(manual).unwrap());

    std::fs::remove_file(desk.path("hosts.ini")).unwrap();
    assert_eq!(report(1)["diagnostics"][0]["code"], "inventory-unreadable");
}

#[test]
fn show_prints_the_bytes_that_gen_writes() {
    let desk = Desk::new();
    desk.run("gen", 0);
    for path in
        ["/etc/systemd/system/calico-node.service", "etc/systemd/system/calico-node.service", "calico-node.service"]
    {
        assert_eq!(desk.run(&format!("show w1 {path}"), 0).stdout, desk.read(UNIT));
    }
    assert_has(&desk.run("show w1", 0).stdout, &["==> /etc/calico/calicoctl.cfg <==", &desk.read(UNIT)]);
    assert_has(&desk.run("show w11", 2).stderr, &["the nearest is `w1`"]);
    assert_has(&desk.run("show w1 /etc/passwd", 2).stderr, &["  /etc/calico/calicoctl.cfg"]);
}

#[test]
fn explain_needs_no_inventory() {
    let desk = Desk::new();
    let explain = |code| Outcome::of(&mut desk.command(env!("CARGO_BIN_EXE_switchable"), &format!("explain {code}")));
    let rule = calico_dsl::catalogue::find("default-pool").unwrap();
    assert_has(
        &explain("default-pool").stdout,
        &[rule.problem(), rule.fix(), rule.source(), "waive = [\"default-pool\"]"],
    );
    assert_eq!(explain("").stdout.lines().count(), calico_dsl::catalogue::rules().len());
    let unknown = explain("defualt-pool");
    assert_eq!(unknown.status, 2);
    assert_has(&unknown.stderr, &["the nearest is `default-pool`"]);
}

#[test]
fn ports_follow_the_cluster() {
    let desk = Desk::new();
    let ports = || {
        let table = desk.run("ports", 0).stdout;
        table
            .lines()
            .skip(1)
            .map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join("/"))
            .collect::<Vec<_>>()
    };
    assert_eq!(ports(), ["ip/4", "tcp/179", "tcp/2379", "tcp/6443"]);
    desk.choose("vxlan: true, on_kubernetes: true");
    assert_eq!(ports(), ["tcp/6443", "udp/4789"]);
}

#[test]
fn ports_and_images_list_a_daemon_in_each_form() {
    let desk = Desk::new();
    desk.choose("daemons: true");
    let ports = desk.run("ports", 0).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&ports, &["tcp 6379 clients Worker cache", "udp 53 clients Worker dns", "tcp 80 clients nodes web"]);
    assert_has(&desk.run("images", 0).stdout, &["redis:8", "coredns/coredns:1.12.1", "nginx:1.29"]);
}

#[test]
fn images_lists_what_hosts_and_pods_fetch() {
    let desk = Desk::new();
    let table = desk.run("images", 0).stdout;
    let names: Vec<_> = table.lines().skip(1).filter_map(|row| row.split_whitespace().nth(1)).collect();
    assert_eq!(names, ["cni", "ctl", "kube-controllers", "node"].map(|it| format!("quay.io/calico/{it}:v3.32.1")));

    desk.choose("on_kubernetes: true, mirror: true");
    let list: Vec<serde_json::Value> = serde_json::from_str(&desk.run("images --format json", 0).stdout).unwrap();
    let crds = "raw.githubusercontent.com/projectcalico/calico/v3.32.1/manifests/crds.yaml";
    assert_eq!((list.len(), &list[0]["name"]), (5, &format!("https://m.example.com/{crds}").into()));
    assert_eq!(list[0]["original"], format!("https://{crds}"));
    assert!(list[0]["checksum"].as_str().unwrap().starts_with("sha256:"));
    assert_eq!(list[4]["name"], "m.example.com/calico/node:v3.32.1");
    assert_eq!(list[4]["original"], "quay.io/calico/node:v3.32.1");
}

#[test]
fn export_writes_each_engine_beside_the_tree() {
    let desk = Desk::new();
    desk.run("gen", 0);
    for (engine, file) in
        [("salt", "top.sls"), ("ansible", "site.yml"), ("cloud-init", "w1.yaml"), ("Ignition", "w1.ign")]
    {
        desk.run(&format!("export {engine}"), 0);
        assert!(desk.path("out").join(engine.to_lowercase()).join(file).is_file(), "{engine}");
    }
    desk.run("gen --check", 0);
    desk.run("export ansible --out playbook", 0);
    assert_eq!(desk.read("playbook/site.yml"), desk.read("out/ansible/site.yml"));
}

#[test]
fn completions_name_the_program_and_its_options() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert_has(&Desk::new().run(&format!("completions {shell}"), 0).stdout, &["switchable", "acknowledge"]);
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let desk = Desk::new();
    for arguments in
        ["", "generate", "gen --force", "gen extra", "gen --acknowledge everything", "show", "export puppet"]
    {
        let outcome = desk.run(arguments, 2);
        assert!(outcome.stdout.is_empty() && !outcome.stderr.is_empty(), "{arguments}");
    }
    let without_inventory = Outcome::of(&mut desk.command(env!("CARGO_BIN_EXE_switchable"), "gen"));
    assert_eq!(without_inventory.status, 2);
    assert_has(&without_inventory.stderr, &["--inventory FILE"]);
    assert_has(&desk.run("--help", 0).stdout, &["Usage: switchable"]);
}
