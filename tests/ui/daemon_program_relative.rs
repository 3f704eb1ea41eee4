//! systemd and the runtimes search no path for a program.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", program = "nginx")]
struct Web;

fn main() {}
