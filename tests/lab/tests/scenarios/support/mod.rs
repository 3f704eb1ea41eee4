//! What several scenarios share.

pub mod awkward;
pub mod clusters;
pub mod datastore;
pub mod output;
pub mod service;
pub mod worker;

/// The plan of the example that `cargo xtask gen` knows by that name.
pub fn example(name: &str) -> calico_dsl::Plan {
    let example = calico_dsl_examples::ALL.iter().find(|example| example.name == name);
    example.unwrap_or_else(|| panic!("there is no example `{name}`")).plan(None).unwrap()
}
