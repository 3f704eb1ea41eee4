//! A unit's name ends in its kind.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29", after = ["calico-node"])]
struct Web;

fn main() {}
