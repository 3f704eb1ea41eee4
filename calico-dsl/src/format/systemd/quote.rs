//! Escaping for systemd's three syntaxes: command words, `Environment=` words and plain values.

use std::fmt::Write;

use crate::format::{Argument, Piece};

/// Linux refuses to start a program with a longer argument or variable (`MAX_ARG_STRLEN`).
const LONGEST_WORD: usize = 128 * 1024 - 1;

/// Why a text cannot be written.
pub(super) type Refusal = &'static str;

/// systemd takes Unicode's noncharacters for invalid UTF-8.
fn is_noncharacter(c: char) -> bool {
    matches!(c, '\u{fdd0}'..='\u{fdef}') || u32::from(c) & 0xfffe == 0xfffe
}

pub(super) fn is_bare(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:=,@+[]".contains(&byte))
}

fn check_word(text: &str) -> Result<(), Refusal> {
    match text {
        _ if text.contains('\0') => Err("holds a NUL character"),
        _ if text.len() > LONGEST_WORD => Err("is longer than the 128 KiB that Linux passes to a program"),
        _ => Ok(()),
    }
}

/// systemd drops a variable that it finds invalid, however it was escaped.
pub(super) fn check_variable(value: &str) -> Result<(), Refusal> {
    if value.contains(is_noncharacter) { Err("holds a Unicode noncharacter") } else { check_word(value) }
}

/// Writes the inside of a double-quoted word. Only commands expand `$`.
fn escape(out: &mut String, text: &str, in_command: bool) {
    for c in text.chars() {
        match c {
            '\\' | '"' => out.extend(['\\', c]),
            '%' => out.push_str("%%"),
            '$' if in_command => out.push_str("$$"),
            _ if c.is_control() || is_noncharacter(c) => {
                for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                    let _ = write!(out, "\\x{byte:02x}");
                }
            }
            _ => out.push(c),
        }
    }
}

pub(super) fn argument(out: &mut String, argument: &Argument) -> Result<(), Refusal> {
    match argument.pieces() {
        [Piece::Words(variable)] => out.extend(["$", variable.as_str()]),
        [Piece::Text(text)] if is_bare(text) => {
            check_word(text)?;
            out.push_str(text);
        }
        pieces => {
            out.push('"');
            for piece in pieces {
                match piece {
                    Piece::Text(text) => {
                        check_word(text)?;
                        escape(out, text, true);
                    }
                    Piece::Value(variable) | Piece::Words(variable) => out.extend(["${", variable.as_str(), "}"]),
                }
            }
            out.push('"');
        }
    }
    Ok(())
}

pub(super) fn assignment(variable: &str, value: &str) -> Result<String, Refusal> {
    check_variable(value)?;
    let mut out = format!("\"{variable}=");
    escape(&mut out, value, false);
    Ok(out + "\"")
}

/// A value that systemd reads to the end of the line, expanding only `%`.
pub(super) fn plain(text: &str) -> Result<String, Refusal> {
    match text {
        _ if text.contains(|c: char| c.is_control() || is_noncharacter(c)) => {
            Err("holds a line end or control character")
        }
        _ if text.ends_with('\\') => Err("ends in a backslash, which would join the next line to it"),
        _ if text.trim_matches(' ') != text => Err("starts or ends with a space, which systemd would drop"),
        _ => Ok(text.replace('%', "%%")),
    }
}

/// Double quotes, with a backslash before each of `special`.
pub(super) fn backslashed(text: &str, special: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        out.extend(special.contains(c).then_some('\\'));
        out.push(c);
    }
    out + "\""
}
