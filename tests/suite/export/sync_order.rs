//! The order of a sync under Flux, Argo CD and kubectl. The lab gives the same exports to the real ones.

use std::time::Duration;

use calico_dsl::calico::policy::{GlobalNetworkPolicy, Peer, Rule, Tier, labels};
use calico_dsl::live::Live;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::support::Export;
use super::sync::{export, refusal, synced, yaml};
use crate::support::Sketch;

fn git(url: &str) -> GitRepository {
    GitRepository::new(url, path!("/prod/calico"))
}

fn bare(release: &'static str) -> Sketch {
    let parts = Sketch::new(release).with(KubernetesDatastore::new()).with(VxlanBackend::new()).with(CalicoApi::Server);
    parts.with(Operator::new()).with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")))
}

fn site() -> Sketch {
    bare("3.32").with(git("git@git.example.com:ops/clusters.git"))
}

/// A default deny, whose name sorts first, and a tier before it that allows DNS.
fn closed(sketch: Sketch, namespaces: &str) -> Sketch {
    let tier = Tier::new(name!("platform"), 100).with_pass(true);
    let policy =
        |name| GlobalNetworkPolicy::for_pods(name, labels!("all()")).in_namespaces(namespaces.parse().unwrap());
    let dns = Peer::selected(labels!("k8s-app == 'kube-dns'")).in_namespace(name!("kube-system"));
    let allow = policy(name!("dns")).in_tier(&tier).with_egress(Rule::allow().udp(53).to(dns.clone()));
    sketch.with(policy(name!("a-deny")).closing_egress()).with(allow.with_egress(Rule::allow().tcp(53).to(dns)))
}

const SHOP: &str = "projectcalico.org/name == 'shop'";

#[test]
fn the_tier_and_what_allows_come_before_a_deny_and_go_after_it() {
    let Export { directory, .. } = export(&closed(site(), SHOP), Engine::Kustomize);
    let mut policy = synced(directory.path(), "");
    policy.retain(|(_, it)| ["Tier", "GlobalNetworkPolicy"].contains(&it["kind"].as_str().unwrap()));
    let all = |pointer: &str| Value::from_iter(policy.iter().map(|(_, it)| it.pointer(pointer).cloned()));
    assert_eq!(all("/metadata/name"), json!(["platform", "platform.dns", "a-deny"]));
    assert_eq!(all("/metadata/annotations/calico-dsl~1stage"), json!(["named", "allowing", null]));
    let of_argo = |key: &str| {
        serde_json::from_value::<Vec<String>>(all(&format!("/metadata/annotations/argocd.argoproj.io~1{key}"))).unwrap()
    };
    assert!(of_argo("sync-wave").is_sorted_by(|one, next| one < next));
    assert_eq!(Vec::from_iter(of_argo("sync-options").iter().map(|it| it.contains("PruneLast"))), [true, true, false]);

    let chain = yaml(&directory.path().join("flux.yaml"));
    let names =
        Vec::from_iter(chain.iter().map(|it| it["metadata"]["name"].as_str().unwrap().trim_start_matches("calico-")));
    let expected =
        "definitions prerequisites settings installation named allowing resources own prune-allowing prune-named";
    assert_eq!(names.join(" "), expected);
    for (before, link) in chain.iter().zip(&chain[1..]) {
        assert_eq!(link["spec"]["dependsOn"][0]["name"], before["metadata"]["name"]);
        let folder = link["spec"]["path"].as_str().unwrap().strip_prefix("./prod/calico/").unwrap();
        assert!(directory.path().join(folder).join("kustomization.yaml").is_file());
    }
    assert_eq!(chain[3]["spec"]["healthChecks"][0]["name"], "v3.projectcalico.org");
    assert_eq!(yaml(&directory.path().join("argocd.yaml"))[0]["spec"]["source"]["path"], "prod/calico");
}

