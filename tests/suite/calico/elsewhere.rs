//! Calico as another tool has installed it.

use calico_dsl::calico::policy::{GlobalNetworkPolicy, labels};
use calico_dsl::live::Live;
use calico_dsl::output::Tree;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Part, Sketch, hosts, object, objects, parts};

pub fn theirs() -> IpPool<Ipip> {
    IpPool::new(cidr!("10.244.0.0/16"))
}

pub fn site(calico: InstalledElsewhere) -> Sketch {
    let parts = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(calico);
    parts.role(parts![Calicoctl::new(), Addons::new()], hosts(2))
}

fn usual() -> Sketch {
    site(InstalledElsewhere::new().with_pool(theirs()))
}

/// What `kubectl apply` of a manifest like upstream's leaves in a cluster.
pub fn installed() -> Vec<Value> {
    let plan = Sketch::hosted("3.32").with(Bird::new()).with(PolicyController::new()).with(theirs()).planned();
    objects(&plan).into_iter().filter(|it| it["kind"] != "Node").collect()
}

/// Plans that do not describe [`installed`], each with the words of its finding.
pub fn mistaken() -> Vec<(Sketch, &'static str)> {
    let described = || InstalledElsewhere::new().with_pool(theirs());
    let other = |release| Sketch::new(release).with(KubernetesDatastore::new()).with(described());
    let applier = |sketch: Sketch| sketch.role(parts![Calicoctl::new(), Addons::new()], hosts(2));
    vec![
        (applier(other("3.31").with(Bird::new())), "Calico's minor version: 3.32 in the cluster, 3.31 in the plan"),
        (applier(other("3.32").with(PolicyOnly::new())), "the backend: bird in the cluster"),
        (site(described().with_typha(true)), "Typha: absent in the cluster, present in the plan"),
        (site(described().with_controller(false)), "kube-controllers: present in the cluster"),
        (site(described().with_namespace(name!("calico"))), "`kube-system` in the cluster"),
        (
            site(InstalledElsewhere::by_operator().with_pool(theirs())),
            "the operator's pods in `calico-system` in the plan",
        ),
        (site(InstalledElsewhere::new()), "10.244.0.0/16 (ipip) in the cluster, none in the plan"),
        (usual().with(Nftables::new()), "the data plane: iptables in the cluster, nftables in the plan"),
        (
            site(described().with_felix(Felix::new().with_vxlan_port(8472))),
            "`VXLANPort`: unset from the installer, 8472",
        ),
    ]
}

fn live(objects: &[Value]) -> Live {
    let empty = json!({ "apiVersion": "projectcalico.org/v3", "kind": "FelixConfigurationList", "items": [] });
    Live::from_text("dump.json", &format!("{empty}{}", json!({ "apiVersion": "v1", "kind": "List", "items": objects })))
        .unwrap()
}

#[test]
fn the_plan_has_only_what_is_declared() {
    let peer = BgpPeer::router(name!("router"), ip!("10.0.1.254"), 65001).with_password(name!("bgp"), "router");
    let sketch = site(InstalledElsewhere::by_operator().with_pool(theirs()))
        .with(IpPool::<Ipip>::new(cidr!("10.245.0.0/16")))
        .with(Felix::new().with_usage_reporting_enabled(false))
        .with(peer);
    let plan = sketch.plan().unwrap();
    let kinds = Vec::from_iter(objects(&plan).iter().map(|it| it["kind"].as_str().unwrap().to_owned()));
    assert_eq!(kinds, ["Role", "RoleBinding", "IPPool", "FelixConfiguration", "BGPPeer"]);
    assert_eq!(objects(&plan)[0]["metadata"]["namespace"], "calico-system");
    assert_eq!(object(&plan, "FelixConfiguration", "default")["spec"], json!({ "usageReportingEnabled": false }));
    for engine in [Engine::Ansible, Engine::Salt, Engine::CloudInit, Engine::Ignition, Engine::Kustomize] {
        assert!(sketch.planned().export(engine, tempfile::tempdir().unwrap()).unwrap().written() > 0);
    }
}

