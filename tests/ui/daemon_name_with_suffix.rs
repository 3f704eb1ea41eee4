//! A daemon's name has no `.service`, which its unit gets by itself.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web.service", image = "nginx:1.29")]
struct Web;

fn main() {}
