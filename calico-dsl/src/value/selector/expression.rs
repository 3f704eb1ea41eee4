//! A selector as a tree, which can be combined with others as Calico combines a policy's selectors.

use super::parse::{Comparison, Instruction};
use super::{Selector, members};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Expression {
    #[default]
    All,
    Global,
    Has(String),
    /// A key, and the operands of which one must fit its value.
    Compare(String, Comparison, Vec<String>),
    Not(Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
}

impl Selector {
    /// The tree, with `prefix` before each key.
    pub(crate) fn expression(&self, prefix: &str) -> Expression {
        let leaf = |instruction| match instruction {
            Instruction::Global => Expression::Global,
            Instruction::Has(key) => Expression::Has([prefix, key].concat()),
            Instruction::Compare(key, by, operand) => {
                let is_set = by == Comparison::In;
                let operands =
                    if is_set { members(operand).map(str::to_owned).collect() } else { vec![operand.into()] };
                Expression::Compare([prefix, key].concat(), by, operands)
            }
            _ => Expression::All,
        };
        self.matcher().fold(leaf, Expression::negated, Expression::and, |a, b| Expression::Or(a.into(), b.into()))
    }
}

impl Expression {
    pub(crate) fn one_of(key: &str, values: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::Compare(key.to_owned(), Comparison::In, values.into_iter().map(Into::into).collect())
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self::And(self.into(), other.into())
    }

    pub(crate) fn negated(self) -> Self {
        Self::Not(self.into())
    }

    /// The tree with `new` in the place of each leaf that equals `old`.
    pub(crate) fn replace(self, old: &Self, new: &Self) -> Self {
        let inner = |tree: Box<Self>| Box::new(tree.replace(old, new));
        match self {
            Self::Not(a) => Self::Not(inner(a)),
            Self::And(a, b) => Self::And(inner(a), inner(b)),
            Self::Or(a, b) => Self::Or(inner(a), inner(b)),
            leaf if leaf == *old => new.clone(),
            leaf => leaf,
        }
    }

    /// The label keys that it reads.
    pub(crate) fn keys(&self) -> Vec<&str> {
        match self {
            Self::All | Self::Global => Vec::new(),
            Self::Has(key) | Self::Compare(key, ..) => vec![key],
            Self::Not(a) => a.keys(),
            Self::And(a, b) | Self::Or(a, b) => [a.keys(), b.keys()].concat(),
        }
    }

    /// A few sets of labels, each of which meets the conditions that are not negated.
    pub(crate) fn examples(&self) -> Vec<Vec<(&str, &str)>> {
        const MOST: usize = 4;
        match self {
            Self::All | Self::Global | Self::Not(_) => vec![Vec::new()],
            Self::Has(key) => vec![vec![(key, "")]],
            Self::Compare(key, _, operands) => operands.iter().take(MOST).map(|it| vec![(&**key, &**it)]).collect(),
            Self::Or(a, b) => a.examples().into_iter().chain(b.examples()).take(MOST).collect(),
            Self::And(a, b) => {
                let (first, second) = (a.examples(), b.examples());
                first.iter().flat_map(|a| second.iter().map(move |b| [&a[..], b].concat())).take(MOST).collect()
            }
        }
    }
}

impl Comparison {
    pub(crate) fn holds(self, value: &str, operand: &str) -> bool {
        match self {
            Self::Equal | Self::In => value == operand,
            Self::Contains => value.contains(operand),
            Self::StartsWith => value.starts_with(operand),
            Self::EndsWith => value.ends_with(operand),
        }
    }
}
