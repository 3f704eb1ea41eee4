//! The cluster as a command line, alone or after the word `suite` as one of several.

use std::process::ExitCode;

use calico_dsl_downstream::clusters;
use dsl::cli::{Program, Suite};
use dsl::prelude::*;

fn main() -> ExitCode {
    if std::env::args().nth(1).is_none_or(|first| first != "suite") {
        return Program::new(clusters::units).with_inventory("hosts.ini").run();
    }
    let program = Program::from_plan(|_| clusters::units(&Inventory::load("hosts.ini")?)?.plan());
    let suite = Suite::new("clusters").with_noun("site").with_more_help("More.").with_cluster("a", program);
    suite.run_with(std::env::args().skip(2))
}
