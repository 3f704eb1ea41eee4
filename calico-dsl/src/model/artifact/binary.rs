//! Programs on a host, and where they come from. There is no way to state an unchecked download.

use super::host_plan::insert_sorted;
use crate::format::container::Launcher;
use crate::model::{AirGap, Supply};
use crate::rule::{Diagnostic, rules};
use crate::value::{AbsolutePath, Algorithm, Architecture, Checksum, Image, UnitName, Url};

rules! {
    NO_SOURCE = error(
        "binary-no-source",
        "a program cannot be fetched from its `BinarySource`",
        "give the program `BinarySource::url` with a checksum, or `BinarySource::present` if something else installs \
         it",
        "The files that Calico and Kubernetes publish for each release",
    );
    ASSUMED = warning(
        "binary-assumed-present",
        "nothing installs this program, since the role has no runtime to copy it out of its image",
        "add a runtime to the role, or give the program a `BinarySource`",
        "A download needs a checksum that only the user can vouch for",
    );
    MD5 = warning(
        "binary-md5",
        "MD5 does not protect a download against tampering",
        "state a `sha256:` checksum",
        "RFC 6151",
    );
}

/// Where a roll-out gets a program that it installs on a host. By default the role's runtime copies the program out of
/// the release's image.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let checksum = checksum!("sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08");
/// let downloaded = Calicoctl::new().with_source(BinarySource::url(url!("https://example.com/calicoctl"), checksum));
/// let from_a_package = Calicoctl::new().with_source(BinarySource::present());
/// ```
///
/// | Source | The program is |
/// |---|---|
/// | `default()` | Copied out of the release's image by the role's container runtime. If either is missing, as for `present()` |
/// | `image(image, path)` | Copied out of that image |
/// | `release([(architecture, checksum)])` | Downloaded from the release's own URL |
/// | `url(url, checksum)` | Downloaded from that URL |
/// | `present()` | Installed by something else, and never removed |
///
/// A download needs a `sha256:`, `sha512:` or, with a warning, `md5:` checksum. Copying from an image follows symbolic
/// links inside the image and does not run the image. A host copies once for each image reference, so publish new
/// contents under a new tag. A program is replaced even while it runs. The host keeps what it fetched, so later runs
/// need neither the registry nor the download server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BinarySource(Wanted);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Wanted {
    #[default]
    ReleaseImage,
    Image(Image, AbsolutePath),
    ReleaseDownload(Vec<(Architecture, Checksum)>),
    Url(Url, Checksum),
    Present,
}

impl BinarySource {
    /// The file at `path` in an image, copied out by the role's runtime.
    pub fn image(image: Image, path: AbsolutePath) -> Self {
        Self(Wanted::Image(image, path))
    }

    /// The release's own download, with a checksum for each architecture that the hosts have.
    pub fn release(checksums: impl IntoIterator<Item = (Architecture, Checksum)>) -> Self {
        Self(Wanted::ReleaseDownload(checksums.into_iter().collect()))
    }

    /// A download from this URL.
    pub fn url(url: Url, checksum: Checksum) -> Self {
        Self(Wanted::Url(url, checksum))
    }

    /// Something else installs it.
    pub fn present() -> Self {
        Self(Wanted::Present)
    }
}

/// Where a release publishes a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Published {
    pub image: Option<(Image, AbsolutePath)>,
    pub url: Option<Url>,
}

/// How one host gets a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fetch {
    Image { launcher: Launcher, image: Image, path: AbsolutePath },
    Download { url: Url, checksum: Checksum },
    Present,
}

impl Fetch {
    pub(in crate::model) fn supply(&self) -> Option<Supply> {
        match self {
            Self::Image { image, .. } => Some(Supply::Image(image.clone())),
            Self::Download { url, checksum } => Some(Supply::Download(url.clone(), Some(checksum.clone()))),
            Self::Present => None,
        }
    }
}

