//! Puts typed and raw policy into the manifests, in the order in which it is applied.
//!
//! What is named comes before what names it, and what allows before what closes.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::declare::declared::Declared;
use super::engine::objects::{KUBERNETES_POLICY, Key};
use super::engine::ruleset::Ruleset;
use crate::calico::common::order::Slot;
use crate::calico::kinds::API_VERSION;
use crate::calico::kinds::cluster_policy::ClusterPolicySpec;
use crate::calico::kinds::policy::{Direction, PolicySpec};
use crate::calico::kinds::policy_rule::Action;
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::Object;
use crate::model::ClusterContext;
use crate::model::pass::Claim;

/// Whether a policy can only take away.
fn only_closes(object: &Object) -> bool {
    let opens = |spec: &PolicySpec| {
        Direction::BOTH
            .iter()
            .flat_map(|it| spec.rules(*it))
            .any(|rule| matches!(rule.action, Action::Allow | Action::Pass))
    };
    object.data().spec().is_some_and(|spec| !opens(&spec))
}

pub(super) fn slot(object: &Object) -> Option<Slot> {
    match object.kind() {
        _ if object.api_version() != API_VERSION => Key::of(object)
            .filter(|key| key.kind == KUBERNETES_POLICY || ClusterPolicySpec::KINDS.contains(&key.kind))
            .map(|_| Slot::KubernetesPolicy),
        "Tier" | "GlobalNetworkSet" | "NetworkSet" | "Profile" => Some(Slot::PolicySets),
        "HostEndpoint" => Some(Slot::HostEndpoints),
        "GlobalNetworkPolicy" | "NetworkPolicy" if only_closes(object) => Some(Slot::DenyingPolicy),
        kind => kind.ends_with("NetworkPolicy").then_some(Slot::AllowingPolicy),
    }
}

/// Takes the objects that `is_taken` picks out of the users' manifests.
fn take(context: &mut ClusterContext<'_>, is_taken: impl Fn(&Object) -> bool) -> Vec<Object> {
    let own = context.manifests().iter().filter(|it| !it.is_calicos() && it.objects().iter().any(&is_taken));
    let mut taken = Vec::new();
    for manifest in Vec::from_iter(own.cloned()) {
        let (moved, kept) = manifest.objects().iter().cloned().partition::<Vec<_>, _>(&is_taken);
        context.replace_manifest(manifest.with_objects(kept));
        taken.extend(moved);
    }
    taken
}

pub(crate) fn place(context: &mut ClusterContext<'_>) {
    if !context.get::<Release>().is_some_and(|release| release.has(Feature::CHECKED_CRDS)) {
        return;
    }
    // Each policy brings its tier.
    let mut tiers = HashSet::new();
    let typed = context
        .all::<Claim<Declared>>()
        .map(|it| &it.object)
        .filter(|it| it.kind() != "Tier" || tiers.insert(it.data()));
    let mut objects: Vec<_> = typed.cloned().collect();
    objects.extend(take(context, |object| object.api_version() == API_VERSION && slot(object).is_some()));
    if objects.is_empty() {
        return;
    }
    objects.extend(take(context, |object| slot(object).is_some()));

    let used: HashSet<_> = objects.iter().filter_map(Object::namespace).collect();
    let namespaces =
        take(context, |it| (it.api_version(), it.kind()) == ("v1", "Namespace") && used.contains(it.name()));
    let known = context.objects_of(&Slot::Namespace.manifest([])).to_vec();
    context.replace_manifest(Slot::Namespace.manifest(known.into_iter().chain(namespaces)));

    let mut slots = BTreeMap::<_, Vec<_>>::new();
    objects.into_iter().for_each(|object| slots.entry(slot(&object)).or_default().push(object));
    slots.into_iter().for_each(|(slot, objects)| {
        slot.into_iter().for_each(|it| context.replace_manifest(it.manifest(objects.clone())))
    });
}

/// Puts the policies that let a lifeline through before the others, and each of the two groups in the order in which
/// Felix reads them. Once the first group is in place, no later policy can come between a lifeline and its rule.
pub(super) fn sort(context: &mut ClusterContext<'_>, ruleset: &Ruleset, keepers: &HashSet<Key>) {
    let places: HashMap<_, _> =
        ruleset.policies.iter().enumerate().map(|(at, policy)| (&policy.item.key, at)).collect();
    for slot in [Slot::AllowingPolicy, Slot::KubernetesPolicy, Slot::DenyingPolicy] {
        let mut objects = context.objects_of(&slot.manifest([])).to_vec();
        objects.sort_by_cached_key(|object| {
            let key = Key::of(object);
            (!key.as_ref().is_some_and(|key| keepers.contains(key)), key.and_then(|key| places.get(&key).copied()))
        });
        context.replace_manifest(slot.manifest(objects));
    }
}
