//! What differs among the kubelets of Kubernetes 1.22 to 1.38.

use calico_dsl::Error;
use calico_dsl::prelude::*;
use serde_json::json;

use super::reader::{Service, configuration};
use super::{assert_refused, codes, w1};

const REFUSED: &str = "kubelet-refuses-setting";

/// Declares a function that plans, for a minor version, a host that has both address families.
macro_rules! planner {
    ($name:ident, $runtime:ty, $($release:literal => $version:literal),*) => {
        fn $name(release: u16, kubelet: Kubelet) -> Result<Plan, Error> {
            let hosts = [w1().with_address(ip!("fd00::11"))];
            match release {
                $($release => super::plan!($version, $runtime, Kubelet, kubelet, hosts),)*
                _ => panic!("no cluster is declared for 1.{release}"),
            }
        }
    };
}

planner!(
    on, Containerd, 22 => "1.22.4", 23 => "1.23.6", 24 => "1.24.3", 25 => "1.25.3", 26 => "1.26.15", 27 => "1.27.15",
    28 => "1.28.11", 29 => "1.29.6", 31 => "1.31.4", 32 => "1.32.0", 35 => "1.35.6", 36 => "1.36.3", 37 => "1.37.0",
    38 => "1.38.0"
);
planner!(with_docker, Docker, 22 => "1.22.4", 23 => "1.23.6", 24 => "1.24.3");

fn flag(plan: &Plan, name: &str) -> Option<String> {
    Service::of(plan).flags().remove(name)
}

fn cloud(provider: CloudProvider) -> Kubelet {
    Kubelet::default().with_cloud_provider(provider)
}

#[test]
fn the_endpoint_is_a_flag_until_there_is_a_field() {
    let endpoint = "unix:///run/containerd/containerd.sock";
    for release in 22..=28 {
        let plan = on(release, Kubelet::default()).unwrap();
        assert!(plan.warnings().is_empty());
        assert_eq!(flag(&plan, "container-runtime").as_deref(), (release < 24).then_some("remote"));
        assert_eq!(flag(&plan, "container-runtime-endpoint").as_deref(), (release < 27).then_some(endpoint));
        assert_eq!(configuration(&plan)["containerRuntimeEndpoint"].as_str(), (release >= 27).then_some(endpoint));
        assert_eq!(flag(&plan, "network-plugin"), None);
    }
}

#[test]
fn taints_are_a_flag_on_1_22() {
    let kubelet = Kubelet::default().with_taint(taint!("a=1:NoSchedule")).with_taint(taint!("b:NoExecute"));
    let plan = on(22, kubelet.clone()).unwrap();
    assert_eq!(flag(&plan, "register-with-taints").unwrap(), "a=1:NoSchedule,b=:NoExecute");
    assert!(configuration(&plan).get("registerWithTaints").is_none());
    let plan = on(23, kubelet).unwrap();
    assert_eq!(flag(&plan, "register-with-taints"), None);
    assert_eq!(configuration(&plan)["registerWithTaints"][1], json!({ "key": "b", "effect": "NoExecute" }));
}

#[test]
fn docker_needs_cri_dockerd_only_from_1_24() {
    for release in [22, 23] {
        let plan = with_docker(release, Kubelet::default()).unwrap();
        assert!(plan.warnings().is_empty());
        assert_eq!(flag(&plan, "network-plugin").unwrap(), "cni");
        assert_eq!([flag(&plan, "container-runtime"), flag(&plan, "container-runtime-endpoint")], [None, None]);
        assert_eq!(Service::of(&plan).values("Wants"), ["network-online.target docker.service"]);
    }
    let plan = with_docker(24, Kubelet::default()).unwrap();
    assert_eq!(flag(&plan, "network-plugin"), None);
    assert_eq!(flag(&plan, "container-runtime-endpoint").unwrap(), "unix:///run/cri-dockerd.sock");
    assert_eq!(Service::of(&plan).values("Wants"), ["network-online.target docker.service cri-docker.service"]);
}

#[test]
fn kubenet_needs_dockershim() {
    let kubenet = || Kubelet::default().with_network_plugin(NetworkPlugin::Cloud);
    assert_eq!(flag(&with_docker(23, kubenet()).unwrap(), "network-plugin").unwrap(), "kubenet");
    assert_refused(on(23, kubenet()), REFUSED, &["only with `Docker`"]);
    assert_refused(with_docker(24, kubenet()), REFUSED, &["--network-plugin"]);
}

