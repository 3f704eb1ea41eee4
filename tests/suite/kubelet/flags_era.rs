//! `kubelet.env`, which both kinds of kubelet get on Kubernetes 1.8 to 1.12.

use calico_dsl::prelude::*;

use super::reader::Service;
use super::{assert_refused, plan, w1};

fn on_flannel() -> Kubelet {
    Kubelet::default().with_network_plugin(NetworkPlugin::Flannel)
}

/// What Kubespray's `kubelet.standard.env.j2` gives a worker, at its defaults.
const KUBESPRAY: &str = "--logtostderr=true --v=2 --address=10.0.1.11 --node-ip=10.0.1.11 --hostname-override=w1 \
    --allow-privileged=true --pod-manifest-path=/etc/kubernetes/manifests --cadvisor-port=0 --read-only-port=0 \
    --pod-infra-container-image=gcr.io/google_containers/pause-amd64:3.0 --node-status-update-frequency=10s \
    --docker-disable-shared-pid=true --cgroups-per-qos=true --fail-swap-on=true --anonymous-auth=false \
    --client-ca-file=/etc/kubernetes/ssl/ca.pem --tls-cert-file=/etc/kubernetes/ssl/node-w1.pem \
    --tls-private-key-file=/etc/kubernetes/ssl/node-w1-key.pem --cgroup-driver=cgroupfs --max-pods=110 \
    --authentication-token-webhook=true --enforce-node-allocatable= --cluster-dns=10.233.0.3 \
    --cluster-domain=cluster.local --resolv-conf=/etc/resolv.conf --kubeconfig=/etc/kubernetes/node-kubeconfig.yaml \
    --kube-reserved=cpu=100m,memory=256M --node-labels=node-role.kubernetes.io/node=true --network-plugin=cni \
    --cni-conf-dir=/etc/cni/net.d --cni-bin-dir=/opt/cni/bin --volume-plugin-dir=/var/lib/kubelet/volume-plugins";

#[test]
fn both_kinds_get_kubesprays_flags() {
    let role = label!("node-role.kubernetes.io/node=true");
    let in_rkt = RktKubelet::default().with_network_plugin(NetworkPlugin::Flannel).with_label(role.clone());
    let mut expected: Vec<_> = KUBESPRAY.split(' ').collect();
    expected.sort_unstable();
    for plan in
        [plan!("1.11.2", Docker, Kubelet, on_flannel().with_label(role)), plan!("1.11.2", Docker, RktKubelet, in_rkt)]
    {
        let plan = plan.unwrap();
        let mut flags: Vec<_> =
            Service::of(&plan).flags().iter().map(|(flag, value)| format!("--{flag}={value}")).collect();
        flags.sort_unstable();
        assert_eq!(flags, expected);
        let host = plan.host("w1").unwrap();
        assert_eq!(host.file("/etc/kubernetes/kubelet.env").unwrap().restarts(), [unit!("kubelet.service")]);
        assert!(plan.warnings().is_empty());
    }
}

#[test]
fn kubernetes_1_12_lost_two_flags() {
    let flags = Service::of(&plan!("1.12.3", Docker, Kubelet, on_flannel()).unwrap()).flags();
    assert!(!flags.contains_key("cadvisor-port") && !flags.contains_key("docker-disable-shared-pid"));
    let stated = on_flannel().with_flag("cadvisor-port", 4194);
    assert_eq!(
        Service::of(&plan!("1.11.2", Docker, Kubelet, stated.clone()).unwrap()).flags()["cadvisor-port"],
        "4194"
    );
    assert_refused(plan!("1.12.3", Docker, Kubelet, stated), "kubelet-refuses-setting", &["DaemonSet"]);
}

/// A template once left an empty line after the optional taint flag, which cut the value short on masters.
#[test]
fn the_arguments_are_one_unbroken_value_whichever_options_are_on() {
    type Setter = fn(Kubelet) -> Kubelet;
    let options: [(Setter, &str, &str); 4] = [
        (
            |kubelet| {
                kubelet
                    .with_taint(taint!("node-role.kubernetes.io/master:NoSchedule"))
                    .with_taint(taint!("a=b:NoExecute"))
            },
            "register-with-taints",
            "node-role.kubernetes.io/master=:NoSchedule,a=b:NoExecute",
        ),
        (|kubelet| kubelet.with_feature_gate("PodPriority", true), "feature-gates", "PodPriority=true"),
        (|kubelet| kubelet.with_system_reserved(NodeResource::Cpu, quantity!("1")), "system-reserved", "cpu=1"),
        (|kubelet| kubelet.with_flag("root-dir", "/srv/a \"b\" $C\\"), "root-dir", "/srv/a \"b\" $C\\"),
    ];
    let plain = Service::of(&plan!("1.8.0", Docker, Kubelet, on_flannel()).unwrap()).flags();
    for switches in 0..1 << options.len() {
        let (mut kubelet, mut expected) = (on_flannel(), plain.clone());
        for (_, (set, flag, value)) in options.iter().enumerate().filter(|(at, _)| switches >> at & 1 == 1) {
            kubelet = set(kubelet);
            expected.insert((*flag).to_owned(), (*value).to_owned());
        }
        let service = Service::of(&plan!("1.8.0", Docker, Kubelet, kubelet).unwrap());
        assert_eq!(service.flags(), expected);
        assert_eq!(service.environment["KUBELET_ARGS"].contains("--register-with-taints="), switches & 1 == 1);
    }
}

#[test]
fn another_runtime_than_docker_is_remote() {
    let host = w1().with_address(ip!("fd00::11"));
    let flags = Service::of(&plan!("1.11.2", Containerd, Kubelet, on_flannel(), [host]).unwrap()).flags();
    assert_eq!(flags["container-runtime"], "remote");
    assert_eq!(flags["container-runtime-endpoint"], "unix:///run/containerd/containerd.sock");
    assert_eq!(flags["node-ip"], "10.0.1.11");
    assert!(!flags.contains_key("docker-disable-shared-pid"));
}

#[test]
fn only_some_clouds_have_a_configuration_file() {
    for (provider, expected) in [
        (CloudProvider::Aws, "--cloud-provider=aws"),
        (CloudProvider::OpenStack, "--cloud-config=/etc/kubernetes/cloud_config --cloud-provider=openstack"),
    ] {
        let plan = plan!("1.11.2", Docker, Kubelet, on_flannel().with_cloud_provider(provider)).unwrap();
        assert_eq!(Service::of(&plan).environment["KUBELET_CLOUDPROVIDER"], expected);
    }
}

#[test]
fn a_kubelet_without_a_network_is_refused() {
    let sketch = Sketch::new("3.2").with(ClusterDns::at(ip!("10.233.0.3")));
    sketch.role(parts![Docker::new(), Kubelet::default()], hosts(1)).refused(&["kubelet-no-network"]);
}

#[test]
fn process_ids_cannot_be_reserved() {
    let kubelet = on_flannel().with_kube_reserved(NodeResource::Pid, quantity!("100"));
    assert_refused(plan!("1.11.2", Docker, Kubelet, kubelet), "kubelet-refuses-setting", &["pid"]);
}
use crate::support::{Sketch, hosts, parts};
