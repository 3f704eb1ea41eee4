//! The copies of BIRD's routes that a roll-out holds, as the kernel picks among them.

use calico_dsl_lab::Node;

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../calico-dsl/src/export/program");

#[test]
fn count_where_bird_has_none_and_before_birds_while_the_mesh_ends() {
    let node = Node::boot("node");
    node.shell(
        "ip link add near up type veth peer far; ip link set far up; ip address add 10.0.0.11/24 dev near
         ip route add default via 10.0.0.1; ip route add 10.244.1.0/26 via 10.0.0.12 proto 12",
    );
    node.copy_in(std::path::Path::new(PROGRAM), "/srv/program");
    let call = |line: &str| {
        let start = "import sys; sys.path.insert(0, '/srv/program'); from rollout.routes import *";
        node.command(["python3", "-"]).stdin(format!("{start}\n{line}")).run()
    };
    let next_hop = |address| node.run(["ip", "route", "get", address]).split(' ').nth(2).unwrap().to_owned();
    let bird = |verb: &str, gateway: &str| node.shell(&format!("ip route {verb} 10.244.1.0/26 via {gateway} proto 12"));

    call("hold_routes(lambda network: True)");
    bird("delete", "10.0.0.12");
    assert_eq!(next_hop("10.244.1.5"), "10.0.0.12");
    bird("add", "10.0.0.13");
    assert_eq!(next_hop("10.244.1.5"), "10.0.0.13");

    call("for _ in range(2): hold_routes(lambda network: True, are_preferred=True)");
    bird("delete", "10.0.0.13");
    bird("add", "10.0.0.2 metric 9000");
    // An address that another node has borrowed from the block.
    node.shell("ip route add 10.244.1.9/32 via 10.0.0.14");
    assert_eq!(["10.244.1.5", "10.244.1.9", "10.244.2.5"].map(next_hop), ["10.0.0.13", "10.0.0.14", "10.0.0.1"]);

    // A copy gives way once BIRD has contradicted it for a while, and one that is the only route stays.
    let follow = |seconds: u32| {
        let since = format!("dict.fromkeys(held(), time.monotonic() - {seconds})");
        call(&format!("follow_bird(lambda network: True, {since})"));
        next_hop("10.244.1.5")
    };
    assert_eq!([follow(10), follow(40)], ["10.0.0.13", "10.0.0.2"]);
    bird("delete", "10.0.0.2");
    assert_eq!(follow(40), "10.0.0.2");
    bird("add", "10.0.0.2");

    call("release_routes()");
    assert_eq!(next_hop("10.244.1.5"), "10.0.0.2");
    assert_eq!(node.run(["ip", "rule"]).lines().count(), 3);
}
