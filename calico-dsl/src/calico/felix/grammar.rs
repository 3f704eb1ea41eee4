//! What Felix accepts in a variable (`felix/config/param_types.go`), and what the same value is in a
//! FelixConfiguration. Typed settings and raw variables both come through here.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use serde_json::{Value, json};

use super::choice::Choice;
use super::pattern::Pattern;
use super::values::{Interface, TIMERS};
use crate::calico::kinds::values::{MOST_SECONDS, is_duration};
use crate::value::scan::{alphanumeric_or, number};
use crate::value::{Cidr, Name, Url, Version};

/// The syntax of a parameter's text. [`Grammar::expected`] describes each.
#[derive(Clone, Copy)]
pub(super) enum Grammar {
    Authority,
    Boolean,
    Choice(&'static [Choice]),
    Cidrs,
    ConntrackTimeouts,
    Device,
    Dscp,
    FailsafePorts,
    Filters,
    Gates,
    HealthTimeouts,
    Hostname,
    Integer(i64, i64),
    Interface,
    InterfaceMatches,
    Interfaces,
    Ipv4,
    Ipv6,
    ListenAddress,
    LogPrefix,
    MarkMask,
    Milliseconds,
    Overrides,
    Pattern,
    PortRange,
    PortRanges,
    Prefixes,
    Rate,
    Region,
    Seconds,
    TableRange,
    TableRanges,
    Text,
    Urls,
}

impl Grammar {
    /// `None` if Felix would not take `text` as it is meant. Otherwise its value in a FelixConfiguration,
    /// which is null where the resource's schema is narrower than the variable's.
    pub fn read(self, text: &str) -> Option<Value> {
        let as_text = |is_valid: bool| is_valid.then(|| text.into());
        let narrowly = |fits: bool| if fits { text.into() } else { Value::Null };
        as_text(!text.contains(char::is_control))?;
        match self {
            Self::Text => Some(text.into()),
            Self::Boolean => boolean(text).map(Value::from),
            Self::Choice(choices) => {
                let choice = choices.iter().find(|choice| choice.text.eq_ignore_ascii_case(text))?;
                Some(Some(choice.in_resource).filter(|value| !value.is_empty()).into())
            }
            Self::Integer(least, most) => integer(text).filter(|value| (least..=most).contains(value)).map(Value::from),
            Self::MarkMask => {
                let mask = u32::try_from(integer(text)?).ok().filter(|mask| mask.count_ones() >= 2)?;
                // The CRD declares the field as `int32`.
                Some(i32::try_from(mask).ok().into())
            }
            Self::Dscp => number(text, 10, 63).map(Value::from).or_else(|| is_dscp_name(text).then_some(Value::Null)),
            Self::Seconds => time(text.parse().ok()?),
            Self::Milliseconds => time(text.parse::<f64>().ok()? / 1e3),
            Self::Rate => as_text(text.split_once('/').is_some_and(|(times, unit)| {
                !times.starts_with('0')
                    && number(times, 10, 9999).is_some()
                    && ["second", "minute", "hour", "day"].contains(&unit)
            })),
            Self::Ipv4 => as_text(text.parse::<Ipv4Addr>().is_ok()),
            Self::Ipv6 => as_text(text.parse::<Ipv6Addr>().is_ok_and(|address| address.to_ipv4_mapped().is_none())),
            Self::Cidrs => list(text, |item| as_item(item, is_net(item))),
            Self::Urls => list(text, |item| as_item(item, is_bare_url(item))),
            Self::Authority => as_text(text.split_once(':').is_some_and(|(host, port)| {
                !host.is_empty() && !host.contains('/') && number(port, 10, 0xffff).is_some()
            })),
            Self::Hostname => as_text(is_word(text, usize::MAX, "_.-")),
            Self::ListenAddress => as_text(is_word(text, 64, ":._+-")),
            Self::Region => as_text(text.len() <= 46 && text.parse::<Name>().is_ok_and(|name| name.is_label())),
            Self::LogPrefix => Some(narrowly(alphanumeric_or(text, "%: /_-"))),
            Self::Pattern => as_text(Pattern::__parse(text).is_ok()),
            Self::Interface => as_text(Interface::__parse(text).is_ok()),
            Self::Device => Interface::__parse(text).ok().map(|_| narrowly(alphanumeric_or(text, "_.-"))),
            Self::Interfaces => list(text, |item| Self::Interface.read(item)),
            Self::Prefixes => as_text(text.split(',').all(|item| is_word(item, 15, "_-"))),
            Self::InterfaceMatches => as_text(text.split(',').all(is_interface_match)),
            Self::PortRange => port_range(text),
            Self::PortRanges => text.split(',').map(port_range).collect(),
            Self::FailsafePorts => list(text, failsafe_port),
            Self::TableRange => tables(text, 250).map(|(min, max)| json!({ "min": min, "max": max })),
            Self::TableRanges => {
                let ranges = text.split([',', ' ']).filter(|item| !item.is_empty()).map(|item| tables(item, u32::MAX));
                let ranges: Vec<_> = ranges.collect::<Option<_>>()?;
                let count: u64 = ranges.iter().map(|(min, max)| u64::from(max - min) + 1).sum();
                let ranges = ranges.iter().map(|(min, max)| json!({ "min": min, "max": max }));
                (1..=0xffff).contains(&count).then(|| ranges.collect())
            }
            Self::Gates => {
                Some(narrowly(pairs(text)?.iter().all(|(_, value)| !value.is_empty() && !value.contains('='))))
            }
            Self::Overrides => as_text(pairs(text)?.iter().all(|(_, value)| is_override(value))),
            Self::Filters => Some(pairs(text)?.into_iter().collect()),
            Self::HealthTimeouts => pairs(text)?
                .into_iter()
                .map(|(name, timeout)| is_duration(timeout.trim()).then(|| json!({ "name": name, "timeout": timeout })))
                .collect(),
            Self::ConntrackTimeouts => pairs(text)?
                .into_iter()
                .map(|(timer, timeout)| {
                    let (_, field) = TIMERS.iter().find(|(name, _)| *name == timer)?;
                    (timeout == "Auto" || is_duration(timeout)).then_some((*field, timeout))
                })
                .collect(),
        }
    }

