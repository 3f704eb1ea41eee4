//! `Kubelet` from Kubernetes 1.28. What differs on earlier releases is in `releases`.

use calico_dsl::model::Binary;
use calico_dsl::prelude::*;
use serde_json::json;

use super::reader::{Service, configuration, text};
use super::{assert_refused, codes, plan, w1};

#[test]
fn the_default_is_a_configuration_and_four_flags() {
    let plan = plan!("1.34.3", Containerd, Kubelet, Kubelet::default()).unwrap();
    assert!(plan.warnings().is_empty());
    assert_eq!(
        Service::of(&plan).start(),
        [
            "/usr/local/bin/kubelet",
            "--config=/etc/kubernetes/kubelet-config.yaml",
            "--hostname-override=w1",
            "--kubeconfig=/etc/kubernetes/kubelet.conf",
            "--node-ip=10.0.1.11"
        ]
    );
    assert_eq!(
        configuration(&plan),
        json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": { "x509": { "clientCAFile": "/etc/kubernetes/pki/ca.crt" } },
            "cgroupDriver": "systemd",
            "clusterDNS": ["10.233.0.3"],
            "clusterDomain": "cluster.local",
            "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
            "resolvConf": "/run/kubelet-resolv.conf",
            "rotateCertificates": true,
            "staticPodPath": "/etc/kubernetes/manifests",
        })
    );
    let host = plan.host("w1").unwrap();
    let mut settings = host.files().iter().filter(|file| !file.path().as_str().ends_with(".sh"));
    assert!(settings.all(|file| file.restarts() == [unit!("kubelet.service")]));
}

#[test]
fn the_runtime_gives_the_endpoint_and_the_order() {
    let plans = [
        (plan!("1.28.0", Containerd, Kubelet, Kubelet::default()), "/run/containerd/containerd.sock", "containerd"),
        (plan!("1.28.0", CriO, Kubelet, Kubelet::default()), "/var/run/crio/crio.sock", "crio"),
        (plan!("1.28.0", Docker, Kubelet, Kubelet::default()), "/run/cri-dockerd.sock", "docker.service cri-docker"),
    ];
    for (plan, socket, services) in plans {
        let plan = plan.unwrap();
        assert_eq!(configuration(&plan)["containerRuntimeEndpoint"], format!("unix://{socket}"));
        for key in ["After", "Wants"] {
            assert_eq!(Service::of(&plan).values(key), [format!("network-online.target {services}.service")]);
        }
    }
}

#[test]
fn every_setter_reaches_its_flag_or_field() {
    let certificate = |end| HostPath::per_host(path!("/pki"), "", end);
    let kubelet = Kubelet::default()
        .with_program(path!("/opt/bin/kubelet"))
        .with_kubeconfig(path!("/pki/node.conf"))
        .with_bootstrap_kubeconfig(path!("/pki/bootstrap.conf"))
        .with_client_ca(path!("/pki/ca.crt"))
        .with_serving_certificate(certificate(".crt"), certificate(".key"))
        .with_cgroup_driver(CgroupDriver::Cgroupfs)
        .with_cloud_provider(CloudProvider::External)
        .with_flexvolume_directory(path!("/opt/flex"))
        .with_max_pods(250)
        .with_verbosity(3)
        .with_label(label!("tier=web"))
        .with_taint(taint!("dedicated=true:NoSchedule"))
        .with_taint(taint!("spot:NoExecute"))
        .with_kube_reserved(NodeResource::Cpu, quantity!("1"))
        .with_system_reserved(NodeResource::EphemeralStorage, quantity!("1Gi"))
        .with_feature_gate("MemoryQoS", false)
        .with_proxy(url!("http://proxy.example.com:3128"), ["10.0.0.0/8", ".svc"]);
    let host = w1().with_address(ip!("fd00::11")).with_label(label!("rack=a"));
    let plan = plan!("1.34.3", Containerd, Kubelet, kubelet, [host]).unwrap();
    assert_eq!(
        Service::of(&plan).start(),
        [
            "/opt/bin/kubelet",
            "--config=/etc/kubernetes/kubelet-config.yaml",
            "--bootstrap-kubeconfig=/pki/bootstrap.conf",
            "--cloud-provider=external",
            "--hostname-override=w1",
            "--kubeconfig=/pki/node.conf",
            "--node-ip=10.0.1.11,fd00::11",
            "--node-labels=rack=a,tier=web",
            "--v=3",
        ]
    );
    let expected = json!({
        "authentication": { "x509": { "clientCAFile": "/pki/ca.crt" } },
        "cgroupDriver": "cgroupfs",
        "featureGates": { "MemoryQoS": false },
        "kubeReserved": { "cpu": "1" },
        "maxPods": 250,
        "registerWithTaints": [
            { "key": "dedicated", "value": "true", "effect": "NoSchedule" },
            { "key": "spot", "effect": "NoExecute" },
        ],
        "rotateCertificates": true,
        "systemReserved": { "ephemeral-storage": "1Gi" },
        "tlsCertFile": "/pki/w1.crt",
        "tlsPrivateKeyFile": "/pki/w1.key",
        "volumePluginDir": "/opt/flex",
    });
    let written = configuration(&plan);
    expected.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(written[field], *value, "{field}"));
    let proxy = text(&plan, "/etc/systemd/system/kubelet.service.d/http-proxy.conf").unwrap();
    assert!(proxy.contains("\"HTTPS_PROXY=http://proxy.example.com:3128\"") && proxy.contains("=10.0.0.0/8,.svc\""));
}

