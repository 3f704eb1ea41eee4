//! A program against release 1.0, under another crate name and with every warning denied.
//!
//! If it stops compiling, or its tests fail, a change has broken users' programs. Mend the change, never this crate.

#![deny(warnings, missing_docs)]
// A later release may deprecate, as long as it goes on working.
#![allow(deprecated)]

pub mod clusters;
pub mod component;
pub mod documents;
pub mod names;
