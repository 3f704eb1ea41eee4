//! The changes that a running cluster does not survive without more work than a roll-out.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;

use super::migration_rules::*;
use super::release::ReleaseChange;
use super::{Change, Effect};
use crate::calico::CalicoApi;
use crate::calico::felix::Parameter;
use crate::calico::kinds::installation::InstalledPool;
use crate::calico::summary::{PoolSummary, Summary};
use crate::model::Plan;
use crate::output::guarded::Guarded;
use crate::output::outline::{Machine, Outline};
use crate::rule::{Diagnostic, Rule};
use crate::value::{AsNumber, Name};

/// One value that changes, and the rule that it falls under.
pub(in crate::output) struct Migration {
    rule: &'static Rule,
    subject: String,
    old: String,
    new: Option<String>,
    /// For renamed nodes, their new names.
    hosts: Vec<Name>,
}

impl Migration {
    fn new(rule: &'static Rule, subject: impl Display, old: impl Display, new: Option<impl Display>) -> Self {
        let (subject, old, new) = (subject.to_string(), old.to_string(), new.map(|new| new.to_string()));
        Self { rule, subject, old, new, hosts: Vec::new() }
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let Self { rule, subject, old, new, hosts } = self;
        let new = new.as_deref().unwrap_or("none");
        let mut finding = Diagnostic::new(rule, format_args!("{subject} from {old} to {new}"));
        if let [first, others @ ..] = hosts.as_slice() {
            finding = finding.on_host(first.clone());
            finding.add_hosts(others.len());
        }
        finding
    }

    pub(super) fn into_change(self) -> Change {
        let effects = vec![Effect::Migration(self.rule.code())];
        let change = Change::new(self.subject, Some(self.old + "\n"), self.new.map(|new| new + "\n"), effects);
        Change { hosts: self.hosts, ..change }
    }
}

/// What going from `old` to `new`, the outline of `plan`, needs.
pub(in crate::output) fn needed(old: &Outline, new: &Outline, plan: &Plan) -> Vec<Migration> {
    let mut migrations = of_cluster(&old.cluster, &new.cluster);
    migrations.extend(ReleaseChange::new(old.cluster.calico, plan).and_then(|change| {
        change.migration().map(|(rule, subject)| Migration::new(rule, subject, change.old, Some(change.new)))
    }));
    // Where calico-node did not run, there is no network to keep.
    if let (Some(before), Some(after)) = (&old.guarded, &new.guarded)
        && (before.has_daemon_set || before.has_units || before.installed_pools.is_some())
        && new.cluster.datastore.is_some()
    {
        migrations.extend(of_programs(before, after));
        migrations.extend(of_api(before, after));
        migrations.extend(of_installed_pools([before, after], [&old.cluster, &new.cluster]));
        migrations.extend(of_felix(before, after, &old.cluster));
    }
    migrations.extend(renamed(old, new));
    migrations
}

fn of_programs(old: &Guarded, new: &Guarded) -> Vec<Migration> {
    let mut migrations = Vec::new();
    let pods = |side: &Guarded| {
        side.installed_pools.as_ref().map(|_| "the operator").or(side.has_daemon_set.then_some("a DaemonSet"))
    };
    let runner = |side: &Guarded| pods(side).or(side.has_units.then_some("units"));
    if pods(old) != pods(new) {
        migrations.push(Migration::new(&INSTALLATION, "calico-node", runner(old).unwrap_or_default(), runner(new)));
    }
    if let Some((before, after)) = old.ipam.as_ref().zip(new.ipam.as_ref()).filter(|(before, after)| before != after) {
        migrations.push(Migration::new(&IPAM, "IPAM", before, Some(after)));
    }
    // Between nodes alone, the roll-out holds the routes while the sessions come back.
    let [before, after] = [old, new].map(|side| side.as_number.unwrap_or(AsNumber::new(64512)));
    if before != after && !old.routers.is_disjoint(&new.routers) {
        migrations.push(Migration::new(&AS_NUMBER, "AS number", before, Some(after)));
    }
    migrations
}

