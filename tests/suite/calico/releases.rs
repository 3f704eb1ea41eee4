//! What follows from the Calico and Kubernetes versions, for every supported line.

use calico_dsl::prelude::*;

use crate::support::{Sketch, calicoctl, hosts, node, node_env, object, objects, parts, pod, pod_env};

#[test]
fn each_line_gets_its_images_files_and_controller() {
    let lines = [
        ("2.1", "quay.io", "v1.1.3", "kube-policy-controller:v0.5.4", "extensions/v1beta1"),
        ("2.2", "quay.io", "v1.2.1", "kube-policy-controller:v0.6.0", "extensions/v1beta1"),
        ("2.3", "quay.io", "v1.3.0", "kube-policy-controller:v0.6.0", "extensions/v1beta1"),
        ("2.4", "quay.io", "v2.4.1", "kube-policy-controller:v0.7.0", "extensions/v1beta1"),
        ("2.5", "quay.io", "v2.5.1", "kube-policy-controller:v0.7.0", "apps/v1"),
        ("2.6", "quay.io", "v2.6.12", "kube-controllers:v1.0.5", "extensions/v1beta1"),
        ("3.1", "quay.io", "v3.1.3", "kube-controllers:v3.1.3", "apps/v1"),
        ("3.2", "quay.io", "v3.2.8", "kube-controllers:v3.2.8", "apps/v1"),
        ("3.3", "docker.io", "v3.3.7", "kube-controllers:v3.3.7", "apps/v1"),
        ("3.24", "docker.io", "v3.24.6", "kube-controllers:v3.24.6", "apps/v1"),
        ("3.25", "docker.io", "v3.25.2", "kube-controllers:v3.25.2", "apps/v1"),
        ("3.26", "docker.io", "v3.26.5", "kube-controllers:v3.26.5", "apps/v1"),
        ("3.27", "docker.io", "v3.27.5", "kube-controllers:v3.27.5", "apps/v1"),
        ("3.28", "docker.io", "v3.28.5", "kube-controllers:v3.28.5", "apps/v1"),
        ("3.29", "docker.io", "v3.29.7", "kube-controllers:v3.29.7", "apps/v1"),
        ("3.30", "docker.io", "v3.30.7", "kube-controllers:v3.30.7", "apps/v1"),
        ("3.31", "quay.io", "v3.31.7", "kube-controllers:v3.31.7", "apps/v1"),
        ("3.32", "quay.io", "v3.32.1", "kube-controllers:v3.32.1", "apps/v1"),
        ("3.33", "quay.io", "v3.33.0", "calico:v3.33.0", "apps/v1"),
    ];
    for (line, registry, tag, controller, api) in lines {
        let plan = Sketch::bird(line).with(PolicyController::default()).workers(hosts(1)).planned();
        assert_eq!(node(&plan, "w1").image().to_string(), format!("{registry}/calico/node:{tag}"));
        let (kind, name) = if controller.contains("policy") {
            ("ReplicaSet", "calico-policy-controller")
        } else {
            ("Deployment", "calico-kube-controllers")
        };
        assert_eq!(object(&plan, kind, name)["apiVersion"], api, "{line}");
        assert_eq!(pod(&plan, kind, name)["containers"][0]["image"], format!("{registry}/calico/{controller}"));

        let config = calicoctl(&plan, "w1");
        let expected = if line.starts_with('2') {
            ["v1", "calicoApiConfig", "etcdv2"]
        } else {
            ["projectcalico.org/v3", "CalicoAPIConfig", "etcdv3"]
        };
        assert_eq!([&config["apiVersion"], &config["kind"], &config["spec"]["datastoreType"]], expected);
        let is_current = line.len() == 4;
        assert_eq!(plan.host("w1").unwrap().file("/etc/cni/net.d/10-calico.conflist").is_some(), is_current);
        assert_eq!(node_env(&plan, "w1").contains_key("CALICO_LIBNETWORK_ENABLED"), !is_current);
    }
}

#[test]
fn each_controller_is_given_only_names_and_probes_that_it_has() {
    let of = |line| {
        pod(
            &Sketch::bird(line).with(PolicyController::default()).workers(hosts(1)).planned(),
            "Deployment",
            "calico-kube-controllers",
        )
    };
    let facts = |line| {
        let pod = of(line);
        let has = |probe| pod["containers"][0].get(probe).is_some();
        (
            pod_env(&pod)["ENABLED_CONTROLLERS"].as_str().map(str::to_owned).unwrap_or_default(),
            has("readinessProbe"),
            has("livenessProbe"),
        )
    };
    assert_eq!(facts("2.6"), (String::new(), false, false));
    assert_eq!(facts("3.1"), ("policy,profile,workloadendpoint,node".into(), false, false));
    assert_eq!(facts("3.3"), ("policy,namespace,serviceaccount,workloadendpoint,node".into(), true, false));
    assert_eq!(
        facts("3.30"),
        ("policy,namespace,serviceaccount,workloadendpoint,node,loadbalancer".into(), true, true)
    );
}

#[test]
fn the_old_controller_gets_rights_and_tolerations_where_kubernetes_has_them() {
    let plan = |line| Sketch::bird(line).with(PolicyController::default()).workers(hosts(1)).planned();
    assert!(!objects(&plan("2.1")).iter().any(|object| object["kind"] == "ClusterRole"));
    let later = plan("2.1 with RBAC");
    assert_eq!(
        object(&later, "ClusterRoleBinding", "calico-policy-controller")["apiVersion"],
        "rbac.authorization.k8s.io/v1beta1"
    );
    assert_eq!(
        pod(&later, "ReplicaSet", "calico-policy-controller")["tolerations"][1]["key"],
        "node-role.kubernetes.io/master"
    );
    assert_eq!(
        object(&plan("2.6"), "ClusterRole", "calico-kube-controllers")["apiVersion"],
        "rbac.authorization.k8s.io/v1"
    );
}

