//! Real Calico on several hosts, set up by the exported roll-out and nothing else. These need `--calico DIR`.

mod adoption;
mod changes;
mod crates;
mod credentials;
mod design;
mod elsewhere;
mod gitops;
mod install;
mod kubeadm;
mod look;
mod migrations;
mod operator;
mod outages;
mod pairs;
mod policy;
mod programs;
mod repairs;
mod rivals;
mod routes;
mod safety;
mod site;
mod status;
