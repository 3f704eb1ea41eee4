//! What a change of Calico's release does: the jumps that are migrations, and the traps that upstream has announced.

use std::any::Any;

use super::policy_limits;
use crate::calico::common::claims::{CopiesFromKubernetes, InstallsPlugin, PluginChoices, RunsNodePods};
use crate::calico::felix::Parameter;
use crate::calico::kinds::Resource;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::kinds::controllers::ControllersSpec;
use crate::calico::kinds::values::LogSeverity;
use crate::calico::release::{Feature, Mirror, Release, line, since};
use crate::calico::{Addressing, Bird, Calicoctl, Datastore, Ebpf, Felix, Nftables, Tunnel, Typha};
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::rule::{Diagnostic, Rule, rules};
use crate::value::{AsNumber, Family, Version};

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
    OLD_KUBERNETES = warning(
        "upgrade-kubernetes-1-24",
        "Calico 3.28.4 and later do not work on Kubernetes 1.24",
        "upgrade Kubernetes first, or stay on 3.28.3 or earlier",
        "Calico's release notes of 3.28.4",
    );
    PREFIX = warning(
        "upgrade-policy-prefix",
        "Calico 3.29.0 to 3.29.3 and 3.30.0 put `default.` before the names of policies in the default tier, and others do not",
        "skip those patch releases; if you upgrade from one, expect the policies that were created on it to change \
         their names",
        "Calico's release notes of 3.29.4 and 3.30.1",
    );
    CRDS_FIRST = warning(
        "upgrade-crds-first",
        "the new Calico release does not start while one of its CRDs is missing",
        "apply the release's CRDs before any host or pod is upgraded, or choose 3.29.7, or 3.30.4 or later",
        "Calico's release notes of 3.29.7 and 3.30.4",
    );
    BANDWIDTH = warning(
        "upgrade-bandwidth-unchained",
        "`bandwidth` leaves the chain of CNI plugins, so new pods' bandwidth annotations have no effect",
        "call `with_bandwidth(true)` and install that plugin on the hosts, or accept the change with \
         `with_bandwidth(false)`",
        "Calico's release notes of 3.30.0",
    );
    EBPF_VXLAN = warning(
        "upgrade-ebpf-vxlan",
        "eBPF nodes before 3.30.7 drop the VXLAN traffic of upgraded nodes during the roll-out",
        "upgrade to 3.30.7 first",
        "Calico's release notes of 3.31.0",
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
    ADMIN_POLICIES = warning(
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
    POLICY_LIMITS = warning(
        "upgrade-policy-limits",
        "the new Calico release refuses a policy of this size, so the roll-out fails where it has to write the policy",
        "split the policy or its rule, or move its ranges into a network set",
        "Calico's release notes of 3.32.4, 3.33.0 and 3.33.1",
    );
    FAULTY_PATCH = warning(
        "upgrade-faulty-patch",
        "this patch release has a known fault that concerns the cluster",
        "choose a patch release without it; on the Kubernetes datastore, name that release's own CRDs with `with_crds`",
        "Calico's release notes of 3.32.3, 3.32.4, 3.33.0 and 3.33.1",
    );
    LOG_LEVEL = warning(
        "upgrade-controller-log-level",
        "the KubeControllersConfiguration no longer takes the log level `None`",
        "state another level in that object",
        "Calico's release notes of 3.32.4 and 3.33.1",
    );
}

const PREFIXES_POLICIES: Feature = since(3, 29, 0).until(3, 30, 1).except((3, 29, 4), (3, 30, 0));
const NEEDS_ALL_CRDS: Feature = since(3, 29, 0).until(3, 30, 4).except((3, 29, 7), (3, 30, 0));
const REFUSES_SILENT_CONTROLLER: Feature = since(3, 32, 4).except((3, 33, 0), (3, 33, 1));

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
    (&OLD_KUBERNETES, |change| {
        change.gains(since(3, 28, 4)) && change.plan.cluster().attribute.kubernetes.line() <= (1, 24)
    }),
    (&PREFIX, |change| PREFIXES_POLICIES.is_in(change.old) != PREFIXES_POLICIES.is_in(change.new)),
    (&CRDS_FIRST, |change| {
        change.is_on_kubernetes() && change.old.line() < change.new.line() && NEEDS_ALL_CRDS.is_in(change.new)
    }),
    (&BANDWIDTH, |change| {
        change.loses(Feature::BANDWIDTH_IN_IMAGE) && change.plugins().any(|plugin| !plugin.states_bandwidth)
    }),
    (&EBPF_VXLAN, |change| change.has::<Ebpf>() && !since(3, 30, 7).is_in(change.old) && change.gains(since(3, 31, 0))),
    (&REGISTRY, |change| {
        !change.has::<Mirror>() && line::of(change.old.line()).registry != line::of(change.new.line()).registry
    }),
    (&CNI_VERSION, |change| change.gains(Feature::CNI_1_0) && change.plugins().any(|plugin| !plugin.states_version)),
    (&ADMIN_POLICIES, |change| change.is_on_kubernetes() && change.loses(Feature::ADMIN_POLICIES)),
    (&POLICY_NAMES, |change| {
        change.gains(Feature::POLICY_MIGRATION)
            && !(change.has::<RunsNodePods>() && change.has::<CopiesFromKubernetes>())
    }),
    (&IMAGES, |change| change.gains(Feature::ONE_IMAGE) && change.has::<Mirror>()),
    (&EBPF_KERNEL, |change| change.gains(since(3, 33, 0)) && change.has::<Ebpf>()),
    (&METRICS, |change| {
        change.gains(since(3, 33, 0))
            && !change.leaves_unset(Parameter::PrometheusMetricsCertFile)
            && change.leaves_unset(Parameter::PrometheusMetricsClientAuth)
    }),
    (&IPIP_ROUTES, |change| {
        change.gains(Feature::FELIX_ROUTES_IPIP_BY_DEFAULT)
            && change.uses(Tunnel::Ipip)
            && change.leaves_unset(Parameter::ProgramClusterRoutes)
    }),
    (&LOG_LEVEL, |change| change.gains(REFUSES_SILENT_CONTROLLER) && change.silences_controller()),
];

