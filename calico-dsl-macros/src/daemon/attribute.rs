//! Which keys a daemon and its fields take, and which of them go together.

use syn::{DeriveInput, Error, Result};

use super::keys::Form::{Expression, Expressions, Nothing, Text, Texts};
use super::keys::{Keys, Table};
use crate::input::Member;

const OF_STRUCT: Table = &[
    ("name", Text),
    ("image", Text),
    ("program", Text),
    ("arguments", Texts),
    ("host_network", Nothing),
    ("host_pid", Nothing),
    ("privileged", Nothing),
    ("read_only_root", Nothing),
    ("user", Expression),
    ("group", Expression),
    ("capabilities", Texts),
    ("tcp", Expressions),
    ("udp", Expressions),
    ("needs", Expressions),
    ("after", Texts),
    ("unit", Expression),
    ("crate", Text),
];

const OF_FIELD: Table = &[
    ("flag", Text),
    ("env", Text),
    ("argument", Nothing),
    ("separate", Nothing),
    ("join", Text),
    ("mount", Text),
    ("read_only", Nothing),
    ("file", Nothing),
    ("text", Text),
    ("yaml", Text),
    ("json", Text),
    ("tcp", Nothing),
    ("udp", Nothing),
    ("image", Nothing),
    ("source", Nothing),
    ("default", Expression),
];

pub fn of_struct(input: &DeriveInput, errors: &mut Vec<Error>) -> Keys {
    let keys = Keys::parse(&input.attrs, OF_STRUCT, (OF_FIELD, "a field"), errors);
    if errors.is_empty() && !keys.has("name") {
        let message = "a daemon needs a name; write `#[daemon(name = \"web\", image = \"nginx:1.29\")]` with yours";
        errors.push(Error::new(input.ident.span(), message));
    }
    keys
}

/// What a field's attributes say.
pub struct Field {
    pub keys: Keys,
    /// The key that says what the field holds; `None` for a plain value.
    pub kind: Option<&'static str>,
    /// The key that says how the program is told.
    pub delivery: Option<&'static str>,
}

impl Field {
    /// `None` after adding its mistake to `errors`.
    pub fn parse(member: &Member<'_>, errors: &mut Vec<Error>) -> Option<Self> {
        let before = errors.len();
        let keys = Keys::parse(member.attributes, OF_FIELD, (OF_STRUCT, "the struct"), errors);
        (errors.len() == before).then(|| Self::new(member, keys).map_err(|error| errors.push(error)).ok())?
    }

    fn new(member: &Member<'_>, keys: Keys) -> Result<Self> {
        let kind = keys.one_of(&["mount", "text", "yaml", "json", "image", "source"])?;
        let delivery = keys.one_of(&["flag", "env", "argument"])?;
        keys.one_of(&["image", "source", "flag", "env", "argument"])?;
        keys.one_of(&["join", "mount", "text", "yaml", "json", "image", "source"])?;
        for (key, needed, is_there) in [
            ("separate", "`flag`", keys.has("flag")),
            ("join", "`flag`, `env` or `argument`", delivery.is_some()),
            ("read_only", "`mount`", keys.has("mount")),
            ("file", "`mount`", keys.has("mount")),
        ] {
            if let Some(span) = keys.span(key).filter(|_| !is_there) {
                return Err(Error::new(span, format!("`{key}` goes with {needed}; add that, or remove this")));
            }
        }
        if kind.or(delivery).is_none() && !keys.has("tcp") && !keys.has("udp") {
            let message = "the program would never get this field; add `#[daemon(flag = \"--name\")]`, or `env`, \
                           `argument`, `mount`, `text`, `yaml` or `json` in place of `flag`";
            return Err(Error::new(member.ident.span(), message));
        }
        Ok(Self { keys, kind, delivery })
    }
}