fn of_api(old: &Guarded, new: &Guarded) -> Option<Migration> {
    let [before, after] = [old, new].map(|side| side.api.unwrap_or_default());
    // Calico's API server only adds a way to the data that calicoctl writes.
    let is_kept = before == after || (before, after) == (CalicoApi::Calicoctl, CalicoApi::Server);
    (!is_kept).then(|| Migration::new(&API, "`CalicoApi`", format!("{before:?}"), Some(format!("{after:?}"))))
}

fn of_installed_pools(sides: [&Guarded; 2], [old, new]: [&Summary; 2]) -> Vec<Migration> {
    let [before, after] = sides.map(|side| side.installed_pools.as_deref().unwrap_or_default());
    let owner = |installed: &[InstalledPool], name: &str| {
        if installed.iter().any(|pool| pool.name == name) { "the Installation" } else { "an IPPool" }
    };
    let mut migrations = Vec::new();
    for name in old.pools.iter().map(|pool| &pool.name).filter(|name| new.pools.iter().any(|it| it.name == **name)) {
        let (from, to) = (owner(before, name), owner(after, name));
        let subject = format_args!("owner of the pool `{name}`");
        migrations.extend((from != to).then(|| Migration::new(&POOL_OWNER, subject, from, Some(to))));
    }
    let is_stuck = sides.iter().all(|side| side.installed_pools.is_some()) && sides[1].api.is_none();
    if is_stuck && migrations.is_empty() {
        let changed =
            before.iter().filter(|it| !after.contains(it)).chain(after.iter().filter(|it| !before.contains(it)));
        for name in changed.map(|pool| &pool.name).collect::<BTreeSet<_>>() {
            let state = |side: &[InstalledPool], text| side.iter().any(|pool| pool.name == *name).then_some(text);
            let (from, to) = (state(before, "its settings").unwrap_or("none"), state(after, "new settings"));
            migrations.push(Migration::new(&POOLS_WITHOUT_API, format_args!("the pool `{name}`"), from, to));
        }
    }
    migrations
}

fn of_felix(old: &Guarded, new: &Guarded, cluster: &Summary) -> Vec<Migration> {
    use Parameter::*;
    // The eBPF data plane forwards node ports through VXLAN.
    let has_vxlan = cluster.backend.as_deref() == Some("vxlan")
        || cluster.pools.iter().any(|pool| pool.encapsulation == "vxlan")
        || old.felix(BPFEnabled).is_some();
    let guarded = [
        (BPFEnabled, &DATA_PLANE, true),
        (NFTablesMode, &DATA_PLANE, true),
        (IptablesBackend, &DATA_PLANE, true),
        (VXLANPort, &TUNNEL, has_vxlan),
        (VXLANVNI, &TUNNEL, has_vxlan),
        (WireguardEnabled, &TUNNEL, true),
        (WireguardEnabledV6, &TUNNEL, true),
        (WireguardListeningPort, &TUNNEL, old.felix(WireguardEnabled).is_some()),
        (WireguardListeningPortV6, &TUNNEL, old.felix(WireguardEnabledV6).is_some()),
    ];
    let migration = |(parameter, rule, is_in_use): (Parameter, _, bool)| {
        let [before, after] = [old, new].map(|side| side.felix(parameter).unwrap_or("its default"));
        let subject = format_args!("Felix's `{parameter}`");
        (is_in_use && before != after).then(|| Migration::new(rule, subject, before, Some(after)))
    };
    guarded.into_iter().filter_map(migration).collect()
}

