//! Reads a dump in JSON: one value, or several one after the other.

use serde_json::{Map, Value};

use super::builder::{Builder, Built};
use super::problem::{DAMAGED, Fault};
use crate::format::read::Collection;
use crate::format::read::json::{self, Event, Stop};

pub(super) fn read(builder: &mut Builder<'_>, text: &str) -> Result<(), Fault> {
    let outcome = json::read(text, |event, line| match event {
        Event::Text(text) => builder.add(Built::scalar(text.into()), line),
        Event::Literal(value) => builder.add(Built::scalar(value), line),
        Event::Start(Collection::List) => builder.start(Value::Array(Vec::new()), line),
        Event::Start(Collection::Map) => builder.start(Map::new().into(), line),
        Event::End => builder.end().map_or(Ok(()), |(built, line)| builder.add(built, line)),
    });
    outcome.map_err(|stop| match stop {
        Stop::Malformed(error) => Fault::new(&DAMAGED, error.line() as u32, error),
        Stop::Refused(fault) => fault,
    })
}
