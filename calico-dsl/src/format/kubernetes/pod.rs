//! Lowers a container to a pod's container and volumes.

use serde_json::{Value, json};

use super::{BAD_OBJECT, PodSettings, Resources};
use crate::format::container::{Container, EnvValue, Mount, Presence, Source};
use crate::format::{Argument, Command, INEXPRESSIBLE, Piece, merge, without_unset};
use crate::rule::Error;
use crate::value::AbsolutePath;

/// How the kubelet tests a container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe(Value);

impl Probe {
    /// Runs a program in the container.
    pub fn exec(program: &AbsolutePath, arguments: &[&str]) -> Self {
        // The kubelet expands `$(X)` in a probe's command too.
        let argv: Vec<_> = [program.as_str()].iter().chain(arguments).map(|word| escape(word)).collect();
        Self(json!({ "exec": { "command": argv } }))
    }

    /// Asks for a path over HTTP.
    pub fn http(path: &AbsolutePath, port: u16) -> Self {
        Self(json!({ "httpGet": { "path": path, "port": port } }))
    }

    /// The seconds between two tests.
    #[must_use]
    pub fn with_period(self, seconds: u16) -> Self {
        self.with(json!({ "periodSeconds": seconds }))
    }

    /// The seconds before the first test.
    #[must_use]
    pub fn with_initial_delay(self, seconds: u16) -> Self {
        self.with(json!({ "initialDelaySeconds": seconds }))
    }

    /// The seconds that one test may take.
    #[must_use]
    pub fn with_timeout(self, seconds: u16) -> Self {
        self.with(json!({ "timeoutSeconds": seconds }))
    }

    /// How many tests in a row must fail.
    #[must_use]
    pub fn with_failure_threshold(self, count: u16) -> Self {
        self.with(json!({ "failureThreshold": count }))
    }

    pub(crate) fn with(mut self, fields: Value) -> Self {
        merge(&mut self.0, fields);
        self
    }
}

/// A [`Container`], with what only a pod can give it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodContainer {
    pub(super) container: Container,
    resources: Resources,
    fields: Value,
}

impl From<Container> for PodContainer {
    fn from(container: Container) -> Self {
        Self { container, resources: Resources::new(), fields: json!({}) }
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
        self.with(json!({ "livenessProbe": probe.0 }))
    }

    /// Counts the pod as ready while the probe passes.
    #[must_use]
    pub fn with_readiness(self, probe: Probe) -> Self {
        self.with(json!({ "readinessProbe": probe.0 }))
    }

    /// Sets fields of the API's `Container` that have no method.
    pub(crate) fn with(mut self, fields: Value) -> Self {
        merge(&mut self.fields, fields);
        self
    }

    pub(super) fn with_settings(self, settings: &PodSettings) -> Self {
        let resources = settings.resources.clone().unwrap_or(self.resources);
        Self { container: self.container.with_envs(settings.env.iter().cloned()), resources, ..self }
    }

    pub(super) fn json(&self, volumes: &mut Volumes) -> Result<Value, Error> {
        let container = &self.container;
        container.check()?;
        if !container.name().is_label() {
            return Err(Error::new(
                &BAD_OBJECT,
                format_args!("the container's name `{}` is not one DNS label", container.name()),
            ));
        }
        let env = container.env().map(|(name, value)| {
            let source = match value {
                EnvValue::Text(text) => return Ok(json!({ "name": name, "value": checked(text, name.as_str())? })),
                EnvValue::NodeName => json!({ "fieldRef": { "fieldPath": "spec.nodeName" } }),
                EnvValue::ConfigMap(map, key) => json!({ "configMapKeyRef": { "name": map, "key": key } }),
                EnvValue::Secret(secret, key) => json!({ "secretKeyRef": { "name": secret, "key": key } }),
            };
            Ok(json!({ "name": name, "valueFrom": source }))
        });
        let mounts = container.mounts().iter().map(|mount| {
            without_unset(json!({
                "name": volumes.name(mount),
                "mountPath": mount.target(),
                "readOnly": mount.is_read_only().then_some(true),
                "mountPropagation": mount.is_shared().then_some("Bidirectional"),
            }))
        });
        // A `Probe` takes the place of the container's own command, since a probe has only one handler.
        let readiness = container.readiness().filter(|_| self.fields.get("readinessProbe").is_none());
        let mut lowered = without_unset(json!({
            "name": container.name(),
            "image": container.image(),
            "imagePullPolicy": "IfNotPresent",
            "command": container.entrypoint().map(|program| [escape(program.as_str())]),
            "args": container.arguments().iter().map(argument).collect::<Result<Vec<_>, _>>()?,
            "env": env.collect::<Result<Vec<_>, Error>>()?,
            "volumeMounts": mounts.collect::<Vec<_>>(),
            "resources": self.resources.json()?,
            "readinessProbe": readiness.map(probe).transpose()?,
            "lifecycle": container.pre_stop().map(pre_stop).transpose()?,
            "securityContext": container.is_privileged().then(|| json!({ "privileged": true })),
        }));
        merge(&mut lowered, self.fields.clone());
        Ok(lowered)
    }
}

fn probe(command: &Command) -> Result<Value, Error> {
    let argv = std::iter::once(Ok(escape(command.program().as_str()))).chain(command.arguments().iter().map(argument));
    Ok(json!({ "exec": { "command": argv.collect::<Result<Vec<_>, _>>()? } }))
}

/// The kubelet expands nothing in a hook.
fn pre_stop(command: &Command) -> Result<Value, Error> {
    let argv = command.argv().filter(|argv| !argv.iter().any(|word| word.contains('\0')));
    let argv = argv.ok_or_else(|| Error::new(&INEXPRESSIBLE, "a pod's pre-stop command holds a variable or a NUL"))?;
    Ok(json!({ "preStop": { "exec": { "command": argv } } }))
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
    fn name(&mut self, mount: &Mount) -> String {
        if let Some((name, _)) = self.0.iter().find(|(_, source)| *source == mount.source) {
            return name.clone();
        }
        let text = match &mount.source {
            Source::Host(path, _) => path.as_str(),
            Source::Secret(name) | Source::Scratch(name) => name.as_str(),
        };
        let name = crate::format::volume_name(text, |name| self.0.iter().any(|(taken, _)| taken == name));
        self.0.push((name.clone(), mount.source.clone()));
        name
    }

    /// Before 1.8 a host path has no `type`, and the runtime creates what is missing.
    pub(super) fn json(&self, has_path_types: bool) -> Vec<Value> {
        let volume = |(name, source): &(String, Source)| match source {
            Source::Host(path, presence) => {
                let kind = match presence {
                    Presence::Directory if has_path_types => Some("DirectoryOrCreate"),
                    Presence::File if has_path_types => Some("FileOrCreate"),
                    _ => None,
                };
                json!({ "name": name, "hostPath": without_unset(json!({ "path": path, "type": kind })) })
            }
            Source::Secret(secret) => json!({ "name": name, "secret": { "secretName": secret, "defaultMode": 0o440 } }),
            Source::Scratch(_) => json!({ "name": name, "emptyDir": {} }),
        };
        self.0.iter().map(volume).collect()
    }
}