#[test]
fn argo_cd_makes_one_tier_at_a_time() {
    let all = synced(
        export(&closed(site(), SHOP).with(Tier::new(name!("other"), 200)), Engine::Kustomize).directory.path(),
        "",
    );
    let tiers = all.iter().filter(|(_, it)| it["kind"] == "Tier");
    let waves = Vec::from_iter(tiers.map(|(_, it)| &it["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"]));
    assert_eq!(waves, ["4000", "4001"]);
}

#[test]
fn a_cluster_that_is_only_synced_hears_nothing_of_hosts() {
    let report = site().plan().unwrap().export(Engine::Kustomize, tempfile::tempdir().unwrap()).unwrap();
    assert!(report.warnings().iter().all(|it| it.code() == "sync-download-unverified"), "{report:?}");
}

#[test]
fn a_sync_that_could_not_go_on_is_refused() {
    let all_but_system = "projectcalico.org/name not in {'kube-system', 'calico-system'}";
    assert!(refusal(&closed(site(), all_but_system), Engine::Kustomize).contains(&"sync-cuts-itself"));
    assert!(refusal(&closed(bare("3.32.0"), SHOP), Engine::Kustomize).contains(&"sync-policy-refused"));
}

#[test]
fn no_login_is_written() {
    for url in ["https://token@git.example.com/a.git", "ssh://git:secret@git.example.com/a.git"] {
        let message = bare("3.32").with(git(url)).refused(&["repository-login"]);
        assert!(!message.contains("git.example.com"), "{message}");
    }
    bare("3.32").with(git("ssh://git@git.example.com/a.git")).plan().unwrap();
}

#[test]
fn what_a_sync_and_the_api_server_add_is_no_drift() {
    let shop = Object::new(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } })).unwrap();
    let sketch = closed(site(), SHOP).with(Manifest::new(name!("shop"), [shop]));
    let mut all =
        Vec::from_iter(synced(export(&sketch, Engine::Kustomize).directory.path(), "").into_iter().map(|it| it.1));
    for object in &mut all {
        object["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
            object.to_string().into();
        if object["kind"] == "Namespace" {
            object["metadata"]["labels"]["kubernetes.io/metadata.name"] = json!("shop");
        }
        object["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"] = json!("calico-resources");
        if object["metadata"]["name"] == "a-deny" {
            (object["spec"]["tier"], object["metadata"]["labels"]["projectcalico.org/tier"]) =
                (json!("default"), json!("default"));
        }
    }
    let drifts = |all: &[Value]| {
        let live =
            Live::from_text("dump.json", &json!({ "apiVersion": "v1", "kind": "List", "items": all }).to_string());
        sketch.planned().status(&live.unwrap()).findings().iter().filter(|it| it.code() == "drift-field").count()
    };
    assert_eq!(drifts(&all), 0);
    all.iter_mut().find(|it| it["kind"] == "Tier").unwrap()["spec"]["order"] = json!(7);
    assert_eq!(drifts(&all), 1);
}

#[test]
fn resources_are_spelt_as_calico_s_api_server_returns_them() {
    let felix = Felix::new()
        .with_route_refresh_interval(Duration::from_secs(90))
        .with_netlink_timeout(Duration::from_millis(1100))
        .with_bpf_kube_proxy_min_sync_period(Duration::from_millis(75))
        .with_ipsets_refresh_interval(Duration::from_secs(7200))
        .with_usage_reporting_enabled(false);
    let sketch =
        site().with(felix).with(IpPool::<Vxlan>::new(cidr!("10.9.0.0/16")).outside_pod_range().with_nat(false));
    let all = synced(export(&sketch, Engine::Kustomize).directory.path(), "");
    let spec = |kind| all.iter().find(|(_, it)| it["kind"] == kind).unwrap().1["spec"].clone();
    let expected = json!({
        "routeRefreshInterval": "1m30s", "netlinkTimeout": "1.1s", "bpfKubeProxyMinSyncPeriod": "75ms",
        "ipsetsRefreshInterval": "2h0m0s", "usageReportingEnabled": false,
    });
    assert_eq!((spec("FelixConfiguration"), &spec("IPPool")["natOutgoing"]), (expected, &Value::Null));
}
