//! A cluster that was installed from upstream's manifest and tuned by hand is dumped, imported, compiled and rolled out.

use std::fs;
use std::path::{Path, PathBuf};

use calico_dsl::output::export::Engine::Ansible;
use serde_json::{Value, json};

use super::design::{Design, Store};
use super::site::{DOWNLOADS, REGISTRY, Site};
use crate::deploy::engines::EXPORT;

fn install_and_tune(site: &Site) {
    let manifest = site
        .upstreams("calico-vxlan.yaml")
        .replace("value: \"CrossSubnet\"", "value: \"Always\"")
        .replace("veth_mtu: \"0\"", "veth_mtu: \"1400\"")
        .replace("\"log_level\": \"info\",", "\"log_level\": \"info\", \"feature_control\": {\"floating_ips\": true},");
    site.kubectl(["apply", "--filename=-"]).stdin(manifest).run();
    let tune = |words: &[&str]| site.kubectl(["--namespace=kube-system"]).args(words).run();
    tune(&["create", "configmap", "kubeadm-config", "--from-literal=ClusterConfiguration=kubernetesVersion: v1.34.3"]);
    tune(&["label", "node", "n1", "node-role.kubernetes.io/control-plane="]);
    tune(&[
        "set",
        "env",
        "daemonset/calico-node",
        "--containers=calico-node",
        "IP_AUTODETECTION_METHOD=cidr=10.0.0.0/24",
        "FELIX_USAGEREPORTINGENABLED=false",
    ]);
    tune(&["set", "resources", "daemonset/calico-node", "--containers=calico-node", "--requests=cpu=100m,memory=64Mi"]);
    tune(&["patch", "daemonset/calico-node", "--patch", r#"{"spec": {"minReadySeconds": 2}}"#]);
    let felix = json!({"spec": {"prometheusMetricsEnabled": true, "routeRefreshInterval": "2m", "defaultEndpointToHostAction": "Drop"}});
    let patch_felix =
        || site.kubectl(["patch", "felixconfiguration", "default", "--type=merge", "--patch", &felix.to_string()]);
    site.host(1).wait_for("calico-node to make its settings", || patch_felix().attempt().into_result());
    let own = |kind: &str, name: &str, spec: Value| {
        let object =
            json!({"apiVersion": "crd.projectcalico.org/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
        site.kubectl(["create", "--filename=-"]).stdin(object.to_string()).run();
    };
    own("IPReservation", "appliances", json!({"reservedCIDRs": ["10.244.255.0/29"]}));
    own("GlobalNetworkSet", "offices", json!({"nets": ["192.0.2.0/24"]}));
    tune(&["rollout", "status", "daemonset/calico-node", "--timeout=600s"]);
}

/// Makes a dump on the first host, and returns a copy.
fn dump(site: &Site, folder: &Path) -> [PathBuf; 1] {
    fs::write(folder.join("cluster.json"), site.dump()).unwrap();
    [folder.join("cluster.json")]
}

/// Runs the imported crate, and returns what it prints.
fn run(program: &Path, words: &[&str], dumps: &[PathBuf]) -> String {
    let live = dumps.iter().map(|file| format!("--live={}", file.display()));
    let [stdout, stderr] = super::crates::run(program, words.iter().map(ToString::to_string).chain(live));
    assert!(!stderr.contains("--> src/"), "{stdout}{stderr}");
    println!("{stderr}{stdout}");
    stdout
}

/// What was tuned, as the programs and the cluster have it.
fn settings(site: &Site) -> Value {
    let daemon_set = site.get(["daemonset", "calico-node", "--namespace=kube-system"])["spec"].take();
    let node = &daemon_set["template"]["spec"]["containers"][0];
    let variable =
        |name: &str| node["env"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["value"].clone();
    let spec = |kind: &str, name: &str| site.get([kind, name])["spec"].take();
    let (felix, pool) = (spec("felixconfiguration", "default"), spec("ippool", "default-ipv4-ippool"));
    let of_host = |host: &calico_dsl_lab::Node| {
        let network: Value = serde_json::from_str(&host.read("/etc/cni/net.d/10-calico.conflist")).unwrap();
        let serves_metrics = host.attempt(["curl", "-fsS", "-o/dev/null", "http://localhost:9091/metrics"]).succeeded();
        let tunnel = host.read("/sys/class/net/vxlan.calico/mtu");
        json!([network["plugins"][0]["mtu"], network["plugins"][0]["feature_control"], serves_metrics, tunnel])
    };
    json!({
        "hosts": site.hosts.iter().map(of_host).collect::<Vec<_>>(),
        "variables": (["IP_AUTODETECTION_METHOD", "FELIX_USAGEREPORTINGENABLED", "FELIX_DEFAULTENDPOINTTOHOSTACTION"].map(variable)),
        "pods": [daemon_set["minReadySeconds"], node["resources"]],
        "felix": [felix["prometheusMetricsEnabled"], felix["routeRefreshInterval"].as_str().map(|it| it.starts_with("2m")), felix["defaultEndpointToHostAction"]],
        "pool": [pool["cidr"], pool["vxlanMode"], pool["natOutgoing"], pool["blockSize"]],
        "others": [spec("ipreservation", "appliances"), spec("globalnetworkset", "offices")],
    })
}

#[test]
fn upstreams_manifest_tuned_by_hand() {
    let Some(site) = Site::boot(2, 2) else { return };
    let desk = tempfile::tempdir().unwrap();
    install_and_tune(&site);
    site.assert_works();
    let before = settings(&site);
    assert_eq!(before["hosts"][1], json!([1400, {"floating_ips": true}, true, "1400\n"]));

    let (dumps, program) = (dump(&site, desk.path()), desk.path().join("adopted"));
    site.as_user(env!("CARGO_BIN_EXE_lab-user").as_ref(), &["import", "--context", "lab", "--out", "/srv/adopted"])
        .run();
    for file in site.host(1).shell("cd /srv/adopted; find . -type f").lines() {
        fs::create_dir_all(program.join(file).parent().unwrap()).unwrap();
        fs::write(program.join(file), site.host(1).read(&format!("/srv/adopted/{file}"))).unwrap();
    }
    // The first host has no checkout for the crate to name.
    let library = json!(super::crates::checkout().join("calico-dsl"));
    let manifest = fs::read_to_string(program.join("Cargo.toml")).unwrap();
    fs::write(program.join("Cargo.toml"), format!("{manifest}[patch.crates-io]\ncalico-dsl.path = {library}\n"))
        .unwrap();
    let source = fs::read_to_string(program.join("src/cluster.rs")).unwrap();
    println!("{source}{}", fs::read_to_string(program.join("src/patches.yaml")).unwrap());
    run(&program, &["status"], &dumps);

    // A plan that was not imported has another pool and backend, and is refused although no dump was given.
    site.deliver(Ansible, &Design::daemon_set(Store::Kubernetes, 2).plan(&site));
    let refusal = site.run(Ansible, "site", &[]);
    let names_all = ["pool-range", "encapsulation", "backend"]
        .iter()
        .all(|code| refusal.stdout.contains(&format!("[migration-{code}]")));
    assert!(!refusal.succeeded() && names_all && !site.host(1).exists("/var/lib/calico-dsl"), "{refusal}");

    // No dump tells where the definitions were fetched, and this site has no route out.
    let mirror = format!("Registry::new(endpoint!(\"{REGISTRY}\"))");
    fs::write(
        program.join("src/cluster.rs"),
        source.replace(&mirror, &format!("{mirror}.with_downloads(url!(\"{DOWNLOADS}\"))")),
    )
    .unwrap();
    let served =
        format!("/srv/www/raw.githubusercontent.com/projectcalico/calico/{}/manifests/crds.yaml", site.releases[0].tag);
    site.switch.write(&served, fs::read(&site.releases[0].definitions).unwrap(), 0o644);

    assert!(run(&program, &["diff"], &dumps).contains("restarts the pods of DaemonSet kube-system/calico-node"));
    run(&program, &["export", "ansible"], &dumps);
    site.switch.run(["rm", "-rf", EXPORT]);
    site.switch.copy_in(&program.join("out/ansible"), EXPORT);
    site.assert_no_loss("the takeover", &site.pods(), || {
        site.run(Ansible, "site", &[("calico_patience", "300")])
            .into_result()
            .unwrap_or_else(|outcome| panic!("{outcome}"));
    });
    let after = settings(&site);
    let left = run(&program, &["diff"], &dump(&site, desk.path()));
    site.recreate_pods();
    site.assert_works();
    assert_eq!(after, before);
    assert_eq!(left, "out: no changes\n");
    let built = super::crates::checkout().join("target/debug/adopted");
    let ask =
        || site.as_user(&built, &["status", "--context=lab", "--inventory=/srv/adopted/inventory.yaml"]).attempt();
    assert!(
        site.host(1).wait_for("a clean status", || ask().into_result()).contains("n2    ready    ready   10.0.0.12")
    );
}
