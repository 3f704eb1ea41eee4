//! Absolute paths on a Linux host, whatever system the program itself runs on.

use std::borrow::Cow;

use super::ParseError;
use super::scan::{self, ensure};
use super::text::text_value;

/// An absolute path with one spelling: no `.`, `..` or `//`. A closing `/` is dropped.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let logs: AbsolutePath = path!("/var/log/");
/// assert_eq!(logs.join("calico")?, path!("/var/log/calico"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AbsolutePath(Cow<'static, str>);

text_value!(AbsolutePath, parse);

impl AbsolutePath {
    /// The path of `relative` below this one.
    ///
    /// # Errors
    ///
    /// Fails if the result is not a valid path, as with `..` in `relative`.
    pub fn join(&self, relative: &str) -> Result<Self, ParseError> {
        format!("{}/{relative}", self.0.trim_end_matches('/')).parse()
    }

    /// The directory that holds this path; `/` has none.
    pub fn parent(&self) -> Option<Self> {
        let (directory, name) = self.0.rsplit_once('/')?;
        let directory = if directory.is_empty() { "/" } else { directory };
        (!name.is_empty()).then(|| Self(directory.to_owned().into()))
    }

    /// The last name in the path; empty for `/`.
    pub(crate) fn file_name(&self) -> &str {
        self.components().next_back().unwrap_or_default()
    }

    /// Whether this is `outer` or lies below it, by whole components: `/mnt/disks2` is not in `/mnt/disks`.
    pub fn starts_with(&self, outer: &Self) -> bool {
        let rest = self.0.strip_prefix(outer.0.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The names between the slashes.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|component| !component.is_empty())
    }
}

const fn parse(mut text: &str) -> Result<&str, ParseError> {
    ensure!(matches!(text.as_bytes(), [b'/', ..]), "the path must be absolute; start it with `/`");
    ensure!(text.len() < 4096, "a path has at most 4095 bytes");
    while let [_, .., b'/'] = text.as_bytes() {
        text = text.split_at(text.len() - 1).0;
    }
    let mut bytes = text.as_bytes();
    while let [first, rest @ ..] = bytes {
        ensure!(!first.is_ascii_control(), "a path cannot hold a control character, such as a line end");
        bytes = rest;
    }
    let mut rest = if text.len() > 1 { Some(text.split_at(1).1) } else { None };
    while let Some(text) = rest {
        let (component, tail) = scan::split(text, b'/');
        ensure!(!scan::one_of(component, &["", ".", ".."]), "write the path without `.`, `..` or `//`");
        ensure!(component.len() <= 255, "each name in a path has at most 255 bytes");
        rest = tail;
    }
    Ok(text)
}
