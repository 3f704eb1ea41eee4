//! The command line over the examples: `cargo xtask gen [EXAMPLE]` and the rest.

use std::ffi::OsString;
use std::process::ExitCode;

use calico_dsl::cli::{Program, Suite};

/// `main` dispatches these before the command line sees them.
const MAINTENANCE: &str = "\
For a cluster that runs already:
  import    Write a Rust program that describes it, from a dump

Maintenance tasks:
  lab       Run the output under real systemd, container runtimes and Kubernetes
  bench     Measure speed and memory beside the baselines
  docs      Write the page of rules, or check it
  felix     Write the table of Felix's parameters, or check it
  upstream  Compare the output with Calico's own manifests
  package   Check that the crates can be published";

pub fn run(arguments: &[OsString]) -> ExitCode {
    let mut suite = Suite::new("cargo xtask").with_noun("example").with_more_help(MAINTENANCE);
    for example in calico_dsl_examples::ALL {
        suite = suite.with_cluster(example.name, Program::from_plan(|inventory| example.plan(inventory)));
    }
    suite.run_with(arguments)
}
