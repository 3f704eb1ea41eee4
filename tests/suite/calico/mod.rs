//! Calico's parts: what they write, and what they refuse.

mod addresses;
mod air_gap;
mod bgp;
mod bgp_routes;
mod bgp_settings;
mod cni;
mod credentials;
mod dataplane;
mod detection;
mod examples;
mod field_reports;
mod first_install;
mod formula;
mod known_faults;
mod lines;
mod node;
mod operator;
mod own_parts;
mod patches;
mod pods;
mod pools;
mod racks;
mod raw;
mod releases;
mod settings;
mod workloads;
