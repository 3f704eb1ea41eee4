//! Components from another crate.
