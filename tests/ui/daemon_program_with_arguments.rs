//! No shell splits `program` into words.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", program = "/usr/sbin/nginx -g")]
struct Web;

fn main() {}
