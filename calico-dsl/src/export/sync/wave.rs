//! The order of a sync: as folders for Flux and kubectl, and as numbers for Argo CD.

use crate::calico::CalicoApi;
use crate::calico::kinds::info::KindInfo;
use crate::format::kubernetes::{CALICO, Object};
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
    pub fn of(manifest: &Manifest, api: CalicoApi) -> Self {
        match manifest.concerns_calico() {
            _ if !manifest.is_calicos() => Self::Own,
            true if api == CalicoApi::Native && manifest.number() < Manifest::FIRST_TO_RUN => Self::Settings,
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

    /// Argo CD's number for one object: the folder, then the manifest's number, then the kind.
    pub fn number(self, manifest: &Manifest, object: &Object) -> u16 {
        // Argo CD would sort Calico's kinds by name. It knows the order of Kubernetes' own.
        let rank = if object.id().group == CALICO { KindInfo::of(object.id()).rank as u16 } else { 0 };
        self.bounds()[0] + u16::from(manifest.number()) * 10 + rank
    }
}
