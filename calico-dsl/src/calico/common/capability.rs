//! The capabilities that Calico's components provide and need, and the clauses that many of them share.

use crate::calico::release::{Feature, KUBERNETES, line};
use crate::rule::{Capability, Clause, rules};
use crate::value::Product;
use crate::value::hidden::Message;

/// The cluster has a datastore, and so a published [`Datastore`](crate::calico::Datastore) and a Calico version.
pub const DATASTORE: Capability = Capability::cluster("calico-dsl/datastore");

/// The cluster's datastore is etcd, through either of its APIs.
pub const ETCD: Capability = Capability::cluster("calico-dsl/etcd");

/// The cluster has a networking backend, and so a published [`Backend`](crate::calico::Backend).
pub const BACKEND: Capability = Capability::cluster("calico-dsl/backend");

/// The role's hosts get Calico's CNI plugin.
pub const CNI_PLUGIN: Capability = Capability::role("calico-dsl/cni-plugin");

/// The role's hosts run calico-node.
pub const CALICO_NODE: Capability = Capability::role("calico-dsl/calico-node");

pub(crate) const WITHOUT_BIRD: Capability = Capability::cluster("calico-dsl/other-backend");
pub(crate) const VXLAN_BACKEND: Capability = Capability::cluster("calico-dsl/vxlan-backend");
pub(crate) const SELF_HOSTED: Capability = Capability::cluster("calico-dsl/self-hosted");
pub(crate) const OPERATOR: Capability = Capability::cluster("calico-dsl/operator");
pub(crate) const INSTALLED_ELSEWHERE: Capability = Capability::cluster("calico-dsl/installed-elsewhere");
/// What installs Calico tells its pods where the API server is.
pub(crate) const FINDS_API_SERVER: Capability = Capability::cluster("calico-dsl/finds-api-server");
/// The cluster runs kube-controllers.
pub(crate) const CONTROLLER: Capability = Capability::cluster("calico-dsl/policy-controller");
pub(crate) const API_SERVER: Capability = Capability::cluster("calico-dsl/api-server");

const LATER_OR_REMOVE: Message = line::later_or(Feature::VXLAN, "remove the field");

rules! {
    NO_VERSION = error(
        "calico-version-missing",
        "a Calico component needs the Calico version",
        "add `calico` to the cluster's attribute, as in `#[cluster(calico = \"3.32.1\", ..)]`",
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
        "the cluster has this component twice",
        "keep one field of this type",
        "Each value is declared once",
    );
    TOO_OLD = error(
        "needs-current-calico",
        "this component is not supported on so old a Calico",
        LATER_OR_REMOVE.as_str(),
        "VXLAN, WireGuard and eBPF came after 3.3; the self-hosted manifests of those lines are not modelled",
    );
    INSTALLERS = error(
        "installer-owns-setting",
        "only the tool that installs Calico can change this, and `InstalledElsewhere` leaves the installation to it",
        "remove it here, and set it in that tool",
        "Helm, a distribution and the operator each put back their own workloads, variables and CNI file",
    );
    BESIDE_INSTALLER = error(
        "installer-beside-units",
        "the tool that installs Calico owns calico-node's and the CNI plugin's rights, so no role can run either beside it",
        "remove `CalicoNode` and `Cni` from the roles, or use `SelfHosted` in place of `InstalledElsewhere`",
        "An `InstalledElsewhere` plan writes no service account and no cluster role",
    );
    OLD_KUBERNETES = error(
        "kubernetes-too-old",
        "Calico's pods and its Kubernetes datastore read APIs that Kubernetes serves only from 1.21",
        "state Kubernetes 1.21 or later",
        "Calico's manifests use `policy/v1` and `discovery.k8s.io/v1`",
    );
}

pub(crate) const HAS_VERSION: Clause = Clause::needs_version(Product::Calico, &NO_VERSION);
pub(crate) const HAS_DATASTORE: Clause = Clause::needs(DATASTORE, &NO_DATASTORE);
pub(crate) const HAS_BACKEND: Clause = Clause::needs(BACKEND, &NO_BACKEND);
pub(crate) const IS_DATASTORE: Clause = Clause::provides_alone(DATASTORE, &TWO_DATASTORES);
pub(crate) const IS_BACKEND: Clause = Clause::provides_alone(BACKEND, &TWO_BACKENDS);
pub(crate) const OF_THE_INSTALLATION: Clause = Clause::conflicts(INSTALLED_ELSEWHERE, &INSTALLERS);
pub(crate) const ON_KUBERNETES_1_21: Clause = Clause::refuses(KUBERNETES.before(1, 21), &OLD_KUBERNETES);

/// For a component that needs a feature which Calico 2 and 3.1 to 3.3 lack, and all later supported lines have.
pub(crate) const fn needs(feature: Feature) -> Clause {
    assert!(line::first_with(feature).1 == line::first_with(Feature::VXLAN).1, "the rule's fix names another line");
    feature.needed(&TOO_OLD)
}

/// For a part of which a cluster has at most one.
pub(crate) const fn only(name: &'static str) -> Clause {
    Clause::provides_alone(Capability::cluster(name), &TWICE)
}
