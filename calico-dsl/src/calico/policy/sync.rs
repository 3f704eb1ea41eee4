//! The order in which Argo CD, Flux and kubectl must apply policy, and whether they can still reach the cluster then.

use std::collections::HashSet;

use super::engine::evaluator::Evaluator;
use super::engine::objects::Key;
use super::engine::truth::Truth;
use super::needs::{API_SERVER, List, Needs, Who};
use super::stand_in::StandIn;
use super::{inputs, lifelines, order};
use crate::calico::common::order::Slot;
use crate::format::kubernetes::Object;
use crate::model::{Manifest, Plan};

/// Where Flux and Argo CD run unless they are told otherwise: a namespace, and a label of the pod that applies.
const SYNCING_PODS: [(&str, &str, &str); 2] = [
    ("flux-system", "app", "kustomize-controller"),
    ("argocd", "app.kubernetes.io/name", "argocd-application-controller"),
];

/// What an object of policy does. They are applied in this order, and removed in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// A tier or a set.
    Named,
    /// A policy with a rule that lets a lifeline through.
    Keeps,
    Allows,
    /// A policy that can only take away, or what puts hosts under policy.
    Closes,
}

/// What a plan's policy asks of a sync.
#[derive(Default)]
pub(crate) struct SyncedPolicy {
    keepers: HashSet<Key>,
    /// Whether it keeps both Flux and Argo CD from the API server.
    pub cuts_sync: bool,
}

impl SyncedPolicy {
    pub(crate) fn of(plan: &Plan) -> Self {
        let (cluster, mut objects) = (plan.cluster(), plan.manifests().iter().flat_map(Manifest::objects));
        let needs = objects.any(inputs::is_of_policy).then(|| Needs::of(cluster)).flatten();
        let Some((platform, needs)) = needs.and_then(|needs| Some((inputs::platform(cluster, &needs)?, needs))) else {
            return Self::default();
        };
        let evaluator = Evaluator::new(cluster, &platform, inputs::planned(cluster, plan.manifests(), []));
        let is_cut = |(namespace, key, value): (&str, &str, &str)| {
            let labels = [(key.to_owned(), value.to_owned())].into();
            let pod = Who::Described(StandIn { namespace: Some(namespace.to_owned()), labels, ..StandIn::default() });
            let mut list = List::new(cluster, Vec::new());
            for server in list.each(&needs.api_servers.0, None) {
                list.add(API_SERVER, &pod, &server, needs.api_servers.1);
            }
            lifelines::check(&evaluator, &Needs { all: list.all, ..Needs::clone(&needs) }).holds.contains(&Truth::No)
        };
        let keepers = lifelines::check(&evaluator, &needs.beside(cluster, &evaluator.policy_objects)).keepers;
        Self { keepers, cuts_sync: SYNCING_PODS.into_iter().all(is_cut) }
    }

    /// `None` for an object that is not of policy.
    pub(crate) fn role(&self, object: &Object) -> Option<Role> {
        Some(match order::slot(object) {
            Some(Slot::PolicySets) => Role::Named,
            Some(Slot::HostEndpoints | Slot::DenyingPolicy) => Role::Closes,
            Some(_) if Key::of(object).is_some_and(|key| self.keepers.contains(&key)) => Role::Keeps,
            Some(_) => Role::Allows,
            None => (object.kind() == "KubeControllersConfiguration").then_some(Role::Closes)?,
        })
    }
}
