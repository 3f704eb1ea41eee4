//! What the compiler knows of a field's type.

use super::Clause;
use super::clause::Kind;

/// Where something belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Role,
    Cluster,
}

/// What a component provides, needs and conflicts with.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub(super) shape: Shape,
    /// The bits of all capabilities that may be provided.
    pub(super) provided: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    Leaf(Scope, &'static [Clause]),
    /// `Option` and `Vec`. The compiler checks the component's requirements as if it were present, but no other field can
    /// rely on it.
    Maybe(&'static Facts),
    /// An enum: it needs what any variant needs, and provides what every variant provides.
    OneOf(&'static [&'static Facts]),
    Nodes(&'static Role),
    /// A struct of components, which counts as its fields would in its place.
    Bundle(&'static [Field]),
    /// A role as a field of another. It is a bundle that has judged itself.
    Role(&'static Role),
}

/// A field of a role or cluster struct.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// `Struct.field`.
    pub name: &'static str,
    /// The facts of its type.
    pub facts: &'static Facts,
}

/// A role struct.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    /// The struct's name.
    pub name: &'static str,
    /// Its fields.
    pub fields: &'static [Field],
    /// A generic role cannot judge itself, so the cluster that holds it does.
    pub is_generic: bool,
}

impl Facts {
    /// The facts of a component that stands in a `#[derive(NodeRole)]` struct.
    pub const fn role(clauses: &'static [Clause]) -> Self {
        Self::leaf(Scope::Role, clauses)
    }

    /// The facts of a component that stands in a `#[derive(Cluster)]` struct.
    pub const fn cluster(clauses: &'static [Clause]) -> Self {
        Self::leaf(Scope::Cluster, clauses)
    }

    const fn leaf(scope: Scope, clauses: &'static [Clause]) -> Self {
        let (mut provided, mut rest) = (0, clauses);
        while let [clause, tail @ ..] = rest {
            if let Kind::Provides(capability) = &clause.kind {
                provided |= capability.bit();
            }
            rest = tail;
        }
        Self { shape: Shape::Leaf(scope, clauses), provided }
    }

    pub(crate) const fn maybe(inner: &'static Self) -> Self {
        Self { shape: Shape::Maybe(inner), provided: 0 }
    }

    #[doc(hidden)]
    pub const fn __one_of(variants: &'static [&'static Self]) -> Self {
        let provided = if let [first, ..] = variants { first.provided } else { 0 };
        Self { shape: Shape::OneOf(variants), provided }
    }

    #[doc(hidden)]
    pub const fn __bundle(fields: &'static [Field]) -> Self {
        Self::of_fields(Shape::Bundle(fields), fields)
    }

    pub(crate) const fn nodes(role: &'static Role) -> Self {
        Self::of_fields(Shape::Nodes(role), role.fields)
    }

    pub(crate) const fn inner_role(role: &'static Role) -> Self {
        Self::of_fields(Shape::Role(role), role.fields)
    }

    const fn of_fields(shape: Shape, mut fields: &[Field]) -> Self {
        let mut provided = 0;
        while let [field, rest @ ..] = fields {
            provided |= field.facts.provided;
            fields = rest;
        }
        Self { shape, provided }
    }
}
