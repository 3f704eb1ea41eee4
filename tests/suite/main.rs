//! The integration tests, as one binary.

mod calico;
mod cli;
mod daemon;
mod export;
mod felix;
mod formats;
mod inventory;
mod kubelet;
mod language;
mod live;
mod output;
mod policy;
mod project;
mod refusals;
mod support;
