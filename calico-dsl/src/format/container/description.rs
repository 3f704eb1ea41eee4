//! The one description of a container that every launcher reads.

use std::collections::BTreeSet;

use super::{Binding, MOUNT_CLASH, Mount, PORT_UNREACHABLE, Port, Presence, Source, VARIABLE_CLASH};
use crate::format::{Argument, Command, INEXPRESSIBLE, repeated, script};
use crate::path;
use crate::rule::{Diagnostic, Error};
use crate::value::{AbsolutePath, Image, LinuxCapability, Name, Variable};

/// Where a container's variable gets its value. Only a pod can have anything but text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnvValue {
    /// This text.
    Text(String),
    /// The name of the node that the pod runs on.
    NodeName,
    /// The first address of the node that the pod runs on.
    NodeAddress,
    /// Text with the values of earlier variables in it.
    Expanded(Argument),
    /// A ConfigMap's name, and a key in it.
    ConfigMap(Name, String),
    /// A Secret's name, and a key in it.
    Secret(Name, String),
}

impl EnvValue {
    /// The text, if that is what it is.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl From<String> for EnvValue {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for EnvValue {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// An image, with its environment, mounts and privileges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    name: Name,
    image: Image,
    env: Vec<(Variable, EnvValue)>,
    mounts: Vec<Mount>,
    entrypoint: Option<AbsolutePath>,
    arguments: Vec<Argument>,
    readiness: Option<Command>,
    pre_stop: Option<Command>,
    privileged: bool,
    host_network: bool,
    pub(super) host_cgroups: bool,
    host_pid: bool,
    read_only_root: bool,
    user: Option<(u32, u32)>,
    capabilities: Option<BTreeSet<LinuxCapability>>,
    ports: Vec<Port>,
}

impl Container {
    /// A container that runs the image's own command.
    pub fn new(name: Name, image: Image) -> Self {
        let (env, mounts, arguments) = Default::default();
        Self {
            name,
            image,
            env,
            mounts,
            entrypoint: None,
            arguments,
            readiness: None,
            pre_stop: None,
            privileged: false,
            host_network: false,
            host_cgroups: false,
            host_pid: false,
            read_only_root: false,
            user: None,
            capabilities: None,
            ports: Vec::new(),
        }
    }

    /// Adds a variable. The same name twice is an error when a unit or a pod is made of the container.
    #[must_use]
    pub fn with_env(self, variable: Variable, value: impl Into<EnvValue>) -> Self {
        self.with_envs([(variable, value)])
    }

    /// Adds several variables.
    #[must_use]
    pub fn with_envs(mut self, variables: impl IntoIterator<Item = (Variable, impl Into<EnvValue>)>) -> Self {
        self.env.extend(variables.into_iter().map(|(variable, value)| (variable, value.into())));
        self
    }

    /// Adds a mount, unless it has that very one. Two different ones at one target are an error, as a variable
    /// twice is.
    #[must_use]
    pub fn with_mount(mut self, mount: Mount) -> Self {
        if !self.mounts.contains(&mount) {
            self.mounts.push(mount);
        }
        self
    }

    /// Adds several mounts.
    #[must_use]
    pub fn with_mounts(self, mounts: impl IntoIterator<Item = Mount>) -> Self {
        mounts.into_iter().fold(self, Self::with_mount)
    }

    /// Runs this program in place of the image's entry point and command.
    #[must_use]
    pub fn with_entrypoint(self, program: AbsolutePath) -> Self {
        Self { entrypoint: Some(program), ..self }
    }

    /// Adds arguments for the entry point. ctr can pass them only to one that is named.
    #[must_use]
    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = impl Into<Argument>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Counts the container as started only once this command succeeds inside it.
    ///
    /// A unit stays `activating` until then, for however long it takes. A pod gets a readiness probe.
    ///
    /// ```
    /// use calico_dsl::format::Command;
    /// use calico_dsl::format::container::{Container, Launcher};
    /// use calico_dsl::format::systemd::Phase;
    /// use calico_dsl::{image, name, path};
    ///
    /// let cache = Container::new(name!("cache"), image!("redis:8"))
    ///     .with_readiness(Command::new(path!("/usr/local/bin/redis-cli")).with_argument("ping"))
    ///     .with_pre_stop(Command::new(path!("/usr/local/bin/redis-cli")).with_argument("save"));
    /// let unit = Launcher::podman().service(&cache)?;
    /// assert_eq!(unit.commands(Phase::StartPost).count(), 1);
    /// # Ok::<(), calico_dsl::Error>(())
    /// ```
    #[must_use]
    pub fn with_readiness(self, command: Command) -> Self {
        Self { readiness: Some(command), ..self }
    }

