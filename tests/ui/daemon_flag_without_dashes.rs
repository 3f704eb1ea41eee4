//! A flag is written as the program takes it.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(flag = "port")]
    port: u16,
}

fn main() {}