    /// What the parameter takes in that release, to follow "it takes".
    pub fn expected(self, release: Version) -> String {
        let fixed = match self {
            Self::Choice(choices) => {
                let known = choices.iter().filter(|choice| choice.exists_in(release));
                return format!("one of {}", quoted(known.map(Choice::spelling)));
            }
            Self::ConntrackTimeouts => {
                return format!("`timer=30s` or `timer=Auto` for {}", quoted(TIMERS.iter().map(|(name, _)| *name)));
            }
            Self::Integer(i64::MIN, _) => "a whole number",
            Self::Integer(least, i64::MAX) => return format!("a whole number from {least}"),
            Self::Integer(least, most) => return format!("a whole number from {least} to {most}"),
            Self::Authority => "`host:port`, where the host is a name or an IPv4 address",
            Self::Boolean => "`true` or `false`",
            Self::Cidrs => "a list of addresses or ranges",
            Self::Device | Self::Interface => "an interface's name: up to 15 letters, digits and `:._+-`",
            Self::Dscp => "a number from 0 to 63, or a name such as `AF11`",
            Self::FailsafePorts => "a list of `tcp:22`, `udp:10.0.0.0/8:53` or `tcp:[fd00::/8]:22`",
            Self::Filters | Self::Gates => "a list of `key=value`, with only letters, digits and `_` in a key",
            Self::HealthTimeouts => "a list of `name=30s`, with only letters, digits and `_` in a name",
            Self::Hostname => "a host's name or an IPv4 address",
            Self::InterfaceMatches => "a list of names (letters, digits and `_-`) and of `/patterns/` without spaces",
            Self::Interfaces => "a list of interfaces: up to 15 letters, digits and `:._+-` each",
            Self::Ipv4 => "an IPv4 address",
            Self::Ipv6 => "an IPv6 address",
            Self::ListenAddress => "an address or a name of up to 64 characters",
            Self::LogPrefix | Self::Text => "one line of text",
            Self::MarkMask => "a 32-bit mask with at least two bits set",
            Self::Milliseconds => "a number of milliseconds without a unit, below 290 years",
            Self::Overrides => "a list of `Feature=true` or `Feature=false`",
            Self::Pattern => "a regular expression in Go's syntax",
            Self::PortRange => "a port, or a rising range such as `20000:29999`",
            Self::PortRanges => "a list of ports and rising ranges such as `30000:32767`",
            Self::Prefixes => "a list of at least one prefix: up to 15 letters, digits and `_-` each",
            Self::Rate => "1 to 9999 a `second`, `minute`, `hour` or `day`, as in `10/minute`",
            Self::Region => "a DNS label of up to 46 characters",
            Self::Seconds => "a number of seconds without a unit, below 290 years",
            Self::TableRange => "a rising range within `1-250`",
            Self::TableRanges => "a list of rising ranges such as `1-250`, from 1 and with at most 65535 tables in all",
            Self::Urls => "a list of `http://host:port` or `https://host:port`",
        };
        fixed.to_owned()
    }
}

fn quoted<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

fn list(text: &str, read: impl Fn(&str) -> Option<Value>) -> Option<Value> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(read).collect()
}

