//! Whether a dump tells enough for an import, and which versions the cluster runs.

use std::path::Path;

use serde_json::Value;

use super::problem::{ASSUMED, INCOMPLETE};
use crate::calico::Pins;
use crate::calico::kinds::installation::{DataPlane, PluginKind};
use crate::calico::kinds::others::NODE_DAEMON_SET;
use crate::calico::release::{self, Feature, line};
use crate::format::kubernetes::CALICO;
use crate::rule::{Diagnostic, Error};
use crate::state::keeper::is_synced;
use crate::state::keyed::{json, text};
use crate::state::machines::machines;
use crate::state::operator::Installation;
use crate::state::running::{Running, release_in};
use crate::value::{Product, Version};

/// What the user has asked for.
pub(crate) struct Options<'a> {
    /// These two hold over the dump's.
    pub calico: Option<Version>,
    pub kubernetes: Option<Version>,
    /// Without one, the crate gets one of the dump's Nodes.
    pub inventory: Option<&'a Path>,
    pub pins: Option<Pins>,
    /// Whether the program is to install Calico, whichever tool does now.
    pub takes_over: bool,
    pub is_synced: bool,
}

/// What each description of the cluster starts from.
pub(super) struct Basis {
    pub calico: Version,
    pub kubernetes: Version,
    pub pins: Option<Pins>,
    /// Whether only Flux or Argo CD applies the program.
    pub is_synced: bool,
    pub assumptions: Vec<Diagnostic>,
}

fn incomplete(what: &str) -> Error {
    Error::new(&INCOMPLETE, what)
}

impl Basis {
    pub(super) fn of(running: &Running<'_>, options: &Options<'_>) -> Result<Self, Error> {
        let (live, mut assumptions) = (running.live, Vec::new());
        match (&running.node, running.config_map) {
            (None, Some(_)) if running.installation.is_none() => {
                return Err(incomplete("the DaemonSet `calico-node`, whose ConfigMap is in the dump"));
            }
            (Some(node), None) if json(node.object).to_string().contains("\"calico-config\"") => {
                return Err(incomplete("the ConfigMap `calico-config`, which the DaemonSet reads"));
            }
            _ if running.installation.is_some() && !live.mentions(CALICO, "IPPool") => {
                return Err(incomplete("the IPPools, to tell which of them the operator keeps"));
            }
            _ if running.datastore().is_none() => {
                return Err(incomplete(
                    "Calico's DaemonSet, its controller or its ClusterInformation, to tell the datastore",
                ));
            }
            _ => {}
        }
        let calico = options.calico.or_else(|| running.version()).or_else(|| calico_2(running, &mut assumptions));
        let calico = calico.ok_or_else(|| incomplete("Calico's release; name it with `--calico`"))?;
        let machines = machines(live);
        let of_kubeadm = || release_in(kubeadm(running)["kubernetesVersion"].as_str()?);
        let of_kubelets = || machines.iter().filter_map(|it| release_in(it.reported("kubeletVersion"))).max();
        let tested = || {
            let version = Version::new(1, line::of(calico.line()).tested?.0, 0);
            assumptions.push(Diagnostic::new(
                &ASSUMED,
                format_args!("Kubernetes is taken to be {version}; see `--kubernetes`"),
            ));
            Some(version)
        };
        let kubernetes = options.kubernetes.or_else(of_kubeadm).or_else(of_kubelets).or_else(tested);
        let kubernetes = kubernetes
            .ok_or_else(|| incomplete("the Nodes, to tell Kubernetes' version; or name it with `--kubernetes`"))?;
        for (product, version) in [(Product::Calico, calico), (Product::Kubernetes, kubernetes)] {
            release::unsupported(product, version).map_or(Ok(()), |rule| Err(Error::new(rule, version)))?;
        }
        let is_synced = options.is_synced || (options.inventory.is_none() && running.installed().any(is_synced));
        Ok(Self { calico, kubernetes, pins: options.pins.clone(), is_synced, assumptions })
    }
}

/// Why no program can write this installation, if that shows without trying.
pub(super) fn obstacle(running: &Running<'_>, calico: Version) -> Option<String> {
    let Some(Installation { spec, .. }) = &running.installation else {
        let node = running.node.as_ref().map(|it| it.object).filter(|it| !NODE_DAEMON_SET.covers(it.id()))?;
        return Some(format!("calico-node runs in the {}", node.title()));
    };
    let obstacles = [
        (!Feature::OPERATOR.is_in(calico), "its operator is older than that of Calico 3.30"),
        (spec.cni.kind == PluginKind::OfCloud, "a cloud's CNI plugin connects the pods"),
        (spec.calico_network.linux_dataplane == DataPlane::Vpp, "its data plane is VPP"),
    ];
    obstacles.into_iter().find(|(is_so, _)| *is_so).map(|(_, obstacle)| obstacle.to_owned())
}

/// The YAML under a key of a ConfigMap in `kube-system`, or null.
pub(super) fn embedded(running: &Running<'_>, config_map: &str, key: &str) -> Value {
    let map = running.live.find("", "ConfigMap", "kube-system", config_map).map(json).unwrap_or_default();
    serde_saphyr::from_str(text(&map["data"][key])).ok().filter(Value::is_object).unwrap_or_default()
}

pub(super) fn kubeadm(running: &Running<'_>) -> Value {
    embedded(running, "kubeadm-config", "ClusterConfiguration")
}

/// On Calico 2 each program has its own version, and several releases can share the controller's.
fn calico_2(running: &Running<'_>, assumptions: &mut Vec<Diagnostic>) -> Option<Version> {
    let controller = release_in(running.controller.as_ref()?.image()?.tag()?)?;
    let lines = line::LINES.iter().filter(|line| line.number.0 == 2);
    let mut releases = lines.flat_map(|line| (0..=line.last_patch).map(|patch| Version::new(2, line.number.1, patch)));
    let release = releases.rfind(|it| release::programs(*it).is_some_and(|[.., own]| own == controller))?;
    let detail = format_args!("Calico is taken to be {release}, the last release with this controller; see `--calico`");
    assumptions.push(Diagnostic::new(&ASSUMED, detail));
    Some(release)
}
