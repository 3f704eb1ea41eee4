//! What the library costs a user's build.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::measure::{compare, cost, medians, state};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// Release 1.0.0.
const FIRST_RELEASE: &str = "7863d33";
const ROLES: usize = 50;
const FIELDS: &str = "node: CalicoNode, cni: Cni, ctl: Calicoctl, kubelet: Kubelet, addons: Addons";

/// A package outside the workspace that uses a checkout's default features, at the versions in its lock file.
fn package(directory: &Path, checkout: &Path, more_dependencies: &str) -> Result<()> {
    fs::create_dir_all(directory.join("src"))?;
    let library = serde_json::to_string(&checkout.join("calico-dsl").canonicalize()?)?;
    let manifest = format!(
        "[package]\nname = \"user\"\nedition = \"2024\"\n[workspace]\n\
         [dependencies]\ncalico-dsl = {{ path = {library} }}\n{more_dependencies}"
    );
    fs::write(directory.join("Cargo.toml"), manifest)?;
    fs::copy(checkout.join("Cargo.lock"), directory.join("Cargo.lock"))?;
    Ok(fs::write(directory.join("src/lib.rs"), "")?)
}

fn cargo(directory: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).current_dir(directory).env("CARGO_TARGET_DIR", directory.join("target"));
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Each edit renames one field of the first role.
fn roles(derive: &str, edit: usize) -> String {
    let role = |number| {
        let edit = if number == 0 { edit } else { 0 };
        format!("#[derive({derive})]\npub struct Role{number} {{ runtime{edit:02}: Containerd, {FIELDS} }}\n")
    };
    "#![allow(dead_code)]\nuse calico_dsl::prelude::*;\n".to_owned() + &(0..ROLES).map(role).collect::<String>()
}

pub fn check() -> Result<()> {
    // Kept between runs, since building bon takes longer than the measure.
    let directory = PathBuf::from(ROOT).join("target/bench-check");
    let derives = [("ours", "NodeRole"), ("bon", "bon::Builder")];
    package(&directory, Path::new(ROOT), "bon = \"3\"\n")?;
    fs::create_dir_all(directory.join("examples"))?;
    let mut edit = 0;
    let mut round = || {
        edit += 1;
        let [ours, bon] = derives.map(|(name, derive)| {
            fs::write(directory.join(format!("examples/{name}.rs")), roles(derive, edit) + "fn main() {}\n")?;
            cost(|| cargo(&directory, &["check", "--example", name]).map(drop))
        });
        Ok([ours?, bon?])
    };
    round()?;
    let [ours, bon] = medians(7, round)?;
    let measure = "`cargo check` after an edit, 50 roles of 6 fields, CPU";
    compare(measure, ours.cpu, "bon's builder alone", bon.cpu, Some(1.5));
    Ok(())
}

pub fn build() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let [archive, release, ours, earlier] =
        ["release.tar", "release", "ours", "earlier"].map(|it| scratch.path().join(it));
    fs::create_dir(&release)?;
    let archived = Command::new("git").args(["-C", ROOT, "archive", FIRST_RELEASE, "-o"]).arg(&archive).status()?;
    ensure!(archived.success(), "the baseline is the commit {FIRST_RELEASE}, which this checkout lacks");
    ensure!(Command::new("tar").arg("-xf").arg(&archive).current_dir(&release).status()?.success(), "tar failed");
    package(&ours, Path::new(ROOT), "")?;
    package(&earlier, &release, "")?;
    let counts = [other_crates(&ours)?, other_crates(&earlier)?];
    let cold = |directory: &Path| {
        cargo(directory, &["clean"])?;
        cost(|| cargo(directory, &["build"]).map(drop))
    };
    let [now, then] = medians(3, || Ok([cold(&ours)?, cold(&earlier)?]))?;
    compare("Cold debug build with default features, CPU", now.cpu, "release 1.0.0", then.cpu, None);
    compare("The same, wall", now.wall, "release 1.0.0", then.wall, None);
    state("Other crates in that build, and in that of 1.0.0", format!("{} and {}", counts[0], counts[1]));
    Ok(())
}

fn other_crates(directory: &Path) -> Result<usize> {
    let tree = cargo(directory, &["tree", "--edges=normal,build", "--prefix=none", "--no-dedupe"])?;
    let others = tree.lines().filter(|line| !line.starts_with("user ") && !line.starts_with("calico-dsl"));
    Ok(others.collect::<BTreeSet<_>>().len())
}
