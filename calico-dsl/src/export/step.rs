//! What a roll-out does on a host, in terms that no engine owns.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::format::{Command, INEXPRESSIBLE};
use crate::model::Owner;
use crate::path;
use crate::rule::Error;
use crate::value::{AbsolutePath, Checksum, Mode, UnitName, Url};

/// Where a host keeps records, stamps and fetched programs. The Python program names it too.
pub(super) const STATE: AbsolutePath = path!("/var/lib/calico-dsl");

/// A step's place in its list.
pub(super) type StepId = usize;

/// One thing to do. A step that fails ends the host's roll-out.
#[derive(Clone)]
pub(super) struct HostStep {
    pub title: String,
    pub action: Action,
    /// If there are any, the step is taken only when one of them reported a change.
    pub triggers: Vec<StepId>,
}

#[derive(Clone)]
pub(super) enum Action {
    /// Without a mode and an owner, one that exists is left as it is.
    Directory {
        path: AbsolutePath,
        access: Option<(Mode, Owner)>,
    },
    Write(Upload),
    Download {
        url: Url,
        checksum: Checksum,
        target: AbsolutePath,
    },
    /// Puts a fetched program in place by renaming, which works while the old one runs.
    Install {
        source: AbsolutePath,
        target: AbsolutePath,
    },
    Run(Run),
    /// Changes nothing, and reports a change if the stamp on the host differs.
    Compare(Upload),
    /// Changes nothing, and reports a change if the command fails.
    Probe(Vec<String>),
    Script(Script),
    /// Calls the function of that name in the Python program. A first boot leaves it out.
    Call(&'static str),
    /// Stops and removes what only the records of earlier roll-outs list.
    Retire,
    /// Stops a service under the unit that systemd has loaded, whatever is on disk.
    Stop(UnitName),
    Reload,
    /// Restarts a service that is not ours, if it runs.
    TryRestart(UnitName),
    Start {
        unit: UnitName,
        enable: bool,
    },
    /// Enables and starts a service without waiting for it to be ready, which may take other hosts.
    Launch(UnitName),
}

/// One of our own shell scripts, run from the export's copy, so that it can run before anything is installed.
///
/// It reports a change by the last line `changed=yes`, and in a dry run it runs too and changes nothing.
#[derive(Clone)]
pub(super) struct Script {
    pub source: Upload,
    pub arguments: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Run {
    pub argv: Vec<String>,
    /// The command is skipped once this exists.
    pub creates: Option<AbsolutePath>,
    pub may_fail: bool,
}

impl From<Vec<String>> for Run {
    fn from(argv: Vec<String>) -> Self {
        Self { argv, ..Self::default() }
    }
}

/// A file that goes from the export to a host.
#[derive(Clone)]
pub(super) struct Upload {
    pub path: AbsolutePath,
    pub mode: Mode,
    pub owner: Owner,
    pub content: Content,
}

/// A file's text, stated so that it serves all the hosts of a profile.
#[derive(Clone)]
pub(super) enum Content {
    Fixed(Arc<str>),
    /// The same for all hosts, so the export has it once.
    Shared(&'static str),
    /// The first look, which holds the host's own addresses and paths.
    Look,
    /// The list of what the roll-out installs.
    Record(String),
    /// The host's file at that place in its profile.
    Planned(usize),
    /// A digest of those names and of the host's files at those places.
    Stamp {
        names: Vec<String>,
        files: Vec<usize>,
    },
}

impl Upload {
    /// A file of our own in [`STATE`].
    pub fn state(name: &str, content: Content) -> Result<Self, Error> {
        Ok(Self { path: STATE.join(name)?, mode: Mode::PRIVATE, owner: Owner::ROOT, content })
    }

    /// Its name among the Python program's files, if it is one of those.
    pub fn shared_name(&self) -> Option<&str> {
        self.path.components().next_back().filter(|_| matches!(self.content, Content::Shared(_)))
    }

