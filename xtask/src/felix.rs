//! `cargo xtask felix DIR [--check]`: writes the table of Felix's parameters from upstream's
//! `DIR/v3.x.y/config-params.json`, or fails if the table differs from what it would write.

mod history;
mod names;
mod typing;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use calico_dsl::value::Version;
use clap::Parser;
use serde::Deserialize;
use typing::Variant;

const TABLE: &str = "calico-dsl/src/calico/felix/table.rs";
const CHOICES: &str = "calico-dsl/src/calico/felix/choices.rs";

/// Generates the table of Felix's parameters.
#[derive(Parser)]
#[command(name = "cargo xtask felix", no_binary_name = true)]
struct Arguments {
    /// A directory with one `v3.x.y/config-params.json` for each release line.
    directory: PathBuf,
    /// Writes nothing, and fails if the table is stale.
    #[arg(long)]
    check: bool,
}

/// What we read of one parameter in one release.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Field {
    name_config_file: String,
    #[serde(rename = "NameYAML")]
    name_yaml: String,
    string_schema: String,
    #[serde(rename = "YAMLSchema")]
    yaml_schema: String,
    required: bool,
    allowed_config_sources: String,
}

/// A parameter in each release that has it, by minor version.
type History = BTreeMap<u16, Field>;

pub fn run(arguments: &[OsString]) -> Result<()> {
    let arguments = Arguments::parse_from(arguments);
    let (releases, parameters) = read(&arguments.directory)?;
    let mut files = [TABLE, CHOICES].into_iter().zip(render(&releases, &parameters)?);
    files
        .try_for_each(|(file, text)| crate::docs::write_or_check(file, &text, arguments.check, "cargo xtask felix DIR"))
}

fn read(directory: &Path) -> Result<(Vec<Version>, BTreeMap<String, History>)> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct List {
        groups: Vec<Group>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Group {
        fields: Vec<Field>,
    }

    let (mut releases, mut parameters) = (Vec::new(), BTreeMap::<String, History>::new());
    for entry in fs::read_dir(directory).with_context(|| format!("reading {}", directory.display()))? {
        let entry = entry?;
        let Ok(release) = entry.file_name().to_string_lossy().parse::<Version>() else { continue };
        let path = entry.path().join("config-params.json");
        let reading = || format!("reading {}", path.display());
        let list: List = serde_json::from_slice(&fs::read(&path).with_context(reading)?).with_context(reading)?;
        for field in list.groups.into_iter().flat_map(|group| group.fields) {
            parameters.entry(field.name_config_file.clone()).or_default().insert(release.line().1, field);
        }
        releases.push(release);
    }
    releases.sort();
    ensure!(
        !releases.is_empty() && is_run(releases.iter().map(|release| release.line().1)),
        "{} must hold one `v3.x.y` directory for each release line, with none left out",
        directory.display()
    );
    if releases.iter().all(|release| release.line().1 < history::UNLISTED_LINE) {
        history::add_unlisted_line(&mut parameters);
    }
    Ok((releases, parameters))
}

fn is_run(minors: impl Iterator<Item = u16> + Clone) -> bool {
    minors.clone().zip(minors.skip(1)).all(|(earlier, later)| earlier + 1 == later)
}

/// The releases that have a parameter, as a feature and in words. `lines` are all that have been read.
fn span(name: &str, history: &History, lines: &BTreeSet<u16>) -> Result<String> {
    ensure!(is_run(history.keys().copied()), "it was removed and came back, which the table cannot say");
    let (first, last) = history.keys().next().zip(history.keys().next_back()).context("no release has it")?;
    let (minor, patch) = if lines.first() == Some(first) { history::came(name) } else { (*first, 0) };
    let (mut feature, mut words) = (format!("since(3, {minor}, {patch})"), format!("3.{minor}.{patch}"));
    if lines.last() == Some(last) {
        words.push_str(" and later");
    } else {
        write!(feature, ".until(3, {}, 0)", last + 1)?;
        write!(words, " to 3.{last}")?;
    }
    if let Some((minor, patch)) = history::late(name) {
        write!(feature, ".except((3, {minor}, 0), (3, {minor}, {patch}))")?;
        write!(words, ", but in 3.{minor} only from 3.{minor}.{patch}")?;
    }
    Ok(format!("[{feature}] {words:?}"))
}

