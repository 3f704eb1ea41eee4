//! Calico.

pub mod felix;
pub(crate) mod release;

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[];
