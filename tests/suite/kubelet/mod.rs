//! The kubelet, rkt, and components from another crate.

mod current;
mod extension;
mod flags_era;
mod hatch;
mod hosts;
mod reader;
mod releases;
mod rkt;
mod rkt_properties;
mod with_calico;

use calico_dsl::Error;
use calico_dsl::prelude::*;

/// Plans hosts (by default `w1` alone) with a kubelet and a runtime, in a cluster with DNS and no Calico.
macro_rules! plan {
    ($version:literal, $runtime:ty, $kind:ty, $kubelet:expr) => {
        $crate::kubelet::plan!($version, $runtime, $kind, $kubelet, [$crate::kubelet::w1()])
    };
    ($version:literal, $runtime:ty, $kind:ty, $kubelet:expr, $hosts:expr) => {{
        #[derive(NodeRole)]
        struct Worker {
            runtime: $runtime,
            kubelet: $kind,
        }
        #[derive(Cluster)]
        #[cluster(kubernetes = $version, waive = ["kubelet-no-network"])]
        struct Site {
            dns: ClusterDns,
            workers: Nodes<Worker>,
        }
        let workers = Worker::builder().kubelet($kubelet).build().on($hosts);
        Site::builder().dns(ClusterDns::at(ip!("10.233.0.3"))).workers(workers).build().plan()
    }};
}

use plan;

fn w1() -> Host {
    Host::new(name!("w1"), ip!("10.0.1.11"))
}

/// The codes of the errors, or of the warnings if there are none.
fn codes(result: &Result<Plan, Error>) -> Vec<&'static str> {
    match result {
        Ok(plan) => plan.warnings().iter().map(|finding| finding.code()).collect(),
        Err(error) => error.diagnostics().iter().filter(|each| each.is_error()).map(|each| each.code()).collect(),
    }
}

/// Asserts that there is one error, of that rule, whose text holds all the words.
#[track_caller]
fn assert_refused(result: Result<Plan, Error>, code: &str, words: &[&str]) {
    assert_eq!(codes(&result), [code]);
    let text = result.expect_err("an error").to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} are not all in: {text}");
}
