//! The objects of a cluster, and the ways to find one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::baseline::Baseline;
use super::keyed::json;
use crate::calico::common::claims::RunsElsewhere;
use crate::calico::kinds::Kind;
use crate::calico::kinds::installation::InstallationSpec;
use crate::calico::rollout::{initial_fields, label_keys};
use crate::format::kubernetes::{Object, ObjectId};
use crate::format::{FieldPath, merge};
use crate::model::Plan;
use crate::rule::{Diagnostic, Origin};

/// The objects that a cluster holds, or is to hold.
pub(crate) struct State {
    /// By identity.
    entries: Vec<Entry>,
    /// For a dump, the groups and kinds of its typed lists, such as `IPPoolList`. A plan or a tree knows every kind.
    listed: Option<BTreeSet<(String, String)>>,
    /// The hosts of a plan or a tree, each with the keys of the labels that it declares.
    hosts: BTreeMap<String, Vec<String>>,
    /// The program of a plan.
    owner: Option<String>,
    /// Whether a plan leaves the installation to another tool.
    is_elsewhere: bool,
}

pub(crate) struct Entry {
    pub object: Object,
    pub source: Source,
}

#[derive(Clone)]
pub(crate) enum Source {
    Dump(Origin),
    Manifest(Statement),
}

/// How a manifest states an object.
#[derive(Clone, Default)]
pub(crate) struct Statement {
    /// The place of the manifest in the order, and of the object in it.
    pub place: (usize, usize),
    /// The fields that are set only when the object is created.
    pub initial: Arc<[FieldPath]>,
    /// Whether it follows from Calico's components, and is not a user's own.
    pub is_calicos: bool,
    /// Whether the roll-out that applies it marks it as ours. Only then does a later one take anything away.
    pub is_recorded: bool,
}

impl Entry {
    pub(crate) fn id(&self) -> ObjectId<'_> {
        self.object.id()
    }

    pub(crate) fn statement(&self) -> Option<&Statement> {
        match &self.source {
            Source::Manifest(statement) => Some(statement),
            Source::Dump(_) => None,
        }
    }

    /// Calico's manifests and a user's may each state some fields of one Node. The first gets those of both.
    fn join(&mut self, later: &Self) {
        let (mut fields, more) = (json(&self.object), json(&later.object));
        if let Source::Manifest(Statement { initial, .. }) = &mut self.source {
            *initial = initial.iter().filter(|path| path.get(&more).is_null()).cloned().collect();
        }
        merge(&mut fields, more);
        self.object = Object::from_json(fields);
    }
}

impl State {
    pub(crate) fn of_plan(plan: &Plan) -> Self {
        let mut objects = Vec::new();
        for (number, manifest) in plan.manifests().iter().enumerate() {
            let initial = initial_fields(plan.cluster(), manifest);
            let initial = initial.iter().map(|pointer| FieldPath::of_pointer(pointer)).collect();
            let shared = Statement { place: (0, 0), initial, is_calicos: manifest.is_calicos(), is_recorded: true };
            let stated =
                |(at, object): (_, &Object)| (object.clone(), Statement { place: (number, at), ..shared.clone() });
            objects.extend(manifest.objects().iter().enumerate().map(stated));
        }
        let keys = |at| label_keys(plan.cluster(), at).into_iter().map(str::to_owned).collect();
        let hosts = plan.hosts().enumerate().map(|(at, it)| (it.name().to_string(), keys(at))).collect();
        let (owner, is_elsewhere) = (plan.cluster().attribute.owner(), RunsElsewhere::is_so(plan.cluster()));
        Self { owner, is_elsewhere, ..Self::of_statements(objects, hosts) }
    }

    /// Whether what earlier roll-outs have applied to `old` is not this plan's to take away: another program has applied
    /// it, or it is an installation that goes to another tool.
    pub(super) fn disowns(&self, old: &Self, recorded: Option<&Baseline>) -> bool {
        let owners = recorded.and_then(|it| it.owner.as_ref()).zip(self.owner.as_ref());
        let is_installed = |it: &Entry| {
            it.statement().is_some() && (it.id().name == "calico-node" || InstallationSpec::is_kind_of(&it.object))
        };
        let was_ours = || recorded.map_or_else(|| old.entries.iter().any(is_installed), |it| it.keeper.is_none());
        owners.is_some_and(|(recorded, own)| recorded != own) || (self.is_elsewhere && was_ours())
    }

