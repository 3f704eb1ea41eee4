//! The kubeconfigs that a roll-out provides, and the rights with which hosts fetch their tokens.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use crate::calico::common::claims::UsesKubeconfig;
use crate::calico::common::order::{NAMESPACE, Slot};
use crate::calico::datastore::Datastore;
use crate::calico::program::cni::default_kubeconfig;
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::{Object, rbac};
use crate::model::plan::ClusterView;
use crate::model::{Addons, ClusterContext};
use crate::value::AbsolutePath;

/// The account as which kubelets fetch tokens. It gets none of its own, so a node keeps nothing once it has been removed.
const OF_KUBELETS: &str = "calico-credentials";
/// The account of hosts outside Kubernetes. It renews its own token, and only an administrator can hand out the first.
const OF_OTHERS: &str = "calico-identity";

/// A kubeconfig that the roll-out provides, unless the user has put one there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Credential {
    pub account: &'static str,
    pub kubeconfig: AbsolutePath,
}

/// What the roll-out provides for that claim. `None` if the user does, or nothing is needed.
pub(super) fn provided(cluster: &ClusterView, claim: &UsesKubeconfig) -> Option<Credential> {
    // Earlier releases have no accounts for these programs.
    let release = cluster.get::<Release>().filter(|release| release.has(Feature::TOKEN_RENEWAL))?;
    let datastore = cluster.get::<Datastore>()?;
    match *claim {
        UsesKubeconfig::Node { on_etcd } => {
            let is_provided = if datastore.is_kubernetes() { datastore.has_default_kubeconfig() } else { on_etcd };
            is_provided.then_some(Credential { account: "calico-node", kubeconfig: Datastore::KUBECONFIG })
        }
        UsesKubeconfig::Plugin(ref directory) => Some(Credential {
            account: if release.has(Feature::CNI_ACCOUNT) { "calico-cni-plugin" } else { "calico-node" },
            kubeconfig: default_kubeconfig(release, directory),
        }),
    }
}

pub(crate) fn add_issuer(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let accounts: BTreeSet<_> =
        cluster.in_roles().filter_map(|claim| Some(provided(cluster, claim)?.account)).collect();
    if accounts.is_empty() {
        return;
    }
    // The node authoriser refuses a kubelet's own request for a token that is bound to no pod.
    let mut objects = Vec::from(rbac::token_issuer(OF_KUBELETS, &NAMESPACE, accounts.iter().copied()));
    objects.extend(rbac::lent_to_nodes(OF_KUBELETS, &NAMESPACE));
    objects.extend(rbac::token_issuer(OF_OTHERS, &NAMESPACE, accounts.into_iter().chain([OF_OTHERS])));
    if context.kubernetes_version().line() >= (1, 30) {
        let longest =
            cluster.in_roles().map(|addons: &Addons| addons.token_lifetime).fold(Addons::TOKEN_LIFETIME, Ord::max);
        objects.extend(lifetime_limit(longest));
    }
    context.add_manifest(Slot::Credentials.manifest(objects));
}

/// An admission policy that keeps a node from fetching a token that would long outlast its place in the cluster.
fn lifetime_limit(longest: Duration) -> [Object; 2] {
    let (user, seconds) = (format!("system:serviceaccount:{NAMESPACE}:{OF_KUBELETS}"), longest.as_secs());
    let tokens = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["serviceaccounts/token"] });
    let policy = json!({
        "matchConstraints": { "resourceRules": [tokens] },
        "matchConditions": [{ "name": "for-nodes", "expression": format!("request.userInfo.username == '{user}'") }],
        "validations": [{
            "expression": format!("object.spec.expirationSeconds <= {seconds}"),
            "message": format!("a node's token lasts at most {seconds} seconds"),
        }],
    });
    let binding = json!({ "policyName": OF_KUBELETS, "validationActions": ["Deny"] });
    [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)].map(|(kind, spec)| {
        Object::build("admissionregistration.k8s.io/v1", kind, OF_KUBELETS, None, json!({ "spec": spec }))
    })
}
