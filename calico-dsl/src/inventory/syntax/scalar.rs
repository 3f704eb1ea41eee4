//! The type of an unquoted scalar in YAML 1.1, which Ansible and Salt read.

use std::borrow::Cow;

use crate::inventory::store::{Kind, Value};

#[derive(Clone, Copy)]
pub(in crate::inventory) enum Scalar {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text,
}

impl Scalar {
    pub(in crate::inventory) fn of(value: Value<'_>) -> Self {
        match value.kind() {
            Kind::Plain => Self::spelt(value.text()),
            Kind::Float => value.text().parse().map_or(Self::Text, Self::Float),
            _ => Self::Text,
        }
    }

    /// Dates and numbers in base 60 stay text; an IPv6 address can look like the latter.
    pub(in crate::inventory) fn spelt(text: &str) -> Self {
        match text {
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Self::Bool(true),
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Self::Bool(false),
            _ => integer(text).map(Self::Integer).or_else(|| float(text).map(Self::Float)).unwrap_or(Self::Text),
        }
    }
}

/// A scalar for a reader that wants text. A fraction stays as it was written, since `1.10` is a version.
pub(in crate::inventory) fn as_text(value: Value<'_>) -> Cow<'_, str> {
    match Scalar::of(value) {
        Scalar::Bool(flag) => flag.to_string().into(),
        Scalar::Integer(number) => number.to_string().into(),
        Scalar::Float(_) | Scalar::Text => value.text().into(),
    }
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x', ..] => (16, &unsigned[2..]),
        [b'0', b'b', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        [b'1'..=b'9', ..] => (10, unsigned),
        _ => return None,
    };
    magnitude(digits, radix).map(|number| if text.starts_with('-') { -number } else { number })
}

/// Digits, with `_` between them.
pub(super) fn magnitude(digits: &str, radix: u32) -> Option<i128> {
    let mut digits = digits.chars().filter(|digit| *digit != '_').map(|digit| digit.to_digit(radix).map(i128::from));
    let first = digits.next()??;
    digits.try_fold(first, |number, digit| number.checked_mul(radix.into())?.checked_add(digit?))
}

/// A float has a point, and its exponent has a sign.
fn float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "+"));
    let starts_well = mantissa.starts_with('.')
        || mantissa.trim_start_matches(['-', '+']).starts_with(|first: char| first.is_ascii_digit());
    let is_float = starts_well && mantissa.matches('.').count() == 1 && exponent.starts_with(['-', '+']);
    is_float.then(|| text.replace('_', "").parse().ok()).flatten()
}
