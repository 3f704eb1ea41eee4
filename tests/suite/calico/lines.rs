//! What differs from 3.24 to 3.33. `cargo xtask upstream` compares the manifests up to 3.32 with upstream's own.

use calico_dsl::calico::felix::{AttachType, ClusterRoutes, IptablesBackend, ReversePathFilter, Switch};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, hosts, object, objects, parts, pod, text, tls};

fn hosted(line: &'static str) -> Sketch {
    Sketch::bird(line).with(SelfHosted::new()).role(Vec::new(), hosts(3))
}

#[test]
fn programs_are_copied_from_where_each_image_has_them() {
    let cases = [
        ("3.27", "/usr/bin/calicoctl", Some(("docker.io/calico/ctl:v3.27.5", "/calicoctl"))),
        ("3.28", "/usr/bin/calicoctl", Some(("docker.io/calico/ctl:v3.28.5", "/usr/bin/calicoctl"))),
        ("3.29", "/opt/cni/bin/bandwidth", Some(("docker.io/calico/cni:v3.29.7", "/opt/cni/bin/bandwidth"))),
        ("3.30", "/opt/cni/bin/bandwidth", None),
        ("3.33", "/usr/bin/calicoctl", Some(("quay.io/calico/calico:v3.33.0", "/usr/bin/calico"))),
        ("3.33", "/opt/cni/bin/calico-ipam", Some(("quay.io/calico/calico:v3.33.0", "/usr/bin/calico"))),
        ("3.33", "/opt/cni/bin/portmap", Some(("quay.io/calico/third-party-cni-plugins:v3.33.0", "/plugins/portmap"))),
    ];
    for (line, path, source) in cases {
        let host = Sketch::bird(line).workers(hosts(1)).planned().host("w1").unwrap();
        let found =
            host.binaries().iter().find(|binary| binary.path().as_str() == path).map(|binary| binary.source().clone());
        let expected = source.map(|(image, path)| BinarySource::image(image.parse().unwrap(), path.parse().unwrap()));
        assert_eq!(found, expected, "{path} on {line}");
    }
    let renamed = |line| {
        Sketch::bird(line).role(parts![Docker::new(), Calicoctl::new().with_program(path!("/opt/bin/ctl"))], hosts(1))
    };
    renamed("3.32").planned();
    renamed("3.33").refused(&["calicoctl-renamed"]);
}

#[test]
fn the_cni_file_follows_the_release() {
    for (line, version, plugins) in
        [("3.29", "0.3.1", 3), ("3.31", "0.3.1", 2), ("3.32.4", "0.3.1", 2), ("3.33", "1.0.0", 2)]
    {
        let file: Value =
            serde_json::from_str(&text(&Sketch::bird(line).workers(hosts(1)).planned(), "w1", "10-calico")).unwrap();
        assert_eq!((file["cniVersion"].as_str(), file["plugins"].as_array().unwrap().len()), (Some(version), plugins));
    }
}

