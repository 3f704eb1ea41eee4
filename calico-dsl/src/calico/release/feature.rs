//! One named feature for each upstream fact, with the releases that have it.
//!
//! The compiler's judge reads a feature through [`Feature::needed`], and `plan()` through [`Feature::is_in`].

use crate::rule::{Clause, Rule, VersionRange};
use crate::value::{Product, Version};

const CALICO: VersionRange = VersionRange::of(Product::Calico);
pub(crate) const KUBERNETES: VersionRange = VersionRange::of(Product::Kubernetes);

impl Feature {
    /// `CALICO_LIBNETWORK_ENABLED`.
    pub const LIBNETWORK: Self = since(2, 0, 0).until(3, 9, 0);
    /// The plugin that `CALICO_LIBNETWORK_ENABLED` starts is in the image.
    pub const LIBNETWORK_IN_IMAGE: Self = Self::LIBNETWORK.except((3, 1, 1), (3, 1, 5));
    /// The backend `gobgp`.
    pub const GOBGP: Self = since(2, 0, 0).until(3, 22, 0);
    /// The CNI key `nodename`, in place of `hostname`.
    pub const CNI_NODE_NAME: Self = since(2, 1, 1);
    /// The CNI plugin speaks 0.3.0, so that others can follow it.
    pub const CNI_CHAINS: Self = since(2, 1, 4);
    /// The CNI image holds `portmap`.
    pub const PORTMAP_IN_IMAGE: Self = since(2, 3, 0);
    /// `CALICO_IPV4POOL_NAT_OUTGOING` and its IPv6 twin.
    pub const POOL_NAT_VARIABLE: Self = since(2, 4, 0);
    /// The detection method `skip-interface`.
    pub const SKIP_INTERFACE: Self = since(2, 4, 0);
    /// The controller is the Go program, which finds the API server through its service account.
    pub const GO_CONTROLLER: Self = since(2, 6, 0);
    /// `projectcalico.org/v3`, on etcd's v3 API.
    pub const V3_API: Self = since(3, 0, 0);
    /// The CNI key `container_settings.allow_ip_forwarding`.
    pub const CNI_IP_FORWARDING: Self = since(3, 1, 1);
    /// CNI downloads carry the architecture in their names.
    pub const MULTI_ARCHITECTURE: Self = since(3, 2, 0);
    /// The controller's image has `check-status -r`.
    pub const CONTROLLER_READINESS: Self = since(3, 2, 0);
    /// `IP=none` and `CALICO_ROUTER_ID`.
    pub const WITHOUT_IPV4: Self = since(3, 2, 0);
    /// A pool's `blockSize`.
    pub const BLOCK_SIZES: Self = since(3, 3, 0);
    /// A peer's `nodeSelector` and `peerSelector`.
    pub const PEER_SELECTORS: Self = since(3, 3, 0);
    /// A node's `routeReflectorClusterID`.
    pub const ROUTE_REFLECTORS: Self = since(3, 3, 0);
    /// A pool's `nodeSelector`.
    pub const POOL_SELECTORS: Self = since(3, 5, 0);
    /// `contains`, `starts with` and `ends with` in selectors.
    pub const SUBSTRING_SELECTORS: Self = since(3, 6, 0);
    /// Calico's IPAM works on the Kubernetes datastore.
    pub const KUBERNETES_IPAM: Self = since(3, 6, 0);
    /// VXLAN pools, and the backend `vxlan`.
    pub const VXLAN: Self = since(3, 7, 0);
    /// The router id `hash`.
    pub const ROUTER_ID_HASH: Self = since(3, 7, 0);
    /// `serviceClusterIPs` and `serviceExternalIPs` in the BGPConfiguration.
    pub const SERVICE_ADVERTISEMENT: Self = since(3, 10, 0);
    /// `CALICO_MANAGE_CNI`.
    pub const MANAGE_CNI_VARIABLE: Self = since(3, 11, 0);
    /// The CNI image holds `bandwidth`.
    pub const BANDWIDTH_IN_IMAGE: Self = since(3, 8, 0).until(3, 30, 0);
    /// The eBPF data plane.
    pub const EBPF: Self = since(3, 13, 0);
    /// WireGuard.
    pub const WIREGUARD: Self = since(3, 14, 0);
    /// A port in a peer's `peerIP`.
    pub const PEER_PORTS: Self = since(3, 16, 0);
    /// A peer's `keepOriginalNextHop`.
    pub const KEEP_NEXT_HOP: Self = since(3, 16, 0);
    /// The CNI key `log_file_path`.
    pub const CNI_LOG_FILE: Self = since(3, 16, 0);
    /// The detection method `cidr`.
    pub const CIDR_DETECTION: Self = since(3, 16, 0);
    /// A peer's `password`.
    pub const PEER_PASSWORDS: Self = since(3, 17, 0);
    /// Felix detects the MTU, and the CNI plugin reads what it found.
    pub const MTU_DETECTION: Self = since(3, 17, 0);
    /// `serviceLoadBalancerIPs` in the BGPConfiguration.
    pub const LOAD_BALANCER_ADVERTISEMENT: Self = since(3, 18, 0);
    /// calico-node looks up the prefix of a bare IPv4 address on its interface.
    pub const PREFIX_LOOKUP: Self = since(3, 18, 0);
    /// The controller's image runs as user 999.
    pub const UNPRIVILEGED_CONTROLLER: Self = since(3, 18, 0);
    /// The controller's image has `check-status -l`.
    pub const CONTROLLER_LIVENESS: Self = since(3, 19, 0);
    /// calicoctl refuses a cluster of another version without `--allow-version-mismatch`.
    pub const VERSION_CHECK: Self = since(3, 20, 0);
    /// `calico-node -shutdown`, which sets the Node's `NetworkUnavailable`.
    pub const SHUTDOWN_COMMAND: Self = since(3, 21, 0);
    /// The kind KubeControllersConfiguration.
    pub const CONTROLLER_SETTINGS: Self = since(3, 14, 0);
    /// `calicoctl ipam configure`, and a limit of blocks for each node.
    pub const IPAM_SETTINGS: Self = since(3, 17, 0);
    /// The kind IPReservation.
    pub const RESERVATIONS: Self = since(3, 21, 0);
    /// A pool's `allowedUses` and `disableBGPExport`.
    pub const POOL_USES: Self = since(3, 21, 0);
    /// calicoctl is a download of `projectcalico/calico`, and the CNI programs are in the image alone.
    pub const ONE_REPOSITORY: Self = since(3, 21, 3);
    /// The detection method `kubernetes-internal-ip`.
    pub const INTERNAL_IP_DETECTION: Self = since(3, 22, 0);
    /// `nodeMeshPassword` in the BGPConfiguration.
    pub const MESH_PASSWORD: Self = since(3, 23, 0);
    /// VXLAN for IPv6.
    pub const VXLAN_IPV6: Self = since(3, 23, 0);
    /// `calico-node -init -best-effort`, which the DaemonSet runs first.
    pub const NODE_INIT: Self = since(3, 23, 2);
    /// calico-node requests the CNI plugin's tokens, for which both have service accounts.
    pub const TOKEN_RENEWAL: Self = since(3, 23, 2);
    /// Typha and its clients are set up as in the manifests that ours are held to.
    pub const TYPHA_MANIFEST: Self = since(3, 24, 0);
    /// The structs of Calico's resources are held to the release's CRDs.
    pub const CHECKED_CRDS: Self = since(3, 24, 0);
    /// WireGuard for IPv6.
    pub const WIREGUARD_IPV6: Self = since(3, 24, 0);
    /// The controller tolerates `node-role.kubernetes.io/control-plane`.
    pub const CONTROL_PLANE_TOLERATION: Self = since(3, 24, 0);
    /// Typha sheds its clients gradually when it stops.
    pub const TYPHA_DRAINS: Self = since(3, 25, 0);
    /// The CNI plugin has the service account `calico-cni-plugin`, in place of calico-node's.
    pub const CNI_ACCOUNT: Self = since(3, 26, 0);
    /// The kind BGPFilter.
    pub const BGP_FILTERS: Self = since(3, 26, 0);
    /// A BGPFilter's rule can go by a route's source or interface, and needs no range.
    pub const FILTERS_BEYOND_RANGES: Self = since(3, 27, 0);
    /// The eBPF data plane carries IPv6.
    pub const EBPF_IPV6: Self = since(3, 27, 0);
    /// calico-node's start-up reads `KUBECONFIG`, and so finds its Kubernetes Node outside a pod.
    pub const START_UP_OUTSIDE_PODS: Self = since(3, 27, 0);
    /// confd and the tunnel allocator look Typha up through `KUBECONFIG`, and so outside a pod.
    pub const TYPHA_OUTSIDE_PODS: Self = since(3, 28, 0);
    /// calicoctl's image holds `/usr/bin/calicoctl`, in place of `/calicoctl`.
    pub const CALICOCTL_IN_USR_BIN: Self = since(3, 28, 0);
    /// The CNI key `policy_setup_timeout_seconds`.
    pub const CNI_POLICY_WAIT: Self = since(3, 28, 0);
    /// Felix writes the files that the CNI plugin waits for, without being told where.
    pub const ENDPOINT_STATUS_BY_DEFAULT: Self = since(3, 30, 0);
    /// Under eBPF, Felix serves kube-proxy's health port.
    pub const EBPF_HEALTH_SERVER: Self = since(3, 30, 4);
    /// A `BPFKubeProxyHealthzPort` of 0 switches that server off.
    pub const EBPF_HEALTH_SWITCH: Self = since(3, 30, 5).except((3, 31, 0), (3, 31, 1));
    /// Felix takes nftables by default where kube-proxy does.
    pub const NFTABLES_DETECTION: Self = since(3, 32, 0);
    /// The controller lists KubeControllersConfigurations.
    pub const CONTROLLER_LISTS_SETTINGS: Self = since(3, 28, 3).except((3, 29, 0), (3, 29, 2));
    /// The nftables data plane.
    pub const NFTABLES: Self = since(3, 29, 0);
    /// The kind Tier.
    pub const TIERS: Self = since(3, 29, 0);
    /// The manifests state a seccomp profile, and that the controller is not root.
    pub const RESTRICTED_PODS: Self = since(3, 29, 0);
    /// Kubernetes' AdminNetworkPolicy is enforced.
    pub const ADMIN_POLICIES: Self = since(3, 29, 0).until(3, 32, 0);
    /// calico-node may create the default tier.
    pub const NODE_CREATES_TIERS: Self = since(3, 29, 1);
    /// The role `calico-tier-getter`.
    pub const TIER_GETTER: Self = since(3, 29, 4);
    /// The controller `loadbalancer`. An earlier controller exits on the name.
    pub const LOAD_BALANCER_CONTROLLER: Self = since(3, 30, 0);
    /// `calicoctl ipam configure --max-blocks-per-host`.
    pub const BLOCK_LIMIT_FLAG: Self = since(3, 30, 0);
    /// A pool's `assignmentMode`.
    pub const MANUAL_POOLS: Self = since(3, 30, 0);
    /// The three kinds of staged policy.
    pub const STAGED_POLICIES: Self = since(3, 30, 0);
    /// Kubernetes' BaselineAdminNetworkPolicy is enforced.
    pub const BASELINE_POLICIES: Self = since(3, 30, 0).until(3, 32, 0);
    /// The operator's CRDs have a file of their own, and it can run Goldmane and Whisker.
    pub const OPERATOR: Self = since(3, 30, 0);
    /// The operator takes Calico's images from `quay.io`, in place of Docker Hub.
    pub const OPERATOR_ON_QUAY: Self = since(3, 30, 4);
    /// The Installation's `cni.binDir` and `cni.confDir`.
    pub const OPERATOR_CNI_DIRECTORIES: Self = since(3, 31, 0);
    /// Under eBPF, the operator has Felix write its remaining rules with nftables.
    pub const OPERATOR_EBPF_ON_NFTABLES: Self = since(3, 31, 0);
    /// The Installation's `bpfNetworkBootstrap` and `kubeProxyManagement`.
    pub const OPERATOR_BOOTSTRAP: Self = since(3, 31, 0);
    /// The operator takes `linuxPolicySetupTimeoutSeconds` beside the nftables data plane.
    pub const OPERATOR_WAITS_ON_NFTABLES: Self = since(3, 31, 0);
    /// The Installation's `nonPrivileged`.
    pub const OPERATOR_UNPRIVILEGED: Self = Self::OPERATOR.until(3, 32, 0);
    /// The Installation's `fipsMode`.
    pub const OPERATOR_FIPS: Self = Self::OPERATOR.until(3, 33, 0);
    /// The operator's chart has values for the variables and the DNS policy of the operator's pod.
    pub const CHART_VARIABLES: Self = since(3, 32, 0);
    /// The operator's chart takes `kubeletVolumePluginPath` from beside `installation`.
    pub const CHART_VOLUME_PATH: Self = Self::OPERATOR.until(3, 31, 0);
    /// Felix can program the routes of IPIP pools.
    pub const FELIX_ROUTES_IPIP: Self = since(3, 31, 0);
    /// `calico-node -complete-startup` fails without a kubeconfig, even on etcd.
    pub const STARTUP_NEEDS_API: Self = since(3, 31, 0).until(3, 32, 0);
    /// The init container `mount-bpffs` is named `ebpf-bootstrap`.
    pub const EBPF_BOOTSTRAP: Self = since(3, 31, 0);
    /// A pool's `namespaceSelector`, for which the controller reads namespaces.
    pub const POOL_NAMESPACE_SELECTORS: Self = since(3, 31, 0);
    /// The CNI file declares version 1.0.0. Upstream's manifests do so from 3.31.7 and 3.32.2, whose plugins also take
    /// 0.3.1, so there we keep the version that running clusters have and that older runtimes need.
    pub const CNI_1_0: Self = since(3, 33, 0);
    /// Felix can program the routes of unencapsulated pools too, and BIRD can be told not to.
    pub const FELIX_ROUTES_ALL: Self = since(3, 32, 0);
    /// A policy's name says nothing of its tier, and is stored as it is written.
    pub const FREE_POLICY_NAMES: Self = since(3, 32, 0);
    /// A rule whose ports are all given by name needs no protocol.
    pub const BARE_PORT_NAMES: Self = since(3, 32, 0);
    /// The controller renames stored policies.
    pub const POLICY_MIGRATION: Self = since(3, 32, 0);
    /// `controllers.policyMigration.enabled` in the KubeControllersConfiguration switches the renaming off.
    pub const POLICY_MIGRATION_KEY: Self = Self::POLICY_MIGRATION.until(3, 33, 0);
    /// Calico's objects may be stored in the group `projectcalico.org`, and the controller can move them.
    pub const NATIVE_V3_CRDS: Self = since(3, 32, 0);
    /// The file of those CRDs also has admission policies, in the API of Kubernetes 1.36.
    pub const NATIVE_ADMISSION: Self = since(3, 32, 2);
    /// A second file has them in the beta API of Kubernetes 1.34 and 1.35.
    pub const NATIVE_BETA_FILE: Self = since(3, 32, 3);
    /// Calico's API server fails a server-side apply that creates a policy.
    pub const SERVER_REFUSES_APPLY: Self = since(3, 32, 0).until(3, 32, 1);
    /// Kubernetes' ClusterNetworkPolicy is enforced.
    pub const CLUSTER_POLICIES: Self = since(3, 32, 0);
    /// KubeVirt's machines keep their addresses when they move. Only 3.32.1's manifests grant all that this needs.
    pub const KUBEVIRT: Self = since(3, 32, 0);
    /// The program `calico`, with subcommands, replaces all others. The standard CNI plugins get an image of their own.
    pub const ONE_IMAGE: Self = since(3, 33, 0);
    /// Felix's metrics ask clients for no certificate unless told to, even where they have an authority.
    pub const METRICS_OPEN_BY_DEFAULT: Self = since(3, 33, 0);
    /// The images are built on a base that needs the instructions of x86-64-v2.
    pub const X86_64_V2: Self = since(3, 31, 0);
    /// The eBPF data plane needs Linux 5.10 with BTF.
    pub const EBPF_NEEDS_BTF: Self = since(3, 33, 0);
    /// Felix, not BIRD, programs the routes of IPIP pools unless both are told otherwise.
    pub const FELIX_ROUTES_IPIP_BY_DEFAULT: Self = since(3, 33, 0);
    /// Felix routes an unencapsulated pool although another pool of its family has a tunnel.
    pub const FELIX_ROUTES_BESIDE_TUNNELS: Self = since(3, 33, 0);
    /// The controller and calico-node mark the pools that addresses may be taken from.
    pub const POOL_STATUS: Self = since(3, 33, 0);
    /// `controllers.migration.policyNameMigrator` takes the place of `controllers.policyMigration.enabled`.
    pub const MIGRATION_KEY: Self = since(3, 33, 0);
}

