//! Calico's programs: calico-node, the CNI plugin, calicoctl, the controller and Typha.

pub(crate) mod accounts;
pub(crate) mod calicoctl;
pub(crate) mod cni;
pub(crate) mod cni_log;
pub(crate) mod cni_settings;
pub(crate) mod controller;
pub(crate) mod controller_configuration;
pub(crate) mod controller_settings;
pub(crate) mod node;
pub(crate) mod node_resources;
pub(crate) mod pods;
pub(crate) mod typha;

pub use calicoctl::Calicoctl;
pub use cni::Cni;
pub use cni_log::CniLogFile;
pub use controller::PolicyController;
pub use controller_settings::{ControllerSettings, HostEndpointTemplate};
pub use node::{Autodetection, CalicoNode};
pub use typha::{Typha, TyphaTls};
