//! Groups, addresses and precedence in Ansible's three notations. `oracle` holds the same fixtures to Ansible.

use calico_dsl::prelude::*;
use calico_dsl::value::Family;

use super::{fixture, folder, host, hosts, ini, names, plan, yaml};

fn layered() -> [Inventory; 2] {
    ["layered/hosts.ini", "layered/hosts.yaml"].map(|name| Inventory::load(fixture(name)).unwrap())
}

#[test]
fn groups_nest_overlap_and_may_be_empty() {
    for inventory in layered() {
        let group = |name| names(&inventory.group(name).unwrap());
        assert_eq!(group("all"), ["bastion", "cp1", "cp2", "w01", "w02", "w03"]);
        assert_eq!(group("k8s_cluster"), ["cp1", "cp2", "w01", "w02", "w03"]);
        assert_eq!(group("kube_node"), ["w01", "w02", "w03", "cp2"]);
        assert_eq!(group("etcd"), ["cp1", "cp2"]);
        assert_eq!(group("ungrouped"), ["bastion"]);
        assert!(inventory.group("calico_rr").unwrap().is_empty());
        assert!(inventory.find_group("gpu").is_none());
    }
}

#[test]
fn variables_have_ansibles_precedence() {
    for inventory in layered() {
        let w02 = host(&inventory, "w02");
        for (variable, winner) in [
            ("all_then_group", "group"),
            ("parent_then_child", "child"),
            ("by_name", "b"),
            ("by_priority", "a"),
            ("group_then_all_file", "all file"),
            ("all_file_then_group_file", "group file"),
            ("by_file_name", "last"),
            ("group_file_then_host", "host"),
            ("host_then_host_file", "host file"),
        ] {
            assert_eq!(inventory.variable::<String>(&w02, variable).unwrap().as_deref(), Some(winner), "{variable}");
        }
    }
}

#[test]
fn hosts_get_their_addresses_names_as_numbers_and_labels() {
    let worker = |name, address| Host::new(name, address).with_as_number(64512);
    let expected = [
        Host::new(name!("bastion"), ip!("192.0.2.1")),
        Host::new(name!("cp1"), ip!("10.0.0.11")),
        worker(name!("cp2"), ip!("10.0.0.12")),
        worker(name!("w01"), ip!("10.0.1.1")).with_label(label!("rack=a")).with_label(label!("example.com/slot=7")),
        worker(name!("w02"), ip!("10.0.1.2")),
        worker(name!("w03"), ip!("10.0.1.3")).with_address(ip!("fd00::3")).with_name(name!("k8s-a.example.com")),
    ];
    for inventory in layered() {
        assert_eq!(hosts(&inventory, "all"), expected);
        assert_eq!(plan(&inventory).unwrap().warnings(), []);
    }
}

#[test]
fn the_address_falls_back_past_names() {
    let inventory =
        ini("a ansible_host=a.example.com ansible_ssh_host=10.0.0.1\n10.0.0.2\nc ansible_host=c ip6=fd00::3");
    let addresses: Vec<_> = hosts(&inventory, "all").iter().map(Host::address).collect();
    assert_eq!(addresses, [ip!("10.0.0.1"), ip!("10.0.0.2"), ip!("fd00::3")]);
    assert_eq!(host(&inventory, "c").address_of(Family::V4), None);
    assert_eq!(plan(&inventory).unwrap().hosts().len(), 3);
}

#[test]
fn a_name_with_capitals_is_the_kubelets_lower_case_one() {
    let node = host(&ini("Node1 ip=10.0.0.1"), "Node1");
    assert_eq!((node.name().as_str(), node.inventory_name()), ("node1", "Node1"));
}

#[test]
fn ranges_expand() {
    let inventory = ini("w[08:10]\nr[a:b]-[1:3:2]\nn[:1]:2222");
    assert_eq!(
        names(&inventory.group("all").unwrap()),
        ["w08", "w09", "w10", "ra-1", "ra-3", "rb-1", "rb-3", "n0", "n1"]
    );
}

