//! A role has all that its daemons need.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", program = "/usr/sbin/nginx")]
struct Web;

#[derive(Daemon)]
#[daemon(name = "keepalived", program = "/usr/sbin/keepalived", needs = [Web::RUNS])]
struct Keepalived;

#[derive(NodeRole)]
struct Worker {
    vip: Keepalived,
}

fn main() {}