fn as_item(item: &str, is_valid: bool) -> Option<Value> {
    is_valid.then(|| item.into())
}

/// Felix takes the last word before `=` for the key, so it would read `br-1=x` as `1=x`.
fn pairs(text: &str) -> Option<Vec<(&str, &str)>> {
    let items = text.split(',').filter(|item| !item.is_empty());
    items.map(|item| item.trim_start().split_once('=').filter(|(key, _)| is_word(key, usize::MAX, "_"))).collect()
}

fn is_word(text: &str, longest: usize, others: &str) -> bool {
    (1..=longest).contains(&text.len()) && alphanumeric_or(text, others)
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "y" | "t" => Some(true),
        "false" | "0" | "no" | "n" | "f" => Some(false),
        _ => None,
    }
}

/// What Go's `strconv.ParseBool` takes, or nothing, which leaves the feature to be detected.
fn is_override(value: &str) -> bool {
    ["", "1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE"].contains(&value)
}

/// An integer as Go writes one, so `010` is eight.
pub(super) fn integer(text: &str) -> Option<i64> {
    let (sign, unsigned) =
        text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    if unsigned.starts_with('_') || unsigned.ends_with('_') || unsigned.contains("__") {
        return None;
    }
    let digits = unsigned.to_ascii_lowercase().replace('_', "");
    let prefixed = |(prefix, radix)| Some((digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix));
    let (digits, radix) =
        [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)].into_iter().find_map(prefixed).unwrap_or((&digits, 10));
    i64::from_str_radix(digits, radix).ok().filter(|_| alphanumeric_or(digits, "")).map(|value| sign * value)
}

/// The CRD's pattern for a time escapes its decimal point twice, so only whole milliseconds pass it.
fn time(seconds: f64) -> Option<Value> {
    (seconds.abs() <= MOST_SECONDS).then(|| match Duration::try_from_secs_f64(seconds) {
        Ok(time) if time.subsec_nanos() == 0 => format!("{}s", time.as_secs()).into(),
        Ok(time) if time.subsec_nanos() % 1_000_000 == 0 => format!("{}ms", time.as_millis()).into(),
        _ => Value::Null,
    })
}

fn is_dscp_name(text: &str) -> bool {
    matches!(
        text.to_ascii_uppercase().as_bytes(),
        b"DF" | b"EF" | [b'A', b'F', b'1'..=b'4', b'1'..=b'3'] | [b'C', b'S', b'0'..=b'6']
    )
}

/// An address or a range. Felix drops host bits.
fn is_net(text: &str) -> bool {
    let (address, prefix) = text.split_once('/').unwrap_or((text, "0"));
    let parts = address.parse::<IpAddr>().ok().zip(number(prefix, 10, 128));
    parts.is_some_and(|(address, prefix)| Cidr::containing(address, prefix as u8).is_ok())
}

fn is_bare_url(text: &str) -> bool {
    let authority = text.split_once("://").map_or("", |(_, rest)| rest.strip_suffix('/').unwrap_or(rest));
    Url::__parse(&text.to_ascii_lowercase()).is_ok() && !authority.contains(['/', '?', '#'])
}

fn is_interface_match(item: &str) -> bool {
    match item.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(pattern) => !pattern.contains(' ') && Pattern::__parse(pattern).is_ok(),
        None => is_word(item, 15, "_-"),
    }
}

fn port_range(text: &str) -> Option<Value> {
    let (first, last) = text.split_once(':').unwrap_or((text, text));
    (number(first, 10, 0xffff)? <= number(last, 10, 0xffff)?).then(|| text.into())
}

fn tables(text: &str, most: u32) -> Option<(u32, u32)> {
    let (min, max) = text.split_once('-')?;
    number(min, 10, most).zip(number(max, 10, most)).filter(|(min, max)| (1..=*max).contains(min))
}

fn failsafe_port(item: &str) -> Option<Value> {
    let (head, port) = item.rsplit_once(':').unwrap_or(("tcp", item));
    let (protocol, net) = head.split_once(':').unwrap_or((head, ""));
    let protocol = ["TCP", "UDP"].into_iter().find(|known| known.eq_ignore_ascii_case(protocol))?;
    let mut entry = json!({ "protocol": protocol, "port": number(port, 10, 0xffff)? });
    if !net.is_empty() {
        let bracketed = net.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        entry["net"] = bracketed.or((!net.contains(':')).then_some(net)).filter(|net| is_net(net))?.into();
    }
    Some(entry)
}