/// A program on a host, owned by root with mode `0755`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binary {
    path: AbsolutePath,
    source: BinarySource,
    published: Published,
    restarts: Vec<UnitName>,
    /// Known once the binary is added to a host.
    pub(crate) fetch: Fetch,
}

impl Binary {
    /// The same program in another place.
    pub(crate) fn at(self, path: AbsolutePath) -> Self {
        Self { path, ..self }
    }

    /// The program at `path`.
    pub fn new(path: AbsolutePath, source: BinarySource) -> Self {
        Self { path, source, published: Published::default(), restarts: Vec::new(), fetch: Fetch::Present }
    }

    /// Several services may run one program.
    pub(in crate::model) fn is_same_program(&self, other: &Self) -> bool {
        (&self.path, &self.fetch) == (&other.path, &other.fetch)
    }

    pub(crate) fn published(self, published: Published) -> Self {
        Self { published, ..self }
    }

    /// Restarts the service when the program changes.
    #[must_use]
    pub fn restarting(mut self, service: UnitName) -> Self {
        insert_sorted(&mut self.restarts, service);
        self
    }

    /// The program's path on the host.
    pub fn path(&self) -> &AbsolutePath {
        &self.path
    }

    /// Where the program comes from. In a plan that is an image, a URL or "present", with the release's defaults filled
    /// in.
    pub fn source(&self) -> &BinarySource {
        &self.source
    }

    /// The services that restart when it changes.
    pub fn restarts(&self) -> &[UnitName] {
        &self.restarts
    }

    pub(in crate::model) fn resolve(
        self,
        launcher: Option<&Launcher>,
        air_gap: Option<&AirGap>,
        architecture: Architecture,
    ) -> (Self, Option<Diagnostic>) {
        let path = &self.path;
        let missing = |why: &dyn std::fmt::Display| {
            (Fetch::Present, Some(Diagnostic::new(&NO_SOURCE, format_args!("`{path}` {why}"))))
        };
        let download = |url: &Url, checksum: &Checksum| {
            let weak =
                (checksum.algorithm() == Algorithm::Md5).then(|| Diagnostic::new(&MD5, format_args!("`{path}`")));
            let url = air_gap.map_or_else(|| url.clone(), |air_gap| air_gap.download(url.clone()));
            (Fetch::Download { url, checksum: checksum.clone() }, weak)
        };
        let (fetch, finding) = match (&self.source.0, &self.published.image, launcher) {
            (Wanted::Present, ..) | (Wanted::ReleaseImage, None, _) => (Fetch::Present, None),
            (Wanted::Image(image, path), _, Some(launcher))
            | (Wanted::ReleaseImage, Some((image, path)), Some(launcher)) => {
                (Fetch::Image { launcher: launcher.clone(), image: image.clone(), path: path.clone() }, None)
            }
            (Wanted::Image(..), _, None) => missing(&"is in an image, and the role has no runtime"),
            (Wanted::ReleaseImage, _, None) => {
                (Fetch::Present, Some(Diagnostic::new(&ASSUMED, format_args!("`{path}`"))))
            }
            (Wanted::Url(url, checksum), ..) => download(url, checksum),
            (Wanted::ReleaseDownload(checksums), ..) => {
                match (&self.published.url, checksums.iter().find(|(own, _)| *own == architecture)) {
                    (Some(url), Some((_, checksum))) => download(url, checksum),
                    (None, _) => {
                        missing(&format_args!("has no download of its own for {architecture} in this release"))
                    }
                    (_, None) => missing(&format_args!("has no checksum for {architecture}")),
                }
            }
        };
        let source = match &fetch {
            Fetch::Image { image, path, .. } => BinarySource::image(image.clone(), path.clone()),
            Fetch::Download { url, checksum } => BinarySource::url(url.clone(), checksum.clone()),
            Fetch::Present => BinarySource::present(),
        };
        (Self { source, fetch, published: Published::default(), ..self }, finding)
    }
}
