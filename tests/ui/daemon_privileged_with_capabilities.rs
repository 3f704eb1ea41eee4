//! A privileged container has every capability, so a list would mislead.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29", privileged, capabilities = ["NET_RAW"])]
struct Web;

fn main() {}