/// The releases that have a fault, the fault, and the clusters that it concerns.
const FAULTS: &[(Feature, &str, Applies)] = &[
    (since(3, 32, 0).until(3, 32, 4), "AS numbers above 2147483647 are refused before 3.32.4", |change| {
        change.as_numbers().any(|number| i32::try_from(number.get()).is_err())
    }),
    (since(3, 32, 0).until(3, 32, 4), "nftables settings are ignored in the mode `Auto` before 3.32.4", |change| {
        !change.has::<Nftables>() && NFTABLES.iter().any(|parameter| !change.leaves_unset(*parameter))
    }),
    (
        since(3, 32, 0).until(3, 33, 1).except((3, 32, 3), (3, 33, 0)),
        "a node with its own AS may not mesh with the others before 3.32.3 and 3.33.1",
        |change| change.has::<Bird>() && change.plan.hosts().any(|host| host.as_number().is_some()),
    ),
    (since(3, 33, 0).until(3, 33, 1), "`calicoctl node status` misses Felix before 3.33.1", |change| {
        change.has::<Calicoctl>()
    }),
];

const NFTABLES: [Parameter; 5] = [
    Parameter::NftablesFilterAllowAction,
    Parameter::NftablesFilterDenyAction,
    Parameter::NftablesMangleAllowAction,
    Parameter::NftablesMarkMask,
    Parameter::NftablesRefreshInterval,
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
        let faults = FAULTS.iter().filter(|(releases, _, applies)| self.gains(*releases) && applies(self));
        let traps = traps.map(|(rule, _)| Diagnostic::new(rule, format_args!("from {old} to {new}")));
        let limits = self.objects().flat_map(policy_limits::exceeded).filter(|(releases, _)| self.gains(*releases));
        traps
            .chain(limits.map(|(_, detail)| Diagnostic::new(&POLICY_LIMITS, detail)))
            .chain(faults.map(|(_, fault, _)| Diagnostic::new(&FAULTY_PATCH, format_args!("{new}; {fault}"))))
            .collect()
    }

    fn gains(&self, feature: Feature) -> bool {
        !feature.is_in(self.old) && feature.is_in(self.new)
    }

    fn loses(&self, feature: Feature) -> bool {
        feature.is_in(self.old) && !feature.is_in(self.new)
    }

    /// What the cluster's parts and its roles have published.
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
        Felix::of(self.plan.cluster()).get(parameter).is_none()
    }

    fn objects(&self) -> impl Iterator<Item = &Object> {
        self.plan.manifests().iter().flat_map(|manifest| manifest.objects())
    }

    fn as_numbers(&self) -> impl Iterator<Item = AsNumber> {
        let of_cluster =
            self.objects().filter_map(|object| Resource::<BgpConfigurationSpec>::read(object)?.ok()?.spec.as_number);
        of_cluster
            .chain(self.objects().filter_map(|object| Resource::<BgpPeerSpec>::read(object)?.ok()?.spec.as_number))
    }

    fn silences_controller(&self) -> bool {
        let mut settings = self.objects().filter_map(|object| Resource::<ControllersSpec>::read(object)?.ok());
        settings.any(|settings| settings.spec.log_severity_screen == Some(LogSeverity::None))
    }
}
