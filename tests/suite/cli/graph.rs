//! `graph` tells the truth about sessions, and stays small at 500 hosts.

use super::{Desk, large};

/// Each line of the picture, as the first rows of text of the two shapes that it joins.
fn sessions(desk: &Desk) -> Vec<String> {
    let dot = desk.run("graph --format dot", 0).stdout;
    let shapes: Vec<_> = dot.lines().filter(|line| line.contains("shape=")).collect();
    let title = |id: &str| shapes[id[1..].parse::<usize>().unwrap()].split(['"', '\\']).nth(1).unwrap();
    let lines = dot.lines().map(|line| line.trim().split([' ', ';']).collect::<Vec<_>>());
    lines
        .filter(|words| words.get(1) == Some(&"--"))
        .map(|words| format!("{} -- {}", title(words[0]), title(words[2])))
        .collect()
}

fn with_500_hosts(more: impl Fn(usize) -> String) -> Desk {
    let desk = Desk::new();
    desk.write("hosts.ini", &large(497, more));
    desk
}

#[test]
fn a_mesh_is_one_junction() {
    let desk = with_500_hosts(|_| String::new());
    assert_eq!(
        desk.run("graph", 0).stdout,
        r#"flowchart LR
  n0["Master: 3 hosts<br>cp0, cp1, cp2<br>AS 64512"]
  n1["Worker: 497 hosts<br>w10, w100, w101 and 494 more<br>AS 64512"]
  n2(["full mesh"])
  n0 --- n2
  n1 --- n2
"#
    );
    desk.choose("vxlan: true");
    assert_eq!(desk.run("graph", 0).stdout.lines().count(), 3);
    assert!(sessions(&desk).is_empty());
}

#[test]
fn reflectors_peer_with_each_other_and_with_the_workers() {
    let desk = with_500_hosts(|_| String::new());
    desk.choose("reflectors: true");
    assert_eq!(sessions(&desk), ["Master: 3 hosts -- Master: 3 hosts", "Master: 3 hosts -- Worker: 497 hosts"]);
}

#[test]
fn hosts_behind_one_router_are_one_box() {
    let desk = with_500_hosts(|number| format!("router=192.0.2.{} local_as={}", number / 250 + 1, 100_000 + number));
    assert_eq!(
        sessions(&desk),
        [
            "Master: 3 hosts -- router 192.0.2.1",
            "Worker: 247 hosts -- router 192.0.2.1",
            "Worker: 250 hosts -- router 192.0.2.2"
        ]
    );
}

#[test]
fn a_router_for_each_host_is_drawn_by_role() {
    let desk = with_500_hosts(|number| format!("router=10.2.{}.{}", number / 250, number % 250 + 1));
    assert_eq!(sessions(&desk), ["Master: 3 hosts -- 500 routers", "Worker: 497 hosts -- 500 routers"]);
}
