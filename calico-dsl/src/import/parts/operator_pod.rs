//! What the operator's own pod has beyond the one in upstream's manifest.

use serde_json::{Value, json};

use super::pods;
use crate::calico::own_pod::{NAME, VARIABLES};
use crate::change::outcome::{Outcome, outcomes};
use crate::format::kubernetes::{Object, PodSettings, patch};
use crate::import::code::Code;
use crate::import::patches;
use crate::model::{Plan, Remote};
use crate::state::difference::between;
use crate::state::found::Found;
use crate::state::keyed::json;
use crate::state::{State, Statement};
use crate::value::Image;

fn deployment<'a>(found: &Found<'a>) -> Option<&'a Object> {
    found.running.live.find("apps", "Deployment", NAME.as_str(), NAME.as_str())
}

/// Judges the running Deployment beside upstream's, with the plan's patch on that.
fn compared<T>(found: &Found<'_>, stated: Option<&Object>, judge: impl Fn(&Outcome<'_>) -> Option<T>) -> Option<T> {
    let (live, tolerated) = (deployment(found)?, ["NoExecute", "NoSchedule"]);
    let pod = json!({
        "containers": [{ "name": NAME, "command": ["operator"], "args": ["-manage-crds=true"] }],
        "dnsPolicy": "ClusterFirstWithHostNet",
        "hostNetwork": true,
        "nodeSelector": { "kubernetes.io/os": "linux" },
        "serviceAccountName": NAME,
        "terminationGracePeriodSeconds": 60,
        "tolerations": tolerated.map(|effect| json!({ "effect": effect, "operator": "Exists" })),
    });
    let template = json!({ "metadata": { "labels": { "name": NAME, "k8s-app": NAME } }, "spec": pod });
    let mut usual = json(&Object::build(
        "apps/v1",
        live.kind(),
        NAME.as_str(),
        Some(&NAME),
        json!({ "spec": { "template": template } }),
    ));
    stated.into_iter().for_each(|stated| drop(patch::apply(&mut usual, json(stated))));
    let planned = State::of_statements(vec![(Object::from_json(usual), Statement::default())], Default::default());
    judge(outcomes(found.running.live, &planned).iter().find(|it| it.live == Some(live))?)
}

pub(super) fn image(found: &Found<'_>) -> Option<Image> {
    deployment(found)?.images().into_iter().next()
}

pub(super) fn settings(found: &Found<'_>) -> Option<Code<PodSettings>> {
    compared(found, None, |base| {
        let mut variables = pods::variables(base);
        variables.retain(|(name, _)| !VARIABLES.contains(&name.as_str()));
        pods::settings(base, variables).filter(|it| it.value.update_strategy.is_none())
    })
}

/// A patch with what the `typed` plan leaves over.
pub(in crate::import) fn patch(found: &Found<'_>, typed: &Plan) -> Option<Value> {
    let stated = typed.remotes().iter().find(|it| it.workload.is_some())?;
    compared(found, Remote::patch(stated), |outcome| {
        let mut differences = between(&outcome.old, &outcome.stated, false);
        differences.retain(|it| match it.keys()[..] {
            _ if it.old.is_null() => false,
            ["spec", "template", "spec", "containers", _, "env", name] => !VARIABLES.contains(&name),
            ["spec", "template", "spec", "containers", _, "volumeMounts", path] => path != "/var/lib/calico",
            ["spec", "template", "spec", "containers", _, field, ..] => !["envFrom", "image"].contains(&field),
            ["spec", "template", "spec", ..] => true,
            _ => false,
        });
        patches::patch(outcome, &differences)
    })
}
