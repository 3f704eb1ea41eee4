//! Checks that a component which provides one of Calico's capabilities also publishes the value that goes with it.

use std::any::Any;

use crate::calico::common::capability::{BACKEND, DATASTORE};
use crate::calico::dataplane::Backend;
use crate::calico::datastore::Datastore;
use crate::model::ClusterContext;
use crate::rule::{Capability, Rule, rules};

rules! {
    NO_DATASTORE = error(
        "datastore-unpublished",
        "this component provides `DATASTORE` but publishes no datastore, so no part of Calico can be planned",
        "make it a cluster component that holds an `Etcd`, `EtcdV2` or `KubernetesDatastore`, and call that value's `publish`",
        "Calico's components read the published `Datastore`",
    );
    NO_BACKEND = refusal(
        "backend-unpublished",
        "this component provides `BACKEND` but publishes no backend, so calico-node runs BIRD and BGP is not checked",
        "publish a `Backend`, or call the `publish` of the backend that the component holds",
        "`node/filesystem/etc/rc.local` runs BIRD unless it is told otherwise",
    );
}

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    check_published::<Datastore>(context, &DATASTORE, &NO_DATASTORE);
    check_published::<Backend>(context, &BACKEND, &NO_BACKEND);
}

fn check_published<T: Any>(context: &mut ClusterContext<'_>, capability: &Capability, rule: &'static Rule) {
    if let (Some(field), None) = (context.cluster().provider(capability), context.get::<T>()) {
        context.in_field(field, |context| context.report(rule, ""));
    }
}
