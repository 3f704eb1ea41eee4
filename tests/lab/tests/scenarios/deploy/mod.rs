//! Real Salt, Ansible, cloud-init and Ignition run the exported roll-outs.

mod addons;
mod engines;
mod first_boot;
mod fleet;
mod lifecycle;
mod parts;
mod programs;
mod services;
mod witness;
