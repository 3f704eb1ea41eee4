//! What a service unit and a drop-in hold.

use std::time::Duration;

use crate::format::{Command, Script};
use crate::rule::{Diagnostic, Error};
use crate::value::{AbsolutePath, Name, UnitName, Url, Variable};

/// How a unit stands to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Relation {
    /// `After=`.
    After,
    /// `Before=`.
    Before,
    /// `Requires=`.
    Requires,
    /// `Wants=`.
    Wants,
    /// `PartOf=`.
    PartOf,
    /// `WantedBy=`, in `[Install]`.
    WantedBy,
}

/// When a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// `ExecStartPre=`.
    StartPre,
    /// `ExecStart=`.
    Start,
    /// `ExecStartPost=`.
    StartPost,
    /// `ExecReload=`.
    Reload,
    /// `ExecStop=`.
    Stop,
    /// `ExecStopPost=`.
    StopPost,
}

/// When systemd starts a service again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Restart {
    /// Never.
    No,
    /// After an unclean exit or a timeout.
    OnFailure,
    /// Whenever it ends without being stopped.
    Always,
}

/// When systemd counts a service as started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ServiceType {
    /// At once.
    Simple,
    /// When its commands have ended.
    Oneshot,
    /// When it says so.
    Notify,
    /// When its first process has ended.
    Forking,
}

/// A section of a unit file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Section {
    /// `[Unit]`.
    Unit,
    /// `[Service]`.
    Service,
    /// `[Install]`.
    Install,
}

/// A `.service` unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceUnit {
    pub(super) name: UnitName,
    pub(super) description: Option<String>,
    pub(super) documentation: Vec<Url>,
    pub(super) relations: Vec<(Relation, UnitName)>,
    pub(super) service_type: Option<ServiceType>,
    pub(super) environment: Vec<(Variable, String)>,
    pub(super) environment_files: Vec<AbsolutePath>,
    pub(super) commands: Vec<(Phase, Command)>,
    pub(super) restart: Option<(Restart, Duration)>,
    pub(super) start_timeout: Option<Duration>,
    pub(super) open_file_limit: Option<u64>,
    pub(super) settings: Vec<(Section, String, String)>,
}

impl ServiceUnit {
    /// An empty unit. It needs a [`Phase::Start`] command before it can be written.
    pub fn new(name: UnitName) -> Self {
        Self {
            name,
            description: None,
            documentation: Vec::new(),
            relations: Vec::new(),
            service_type: None,
            environment: Vec::new(),
            environment_files: Vec::new(),
            commands: Vec::new(),
            restart: None,
            start_timeout: None,
            open_file_limit: None,
            settings: Vec::new(),
        }
    }

    /// `Description=`.
    #[must_use]
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Adds a `Documentation=` link.
    #[must_use]
    pub fn with_documentation(mut self, link: Url) -> Self {
        self.documentation.push(link);
        self
    }

    /// Adds a relation to another unit.
    #[must_use]
    pub fn with_relation(mut self, relation: Relation, other: UnitName) -> Self {
        if !self.related(relation).any(|known| *known == other) {
            self.relations.push((relation, other));
        }
        self
    }

    /// `Type=`.
    #[must_use]
    pub fn with_type(self, service_type: ServiceType) -> Self {
        Self { service_type: Some(service_type), ..self }
    }

    /// Adds an `Environment=` variable.
    #[must_use]
    pub fn with_env(mut self, variable: Variable, value: impl Into<String>) -> Self {
        self.environment.push((variable, value.into()));
        self
    }

    /// Adds an `EnvironmentFile=`.
    #[must_use]
    pub fn with_environment_file(mut self, path: AbsolutePath) -> Self {
        self.environment_files.push(path);
        self
    }

    /// Adds a command, after the others of its phase.
    #[must_use]
    pub fn with_command(mut self, phase: Phase, command: Command) -> Self {
        self.commands.push((phase, command));
        self
    }

    /// `Restart=` and `RestartSec=`.
    #[must_use]
    pub fn with_restart(self, restart: Restart, delay: Duration) -> Self {
        Self { restart: Some((restart, delay)), ..self }
    }

