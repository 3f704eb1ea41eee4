//! Work that a change leaves to the operator.

use std::collections::HashSet;

use super::hosts;
use super::objects::{self, Fate};
use super::release::ReleaseChange;
use super::steps::{self, Statements};
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::output::folder::Folder;
use crate::output::index::{Index, SetupStep};
use crate::output::outline::{Machine, Outline};
use crate::rule::{Diagnostic, Error, rules};

rules! {
    OTHER_CONSUMERS = warning(
        "etcd-other-consumers",
        "the etcd members change, and only the consumers that are generated here get the new list",
        "update every other client of etcd, such as the API server's `--etcd-servers`, backups and monitoring",
        "An etcd client dials only the endpoints that it was given",
    );
    LEFT_APPLIED = warning(
        "manifest-left-applied",
        "objects are no longer planned, and a roll-out leaves them in the cluster",
        "delete them by hand once nothing uses them; deleting a namespace or a CRD deletes all that is in it",
        "A roll-out deletes no CRD, namespace, persistent volume or claim, since they hold others' data",
    );
    UNRECORDED = warning(
        "removal-unrecorded",
        "objects or fields are no longer planned, and stay in the cluster because calico-dsl 1.0.0 applied them and \
         kept no record",
        "first export and roll out the earlier plan with this release of calico-dsl, which records them; then roll \
         out the new plan",
        "A roll-out removes only what carries the annotation `calico-dsl/stated`",
    );
    HOST_LEFT = warning(
        "host-left-plan",
        "a host is no longer planned, and runs on with its last settings, its routes and its blocks",
        "if it is meant to go, drain it, and after the roll-out run `ansible-playbook retire-host.yml -e \
         calico_host=NAME` or Salt's orchestration `calico_dsl.retire_host`",
        "A roll-out reaches only the hosts of its plan",
    );
    ROLE_EMPTIED = warning(
        "role-emptied",
        "a role had hosts and now has none",
        "check the inventory's groups before you roll out or retire anything",
        "An empty group is valid in an inventory",
    );
}

pub(in crate::output) fn between(old: &Outline, new: &Outline, plan: &Plan) -> Vec<Diagnostic> {
    let (before, after) = (&old.cluster.etcd_members, &new.cluster.etcd_members);
    let mut warnings = ReleaseChange::new(old.cluster.calico, plan).map_or_else(Vec::new, |change| change.warnings());
    if !before.is_empty() && !after.is_empty() {
        let removed = before.iter().filter(|member| !after.contains(member)).map(|member| format!("{member} goes"));
        let added = after.iter().filter(|member| !before.contains(member)).map(|member| format!("{member} comes"));
        let detail = removed.chain(added).collect::<Vec<_>>().join(", ");
        warnings.extend((!detail.is_empty()).then(|| Diagnostic::new(&OTHER_CONSUMERS, detail)));
    }
    if let [first, others @ ..] = departed(old, new).as_slice() {
        // A role that is only renamed takes no host with it.
        let emptied = old.roles.difference(&new.roles);
        warnings.extend(emptied.map(|role| Diagnostic::new(&ROLE_EMPTIED, format_args!("`{role}`"))));
        let mut finding = Diagnostic::new(&HOST_LEFT, "").on_host(first.name.clone());
        finding.add_hosts(others.len());
        warnings.push(finding);
    }
    warnings
}

/// The hosts that leave the plan, by name. A machine that stays under another name is not one, and must not be retired.
pub(super) fn departed<'a>(old: &'a Outline, new: &Outline) -> Vec<&'a Machine> {
    let changed = new.hosts_not_in(old);
    let addresses: HashSet<_> = changed.iter().flat_map(|host| &host.addresses).collect();
    let inventory_names: HashSet<_> = changed.iter().map(|host| host.inventory_name()).collect();
    let stays = |host: &Machine| {
        new.host(&host.name).is_some()
            || inventory_names.contains(host.inventory_name())
            || host.addresses.iter().any(|address| addresses.contains(address))
    };
    old.hosts_not_in(new).into_iter().filter(|host| !stays(host)).collect()
}

/// What has left the plan, and a roll-out does not take away.
pub(in crate::output) fn left_applied(
    folder: &Folder<Index>,
    plan: &Plan,
    new: &Index,
) -> Result<Vec<Diagnostic>, Error> {
    let Some(old) = folder.record() else { return Ok(Vec::new()) };
    let pairs = steps::pairs(folder, plan, new, |[before, after]| before.is_some() && before != after)?;
    let planned = Statements::new(steps::planned(plan).filter(|_| !pairs.is_empty()));
    let (mut warnings, mut unrecorded) = (Vec::new(), Vec::new());
    for pair in &pairs {
        let (subject, earlier) =
            (pair.steps[0].map(steps::subject).unwrap_or_default(), pair.old_objects.iter().flatten());
        let kept = earlier.clone().filter(|it| objects::fate(it) == Fate::Stays && planned.of(it).is_empty());
        let kept: Vec<_> = kept.map(objects::title).collect();
        if !kept.is_empty() {
            warnings.push(Diagnostic::new(&LEFT_APPLIED, format_args!("{} of `{subject}`", kept.join(", "))));
        }
        if old.is_of_first_release() {
            unrecorded.extend(earlier.filter_map(|object| removal(object, planned.of(object), plan)));
            unrecorded.extend(matches!(pair.steps, [Some(SetupStep::Secret { .. }), None]).then_some(subject));
        }
    }
    if old.is_of_first_release() {
        let mut cursor = folder.cursor();
        let without_as = plan.hosts().filter(|host| host.as_number().is_none()).filter_map(|it| old.host(it.name()));
        let had_as = without_as.filter(|host| hosts::as_number_of_unit(&mut cursor, old, host).is_some());
        unrecorded.extend(had_as.map(|host| format!("the AS of {}", host.name)));
    }
    warnings.extend((!unrecorded.is_empty()).then(|| Diagnostic::new(&UNRECORDED, unrecorded.join(", "))));
    Ok(warnings)
}

/// What a roll-out would take away of an earlier object, of which the plan now has these statements.
fn removal(earlier: &Object, planned: &[&Object], plan: &Plan) -> Option<String> {
    let (fate, title) = (objects::fate(earlier), objects::title(earlier));
    let loses_fields =
        || objects::drops_fields(earlier.kind(), [&objects::fields(&[earlier]), &objects::fields(planned)]);
    match fate {
        _ if earlier.kind() == "Node" && plan.cluster().position(earlier.name()).is_none() => None,
        Fate::Deleted | Fate::Drained if planned.is_empty() => Some(title),
        _ => (fate.is_merged() && loses_fields()).then(|| format!("fields of {title}")),
    }
}
