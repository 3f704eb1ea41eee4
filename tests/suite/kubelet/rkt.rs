//! `RktKubelet`, against what Kubespray's rkt unit was meant to say.

use calico_dsl::format::container::Container;
use calico_dsl::format::container::rkt::Rkt;
use calico_dsl::prelude::*;

use super::reader::{Pod, Service};
use super::{assert_refused, codes, plan};

pub const ALWAYS: &str = "/etc/hosts:ro /etc/kubernetes /etc/os-release:ro /etc/resolv.conf /etc/ssl/certs:ro \
    /etc/ssl/etcd:ro /run /var/lib/docker /var/lib/kubelet:recursive /var/log";
pub const DEBIAN: &str = "/usr/share/ca-certificates:ro";
pub const CNI: &str = "/etc/cni:ro /opt/cni:ro /var/lib/cni";
pub const HYPERKUBE: &str = "gcr.io/google-containers/hyperkube-amd64:v1.11.2";

/// Asserts that the pod has these mounts and no others, each of the host's path of the same name.
#[track_caller]
pub fn assert_mounts(plan: &Plan, expected: &[&str]) -> Pod {
    let pod = Pod::parse(&Service::of(plan).start());
    let mut mounts = Vec::new();
    for (target, volume) in &pod.mounts {
        assert_eq!(volume.source, *target);
        let (access, depth) =
            (if volume.read_only { ":ro" } else { "" }, if volume.recursive { ":recursive" } else { "" });
        mounts.push(format!("{target}{access}{depth}"));
    }
    let mut expected: Vec<_> = expected.iter().flat_map(|list| list.split(' ')).collect();
    expected.sort_unstable();
    mounts.sort_unstable();
    assert_eq!(mounts, expected);
    pod
}

fn on(plugin: NetworkPlugin) -> RktKubelet {
    RktKubelet::default().with_network_plugin(plugin)
}

fn planned(kubelet: RktKubelet) -> Result<Plan, calico_dsl::Error> {
    plan!("1.11.2", Docker, RktKubelet, kubelet)
}

#[test]
fn the_unit_clears_the_last_pod_and_stops_by_its_id() {
    let service = Service::of(&planned(on(NetworkPlugin::Flannel)).unwrap());
    for (key, value) in [
        ("Description", "Kubernetes Kubelet Server"),
        ("Wants", "network.target docker.service"),
        ("After", "network.target docker.service"),
        ("User", "root"),
        ("Restart", "on-failure"),
        ("RestartSec", "10s"),
        ("TimeoutStartSec", "0"),
        ("LimitNOFILE", "40000"),
        ("EnvironmentFile", "/etc/kubernetes/kubelet.env"),
        ("ExecStop", "-/usr/bin/rkt stop --uuid-file=/var/run/kubelet.uuid"),
        ("WantedBy", "multi-user.target"),
    ] {
        assert_eq!(service.values(key), [value]);
    }
    let [remove, create] = service.commands("ExecStartPre").try_into().unwrap();
    assert_eq!(remove, ["-/usr/bin/rkt", "rm", "--uuid-file=/var/run/kubelet.uuid"]);
    assert_eq!(create[..2], ["-/bin/mkdir", "-p"]);
    for directory in ["/var/lib/kubelet", "/var/lib/kubelet/volume-plugins", "/var/lib/cni"] {
        assert!(create.iter().any(|word| word == directory), "{directory}");
    }
    assert_eq!(
        Pod::parse(&service.start()).flags,
        [
            "--debug",
            "--exec=/kubelet",
            "--insecure-options=image",
            "--stage1-from-dir=stage1-fly.aci",
            "--uuid-file-save=/var/run/kubelet.uuid"
        ]
    );
}

#[test]
fn canal_with_every_option() {
    let kubelet = on(NetworkPlugin::Canal)
        .loading_modules()
        .with_ca_directories([path!("/etc/pki/tls"), path!("/etc/pki/ca-trust")])
        .with_flexvolume_directory(path!("/opt/flexvolumes"))
        .with_local_volumes(path!("/mnt/disks"), path!("/srv/disks"))
        .with_docker_image(HYPERKUBE.parse().unwrap());
    let own =
        "/lib/modules /etc/pki/tls:ro /etc/pki/ca-trust:ro /opt/flexvolumes /mnt/disks /srv/disks /var/lib/calico";
    assert_eq!(assert_mounts(&planned(kubelet).unwrap(), &[ALWAYS, CNI, own]).image, format!("docker://{HYPERKUBE}"));
}

/// The template mounted the three CNI volumes without declaring them.
#[test]
fn the_clouds_network_has_no_cni_mounts() {
    let plan = planned(on(NetworkPlugin::Cloud).with_signed_image(HYPERKUBE.parse().unwrap())).unwrap();
    assert_eq!(assert_mounts(&plan, &[ALWAYS, DEBIAN]).image, HYPERKUBE);
    let network = &Service::of(&plan).environment["KUBELET_NETWORK_PLUGIN"];
    assert_eq!(network, "--hairpin-mode=promiscuous-bridge --network-plugin=kubenet");
}

#[test]
fn other_cni_plugins_need_no_calico_part() {
    for plugin in [NetworkPlugin::Flannel, NetworkPlugin::Weave, NetworkPlugin::Contiv, NetworkPlugin::Cilium] {
        let plan = planned(on(plugin)).unwrap();
        assert_mounts(&plan, &[ALWAYS, DEBIAN, CNI]);
        assert_eq!(Service::of(&plan).flags()["network-plugin"], "cni");
    }
}

