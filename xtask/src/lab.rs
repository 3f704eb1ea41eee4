//! `cargo xtask lab [FILTER] [--upstream DIR]`: runs the lab's scenarios.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// Runs what we generate under real systemd, container runtimes, etcd and Kubernetes. Needs root.
#[derive(Parser)]
#[command(bin_name = "cargo xtask lab", no_binary_name = true)]
struct Options {
    /// Run only the scenarios whose name contains this
    filter: Option<String>,
    /// A folder with crds.yaml from Calico's manifests, to check our Calico resources against
    #[arg(long, value_name = "DIR")]
    upstream: Option<PathBuf>,
    /// Print the scenarios' names instead of running them
    #[arg(long)]
    list: bool,
}

/// Runs the command with the arguments that follow `lab`.
pub fn run(args: &[OsString]) -> Result<()> {
    let options = Options::parse_from(args);
    let tests = || {
        let mut command = cargo("test");
        command.args(["--tests", "--no-fail-fast", "--"]).args(&options.filter);
        command
    };
    let upstream = options.upstream.as_deref().map(upstream).transpose()?;

    let listing = tests().args(["--list", "--format=terse"]).stderr(std::io::stderr()).output()?;
    ensure!(listing.status.success(), "the scenarios do not build");
    let listing = String::from_utf8(listing.stdout)?;
    let names: Vec<_> = listing.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    ensure!(!names.is_empty(), "no scenario matches; `cargo xtask lab --list` names them");
    if options.list {
        println!("{}", names.join("\n"));
        return Ok(());
    }

    // Done first, so that a missing prerequisite is one message instead of one for each scenario.
    let prepared = cargo("run").args(["--bin", "lab-node", "prepare"]).status()?;
    ensure!(prepared.success(), "the lab cannot start");
    let passed = tests()
        .arg("--format=pretty")
        // Scenarios spend much of their time waiting for systemd, so two run for each core.
        .arg(format!("--test-threads={}", std::thread::available_parallelism()?.get() * 2))
        .envs(upstream.map(|directory| ("CALICO_DSL_LAB_UPSTREAM", directory)))
        .status()?;
    ensure!(passed.success(), "a scenario failed");
    Ok(())
}

/// The folder as an absolute path, since Cargo runs tests in their package's directory.
fn upstream(directory: &Path) -> Result<PathBuf> {
    let problem = || format!("--upstream: there is no crds.yaml in {}", directory.display());
    ensure!(directory.join("crds.yaml").is_file(), problem());
    directory.canonicalize().with_context(problem)
}

fn cargo(verb: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").as_deref().unwrap_or(OsStr::new("cargo")));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command.args([verb, "--quiet", "--package=calico-dsl-lab", "--features=scenarios"]);
    command
}
