//! The release that a cluster declares, and the images and downloads that follow from it.

use std::fmt::Display;

use super::feature::Feature;
use super::line::{self, Line};
use super::table;
use crate::model::pass::Derived;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, HostContext};
use crate::path;
use crate::rule::{Error, rules};
use crate::value::{AbsolutePath, Architecture, Checksum, Image, Url, Version};

rules! {
    NO_IMAGE = error(
        "image-unknown",
        "the image's name cannot be worked out from the version and the registry",
        "name the image with the component's `with_image`",
        "On Calico 2 each program has its own version (`_data/versions.yml`)",
    );
    LACKS_SETTING = error(
        "release-lacks-setting",
        "this Calico release does not have the setting",
        "remove the setting, or name a release that has it in `#[cluster(calico = ..)]`",
        "The API types and start-up code of each release",
    );
}

/// Where the release's images are, in place of its own registry.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mirror {
    /// What stands before `calico/node` in an image's name.
    pub location: String,
    /// What stands in place of `calico`, and what stands before `node`.
    pub image_path: Option<String>,
    pub image_prefix: Option<String>,
    pub digests: Vec<(Image, Checksum)>,
}

impl Mirror {
    /// What the mirror has in place of `calico/`.
    fn start(&self) -> String {
        let (path, prefix) = (self.image_path.as_deref(), self.image_prefix.as_deref());
        format!("{}/{}", path.unwrap_or("calico"), prefix.unwrap_or_default())
    }

    fn renamed(&self, repository: &str) -> String {
        repository.strip_prefix("calico/").map_or_else(|| repository.to_owned(), |name| self.start() + name)
    }

    /// The image with its digest, if it is one of the mirror's and has none.
    fn pin(&self, image: Image) -> Result<Image, Error> {
        let name = format!("{}/{}", image.registry(), image.repository());
        let below = name.strip_prefix(&self.location).and_then(|rest| rest.strip_prefix('/'));
        let is_same = |known: &Image| {
            let is_named = below == Some(&self.renamed(known.repository())) || image.repository() == known.repository();
            is_named && known.tag() == image.tag()
        };
        match self.digests.iter().rfind(|(known, _)| is_same(known)) {
            Some((_, digest)) if below.is_some() && image.digest().is_none() => {
                Ok(format!("{image}@{}", digest.as_str().to_ascii_lowercase()).parse()?)
            }
            _ => Ok(image),
        }
    }
}

/// One of the images of a Calico release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CalicoImage {
    /// `calico/node`.
    Node,
    /// `calico/cni`; from 3.33 `calico/calico`.
    Cni,
    /// `calico/ctl`; from 3.33 `calico/calico`.
    Calicoctl,
    /// `calico/kube-controllers`; before 2.6 `calico/kube-policy-controller`, and from 3.33 `calico/calico`.
    Controller,
    /// `calico/typha`; from 3.33 `calico/calico`.
    Typha,
    /// The image with `portmap` and the other standard plugins: `calico/cni`; from 3.33 `calico/third-party-cni-plugins`.
    CniPlugins,
}

/// The cluster's Calico release, as its registry holds it.
///
/// | Line | Tested on Kubernetes | Brings |
/// |---|---|---|
/// | 3.24 | 1.22 to 1.25 | |
/// | 3.25 | 1.23 to 1.28 | Typha sheds its clients gradually |
/// | 3.26 | 1.24 to 1.28 | the account `calico-cni-plugin`; until then the plugin uses `calico-node` |
/// | 3.27 | 1.27 to 1.29 | IPv6 pools with `Ebpf`; `kubernetes-internal-ip` in a unit |
/// | 3.28 | 1.27 to 1.30 | `Typha` for units |
/// | 3.29 | 1.29 to 1.32 | `Nftables`; seccomp profiles. Its CRDs need Kubernetes 1.23 |
/// | 3.30 | 1.31 to 1.35 | the controller `loadbalancer`, and `LoadBalancerPool`; `bandwidth` leaves the CNI image and the default chain |
/// | 3.31 | 1.32 to 1.35 | images on `quay.io`; Felix can route IPIP pools |
/// | 3.32 | 1.34 to 1.36 | Felix can route unencapsulated pools. Its CRDs need Kubernetes 1.31 |
/// | 3.33 | 1.35 to 1.37 | `calico/calico` and `calico/third-party-cni-plugins` replace all images but `calico/node`; Felix routes IPIP pools by default; the CNI file declares version 1.0.0 |
///
/// On Calico 2 each program has a version of its own. This crate knows those up to Calico 2.6.12; for any other release
/// of Calico 2, call `with_image` on each component.
#[derive(Clone, Debug)]
pub struct Release {
    version: Version,
    pub(crate) mirror: Mirror,
    pub(crate) line: &'static Line,
}

impl Release {
    /// The one program in `calico/calico` and `calico/node` from 3.33. A copy of it acts as its file name says.
    pub(crate) const PROGRAM: AbsolutePath = path!("/usr/bin/calico");

    /// The release that the cluster states. A component that needs [`DATASTORE`](crate::calico::DATASTORE) always has one.
    pub fn of(context: &HostContext<'_>) -> Option<Self> {
        context.get().cloned()
    }

