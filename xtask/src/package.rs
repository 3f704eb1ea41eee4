//! `cargo xtask package`: runs the README's program and builds the API documentation outside the checkout, from the
//! packaged crates and from git.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::root;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(arguments: &[OsString]) -> Result<()> {
    ensure!(arguments.is_empty(), "usage: cargo xtask package");
    let readme = fs::read_to_string(root().join("README.md"))?;
    let program = readme
        .split("```")
        .find_map(|block| block.strip_prefix("rust,no_run\n"))
        .context("the README has no program")?;
    let scratch = tempfile::tempdir()?;
    let target = root().join("target/outside");

    let packages = ["--package=calico-dsl", "--package=calico-dsl-macros"];
    succeed(cargo(root(), &target).args(["package", "--quiet", "--no-verify", "--allow-dirty"]).args(packages))?;
    let [library, macros] = ["calico-dsl", "calico-dsl-macros"].map(|name| format!("{name}-{VERSION}"));
    for package in [&library, &macros] {
        succeed(
            Command::new("tar").arg("-xmf").arg(target.join(format!("package/{package}.crate"))).current_dir(&scratch),
        )?;
        for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(scratch.path().join(package).join(licence).is_file(), "{package} lacks {licence}");
        }
    }
    // Cargo cannot fetch from a shallow clone, so the commit's files go into a repository of their own.
    let (archive, repository) = (scratch.path().join("head.tar"), scratch.path().join("repository"));
    succeed(
        Command::new("git").args(["archive", "--prefix=repository/", "HEAD", "-o"]).arg(&archive).current_dir(root()),
    )?;
    succeed(Command::new("tar").arg("-xmf").arg(&archive).current_dir(&scratch))?;
    for step in ["init -q -b main", "add -A", "-c user.name=xtask -c user.email=xtask@localhost commit -qm HEAD"] {
        succeed(Command::new("git").args(step.split(' ')).current_dir(&repository))?;
    }
    let sources = [
        (
            "packaged",
            format!(
                "{{ path = \"../{library}\" }}\n[patch.crates-io]\ncalico-dsl-macros = {{ path = \"../{macros}\" }}"
            ),
        ),
        ("git", format!("{{ git = \"file://{}\" }}", repository.display())),
    ];
    for (name, source) in sources {
        let folder = scratch.path().join(name);
        fs::create_dir_all(folder.join("src"))?;
        fs::write(
            folder.join("Cargo.toml"),
            format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n[dependencies]\ncalico-dsl = {source}\n"),
        )?;
        fs::write(folder.join("src/main.rs"), program)?;
        succeed(cargo(&folder, &target).args(["run", "--quiet"]))?;
        let unit = fs::read_to_string(folder.join("out/hosts/n2/etc/systemd/system/calico-node.service"))?;
        ensure!(unit.contains("IP=10.0.0.12"), "the {name} crate wrote a wrong unit:\n{unit}");
        let pages = target.join("doc/calico_dsl/manual");
        if pages.exists() {
            fs::remove_dir_all(&pages)?;
        }
        succeed(cargo(&folder, &target).args(["doc", "--quiet", "--no-deps", "--package=calico-dsl"]))?;
        ensure!(pages.join("tutorial/index.html").is_file(), "the {name} crate's documentation lacks the manual");
        println!("the README's program runs from the {name} crate, whose documentation has the manual");
    }
    Ok(())
}

fn cargo(folder: &Path, target: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).env("CARGO_TARGET_DIR", target);
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    ensure!(command.status().with_context(|| format!("running {command:?}"))?.success(), "{command:?} failed");
    Ok(())
}