    /// Runs this command inside the container before the container gets SIGTERM.
    ///
    /// A unit gives it ten seconds, and goes on if it fails. A pod gets a `preStop` hook.
    #[must_use]
    pub fn with_pre_stop(self, command: Command) -> Self {
        Self { pre_stop: Some(command), ..self }
    }

    /// Gives the container all of root's rights on the host.
    #[must_use]
    pub fn privileged(self) -> Self {
        Self { privileged: true, ..self }
    }

    /// Runs the container in the host's network namespace.
    #[must_use]
    pub fn on_host_network(self) -> Self {
        Self { host_network: true, ..self }
    }

    /// Whether the container sees the host's processes.
    #[must_use]
    pub fn with_host_pid(self, host_pid: bool) -> Self {
        Self { host_pid, ..self }
    }

    /// Whether the image's own files cannot be written to.
    #[must_use]
    pub fn with_read_only_root(self, read_only_root: bool) -> Self {
        Self { read_only_root, ..self }
    }

    /// Runs the container as this user and group, in place of the image's. ctr can do that from containerd 1.7.
    ///
    /// A unit creates the missing directories of writable mounts for that user.
    #[must_use]
    pub fn with_user_ids(self, user: u32, group: u32) -> Self {
        Self { user: Some((user, group)), ..self }
    }

    /// Gives the container these capabilities, and those of an earlier call, in place of the runtime's usual set.
    ///
    /// ```
    /// use calico_dsl::format::container::{Container, Launcher};
    /// use calico_dsl::{capability, image, name};
    ///
    /// let vip = Container::new(name!("vip"), image!("example/vip:1")).with_capabilities([capability!("NET_ADMIN")]);
    /// assert_eq!(Launcher::docker().run(&vip)?.argv().unwrap()[2..4], ["--cap-drop=ALL", "--cap-add=NET_ADMIN"]);
    /// # Ok::<(), calico_dsl::Error>(())
    /// ```
    #[must_use]
    pub fn with_capabilities(mut self, capabilities: impl IntoIterator<Item = LinuxCapability>) -> Self {
        self.capabilities.get_or_insert_default().extend(capabilities);
        self
    }

    /// Adds a port on which the container listens. Docker and Podman publish it on the host, and a pod lists it.
    #[must_use]
    pub fn with_port(mut self, port: Port) -> Self {
        if !self.ports.contains(&port) {
            self.ports.push(port);
        }
        self
    }

    /// Keeps it in the host's cgroup namespace, as ctr, rkt and a privileged pod do by themselves.
    pub(crate) fn in_host_cgroups(self) -> Self {
        Self { host_cgroups: true, ..self }
    }

    /// The container's name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// The container's image.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The container's variables, in order.
    pub fn env(&self) -> impl Iterator<Item = (&Variable, &EnvValue)> {
        self.env.iter().map(|(variable, value)| (variable, value))
    }

    /// The container's mounts, in order.
    pub fn mounts(&self) -> &[Mount] {
        &self.mounts
    }

    /// The program that replaces the image's entry point.
    pub fn entrypoint(&self) -> Option<&AbsolutePath> {
        self.entrypoint.as_ref()
    }

    /// The arguments for the entry point.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The command that succeeds once it is ready.
    pub fn readiness(&self) -> Option<&Command> {
        self.readiness.as_ref()
    }

    /// The command that runs before it is stopped.
    pub fn pre_stop(&self) -> Option<&Command> {
        self.pre_stop.as_ref()
    }

    /// Whether the container is privileged.
    pub fn is_privileged(&self) -> bool {
        self.privileged
    }

    /// Whether the container runs in the host's network namespace.
    pub fn is_on_host_network(&self) -> bool {
        self.host_network
    }

    /// Whether the container sees the host's processes.
    pub fn has_host_pid(&self) -> bool {
        self.host_pid
    }

    /// Whether the image's own files cannot be written to.
    pub fn has_read_only_root(&self) -> bool {
        self.read_only_root
    }

