//! The lab's scenarios. Run them with `cargo xtask lab [FILTER]`.

mod awkward;
mod harness;
mod systemd;
mod yaml;
