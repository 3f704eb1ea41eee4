//! The tool that installs Calico decides whether Typha runs.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: InstalledElsewhere,
    typha: Typha,
}

fn main() {}