#[test]
fn spellings_of_a_group_are_one_group() {
    let inventory = ini("[kube-master:children]\nkube_control_plane\n[kube_control_plane]\na\n[kube_master]\nb\n\
        [kube-node]\nc\n[kube_node:vars]\nip=10.0.0.3\n[k8s:children]\nkube_node");
    for name in ["kube-master", "kube_master", "kube_control_plane", "kube-control-plane"] {
        assert_eq!(names(&inventory.group(name).unwrap()), ["a", "b"], "{name}");
    }
    assert_eq!(hosts(&inventory, "k8s"), [Host::new(name!("c"), ip!("10.0.0.3"))]);

    let folder = folder(&[("hosts", "[kube-master]\na"), ("group_vars/kube_control_plane.yml", "ip: 10.0.0.1")]);
    assert_eq!(host(&Inventory::load(folder.path().join("hosts")).unwrap(), "a").address(), ip!("10.0.0.1"));
}

#[test]
fn groups_are_joined_and_subtracted() {
    let inventory = ini("[left]\na\nb\n[right]\nc\nb");
    let (left, right) = (inventory.group("left").unwrap(), inventory.group("right").unwrap());
    assert_eq!(names(&left.union(&right)), ["a", "b", "c"]);
    assert_eq!(names(&left.without(&right)), ["a"]);
    let elsewhere = ini("z\na").group("all").unwrap();
    assert_eq!(names(&left.union(&elsewhere)), ["a", "b", "z"]);
}

#[test]
fn the_list_format_is_taken_as_complete() {
    let list = r#"{"_meta": {"hostvars": {"w1": {"ip": {"__ansible_unsafe": "10.0.0.1"}, "local_as": 65001}}},
        "all": {"children": ["ungrouped", "kube_node", "empty"]}, "kube_node": {"hosts": ["w1"]}}"#;
    let folder = folder(&[("list.json", list), ("host_vars/w1.yml", "ip: '{{ already_resolved }}'")]);
    let inventory = Inventory::load(folder.path().join("list.json")).unwrap();
    assert_eq!(hosts(&inventory, "kube_node"), [Host::new(name!("w1"), ip!("10.0.0.1")).with_as_number(65001)]);
    assert!(inventory.group("empty").unwrap().is_empty());
}

#[test]
fn a_file_without_an_extension_is_known_by_its_first_line() {
    let expected = hosts(&yaml("g:\n  hosts:\n    a: {ip: 10.0.0.1}"), "g");
    for text in [
        "# hosts\n[g]\na ip=10.0.0.1",
        "# hosts\ng:  # all of them\n  hosts:\n    a: {ip: 10.0.0.1}",
        "---\n{g: {hosts: {a: {ip: 10.0.0.1}}}}",
        r#"{"g": {"hosts": {"a": {"ip": "10.0.0.1"}}}}"#,
        r#"{"g": {hosts: {a: {ip: 10.0.0.1}}}} # YAML that starts like JSON"#,
    ] {
        assert_eq!(hosts(&Inventory::from_text("hosts", text).unwrap(), "g"), expected, "{text}");
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for name in ["hosts.ini", "dual-stack.yaml", "racks.yaml"] {
        let text = std::fs::read_to_string(fixture("../../../examples/inventories").join(name)).unwrap();
        let read = |text: &str| {
            let all = hosts(&Inventory::from_text(&name.to_uppercase(), text).unwrap(), "all");
            all.into_iter().map(|host| (host.origin().line(), host)).collect::<Vec<_>>()
        };
        assert_eq!(read(&text).len(), 9);
        for saved in
            ["\r\n", "\r", "  \n"].map(|end| text.replace('\n', end)).into_iter().chain([format!("\u{feff}{text}")])
        {
            assert_eq!(read(&saved), read(&text), "{saved:?}");
        }
    }
}
