//! Checks a host's finished documents against each other, for names that were meant to match and do not.

use super::{File, HostPlan};
use crate::format::container::{Container, Mount};
use crate::rule::{Diagnostic, rules, slip_of};
use crate::value::{AbsolutePath, UnitName};

rules! {
    UNIT_MISSPELT = refusal(
        "unit-misspelt",
        "the plan has no unit of this name, but one that is spelt almost the same",
        "correct the name",
        "systemd ignores an order after a unit that does not exist, and a roll-out restarts only units that run",
    );
    MOUNT_MISSPELT = refusal(
        "mount-misspelt",
        "a container mounts a path that the plan does not write, beside a planned file of a like name that it cannot see",
        "give the mount and the file one path; a `Daemon`'s field with `text`, `yaml` or `json` is both",
        "A missing source fails the start, or is created as an empty directory",
    );
    NETWORK_SHADOWED = refusal(
        "cni-file-shadows-calico",
        "this CNI file sorts before Calico's, so pods would get their network from it",
        "give it a name that sorts after `10-calico`",
        "containerd and CRI-O load the first file of the directory by name (`go-cni`, `ocicni`)",
    );
}

/// `networks` are the directories of Calico's CNI file.
pub(in crate::model) fn review<'a>(
    plan: &HostPlan,
    networks: impl Iterator<Item = &'a AbsolutePath>,
) -> Vec<Diagnostic> {
    let (networks, mut findings): (Vec<_>, _) = (networks.collect(), Vec::new());
    for file in plan.files() {
        let unit = file.document().unit_settings();
        let named = file.restarts().iter().chain(unit.into_iter().flat_map(|unit| unit.all_related()));
        let found = named
            .filter_map(|name| misspelt_unit(plan, name, file.path()))
            .chain(unit.into_iter().flat_map(|unit| unit.unknown_directives()))
            .chain(
                shadows(file, &networks).then(|| Diagnostic::new(&NETWORK_SHADOWED, format_args!("`{}`", file.path()))),
            );
        findings.extend(found.map(|finding| finding.in_field(plan.field_of(file.path()))));
    }
    for binary in plan.binaries() {
        let found = binary.restarts().iter().filter_map(|name| misspelt_unit(plan, name, binary.path()));
        findings.extend(found.map(|finding| finding.in_field(plan.field_of(binary.path()))));
    }
    for container in plan.containers() {
        let field = plan.unit_of(container).map_or("", |(file, _)| plan.field_of(file.path()));
        let found = sources(container).filter_map(|source| misspelt_mount(plan, container, source));
        findings.extend(found.map(|finding| finding.in_field(field)));
    }
    findings
}

/// A unit that the plan lacks may well be the host's own, so only one that resembles a planned one is reported.
fn misspelt_unit(plan: &HostPlan, name: &UnitName, place: &AbsolutePath) -> Option<Diagnostic> {
    let known = || plan.services().iter().chain(plan.prerequisites());
    if known().any(|known| known == name) {
        return None;
    }
    let stem = name.as_str().strip_suffix(".service")?;
    let meant = slip_of(stem, known().filter_map(|known| known.as_str().strip_suffix(".service")))?;
    Some(Diagnostic::new(&UNIT_MISSPELT, format_args!("`{place}` names `{name}`, and the plan has `{meant}.service`")))
}

fn sources(container: &Container) -> impl Iterator<Item = &AbsolutePath> {
    container.mounts().iter().filter_map(Mount::host_path)
}

fn misspelt_mount(plan: &HostPlan, container: &Container, source: &AbsolutePath) -> Option<Diagnostic> {
    let paths = || plan.files().iter().map(File::path);
    let resembles = |path: &&AbsolutePath| {
        let (written, mounted) = (path.as_str(), source.as_str());
        // The same name with another ending, or a slip in the file's name or in a directory's.
        (path.parent() == source.parent() && stem(path) == stem(source) && source.file_name().contains('.'))
            || (written.len().abs_diff(mounted.len()) <= 1 && strsim::damerau_levenshtein(written, mounted) == 1)
    };
    let is_seen = |path: &AbsolutePath| sources(container).any(|source| path.starts_with(source));
    let is_made = plan.setup_steps().iter().any(|step| step.creates() == source);
    if is_made || paths().any(|path| path.starts_with(source)) {
        return None;
    }
    let meant = paths().filter(resembles).find(|path| !is_seen(path))?;
    let detail = format_args!("`{}` mounts `{source}`, and the plan writes `{meant}`", container.name());
    Some(Diagnostic::new(&MOUNT_MISSPELT, detail))
}

fn stem(path: &AbsolutePath) -> &str {
    path.file_name().rsplit_once('.').map_or(path.file_name(), |(stem, _)| stem)
}

fn shadows(file: &File, networks: &[&AbsolutePath]) -> bool {
    let name = file.path().file_name();
    // libcni loads these three endings. Calico's own file is `10-calico.conf` or `10-calico.conflist`.
    [".conf", ".conflist", ".json"].iter().any(|ending| name.ends_with(ending))
        && name < "10-calico.conflist"
        && (name != "10-calico.conf" || !matches!(file.document(), super::Document::Cni(_)))
        && file.path().parent().is_some_and(|directory| networks.contains(&&directory))
}
