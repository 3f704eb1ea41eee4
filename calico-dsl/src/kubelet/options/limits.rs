//! What the kubelet's own validation refuses in values of the right type.

use super::BAD_VALUE;
use crate::kubelet::invocation::is_current;
use crate::rule::Diagnostic;
use crate::value::Version;

const RANGES: [(&str, i64, i64); 6] = [
    ("healthz-port", 0, 65535),
    ("image-gc-high-threshold", 0, 100),
    ("image-gc-low-threshold", 0, 100),
    ("oom-score-adj", -1000, 1000),
    ("port", 0, 65535),
    ("read-only-port", 0, 65535),
];

/// The faults of a whole configuration. `stated` gives a flag's text, whether the flag or its field was set.
pub(in crate::kubelet) fn faults(stated: impl Fn(&str) -> Option<String>, version: Version) -> Vec<Diagnostic> {
    let is_current = is_current(version);
    let shown = |flag: &'static str| match super::field_in(flag, version) {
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
    if has_no_cgroups && stated(enforced).is_none_or(|list| !list.is_empty() && list != "none") {
        faults.push(format!("without {}, {} must be empty", shown(cgroups), shown(enforced)));
    }
    let levels = stated(enforced).unwrap_or_default();
    let levels: Vec<_> = levels.split(',').filter(|level| !level.is_empty()).collect();
    let is_set = |flag| stated(flag).is_some_and(|text| !text.is_empty());
    for (reservation, cgroup) in
        [("kube-reserved", "kube-reserved-cgroup"), ("system-reserved", "system-reserved-cgroup")]
    {
        if !is_set(cgroup) && levels.iter().any(|level| level.trim_end_matches("-compressible") == reservation) {
            faults.push(format!("{} has `{reservation}`, which needs {}", shown(enforced), shown(cgroup)));
        }
        if levels.contains(&reservation) && levels.contains(&&*format!("{reservation}-compressible")) {
            faults.push(format!("{} cannot have both forms of `{reservation}`", shown(enforced)));
        }
        if is_set(cgroup) && is_set("reserved-cpus") {
            faults.push(format!("{} cannot go with {}", shown("reserved-cpus"), shown(cgroup)));
        }
    }
    let is_known = |level: &&str| {
        ["pods", "none", "kube-reserved", "system-reserved"].contains(level)
            || version.line() >= (1, 32)
                && ["kube-reserved-compressible", "system-reserved-compressible"].contains(level)
    };
    for level in levels.iter().filter(|level| !is_known(level)) {
        faults.push(format!("{} cannot have `{level}`", shown(enforced)));
    }
    if levels.len() > 1 && levels.contains(&"none") {
        faults.push(format!("{} can have `none` only alone", shown(enforced)));
    }
    faults.into_iter().map(|fault| Diagnostic::new(&BAD_VALUE, fault)).collect()
}
