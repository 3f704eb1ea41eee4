//! What a change of Calico's release does: the jumps that are migrations, and the traps that upstream has announced.

use std::any::Any;

use crate::calico::common::claims::{CopiesFromKubernetes, InstallsPlugin, PluginChoices, RunsNodePods};
use crate::calico::felix::Parameter;
use crate::calico::release::{Feature, Mirror, Release, line, since};
use crate::calico::{Addressing, Datastore, Ebpf, Tunnel, Typha};
use crate::model::Plan;
use crate::rule::{Diagnostic, Rule, rules};
use crate::value::{Family, Version};

rules! {
    DOWNGRADE = error(
        "migration-downgrade",
        "Calico goes back to an earlier release, which may not read what the later one has stored",
        "back the datastore up, and remove the settings and objects that the earlier release lacks; then acknowledge this code",
        "Calico's manual describes upgrades alone",
        steps = [
            "Back the datastore up: take a snapshot of etcd, which on the Kubernetes datastore is the cluster's own.",
            "On the later release, remove the objects and settings that the earlier one lacks, and roll out. `check` with \
             the earlier version names those of the plan; look for those that were made by hand.",
            "State the earlier version, acknowledge this code, and roll out.",
        ],
    );
    JUMP = error(
        "migration-release-jump",
        "Calico's makers do not support an upgrade between these two releases",
        "upgrade in steps, with a roll-out for each; or acknowledge this code",
        "Calico's manual, \"Upgrade Calico on Kubernetes\", for each line",
        steps = [
            "State the newest patch of a release in between, for which `diff` shows no migration, and roll out.",
            "Repeat that until you reach the release that you want. Taken so, no step needs this code.",
            "From a release before 3.24, upgrade to 3.24 by Calico's own manual. Then acknowledge this code if it still \
             shows, and roll out.",
        ],
    );
    TYPHA = warning(
        "upgrade-typha-drops-clients",
        "the Typha that is replaced drops all its clients at once, and they all load its successors together",
        "upgrade at a quiet time, with Typha's replicas to spare",
        "Calico's release notes of 3.25.0",
    );
    PLUGIN_ACCOUNT = warning(
        "upgrade-plugin-account",
        "the CNI plugin gets the service account `calico-cni-plugin`, in place of calico-node's",
        "give any kubeconfig that you made for the plugin a token of the new account",
        "Calico's release notes of 3.26.0",
    );
    REVERSE_PATH = warning(
        "upgrade-reverse-path-filter",
        "the eBPF data plane's reverse path filter goes from `Strict` to `Loose`",
        "to keep the filter strict, call `Felix::with_bpf_enforce_rpf(ReversePathFilter::Strict)`",
        "Calico's release notes of 3.26.0",
    );
    UIDS = warning(
        "upgrade-object-uids",
        "the UIDs of `projectcalico.org/v3` objects change, so Kubernetes deletes the objects that they own",
        "with Calico's API server, remove such owner references first, and restart kube-controller-manager afterwards",
        "Calico's release notes of 3.26.0, 3.27.5 and 3.28.0",
    );
    OFFLOAD = warning(
        "upgrade-vxlan-offload",
        "VXLAN checksum offload is switched on for kernels after 5.7, which some network cards get wrong",
        "to keep offload off, call `Felix::with_feature_detect_override([(\"ChecksumOffloadBroken\", true)])`",
        "Calico's release notes of 3.28.0",
    );
    PREFIX = warning(
        "upgrade-policy-prefix",
        "Calico 3.29.0 to 3.29.3 and 3.30.0 put `default.` before the names of policies in the default tier, and others do not",
        "skip those patch releases; if you upgrade from one, expect the policies that were created on it to change \
         their names",
        "Calico's release notes of 3.29.4 and 3.30.1",
    );
    BANDWIDTH = warning(
        "upgrade-bandwidth-unchained",
        "`bandwidth` leaves the chain of CNI plugins, so new pods' bandwidth annotations have no effect",
        "call `with_bandwidth(true)` and install that plugin on the hosts, or accept the change with \
         `with_bandwidth(false)`",
        "Calico's release notes of 3.30.0",
    );
    REGISTRY = warning(
        "upgrade-registry",
        "the new Calico release has its images on another registry",
        "make sure that every host can reach that registry, or add a field of type `Registry`",
        "Calico's release notes of 3.31.0",
    );
    CNI_VERSION = warning(
        "upgrade-cni-version",
        "the CNI file declares version 1.0.0, which needs containerd 1.6 or CRI-O 1.24",
        "upgrade older runtimes first, or keep the earlier version with `with_cni_version(CniVersion::V0_3_1)`",
        "Calico's release notes of 3.31.7 and 3.32.2",
    );
    ADMIN_KINDS = warning(
        "upgrade-admin-policies",
        "the new Calico release no longer enforces AdminNetworkPolicy and BaselineAdminNetworkPolicy",
        "write any such policies as ClusterNetworkPolicy before you upgrade",
        "Calico's release notes of 3.32.0",
    );
    POLICY_NAMES = warning(
        "upgrade-policy-names",
        "stored policies need new names, which the controller gives only once a DaemonSet `calico-node` beside it is upgraded",
        "when all nodes are upgraded: on etcd run `calicoctl datastore migrate-policy-names`, which Calico has from 3.32.2; \
         on the Kubernetes datastore copy each policy of the default tier to a new name, and delete the old one",
        "Calico's release notes of 3.32.0 and 3.32.2",
    );
    IMAGES = warning(
        "upgrade-mirror-images",
        "`calico/calico` and `calico/third-party-cni-plugins` replace all images but `calico/node`",
        "copy both to the mirror before the roll-out",
        "Calico's release notes of 3.33.0",
    );
    EBPF_KERNEL = warning(
        "upgrade-ebpf-kernel",
        "the eBPF data plane needs Linux 5.10 with BTF, and attaches in a way that earlier releases cannot undo",
        "check the kernels, and before any rollback set `Felix::with_bpf_attach_type` to `Tcx` or `Tc`",
        "Calico's release notes of 3.33.0",
    );
    METRICS = warning(
        "upgrade-metrics-clients",
        "Felix's metrics stop asking clients for a certificate",
        "to keep requiring a certificate, call `Felix::with_prometheus_metrics_client_auth` with \
         `ClientAuth::RequireAndVerifyClientCert`",
        "Calico's release notes of 3.33.0",
    );
    IPIP_ROUTES = warning(
        "upgrade-ipip-routes",
        "Felix takes over the routes of IPIP pools from BIRD",
        "remove any `programClusterRoutes` that was set by hand on only one of the FelixConfiguration and the BGPConfiguration",
        "Calico's release notes of 3.33.0",
    );
}

