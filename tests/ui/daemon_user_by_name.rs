//! A pod takes a container's user only as a number.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29", user = "nobody")]
struct Web;

fn main() {}
