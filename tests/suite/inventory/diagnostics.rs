//! Every problem shows its file, line and host, all in one run, and no password.

use calico_dsl::prelude::*;

use super::{findings, folder, ini, plan, yaml};

#[test]
fn bad_hosts_and_the_plans_own_findings_come_in_one_run() {
    let inventory = ini("\
        a ip=10.0.0.300 local_as=x ansible_password=hunter2
        b ip='{{ hostvars.b.address }}' ansible_password=hunter2
        c ansible_host=c.example.com ansible_password=hunter2
        d ip=10.0.0.4 unused='{{ anything }}'
        e ip=10.0.0.4 ansible_password=hunter2
        f_1 ip=10.0.0.6 ip6=10.0.0.7
        g ip=10.0.0.8 node_labels=\"{'rack': 'a b'}\"
        h ansible_host=10.0.0.256");
    let error = plan(&inventory).unwrap_err();
    assert_eq!(
        findings(&error),
        [
            ("inventory-value", 1, "a"),
            ("inventory-value", 1, "a"),
            ("inventory-unresolved", 2, "b"),
            ("inventory-no-address", 3, "c"),
            ("inventory-value", 6, "f-1"),
            ("inventory-value", 6, "f-1"),
            ("inventory-value", 7, "g"),
            ("inventory-value", 8, "h"),
            ("duplicate-address", 5, "e"),
        ]
    );
    assert!(error.diagnostics().iter().all(|finding| finding.origin().unwrap().file() == "hosts.ini"));
    assert!(error.to_string().contains("ansible-inventory --list") && !error.to_string().contains("hunter2"));
}

#[test]
fn a_problem_is_shown_in_the_file_that_holds_it() {
    let folder = folder(&[("hosts", "[g]\na"), ("group_vars/g.yml", "---\nother: 1\nip: {{ address }}")]);
    let error = plan(&Inventory::load(folder.path().join("hosts")).unwrap()).unwrap_err();
    assert_eq!(findings(&error), [("inventory-unresolved", 3, "a")]);
    assert!(error.diagnostics()[0].origin().unwrap().file().ends_with("group_vars/g.yml"));

    let list = "{\n\"_meta\": {\"hostvars\": {\n\"a\": {\n\"x\": 1\n,\"ip\": 7\n}}}}";
    let error = plan(&Inventory::from_text("list.json", list).unwrap()).unwrap_err();
    assert_eq!(findings(&error), [("inventory-value", 5, "a")]);
}

#[test]
fn all_malformed_lines_are_reported() {
    let text = "[g]\na x='open\nb stray\nw[9:1]\nw[01:100]\n[g:var]\nx=1\n[g:vars]\nx\n[h:children]\nnowhere";
    let error = Inventory::from_text("hosts.ini", text).unwrap_err();
    let expected = [(2, "a"), (3, "b"), (4, ""), (5, ""), (6, ""), (9, ""), (11, "")];
    assert_eq!(findings(&error), expected.map(|(line, host)| ("inventory-syntax", line, host)));
}

#[test]
fn a_file_of_the_wrong_shape_names_the_cause() {
    for (file, text, line, cause) in [
        ("hosts.yaml", "g:\n  hosts:\n    - a", 2, "without a dash"),
        ("hosts.yaml", "g:\n  hosts:\n    a:\n    ip: 10.0.0.1", 4, "indentation"),
        ("hosts.yaml", "g: {}\n---\nh: {}", 3, "one document"),
        ("hosts.yaml", "plugin: aws_ec2", 1, "ansible-inventory --list"),
        ("hosts.yaml", "g:\n  vars:\n    a:\u{a0}1\n    b: 2", 4, "a plain space follows"),
        ("hosts.yaml", "- a", 1, "mapping"),
        ("hosts.yaml", "g: &g\n  children: *g", 2, "its own anchor"),
        ("hosts.ini", "---\nall:", 1, "looks like YAML"),
        ("hosts.ini", "[low]\n[a:children]\nb\nlow\n[b:children]\na", 2, "`a` contains itself"),
        ("hosts", "$ANSIBLE_VAULT;1.1;AES256\n3030", 1, "encrypted"),
        ("list.json", "{\"_meta\": {},\n\"g\": {\"hosts\": [\"a\"", 2, "EOF"),
    ] {
        let error = Inventory::from_text(file, text).unwrap_err();
        assert_eq!(findings(&error)[0].0, "inventory-syntax", "{text}");
        assert!(findings(&error)[0].1 == line && error.to_string().contains(cause), "{text}: {error}");
    }
}

#[test]
fn no_slip_prints_a_password() {
    for (file, text) in [
        ("hosts.ini", "a ip=10.0.0.1,ansible_password=hunter2"),
        ("hosts.ini", "a ip='10.0.0.1 ansible_password=hunter2 x='"),
        ("hosts.ini", "a ansible_password=my hunter2"),
        ("hosts.ini", "a ansible_password='hunter2"),
        ("hosts.ini", "[g]\nansible_password=hunter2"),
        ("hosts.ini", "[g:children]\nansible_password=hunter2"),
        ("hosts.ini", "[g]\n[g:vars]\nansible_password hunter2"),
        ("hosts.yaml", "g: {hosts: {a: {ip: x, ansible_password: hunter2}}}"),
        ("hosts.yaml", "g: {hosts: {a: {ansible_password: *hunter2}}}"),
        ("hosts.yaml", "g: {hosts: {a: {ansible_password: !x!hunter2 a}}}"),
        ("hosts.yaml", "g: {hosts: {a: {ansible_password: \"hunter2}}}"),
        ("hosts.yaml", "g:\n hosts:\n  a ansible_password=hunter2"),
        ("hosts.yaml", "g:\n hosts:\n  a:\n  ansible_password: hunter2"),
        ("list.json", r#"{"_meta": {"hostvars": {"a": {"ansible_password": "hunter2" "ip": 1}}}}"#),
        ("list.json", r#"{"_meta": {"hostvars": {"a": "hunter2"}}}"#),
    ] {
        let error = Inventory::from_text(file, text).and_then(|inventory| plan(&inventory)).unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{text}: {error}");
    }
    let inventory = ini("a ansible_password=hunter2");
    assert!(!format!("{inventory:?} {:?}", inventory.group("all")).contains("hunter2"));
}

#[test]
fn an_as_number_that_reads_as_a_fraction_is_ambiguous() {
    let list = r#"{"_meta": {"hostvars": {"a": {"ip": "10.0.0.1", "local_as": 65001.0}}}}"#;
    let inventories = [
        Inventory::from_text("list.json", list).unwrap(),
        yaml("g: {hosts: {a: {ip: 10.0.0.1, local_as: 65000.10}}}"),
        ini("a ip=10.0.0.1 local_as=65000.10"),
    ];
    for inventory in inventories {
        assert!(plan(&inventory).unwrap_err().to_string().contains("`local_as`: it reads as a fraction"));
    }
    assert!(plan(&ini("a ip=10.0.0.1 local_as=\"'65000.10'\"")).is_ok());
}

#[test]
fn a_missing_group_suggests_the_nearest() {
    let error = ini("[kube-node]\n[kube_control_plane]\n[etcd]").group("kube_nodes").unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "unknown-group");
    assert!(error.to_string().contains("is not in hosts.ini; the nearest is `kube-node`"), "{error}");
}

#[test]
fn what_ansible_skips_is_a_warning() {
    let inventory = yaml("g:\n  hosts:\n    a: {ip: 10.0.0.1}\n    a: {ip: 10.0.0.2}\nh:\n  host:\n    b:\n  hosts: a");
    let plan = plan(&inventory).unwrap();
    let warnings: Vec<_> = plan.warnings().iter().map(|it| (it.code(), it.origin().unwrap().line())).collect();
    assert_eq!(warnings, [("inventory-ignored", 4), ("inventory-ignored", 6)]);
    assert_eq!(plan.hosts().map(Host::address).collect::<Vec<_>>(), [ip!("10.0.0.2")]);
}

#[test]
fn an_encrypted_file_of_variables_is_one_warning() {
    let vault = ("group_vars/all/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n3030\n");
    let folder = folder(&[("hosts", "[g]\na ip=10.0.0.1\n[h]\nb ip=10.0.0.2"), vault]);
    let plan = plan(&Inventory::load(folder.path().join("hosts")).unwrap()).unwrap();
    assert_eq!(plan.warnings().iter().map(|it| it.code()).collect::<Vec<_>>(), ["inventory-encrypted"]);
}

#[test]
fn unreadable_files_are_named() {
    let folder = folder(&[]);
    std::fs::write(folder.path().join("latin1"), b"a\n# caf\xe9\n").unwrap();
    for (name, cause) in [("absent", "absent"), ("", "is a folder"), ("latin1", "latin1:2")] {
        let error = Inventory::load(folder.path().join(name)).unwrap_err();
        assert_eq!(error.diagnostics()[0].code(), "inventory-unreadable");
        assert!(error.to_string().contains(cause), "{error}");
    }
}
