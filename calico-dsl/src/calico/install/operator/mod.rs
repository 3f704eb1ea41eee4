//! Calico as its operator installs it.

mod felix;
mod images;
pub(crate) mod installation;
pub(crate) mod own_pod;
mod part;
mod pods;
mod pools;
pub(crate) mod rules;
pub(crate) mod validation;

pub use part::Operator;
