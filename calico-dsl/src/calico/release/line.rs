//! One row for each supported line of releases, and the messages that list them.

use super::feature::Feature;
use crate::format::cni::CniVersion;
use crate::value::hidden::Message;
use crate::value::{AbsolutePath, Name};
use crate::{name, path};

/// A line of releases, such as 3.32.
#[derive(Debug)]
pub(crate) struct Line {
    pub number: (u16, u16),
    /// Its newest release whose source or release notes have been read.
    pub last_patch: u16,
    /// The oldest line from which upstream documents an upgrade to it.
    pub upgrades_from: (u16, u16),
    /// The first minor version of Kubernetes 1 that takes its CRDs.
    pub crds_need: u16,
    /// The registry that upstream's manifests name.
    pub registry: &'static str,
    /// The first and the last minor version of Kubernetes 1 that upstream tests it with.
    pub tested: Option<(u16, u16)>,
    /// The CNI version that upstream's manifests declare before [`Feature::CNI_1_0`], and the newest that the plugin takes.
    pub cni_version: CniVersion,
    pub newest_cni_version: CniVersion,
    /// The controllers that copy from Kubernetes to etcd. With none named, the program runs its default ones.
    pub controllers: &'static [&'static str],
    pub defaults: &'static Defaults,
}

/// What a cluster gets where it states nothing, and the release leaves a choice.
#[derive(Debug)]
pub(crate) struct Defaults {
    pub network_name: Name,
    pub plugin_kubeconfig: AbsolutePath,
    /// Whether the CNI file is a `.conflist` that chains the standard plugins of Calico's image.
    pub chains_plugins: bool,
    /// Whether Felix is told of IPv6 and of pods' traffic to their host, where its own defaults would do harm.
    pub pins_felix: bool,
}

/// Those of the Salt and Kubespray installations that ran Calico 2 and 3.1 to 3.3 from units.
const OF_UNITS: &Defaults = &Defaults {
    network_name: name!("calico-k8s-network"),
    plugin_kubeconfig: path!("/etc/kubernetes/kubelet.kubeconfig"),
    chains_plugins: false,
    pins_felix: false,
};

/// Those of Calico's own manifests.
const OF_MANIFESTS: &Defaults = &Defaults {
    network_name: name!("k8s-pod-network"),
    plugin_kubeconfig: path!("/etc/cni/net.d/calico-kubeconfig"),
    chains_plugins: true,
    pins_felix: true,
};

const V2_1: Line = Line {
    number: (2, 1),
    last_patch: 5,
    upgrades_from: (2, 0),
    crds_need: 0,
    registry: "quay.io",
    tested: None,
    cni_version: CniVersion::V0_1_0,
    newest_cni_version: CniVersion::V0_3_1,
    controllers: &[],
    defaults: OF_UNITS,
};

const V3_2: Line = Line {
    number: (3, 2),
    last_patch: 8,
    upgrades_from: (2, 6),
    cni_version: CniVersion::V0_3_0,
    controllers: &["policy", "namespace", "serviceaccount", "workloadendpoint", "node"],
    ..V2_1
};

const V3_24: Line = Line {
    number: (3, 24),
    last_patch: 6,
    upgrades_from: (3, 0),
    crds_need: 16,
    registry: "docker.io",
    tested: Some((22, 25)),
    cni_version: CniVersion::V0_3_1,
    newest_cni_version: CniVersion::V1_0_0,
    defaults: OF_MANIFESTS,
    ..V3_2
};

/// Its CRDs have `x-kubernetes-validations`.
const V3_29: Line =
    Line { number: (3, 29), last_patch: 7, upgrades_from: (3, 15), crds_need: 23, tested: Some((29, 32)), ..V3_24 };

/// Its CRDs' validations call `isCIDR`.
const V3_32: Line =
    Line { number: (3, 32), last_patch: 4, crds_need: 31, registry: "quay.io", tested: Some((34, 36)), ..V3_29 };

