//! A mount's source is a path that has been checked.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(mount = "/srv")]
    pages: String,
}

fn main() {}
