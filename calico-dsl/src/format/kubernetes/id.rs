//! What tells one object of a cluster from all others.

use serde::Serialize;
use serde_json::Value;

/// The API group of Calico's kinds.
pub(crate) const CALICO: &str = "projectcalico.org";

/// The group in which Calico stores them on the Kubernetes datastore.
pub(crate) const CALICO_STORAGE: &str = "crd.projectcalico.org";

/// The ways in which one object can be named differently. The roll-out's program is given these too.
#[derive(Serialize)]
pub(crate) struct Spellings {
    /// A group, and the one that it stands for.
    groups: &'static [(&'static str, &'static str)],
    /// A kind of that group, and the one that it stands for.
    kinds: &'static [(&'static str, &'static str, &'static str)],
    /// A group, the end of a kind's name, and what some releases put before the names of such objects.
    prefixes: &'static [(&'static str, &'static str, &'static str)],
    /// Kinds from which the API server drops the namespace that many manifests give them.
    cluster_wide: &'static [&'static str],
}

pub(crate) const SPELLINGS: Spellings = Spellings {
    groups: &[(CALICO_STORAGE, CALICO), ("extensions", "apps")],
    kinds: &[(CALICO, "IPAMConfig", "IPAMConfiguration")],
    prefixes: &[(CALICO, "Policy", "default.")],
    cluster_wide: &["ClusterRole", "ClusterRoleBinding"],
};

/// An object's identity, which is the same however a plan, a server or a release spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct ObjectId<'a> {
    /// Empty for Kubernetes' core group.
    pub group: &'a str,
    pub kind: &'a str,
    /// `default` also for a kind without namespaces.
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> ObjectId<'a> {
    /// An empty `namespace` stands for none.
    pub(crate) fn new(group: &'a str, kind: &'a str, namespace: &'a str, name: &'a str) -> Self {
        let Spellings { groups, kinds, prefixes, cluster_wide } = SPELLINGS;
        let group = groups.iter().find(|(spelt, _)| *spelt == group).map_or(group, |(_, meant)| meant);
        let kind = kinds.iter().find(|(of, spelt, _)| (*of, *spelt) == (group, kind)).map_or(kind, |(.., meant)| meant);
        let prefix = prefixes.iter().find(|(of, end, _)| *of == group && kind.ends_with(end));
        let name = prefix.and_then(|(.., prefix)| name.strip_prefix(prefix)).unwrap_or(name);
        let namespace = if namespace.is_empty() || cluster_wide.contains(&kind) { "default" } else { namespace };
        Self { group, kind, namespace, name }
    }

    pub(crate) fn of_json(object: &'a Value) -> Self {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        Self::new(group_of(text("/apiVersion")), text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
    }

    pub(crate) fn is_of(self, group: &str, kind: &str) -> bool {
        (self.group, self.kind) == (group, kind)
    }
}

/// The group in an `apiVersion`.
pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
