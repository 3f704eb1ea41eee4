//! A daemon's builder has no default for a number.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(flag = "--port")]
    port: u16,
    #[daemon(flag = "--debug")]
    debug: bool,
}

fn main() {
    Web::builder().build();
}
