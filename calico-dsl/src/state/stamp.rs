//! The annotation by which a roll-out marks what it has stated. It is a stored format.
//!
//! On an object that others write too, it is the JSON list of the stated fields. On any other, it is a digest of all that
//! was stated.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{Formatter, Serializer};
use sha2::{Digest, Sha256};

use super::keyed::json;
use super::objects::Entry;
use crate::format::FieldPath;
use crate::format::kubernetes::Object;

pub(crate) const STATED: &str = "calico-dsl/stated";

/// The values that an object states, without those that name it.
pub(crate) fn stated_fields(object: &Value) -> BTreeMap<FieldPath, &Value> {
    let mut fields = FieldPath::leaves(object);
    fields.retain(|path, _| !matches!(path.keys()[..], ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"]));
    fields
}

impl Entry {
    /// Whether a roll-out has marked it as ours.
    pub(crate) fn is_ours(&self) -> bool {
        self.statement().map_or_else(|| self.object.annotation(STATED).is_some(), |it| it.is_recorded)
    }

    /// The fields that a roll-out has stated, of an object that others write too.
    pub(crate) fn owned(&self) -> BTreeSet<FieldPath> {
        match self.statement() {
            Some(it) if it.is_recorded => stated_fields(&json(&self.object)).into_keys().collect(),
            Some(_) => BTreeSet::new(),
            None => {
                self.object.annotation(STATED).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
            }
        }
    }

    /// Whether it was last applied as `planned` states it, for an object that is ours as a whole.
    pub(crate) fn was_applied_as(&self, planned: &Object) -> bool {
        match self.statement() {
            Some(_) => self.object == *planned,
            None => self.object.annotation(STATED).is_some_and(|stamp| Some(stamp) == digest(planned)),
        }
    }
}

/// The first 32 digits of the SHA-256 of the object's JSON, as Python writes that with sorted keys.
fn digest(object: &Object) -> Option<String> {
    let mut text = Vec::new();
    object.serialize(&mut Serializer::with_formatter(&mut text, AsPython)).ok()?;
    Some(Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Puts a space after each separator, and escapes all but printable ASCII.
struct AsPython;

impl Formatter for AsPython {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        writer.write_all(if is_first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        self.begin_array_value(writer, is_first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn write_string_fragment<W: ?Sized + io::Write>(&mut self, writer: &mut W, text: &str) -> io::Result<()> {
        text.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => writer.write_all(&[byte]),
            _ => write!(writer, "\\u{unit:04x}"),
        })
    }
}
