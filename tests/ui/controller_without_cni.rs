//! Policy applies only to pods that Calico's CNI plugin has connected.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Master {
    runtime: Containerd,
    node: CalicoNode,
    ctl: Calicoctl,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    policy: PolicyController,
    masters: Nodes<Master>,
}

fn main() {}
