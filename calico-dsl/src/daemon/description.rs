//! One daemon with the values of its fields, from which each of its forms is made.

use std::fmt::Write;

use super::Daemon;
use super::declaration::{Declaration, Delivery, Kind};
use super::field::{Exactly, Listens, Mounted, Printable, Repeated, Single, Structured};
use super::value::Value;
use crate::format::container::{Mount, Port, Presence, Transport};
use crate::format::systemd::ServiceUnit;
use crate::format::{Data, INEXPRESSIBLE};
use crate::model::{BinarySource, Document, HostPath};
use crate::rule::{Diagnostic, Error};
use crate::value::{AbsolutePath, Image, LinuxCapability, Name, Variable};

/// The derive calls one method for each field, with the field's place.
pub struct Description {
    pub(super) declaration: &'static Declaration,
    pub(super) image: Option<Image>,
    pub(super) source: Option<BinarySource>,
    pub(super) arguments: Vec<Value>,
    pub(super) variables: Vec<(Variable, Value)>,
    pub(super) mounts: Vec<HostMount>,
    pub(super) files: Vec<(AbsolutePath, Document)>,
    pub(super) ports: Vec<Port>,
    pub(super) amend_unit: fn(ServiceUnit) -> ServiceUnit,
    /// What the values could not be turned into.
    errors: Vec<Diagnostic>,
}

/// A field with `mount`.
pub(super) struct HostMount {
    pub source: HostPath,
    pub target: AbsolutePath,
    pub read_only: bool,
    pub is_file: bool,
}

impl HostMount {
    /// The mount of the path that the source is on one host. What is only read is never created.
    pub fn of(&self, source: AbsolutePath) -> Mount {
        let mount = if self.read_only { Mount::read_only(source) } else { Mount::read_write(source) };
        mount.at(self.target.clone()).with_presence(match (self.read_only, self.is_file) {
            (true, true) => Presence::ExistingFile,
            (true, false) => Presence::Existing,
            (false, true) => Presence::File,
            (false, false) => Presence::Directory,
        })
    }
}

// The compiler has parsed each literal of the declaration, so none of them fails to parse here.
#[allow(missing_docs)]
impl Description {
    pub fn of<D: Daemon>(daemon: &D) -> Self {
        let declaration = D::__DECLARATION;
        let (tcp, udp) = (declaration.tcp.iter().copied(), declaration.udp.iter().copied());
        let mut description = Self {
            declaration,
            image: declaration.image.map(Image::__parsed),
            source: None,
            arguments: declaration.arguments.iter().copied().map(Value::from).collect(),
            variables: Vec::new(),
            mounts: Vec::new(),
            files: Vec::new(),
            ports: tcp.map(Port::tcp).chain(udp.map(Port::udp)).collect(),
            amend_unit: |unit| unit,
            errors: Vec::new(),
        };
        daemon.__describe(&mut description);
        description
    }

    pub fn repeated<T: Repeated>(&mut self, at: usize, field: &T) {
        match (field.switch(), self.declaration.slots[at].delivery) {
            (Some(is_on), Delivery::Flag { name, .. }) => self.arguments.extend(is_on.then(|| name.into())),
            _ => field.values().into_iter().for_each(|value| self.deliver(at, value)),
        }
    }

    pub fn single<T: Single>(&mut self, at: usize, field: &T) {
        field.single().into_iter().for_each(|value| self.deliver(at, value));
    }

    pub fn joined<T: Repeated>(&mut self, at: usize, field: &T, separator: &str) {
        let joined = field.values().into_iter().reduce(|all, next| Value::concat([all, separator.into(), next]));
        joined.into_iter().for_each(|value| self.deliver(at, value));
    }

    pub fn mount<T: Mounted>(&mut self, at: usize, field: &T) {
        let Kind::Mount { read_only, is_file, .. } = self.declaration.slots[at].kind else { return };
        let Some(source) = field.source() else { return };
        if let Some(target) = self.deliver_path(at) {
            self.mounts.push(HostMount { source, target, read_only, is_file });
        }
    }

