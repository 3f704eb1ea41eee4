//! What the operator refuses, or cannot do. Paths in the sources are those of tigera/operator.

use crate::rule::rules;

rules! {
    ON_ETCD = error(
        "operator-on-etcd",
        "the operator runs Calico only on the Kubernetes datastore",
        "use `KubernetesDatastore`, or `SelfHosted` in place of `Operator`",
        "tigera/operator, `pkg/render/node.go`: `DATASTORE_TYPE` is fixed",
    );
    TOO_OLD = error(
        "operator-too-old",
        "`Operator` is supported only from Calico 3.30",
        "state Calico 3.30 or later, or use `SelfHosted`",
        "The operator's CRDs have a file of their own, `manifests/operator-crds.yaml`, from 3.30",
    );
    BESIDE_UNITS = error(
        "operator-beside-units",
        "the operator owns calico-node's and the CNI plugin's rights, so no role can run either beside it",
        "remove `CalicoNode` and `Cni` from the roles, or use `SelfHosted` in place of `Operator`",
        "tigera/operator, `pkg/render/node.go`: it binds the cluster roles to accounts in `calico-system` alone",
    );
    UNKNOWN = error(
        "operator-unknown",
        "the operator of this Calico release is not known",
        "run the command `pin`, and add a field of type `Pins`; or name its manifest with `Operator::with_manifest`",
        "Each version of the operator installs exactly one release of Calico",
    );
    OTHER_VERSION = refusal(
        "operator-other-version",
        "this image's tag names another operator than the one that installs the declared Calico",
        "give `Operator::with_image` the copy of this release's operator",
        "Each version of the operator installs exactly one release of Calico",
    );
    REFUSES = error(
        "operator-refuses-installation",
        "the operator of this release refuses the Installation, and then changes nothing in the cluster",
        "remove the setting or the patch that the message names, or give it another value",
        "tigera/operator, `pkg/controller/installation/validation.go` and `pkg/controller/utils/bpf.go`",
    );
    CANNOT = error(
        "operator-lacks-setting",
        "the operator has no way to set this",
        "remove the setting, or use `SelfHosted` in place of `Operator`",
        "tigera/operator, `api/v1/installation_types.go` and `pkg/controller/installation/validation.go`",
    );
    OVERWRITES = error(
        "operator-owns-setting",
        "the operator sets this parameter of Felix itself, to another value",
        "remove the setting, and choose the data plane with `Nftables` or `Ebpf`",
        "tigera/operator, `setNftablesMode` and `bpfValidateAnnotations` in `pkg/controller/installation`",
    );
    BACKEND = error(
        "operator-backend",
        "the operator cannot run this backend with this IPAM",
        "use `PolicyOnly` only with `HostLocalIpam`, and `VxlanBackend` only without it",
        "tigera/operator, `pkg/render/node.go`: without BGP, the IPAM decides the backend",
    );
    POOL = error(
        "operator-pool-refused",
        "the operator refuses an Installation with these pools",
        "change the pools, or keep them out of the Installation with `Operator::with_pool_management(false)`",
        "tigera/operator, `pkg/controller/installation/validation.go`, and `maxItems` in the Installation's CRD",
    );
    IDLE_FAMILY = error(
        "operator-pool-family",
        "the operator has every pod ask for an address of each family that has an enabled pool, and no pool of this family serves pods",
        "add an `IpPool` of that family, or remove this pool",
        "tigera/operator, `getCalicoIPAM` in `pkg/render/node.go`",
    );
    AWAITS_POOLS = refusal(
        "operator-awaits-pools",
        "on a new cluster the operator waits for a pool, and Calico's API server, through which kubectl would make one, waits for the operator",
        "let the Installation hold a pool, or apply the first one with calicoctl and waive this",
        "tigera/operator, `pkg/controller/installation/core_controller.go`",
    );
    DIGESTS = error(
        "operator-digest-missing",
        "once one of Calico's images has a digest, the operator installs nothing unless these images all have a \
         SHA-256 digest",
        "add the missing digests with `Registry::with_digest`",
        "tigera/operator, `GetReference` in `pkg/components/references.go`; it looks up some images that it never runs",
    );
}
