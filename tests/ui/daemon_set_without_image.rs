//! A pod runs only an image.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", program = "/usr/sbin/nginx")]
struct Web;

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Prod {
    web: DaemonSet<Web>,
}

fn main() {}
