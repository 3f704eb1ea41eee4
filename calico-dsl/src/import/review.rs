//! Holds the plan of the written program against the dump, and says what the program leaves alone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::problem::{DIFFERENCE, NEW_RIGHTS};
use crate::calico::common::claims::RunsElsewhere;
use crate::change::against_live::{self, not_compared};
use crate::change::outcome::{Outcome, outcomes};
use crate::change::same::{Judge, new_rights};
use crate::format::kubernetes::CALICO;
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::rule::Diagnostic;
use crate::state::State;
use crate::state::difference::between;
use crate::state::found::Found;
use crate::state::keyed::{container_key, items, json};

/// Whether it bears on the pod network. A dump may hold much else.
fn concerns_calico(object: &Object, is_ours: bool) -> bool {
    let is_setting = !["ClusterInformation", "CustomResourceDefinition", "Endpoints", "IPAMBlock", "Node", "Pod"]
        .contains(&object.kind());
    is_setting
        && (object.group() == CALICO
            || object.kind().ends_with("NetworkPolicy")
            || (is_ours && object.name().contains("calico")))
}

pub(crate) struct Review {
    /// The plan's own findings, and each difference that remains.
    pub findings: Vec<Diagnostic>,
    /// By kind, the names of the objects and fields that the program does not state, and that a roll-out leaves as they are.
    pub left_alone: BTreeMap<String, Vec<String>>,
}

fn name(object: &Object) -> String {
    object.namespace().map_or_else(|| object.name().to_owned(), |namespace| format!("{namespace}/{}", object.name()))
}

pub(super) fn of(found: &Found<'_>, plan: &Plan) -> Review {
    let (live, planned) = (found.running.live, State::of_plan(plan));
    let outcomes = outcomes(live, &planned);
    let mut findings = plan.warnings().to_vec();
    // A plan that breaks a rule lacks objects and patches, so its differences would mislead.
    if !findings.iter().any(Diagnostic::is_error) {
        findings.extend(against_live::findings(plan, live));
        findings.extend(plan.migrations_on(live));
        findings.extend(not_compared(plan, &outcomes));
        let judge = Judge::new(found, &outcomes, |it| &it.new);
        for outcome in &outcomes {
            let subject = format!("the {} `{}`", outcome.object.kind(), name(outcome.object));
            let shown = |value: &Value| if value.is_null() { "nothing".to_owned() } else { value.to_string() };
            let differences = judge.differences(outcome).into_iter();
            let details = differences
                .map(|it| format!("`{}` of {subject}, from {} to {}", it.path, shown(&it.old), shown(&it.new)));
            let details =
                details.chain(is_reordered(outcome).then(|| format!("the order of the init containers of {subject}")));
            let finding =
                |detail| live.locate(outcome.live.unwrap_or(outcome.object), Diagnostic::new(&DIFFERENCE, detail));
            findings.extend(details.map(finding));
            let rights = new_rights(outcome).join(", ");
            findings
                .extend((!rights.is_empty()).then(|| Diagnostic::new(&NEW_RIGHTS, format!("{subject} gets {rights}"))));
        }
    }
    Review { findings, left_alone: left_alone(found, plan, &outcomes) }
}

/// A patch can add an init container only after the others.
fn is_reordered(outcome: &Outcome<'_>) -> bool {
    let order = |object: &Object| {
        Vec::from_iter(
            items(&json(object)["spec"]["template"]["spec"]["initContainers"])
                .iter()
                .map(|it| container_key(it).to_owned()),
        )
    };
    let [mut old, new] = [outcome.live.map(order).unwrap_or_default(), order(outcome.object)];
    // This one only copies a driver to the host, which upstream's manifests once did before the last of ours.
    old.retain(|key| new.contains(key) && key != "flexvol-driver");
    !old.iter().eq(new.iter().filter(|key| old.contains(key)))
}

fn left_alone(found: &Found<'_>, plan: &Plan, outcomes: &[Outcome<'_>]) -> BTreeMap<String, Vec<String>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    let stated: BTreeSet<_> =
        outcomes.iter().filter_map(|it| Some((it.live?.group(), it.live?.kind(), name(it.live?)))).collect();
    for object in found.running.live.objects().filter(|it| concerns_calico(it, !RunsElsewhere::is_so(plan.cluster()))) {
        let is_default = |it: &crate::state::found::Setting<'_>| {
            it.object == object && it.fields["spec"].as_object().is_some_and(|spec| spec.is_empty())
        };
        let says_nothing = object.name() == "default" && found.settings.iter().any(is_default);
        let is_installed =
            object.kind() == "IPPool" && found.running.installation.as_ref().is_some_and(|it| it.holds(object.name()));
        if !says_nothing && !is_installed && !stated.contains(&(object.group(), object.kind(), name(object))) {
            all.entry(object.kind().to_owned()).or_default().push(name(object));
        }
    }
    for machine in found.machines.iter().filter(|it| plan.cluster().position(it.name.as_str()).is_none()) {
        all.entry("Node".to_owned()).or_default().push(machine.name.to_string());
    }
    for outcome in outcomes.iter().filter(|it| it.object.group() == CALICO && it.object.kind() != "Node") {
        let unstated = between(&outcome.new["spec"], &outcome.stated["spec"], true).into_iter();
        let fields = unstated.map(|it| format!("the field `{}` of {}", it.path, outcome.object.name()));
        fields.for_each(|field| all.entry(outcome.object.kind().to_owned()).or_default().push(field));
    }
    all
}