/// In the order of their release.
pub(crate) const LINES: &[Line] = &[
    V2_1,
    Line { number: (2, 2), last_patch: 1, ..V2_1 },
    Line { number: (2, 3), last_patch: 0, ..V2_1 },
    Line { number: (2, 4), last_patch: 1, ..V2_1 },
    Line { number: (2, 5), last_patch: 1, ..V2_1 },
    Line { number: (2, 6), last_patch: 12, ..V2_1 },
    Line { number: (3, 1), last_patch: 7, controllers: &["policy", "profile", "workloadendpoint", "node"], ..V3_2 },
    V3_2,
    Line { number: (3, 3), last_patch: 7, registry: "docker.io", tested: Some((10, 12)), ..V3_2 },
    V3_24,
    Line { number: (3, 25), last_patch: 2, tested: Some((23, 28)), ..V3_24 },
    Line { number: (3, 26), last_patch: 5, tested: Some((24, 28)), ..V3_24 },
    Line { number: (3, 27), last_patch: 5, tested: Some((27, 29)), ..V3_24 },
    Line { number: (3, 28), last_patch: 5, upgrades_from: (3, 15), tested: Some((27, 30)), ..V3_24 },
    V3_29,
    Line { number: (3, 30), last_patch: 7, tested: Some((31, 35)), ..V3_29 },
    Line { number: (3, 31), last_patch: 7, registry: "quay.io", tested: Some((32, 35)), ..V3_29 },
    V3_32,
    Line { number: (3, 33), last_patch: 1, upgrades_from: (3, 31), tested: Some((35, 37)), ..V3_32 },
];

pub(crate) const NEWEST: &Line = &LINES[LINES.len() - 1];

const fn is_before(line: (u16, u16), other: (u16, u16)) -> bool {
    line.0 < other.0 || (line.0 == other.0 && line.1 < other.1)
}

/// The row of that line, else of the next one that has a row, else of the newest.
pub(crate) const fn of(number: (u16, u16)) -> &'static Line {
    let mut lines = LINES;
    while let [line, later @ ..] = lines {
        if !is_before(line.number, number) {
            return line;
        }
        lines = later;
    }
    NEWEST
}

/// Whether the line has a row, or is newer than all that have.
pub(crate) const fn is_supported(number: (u16, u16)) -> bool {
    !is_before(number, of(number).number)
}

/// The first supported line that has the feature.
pub(crate) const fn first_with(feature: Feature) -> (u16, u16) {
    of(feature.first().line()).number
}

/// The fix of a rule that a component breaks on releases without the feature.
pub(crate) const fn later_or(feature: Feature, otherwise: &str) -> Message {
    Message::EMPTY.and("state Calico ").and_line(first_with(feature)).and(" or later, or ").and(otherwise)
}

/// `text`, then the supported lines, as in `2.1 to 2.6, 3.1 to 3.3`.
pub(crate) const fn listed(text: &str) -> Message {
    let (mut message, mut at) = (Message::EMPTY.and(text), 0);
    while at < LINES.len() {
        let (first, mut last) = (LINES[at].number, at);
        while last + 1 < LINES.len() && !is_before((first.0, LINES[last].number.1 + 1), LINES[last + 1].number) {
            last += 1;
        }
        let separator = match at {
            0 => "",
            _ if last + 1 == LINES.len() => ", or ",
            _ => ", ",
        };
        message = message.and(separator).and_line(first).and(" to ").and_line(LINES[last].number);
        at = last + 1;
    }
    message
}

/// The oldest line that this one upgrades. One that is not known is taken to follow the newest one's rule: from the two
/// lines before it.
pub(crate) fn upgrades_from(number @ (major, minor): (u16, u16)) -> (u16, u16) {
    if number > NEWEST.number { (major, minor.saturating_sub(2)) } else { of(number).upgrades_from }
}
