//! Lowers a container to a pod's container and volumes.

use super::{BAD_OBJECT, PodSettings, Resources, api};
use crate::format::container::{Container, EnvValue, Mount, Presence, Source};
use crate::format::{Argument, Command, INEXPRESSIBLE, Piece};
use crate::rule::Error;
use crate::value::{AbsolutePath, Name, Variable};

/// How the kubelet tests a container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe(api::Probe);

impl Probe {
    /// Runs a program in the container.
    pub fn exec(program: &AbsolutePath, arguments: &[&str]) -> Self {
        // The kubelet expands `$(X)` in a probe's command too.
        Self::running([program.as_str()].iter().chain(arguments).map(|word| escape(word)).collect())
    }

    fn running(command: Vec<String>) -> Self {
        Self(api::Probe { exec: api::Exec { command }, ..Default::default() })
    }

    /// Asks for a path over HTTP.
    pub fn http(path: &AbsolutePath, port: u16) -> Self {
        let http_get = api::HttpGet { host: "", path: Some(path.clone()), port: Some(port) };
        Self(api::Probe { http_get, ..Default::default() })
    }

    /// Asks at `localhost`, which for the kubelet is the host, in place of the pod's address.
    pub(crate) fn at_localhost(mut self) -> Self {
        self.0.http_get.host = "localhost";
        self
    }

    /// The seconds between two tests.
    #[must_use]
    pub fn with_period(self, seconds: u16) -> Self {
        Self(api::Probe { period_seconds: Some(seconds), ..self.0 })
    }

    /// The seconds before the first test.
    #[must_use]
    pub fn with_initial_delay(self, seconds: u16) -> Self {
        Self(api::Probe { initial_delay_seconds: Some(seconds), ..self.0 })
    }

    /// The seconds that one test may take.
    #[must_use]
    pub fn with_timeout(self, seconds: u16) -> Self {
        Self(api::Probe { timeout_seconds: Some(seconds), ..self.0 })
    }

    /// How many tests in a row must fail.
    #[must_use]
    pub fn with_failure_threshold(self, count: u16) -> Self {
        Self(api::Probe { failure_threshold: Some(count), ..self.0 })
    }
}

/// A [`Container`], with what only a pod can give it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodContainer {
    pub(super) container: Container,
    resources: Resources,
    liveness: Option<Probe>,
    readiness: Option<Probe>,
    env_from: Vec<api::EnvFrom>,
    security: api::Security,
}

impl From<Container> for PodContainer {
    fn from(container: Container) -> Self {
        let (resources, liveness, readiness, env_from, security) = Default::default();
        Self { container, resources, liveness, readiness, env_from, security }
    }
}

impl PodContainer {
    /// The container's requests and limits.
    #[must_use]
    pub fn with_resources(self, resources: Resources) -> Self {
        Self { resources, ..self }
    }

    /// Restarts the container when the probe fails.
    #[must_use]
    pub fn with_liveness(self, probe: Probe) -> Self {
        Self { liveness: Some(probe), ..self }
    }

    /// Counts the pod as ready while the probe passes.
    #[must_use]
    pub fn with_readiness(self, probe: Probe) -> Self {
        Self { readiness: Some(probe), ..self }
    }

    /// Gives the container a variable for each key of the ConfigMap, if there is one of that name.
    pub(crate) fn with_optional_variables(mut self, map: &Name) -> Self {
        self.env_from
            .push(api::EnvFrom { config_map_ref: api::Reference { optional: true, ..api::Reference::to(map) } });
        self
    }

    /// The security settings to which the container's own are added.
    pub(crate) fn with_security(self, security: api::Security) -> Self {
        Self { security, ..self }
    }

    pub(super) fn with_settings(self, settings: &PodSettings) -> Self {
        let resources = settings.resources.clone().unwrap_or(self.resources);
        Self { container: self.container.with_envs(settings.env.iter().cloned()), resources, ..self }
    }

    pub(super) fn lower(&self, volumes: &mut Volumes) -> Result<api::Container, Error> {
        let container = &self.container;
        container.check()?;
        if !container.name().is_label() {
            return Err(Error::new(
                &BAD_OBJECT,
                format_args!("the container's name `{}` is not one DNS label", container.name()),
            ));
        }
        // A `Probe` takes the place of the container's own command, since a probe has only one handler.
        let readiness = match &self.readiness {
            None => container.readiness().map(probe).transpose()?,
            stated => stated.clone(),
        };
        let ports = container.ports().iter().map(|port| api::ContainerPort {
            name: port.name.clone(),
            container_port: port.number,
            protocol: Some(port.transport),
        });
        Ok(api::Container {
            name: container.name().to_string(),
            image: Some(container.image().clone()),
            image_pull_policy: "IfNotPresent",
            command: container.entrypoint().map(|program| escape(program.as_str())).into_iter().collect(),
            args: container.arguments().iter().map(argument).collect::<Result<_, _>>()?,
            env: container.env().map(variable).collect::<Result<_, _>>()?,
            env_from: self.env_from.clone(),
            ports: ports.collect(),
            volume_mounts: container.mounts().iter().map(|mount| volumes.mount(mount)).collect(),
            resources: self.resources.lower()?,
            liveness_probe: self.liveness.clone().map(|probe| probe.0),
            readiness_probe: readiness.map(|probe| probe.0),
            lifecycle: container.pre_stop().map(pre_stop).transpose()?.unwrap_or_default(),
            security_context: self.security(),
        })
    }