#[test]
fn before_3_26_the_plugin_uses_the_account_of_calico_node() {
    let accounts = |line| {
        let all = objects(&Sketch::bird(line).workers(hosts(1)).planned());
        all.iter()
            .filter(|object| object["kind"] == "ServiceAccount")
            .map(|object| object["metadata"]["name"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(accounts("3.25"), ["calico-node", "calico-credentials", "calico-identity"]);
    assert_eq!(accounts("3.26"), ["calico-cni-plugin", "calico-credentials", "calico-identity"]);
}

/// The values are those of upstream's `manifests/calico-etcd.yaml` of October 2026.
#[test]
fn the_pods_of_3_33_run_subcommands_of_one_program() {
    let plan = Sketch::new("3.33")
        .with(Etcd::on([ip!("10.0.0.11")]).with_tls(tls()))
        .with(Bird::new())
        .with(SelfHosted::new())
        .with(PolicyController::new())
        .with(Typha::new())
        .planned();
    let node = pod(&plan, "DaemonSet", "calico-node");
    let [stage, install, bootstrap] = &node["initContainers"].as_array().unwrap()[..] else { panic!("{node}") };
    assert_eq!(stage["image"], "quay.io/calico/third-party-cni-plugins:v3.33.0");
    assert_eq!(stage["volumeMounts"], json!([{ "name": "cni-plugins-stage", "mountPath": "/stage" }]));
    assert_eq!(stage["securityContext"], json!({ "runAsUser": 0 }));
    assert_eq!((&install["command"], &install["args"]), (&Value::Null, &json!(["component", "cni", "install"])));
    assert_eq!(install["securityContext"], json!({ "privileged": true, "runAsUser": 0 }));
    assert!(
        install["volumeMounts"]
            .as_array()
            .unwrap()
            .contains(&json!({ "name": "cni-plugins-stage", "mountPath": "/opt/cni/bin" }))
    );
    assert!(node["volumes"].as_array().unwrap().contains(&json!({ "name": "cni-plugins-stage", "emptyDir": {} })));
    assert_eq!(bootstrap["args"], json!(["component", "node", "init", "--best-effort"]));
    assert_eq!(
        node["containers"][0]["readinessProbe"]["exec"]["command"],
        json!(["/usr/bin/calico", "component", "node", "health", "--felix-ready", "--bird-ready"])
    );

    let controller = pod(&plan, "Deployment", "calico-kube-controllers");
    assert_eq!(controller["containers"][0]["args"], json!(["component", "kube-controllers", "--health-port=9440"]));
    assert_eq!(
        controller["containers"][0]["livenessProbe"]["exec"]["command"],
        json!(["/usr/bin/calico", "health", "--port=9440", "--type=liveness"])
    );
    assert_eq!(controller["securityContext"]["fsGroup"], 10001);
    assert_eq!(pod(&plan, "Deployment", "calico-typha")["containers"][0]["args"], json!(["component", "typha"]));
}

#[test]
fn bird_programs_the_routes_that_felix_does_not() {
    let left_to_bird = |line, felix: Felix| {
        let plan = hosted(line).with(felix).with(BgpPeer::router(name!("a"), ip!("10.0.0.1"), 65000)).planned();
        object(&plan, "BGPConfiguration", "default")["spec"]["programClusterRoutes"].clone()
    };
    let (new, off) = (Felix::new, Felix::new().with_program_cluster_routes(Switch::Disabled));
    assert_eq!(left_to_bird("3.33", new()), Value::Null);
    assert_eq!(left_to_bird("3.32", off.clone()), Value::Null);
    assert_eq!(left_to_bird("3.33", off), "Enabled");
    assert_eq!(left_to_bird("3.33", new().with_cluster_routes(ClusterRoutes::EnabledNoEncapOnly)), "EnabledIPIPOnly");

    let without_bgp =
        |line| Sketch::etcd(line).with(VxlanBackend::new()).with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")));
    without_bgp("3.32").refused(&["pool-unrouted"]);
    without_bgp("3.33").planned();
}

#[test]
fn what_a_line_lacks_names_the_release_that_has_it() {
    let on_kubernetes = |line| Sketch::new(line).with(KubernetesDatastore::new()).with(Bird::new());
    let by_node = CalicoNode::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp);
    let ebpf = on_kubernetes("3.26").with(Ebpf::new()).with(ApiServer::new(ip!("10.0.0.11")));
    let password = BgpPeer::router(name!("a"), ip!("10.0.0.1"), 65000).with_password(name!("bgp"), "a");
    let felix = |line, felix: Felix| (hosted(line).with(felix), "felix-not-in-release");
    let lacks = |sketch| (sketch, "release-lacks-setting");
    let cases = [
        (lacks(on_kubernetes("3.27").with(Typha::new()).workers(hosts(1))), "it came with 3.28.0"),
        (lacks(on_kubernetes("3.26").workers_with(by_node, hosts(1))), "it came with 3.27.0"),
        (lacks(ebpf.with(IpPool::<Vxlan>::new(cidr!("fd00::/56")))), "it came with 3.27.0"),
        (
            lacks(Sketch::bird("3.32").with(SelfHosted::new().with_plugins_image(image!("example.com/a:v1")))),
            "it came with 3.33.0",
        ),
        (lacks(Sketch::bird("3.3").with(password)), "it came with 3.17.0, and 3.24 is the first supported line"),
        (
            lacks(Sketch::bird("3.24").workers_with(CalicoNode::new().with_libnetwork(), hosts(1))),
            "it was removed in 3.9.0",
        ),
        ((hosted("3.28").with(Nftables::new()), "nftables-too-old"), "state Calico 3.29 or later"),
        (felix("3.29.0", Felix::new().with_wireguard_threading_enabled(true)), "it came to this line with 3.29.1"),
        (felix("3.24", Felix::new().with_bpf_enforce_rpf(ReversePathFilter::Loose)), "it came with 3.25.0"),
        (felix("3.24", Felix::new().with_iptables_backend(IptablesBackend::Auto)), "it came with 3.25.0"),
        (felix("3.32", Felix::new().with_bpf_attach_type(AttachType::Netkit)), "it came with 3.33.0"),
    ];
    for ((sketch, code), release) in cases {
        let error = sketch.refused(&[code]);
        assert!(error.contains(release), "{error}");
    }
    hosted("3.28").with(Felix::new().with_wireguard_threading_enabled(true)).planned();
}

#[test]
fn an_unknown_patch_gets_the_newest_known_crds_of_its_line() {
    let sketch = Sketch::hosted("3.32.4").with(Bird::new());
    assert!(sketch.finds("crds-of-earlier-patch"));
    let folder = tempfile::tempdir().unwrap();
    sketch.planned().write(&folder).unwrap();
    let index = std::fs::read_to_string(folder.path().join("index.json")).unwrap();
    assert!(index.contains("/v3.32.1/manifests/crds.yaml") && index.contains("ec6d7ac63999ff5df68aa02dcb370634"));
    assert!(!Sketch::hosted("3.29.0").with(Bird::new()).finds("crds-of-earlier-patch"));
}

#[test]
fn crds_must_suit_the_api_server() {
    Sketch::hosted("3.32 on 1.30").with(Bird::new()).refused(&["crds-need-newer-kubernetes"]);
    let sum = checksum!("sha256:0000000000000000000000000000000000000000000000000000000000000000");
    Sketch::new("3.32 on 1.30")
        .with(KubernetesDatastore::new().with_crds(url!("https://example.com/own.yaml"), sum))
        .planned();
}
