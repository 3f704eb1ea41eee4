//! The kubelet, as a host service and under rkt.

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[];
