//! `write-tree DIRECTORY GENERATION`: a write in a process of its own, which tests can kill, limit or race.
//!
//! It prints a line when it has planned, and starts to write at the end of its input.

mod sample;

use std::io::Read;

use calico_dsl::output::Tree;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, directory, generation] = arguments.as_slice() else { return Err("give a folder and a number".into()) };
    let plan = sample::generation(generation.parse()?);
    println!("planned");
    std::io::stdin().read_to_end(&mut Vec::new())?;
    // Generations that are far apart have no host in common.
    println!("{}", Tree::new(directory).acknowledging("migration-other-cluster").write(&plan)?);
    Ok(())
}
