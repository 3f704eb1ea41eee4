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
const STRUCTS: usize = 50;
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

/// Each edit renames one field of the first struct.
fn program(edit: usize, declare: impl Fn(usize, &str) -> String) -> String {
    let declare = |number| declare(number, &format!("first{:02}", if number == 0 { edit } else { 0 }));
    let structs: String = (0..STRUCTS).map(declare).collect();
    format!("#![allow(dead_code)]\nuse calico_dsl::prelude::*;\n{structs}fn main() {{}}\n")
}

fn role(is_ours: bool, number: usize, first: &str) -> String {
    let derive = if is_ours { "NodeRole" } else { "bon::Builder" };
    format!("#[derive({derive})]\npub struct Role{number} {{ {first}: Containerd, {FIELDS} }}\n")
}

fn daemon(is_ours: bool, number: usize, first: &str) -> String {
    let fields = [
        (r#"flag = "--listen", tcp"#, first, "std::net::SocketAddr"),
        (r#"flag = "--verbose""#, "verbose", "bool"),
        (r#"flag = "--peer""#, "peers", "Vec<String>"),
        (r#"env = "THREADS""#, "threads", "Option<u8>"),
        (r#"mount = "/host", read_only, flag = "--root""#, "root", "AbsolutePath"),
        (r#"text = "/etc/daemon.conf", flag = "--config""#, "config", "String"),
    ];
    let attribute = |keys: &str| if is_ours { format!("#[daemon({keys})]") } else { String::new() };
    let fields = fields.map(|(keys, name, r#type)| format!("{} {name}: {type},", attribute(keys))).concat();
    let own = attribute(&format!(r#"name = "daemon{number}", image = "daemon:1", program = "/daemon", host_network"#));
    let derive = if is_ours { "Daemon" } else { "bon::Builder" };
    format!("#[derive({derive})] {own}\npub struct Daemon{number} {{ {fields} }}\n")
}

pub fn check() -> Result<()> {
    // Kept between runs, since building bon takes longer than the measure.
    let directory = PathBuf::from(ROOT).join("target/bench-check");
    package(&directory, Path::new(ROOT), "bon = \"3\"\n")?;
    fs::create_dir_all(directory.join("examples"))?;
    check_structs(&directory, "roles", role)?;
    check_structs(&directory, "daemons", daemon)
}

fn check_structs(directory: &Path, kind: &str, declare: fn(bool, usize, &str) -> String) -> Result<()> {
    let mut edit = 0;
    let mut round = || {
        edit += 1;
        let [ours, bon] = ["ours", "bon"].map(|side| {
            let name = format!("{kind}_{side}");
            let program = program(edit, |number, first| declare(side == "ours", number, first));
            fs::write(directory.join(format!("examples/{name}.rs")), program)?;
            cost(|| cargo(directory, &["check", "--example", &name]).map(drop))
        });
        Ok([ours?, bon?])
    };
    round()?;
    let [ours, bon] = medians(7, round)?;
    let measure = format!("`cargo check` after an edit, {STRUCTS} {kind} of 6 fields, CPU");
    compare(&measure, ours.cpu, "bon's builder alone", bon.cpu, Some(1.0));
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
