//! The rules that the files of this folder share.

use std::fmt::Display;

use crate::calico::common::capability::WITHOUT_BIRD;
use crate::calico::members::Members;
use crate::calico::release::{Feature, Release};
use crate::model::ClusterContext;
use crate::rule::{Clause, Rule, rules};

rules! {
    NEEDS_BIRD = error(
        "bgp-needs-bird",
        "only BIRD reads BGP peers and route reflectors",
        "use the backend `Bird`, or remove the field; a role counts even without hosts, so make it an `Option<Nodes<_>>` if only some sites have it",
        "confd, which turns them into configuration, runs only beside BIRD (`node/filesystem/etc/rc.local`)",
    );
    TOO_OLD = error(
        "bgp-part-too-old",
        "peers need Calico 3, and route reflectors and racks 3.3",
        "state a later Calico, or remove the field",
        "Calico 2 has no `projectcalico.org/v3`, and `routeReflectorClusterID` came with 3.3",
    );
    BAD_SETTING = error(
        "bgp-bad-setting",
        "a BGP setting has a value that cannot work",
        "correct the setting where the BGP peer, filter, configuration, rack, route reflector or `Bird` is declared",
        "`libcalico-go/lib/validator/v3/validator.go`",
    );
    NEVER_UP = refusal(
        "bgp-session-never-up",
        "a peer's sessions cannot come up, or cannot stay up",
        "correct the peer or its hosts, or remove the peer",
        "`updatePeersV1` in `confd/pkg/backends/calico/client.go`, and `bird.cfg.template`",
    );
    INEFFECTIVE = refusal(
        "bgp-setting-ineffective",
        "a BGP setting will not have the effect that it asks for",
        "correct or remove the setting",
        "`confd/pkg/backends/calico/client.go` and `bgp_processor.go`",
    );
    NEEDS_API = error(
        "bgp-needs-kubernetes-api",
        "BGP passwords are read from the Kubernetes API, which calico-node under systemd on etcd cannot reach",
        "use `KubernetesDatastore` or `SelfHosted`, or call `CalicoNode::with_api_access(true)`",
        "`confd/pkg/backends/calico/secret_watcher.go`",
    );
    RANGES_ONLY = warning(
        "bgp-service-ranges-only",
        "without the Kubernetes API, calico-node advertises whole service ranges but not the addresses of local-only services",
        "use `KubernetesDatastore` or `SelfHosted`, or call `CalicoNode::with_api_access(true)`",
        "`confd/pkg/backends/calico/routes.go`",
    );
}

pub(super) const WITH_BIRD: Clause = Clause::conflicts(WITHOUT_BIRD, &NEEDS_BIRD);

/// Checks a setting for which calico-node reads the Kubernetes API. The early releases lack all such settings.
pub(super) fn needs_api(context: &mut ClusterContext<'_>, rule: &'static Rule, setting: impl Display) {
    let (Some(release), Some(members)) = (context.get::<Release>(), context.get::<Members>()) else { return };
    if release.has(Feature::PEER_PASSWORDS) && !members.reach_api {
        context.report(rule, setting);
    }
}

/// The words of each fault that holds.
pub(super) fn holding<const N: usize>(faults: [(bool, &str); N]) -> impl Iterator<Item = &str> {
    faults.into_iter().filter_map(|(holds, words)| holds.then_some(words))
}
