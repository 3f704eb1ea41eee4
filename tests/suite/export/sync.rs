//! The exports for Kustomize and Helm. The lab gives them to kubectl and Helm.

use std::fs;
use std::path::Path;

use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::support::Export;
use crate::support::{Part, Sketch, host, hosts, parts, tls};

fn site(installer: impl Into<Part>, api: CalicoApi) -> Sketch {
    let labelled = hosts(2).into_iter().map(|host| host.with_label(label!("rack=a")));
    let peer = BgpPeer::router(name!("rack"), ip!("10.0.1.254"), 65001).with_node_selector(selector!("rack == 'a'"));
    Sketch::new("3.32")
        .with(KubernetesDatastore::new())
        .with(Bird::new().with_as_number(65000))
        .with(installer)
        .with(api)
        .with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))
        .with(peer.with_password(name!("bgp"), "rack"))
        .role(Vec::new(), labelled)
}

pub(super) fn export(sketch: &Sketch, engine: Engine) -> Export {
    let directory = tempfile::tempdir().unwrap();
    let report = sketch.planned().export(engine, directory.path()).unwrap();
    Export { directory, report }
}

pub(super) fn yaml(path: &Path) -> Vec<Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Each object that the kustomization of that folder lists in a file, with the file's path.
pub(super) fn synced(root: &Path, folder: &str) -> Vec<(String, Value)> {
    let kustomization = yaml(&root.join(folder).join("kustomization.yaml")).remove(0);
    let resources = kustomization["resources"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let of_resource = |name: &str| {
        let path = Path::new(folder).join(name).to_str().unwrap().to_owned();
        if root.join(&path).is_dir() {
            return synced(root, &path);
        }
        yaml(&root.join(&path)).into_iter().map(|object| (path.clone(), object)).collect()
    };
    resources.filter(|name| !name.starts_with("https://")).flat_map(of_resource).collect()
}

/// The kinds in the order of Argo CD's waves, which must be that of the folders too.
#[track_caller]
fn order(export: &Export) -> Vec<String> {
    let mut all = synced(export.directory.path(), "");
    let wave = |object: &Value| object["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"].clone();
    all.sort_by_key(|(_, object)| wave(object).as_str().unwrap().parse::<u16>().unwrap());
    assert!(all.is_sorted_by_key(|(path, _)| path.chars().next()));
    let mut kinds: Vec<_> = all.iter().map(|(_, object)| object["kind"].as_str().unwrap().to_owned()).collect();
    kinds.dedup();
    kinds
}

fn own(name: Name, objects: Value) -> Manifest {
    Manifest::new(name, objects.as_array().unwrap().iter().map(|object| Object::new(object).unwrap()))
}

#[test]
fn resources_come_when_their_api_is_there() {
    assert_eq!(["Kustomize", "helm"].map(str::parse), [Ok(Engine::Kustomize), Ok(Engine::Helm)]);
    let order = |api| order(&export(&site(Operator::new(), api), Engine::Kustomize)).join(" ");
    let resources = "FelixConfiguration BGPPeer BGPConfiguration";
    assert_eq!(order(CalicoApi::Native), format!("Namespace Role RoleBinding {resources} Installation APIServer"));
    assert_eq!(order(CalicoApi::Server), format!("Namespace Role RoleBinding Installation APIServer {resources}"));
    assert_eq!(order(CalicoApi::Calicoctl), "Namespace Role RoleBinding Installation");
}

/// The codes of all findings, where no refusal is waived.
pub(super) fn refusal(sketch: &Sketch, engine: Engine) -> Vec<&'static str> {
    let error = sketch.plan().unwrap().export(engine, tempfile::tempdir().unwrap()).unwrap_err();
    error.diagnostics().iter().map(|it| it.code()).collect()
}

#[test]
fn no_node_is_synced() {
    let node = json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": "w1", "labels": { "disk": "ssd" } } });
    let sketch = site(Operator::new(), CalicoApi::Native).with(own(name!("nodes"), json!([node])));
    for engine in [Engine::Kustomize, Engine::Helm] {
        let export = export(&sketch, engine);
        assert!(!order(&export).contains(&"Node".to_owned()));
        let patch: Value = serde_json::from_str(&export.text("nodes/w1.json")).unwrap();
        assert_eq!(patch, json!({ "metadata": { "labels": { "disk": "ssd", "rack": "a" } } }));
        assert!(
            refusal(&sketch, engine).contains(&"sync-leaves-nodes")
                && export.text("amend-nodes.sh").contains("patch node")
        );
    }
}