    fn security(&self) -> api::Security {
        let (container, user) = (&self.container, self.container.user_ids());
        let capabilities = container.capabilities().map(|wanted| api::Capabilities {
            add: wanted.iter().map(ToString::to_string).collect(),
            drop: vec!["ALL"],
        });
        api::Security {
            privileged: container.is_privileged(),
            run_as_user: user.map(|(user, _)| user).or(self.security.run_as_user),
            run_as_group: user.map(|(_, group)| group),
            read_only_root_filesystem: container.has_read_only_root(),
            capabilities: capabilities.unwrap_or_default(),
            ..self.security
        }
    }
}

fn variable((name, value): (&Variable, &EnvValue)) -> Result<api::EnvVar, Error> {
    let mut variable = api::EnvVar { name: Some(name.clone()), ..Default::default() };
    let (source, key_of) = (&mut variable.value_from, |object, key: &String| api::Reference {
        key: Some(key.clone()),
        ..api::Reference::to(object)
    });
    match value {
        EnvValue::Text(text) => variable.value = Some(checked(text, name.as_str())?),
        EnvValue::Expanded(text) => variable.value = Some(argument(text)?),
        EnvValue::NodeName => source.field_ref.field_path = "spec.nodeName",
        EnvValue::NodeAddress => source.field_ref.field_path = "status.hostIP",
        EnvValue::ConfigMap(map, key) => source.config_map_key_ref = key_of(map, key),
        EnvValue::Secret(secret, key) => source.secret_key_ref = key_of(secret, key),
    }
    Ok(variable)
}

fn probe(command: &Command) -> Result<Probe, Error> {
    let argv = std::iter::once(Ok(escape(command.program().as_str()))).chain(command.arguments().iter().map(argument));
    argv.collect::<Result<_, _>>().map(Probe::running)
}

/// The kubelet expands nothing in a hook.
fn pre_stop(command: &Command) -> Result<api::Lifecycle, Error> {
    let argv = command.argv().filter(|argv| !argv.iter().any(|word| word.contains('\0')));
    let argv = argv.ok_or_else(|| Error::new(&INEXPRESSIBLE, "a pod's pre-stop command holds a variable or a NUL"))?;
    let exec = api::Exec { command: argv.into_iter().map(str::to_owned).collect() };
    Ok(api::Lifecycle { pre_stop: api::Hook { exec } })
}

/// The kubelet expands `$(X)` and turns `$$` into `$`.
fn escape(text: &str) -> String {
    text.replace('$', "$$")
}

fn checked(text: &str, what: &str) -> Result<String, Error> {
    if text.contains('\0') {
        return Err(Error::new(&INEXPRESSIBLE, format_args!("{what} in a pod holds a NUL character")));
    }
    Ok(escape(text))
}

fn argument(argument: &Argument) -> Result<String, Error> {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => checked(text, "an argument"),
        Piece::Value(variable) => Ok(format!("$({variable})")),
        Piece::Words(variable) => {
            Err(Error::new(&INEXPRESSIBLE, format_args!("a pod cannot split `${variable}` into words")))
        }
    };
    argument.pieces().iter().map(piece).collect()
}

/// A pod's volumes. They come only from mounts, so a mount without a volume cannot exist.
#[derive(Default)]
pub(super) struct Volumes(Vec<(String, Source)>);

impl Volumes {
    fn mount(&mut self, mount: &Mount) -> api::VolumeMount {
        // All keys of a ConfigMap share one volume.
        let (source, sub_path) = match &mount.source {
            Source::ConfigMap(map, key) => (Source::ConfigMap(map.clone(), String::new()), key.clone()),
            other => (other.clone(), String::new()),
        };
        api::VolumeMount {
            name: self.name(source),
            mount_path: Some(mount.target().clone()),
            sub_path,
            read_only: mount.is_read_only(),
            mount_propagation: if mount.is_shared() { "Bidirectional" } else { "" },
        }
    }

    fn name(&mut self, source: Source) -> String {
        if let Some((name, _)) = self.0.iter().find(|(_, known)| *known == source) {
            return name.clone();
        }
        let text = match &source {
            Source::Host(path, _) => path.as_str(),
            Source::Secret(name) | Source::Scratch(name) | Source::ConfigMap(name, _) => name.as_str(),
        };
        let name = crate::format::volume_name(text, |name| self.0.iter().any(|(taken, _)| taken == name));
        self.0.push((name.clone(), source));
        name
    }

    /// Before 1.8 a host path has no `type`, and the runtime creates what is missing.
    pub(super) fn lower(self, has_path_types: bool) -> Vec<api::Volume> {
        let volume = |(name, source)| {
            let mut volume = api::Volume { name, ..Default::default() };
            match source {
                Source::Host(path, presence) => {
                    let r#type = match presence {
                        Presence::Directory if has_path_types => "DirectoryOrCreate",
                        Presence::File if has_path_types => "FileOrCreate",
                        Presence::ExistingFile if has_path_types => "File",
                        _ => "",
                    };
                    volume.host_path = api::HostPath { path: Some(path), r#type };
                }
                Source::Secret(name) => {
                    volume.secret = api::SecretVolume { secret_name: Some(name), default_mode: 0o440 }
                }
                Source::ConfigMap(name, _) => volume.config_map = api::Reference::to(&name),
                Source::Scratch(_) => volume.empty_dir = Some(api::Empty {}),
            }
            volume
        };
        self.0.into_iter().map(volume).collect()
    }
}
