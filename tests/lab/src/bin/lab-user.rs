//! `lab-user import …` is the importer. Any other command is that of a program with an empty cluster, such as `dump`.

use std::process::ExitCode;

use calico_dsl::cli::{__import, Program};
use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Empty {}

fn main() -> ExitCode {
    match std::env::args().nth(1).as_deref() {
        Some("import") => __import("import", std::env::args().skip(2)),
        _ => Program::from_plan(|_| Empty {}.plan()).run(),
    }
}
