//! The way from one state of policy to the next: what opens and closes, and whether the lifelines hold in between.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::{Value, json};

use super::engine::evaluator::Evaluator;
use super::engine::objects::{Author, Body, Item, Key, PolicyObjects, WORKLOADS};
use super::engine::ruleset::Platform;
use super::engine::settings::Failsafe;
use super::engine::truth::Truth;
use super::flows::{self, Flows};
use super::needs::{Need, Needs, Origin, Who};
use super::sync::SyncedPolicy;
use super::{allowing, inputs, lifelines};
use crate::calico::felix::Parameter;
use crate::calico::kinds::info::KindInfo;
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::Protocol;
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::Object;
use crate::model::{Manifest, Plan};
use crate::rule::{Diagnostic, rules};

rules! {
    CUT_ON_THE_WAY = error(
        "migration-policy-order",
        "a state between the old policy and the new cuts a connection that the cluster needs, or opens one that must stay closed, for a moment or until a failed roll-out is run again",
        "roll the policy out in two parts; or acknowledge this code",
        "Calico applies each object by itself",
        steps = [
            "Add one policy that allows all that the selected endpoints need, and roll out.",
            "Make the other changes, and roll out.",
            "Remove the first policy, and roll out. Taken so, no step needs this code.",
        ],
    );
}

/// Of a long way, so many states at each end are judged. Those are where the policies of the lifelines come and go.
const MOST_STATES: usize = 50;

/// Felix's two fields of failsafes, each with what leaving it out stands for.
pub(crate) fn default_failsafes() -> [(&'static str, Vec<Value>); 2] {
    Direction::BOTH.map(|direction| {
        let parameter = direction.choose(Parameter::FailsafeInboundHostPorts, Parameter::FailsafeOutboundHostPorts);
        let entry = |it: Failsafe| json!({ "protocol": Protocol::new(it.protocol), "port": it.port });
        (parameter.field(), Failsafe::defaults(direction).into_iter().map(entry).collect())
    })
}

/// The objects that a roll-out adds before it changes policy, and removes afterwards: a first tier that allows those
/// lifelines which the plan allows for all, and passes on everything else. A release without tiers gets none.
pub(crate) fn scaffold(plan: &Plan) -> Vec<Object> {
    let cluster = plan.cluster();
    let needs = Needs::of(cluster);
    let platform = needs.as_ref().and_then(|needs| inputs::platform(cluster, needs));
    let Some((needs, platform)) = needs.zip(platform.filter(|it| Feature::TIERS.is_in(it.version))) else {
        return Vec::new();
    };
    let evaluator = Evaluator::new(cluster, &platform, inputs::planned(cluster, plan.manifests(), []));
    let holds = lifelines::check(&evaluator, &needs).holds;
    // Policies that are not ours may keep the world out, and must go on doing so.
    let is_from_anywhere = |need: &Need| matches!(need.from, Who::Range(range, _) if range.prefix_length() == 0);
    let held = needs
        .all
        .iter()
        .zip(holds)
        .filter(|(need, holds)| *holds == Truth::Yes && need.origin == Origin::Granted && !is_from_anywhere(need));
    let held: Vec<_> = held.map(|(need, _)| need).collect();
    let orders = evaluator.policy_objects.of_kind("Tier").filter_map(|item| match &item.body {
        Body::Tier(spec) => spec.order.as_ref()?.as_f64(),
        _ => None,
    });
    allowing::scaffold(cluster, &needs, &held, orders.fold(1.0, f64::min) - 1.0)
}

/// The FelixConfiguration as it is during the change: with the failsafes of both states.
fn widened(states: [&PolicyObjects; 2]) -> Item {
    let specs =
        states.map(|policy_objects| match policy_objects.get("FelixConfiguration", "", "default").map(|it| &it.body) {
            Some(Body::Settings(spec)) if spec.is_object() => spec.clone(),
            _ => json!({}),
        });
    let mut spec = specs[1].clone();
    for (field, default) in default_failsafes() {
        spec[field] = specs.iter().flat_map(|spec| spec[field].as_array().unwrap_or(&default)).cloned().collect();
    }
    let key = Key { kind: "FelixConfiguration", namespace: String::new(), name: "default".to_owned() };
    Item {
        name: key.name.clone(),
        key,
        author: Author::Cluster,
        labels: Default::default(),
        created: None,
        body: Body::Settings(spec),
    }
}

/// Whether the evaluator reads such an object.
pub(crate) fn bears_on_policy(object: &Object) -> bool {
    Key::of(object).is_some()
}

/// The connections that a roll-out cuts on its way if it has to apply all of the plan's policy. One that an earlier plan
/// did not have shows a new danger, even where that plan's objects are not at hand.
pub(crate) fn hazards(plan: &Plan) -> Vec<String> {
    let has_scaffold = plan.cluster().get::<Release>().is_none_or(|release| release.has(Feature::TIERS));
    let transition = (!has_scaffold).then(|| Transition::new(plan, Vec::new(), &[])).flatten();
    transition.iter().flat_map(Transition::cuts).map(|cut| cut.detail().to_owned()).collect()
}

/// A change of policy.
pub(crate) struct Transition<'a> {
    plan: &'a Plan,
    needs: Cow<'a, Needs>,
    platform: Platform,
    earlier: Vec<&'a Object>,
    before: PolicyObjects,
    after: PolicyObjects,
}

