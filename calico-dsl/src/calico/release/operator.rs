//! The operator of each Calico release, and the checksums of the files that install it and the native CRDs.

use super::feature::Feature;
use super::table;
use crate::value::{Checksum, Image, Version};

struct Row {
    calico: Version,
    operator: Version,
    /// The SHA-256 of `manifests/tigera-operator.yaml` at the release's tag.
    manifest: &'static str,
    /// That of `manifests/operator-crds.yaml`.
    crds: &'static str,
}

const OPERATORS: &[Row] = &[
    Row {
        calico: Version::new(3, 30, 0),
        operator: Version::new(1, 38, 0),
        manifest: "4fcda71515ab358a94c4e81b12963e50899e8c6eaa757a9fb587d17c4799f7ab",
        crds: "3533fc7d5ca0bb5e595d2fe66965ad9199e72b4d213965f567a66b9fc5d712ba",
    },
    Row {
        calico: Version::new(3, 30, 1),
        operator: Version::new(1, 38, 1),
        manifest: "65fc29459f236af44b31bd409640534db20ff940192f6b9023c972a69041977f",
        crds: "5969b2393d9cab1212480ad08dd989023106373c23163441474e65ceb2bb734f",
    },
    Row {
        calico: Version::new(3, 30, 2),
        operator: Version::new(1, 38, 3),
        manifest: "47d48a4a4283f320ea4340724d1afae419fb23e734f5b641bec646c25c7b19b6",
        crds: "932f611753f7b245ca28fd7522937ffa4ba0365748bc1db0c4702877d428df8f",
    },
    Row {
        calico: Version::new(3, 30, 3),
        operator: Version::new(1, 38, 6),
        manifest: "06d2fec21cb7946c71e910086449e5a1e431e3898cf21e8c874c83ee864956b8",
        crds: "fde094dbdfab65687542c8fbde1fd4168bb52657166ea84af75b22544dff1d2e",
    },
    Row {
        calico: Version::new(3, 30, 4),
        operator: Version::new(1, 38, 7),
        manifest: "399ce3b2d2f35ec9271c42fa0c0ca6feaa5493c6ca3b397dde5d8e617e7a3bca",
        crds: "f52b229dd92abaa9fa5bf2be065d7631deb06a96faa1c074d3980576a7ed7092",
    },
    Row {
        calico: Version::new(3, 30, 5),
        operator: Version::new(1, 38, 9),
        manifest: "276ddb0cfb9ae7208b03c3e1d5946da13dddf98e309c1b3fc97595614e441f14",
        crds: "3d7f703a47185bd50c83ac7bd443b278b07c911a2c3ff2770f0f8a04b2fc8b81",
    },
    Row {
        calico: Version::new(3, 30, 6),
        operator: Version::new(1, 38, 11),
        manifest: "52fe50e981a72173a590967b66c0d180d0b2d6582020f53e8f952ff4d12c5e7e",
        crds: "0851379274ed1bad7413cd61a4ac8a439c050f0f4e1ae83462ea8d834e78f463",
    },
    Row {
        calico: Version::new(3, 30, 7),
        operator: Version::new(1, 38, 13),
        manifest: "bcc9f89c1847ee5237c29c1b7e4a67c86296cb0139619093df6ca98ec14abf18",
        crds: "53b2e2791915809db8016b72d4ceac9d1dd529d053984eb203c06b94c6639ee3",
    },
    Row {
        calico: Version::new(3, 31, 0),
        operator: Version::new(1, 40, 0),
        manifest: "8ded4500cfe6380832e140d7a36d46aafa6b7c6851466fb98c61c7ac1bf95792",
        crds: "2b2342a6d49e1ec7c43aaa2849e02254a208bdb2dafb4f117b1c6f833dae2234",
    },
    Row {
        calico: Version::new(3, 31, 1),
        operator: Version::new(1, 40, 1),
        manifest: "85a0d32952592ec43bac13a4c45b62ae6774d045f60563ecf8a6d861767ed4f8",
        crds: "a16bf72fd7bb8e69afd2bdb2fd3f75b64ffd111dcaafd41d720a45a1089c48e9",
    },
    Row {
        calico: Version::new(3, 31, 2),
        operator: Version::new(1, 40, 2),
        manifest: "c0b05a7f074adb266695e4b7e1fe712e2dbccd26f26e3b84e81c4e895d9879bb",
        crds: "a16bf72fd7bb8e69afd2bdb2fd3f75b64ffd111dcaafd41d720a45a1089c48e9",
    },
    Row {
        calico: Version::new(3, 31, 3),
        operator: Version::new(1, 40, 3),
        manifest: "23d4b023fd862741b8c0fe068d27cecd18f27edda93ecc6b4433c7faeb2b940e",
        crds: "d6193da8ce442328c1a14d3a3bb7ad89fcaceceac5fb293254095fbf736c2499",
    },
    Row {
        calico: Version::new(3, 31, 4),
        operator: Version::new(1, 40, 7),
        manifest: "44cbcccdfb9e05c5863247d61e7fd9cf83baf7dc2abacf0c04921d8080a863aa",
        crds: "7bb8ed6d44fd89c136b2361909c7d8f0461d162407328282ff3806c874af2d24",
    },
    Row {
        calico: Version::new(3, 31, 5),
        operator: Version::new(1, 40, 8),
        manifest: "02e1d5fe06735a8cb6bd2e4716e10186ff4f7ead10390a72fdf44af5694a9b42",
        crds: "6cc851daf33f79497e095276fe448aed9e74b52a9ea8b4cb96dfb1e9b302b5e2",
    },
    Row {
        calico: Version::new(3, 31, 6),
        operator: Version::new(1, 40, 13),
        manifest: "14689b5b61ad1fbea12c68f0d4367f51f24ad47a2bc453fadb7641fe07d8a438",
        crds: "6cc851daf33f79497e095276fe448aed9e74b52a9ea8b4cb96dfb1e9b302b5e2",
    },
    Row {
        calico: Version::new(3, 31, 7),
        operator: Version::new(1, 40, 15),
        manifest: "092c10b3d0cb73617aca51367ca59755348f4647e6d2e63fa4e5b81266203214",
        crds: "380414d5756e9a1af29ddb1ad70cada07aa344ae7a2680ba7355248621f8adbf",
    },
    Row {
        calico: Version::new(3, 32, 0),
        operator: Version::new(1, 42, 0),
        manifest: "e48fe027f8be3d9136a012a32450f1eabc4c5257c0b76083cd1ab32316637d47",
        crds: "d9fe9189f1003ea80d93fb4776bfbadfffa42a470909cd2494a0003197cb1a9a",
    },
    Row {
        calico: Version::new(3, 32, 1),
        operator: Version::new(1, 42, 3),
        manifest: "f18e073794207d372606bc3ea6f8fd73972f86d6828f4ba666dfe0d4aa8ab07f",
        crds: "192f8b2d934ef24b62e86b7e1a6e1762d1c8af26a916f78057bc13fa5ed60f71",
    },
    Row {
        calico: Version::new(3, 32, 2),
        operator: Version::new(1, 42, 6),
        manifest: "4e372754e4e1c3a61cf7c0ceb9bc9fff2f78aa6575dcadcb5ea4e716bb00dffa",
        crds: "cb46786692404fb7955c6d31329c667d0dd8f1ff4821dc7869d0156c93d3a859",
    },
];

