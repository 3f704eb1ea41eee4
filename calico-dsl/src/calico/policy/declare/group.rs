//! Addresses that the plan knows, and that rules name through a network set which the plan writes.

use crate::calico::kinds::policy_rule::Entity;
use crate::selector;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    Hosts,
    /// By the name of its struct.
    Role(&'static str),
    ControlPlane,
    Etcd,
    Routers,
    Pools,
}

impl Group {
    /// The label that tells the sets apart. Its value is the set's name.
    pub(crate) const KEY: &str = "calico-dsl/set";

    /// What the names of the sets, and of all else that follows from the plan, begin with.
    pub(crate) const PREFIX: &str = "calico-dsl";

    pub(crate) fn set_name(self) -> String {
        let prefix = Self::PREFIX;
        let letter = |letter: char| match letter {
            'A'..='Z' => format!("-{}", letter.to_ascii_lowercase()),
            'a'..='z' | '0'..='9' => letter.to_string(),
            _ => format!("{:x}", u32::from(letter)),
        };
        match self {
            Self::Hosts => format!("{prefix}-hosts"),
            Self::Role(name) => format!("{prefix}-role{}", name.chars().map(letter).collect::<String>()),
            Self::ControlPlane => format!("{prefix}-control-plane"),
            Self::Etcd => format!("{prefix}-etcd"),
            Self::Routers => format!("{prefix}-routers"),
            Self::Pools => format!("{prefix}-pools"),
        }
    }

    /// The side of a rule that matches the set, from a namespaced policy too.
    pub(crate) fn entity(self) -> Entity {
        let selector = selector!("all()").within(&format!("{} == '{}'", Self::KEY, self.set_name()));
        Entity { selector: Some(selector), namespace_selector: Some(selector!("global()")), ..Entity::ANY }
    }
}

/// How the names of the sets begin that hold the addresses of planned hosts.
pub(crate) const SETS_OF_HOSTS: [&str; 4] =
    ["calico-dsl-hosts", "calico-dsl-role", "calico-dsl-control-plane", "calico-dsl-etcd"];
