//! Policies that are only tried out.

use std::marker::PhantomData;

use super::declared::Declared;
use super::global::GlobalNetworkPolicy;
use super::kubernetes::KubernetesNetworkPolicy;
use super::namespaced::NetworkPolicy;
use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION};
use crate::calico::kinds::Kind;
use crate::calico::kinds::policy::{PolicySpec, StagedSpec};
use crate::calico::release::{Feature, line};
use crate::model::{Component, Publisher};
use crate::rule::{Facts, rules};
use crate::value::hidden::Message;

const LATER: Message = line::later_or(Feature::STAGED_POLICIES, "try the policy out with `reach`");

rules! {
    TOO_OLD = error(
        "staged-policy-too-old",
        "this Calico release has no staged policies",
        LATER.as_str(),
        "The three staged kinds in `manifests/crds.yaml`",
    );
}

/// A policy that decides nothing, and only shows in Calico's flow logs what it would do. It needs Calico 3.30.
///
/// ```
/// use calico_dsl::calico::policy::{GlobalNetworkPolicy, Staged, labels};
/// use calico_dsl::prelude::*;
///
/// let trial: Staged<GlobalNetworkPolicy> =
///     GlobalNetworkPolicy::for_pods(name!("default-deny"), labels!("all()")).closing_ingress().staged();
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Staged<P>(Vec<Declared>, PhantomData<P>);

impl<S> GlobalNetworkPolicy<S> {
    /// The same as a StagedGlobalNetworkPolicy.
    pub fn staged(self) -> Staged<Self> {
        Staged(self.declared(PolicySpec::NAME), PhantomData)
    }
}

impl NetworkPolicy {
    /// The same as a StagedNetworkPolicy.
    pub fn staged(self) -> Staged<Self> {
        Staged(self.declared(StagedSpec::NAME), PhantomData)
    }
}

impl KubernetesNetworkPolicy {
    /// The same as a StagedKubernetesNetworkPolicy.
    pub fn staged(self) -> Staged<Self> {
        Staged(vec![self.declared_as_staged()], PhantomData)
    }
}

impl<P: Component> Component for Staged<P> {
    const FACTS: Facts = Facts::cluster(&[HAS_VERSION, HAS_DATASTORE, Feature::STAGED_POLICIES.needed(&TOO_OLD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.0.iter().for_each(|declared| publisher.claim(declared.clone()));
    }
}
