//! Hosts from Ansible inventories and Salt pillars.

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[];
