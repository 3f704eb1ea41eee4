//! Small facts that components publish for the planner's own checks, and for each other.

use crate::format::container::Port;
use crate::format::kubernetes::{PodSettings, api};
use crate::value::{AbsolutePath, Name};

/// Of a role: its kubelet runs the pods whose files are in this directory.
pub(crate) struct ReadsStaticPods(pub AbsolutePath);

/// Of a role: its kubelet has these ports, of which 0 is none.
pub(crate) struct KubeletPorts {
    pub api: u16,
    pub health: u16,
}

impl KubeletPorts {
    pub(crate) const USUAL: Self = Self { api: 10250, health: 10248 };
}

/// Of a role: its hosts run a static pod of this namespace, with these labels.
pub(crate) struct RunsStaticPod(pub Name, pub api::Map);

/// Pods are to get their network from Calico's file in this directory.
pub(crate) struct NetworkDirectory(pub AbsolutePath);

/// A user's daemon listens on a port of the hosts.
pub(crate) struct Listener {
    pub daemon: &'static str,
    pub port: Port,
    /// For a DaemonSet, what chooses its nodes.
    pub placement: Option<PodSettings>,
}
