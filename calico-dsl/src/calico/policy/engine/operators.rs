//! The policies that the operator makes for its own pods, from Calico 3.32 on and wherever Calico's API is served.
//!
//! The facts are those of tigera/operator v1.42: `pkg/render/tiers`, and each component's file in `pkg/render`.

use serde_json::{Value, json};

use super::objects::{Author, PolicyObjects};
use super::ruleset::{DNS, Platform};
use crate::calico::common::claims::UsesOperator;
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::dataplane::ApiServer;
use crate::calico::datastore::CalicoApi;
use crate::calico::kinds::API_VERSION;
use crate::calico::release::Feature;
use crate::format::kubernetes::Object;
use crate::model::plan::ClusterView;

/// The name of their tier, and of the namespace of most.
pub(crate) const TIER: &str = "calico-system";

const DNS_PODS: &str = "k8s-app in {'kube-dns', 'coredns'}";

/// Adds them, unless a dump has brought the real ones.
pub(super) fn add(cluster: &ClusterView, platform: &Platform, objects: &mut PolicyObjects) {
    let is_made = cluster.get::<UsesOperator>().is_some()
        && Feature::CLUSTER_POLICIES.is_in(platform.version)
        && CalicoApi::of(cluster) != CalicoApi::Calicoctl;
    if !is_made || objects.get("Tier", "", TIER).is_some() {
        return;
    }
    let allow = |protocol: &str, destination: Value| json!({ "action": "Allow", "protocol": protocol, "destination": destination });
    let ports = |ports: &[u16]| allow("TCP", json!({ "ports": ports }));
    let dns = allow(
        "UDP",
        json!({ "namespaceSelector": "projectcalico.org/name == 'kube-system'", "selector": DNS_PODS, "ports": [53] }),
    );
    let api = allow("TCP", json!({ "services": { "namespace": "default", "name": "kubernetes" } }));
    let api_ports = Vec::from_iter([443, 6443, 12388].into_iter().chain(cluster.get().map(ApiServer::port)));
    let from_own = json!({ "action": "Allow", "source": { "namespaceSelector": format!("projectcalico.org/name == '{OPERATED_NAMESPACE}'") } });
    let (pass, app) = (json!({ "action": "Pass" }), |name: &str| format!("k8s-app == '{name}'"));
    let to_goldmane = allow("TCP", json!({ "selector": app("goldmane"), "ports": [7443] }));
    // Each has a name, an order, a selector, and its rules for ingress and for egress.
    let policies = [
        ("cluster-dns", Some(1), DNS_PODS.to_owned(), json!([from_own, pass]), json!([{ "action": "Allow" }])),
        ("kube-controller-access", Some(1), app("calico-kube-controllers"), json!([]), json!([dns, ports(&api_ports)])),
        (
            "apiserver-access",
            Some(1),
            app("calico-apiserver"),
            json!([ports(&[443, 5443, 8080, 10443])]),
            json!([dns, api, pass]),
        ),
        ("goldmane", Some(1), app("goldmane"), json!([ports(&[7443])]), json!([dns, api])),
        ("whisker", None, app("whisker"), json!([]), json!([to_goldmane, dns])),
        ("default-deny", None, "k8s-app != 'calico-apiserver'".to_owned(), json!([]), json!([])),
    ];
    let mut add = |kind, metadata: Value, spec: Value| {
        let object = json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec });
        objects.add(&Object::from_json(object), Author::Cluster);
    };
    add("Tier", json!({ "name": TIER }), json!({ "order": 100 }));
    for (name, order, selector, ingress, egress) in policies {
        let metadata =
            json!({ "name": format!("{TIER}.{name}"), "namespace": if name == "cluster-dns" { DNS.0 } else { TIER } });
        let types = ["Ingress", "Egress"];
        add(
            "NetworkPolicy",
            metadata,
            json!({ "tier": TIER, "order": order, "selector": selector, "types": types, "ingress": ingress, "egress": egress }),
        );
    }
}
