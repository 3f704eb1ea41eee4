//! Felix's parameters as typed settings.

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[];
