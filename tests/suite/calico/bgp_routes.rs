//! Sessions that cannot come up, and routes that do not arrive.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use calico_dsl::calico::PeerType;
use calico_dsl::prelude::*;
use proptest::prelude::*;

use crate::support::{Sketch, host, hosts, parts, seeded};

const PODS: Cidr = cidr!("10.244.0.0/16");

fn cluster(bird: Bird) -> Sketch {
    Sketch::etcd("3.32").with(bird).with(IpPool::<Unencapsulated>::new(PODS))
}

fn meshless() -> Sketch {
    cluster(Bird::new().without_mesh())
}

fn select(text: &str) -> Selector {
    text.parse().unwrap()
}

/// Rack 1 has `w11` and `w12` in 10.0.1.0/24 and AS 65001, and so on.
fn rack(number: u8) -> [Host; 2] {
    [1, 2].map(|last| in_rack(number, last).with_as_number(65000 + u32::from(number)))
}

fn in_rack(number: u8, last: u8) -> Host {
    let host = Host::new(format!("w{number}{last}").parse().unwrap(), [10, 0, number, 10 + last].into());
    host.with_subnet(format!("10.0.{number}.0/24").parse().unwrap())
        .with_label(format!("rack={number}").parse().unwrap())
}

fn switch(number: u8) -> BgpPeer {
    BgpPeer::router(format!("tor{number}").parse().unwrap(), [10, 0, number, 1].into(), 65000 + u32::from(number))
        .with_node_selector(select(&format!("rack == '{number}'")))
}

/// Two racks, the second of which has this peer.
fn racks(second: BgpPeer) -> Sketch {
    meshless().with(switch(1)).with(second).workers([rack(1), rack(2)].concat())
}

fn reflecting(sketch: Sketch, id: IpAddr, hosts: impl IntoIterator<Item = Host>) -> Sketch {
    let reflector = RouteReflector::new().with_cluster_id(id);
    sketch.role(parts![Containerd::new(), CalicoNode::new(), Cni::new(), reflector], hosts)
}

fn between(near: &str, far: &str) -> BgpPeer {
    let name = format!("{near}-{far}").replace([' ', ',', '\''], "").parse().unwrap();
    let of = |hosts: &str| select(&format!("kubernetes.io/hostname in {{'{}'}}", hosts.replace(' ', "', '")));
    BgpPeer::nodes(name, of(far)).with_node_selector(of(near))
}

#[test]
fn racks_with_their_own_routers_are_sound() {
    assert_eq!(racks(switch(2)).bgp_findings(), [""; 0]);
}

#[test]
fn a_misspelt_key_is_named_and_the_rest_is_still_checked() {
    let typo = switch(2).with_node_selector(selector!("rak == '2'"));
    let twin = BgpPeer::router(name!("twin"), ip!("10.0.1.1"), 65001).only_on_host(name!("w11"));
    let sketch = meshless().with(switch(1)).with(typo).with(twin).workers([rack(1), rack(2), rack(3)].concat());
    assert!(sketch.finding("bgp-unknown-label").contains("the peer `tor2` selects by `rak`"));
    assert!(sketch.finding("bgp-unreachable-unless-labelled").contains("w21, w22, w31, w32"));
    assert!(sketch.finds("bgp-peers-share-address"));
}

