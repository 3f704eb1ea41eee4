//! Lowers steps to cloud-init and Ignition data.
//!
//! Both write files. All else is left to one systemd unit, which stops at the first failure and tries again:
//! Ignition runs no commands, and cloud-init's `runcmd` goes on after one that fails.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::fleet::Fleet;
use super::step::{Action, Content, HostStep, STATE, Script, Steps, Upload, stamp_name};
use super::{Engine, ExportFile, first_addons};
use crate::calico::Calicoctl;
use crate::format::systemd::{Phase, Relation, Restart, Section, ServiceUnit};
use crate::format::{Command, Data, script};
use crate::model::{Directory, Fetch, Owner, Profile};
use crate::rule::{Diagnostic, Error, rules};
use crate::value::{AbsolutePath, Algorithm, Checksum, Mode, UnitName, Url};
use crate::{path, unit, var};

const ELSEWHERE: &str = "use a path under `/opt` or `/etc` (`with_program`), or build the program into the image and state `BinarySource::present`";

rules! {
    READ_ONLY = refusal(
        "export-read-only-usr",
        "Flatcar and Fedora CoreOS mount this path read-only, so the first boot would not finish",
        ELSEWHERE,
        "On Fedora CoreOS and Flatcar, `/usr` belongs to the system's image",
    );
    LOCAL = warning(
        "export-usr-local",
        "Fedora CoreOS can write to `/usr/local`, but on Flatcar the first boot would not finish",
        ELSEWHERE,
        "Only Fedora CoreOS links `/usr/local` into `/var`",
    );
}

pub(super) const WRITABLE_CALICOCTL: AbsolutePath = path!("/opt/bin/calicoctl");
const UNIT: UnitName = unit!("calico-dsl-first-boot.service");

/// One host's first boot.
#[derive(Default)]
struct Boot<'a> {
    files: Vec<Upload>,
    /// What the engine fetches and checks by itself.
    downloads: Vec<(&'a Url, &'a Checksum, &'a AbsolutePath)>,
    commands: Vec<Command>,
}

impl<'a> Boot<'a> {
    fn new(steps: &'a [HostStep], engine: Engine) -> Result<Self, Error> {
        let mut boot = Self::default();
        for step in steps {
            boot.add(step, engine)?;
        }
        let done = STATE.join("first-boot-done")?;
        boot.run(["touch", done.as_str()]);
        let unit = ServiceUnit::new(UNIT)
            .with_description("Set up this node on its first boot")
            .with_setting(Section::Unit, "ConditionPathExists", format!("!{done}"))
            .with_relation(Relation::Wants, unit!("network-online.target"))
            .with_relation(Relation::After, unit!("network-online.target"))
            .with_relation(Relation::WantedBy, unit!("multi-user.target"))
            .with_start_timeout(Duration::ZERO)
            // kubectl looks for its credentials there.
            .with_env(var!("HOME"), "/root")
            .with_restart(Restart::OnFailure, Duration::from_secs(10));
        // Before version 244, systemd refuses `Restart=` with `Type=oneshot`, the one type with several start commands.
        let unit = boot.commands.drain(..).fold(unit, |unit, command| unit.with_command(Phase::StartPre, command));
        let unit = unit.with_command(Phase::Start, Command::new(path!("/bin/true")));
        for script in unit.scripts() {
            if boot.files.iter().all(|file| file.path != *script.path()) {
                let (path, content) = (script.path().clone(), Content::Fixed(script.text().into()));
                boot.files.push(Upload { path, mode: Mode::EXECUTABLE, owner: Owner::ROOT, content });
            }
        }
        let (path, content) =
            (path!("/etc/systemd/system").join(UNIT.as_str())?, Content::Fixed(unit.render()?.into()));
        boot.files.push(Upload { path, mode: Mode::READABLE, owner: Owner::ROOT, content });
        Ok(boot)
    }

    /// The mode of the data, which is as private as the most private file in it.
    fn mode(&self) -> Mode {
        self.files.iter().map(Upload::export_mode).min().unwrap_or(Mode::READABLE)
    }

