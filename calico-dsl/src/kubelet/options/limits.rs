//! What the kubelet's own validation refuses in values of the right type.

use super::BAD_VALUE;
use crate::rule::Diagnostic;

const RANGES: [(&str, i64, i64); 6] = [
    ("healthz-port", 0, 65535),
    ("image-gc-high-threshold", 0, 100),
    ("image-gc-low-threshold", 0, 100),
    ("oom-score-adj", -1000, 1000),
    ("port", 0, 65535),
    ("read-only-port", 0, 65535),
];

/// The faults of a whole configuration. `stated` gives a flag's text, whether the flag or its field was set.
pub(in crate::kubelet) fn faults(stated: impl Fn(&str) -> Option<String>, is_current: bool) -> Vec<Diagnostic> {
    let shown = |flag: &'static str| match super::field_of(flag).filter(|_| is_current) {
        Some(field) => format!("`{field}`"),
        None => format!("`--{flag}`"),
    };
    let number = |flag| stated(flag)?.parse::<i64>().ok();
    let mut faults = Vec::new();
    for (flag, least, most) in RANGES {
        if number(flag).is_some_and(|value| !(least..=most).contains(&value)) {
            faults.push(format!("{} is from {least} to {most}", shown(flag)));
        }
    }
    let (low, high) = ("image-gc-low-threshold", "image-gc-high-threshold");
    if is_current && faults.is_empty() && number(low).unwrap_or(80) >= number(high).unwrap_or(85) {
        faults.push(format!("{} (80 by default) must be below {} (85)", shown(low), shown(high)));
    }
    // The kubelet's own default is to enforce it for pods.
    let (cgroups, enforced) = ("cgroups-per-qos", "enforce-node-allocatable");
    let has_no_cgroups = stated(cgroups).is_some_and(|switch| switch.starts_with(['f', 'F', '0']));
    if has_no_cgroups && stated(enforced).is_none_or(|list| !list.is_empty()) {
        faults.push(format!("without {}, {} must be empty", shown(cgroups), shown(enforced)));
    }
    faults.into_iter().map(|fault| Diagnostic::new(&BAD_VALUE, fault)).collect()
}
