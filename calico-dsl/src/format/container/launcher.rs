//! Lowers a container to the commands of ctr, Docker or Podman.

use super::{Container, Mount, PORT_UNREACHABLE};
use crate::format::{Command, INEXPRESSIBLE};
use crate::rule::Error;
use crate::value::{AbsolutePath, Image, UnitName};
use crate::{path, unit};

/// The capabilities that ctr gives a container. It has no word for all of them.
#[rustfmt::skip]
const USUAL_UNDER_CTR: [&str; 14] = [
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "NET_RAW",
    "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
];

/// The command-line grammar that a [`Launcher`] speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LauncherKind {
    /// containerd's `ctr`.
    Ctr,
    /// `docker`.
    Docker,
    /// `podman`.
    Podman,
}

impl LauncherKind {
    /// The program's usual name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ctr => "ctr",
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

/// A program that runs containers as host services. A role's runtime publishes one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launcher {
    kind: LauncherKind,
    program: AbsolutePath,
    /// Where ctr finds each registry's mirrors, authority and login. The other launchers know that themselves.
    hosts_directory: Option<AbsolutePath>,
}

impl Launcher {
    /// `/usr/bin/ctr`, which reaches registries as `/etc/containerd/certs.d` says.
    pub const fn ctr() -> Self {
        Self {
            kind: LauncherKind::Ctr,
            program: path!("/usr/bin/ctr"),
            hosts_directory: Some(path!("/etc/containerd/certs.d")),
        }
    }

    /// `/usr/bin/docker`.
    pub const fn docker() -> Self {
        Self { kind: LauncherKind::Docker, program: path!("/usr/bin/docker"), hosts_directory: None }
    }

    /// `/usr/bin/podman`.
    pub const fn podman() -> Self {
        Self { kind: LauncherKind::Podman, program: path!("/usr/bin/podman"), hosts_directory: None }
    }

    /// The same launcher, installed elsewhere.
    #[must_use]
    pub fn with_program(self, program: AbsolutePath) -> Self {
        Self { program, ..self }
    }

    pub(crate) fn with_hosts_directory(self, directory: AbsolutePath) -> Self {
        Self { hosts_directory: Some(directory), ..self }
    }

    /// The launcher's grammar.
    pub fn kind(&self) -> LauncherKind {
        self.kind
    }

    /// Where the launcher is installed.
    pub fn program(&self) -> &AbsolutePath {
        &self.program
    }

    /// The daemon that the launcher talks to; Podman has none.
    pub fn daemon(&self) -> Option<UnitName> {
        match self.kind {
            LauncherKind::Ctr => Some(unit!("containerd.service")),
            LauncherKind::Docker => Some(unit!("docker.service")),
            LauncherKind::Podman => None,
        }
    }

