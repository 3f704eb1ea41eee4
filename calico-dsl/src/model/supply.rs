//! What hosts and pods fetch from outside the plan, and the mirror that all of it should come from.

use std::fmt;

use crate::rule::{Diagnostic, rules};
use crate::value::{Checksum, Image, Url};

rules! {
    IMAGE_ELSEWHERE = warning(
        "mirror-image-elsewhere",
        "the cluster has a `Registry`, but this image comes from another one",
        "name the copy of the image in the cluster's `Registry`, or remove the `with_image` that names the image",
        "A host without a route to that registry cannot pull it",
    );
    DOWNLOAD_ELSEWHERE = warning(
        "mirror-download-elsewhere",
        "the cluster has a `Registry`, but this file comes from the internet",
        "name a mirror of files with `Registry::with_downloads`, or waive this if hosts reach the internet",
        "A host without a route to that server cannot download it",
    );
    UNPINNED = warning(
        "image-unpinned",
        "the `Registry` has digests, but none for this image and tag",
        "add the digest with `Registry::with_digest`; for an image that is not Calico's, put the digest in the image's \
         name",
        "A tag can be moved to another image; a digest cannot",
    );
}

/// The servers on which Calico and Kubernetes publish files.
const PUBLISHERS: [&str; 3] = ["github.com", "raw.githubusercontent.com", "dl.k8s.io"];

/// One thing that is fetched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Supply {
    Image(Image),
    Download(Url, Option<Checksum>),
}

impl fmt::Display for Supply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image(image) => image.fmt(f),
            Self::Download(url, _) => url.fmt(f),
        }
    }
}

/// Published by the component that names the cluster's mirror.
pub(crate) struct AirGap {
    /// The host and port, as in an image's name.
    pub registry: String,
    pub downloads: Option<Url>,
    pub needs_login: bool,
    pub has_digests: bool,
}

/// A URL without its scheme, if it is on one of the [`PUBLISHERS`].
fn published(url: &Url) -> Option<&str> {
    url.as_str().strip_prefix("https://").filter(|rest| is_on_publisher(rest))
}

fn is_on_publisher(location: &str) -> bool {
    location.split_once('/').is_some_and(|(host, _)| PUBLISHERS.contains(&host))
}

impl AirGap {
    fn base(&self) -> Option<&str> {
        self.downloads.as_ref().map(|base| base.as_str().trim_end_matches('/'))
    }

    /// Where the mirror has a file that Calico or Kubernetes publishes. Any other URL stays as it is.
    pub fn download(&self, url: Url) -> Url {
        let mirrored = self.base().zip(published(&url)).and_then(|(base, rest)| format!("{base}/{rest}").parse().ok());
        mirrored.unwrap_or(url)
    }

    /// The inverse of [`download`](Self::download).
    #[cfg(feature = "cli")]
    pub fn original(&self, url: &Url) -> Option<Url> {
        let rest = url.as_str().strip_prefix(self.base()?)?.strip_prefix('/').filter(|rest| is_on_publisher(rest))?;
        format!("https://{rest}").parse().ok()
    }

    pub fn holds(&self, image: &Image) -> bool {
        image.registry() == self.registry
    }

    /// What is wrong with fetching that. A URL of the user's own is taken to be within reach.
    pub fn judge(&self, supply: &Supply) -> Option<Diagnostic> {
        let rule = match supply {
            Supply::Image(image) if !self.holds(image) => &IMAGE_ELSEWHERE,
            Supply::Image(image) if self.has_digests && image.digest().is_none() => &UNPINNED,
            Supply::Download(url, _) if published(url).is_some() => &DOWNLOAD_ELSEWHERE,
            _ => return None,
        };
        Some(Diagnostic::new(rule, format_args!("`{supply}`")))
    }
}
