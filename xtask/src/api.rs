//! `cargo xtask api [--check]`: keeps the listing of the public API, from which no line may ever go.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::root;

pub fn run(arguments: &[OsString]) -> Result<()> {
    let is_check = match arguments {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => bail!("usage: cargo xtask api [--check]"),
    };
    let path = root().join("calico-dsl/public-api.txt");
    let listed = fs::read_to_string(&path).with_context(|| format!("reading {}", path.display()))?;
    let current = current()?;
    let gone: Vec<_> = listed.lines().filter(|line| !current.contains(*line)).collect();
    ensure!(gone.is_empty(), "what is public is permanent, and these are gone:\n{}", gone.join("\n"));
    let added = current.len() - listed.lines().count();
    if is_check {
        ensure!(added == 0, "{added} public items are not listed; if they are meant to last, run `cargo xtask api`");
    } else {
        fs::write(&path, current.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
    }
    println!("{} public items, {added} of them new", current.len());
    Ok(())
}

fn current() -> Result<BTreeSet<String>> {
    // rustdoc's JSON is unstable. A target folder of its own keeps the switch from rebuilding everything else.
    let target = root().join("target/api");
    let status = Command::new(env!("CARGO"))
        .args(["rustdoc", "--quiet", "--package=calico-dsl", "--all-features", "--target-dir"])
        .arg(&target)
        .args(["--", "-Zunstable-options", "--output-format=json"])
        .env("RUSTC_BOOTSTRAP", "1")
        .current_dir(root())
        .status()?;
    ensure!(status.success(), "rustdoc failed");
    let api =
        public_api::Builder::from_rustdoc_json(target.join("doc/calico_dsl.json")).omit_blanket_impls(true).build()?;
    let lines = api.items().map(ToString::to_string).filter(|line| !is_incidental(line));
    Ok(lines.map(without_private_fields).collect())
}

/// Traits that users cannot name, the methods that an `impl` line implies, and methods again under the prelude's names.
fn is_incidental(line: &str) -> bool {
    const IMPLIED: &str = "amend_host plan_cluster plan_host publish as_ref clone cmp default deserialize eq fmt from from_str hash partial_cmp serialize";
    let Some((_, function)) = line.split_once(" fn ") else {
        return ["::Freeze for", "::StructuralPartialEq for", "::UnsafeUnpin for"]
            .iter()
            .any(|marker| line.contains(marker));
    };
    let is_named = |name| ["(", "<"].iter().any(|next| function.contains(&format!("::{name}{next}")));
    function.starts_with("calico_dsl::prelude::")
        || (!function.contains("::Component::") && IMPLIED.split(' ').any(is_named))
}

/// A tuple struct's private fields show as `(_, _)`, and may change.
fn without_private_fields(line: String) -> String {
    match line.rsplit_once("(_") {
        Some((head, _)) if line.contains("pub struct ") => head.to_owned(),
        _ => line,
    }
}
