//! The steps that bring a host to its profile, in order.

use std::collections::BTreeSet;

use serde_json::json;

use super::applying::Applying;
use super::credentials::{self, Credentials};
use super::services::{Readers, Services};
use super::step::{Action, Content, HostStep, Run, STATE, StepId, Steps, Upload, argv, digest, words};
use crate::calico::rollout::HostRequirements;
use crate::format::Data;
use crate::format::systemd::UNIT_DIRECTORY;
use crate::model::{Binary, Directory, Fetch, Owner, Profile};
use crate::rule::Error;
use crate::value::{AbsolutePath, Mode, UnitName};

pub(super) const COPY_FROM_IMAGE: &str = include_str!("fixed/copy-from-image.sh");

const ON_EVERY_HOST: [&str; 6] = ["/", "/etc", "/etc/systemd/system", "/run", "/usr/bin", "/var/run"];

/// The steps of one host.
pub(super) struct HostSteps {
    pub list: Vec<HostStep>,
    /// The first step that cannot be taken on a new cluster before the manifests are applied.
    pub first_of_calico: StepId,
}

pub(super) fn steps(
    profile: &Profile,
    requirements: &HostRequirements,
    credentials: Option<Credentials>,
    applying: Option<&Applying<'_>>,
) -> Result<HostSteps, Error> {
    let mut steps = Steps::default();
    // All programs are fetched before any is installed, so that one wrong checksum leaves the host as it was.
    let fetched = prepare(&mut steps, profile, |_| true)?;
    applying.into_iter().try_for_each(|applying| applying.download_definitions(&mut steps))?;
    // The record comes before all that is installed, so that an interrupted run leaves nothing unlisted.
    // Its text is known only at the end, and takes this step's place.
    let record_at = steps.add("Record what is installed", Action::Retire);
    let mut readers = install(&mut steps, profile, fetched)?;
    let mut own = profile.services.clone();
    for (upload, text) in credentials.iter().map(Credentials::files).collect::<Result<Vec<_>, _>>()?.concat() {
        let inputs = readers.entry(credentials::UNIT).or_default();
        inputs.names.push(text);
        inputs.steps.push(steps.add(format!("Write {}", upload.path), Action::Write(upload)));
    }
    own.extend(credentials.as_ref().map(|_| credentials::UNIT));
    let amended: Vec<_> = readers.keys().filter(|unit| !own.contains(unit)).cloned().collect();
    let first_of_calico = Services { profile, own: &own, credentials }.restart(&mut steps, readers)?;
    steps.list[record_at].action = Action::Write(record(&steps, profile, requirements, &own, &amended)?);
    Ok(HostSteps { list: steps.list, first_of_calico })
}

