//! Lowers a container to `rkt run` under the fly stage 1.
//!
//! Each mount gives one `--volume` and one `--mount`, so neither can lack the other.
//!
//! ```
//! use calico_dsl::format::container::{Container, Mount, rkt::Rkt};
//! use calico_dsl::{image, name, path};
//!
//! let container = Container::new(name!("logs"), image!("quay.io/example/logs:v1"))
//!     .privileged()
//!     .on_host_network()
//!     .with_mount(Mount::read_only(path!("/var/log")));
//! let run = Rkt::new().run(&container)?;
//! assert_eq!(
//!     run.argv().unwrap()[2..6],
//!     ["--volume", "var-log,kind=host,source=/var/log,readOnly=true", "--mount", "volume=var-log,target=/var/log"]
//! );
//! # Ok::<(), calico_dsl::Error>(())
//! ```

use std::time::Duration;

use super::{Container, Mount};
use crate::format::systemd::{Phase, Relation, Restart, ServiceUnit};
use crate::format::{Command, INEXPRESSIBLE, volume_name};
use crate::rule::Error;
use crate::value::AbsolutePath;
use crate::{path, unit};

/// rkt with the fly stage 1, which runs one privileged container in a chroot, on the host's network.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rkt {
    program: AbsolutePath,
    pulls_docker_images: bool,
    is_debugging: bool,
}

impl Default for Rkt {
    fn default() -> Self {
        Self::new()
    }
}

impl Rkt {
    /// `/usr/bin/rkt`, which fetches signed images in its own format.
    pub const fn new() -> Self {
        Self { program: path!("/usr/bin/rkt"), pulls_docker_images: false, is_debugging: false }
    }

    /// The same launcher, installed elsewhere.
    #[must_use]
    pub fn with_program(self, program: AbsolutePath) -> Self {
        Self { program, ..self }
    }

    /// Takes images from a Docker registry. They have no signature, so none is checked.
    #[must_use]
    pub fn pulling_docker_images(self) -> Self {
        Self { pulls_docker_images: true, ..self }
    }

    /// Passes `--debug`, with which rkt logs each mount.
    #[must_use]
    pub fn debugging(self) -> Self {
        Self { is_debugging: true, ..self }
    }

    /// Where rkt is installed.
    pub fn program(&self) -> &AbsolutePath {
        &self.program
    }

    /// The command that runs the container in the foreground, and saves its id in `/var/run/<name>.uuid`.
    ///
    /// A mount is left out if the one around it shows the same files with the same access.
    ///
    /// # Errors
    ///
    /// Fails unless the container is privileged and on the host's network. It also fails for a variable or a mount
    /// target that is given twice, and for what rkt cannot express, such as a Secret, a shared mount, an empty argument
    /// or a comma in a host's path.
    pub fn run(&self, container: &Container) -> Result<Command, Error> {
        container.check()?;
        let refuse = |what: &dyn std::fmt::Display| {
            Error::new(&INEXPRESSIBLE, format_args!("rkt's fly stage cannot give `{}` {what}", container.name()))
        };
        let is_confined = container.has_read_only_root() || container.user_ids().is_some_and(|ids| ids != (0, 0));
        if !container.is_privileged() || !container.is_on_host_network() || is_confined {
            return Err(refuse(&"fewer rights than root's, or a network of its own"));
        }
        // rkt drops an empty argument, and `---` ends the container's.
        if container.arguments().iter().any(|argument| matches!(argument.as_text(), Some("" | "---"))) {
            return Err(refuse(&"an empty argument or `---`"));
        }
        let mut run = Command::new(self.program.clone()).with_argument("run");
        let (mut names, mut mount_flags) = (Vec::new(), Vec::new());
        for mount in volumes(container.mounts()) {
            let target = mount.target();
            let source = mount.host_path().ok_or_else(|| refuse(&format_args!("a Secret at `{target}`")))?;
            if source.as_str().contains(',') {
                return Err(refuse(&format_args!("`{source}`, since nothing escapes a comma in `--volume`")));
            }
            if mount.is_shared() {
                return Err(refuse(&format_args!("a shared mount at `{target}`")));
            }
            let name = volume_name(target.as_str(), |name| names.iter().any(|taken| taken == name));
            let recursive = if mount.is_recursive() { ",recursive=true" } else { "" };
            let volume = format!("{name},kind=host,source={source},readOnly={}{recursive}", mount.is_read_only());
            run = run.with_argument("--volume").with_argument(volume);
            mount_flags.extend(["--mount".to_owned(), format!("volume={name},target={}", query_escaped(target))]);
            names.push(name);
        }
        run = run.with_arguments(mount_flags);
        for (variable, value) in container.env() {
            let value = value.as_text().ok_or_else(|| refuse(&format_args!("`{variable}` from Kubernetes")))?;
            run = run.with_argument(format!("--set-env={variable}={value}"));
        }
        let image = container.image().to_string();
        run = run.with_argument("--stage1-from-dir=stage1-fly.aci");
        run = match &image {
            _ if self.pulls_docker_images => {
                run.with_arguments(["--insecure-options=image", &format!("docker://{image}")])
            }
            _ if is_app_name(&image) => run.with_argument(image),
            _ => return Err(refuse(&format_args!("`{image}`, which only a Docker registry can serve"))),
        };
        Ok(run
            .with_argument(format!("--uuid-file-save={}", uuid_file(container)))
            .with_arguments(self.is_debugging.then_some("--debug"))
            .with_arguments(container.entrypoint().map(|program| format!("--exec={program}")))
            .with_arguments((!container.arguments().is_empty()).then_some("--"))
            .with_arguments(container.arguments().iter().cloned()))
    }

