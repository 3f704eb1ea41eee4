//! A class of endpoints or network sets that no selector tells apart, with the policies that apply to it.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::labels::Labels;
use super::objects::Author;
use super::pods::NamedPort;
use super::ruleset::{Ruleset, Stage};
use super::truth::Truth;
use crate::calico::kinds::policy::Direction;

/// All that is known of an endpoint beside its labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Traits {
    /// `None` if they are not known.
    pub ports: Option<Vec<NamedPort>>,
    /// The profiles of a host endpoint, and who has stated it. Any other endpoint's profile allows all.
    pub profiles: Option<(Vec<String>, Author)>,
}

pub(crate) type Picks = Vec<(usize, Truth)>;

#[derive(Debug)]
pub(crate) struct Class {
    /// For each of the ruleset's selectors.
    pub selected: Vec<Truth>,
    /// The places of those that may pick it.
    pub picked: Picks,
    pub traits: Traits,
    /// By stage and direction, the places of the policies that may apply, and whether they do.
    chains: [[Vec<(usize, Truth)>; 2]; 4],
}

/// Two are equal if they are the same value, which [`Subjects`] sees to for equal classes.
#[derive(Clone, Debug)]
pub(crate) struct Subject(Arc<Class>);

impl Subject {
    pub fn new(ruleset: &Ruleset, labels: &Labels, traits: Traits) -> Self {
        Self::of(ruleset, selected(ruleset, labels), traits)
    }

    fn of(ruleset: &Ruleset, picked: Picks, traits: Traits) -> Self {
        let (mut chains, mut selected): ([[Vec<_>; 2]; 4], _) =
            (Default::default(), vec![Truth::No; ruleset.selectors.all.len()]);
        picked.iter().for_each(|(at, holds)| selected[*at] = *holds);
        let mut applying: Vec<_> = picked.iter().flat_map(|(at, _)| &ruleset.index.policies[*at]).copied().collect();
        applying.sort_unstable();
        for (at, policy) in applying.into_iter().map(|at| (at, &ruleset.policies[at])) {
            for direction in (0..2).filter(|direction| policy.rules[*direction].is_some()) {
                policy
                    .stages
                    .iter()
                    .for_each(|it| chains[*it as usize][direction].push((at, selected[policy.selector])));
            }
        }
        Self(Arc::new(Class { selected, picked, traits, chains }))
    }

    pub fn chain(&self, stage: Stage, direction: Direction) -> &[(usize, Truth)] {
        &self.0.chains[stage as usize][direction as usize]
    }

    /// Whether any policy of that stage applies to it.
    pub fn has(&self, stage: Stage) -> Truth {
        Truth::any(self.0.chains[stage as usize].iter().flatten().map(|(_, applies)| *applies))
    }
}

impl std::ops::Deref for Subject {
    type Target = Class;

    fn deref(&self) -> &Class {
        &self.0
    }
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Subject {}

impl Hash for Subject {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

fn selected(ruleset: &Ruleset, labels: &Labels) -> Picks {
    let tried = ruleset.index.candidates(labels).into_iter().map(|at| (at, labels.meet(&ruleset.selectors.all[at])));
    tried.filter(|(_, holds)| *holds != Truth::No).collect()
}

/// Gives endpoints their classes, and evaluates the selectors once for each combination of the labels that they read.
pub(crate) struct Subjects<'a> {
    ruleset: &'a Ruleset,
    pub keys: HashSet<&'a str>,
    by_labels: HashMap<(Labels, Traits), Subject>,
    by_selectors: HashMap<(Picks, Traits), Subject>,
}

impl<'a> Subjects<'a> {
    pub fn new(ruleset: &'a Ruleset) -> Self {
        let keys = ruleset.selectors.all.iter().flat_map(|selector| selector.keys()).collect();
        Self { ruleset, keys, by_labels: HashMap::new(), by_selectors: HashMap::new() }
    }

    pub fn get(&mut self, mut labels: Labels, traits: Traits) -> Subject {
        labels.known.retain(|key, _| self.keys.contains(key.as_str()));
        let of_labels = |(labels, traits): &(Labels, Traits)| {
            let class = self.by_selectors.entry((selected(self.ruleset, labels), traits.clone()));
            class
                .or_insert_with_key(|(selected, _)| Subject::of(self.ruleset, selected.clone(), traits.clone()))
                .clone()
        };
        self.by_labels.entry((labels, traits)).or_insert_with_key(of_labels).clone()
    }
}
