//! The benchmarks. Each measures us beside a baseline in the same run, and prints rows of a Markdown table.

mod compile;
mod controller;
mod disk;
mod dumps;
mod measure;
mod memory;
mod namespaces;
mod policy;
mod racks;
mod scale;
mod status;
mod workload;

use anyhow::{Context, Result};

type Measure = fn() -> Result<()>;

const MEASURES: [(&str, Measure); 14] = [
    ("memory", memory::together),
    ("alone", memory::alone),
    ("disk", disk::run),
    ("scale", scale::run),
    ("racks", racks::run),
    ("groups", scale::groups),
    ("reach", policy::connectivity),
    ("namespaces", namespaces::run),
    ("lifelines", policy::lifelines),
    ("dumps", dumps::run),
    ("status", status::run),
    ("controller", controller::run),
    ("check", compile::check),
    ("build", compile::build),
];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, inventory, out] = arguments.as_slice()
        && flag == scale::ONE_RUN
    {
        return scale::one_run(inventory, out);
    }
    if let [flag, dump] = arguments.as_slice()
        && flag == policy::ONE_RUN
    {
        return policy::one_run(dump);
    }
    if let [flag, file] = arguments.as_slice()
        && flag == dumps::ONE_RUN
    {
        return dumps::one_run(file);
    }
    let names = MEASURES.map(|(name, _)| name);
    let find = |wanted: &String| {
        let found = MEASURES.into_iter().find(|(name, _)| name == wanted);
        found.with_context(|| format!("there is no measure `{wanted}`; choose from {}", names.join(", ")))
    };
    let chosen =
        if arguments.is_empty() { MEASURES.into() } else { arguments.iter().map(find).collect::<Result<Vec<_>>>()? };

    println!("| Measure | Ours | Beside | Baseline | Ratio | Target |\n|---|--:|---|--:|--:|---|");
    chosen.into_iter().try_for_each(|(name, run)| run().with_context(|| format!("measuring `{name}`")))
}
