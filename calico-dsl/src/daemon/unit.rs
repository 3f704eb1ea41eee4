//! A daemon as a systemd unit: a container under the role's runtime, or without an image a program of the host.

use std::time::Duration;

use super::container::host_words;
use super::declaration::Form;
use super::description::Description;
use crate::format::container::{Launcher, LauncherKind, Mount, own_directories};
use crate::format::systemd::{Phase, ProtectSystem, Relation, Restart, Section, ServiceUnit};
use crate::format::{Command, INEXPRESSIBLE};
use crate::model::{Binary, BinarySource, File, HostContext, Need, Publisher};
use crate::rule::{Error, rules};
use crate::value::{AbsolutePath, Account, UnitName};
use crate::{path, unit};

rules! {
    NO_NETWORK = warning(
        "daemon-without-network",
        "ctr gives a container no network of its own, so this daemon reaches nothing",
        "add `host_network` to its attribute, or waive this if it needs no network",
        "`ctr run` without `--net-host` or `--cni` has only a loopback interface",
    );
    LIMIT_MISSES = refusal(
        "daemon-limit-misses",
        "a limit on a container's unit holds for the runtime's client, and the container has none",
        "run the daemon as a `StaticPod` or a `DaemonSet`, whose `with_pod` takes `Resources`",
        "containerd, Docker and Podman each put a container into a cgroup of its own, outside the unit's",
    );
}

/// The directives that limit a unit's cgroup.
const LIMITS: [&str; 5] = ["CPUQuota", "MemoryHigh", "MemoryLimit", "MemoryMax", "TasksMax"];

#[allow(missing_docs)]
impl Description {
    pub fn publish_unit(&self, publisher: &mut Publisher<'_>) {
        // Docker and Podman publish the ports of a container with its own network.
        self.publish_ports(publisher, None);
        for mount in self.mounts.iter().filter(|mount| mount.read_only && mount.is_file) {
            let fix = "put it there, or correct the daemon's field that mounts it";
            publisher.publish(Need::File { path: mount.source.clone(), fix });
        }
    }

    pub fn plan_unit(&self, context: &mut HostContext<'_>) {
        context.accept(self.check_as(Form::Unit));
        self.check_ports_on_host(context, false);
        if let Some(image) = &self.image {
            let is_ctr = context.get::<Launcher>().is_some_and(|launcher| launcher.kind() == LauncherKind::Ctr);
            // With ports it is an error of the launcher's.
            if is_ctr && !self.is_on_host_network() && self.ports.is_empty() {
                context.report(&NO_NETWORK, format_args!("`{}`", self.name()));
            }
            let container = self.container_on_host(image, context);
            let mut limit = None;
            context.add_container_with(container, |unit| {
                let unit = self.finish(unit);
                limit = LIMITS.into_iter().find(|key| unit.has_setting(key));
                unit
            });
            if let Some(key) = limit {
                context.report(&LIMIT_MISSES, format_args!("`{key}` of `{}`", self.name()));
            }
        } else if let Some(program) = self.program() {
            let unit = self.plain_unit(program, context);
            context.accept(unit).into_iter().for_each(|unit| context.add_service(self.finish(unit)));
        }
    }

    /// Orders the unit after the network and after the units of `after`, and applies the daemon's `unit`.
    fn finish(&self, mut unit: ServiceUnit) -> ServiceUnit {
        let stated = self.declaration.after.iter().copied().map(UnitName::__parsed);
        for other in [unit!("network-online.target")].into_iter().chain(stated) {
            unit = unit.with_relation(Relation::After, other.clone()).with_relation(Relation::Wants, other);
        }
        (self.amend_unit)(unit)
    }

    fn plain_unit(&self, program: AbsolutePath, context: &mut HostContext<'_>) -> Result<ServiceUnit, Error> {
        let (declaration, host) = (self.declaration, host_words(context));
        let name: UnitName = format!("{}.service", declaration.name).parse()?;
        let source = self.source.clone().unwrap_or_else(BinarySource::present);
        context.add_binary(Binary::new(program.clone(), source).restarting(name.clone()));
        for (path, document) in &self.files {
            context.add_file(File::new(path.clone(), document.clone()).restarting(name.clone()));
        }
        let start = Command::new(program).with_arguments(self.arguments.iter().map(|value| value.on(&host)));
        let mut unit = ServiceUnit::new(name)
            .with_description(declaration.name)
            .with_command(Phase::Start, start)
            .with_restart(Restart::Always, Duration::from_secs(10));
        for (variable, value) in &self.variables {
            unit = unit.with_env(variable.clone(), value.on(&host).as_text().unwrap_or_default());
        }
        if let Some((user, group)) = declaration.ids() {
            unit = unit.with_user_ids(user, group);
        }
        if let Some(account) = declaration.account {
            unit = unit.with_user(Account::__parsed(account));
        }
        if let Some(capabilities) = self.capabilities() {
            unit = unit.with_capabilities(capabilities);
        }
        if declaration.read_only_root {
            unit = unit.with_protect_system(ProtectSystem::Strict);
        }
        let mounts = self.host_mounts(context);
        mounts.iter().zip(&self.mounts).try_fold(unit, |unit, (mount, field)| self.bind(unit, mount, field.is_file))
    }

    /// Shows a path of the host to a program of the host, where a container would see it.
    fn bind(&self, unit: ServiceUnit, mount: &Mount, is_file: bool) -> Result<ServiceUnit, Error> {
        let (Some(source), target) = (mount.host_path(), mount.target()) else { return Ok(unit) };
        if let Some(path) =
            [source, target].into_iter().find(|path| path.as_str().contains([' ', ':', '"', '\'', '\\']))
        {
            let detail =
                format_args!("a unit cannot mount `{path}`, which holds a space, a colon, a quote or a backslash");
            return Err(Error::new(&INEXPRESSIBLE, detail));
        }
        if mount.is_read_only() {
            return Ok(unit.with_setting(Section::Service, "BindReadOnlyPaths", format!("{source}:{target}")));
        }
        let create = match self.declaration.other_user() {
            _ if is_file => Command::new(path!("/bin/touch")),
            Some(owner) => own_directories(owner),
            None => Command::new(path!("/bin/mkdir")).with_argument("-p"),
        };
        // The command that creates the source has this mount too, so the `-` lets the source be missing.
        Ok(unit.with_command(Phase::StartPre, create.with_argument(source.as_str()).privileged()).with_setting(
            Section::Service,
            "BindPaths",
            format!("-{source}:{target}"),
        ))
    }
}
