//! A DaemonSet belongs to the cluster; `StaticPod` runs a pod on the hosts of a role.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    web: DaemonSet<Web>,
}

fn main() {}
