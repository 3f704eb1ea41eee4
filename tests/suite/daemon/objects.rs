//! The user's own Kubernetes objects, typed and raw.

use calico_dsl::Error;
use calico_dsl::format::Data;
use calico_dsl::format::container::{Container, Port};
use calico_dsl::format::kubernetes::Workload;
use calico_dsl::model::{Document, File};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{NOTHING, plan, plan_part, refused};
use crate::support::{Custom, object};

#[derive(Component)]
struct Both<A, B> {
    first: A,
    second: B,
}

fn web() -> Workload {
    Workload::deployment(
        name!("shop"),
        Container::new(name!("web"), image!("nginx:1.29")).with_port(Port::tcp(8080)),
        2,
    )
}

fn raw(value: Value) -> Result<Plan, Error> {
    plan_part(Manifest::new(name!("own"), [Object::new(value).unwrap()]))
}

fn service(kind: &str, name: &str, port: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name }, "spec": { "ports": [{ "port": port }] } })
}

fn misspelt_pod() -> Value {
    let spec = json!({ "hostnetwork": true, "containers": [{ "name": "vip", "image": "example/vip:1" }] });
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "vip" }, "spec": spec })
}

#[test]
fn typed_kinds_are_fields_of_a_cluster() {
    let settings = ConfigMap::new(name!("shop"), name!("web")).with_entry("empty", "");
    let service = web().service().load_balanced(Some(ip!("192.0.2.1")));
    let (first, second) =
        (Both { first: Namespace::new(name!("shop")), second: settings }, Both { first: web(), second: service });
    let plan = plan_part(Both { first, second }).unwrap();
    let files: Vec<_> = plan.manifests().iter().map(Manifest::file_name).collect();
    assert_eq!(
        files,
        [
            "50-namespace-shop.yaml",
            "51-configmap-shop-web.yaml",
            "52-deployment-shop-web.yaml",
            "53-service-shop-web.yaml"
        ]
    );
    let ports = json!([{ "name": "tcp-8080", "port": 8080, "protocol": "TCP", "targetPort": 8080 }]);
    assert_eq!(
        object(&plan, "Service", "web")["spec"],
        json!({ "type": "LoadBalancer", "loadBalancerIP": "192.0.2.1", "selector": { "k8s-app": "web" }, "ports": ports })
    );
    assert_eq!(object(&plan, "ConfigMap", "web")["data"], json!({ "empty": "" }));
    assert_eq!(plan.warnings(), []);
}

#[test]
fn a_slip_in_an_object_is_found_without_a_server() {
    let in_core = json!({ "apiVersion": "v1", "kind": "Deployment", "metadata": { "name": "web" } });
    for (value, advice) in [
        (service("Servce", "web", json!(80)), "write `Service`"),
        (service("Service", "Web_Svc", json!(80)), "lower case"),
        (service("Service", "web", json!("eighty")), "no number from 1 to 65535"),
        (misspelt_pod(), "write `hostNetwork`"),
        (in_core, "the group `apps`"),
    ] {
        let error = refused(raw(value), "bad-object");
        assert!(error.contains(advice), "{error}");
    }
    raw(service("Service", "web", json!(80))).unwrap();
    raw(json!({ "apiVersion": "example.com/v1", "kind": "Servce", "metadata": { "name": "web" } })).unwrap();
    raw(json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": { "name": "a:B" } }))
        .unwrap();

    refused(plan_part(ConfigMap::new(name!("shop"), name!("web")).with_entry("a/b", "")), "bad-object");
    refused(plan_part(Service::new(name!("shop"), name!("web"), label!("app=web"))), "bad-object");
    refused(plan_part(web().service().with_port_to(Port::tcp(8080), 80)), "bad-object");
    let patch = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" },
        "spec": { "template": { "spec": { "hostPid": true } } } });
    let patched = refused(plan_part(Both { first: web(), second: Patch::new(patch).unwrap() }), "bad-object");
    assert!(patched.contains("`Plain.part.second`") && patched.contains("write `hostPID`"), "{patched}");
}

#[test]
fn a_static_pod_is_checked_in_any_form() {
    const PATH: AbsolutePath = path!("/etc/kubernetes/manifests/vip.yaml");
    let as_data = Custom(|it| it.add_file(File::new(PATH, Document::Yaml(Data::new(misspelt_pod()).unwrap()))));
    let as_text = Custom(|it| it.add_file(File::new(PATH, Document::Text(misspelt_pod().to_string()))));
    for pod in [as_data, as_text] {
        assert!(refused(plan(NOTHING, pod), "bad-object").contains("write `hostNetwork`"));
    }
}

#[test]
fn a_service_selects_planned_pods() {
    let selecting = |namespace, label| Service::new(namespace, name!("web"), label).with_port(Port::tcp(8080));
    let beside_web = |service| plan_part(Both { first: web(), second: service });
    refused(beside_web(selecting(name!("shop"), label!("app=web"))), "service-selects-nothing");
    let elsewhere = beside_web(selecting(name!("shops"), label!("k8s-app=web"))).unwrap();
    assert_eq!(elsewhere.warnings()[0].code(), "service-without-workload");
}

#[test]
fn a_namespace_comes_before_what_is_in_it() {
    refused(plan_part(Both { first: web(), second: Namespace::new(name!("shop")) }), "namespace-after-its-objects");
}
