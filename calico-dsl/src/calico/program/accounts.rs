//! The service accounts and rights of calico-node and the CNI plugin, whether they run in pods or on hosts.

use std::collections::BTreeSet;

use crate::calico::common::claims::{
    InstallsPlugin, ReadsSecret, RunsElsewhere, RunsNodePods, RunsNodeUnit, UsesOperator,
};
use crate::calico::common::order::{NAMESPACE, OPERATED_NAMESPACE, Slot, node_namespace, privileged_namespace};
use crate::calico::datastore::Datastore;
use crate::calico::program::typha::Typha;
use crate::calico::release::{Feature, Release, grants};
use crate::format::kubernetes::Object;
use crate::format::kubernetes::rbac::{self, Grant};
use crate::model::ClusterContext;
use crate::model::plan::ClusterView;

pub(crate) fn add_accounts(context: &mut ClusterContext<'_>) {
    let (cluster, kubernetes) = (context.cluster(), context.kubernetes_version());
    let Some(release) = cluster.get::<Release>() else { return };
    // Earlier releases run calico-node and the plugin with the host's own credentials.
    if !release.has(Feature::TOKEN_RENEWAL) {
        return;
    }
    if RunsElsewhere::is_so(cluster) {
        return context.add_manifest(Slot::NodeAccess.manifest(password_rights(cluster)));
    }
    if cluster.get::<UsesOperator>().is_some() {
        // The operator grants all else, and makes its namespace only after this is applied.
        let objects = password_rights(cluster);
        let namespace = (!objects.is_empty()).then(|| privileged_namespace(&OPERATED_NAMESPACE));
        context.add_manifest(Slot::Namespace.manifest(namespace));
        return context.add_manifest(Slot::NodeAccess.manifest(objects));
    }
    let is_on_kubernetes = cluster.get().is_some_and(Datastore::is_kubernetes);
    let (has_pods, has_typha) = (cluster.get::<RunsNodePods>().is_some(), cluster.get::<Typha>().is_some());
    // With policy or without, the plugin loads its kubeconfig, and from 3.31 its IPAM reads the pod's namespace.
    let has_plugin = has_pods || cluster.in_roles::<InstallsPlugin>().next().is_some();
    let serves_plugin = has_plugin && !release.has(Feature::CNI_ACCOUNT);
    let has_api_unit = cluster.in_roles::<RunsNodeUnit>().any(|unit| is_on_kubernetes || unit.has_kubeconfig);
    if has_pods || has_typha || serves_plugin || has_api_unit {
        let mut rights = grants::node(release, is_on_kubernetes);
        // Up to Calico 3.30 Typha is found by this, which upstream grants only on the Kubernetes datastore.
        rights.extend((has_typha && !is_on_kubernetes).then(|| Grant::new(Grant::CORE, &["endpoints"], &["get"])));
        let mut objects = rbac::account("calico-node", &NAMESPACE, &rights, kubernetes);
        objects.extend(password_rights(cluster));
        if release.has(Feature::TIER_GETTER) {
            // Without it the garbage collector cannot look at tiers once Calico's API server is installed.
            let tiers = [Grant::new(&["projectcalico.org"], &["tiers"], &["get"])];
            objects.extend(rbac::user("calico-tier-getter", "system:kube-controller-manager", &tiers, kubernetes));
        }
        context.add_manifest(Slot::NodeAccess.manifest(objects));
    }
    if has_plugin && release.has(Feature::CNI_ACCOUNT) {
        let objects =
            rbac::account("calico-cni-plugin", &NAMESPACE, &grants::plugin(release, is_on_kubernetes), kubernetes);
        context.add_manifest(Slot::PluginAccess.manifest(objects));
    }
}

/// Lets calico-node read the Secrets that hold BGP passwords.
fn password_rights(cluster: &ClusterView) -> Vec<Object> {
    let secrets = Vec::from_iter(cluster.all().map(|ReadsSecret(secret)| secret).collect::<BTreeSet<_>>());
    if secrets.is_empty() {
        return Vec::new();
    }
    rbac::secret_reader("calico-bgp-passwords", "calico-node", &node_namespace(cluster), &secrets).into()
}
