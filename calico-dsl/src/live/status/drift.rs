//! Where the cluster's objects are not the plan's.

use std::collections::HashMap;

use serde_json::Value;

use super::rules::{FIELD, LEFT_OVER, MISSING, UNPLANNED};
use super::{Report, Subject, some};
use crate::calico::common::claims::RunsElsewhere;
use crate::calico::felix::FelixSpec;
use crate::calico::kinds::controllers::ControllersSpec;
use crate::calico::kinds::info::{KindInfo, Ownership};
use crate::calico::kinds::installation::InstallationSpec;
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::others::SECRET;
use crate::calico::kinds::{Kind, node::KubernetesNode};
use crate::calico::members::{Labels, REFLECTOR_LABEL, selected_keys};
use crate::calico::policy::CREATED_BY;
use crate::change::against_live::{self, not_compared};
use crate::change::baselines::Baselines;
use crate::change::outcome::{Outcome, outcomes};
use crate::change::reconcile::Verb;
use crate::change::same::{Judge, only_enables};
use crate::format::kubernetes::{CALICO, Object, ObjectId};
use crate::rule::{Diagnostic, Rule};
use crate::state::State;
use crate::state::difference::{Difference, between};
use crate::state::keeper::keeper;
use crate::state::keyed::json;
use crate::state::record::Record;
use crate::state::stamp::STATED;
use crate::state::withheld::Screen;

type Outcomes<'a> = HashMap<ObjectId<'a>, &'a Outcome<'a>>;

pub(super) fn check(subject @ Subject { plan, live, found }: Subject<'_>, report: &mut Report) {
    let planned = State::of_plan(plan);
    let outcomes = outcomes(live, &planned);
    if outcomes.iter().any(|it| IpamSpec::INFO.covers(it.object.id()) && against_live::is_never_dumped(plan, it)) {
        report.unseen("IPAM's settings in etcd, which `calicoctl ipam show --show-configuration` prints");
    }
    let (judge, is_rolled_out) = (Judge::new(found, &outcomes, |it| &it.new), Record::of(live).baseline.is_some());
    for outcome in outcomes.iter().filter(|it| it.is_known && it.object.kind() != SECRET.kind) {
        let object = outcome.object;
        let Some(held) = outcome.live else {
            // The check of the nodes names those that are missing.
            let is_missed = if only_enables(object) { is_rolled_out && object.kind() != "Node" } else { true };
            if is_missed && (is_rolled_out || !judge.differences(outcome).is_empty()) {
                report.find(&MISSING, object.title());
            }
            continue;
        };
        // Until a roll-out has applied an object, it has another installer's spelling.
        let differences = match held.annotation(STATED) {
            Some(_) => between(&outcome.old, &outcome.new, true),
            None => judge.differences(outcome),
        };
        match outcome.verb {
            Some(Verb::Delete) => report.find(&LEFT_OVER, object.title()),
            Some(Verb::Drain) if outcome.changes.is_empty() => {}
            Some(Verb::Drain) => report.find(&LEFT_OVER, object.title()),
            _ => fields(
                report,
                if outcome.is_planned { &FIELD } else { &LEFT_OVER },
                object,
                &outcome.stated,
                differences,
            ),
        }
        let is_calicos = planned.entry(object.id()).and_then(|it| it.statement()).is_some_and(|it| it.is_calicos);
        if is_calicos && (object.group() == "apps" || InstallationSpec::INFO.covers(object.id())) {
            let mut added = between(&outcome.new, &outcome.stated, true);
            added.retain(|it| it.new.is_null() && is_of_the_programs(it));
            fields(report, &UNPLANNED, object, &outcome.stated, added);
        }
    }
    let by_id: Outcomes<'_> = outcomes.iter().map(|it| (it.object.id(), it)).collect();
    unplanned_settings(subject, &by_id, report);
    unplanned_on_nodes(subject, &by_id, report);

    let migrations = Baselines::new(plan, None, Some((live, &outcomes))).migrations();
    let others = against_live::faults(plan, live).into_iter().chain(migrations.iter().map(|it| it.diagnostic()));
    others.chain(not_compared(plan, &outcomes)).for_each(|finding| report.add(finding));
}

/// Whether it bears on what a workload's or the Installation's programs do, and is not just a mark on the object.
fn is_of_the_programs(difference: &Difference) -> bool {
    matches!(difference.keys()[..], ["spec", "template", "spec", ..] | ["spec", "calicoNetwork" | "cni", ..])
}

