//! The kubeconfigs that a roll-out provides, and the rights with which hosts fetch their tokens.

use std::collections::BTreeSet;

use crate::calico::common::claims::UsesKubeconfig;
use crate::calico::common::order::{NAMESPACE, Slot};
use crate::calico::datastore::Datastore;
use crate::calico::program::cni::default_kubeconfig;
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::rbac;
use crate::model::ClusterContext;
use crate::model::plan::ClusterView;
use crate::value::AbsolutePath;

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
    if !accounts.is_empty() {
        context.add_manifest(Slot::Credentials.manifest(rbac::token_issuer(
            "calico-credentials",
            &NAMESPACE,
            accounts,
        )));
    }
}
