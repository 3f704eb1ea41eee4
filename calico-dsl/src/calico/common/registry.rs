//! A mirror of Calico's images and downloads.

use super::capability::only;
use crate::calico::release::Mirror;
use crate::model::{AirGap, Component, Publisher};
use crate::rule::Facts;
use crate::value::{AbsolutePath, Checksum, Endpoint, Image, Name, Url};

/// A cluster component that names a registry mirror, which by default holds Calico's images under their own names, such as
/// `calico/node`.
///
/// All of Calico's pods and all hosts pull from the mirror. `plan()` warns of an image or a download that still comes
/// from elsewhere.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let digest = checksum!("sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08");
/// let mirror = Registry::new(endpoint!("mirror.example.com"))
///     .with_pull_secret(name!("mirror-login"))
///     .with_digest(image!("calico/node:v3.32.1"), digest)
///     .with_downloads(url!("https://mirror.example.com/files"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registry {
    host: Endpoint,
    prefix: Option<AbsolutePath>,
    image_path: Option<AbsolutePath>,
    image_prefix: Option<String>,
    pub(crate) pull_secret: Option<Name>,
    digests: Vec<(Image, Checksum)>,
    downloads: Option<Url>,
}

impl Registry {
    /// The registry at this host and port.
    pub fn new(host: Endpoint) -> Self {
        Self {
            host,
            prefix: None,
            image_path: None,
            image_prefix: None,
            pull_secret: None,
            digests: Vec::new(),
            downloads: None,
        }
    }

    /// The project or folder that holds `calico/`, such as `/mirror`.
    #[must_use]
    pub fn with_prefix(self, prefix: AbsolutePath) -> Self {
        Self { prefix: Some(prefix), ..self }
    }

    /// The folder that stands in place of `calico/`. With `/vendor`, the mirror has `calico/node` as `vendor/node`.
    #[must_use]
    pub fn with_image_path(self, path: AbsolutePath) -> Self {
        Self { image_path: Some(path), ..self }
    }

    /// What stands before the last part of each name. With `copy-`, the mirror has `calico/node` as `calico/copy-node`.
    #[must_use]
    pub fn with_image_prefix(self, prefix: impl Into<String>) -> Self {
        Self { image_prefix: Some(prefix.into()), ..self }
    }

    /// States that the registry needs a login, which this Secret holds for all of Calico's pods.
    ///
    /// A host that pulls an image itself uses the login in its runtime's own files. A roll-out looks for the Secret
    /// and for each host's login before it changes anything.
    #[must_use]
    pub fn with_pull_secret(self, secret: Name) -> Self {
        Self { pull_secret: Some(secret), ..self }
    }

    /// Has pods and hosts pull one of Calico's images, such as `calico/node:v3.32.1`, by this digest.
    ///
    /// The digest holds for that tag alone, so it never keeps an old image in use after an upgrade. Once one image
    /// has a digest, each image without one is a warning.
    #[must_use]
    pub fn with_digest(mut self, image: Image, digest: Checksum) -> Self {
        self.digests.push((image, digest));
        self
    }

    /// A web server that has each file from GitHub and `dl.k8s.io` at `<base>/<host>/<path>`: the CRDs, and
    /// programs that are downloaded. Their checksums still apply.
    #[must_use]
    pub fn with_downloads(self, base: Url) -> Self {
        Self { downloads: Some(base), ..self }
    }

    /// The host and port, as in an image's name.
    fn authority(&self) -> String {
        // Without a dot or a port, a host would be read as an account on Docker Hub.
        let is_plain =
            self.host.port().is_none() && (self.host.host().contains('.') || self.host.host() == "localhost");
        if is_plain { self.host.to_string() } else { self.host.authority(443) }
    }
}

impl Component for Registry {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/registry")]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        let prefix = self.prefix.as_ref().map_or("", |prefix| prefix.as_str().trim_end_matches('/'));
        publisher.publish(self.clone());
        publisher.publish(Mirror {
            location: self.authority() + prefix,
            image_path: self.image_path.as_ref().map(|path| path.as_str().trim_matches('/').to_owned()),
            image_prefix: self.image_prefix.clone().filter(|prefix| !prefix.is_empty()),
            digests: self.digests.clone(),
        });
        publisher.publish(AirGap {
            registry: self.authority(),
            downloads: self.downloads.clone(),
            needs_login: self.pull_secret.is_some(),
            has_digests: !self.digests.is_empty(),
        });
    }
}
