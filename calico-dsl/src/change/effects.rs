//! What each edit does to a running cluster, from the rows of its kind.

use std::collections::BTreeSet;

use serde_json::Value;

use super::outcome::Outcome;
use super::reconcile::Verb;
use super::{Effect, programs};
use crate::calico::felix::{FelixSpec, Parameter};
use crate::calico::kinds::Kind;
use crate::calico::kinds::bgp::BgpPeerSpec;
use crate::calico::kinds::info::{BETWEEN_NODES, FieldInfo, Impact, KindInfo, Removal};
use crate::calico::kinds::installation::{InstallationSpec, InstalledPool};
use crate::calico::kinds::others::{CALICO_CONFIG, NODE_DAEMON_SET};
use crate::calico::kinds::pool::IpPoolSpec;
use crate::format::FieldPath;
use crate::format::kubernetes::{CALICO, Object};
use crate::state::State;
use crate::state::defaults::without_defaults;
use crate::state::difference::{Difference, between};
use crate::state::keyed::{entries, items, json};
use crate::state::network::TEMPLATE;
use crate::state::running::main_container;
use crate::state::stored::Options;
use crate::value::Selector;

/// Puts the edits between two states into words.
pub(crate) struct Effects {
    /// The keys of the labels by which BGP peers select nodes.
    peering_labels: BTreeSet<String>,
}

impl Effects {
    pub(crate) fn new(old: &State, new: &State) -> Self {
        let peers = [old, new].into_iter().flat_map(|side| side.of_kind(CALICO, BgpPeerSpec::NAME));
        let selectors =
            peers.flat_map(|peer| ["/spec/nodeSelector", "/spec/peerSelector"].map(|it| peer.data().get(it)));
        let keys = |selector: Selector| Vec::from_iter(selector.matcher().keys().map(str::to_owned));
        Self { peering_labels: selectors.flatten().flat_map(keys).collect() }
    }

    pub(crate) fn of(&self, outcome: &Outcome<'_>) -> Vec<Effect> {
        let (object, info) = (outcome.object, KindInfo::of(outcome.object.id()));
        let mut effects = match outcome.verb {
            // Calico's programs make these objects too, so a new one only changes fields.
            Some(Verb::Create) if info.on_removal != Removal::DropFields => return of_impacts(info.on_creation),
            Some(Verb::Delete) => {
                return [of_impacts(info.on_deletion), vec![Effect::Deletes(object.title())]].concat();
            }
            Some(Verb::Drain) => {
                let moves = gives_tunnel_addresses(&outcome.old).then_some(Effect::Interrupts(BETWEEN_NODES));
                let drains = [Effect::DrainsPool(object.name().to_owned())];
                return of_impacts(info.on_deletion).into_iter().chain(moves).chain(drains).collect();
            }
            _ if FelixSpec::INFO.covers(object.id()) => return of_felix(outcome),
            _ => self.changed(object, [&outcome.old, &outcome.new]),
        };
        effects.extend(replaces_pods(outcome).then(|| new_pods(object, &outcome.new)));
        effects
    }

    fn changed(&self, object: &Object, sides @ [old, new]: [&Value; 2]) -> Vec<Effect> {
        let (id, mut effects) = (object.id(), Vec::new());
        for Difference { path, old, new } in between(old, new, true) {
            let info = KindInfo::of(id);
            let default = info.field(&path).map(FieldInfo::default).unwrap_or_default();
            let values = [&old, &new].map(|value| if value.is_null() { &default } else { value });
            match path.keys()[..] {
                _ if InstallationSpec::INFO.covers(id) && path == FieldPath::of_pointer(InstallationSpec::POOLS) => {
                    effects.extend(self.of_installed(values));
                }
                ["data", TEMPLATE, ..] if CALICO_CONFIG.covers(id) => {
                    effects.extend(programs::of_network(sides.map(|side| Some(side["data"][TEMPLATE].clone()))));
                }
                [.., key] if info.impacts(&path) == [Impact::Selected] && self.peering_labels.contains(key) => {
                    effects.push(Effect::ChangesSessions);
                    // With another value, the old sessions end in the same moment in which the new ones are first tried.
                    effects.extend((!old.is_null() && !new.is_null()).then_some(Effect::ResetsSessions));
                }
                _ if info.impacts(&path) == [Impact::ReplacesPods] => effects.push(new_pods(object, sides[1])),
                _ => effects.extend(info.impacts(&path).iter().filter_map(|impact| effect(*impact, values))),
            }
        }
        if BgpPeerSpec::INFO.covers(id) {
            // confd names the sessions of a peer for all nodes `Global_`, and others `Node_`. To BIRD they are new ones.
            let [was, is] = sides.map(|it| it["spec"]["node"].is_null() && it["spec"]["nodeSelector"].is_null());
            effects.extend((was != is).then_some(Effect::ResetsSessions));
        } else if IpPoolSpec::INFO.covers(id) {
            let is_narrowed = ![&Value::Null, &old["spec"]["nodeSelector"]].contains(&&new["spec"]["nodeSelector"]);
            let moves = gives_tunnel_addresses(old) && (!gives_tunnel_addresses(new) || is_narrowed);
            effects.extend(moves.then_some(Effect::Interrupts(BETWEEN_NODES)));
        } else if NODE_DAEMON_SET.covers(id) {
            let [old, new] = sides.map(|side| -> Options {
                entries(&main_container(side, id.name)["env"]).map(|(name, it)| (name.to_owned(), it.clone())).collect()
            });
            effects.extend(programs::of_calico_node([&old, &new]));
        }
        effects
    }

