//! What holds for the whole program stands on the struct.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(flag = "--port", host_network)]
    port: u16,
}

fn main() {}