/// The releases that have something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Feature {
    first: Version,
    /// The first release that has lost it for good.
    removed: Option<Version>,
    /// The first release that lacks it in between, and the first that has it again.
    gap: Option<(Version, Version)>,
}

/// Something that came with this release.
pub(crate) const fn since(major: u16, minor: u16, patch: u16) -> Feature {
    Feature { first: Version::new(major, minor, patch), removed: None, gap: None }
}

impl Feature {
    /// It was removed in this release.
    pub(crate) const fn until(self, major: u16, minor: u16, patch: u16) -> Self {
        Self { removed: Some(Version::new(major, minor, patch)), ..self }
    }

    /// It is missing from the release `from` until the release `to`, as when a line was branched before a backport.
    pub(crate) const fn except(self, from: (u16, u16, u16), to: (u16, u16, u16)) -> Self {
        Self { gap: Some((Version::new(from.0, from.1, from.2), Version::new(to.0, to.1, to.2))), ..self }
    }

    /// The release that it came with.
    pub const fn first(self) -> Version {
        self.first
    }

    pub fn is_in(self, release: Version) -> bool {
        let is_in_gap = self.gap.is_some_and(|(from, to)| (from..to).contains(&release));
        self.first <= release && self.removed.is_none_or(|removed| release < removed) && !is_in_gap
    }

    /// Where to find it, for a release that lacks it.
    pub fn absence(self, release: Version) -> Option<String> {
        match (self.removed, self.gap) {
            _ if self.is_in(release) => None,
            (Some(removed), _) if release >= removed => Some(format!("it was removed in {removed}")),
            (_, Some((from, to))) if release >= from => Some(format!("it came to this line with {to}")),
            _ => Some(format!("it came with {}", self.first)),
        }
    }

    /// The lines before the one that it came in.
    pub const fn earlier_lines(self) -> VersionRange {
        CALICO.before(self.first.line().0, self.first.line().1)
    }

    /// The line that it came in, and all later ones.
    pub const fn later_lines(self) -> VersionRange {
        CALICO.since(self.first.line().0, self.first.line().1)
    }

    /// The clause of a component that needs it: `rule` is broken on the lines before it came, or from the one that lost it.
    pub const fn needed(self, rule: &'static Rule) -> Clause {
        match self.removed {
            Some(removed) => Clause::refuses(CALICO.since(removed.line().0, removed.line().1), rule),
            None => Clause::refuses(self.earlier_lines(), rule),
        }
    }
}
