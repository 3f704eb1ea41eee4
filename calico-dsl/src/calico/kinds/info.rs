//! What is known of a kind beyond its struct: how a roll-out writes and removes it, and what a change to it does.
//!
//! The diff, the import, the syncs and the roll-out's program all read these rows, and keep no list of their own.

use serde::Serialize;
use serde_json::Value;

use crate::format::FieldPath;
use crate::format::kubernetes::{CALICO, ObjectId};

pub(crate) const BETWEEN_NODES: &str = "traffic between nodes";
pub(crate) const TO_OUTSIDE: &str = "pods' connections to addresses outside the pools";
pub(crate) const TO_SERVICES: &str = "connections to services' advertised addresses";
pub(crate) const OF_HOSTS: &str = "connections to and from hosts that policy protects";
pub(crate) const OF_PODS: &str = "pods' open connections";

/// One kind, or one object that differs from the others of its kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KindInfo {
    pub group: &'static str,
    pub kind: &'static str,
    /// The namespace and the name of the one object that the row is for.
    pub only: Option<(&'static str, &'static str)>,
    /// For Calico's kinds, which calicoctl lists across namespaces only if it is asked to.
    pub is_namespaced: bool,
    pub client: Client,
    pub ownership: Ownership,
    pub on_removal: Removal,
    pub rank: Rank,
    pub policy_group: Option<PolicyGroup>,
    pub on_creation: &'static [Impact],
    pub on_deletion: &'static [Impact],
    /// A field that is not listed takes effect at once.
    pub fields: &'static [FieldInfo],
    /// Defaults further down, each as the end of a JSON pointer and the JSON that leaving it out stands for.
    pub inner_defaults: &'static [(&'static str, &'static str)],
    /// Whether an object that is not named `default` overrides that one, so that a default in it says something.
    pub is_layered: bool,
}

/// The program that reads and writes a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Client {
    Kubectl,
    /// kubectl if the cluster has Calico's native CRDs, and otherwise calicoctl.
    Either,
    /// For the kinds that are views of Kubernetes' own, and so have no CRD.
    Calicoctl,
}

/// How much of an object is the plan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ownership {
    Whole,
    /// Others write it too, so only the fields that the plan states are ours.
    Fields,
    /// As `Fields`, for a kind that is stored without its false and empty values.
    FieldsUnlessEmpty,
    /// As `Fields`, but running programs read them, so those that leave the plan go only at a roll-out's end.
    FieldsInUse,
    /// As `FieldsInUse`, for a host's own object. It keeps its fields when the host leaves the plan, and any label that
    /// the host still has.
    FieldsOfHost,
}

/// What becomes of an object that leaves the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Removal {
    Delete,
    /// As `Delete`, but all of Calico goes with it, so a sync never prunes it.
    Uninstall,
    /// Only the fields that the plan stated go.
    DropFields,
    /// It hands out no more addresses, and is deleted once it is empty.
    Drain,
    /// It holds others' data, and stays.
    Keep,
}

/// What is used comes before what uses it, and goes after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Reservations, filters, sets and tiers.
    Named,
    Pool,
    Usual,
    Peer,
    Workload,
    /// The mesh's switch needs the peers, and a host endpoint without its policies drops all traffic.
    Last,
}

/// Each node learns of each kind through a watch of its own, so objects of two groups are not written together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PolicyGroup {
    Sets,
    Policies,
    Hosts,
}

/// One field, with all that is inside it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldInfo {
    /// A JSON pointer.
    path: &'static str,
    /// The JSON that leaving it out stands for.
    default: &'static str,
    /// None if nothing that runs notices a change.
    pub impacts: &'static [Impact],
    pub timing: Timing,
}

