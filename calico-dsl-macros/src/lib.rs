//! The derives of `calico-dsl`. Use them through that crate, which documents them.
//!
//! They parse, validate and expand. They never look at a type's name: every rule lives in the library.

mod attribute;
mod builder;
mod daemon;
mod expand;
mod input;
mod manual;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Makes a struct of components a kind of node, with a builder.
///
/// `#[node_role(crate = "name")]` names the library if your manifest renames it.
#[proc_macro_derive(NodeRole, attributes(node_role))]
pub fn node_role(input: TokenStream) -> TokenStream {
    expand::node_role(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a struct of cluster components and `Nodes` a cluster, with a builder and `plan()`.
///
/// `#[cluster(..)]` takes `kubernetes = "1.34.3"`, `calico = "3.32.1"` once a Calico component is declared,
/// `waive = ["code"]` for warnings to leave out, and `crate = "name"` if your manifest renames the library.
#[proc_macro_derive(Cluster, attributes(cluster))]
pub fn cluster(input: TokenStream) -> TokenStream {
    expand::cluster(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a component of a struct of components, with a builder, or of an enum whose variants each hold one.
///
/// The struct counts as its fields would in its place. The enum needs what any variant needs, and provides what every variant provides.
/// `#[component(crate = "name")]` names the library if your manifest renames it.
#[proc_macro_derive(Component, attributes(component))]
pub fn component(input: TokenStream) -> TokenStream {
    expand::component(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes a struct a program that hosts run, with a builder.
///
/// `#[daemon(..)]` on the struct names the program, and on each field says how the program gets the field's value.
#[proc_macro_derive(Daemon, attributes(daemon))]
pub fn daemon(input: TokenStream) -> TokenStream {
    daemon::daemon(&parse_macro_input!(input as DeriveInput)).into()
}

/// Expands to the pages of the library's manual. Only rustdoc runs it.
#[doc(hidden)]
#[proc_macro]
pub fn __manual(_: TokenStream) -> TokenStream {
    let unreadable = |error| syn::Error::new(proc_macro2::Span::call_site(), format_args!("reading `docs`: {error}"));
    manual::modules().unwrap_or_else(|error| unreadable(error).into_compile_error()).into()
}
