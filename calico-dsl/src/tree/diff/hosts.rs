//! Compares each host with its earlier self, and gathers the hosts that change alike.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::likeness::{Likeness, Own};
use super::lines;
use crate::calico::kinds::Kind;
use crate::calico::kinds::info::BETWEEN_NODES;
use crate::calico::kinds::node::KubernetesNode;
use crate::change::{Change, Effect, programs};
use crate::model::{Manifest, Plan};
use crate::rule::Error;
use crate::state::{self, stored::Options};
use crate::tree::folder::Cursor;
use crate::tree::index::{self, Host, Index, Profile, SetupStep};
use crate::value::{AbsolutePath, Name, UnitName};

/// A host in one of the two indexes.
#[derive(Clone, Copy)]
struct Side<'a> {
    host: &'a Host,
    profile: &'a Profile,
}

impl<'a> Side<'a> {
    fn new(index: &'a Index, host: &'a Host) -> Option<Self> {
        Some(Self { host, profile: index.profiles.get(&host.profile)? })
    }

    fn file(self, path: &AbsolutePath) -> Option<(usize, &'a index::File)> {
        self.profile.files.iter().enumerate().find(|(_, file)| file.path == *path)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    subject: String,
    is_there: [bool; 2],
    effects: Vec<Effect>,
    likeness: Likeness,
}

/// What every planned host is compared with.
pub(in crate::tree) struct Comparison<'a> {
    old: Option<&'a Index>,
    new: &'a Index,
    /// The keys of the labels that a roll-out puts on Nodes.
    node_labels: BTreeSet<String>,
    /// The manifests' file names. A host with `Addons` has a copy of each, whose change the manifest's own shows.
    manifests: HashSet<&'a str>,
}

impl<'a> Comparison<'a> {
    /// `new` is the index of `plan`.
    pub fn new(old: Option<&'a Index>, new: &'a Index, plan: &Plan) -> Self {
        let nodes = plan.manifests().iter().flat_map(Manifest::objects).filter(|it| KubernetesNode::is_kind_of(it));
        let labels = nodes.filter_map(|node| node.data().get::<Options>("/metadata/labels"));
        let manifests = old.into_iter().chain([new]).flat_map(|index| &index.apply).filter_map(|step| match step {
            SetupStep::Manifest { file, .. } => file.as_str().rsplit('/').next(),
            _ => None,
        });
        Self { old, new, node_labels: labels.flat_map(Options::into_keys).collect(), manifests: manifests.collect() }
    }
}

/// The changes of some hosts.
#[derive(Default)]
pub(in crate::tree) struct HostChanges(HashMap<Key, (Change, Vec<Name>)>);

impl HostChanges {
    /// Compares the planned host at that place, whose files hold `texts`.
    pub fn add_planned(
        &mut self,
        cursor: &mut Cursor<'_>,
        comparison @ Comparison { old, new, .. }: &Comparison<'_>,
        at: usize,
        texts: &[impl AsRef<str>],
    ) -> Result<(), Error> {
        let host = &new.hosts[at];
        let before = old.and_then(|old| Side::new(old, old.host(&host.name)?));
        self.compare(cursor, [before, Side::new(new, host)], texts, &[], comparison)
    }

    /// The changes of the hosts that only `old` has. Those that are not `departed` are machines with a new name.
    pub(super) fn of_removed(
        cursor: &mut Cursor<'_>,
        comparison @ Comparison { old, new, .. }: &Comparison<'_>,
        departed: &[&state::Host],
    ) -> Result<Self, Error> {
        let mut changes = Self::default();
        let Some(old) = old else { return Ok(changes) };
        for host in old.hosts.iter().filter(|host| new.host(&host.name).is_none()) {
            let is_departed = departed.binary_search_by_key(&&host.name, |machine| &machine.name).is_ok();
            let effects = Vec::from_iter(is_departed.then_some(Effect::NeedsRetiring));
            changes.compare(cursor, [Side::new(old, host), None], &[""; 0], &effects, comparison)?;
        }
        Ok(changes)
    }

