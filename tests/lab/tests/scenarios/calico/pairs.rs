//! Seeded pairs of changes. Two settings that each roll out safely may not do so together.

use std::time::Duration;

use calico_dsl::output::export::Engine::{self, Ansible, Salt};
use calico_dsl::prelude::*;
use sha2::{Digest, Sha256};

use super::changes::{change, install};
use super::design::{Design, Part, Store};
use super::site::{ROUTERS, Site};

const PAIRS: u8 = 5;

type Switch = (&'static str, fn(Design) -> Design);

fn with(mut design: Design, part: Part) -> Design {
    design.extras.push(part);
    design
}

/// In the order in which they apply to a design.
const SWITCHES: [Switch; 9] = [
    ("a reflector", |it| it.with_reflectors(&[0])),
    ("a password", |it| {
        let has_mesh = it.peers.is_empty();
        it.with_password(has_mesh)
    }),
    ("a router", |mut it| {
        it.peers.push(BgpPeer::router(name!("router"), ROUTERS[1].0.into(), ROUTERS[1].1));
        it
    }),
    ("a log level", |it| it.logging(LogLevel::Warning)),
    ("an MTU", |it| Design { mtu: 1400, ..it }),
    ("Typha", |it| with(it.with_nodes(|node| node.with_api_access(true)), Part::Typha(Typha::new()))),
    ("a Felix setting", |it| with(it, Part::Felix(Felix::new().with_route_refresh_interval(Duration::from_secs(80))))),
    ("protected hosts", |it| with(it, Part::Protection(HostProtection::administered_from([cidr!("10.0.0.0/29")])))),
    ("a reservation", |it| with(it, Part::Reserved(IpReservation::new(cidr!("10.244.255.0/24"))))),
];

fn pairs_roll_out(engine: Engine, first: &Design, seed: u8) {
    let Some(mut site) = Site::boot(3, 3) else { return };
    site.start_routers();
    site.create_password();
    install(&site, engine, first);
    let mut are_on = [false; SWITCHES.len()];
    for round in 0..PAIRS {
        let drawn = Sha256::digest([seed, round]).map(usize::from);
        let one = drawn[0] % SWITCHES.len();
        let pair = [one, (one + 1 + drawn[1] % (SWITCHES.len() - 1)) % SWITCHES.len()];
        let words = pair.map(|at| {
            are_on[at] ^= true;
            format!("{} {}", if are_on[at] { "with" } else { "without" }, SWITCHES[at].0)
        });
        let on = SWITCHES.iter().zip(are_on).filter(|(_, is_on)| *is_on);
        change(&site, engine, &words.join(" and "), &on.fold(first.clone(), |design, ((_, apply), _)| apply(design)));
        site.assert_new_pods_talk(&[1, 2, 3], round);
    }
}

#[test]
fn of_units_on_etcd() {
    pairs_roll_out(Ansible, &Design::units(Store::Etcd, 3), 1);
}

#[test]
fn of_units_on_etcd_through_salt() {
    pairs_roll_out(Salt, &Design::units(Store::Etcd, 3), 2);
}

#[test]
fn of_units_with_a_tunnel() {
    let pools = vec![Part::Vxlan(IpPool::new(cidr!("10.244.0.0/16")))];
    pairs_roll_out(Ansible, &Design { pools, ..Design::units(Store::Kubernetes, 3) }, 3);
}

#[test]
fn of_the_daemon_set() {
    pairs_roll_out(Ansible, &Design::daemon_set(Store::Kubernetes, 3), 4);
}