const PREFIXES_POLICIES: Feature = since(3, 29, 0).until(3, 30, 1).except((3, 29, 4), (3, 30, 0));

type Applies = fn(&ReleaseChange<'_>) -> bool;

const TRAPS: &[(&Rule, Applies)] = &[
    (&TYPHA, |change| change.gains(Feature::TYPHA_DRAINS) && change.has::<Typha>()),
    (&PLUGIN_ACCOUNT, |change| change.gains(Feature::CNI_ACCOUNT) && change.has::<InstallsPlugin>()),
    (&REVERSE_PATH, |change| {
        change.gains(since(3, 26, 0)) && change.has::<Ebpf>() && change.leaves_unset(Parameter::BPFEnforceRPF)
    }),
    (&UIDS, |change| {
        change.is_on_kubernetes()
            && [since(3, 26, 0), since(3, 27, 5), since(3, 28, 0)].into_iter().any(|step| change.gains(step))
    }),
    (&OFFLOAD, |change| {
        change.gains(since(3, 28, 0))
            && change.uses(Tunnel::Vxlan)
            && change.leaves_unset(Parameter::FeatureDetectOverride)
    }),
    (&PREFIX, |change| PREFIXES_POLICIES.is_in(change.old) != PREFIXES_POLICIES.is_in(change.new)),
    (&BANDWIDTH, |change| {
        change.loses(Feature::BANDWIDTH_IN_IMAGE) && change.plugins().any(|plugin| !plugin.states_bandwidth)
    }),
    (&REGISTRY, |change| {
        !change.has::<Mirror>() && line::of(change.old.line()).registry != line::of(change.new.line()).registry
    }),
    (&CNI_VERSION, |change| change.gains(Feature::CNI_1_0) && change.plugins().any(|plugin| !plugin.states_version)),
    (&ADMIN_KINDS, |change| change.is_on_kubernetes() && change.loses(Feature::ADMIN_POLICIES)),
    (&POLICY_NAMES, |change| {
        change.gains(Feature::POLICY_MIGRATION)
            && !(change.has::<RunsNodePods>() && change.has::<CopiesFromKubernetes>())
    }),
    (&IMAGES, |change| change.gains(Feature::ONE_IMAGE) && change.has::<Mirror>()),
    (&EBPF_KERNEL, |change| change.gains(Feature::EBPF_NEEDS_BTF) && change.has::<Ebpf>()),
    (&METRICS, |change| {
        change.gains(Feature::METRICS_OPEN_BY_DEFAULT)
            && !change.leaves_unset(Parameter::PrometheusMetricsCertFile)
            && change.leaves_unset(Parameter::PrometheusMetricsCAFile)
            && change.leaves_unset(Parameter::PrometheusMetricsClientAuth)
    }),
    (&IPIP_ROUTES, |change| {
        change.gains(Feature::FELIX_ROUTES_IPIP_BY_DEFAULT)
            && change.uses(Tunnel::Ipip)
            && change.leaves_unset(Parameter::ProgramClusterRoutes)
    }),
];

/// From one release to the plan's.
pub(super) struct ReleaseChange<'a> {
    old: Version,
    new: Version,
    plan: &'a Plan,
}

