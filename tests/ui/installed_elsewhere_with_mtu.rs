//! The pods' MTU is in the CNI file, which the tool that installs Calico writes.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: InstalledElsewhere,
    mtu: LinkMtu,
}

fn main() {}