/// The template compared paths as text, and left the second of each pair unmounted.
#[test]
fn a_shared_prefix_is_not_nesting() {
    let kubelet = on(NetworkPlugin::Weave)
        .with_flexvolume_directory(path!("/var/lib/kubelet-plugins"))
        .with_local_volumes(path!("/mnt/disks"), path!("/mnt/disks2"));
    assert_mounts(
        &planned(kubelet).unwrap(),
        &[ALWAYS, DEBIAN, CNI, "/var/lib/kubelet-plugins /mnt/disks /mnt/disks2"],
    );
}

#[test]
fn of_nested_directories_the_outer_one_is_mounted() {
    for [base, mounts] in [["/mnt", "/mnt"], ["/mnt", "/mnt/disks"], ["/mnt/disks", "/mnt"]] {
        let kubelet = on(NetworkPlugin::Cloud)
            .with_local_volumes(base.parse().unwrap(), mounts.parse().unwrap())
            .with_flexvolume_directory(path!("/var/lib/kubelet"))
            .with_ca_directories([path!("/etc/ssl/certs"), path!("/etc/ssl/certs/java")]);
        assert_mounts(&planned(kubelet).unwrap(), &[ALWAYS, "/mnt"]);
    }
}

#[test]
fn a_nested_mount_with_other_access_stays() {
    let result = planned(on(NetworkPlugin::Weave).with_flexvolume_directory(path!("/opt/cni/flex")));
    assert_eq!(codes(&result), ["rkt-mount-order"]);
    assert_mounts(&result.unwrap(), &[ALWAYS, DEBIAN, CNI, "/opt/cni/flex"]);
    let plan = planned(on(NetworkPlugin::Cloud).with_ca_directories([path!("/etc/kubernetes/ca")])).unwrap();
    assert_mounts(&plan, &[ALWAYS, "/etc/kubernetes/ca:ro"]);
    let clash = on(NetworkPlugin::Cloud).with_mount(Mount::read_only(path!("/var/log")));
    assert_refused(planned(clash), "mount-clash", &["/var/log"]);
}

#[test]
fn files_that_setters_name_are_mounted() {
    let kubelet = on(NetworkPlugin::Cloud)
        .with_kubeconfig(path!("/srv/state/kubeconfig"))
        .with_bootstrap_kubeconfig(path!("/srv/state/bootstrap"))
        .with_client_ca(path!("/srv/ca.pem"))
        .with_serving_certificate(HostPath::per_host(path!("/srv/tls"), "", ".pem"), path!("/srv/tls/key.pem"));
    assert_mounts(&planned(kubelet).unwrap(), &[ALWAYS, DEBIAN, "/srv/state /srv/ca.pem:ro /srv/tls:ro"]);
}

#[test]
fn dockers_directory_is_shown_at_the_usual_place() {
    #[derive(NodeRole)]
    struct Worker {
        runtime: Docker,
        kubelet: RktKubelet,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.11.2", waive = ["kubelet-no-dns", "kubelet-no-network"])]
    struct Site {
        workers: Nodes<Worker>,
    }
    let worker = Worker::builder().runtime(Docker::default().with_data_directory(path!("/data/docker"))).build();
    let plan = Site::builder().workers(worker.on([super::w1()])).build().plan().unwrap();
    assert_eq!(Pod::parse(&Service::of(&plan).start()).mounts["/var/lib/docker"].source, "/data/docker");
}

#[test]
fn signing_keys_are_trusted_once() {
    let steps = |kubelet| {
        let host = planned(kubelet).unwrap().host("w1").unwrap();
        let steps = host
            .setup_steps()
            .iter()
            .map(|step| (step.command().argv().unwrap().join(" "), step.creates().to_string()));
        steps.collect::<Vec<_>>()
    };
    let step = |url: &str, fingerprint: &str| {
        (
            format!("/usr/bin/rkt trust --skip-fingerprint-review --root {url}"),
            format!("/etc/rkt/trustedkeys/root.d/{fingerprint}"),
        )
    };
    let coreos = "8b86de38890ddb7291867b025210bd8888182190";
    assert_eq!(
        steps(RktKubelet::default()),
        [
            step("https://quay.io/aci-signing-key", "bff313cdaa560b16a8987b8f72abf5f6799d33bc"),
            step("https://coreos.com/dist/pubkeys/aci-pubkeys.gpg", coreos)
        ]
    );
    let key = |fingerprint| SigningKey::new(url!("https://example.com/key"), fingerprint);
    let own = key("8B86 DE38 890D DB72 9186  7B02 5210 BD88 8818 2190").unwrap();
    assert_eq!(steps(RktKubelet::default().with_signing_keys([own])), [step("https://example.com/key", coreos)]);
    assert!(key("88182190").is_err());
}

#[test]
fn what_fly_cannot_do_is_an_error() {
    let confined = Container::new(name!("a"), image!("quay.io/a/b:v1"));
    let free = confined.clone().privileged().on_host_network();
    let of = |image| Container::new(name!("a"), image).privileged().on_host_network();
    assert!(Rkt::new().run(&free).is_ok());
    for container in [
        confined.clone().privileged(),
        confined.on_host_network(),
        free.clone().with_arguments([""]),
        free.clone().with_arguments(["---"]),
        free.clone().with_mount(Mount::read_write(path!("/a")).shared()),
        free.with_mount(Mount::secret(name!("s"), path!("/s"))),
        of(image!("mirror.example.com:5000/a:v1")),
        of(image!("quay.io/a--b:v1")),
    ] {
        assert_eq!(Rkt::new().run(&container).unwrap_err().diagnostics()[0].code(), "inexpressible-value");
    }
}
