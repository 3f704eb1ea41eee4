//! The order of a sync: as folders for Flux and kubectl, and as numbers for Argo CD.

use crate::calico::CalicoApi;
use crate::calico::common::order::Slot;
use crate::model::{Manifest, Remote};

/// One folder. All that a folder's objects need of the API server is there once those before it are ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wave {
    Definitions,
    /// Namespaces, rights, and the operator with what it reads when it starts.
    Prerequisites,
    /// Native resources, which so are there before calico-node starts.
    Settings,
    /// The workloads, or the Installation.
    Calico,
    /// Resources that need Calico's API server, or the operator's pools.
    Resources,
    /// The user's manifests.
    Own,
}

impl Wave {
    pub const ALL: [Self; 6] =
        [Self::Definitions, Self::Prerequisites, Self::Settings, Self::Calico, Self::Resources, Self::Own];

    /// The folder of Calico's settings and of policy.
    pub fn of_policy(api: CalicoApi) -> Self {
        if api == CalicoApi::Native { Self::Settings } else { Self::Resources }
    }

    pub fn of(manifest: &Manifest, api: CalicoApi) -> Self {
        match manifest.concerns_calico() || manifest.name() == Slot::KubernetesPolicy.manifest([]).name() {
            _ if !manifest.is_calicos() => Self::Own,
            true if manifest.number() < Manifest::FIRST_TO_RUN => Self::of_policy(api),
            true => Self::Resources,
            false if manifest.may_select() => Self::Calico,
            false => Self::Prerequisites,
        }
    }

    pub fn of_remote(remote: &Remote) -> Self {
        if remote.workload.is_some() { Self::Prerequisites } else { Self::Definitions }
    }

    pub fn folder(self) -> &'static str {
        match self {
            Self::Definitions => "0-definitions",
            Self::Prerequisites => "1-prerequisites",
            Self::Settings => "2-settings",
            Self::Calico => "3-calico",
            Self::Resources => "4-resources",
            Self::Own => "5-own",
        }
    }

    /// Argo CD's numbers before and after those of all the folder's manifests.
    pub fn bounds(self) -> [u16; 2] {
        [0, 999].map(|offset| self as u16 * 1000 + offset)
    }
}