    fn run<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        self.commands.push(from_path(words));
    }

    /// On a new host every trigger holds, and there is nothing to compare, stop or retire.
    fn add(&mut self, step: &'a HostStep, engine: Engine) -> Result<(), Error> {
        match &step.action {
            Action::Compare(_) | Action::Probe(_) | Action::Stop(_) | Action::Retire | Action::Call(_) => {}
            Action::Script(script) => {
                if self.files.iter().all(|file| file.path != script.source.path) {
                    self.files.push(script.source.clone());
                }
                self.run(
                    ["/bin/sh", script.source.path.as_str()]
                        .into_iter()
                        .chain(script.arguments.iter().map(String::as_str)),
                );
            }
            Action::Directory { path, access: None } => self.run(["mkdir", "-p", path.as_str()]),
            Action::Directory { path, access: Some((mode, owner)) } => {
                let (user, group) = (owner.user(), owner.group());
                let flags = [format!("--mode={mode}"), format!("--owner={user}"), format!("--group={group}")];
                self.run(["install", "-d", &flags[0], &flags[1], &flags[2], path.as_str()]);
            }
            // cloud-init writes files before it creates users, and would give the owner every missing parent too.
            Action::Write(upload) if engine == Engine::CloudInit && upload.owner != Owner::ROOT => {
                let owner = format!("{}:{}", upload.owner.user(), upload.owner.group());
                self.run(["chown", &owner, upload.path.as_str()]);
                self.files.push(upload.clone());
            }
            Action::Write(upload) if step.triggers.is_empty() => self.files.push(upload.clone()),
            // A stamp says that the steps before it are done, so it must not be there from the start.
            Action::Write(stamp) => {
                let path: AbsolutePath = format!("{}.pending", stamp.path).parse()?;
                self.run(["cp", path.as_str(), stamp.path.as_str()]);
                self.files.push(Upload { path, ..stamp.clone() });
            }
            // Ignition knows no MD5, and cloud-init takes no checksum at all.
            Action::Download { url, checksum, target }
                if engine == Engine::Ignition && checksum.algorithm() != Algorithm::Md5 =>
            {
                self.downloads.push((url, checksum, target));
            }
            Action::Download { url, checksum, target } => self.download(url, checksum, target)?,
            Action::Install { source, target } => self.run(["install", "-T", source.as_str(), target.as_str()]),
            Action::Run(run) => {
                let argv = run.argv.iter().map(String::as_str);
                let command = match &run.creates {
                    Some(path) => unless_exists(path, argv),
                    None => from_path(argv),
                };
                self.commands.push(if run.may_fail { command.ignoring_failure() } else { command });
            }
            Action::Reload => self.run(["systemctl", "daemon-reload"]),
            Action::TryRestart(unit) => {
                let restart = ["systemctl", "try-restart", "--", unit.as_str()];
                self.commands.push(unless_exists(&STATE.join(&stamp_name(unit))?, restart).ignoring_failure());
            }
            Action::Start { unit, enable: true } => self.run(["systemctl", "enable", "--now", "--", unit.as_str()]),
            Action::Launch(unit) => self.run(["systemctl", "enable", "--now", "--no-block", "--", unit.as_str()]),
            Action::Start { unit, enable: false } => self.run(["systemctl", "start", "--", unit.as_str()]),
        }
        Ok(())
    }

    fn download(&mut self, url: &Url, checksum: &Checksum, target: &AbsolutePath) -> Result<(), Error> {
        let part = format!("{target}.part");
        let content = Content::Fixed(format!("{}  {part}\n", checksum.hex()).into());
        let list = Upload::state(&format!("checksum-{}", checksum.hex()), content)?;
        self.commands.extend([
            unless_exists(target, ["curl", "-fsSL", "--globoff", "--output", &part, url.as_str()]),
            unless_exists(target, [&format!("{}sum", algorithm(checksum)), "--check", list.path.as_str()]),
            unless_exists(target, ["chmod", &Mode::PRIVATE.to_string(), &part]),
            unless_exists(target, ["mv", &part, target.as_str()]),
        ]);
        self.files.push(list);
        Ok(())
    }
}

/// A command whose program may be a bare name. `env` would take a path with `=` in it for a variable.
fn from_path<'w>(words: impl IntoIterator<Item = &'w str>) -> Command {
    let mut words = words.into_iter().peekable();
    let program = words.peek().and_then(|first| first.parse().ok());
    let skipped = usize::from(program.is_some());
    Command::new(program.unwrap_or(path!("/usr/bin/env"))).with_arguments(words.skip(skipped))
}

/// A command that a further try of the unit does not repeat. A unit has no condition on a single command.
fn unless_exists<'w>(path: &AbsolutePath, words: impl IntoIterator<Item = &'w str>) -> Command {
    script!("unless-exists.sh").command().with_argument(path.as_str()).with_arguments(words)
}

pub(super) fn algorithm(checksum: &Checksum) -> &'static str {
    match checksum.algorithm() {
        Algorithm::Md5 => "md5",
        Algorithm::Sha256 => "sha256",
        Algorithm::Sha512 => "sha512",
    }
}