/// What the applying host needs before it can change the cluster. Its own steps take all of this again, and record it.
pub(super) fn tools(profile: &Profile, applying: &Applying<'_>) -> Result<Vec<HostStep>, Error> {
    let mut steps = Steps::default();
    let kubectl = applying.addons.kubectl.program();
    let is_tool = |path: &AbsolutePath| {
        path == kubectl || applying.calicoctl.as_ref().is_some_and(|ctl| [&ctl.program, &ctl.config].contains(&path))
    };
    let fetched = prepare(&mut steps, profile, is_tool)?;
    applying.download_definitions(&mut steps)?;
    let files: Vec<_> = profile.files.iter().enumerate().filter(|(_, file)| is_tool(&file.path)).collect();
    let paths = fetched.iter().map(|(binary, _)| binary.path()).chain(files.iter().map(|(_, file)| &file.path));
    let parents: Vec<_> = paths.filter_map(AbsolutePath::parent).collect();
    directories(&mut steps, profile.directories.iter().filter(|directory| parents.contains(directory.path())));
    for (binary, source) in fetched {
        install_binary(&mut steps, binary, source);
    }
    for (at, _) in files {
        write(&mut steps, profile, at);
    }
    // On a new control-plane host, it is the planned kubelet that starts the API server.
    if let Some(kubelet) = profile.kubelet() {
        let is_active = words(["/bin/sh", "-c", r#"systemctl is-active --quiet -- "$0""#, kubelet.as_str()]);
        let is_down = steps.add(format!("Check whether {kubelet} is down"), Action::Probe(is_active));
        let mut start = Steps::default();
        let fetched = prepare(&mut start, profile, |_| true)?;
        install(&mut start, profile, fetched)?;
        start
            .add(format!("Start {kubelet}"), Action::Run(words(["systemctl", "start", "--", kubelet.as_str()]).into()));
        start.add("Wait for the API server", Action::Call("reach"));
        steps.append(&[is_down], &start.list);
    }
    Ok(steps.list)
}

/// Starts the runtime and fetches the wanted programs. Returns each with the place where it is kept.
fn prepare<'a>(
    steps: &mut Steps,
    profile: &'a Profile,
    is_wanted: impl Fn(&AbsolutePath) -> bool,
) -> Result<Vec<(&'a Binary, AbsolutePath)>, Error> {
    for unit in &profile.prerequisites {
        steps.add(format!("Start {unit}"), Action::Start { unit: unit.clone(), enable: false });
    }
    let access = Some((Mode::EXECUTABLE, Owner::ROOT));
    steps.add(format!("Create {STATE}"), Action::Directory { path: STATE, access });
    let mut fetched = Vec::new();
    for binary in profile.binaries.iter().filter(|binary| is_wanted(binary.path())) {
        fetched.extend(fetch(steps, binary)?.map(|source| (binary, source)));
    }
    Ok(fetched)
}

/// Puts directories, programs and files in place, and runs the setup steps.
fn install(steps: &mut Steps, profile: &Profile, fetched: Vec<(&Binary, AbsolutePath)>) -> Result<Readers, Error> {
    let mut readers = Readers::new();
    directories(steps, &profile.directories);
    for (binary, source) in fetched {
        let names = words([binary.path().as_str(), source.as_str()]);
        let step = install_binary(steps, binary, source);
        for unit in binary.restarts() {
            let inputs = readers.entry(unit.clone()).or_default();
            inputs.steps.push(step);
            inputs.names.extend_from_slice(&names);
        }
    }
    let (watched, others): (Vec<_>, Vec<_>) = (0..profile.files.len()).partition(|at| profile.files[*at].is_watched);
    for at in others {
        install_file(steps, profile, at, &mut readers);
    }
    for setup in &profile.setup_steps {
        let (command, creates) = (setup.command(), Some(setup.creates().clone()));
        let run = Run { argv: argv(command)?, creates, may_fail: command.ignores_failure() };
        steps.add(format!("Set up {}", setup.creates()), Action::Run(run));
    }
    // A kubelet starts a static pod as soon as it sees its file, so the pod's own files and directories come first.
    for at in watched {
        install_file(steps, profile, at, &mut readers);
    }
    Ok(readers)
}

fn install_file(steps: &mut Steps, profile: &Profile, at: usize, readers: &mut Readers) {
    let (file, step) = (&profile.files[at], write(steps, profile, at));
    for unit in &file.restarts {
        let inputs = readers.entry(unit.clone()).or_default();
        inputs.steps.push(step);
        inputs.names.push(file.path.to_string());
        inputs.files.push(at);
    }
}

fn install_binary(steps: &mut Steps, binary: &Binary, source: AbsolutePath) -> StepId {
    steps.add(format!("Install {}", binary.path()), Action::Install { source, target: binary.path().clone() })
}

fn write(steps: &mut Steps, profile: &Profile, at: usize) -> StepId {
    let file = &profile.files[at];
    let upload =
        Upload { path: file.path.clone(), mode: file.mode, owner: file.owner.clone(), content: Content::Planned(at) };
    steps.add(format!("Write {}", file.path), Action::Write(upload))
}

/// Adds the step that fetches a program, and returns where it is kept. That name stands for its source.
fn fetch(steps: &mut Steps, binary: &Binary) -> Result<Option<AbsolutePath>, Error> {
    let (launcher, image, path) = match &binary.fetch {
        Fetch::Present => return Ok(None),
        Fetch::Download { url, checksum } => return steps.download(url, checksum).map(Some),
        Fetch::Image { launcher, image, path } => (launcher, image, path.as_str()),
    };
    let (pull, image) = (launcher.pull_arguments(image), image.to_string());
    let target = STATE.join(&format!("image-{}", digest([&image, path])))?;
    if !steps.has(&target) {
        let mut argv = steps.install_script("copy-from-image.sh", COPY_FROM_IMAGE)?;
        argv.extend(words([launcher.kind().as_str(), launcher.program().as_str(), &image, path, target.as_str()]));
        argv.extend(pull);
        let run = Run { creates: Some(target.clone()), ..argv.into() };
        steps.add(format!("Copy {path} out of {image}"), Action::Run(run));
    }
    Ok(Some(target))
}

fn directories<'a>(steps: &mut Steps, directories: impl IntoIterator<Item = &'a Directory>) {
    let mut made = BTreeSet::new();
    let mut create = |path: AbsolutePath, access| {
        if made.insert(path.clone()) {
            steps.add(format!("Create {path}"), Action::Directory { path, access });
        }
    };
    let is_needed = |each: &&Directory| !each.is_implied() || !ON_EVERY_HOST.contains(&each.path().as_str());
    for directory in directories.into_iter().filter(is_needed) {
        let path = directory.path();
        // A missing parent does not get the mode and owner that are meant for its child.
        if let Some(parent) =
            path.parent().filter(|_| !directory.is_implied() && *directory != Directory::new(path.clone()))
        {
            create(parent, None);
        }
        create(path.clone(), (!directory.is_implied()).then(|| (directory.mode(), directory.owner().clone())));
    }
}

/// Each different record has a name of its own, so it never replaces one that has yet to be retired.
fn record(
    steps: &Steps,
    profile: &Profile,
    requirements: &HostRequirements,
    own: &[UnitName],
    amended: &[UnitName],
) -> Result<Upload, Error> {
    let files: BTreeSet<_> = steps.installed().collect();
    // A program that we once installed, and that something else now provides, must stay.
    let mut present: Vec<_> = profile
        .binaries
        .iter()
        .filter(|binary| binary.fetch == Fetch::Present)
        .map(|binary| binary.path().clone())
        .collect();
    present.extend(requirements.installed_by_pods.iter().cloned());
    for unit in &profile.handed_over {
        present.push(UNIT_DIRECTORY.join(unit.as_str())?);
    }
    let kubeconfigs: Vec<_> = requirements.credentials.iter().map(|it| &it.kubeconfig).collect();
    let kept = [own, &profile.handed_over].concat();
    let mut record = json!({ "amended": amended, "files": files, "kubeconfigs": kubeconfigs, "kept": kept, "present": present, "services": own });
    let name = format!("record-{}.json", digest([record.to_string().as_str()]));
    record["path"] = json!(STATE.join(&name)?);
    Upload::state(&name, Content::Record(Data::from_json(record).to_json()?))
}