impl<'a> ReleaseChange<'a> {
    /// `None` unless both sides have a release, and they differ.
    pub(super) fn new(old: Option<Version>, plan: &'a Plan) -> Option<Self> {
        let (old, new) = (old?, plan.cluster().get().map(Release::version)?);
        (old != new).then_some(Self { old, new, plan })
    }

    pub(super) fn warnings(&self) -> Vec<Diagnostic> {
        let Self { old, new, .. } = self;
        let traps = TRAPS.iter().filter(|(_, applies)| old < new && applies(self));
        traps.map(|(rule, _)| Diagnostic::new(rule, format_args!("from {old} to {new}"))).collect()
    }

    fn gains(&self, feature: Feature) -> bool {
        !feature.is_in(self.old) && feature.is_in(self.new)
    }

    fn loses(&self, feature: Feature) -> bool {
        feature.is_in(self.old) && !feature.is_in(self.new)
    }

    /// What the cluster's components and its roles have published.
    fn all<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.plan.cluster().all().chain(self.plan.cluster().in_roles())
    }

    fn has<T: Any>(&self) -> bool {
        self.all::<T>().next().is_some()
    }

    fn plugins(&self) -> impl Iterator<Item = &PluginChoices> {
        self.all()
    }

    fn is_on_kubernetes(&self) -> bool {
        self.all().any(Datastore::is_kubernetes)
    }

    fn uses(&self, tunnel: Tunnel) -> bool {
        self.all::<Addressing>()
            .any(|addressing| Family::BOTH.into_iter().any(|family| addressing.uses(tunnel, family)))
    }

    fn leaves_unset(&self, parameter: Parameter) -> bool {
        parameter.stated(self.plan.cluster()).is_none()
    }
}