#[test]
fn what_holds_data_is_never_pruned() {
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": "things.example.com", "annotations": { "argocd.argoproj.io/sync-options": "Replace=true" } },
    });
    let sketch = site(SelfHosted::new(), CalicoApi::Native).with(own(name!("kustomization"), json!([definition])));
    let export = export(&sketch, Engine::Kustomize);
    let mut kept = Vec::new();
    for (path, object) in synced(export.directory.path(), "") {
        let (annotations, labels) = (&object["metadata"]["annotations"], &object["metadata"]["labels"]);
        let by_argo =
            annotations["argocd.argoproj.io/sync-options"].as_str().unwrap().contains("Prune=false,Delete=false");
        assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled", by_argo);
        assert_eq!(labels["calico-dsl/prunable"].is_null(), by_argo);
        kept.extend(by_argo.then(|| format!("{} in {path}", object["kind"].as_str().unwrap())));
    }
    assert_eq!(
        kept,
        ["IPPool in 2-settings/20-calico-pools.yaml", "CustomResourceDefinition in 5-own/own-kustomization.yaml"]
    );
    assert!(export.text("5-own/own-kustomization.yaml").contains("Replace=true"));
    assert!(export.text("0-definitions/kustomization.yaml").contains("Prune=false"));
}

#[test]
fn a_file_keeps_its_name_when_another_comes_before_it() {
    let map = |name: Name| {
        own(name.clone(), json!([{ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name } }]))
    };
    let base = site(Operator::new(), CalicoApi::Native);
    let Export { directory, .. } = export(&base.clone().with(map(name!("b"))), Engine::Kustomize);
    let plan = base.with(map(name!("a"))).with(map(name!("b"))).planned();
    assert_eq!(plan.export(Engine::Kustomize, &directory).unwrap().removed(), 0);
    assert_eq!(plan.export(Engine::Kustomize, &directory).unwrap().written(), 0);
}

#[test]
fn it_names_what_it_cannot_carry() {
    let sketch = Sketch::new("3.32")
        .with(Etcd::on([ip!("10.0.0.11")]).with_tls(tls()))
        .with(Bird::new())
        .with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))
        .with(Ipam::new().with_strict_affinity(true))
        .with(PolicyController::new())
        .role(parts![Containerd::new(), CalicoNode::new(), Cni::new(), Addons::new()], [host(1)]);
    let on_etcd = export(&sketch, Engine::Kustomize);
    let text = on_etcd.text("NOT-SYNCED.txt");
    for named in [
        "/etc/systemd/system/calico-node.service",
        "/opt/cni/bin/calico",
        "`calicoctl/20-calico-pools.yaml`",
        "calicoctl ipam configure --strictaffinity=true",
        "`kube-system/calico-etcd-secrets`, with `etcd-ca` from `/var/lib/etcd/ca.pem`",
    ] {
        assert!(text.contains(named), "{named}: {text}");
    }
    assert!(
        !text.contains("/etc/kubernetes/addons") && on_etcd.text("calicoctl/20-calico-pools.yaml").contains("IPPool")
    );
    let mut codes = refusal(&sketch, Engine::Kustomize);
    codes.dedup();
    assert_eq!(codes, ["sync-repository-unknown", "sync-leaves-hosts", "sync-leaves-resources", "sync-leaves-secrets"]);

    let mirror = Registry::new(endpoint!("mirror.example.com")).with_pull_secret(name!("login"));
    let operated = export(&site(Operator::new(), CalicoApi::Server).with(mirror), Engine::Kustomize);
    let text = operated.text("NOT-SYNCED.txt");
    assert!(text.contains("`calico-system/bgp`, with `rack`") && text.contains("`tigera-operator/login`"), "{text}");
    assert!(text.contains("tigera-operator.yaml` is to be sha256:f18e0737"), "{text}");
    assert!(["sync-download-unverified", "sync-resources-come-late"].iter().all(|it| operated.warnings().contains(it)));
}