impl<'a> Transition<'a> {
    /// `earlier` is what the cluster holds before, in the order in which it was applied. `live` is the share of that
    /// which comes from a dump, and so may be others'. `None` if neither side has policy that can be judged.
    pub(crate) fn new(plan: &'a Plan, earlier: Vec<&'a Object>, live: &[&Object]) -> Option<Self> {
        let (cluster, planned) = (plan.cluster(), plan.manifests().iter().flat_map(Manifest::objects));
        let needs = planned.chain(earlier.iter().copied()).any(inputs::is_of_policy).then(|| Needs::of(cluster))??;
        Some(Self {
            platform: inputs::platform(cluster, &needs)?,
            before: inputs::found(earlier.iter().copied()),
            after: inputs::planned(cluster, plan.manifests(), live.iter().copied()),
            plan,
            needs,
            earlier,
        })
    }

    /// The connections that policy treats otherwise afterwards.
    pub(crate) fn flows(&self) -> Vec<Flows> {
        let evaluators =
            [&self.after, &self.before].map(|it| Evaluator::new(self.plan.cluster(), &self.platform, it.clone()));
        flows::between(&evaluators.each_ref())
    }

    /// The lifelines that hold before and after, and not at some point of a roll-out.
    pub(crate) fn cuts(&self) -> Vec<Diagnostic> {
        // It adds and changes in the plan's order, and then removes: by rank, and otherwise backwards.
        let [added, mut removed] = self.changed();
        removed.sort_by_key(|object| Reverse(KindInfo::of(object.id()).rank));
        let steps = Vec::from_iter(added.into_iter().chain(removed));
        let scaffold = if steps.is_empty() { Vec::new() } else { scaffold(self.plan) };
        self.cuts_along(&steps, widened([&self.before, &self.after]), &scaffold)
    }

    /// The same for a sync, which puts up no scaffold. Argo CD takes the policies of one wave all at once, so those are
    /// tried in both orders.
    pub(crate) fn cuts_of_sync(&self, policy: &SyncedPolicy) -> Vec<Diagnostic> {
        let along = |is_turned: bool| {
            let [mut added, mut removed] = self.changed();
            if is_turned {
                added.reverse();
                removed.reverse();
                added.sort_by_key(|object| policy.role(object));
            }
            removed.sort_by_key(|object| Reverse(policy.role(object)));
            self.cuts_along(&Vec::from_iter(added.into_iter().chain(removed)), widened([&self.after; 2]), &[])
        };
        Some(along(false)).filter(|cuts| !cuts.is_empty()).unwrap_or_else(|| along(true))
    }

    /// What is added or changed, in the plan's order, and what is removed, backwards.
    fn changed(&self) -> [Vec<&'a Object>; 2] {
        let Self { before, after, .. } = self;
        let is_new = |key: Key| {
            let item = after.find(&key).filter(|_| key.kind != "FelixConfiguration" && key.kind != "Node");
            item.is_some_and(|it| !it.only_describes_pods() && before.find(&key).is_none_or(|old| !old.is_like(it)))
        };
        let is_gone = |key: Key| inputs::OF_POLICY.contains(&key.kind) && after.find(&key).is_none();
        let planned = self.plan.manifests().iter().flat_map(Manifest::objects);
        [
            planned.filter(|it| Key::of(it).is_some_and(is_new)).collect(),
            self.earlier.iter().rev().copied().filter(|it| Key::of(it).is_some_and(is_gone)).collect(),
        ]
    }

    /// `felix` and the `scaffold` are in place before the first step.
    fn cuts_along(&self, steps: &[&Object], felix: Item, scaffold: &[Object]) -> Vec<Diagnostic> {
        let Self { plan, needs, platform, .. } = self;
        let (cluster, mut before, mut after) = (plan.cluster(), self.before.clone(), self.after.clone());
        let (needs, steps) =
            (&needs.beside(cluster, &after), Vec::from_iter(steps.iter().copied().filter_map(Key::of)));
        [&mut before, &mut after].into_iter().for_each(|policy_objects| {
            policy_objects.retain(|item| item.key.kind != "Pod" && !WORKLOADS.contains(&item.key.kind))
        });
        let holds = |policy_objects: &PolicyObjects| {
            lifelines::check(&Evaluator::new(cluster, platform, policy_objects.clone()), needs).holds
        };
        let [at_start, at_end] =
            [&before, &after].map(|policy_objects| if steps.is_empty() { Vec::new() } else { holds(policy_objects) });
        let (mut state, mut cuts, mut reported) = (before.clone(), Vec::new(), HashSet::new());
        state.insert(felix.into());
        scaffold.iter().for_each(|object| state.add(object, Author::Cluster));
        let last_policy = steps.iter().rposition(|key| key.kind.ends_with("Policy")).unwrap_or(0);
        let first_policy = steps.iter().position(|key| key.kind.ends_with("Policy")).unwrap_or(0);
        for (at, key) in steps.iter().enumerate() {
            match after.find(key) {
                Some(item) => state.insert(item.clone()),
                None => state.remove(key),
            }
            let is_near_end = at.abs_diff(first_policy) < MOST_STATES || at.abs_diff(last_policy) < MOST_STATES;
            let is_last_of_kind = steps.get(at + 1).is_none_or(|next| next.kind != key.kind);
            if !is_near_end && !is_last_of_kind {
                continue;
            }
            for (number, (need, holds)) in needs.all.iter().zip(holds(&state)).enumerate() {
                let is_cut = holds == Truth::No && at_start[number] != Truth::No && at_end[number] != Truth::No;
                if is_cut && reported.insert((need.purpose, need.protocol, need.port)) {
                    let verb = if after.find(key).is_some() { "applied" } else { "removed" };
                    let detail =
                        format_args!("{}, {}, once the {key} is {verb}", need.purpose, lifelines::traffic(need));
                    cuts.push(Diagnostic::new(&CUT_ON_THE_WAY, detail));
                }
            }
        }
        cuts
    }
}