    pub(crate) fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        Command::new(self.program.clone()).with_arguments(arguments)
    }

    /// The arguments with which the program pulls an image, the image last. Every pull must use them.
    pub(crate) fn pull_arguments(&self, image: &Image) -> Vec<String> {
        // ctr reads none of the daemon's registry settings, and would wait for ever on a registry that is silent.
        let verb: &[&str] =
            if self.kind == LauncherKind::Ctr { &["--timeout=15m", "images", "pull"] } else { &["pull"] };
        let hosts = self.hosts_directory.as_ref().map(|directory| format!("--hosts-dir={directory}"));
        verb.iter().map(ToString::to_string).chain(hosts).chain([image.to_string()]).collect()
    }

    /// The files in which the program, run by root, looks for its login to a registry. The first is the usual one.
    pub(crate) fn login_files(&self, registry: &str) -> Vec<String> {
        const OF_DOCKER: &str = "/root/.docker/config.json";
        match (self.kind, &self.hosts_directory) {
            (LauncherKind::Ctr, Some(directory)) => {
                let without_colon = registry.rsplit_once(':').map(|(host, port)| format!("{host}_{port}_"));
                let names = [registry.to_owned()].into_iter().chain(without_colon).chain(["_default".to_owned()]);
                names.map(|name| format!("{directory}/{name}/hosts.toml")).collect()
            }
            (LauncherKind::Podman, _) => {
                ["/root/.config/containers/auth.json", "/run/containers/0/auth.json", OF_DOCKER]
                    .map(String::from)
                    .into()
            }
            _ => vec![OF_DOCKER.to_owned()],
        }
    }

    /// The command that runs the container in the foreground.
    ///
    /// Only [`service`](Self::service) runs the readiness and pre-stop commands, and lifts ctr's and Docker's limit of
    /// 1,024 open files.
    ///
    /// # Errors
    ///
    /// Fails if the container has a variable or a mount target twice, or has what this launcher cannot express, such as
    /// a Secret.
    pub fn run(&self, container: &Container) -> Result<Command, Error> {
        self.run_with(container, None)
    }

    pub(super) fn run_with(&self, container: &Container, flag: Option<String>) -> Result<Command, Error> {
        container.check()?;
        let is_ctr = self.kind == LauncherKind::Ctr;
        let refuse = |what: &dyn std::fmt::Display| {
            Error::new(&INEXPRESSIBLE, format_args!("`{}` cannot give `{}` {what}", self.program, container.name()))
        };
        let name = container.name().as_str();
        if (is_ctr && name.len() > 76) || (self.kind == LauncherKind::Docker && name.len() < 2) {
            return Err(refuse(&"a name of that length"));
        }
        let shares = container.mounts().iter().any(Mount::is_shared);
        let mut run = self
            .command(["run"])
            .with_arguments(container.is_on_host_network().then_some(if is_ctr { "--net-host" } else { "--net=host" }))
            .with_arguments(container.is_privileged().then_some("--privileged"))
            .with_arguments(self.confinement(container))
            .with_arguments(self.published(container)?)
            .with_arguments((container.host_cgroups && !is_ctr).then_some("--cgroupns=host"))
            // Otherwise runc makes every mount of the container a slave, whatever the mount's own options say.
            .with_arguments((is_ctr && shares).then_some("--rootfs-propagation=rshared"))
            .with_arguments(flag)
            .with_arguments((!is_ctr).then(|| format!("--name={name}")));
        for (variable, value) in container.env() {
            let value = value.as_text().ok_or_else(|| refuse(&format_args!("`{variable}` from Kubernetes")))?;
            // Podman 5.4 hands the container a bare LF in its place.
            if self.kind == LauncherKind::Podman && value.contains("\r\n") {
                return Err(refuse(&format_args!("`{variable}` with a CR LF line end in it")));
            }
            run = run.with_argument(if is_ctr { "--env" } else { "-e" }).with_argument(format!("{variable}={value}"));
        }
        // runc mounts in the order given, so an outer mount after an inner one would hide it.
        let mut mounts: Vec<_> = container.mounts().iter().collect();
        mounts.sort_by_key(|mount| mount.target());
        for mount in mounts {
            let source = mount.host_path().ok_or_else(|| refuse(&format_args!("a Secret at `{}`", mount.target())))?;
            let (flag, value) = self.mount(source, mount, shares);
            run = run.with_argument(flag).with_argument(value);
        }
        let (image, entrypoint) = (container.image().to_string(), container.entrypoint().map(AbsolutePath::as_str));
        run = match entrypoint {
            // What follows the id replaces the entry point in ctr, and is appended to it in the others.
            None if is_ctr && !container.arguments().is_empty() => {
                return Err(refuse(&"arguments unless `with_entrypoint` names their program"));
            }
            _ if is_ctr => run.with_arguments([image.as_str(), name]).with_arguments(entrypoint),
            _ => run.with_arguments(entrypoint.map(|program| format!("--entrypoint={program}"))).with_argument(image),
        };
        Ok(run.with_arguments(container.arguments().iter().cloned()))
    }

    /// The flags for the container's processes, root, user and capabilities.
    fn confinement(&self, container: &Container) -> Vec<String> {
        let is_ctr = self.kind == LauncherKind::Ctr;
        let pids = if is_ctr { "--with-ns=pid:/proc/1/ns/pid" } else { "--pid=host" };
        let is_read_only = container.has_read_only_root();
        let switches = [
            (container.has_host_pid(), pids),
            (is_read_only, "--read-only"),
            // Podman alone would leave `/tmp`, `/var/tmp` and `/run` writable.
            (is_read_only && self.kind == LauncherKind::Podman, "--read-only-tmpfs=false"),
        ];
        let mut flags: Vec<_> = switches.iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_string()).collect();
        flags.extend(container.user_ids().map(|(user, group)| format!("--user={user}:{group}")));
        let Some(wanted) = container.capabilities() else { return flags };
        let wanted: Vec<_> = wanted.iter().map(|capability| capability.as_str()).collect();
        if is_ctr {
            let (dropped, added) = (USUAL_UNDER_CTR.iter().filter(|it| !wanted.contains(it)), wanted.iter());
            flags.extend(dropped.map(|name| format!("--cap-drop=CAP_{name}")));
            flags.extend(added.map(|name| format!("--cap-add=CAP_{name}")));
        } else {
            flags.push("--cap-drop=ALL".to_owned());
            flags.extend(wanted.iter().map(|name| format!("--cap-add={name}")));
        }
        flags
    }

    /// The flags that make the ports of a container with its own network the host's.
    fn published(&self, container: &Container) -> Result<Vec<String>, Error> {
        match container.ports() {
            _ if container.is_on_host_network() => Ok(Vec::new()),
            [port, ..] if self.kind == LauncherKind::Ctr => {
                Err(Error::new(&PORT_UNREACHABLE, format_args!("ctr cannot publish {port} of `{}`", container.name())))
            }
            ports => Ok(ports.iter().map(|port| format!("--publish={}:{port}", port.number)).collect()),
        }
    }

    fn mount(&self, source: &AbsolutePath, mount: &Mount, root_is_shared: bool) -> (&'static str, String) {
        let target = mount.target();
        let when = |condition: bool, text: &'static str| if condition { text } else { "" };
        let record = || format!("type=bind,{},{}", csv(format!("src={source}")), csv(format!("dst={target}")));
        if self.kind == LauncherKind::Ctr {
            let access = if mount.is_read_only() { "ro" } else { "rw" };
            // Below a shared root, a mount that says nothing is shared too.
            let propagation = if mount.is_shared() { ":rshared" } else { when(root_is_shared, ":rslave") };
            ("--mount", format!("{},options=rbind:{access}{propagation}", record()))
        } else if source.as_str().contains(':') || target.as_str().contains(':') {
            let options =
                [when(mount.is_read_only(), ",readonly"), when(mount.is_shared(), ",bind-propagation=rshared")];
            ("--mount", record() + &options.concat())
        } else {
            // Docker before 17.06 has only this form, which cannot hold a colon.
            let options = match (mount.is_read_only(), mount.is_shared()) {
                (true, true) => ":ro,rshared",
                (read_only, shared) => {
                    if shared {
                        ":rshared"
                    } else {
                        when(read_only, ":ro")
                    }
                }
            };
            ("-v", format!("{source}:{target}{options}"))
        }
    }
}

/// One field of the CSV record that `--mount` is.
fn csv(field: String) -> String {
    if field.contains([',', '"']) { format!("\"{}\"", field.replace('"', "\"\"")) } else { field }
}
