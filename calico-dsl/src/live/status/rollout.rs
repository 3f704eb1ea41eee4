//! A roll-out that has stopped halfway, and what it has left.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;

use super::rules::UNFINISHED;
use super::{Report, Subject};
use crate::calico::common::order::NAMESPACE;
use crate::calico::policy::allowing::SCAFFOLD;
use crate::format::kubernetes::{CALICO, Object};
use crate::state::keyed::text;
use crate::state::record::LEASE;

pub(super) fn check(subject @ Subject { plan, live, .. }: Subject<'_>, report: &mut Report) {
    let lease =
        live.find("", "ConfigMap", NAMESPACE.as_str(), LEASE).and_then(|it| it.data().get::<String>("/data/lease"));
    let lease: Value = lease.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    if let holder @ Value::Object(_) = &lease["holder"] {
        let until =
            lease["until"].as_f64().and_then(|it| UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(it).ok()?));
        let state =
            if until > Some(subject.time()) { "still holds the lease" } else { "has died, since its lease has lapsed" };
        report.find(
            &UNFINISHED,
            format_args!("the one that {} began at {} {state}", text(&holder["by"]), text(&holder["since"])),
        );
    }
    if live.find(CALICO, "Tier", "", SCAFFOLD.as_str()).is_some() {
        report.find(&UNFINISHED, format_args!("its temporary tier `{SCAFFOLD}` is still there"));
    }
    let is_paused =
        |it: &Object| it.data().get::<String>("/spec/updateStrategy/type").is_some_and(|it| it == "OnDelete");
    for planned in plan.manifests().iter().flat_map(|it| it.objects()).filter(|it| it.kind() == "DaemonSet") {
        if !is_paused(planned) && live.entry(planned.id()).is_some_and(|it| it.is_ours() && is_paused(&it.object)) {
            report.find(&UNFINISHED, format_args!("the update of the {} is paused", planned.title()));
        }
    }
}
