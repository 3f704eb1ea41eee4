//! Runs the code blocks of the README and the manual as doctests. The other tests are in `suite`.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
