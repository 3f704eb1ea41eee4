//! Services.

use std::net::IpAddr;

use super::api::{self, Body, Metadata, NumberOrText};
use super::{BAD_OBJECT, Object, check};
use crate::format::container::Port;
use crate::rule::Error;
use crate::value::{Label, LabelKey, Name};

/// A Kubernetes Service, which can be a field of a cluster.
///
/// `service()` of a `DaemonSet`, a `StaticPod` or a [`Workload`](super::Workload) gives one whose selector and ports
/// are those of the pods.
///
/// ```
/// use calico_dsl::format::container::{Container, Port};
/// use calico_dsl::format::kubernetes::Workload;
/// use calico_dsl::prelude::*;
///
/// let web = Container::new(name!("web"), image!("nginx:1.29")).with_port(Port::tcp(8080));
/// let service: Service = Workload::deployment(name!("shop"), web, 2).service().with_port_to(Port::tcp(80), 8080);
/// assert_eq!(service.object()?.data().get("/spec/ports/1/port"), Some(80));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    metadata: Metadata,
    spec: api::ServiceSpec,
}

impl Service {
    /// A Service for the pods of the namespace that have this label. It needs a port, unless it is headless.
    pub fn new(namespace: Name, name: Name, pods: Label) -> Self {
        Self::selecting(namespace, name, api::map([(pods.key(), pods.value())]))
    }

    pub(crate) fn selecting(namespace: Name, name: Name, selector: api::Map) -> Self {
        let metadata = Metadata { labels: selector.clone(), ..Metadata::new(name, Some(&namespace)) };
        Self { metadata, spec: api::ServiceSpec { selector, ..Default::default() } }
    }

    /// Gives the Service another name.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        self.metadata.name = name.to_string();
        self
    }

    /// Adds a port, which leads to the pods' port of the same name, or without a name to that of the same number.
    #[must_use]
    pub fn with_port(self, port: Port) -> Self {
        let by_name = port.name.as_ref().map(|name| NumberOrText::Text(name.to_string()));
        let target = by_name.unwrap_or(NumberOrText::Number(port.number));
        self.leading(port, target)
    }

    /// Adds a port that leads to the pods' port `target`.
    #[must_use]
    pub fn with_port_to(self, port: Port, target: u16) -> Self {
        self.leading(port, NumberOrText::Number(target))
    }

    fn leading(mut self, Port { transport, number, name, .. }: Port, target: NumberOrText) -> Self {
        // Once there are two ports, each needs a name.
        let name = name.map_or_else(|| format!("{}-{number}", transport.as_str()), |name| name.to_string());
        let port = api::ServicePort { name, port: number, protocol: Some(transport), target_port: Some(target) };
        if !self.spec.ports.contains(&port) {
            self.spec.ports.push(port);
        }
        self
    }

    /// Sets a label of the Service itself. It starts with those that it selects.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.metadata.labels.insert(label.key().to_owned(), label.value().to_owned());
        self
    }

    /// Sets an annotation.
    #[must_use]
    pub fn with_annotation(mut self, key: LabelKey, value: impl Into<String>) -> Self {
        self.metadata.annotations.insert(key.to_string(), value.into());
        self
    }

    /// Gives the Service no address, so that its name resolves to those of the pods.
    #[must_use]
    pub fn headless(self) -> Self {
        self.of_type("", "None", None)
    }

    /// Opens a port for the Service on every node.
    #[must_use]
    pub fn on_node_ports(self) -> Self {
        self.of_type("NodePort", "", None)
    }

    /// Asks a load balancer for this address, or for any.
    #[must_use]
    pub fn load_balanced(self, address: Option<IpAddr>) -> Self {
        self.of_type("LoadBalancer", "", address)
    }

    fn of_type(self, r#type: &'static str, cluster_ip: &'static str, load_balancer_ip: Option<IpAddr>) -> Self {
        Self { spec: api::ServiceSpec { r#type, cluster_ip, load_balancer_ip, ..self.spec }, ..self }
    }

    /// The object.
    ///
    /// # Errors
    ///
    /// Fails if the API server would refuse it: for a name with a dot, for a port twice, or for none on a Service that
    /// has an address.
    pub fn object(&self) -> Result<Object, Error> {
        let (name, ports) = (&self.metadata.name, &self.spec.ports);
        for (at, port) in ports.iter().enumerate() {
            let is_same =
                |it: &api::ServicePort| it.name == port.name || (it.port, it.protocol) == (port.port, port.protocol);
            if ports[..at].iter().any(is_same) {
                return Err(Error::new(
                    &BAD_OBJECT,
                    format_args!("the Service `{name}` has the port `{}` twice", port.name),
                ));
            }
        }
        check::accepted(self.unchecked())
    }

    /// The object, for a Service whose names and ports are this crate's own.
    pub(crate) fn unchecked(&self) -> Object {
        Object::typed("v1", "Service", self.metadata.clone(), Body { spec: &self.spec })
    }
}
