//! The rules that are refused by default, and a way to plan a cluster that breaks them.

use calico_dsl::__private::{ClusterAttribute, Parts, completed};
use calico_dsl::prelude::*;
use calico_dsl::rule::Severity;

use crate::support::{Sketch, object};

#[rustfmt::skip]
const REFUSALS: &[&str] = &[
    "admin-policy-not-enforced", "backend-unpublished", "bgp-across-subnets", "bgp-filter-missing",
    "bgp-filter-rejects-pool", "bgp-filter-rejects-services", "bgp-filter-skips-communities", "bgp-no-relay",
    "bgp-own-as-in-path", "bgp-peers-share-address", "bgp-session-never-up", "bgp-setting-ineffective",
    "bgp-unreachable-unless-labelled", "calico-api-server-not-installed", "cni-file-shadows-calico", "cni-plugin-twice",
    "cni-policy-wait-blind", "cni-without-node", "crds-need-feature-gate", "daemon-cannot-write",
    "daemon-capabilities-lost", "daemon-limit-misses", "daemon-low-port",
    "default-pool-misplaced", "detection-covers-pool",
    "detection-misses-address", "drift-unplanned", "ebpf-api-server-is-service", "ebpf-fights-kube-proxy",
    "ebpf-interface-unseen", "ebpf-settings-disagree", "export-no-addons-host", "export-read-only-usr",
    "export-skips-manifest", "felix-address-of-one-host", "felix-variable-unmanaged", "flow-in-doubt",
    "host-address-local", "host-address-reserved", "host-at-router-address", "host-endpoint-template-idle",
    "host-local-on-etcd", "host-without-pool", "host-without-tunnel-address", "image-of-other-line", "ipam-leak",
    "ipam-no-free-block", "ipam-unused", "kube-proxy-absent", "kube-proxy-mismatch", "kubelet-no-dns",
    "kubelet-no-network", "kubelet-unknown-gate", "kubelet-without-cni", "libnetwork-not-in-image",
    "lifeline-cut-untyped", "lifeline-dns-labels", "live-other-address", "load-balancer-unadvertised",
    "manifest-internal-group", "metrics-none-served", "mount-misspelt", "mtu-unknown", "namespace-after-its-objects",
    "node-unplanned", "operator-awaits-pools", "operator-other-version", "patch-unchecked", "pod-range-without-pool",
    "policy-failsafe-overrides", "policy-not-enforced", "policy-peer-unknown", "policy-rule-dead",
    "policy-source-translated", "policy-unknown-name", "pool-advertised-for-services", "pool-all-reserved",
    "pool-disabled-tunnel", "pool-not-exported", "port-clash-with-pod", "protection-ssh-open", "protection-without-ssh",
    "pull-secret-missing", "rack-mismatch", "range-holds-address", "resource-unknown-kind", "resource-unlisted",
    "service-selects-nothing", "static-pod-reference", "sync-cuts-itself", "sync-leaves-nodes", "sync-leaves-resources",
    "sync-leaves-secrets", "sync-policy-refused", "unit-directive-unknown", "unit-misspelt", "update-all-at-once",
    "upgrade-controller-log-level", "upgrade-faulty-patch", "upgrade-kubernetes-1-24", "upgrade-policy-limits",
    "variable-defeats-plan", "version-differs",
];

/// The cluster as if its attribute waived them all.
pub struct Waiving<C>(pub C);

impl<C: Cluster> Cluster for Waiving<C> {
    const __ATTRIBUTE: ClusterAttribute = completed(Some(C::__ATTRIBUTE), "suite::Any", REFUSALS);

    fn __collect<'a>(&'a self, parts: &mut Parts<'a>) {
        self.0.__collect(parts);
    }
}

#[test]
fn no_rule_changes_its_level_unnoticed() {
    let rules = calico_dsl::catalogue::rules().into_iter().filter(|rule| rule.severity() == Severity::Refusal);
    assert_eq!(rules.map(|rule| rule.code()).collect::<Vec<_>>(), REFUSALS);
}

#[test]
fn a_waiver_cannot_name_an_error_or_a_migration() {
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3", waive = ["object-too-large", "migration-tunnel", "kubelet-no-dns"])]
    struct Site {}
    let error = Site {}.plan().unwrap_err();
    let found = Vec::from_iter(error.diagnostics().iter().map(|it| (it.code(), it.detail())));
    assert_eq!(found, [("waiver-of-error", "`object-too-large`"), ("waiver-of-error", "`migration-tunnel`")]);
}

#[test]
fn a_waived_refusal_costs_no_patch() {
    let patch = serde_json::json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": "calico-node" }, "spec": { "minReadySeconds": 7 } });
    let sketch = Sketch::hosted("3.32").with(Bird::new()).with(KubeProxy::Absent).with(Patch::new(patch).unwrap());
    sketch.refused(&["kube-proxy-absent"]);
    assert_eq!(object(&sketch.planned(), "DaemonSet", "calico-node")["spec"]["minReadySeconds"], 7);
}
