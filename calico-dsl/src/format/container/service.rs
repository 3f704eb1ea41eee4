//! The unit that keeps a container running under ctr, Docker or Podman.

use std::time::Duration;

use super::{Container, Launcher, LauncherKind, Presence};
use crate::format::systemd::{Phase, Relation, Restart, Section, ServiceUnit};
use crate::format::{Argument, Command, Script, script};
use crate::rule::Error;
use crate::value::{AbsolutePath, Image};
use crate::{path, unit};

/// What ctr runs in place of runc.
const RUNC: Script = script!("runc.sh");

impl Launcher {
    /// The unit `<name>.service`, which keeps the container running.
    ///
    /// The unit creates the mounts' sources, clears away a leftover container, asks a registry only for an image that
    /// the host lacks, waits for the container's readiness command, and stops the container with SIGTERM after its
    /// pre-stop command. The host must have the unit's [`scripts`](ServiceUnit::scripts), which a plan writes.
    ///
    /// # Errors
    ///
    /// Fails where [`run`](Self::run) does.
    pub fn service(&self, container: &Container) -> Result<ServiceUnit, Error> {
        let (name, is_ctr) = (container.name().as_str(), self.kind() == LauncherKind::Ctr);
        let tolerant = |arguments: &[&str]| self.command(arguments.iter().copied()).ignoring_failure();
        let (clean_up, pull, stop) = if is_ctr {
            // `ctr run` does not pull, and forwards SIGTERM, whereas deleting the task would be a SIGKILL.
            let clean_up = vec![tolerant(&["t", "delete", "-f", name]), tolerant(&["c", "rm", name])];
            (clean_up, Some(self.pull_if_missing(container.image())), None)
        } else {
            (vec![tolerant(&["rm", "-f", name])], None, Some(tolerant(&["stop", name])))
        };
        // Docker would put an empty directory in the place of a missing source, such as a kubeconfig.
        let sources: Vec<_> = [Presence::Existing, Presence::ExistingFile]
            .into_iter()
            .flat_map(|presence| container.host_paths(presence))
            .map(AbsolutePath::as_str)
            .collect();
        let check = (self.kind() == LauncherKind::Docker && !sources.is_empty())
            .then(|| Command::new(path!("/usr/bin/stat")).with_argument("--printf=").with_arguments(sources));
        let before = clean_up.iter().cloned().chain(pull).chain(container.preparation()).chain(check);
        let run = self.run_with(container, is_ctr.then(|| format!("--runc-binary={}", RUNC.path())))?;
        let start = match self.kind() {
            LauncherKind::Ctr => run.needing(RUNC),
            LauncherKind::Docker => {
                let script = script!("docker-run.sh").command();
                script.with_argument(run.program().as_str()).with_arguments(run.arguments().to_vec())
            }
            LauncherKind::Podman => run,
        };
        let commands = before
            .map(|command| (Phase::StartPre, command))
            .chain([(Phase::Start, start)])
            .chain(container.readiness().map(|command| (Phase::StartPost, self.await_ready(name, command))))
            .chain(container.pre_stop().map(|command| (Phase::Stop, self.pre_stop(name, command))))
            .chain(stop.map(|command| (Phase::Stop, command)))
            .chain(clean_up.iter().map(|command| (Phase::StopPost, command.clone())));
        let (relation, prerequisite) = match self.daemon() {
            Some(daemon) => (Relation::Requires, daemon),
            None => (Relation::Wants, unit!("network-online.target")),
        };
        let unit = ServiceUnit::new(format!("{name}.service").parse()?)
            .with_description(name)
            .with_relation(Relation::After, prerequisite.clone())
            .with_relation(relation, prerequisite)
            .with_relation(Relation::WantedBy, unit!("multi-user.target"))
            .with_restart(Restart::Always, Duration::from_secs(10));
        let unit = match container.readiness() {
            Some(_) => patient(unit),
            // A first pull can take longer than the 90 seconds that systemd allows by default.
            None if is_ctr => unit.with_start_timeout(Duration::ZERO),
            None => unit,
        };
        Ok(commands.fold(unit, |unit, (phase, command)| unit.with_command(phase, command)))
    }

    /// The command that pulls an image unless the host has it.
    pub(crate) fn pull_if_missing(&self, image: &Image) -> Command {
        self.calling(script!("pull-image.sh")).with_arguments(self.pull_arguments(image))
    }

    fn await_ready(&self, container: &str, command: &Command) -> Command {
        self.calling(script!("await-ready.sh")).with_arguments(inside(container, command))
    }

    /// A script that takes this launcher as its first arguments.
    fn calling(&self, script: Script) -> Command {
        script.command().with_arguments([self.kind().as_str(), self.program().as_str()])
    }

    /// systemd's own limit would fail the unit, and skip the stop command that follows.
    fn pre_stop(&self, container: &str, command: &Command) -> Command {
        let exec: &[&str] =
            if self.kind() == LauncherKind::Ctr { &["t", "exec", "--exec-id=pre-stop"] } else { &["exec"] };
        Command::new(path!("/usr/bin/timeout"))
            .with_arguments(["--kill-after=2", "10", self.program().as_str()])
            .with_arguments(exec.iter().copied())
            .with_arguments(inside(container, command))
            .ignoring_failure()
    }
}

/// What follows a launcher's `exec`.
fn inside(container: &str, command: &Command) -> Vec<Argument> {
    [container.into(), command.program().as_str().into()].into_iter().chain(command.arguments().to_vec()).collect()
}

/// Lets a unit take any time to become ready, and holds up nothing else for that long.
fn patient(unit: ServiceUnit) -> ServiceUnit {
    unit.with_start_timeout(Duration::ZERO)
        // A target waits for the units that it wants only if they have the default dependencies. These are the rest.
        .with_setting(Section::Unit, "DefaultDependencies", "no")
        .with_relation(Relation::After, unit!("basic.target"))
        .with_relation(Relation::Before, unit!("shutdown.target"))
        .with_setting(Section::Unit, "Conflicts", "shutdown.target")
        // This ends the wait of `systemctl start` and of units ordered after this one, and leaves the container alone.
        .with_setting(Section::Unit, "JobRunningTimeoutSec", "2min")
        // A pod's grace period. A restart is one job, so its stop must end well within the limit above.
        .with_setting(Section::Service, "TimeoutStopSec", "30s")
}
