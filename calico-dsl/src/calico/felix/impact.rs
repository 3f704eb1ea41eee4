//! What a change to each of Felix's parameters does, beyond restarting Felix.

use super::parameter::Parameter;
use crate::calico::kinds::info::{BETWEEN_NODES, Impact, OF_HOSTS, OF_PODS, TO_OUTSIDE};

impl Parameter {
    /// Felix takes one parameter while it runs, and restarts for any other (`handledConfigChanges` in
    /// `felix/daemon/daemon.go`).
    pub(crate) fn restarts_felix(self) -> bool {
        self != Self::HealthTimeoutOverrides
    }

    pub(crate) fn impacts(self) -> &'static [Impact] {
        impacts(self)
    }
}

/// Every parameter is named, so that a new one does not compile without a row.
#[rustfmt::skip]
fn impacts(parameter: Parameter) -> &'static [Impact] {
    use Parameter::*;
    match parameter {
        // Logging, metrics, tuning, and how Felix reaches its data: no packet's way depends on them.
        BPFCTLBLogFilter | BPFConntrackLogLevel | BPFExportBufferSizeMB | BPFKubeProxyMinSyncPeriod | BPFLogFilters
        | BPFLogLevel | BPFPolicyDebugEnabled | BPFProfiling | DataplaneWatchdogTimeout | DatastoreType
        | DebugBPFCgroupV2 | DebugBPFMapRepinEnabled | DebugCPUProfilePath | DebugDisableLogDropping | DebugHost
        | DebugMemoryProfilePath | DebugPort | EndpointReportingDelaySecs | EndpointReportingEnabled
        | EndpointStatusPathPrefix | EtcdAddr | EtcdCaFile | EtcdCertFile | EtcdEndpoints | EtcdKeyFile | EtcdScheme
        | FlowLogsCollectorDebugTrace | FlowLogsFlushInterval | FlowLogsGoldmaneServer | FlowLogsLocalReporter
        | FlowLogsPolicyEvaluationMode | GoGCThreshold | GoMaxProcs | GoMemoryLimitMB | HealthEnabled | HealthHost
        | HealthPort | HealthTimeoutOverrides | InterfaceRefreshInterval | IpsetsRefreshInterval
        | IptablesLockFilePath | IptablesLockProbeIntervalMillis | IptablesLockTimeoutSecs
        | IptablesPostWriteCheckIntervalSecs | IptablesRefreshInterval | LocalSubnetL2ReachabilityRefreshInterval
        | LogActionRateLimit | LogActionRateLimitBurst | LogConnectionTransitionsPrefix | LogDebugFilenameRegex | LogFilePath | LogPrefix
        | LogSeverityFile | LogSeverityScreen | LogSeveritySys | NetlinkTimeoutSecs | NftablesRefreshInterval
        | PrometheusGoMetricsEnabled | PrometheusMetricsCAFile | PrometheusMetricsCertFile
        | PrometheusMetricsClientAuth | PrometheusMetricsEnabled | PrometheusMetricsHost | PrometheusMetricsKeyFile
        | PrometheusMetricsPort | PrometheusProcessMetricsEnabled | PrometheusWireGuardMetricsEnabled
        | ReportingIntervalSecs | ReportingTTLSecs | RequireMTUFile | RouteRefreshInterval | TyphaAddr | TyphaCAFile
        | TyphaCN | TyphaCertFile | TyphaK8sNamespace | TyphaK8sServiceName | TyphaKeyFile | TyphaReadTimeout
        | TyphaURISAN | TyphaWriteTimeout | UsageReportingEnabled | UsageReportingInitialDelaySecs
        | UsageReportingIntervalSecs | WindowsManageFirewallRules | XDPRefreshInterval => &[],
        // Felix hands the smallest MTU on to the CNI plugin, which gives it to new pods.
        IpInIpMtu | MTUIfacePattern | VXLANMTU | VXLANMTUV6 | WireguardMTU | WireguardMTUV6 => &[Impact::ForNewPods],
        // Felix makes the tunnel's device or the routes anew, and nodes that differ cannot reach each other.
        BPFOverlayHostSourceIP | DeviceRouteProtocol | IPForwarding | ProgramClusterRoutes | RouteSource
        | RouteSyncDisabled | RouteTableRange | RouteTableRanges | VXLANPort | VXLANVNI | WireguardEnabled
        | WireguardEnabledV6 | WireguardHostEncryptionEnabled | WireguardInterfaceName | WireguardInterfaceNameV6
        | WireguardListeningPort | WireguardListeningPortV6
        | WireguardRoutingRulePriority => &[Impact::Interrupts(BETWEEN_NODES)],
        // Another data plane, or other tables of connections, know nothing of those that are open.
        BPFAttachType | BPFDataIfacePattern | BPFEnabled | BPFExternalServiceMode | BPFMapSizeConntrack
        | BPFMapSizePerCPUConntrack | DataplaneDriver | FelixHostname | InterfacePrefix | IptablesBackend
        | IptablesMarkMask | Ipv6Support | NFTablesMode | NftablesMarkMask
        | UseInternalDataplaneDriver => &[Impact::Interrupts(OF_PODS)],
        IptablesNATOutgoingInterfaceFilter | NATOutgoingAddress | NATOutgoingExclusions
        | NATPortRange => &[Impact::Interrupts(TO_OUTSIDE)],
        FailsafeInboundHostPorts | FailsafeOutboundHostPorts => &[Impact::InterruptsIfLess(OF_HOSTS)],
        AWSSrcDstCheck | AllowIPIPPacketsFromWorkloads | AllowVXLANPacketsFromWorkloads
        | BPFConnectTimeLoadBalancing | BPFConnectTimeLoadBalancingEnabled | BPFConntrackCleanupMode
        | BPFConntrackTimeouts | BPFDSROptoutCIDRs | BPFDisableGROForIfaces | BPFDisableUnprivileged | BPFEnforceRPF
        | BPFExcludeCIDRsFromNAT | BPFExtToServiceConnmark | BPFForceTrackPacketsFromIfaces | BPFHostConntrackBypass
        | BPFHostNetworkedNATWithoutCTLB | BPFIPFragTimeout | BPFIPFragmentReassemblyEnabled | BPFJITHardening
        | BPFKubeProxyEndpointSlicesEnabled | BPFKubeProxyHealthzPort | BPFKubeProxyIptablesCleanupEnabled
        | BPFL3IfacePattern | BPFMaglevMaxEndpointsPerService | BPFMaglevMaxServices
        | BPFMapSizeConntrackCleanupQueue | BPFMapSizeConntrackScaling | BPFMapSizeIPSets | BPFMapSizeIfState
        | BPFMapSizeNATAffinity | BPFMapSizeNATBackend | BPFMapSizeNATFrontend | BPFMapSizeRoute | BPFPSNATPorts
        | BPFRedirectToPeer | CgroupV2Path | ChainInsertMode | DebugPanicAfter | DebugSimulateCalcGraphHangAfter
        | DebugSimulateDataRace | DebugSimulateDataplaneApplyDelay | DebugSimulateDataplaneHangAfter
        | DefaultEndpointToHostAction | DeviceRouteSourceAddress | DeviceRouteSourceAddressIPv6
        | DisableConntrackInvalidCheck | ExternalNodesCIDRList | FeatureDetectOverride | FeatureGates | FloatingIPs
        | GenericXDPEnabled | IPv4ElevatedRoutePriority | IPv4NormalRoutePriority | IPv6ElevatedRoutePriority
        | IPv6NormalRoutePriority | InterfaceExclude | IpInIpEnabled | IptablesFilterAllowAction
        | IptablesFilterDenyAction | IptablesMangleAllowAction | IstioAmbientMode | IstioDSCPMark
        | KubeNodePortRanges | LiveMigrationRouteConvergenceTime | LocalSubnetL2Reachability | LogConnectionTransitions | MaxIpsetSize
        | MetadataAddr | MetadataPort | NFTablesFlowTableDataIfacePattern | NFTablesFlowTableOffload
        | NftablesFilterAllowAction | NftablesFilterDenyAction | NftablesMangleAllowAction | OpenstackRegion
        | PolicySyncPathPrefix | RemoveExternalRoutes | ServiceLoopPrevention | SidecarAccelerationEnabled
        | VXLANEnabled | WireguardPersistentKeepAlive | WireguardThreadingEnabled | WorkloadSourceSpoofing
        | XDPEnabled => &[Impact::AtOnce],
    }
}
