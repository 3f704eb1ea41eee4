//! The ConfigMap in which roll-outs keep their record of a cluster. It is a stored format, and the roll-out's
//! `record.py` writes it.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::baseline::Baseline;
use super::guarded::Installer;
use super::objects::State;
use super::outline::StoredHost;
use crate::calico::common::order::NAMESPACE;
use crate::calico::kinds::others::NODE_DAEMON_SET;
use crate::format::kubernetes::{ObjectId, group_of};

pub(crate) const NAME: &str = "calico-dsl-record";
/// The ConfigMap beside it, which one roll-out holds at a time.
pub(crate) const LEASE: &str = "calico-dsl-lease";

#[derive(Default)]
pub(crate) struct Record {
    /// What roll-outs have applied and not yet taken away, in order. Release 1.1.0 kept no whole list.
    applied: Option<Vec<Run>>,
    /// That of the last roll-out that came to its end.
    pub baseline: Option<Baseline>,
    /// A key that is there and cannot be read.
    pub damage: Option<&'static str>,
}

/// Objects that follow each other, and differ only in their names.
#[derive(Deserialize)]
struct Run {
    api_version: String,
    kind: String,
    namespace: String,
    names: Vec<String>,
}

impl Record {
    /// An empty one if the state has none.
    pub(crate) fn of(state: &State) -> Self {
        let data = state.find("", "ConfigMap", NAMESPACE.as_str(), NAME).and_then(|map| map.data().get("/data"));
        let (data, mut record) = (data.unwrap_or_default(), Self::default());
        // Of a baseline, the list of release 1.1.0 tells only that the DaemonSet was ours.
        let listed: Vec<Value> = record.read(&data, "objects").unwrap_or_default();
        let had_daemon_set = listed.iter().any(|object| NODE_DAEMON_SET.covers(ObjectId::of_json(object)));
        let upgraded =
            had_daemon_set.then(|| Baseline { installer: Some(Installer::DaemonSet), ..Baseline::default() });
        let hosts = record.read::<Vec<StoredHost>>(&data, "hosts").into_iter().flatten().map(Into::into).collect();
        record.baseline = record.read(&data, "baseline").or(upgraded).map(|baseline| Baseline { hosts, ..baseline });
        record.applied = record.read(&data, "applied");
        record
    }

    fn read<T: DeserializeOwned>(&mut self, data: &Value, key: &'static str) -> Option<T> {
        serde_json::from_str(data[key].as_str()?).inspect_err(|_| self.damage = Some(key)).ok()?
    }

    /// The record of `old`, with only those objects that the `planned` state may take away.
    pub(crate) fn for_plan(old: &State, planned: &State) -> Self {
        let record = Self::of(old);
        if planned.disowns(old, record.baseline.as_ref()) {
            Self { applied: Some(Vec::new()), ..record }
        } else {
            record
        }
    }

    /// The objects that it lists, in order. `None` if only their stamps tell which are ours.
    pub(crate) fn applied(&self) -> Option<impl Iterator<Item = ObjectId<'_>>> {
        Some(self.applied.as_ref()?.iter().flat_map(|Run { api_version, kind, namespace, names }| {
            names.iter().map(|name| ObjectId::new(group_of(api_version), kind, namespace, name))
        }))
    }
}
