//! Whether Calico's pods run, and what the operator says of them.

use std::collections::HashSet;

use serde_json::Value;

use super::rules::{NO_TYPHA, OPERATOR, POD_MISSING, POD_NOT_READY, POD_UNSCHEDULED, VERSION};
use super::{Report, Subject};
use crate::calico::CalicoApi;
use crate::calico::common::order::{NAMESPACE, OPERATED_NAMESPACE, OPERATOR_NAMESPACE, node_namespace};
use crate::calico::kinds::installation;
use crate::calico::members::Members;
use crate::format::kubernetes::Object;
use crate::rule::Diagnostic;
use crate::state::State;
use crate::state::keyed::{condition, items, json, text};
use crate::state::running::release_in;
use crate::value::{Image, Version};

/// One of Calico's pods, as a dump keeps it: with only those conditions that do not hold.
pub(crate) struct Pod<'a> {
    pub object: &'a Object,
    fields: Value,
}

impl Pod<'_> {
    pub(crate) fn node(&self) -> &str {
        text(&self.fields["spec"]["nodeName"])
    }

    /// The program, such as `calico-typha`.
    fn app(&self) -> &str {
        self.fields["metadata"]["labels"]["k8s-app"].as_str().unwrap_or(self.object.name())
    }

    fn is_ready(&self) -> bool {
        self.fields["status"]["phase"] == "Running" && condition(&self.fields, "Ready").is_null()
    }

    /// The first container that waits for a reason of its own, with that reason.
    fn waiting(&self) -> Option<(&str, &str)> {
        let states = ["initContainerStatuses", "containerStatuses"].map(|list| items(&self.fields["status"][list]));
        let mut reasons =
            states.into_iter().flatten().map(|it| (text(&it["name"]), text(&it["state"]["waiting"]["reason"])));
        reasons.find(|(_, reason)| *reason != "PodInitializing")
    }

    /// Whether its containers run.
    #[cfg(feature = "cli")]
    pub(crate) fn can_answer(&self) -> bool {
        self.fields["status"]["phase"] == "Running" && self.waiting().is_none()
    }

    /// The release in the tag of its main container's image.
    fn release(&self) -> Option<Version> {
        let main = items(&self.fields["spec"]["containers"]).iter().find(|it| it["name"] == self.app())?;
        let tag = text(&main["image"]).parse::<Image>().ok()?.tag()?.to_owned();
        release_in(&tag).filter(|it| it.line().0 >= 3)
    }
}

fn runs_node(pod: &Value) -> bool {
    items(&pod["spec"]["containers"]).iter().any(|it| it["name"] == "calico-node")
}

/// Without those that have ended, which Kubernetes keeps for a while.
fn calicos_pods(live: &State) -> impl Iterator<Item = Pod<'_>> {
    let is_calicos = |pod: &&Object| match pod.namespace().unwrap_or_default() {
        _ if runs_node(&json(pod)) => true,
        namespace if namespace == NAMESPACE.as_str() => pod.name().starts_with("calico-"),
        namespace => {
            [OPERATED_NAMESPACE.as_str(), OPERATOR_NAMESPACE.as_str(), "calico-apiserver"].contains(&namespace)
        }
    };
    let pods = live.of_kind("", "Pod").filter(is_calicos).map(|object| Pod { object, fields: json(object) });
    pods.filter(|pod| !["Failed", "Succeeded"].contains(&text(&pod.fields["status"]["phase"])))
}

pub(crate) fn node_pods(live: &State) -> impl Iterator<Item = Pod<'_>> {
    calicos_pods(live).filter(|pod| (pod.app() == "calico-node" || runs_node(&pod.fields)) && !pod.node().is_empty())
}

pub(super) fn check(subject @ Subject { live, .. }: Subject<'_>, report: &mut Report) {
    if live.mentions("", "Pod") {
        calicos_pods(live).for_each(|pod| check_pod(subject, &pod, report));
        one_on_each_node(subject, report);
    } else {
        report.unseen("Calico's pods");
    }
    typha(subject, report);
    operator(subject, report);
}

