//! Decides which files are ours, and so what a write may replace and remove.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use super::comparison::{Cursor, Difference, Found, Place};
use super::{Digest, Record, failed};
use crate::rule::Error;
use crate::tree::report::{Drift, DriftKind};

/// The files that the record and the pending records name, by path.
pub(super) struct Claims(Vec<Claim>);

struct Claim {
    path: String,
    digest: Digest,
    /// A pending file may never have been written, so only its bytes prove it ours.
    is_pending: bool,
}

/// What it takes to make a folder hold the plan.
#[derive(Default)]
pub(super) struct Work {
    pub drift: Vec<Drift>,
    /// Paths that are no longer planned and may be gone already, but whose directories may not be.
    pub vacated: Vec<String>,
    /// Files that are no longer planned, and hold someone's edits.
    pub kept: Vec<String>,
}

impl Claims {
    pub fn new<R: Record>(record: Option<&R>, pending: &[R]) -> Self {
        let records = record.map(|record| (record, false)).into_iter().chain(pending.iter().map(|each| (each, true)));
        let claims = records.flat_map(|(record, is_pending)| {
            record.files().map(move |(path, digest)| Claim { path, digest, is_pending })
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by(|a, b| a.path.cmp(&b.path));
        Self(claims)
    }

    fn on(&self, path: &str) -> &[Claim] {
        let rest = &self.0[self.0.partition_point(|claim| claim.path.as_str() < path)..];
        &rest[..rest.iter().take_while(|claim| claim.path == path).count()]
    }

    pub fn settle(&self, root: &Path, found: Found, planned: &impl Record) -> Result<Work, Error> {
        let mut work = self.unplanned(root, planned)?;
        let leaving: HashSet<_> = work.drift.iter().map(|drift| drift.path.clone()).collect();
        let mut foreign = BTreeSet::new();
        for (path, difference) in found.differences {
            let kind = match difference {
                Difference::Missing => DriftKind::Missing,
                Difference::Mode => DriftKind::Mode,
                Difference::Text(digest) => match self.on(&path) {
                    claims if claims.iter().any(|claim| claim.digest == *digest) => DriftKind::Outdated,
                    claims if claims.iter().any(|claim| !claim.is_pending) => DriftKind::Edited,
                    _ => DriftKind::Foreign,
                },
                // A file of ours may become a directory, and the reverse.
                Difference::Blocked(end) if is_leaving(root, &path[..end], &leaving, &work.vacated)? => {
                    DriftKind::Missing
                }
                Difference::Blocked(end) => {
                    foreign.insert(path[..end].to_owned());
                    continue;
                }
            };
            work.drift.push(Drift { path, kind });
        }
        work.drift.extend(foreign.into_iter().map(|path| Drift { path, kind: DriftKind::Foreign }));
        Ok(work)
    }

    fn unplanned(&self, root: &Path, planned: &impl Record) -> Result<Work, Error> {
        let mut work = Work::default();
        if self.0.is_empty() {
            return Ok(work);
        }
        let planned: HashSet<_> = planned.files().map(|(path, _)| path).collect();
        let mut cursor = Cursor::new(root);
        for claims in self.0.chunk_by(|a, b| a.path == b.path).filter(|claims| !planned.contains(&claims[0].path)) {
            let path = claims[0].path.clone();
            match cursor.look(&path)? {
                Place::Blocked(_) => {}
                Place::Nothing => work.vacated.push(path),
                Place::File => {
                    let digest = cursor.digest()?;
                    if claims.iter().any(|claim| claim.digest == digest) {
                        work.drift.push(Drift { path: path.clone(), kind: DriftKind::Unplanned });
                        work.vacated.push(path);
                    } else if claims.iter().any(|claim| !claim.is_pending) {
                        work.kept.push(path);
                    }
                }
            }
        }
        Ok(work)
    }
}

/// Whether `path` is gone once the `leaving` files, and the directories that `vacated` leaves empty, are removed.
fn is_leaving(root: &Path, path: &str, leaving: &HashSet<String>, vacated: &[String]) -> Result<bool, Error> {
    let (full, prefix) = (root.join(path), format!("{path}/"));
    let first_below = vacated.get(vacated.partition_point(|vacated| *vacated < prefix));
    // `vacated` has no path that leads through a link.
    if !first_below.is_some_and(|below| below.starts_with(&prefix)) || !full.is_dir() {
        return Ok(leaving.contains(path));
    }
    for entry in fs::read_dir(&full).map_err(failed("read", &full))? {
        let name = entry.map_err(failed("read", &full))?.file_name();
        if !is_leaving(root, &format!("{prefix}{}", name.display()), leaving, vacated)? {
            return Ok(false);
        }
    }
    Ok(true)
}
