//! An image names its release.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx")]
struct Web;

fn main() {}
