//! The list of all rules. Each is declared beside the component that it concerns.

use crate::rule::Rule;

const ALL: &[&[&[&Rule]]] = &[
    crate::rule::RULES,
    crate::format::ALL_RULES,
    crate::model::RULES,
    &[crate::runtime::RULES],
    crate::calico::RULES,
    crate::calico::felix::RULES,
    crate::calico::policy::RULES,
    crate::kubelet::RULES,
    crate::daemon::RULES,
    crate::change::RULES,
    crate::tree::RULES,
    crate::export::RULES,
    #[cfg(feature = "live")]
    crate::live::RULES,
    #[cfg(feature = "import")]
    crate::import::RULES,
    #[cfg(feature = "inventory")]
    crate::inventory::RULES,
];

/// Every rule of this crate and its enabled features, by code.
pub fn rules() -> Vec<&'static Rule> {
    let mut rules: Vec<_> = ALL.iter().copied().flatten().copied().flatten().copied().collect();
    rules.sort_by_key(|rule| rule.code());
    rules
}

/// The rule with that code.
pub fn find(code: &str) -> Option<&'static Rule> {
    rules().into_iter().find(|rule| rule.code() == code)
}
