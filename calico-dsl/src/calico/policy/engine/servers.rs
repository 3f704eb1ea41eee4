//! Finds what stands behind a Service.

use std::net::IpAddr;

use super::objects::{Body, Item, PolicyObjects};
use super::pods::Port;
use super::services::{Service, ServicePort};
use crate::calico::kinds::policy_rule::{PortSpec, list};

/// One of those that serve a Service's port.
#[derive(Clone, Copy)]
pub(crate) enum Server<'a> {
    Address(IpAddr),
    /// A pod, or a workload.
    Pod(&'a Item),
}

impl Service {
    /// The pods that it selects, or where none runs, the workloads.
    pub fn selected<'a>(&self, namespace: &str, objects: &'a PolicyObjects) -> Vec<&'a Item> {
        let is_selected = |item: &&Item| {
            !self.selector.is_empty() && self.selector.iter().all(|(key, value)| item.labels.get(key) == Some(value))
        };
        let pods: Vec<_> =
            objects.in_namespace("Pod", namespace).filter(|it| it.pod().is_some()).filter(is_selected).collect();
        let workloads = || objects.workloads().map(|(item, _)| item).filter(|it| it.key.namespace == namespace);
        if pods.is_empty() { workloads().filter(is_selected).collect() } else { pods }
    }

    /// Those that get its connections to that port, each with its own port. `None` if they are not known.
    pub fn servers<'a>(
        &self,
        item: &Item,
        port: &ServicePort,
        objects: &'a PolicyObjects,
    ) -> Option<Vec<(Server<'a>, u16)>> {
        if let Some(Body::Backends(subsets)) =
            objects.get("Endpoints", &item.key.namespace, &item.name).map(|it| &it.body)
        {
            let is_its =
                |it: &&Port| it.name.as_deref().unwrap_or_default() == port.name.as_deref().unwrap_or_default();
            let pairs =
                subsets.iter().filter_map(|it| Some((list(&it.addresses), list(&it.ports).iter().find(is_its)?.port)));
            return Some(
                pairs.flat_map(|(all, port)| all.iter().map(move |it| (Server::Address(it.ip), port))).collect(),
            );
        }
        self.selected_servers(&item.key.namespace, port, objects)
    }

    /// The same by its selector alone.
    pub fn selected_servers<'a>(
        &self,
        namespace: &str,
        port: &ServicePort,
        objects: &'a PolicyObjects,
    ) -> Option<Vec<(Server<'a>, u16)>> {
        let target = |item: &Item| match &port.target_port {
            Some(PortSpec::Name(name)) => {
                Some(item.pod()?.ports.iter().find(|it| it.0 == *name && it.1 == port.protocol())?.2)
            }
            Some(PortSpec::Range(number, _)) if *number > 0 => Some(*number),
            _ => Some(port.port),
        };
        let pods = self.selected(namespace, objects);
        (!pods.is_empty()).then(|| pods.into_iter().filter_map(|it| Some((Server::Pod(it), target(it)?))).collect())
    }
}
