//! The service accounts and rights of calico-node and the CNI plugin, whether they run in pods or on hosts.

use super::network::Network;
use super::order::{NAMESPACE, Step};
use super::release::Feature;
use super::{Cni, SelfHosted, Typha, bgp};
use crate::format::kubernetes::rbac::{self, Grant};
use crate::model::ClusterContext;

pub(super) fn plan(context: &mut ClusterContext<'_>, network: &Network) {
    if !network.has(Feature::Current) {
        return;
    }
    let (world, kubernetes) = (context.world(), context.kubernetes_version());
    let (grants, datastore) = (network.release.line.grants, usize::from(network.is_on_kubernetes));
    let is_self_hosted = world.get::<SelfHosted>().is_some();
    let has_typha = world.get::<Typha>().is_some();
    if is_self_hosted || has_typha || (network.has_units && network.nodes_reach_api()) {
        let mut rights = grants.node[datastore].concat();
        // Calico 3.30 finds Typha by this, which upstream grants only on the Kubernetes datastore.
        rights.extend((has_typha && !network.is_on_kubernetes).then_some(Grant::new("core", "endpoints", "get")));
        let mut objects = rbac::account("calico-node", &NAMESPACE, &rights, kubernetes);
        let secrets = bgp::password_secrets(world);
        if !secrets.is_empty() {
            objects.extend(rbac::secret_reader("calico-bgp-passwords", "calico-node", &NAMESPACE, &secrets));
        }
        // Without it the garbage collector cannot look at tiers once Calico's API server is installed.
        let tiers = [Grant::new("projectcalico.org", "tiers", "get")];
        objects.extend(rbac::user("calico-tier-getter", "system:kube-controller-manager", &tiers, kubernetes));
        context.add_manifest(Step::NodeAccess.manifest(objects));
    }
    // With policy or without, the plugin loads its kubeconfig, and from 3.31 its IPAM reads the pod's namespace.
    if is_self_hosted || world.in_roles::<Cni>().next().is_some() {
        let objects = rbac::account("calico-cni-plugin", &NAMESPACE, &grants.plugin[datastore].concat(), kubernetes);
        context.add_manifest(Step::PluginAccess.manifest(objects));
    }
}
