//! The supported releases, and the images and downloads that follow from one.

mod grants;
mod line;
mod table;

pub(super) use line::{Feature, Line};

use super::capability::only;
use crate::model::plan::World;
use crate::model::{ClusterContext, Component, HostContext, Publisher};
use crate::rule::{Error, Facts, Rule, VersionRange, rules};
use crate::value::{AbsolutePath, Architecture, Checksum, Endpoint, Image, Product, Url, Version};

rules! {
    UNSUPPORTED_CALICO = error(
        "calico-version-unsupported",
        "this Calico version is not supported",
        "state one of 2.1 to 2.6, 3.1 to 3.3, or 3.30 to 3.32",
        "These are the lines whose source the output is checked against",
    );
    UNSUPPORTED_KUBERNETES = error(
        "kubernetes-version-unsupported",
        "this Kubernetes version is not supported",
        "state 1.3 or a later 1.x",
        "NetworkPolicy came with Kubernetes 1.3",
    );
    NEWER = warning(
        "calico-version-newer",
        "this Calico release is planned as 3.32, the newest that is known, and its output may change once it is known",
        "compare the output with the release's own manifests",
        "Variables and RBAC change between lines",
    );
    UNTESTED = warning(
        "versions-untested",
        "Calico's makers do not test this pair of versions",
        "choose a tested pair, or waive this",
        "Calico's manual, \"System requirements\", for each line",
    );
    NO_IMAGE = error(
        "image-unknown",
        "the image does not follow from the version and the registry",
        "name it with `with_image`",
        "On Calico 2 each program has its own version (`_data/versions.yml`)",
    );
}

pub(super) const CALICO: VersionRange = VersionRange::of(Product::Calico);
pub(super) const KUBERNETES: VersionRange = VersionRange::of(Product::Kubernetes);
pub(super) const V2: VersionRange = CALICO.before(3, 0);
pub(super) const V3: VersionRange = CALICO.since(3, 0);
pub(super) const BEFORE_CURRENT: VersionRange = CALICO.before(3, 30);
pub(super) const CURRENT: VersionRange = CALICO.since(3, 30);

pub(crate) const fn unsupported(product: Product, version: Version) -> Option<&'static Rule> {
    match (product, version.line()) {
        (Product::Calico, (2, 1..=6) | (3, 1..=3 | 30..) | (4.., _)) | (Product::Kubernetes, (1, 3..)) => None,
        (Product::Calico, _) => Some(&UNSUPPORTED_CALICO),
        (Product::Kubernetes, _) => Some(&UNSUPPORTED_KUBERNETES),
    }
}

/// A mirror that holds Calico's images under their own names, `calico/node` and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registry {
    host: Endpoint,
    prefix: Option<AbsolutePath>,
}

impl Registry {
    /// The registry at this host and port.
    pub fn new(host: Endpoint) -> Self {
        Self { host, prefix: None }
    }

    /// The project or folder that holds `calico/`, such as `/mirror`.
    #[must_use]
    pub fn with_prefix(self, prefix: AbsolutePath) -> Self {
        Self { prefix: Some(prefix), ..self }
    }

    /// What stands before an image's own name.
    pub(crate) fn location(&self) -> String {
        // Without a dot or a port, a host would be read as an account on Docker Hub.
        let is_plain =
            self.host.port().is_none() && (self.host.host().contains('.') || self.host.host() == "localhost");
        let host = if is_plain { self.host.to_string() } else { self.host.authority(443) };
        host + self.prefix.as_ref().map_or("", |prefix| prefix.as_str().trim_end_matches('/'))
    }
}

impl Component for Registry {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/registry")]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }
}

/// One of the images of a Calico release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CalicoImage {
    /// `calico/node`.
    Node,
    /// `calico/cni`.
    Cni,
    /// `calico/ctl`.
    Calicoctl,
    /// `calico/kube-controllers`, or before 2.6 `calico/kube-policy-controller`.
    Controller,
    /// `calico/typha`.
    Typha,
}

/// The cluster's Calico release, as its registry holds it.
#[derive(Clone, Debug)]
pub struct Release {
    version: Version,
    location: String,
    pub(super) line: &'static Line,
}

