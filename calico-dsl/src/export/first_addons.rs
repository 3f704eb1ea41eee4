//! The commands that apply the manifests at a first boot, where there may be no Python and there is nothing to merge with.

use super::applying::{Applying, ClusterStep};
use super::step::{Action, Run, Steps, downloaded, words};
use crate::calico::kinds::others::DEFINITION;
use crate::calico::rollout::{IpamCommand, awaited_pool};
use crate::format::kubernetes::{CALICO, CALICO_STORAGE, Object};
use crate::model::{Applier, FileSecret, Manifest, Remote};
use crate::rule::Error;

const SERVER_SIDE: [&str; 2] = ["--server-side", "--force-conflicts"];

/// All that calico-node needs to start.
pub(super) fn before_calico(applying: &Applying<'_>) -> Result<Steps, Error> {
    let mut steps = Steps::default();
    for step in applying.steps() {
        match step {
            ClusterStep::Definitions(remote) => apply_definitions(&mut steps, applying, remote)?,
            ClusterStep::Secret(secret) => apply_secret(&mut steps, applying, secret)?,
            ClusterStep::Manifest(it) if it.awaits_nodes() || awaited_pool(applying.plan, it).is_some() => {}
            ClusterStep::Manifest(manifest) => apply(&mut steps, applying, manifest)?,
        }
    }
    Ok(steps)
}

/// What amends Nodes, and the pools that follow the operator's.
pub(super) fn after_calico(applying: &Applying<'_>) -> Result<Steps, Error> {
    let mut steps = Steps::default();
    for step in applying.steps() {
        let ClusterStep::Manifest(manifest) = step else { continue };
        if let Some(pool) = awaited_pool(applying.plan, manifest) {
            let group = if applying.cluster.is_native { CALICO } else { CALICO_STORAGE };
            run(&mut steps, kubectl(applying, ["get", "--output=name", &format!("ippools.{group}/{pool}")]));
        } else if !manifest.awaits_nodes() {
            continue;
        }
        apply(&mut steps, applying, manifest)?;
    }
    Ok(steps)
}

fn apply_definitions(steps: &mut Steps, applying: &Applying<'_>, remote: &Remote) -> Result<(), Error> {
    let file = format!("--filename={}", downloaded(&remote.checksum)?);
    // On the client's side, each definition would have to fit into an annotation of 256 KiB.
    run(steps, kubectl(applying, ["apply", SERVER_SIDE[0], SERVER_SIDE[1], &file]));
    // The file may hold admission policies too, which are never established.
    if remote.workload.is_none() {
        await_definitions(steps, applying, words(["customresourcedefinitions", "--all"]));
    }
    if let Some(patch) = remote.patch() {
        let namespace = format!("--namespace={}", patch.namespace().unwrap_or_default());
        let fields = format!("--patch={}", patch.data().json()?);
        run(steps, kubectl(applying, ["patch", patch.kind(), patch.name(), &namespace, &fields]));
    }
    Ok(())
}

fn run(steps: &mut Steps, argv: Vec<String>) {
    steps.add("Apply the add-ons", Action::Run(Run::from(argv)));
}

fn kubectl<'w>(applying: &Applying<'_>, arguments: impl IntoIterator<Item = &'w str>) -> Vec<String> {
    [applying.kubectl.clone(), words(arguments)].concat()
}

fn apply(steps: &mut Steps, applying: &Applying<'_>, manifest: &Manifest) -> Result<(), Error> {
    // Neither program is given a namespace, so each object goes to its own.
    let file = format!("--filename={}", applying.addons.directory.join(&manifest.file_name())?);
    if let (Applier::Calicoctl, Some(ctl)) = (manifest.applier(), &applying.calicoctl) {
        let arguments = IpamCommand::of(manifest).map_or_else(|| words(["apply", &file]), |command| command.arguments);
        run(steps, [words([ctl.program.as_str()]), arguments, ctl.flags.clone()].concat());
        return Ok(());
    }
    if manifest.awaits_nodes() {
        // kubectl would create a missing Node, and its kubelet would then not register with its own labels and taints.
        run(steps, kubectl(applying, ["get", "--output=name", &file]));
    }
    let flags = if manifest.objects().iter().any(Object::is_large) { &SERVER_SIDE[..] } else { &[] };
    run(steps, [kubectl(applying, ["apply", &file]), words(flags.iter().copied())].concat());
    let definitions = manifest.objects().iter().filter(|object| DEFINITION.covers(object.id()));
    await_definitions(
        steps,
        applying,
        definitions.map(|it| format!("customresourcedefinition/{}", it.name())).collect(),
    );
    Ok(())
}

fn await_definitions(steps: &mut Steps, applying: &Applying<'_>, definitions: Vec<String>) {
    if !definitions.is_empty() && applying.can_wait() {
        run(steps, [kubectl(applying, ["wait", "--for=condition=established", "--timeout=10s"]), definitions].concat());
    }
}

fn apply_secret(steps: &mut Steps, applying: &Applying<'_>, secret: &FileSecret) -> Result<(), Error> {
    let mut argv = steps.install_script("secret.sh", include_str!("fixed/secret.sh"))?;
    argv.extend(words([secret.namespace.as_str(), secret.name.as_str()]));
    for (key, path) in &secret.keys {
        argv.extend(words([key, path.on(applying.host)?.as_str()]));
    }
    run(steps, [argv, words(["--"]), applying.kubectl.clone()].concat());
    Ok(())
}
