//! The lab's scenarios. Run them with `cargo xtask lab [FILTER]`.

mod api;
// Scenarios start in the order of their names, and these three take longest.
mod calico;
mod daemons;
mod deploy;
mod directives;
mod etcd;
mod harness;
mod held_routes;
mod kubelet;
mod planted;
mod rkt;
mod runtimes;
mod support;
mod sync;
mod systemd;
mod yaml;
