//! Prints a sketch as the files of a crate.

use std::collections::BTreeSet;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};

use super::sketch::{Field, RoleStruct, Sketch};
use crate::rule::Error;

/// The most characters of a field's code that stand in the builder's call. Longer code gets a function.
const INLINE: usize = 70;

/// The names that the prelude lacks, and their modules.
const IMPORTS: &[(&str, &str)] = &[
    ("Duration", "std::time"),
    ("Error", "calico_dsl"),
    ("HostEndpointTemplate", "calico_dsl::calico"),
    ("NextHopMode", "calico_dsl::calico"),
    ("PeerType", "calico_dsl::calico"),
    ("Command", "calico_dsl::format"),
    ("CniVersion", "calico_dsl::format::cni"),
    ("Plugin", "calico_dsl::format::cni"),
    ("EnvValue", "calico_dsl::format::container"),
    ("*", "calico_dsl::prelude"),
    ("Value", "serde_json"),
    ("json", "serde_json"),
];

/// All identifiers and punctuation. The text of literals is not among them.
fn words(tokens: &TokenStream) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for token in tokens.clone() {
        match token {
            TokenTree::Group(group) => found.extend(words(&group.stream())),
            TokenTree::Ident(_) | TokenTree::Punct(_) => drop(found.insert(token.to_string())),
            TokenTree::Literal(_) => {}
        }
    }
    found
}

/// Each group of items is formatted by itself, so that blank lines stand between them.
fn formatted(groups: impl IntoIterator<Item = TokenStream>) -> Result<String, Error> {
    let texts = groups
        .into_iter()
        .filter(|it| !it.is_empty())
        .map(|it| syn::parse2(it).map(|file| prettyplease::unparse(&file)));
    Ok(texts.collect::<Result<Vec<_>, _>>().map_err(Error::other)?.join("\n"))
}

fn declarations(fields: &[Field]) -> TokenStream {
    let (names, types) = (fields.iter().map(|it| format_ident!("{}", it.name)), fields.iter().map(|it| &it.of_type));
    quote!({ #(#names: #types),* })
}

/// The sources, `Cargo.toml` and a workflow for pull requests. `inventory` is a path from the crate's folder, unless
/// the cluster is only synced.
pub(super) fn files(sketch: &Sketch, package: &str, inventory: Option<&str>) -> Result<Vec<(String, String)>, Error> {
    let items = items(sketch);
    let mut used = words(&items.iter().cloned().collect());
    used.insert("*".to_owned());
    let imports = |is_std: bool| {
        let wanted =
            IMPORTS.iter().filter(|(name, module)| used.contains(*name) && module.starts_with("std") == is_std);
        let paths = wanted.filter_map(|(name, module)| format!("{module}::{name}").parse::<TokenStream>().ok());
        quote!(#(use #paths;)*)
    };
    let head = quote! {
        //! Calico as it ran in this cluster when it was imported.
    };
    let cluster = formatted([head, imports(true), imports(false)].into_iter().chain(items))?;
    let (constant, program) = match inventory.map(|path| format!("/{path}")) {
        Some(below) => (
            quote!(
                const INVENTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), #below);
            ),
            quote!(Program::new(cluster::cluster).with_inventory(INVENTORY)),
        ),
        None => (TokenStream::new(), quote!(Program::from_plan(|_| cluster::cluster()?.plan()))),
    };
    let of_trait = inventory.is_none().then(|| {
        quote!(
            use calico_dsl::Cluster;
        )
    });
    let main = formatted([
        quote! {
            //! The command line for the cluster: `check`, `diff`, `gen`, `export` and more.
        },
        quote!(
            mod cluster;
        ),
        quote!(
            use std::process::ExitCode;
        ),
        quote!(#of_trait use calico_dsl::cli::Program;),
        constant,
        quote!(fn main() -> ExitCode { #program.run() }),
    ])?;
    let all = [
        ("Cargo.toml", manifest(package, &used)),
        (".gitignore", "/target\n".into()),
        (".github/workflows/calico.yml", include_str!("review.yml").into()),
        ("src/main.rs", main),
        ("src/cluster.rs", cluster),
    ];
    Ok(all.map(|(path, text)| (path.to_owned(), text)).into())
}

fn items(sketch: &Sketch) -> Vec<TokenStream> {
    let mut items = Vec::new();
    for RoleStruct { name, summary, fields } in &sketch.roles {
        let fields = declarations(fields);
        items.push(quote!(#[doc = #summary] #[derive(NodeRole)] struct #name #fields));
    }
    let (calico, kubernetes, fields) =
        (sketch.calico.to_string(), sketch.kubernetes.to_string(), declarations(&sketch.fields));
    let waived = sketch.waived;
    let waive = (!waived.is_empty()).then(|| quote!(, waive = [#(#waived),*]));
    items.push(
        quote!(#[derive(Cluster)] #[cluster(calico = #calico, kubernetes = #kubernetes #waive)] struct Site #fields),
    );

    let (mut functions, mut prologue, mut setters) = (Vec::new(), sketch.prologue.clone(), TokenStream::new());
    for Field { name, of_type, tokens, .. } in &sketch.fields {
        let (name, Some(code)) = (format_ident!("{name}"), tokens) else { continue };
        let argument = if code.to_string().replace(' ', "").len() <= INLINE {
            code.clone()
        } else if words(of_type).contains("Nodes") {
            let variable = format_ident!("{name}_role");
            prologue.extend(quote!(let #variable = #code;));
            quote!(#variable)
        } else if words(code).contains("?") {
            functions.push(quote!(fn #name() -> Result<#of_type, Error> { Ok(#code) }));
            quote!(#name()?)
        } else {
            functions.push(quote!(fn #name() -> #of_type { #code }));
            quote!(#name())
        };
        setters.extend(quote!(.#name(#argument)));
    }
    let (summary, inventory) = match sketch.is_synced {
        true => (" The cluster, of whose hosts a sync needs to know nothing.", None),
        false => (" The cluster on the hosts of an inventory.", Some(quote!(inventory: &Inventory))),
    };
    items.push(quote! {
        #[doc = #summary]
        pub fn cluster(#inventory) -> Result<impl Cluster + use<>, Error> {
            #prologue
            let site = Site::builder()#setters;
            Ok(site.build())
        }
    });
    items.extend(functions.into_iter().chain(sketch.functions.iter().cloned()));
    items
}

fn manifest(package: &str, used: &BTreeSet<String>) -> String {
    // A JSON string is a TOML string too.
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    // A copy that was built from a checkout names that, since a registry need not have the same code.
    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    let is_checkout = source.join("Cargo.toml").is_file() && !source.join("Cargo.toml.orig").exists();
    let path = if is_checkout { format!(", path = {}", quoted(env!("CARGO_MANIFEST_DIR"))) } else { String::new() };
    let mut lines = vec![
        "[package]".to_owned(),
        format!("name = {}", quoted(package)),
        "edition = \"2024\"\npublish = false\n\n[dependencies]".to_owned(),
        format!("calico-dsl = {{ version = {}{path}, features = [\"cli\"] }}", quoted(env!("CARGO_PKG_VERSION"))),
    ];
    if used.contains("serde_saphyr") {
        lines.push(
            "serde-saphyr = { version = \"3\", default-features = false, features = [\"deserialize\"] }".to_owned(),
        );
    }
    lines.extend((used.contains("Value") || used.contains("json")).then(|| "serde_json = \"1\"".to_owned()));
    lines.join("\n") + "\n\n[workspace]\n"
}
