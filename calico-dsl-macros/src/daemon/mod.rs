//! The derive `Daemon`: its attributes become constant data, which the library judges and lowers.

mod attribute;
mod expand;
mod keys;

pub use expand::daemon;
