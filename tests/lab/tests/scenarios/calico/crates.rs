//! Compiles and runs users' programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Makes the folder a crate with that program, which uses the library of that checkout.
pub fn write(folder: &Path, name: &str, checkout: &Path, program: &str) {
    let library = serde_json::json!(checkout.join("calico-dsl"));
    let manifest = format!(
        "[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\ncalico-dsl.path = {library}\n[workspace]\n"
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/main.rs"), program).unwrap();
}

/// Builds the crate with the workspace's dependencies, runs it in its folder, and returns its two streams.
#[track_caller]
pub fn run(folder: &Path, words: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>) -> [String; 2] {
    fs::copy(checkout().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", checkout().join("target"))
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    let output = cargo.args(["run", "--quiet", "--offline", "--"]).args(words).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    [stdout, stderr]
}
