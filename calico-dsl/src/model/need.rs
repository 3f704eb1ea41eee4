//! What a component needs on a host and does not put there. A roll-out looks for it before it changes anything.

use std::net::IpAddr;

use super::HostPath;
use crate::value::AbsolutePath;

/// A role's component publishes one for each thing. Each `fix` tells the operator what to do without it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Need {
    File {
        path: HostPath,
        fix: &'static str,
    },
    /// A file, unless it is the one that the host's planned kubelet uses.
    Kubeconfig {
        path: HostPath,
        fix: &'static str,
    },
    Program {
        path: AbsolutePath,
        fix: &'static str,
    },
    /// Nobody else has a file where the plan has one.
    Unclaimed {
        path: AbsolutePath,
        fix: &'static str,
    },
    KernelModule(KernelModule),
    /// The host reaches this address from its own planned one.
    RouteTo(IpAddr),
    /// The function of that name in `look.sh` finds nothing wrong.
    Check(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KernelModule {
    pub name: &'static str,
    /// The kernel's option that builds it.
    pub option: &'static str,
    pub purpose: &'static str,
}

/// Published by a kubelet: where its credentials for the API server are.
pub(crate) struct KubeletKubeconfig(pub AbsolutePath);
