//! A daemon's file is mounted by itself.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(text = "/etc/nginx/nginx.conf")]
    config: String,
    #[daemon(mount = "/etc/nginx/nginx.conf", read_only)]
    mounted: AbsolutePath,
}

fn main() {}
