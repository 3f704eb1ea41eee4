//! A variable's name has no dash.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(env = "LOG-LEVEL")]
    level: String,
}

fn main() {}
