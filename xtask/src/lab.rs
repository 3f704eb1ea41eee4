//! `cargo xtask lab [FILTER] [--upstream DIR] [--calico DIR]...`: runs the lab's scenarios.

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
    /// A folder with Calico 3.32.1's manifests, to check our Calico resources and our exports against
    #[arg(long, value_name = "DIR")]
    upstream: Option<PathBuf>,
    /// Calico's unpacked release archive, with images/*.tar. Give the next line's too, to run an upgrade
    #[arg(long, value_name = "DIR")]
    calico: Vec<PathBuf>,
    /// The folder of upstream's chart tigera-operator for Calico 3.32.1, to run Helm on our values
    #[arg(long, value_name = "DIR")]
    chart: Option<PathBuf>,
    /// The program of the operator v1.42.3, to give it our Installation
    #[arg(long, value_name = "FILE")]
    operator: Option<PathBuf>,
    /// A folder with Flux's source-controller and kustomize-controller, and their CRDs in `manifests`
    #[arg(long, value_name = "DIR")]
    flux: Option<PathBuf>,
    /// A folder with the programs argocd, kustomize and git-verify-wrapper.sh, and Argo CD's CRDs, ConfigMaps and Secret in `manifests`
    #[arg(long, value_name = "DIR")]
    argocd: Option<PathBuf>,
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
    let calico = options.calico.iter().map(|directory| archive(directory)).collect::<Result<Vec<_>>>()?;
    let mut given = Vec::new();
    for (option, path) in [
        ("chart", &options.chart),
        ("operator", &options.operator),
        ("flux", &options.flux),
        ("argocd", &options.argocd),
    ] {
        if let Some(path) = path {
            let path = path.canonicalize().with_context(|| format!("--{option}: cannot find {}", path.display()))?;
            given.push((format!("CALICO_DSL_LAB_{}", option.to_uppercase()), path));
        }
    }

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
    let prepared = cargo("run").args(["--bin", "lab-node", "prepare"]).args(&calico).status()?;
    ensure!(prepared.success(), "the lab cannot start");
    // Scenarios spend much of their time waiting for systemd, so two run for each core, or one if each is a cluster.
    let threads = std::thread::available_parallelism()?.get() * if calico.is_empty() { 2 } else { 1 };
    let passed = tests()
        .args(["--format=pretty", &format!("--test-threads={threads}")])
        .envs(upstream.map(|directory| ("CALICO_DSL_LAB_UPSTREAM", directory)))
        .envs(given)
        .env("CALICO_DSL_LAB_CALICO", env::join_paths(&calico)?)
        .status()?;
    ensure!(passed.success(), "a scenario failed");
    let skipped = names.iter().filter(|name| name.starts_with("calico::") && calico.is_empty()).count();
    if skipped > 0 {
        eprintln!("SKIPPED: {skipped} of these scenarios ran nothing, since they need real Calico. Pass --calico DIR.");
    }
    Ok(())
}

fn archive(directory: &Path) -> Result<PathBuf> {
    let problem = || format!("--calico: there is no folder `images` in {}", directory.display());
    ensure!(directory.join("images").is_dir(), problem());
    directory.canonicalize().with_context(problem)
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
