//! The file in which a folder lists what we wrote there.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{DAMAGED, Digest, LATER_FORMAT};
use crate::rule::{Diagnostic, Error};
use crate::value::{AbsolutePath, ParseError};

/// The value of every record's `format`. Keys may be added within it; any other change needs a new one.
pub(in crate::tree) const FORMAT: u64 = 1;

/// A list of files with their hashes, as JSON.
pub(in crate::tree) trait Record: DeserializeOwned {
    /// The value of its key `format`.
    fn format(&self) -> u64;

    /// Where it contradicts itself.
    fn fault(&self) -> Option<String> {
        None
    }

    /// Each file's path below the folder. The types that paths are parsed into keep them there.
    fn files(&self) -> impl Iterator<Item = (String, Digest)>;

    /// The same record always gives the same bytes.
    fn to_json(&self) -> serde_json::Result<Vec<u8>>;
}

pub(super) fn parse<R: Record>(bytes: &[u8], path: &Path) -> Result<R, Error> {
    #[derive(Deserialize)]
    struct Any {
        format: u64,
    }
    let damaged = |why: &dyn fmt::Display| Diagnostic::new(&DAMAGED, format_args!("`{}`: {why}", path.display()));
    match serde_json::from_slice::<R>(bytes) {
        Ok(record) if record.format() == FORMAT => {
            record.fault().map_or(Ok(record), |fault| Err(damaged(&fault).into()))
        }
        parsed => Err(match (serde_json::from_slice(bytes), parsed) {
            (Ok(Any { format }), _) if format > FORMAT => {
                Error::new(&LATER_FORMAT, format_args!("`{}` has format {format}", path.display()))
            }
            (_, Err(error)) => damaged(&error).caused_by(error).into(),
            (_, Ok(record)) => damaged(&format_args!("there is no format {}", record.format())).into(),
        }),
    }
}

/// A path below a folder: it has no `.`, `..` or leading `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::tree) struct RelativePath(String);

impl RelativePath {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RelativePath {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        AbsolutePath::from_str(&format!("/{text}"))?;
        if text.is_empty() || text.ends_with('/') {
            return Err(ParseError::new("a file's path ends in its name"));
        }
        Ok(Self(text))
    }
}
