//! Everything that one host gets, merged from its roles.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Binary, Directory, Document, Fetch, File, FileEntry, SetupStep};
use crate::format::container::{Container, Launcher, Mount};
use crate::format::systemd::{Phase, ServiceUnit, UNIT_DIRECTORY};
use crate::format::{Command, Script};
use crate::model::Supply;
use crate::rule::{Diagnostic, Error, rules};
use crate::value::{AbsolutePath, Image, UnitName, Variable};

rules! {
    DISAGREE = error(
        "roles-disagree",
        "two components want different things at one path of a host",
        "give both components the same settings, or take the host out of one of its roles",
        "A path holds one file",
    );
    UNDEFINED_VARIABLE = error(
        "undefined-variable",
        "a unit refers to a variable that nothing defines",
        "define it in the unit or in one of its environment files",
        "systemd.service(5): an unset `$VAR` vanishes, and an unset `${VAR}` is an empty argument",
    );
    NO_LAUNCHER = error(
        "container-needs-runtime",
        "a container cannot run on a host without a runtime",
        "add a field of type `Containerd`, `Docker` or `Podman`",
        "CRI-O has no command that runs a container outside a pod",
    );
}

/// The variables that systemd.exec(5) sets by itself.
const SET_BY_SYSTEMD: &[&str] = &[
    "PATH",
    "LANG",
    "USER",
    "LOGNAME",
    "HOME",
    "SHELL",
    "INVOCATION_ID",
    "MAINPID",
    "MANAGERPID",
    "NOTIFY_SOCKET",
    "SERVICE_RESULT",
    "EXIT_CODE",
    "EXIT_STATUS",
    "PIDFILE",
    "RUNTIME_DIRECTORY",
    "STATE_DIRECTORY",
    "CACHE_DIRECTORY",
    "LOGS_DIRECTORY",
    "CONFIGURATION_DIRECTORY",
    "CREDENTIALS_DIRECTORY",
];

/// The typed documents of one host, and what else must be on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostPlan {
    files: Vec<File>,
    containers: Vec<Arc<Container>>,
    profile: Profile,
    /// Which field put something at each path.
    claims: BTreeMap<AbsolutePath, &'static str>,
    /// The pairs of roles that were found to disagree.
    disagreements: Vec<[Option<&'static str>; 2]>,
}

/// A host's plan without the files' contents. Hosts that are alike have equal profiles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Profile {
    /// The names of the role structs.
    pub roles: Vec<&'static str>,
    pub prerequisites: Vec<UnitName>,
    pub directories: Vec<Directory>,
    pub binaries: Vec<Binary>,
    pub setup_steps: Vec<SetupStep>,
    pub files: Vec<FileEntry>,
    /// In the order in which to start them.
    pub services: Vec<UnitName>,
    /// Services that someone else now manages, which a roll-out must leave in place.
    pub handed_over: Vec<UnitName>,
    /// The image that each service runs, which a roll-out pulls before it stops that service.
    pub images: Vec<(UnitName, Launcher, Image)>,
    /// The users and groups that its units run as, each after the database of `getent` that lists it.
    pub accounts: Vec<(&'static str, String)>,
    /// All that the host fetches, by name.
    pub supplies: Vec<Supply>,
}

impl Profile {
    /// The kubelet's service, if it is planned.
    pub fn kubelet(&self) -> Option<&UnitName> {
        self.services.iter().find(|unit| unit.as_str() == "kubelet.service")
    }

    /// The images that a launcher pulls: to run them, or to copy a program out of them.
    pub fn pulls(&self) -> impl Iterator<Item = (&Launcher, &Image)> {
        let copied = self.binaries.iter().filter_map(|binary| match &binary.fetch {
            Fetch::Image { launcher, image, .. } => Some((launcher, image)),
            _ => None,
        });
        self.images.iter().map(|(_, launcher, image)| (launcher, image)).chain(copied)
    }

    /// Whether a roll-out puts a file or a program at that path.
    pub fn installs(&self, path: &AbsolutePath) -> bool {
        self.files.iter().any(|file| file.path == *path)
            || self.binaries.iter().any(|binary| binary.path() == path && binary.fetch != Fetch::Present)
            || self.setup_steps.iter().any(|step| step.creates() == path)
    }
}

