//! The capabilities that Calico's parts provide and need, and the clauses that many of them share.

use super::release::BEFORE_CURRENT;
use crate::rule::{Capability, Clause, rules};
use crate::value::Product;

/// The cluster has a datastore, and so a published [`Datastore`](super::Datastore) and a Calico version.
pub const DATASTORE: Capability = Capability::cluster("calico-dsl/datastore");

/// The cluster's datastore is etcd, through either of its APIs.
pub const ETCD: Capability = Capability::cluster("calico-dsl/etcd");

/// The cluster has a networking backend, and so a published [`Backend`](super::Backend).
pub const BACKEND: Capability = Capability::cluster("calico-dsl/backend");

/// The role's hosts get Calico's CNI plugin.
pub const CNI_PLUGIN: Capability = Capability::role("calico-dsl/cni-plugin");

/// The role's hosts run calico-node.
pub const CALICO_NODE: Capability = Capability::role("calico-dsl/calico-node");

pub(super) const WITHOUT_BIRD: Capability = Capability::cluster("calico-dsl/other-backend");
pub(super) const VXLAN_BACKEND: Capability = Capability::cluster("calico-dsl/vxlan-backend");
pub(super) const SELF_HOSTED: Capability = Capability::cluster("calico-dsl/self-hosted");
pub(super) const API_SERVER: Capability = Capability::cluster("calico-dsl/api-server");

rules! {
    NO_VERSION = error(
        "calico-version-missing",
        "a Calico part needs the Calico version",
        "state it, as in `#[cluster(calico = \"3.32.1\", ..)]`",
        "Variables, keys and images differ between releases",
    );
    NO_DATASTORE = error(
        "datastore-missing",
        "Calico needs a datastore",
        "add a field of type `Etcd`, `EtcdV2` or `KubernetesDatastore` to the cluster",
        "The default differs between releases and between Calico's programs (`libcalico-go/lib/apiconfig`)",
    );
    TWO_DATASTORES = error(
        "two-datastores",
        "the cluster has two datastores",
        "keep one of `Etcd`, `EtcdV2` and `KubernetesDatastore`",
        "`DATASTORE_TYPE` takes one value",
    );
    NO_BACKEND = error(
        "backend-missing",
        "Calico needs a networking backend",
        "add a field of type `Bird`, `VxlanBackend`, `GoBgp` or `PolicyOnly` to the cluster",
        "`node/filesystem/etc/rc.local` runs BIRD for any value that it does not know",
    );
    TWO_BACKENDS = error(
        "two-backends",
        "the cluster has two networking backends",
        "keep one of `Bird`, `VxlanBackend`, `GoBgp` and `PolicyOnly`",
        "`CALICO_NETWORKING_BACKEND` takes one value",
    );
    TWICE = error(
        "part-declared-twice",
        "the cluster has this part twice",
        "keep one field of this type",
        "Each value is declared once",
    );
    NEEDS_CURRENT = error(
        "needs-current-calico",
        "this part is not supported on Calico 2 or on 3.1 to 3.3",
        "state Calico 3.30 or later, or remove the field",
        "VXLAN, WireGuard, eBPF and nftables came after 3.3; the old lines' self-hosted manifests are not modelled",
    );
    LINE_LACKS = error(
        "release-lacks-setting",
        "this Calico release does not have the setting",
        "remove it, or state a later Calico",
        "The API types and start-up code of each release",
    );
}

pub(super) const HAS_VERSION: Clause = Clause::needs_version(Product::Calico, &NO_VERSION);
pub(super) const HAS_DATASTORE: Clause = Clause::needs(DATASTORE, &NO_DATASTORE);
pub(super) const HAS_BACKEND: Clause = Clause::needs(BACKEND, &NO_BACKEND);
pub(super) const IS_DATASTORE: Clause = Clause::provides_alone(DATASTORE, &TWO_DATASTORES);
pub(super) const IS_BACKEND: Clause = Clause::provides_alone(BACKEND, &TWO_BACKENDS);
pub(super) const ON_CURRENT: Clause = Clause::refuses(BEFORE_CURRENT, &NEEDS_CURRENT);

/// For a part of which a cluster has at most one.
pub(super) const fn only(name: &'static str) -> Clause {
    Clause::provides_alone(Capability::cluster(name), &TWICE)
}
