//! One API object, whatever its kind.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::BAD_OBJECT;
use super::api::{Map, Metadata};
use super::id::{ObjectId, group_of};
use crate::format::{Data, merge};
use crate::rule::Error;
use crate::value::{Image, Name};

/// A Kubernetes or Calico object of any kind, without a type of its own. A [`Manifest`](crate::model::Manifest) holds
/// objects. The values of the crate `k8s-openapi` make one, and so does JSON.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let namespace = Object::new(serde_json::json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } }))?;
/// assert_eq!((namespace.kind(), namespace.name()), ("Namespace", "shop"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    api_version: Box<str>,
    kind: Box<str>,
    name: Box<str>,
    namespace: Option<Box<str>>,
    data: Data,
}

impl Object {
    /// This leaves room for other annotations, and for kubectl's longer escapes.
    pub(crate) const LARGE: usize = 128 << 10;

    /// Any value that serialises to an object with `apiVersion`, `kind` and `metadata.name`.
    ///
    /// # Errors
    ///
    /// Fails if `value` has no JSON form, or lacks `apiVersion`, `kind` or `metadata.name` as text.
    pub fn new(value: impl Serialize) -> Result<Self, Error> {
        let object = Self::from_json(Data::new(value)?.json()?);
        if [object.api_version(), object.kind(), object.name()].contains(&"") {
            return Err(Error::new(&BAD_OBJECT, "it needs `apiVersion`, `kind` and `metadata.name`, each as text"));
        }
        Ok(object)
    }

    /// An object with the keys of `body` beside its header.
    pub(crate) fn build(api_version: &str, kind: &str, name: &str, namespace: Option<&Name>, body: Value) -> Self {
        Self::typed(api_version, kind, Metadata::new(name, namespace), body)
    }

    /// An object with the fields of `body`, which is one of this crate's structs, beside its header.
    pub(crate) fn typed(api_version: &str, kind: &str, metadata: Metadata, body: impl Serialize) -> Self {
        let mut object = json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata });
        merge(&mut object, json!(body));
        Self::from_json(object)
    }

    pub(crate) fn from_json(value: Value) -> Self {
        let text = |pointer| value.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let [api_version, kind, name] = ["/apiVersion", "/kind", "/metadata/name"].map(|pointer| text(pointer).into());
        let namespace = Some(text("/metadata/namespace")).filter(|namespace| !namespace.is_empty()).map(Box::from);
        Self { api_version, kind, name, namespace, data: Data::from_json(value) }
    }

    /// The object's `apiVersion`.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// The object's `kind`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The object's namespace, if it states one.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// The API group; empty for the core group.
    pub(crate) fn group(&self) -> &str {
        group_of(self.api_version())
    }

    pub(crate) fn id(&self) -> ObjectId<'_> {
        ObjectId::new(self.group(), self.kind(), self.namespace().unwrap_or_default(), self.name())
    }

    /// Whether it must be applied on the server's side. On the client's, it would have to fit into 256 KiB of annotations.
    pub(crate) fn is_large(&self) -> bool {
        self.data().size() > Self::LARGE
    }

    /// `Kind namespace/name`, or `Kind name`.
    pub(crate) fn title(&self) -> String {
        let namespace = self.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{} {namespace}{}", self.kind(), self.name())
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<String> {
        self.data.get(&format!("/metadata/annotations/{}", key.replace('/', "~1")))
    }

    /// The JSON pointer to the `metadata` and `spec` of its pods, if it is a pod or makes pods.
    pub(super) fn pod_pointer(&self) -> Option<&'static str> {
        match self.kind() {
            "Pod" => Some(""),
            "CronJob" => Some("/spec/jobTemplate/spec/template"),
            "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
                Some("/spec/template")
            }
            _ => None,
        }
    }

    /// The `spec` of its pods, if it is a pod or makes pods.
    pub(crate) fn pod_spec(&self) -> Option<Value> {
        self.data.get(&format!("{}/spec", self.pod_pointer()?))
    }

    /// The labels of its pods, if it is a pod or makes pods.
    pub(crate) fn pod_labels(&self) -> Option<Map> {
        Some(self.data.get(&format!("{}/metadata/labels", self.pod_pointer()?)).unwrap_or_default())
    }

    /// The images of its pods' containers.
    pub(crate) fn images(&self) -> Vec<Image> {
        let pod = self.pod_spec().unwrap_or_default();
        let containers = ["initContainers", "containers"].into_iter().filter_map(|list| pod[list].as_array()).flatten();
        // Kubernetes reads a name without a tag as `latest`.
        let read = |name: &str| name.parse().or_else(|_| format!("{name}:latest").parse()).ok();
        containers.filter_map(|container| read(container["image"].as_str()?)).collect()
    }

    /// The whole object.
    pub fn data(&self) -> &Data {
        &self.data
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.data.serialize(serializer)
    }
}