    /// `TimeoutStartSec=`. Zero switches the timeout off.
    #[must_use]
    pub fn with_start_timeout(self, timeout: Duration) -> Self {
        Self { start_timeout: Some(timeout), ..self }
    }

    /// `LimitNOFILE=`.
    #[must_use]
    pub fn with_open_file_limit(self, limit: u64) -> Self {
        Self { open_file_limit: Some(limit), ..self }
    }

    /// Adds a setting that has no method here.
    ///
    /// The key, its section and its value are checked against systemd's directives when the unit is written. The keys of the
    /// methods above, such as `ExecStart` and `Restart`, are refused.
    #[must_use]
    pub fn with_setting(mut self, section: Section, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push((section, key.into(), value.into()));
        self
    }

    pub(crate) fn has_setting(&self, key: &str) -> bool {
        self.settings.iter().any(|(_, own, _)| own == key)
    }

    /// Turns these settings into the drop-in `<name>.conf` of the unit.
    pub fn into_drop_in(self, name: Name) -> DropIn {
        DropIn { name, settings: self }
    }

    /// The unit's name.
    pub fn name(&self) -> &UnitName {
        &self.name
    }

    /// The units that the unit stands in that relation to.
    pub fn related(&self, relation: Relation) -> impl Iterator<Item = &UnitName> {
        self.relations.iter().filter(move |(own, _)| *own == relation).map(|(_, unit)| unit)
    }

    /// The commands of one phase, in order.
    pub fn commands(&self, phase: Phase) -> impl Iterator<Item = &Command> {
        self.commands.iter().filter(move |(own, _)| *own == phase).map(|(_, command)| command)
    }

    /// The unit's `Environment=` variables.
    pub fn env(&self) -> impl Iterator<Item = (&Variable, &str)> {
        self.environment.iter().map(|(variable, value)| (variable, value.as_str()))
    }

    /// The unit's environment files.
    pub fn environment_files(&self) -> &[AbsolutePath] {
        &self.environment_files
    }

    /// The restart policy and its delay.
    pub fn restart(&self) -> Option<(Restart, Duration)> {
        self.restart
    }

    /// The scripts that the unit's commands call. A plan writes them along with the unit.
    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.all_commands().filter_map(Command::script)
    }

    /// The units that the unit stands in any relation to.
    pub(crate) fn all_related(&self) -> impl Iterator<Item = &UnitName> {
        self.relations.iter().map(|(_, unit)| unit)
    }

    /// The settings that only a later systemd could know. They are written, so that a cluster can waive the rule.
    pub(crate) fn unknown_directives(&self) -> impl Iterator<Item = Diagnostic> {
        let unknown = self.settings.iter().filter(|(_, key, _)| super::directive::is_unknown(key));
        unknown
            .map(|(_, key, _)| Diagnostic::new(&super::UNKNOWN_DIRECTIVE, format_args!("`{key}` in `{}`", self.name)))
    }

    pub(crate) fn all_commands(&self) -> impl Iterator<Item = &Command> {
        self.commands.iter().map(|(_, command)| command)
    }

    /// The text of the unit file.
    ///
    /// # Errors
    ///
    /// Fails if the unit has no start command, has a variable twice, has a `with_setting` that systemd would ignore or
    /// that clashes with a method, or holds text that systemd cannot read back, such as a NUL character or a line end in its
    /// description.
    pub fn render(&self) -> Result<String, Error> {
        super::write::unit(self)
    }
}

/// Settings that systemd adds to a unit from `<unit>.d/<name>.conf`. A start command in it replaces the unit's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DropIn {
    name: Name,
    settings: ServiceUnit,
}

impl DropIn {
    /// The file's name, without `.conf`.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// What the drop-in sets, under the name of the unit that it amends.
    pub fn settings(&self) -> &ServiceUnit {
        &self.settings
    }

    /// The text of the file.
    ///
    /// # Errors
    ///
    /// Fails where [`ServiceUnit::render`] does, except that a drop-in needs no start command.
    pub fn render(&self) -> Result<String, Error> {
        super::write::drop_in(&self.settings)
    }
}