#[test]
fn slips_between_racks_name_the_peer_and_its_field() {
    let at = |address, as_number| {
        BgpPeer::router(name!("slip"), address, as_number).with_node_selector(selector!("rack == '2'"))
    };
    let twice = racks(switch(2)).with(at(ip!("10.0.2.1"), 65002)).finding("bgp-peers-share-address");
    assert!(
        twice.contains("`Any.parts`") && twice.contains("`slip` and the peer `tor2` are both at 10.0.2.1"),
        "{twice}"
    );

    let crossed = racks(at(ip!("10.0.1.1"), 65002));
    assert!(crossed.finding("bgp-router-of-other-rack").contains("`slip` is at 10.0.1.1, in 10.0.1.0/24 (w21, w22)"));
    assert!(crossed.finds("bgp-peers-share-address"));
    assert_eq!(racks(at(ip!("10.0.1.2"), 65002).with_gateway(ip!("10.0.2.1"))).bgp_findings(), [""; 0]);
    assert_eq!(racks(at(ip!("10.9.0.1"), 65002)).bgp_findings(), [""; 0], "a router may be several hops away");

    let bare = |host: &Host| Host::new(host.name().clone(), host.address()).with_label(host.labels()[0].clone());
    let without_subnets =
        [rack(1), rack(2)].concat().into_iter().map(|it| bare(&it).with_as_number(it.as_number().unwrap()));
    let crossed = meshless().with(switch(1)).with(at(ip!("10.0.1.1"), 65001)).workers(without_subnets);
    assert!(crossed.finding("bgp-router-of-other-rack").contains("`slip` is in AS 65001"));

    for new in [in_rack(2, 3), in_rack(2, 3).with_as_number(65001)] {
        let warning = racks(switch(2)).workers([new]).finding("bgp-as-differs");
        assert!(warning.contains("`tor2` has other hosts in AS 65002") && warning.contains("host w23"), "{warning}");
    }
    let each_its_own = [1, 2].map(|last| in_rack(3, last).with_as_number(65100 + u32::from(last)));
    assert_eq!(racks(switch(2)).with(switch(3)).workers(each_its_own).bgp_findings(), [""; 0]);
}

#[test]
fn sessions_that_cannot_come_up() {
    let at = |address| BgpPeer::router(name!("dead"), address, 65001).only_on_host(name!("w11"));
    let manual = |near, far| between(near, far).with_reverse_peering(false);
    for (peer, words) in [
        (at(ip!("10.0.2.11")), "expects AS 65001 of `w21`, which is in AS 65002"),
        (at(ip!("10.0.1.12")).with_port(1179), "`w12` listens on 179"),
        (at(ip!("10.0.1.11")), "to itself"),
        (at(ip!("fd00::1")), "no IPv6 address"),
        (at(ip!("10.96.0.1")), "in the service range 10.96.0.0/16"),
        (at(ip!("10.0.1.255")), "no machine"),
        (at(ip!("10.9.0.1")).with_ttl_security(1), "one hop"),
        (at(ip!("10.9.0.1")).with_gateway(ip!("10.0.2.1")), "outside their subnet"),
        (at(ip!("10.9.0.1")).with_keepalive_time(Duration::from_secs(240)), "hold time"),
        (manual("w11", "w12"), "no other peer leads back"),
    ] {
        let sketch = racks(switch(2)).with(ClusterNetwork::new().with_service_range(cidr!("10.96.0.0/16")));
        assert!(sketch.with(peer).finding("bgp-session-never-up").contains(words), "{words}");
    }
    let sound = racks(switch(2)).with(manual("w21", "w22")).with(manual("w22", "w21")).with(at(ip!("10.0.1.12")));
    assert_eq!(sound.bgp_findings(), [""; 0]);
}

#[test]
fn a_pool_without_a_tunnel_needs_a_router_between_subnets() {
    let all = [in_rack(1, 1), in_rack(2, 1)];
    let warning = cluster(Bird::new()).workers(all.clone()).finding("bgp-across-subnets");
    assert!(warning.contains("10.244.0.0/16") && warning.contains("10.0.1.0/24 and 10.0.2.0/24"), "{warning}");
    assert!(!cluster(Bird::new()).workers(rack(1)).finds("bgp-across-subnets"));
    let with = |pool: crate::support::Part| Sketch::bird("3.32").with(pool).workers(all.clone()).bgp_findings();
    assert_eq!(with(IpPool::<Ipip>::new(PODS).cross_subnet().into()), [""; 0]);
    assert_eq!(with(IpPool::<Unencapsulated>::new(PODS).routed_outside().into()), [""; 0]);
}

