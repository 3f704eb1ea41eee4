//! Work that a change leaves to the operator.

use super::baselines::Baselines;
use super::release::ReleaseChange;
use crate::model::Plan;
use crate::rule::{Diagnostic, rules};

rules! {
    OTHER_CONSUMERS = warning(
        "etcd-other-consumers",
        "the etcd members change, and only the consumers that are generated here get the new list",
        "update every other client of etcd, such as the API server's `--etcd-servers`, backups and monitoring",
        "An etcd client dials only the endpoints that it was given",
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

pub(crate) fn of(baselines: &Baselines, plan: &Plan) -> Vec<Diagnostic> {
    let Some([old, new]) = baselines.nearest() else { return Vec::new() };
    let (before, after) = (&old.etcd_members, &new.etcd_members);
    let mut warnings = ReleaseChange::new(old.release, plan).map_or_else(Vec::new, |change| change.warnings());
    if !before.is_empty() && !after.is_empty() {
        let removed = before.iter().filter(|member| !after.contains(member)).map(|member| format!("{member} goes"));
        let added = after.iter().filter(|member| !before.contains(member)).map(|member| format!("{member} comes"));
        let detail = removed.chain(added).collect::<Vec<_>>().join(", ");
        warnings.extend((!detail.is_empty()).then(|| Diagnostic::new(&OTHER_CONSUMERS, detail)));
    }
    if let [first, others @ ..] = old.departed(new).as_slice() {
        // A role that is only renamed takes no host with it.
        let emptied = old.roles.difference(&new.roles);
        warnings.extend(emptied.map(|role| Diagnostic::new(&ROLE_EMPTIED, format_args!("`{role}`"))));
        let mut finding = Diagnostic::new(&HOST_LEFT, "").on_host(first.name.clone());
        finding.add_hosts(others.len());
        warnings.push(finding);
    }
    warnings
}
