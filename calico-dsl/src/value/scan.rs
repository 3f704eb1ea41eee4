//! The few `str` operations that the `const` parsers need and std does not offer in `const`.

/// Leaves a parser with a [`ParseError`](super::ParseError) unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $reason:expr) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::value::ParseError::new($reason));
        }
    };
}

/// `?` for `const fn`.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}

pub(crate) use {attempt, ensure};

pub(crate) const fn slice(text: &str, from: usize, to: usize) -> &str {
    text.split_at(to).0.split_at(from).1
}

/// Splits round the first `separator`, which is ASCII.
pub(crate) const fn split(text: &str, separator: u8) -> (&str, Option<&str>) {
    let mut at = 0;
    while at < text.len() {
        if text.as_bytes()[at] == separator {
            return (text.split_at(at).0, Some(text.split_at(at + 1).1));
        }
        at += 1;
    }
    (text, None)
}

/// Splits round the last `separator`, which is ASCII.
pub(crate) const fn split_last(text: &str, separator: u8) -> (&str, Option<&str>) {
    let mut at = text.len();
    while at > 0 {
        at -= 1;
        if text.as_bytes()[at] == separator {
            return (text.split_at(at).0, Some(text.split_at(at + 1).1));
        }
    }
    (text, None)
}

pub(crate) const fn has(text: &str, byte: u8) -> bool {
    split(text, byte).1.is_some()
}

pub(crate) const fn strip<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    match text.split_at_checked(prefix.len()) {
        Some((head, rest)) if equal(head, prefix) => Some(rest),
        _ => None,
    }
}

pub(crate) const fn equal(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    if a.len() != b.len() {
        return false;
    }
    let mut at = 0;
    while at < a.len() && a[at] == b[at] {
        at += 1;
    }
    at == a.len()
}

pub(crate) const fn one_of(text: &str, mut choices: &[&str]) -> bool {
    while let [first, rest @ ..] = choices {
        if equal(text, first) {
            return true;
        }
        choices = rest;
    }
    false
}

/// Whether every byte is an ASCII letter, a digit or one of `others`.
pub(crate) const fn alphanumeric_or(text: &str, others: &str) -> bool {
    let mut bytes = text.as_bytes();
    while let [first, rest @ ..] = bytes {
        if !first.is_ascii_alphanumeric() && !has(others, *first) {
            return false;
        }
        bytes = rest;
    }
    true
}

pub(crate) const fn has_upper_case(text: &str) -> bool {
    let mut bytes = text.as_bytes();
    while let [first, rest @ ..] = bytes {
        if first.is_ascii_uppercase() {
            return true;
        }
        bytes = rest;
    }
    false
}

/// Whether the text is not empty, and starts and ends with a letter or a digit.
pub(crate) const fn alphanumeric_ends(text: &str) -> bool {
    match (text.as_bytes().first(), text.as_bytes().last()) {
        (Some(first), Some(last)) => first.is_ascii_alphanumeric() && last.is_ascii_alphanumeric(),
        _ => false,
    }
}

/// Digits alone, with no sign, up to `most`.
pub(crate) const fn number(text: &str, radix: u32, most: u32) -> Option<u32> {
    match u32::from_str_radix(text, radix) {
        Ok(number) if number <= most && alphanumeric_or(text, "") => Some(number),
        _ => None,
    }
}

/// As [`number`] in base ten, without leading zeros, which some readers take for octal.
pub(crate) const fn decimal(text: &str, most: u32) -> Option<u32> {
    if let [b'0', _, ..] = text.as_bytes() { None } else { number(text, 10, most) }
}
