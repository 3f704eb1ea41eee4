//! Checks the codes in `#[cluster(waive = [..])]`.

use crate::model::hidden::{ClusterAttribute, Parts};
use crate::rule::{Diagnostic, Rule, Severity, nearest, rules};

rules! {
    UNKNOWN = warning(
        "waiver-unknown",
        "`waive` names a code that no rule has, so it silences nothing",
        "correct the code, or remove it",
        "The list that the command `explain` prints",
    );
    OF_ERROR = error(
        "waiver-of-error",
        "`waive` names an error or a migration, which no waiver lets through",
        "remove the code; correct what an error names, and pass a migration's code to `--acknowledge`",
        "The level that the command `explain` prints for each code",
    );
}

/// A code that differs from a known one by more edits than this is not taken for a slip.
const MOST_EDITS: usize = 2;

/// `findings` holds all that was found, with nothing waived yet.
pub(super) fn check(parts: &Parts<'_>, attribute: ClusterAttribute, findings: &mut Vec<Diagnostic>) {
    if attribute.waived.is_empty() {
        return;
    }
    let of_roles = parts.assignments.iter().flat_map(|(_, assignment)| assignment.leaves());
    let has_foreign = parts.leaves.iter().copied().chain(of_roles).any(|leaf| !leaf.hooks.is_built_in());
    let known: Vec<&Rule> = (attribute.catalogue)().into_iter().chain(findings.iter().map(Diagnostic::rule)).collect();
    for code in attribute.waived {
        if let Some(rule) = known.iter().find(|rule| rule.code() == *code) {
            findings
                .extend((rule.severity() == Severity::Error).then(|| Diagnostic::new(&OF_ERROR, format!("`{code}`"))));
            continue;
        }
        let nearest = nearest(code, known.iter().map(|rule| rule.code())).unwrap_or_default();
        // The rules of another crate's component are known only once they are broken.
        if !has_foreign || strsim::damerau_levenshtein(code, nearest) <= MOST_EDITS {
            findings.push(Diagnostic::new(&UNKNOWN, format_args!("`{code}`; the nearest is `{nearest}`")));
        }
    }
}
