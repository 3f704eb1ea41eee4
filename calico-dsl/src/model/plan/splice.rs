//! Puts a host's name and addresses into files that were rendered once, for a stand-in.
//!
//! These values have grammars that no writer escapes, so the bytes equal those of planning the host
//! itself, as long as no component decides anything by them. Two things guard that. A host whose value also
//! occurs among the fixed values could clash with one, so it is planned alone. And the result is compared with
//! real runs, which also catches a user's text that resembles the stand-in.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::net::IpAddr;

use super::run::Run;
use crate::model::{Document, Host};
use crate::value::{AbsolutePath, Family};
use crate::{ip, name};

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Name,
    Address(Family),
    AsNumber,
    RouterId,
}

const SLOTS: [Slot; 5] =
    [Slot::Name, Slot::Address(Family::V4), Slot::Address(Family::V6), Slot::AsNumber, Slot::RouterId];

impl Slot {
    fn write(self, host: &Host, out: &mut String) {
        let _ = match self {
            Self::Name => out.write_str(host.name().as_str()),
            Self::Address(family) => host.address_of(family).map_or(Ok(()), |address| write!(out, "{address}")),
            Self::AsNumber => host.as_number().map_or(Ok(()), |number| write!(out, "{number}")),
            Self::RouterId => host.router_id().map_or(Ok(()), |id| write!(out, "{id}")),
        };
    }
}

/// A file's text, with the places where a host's values go.
struct Stencil {
    text: String,
    holes: Vec<(usize, Slot)>,
}

/// A host of the same shape, with values that are easy to find again.
pub(super) fn stand_in(like: &Host) -> Host {
    const ADDRESSES: [IpAddr; 2] = [ip!("251.252.253.254"), ip!("3fff:7e57:51ce:a11e:5107:f111:7e57:d0e5")];
    let mut host = like.clone().with_name(name!("stand-in-7e5751ce.invalid"));
    for address in ADDRESSES.into_iter().filter(|address| like.address_of(Family::of(*address)).is_some()) {
        host = host.with_address(address);
    }
    if like.as_number().is_some() {
        host = host.with_as_number(4_294_751_263);
    }
    if like.router_id().is_some() { host.with_router_id(ip!("247.248.249.250")) } else { host }
}

/// All files of a stand-in.
pub(super) struct Stencils {
    /// By path.
    files: Vec<(AbsolutePath, Stencil)>,
    /// The stand-in's values.
    marks: Vec<(String, Slot)>,
    /// Each word of the stand-in's plan that could hold a name or an address, once, with spaces between.
    fixed_words: String,
}

impl Stencils {
    /// Cuts the values of `stand_in` out of its `model` run.
    pub(super) fn cut(model: &Run<'_>, stand_in: &Host) -> Option<Self> {
        let marks = SLOTS.map(|slot| {
            let mut mark = String::new();
            slot.write(stand_in, &mut mark);
            (mark, slot)
        });
        let marks: Vec<_> = marks.into_iter().filter(|(mark, _)| !mark.is_empty()).collect();
        let files = model.plan.files().iter().zip(&model.texts);
        let files = files.map(|(file, text)| Some((file.path().clone(), Stencil::cut(file.document(), text, &marks)?)));
        let files = files.collect::<Option<_>>()?;

        let texts = model.texts.iter().map(Cow::as_ref).chain(model.plan.paths().map(AbsolutePath::as_str));
        let is_break = |c: char| !(c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '.' | ':'));
        let words: BTreeSet<_> = texts.flat_map(|text| text.split(is_break)).collect();
        let words = Vec::from_iter(words).join(" ");
        let fixed_words = marks.iter().fold(words, |words, (mark, _)| words.replace(mark, " "));
        Some(Self { files, marks, fixed_words })
    }

    /// Whether the host's name or one of its addresses occurs in what is the same for all hosts.
    pub(super) fn mention(&self, host: &Host) -> bool {
        self.fixed_words.contains(host.name().as_str())
            || host.addresses().any(|address| self.fixed_words.contains(&address.to_string()))
    }

    /// Whether a real host's text has a value of the stand-in's, which would then pass for a hole.
    pub(super) fn has_mark(&self, text: &str) -> bool {
        self.marks.iter().any(|(mark, _)| text.contains(mark))
    }

    /// The host's text of the file at that path, if the stand-in has one.
    pub(super) fn fill(&self, path: &AbsolutePath, host: &Host) -> Option<Cow<'_, str>> {
        self.files.iter().find(|(own, _)| own == path).map(|(_, stencil)| stencil.fill(host))
    }

    pub(super) fn fill_all(&self, host: &Host) -> Vec<Cow<'_, str>> {
        self.files.iter().map(|(_, stencil)| stencil.fill(host)).collect()
    }
}

impl Stencil {
    fn cut(document: &Document, mut rest: &str, marks: &[(String, Slot)]) -> Option<Self> {
        let mut stencil = Self { text: String::new(), holes: Vec::new() };
        while let Some((at, mark, slot)) =
            marks.iter().filter_map(|(mark, slot)| Some((rest.find(mark)?, mark, *slot))).min_by_key(|found| found.0)
        {
            stencil.text.push_str(&rest[..at]);
            // YAML quotes `no` and not `w1`, so there only a name inside a path is the same for all hosts.
            let is_in_path =
                slot == Slot::Name && stencil.text.rsplit('\n').next().is_some_and(|line| line.contains(": /"));
            if matches!(document, Document::Yaml(_) | Document::Manifest(_)) && !is_in_path {
                return None;
            }
            stencil.holes.push((stencil.text.len(), slot));
            rest = &rest[at + mark.len()..];
        }
        stencil.text.push_str(rest);
        Some(stencil)
    }

    fn fill(&self, host: &Host) -> Cow<'_, str> {
        if self.holes.is_empty() {
            return Cow::Borrowed(&self.text);
        }
        let mut out = String::with_capacity(self.text.len() + 32 * self.holes.len());
        let mut done = 0;
        for (at, slot) in &self.holes {
            out.push_str(&self.text[done..*at]);
            slot.write(host, &mut out);
            done = *at;
        }
        Cow::Owned(out + &self.text[done..])
    }
}
