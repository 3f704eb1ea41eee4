//! Makes each typed Kubernetes kind a cluster component, with a manifest of its own.

use super::Manifest;
use crate::format::kubernetes::{ConfigMap, Namespace, Object, Pod, Service, ServiceAccount, Workload};
use crate::model::{ClusterContext, Component};
use crate::rule::{Error, Facts};

impl ClusterContext<'_> {
    /// Adds a manifest that is named after its last object, as `service-shop-web`.
    pub(crate) fn add_objects(&mut self, objects: Result<Vec<Object>, Error>) {
        let Some(objects) = self.accept(objects) else { return };
        let Some(last) = objects.last() else { return };
        let words: Vec<_> = [Some(last.kind()), last.namespace(), Some(last.name())].into_iter().flatten().collect();
        if let Some(name) = self.accept(words.join("-").to_ascii_lowercase().parse()) {
            self.add_manifest(Manifest::new(name, objects));
        }
    }
}

macro_rules! cluster_part {
    ($($kind:ty),* => |$part:ident, $context:ident| $object:expr) => {$(
        impl Component for $kind {
            const FACTS: Facts = Facts::cluster(&[]);

            fn plan_cluster(&self, $context: &mut ClusterContext<'_>) {
                let $part = self;
                $context.add_objects($object.map(|object| vec![object]));
            }
        }
    )*};
}

cluster_part!(ConfigMap, Namespace, Service, ServiceAccount => |part, context| part.object());
cluster_part!(Pod, Workload => |part, context| part.object(context.kubernetes_version()));