/// Reports fields of an object. Each difference goes from what is there to what is planned.
fn fields(report: &mut Report, rule: &'static Rule, object: &Object, stated: &Value, differences: Vec<Difference>) {
    let screen = Screen::new(object.id(), stated);
    let words = |it: &Difference| {
        let [there, planned] = [&it.old, &it.new].map(|value| screen.applied(&it.keys(), value));
        match (there, planned) {
            (Value::Null, planned) => format!("`{}` unset where {planned} is planned", it.path),
            (there, Value::Null) => format!("`{}` set to {there} where the plan leaves it unset", it.path),
            (there, planned) => format!("`{}` set to {there} where {planned} is planned", it.path),
        }
    };
    if !differences.is_empty() {
        let detail = format!("{} has {}", object.title(), some(&Vec::from_iter(differences.iter().map(words))));
        let is_node = KindInfo::of(object.id()).ownership == Ownership::FieldsOfHost;
        let node = if is_node { Some(object.name()) } else { object.name().strip_prefix("node.") };
        let node = node.and_then(|name| name.parse().ok());
        report.add(node.into_iter().fold(Diagnostic::new(rule, detail), Diagnostic::on_host));
    }
}

/// Calico's settings that nobody has stated. A pool that the plan lacks has a rule of its own.
fn unplanned_settings(Subject { plan, live, found }: Subject<'_>, outcomes: &Outcomes<'_>, report: &mut Report) {
    // Installers write the settings of Felix, of IPAM and of the controller without leaving a mark.
    let is_installers = |object: &Object| {
        let is_unmarked = [FelixSpec::NAME, IpamSpec::NAME, ControllersSpec::NAME].contains(&object.kind());
        RunsElsewhere::is_so(plan.cluster()) && (is_unmarked || keeper(object).is_some())
    };
    for setting in found.settings.iter().filter(|it| !it.says_nothing() && !is_installers(it.object)) {
        let (object, outcome) = (setting.object, outcomes.get(&setting.object.id()));
        let is_shared = KindInfo::of(object.id()).ownership != Ownership::Whole;
        // A filter does nothing until a peer names it.
        if outcome.map_or(["BGPFilter", "IPPool"].contains(&object.kind()), |_| !is_shared) {
            continue;
        }
        let (stated, spec) = (outcome.map_or(&Value::Null, |it| &it.stated), &setting.fields["spec"]);
        let mut added = between(&serde_json::json!({ "spec": spec }), stated, true);
        let stays = |it: &Difference| outcome.is_none_or(|outcome| *it.path.get(&outcome.new) == it.old);
        added.retain(|it| it.new.is_null() && stays(it) && !found.is_overridden(object, it));
        fields(report, &UNPLANNED, object, stated, added);
    }
    let is_automatic = |it: &Object| json(it)["metadata"]["labels"][CREATED_BY.0] == CREATED_BY.1;
    let endpoints = live.of_kind(CALICO, "HostEndpoint").filter(|it| !is_automatic(it));
    endpoints.filter(|it| !outcomes.contains_key(&it.id())).for_each(|it| report.find(&UNPLANNED, it.title()));
}

/// A node's own AS number and cluster id, and the labels by which peers and pools select it.
fn unplanned_on_nodes(subject @ Subject { plan, .. }: Subject<'_>, outcomes: &Outcomes<'_>, report: &mut Report) {
    let (cluster, mut keys) = (plan.cluster(), selected_keys(plan.cluster()));
    let labels = Labels::of_all(cluster);
    // A label that no host declares is left to others on purpose.
    keys.retain(|key| *key == REFLECTOR_LABEL || labels.iter().any(|own| own.declared(key).is_some()));
    for (host, own) in plan.hosts().zip(&labels) {
        let Some(machine) = subject.machine(host.name().as_str()) else { continue };
        let concerned = ["", CALICO].map(|group| outcomes.get(&ObjectId::new(group, "Node", "", host.name().as_str())));
        for (field, annotation) in
            [("asNumber", KubernetesNode::AS_NUMBER), ("routeReflectorClusterID", KubernetesNode::CLUSTER_ID)]
        {
            let has = |it: &Value| {
                !(it["spec"]["bgp"][field].is_null() && it["metadata"]["annotations"][annotation].is_null())
            };
            let is_handled = concerned.iter().flatten().any(|it| has(&it.stated) || (has(&it.old) && !has(&it.new)));
            if let Some(value) = machine.bgp::<String>(field, annotation).filter(|it| !it.is_empty() && !is_handled) {
                report.on(host.name(), &UNPLANNED, format_args!("the node has its own `{field}`, {value}"));
            }
        }
        for key in keys.iter().filter(|key| own.get(key).is_none()) {
            let [kubernetes, calico] =
                [&machine.kubernetes, &machine.calico].map(|it| it["metadata"]["labels"][key].as_str());
            if let Some(value) = calico.or(kubernetes) {
                report.on(
                    host.name(),
                    &UNPLANNED,
                    format_args!("the node has the label `{key}={value}`, which the plan selects by"),
                );
            }
        }
    }
}
