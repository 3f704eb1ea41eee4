//! Linux has a fixed list of capabilities.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29", capabilities = ["NET_RAW", "NET_ADMN"])]
struct Web;

fn main() {}
