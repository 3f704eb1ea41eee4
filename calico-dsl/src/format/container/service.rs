//! The unit that keeps a container running under ctr, Docker or Podman.
//!
//! The shell scripts here are fixed text. Everything that varies reaches them as an argument.

use std::time::Duration;

use super::{Container, Launcher, LauncherKind, Presence};
use crate::format::systemd::{Phase, Relation, Restart, Section, ServiceUnit};
use crate::format::{Argument, Command};
use crate::rule::Error;
use crate::value::{AbsolutePath, Image};
use crate::{path, unit};

/// What ctr runs in place of runc.
const RUNC: AbsolutePath = path!("/var/lib/calico-dsl/runc");

/// ctr writes a limit of 1,024 open files into the container's specification, so `LimitNOFILE=` has no effect, and
/// only containerd 2.3 has a flag for it. This puts containerd's own hard limit there, up to the 1,048,576 of Podman.
/// Raising it afterwards would race with the container's first children, and need `CAP_SYS_RESOURCE`.
const RUNC_SCRIPT: &str = concat!(
    "n=$(ulimit -Hn); [ $n -le 1048576 ] || n=1048576; for word; do ",
    r#"[ "$last" != --bundle ] || sed -i -E "s/(NOFILE.,.hard.:)1024(,.soft.:)1024/\1$n\2$n/" "$word/config.json"; "#,
    r#"last=$word; done; exec runc "$@""#,
);

/// Takes a path and a script. On a file system that runs no programs it leaves a link to runc itself.
const INSTALL_RUNC: &str = concat!(
    r#"new=$0.$$; mkdir -p "${0%/*}" && { echo '#!/bin/sh'; printf '%s\n' "$1"; } >"$new" && chmod 755 "$new" && "#,
    r#"{ [ -x "$new" ] || ln -sf "$(command -v runc)" "$new"; } && mv -f "$new" "$0""#,
);

/// Takes a launcher, a container and a command, which it tries until it succeeds, logging each new reason why not.
/// systemd does not end this wait when the container's client ends, and counts a wait that a stop ends as a failure.
macro_rules! await_ready {
    ($exec:literal) => {
        concat!(
            r#"trap "exit 0" TERM; try=0; until why=$(timeout 40 "$0" "#,
            $exec,
            r#" "$@" 2>&1); do kill -0 $MAINPID || exit; [ "$why" = "$last" ] || printf '%s\n' "$why"; "#,
            "last=$why try=$((try + 1)); sleep 1; done",
        )
    };
}

impl Launcher {
    /// The unit `<name>.service`, which keeps the container running.
    ///
    /// The unit creates the mounts' sources, clears away a leftover container, asks a registry only for an image that
    /// the host lacks, waits for the container's readiness command, and stops the container with SIGTERM after its
    /// pre-stop command.
    ///
    /// # Errors
    ///
    /// Fails where [`run`](Self::run) does.
    pub fn service(&self, container: &Container) -> Result<ServiceUnit, Error> {
        let (name, is_ctr) = (container.name().as_str(), self.kind() == LauncherKind::Ctr);
        let tolerant = |arguments: &[&str]| self.command(arguments.iter().copied()).ignoring_failure();
        let (runc, clean_up, pull, stop) = if is_ctr {
            // `ctr run` does not pull, and forwards SIGTERM, whereas deleting the task would be a SIGKILL.
            let clean_up = vec![tolerant(&["t", "delete", "-f", name]), tolerant(&["c", "rm", name])];
            let runc = script(INSTALL_RUNC, &RUNC).with_argument(RUNC_SCRIPT);
            (Some(runc), clean_up, Some(self.pull_if_missing(container.image())), None)
        } else {
            (None, vec![tolerant(&["rm", "-f", name])], None, Some(tolerant(&["stop", name])))
        };
        // Docker would put an empty directory in the place of a missing source, such as a kubeconfig.
        let sources: Vec<_> = container.host_paths(Presence::Existing).map(AbsolutePath::as_str).collect();
        let check = (self.kind() == LauncherKind::Docker && !sources.is_empty())
            .then(|| Command::new(path!("/usr/bin/stat")).with_argument("--printf=").with_arguments(sources));
        let before =
            runc.into_iter().chain(clean_up.iter().cloned()).chain(pull).chain(container.preparation()).chain(check);
        let commands = before
            .map(|command| (Phase::StartPre, command))
            .chain([(Phase::Start, self.run_with(container, is_ctr.then(|| format!("--runc-binary={RUNC}")))?)])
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
        let text = match self.kind() {
            LauncherKind::Ctr => r#"image=$1; shift; "$0" images list -q | grep -qxF "$image" || "$0" "$@" >/dev/null"#,
            _ => r#"image=$1; shift; "$0" inspect --type=image "$image" >/dev/null 2>&1 || "$0" "$@" >/dev/null"#,
        };
        script(text, self.program()).with_argument(image.to_string()).with_arguments(self.pull_arguments(image))
    }

    fn await_ready(&self, container: &str, command: &Command) -> Command {
        // A try that was cut short keeps its id, which ctr then refuses.
        let is_ctr = self.kind() == LauncherKind::Ctr;
        let text = if is_ctr { await_ready!("t exec --exec-id=ready-$try") } else { await_ready!("exec") };
        script(text, self.program()).with_arguments(inside(container, command))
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

/// A script, with `subject` as its `$0`.
fn script(text: &'static str, subject: &AbsolutePath) -> Command {
    Command::new(path!("/bin/sh")).with_arguments(["-c", text, subject.as_str()])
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