/// The profile for a system whose `/usr` is read-only, if calicoctl would go to its usual place there.
pub(super) fn with_writable_calicoctl(profile: &Profile) -> Option<Profile> {
    let at = profile.binaries.iter().position(|it| *it.path() == Calicoctl::PROGRAM && it.fetch != Fetch::Present)?;
    let mut moved = profile.clone();
    moved.binaries[at] = moved.binaries[at].clone().at(WRITABLE_CALICOCTL);
    moved.directories.extend(WRITABLE_CALICOCTL.parent().map(Directory::implied));
    Some(moved)
}

/// Reports what the systems that use Ignition would refuse.
pub(super) fn check_writable(fleet: &Fleet<'_>, findings: &mut Vec<Diagnostic>) {
    let targets = fleet.groups.iter().flat_map(|group| &group.steps.list).filter_map(|step| match &step.action {
        Action::Write(Upload { path, .. }) | Action::Install { target: path, .. } => Some(path),
        _ => None,
    });
    let refused: BTreeSet<_> = targets.filter(|path| path.starts_with(&path!("/usr"))).collect();
    let rule = |path: &AbsolutePath| if path.starts_with(&path!("/usr/local")) { &LOCAL } else { &READ_ONLY };
    findings.extend(refused.into_iter().map(|path| Diagnostic::new(rule(path), format_args!("`{path}`"))));
}

/// All steps of the host at that place.
fn steps(fleet: &Fleet<'_>, at: usize) -> Result<Vec<HostStep>, Error> {
    let (own, mut steps) = (&fleet.group(at).steps, Steps::default());
    let (before, after) = own.list.split_at(own.first_of_calico);
    let applying = fleet.first_applier().filter(|applying| applying.at == at);
    steps.add(
        "Look at the host",
        Action::Script(Script { source: Upload::state("look.sh", Content::Look)?, arguments: Vec::new() }),
    );
    steps.append(&[], before);
    steps.append(&[], &applying.map(first_addons::before_calico).transpose()?.unwrap_or_default().list);
    steps.append(&[], after);
    steps.append(&[], &applying.map(first_addons::after_calico).transpose()?.unwrap_or_default().list);
    Ok(steps.list)
}

/// The cloud-config of the host at that place.
pub(super) fn cloud_init(fleet: &Fleet<'_>, at: usize) -> Result<ExportFile, Error> {
    let steps = steps(fleet, at)?;
    let (boot, host) = (Boot::new(&steps, Engine::CloudInit)?, fleet.plan.render_host(at)?);
    let file = |file: &Upload| {
        Ok(json!({ "path": file.path, "permissions": file.mode, "content": fleet.text(file, at, &host)? }))
    };
    let config = json!({
        "write_files": boot.files.iter().map(file).collect::<Result<Vec<_>, Error>>()?,
        "runcmd": [["systemctl", "enable", "--now", "--no-block", UNIT]],
    });
    let text = format!("#cloud-config\n{}", Data::from_json(config).to_yaml()?);
    Ok((format!("{}.yaml", host.host().name()), text, boot.mode()))
}

/// The Ignition config of the host at that place.
pub(super) fn ignition(fleet: &Fleet<'_>, at: usize) -> Result<ExportFile, Error> {
    let steps = steps(fleet, at)?;
    let boot = Boot::new(&steps, Engine::Ignition)?;
    let host = fleet.plan.render_host(at)?;
    let file = |path: &AbsolutePath, mode: Mode, owner: &Owner, contents: Value| {
        let (user, group) = (json!({ "name": owner.user() }), json!({ "name": owner.group() }));
        json!({ "path": path, "mode": mode.bits(), "user": user, "group": group, "overwrite": true, "contents": contents })
    };
    // Units go as files too: Ignition parses those under `systemd`, and refuses a line of over 2,048 bytes.
    let written = boot.files.iter().map(|upload| {
        Ok(file(
            &upload.path,
            upload.mode,
            &upload.owner,
            json!({ "source": data_url(&fleet.text(upload, at, &host)?) }),
        ))
    });
    let fetched = boot.downloads.iter().map(|(url, checksum, target)| {
        let hash = format!("{}-{}", algorithm(checksum), checksum.hex());
        file(target, Mode::PRIVATE, &Owner::ROOT, json!({ "source": url, "verification": { "hash": hash } }))
    });
    let config = json!({
        "ignition": { "version": "3.3.0" },
        "storage": { "files": written.chain(fetched.map(Ok)).collect::<Result<Vec<_>, Error>>()? },
        "systemd": { "units": [{ "name": UNIT, "enabled": true }] },
    });
    Ok((format!("{}.ign", host.host().name()), Data::from_json(config).to_json()?, boot.mode()))
}

fn data_url(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte);
    let escape = |byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    format!("data:,{}", text.bytes().map(escape).collect::<String>())
}
