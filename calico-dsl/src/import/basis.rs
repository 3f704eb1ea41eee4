//! Whether a dump tells enough for an import, and which versions the cluster runs.

use serde_json::Value;

use super::problem::{ASSUMED, INCOMPLETE, UNSUPPORTED};
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::release::{self, line};
use crate::format::kubernetes::{CALICO, Object};
use crate::rule::{Diagnostic, Error};
use crate::state::keyed::{items, json, text};
use crate::state::machines::machines;
use crate::state::running::{Running, release_in};
use crate::value::{Product, Version};

/// The versions that the user has named, which hold over the dump's.
#[derive(Clone, Copy)]
pub(crate) struct Versions {
    pub calico: Option<Version>,
    pub kubernetes: Option<Version>,
}

/// The versions that the program states.
pub(super) struct Basis {
    pub calico: Version,
    pub kubernetes: Version,
    pub assumptions: Vec<Diagnostic>,
}

fn incomplete(what: &str) -> Error {
    Error::new(&INCOMPLETE, what)
}

impl Basis {
    pub(super) fn of(running: &Running<'_>, versions: Versions) -> Result<Self, Error> {
        let (live, mut assumptions) = (running.live, Vec::new());
        let runs_node = |it: &&Object| {
            items(&json(it)["spec"]["template"]["spec"]["containers"]).iter().any(|it| it["name"] == "calico-node")
        };
        let is_operators =
            |it: &&Object| running.installation.is_some() && it.namespace() == Some(OPERATED_NAMESPACE.as_str());
        let other = live.of_kind("apps", "DaemonSet").filter(runs_node).find(|it| !is_operators(it));
        if let Some(other) = other.filter(|_| running.node.is_none()) {
            let detail = format_args!("calico-node runs in the DaemonSet `{}`", other.name());
            return Err(live.locate(other, Diagnostic::new(&UNSUPPORTED, detail)).into());
        }
        match (&running.node, running.config_map) {
            (None, Some(_)) => return Err(incomplete("the DaemonSet `calico-node`, whose ConfigMap is in the dump")),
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
        let calico = versions.calico.or_else(|| running.version()).or_else(|| calico_2(running, &mut assumptions));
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
        let kubernetes = versions.kubernetes.or_else(of_kubeadm).or_else(of_kubelets).or_else(tested);
        let kubernetes = kubernetes
            .ok_or_else(|| incomplete("the Nodes, to tell Kubernetes' version; or name it with `--kubernetes`"))?;
        for (product, version) in [(Product::Calico, calico), (Product::Kubernetes, kubernetes)] {
            release::unsupported(product, version).map_or(Ok(()), |rule| Err(Error::new(rule, version)))?;
        }
        Ok(Self { calico, kubernetes, assumptions })
    }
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
