//! Turns JSON into events: one value, or several one after the other.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::Collection;
use super::lines::CountedLines;

pub(crate) enum Event<'a> {
    /// A string, or a map's key.
    Text(&'a str),
    /// Null, a boolean or a number.
    Literal(Value),
    Start(Collection),
    End,
}

/// Why reading stopped.
pub(crate) enum Stop<E> {
    /// The text is not JSON. Every type is accepted, so the message is about syntax and quotes no value.
    Malformed(serde_json::Error),
    /// The caller refused an event.
    Refused(E),
}

/// Gives `take` each event and its line.
pub(crate) fn read<E>(text: &str, mut take: impl FnMut(Event<'_>, u32) -> Result<(), E>) -> Result<(), Stop<E>> {
    let line = Cell::new(1);
    let mut json = serde_json::Deserializer::from_reader(CountedLines::new(text, &line));
    let mut events = Events { take: &mut take, line: &line, refusal: None };
    while json.end().is_err() {
        if let Err(error) = (&mut events).deserialize(&mut json) {
            return Err(events.refusal.map_or(Stop::Malformed(error), Stop::Refused));
        }
    }
    Ok(())
}

struct Events<'a, R> {
    take: &'a mut dyn FnMut(Event<'_>, u32) -> Result<(), R>,
    line: &'a Cell<u32>,
    /// Why reading was stopped, which serde's error cannot carry.
    refusal: Option<R>,
}

impl<R> Events<'_, R> {
    fn send<E: de::Error>(&mut self, event: Event<'_>) -> Result<(), E> {
        (self.take)(event, self.line.get()).map_err(|refusal| {
            self.refusal = Some(refusal);
            E::custom("stopped")
        })
    }
}

impl<'de, R> DeserializeSeed<'de> for &mut Events<'_, R> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, R> Visitor<'de> for &mut Events<'_, R> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.send(Event::Literal(Value::Null))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.send(Event::Literal(value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.send(Event::Literal(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.send(Event::Literal(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.send(Event::Literal(value.into()))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        self.send(Event::Text(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.send(Event::Start(Collection::List))?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.send(Event::End)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.send(Event::Start(Collection::Map))?;
        while fields.next_key_seed(&mut *self)?.is_some() {
            fields.next_value_seed(&mut *self)?;
        }
        self.send(Event::End)
    }
}
