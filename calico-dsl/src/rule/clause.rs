//! The vocabulary of facts: capabilities, version ranges and clauses.

use super::{Rule, Scope};
use crate::value::{Product, Version};

/// Something that one component provides and another needs. Its name is its identity, so start it
/// with your crate's: `"my-crate/log-shipper"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capability {
    name: &'static str,
    /// A hash of the name, since comparing strings in the compiler is slow.
    pub(super) id: u64,
    pub(super) scope: Scope,
}

impl Capability {
    /// A capability of a host. A role component finds it in its own role, a cluster component in any role.
    pub const fn role(name: &'static str) -> Self {
        Self::new(name, Scope::Role)
    }

    /// A capability of the whole cluster, whichever component or role provides it.
    pub const fn cluster(name: &'static str) -> Self {
        Self::new(name, Scope::Cluster)
    }

    /// The name that it was declared with.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    const fn new(name: &'static str, scope: Scope) -> Self {
        // FNV-1a.
        let (mut id, mut bytes) = (0xcbf2_9ce4_8422_2325_u64, name.as_bytes());
        while let [first, rest @ ..] = bytes {
            id = (id ^ *first as u64).wrapping_mul(0x0100_0000_01b3);
            bytes = rest;
        }
        Self { name, id, scope }
    }

    /// The capability of this name in the whole cluster. What provides this one on a host does not provide that one.
    pub(crate) const fn across_cluster(self) -> Self {
        Self { id: !self.id, scope: Scope::Cluster, ..self }
    }

    /// Its bit in the summary by which the judge skips components that cannot provide it.
    pub(super) const fn bit(&self) -> u64 {
        1 << (self.id % 61)
    }
}

/// Some release lines of one product. It holds no version of a product that the cluster does not state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VersionRange {
    pub(super) product: Product,
    since: u32,
    before: u32,
}

impl VersionRange {
    /// Every release of the product.
    pub const fn of(product: Product) -> Self {
        Self { product, since: 0, before: u32::MAX }
    }

    /// Leaves out what is older than `major.minor`.
    #[must_use]
    pub const fn since(self, major: u16, minor: u16) -> Self {
        Self { since: ordinal((major, minor)), ..self }
    }

    /// Leaves out `major.minor` and what is newer.
    #[must_use]
    pub const fn before(self, major: u16, minor: u16) -> Self {
        Self { before: ordinal((major, minor)), ..self }
    }

    /// Whether that release of the product is in the range.
    pub const fn contains(&self, version: Version) -> bool {
        let line = ordinal(version.line());
        self.since <= line && line < self.before
    }
}

const fn ordinal((major, minor): (u16, u16)) -> u32 {
    (major as u32) << 16 | minor as u32
}

/// One statement in a component's [`Facts`](super::Facts).
#[derive(Clone, Copy, Debug)]
pub struct Clause {
    pub(super) kind: Kind,
    pub(super) rule: Option<&'static Rule>,
    /// One range for each product.
    pub(super) when: [Option<VersionRange>; 2],
    pub(super) unless: Option<Capability>,
    /// What a message says after the rule's problem; may be empty.
    pub(super) detail: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Provides(Capability),
    Needs(Capability),
    Conflicts(Capability),
    NeedsVersion(Product),
    Refuses,
}

impl Clause {
    const fn new(kind: Kind, rule: Option<&'static Rule>) -> Self {
        Self { kind, rule, when: [None; 2], unless: None, detail: "" }
    }

    /// The component provides the capability.
    pub const fn provides(capability: Capability) -> Self {
        Self::new(Kind::Provides(capability), None)
    }

    /// The component provides the capability, and breaks `rule` if an earlier field does too.
    pub const fn provides_alone(capability: Capability, rule: &'static Rule) -> Self {
        Self::new(Kind::Provides(capability), Some(rule))
    }

    /// The component breaks `rule` if nothing provides the capability.
    pub const fn needs(capability: Capability, rule: &'static Rule) -> Self {
        Self::new(Kind::Needs(capability), Some(rule))
    }

    /// The component breaks `rule` if another field provides the capability.
    pub const fn conflicts(capability: Capability, rule: &'static Rule) -> Self {
        Self::new(Kind::Conflicts(capability), Some(rule))
    }

    /// The component breaks `rule` if the cluster states no version of the product.
    pub const fn needs_version(product: Product, rule: &'static Rule) -> Self {
        Self::new(Kind::NeedsVersion(product), Some(rule))
    }

    /// The component breaks `rule` on these versions.
    pub const fn refuses(versions: VersionRange, rule: &'static Rule) -> Self {
        Self::new(Kind::Refuses, Some(rule)).when(versions)
    }

    /// The component breaks `rule` wherever it stands.
    pub(crate) const fn breaks(rule: &'static Rule) -> Self {
        Self::new(Kind::Refuses, Some(rule))
    }

    /// Names the thing at fault, for a rule that serves many components.
    pub(crate) const fn about(self, detail: &'static str) -> Self {
        Self { detail, ..self }
    }

    /// Limits the clause to these versions. It can be limited once for each product.
    #[must_use]
    pub const fn when(mut self, versions: VersionRange) -> Self {
        self.when[versions.product as usize] = Some(versions);
        self
    }

    /// Lifts the clause's rule where the capability is provided.
    #[must_use]
    pub const fn unless(self, capability: Capability) -> Self {
        Self { unless: Some(capability), ..self }
    }
}
