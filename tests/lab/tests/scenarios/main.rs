//! The lab's scenarios. Run them with `cargo xtask lab [FILTER]`.

mod harness;