#[test]
fn a_cloud_provider_on_1_28_takes_one_address() {
    let kubelet = Kubelet::default().with_cloud_provider(CloudProvider::External);
    let plan = plan!("1.28.9", Containerd, Kubelet, kubelet, [w1().with_address(ip!("fd00::11"))]).unwrap();
    assert_eq!(Service::of(&plan).flags()["node-ip"], "10.0.1.11");
}

#[test]
fn hosts_that_are_planned_together_keep_their_own_values() {
    let kubelet = Kubelet::default()
        .with_serving_certificate(HostPath::per_host(path!("/pki"), "", ".crt"), path!("/pki/shared.key"));
    let host = |at: u8, name: &str| Host::new(name.parse().unwrap(), [10, 0, 0, at].into());
    let hosts = [host(1, "a"), host(2, "no"), host(3, "1e3"), host(4, "z").with_label(label!("rack=z"))];
    let together = plan!("1.34.3", Containerd, Kubelet, kubelet.clone(), &hosts).unwrap();
    for rendered in together.render() {
        let alone = plan!("1.34.3", Containerd, Kubelet, kubelet.clone(), [rendered.host()]).unwrap();
        assert!(rendered.files().eq(alone.render().next().unwrap().files()), "{}", rendered.host().name());
    }
}

#[test]
fn labels_under_kubernetes_own_domains_are_refused() {
    let with = |text: &str| {
        plan!(
            "1.34.3",
            Containerd,
            Kubelet,
            Kubelet::default(),
            [w1().with_label(format!("{text}=a").parse().unwrap())]
        )
    };
    for key in
        ["node-role.kubernetes.io/master", "kubernetes.io/role", "x.k8s.io/a", "node-restriction.kubernetes.io/a"]
    {
        assert_refused(with(key), "kubelet-refuses-label", &[key, "node.kubernetes.io/", "kubectl label"]);
    }
    for key in
        ["topology.kubernetes.io/zone", "node.kubernetes.io/a", "x.kubelet.kubernetes.io/a", "myk8s.io/a", "k8s.io"]
    {
        assert_eq!(Service::of(&with(key).unwrap()).flags()["node-labels"], format!("{key}=a"));
    }
}

