//! A kind that calico-dsl has no type for, written with k8s-openapi's: an Ingress in front of a typed Service.
//!
//! `cargo run --package calico-dsl-examples --example other_kinds` prints the manifests.

use calico_dsl::Error;
use calico_dsl::format::container::{Container, Port};
use calico_dsl::format::kubernetes::Workload;
use calico_dsl::prelude::*;
use k8s_openapi::api::networking::v1::{
    Ingress, IngressBackend, IngressServiceBackend, IngressSpec, ServiceBackendPort,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

const SHOP: Name = name!("shop");
const WEB: Name = name!("web");
const PORT: u16 = 8080;

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Shop {
    namespace: Namespace,
    web: Workload,
    service: Service,
    ingress: Manifest,
}

fn ingress() -> Ingress {
    let port = ServiceBackendPort { number: Some(PORT.into()), name: None };
    let service = IngressServiceBackend { name: WEB.to_string(), port: Some(port) };
    let backend = IngressBackend { service: Some(service), resource: None };
    Ingress {
        metadata: ObjectMeta { name: Some(WEB.to_string()), namespace: Some(SHOP.to_string()), ..Default::default() },
        spec: Some(IngressSpec { default_backend: Some(backend), ..Default::default() }),
        status: None,
    }
}

fn plan() -> Result<Plan, Error> {
    let container = Container::new(WEB, image!("nginxinc/nginx-unprivileged:1.29")).with_port(Port::tcp(PORT));
    let web = Workload::deployment(SHOP, container, 2);
    let ingress = Manifest::new(name!("ingress"), [Object::new(ingress())?]);
    Shop { namespace: Namespace::new(SHOP), service: web.service(), web, ingress }.plan()
}

fn main() -> Result<(), Error> {
    for manifest in plan()?.manifests() {
        println!("---\n{}", manifest.render()?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
    use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Service, ServiceAccount};
    use k8s_openapi::api::policy::v1::PodDisruptionBudget;
    use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    use super::{Ingress, Manifest, Object, ingress, plan};

    #[test]
    fn a_value_of_k8s_openapi_is_planned_unchanged() {
        let plan = plan().unwrap();
        let planned = &plan.manifests().last().unwrap().objects()[0];
        assert_eq!(planned.data().get::<Ingress>(""), Some(ingress()));
        assert_eq!(plan.warnings(), []);
    }

    /// k8s-openapi drops a field that it does not know, so a misspelt one does not come back.
    #[test]
    fn our_typed_kinds_have_only_fields_that_k8s_openapi_knows() {
        fn through<T: Serialize + DeserializeOwned>(object: &Object) -> Option<Value> {
            serde_json::to_value(object.data().get::<T>("")?).ok()
        }
        let current = calico_dsl_examples::ALL.iter().filter(|it| ["self-hosted", "load-balancer"].contains(&it.name));
        let plans: Vec<_> = current.map(|example| example.plan(None).unwrap()).chain([plan().unwrap()]).collect();
        let mut kinds = std::collections::BTreeSet::new();
        for object in plans.iter().flat_map(|plan| plan.manifests()).flat_map(Manifest::objects) {
            let read_back = match object.kind() {
                "ClusterRole" => through::<ClusterRole>(object),
                "ClusterRoleBinding" => through::<ClusterRoleBinding>(object),
                "ConfigMap" => through::<ConfigMap>(object),
                "DaemonSet" => through::<DaemonSet>(object),
                "Deployment" => through::<Deployment>(object),
                "Namespace" => through::<Namespace>(object),
                "PodDisruptionBudget" => through::<PodDisruptionBudget>(object),
                "Service" => through::<Service>(object),
                "ServiceAccount" => through::<ServiceAccount>(object),
                _ => continue,
            };
            assert_eq!(read_back, object.data().get(""), "{} {}", object.kind(), object.name());
            kinds.insert(object.kind());
        }
        assert_eq!(kinds.len(), 9, "{kinds:?}");
    }
}