#[test]
fn clients_need_every_reflector_of_a_cluster_id() {
    let halves = |second_id| {
        let peers = [between("w8", "w9"), between("w1 w2", "w8"), between("w3 w4", "w9")];
        let sketch = peers.into_iter().fold(meshless(), Sketch::with).workers(hosts(4));
        reflecting(reflecting(sketch, ip!("10.255.0.1"), [host(8)]), second_id, [host(9)])
    };
    assert!(halves(ip!("10.255.0.1")).refused(&["bgp-cluster-id"]).contains("(w1, w2, w3, w4)"));
    assert_eq!(halves(ip!("10.255.0.2")).bgp_findings(), [""; 0]);
    assert_eq!(halves(ip!("10.255.0.1")).with(between("w1 w2 w3 w4", "w8 w9")).bgp_findings(), [""; 0]);

    // Two racks' reflectors with one id, below a third with another.
    let peers = [between("w7 w8", "w9"), between("w1", "w7"), between("w2", "w8")];
    let sketch = peers.into_iter().fold(meshless(), Sketch::with).workers(hosts(2));
    let sketch = reflecting(reflecting(sketch, ip!("10.255.0.1"), [host(7), host(8)]), ip!("10.255.0.2"), [host(9)]);
    assert!(sketch.refused(&["bgp-cluster-id"]).contains("(w1, w2)"));
}

#[test]
fn nodes_refuse_their_own_as_from_a_router_of_another() {
    let router = || BgpPeer::router(name!("tor"), ip!("10.0.1.254"), 65000);
    let with = |peer| meshless().with(peer).workers(hosts(3));
    assert!(with(router()).finding("bgp-own-as-in-path").contains("at the peer `tor` (w1, w2, w3)"));
    assert!(with(router().with_local_as_number(65010)).finds("bgp-own-as-in-path"));
    let default_only = BgpFilter::new(name!("in")).with_import(FilterRule::reject().other_than(cidr!("0.0.0.0/0")));
    for sound in [
        with(router().with_own_as_allowed(1)),
        with(router().with_local_as_number(65000)),
        with(router().with_filter(default_only)),
        cluster(Bird::new()).with(router()).workers(hosts(3)),
        meshless().with(router()).workers((1..4).map(|last| host(last).with_as_number(65000 + u32::from(last)))),
    ] {
        assert_eq!(sound.bgp_findings(), [""; 0]);
    }
}

#[test]
fn a_filter_that_rejects_a_pool_is_found_unless_the_routes_have_another_way() {
    let filter = |add: fn(BgpFilter, FilterRule) -> BgpFilter, rules: &[FilterRule]| {
        rules.iter().cloned().fold(BgpFilter::new(name!("edge")), add)
    };
    let (accept, reject) = (FilterRule::accept, FilterRule::reject);
    for (rules, is_rejected) in [
        (vec![reject()], true),
        (vec![reject().within(cidr!("10.0.0.0/8"))], true),
        (vec![reject().outside(cidr!("10.245.0.0/16"))], true),
        (vec![accept().exactly(PODS), reject()], true),
        (vec![accept().within(PODS).with_prefix_lengths(16..=24), reject()], true),
        (vec![reject().with_peer_type(PeerType::Internal)], true),
        (vec![reject().with_peer_type(PeerType::External)], false),
        (vec![accept().within(PODS), reject()], false),
        (vec![accept().within(cidr!("10.244.0.0/17")), reject()], false),
        (vec![reject().outside(PODS)], false),
        (vec![reject().exactly(PODS)], false),
        (vec![reject().within(PODS).with_prefix_lengths(27..=32)], false),
        (vec![reject().with_interface(interface_pattern!("tun*"))], false),
        (vec![reject().with_family(Family::V6)], false),
    ] {
        for add in [BgpFilter::with_export, BgpFilter::with_import] {
            let sketch = racks(switch(2).with_filter(filter(add, &rules)));
            assert_eq!(sketch.finds("bgp-filter-rejects-pool"), is_rejected, "{rules:?}");
        }
    }
    let closed = switch(2).with_filter(filter(BgpFilter::with_import, &[reject()]));
    let warning = racks(closed.clone()).finding("bgp-filter-rejects-pool");
    assert!(
        warning.contains("10.244.0.0/16") && warning.contains("the peer `tor2` with `edge` (w21, w22)"),
        "{warning}"
    );
    let second = BgpPeer::router(name!("second"), ip!("10.0.2.2"), 65002).with_node_selector(selector!("rack == '2'"));
    assert_eq!(racks(closed).with(second).bgp_findings(), [""; 0]);
}