    /// As [`of`](Self::of), for a component that adds a manifest.
    pub fn of_cluster(context: &ClusterContext<'_>) -> Option<Self> {
        context.get().cloned()
    }

    /// The release's version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// One of the release's images, at the cluster's mirror if it has one.
    ///
    /// # Errors
    ///
    /// Fails for a release of Calico 2 whose image versions this crate does not know, and if the mirror's prefix or
    /// digest does not give a valid image.
    pub fn image(&self, which: CalicoImage) -> Result<Image, Error> {
        let repository = match which {
            CalicoImage::Node => "calico/node",
            CalicoImage::CniPlugins if self.has(Feature::ONE_IMAGE) => "calico/third-party-cni-plugins",
            _ if self.has(Feature::ONE_IMAGE) => "calico/calico",
            CalicoImage::Cni | CalicoImage::CniPlugins => "calico/cni",
            CalicoImage::Calicoctl => "calico/ctl",
            CalicoImage::Controller if self.has(Feature::GO_CONTROLLER) => "calico/kube-controllers",
            CalicoImage::Controller => "calico/kube-policy-controller",
            CalicoImage::Typha => "calico/typha",
        };
        let unknown = || Error::new(&NO_IMAGE, format_args!("`{repository}` of Calico {}", self.version));
        let version = self.program_version(which).ok_or_else(unknown)?;
        self.mirrored(repository, version)
    }

    /// An image that lies beside Calico's in its registry, with its digest if one is stated.
    pub(crate) fn mirrored(&self, repository: &str, version: Version) -> Result<Image, Error> {
        self.mirror.pin(Image::release(&self.mirror.location, &self.mirror.renamed(repository), version)?)
    }

    /// The image that the user named, else the release's.
    pub(crate) fn image_or(&self, named: Option<&Image>, which: CalicoImage) -> Result<Image, Error> {
        named.cloned().map_or_else(|| self.image(which), |image| self.mirror.pin(image))
    }

    /// The public image of which this is the mirror's copy, if it is one of Calico's.
    #[cfg(feature = "cli")]
    pub(crate) fn original(&self, image: &Image) -> Option<Image> {
        let name = image.to_string();
        let rest = name.strip_prefix(&self.mirror.location)?.strip_prefix('/')?;
        let original = match rest.strip_prefix(&self.mirror.start()) {
            _ if rest.starts_with("tigera/operator:") => format!("quay.io/{rest}"),
            own => format!("{}/calico/{}", self.line.registry, own?),
        };
        original.parse().ok().filter(|original| original != image)
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        feature.is_in(self.version)
    }

    pub(crate) fn program_version(&self, which: CalicoImage) -> Option<Version> {
        if self.has(Feature::V3_API) {
            Some(self.version)
        } else {
            let [node, cni, calicoctl, controller] = table::programs(self.version)?;
            match which {
                CalicoImage::Node => Some(node),
                CalicoImage::Cni | CalicoImage::CniPlugins => Some(cni),
                CalicoImage::Calicoctl => Some(calicoctl),
                CalicoImage::Controller => Some(controller),
                CalicoImage::Typha => None,
            }
        }
    }

    /// Where `calicoctl`, `calico` or `calico-ipam` is published by itself.
    pub(crate) fn download(&self, which: CalicoImage, program: &str, architecture: Architecture) -> Option<Url> {
        let (project, suffix) = match which {
            CalicoImage::Calicoctl if self.has(Feature::ONE_REPOSITORY) => ("calico", format!("-linux-{architecture}")),
            CalicoImage::Cni if self.has(Feature::ONE_REPOSITORY) => return None,
            CalicoImage::Cni if self.has(Feature::MULTI_ARCHITECTURE) => ("cni-plugin", format!("-{architecture}")),
            _ if architecture != Architecture::Amd64 => return None,
            CalicoImage::Calicoctl => ("calicoctl", String::new()),
            _ => ("cni-plugin", String::new()),
        };
        let version = self.program_version(which)?;
        format!("https://github.com/projectcalico/{project}/releases/download/v{version}/{program}{suffix}")
            .parse()
            .ok()
    }

    /// Fails for a setting that the release lacks, and says which release has it.
    pub(crate) fn require(&self, feature: Feature, setting: impl Display) -> Result<(), Error> {
        let version = self.version;
        let Some(absence) = feature.absence(version) else { return Ok(()) };
        let unsupported = match line::first_with(feature) {
            first if version < feature.first() && first > feature.first().line() => {
                format!(", and {}.{} is the first supported line that has it", first.0, first.1)
            }
            _ => String::new(),
        };
        Err(Error::new(&LACKS_SETTING, format_args!("{setting} on {version}; {absence}{unsupported}")))
    }
}

impl Derived for Release {
    fn derive(cluster: &ClusterView) -> Option<Self> {
        let version = cluster.attribute.calico?;
        let line = line::of(version.line());
        let public = || Mirror { location: line.registry.to_owned(), ..Mirror::default() };
        Some(Self { version, mirror: cluster.get().cloned().unwrap_or_else(public), line })
    }
}
