//! One field sets a flag, and a `Vec` repeats it.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(flag = "--port")]
    http: u16,
    #[daemon(flag = "--port")]
    https: u16,
}

fn main() {}
