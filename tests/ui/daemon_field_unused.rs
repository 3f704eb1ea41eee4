//! Each field of a daemon reaches its program in some way.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    port: u16,
}

fn main() {}
