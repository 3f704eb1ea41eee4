//! A port is a number.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29", tcp = ["eighty"])]
struct Web;

fn main() {}
