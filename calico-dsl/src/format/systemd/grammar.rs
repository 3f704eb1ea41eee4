//! The grammars of systemd's values, as systemd.syntax(7), systemd.time(7) and systemd.resource-control(5) give them.

use crate::value::{LinuxCapability, UnitName};

/// What a directive takes.
#[derive(Clone, Copy)]
pub(super) enum Grammar {
    /// Whatever has a grammar that is not checked here.
    Text,
    /// One of these words, with spaces between them.
    Choice(&'static str),
    /// Yes, no or one of these words.
    Switch(&'static str),
    Number(i64, i64),
    Span,
    /// Bytes, or a share of the host's.
    Size,
    /// A number, or a share of the host's.
    Count,
    Share,
    /// A soft and a hard limit of a process.
    Limit,
    Mode,
    Account,
    Units,
    Paths,
    Capabilities,
    Signal,
}

const ON: &str = "yes true on 1 y t";
const OFF: &str = "no false off 0 n f";
const TIME_UNITS: &str = "usec us µs μs msec ms seconds second sec s minutes minute min m hours hour hr h days day d \
                          weeks week w months month M years year y";
const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
                       TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

fn has_word(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

pub(super) fn is_off(switch: &str) -> bool {
    has_word(OFF, &switch.to_ascii_lowercase())
}

impl Grammar {
    pub(super) fn takes_share(self) -> bool {
        matches!(self, Self::Size | Self::Count | Self::Share)
    }

    pub(super) fn accepts(self, value: &str) -> bool {
        let each = |is_right: fn(&str) -> bool| value.split_whitespace().all(is_right);
        match self {
            Self::Text => true,
            // An empty value puts the default back.
            _ if value.is_empty() => true,
            Self::Choice(words) => has_word(words, value),
            Self::Switch(words) => has_word(ON, &value.to_ascii_lowercase()) || is_off(value) || has_word(words, value),
            Self::Number(least, most) => value.parse().is_ok_and(|number| (least..=most).contains(&number)),
            Self::Span => is_span(value),
            Self::Size => is_size(value) || is_share(value),
            Self::Count => value == "infinity" || value.parse::<u64>().is_ok() || is_share(value),
            Self::Share => is_share(value),
            Self::Limit => {
                value.splitn(2, ':').all(|part| is_size(part) || is_span(part) || part.parse::<i8>().is_ok())
            }
            Self::Mode => u16::from_str_radix(value, 8).is_ok_and(|mode| mode <= 0o7777),
            Self::Account => !value.contains([':', '/']),
            Self::Units => each(|word| word.parse::<UnitName>().is_ok()),
            // A path in quotes may hold a space.
            Self::Paths => {
                value.contains(['"', '\'']) || each(|word| word.trim_start_matches(['-', '+']).starts_with('/'))
            }
            Self::Capabilities => value.trim_start_matches('~').split_whitespace().all(|word| {
                let word = word.to_ascii_uppercase();
                word.parse::<u8>().is_ok() || (word.starts_with("CAP_") && word.parse::<LinuxCapability>().is_ok())
            }),
            Self::Signal => {
                let name = value.strip_prefix("SIG").unwrap_or(value);
                has_word(SIGNALS, name) || name.starts_with("RTM") || value.parse::<u8>().is_ok()
            }
        }
    }

    /// What it accepts, for a message.
    pub(super) fn describe(self) -> String {
        let one_of = |words: &str| format!("one of `{}`", words.split_whitespace().collect::<Vec<_>>().join("`, `"));
        let text = match self {
            Self::Choice(words) => return one_of(words),
            Self::Switch(words) => return one_of(&format!("yes no {words}")),
            Self::Number(least, most) => return format!("a number from {least} to {most}"),
            Self::Text => "text",
            Self::Span => "a span such as `30s` or `2min`, or `infinity`",
            Self::Size => "bytes such as `512M` or `1G`, a share such as `50%`, or `infinity`",
            Self::Count => "a number, a share such as `50%`, or `infinity`",
            Self::Share => "a share such as `50%`",
            Self::Limit => "a number or `infinity`, or two as `SOFT:HARD`",
            Self::Mode => "an octal mode such as `0750`",
            Self::Account => "one name or number",
            Self::Units => "names of units, such as `network.target`",
            Self::Paths => "absolute paths",
            Self::Capabilities => "capabilities such as `CAP_NET_ADMIN`",
            Self::Signal => "a signal such as `SIGTERM`",
        };
        text.to_owned()
    }
}

/// Whether the text is one or more numbers, each with one of the units or with none.
fn is_sum(text: &str, units: &str) -> bool {
    let mut text = text.strip_prefix('+').unwrap_or(text);
    let is_digit = |c: char| c.is_ascii_digit() || c == '.';
    loop {
        let (number, rest) = text.split_at(text.find(|c| !is_digit(c)).unwrap_or(text.len()));
        let (unit, rest) = rest.split_at(rest.find(is_digit).unwrap_or(rest.len()));
        if number.parse::<f64>().is_err() || !(unit.trim().is_empty() || has_word(units, unit.trim())) {
            return false;
        }
        if rest.is_empty() {
            return true;
        }
        text = rest;
    }
}

fn is_span(text: &str) -> bool {
    text == "infinity" || is_sum(text, TIME_UNITS)
}

fn is_size(text: &str) -> bool {
    text == "infinity" || is_sum(text, "B K M G T P E")
}

fn is_share(text: &str) -> bool {
    text.strip_suffix(['%', '‰', '‱']).is_some_and(|number| is_sum(number, ""))
}
