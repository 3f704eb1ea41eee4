//! The kinds that hold little more than a name: Namespace, ConfigMap and ServiceAccount.

use super::api::{self, Empty, Map, Metadata};
use super::{Object, check};
use crate::rule::Error;
use crate::value::{Label, Name};

/// A Kubernetes Namespace, which can be a field of a cluster. Its field goes before those of the objects in it.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(kubernetes = "1.34.3")]
/// struct Prod { shop: Namespace }
///
/// let plan = Prod::builder().shop(Namespace::new(name!("shop")).with_label(label!("team=web"))).build().plan()?;
/// assert_eq!(plan.manifests()[0].file_name(), "50-namespace-shop.yaml");
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Namespace(Metadata);

impl Namespace {
    /// The namespace of that name.
    pub fn new(name: Name) -> Self {
        Self(Metadata::new(name, None))
    }

    /// Sets a label.
    #[must_use]
    pub fn with_label(self, label: Label) -> Self {
        self.labelled(label.key(), label.value())
    }

    pub(crate) fn labelled(mut self, key: &str, value: &str) -> Self {
        self.0.labels.insert(key.to_owned(), value.to_owned());
        self
    }

    /// The object.
    ///
    /// # Errors
    ///
    /// Fails if the name is not one DNS label.
    pub fn object(&self) -> Result<Object, Error> {
        check::accepted(self.unchecked())
    }

    pub(crate) fn unchecked(&self) -> Object {
        Object::typed("v1", "Namespace", self.0.clone(), Empty {})
    }
}

/// A Kubernetes ConfigMap, which can be a field of a cluster.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let settings = ConfigMap::new(name!("shop"), name!("web")).with_entry("nginx.conf", "events {}\n");
/// assert_eq!(settings.object()?.data().get::<String>("/data/nginx.conf").unwrap(), "events {}\n");
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigMap {
    metadata: Metadata,
    body: Entries,
}

api::structs! {
    Entries { data: Map }
}

impl ConfigMap {
    /// An empty ConfigMap.
    pub fn new(namespace: Name, name: Name) -> Self {
        Self { metadata: Metadata::new(name, Some(&namespace)), body: Entries::default() }
    }

    /// Sets the text under a key, which is of letters, digits and `-_.`.
    #[must_use]
    pub fn with_entry(mut self, key: impl Into<String>, text: impl Into<String>) -> Self {
        self.body.data.insert(key.into(), text.into());
        self
    }

    /// Sets a label.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.metadata.labels.insert(label.key().to_owned(), label.value().to_owned());
        self
    }

    /// The object.
    ///
    /// # Errors
    ///
    /// Fails for a malformed key or namespace.
    pub fn object(&self) -> Result<Object, Error> {
        check::accepted(self.unchecked())
    }

    pub(crate) fn unchecked(&self) -> Object {
        Object::typed("v1", "ConfigMap", self.metadata.clone(), &self.body)
    }
}

/// A Kubernetes ServiceAccount, which can be a field of a cluster.
///
/// ```
/// use calico_dsl::format::kubernetes::ServiceAccount;
/// use calico_dsl::name;
///
/// assert_eq!(ServiceAccount::new(name!("shop"), name!("web")).object()?.kind(), "ServiceAccount");
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceAccount(pub(super) Metadata);

impl ServiceAccount {
    /// The account of that name.
    pub fn new(namespace: Name, name: Name) -> Self {
        Self(Metadata::new(name, Some(&namespace)))
    }

    /// The object.
    ///
    /// # Errors
    ///
    /// Fails if the namespace is not one DNS label.
    pub fn object(&self) -> Result<Object, Error> {
        check::accepted(self.unchecked())
    }

    pub(super) fn unchecked(&self) -> Object {
        Object::typed("v1", "ServiceAccount", self.0.clone(), Empty {})
    }
}