/// One way in which a change acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Impact {
    /// It acts on traffic in a way that cannot be judged here.
    AtOnce,
    /// As `AtOnce`, unless a list or a number only grows.
    AtOnceIfLess,
    /// Whatever is added to it lets an account do more.
    Grants,
    /// Running pods keep what they were given.
    ForNewPods,
    /// It picks the nodes between which there are BGP sessions.
    PicksSessions,
    /// It stands in the `protocol bgp` block of `bird.cfg.template`. BIRD restarts a protocol whose options change.
    OfSession,
    /// It stands in a session's filter. BIRD passes all routes through a new filter, or restarts the session if its peer
    /// cannot send them again.
    FiltersRoutes,
    /// It picks the hosts to which policy applies.
    PicksHosts,
    /// A node's label, by which peers and policies may select it.
    Selected,
    Interrupts(&'static str),
    /// A switch or a list. Only turning it off, or taking from it, interrupts that traffic.
    InterruptsIfLess(&'static str),
    /// The workload replaces its own pods.
    ReplacesPods,
    /// The operator replaces the pods of that workload.
    Restarts(&'static str),
}

/// When in a roll-out a field changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Timing {
    Usual,
    /// It goes at the start, though the object's other fields stay until the end.
    DroppedFirst,
    /// While nodes run, it keeps its default until the end.
    SetLast,
    /// Pods of the old release keep their rights until they are replaced.
    Rights,
    /// While hosts are protected, it holds the old entries beside the new until the end.
    Failsafes,
    /// It comes after the hosts' steps, which may be what lets calico-node read it, and goes before them.
    Password,
}

impl KindInfo {
    /// A kind that kubectl applies whole, and that takes effect at once.
    pub(crate) const fn new(group: &'static str, kind: &'static str) -> Self {
        Self {
            group,
            kind,
            only: None,
            is_namespaced: false,
            client: Client::Kubectl,
            ownership: Ownership::Whole,
            on_removal: Removal::Delete,
            rank: Rank::Usual,
            policy_group: None,
            on_creation: &[Impact::AtOnce],
            on_deletion: &[],
            fields: &[],
            inner_defaults: &[],
            is_layered: false,
        }
    }

    pub(crate) const fn calico(kind: &'static str) -> Self {
        Self { client: Client::Either, ..Self::new(CALICO, kind) }
    }

    /// One of Calico's kinds of settings, which its own programs write too.
    pub(crate) const fn settings(kind: &'static str) -> Self {
        Self { ownership: Ownership::Fields, on_removal: Removal::DropFields, is_layered: true, ..Self::calico(kind) }
    }

    /// One of Calico's kinds that policies refer to.
    pub(crate) const fn named_by_policy(kind: &'static str) -> Self {
        Self { rank: Rank::Named, policy_group: Some(PolicyGroup::Sets), ..Self::calico(kind) }
    }

    pub(crate) fn covers(&self, id: ObjectId<'_>) -> bool {
        id.is_of(self.group, self.kind) && self.only.is_none_or(|only| only == (id.namespace, id.name))
    }

    /// The innermost field that is or holds the one at that path.
    pub(crate) fn field(&self, path: &FieldPath) -> Option<&'static FieldInfo> {
        self.fields.iter().filter(|field| path.starts_with(&field.path())).max_by_key(|field| field.path.len())
    }

    pub(crate) fn impacts(&self, path: &FieldPath) -> &'static [Impact] {
        self.field(path).map_or(&[Impact::AtOnce], |field| field.impacts)
    }

    /// What leaving out the field at that JSON pointer can stand for.
    pub(crate) fn defaults(&self, pointer: &str) -> impl Iterator<Item = Value> {
        let own = self.fields.iter().filter(move |field| field.path == pointer).map(|field| field.default);
        let inner = self.inner_defaults.iter().filter(move |(end, _)| pointer.ends_with(end)).map(|(_, json)| *json);
        own.chain(inner).filter_map(|json| serde_json::from_str(json).ok())
    }
}

impl FieldInfo {
    pub(crate) const fn new(path: &'static str, default: &'static str, impacts: &'static [Impact]) -> Self {
        Self { path, default, impacts, timing: Timing::Usual }
    }

    pub(crate) const fn timed(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    pub(crate) fn path(&self) -> FieldPath {
        FieldPath::of_pointer(self.path)
    }

    pub(crate) fn default(&self) -> Value {
        serde_json::from_str(self.default).unwrap_or_default()
    }

    #[cfg(test)]
    pub(crate) fn default_text(&self) -> &'static str {
        self.default
    }
}

impl Impact {
    /// Whether BIRD may withdraw routes for it, so that nodes must hold copies meanwhile.
    pub(crate) fn moves_routes(self) -> bool {
        matches!(self, Self::PicksSessions | Self::OfSession | Self::FiltersRoutes | Self::Selected)
    }

    /// Whether other hosts may be under a policy afterwards.
    pub(crate) fn picks_hosts(self) -> bool {
        matches!(self, Self::PicksHosts | Self::Selected)
    }
}
