//! The container of a daemon that has an image, which a unit and both kinds of pod run.

use super::description::Description;
use super::value::HostWords;
use crate::format::container::{Container, EnvValue, Mount, Presence};
use crate::model::{File, HostContext};
use crate::value::{Family, Image};

impl Description {
    /// The container without its mounts. `base` has its name and image.
    pub(super) fn container(&self, base: Container, host: &HostWords) -> Container {
        let declaration = self.declaration;
        let variables = self.variables.iter().map(|(name, value)| {
            let value = value.on(host);
            (name.clone(), value.as_text().map_or_else(|| EnvValue::Expanded(value.clone()), EnvValue::from))
        });
        let mut container = base
            .with_arguments(self.arguments.iter().map(|value| value.on(host)))
            .with_envs(variables)
            .with_host_pid(declaration.host_pid)
            .with_read_only_root(declaration.read_only_root);
        if declaration.host_network {
            container = container.on_host_network();
        }
        if declaration.privileged {
            container = container.privileged();
        }
        if let Some(program) = self.program() {
            container = container.with_entrypoint(program);
        }
        if let Some((user, group)) = declaration.ids() {
            container = container.with_user_ids(user, group);
        }
        if let Some(capabilities) = self.capabilities() {
            container = container.with_capabilities(capabilities);
        }
        self.ports.iter().cloned().fold(container, Container::with_port)
    }

    /// The container on one host. It adds the daemon's files there, and mounts each at its own path.
    pub(super) fn container_on_host(&self, image: &Image, context: &mut HostContext<'_>) -> Container {
        let mut mounts = self.host_mounts(context);
        for (path, document) in &self.files {
            context.add_file(File::new(path.clone(), document.clone()));
            mounts.push(Mount::read_only(path.clone()).with_presence(Presence::ExistingFile));
        }
        self.container(Container::new(self.name(), image.clone()), &host_words(context)).with_mounts(mounts)
    }

    /// The mounts of the fields with `mount`.
    pub(super) fn host_mounts(&self, context: &mut HostContext<'_>) -> Vec<Mount> {
        self.mounts.iter().filter_map(|mount| Some(mount.of(context.resolve_spliced(&mount.source)?))).collect()
    }
}

pub(super) fn host_words(context: &HostContext<'_>) -> HostWords {
    let host = context.spliced_host();
    HostWords {
        name: host.name().to_string().into(),
        address: host.address().to_string().into(),
        is_ipv6: host.address_of(Family::V4).is_none(),
    }
}