#[test]
fn a_label_or_taint_has_one_value() {
    let with = |kubelet| plan!("1.34.3", Containerd, Kubelet, kubelet, [w1().with_label(label!("rack=a"))]);
    assert_refused(with(Kubelet::default().with_label(label!("rack=b"))), "kubelet-label-twice", &["rack=a", "rack=b"]);
    let tainted = |second| Kubelet::default().with_taint(taint!("a=1:NoSchedule")).with_taint(second);
    assert_refused(with(tainted(taint!("a=2:NoSchedule"))), "kubelet-label-twice", &["a=2"]);
    let plan = with(tainted(taint!("a=1:NoSchedule")).with_label(label!("rack=a"))).unwrap();
    assert_eq!(configuration(&plan)["registerWithTaints"].as_array().unwrap().len(), 1);
    assert_eq!(Service::of(&plan).flags()["node-labels"], "rack=a");
}

#[test]
fn setters_that_the_release_has_lost_are_refused() {
    let cloud = |provider| Kubelet::default().with_cloud_provider(provider);
    let refused = "kubelet-refuses-setting";
    assert_refused(plan!("1.28.0", CriO, Kubelet, cloud(CloudProvider::Aws)), refused, &["External"]);
    assert_refused(plan!("1.30.0", CriO, Kubelet, cloud(CloudProvider::Azure)), refused, &["External"]);
    let plan = plan!("1.28.0", CriO, Kubelet, cloud(CloudProvider::Azure)).unwrap();
    assert_eq!(Service::of(&plan).flags()["cloud-config"], "/etc/kubernetes/cloud_config");
    let kubenet = Kubelet::default().with_network_plugin(NetworkPlugin::Cloud);
    assert_refused(plan!("1.28.0", CriO, Kubelet, kubenet), refused, &["--network-plugin"]);
    let pause = Kubelet::default().with_pause_image(image!("example.com/pause:3"));
    assert!(plan!("1.34.3", CriO, Kubelet, pause.clone()).is_ok());
    assert_refused(plan!("1.35.0", CriO, Kubelet, pause), refused, &["sandbox image"]);
}

#[test]
fn the_program_comes_from_the_release() {
    let source = |plan: Plan| plan.host("w1").unwrap().binaries().iter().map(Binary::source).next().cloned().unwrap();
    assert_eq!(source(plan!("1.34.3", CriO, Kubelet, Kubelet::default()).unwrap()), BinarySource::present());
    let sum = checksum!("sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    let kubelet = Kubelet::default().with_source(BinarySource::release([(Architecture::Arm64, sum.clone())]));
    let plan = plan!("1.34.3", CriO, Kubelet, kubelet.clone(), [w1().with_architecture(Architecture::Arm64)]).unwrap();
    assert_eq!(plan.host("w1").unwrap().binaries()[0].restarts(), [unit!("kubelet.service")]);
    assert_eq!(source(plan), BinarySource::url(url!("https://dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubelet"), sum));
    assert_refused(plan!("1.34.3", CriO, Kubelet, kubelet), "binary-no-source", &["amd64"]);
    assert_eq!(
        source(plan!("1.11.2", Docker, Kubelet, Kubelet::default()).unwrap()),
        BinarySource::image(image!("gcr.io/google-containers/hyperkube-amd64:v1.11.2"), path!("/hyperkube"))
    );
}

#[derive(NodeRole)]
struct Plain {
    runtime: Containerd,
    kubelet: Kubelet,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct AnyDns {
    dns: Vec<ClusterDns>,
    workers: Nodes<Plain>,
}

#[test]
fn dns_is_stated_once_for_the_cluster() {
    let with = |dns| AnyDns::builder().dns(dns).workers(Plain::builder().build().on([w1()])).build().plan();
    let dns = ClusterDns::at(ip!("10.96.0.10")).with_server(ip!("fd00::a")).with_domain(name!("k8s.example.com"));
    let written = configuration(&with(vec![dns.clone()]).unwrap());
    assert_eq!(written["clusterDNS"], json!(["10.96.0.10", "fd00::a"]));
    assert_eq!(written["clusterDomain"], "k8s.example.com");
    assert_eq!(codes(&with(Vec::new())), ["kubelet-no-dns"]);
    assert_eq!(codes(&with(vec![dns.clone(), dns])), ["two-cluster-dns"]);
}
