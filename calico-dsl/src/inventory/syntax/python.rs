//! The two pieces of Python that an INI inventory is written in: `shlex` words, and literals.

use super::scalar::magnitude;
use crate::inventory::limit;
use crate::inventory::store::{Id, Kind, Store};
use crate::rule::Diagnostic;

/// Splits a line as `shlex.split(line, comments=True)` does. `None` if a quote or an escape is left open.
pub(in crate::inventory) fn words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut characters) = (Vec::new(), None::<String>, line.chars());
    while let Some(character) = characters.next() {
        match character {
            // Unlike a shell, `shlex` starts a comment in the middle of a word too.
            '#' => break,
            ' ' | '\t' => words.extend(word.take()),
            '\\' => word.get_or_insert_default().push(characters.next()?),
            '\'' | '"' => {
                let word = word.get_or_insert_default();
                loop {
                    match characters.next()? {
                        quote if quote == character => break,
                        '\\' if character == '"' => match characters.next()? {
                            escaped @ ('"' | '\\') => word.push(escaped),
                            other => word.extend(['\\', other]),
                        },
                        other => word.push(other),
                    }
                }
            }
            other => word.get_or_insert_default().push(other),
        }
    }
    words.extend(word);
    Some(words)
}

/// A value as Ansible reads it: a Python literal if it is one, and otherwise text.
pub(in crate::inventory) fn value(store: &mut Store, text: &str, line: u32) -> Result<Id, Diagnostic> {
    let mut literal = Literal { store, rest: text, line };
    match literal.sequence(None, 0) {
        Ok(id) => Ok(id),
        Err(Stop::NoLiteral) => store.scalar(Kind::Text, text, line),
        Err(Stop::Limit(refusal)) => Err(refusal),
    }
}

enum Stop {
    NoLiteral,
    Limit(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(refusal: Diagnostic) -> Self {
        Self::Limit(refusal)
    }
}

struct Literal<'a> {
    store: &'a mut Store,
    rest: &'a str,
    line: u32,
}

impl Literal<'_> {
    /// Takes that character, or for `None` the end of the text, which may be a comment.
    fn take(&mut self, wanted: Option<char>) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        match wanted {
            Some(wanted) => self.rest.strip_prefix(wanted).inspect(|rest| self.rest = rest).is_some(),
            None => self.rest.is_empty() || self.rest.starts_with('#'),
        }
    }

    /// Calls `item` for each item up to `end`, and tells whether there was a comma.
    fn until(&mut self, end: Option<char>, mut item: impl FnMut(&mut Self) -> Result<(), Stop>) -> Result<bool, Stop> {
        let mut has_comma = false;
        while !self.take(end) {
            item(self)?;
            if !self.take(Some(',')) {
                return if self.take(end) { Ok(has_comma) } else { Err(Stop::NoLiteral) };
            }
            has_comma = true;
        }
        Ok(has_comma)
    }

    /// A list or a tuple. Without brackets or a comma, one item stands for itself.
    fn sequence(&mut self, end: Option<char>, depth: usize) -> Result<Id, Stop> {
        let mut items = Vec::new();
        let has_comma = self.until(end, |literal| literal.item(depth).map(|item| items.push(item)))?;
        match items[..] {
            [] if end.is_none() => Err(Stop::NoLiteral),
            [only] if !has_comma && end != Some(']') => Ok(only),
            _ => Ok(self.store.list(&items, self.line)?),
        }
    }

    fn dictionary(&mut self, depth: usize) -> Result<Id, Stop> {
        let mut entries = Vec::new();
        self.until(Some('}'), |literal| {
            let key = literal.item(depth)?;
            if !literal.take(Some(':')) {
                return Err(Stop::NoLiteral);
            }
            literal.item(depth).map(|value| entries.push([key, value]))
        })?;
        Ok(self.store.map(entries, self.line, |_| {})?)
    }

    fn item(&mut self, depth: usize) -> Result<Id, Stop> {
        limit::NESTING.check(depth, || self.store.origin(self.line))?;
        if self.take(Some('[')) {
            self.sequence(Some(']'), depth + 1)
        } else if self.take(Some('(')) {
            self.sequence(Some(')'), depth + 1)
        } else if self.take(Some('{')) {
            self.dictionary(depth + 1)
        } else {
            let scalar = if self.rest.starts_with(['\'', '"']) { self.strings() } else { self.word() };
            let (kind, text) = scalar.ok_or(Stop::NoLiteral)?;
            Ok(self.store.scalar(kind, &text, self.line)?)
        }
    }

    /// Strings side by side are one.
    fn strings(&mut self) -> Option<(Kind, String)> {
        let mut text = String::new();
        while let Some(quote) = ['\'', '"'].into_iter().find(|quote| self.take(Some(*quote))) {
            let mut characters = self.rest.chars();
            loop {
                match characters.next()? {
                    end if end == quote => break,
                    '\\' => unescape(&mut characters, &mut text)?,
                    other => text.push(other),
                }
            }
            self.rest = characters.as_str();
        }
        Some((Kind::Text, text))
    }

    /// A constant or a number.
    fn word(&mut self) -> Option<(Kind, String)> {
        let end = self.rest.find([' ', '\t', ',', ':', ')', ']', '}', '#']).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(end);
        let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
        let (radix, digits) = match unsigned.as_bytes() {
            _ if word == "None" => return Some((Kind::Plain, String::new())),
            _ if word == "True" || word == "False" => return Some((Kind::Plain, word.into())),
            [.., b'_'] => return None,
            [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
            [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
            [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
            [b'0'..=b'9' | b'.', ..] if word.contains(['.', 'e', 'E']) => {
                return word.parse::<f64>().ok().map(|_| (Kind::Float, word.into()));
            }
            // `0644` is not a number to Python.
            [b'0', rest @ ..] if rest.iter().any(|digit| *digit != b'0') => return None,
            [b'0'..=b'9', ..] => (10, unsigned),
            _ => return None,
        };
        let number = magnitude(digits, radix)?;
        Some((Kind::Plain, if word.starts_with('-') { -number } else { number }.to_string()))
    }
}

fn unescape(characters: &mut std::str::Chars<'_>, text: &mut String) -> Option<()> {
    let escape = characters.next()?;
    let mut code = |length: usize| {
        let digits: String = characters.take(length).collect();
        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
    };
    match escape {
        'n' => text.push('\n'),
        'r' => text.push('\r'),
        't' => text.push('\t'),
        'x' => text.push(code(2)?),
        'u' => text.push(code(4)?),
        'U' => text.push(code(8)?),
        '\\' | '\'' | '"' => text.push(escape),
        other => text.extend(['\\', other]),
    }
    Some(())
}
