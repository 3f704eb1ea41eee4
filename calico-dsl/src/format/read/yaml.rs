//! Drives the YAML parser, and resolves aliases.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarKind};

use super::Collection;

pub(crate) struct Scalar<'a> {
    pub text: Cow<'a, str>,
    /// Whether it stands without quotes, and is no block.
    pub is_plain: bool,
    /// Its tag without the `!` or `!!`.
    pub tag: Option<&'a str>,
}

/// Why a text is not YAML. None of these quotes the text.
pub(crate) enum Malformed {
    TooDeep,
    /// The parser's own message would show the character, which may be the first of a password.
    StrayCharacter,
    Other(String),
}

/// Makes values out of YAML. Each `line` counts from 1.
pub(crate) trait Composer {
    /// A finished value. Each anchor and each alias clones one.
    type Value: Clone;
    type Error;

    fn scalar(&mut self, scalar: Scalar<'_>, line: u32) -> Result<Self::Value, Self::Error>;

    fn start(&mut self, collection: Collection, line: u32) -> Result<(), Self::Error>;

    /// Ends the innermost collection, if one is open, and returns it with its first line.
    fn end(&mut self) -> Result<Option<(Self::Value, u32)>, Self::Error>;

    /// Takes a finished value: into the innermost collection, or else as a document.
    fn add(&mut self, value: Self::Value, line: u32) -> Result<(), Self::Error>;

    /// May refuse a value before it is kept for its anchor.
    fn admit_anchor(&mut self, _value: &Self::Value, _line: u32) -> Result<(), Self::Error> {
        Ok(())
    }

    /// May refuse a value before an alias repeats it. A few lines of aliases can stand for billions of values.
    fn admit_alias(&mut self, value: &Self::Value, line: u32) -> Result<(), Self::Error>;

    fn malformed(&self, why: Malformed, line: u32) -> Self::Error;
}

/// Gives the composer all documents of the text.
pub(crate) fn read<C: Composer>(text: &str, composer: &mut C) -> Result<(), C::Error> {
    let (mut open_anchors, mut anchors) = (Vec::new(), HashMap::<usize, C::Value>::new());
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| composer.malformed(why(error.kind()), error.marker().line() as u32))?;
        let line = span.start.line() as u32;
        // The parser numbers anchors from 1, and 0 stands for none.
        let (anchor, value, line) = match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let (is_plain, tag) = (style.kind() == ScalarKind::Plain, tag.as_ref().map(|tag| tag.suffix()));
                (anchor_id, composer.scalar(Scalar { text, is_plain, tag }, line)?, line)
            }
            Event::Alias { anchor_id, .. } => {
                let inside = || Malformed::Other("an alias stands inside its own anchor".into());
                let value = anchors.get(&anchor_id).ok_or_else(|| composer.malformed(inside(), line))?;
                composer.admit_alias(value, line)?;
                (0, value.clone(), line)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                composer.start(if is_map { Collection::Map } else { Collection::List }, line)?;
                open_anchors.push(anchor_id);
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some((value, line)) = composer.end()? else { continue };
                (open_anchors.pop().unwrap_or_default(), value, line)
            }
            _ => continue,
        };
        if anchor != 0 {
            composer.admit_anchor(&value, line)?;
            anchors.insert(anchor, value.clone());
        }
        composer.add(value, line)?;
    }
    Ok(())
}

fn why(error: &ErrorKind) -> Malformed {
    match error {
        ErrorKind::RecursionLimitExceeded => Malformed::TooDeep,
        ErrorKind::UnexpectedCharacter { .. } => Malformed::StrayCharacter,
        ErrorKind::MappingValueNotAllowed => Malformed::Other(
            "a `:` cannot stand here; on this line and the one above, check the indentation, that a plain space \
             follows each key's `:`, that text with `: ` is quoted, and that comments start with `#`"
                .to_owned(),
        ),
        _ => Malformed::Other(error.to_string()),
    }
}