    /// `objects` are in the order in which they are applied.
    pub(crate) fn of_statements(objects: Vec<(Object, Statement)>, hosts: BTreeMap<String, Vec<String>>) -> Self {
        let mut stated: Vec<_> =
            objects.into_iter().map(|(object, it)| Entry { object, source: Source::Manifest(it) }).collect();
        stated.sort_by(|one, other| one.id().cmp(&other.id()));
        let mut entries = Vec::<Entry>::with_capacity(stated.len());
        for entry in stated {
            match entries.last_mut().filter(|last| is_same(last, &entry)) {
                Some(first) => first.join(&entry),
                None => entries.push(entry),
            }
        }
        Self { entries, listed: None, hosts, owner: None, is_elsewhere: false }
    }

    /// Of two objects with one kind and name, the one that was read later stays.
    pub(crate) fn of_dump(objects: Vec<(Object, Origin)>, listed: BTreeSet<(String, String)>) -> Self {
        let mut entries: Vec<_> =
            objects.into_iter().rev().map(|(object, origin)| Entry { object, source: Source::Dump(origin) }).collect();
        entries.sort_by(|one, other| (one.id(), one.object.name()).cmp(&(other.id(), other.object.name())));
        entries.dedup_by(|one, other| is_same(one, other));
        entries.shrink_to_fit();
        Self { entries, listed: Some(listed), hosts: BTreeMap::new(), owner: None, is_elsewhere: false }
    }

    /// The same state with each object changed, but for its identity.
    pub(crate) fn map(&self, mut change: impl FnMut(&Object) -> Object) -> Self {
        let entries = self.entries.iter().map(|it| Entry { object: change(&it.object), source: it.source.clone() });
        Self {
            entries: entries.collect(),
            listed: self.listed.clone(),
            hosts: self.hosts.clone(),
            owner: self.owner.clone(),
            is_elsewhere: self.is_elsewhere,
        }
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Every object, by API group, kind, namespace and name.
    pub(crate) fn objects(&self) -> impl ExactSizeIterator<Item = &Object> {
        self.entries.iter().map(|entry| &entry.object)
    }

    /// The objects of one kind, by namespace and name. The core group is `""`.
    pub(crate) fn of_kind<'a>(
        &'a self,
        group: &str,
        kind: &str,
    ) -> impl ExactSizeIterator<Item = &'a Object> + use<'a> {
        let start = self.entries.partition_point(|it| (it.id().group, it.id().kind) < (group, kind));
        let end = self.entries.partition_point(|it| (it.id().group, it.id().kind) <= (group, kind));
        self.entries[start..end].iter().map(|entry| &entry.object)
    }

    pub(crate) fn entry(&self, id: ObjectId<'_>) -> Option<&Entry> {
        self.entries.get(self.entries.partition_point(|it| it.id() < id)).filter(|it| it.id() == id)
    }

    /// One object. For a kind without namespaces, the namespace is `""`.
    pub(crate) fn find(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Option<&Object> {
        self.entry(ObjectId::new(group, kind, namespace, name)).map(|entry| &entry.object)
    }

    /// Whether it tells which objects of that kind exist. A dump does if it has one, or an empty list of that kind.
    pub(crate) fn mentions(&self, group: &str, kind: &str) -> bool {
        let is_listed = |listed: &BTreeSet<_>| listed.contains(&(group.to_owned(), kind.to_owned()));
        self.of_kind(group, kind).len() > 0 || self.listed.as_ref().is_none_or(is_listed)
    }

    /// The groups and kinds of a dump's typed lists.
    #[cfg(feature = "cli")]
    pub(crate) fn listed(&self) -> impl Iterator<Item = &(String, String)> {
        self.listed.iter().flatten()
    }

    pub(crate) fn hosts(&self) -> &BTreeMap<String, Vec<String>> {
        &self.hosts
    }

    /// Gives a finding the file and the line of one of a dump's objects.
    pub(crate) fn locate(&self, object: &Object, finding: Diagnostic) -> Diagnostic {
        match self.entry(object.id()).map(|entry| &entry.source) {
            Some(Source::Dump(origin)) => finding.at(origin.clone()),
            _ => finding,
        }
    }
}

/// Since Calico 3.32, the policies `default.a` and `a` can both exist.
fn is_same(one: &Entry, other: &Entry) -> bool {
    one.id() == other.id() && one.object.name() == other.object.name()
}
