//! A file in YAML is written through serde.

use calico_dsl::prelude::*;

struct Config;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(yaml = "/etc/web.yaml")]
    config: Config,
}

fn main() {}
