//! The commands and their options.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgGroup, Command, ValueHint, value_parser};
use clap_complete::Shell;

use super::Suite;
use super::write::is_migration_code;
use crate::calico::policy::Port;
use crate::catalogue;
use crate::output::export::Engine;
use crate::value::Version;

pub(super) fn command(suite: &Suite) -> Command {
    let inventory = path("inventory", "FILE", ValueHint::FilePath)
        .short('i')
        .global(true)
        .help("An Ansible inventory (INI, YAML or `ansible-inventory --list`), or Salt's resolved pillars");
    let out = |help| path("out", "DIR", ValueHint::DirPath).short('o').help(help);
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let format = |all: &[&'static str]| {
        Arg::new("format")
            .long("format")
            .value_name("FORMAT")
            .value_parser(all.to_vec())
            .default_value(all[0])
            .help("The notation")
    };
    let list = |name, value: &'static str, help: &'static str| {
        Arg::new(name).value_name(value).value_delimiter(',').required_unless_present("all").help(help)
    };
    let on_one = |name, about| Command::new(name).about(about).args(cluster(suite, true));
    let on_any = |name, about| Command::new(name).about(about).args(cluster(suite, false));

    let commands = [
        on_any("gen", "Write the files that changed, and remove those no longer planned").args([
            out("The tree to write").default_value("out"),
            flag("check", "Write nothing; exit with 1 if the tree differs from the plan"),
            acknowledge().conflicts_with("check"),
            live().conflicts_with("check"),
            context().conflicts_with("check"),
        ]),
        on_any("check", "Judge every rule, and write nothing")
            .args([
                flag("strict", "Exit with 1 on a warning too"),
                format(&["text", "json"]),
                live(),
                context(),
                acknowledge().requires("running"),
            ])
            .group(running()),
        on_any("diff", "Show what `gen` would change, and what that does to a running cluster").args([
            out("The earlier tree").default_value("out"),
            live(),
            context(),
            format(&["text", "json", "markdown"]),
        ]),
        on_one("status", "Say where the running cluster differs from the plan, and what is wrong in it")
            .args([live(), context(), format(&["text", "json"])])
            .group(running().required(true)),
        on_one("dump", "Save the running cluster's objects with kubectl, for `--live`").args([
            out("The folder that gets the file `cluster.json`").required(true),
            Arg::new("context").long("context").value_name("NAME").help("kubectl's context [default: its current one]"),
        ]),
        on_one("show", "Print a host's files, or a manifest").args([
            Arg::new("host")
                .value_name("HOST")
                .required(true)
                .help("Its node name or its name in the inventory, or a manifest's file name"),
            Arg::new("path").value_name("PATH").help("Print just the file with this path on the host"),
        ]),
        on_one("export", "Write a roll-out for Salt or Ansible, first-boot data, or a folder for Kustomize or Helm")
            .args([engine(), out("The folder to write [default: out/<ENGINE>]"), acknowledge(), live(), context()]),
        on_one("graph", "Draw the roles and the BGP sessions").arg(format(&["mermaid", "dot"])),
        on_one("reach", "Say whether policy lets connections through, and which rules decide").args([
            list(
                "from",
                "FROM",
                "A host's name, an address, NAMESPACE/POD, NAMESPACE/WORKLOAD, NAMESPACE/KEY=VALUE or, as TO, \
                 svc/NAMESPACE/SERVICE; or several, with commas",
            ),
            list("to", "TO", "The same for the other end"),
            list("port", "PORT", "A TCP port, or one such as 53/udp or 9000/sctp; or several, with commas")
                .value_parser(|text: &str| text.parse::<Port>()),
            flag("all", "List every connection that opens").conflicts_with_all(["from", "to", "port", "expect"]),
            Arg::new("expect")
                .long("expect")
                .value_name("VERDICT")
                .value_parser(["allow", "deny"])
                .help("Exit with 1 on any other verdict"),
            live(),
            context(),
            format(&["text", "json"]),
        ]),
        on_one("ports", "List what the firewall must pass"),
        on_one("images", "List the images and downloads that hosts and pods fetch").arg(format(&["text", "json"])),
        Command::new("pin")
            .about("Download the manifests of a Calico release with curl, and write their checksums")
            .args([
                version("release", "The release, such as 3.32.4").required(true),
                path("out", "FILE", ValueHint::FilePath)
                    .short('o')
                    .default_value("pins.json")
                    .help("The file for `Pins`"),
            ]),
        Command::new("explain")
            .about("Explain a rule, or list them all")
            .arg(Arg::new("code").value_name("CODE").help("The code in a diagnostic's brackets")),
        Command::new("completions")
            .about("Print a completion script for a shell")
            .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell))),
    ];
    // A completion script needs one word, and `cargo xtask` is two.
    Command::new(suite.name.split(' ').next_back().unwrap_or_default().to_owned())
        .bin_name(&suite.name)
        .about("Checks a cluster, and generates its Calico configuration")
        .no_binary_name(true)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .arg(inventory)
        .subcommands(commands)
        .after_help(closing_help(suite))
}