#[test]
fn a_second_address_is_left_out_where_the_kubelet_would_exit() {
    let cases = [
        (22, Kubelet::default(), true),
        (22, Kubelet::default().with_feature_gate("IPv6DualStack", false), false),
        (22, Kubelet::default().with_feature_gate("AllBeta", false), false),
        (23, Kubelet::default().with_feature_gate("AllBeta", false), true),
        (22, cloud(CloudProvider::External), false),
        (29, cloud(CloudProvider::External), true),
        (29, cloud(CloudProvider::External).with_feature_gate("CloudDualStackNodeIPs", false), false),
        (29, cloud(CloudProvider::Azure), false),
    ];
    for (release, kubelet, has_both) in cases {
        let expected = if has_both { "10.0.1.11,fd00::11" } else { "10.0.1.11" };
        assert_eq!(flag(&on(release, kubelet).unwrap(), "node-ip").unwrap(), expected, "1.{release}");
    }
}

#[test]
fn the_kubelets_own_cloud_providers_end_one_by_one() {
    for (provider, last) in [(CloudProvider::OpenStack, 25), (CloudProvider::Aws, 26)] {
        assert!(configuration(&on(last, cloud(provider)).unwrap()).get("featureGates").is_none());
        assert_refused(on(last + 1, cloud(provider)), REFUSED, &["External"]);
    }
    let plan = on(29, cloud(CloudProvider::Vsphere).with_feature_gate("MemoryQoS", true)).unwrap();
    assert_eq!(configuration(&plan)["featureGates"], json!({ "DisableCloudProviders": false, "MemoryQoS": true }));
    let disabled = cloud(CloudProvider::Azure).with_feature_gate("DisableCloudProviders", true);
    assert_refused(on(25, disabled), "kubelet-bad-value", &["DisableCloudProviders"]);
}

#[test]
fn labels_are_restricted_on_1_22() {
    let kubelet = Kubelet::default().with_label(label!("node-role.kubernetes.io/worker=a"));
    assert_refused(on(22, kubelet), "kubelet-refuses-label", &[]);
}

#[test]
fn a_flag_has_a_last_release() {
    let flags = [
        ("seccomp-profile-root", 22),
        ("cni-cache-dir", 23),
        ("experimental-kernel-memcg-notification", 24),
        ("logtostderr", 25),
        ("master-service-namespace", 26),
        ("containerd", 36),
    ];
    for (name, last) in flags {
        let kubelet = Kubelet::default().with_flag(name, "true");
        assert!(codes(&on(last, kubelet.clone())).is_empty(), "{name}");
        assert_refused(on(last + 1, kubelet), REFUSED, &[name]);
    }
}

#[test]
fn a_setting_has_a_first_release() {
    let kubelet = Kubelet::default;
    let settings = [
        (kubelet().with_config("registerNode", false), 23),
        (kubelet().with_flag("local-storage-capacity-isolation", false), 25),
        (kubelet().with_config("maxParallelImagePulls", 1), 27),
        (kubelet().with_flag("config-dir", "/a"), 28),
        (kubelet().with_config("defaultPodSysctls", json!({ "net.ipv4.ip_forward": "1" })), 37),
    ];
    for (kubelet, first) in settings {
        assert!(codes(&on(first, kubelet.clone())).is_empty(), "1.{first}");
        assert_refused(on(first - 1, kubelet), REFUSED, &[&format!("1.{first} has it")]);
    }
    let compressible = kubelet()
        .with_config("enforceNodeAllocatable", ["kube-reserved-compressible"])
        .with_config("kubeReservedCgroup", "/kube");
    assert!(on(32, compressible.clone()).is_ok());
    assert_refused(on(31, compressible), "kubelet-bad-value", &["kube-reserved-compressible"]);
}

#[test]
fn an_unknown_name_is_an_error_up_to_1_37() {
    for kubelet in [Kubelet::default().with_flag("next", 1), Kubelet::default().with_config("nextField", 1)] {
        [22, 37].into_iter().for_each(|release| assert_refused(on(release, kubelet.clone()), REFUSED, &["next"]));
        assert_eq!(codes(&on(38, kubelet)), ["kubelet-unchecked-setting"]);
    }
}

#[test]
fn a_gate_is_listed_from_its_first_release_to_its_last() {
    let gates =
        [("IPv6DualStack", 22, 23), ("SidecarContainers", 28, 27), ("SELinuxMount", 36, 37), ("PodsAPI", 36, 35)];
    for (gate, listed, unlisted) in gates {
        let kubelet = Kubelet::default().with_feature_gate(gate, true);
        assert!(codes(&on(listed, kubelet.clone())).is_empty(), "{gate}");
        let code = if unlisted > listed { "kubelet-unlisted-gate" } else { "kubelet-unknown-gate" };
        assert_eq!(codes(&on(unlisted, kubelet)), [code], "{gate}");
    }
}

#[test]
fn from_1_38_the_runtime_names_the_cgroup_driver() {
    let driver = |release, kubelet| configuration(&on(release, kubelet).unwrap())["cgroupDriver"].take();
    assert_eq!([37, 38].map(|release| driver(release, Kubelet::default())), [json!("systemd"), json!(null)]);
    assert_eq!(driver(38, Kubelet::default().with_cgroup_driver(CgroupDriver::Cgroupfs)), "cgroupfs");
}
