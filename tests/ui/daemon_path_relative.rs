//! The path of a daemon's file is absolute.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(text = "nginx.conf")]
    config: String,
}

fn main() {}
