//! What every typed part of policy publishes: its object, and what that relies on.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::group::Group;
use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION, needs};
use crate::calico::kinds::{API_VERSION, drop_unset};
use crate::calico::release::Feature;
use crate::format::kubernetes::Object;
use crate::rule::Clause;
use crate::value::{Label, Name};

/// The clauses of a component that every line from Calico 3.24 has.
pub(super) const CURRENT: &[Clause] = &[HAS_VERSION, HAS_DATASTORE, needs(Feature::CHECKED_CRDS)];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Declared {
    pub object: Object,
    pub groups: Vec<Group>,
}

/// An object's metadata.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    pub name: String,
    pub namespace: Option<Name>,
    pub labels: BTreeMap<String, String>,
}

impl Header {
    pub(crate) fn new(name: impl ToString, namespace: Option<Name>) -> Self {
        Self { name: name.to_string(), namespace, labels: BTreeMap::new() }
    }

    pub(crate) fn add_label(&mut self, label: &Label) {
        self.labels.insert(label.key().to_owned(), label.value().to_owned());
    }

    /// The object of one of Calico's kinds.
    pub(crate) fn declare(&self, kind: &str, spec: &impl Serialize) -> Declared {
        self.declare_in(API_VERSION, kind, spec)
    }

    pub(super) fn declare_in(&self, api_version: &str, kind: &str, spec: &impl Serialize) -> Declared {
        let labels = Some(&self.labels).filter(|labels| !labels.is_empty());
        let mut body = json!({ "metadata": { "labels": labels }, "spec": spec });
        drop_unset(&mut body);
        let object = Object::build(api_version, kind, &self.name, self.namespace.as_ref(), body);
        Declared { object, groups: Vec::new() }
    }
}