/// The SHA-256 of `manifests/v3_projectcalico_org.yaml`.
const NATIVE_CRDS: &[(Version, &str)] = &[
    (Version::new(3, 32, 0), "ca5b8ca6f2e6c681da061d6e9a80f72981e4adc1bfe57143b6156288a5a188d0"),
    (Version::new(3, 32, 1), "3486a86cad6e3daa7733f03ceff2755cae25b83511d820d3fc83121b27ba6429"),
];

/// A file in the folder `manifests` of a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReleaseFile {
    /// Calico's CRDs in the group `crd.projectcalico.org`.
    Crds,
    Operator,
    /// The operator's CRDs, and Calico's in the group `crd.projectcalico.org`.
    OperatorCrds,
    /// The operator's CRDs, and Calico's in the group `projectcalico.org`.
    NativeCrds,
    /// The same for Kubernetes 1.34 and 1.35, which have only the beta API of the admission policies in that file.
    NativeBetaCrds,
}

fn row(calico: Version) -> Option<&'static Row> {
    OPERATORS.iter().find(|row| row.calico == calico)
}

pub(crate) const REPOSITORY: &str = "tigera/operator";

/// Where the operator takes Calico's images from if the Installation names no registry.
pub(crate) fn public_registry(calico: Version) -> &'static str {
    if Feature::OPERATOR_ON_QUAY.is_in(calico) { "quay.io" } else { "docker.io" }
}

/// The public image of the operator that installs that Calico.
pub(crate) fn operator_image(calico: Version) -> Option<Image> {
    Image::release("quay.io", REPOSITORY, row(calico)?.operator).ok()
}

impl ReleaseFile {
    /// Those that the release has.
    #[cfg(feature = "cli")]
    pub(crate) fn all(calico: Version) -> impl Iterator<Item = Self> {
        let all = [
            (Self::Crds, Feature::CHECKED_CRDS),
            (Self::Operator, Feature::OPERATOR),
            (Self::OperatorCrds, Feature::OPERATOR),
            (Self::NativeCrds, Feature::NATIVE_V3_CRDS),
            (Self::NativeBetaCrds, Feature::NATIVE_BETA_FILE),
        ];
        all.into_iter().filter(move |(_, feature)| feature.is_in(calico)).map(|(file, _)| file)
    }

    /// The file of native CRDs that suits these versions best.
    pub(crate) fn native(calico: Version, kubernetes: Version) -> Self {
        let needs_beta = kubernetes.line() < (1, 36) && Feature::NATIVE_BETA_FILE.is_in(calico);
        if needs_beta { Self::NativeBetaCrds } else { Self::NativeCrds }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Crds => "crds.yaml",
            Self::Operator => "tigera-operator.yaml",
            Self::OperatorCrds => "operator-crds.yaml",
            Self::NativeCrds => "v3_projectcalico_org.yaml",
            Self::NativeBetaCrds => "v3_projectcalico_org-v1beta1.yaml",
        }
    }

    pub(crate) fn location(self, calico: Version) -> String {
        format!("https://raw.githubusercontent.com/projectcalico/calico/v{calico}/manifests/{}", self.name())
    }

    /// `None` unless that release's file is known.
    pub(crate) fn checksum(self, calico: Version) -> Option<Checksum> {
        let digest = match self {
            Self::Crds => table::crds(calico).filter(|(release, _)| *release == calico)?.1,
            Self::Operator => row(calico)?.manifest,
            Self::OperatorCrds => row(calico)?.crds,
            Self::NativeCrds => NATIVE_CRDS.iter().find(|(release, _)| *release == calico)?.1,
            Self::NativeBetaCrds => return None,
        };
        format!("sha256:{digest}").parse().ok()
    }

    /// An earlier patch whose file can stand in for the release's. An operator installs exactly one release, so only
    /// Calico's own CRDs have one.
    pub(crate) fn stand_in(self, calico: Version) -> Option<Version> {
        Some(table::crds(calico).filter(|_| self == Self::Crds)?.0)
    }
}
