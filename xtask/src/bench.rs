//! `cargo xtask bench [MEASURE]...`: builds the benchmarks with optimisation, and runs them.

use std::ffi::OsString;
use std::process::Command;

pub fn run(measures: &[OsString]) -> anyhow::Result<()> {
    let status = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--release", "--package", "calico-dsl-bench", "--"])
        .args(measures)
        .current_dir(crate::root())
        .status()?;
    anyhow::ensure!(status.success(), "the benchmarks did not finish");
    Ok(())
}
