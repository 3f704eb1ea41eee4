//! `import`: from a dump to a crate. It is a program of its own, since there is no cluster yet to have a command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};

use super::arguments::{context, path, version};
use super::console::{Console, Status, count, some_of, tally};
use crate::calico::Pins;
use crate::import::{self, Imported, Options};
use crate::live::Live;
use crate::rule::{Diagnostic, Error};

/// Runs the program `calico-dsl-import` with these arguments, which do not include its name. `name` is the command as a
/// user types it.
///
/// It writes a crate whose program describes a dumped cluster. It exits with 0 if rolling that program out would change
/// nothing in how the cluster behaves, with 1 otherwise, or with 2 for wrong usage.
#[doc(hidden)]
pub fn __import(name: &str, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let mut console = Console::default();
    if let Some(options) = console.parse(command(name), arguments.into_iter().map(Into::into)) {
        let folder = options.get_one::<PathBuf>("out").cloned().unwrap_or_default();
        match run(&options, &folder) {
            Ok(imported) => report(&mut console, &imported, &folder),
            Err(error) => console.stop(&error),
        }
    }
    console.finish()
}

fn command(name: &str) -> Command {
    let version = |name, help| version(name, help).long(name);
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let dumps = Arg::new("dump").value_name("DUMP").value_hint(ValueHint::AnyPath).value_parser(value_parser!(PathBuf));
    Command::new("import")
        .bin_name(name.to_owned())
        .about("Writes a Rust program that describes a running cluster's Calico")
        .no_binary_name(true)
        .arg_required_else_help(true)
        .args([
            dumps.num_args(1..).required_unless_present("context").help("A dump of the cluster: files, a folder, or `-` for standard input"),
            context().conflicts_with("dump"),
            path("out", "DIR", ValueHint::DirPath).short('o').required(true).help("The crate's folder: a new or an empty one"),
            path("inventory", "FILE", ValueHint::FilePath).short('i').help("Your inventory, in place of one of the dump's Nodes"),
            flag("synced", "Only Flux or Argo CD applies the program, so it needs no hosts").conflicts_with("inventory"),
            flag("take-over", "Have the program install Calico, even if another tool does now"),
            path("pins", "FILE", ValueHint::FilePath).help("What the command `pin` wrote, for a release that is newer than calico-dsl"),
            version("calico", "Calico's release, if the dump does not tell it"),
            version("kubernetes", "Kubernetes' version, if the dump does not tell it"),
        ])
        .after_help("The exit status is 0, 1 if a roll-out would change how the cluster behaves or nothing was written, and 2 for wrong usage.")
}

fn run(options: &ArgMatches, folder: &Path) -> Result<Imported, Error> {
    import::check_is_free(folder)?;
    let live = match options.get_many::<PathBuf>("dump") {
        Some(files) => Live::load(files)?,
        None => Live::fetch(options.get_one::<String>("context").map(String::as_str), None, false)?,
    };
    let file = |name| options.get_one::<PathBuf>(name).map(PathBuf::as_path);
    let read = |path: &Path| {
        std::fs::read_to_string(path).map_err(|cause| Error::other(format!("{}: {cause}", path.display())))
    };
    let options = Options {
        calico: options.get_one("calico").copied(),
        kubernetes: options.get_one("kubernetes").copied(),
        inventory: file("inventory"),
        pins: file("pins").map(|path| Pins::new(&read(path)?)).transpose()?,
        takes_over: options.get_flag("take-over"),
        is_synced: options.get_flag("synced"),
    };
    import::run(&live, &options, folder)
}

fn report(console: &mut Console, Imported { calico, hosts, is_elsewhere, files, review }: &Imported, folder: &Path) {
    console.report(&review.findings);
    console.print(format_args!(
        "{}: Calico {calico} on {}, in {}\n",
        folder.display(),
        hosts.map_or_else(|| "a cluster that is synced".to_owned(), |hosts| count(hosts, "host")),
        files.join(", ")
    ));
    if !review.left_alone.is_empty() {
        console.print("Left alone, which a roll-out does not touch:\n");
    }
    for (kind, names) in &review.left_alone {
        let names = names.iter().map(|name| name.escape_debug());
        console.print(format_args!("  {}: {}\n", kind.escape_debug(), some_of(Vec::from_iter(names).iter(), 20)));
    }
    if review.findings.iter().any(Diagnostic::is_error) {
        console.error(
            Status::Findings,
            format_args!("the crate is written, but is not fit to roll out yet: {}", tally(&review.findings)),
        );
    } else {
        console.print("Its plan changes nothing in how the dumped objects behave.\n");
        if !is_elsewhere {
            console.print(
                "It spells some settings differently, so the first roll-out can replace Calico's pods, one at a time.\n",
            );
        }
    }
}