fn of_cluster(old: &Summary, new: &Summary) -> Vec<Migration> {
    let mut migrations = Vec::new();
    if let Some(before) = old.datastore.as_ref().filter(|_| old.datastore != new.datastore) {
        migrations.push(Migration::new(&DATASTORE, "datastore", before, new.datastore.as_ref()));
    }
    if is_other_etcd(old, new) {
        let [before, after] = [old, new].map(|summary| summary.etcd_members.join(", "));
        migrations.push(Migration::new(&ETCD, "etcd members", before, Some(after)));
    }
    if let Some(before) = old.backend.as_ref().filter(|_| old.backend != new.backend) {
        migrations.push(Migration::new(&BACKEND, "backend", before, new.backend.as_ref()));
    }
    for pool in &old.pools {
        let successor = new.pools.iter().find(|new| new.name == pool.name);
        migrations.extend(of_pool(pool, successor.or_else(|| new.pools.iter().find(|new| new.cidr == pool.cidr))));
        // Nodes take their tunnel addresses only from pools that are enabled.
        let is_alike =
            |new: &&PoolSummary| (&new.encapsulation, new.cidr.family()) == (&pool.encapsulation, pool.cidr.family());
        let is_disabled = successor.filter(is_alike).is_some_and(|new| new.disabled) && !pool.disabled;
        if is_disabled && pool.encapsulation != "none" && new.pools.iter().filter(is_alike).all(|new| new.disabled) {
            let subject = format_args!("tunnel addresses for the pool `{}`", pool.name);
            migrations.push(Migration::new(&ENCAPSULATION, subject, &pool.encapsulation, None::<&str>));
        }
    }
    migrations
}

/// A member that only gets another port or scheme is still the same machine.
pub(super) fn is_other_etcd(old: &Summary, new: &Summary) -> bool {
    fn machine(url: &str) -> &str {
        let authority = url.split_once("://").map_or(url, |(_, authority)| authority);
        authority.rsplit_once(':').map_or(authority, |(host, _)| host)
    }
    let stays = |member: &String| new.etcd_members.iter().any(|new| machine(new) == machine(member));
    !old.etcd_members.is_empty() && !new.etcd_members.is_empty() && !old.etcd_members.iter().any(stays)
}

fn of_pool(old: &PoolSummary, new: Option<&PoolSummary>) -> Vec<Migration> {
    let compare = |rule, aspect, value: fn(&PoolSummary) -> String| {
        let (before, after) = (value(old), new.map(value));
        let subject = format_args!("{aspect} of the pool `{}`", old.name);
        (Some(&before) != after.as_ref()).then(|| Migration::new(rule, subject, before, after))
    };
    let mut migrations = Vec::from_iter(compare(&POOL_RANGE, "range", |pool| pool.cidr.to_string()));
    if new.is_some() {
        migrations.extend(compare(&POOL_RANGE, "name", |pool| pool.name.clone()));
        migrations.extend(compare(&BLOCK_SIZE, "block size", |pool| format!("/{}", pool.block_size)));
        migrations
            .extend(compare(&ENCAPSULATION, "encapsulation", |pool| format!("{} ({})", pool.encapsulation, pool.mode)));
    }
    migrations
}

/// An address or a place in the inventory that goes from one name to another, whether or not the old name stays.
fn renamed(old: &Outline, new: &Outline) -> Option<Migration> {
    let before = old.hosts_not_in(new);
    let by_address: HashMap<_, _> =
        before.iter().flat_map(|host| host.addresses.iter().map(|address| (address, &host.name))).collect();
    let by_inventory_name: HashMap<_, _> = before.iter().map(|host| (host.inventory_name(), &host.name)).collect();
    let former = |host: &Machine| {
        let names = host.addresses.iter().filter_map(|address| by_address.get(address));
        names.chain(by_inventory_name.get(host.inventory_name())).find(|name| ***name != host.name).copied()
    };
    let mut renamed = new.hosts_not_in(old);
    renamed.retain(|host| former(host).is_some());
    let first = renamed.first()?;
    let migration = Migration::new(&NODE_NAME, "node name", former(first)?, Some(&first.name));
    Some(Migration { hosts: renamed.iter().map(|host| host.name.clone()).collect(), ..migration })
}
