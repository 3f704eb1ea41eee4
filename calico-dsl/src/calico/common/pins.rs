//! The checksums of releases that this crate does not know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::capability::only;
use crate::calico::release::operator::{ReleaseFile, operator_image};
use crate::model::plan::ClusterView;
use crate::model::{Component, Publisher};
use crate::rule::{Error, Facts, rules};
use crate::value::{Checksum, Image, Url, Version};

rules! {
    UNREADABLE = error(
        "pins-unreadable",
        "this is not the JSON that the command `pin` writes",
        "correct the file, or delete it and run `pin` again",
        "For each release, the file has its operator's image and the checksums of its manifests",
    );
}

/// A cluster component with the checksums of Calico releases that are newer than this crate, and their operators' images.
///
/// The command `pin 3.32.4` downloads the manifests of that release and adds them to `pins.json`. Commit the file, and
/// give its text to the cluster. An upgrade is then that command and the version in `#[cluster(calico = ..)]`.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.4", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, pins: Pins }
///
/// // In a program: `include_str!("../pins.json")`.
/// let text = r#"{ "3.32.4": { "files": {
///     "crds.yaml": "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08" } } }"#;
/// let plan = Prod::builder().pins(Pins::new(text)?).build().plan()?;
/// assert!(plan.warnings().is_empty());
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pins(pub(crate) BTreeMap<Version, Pinned>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pinned {
    /// By their names in the release's folder `manifests`.
    pub files: BTreeMap<String, Checksum>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<Image>,
}

impl Pins {
    /// Reads the text of a file that `pin` has written.
    ///
    /// # Errors
    ///
    /// Fails for any other text.
    pub fn new(json: &str) -> Result<Self, Error> {
        serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map(Self)
            .map_err(|cause| Error::new(&UNREADABLE, cause))
    }

    /// Where that release's file is, and its checksum, if this crate or the cluster knows it.
    pub(crate) fn file(cluster: &ClusterView, file: ReleaseFile, release: Version) -> Option<(Url, Checksum)> {
        let pinned = || cluster.get::<Self>()?.0.get(&release)?.files.get(file.name()).cloned();
        file.location(release).parse().ok().zip(file.checksum(release).or_else(pinned))
    }

    /// The public image of that release's operator, if this crate or those pins know it.
    pub(crate) fn operator(pins: Option<&Self>, release: Version) -> Option<Image> {
        operator_image(release).or_else(|| pins?.0.get(&release)?.operator.clone())
    }

    /// The words of a finding about a release that neither knows.
    pub(crate) fn remedy(release: Version) -> String {
        format!("{release}; the command `pin {release}` writes `pins.json`")
    }
}

impl Component for Pins {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/pins")]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }
}
