//! Puts a host's name and addresses into files that were rendered once, for a stand-in.
//!
//! These values have grammars that no writer escapes, so the bytes equal those of planning the host
//! itself. [`cut`] proves that on one real host, and gives up if a user's text resembles the stand-in.

use std::borrow::Cow;
use std::fmt::Write;
use std::net::IpAddr;

use super::batch::Run;
use crate::model::{Document, Host};
use crate::value::Family;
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
pub(super) struct Stencil {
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

/// The stencils of the stand-in's files, if they give back exactly the files of the `real` run on `host`.
pub(super) fn cut(model: &Run, real: &Run, host: &Host) -> Option<Vec<Stencil>> {
    let stand_in = stand_in(host);
    let marks = SLOTS.map(|slot| {
        let mut mark = String::new();
        slot.write(&stand_in, &mut mark);
        (mark, slot)
    });
    let marks: Vec<_> = marks.iter().filter(|(mark, _)| !mark.is_empty()).collect();
    if real.texts.iter().any(|text| marks.iter().any(|(mark, _)| text.contains(mark))) {
        return None;
    }
    let mut stencils = Vec::new();
    for (file, mut rest) in model.plan.files().iter().zip(model.texts.iter().map(String::as_str)) {
        let mut stencil = Stencil { text: String::new(), holes: Vec::new() };
        while let Some((at, mark, slot)) =
            marks.iter().filter_map(|(mark, slot)| Some((rest.find(mark)?, mark, *slot))).min_by_key(|found| found.0)
        {
            stencil.text.push_str(&rest[..at]);
            // YAML quotes `no` and not `w1`, so there only a name inside a path is the same for all hosts.
            let is_in_path =
                slot == Slot::Name && stencil.text.rsplit('\n').next().is_some_and(|line| line.contains(": /"));
            if matches!(file.document(), Document::Yaml(_) | Document::Manifest(_)) && !is_in_path {
                return None;
            }
            stencil.holes.push((stencil.text.len(), slot));
            rest = &rest[at + mark.len()..];
        }
        stencil.text.push_str(rest);
        stencils.push(stencil);
    }
    (fill(&stencils, host) == real.texts).then_some(stencils)
}

pub(super) fn fill<'a>(stencils: &'a [Stencil], host: &Host) -> Vec<Cow<'a, str>> {
    let fill = |stencil: &'a Stencil| {
        if stencil.holes.is_empty() {
            return Cow::Borrowed(stencil.text.as_str());
        }
        let mut out = String::with_capacity(stencil.text.len() + 32 * stencil.holes.len());
        let mut done = 0;
        for (at, slot) in &stencil.holes {
            out.push_str(&stencil.text[done..*at]);
            slot.write(host, &mut out);
            done = *at;
        }
        Cow::Owned(out + &stencil.text[done..])
    };
    stencils.iter().map(fill).collect()
}
