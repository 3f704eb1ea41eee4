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
    if is_self_hosted || world.get::<Typha>().is_some() || (network.has_units && network.is_on_kubernetes) {
        let mut objects = rbac::account("calico-node", &NAMESPACE, &grants.node[datastore].concat(), kubernetes);
        let secrets = bgp::password_secrets(world);
        if !secrets.is_empty() {
            objects.extend(rbac::secret_reader("calico-bgp-passwords", "calico-node", &NAMESPACE, &secrets));
        }
        // Without it the garbage collector cannot look at tiers once Calico's API server is installed.
        let tiers = [Grant::new("projectcalico.org", "tiers", "get")];
        objects.extend(rbac::user("calico-tier-getter", "system:kube-controller-manager", &tiers, kubernetes));
        context.add_manifest(Step::NodeAccess.manifest(objects));
    }
    if is_self_hosted || (network.enforces_policy && world.in_roles::<Cni>().next().is_some()) {
        let objects = rbac::account("calico-cni-plugin", &NAMESPACE, &grants.plugin[datastore].concat(), kubernetes);
        context.add_manifest(Step::PluginAccess.manifest(objects));
    }
}