    /// The mode of its copy in an export. That copy has another group, so it is for all to read or for its owner alone.
    pub fn export_mode(&self) -> Mode {
        let is_private = matches!(self.content, Content::Planned(_)) && self.mode.bits() & 0o004 == 0;
        if is_private { Mode::PRIVATE } else { Mode::READABLE }
    }
}

/// A list of steps in the making.
#[derive(Default)]
pub(super) struct Steps {
    pub list: Vec<HostStep>,
}

impl Steps {
    pub fn add(&mut self, title: impl Into<String>, action: Action) -> StepId {
        self.add_after(&[], title, action)
    }

    pub fn add_after(&mut self, triggers: &[StepId], title: impl Into<String>, action: Action) -> StepId {
        self.list.push(HostStep { title: title.into(), action, triggers: triggers.to_vec() });
        self.list.len() - 1
    }

    /// Appends another list, whose steps without a trigger of their own are taken only after these `triggers`.
    pub fn append(&mut self, triggers: &[StepId], steps: &[HostStep]) {
        let offset = self.list.len();
        for step in steps {
            let own: Vec<_> = step.triggers.iter().map(|at| at + offset).collect();
            self.add_after(if own.is_empty() { triggers } else { &own }, &step.title, step.action.clone());
        }
    }

    /// Adds the download unless an earlier step has it, and returns where it is kept.
    pub fn download(&mut self, url: &Url, checksum: &Checksum) -> Result<AbsolutePath, Error> {
        let target = downloaded(checksum)?;
        if !self.has(&target) {
            let action = Action::Download { url: url.clone(), checksum: checksum.clone(), target: target.clone() };
            self.add(format!("Download {url}"), action);
        }
        Ok(target)
    }

    /// Adds one of our scripts unless an earlier step has it, and returns the start of a command that runs it.
    pub fn install_script(&mut self, name: &str, text: &'static str) -> Result<Vec<String>, Error> {
        let upload = Upload::state(name, Content::Shared(text))?;
        let argv = words(["/bin/sh", upload.path.as_str()]);
        if !self.has(&upload.path) {
            self.add(format!("Write {}", upload.path), Action::Write(upload));
        }
        Ok(argv)
    }

    pub fn has(&self, path: &AbsolutePath) -> bool {
        self.installed().any(|known| known == path)
    }

    /// The files that the steps leave on the host, apart from what users' commands make.
    pub fn installed(&self) -> impl Iterator<Item = &AbsolutePath> {
        self.list.iter().filter_map(|step| match &step.action {
            Action::Write(upload) => Some(&upload.path),
            Action::Download { target, .. } | Action::Install { target, .. } => Some(target),
            Action::Run(run) => run.creates.as_ref().filter(|path| path.starts_with(&STATE)),
            _ => None,
        })
    }
}

/// Where a host keeps the download with that checksum.
pub(super) fn downloaded(checksum: &Checksum) -> Result<AbsolutePath, Error> {
    Ok(STATE.join(&format!("download-{}", checksum.hex()))?)
}

/// The name in [`STATE`] of the stamp that says what a service was last started with.
pub(super) fn stamp_name(unit: &UnitName) -> String {
    format!("started-{unit}")
}

pub(super) fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    words.into_iter().map(str::to_owned).collect()
}

/// The words of a user's command. Outside a unit there are no variables for it to refer to.
pub(super) fn argv(command: &Command) -> Result<Vec<String>, Error> {
    let refuse =
        |what| Error::new(&INEXPRESSIBLE, format_args!("a roll-out cannot give `{}` {what}", command.program()));
    let argv = command.argv().ok_or_else(|| refuse("a variable's value"))?;
    if argv.iter().any(|word| word.contains('\0')) { Err(refuse("a NUL")) } else { Ok(words(argv)) }
}

/// 32 hex digits that stand for these texts.
pub(super) fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = Sha256::new();
    for text in texts {
        hasher.update((text.len() as u64).to_le_bytes());
        hasher.update(text);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
