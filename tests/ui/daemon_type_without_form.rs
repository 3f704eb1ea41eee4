//! Programs spell a span of time in many ways, so a `Duration` has no form as an argument.

use std::time::Duration;

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(flag = "--timeout")]
    timeout: Duration,
}

fn main() {}
