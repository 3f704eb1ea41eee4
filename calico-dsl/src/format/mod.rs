//! Typed documents, which are also useful without a cluster.
//!
//! Each format has one writer, and all escaping lives there. What a format cannot express is an
//! [`Error`](crate::Error) from the writer, never a changed or dropped value.

pub mod cni;
mod command;
pub mod container;
pub(crate) mod data;
mod field_path;
pub mod kubernetes;
#[cfg(any(feature = "inventory", feature = "live"))]
pub(crate) mod read;
mod script;
pub mod systemd;

pub use command::{Argument, Command};
pub use data::Data;
pub use script::Script;

pub(crate) use command::Piece;
pub(crate) use data::{merge, without_unset};
pub(crate) use field_path::FieldPath;
pub(crate) use script::script;

crate::rule::rules! {
    INEXPRESSIBLE = error(
        "inexpressible-value",
        "a value cannot be written in the format of its file or command",
        "change or remove the value that the message names",
        "systemd.syntax(5), systemd.exec(5), and the flag parsers of ctr, Docker, Podman and rkt",
    );
    SETTING_CLASH = error(
        "setting-clash",
        "a setting is given twice",
        "remove the extra one, and use the typed setter where there is one",
        "Readers let the last of two values win, or refuse the file",
    );
}

/// The rules of all formats.
pub(crate) const ALL_RULES: &[&[&crate::rule::Rule]] =
    &[RULES, cni::RULES, container::RULES, kubernetes::RULES, systemd::RULES];

/// The first item whose key an earlier one has too. Meant for the short lists inside one document.
fn repeated<T, K: PartialEq>(items: &[T], key: impl Fn(&T) -> &K) -> Option<&T> {
    items
        .iter()
        .enumerate()
        .find(|(at, item)| items[..*at].iter().any(|earlier| key(earlier) == key(item)))
        .map(|(_, item)| item)
}

/// A name for the volume of `source` that Kubernetes and rkt both accept, and that is not taken.
fn volume_name(source: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words: Vec<_> = source.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut stem = words.join("-").to_ascii_lowercase();
    // Kubernetes allows 63 characters, and a number may follow.
    stem.truncate(56);
    let stem = if stem.is_empty() { "volume" } else { stem.trim_end_matches('-') };
    let numbered = (2_u32..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// The SHA-256 of a text, in hexadecimal.
pub(crate) fn digest(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}
