//! A variable has one value, so one field sets it.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(env = "WORKERS")]
    workers: u8,
    #[daemon(env = "WORKERS")]
    threads: u8,
}

fn main() {}
