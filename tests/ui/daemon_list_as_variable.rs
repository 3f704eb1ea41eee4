//! A variable holds one text, so a list needs `join`.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(env = "PEERS")]
    peers: Vec<String>,
}

fn main() {}