    /// Every change of a host that only one side has gets the effects `of_whole_host`.
    fn compare(
        &mut self,
        cursor: &mut Cursor<'_>,
        sides: [Option<Side<'_>>; 2],
        texts: &[impl AsRef<str>],
        of_whole_host: &[Effect],
        Comparison { node_labels, manifests, .. }: &Comparison<'_>,
    ) -> Result<(), Error> {
        let [old, new] = sides;
        let both = old.zip(new).map(|(old, new)| [old.profile, new.profile]);
        let paths = sides.iter().flatten().flat_map(|side| &side.profile.files).map(|file| &file.path);
        let is_copy =
            |path: &AbsolutePath| path.as_str().rsplit('/').next().is_some_and(|name| manifests.contains(name));
        for path in paths.filter(|path| !is_copy(path)).collect::<BTreeSet<_>>() {
            let [before, after] = sides.map(|side| side?.file(path));
            let bytes = match old.zip(before) {
                Some((old, _)) => cursor.read(&index::host_path(&old.host.name, path))?,
                None => None,
            };
            let texts = [bytes.as_deref().map(String::from_utf8_lossy), after.map(|(at, _)| texts[at].as_ref().into())];
            let restarts = [before, after].into_iter().flatten().flat_map(|(_, file)| &file.restarts);
            if texts[0] != texts[1] {
                let (texts, readers) = (texts.each_ref().map(Option::as_deref), Vec::from_iter(restarts.cloned()));
                let effects = match both {
                    Some(both) => {
                        [interruptions(both, readers.iter()), programs::of_file(path, &readers, texts, node_labels)]
                            .concat()
                    }
                    None => of_whole_host.to_vec(),
                };
                self.add(sides, Change::new(path.as_str(), None, None, effects), texts);
            }
        }

        if old.map(identity) != new.map(identity) {
            let mut effects = of_whole_host.to_vec();
            if let Some((old, new)) = old.zip(new)
                && old.host.addresses.iter().any(|address| !new.host.addresses.contains(address))
            {
                effects.push(Effect::Interrupts(BETWEEN_NODES));
            }
            let texts = sides.map(|side| side.map(describe));
            self.add(sides, Change::new("host", None, None, effects), texts.each_ref().map(Option::as_deref));
        }
        if let Some(both @ [old, new]) = both.filter(|[old, new]| old != new) {
            let [old, new] = [items(old, new), items(new, old)];
            for subject in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let items = [old.get(subject), new.get(subject)];
                let texts = items.map(|item| Some(item?.text.as_str()));
                if texts[0] != texts[1] {
                    let effects = interruptions(both, items.into_iter().flatten().flat_map(|item| item.restarts));
                    self.add(sides, Change::new(subject, None, None, effects), texts);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, sides: [Option<Side<'_>>; 2], change: Change, texts: [Option<&str>; 2]) {
        let [old, new] = sides.map(|side| side.map(|side| side.host));
        let Some(host) = new.or(old) else { return };
        let key = Key {
            subject: Own::of(host).hide(change.subject()),
            is_there: texts.map(|text| text.is_some()),
            effects: change.effects().to_vec(),
            likeness: Likeness::of(texts[0].zip(old), texts[1].zip(new)),
        };
        let first = || {
            let [old, new] = texts.map(|text| text.map(str::to_owned));
            (Change::new(change.subject(), old, new, change.effects().to_vec()), Vec::new())
        };
        self.0.entry(key).or_insert_with(first).1.push(host.name.clone());
    }

    /// Adds the changes of more hosts.
    pub fn append(&mut self, other: Self) {
        for (key, mut change) in other.0 {
            match self.0.entry(key) {
                Entry::Vacant(place) => drop(place.insert(change)),
                Entry::Occupied(mut known) => {
                    if change.1.first() < known.get().1.first() {
                        std::mem::swap(known.get_mut(), &mut change);
                    }
                    known.get_mut().1.append(&mut change.1);
                }
            }
        }
    }

    pub(super) fn into_changes(self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (change, mut hosts) in self.0.into_values() {
            hosts.sort();
            changes.push(change.on(hosts));
        }
        changes.sort_by(|a, b| (a.subject(), a.hosts()).cmp(&(b.subject(), b.hosts())));
        changes
    }
}

/// What happens to the services that read something that has changed.
fn interruptions<'a>([old, new]: [&Profile; 2], readers: impl Iterator<Item = &'a UnitName>) -> Vec<Effect> {
    let effect = |service: &UnitName| match (old.services.contains(service), new.services.contains(service)) {
        (_, false) if new.unmanaged.contains(service) => None,
        (false, true) if !old.unmanaged.contains(service) => Some(Effect::Starts(service.clone())),
        (true, false) => Some(Effect::Stops(service.clone())),
        _ => Some(Effect::Restarts(service.clone())),
    };
    readers.filter_map(effect).collect::<BTreeSet<_>>().into_iter().collect()
}

fn identity(side: Side<'_>) -> impl PartialEq {
    (&side.host.inventory_name, &side.host.addresses, &side.profile.roles)
}

fn describe(Side { host, profile }: Side<'_>) -> String {
    let known_as = host.inventory_name.as_ref().map(|name| format!("inventory name: {name}\n"));
    let addresses: String = host.addresses.iter().map(|address| format!("address: {address}\n")).collect();
    format!("name: {}\n{}{addresses}roles: {}\n", host.name, known_as.unwrap_or_default(), profile.roles.join(", "))
}

/// Something that a host gets, other than a file's text.
struct Item<'a> {
    text: String,
    restarts: &'a [UnitName],
}

/// By subject. A file's mode and owner count only if `other` has the file too.
fn items<'a>(profile: &'a Profile, other: &Profile) -> BTreeMap<String, Item<'a>> {
    let mut items = BTreeMap::new();
    let mut add = |subject, text, restarts| items.insert(subject, Item { text, restarts });
    for service in &profile.prerequisites {
        add(format!("prerequisite {service}"), "must be running\n".to_owned(), &[]);
    }
    for directory in &profile.directories {
        add(format!("need for the directory {}", directory.path), lines(directory), &[]);
    }
    for binary in &profile.binaries {
        add(format!("program {}", binary.path), lines(&binary.source), &binary.restarts);
    }
    for step in &profile.setup {
        add(format!("setup of {}", step.creates), lines(step), &[]);
    }
    for file in profile.files.iter().filter(|file| other.files.iter().any(|other| other.path == file.path)) {
        let text = format!("{} {}:{}\n", file.mode, file.owner, file.group);
        add(format!("mode and owner of {}", file.path), text, &file.restarts);
    }
    for service in &profile.services {
        add(format!("service {service}"), "enabled and running\n".to_owned(), std::slice::from_ref(service));
    }
    for service in &profile.unmanaged {
        add(format!("service {service}"), "left as it is, to someone else\n".to_owned(), std::slice::from_ref(service));
    }
    items
}
