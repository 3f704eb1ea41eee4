//! The output tree, its index, and the difference between two.

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[];
pub mod export;
