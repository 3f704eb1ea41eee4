//! A daemon's name is also that of a container and a pod, which take no capitals.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "Web_Server", image = "nginx:1.29")]
struct Web;

fn main() {}