/// A node of a small network: its AS, and its cluster id if it reflects.
type Speaker = (u32, Option<u8>);

/// Whether every node learns every other's route, by playing BIRD's rules on each path in full.
fn converges(speakers: &[Speaker], sessions: &BTreeSet<(usize, usize)>) -> bool {
    let is_client = |own: usize, peer: usize| {
        let ((own_as, own_id), (peer_as, peer_id)) = (speakers[own], speakers[peer]);
        own_as == peer_as && own_id.is_some() && own_id != peer_id
    };
    (0..speakers.len()).all(|origin| {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![(vec![origin], Vec::new(), Vec::new())]);
        while let Some((path, systems, ids)) = pending.pop() {
            let (own, from) = (path[path.len() - 1], path.len().checked_sub(2).map(|at| path[at]));
            reached.insert(own);
            let peers = (0..speakers.len()).filter(|peer| sessions.contains(&(own.min(*peer), own.max(*peer))));
            for peer in peers.filter(|peer| !path.contains(peer)) {
                let ((own_as, own_id), (peer_as, peer_id)) = (speakers[own], speakers[peer]);
                let longer = [path.as_slice(), &[peer]].concat();
                if own_as != peer_as {
                    let systems = [systems.as_slice(), &[own_as]].concat();
                    pending.extend((!systems.contains(&peer_as)).then_some((longer, systems, Vec::new())));
                    continue;
                }
                let reflects = from.filter(|from| speakers[*from].0 == own_as);
                if reflects.is_some_and(|from| !is_client(own, from) && !is_client(own, peer))
                    || (is_client(own, peer) && ids.contains(&own_id))
                {
                    continue;
                }
                let ids: Vec<_> = ids.iter().copied().chain(reflects.map(|_| own_id)).collect();
                if !(is_client(peer, own) && ids.contains(&peer_id)) {
                    pending.push((longer, systems.clone(), ids));
                }
            }
        }
        reached.len() == speakers.len()
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    /// No sound network gets a finding, and within one AS with up to two reflectors every broken one does.
    #[test]
    fn findings_agree_with_a_simulation(
        speakers in prop::collection::vec((prop::sample::select(&[65001_u32, 65001, 65001, 65002][..]), prop::option::of(1..3_u8)), 3..6),
        pairs in prop::collection::vec((0..5_usize, 0..5_usize), 4..14),
    ) {
        let pairs = pairs.into_iter().map(|(a, b)| (a % speakers.len(), b % speakers.len()));
        let sessions: BTreeSet<_> = pairs.filter(|(a, b)| a != b).map(|(a, b)| (a.min(b), a.max(b))).collect();
        let peers = sessions.iter().map(|(a, b)| between(&format!("w{}", a + 1), &format!("w{}", b + 1)));
        let with_id = |id| {
            let own = speakers.iter().zip(1..).filter(move |(speaker, _)| speaker.1 == id);
            own.map(|(speaker, number)| host(number).with_as_number(speaker.0))
        };
        let sketch = peers.fold(meshless(), Sketch::with).workers(with_id(None));
        let sketch = reflecting(reflecting(sketch, ip!("0.0.0.1"), with_id(Some(1))), ip!("0.0.0.2"), with_id(Some(2)));
        let is_silent = sketch.plan().is_ok() && sketch.bgp_findings().is_empty();
        if converges(&speakers, &sessions) {
            prop_assert!(is_silent);
        } else if speakers.iter().all(|speaker| speaker.0 == 65001) && speakers.iter().filter(|it| it.1.is_some()).count() < 3 {
            prop_assert!(!is_silent);
        }
    }
}