fn check_pod(subject @ Subject { found, .. }: Subject<'_>, pod: &Pod<'_>, report: &mut Report) {
    let (app, scheduled) = (pod.app(), condition(&pod.fields, "PodScheduled"));
    let mut add = |rule, detail: String| {
        report.add(pod.node().parse().into_iter().fold(Diagnostic::new(rule, detail), Diagnostic::on_host));
    };
    if !scheduled.is_null() {
        add(&POD_UNSCHEDULED, format!("{app}: {}", text(&scheduled["message"])));
    } else if !pod.is_ready() {
        let cause = match pod.waiting() {
            Some((container, reason)) => format!("its container `{container}` waits with {reason}"),
            None if pod.fields["status"]["phase"] == "Running" => "it fails its readiness check".to_owned(),
            None => "its containers have not all started".to_owned(),
        };
        add(&POD_NOT_READY, format!("{app}: {cause}"));
    }
    if let Some(runs) = pod.release().filter(|runs| subject.is_other_release(*runs)) {
        add(&VERSION, format!("{app} is {runs} where {} is planned", found.calico));
    }
}

fn one_on_each_node(subject @ Subject { plan, live, .. }: Subject<'_>, report: &mut Report) {
    let mut served = HashSet::new();
    for (pod, node) in node_pods(live).filter_map(|pod| pod.node().parse().ok().map(|node| (pod, node))) {
        report.row(&node, |row| row.is_calico_ready = Some(pod.is_ready()));
        served.insert(node);
    }
    for (_, host, membership) in plan.cluster().get::<Members>().into_iter().flat_map(|it| it.nodes(plan.cluster())) {
        if membership.has_pod && !served.contains(host.name()) && subject.machine(host.name().as_str()).is_some() {
            report.row(host.name(), |row| row.is_calico_ready = Some(false));
            report.on(host.name(), &POD_MISSING, "");
        }
    }
}

fn typha(Subject { plan, live, found }: Subject<'_>, report: &mut Report) {
    if found.typha.is_none()
        && found.running.operator().is_none()
        && !plan.manifests().iter().flat_map(|it| it.objects()).any(|it| it.name() == "calico-typha")
    {
        return;
    }
    let namespace = node_namespace(plan.cluster());
    let endpoints = live.find("", "Endpoints", namespace.as_str(), "calico-typha").map(json).unwrap_or_default();
    if !live.mentions("", "Endpoints") {
        report.unseen("Typha's endpoints");
    } else if items(&endpoints["subsets"]).iter().all(|subset| items(&subset["addresses"]).is_empty()) {
        report.find(&NO_TYPHA, format_args!("the Service {namespace}/calico-typha has no endpoint"));
    }
}

fn operator(Subject { plan, live, found }: Subject<'_>, report: &mut Report) {
    if found.running.operator().is_some() && !live.mentions(installation::OPERATOR, "TigeraStatus") {
        report.unseen("the operator's conditions");
    }
    // Where nothing serves Calico's API, the operator's controller of tiers waits for ever, and nothing needs it.
    let is_idle = |name: &str| name == "tiers" && CalicoApi::of(plan.cluster()) == CalicoApi::Calicoctl;
    for object in live.of_kind(installation::OPERATOR, "TigeraStatus").filter(|it| !is_idle(it.name())) {
        let fields = json(object);
        let [degraded, progressing, available] =
            ["Degraded", "Progressing", "Available"].map(|it| condition(&fields, it));
        let said = [degraded, progressing].into_iter().find(|it| it["status"] == "True");
        if let Some(said) = said.or((available["status"] == "False").then_some(available)) {
            let [state, reason, message] = ["type", "reason", "message"].map(|key| text(&said[key]));
            let state = if said == available { "not Available" } else { state };
            report.find(&OPERATOR, format_args!("`{}` is {state} ({reason}): {message}", object.name()));
        }
    }
}
