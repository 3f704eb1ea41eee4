//! Gathers what the evaluator is given: the plan's objects, each with its author, over those of a dump.

use std::collections::{HashMap, HashSet};

use super::declare::declared::Declared;
use super::engine::objects::{Author, Body, Item, KUBERNETES_POLICY, Key, PolicyObjects};
use super::engine::ruleset::Platform;
use super::needs::Needs;
use crate::calico::common::claims::CopiesFromKubernetes;
use crate::calico::datastore::Datastore;
use crate::calico::kinds::cluster_policy::ClusterPolicySpec;
use crate::calico::kinds::policy::{Direction, stated};
use crate::calico::members::{BUILT_IN_KEYS, Labels};
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::Object;
use crate::model::Manifest;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::value::{Cidr, Selector};

/// The kinds that a roll-out deletes once they have left the plan.
pub(super) const OF_POLICY: [&str; 11] = [
    ClusterPolicySpec::ADMIN,
    ClusterPolicySpec::BASELINE,
    ClusterPolicySpec::NAME,
    "GlobalNetworkPolicy",
    "GlobalNetworkSet",
    "HostEndpoint",
    KUBERNETES_POLICY,
    "NetworkPolicy",
    "NetworkSet",
    "Profile",
    "Tier",
];

pub(super) fn is_of_policy(object: &Object) -> bool {
    Key::of(object).is_some_and(|key| OF_POLICY.contains(&key.kind))
}

/// Whether Calico learns pods' labels and Kubernetes' own policies.
pub(crate) fn knows_pods(cluster: &ClusterView) -> bool {
    cluster.get().is_some_and(Datastore::is_kubernetes) || cluster.get::<CopiesFromKubernetes>().is_some()
}

/// `None` for a release whose policy the evaluator does not know.
pub(super) fn platform(cluster: &ClusterView, needs: &Needs) -> Option<Platform> {
    let release = cluster.get::<Release>().filter(|release| release.has(Feature::CHECKED_CRDS))?;
    let is_on_kubernetes = cluster.get::<Datastore>()?.is_kubernetes();
    Some(Platform {
        version: release.version(),
        is_on_kubernetes,
        has_kubernetes_policy: knows_pods(cluster),
        api_servers: (needs.api_servers.0.iter().copied().map(Cidr::single).collect(), needs.api_servers.1),
    })
}

/// The objects that components and users have stated, before any is moved.
fn stated_objects(cluster: &ClusterView) -> impl Iterator<Item = (&Object, Author)> {
    let typed = cluster.all::<Claim<Declared>>().map(|it| (&it.object, Author::Typed(it.field)));
    let raw = cluster
        .all::<Claim<Manifest>>()
        .flat_map(|it| it.objects().iter().map(|object| (object, Author::Raw(it.field))));
    raw.chain(typed)
}

pub(super) fn authors(cluster: &ClusterView) -> HashMap<Key, Author> {
    stated_objects(cluster).filter_map(|(object, author)| Some((Key::of(object)?, author))).collect()
}

/// What a cluster holds now.
pub(super) fn found<'a>(objects: impl IntoIterator<Item = &'a Object>) -> PolicyObjects {
    let mut policy_objects = PolicyObjects::default();
    objects.into_iter().for_each(|object| policy_objects.add(object, Author::Cluster));
    policy_objects
}

/// What a cluster with these objects will hold once the plan has been rolled out.
pub(super) fn planned<'a>(
    cluster: &ClusterView,
    manifests: &[Manifest],
    live: impl IntoIterator<Item = &'a Object>,
) -> PolicyObjects {
    let is_ours =
        |it: &Object| is_of_policy(it) && it.data().get::<String>("/metadata/annotations/calico-dsl~1stated").is_some();
    let mut policy_objects = found(live.into_iter().filter(|object| !is_ours(object)));
    let (authors, has_nodes) = (authors(cluster), policy_objects.of_kind("Node").next().is_some());
    for manifest in manifests {
        // Our own Nodes only repeat the hosts' labels.
        for object in manifest.objects().iter().filter(|it| has_nodes || it.kind() != "Node" || !manifest.is_calicos())
        {
            let author = Key::of(object).and_then(|key| authors.get(&key).copied());
            policy_objects.add(object, author.unwrap_or(Author::Raw("")));
        }
    }
    policy_objects
}

/// The selectors of all policies that read a label of some node, each with its field and its policy.
pub(crate) fn host_selectors(cluster: &ClusterView) -> Vec<(&'static str, String, Selector)> {
    let mut all = Vec::new();
    let keys: HashSet<_> =
        Labels::of_all(cluster).iter().flat_map(Labels::declared_keys).chain(BUILT_IN_KEYS).collect();
    for (object, author) in stated_objects(cluster).filter(|(object, _)| object.kind().ends_with("NetworkPolicy")) {
        let Some(Item { key, body: Body::Policy(spec, None), .. }) = Item::read(object, author) else { continue };
        let entities =
            Direction::BOTH.into_iter().flat_map(|direction| spec.rules(direction)).flat_map(|it| it.entities());
        let selectors =
            entities.flat_map(|it| [&it.selector, &it.not_selector]).chain([&spec.selector]).filter_map(stated);
        let usable = selectors.filter(|selector| {
            let matcher = selector.matcher();
            !matcher.uses_global() && matcher.keys().any(|key| keys.contains(key))
        });
        all.extend(usable.map(|selector| (author.field(), format!("the {key}"), selector.clone())));
    }
    all
}