#[test]
fn a_patch_release_outside_the_table_needs_its_images_named() {
    Sketch::bird("2.6.99").workers(hosts(1)).refused(&["image-unknown"]);
    let image = image!("quay.io/calico/any:v9");
    let role = parts![
        Docker::default(),
        CalicoNode::default().with_image(image.clone()),
        Cni::default().with_image(image.clone()),
        Calicoctl::default().with_image(image.clone())
    ];
    assert_eq!(*node(&Sketch::bird("2.6.99").role(role, hosts(1)).planned(), "w1").image(), image);
}

#[test]
fn the_registry_is_overridden_once() {
    let cases = [
        (Registry::new(endpoint!("mirror.example.com")).with_prefix(path!("/quay")), "mirror.example.com/quay"),
        (Registry::new(endpoint!("mirror")), "mirror:443"),
        (Registry::new(endpoint!("[fd00::5]:5000")), "[fd00::5]:5000"),
    ];
    for (registry, location) in cases {
        let plan = Sketch::hosted("3.32")
            .with(Bird::default())
            .with(Typha::default())
            .with(PolicyController::default())
            .with(registry)
            .planned();
        let text: String = plan.manifests().iter().map(|manifest| manifest.render().unwrap()).collect();
        let images: Vec<_> = text.lines().filter(|line| line.trim().starts_with("image: ")).collect();
        assert!(
            images.len() == 6 && images.iter().all(|line| line.contains(&format!("{location}/calico/"))),
            "{images:?}"
        );
    }
}

#[test]
fn versions_beyond_what_is_known_are_warnings() {
    assert!(Sketch::bird("3.34").workers(hosts(1)).finds("calico-version-newer"));
    assert!(!Sketch::bird("3.33").workers(hosts(1)).finds("calico-version-newer"));
    assert!(Sketch::bird("3.32.99").finds("calico-patch-newer") && !Sketch::bird("3.32.4").finds("calico-patch-newer"));
    assert!(Sketch::bird("3.32 on 1.30").workers(hosts(1)).finds("versions-untested"));
    assert!(!Sketch::bird("3.32").workers(hosts(1)).finds("versions-untested"));
    assert!(Sketch::bird("3.32 on 1.30").with(Nftables::default()).finds("nftables-kube-proxy"));
}

#[test]
fn a_later_release_needs_its_crds_named() {
    let error = Sketch::hosted("3.33").with(Bird::default()).refused(&["crds-unknown"]);
    assert!(error.contains("the command `pin 3.33.0` writes `pins.json`"), "{error}");
    let sum = checksum!("sha256:ec6d7ac63999ff5df68aa02dcb37063496306de16df04f5f26a4588819e707ec");
    let datastore = KubernetesDatastore::default().with_crds(url!("https://example.com/crds.yaml"), sum);
    assert!(Sketch::new("3.33").with(datastore).plan().is_ok());
}

#[test]
fn single_releases_keep_their_oddities() {
    assert_eq!(crate::support::plugin(&Sketch::bird("2.1.0").workers(hosts(1)).planned(), "w1")["hostname"], "w1");
    let libnetwork = |line| {
        Sketch::bird(line)
            .workers_with(CalicoNode::default().with_libnetwork(), hosts(1))
            .finds("libnetwork-not-in-image")
    };
    assert!(libnetwork("3.1") && !libnetwork("3.2"));
}

#[test]
fn what_a_line_lacks_is_refused() {
    let pool = IpPool::<Ipip>::new(cidr!("10.244.0.0/16"));
    let peer = BgpPeer::router(name!("a"), ip!("10.0.0.1"), 65000);
    let cases = [
        Sketch::bird("3.32").workers_with(CalicoNode::default().with_libnetwork(), hosts(1)),
        Sketch::bird("2.1.0")
            .role(parts![Docker::default(), CalicoNode::default(), Cni::default().with_portmap(true)], hosts(1)),
        Sketch::bird("3.2").with(pool.clone().with_block_size(28)),
        Sketch::bird("3.3").with(pool.clone().with_node_selector(selector!("all()"))),
        Sketch::bird("2.6").with(pool.clone()).with(IpPool::<Ipip>::new(cidr!("10.245.0.0/16"))),
        Sketch::bird("2.3").with(pool.with_nat(false)),
        Sketch::bird("3.2").with(peer.clone().with_node_selector(selector!("all()"))),
        Sketch::bird("3.3").with(peer.clone().with_node_selector(selector!("a contains 'b'"))),
        Sketch::bird("3.3").with(peer.with_password(name!("bgp"), "a")),
        Sketch::etcd("2.6").with(Bird::default().without_mesh()),
        Sketch::bird("2.3").workers_with(
            CalicoNode::default().with_autodetection(Family::V4, "skip-interface=a".parse().unwrap()),
            hosts(1),
        ),
        Sketch::bird("3.1").workers([crate::support::host(1).with_router_id(ip!("192.0.2.1"))]),
        Sketch::bird("3.3").workers_with(
            CalicoNode::default().with_autodetection(Family::V4, "cidr=10.0.0.0/8".parse().unwrap()),
            hosts(1),
        ),
    ];
    for case in cases {
        case.refused(&["release-lacks-setting"]);
    }
}
