//! The command line that a user's program gets.

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[];