#[test]
fn what_only_the_installer_can_change_is_refused() {
    let crds = KubernetesDatastore::new()
        .with_crds(url!("https://example.com/crds.yaml"), format!("sha256:{:064}", 1).parse().unwrap());
    Sketch::new("3.32")
        .with(crds)
        .with(Bird::new())
        .with(InstalledElsewhere::new())
        .refused(&["installer-owns-setting"]);
    let of_installer: [Part; 5] = [
        Typha::new().into(),
        LinkMtu::new(1400).into(),
        PolicyController::new().into(),
        MetricsServices::new().into(),
        Felix::new().with_health_port(9199).into(),
    ];
    of_installer.into_iter().for_each(|part| drop(usual().with(part).refused(&["installer-owns-setting"])));
    let port = || Felix::new().with_vxlan_port(8472);
    site(InstalledElsewhere::new().with_felix(port())).with(port()).refused(&["installer-owns-setting"]);
    usual()
        .role(parts![Containerd::new(), CalicoNode::new()], hosts(1))
        .refused(&["installer-beside-units", "node-runs-twice"]);
    let protection = HostProtection::administered_from([cidr!("192.0.2.0/28")]);
    site(InstalledElsewhere::new().with_controller(false)).with(protection).refused(&["installer-lacks-controller"]);
}

#[test]
fn the_checks_count_with_what_is_described() {
    usual().with(IpPool::<Ipip>::new(cidr!("10.244.128.0/17"))).refused(&["pool-overlap"]);
    let deny = GlobalNetworkPolicy::for_pods(name!("deny"), labels!("all()")).closing_egress();
    let without_hosts =
        Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(InstalledElsewhere::new());
    for sketch in [usual(), without_hosts] {
        assert!(sketch.with(deny.clone()).plan().unwrap_err().to_string().contains("DNS"));
    }
}

#[test]
fn a_dump_must_bear_the_description_out() {
    let dump = live(&installed());
    usual().planned().check_against(&dump).unwrap();
    for (sketch, words) in mistaken() {
        let error = sketch.planned().check_against(&dump).unwrap_err().to_string();
        assert!(error.contains("error[installation-differs]") && error.contains(words), "{words}: {error}");
    }
}

#[test]
fn an_installer_s_variable_must_not_defeat_a_setting() {
    let mut all = installed();
    let node = all.iter_mut().find(|it| it["kind"] == "DaemonSet").unwrap();
    let variables = node["spec"]["template"]["spec"]["containers"][0]["env"].as_array_mut().unwrap();
    variables.push(json!({ "name": "FELIX_USAGEREPORTINGENABLED", "value": "true" }));
    let plan = usual().with(Felix::new().with_usage_reporting_enabled(false)).planned();
    let error = plan.check_against(&live(&all)).unwrap_err().to_string();
    assert!(error.contains("`UsageReportingEnabled`: true from the installer, false in the plan"), "{error}");
}

#[test]
fn an_installation_changes_hands_only_by_a_migration() {
    let hosted = Sketch::hosted("3.32").with(Bird::new()).with(PolicyController::new()).with(theirs()).planned();
    let (beside, out) = (site(InstalledElsewhere::new()).with(theirs()).planned(), tempfile::tempdir().unwrap());
    hosted.write(&out).unwrap();
    let codes = |tree: Tree, plan| Vec::from_iter(tree.diff(plan).unwrap().migrations().iter().map(|it| it.code()));
    assert!(codes(Tree::new(&out), &beside).contains(&"migration-hand-over"));

    let mut all = installed();
    let fresh = |all: &[Value]| Tree::new(out.path().join("none")).with_live(live(all));
    assert_eq!(codes(fresh(&all), &hosted), [""; 0]);
    let node = all.iter_mut().find(|it| it["kind"] == "DaemonSet").unwrap();
    node["metadata"]["labels"]["k0s.k0sproject.io/stack"] = json!("calico");
    assert_eq!(codes(fresh(&all), &hosted), ["migration-hand-over"]);
    assert_eq!(codes(fresh(&all), &beside), [""; 0]);
}
