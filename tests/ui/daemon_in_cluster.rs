//! A daemon by itself is a unit of a host; `DaemonSet` runs it across a cluster.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web;

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Prod {
    web: Web,
}

fn main() {}
