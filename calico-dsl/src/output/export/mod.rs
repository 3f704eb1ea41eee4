//! Roll-outs for Salt, Ansible, cloud-init and Ignition.

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[];
