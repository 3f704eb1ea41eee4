//! The integration tests, as one binary.

mod cli;
mod export;
mod felix;
mod inventory;
mod kubelet;
mod output;