    /// For two values of the Installation's pools. The operator deletes one that has left, even if it holds addresses.
    fn of_installed(&self, lists: [&Value; 2]) -> Vec<Effect> {
        let sides = lists.map(|list| serde_json::from_value::<Vec<InstalledPool>>(list.clone()).unwrap_or_default());
        let of_pool = |name: &String| match sides
            .each_ref()
            .map(|side| Some(side.iter().find(|it| it.name == *name)?.resource().object()))
        {
            [Some(old), Some(new)] => {
                let [before, after] = [&old, &new].map(|pool| without_defaults(json(pool)));
                self.changed(&new, [&before, &after])
            }
            [Some(old), None] => {
                vec![Effect::Interrupts(BETWEEN_NODES), Effect::RecreatePods, Effect::Deletes(old.title())]
            }
            [None, _] => of_impacts(IpPoolSpec::INFO.on_creation),
        };
        sides.iter().flatten().map(|pool| &pool.name).collect::<BTreeSet<_>>().into_iter().flat_map(of_pool).collect()
    }
}

/// Whether the template of a workload changes as Kubernetes sees it, if only in its spelling.
pub(crate) fn replaces_pods(outcome: &Outcome<'_>) -> bool {
    let info = KindInfo::of(outcome.object.id());
    outcome.changes.iter().any(|path| info.impacts(path) == [Impact::ReplacesPods])
}

fn new_pods(workload: &Object, fields: &Value) -> Effect {
    if fields["spec"]["updateStrategy"]["type"] == "OnDelete" { Effect::RecreatePods } else { restarts_pods(workload) }
}

pub(crate) fn restarts_pods(workload: &Object) -> Effect {
    let id = workload.id();
    Effect::RestartsPods(format!("{} {}/{}", id.kind, id.namespace, id.name))
}

/// For what comes or goes as a whole.
pub(crate) fn of_impacts(impacts: &[Impact]) -> Vec<Effect> {
    impacts.iter().filter_map(|impact| effect(*impact, [&Value::Null; 2])).collect()
}

/// What that impact means for a change between these values.
pub(super) fn effect(impact: Impact, [old, new]: [&Value; 2]) -> Option<Effect> {
    let is_more = match (old, new) {
        (Value::Array(old), _) if new.is_array() => old.iter().all(|item| items(new).contains(item)),
        (_, Value::Number(_)) => new.as_u64() > old.as_u64(),
        _ => *old == false,
    };
    Some(match impact {
        Impact::AtOnceIfLess if is_more => return None,
        Impact::Grants if !new.is_null() && items(new).iter().all(|item| items(old).contains(item)) => return None,
        Impact::Grants if new.is_null() && !old.is_null() => return None,
        Impact::Grants => Effect::GrantsRights,
        Impact::InterruptsIfLess(_) if is_more => Effect::AtOnce,
        Impact::AtOnce | Impact::AtOnceIfLess | Impact::PicksHosts | Impact::Selected => Effect::AtOnce,
        Impact::ForNewPods | Impact::ReplacesPods => Effect::RecreatePods,
        Impact::PicksSessions => Effect::ChangesSessions,
        Impact::OfSession => Effect::ResetsSessions,
        Impact::FiltersRoutes => Effect::ReloadsRoutes,
        Impact::Interrupts(traffic) | Impact::InterruptsIfLess(traffic) => Effect::Interrupts(traffic),
        Impact::Restarts(workload) => Effect::RestartsPods(workload.to_owned()),
    })
}

/// A node gives up a tunnel address whose pool no longer serves it (`node/pkg/allocateip`).
fn gives_tunnel_addresses(pool: &Value) -> bool {
    let (spec, uses) = (&pool["spec"], items(&pool["spec"]["allowedUses"]));
    (spec["ipipMode"].is_string() || spec["vxlanMode"].is_string())
        && (uses.is_empty() || uses.iter().any(|it| it == "Tunnel"))
        && spec["disabled"] != true
}

/// Felix restarts for a field that is only stated, or no longer is, even if its value stays the same.
fn of_felix(outcome: &Outcome<'_>) -> Vec<Effect> {
    let (old, new) = (outcome.live.map(json).unwrap_or_default(), json(outcome.object));
    let new = if outcome.is_planned { new } else { Value::Null };
    let created = FieldPath::leaves(&new).into_keys().filter(|path| outcome.live.is_none() && path.keys()[0] == "spec");
    let mut effects = Vec::new();
    for path in outcome.changes.iter().cloned().chain(created) {
        let parameter = match path.keys()[..] {
            ["spec", field, ..] => Parameter::of_field(field),
            _ => None,
        };
        // A configuration of any other name holds for some nodes only.
        let restart = if outcome.object.name() == "default" { Effect::RestartsFelix } else { Effect::AtOnce };
        effects.extend(parameter.is_none_or(Parameter::restarts_felix).then_some(restart));
        if outcome.is_respelt && path.get(&outcome.old) == path.get(&outcome.new) {
            continue;
        }
        let impacts = parameter.map_or(&[Impact::AtOnce][..], Parameter::impacts);
        effects.extend(impacts.iter().filter_map(|impact| effect(*impact, [path.get(&old), path.get(&new)])));
    }
    effects
}
