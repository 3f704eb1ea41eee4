//! The output tree: what it holds, that nothing is ever lost, and what a diff says.

mod clusters;
mod crash;
mod damage;
mod diff;
mod effects;
mod format_1;
mod migration;
mod operator;
mod ownership;
mod releases;
#[path = "../../src/bin/write-tree/sample.rs"]
mod sample;
mod setters;
pub mod stored;
mod support;
mod tree;