/// The table, and the enums.
fn render(releases: &[Version], parameters: &BTreeMap<String, History>) -> Result<[String; 2]> {
    let (mut rows, mut enums) = (String::new(), BTreeMap::new());
    let lines: BTreeSet<u16> = parameters.values().flat_map(History::keys).copied().collect();
    for (name, history) in parameters {
        let row = row(name, history, &lines, &mut enums).with_context(|| format!("Felix's parameter {name}"))?;
        writeln!(rows, "            {row}")?;
    }
    let ((first, _), last) = (history::FIRST, releases.last().context("no list was read")?.line());
    let releases = releases.iter().map(Version::to_string).collect::<Vec<_>>().join(", ");
    let table = format!(
        "//! The names, types and ranges of Felix's parameters.\n\
         //!\n\
         //! Written by `cargo xtask felix`; do not edit. `parameter.rs` and `settings.rs` explain the columns.\n\
         //! The lists read are those of {releases}; the generator's `history.rs` has the other releases.\n\
         \n\
         use crate::calico::release::{{Feature, since}};\n\
         \n\
         /// The releases that the table covers.\n\
         pub(super) const TYPED: Feature = since(3, {first}, 0);\n\
         \n\
         /// The last line whose every parameter is in the table.\n\
         pub(super) const LAST_COMPLETE: (u16, u16) = {last:?};\n\
         \n\
         /// Hands the rows to another macro.\n\
         macro_rules! with_table {{\n    ($declare:ident) => {{\n        $declare! {{\n{rows}        }}\n    }};\n}}\n\
         \n\
         pub(super) use with_table;\n"
    );
    Ok([table, choices(&enums, parameters)?])
}

/// The setters that take an enum.
fn setters_of(enumeration: &str, parameters: &BTreeMap<String, History>) -> Vec<String> {
    let takes_it = |history| typing::choice(history).is_ok_and(|(name, _)| name == enumeration);
    let setter =
        |name: &str| if name == "ProgramClusterRoutes" { "with_cluster_routes".into() } else { names::setter(name) };
    parameters.iter().filter(|(_, history)| takes_it(history)).map(|(name, _)| setter(name)).collect()
}

fn choices(enums: &BTreeMap<&str, Vec<Variant>>, parameters: &BTreeMap<String, History>) -> Result<String> {
    let mut text = "//! The enums of Felix's parameters.\n//!\n//! Written by `cargo xtask felix`; do not edit.\n\n\
                    use super::choice::spellings;\n"
        .to_owned();
    for (name, variants) in enums {
        let setters = setters_of(name, parameters);
        let links = Vec::from_iter(setters.iter().map(|it| format!("[`Felix::{it}`](super::Felix::{it})")));
        writeln!(text, "\n/// The values of {}.", links.join(",\n/// "))?;
        if let (Some(setter), Some(variant)) = (setters.first(), variants.last()) {
            writeln!(text, "///\n/// ```\n/// # use calico_dsl::calico::felix::{{Felix, {name}}};")?;
            writeln!(text, "/// let felix = Felix::new().{setter}({name}::{});\n/// ```", variant.name)?;
        }
        writeln!(text, "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n#[non_exhaustive]\npub enum {name} {{")?;
        for variant in variants {
            writeln!(text, "    /// `{}`.\n    {},", variant.text, variant.name)?;
        }
        text.push_str("}\n");
    }
    text.push_str("\nspellings! {\n");
    for (name, variants) in enums {
        let spelling =
            |Variant { name, text, in_resource, lines }: &Variant| format!("{name} {text:?} {in_resource:?}{lines}");
        writeln!(text, "    {name} {{ {} }}", variants.iter().map(spelling).collect::<Vec<_>>().join(", "))?;
    }
    Ok(text + "}\n")
}

fn row(
    name: &str,
    history: &History,
    lines: &BTreeSet<u16>,
    enums: &mut BTreeMap<&'static str, Vec<Variant>>,
) -> Result<String> {
    let newest = history.values().next_back().context("no release has it")?;
    let (grammar, argument) = if newest.string_schema.starts_with("One of: ") {
        let (type_name, variants) = typing::choice(history)?;
        let known = enums.entry(type_name).or_insert_with(|| variants.clone());
        ensure!(*known == variants, "it spells its values unlike the others that share `{type_name}`");
        let form = if type_name == "LogSeverity" { "maybe" } else { "one" };
        // This setter was public before its parameter had more than two values.
        let argument = if name == "ProgramClusterRoutes" { "Switch" } else { type_name };
        (format!("Choice({type_name}::CHOICES)"), format!("{form}({argument})"))
    } else {
        ensure!(
            history.values().all(|field| field.string_schema == newest.string_schema),
            "its type differs between releases, which the table cannot say"
        );
        typing::plain(newest)?
    };
    let field = if newest.allowed_config_sources == "All" { newest.name_yaml.as_str() } else { "" };
    let route = if field.is_empty() || typing::VARIABLE_ONLY.contains(&name) { "Variable" } else { "Resource" };
    Ok(format!(
        "{name} {name:?} {} {argument} {field:?} {route} {} {} {grammar};",
        names::setter(name),
        span(name, history, lines)?,
        if newest.required { "Required" } else { "Clearable" },
    ))
}