    /// The unit `<name>.service`, which clears away the last pod, creates the mounts' sources and runs the container.
    ///
    /// # Errors
    ///
    /// Fails where [`run`](Self::run) does.
    pub fn service(&self, container: &Container) -> Result<ServiceUnit, Error> {
        if container.readiness().or(container.pre_stop()).is_some() {
            let detail =
                format_args!("rkt's fly stage cannot give `{}` a readiness or pre-stop command", container.name());
            return Err(Error::new(&INEXPRESSIBLE, detail));
        }
        let on_last_pod = |verb: &str| {
            let uuid = format!("--uuid-file={}", uuid_file(container));
            Command::new(self.program.clone()).with_arguments([verb, &uuid]).ignoring_failure()
        };
        let unit = ServiceUnit::new(format!("{}.service", container.name()).parse()?)
            .with_description(container.name().as_str())
            .with_relation(Relation::After, unit!("network.target"))
            .with_relation(Relation::Wants, unit!("network.target"))
            .with_relation(Relation::WantedBy, unit!("multi-user.target"))
            .with_restart(Restart::OnFailure, Duration::from_secs(10))
            .with_start_timeout(Duration::ZERO)
            .with_command(Phase::StartPre, on_last_pod("rm"))
            .with_command(Phase::Start, self.run(container)?)
            .with_command(Phase::Stop, on_last_pod("stop"));
        Ok(container.preparation().fold(unit, |unit, command| unit.with_command(Phase::StartPre, command)))
    }
}

fn uuid_file(container: &Container) -> String {
    format!("/var/run/{}.uuid", container.name())
}

/// rkt splits `--mount` at commas and decodes it as a URL's query.
fn query_escaped(target: &AbsolutePath) -> String {
    let escape = |c: char| if "%+&;,".contains(c) { format!("%{:02X}", u32::from(c)) } else { c.to_string() };
    target.as_str().chars().map(escape).collect()
}

/// Whether this is `name:version` as the App Container specification has it: no port, digest or doubled separator.
fn is_app_name(image: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    image.rsplit_once(':').is_some_and(|(name, _)| name.split(['-', '.', '_', '/']).all(is_word))
}

/// The one of `mounts` through which the container would otherwise see the target of `inner`.
pub(crate) fn enclosing<'a>(inner: &Mount, mounts: impl IntoIterator<Item = &'a Mount>) -> Option<&'a Mount> {
    let around = mounts.into_iter().filter(|outer| inner.target().starts_with(outer.target()));
    around.max_by_key(|outer| outer.target().components().count())
}

/// Whether `outer`, which encloses `inner`, has the same files at that place.
pub(crate) fn shows(outer: &Mount, inner: &Mount) -> bool {
    let (Some(outer_source), Some(inner_source)) = (outer.host_path(), inner.host_path()) else { return false };
    let below = inner.target().components().skip(outer.target().components().count());
    outer_source.components().chain(below).eq(inner_source.components())
        && (outer.is_recursive() || !inner.is_recursive())
        && !inner.is_shared()
}

fn covers(outer: &Mount, inner: &Mount) -> bool {
    shows(outer, inner) && outer.is_read_only() == inner.is_read_only()
}

/// Keeps the widest of the mounts that show one path at one target with the same access.
pub(crate) fn without_repeats(mounts: Vec<Mount>) -> Vec<Mount> {
    let mut kept: Vec<Mount> = Vec::new();
    for mount in mounts {
        let repeats = |wide: &Mount, narrow: &Mount| wide.target() == narrow.target() && covers(wide, narrow);
        if !kept.iter().any(|earlier| repeats(earlier, &mount)) {
            kept.retain(|earlier| !repeats(&mount, earlier));
            kept.push(mount);
        }
    }
    kept
}

/// The mounts that need a volume, by target. Fly mounts in no fixed order, so the fewer are nested the better.
pub(crate) fn volumes(mounts: &[Mount]) -> Vec<&Mount> {
    let by_fly = [path!("/dev"), path!("/proc"), path!("/sys")].map(|path| Mount::read_write(path).recursive());
    let mut sorted: Vec<_> = mounts.iter().collect();
    sorted.sort_by_key(|mount| mount.target());
    let mut kept: Vec<&Mount> = Vec::new();
    for mount in sorted {
        if !enclosing(mount, by_fly.iter().chain(kept.iter().copied())).is_some_and(|outer| covers(outer, mount)) {
            kept.push(mount);
        }
    }
    kept
}