pub(super) fn insert_sorted<T: Ord>(list: &mut Vec<T>, item: T) {
    if let Err(at) = list.binary_search(&item) {
        list.insert(at, item);
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn first_difference(a: &File, b: &File) -> Option<String> {
    let (a, b) = (a.document.render().ok().filter(|_| a != b)?, b.document.render().ok()?);
    let [a, b] = [&a, &b].map(|text| text.lines().map(|line| line.trim_matches([' ', '\\'])));
    a.zip(b).find(|(a, b)| a != b).map(|(a, b)| format!(", first with `{a}` against `{b}`"))
}

impl HostPlan {
    /// The host's files, by path.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The file at that path.
    pub fn file(&self, path: impl AsRef<str>) -> Option<&File> {
        self.files.iter().find(|file| file.path().as_str() == path.as_ref())
    }

    /// The unit of that name, such as `calico-node.service`.
    pub fn unit(&self, name: impl AsRef<str>) -> Option<&ServiceUnit> {
        self.files.iter().find_map(|file| match file.document() {
            Document::Unit(unit) if unit.name().as_str() == name.as_ref() => Some(unit),
            _ => None,
        })
    }

    /// The container of that name that one of its units runs, such as `calico-node`.
    pub fn container(&self, name: impl AsRef<str>) -> Option<&Container> {
        self.containers.iter().find(|container| container.name().as_str() == name.as_ref()).map(Arc::as_ref)
    }

    /// The host's directories, by path.
    pub fn directories(&self) -> &[Directory] {
        &self.profile.directories
    }

    /// The host's programs, by path.
    pub fn binaries(&self) -> &[Binary] {
        &self.profile.binaries
    }

    /// The commands that are run once.
    pub fn setup_steps(&self) -> &[SetupStep] {
        &self.profile.setup_steps
    }

    /// The services that are enabled and kept running.
    pub fn services(&self) -> &[UnitName] {
        &self.profile.services
    }

    /// The services, such as the runtime, that must run before anything is set up.
    pub fn prerequisites(&self) -> &[UnitName] {
        &self.profile.prerequisites
    }

    pub(super) fn containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().map(Arc::as_ref)
    }

    /// The field that put something at the path; empty if none did.
    pub(super) fn field_of(&self, path: &AbsolutePath) -> &'static str {
        self.claims.get(path).copied().unwrap_or_default()
    }

    /// The file of the unit that runs the container.
    pub(super) fn unit_of(&self, container: &Container) -> Option<(&File, &ServiceUnit)> {
        let runs =
            |unit: &ServiceUnit| unit.name().as_str().strip_suffix(".service") == Some(container.name().as_str());
        self.files.iter().find_map(|file| match file.document() {
            Document::Unit(unit) if runs(unit) => Some((file, unit)),
            _ => None,
        })
    }

    /// Every path that is claimed or mounted, whether or not a file's text names it.
    pub(in crate::model) fn paths(&self) -> impl Iterator<Item = &AbsolutePath> {
        let mounts = self.containers.iter().flat_map(|container| container.mounts());
        self.claims.keys().chain(mounts.flat_map(|mount| mount.host_path().into_iter().chain([mount.target()])))
    }

    /// The services that someone else manages.
    pub(crate) fn handed_over(&self) -> &[UnitName] {
        &self.profile.handed_over
    }

    pub(in crate::model) fn into_profile(self) -> Profile {
        self.profile
    }

    /// Whether the path is new. `is_same` says that what is already there equals what is being added.
    fn claim(&mut self, path: &AbsolutePath, field: &'static str, is_same: bool, how: &str) -> Result<bool, Error> {
        match self.claims.get(path) {
            Some(_) if is_same => Ok(false),
            Some(first) => {
                // One setting, such as the runtime, shows in many files, so two roles disagree once.
                let roles = [*first, field].map(|field| field.split('.').next());
                if roles[0] != roles[1] && self.disagreements.contains(&roles) {
                    return Ok(false);
                }
                self.disagreements.push(roles);
                Err(Error::new(&DISAGREE, format_args!("`{first}` and `{field}` differ on `{path}`{how}")))
            }
            None => Ok(self.claims.insert(path.clone(), field).is_none()),
        }
    }

    pub(in crate::model) fn add_file(&mut self, file: File, field: &'static str) -> Result<(), Error> {
        let how = self.file(file.path()).and_then(|known| first_difference(known, &file)).unwrap_or_default();
        // Several services may read one file.
        let joined = |one: &File, other: &File| other.restarts().iter().cloned().fold(one.clone(), File::restarting);
        let same = self.files.iter().position(|it| it.path() == file.path() && joined(it, &file) == joined(&file, it));
        if self.claim(file.path(), field, same.is_some(), &how)? {
            for account in file.document().unit_settings().into_iter().flat_map(ServiceUnit::accounts) {
                insert_sorted(&mut self.profile.accounts, account);
            }
            self.files.push(file);
        } else if let Some(earlier) = same.map(|at| &mut self.files[at]) {
            *earlier = joined(earlier, &file);
        }
        Ok(())
    }

    pub(in crate::model) fn add_directory(&mut self, directory: Directory, field: &'static str) -> Result<(), Error> {
        if self.claim(directory.path(), field, self.profile.directories.contains(&directory), "")? {
            self.profile.directories.push(directory);
        }
        Ok(())
    }

    pub(in crate::model) fn add_binary(&mut self, binary: Binary, field: &'static str) -> Result<(), Error> {
        let same = self.profile.binaries.iter().position(|it| it.is_same_program(&binary));
        if self.claim(binary.path(), field, same.is_some(), " and where it comes from")? {
            self.profile.binaries.push(binary);
        } else if let Some(earlier) = same.map(|at| &mut self.profile.binaries[at]) {
            *earlier = binary.restarts().iter().cloned().fold(earlier.clone(), Binary::restarting);
        }
        Ok(())
    }

    pub(in crate::model) fn add_setup_step(&mut self, step: SetupStep) {
        push_new(&mut self.profile.setup_steps, step);
    }

    pub(in crate::model) fn add_prerequisite(&mut self, service: UnitName) {
        insert_sorted(&mut self.profile.prerequisites, service);
    }

    pub(in crate::model) fn add_service(&mut self, service: UnitName) {
        insert_sorted(&mut self.profile.services, service);
    }

    pub(in crate::model) fn hand_over(&mut self, service: UnitName) {
        insert_sorted(&mut self.profile.handed_over, service);
    }

    pub(in crate::model) fn add_container(&mut self, container: Container, directories: Vec<AbsolutePath>) {
        push_new(&mut self.containers, Arc::new(container));
        self.profile.directories.extend(directories.into_iter().map(Directory::implied));
    }

    pub(in crate::model) fn add_image(&mut self, service: UnitName, launcher: Launcher, image: Image) {
        push_new(&mut self.profile.images, (service, launcher, image));
        self.profile.images.sort_by(|a, b| a.0.cmp(&b.0));
    }

    /// Whether it is new.
    pub(in crate::model) fn add_supply(&mut self, supply: Supply) -> bool {
        let is_new = !self.profile.supplies.contains(&supply);
        self.profile.supplies.extend(is_new.then_some(supply));
        is_new
    }

    pub(in crate::model) fn document_mut(&mut self, path: &AbsolutePath) -> Option<&mut Document> {
        self.files.iter_mut().find(|file| file.path() == path).map(|file| Arc::make_mut(&mut file.document))
    }

    /// Derives what follows from the additions, and renders each file for which `ready` has no text. That is also a
    /// file's last check.
    pub(in crate::model) fn finish<'t>(
        &mut self,
        roles: Vec<&'static str>,
        ready: impl Fn(&File) -> Option<Cow<'t, str>>,
        findings: &mut Vec<Diagnostic>,
    ) -> Vec<Cow<'t, str>> {
        self.files.sort_by(|a, b| a.path().cmp(b.path()));
        self.profile.binaries.sort_by(|a, b| a.path().cmp(b.path()));
        self.profile.supplies.sort_by_cached_key(Supply::to_string);
        self.derive_restarts();
        self.derive_directories(findings);
        self.profile.roles = roles;
        self.profile.files = self.files.iter().map(|file| file.entry.clone()).collect();
        let render = |file: &File| {
            let field = self.field_of(file.path());
            let undefined = self.undefined_variables(file).into_iter().map(|variable| {
                Diagnostic::new(&UNDEFINED_VARIABLE, format_args!("`{variable}` in `{}`", file.path())).in_field(field)
            });
            findings.extend(undefined);
            ready(file).map_or_else(|| file.document.render().map(Cow::Owned), Ok).unwrap_or_else(|error| {
                findings.extend(error.into_diagnostics().into_iter().map(|finding| finding.in_field(field)));
                Cow::default()
            })
        };
        self.files.iter().map(render).collect()
    }

    pub(super) fn units(&self) -> impl Iterator<Item = &ServiceUnit> {
        self.files.iter().filter_map(|file| file.document.unit_settings())
    }

    /// A change to a file restarts the services that read it.
    fn derive_restarts(&mut self) {
        let readers: Vec<_> = self.files.iter().map(|file| self.readers(file.path())).collect();
        for (file, units) in self.files.iter_mut().zip(readers) {
            units.into_iter().for_each(|unit| insert_sorted(&mut file.entry.restarts, unit));
        }
    }

    /// The services that have the file as an environment file, name it in their start command, or mount it.
    fn readers(&self, path: &AbsolutePath) -> Vec<UnitName> {
        // A script matters only while a service starts.
        if path.starts_with(&Script::DIRECTORY) {
            return Vec::new();
        }
        let is_path =
            |word: &str| word.strip_suffix(path.as_str()).is_some_and(|rest| rest.is_empty() || rest.ends_with('='));
        let is_containers = |unit: &ServiceUnit| self.profile.images.iter().any(|(name, ..)| name == unit.name());
        let naming = self.units().filter(|unit| {
            // The arguments of a container name its own paths, and not the host's.
            let mut words = unit.commands(Phase::Start).filter(|_| !is_containers(unit)).flat_map(Command::arguments);
            unit.environment_files().contains(path) || words.any(|word| word.as_text().is_some_and(is_path))
        });
        let mounting = self.containers().filter_map(|container| {
            let (file, unit) = self.unit_of(container)?;
            // A mount of a directory such as `/etc` shows much that is no concern of the container's.
            let is_own = self.field_of(file.path()) == self.field_of(path) && !path.starts_with(&UNIT_DIRECTORY);
            let mut sources = container.mounts().iter().filter_map(Mount::host_path);
            sources.any(|source| source == path || (is_own && path.starts_with(source))).then_some(unit)
        });
        naming.chain(mounting).map(|unit| unit.name().clone()).collect()
    }

    fn derive_directories(&mut self, findings: &mut Vec<Diagnostic>) {
        let installed = self.profile.binaries.iter().filter(|binary| binary.fetch != Fetch::Present);
        let leaves: Vec<_> = self.files.iter().map(File::path).chain(installed.map(Binary::path)).collect();
        for (path, field) in &self.claims {
            let is_outer =
                |outer: &&&AbsolutePath| path.starts_with(outer) && (**outer != path || path.parent().is_none());
            if let Some(outer) = leaves.iter().find(is_outer) {
                findings.push(
                    Diagnostic::new(&DISAGREE, format_args!("`{outer}` is a file, and `{field}` needs `{path}`"))
                        .in_field(field),
                );
            }
        }
        let directories = &mut self.profile.directories;
        // A mount's source may be a file that another component writes.
        directories.retain(|directory| !directory.is_implied() || !leaves.contains(&directory.path()));
        directories.extend(leaves.iter().filter_map(|path| path.parent()).map(Directory::implied));
        directories.sort_by(|a, b| (a.path(), a.is_implied()).cmp(&(b.path(), b.is_implied())));
        directories.dedup_by(|later, first| later.path() == first.path());
    }

    /// Nothing is known of a unit that is not ours, or that reads an environment file that is not.
    fn undefined_variables<'a>(&'a self, file: &'a File) -> Vec<&'a Variable> {
        let Some(own) = file.document.unit_settings().filter(|own| self.unit(own.name()).is_some()) else {
            return Vec::new();
        };
        let mut defined = SET_BY_SYSTEMD.to_vec();
        for unit in self.units().filter(|unit| unit.name() == own.name()) {
            defined.extend(unit.env().map(|(variable, _)| variable.as_str()));
            for path in unit.environment_files() {
                let Some(Document::Environment(file)) = self.file(path).map(File::document) else { return Vec::new() };
                defined.extend(file.env().map(|(variable, _)| variable.as_str()));
            }
        }
        let used = own.all_commands().flat_map(|command| command.arguments()).flat_map(|argument| argument.variables());
        used.filter(|variable| !defined.contains(&variable.as_str())).collect()
    }
}
