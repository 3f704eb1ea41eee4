//! The labels and annotations by which Argo CD, Flux and `kubectl apply --prune` know when an object comes and goes.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::respelling::respell;
use super::wave::Wave;
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::kinds::Kind;
use crate::calico::kinds::info::{KindInfo, Rank, Removal};
use crate::calico::kinds::policy::TierSpec;
use crate::calico::policy::sync::{Role, SyncedPolicy};
use crate::format::kubernetes::{CALICO, Object, ObjectId};
use crate::format::{merge, without_unset};
use crate::model::{Manifest, Plan};
use crate::rule::Error;
use crate::state::keeper::{MANAGED_BY, PART_OF, remove_marks_of_sync};
use crate::state::keyed::json;

pub(super) const WAVE: &str = "argocd.argoproj.io/sync-wave";
const OPTIONS: &str = "argocd.argoproj.io/sync-options";
const PRUNABLE: &str = "calico-dsl/prunable";
/// The annotation by which Flux takes an object before the rest of its folder, and removes it after.
pub(super) const STAGE: &str = "calico-dsl/stage";
/// Its values: for tiers, sets, filters and reservations; and for peers and the policies that allow.
pub(super) const STAGES: [&str; 2] = ["named", "allowing"];
/// So many of a folder's first waves come before that of any manifest.
const TIER_WAVES: u16 = 100;

/// A kept object is never pruned. Any other goes only once its successor is there, unless it `goes_early`.
pub(super) fn of_pruning(number: u16, is_kept: bool, goes_early: bool, more_options: &[&str]) -> Value {
    let pruning: &[&str] = match (is_kept, goes_early) {
        (true, _) => &["Prune=false", "Delete=false"],
        (false, true) => &[],
        (false, false) => &["PruneLast=true"],
    };
    let annotations = without_unset(json!({
        WAVE: number.to_string(),
        OPTIONS: ([pruning, more_options].concat().join(",")),
        "kustomize.toolkit.fluxcd.io/prune": is_kept.then_some("disabled"),
    }));
    let labels = (!is_kept).then(|| json!({ PRUNABLE: "true" }));
    json!({ "metadata": without_unset(json!({ "annotations": annotations, "labels": labels })) })
}

/// The common labels. A kustomization's own `labels` could spare no object.
pub(super) fn of_origin(wave: Wave) -> Value {
    let labels =
        without_unset(json!({ MANAGED_BY.0: MANAGED_BY.1, PART_OF.0: (wave != Wave::Own).then_some(PART_OF.1) }));
    json!({ "metadata": { "labels": labels } })
}

/// The object without the marks that an export has added.
pub(super) fn without(object: Object) -> Object {
    let mut whole = json(&object);
    remove_marks_of_sync(&mut whole);
    Object::from_json(whole)
}

pub(super) struct Marks<'a> {
    policy: &'a SyncedPolicy,
    /// Of the policies that keep a lifeline, the last in Flux's order: by group, kind, namespace and name.
    last_keeper: Option<ObjectId<'a>>,
    /// Each tier's place among the tiers.
    tiers: HashMap<ObjectId<'a>, u16>,
}

impl<'a> Marks<'a> {
    pub fn new(plan: &'a Plan, policy: &'a SyncedPolicy) -> Self {
        let ids = |is_wanted: &dyn Fn(&Object) -> bool| {
            Vec::from_iter(
                plan.manifests().iter().flat_map(Manifest::objects).filter(|it| is_wanted(it)).map(Object::id),
            )
        };
        let last_keeper = ids(&|it| policy.role(it) == Some(Role::Keeps)).into_iter().max();
        let tiers = ids(&|it| TierSpec::INFO.covers(it.id())).into_iter().zip((0..TIER_WAVES).cycle()).collect();
        Self { policy, last_keeper, tiers }
    }

    /// The manifest with the marks on all its objects.
    pub fn on(&self, wave: Wave, manifest: &Manifest) -> Result<Manifest, Error> {
        let objects = manifest.objects().iter().map(|object| self.marked(wave, manifest, object));
        Ok(manifest.with_objects(objects.collect::<Result<_, _>>()?))
    }

    fn marked(&self, wave: Wave, manifest: &Manifest, object: &Object) -> Result<Object, Error> {
        let (info, role) = (KindInfo::of(object.id()), self.policy.role(object).filter(|_| manifest.is_calicos()));
        // Argo CD would sort Calico's kinds by name. It knows the order of Kubernetes' own.
        let rank = if object.id().group == CALICO { info.rank } else { Rank::Named };
        let place =
            role.map_or(rank as u16, |role| (role as u16).max(if rank == Rank::Last { rank as u16 } else { 0 }));
        // Calico's API server starts all watches of policy anew for each new tier. One that starts while a second tier
        // is being made never sees that one's policies, so each tier has a wave of its own.
        let offset = self.tiers.get(&object.id()).copied().unwrap_or(u16::from(manifest.number()) * 10 + place);
        let number = wave.bounds()[0] + offset;
        // Deleting such an object takes others' data or addresses with it, or all of Calico.
        let is_kept = matches!(info.on_removal, Removal::Keep | Removal::Drain | Removal::Uninstall);
        // Argo CD tries all waves out before the first, when this kind may not be served yet.
        let options =
            ["SkipDryRunOnMissingResource=true"].into_iter().chain(object.is_large().then_some("ServerSideApply=true"));
        let mut value = of_pruning(number, is_kept, role == Some(Role::Closes), &Vec::from_iter(options));
        if let Some(stage) = self.stage(object, role).filter(|_| matches!(wave, Wave::Settings | Wave::Resources)) {
            value["metadata"]["annotations"][STAGE] = stage.into();
        }
        // The operator overwrites these labels on its namespace, so each later apply would be a conflict.
        if (object.kind(), object.name()) != ("Namespace", OPERATED_NAMESPACE.as_str()) {
            merge(&mut value, of_origin(wave));
        }
        let (ours, mut own) = (value["metadata"]["annotations"][OPTIONS].clone(), object.data().json()?);
        if let Some(metadata) = own["metadata"].as_object_mut() {
            metadata.retain(|_, value| !value.is_null());
        }
        if let Some(spec) = own.get_mut("spec").filter(|_| object.group() == CALICO) {
            respell(object.kind(), spec);
        }
        // A user's own wave holds, and a user's own options come beside ours.
        let theirs = own["metadata"]["annotations"][OPTIONS].as_str().map(str::to_owned);
        merge(&mut value, own);
        if let (Some(ours), Some(theirs)) = (ours.as_str(), theirs) {
            value["metadata"]["annotations"][OPTIONS] = format!("{ours},{theirs}").into();
        }
        Object::new(value)
    }

    /// Flux waits a while between two stages. So a policy that allows joins the keepers, which may close what it opens,
    /// unless Flux would then apply it before one of them.
    fn stage(&self, object: &Object, role: Option<Role>) -> Option<&'static str> {
        let [named, allowing] = STAGES;
        match (role, KindInfo::of(object.id()).rank) {
            (Some(Role::Named), _) | (None, Rank::Named) => Some(named),
            (Some(Role::Keeps), _) | (None, Rank::Peer) => Some(allowing),
            (Some(Role::Allows), _) => (Some(object.id()) > self.last_keeper).then_some(allowing),
            _ => None,
        }
    }
}
