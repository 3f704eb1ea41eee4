//! A container sees one thing at each path.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(mount = "/srv")]
    pages: AbsolutePath,
    #[daemon(mount = "/srv/", read_only)]
    images: AbsolutePath,
}

fn main() {}