impl Release {
    /// The release that the cluster states. A component that needs [`DATASTORE`](super::DATASTORE) always has one.
    pub fn of(context: &HostContext<'_>) -> Option<Self> {
        Self::in_world(context.world())
    }

    /// As [`of`](Self::of), for a component that adds a manifest.
    pub fn of_cluster(context: &ClusterContext<'_>) -> Option<Self> {
        Self::in_world(context.world())
    }

    pub(super) fn in_world(world: &World) -> Option<Self> {
        let version = world.stated.calico?;
        let line = line::of(version.line());
        Some(Self { version, location: world.get().map_or_else(|| line.registry.to_owned(), Registry::location), line })
    }

    /// Its version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// One of its images. It fails for a Calico 2 release that is not in the table.
    pub fn image(&self, which: CalicoImage) -> Result<Image, Error> {
        let repository = match which {
            CalicoImage::Node => "calico/node",
            CalicoImage::Cni => "calico/cni",
            CalicoImage::Calicoctl => "calico/ctl",
            CalicoImage::Controller if self.has(Feature::GoController) => "calico/kube-controllers",
            CalicoImage::Controller => "calico/kube-policy-controller",
            CalicoImage::Typha => "calico/typha",
        };
        let unknown = || Error::new(&NO_IMAGE, format_args!("`{repository}` of Calico {}", self.version));
        Ok(Image::release(&self.location, repository, self.program_version(which).ok_or_else(unknown)?)?)
    }

    /// The image that the user named, else the release's.
    pub(super) fn image_or(&self, named: Option<&Image>, which: CalicoImage) -> Result<Image, Error> {
        named.cloned().map_or_else(|| self.image(which), Ok)
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        feature.is_in(self.version)
    }

    fn program_version(&self, which: CalicoImage) -> Option<Version> {
        if self.has(Feature::V3Api) {
            Some(self.version)
        } else {
            table::programs(self.version)?.get(which as usize)?.parse().ok()
        }
    }

    /// Where `calicoctl`, `calico` or `calico-ipam` is published by itself.
    pub(super) fn download(&self, which: CalicoImage, program: &str, architecture: Architecture) -> Option<Url> {
        let (project, suffix) = match which {
            CalicoImage::Calicoctl if self.has(Feature::Current) => ("calico", format!("-linux-{architecture}")),
            CalicoImage::Cni if self.has(Feature::Current) => return None,
            CalicoImage::Cni if self.has(Feature::MultiArchitecture) => ("cni-plugin", format!("-{architecture}")),
            _ if architecture != Architecture::Amd64 => return None,
            CalicoImage::Calicoctl => ("calicoctl", String::new()),
            _ => ("cni-plugin", String::new()),
        };
        let version = self.program_version(which)?;
        format!("https://github.com/projectcalico/{project}/releases/download/v{version}/{program}{suffix}")
            .parse()
            .ok()
    }

    pub(super) fn crds(&self) -> Option<(Url, Checksum)> {
        let url =
            format!("https://raw.githubusercontent.com/projectcalico/calico/v{}/manifests/crds.yaml", self.version);
        Some((url.parse().ok()?, format!("sha256:{}", table::crd_digest(self.version)?).parse().ok()?))
    }

    /// Reports a setting that the release lacks.
    pub(super) fn require(&self, feature: Feature, setting: impl std::fmt::Display) -> Result<(), Error> {
        let lacks = || Error::new(&super::capability::LINE_LACKS, format_args!("{setting} on {}", self.version));
        if self.has(feature) { Ok(()) } else { Err(lacks()) }
    }

    pub(super) fn check(&self, context: &mut ClusterContext<'_>) {
        let kubernetes = context.kubernetes_version();
        if self.version.line() > line::NEWEST {
            context.report(&NEWER, self.version);
        } else if let Some((first, last)) = self.line.tested
            && !(first..=last).contains(&kubernetes.line().1)
        {
            let detail = format_args!(
                "Calico {} is tested on Kubernetes 1.{first} to 1.{last}, not on {kubernetes}",
                self.version
            );
            context.report(&UNTESTED, detail);
        }
    }
}
