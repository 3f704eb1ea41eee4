//! Calico's label selectors, and what they match.

mod expression;
mod parse;

use std::borrow::Cow;

pub(crate) use expression::Expression;
pub(crate) use parse::Comparison;
use parse::Instruction;

use super::scan::attempt;
use super::text::text_value;
use super::{Label, ParseError};

/// A condition on labels in Calico's grammar, which differs from that of Kubernetes. Write one with
/// [`selector!`](crate::selector), or parse it at run time.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let active = selector!("rack == 'a' && !has(spare)");
/// assert!(active.matches(&[label!("rack=a")]));
/// assert!(!active.matches(&[label!("rack=a"), label!("spare=true")]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(Cow<'static, str>);

text_value!(Selector, check);

const fn check(text: &str) -> Result<&str, ParseError> {
    attempt!(parse::parse(text, &mut []));
    Ok(text)
}

impl Selector {
    /// Whether the text is a selector in which `global()` stands.
    pub(crate) const fn has_global(text: &str) -> bool {
        let (mut instructions, mut at) = ([Instruction::All; 4097], 0);
        let Ok(count) = parse::parse(text, &mut instructions) else { return false };
        while at < count && !matches!(instructions[at], Instruction::Global) {
            at += 1;
        }
        at < count
    }

    /// Selects what matches both the condition, which has no `||`, and this selector.
    pub(crate) fn within(&self, condition: &str) -> Self {
        let is_all = ["", "all()"].contains(&self.0.trim());
        Self(if is_all { condition.to_owned() } else { format!("{condition} && ({self})") }.into())
    }

    /// Whether a node with these labels is selected.
    pub fn matches(&self, labels: &[Label]) -> bool {
        self.matcher().matches(|key| labels.iter().find(|label| label.key() == key).map(Label::value))
    }

    /// Selects what has the label and, if there is a selector, matches that too.
    pub(crate) fn narrowed(selector: Option<&Self>, label: &Label) -> Self {
        let has_label = format!("{} == '{}'", label.key(), label.value());
        Self(match selector.filter(|selector| !selector.0.trim().is_empty()) {
            Some(selector) => format!("{has_label} && ({selector})").into(),
            None => has_label.into(),
        })
    }

    pub(crate) fn matcher(&self) -> Matcher<'_> {
        let mut instructions = vec![Instruction::All; self.0.len() + 1];
        let count = parse::parse(&self.0, &mut instructions).unwrap_or(0);
        Matcher(instructions[..count].to_vec())
    }
}

/// A parsed selector, for use on many hosts.
pub(crate) struct Matcher<'a>(Vec<Instruction<'a>>);

impl<'a> Matcher<'a> {
    pub(crate) fn matches<'l>(&self, label: impl Fn(&str) -> Option<&'l str>) -> bool {
        let leaf = |instruction| match instruction {
            Instruction::Has(key) => label(key).is_some(),
            Instruction::Compare(key, comparison, operand) => label(key).is_some_and(|value| match comparison {
                Comparison::In => members(operand).any(|member| member == value),
                _ => comparison.holds(value, operand),
            }),
            _ => true,
        };
        self.fold(leaf, |a| !a, |a, b| a && b, |a, b| a || b)
    }

    /// Labels of which every match has at least one, which lets a caller look hosts up rather than try them all.
    pub(crate) fn required(&self) -> Option<Vec<(&'a str, &'a str)>> {
        let leaf = |instruction| match instruction {
            Instruction::Compare(key, Comparison::Equal, value) => Some(vec![(key, value)]),
            Instruction::Compare(key, Comparison::In, set) => Some(members(set).map(|value| (key, value)).collect()),
            _ => None,
        };
        self.fold(leaf, |_| None, Option::or, |a, b| Some([a?, b?].concat()))
    }

    /// The label keys that the selector reads.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|instruction| {
            if let Instruction::Has(key) | Instruction::Compare(key, ..) = instruction { Some(*key) } else { None }
        })
    }

    pub(crate) fn uses_global(&self) -> bool {
        self.0.iter().any(|instruction| matches!(instruction, Instruction::Global))
    }

    pub(crate) fn uses_substrings(&self) -> bool {
        self.0
            .iter()
            .any(|instruction| matches!(instruction, Instruction::Compare(_, by, _) if !matches!(by, Comparison::Equal | Comparison::In)))
    }

    fn fold<T: Default>(
        &self,
        leaf: impl Fn(Instruction<'a>) -> T,
        not: fn(T) -> T,
        and: fn(T, T) -> T,
        or: fn(T, T) -> T,
    ) -> T {
        let mut stack: Vec<T> = Vec::new();
        for instruction in &self.0 {
            let mut pop = || stack.pop().unwrap_or_default();
            let value = match instruction {
                Instruction::Not => not(pop()),
                Instruction::And => and(pop(), pop()),
                Instruction::Or => or(pop(), pop()),
                _ => leaf(*instruction),
            };
            stack.push(value);
        }
        stack.pop().unwrap_or_default()
    }
}

fn members(mut set: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (member, rest) = parse::quoted(set.trim_start_matches([' ', '\t', ',']))?;
        set = rest;
        Some(member)
    })
}
