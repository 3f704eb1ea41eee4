//! Real Salt, Ansible, cloud-init and Ignition run the exported roll-outs.

mod addons;
mod contradictions;
mod dry_run;
pub mod engines;
mod first_boot;
mod fleet;
mod lifecycle;
mod look;
mod merging;
mod parts;
mod programs;
mod services;
mod takeover;
mod witness;