    pub fn text<T: Printable>(&mut self, at: usize, field: &T) {
        let mut text = String::new();
        match write!(text, "{field}") {
            Ok(()) => self.file(at, Document::Text(text)),
            Err(_) => self.refuse(at, "its `Display` failed"),
        }
    }

    pub fn yaml<T: Structured>(&mut self, at: usize, field: &T) {
        self.data(at, Data::new(field), Document::Yaml);
    }

    pub fn json<T: Structured>(&mut self, at: usize, field: &T) {
        self.data(at, Data::new(field), Document::Json);
    }

    pub fn image<T: Exactly<Image>>(&mut self, _: usize, field: &T) {
        self.image = Some(field.get());
    }

    pub fn source<T: Exactly<BinarySource>>(&mut self, _: usize, field: &T) {
        self.source = Some(field.get());
    }

    pub fn tcp<T: Listens>(&mut self, at: usize, field: &T) {
        self.listen(at, field.ports(), Transport::Tcp);
    }

    pub fn udp<T: Listens>(&mut self, at: usize, field: &T) {
        self.listen(at, field.ports(), Transport::Udp);
    }

    pub fn amend_unit(&mut self, amend: fn(ServiceUnit) -> ServiceUnit) {
        self.amend_unit = amend;
    }

    fn listen(&mut self, at: usize, ports: Vec<Port>, transport: Transport) {
        if ports.iter().any(|port| port.number == 0) {
            return self.refuse(at, "a port is a number from 1 to 65535");
        }
        self.ports.extend(ports.into_iter().map(|port| Port { transport, ..port }));
    }

    fn data(&mut self, at: usize, data: Result<Data, Error>, document: fn(Data) -> Document) {
        match data {
            // This is `None`, which leaves the file out.
            Ok(data) if data.get::<()>("").is_some() => {}
            Ok(data) => self.file(at, document(data)),
            Err(error) => error.diagnostics().iter().for_each(|finding| self.refuse(at, finding.detail())),
        }
    }

    fn file(&mut self, at: usize, document: Document) {
        if let Some(path) = self.deliver_path(at) {
            self.files.push((path, document));
        }
    }

    fn refuse(&mut self, at: usize, why: &str) {
        self.errors.push(Diagnostic::new(&INEXPRESSIBLE, format_args!("`{}`: {why}", self.declaration.slots[at].name)));
    }

    fn deliver_path(&mut self, at: usize) -> Option<AbsolutePath> {
        let path: AbsolutePath = self.declaration.slots[at].kind.path()?.parse().ok()?;
        self.deliver(at, path.as_str().into());
        Some(path)
    }

    fn deliver(&mut self, at: usize, value: Value) {
        match self.declaration.slots[at].delivery {
            Delivery::Nothing => {}
            // getopt would take the `=` after a flag of one letter for a part of the value.
            Delivery::Flag { name, is_separate } if is_separate || name.len() == 2 => {
                self.arguments.extend([name.into(), value]);
            }
            Delivery::Flag { name, .. } => self.arguments.push(Value::concat([name.into(), "=".into(), value])),
            Delivery::Variable(name) => self.variables.push((Variable::__parsed(name), value)),
            Delivery::Argument => self.arguments.push(value),
        }
    }
}

impl Description {
    pub(super) fn name(&self) -> Name {
        Name::__parsed(self.declaration.name)
    }

    pub(super) fn program(&self) -> Option<AbsolutePath> {
        self.declaration.program?.parse().ok()
    }

    pub(super) fn capabilities(&self) -> Option<Vec<LinuxCapability>> {
        Some(self.declaration.capabilities?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// The values of all arguments and variables.
    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.arguments.iter().chain(self.variables.iter().map(|(_, value)| value))
    }

    /// Whether its ports are the host's own. A program without an image has no other network.
    pub(super) fn is_on_host_network(&self) -> bool {
        self.declaration.host_network || self.image.is_none()
    }

    /// Fails if a field's value could not be used.
    pub(super) fn check(&self) -> Result<(), Error> {
        Error::check(self.errors.clone()).map(drop)
    }
}