    /// The user and the group, unless they are the image's.
    pub fn user_ids(&self) -> Option<(u32, u32)> {
        self.user
    }

    /// All the container's capabilities, unless it has the runtime's usual set.
    pub fn capabilities(&self) -> Option<&BTreeSet<LinuxCapability>> {
        self.capabilities.as_ref()
    }

    /// The ports on which the container listens.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// Refuses what no launcher can run. Every lowering starts here.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let mut findings = Vec::new();
        for (at, (variable, _)) in self.env.iter().enumerate() {
            if self.env[..at].iter().any(|(earlier, _)| earlier == variable) {
                findings.push(Diagnostic::new(&VARIABLE_CLASH, format_args!("`{variable}` in `{}`", self.name)));
            }
        }
        if let Some(mount) = repeated(&self.mounts, Mount::target) {
            findings.push(Diagnostic::new(&MOUNT_CLASH, format_args!("`{}` in `{}`", mount.target(), self.name)));
        }
        if self.mounts.iter().any(|mount| mount.target().parent().is_none()) {
            findings.push(Diagnostic::new(&INEXPRESSIBLE, format_args!("`{}` cannot have a mount at `/`", self.name)));
        }
        let mut refuse = |what| findings.push(Diagnostic::new(&INEXPRESSIBLE, format_args!("`{}` {what}", self.name)));
        if self.privileged && self.capabilities.is_some() {
            refuse("is privileged, and so has all capabilities whatever its list says");
        }
        if self.user.is_some_and(|(user, group)| i32::try_from(user.max(group)).is_err()) {
            refuse("has a user or a group above 2147483647");
        }
        if self.ports.iter().any(|port| port.number == 0) {
            refuse("listens on port 0");
        }
        if let Some(port) = self.ports.iter().find(|port| port.binding != Binding::All && !self.host_network) {
            let detail = format_args!("`{}` listens on {port} at one address", self.name);
            findings.push(Diagnostic::new(&PORT_UNREACHABLE, detail));
        }
        Error::check(findings).map(drop)
    }

    /// The host paths that are created in that way.
    pub(crate) fn host_paths(&self, wanted: Presence) -> impl Iterator<Item = &AbsolutePath> {
        self.mounts.iter().filter_map(move |mount| match &mount.source {
            Source::Host(path, presence) if *presence == wanted => Some(path),
            _ => None,
        })
    }

    /// The directories that are created if they are missing: first root's, then those that another user writes to.
    pub(crate) fn directories(&self) -> (Vec<AbsolutePath>, Vec<AbsolutePath>) {
        let is_written = |path| self.mounts.iter().any(|it| it.host_path() == Some(path) && !it.is_read_only());
        let is_root = self.user.is_none_or(|(user, _)| user == 0);
        let (of_root, of_user): (Vec<_>, Vec<_>) =
            self.host_paths(Presence::Directory).partition(|path| is_root || !is_written(*path));
        (of_root.into_iter().cloned().collect(), of_user.into_iter().cloned().collect())
    }

    /// Commands that create the mounts' sources. They run at each start, since `/run` is empty after a boot.
    pub(crate) fn preparation(&self) -> impl Iterator<Item = Command> {
        let files: Vec<_> = self.host_paths(Presence::File).cloned().collect();
        let (mut directories, of_user) = self.directories();
        let (user, group) = self.user.unwrap_or_default();
        directories
            .extend(files.iter().filter_map(AbsolutePath::parent).filter(|parent| parent.components().count() > 1));
        // A source may be a file or on a read-only file system; if it is really missing, the run says so.
        let steps = [
            (own_directories(format!("{user}:{group}")), of_user),
            (Command::new(path!("/bin/mkdir")).with_argument("-p"), directories),
            (Command::new(path!("/bin/touch")), files),
        ];
        steps
            .into_iter()
            .filter(|(_, paths)| !paths.is_empty())
            .map(|(command, paths)| command.with_arguments(paths.iter().map(AbsolutePath::as_str)).ignoring_failure())
    }
}

/// Takes directories, and creates the missing ones for `owner`, which is `USER:GROUP` or `USER:`.
pub(crate) fn own_directories(owner: String) -> Command {
    script!("own-directories.sh").command().with_argument(owner)
}