#[test]
fn helm_s_values_hold_what_the_chart_makes() {
    let digest = checksum!("sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08");
    let mirror =
        Registry::new(endpoint!("mirror.example.com")).with_digest(image!("tigera/operator:v1.42.3"), digest.clone());
    let sketch = site(Operator::new().with_goldmane(true), CalicoApi::Server)
        .with(mirror)
        .with(Ebpf::new())
        .with(ApiServer::new(ip!("10.0.0.11")));
    let export = export(&sketch, Engine::Helm);
    let mut installation = crate::support::object(&sketch.planned(), "Installation", "default")["spec"].take();
    installation["enabled"] = json!(true);
    let expected = json!({
        "installation": installation,
        "apiServer": { "enabled": true },
        "goldmane": { "enabled": true },
        "whisker": { "enabled": false },
        "kubernetesServiceEndpoint": { "host": "10.0.0.11", "port": "6443" },
        "tigeraOperator": { "registry": "mirror.example.com", "image": "tigera/operator", "version": format!("v1.42.3@{digest}") },
    });
    assert_eq!(yaml(&export.directory.path().join("values.yaml")), [expected]);
    assert_eq!(order(&export).join(" "), "Namespace Role RoleBinding FelixConfiguration BGPPeer BGPConfiguration");
    assert!(!export.text("1-prerequisites/kustomization.yaml").contains("tigera-operator.yaml"));
}

#[test]
fn helm_s_values_hold_the_operator_s_own_pod() {
    let pod = PodSettings::new().with_env(var!("NO_PROXY"), "10.0.0.0/8").with_label(label!("team=net"));
    let sketch = site(Operator::new().with_own_pod(pod), CalicoApi::Server);
    let values = yaml(&export(&sketch, Engine::Helm).directory.path().join("values.yaml")).remove(0);
    assert_eq!([&values["podLabels"]["team"], &values["tigeraOperator"]["env"][0]["name"]], ["net", "NO_PROXY"]);
    let aliases = json!({ "template": { "spec": { "hostAliases": [{ "ip": "10.0.0.1", "hostnames": ["api"] }] } } });
    let patch = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "tigera-operator" }, "spec": aliases });
    assert_eq!(refusal(&sketch.with(Patch::new(patch).unwrap()), Engine::Helm), ["export-helm-lacks-value"]);
}

#[test]
fn helm_needs_the_operator() {
    let out = tempfile::tempdir().unwrap();
    let error = site(SelfHosted::new(), CalicoApi::Native).planned().export(Engine::Helm, &out).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "export-helm-needs-operator");
    assert_eq!(fs::read_dir(&out).unwrap().count(), 0);
}

#[test]
fn a_sync_is_refused_a_migration_like_any_export() {
    let Export { directory, .. } = export(&site(Operator::new(), CalicoApi::Server), Engine::Kustomize);
    let error =
        site(Operator::new(), CalicoApi::Calicoctl).planned().export(Engine::Kustomize, &directory).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "migration-api");
}

#[test]
fn a_first_boot_makes_further_pools_only_after_the_operator_s() {
    let applier = parts![Containerd::new(), Calicoctl::new(), Addons::new()];
    let sketch = site(Operator::new(), CalicoApi::Server)
        .with(LoadBalancerPool::new(cidr!("198.51.100.0/28")))
        .with(Registry::new(endpoint!("mirror.example.com")))
        .role(applier, [host(9).with_label(label!("rack=a"))]);
    let data = export(&sketch, Engine::CloudInit).text("w9.yaml");
    let place = |text: &str| data.rfind(text).unwrap_or_else(|| panic!("{text}"));
    let steps = [
        "mirror.example.com/tigera/operator:v1.42.3",
        "--filename=/etc/kubernetes/addons/31-calico-installation.yaml",
        "ippools.crd.projectcalico.org/pool-10-244-0-0-16",
        "--filename=/etc/kubernetes/addons/32-calico-later-pools.yaml",
    ];
    assert!(steps.map(place).is_sorted());
    assert_eq!(data.matches(steps[3]).count(), 1);
}
