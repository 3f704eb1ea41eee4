//! Only a mount can be read-only.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(flag = "--root", read_only)]
    root: AbsolutePath,
}

fn main() {}
