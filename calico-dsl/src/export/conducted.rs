//! The exports for Ansible and Salt. Both carry the same program and the same data, and differ in a few fixed files.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter;
use std::rc::Rc;

use serde_json::{Value, json};

use super::fleet::{Fleet, Group};
use super::rollout_plan::RolloutPlan;
use super::step::digest;
use super::{Engine, ExportFile, credentials, host_plan, program};
use crate::format::Data;
use crate::model::Host;
use crate::rule::Error;
use crate::state::State;
use crate::value::Mode;

/// All files. The roll-out lets the `acknowledged` migrations through.
pub(super) fn files<'a>(
    fleet: &'a Fleet<'a>,
    engine: Engine,
    acknowledged: &[String],
) -> Result<impl Iterator<Item = Result<ExportFile, Error>> + use<'a>, Error> {
    let (root, hosts, mut fixed) = match engine {
        Engine::Salt => ("calico_dsl/", "hosts", of_salt(fleet)?),
        _ => ("", "files", of_ansible()),
    };
    // The manual has people run this one by hand.
    fixed.push((format!("{root}scripts/credentials.sh"), credentials::SCRIPT.to_owned()));
    let digests = Rc::new(RefCell::new(Vec::new()));
    if let Some(applying) = fleet.first_applier() {
        let told = Data::new(RolloutPlan::new(applying, &State::of_plan(fleet.plan), acknowledged)?)?.to_json()?;
        digests.borrow_mut().push(digest([told.as_str()]));
        fixed.push((format!("{root}plan.json"), told));
    }
    let seen = Rc::clone(&digests);
    let of_hosts = fleet.plan.hosts().enumerate().map(move |(at, host)| {
        let (text, mode) = host_plan::text(fleet, at)?;
        seen.borrow_mut().push(digest([text.as_str()]));
        Ok((format!("{root}{hosts}/{}/host.json", host.inventory_name()), text, mode))
    });
    let of_fleet = iter::once_with(move || {
        let told = described(fleet, &digest(digests.borrow().iter().map(String::as_str)));
        Ok((format!("{root}fleet.json"), Data::from_json(told).to_json()?, Mode::READABLE))
    });
    Ok(super::readable(fixed).chain(of_hosts).chain(of_fleet))
}

/// `fleet.json`: all that the conductor is told. `digest` stands for the whole export.
fn described(fleet: &Fleet<'_>, digest: &str) -> Value {
    let (plan, cluster) = (fleet.plan, &fleet.cluster);
    let host = |(at, host): (usize, &Host)| {
        let (addresses, is_node) = (Vec::from_iter(host.addresses()), fleet.group(at).requirements.is_node);
        (host.inventory_name().to_owned(), json!({ "name": host.name(), "addresses": addresses, "is_node": is_node }))
    };
    let group = |group: &Group<'_>| {
        let hosts: Vec<_> = group.hosts.iter().map(|host| host.inventory_name()).collect();
        json!({ "hosts": hosts, "is_reflector": group.requirements.is_reflector })
    };
    json!({
        "digest": digest,
        "hosts": BTreeMap::from_iter(plan.hosts().enumerate().map(host)),
        "groups": Vec::from_iter(fleet.groups.iter().map(group)),
        "appliers": Vec::from_iter(fleet.appliers.values().map(|it| it.host.inventory_name())),
        "pools": cluster.pools,
        "has_bird": cluster.has_bird,
        "has_mesh": cluster.has_mesh,
        "has_routers": cluster.has_routers,
        "has_tunnel": cluster.has_tunnel,
        "has_manifests": !plan.manifests().is_empty(),
    })
}

fn of_ansible() -> Vec<(String, String)> {
    let files = [
        ("site.yml", include_str!("fixed/site.yml").to_owned()),
        ("retire-host.yml", include_str!("fixed/retire-host.yml").to_owned()),
        ("action_plugins/calico_dsl.py", include_str!("program/engines/ansible_action.py").to_owned()),
        ("lookup_plugins/calico_dsl.py", program::with(include_str!("program/engines/ansible_lookup.py"))),
        ("library/calico_dsl.py", program::with(include_str!("program/engines/ansible_module.py"))),
    ];
    files.map(|(path, text)| (path.to_owned(), text)).into()
}

fn of_salt(fleet: &Fleet<'_>) -> Result<Vec<(String, String)>, Error> {
    let minions = Vec::from_iter(fleet.plan.hosts().map(Host::inventory_name)).join(",");
    let targets =
        BTreeMap::from_iter((!minions.is_empty()).then(|| (minions, json!([{ "match": "list" }, "calico_dsl.alone"]))));
    let orchestration = format!("#!py\n{}", program::with(include_str!("program/engines/salt_master.py")));
    let files = [
        // A plain YAML key has at most 1,024 characters, and a list of minions can be longer.
        ("top.sls", format!("#!json\n{}", Data::from_json(json!({ "base": targets })).to_json()?)),
        ("calico_dsl/alone.sls", include_str!("fixed/alone.sls").to_owned()),
        ("calico_dsl/rollout.sls", orchestration.clone()),
        ("calico_dsl/retire_host.sls", orchestration),
        ("calico_dsl/scripts/rollout.py", program::with(include_str!("program/engines/salt_minion.py"))),
    ];
    Ok(files.map(|(path, text)| (path.to_owned(), text)).into())
}