pub(super) fn path(name: &'static str, value: &'static str, hint: ValueHint) -> Arg {
    Arg::new(name).long(name).value_name(value).value_hint(hint).value_parser(value_parser!(PathBuf))
}

pub(super) fn version(name: &'static str, help: &'static str) -> Arg {
    let parser = |text: &str| text.trim_start_matches('v').parse::<Version>();
    Arg::new(name).value_name("VERSION").value_parser(parser).help(help)
}

fn cluster(suite: &Suite, is_required: bool) -> Option<Arg> {
    let noun = suite.noun.as_ref()?;
    let names = suite.clusters.iter().map(|cluster| &cluster.name);
    let help = format!("The {noun}{}", if is_required { "" } else { "; without one, each in turn" });
    let argument = Arg::new("cluster").value_name(noun.to_uppercase()).help(help).required(is_required);
    Some(argument.value_parser(PossibleValuesParser::new(names)))
}

fn acknowledge() -> Arg {
    let codes = catalogue::rules().into_iter().map(|rule| rule.code()).filter(|code| is_migration_code(code));
    Arg::new("acknowledge")
        .long("acknowledge")
        .value_name("CODE")
        .action(ArgAction::Append)
        .value_delimiter(',')
        .value_parser(PossibleValuesParser::new(codes))
        .help("Go ahead with a change that needs this migration")
}

fn live() -> Arg {
    let help = "A dump of the running cluster: a file, a folder, or `-` for standard input; repeatable";
    path("live", "DUMP", ValueHint::AnyPath).action(ArgAction::Append).conflicts_with("context").help(help)
}

pub(super) fn context() -> Arg {
    Arg::new("context")
        .long("context")
        .value_name("NAME")
        .help("Read the running cluster through kubectl, in this context")
}

/// The two ways to name a running cluster.
fn running() -> ArgGroup {
    ArgGroup::new("running").args(["live", "context"])
}

fn engine() -> Arg {
    let names = PossibleValuesParser::new(Engine::ALL.iter().map(Engine::to_string));
    let argument = Arg::new("engine").value_name("ENGINE").required(true).ignore_case(true).help("What rolls it out");
    argument.value_parser(names.try_map(|name| name.parse::<Engine>()))
}

fn closing_help(suite: &Suite) -> String {
    let clusters = suite.noun.as_ref().map(|noun| {
        let names: Vec<_> = suite.clusters.iter().map(|cluster| cluster.name.as_str()).collect();
        format!("A command's first argument is the {noun}: {}.", names.join(", "))
    });
    let status = "The exit status is 0, 1 for findings or drift, and 2 for wrong usage.".to_owned();
    clusters.into_iter().chain(suite.more_help.clone()).chain([status]).collect::<Vec<_>>().join("\n\n")
}
