//! [`Felix`] as a field of a cluster.

use super::check;
use super::parameter::Parameter;
use super::settings::Felix;
use super::table::TYPED;
use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION, only};
use crate::calico::common::claims::Overhead;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Component, Omittable, Publisher};
use crate::rule::Facts;
use crate::value::Family;

/// Tells which field holds the settings.
struct Declared;

impl Felix {
    /// The field that holds the cluster's settings, for a finding about one of them.
    pub(crate) fn field(cluster: &ClusterView) -> &'static str {
        cluster.get::<Claim<Declared>>().map_or("", |claim| claim.field)
    }
}

impl Omittable for Felix {}

impl Component for Felix {
    const FACTS: Facts =
        Facts::cluster(&[only("calico-dsl/felix"), HAS_VERSION, HAS_DATASTORE, TYPED.needed(&check::NO_LIST)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.claim(Declared);
        for family in Family::BOTH {
            if self.is(Parameter::wireguard(family), true) {
                publisher.publish(Overhead::wireguard(family));
            }
        }
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        if let Some(calico) = context.calico_version() {
            check::findings(self, calico).into_iter().for_each(|(rule, detail)| context.report(rule, detail));
        }
    }
}
