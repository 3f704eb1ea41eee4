//! Holds the Installation, as patches have left it, to what the operator of its release accepts.

use serde_json::Value;

use super::rules::REFUSES;
use crate::calico::common::capability::OPERATOR;
use crate::calico::dataplane::KubeProxy;
use crate::calico::kinds::Kind;
use crate::calico::kinds::installation::InstallationSpec;
use crate::calico::release::{Feature, Release};
use crate::model::{ClusterContext, Manifest};

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let (Some(field), Some(release)) = (context.cluster().provider(&OPERATOR), context.get()) else { return };
    let mut objects = context.manifests().iter().flat_map(Manifest::objects);
    let Some(spec) = objects.find(|it| InstallationSpec::is_kind_of(it)).and_then(|it| it.data().get("/spec")) else {
        return;
    };
    let lacks_proxy = context.get() == Some(&KubeProxy::Absent);
    for (_, fault) in faults(&spec, release, lacks_proxy).into_iter().filter(|(is_found, _)| *is_found) {
        context.in_field(field, |context| context.report(&REFUSES, fault));
    }
}

/// Each fault, and whether the `spec` has it.
fn faults(spec: &Value, release: &Release, lacks_proxy: bool) -> Vec<(bool, &'static str)> {
    let (network, log) = (&spec["calicoNetwork"], &spec["logging"]["cni"]);
    let is_on = |value: &Value| *value == "Enabled";
    let is_ebpf = network["linuxDataplane"] == "BPF";
    let [is_bootstrapped, manages_proxy] = ["bpfNetworkBootstrap", "kubeProxyManagement"].map(|it| is_on(&network[it]));
    let is_path = |field: &str| spec[field].as_str().is_none_or(|it| it.starts_with('/') || ["", "None"].contains(&it));
    let is_linux = |label: &str| spec["controlPlaneNodeSelector"][label].as_str().is_none_or(|it| it == "linux");
    let ways =
        |field: &str| network[field].as_object().map_or(0, |ways| ways.values().filter(|it| **it != false).count());
    let first = spec["calicoNodeDaemonSet"]["spec"]["template"]["spec"]["initContainers"].as_array();
    let runs_first = |name: &str| first.into_iter().flatten().any(|it| it["name"] == name);
    vec![
        (
            !network["linuxPolicySetupTimeoutSeconds"].is_null()
                && network["linuxDataplane"] == "Nftables"
                && !release.has(Feature::OPERATOR_WAITS_ON_NFTABLES),
            "`with_policy_wait` beside `Nftables`, before Calico 3.31",
        ),
        (manages_proxy && !is_ebpf, "`with_kube_proxy_management` without `Ebpf`"),
        (manages_proxy && !release.has(Feature::OPERATOR_BOOTSTRAP), "`with_kube_proxy_management` before Calico 3.31"),
        (
            is_bootstrapped && lacks_proxy && !manages_proxy,
            "`KubeProxy::Absent` without an `ApiServer`, whose address the operator then cannot look up",
        ),
        (
            is_on(&spec["nonPrivileged"]) && (is_ebpf || !release.has(Feature::OPERATOR_UNPRIVILEGED)),
            "`nonPrivileged` beside `Ebpf`, or from Calico 3.32",
        ),
        (is_on(&spec["fipsMode"]) && !release.has(Feature::OPERATOR_FIPS), "`fipsMode` from Calico 3.33"),
        (!is_path("flexVolumePath"), "a `flexVolumePath` that is neither absolute nor `None`"),
        (!is_path("kubeletVolumePluginPath"), "a `kubeletVolumePluginPath` that is neither absolute nor `None`"),
        (spec["nodeUpdateStrategy"]["type"] == "OnDelete", "`UpdateStrategy::OnDelete` for calico-node"),
        (
            !is_linux("kubernetes.io/os") || !is_linux("beta.kubernetes.io/os"),
            "a `controlPlaneNodeSelector` for Windows",
        ),
        (spec["controlPlaneReplicas"].as_i64().is_some_and(|count| count < 1), "`controlPlaneReplicas` below 1"),
        (log["logFileMaxCount"] == 0 || log["logFileMaxAgeDays"] == 0, "a limit of 0 on the CNI plugin's log"),
        (
            ways("nodeAddressAutodetectionV4") > 1 || ways("nodeAddressAutodetectionV6") > 1,
            "two ways to detect the address of one family",
        ),
        (runs_first("mount-bpffs") && runs_first("ebpf-bootstrap"), "both `mount-bpffs` and `ebpf-bootstrap`"),
        (
            !spec["windowsNodes"].is_null() && network["windowsDataplane"] != "HNS",
            "`windowsNodes` without the Windows data plane",
        ),
        (
            !spec["azure"].is_null() && spec["kubernetesProvider"].as_str().is_some_and(|it| it != "AKS"),
            "`azure` outside AKS",
        ),
    ]
}
