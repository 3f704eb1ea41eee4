//! The changes that concern no one host: the cluster's settings, and what is applied to it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::migration::is_other_etcd;
use super::objects::{self, Fate};
use super::steps::{self, Pair, Statements, subject};
use super::{Change, Effect, hosts, operator};
use crate::calico::summary::Summary;
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::output::folder::Folder;
use crate::output::index::{self, Index, SetupStep};
use crate::output::stored::{self, Options};
use crate::rule::Error;
use crate::value::Name;

const UNRECORDED: Effect = Effect::DoesNotReach("what release 1.0.0 applied");

/// Settings whose change needs no migration. `documents` are the changes to the files and manifests that hold them.
pub(super) fn settings(old: &Summary, new: &Summary, documents: &[Change]) -> Vec<Change> {
    let restarts_node = |effect: &&Effect| match effect {
        Effect::Restarts(service) => *service == stored::CALICO_NODE,
        Effect::RestartsPods(workload) => workload.ends_with("/calico-node"),
        _ => false,
    };
    let restarts: Vec<_> = documents.iter().flat_map(Change::effects).filter(restarts_node).cloned().collect();
    let mut changes = Vec::new();
    let mut compare = |subject: &str, [old, new]: [Option<String>; 2], effects| {
        changes.extend((old != new).then(|| Change::new(subject, old, new, effects)));
    };
    let versions = [old, new].map(|side| side.calico.map(|version| format!("{version}\n")));
    compare("Calico version", versions, restarts.clone());
    if !is_other_etcd(old, new) {
        let members =
            [old, new].map(|side| (!side.etcd_members.is_empty()).then(|| side.etcd_members.join("\n") + "\n"));
        compare("etcd members", members, restarts);
    }
    if old.calico.is_some() {
        let mtus = [old, new].map(|side| side.pod_mtu.map(|mtu| format!("{mtu}\n")));
        compare("pod MTU", mtus, vec![Effect::RecreatePods]);
    }
    changes
}

/// The changes to downloads, Secrets and manifests.
pub(super) fn applied(folder: &Folder<Index>, plan: &Plan, new: &Index) -> Result<Vec<Change>, Error> {
    let pairs = steps::pairs(folder, plan, new, |_| true)?;
    let old_objects = || pairs.iter().flat_map(|pair| pair.earlier_objects());
    let judge = folder.record().map(|old| Judge {
        folder,
        plan,
        old,
        before: Statements::new(old_objects()),
        after: Statements::new(steps::planned(plan)),
        peering_labels: objects::peering_labels(old_objects().chain(steps::planned(plan))),
    });
    let mut changes = Vec::new();
    for pair in &pairs {
        let ([old_text, new_text], [before, after]) = (pair.texts.clone(), pair.steps.map(|step| step.map(subject)));
        if old_text != new_text {
            // With no earlier tree, nothing runs yet.
            let effects = judge.as_ref().map(|judge| judge.step(pair)).unwrap_or_default();
            changes.push(Change::new(after.or(before).unwrap_or_default(), old_text, new_text, effects));
        } else if let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) {
            changes.push(Change::new("manifest order", Some(before + "\n"), Some(after + "\n"), Vec::new()));
        }
    }
    Ok(changes)
}

/// Judges each object against its earlier self, in whichever manifest that was.
struct Judge<'a> {
    folder: &'a Folder<Index>,
    plan: &'a Plan,
    old: &'a Index,
    before: Statements<'a>,
    after: Statements<'a>,
    peering_labels: BTreeSet<String>,
}

impl<'a> Judge<'a> {
    fn step(&self, pair: &'a Pair<'_>) -> Vec<Effect> {
        match (pair.steps, &pair.old_objects) {
            ([Some(SetupStep::Secret { .. }), Some(SetupStep::Secret { name, .. })], _) => {
                let restarted = steps::planned(self.plan).filter(|object| mounts(object, name.as_str()));
                restarted.map(|object| Effect::RestartsPods(objects::workload(object))).collect()
            }
            ([Some(secret @ SetupStep::Secret { .. }), None], _) => {
                self.if_recorded(vec![Effect::Deletes(subject(secret))])
            }
            ([Some(_), Some(SetupStep::Remote { name, .. })], _) if self.runs_pods(name) => operator::restarts_all(),
            (_, None) => vec![Effect::AtOnce],
            (_, Some(old_objects)) => {
                let own = Statements::new(pair.new_objects.iter());
                let dropped = old_objects.iter().filter(|old| own.of(old).is_empty());
                pair.new_objects.iter().chain(dropped).flat_map(|object| self.object(object)).collect()
            }
        }
    }

    fn runs_pods(&self, download: &Name) -> bool {
        self.plan.remotes().iter().any(|remote| remote.name == *download && remote.workload.is_some())
    }

    /// A roll-out takes away only what it has marked as its own.
    fn if_recorded(&self, effects: Vec<Effect>) -> Vec<Effect> {
        if self.old.is_of_first_release() { vec![UNRECORDED] } else { effects }
    }

    fn object(&self, object: &'a Object) -> Vec<Effect> {
        let statements = [self.before.of(object), self.after.of(object)];
        let (sides, fate) = (statements.map(|side| side.first().copied()), objects::fate(object));
        match (sides, fate) {
            _ if statements[0] == statements[1] => return Vec::new(),
            ([Some(_), Some(_)], _) | (_, Fate::LosesFields) => {}
            ([None, _], _) => return objects::created(object),
            (_, Fate::Deleted | Fate::Drained) => return self.if_recorded(objects::deleted(object)),
            (_, Fate::Stays) => return Vec::new(),
        }
        let [mut old, new] = statements.map(objects::fields);
        if object.kind() == "Node" {
            let is_planned = self.plan.cluster().position(object.name()).is_some();
            match object.name().parse().ok().and_then(|name| self.old.host(&name)) {
                // The Node of a host that has left keeps its fields until that host is retired.
                _ if !is_planned && sides[1].is_none() => return Vec::new(),
                Some(host) => self.add_stored_as_number(host, &mut old, &new),
                // Nothing runs yet on a new host.
                None if is_planned => return Vec::new(),
                None => {}
            }
        }
        let mut effects = Vec::new();
        if self.old.is_of_first_release() && fate.is_merged() {
            effects.extend(objects::drops_fields(object.kind(), [&old, &new]).then_some(UNRECORDED));
            old.retain(|pointer, _| new.contains_key(pointer));
        }
        effects.extend(objects::changed(object, sides, [&old, &new], &self.peering_labels));
        effects
    }

    /// calico-node stores its variable `AS` on its Node, so stating that number there changes nothing.
    fn add_stored_as_number(&self, host: &index::Host, old: &mut Options, new: &Options) {
        let pointers = ["/spec/bgp/asNumber", "/metadata/annotations/projectcalico.org~1ASNumber"];
        for (pointer, stated) in pointers.into_iter().filter_map(|pointer| Some((pointer, new.get(pointer)?))) {
            let number = stated.as_u64().or_else(|| stated.as_str()?.parse().ok());
            let of_unit = || hosts::as_number_of_unit(&mut self.folder.cursor(), self.old, host);
            if !old.contains_key(pointer) && of_unit().is_some_and(|stored| Some(stored.get().into()) == number) {
                old.insert(pointer.to_owned(), stated.clone());
            }
        }
    }
}

fn mounts(object: &Object, secret: &str) -> bool {
    let volumes = object.data().get::<Vec<Value>>("/spec/template/spec/volumes").unwrap_or_default();
    volumes.iter().any(|volume| volume["secret"]["secretName"] == secret)
}
