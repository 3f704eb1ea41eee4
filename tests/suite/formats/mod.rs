//! The typed documents, used without a cluster.

mod containers;
mod data;
mod systemd;
