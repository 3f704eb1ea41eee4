//! The names, types and ranges of Felix's parameters in Calico 3.30.7, 3.31.7, 3.32.1.
//!
//! Written by `cargo xtask felix`; do not edit. `declare.rs` explains the columns.

use super::declare::{choices, parameters};

/// The minor versions of Calico 3 that the table covers.
pub(super) const LINES: std::ops::RangeInclusive<u16> = 30..=32;

choices! {
    AllowAction { Accept "ACCEPT" "Accept", Return "RETURN" "Return" }
    AttachType { Tc "TC" "TC", Tcx "TCX" "TCX" }
    BpfLogLevel { Debug "debug" "Debug", Info "info" "Info", Off "off" "Off" }
    ChainInsertMode { Append "append" "Append", Insert "insert" "Insert" }
    ClientAuth { NoClientCert "NoClientCert" "NoClientCert", RequireAndVerifyClientCert "RequireAndVerifyClientCert" "RequireAndVerifyClientCert", RequireAnyClientCert "RequireAnyClientCert" "RequireAnyClientCert", VerifyClientCertIfGiven "VerifyClientCertIfGiven" "VerifyClientCertIfGiven" }
    ConnectTimeLoadBalancing { Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled", Tcp "TCP" "TCP" }
    ConntrackCleanupMode { Auto "Auto" "Auto", BpfProgram "BPFProgram" "BPFProgram", Userspace "Userspace" "Userspace" }
    ConntrackLogLevel { Debug "debug" "Debug", Off "off" "Off" }
    ConntrackScaling { Disabled "Disabled" "Disabled", DoubleIfFull "DoubleIfFull" "DoubleIfFull" }
    CtlbLogFilter { All "all" "all" }
    DatastoreType { Etcdv3 "etcdv3" "etcdv3", Kubernetes "kubernetes" "kubernetes" }
    DenyAction { Drop "DROP" "Drop", Reject "REJECT" "Reject" }
    EndpointToHostAction { Accept "ACCEPT" "Accept", Drop "DROP" "Drop", Return "RETURN" "Return" }
    ExternalServiceMode { Dsr "dsr" "DSR", Tunnel "tunnel" "Tunnel" }
    IptablesBackend { Auto "auto" "Auto", Legacy "legacy" "Legacy", Nft "nft" "NFT" }
    JitHardening { Auto "Auto" "Auto", Strict "Strict" "Strict" }
    LogSeverity { Debug "DEBUG" "Debug", Error "ERROR" "Error", Fatal "FATAL" "Fatal", Info "INFO" "Info", Trace "TRACE" "Trace", Warning "WARNING" "Warning" }
    LoopPrevention { Disabled "Disabled" "Disabled", Drop "Drop" "Drop", Reject "Reject" "Reject" }
    NatExclusions { IpPoolsAndHostIps "IPPoolsAndHostIPs" "IPPoolsAndHostIPs", IpPoolsOnly "IPPoolsOnly" "IPPoolsOnly" }
    NftablesMode { Auto "Auto" "Auto" in 32..=32, Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled" }
    PolicyEvaluationMode { Continuous "Continuous" "Continuous", None "None" "None" }
    RedirectToPeer { Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled", L2Only "L2Only" "" }
    ReversePathFilter { Disabled "Disabled" "Disabled", Loose "Loose" "Loose", Strict "Strict" "Strict" }
    RouteSource { CalicoIpam "CalicoIPAM" "CalicoIPAM", WorkloadIps "WorkloadIPs" "WorkloadIPs" }
    Scheme { Http "http" "http", Https "https" "https" }
    SourceSpoofing { Any "Any" "Any", Disabled "Disabled" "Disabled" }
    SrcDstCheck { Disable "Disable" "Disable", DoNothing "DoNothing" "DoNothing", Enable "Enable" "Enable" }
    Switch { Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled" }
}

parameters! {
    with_aws_src_dst_check one(SrcDstCheck) "AWSSrcDstCheck" "awsSrcDstCheck" 30..=32 Required Choice(SrcDstCheck::CHOICES);
    with_allow_ipip_packets_from_workloads one(bool) "AllowIPIPPacketsFromWorkloads" "allowIPIPPacketsFromWorkloads" 30..=32 Clearable Boolean;
    with_allow_vxlan_packets_from_workloads one(bool) "AllowVXLANPacketsFromWorkloads" "allowVXLANPacketsFromWorkloads" 30..=32 Clearable Boolean;
    with_bpf_attach_type one(AttachType) "BPFAttachType" "bpfAttachType" 31..=32 Required Choice(AttachType::CHOICES);
    with_bpf_ctlb_log_filter one(CtlbLogFilter) "BPFCTLBLogFilter" "bpfCTLBLogFilter" 30..=32 Clearable Choice(CtlbLogFilter::CHOICES);
    with_bpf_connect_time_load_balancing one(ConnectTimeLoadBalancing) "BPFConnectTimeLoadBalancing" "bpfConnectTimeLoadBalancing" 30..=32 Required Choice(ConnectTimeLoadBalancing::CHOICES);
    with_bpf_connect_time_load_balancing_enabled one(bool) "BPFConnectTimeLoadBalancingEnabled" "bpfConnectTimeLoadBalancingEnabled" 30..=32 Clearable Boolean;
    with_bpf_conntrack_cleanup_mode one(ConntrackCleanupMode) "BPFConntrackCleanupMode" "bpfConntrackMode" 30..=32 Clearable Choice(ConntrackCleanupMode::CHOICES);
    with_bpf_conntrack_log_level one(ConntrackLogLevel) "BPFConntrackLogLevel" "bpfConntrackLogLevel" 30..=32 Required Choice(ConntrackLogLevel::CHOICES);
    with_bpf_conntrack_timeouts list((ConntrackTimer, Option<Duration>)) "BPFConntrackTimeouts" "bpfConntrackTimeouts" 30..=32 Clearable ConntrackTimeouts;
    with_bpf_dsr_optout_cidrs list(Cidr) "BPFDSROptoutCIDRs" "bpfDSROptoutCIDRs" 30..=32 Clearable Cidrs;
    with_bpf_data_iface_pattern one(Pattern) "BPFDataIfacePattern" "bpfDataIfacePattern" 30..=32 Clearable Pattern;
    with_bpf_disable_gro_for_ifaces one(Pattern) "BPFDisableGROForIfaces" "bpfDisableGROForIfaces" 30..=32 Clearable Pattern;
    with_bpf_disable_unprivileged one(bool) "BPFDisableUnprivileged" "bpfDisableUnprivileged" 30..=32 Clearable Boolean;
    with_bpf_enabled one(bool) "BPFEnabled" "bpfEnabled" 30..=32 Clearable Boolean;
    with_bpf_enforce_rpf one(ReversePathFilter) "BPFEnforceRPF" "bpfEnforceRPF" 30..=32 Required Choice(ReversePathFilter::CHOICES);
    with_bpf_exclude_cidrs_from_nat list(Cidr) "BPFExcludeCIDRsFromNAT" "bpfExcludeCIDRsFromNAT" 30..=32 Clearable Cidrs;
    with_bpf_export_buffer_size_mb one(u32) "BPFExportBufferSizeMB" "" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_ext_to_service_connmark one(u32) "BPFExtToServiceConnmark" "bpfExtToServiceConnmark" 30..=32 Clearable Integer(i64::MIN, i64::MAX);
    with_bpf_external_service_mode one(ExternalServiceMode) "BPFExternalServiceMode" "bpfExternalServiceMode" 30..=32 Required Choice(ExternalServiceMode::CHOICES);
    with_bpf_force_track_packets_from_ifaces list(Interface) "BPFForceTrackPacketsFromIfaces" "bpfForceTrackPacketsFromIfaces" 30..=32 Clearable Interfaces;
    with_bpf_host_conntrack_bypass one(bool) "BPFHostConntrackBypass" "bpfHostConntrackBypass" 30..=32 Clearable Boolean;
    with_bpf_host_networked_nat_without_ctlb one(Switch) "BPFHostNetworkedNATWithoutCTLB" "bpfHostNetworkedNATWithoutCTLB" 30..=32 Required Choice(Switch::CHOICES);
    with_bpf_jit_hardening one(JitHardening) "BPFJITHardening" "bpfJITHardening" 31..=32 Required Choice(JitHardening::CHOICES);
    with_bpf_kube_proxy_endpoint_slices_enabled one(bool) "BPFKubeProxyEndpointSlicesEnabled" "bpfKubeProxyEndpointSlicesEnabled" 30..=31 Clearable Boolean;
    with_bpf_kube_proxy_healthz_port one(u16) "BPFKubeProxyHealthzPort" "bpfKubeProxyHealthzPort" 30..=32 Clearable Integer(0, 65535);
    with_bpf_kube_proxy_iptables_cleanup_enabled one(bool) "BPFKubeProxyIptablesCleanupEnabled" "bpfKubeProxyIptablesCleanupEnabled" 30..=32 Clearable Boolean;
    with_bpf_kube_proxy_min_sync_period one(Duration) "BPFKubeProxyMinSyncPeriod" "bpfKubeProxyMinSyncPeriod" 30..=32 Clearable Seconds;
    with_bpf_l3_iface_pattern one(Pattern) "BPFL3IfacePattern" "bpfL3IfacePattern" 30..=32 Clearable Pattern;
    with_bpf_log_filters list((Interface, &'a str), 'a) "BPFLogFilters" "bpfLogFilters" 30..=32 Clearable Filters;
    with_bpf_log_level one(BpfLogLevel) "BPFLogLevel" "bpfLogLevel" 30..=32 Required Choice(BpfLogLevel::CHOICES);
    with_bpf_maglev_max_endpoints_per_service one(u16) "BPFMaglevMaxEndpointsPerService" "bpfMaglevMaxEndpointsPerService" 32..=32 Clearable Integer(1, 3000);
    with_bpf_maglev_max_services one(u16) "BPFMaglevMaxServices" "bpfMaglevMaxServices" 32..=32 Clearable Integer(1, 3000);
    with_bpf_map_size_conntrack one(u32) "BPFMapSizeConntrack" "bpfMapSizeConntrack" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_map_size_conntrack_cleanup_queue one(u32) "BPFMapSizeConntrackCleanupQueue" "bpfMapSizeConntrackCleanupQueue" 30..=32 Required Integer(1, i64::MAX);
    with_bpf_map_size_conntrack_scaling one(ConntrackScaling) "BPFMapSizeConntrackScaling" "bpfMapSizeConntrackScaling" 30..=32 Required Choice(ConntrackScaling::CHOICES);
    with_bpf_map_size_ip_sets one(u32) "BPFMapSizeIPSets" "bpfMapSizeIPSets" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_map_size_if_state one(u32) "BPFMapSizeIfState" "bpfMapSizeIfState" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_map_size_nat_affinity one(u32) "BPFMapSizeNATAffinity" "bpfMapSizeNATAffinity" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_map_size_nat_backend one(u32) "BPFMapSizeNATBackend" "bpfMapSizeNATBackend" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_map_size_nat_frontend one(u32) "BPFMapSizeNATFrontend" "bpfMapSizeNATFrontend" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_map_size_per_cpu_conntrack one(u32) "BPFMapSizePerCPUConntrack" "bpfMapSizePerCpuConntrack" 30..=32 Clearable Integer(i64::MIN, i64::MAX);
    with_bpf_map_size_route one(u32) "BPFMapSizeRoute" "bpfMapSizeRoute" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_bpf_psnat_ports one(RangeInclusive<u16>) "BPFPSNATPorts" "bpfPSNATPorts" 30..=32 Clearable PortRange;
    with_bpf_policy_debug_enabled one(bool) "BPFPolicyDebugEnabled" "bpfPolicyDebugEnabled" 30..=32 Clearable Boolean;
    with_bpf_profiling one(Switch) "BPFProfiling" "bpfProfiling" 30..=32 Required Choice(Switch::CHOICES);
    with_bpf_redirect_to_peer one(RedirectToPeer) "BPFRedirectToPeer" "bpfRedirectToPeer" 30..=32 Required Choice(RedirectToPeer::CHOICES);
    with_cgroup_v2_path one(AbsolutePath) "CgroupV2Path" "cgroupV2Path" 30..=32 Clearable Text;
    with_chain_insert_mode one(ChainInsertMode) "ChainInsertMode" "chainInsertMode" 30..=32 Required Choice(ChainInsertMode::CHOICES);
    with_dataplane_driver one(AbsolutePath) "DataplaneDriver" "dataplaneDriver" 30..=32 Required Text;
    with_dataplane_watchdog_timeout one(Duration) "DataplaneWatchdogTimeout" "dataplaneWatchdogTimeout" 30..=32 Clearable Seconds;
    with_datastore_type one(DatastoreType) "DatastoreType" "" 30..=32 Required Choice(DatastoreType::CHOICES);
    with_debug_bpf_cgroup_v2 one(&str) "DebugBPFCgroupV2" "" 30..=32 Clearable Text;
    with_debug_bpf_map_repin_enabled one(bool) "DebugBPFMapRepinEnabled" "" 30..=30 Clearable Boolean;
    with_debug_cpu_profile_path one(AbsolutePath) "DebugCPUProfilePath" "" 30..=32 Clearable Text;
    with_debug_disable_log_dropping one(bool) "DebugDisableLogDropping" "debugDisableLogDropping" 30..=32 Clearable Boolean;
    with_debug_host from(ListenAddress) "DebugHost" "debugHost" 30..=32 Clearable ListenAddress;
    with_debug_memory_profile_path one(AbsolutePath) "DebugMemoryProfilePath" "debugMemoryProfilePath" 30..=32 Clearable Text;
    with_debug_panic_after one(Duration) "DebugPanicAfter" "" 30..=32 Clearable Seconds;
    with_debug_port one(u16) "DebugPort" "debugPort" 30..=32 Clearable Integer(0, 65535);
    with_debug_simulate_calc_graph_hang_after one(Duration) "DebugSimulateCalcGraphHangAfter" "debugSimulateCalcGraphHangAfter" 30..=32 Clearable Seconds;
    with_debug_simulate_data_race one(bool) "DebugSimulateDataRace" "" 30..=32 Clearable Boolean;
    with_debug_simulate_dataplane_apply_delay one(Duration) "DebugSimulateDataplaneApplyDelay" "debugSimulateDataplaneApplyDelay" 30..=32 Clearable Seconds;
    with_debug_simulate_dataplane_hang_after one(Duration) "DebugSimulateDataplaneHangAfter" "debugSimulateDataplaneHangAfter" 30..=32 Clearable Seconds;
    with_default_endpoint_to_host_action one(EndpointToHostAction) "DefaultEndpointToHostAction" "" 30..=32 Required Choice(EndpointToHostAction::CHOICES);
    with_device_route_protocol one(u8) "DeviceRouteProtocol" "deviceRouteProtocol" 30..=32 Clearable Integer(0, 255);
    with_device_route_source_address one(IpAddr) "DeviceRouteSourceAddress" "deviceRouteSourceAddress" 30..=32 Clearable Ipv4;
    with_device_route_source_address_ipv6 one(IpAddr) "DeviceRouteSourceAddressIPv6" "deviceRouteSourceAddressIPv6" 30..=32 Clearable Ipv6;
    with_disable_conntrack_invalid_check one(bool) "DisableConntrackInvalidCheck" "disableConntrackInvalidCheck" 30..=32 Clearable Boolean;
    with_endpoint_reporting_delay one(Duration) "EndpointReportingDelaySecs" "endpointReportingDelay" 30..=32 Clearable Seconds;
    with_endpoint_reporting_enabled one(bool) "EndpointReportingEnabled" "endpointReportingEnabled" 30..=32 Clearable Boolean;
    with_endpoint_status_path_prefix maybe(AbsolutePath) "EndpointStatusPathPrefix" "endpointStatusPathPrefix" 30..=32 Clearable Text;
    with_etcd_addr one(Endpoint) "EtcdAddr" "" 30..=32 Clearable Authority;
    with_etcd_ca_file one(AbsolutePath) "EtcdCaFile" "" 30..=32 Clearable Text;
    with_etcd_cert_file one(AbsolutePath) "EtcdCertFile" "" 30..=32 Clearable Text;
    with_etcd_endpoints list(Url) "EtcdEndpoints" "" 30..=32 Clearable Urls;
    with_etcd_key_file one(AbsolutePath) "EtcdKeyFile" "" 30..=32 Clearable Text;
    with_etcd_scheme one(Scheme) "EtcdScheme" "" 30..=32 Clearable Choice(Scheme::CHOICES);
    with_external_nodes_cidr_list list(Cidr) "ExternalNodesCIDRList" "externalNodesList" 30..=32 Clearable Cidrs;
    with_failsafe_inbound_host_ports list(FailsafePort) "FailsafeInboundHostPorts" "failsafeInboundHostPorts" 30..=32 Clearable FailsafePorts;
    with_failsafe_outbound_host_ports list(FailsafePort) "FailsafeOutboundHostPorts" "failsafeOutboundHostPorts" 30..=32 Clearable FailsafePorts;
    with_feature_detect_override list((&'a str, bool), 'a) "FeatureDetectOverride" "featureDetectOverride" 30..=32 Clearable Overrides;
    with_feature_gates list((&'a str, &'a str), 'a) "FeatureGates" "featureGates" 30..=32 Clearable Gates;
    with_felix_hostname one(Name) "FelixHostname" "" 30..=32 Required Hostname;
    with_floating_ips one(Switch) "FloatingIPs" "floatingIPs" 30..=32 Clearable Choice(Switch::CHOICES);
    with_flow_logs_collector_debug_trace one(bool) "FlowLogsCollectorDebugTrace" "flowLogsCollectorDebugTrace" 30..=32 Clearable Boolean;
    with_flow_logs_flush_interval one(Duration) "FlowLogsFlushInterval" "flowLogsFlushInterval" 30..=32 Clearable Seconds;
    with_flow_logs_goldmane_server one(Endpoint) "FlowLogsGoldmaneServer" "flowLogsGoldmaneServer" 30..=32 Clearable Text;
    with_flow_logs_local_reporter one(Switch) "FlowLogsLocalReporter" "flowLogsLocalReporter" 30..=32 Clearable Choice(Switch::CHOICES);
    with_flow_logs_policy_evaluation_mode one(PolicyEvaluationMode) "FlowLogsPolicyEvaluationMode" "flowLogsPolicyEvaluationMode" 30..=32 Clearable Choice(PolicyEvaluationMode::CHOICES);
    with_generic_xdp_enabled one(bool) "GenericXDPEnabled" "genericXDPEnabled" 30..=32 Clearable Boolean;
    with_go_gc_threshold one(i32) "GoGCThreshold" "goGCThreshold" 30..=32 Clearable Integer(-1, i64::MAX);
    with_go_max_procs one(i32) "GoMaxProcs" "goMaxProcs" 30..=32 Clearable Integer(-1, i64::MAX);
    with_go_memory_limit_mb one(i32) "GoMemoryLimitMB" "goMemoryLimitMB" 30..=32 Clearable Integer(-1, i64::MAX);
    with_health_enabled one(bool) "HealthEnabled" "" 30..=32 Clearable Boolean;
    with_health_host from(ListenAddress) "HealthHost" "" 30..=32 Clearable ListenAddress;
    with_health_port one(u16) "HealthPort" "" 30..=32 Clearable Integer(0, 65535);
    with_health_timeout_overrides list((&'a str, Duration), 'a) "HealthTimeoutOverrides" "healthTimeoutOverrides" 30..=32 Clearable HealthTimeouts;
    with_ip_forwarding one(Switch) "IPForwarding" "ipForwarding" 30..=32 Clearable Choice(Switch::CHOICES);
    with_ipv4_elevated_route_priority one(u32) "IPv4ElevatedRoutePriority" "ipv4ElevatedRoutePriority" 32..=32 Clearable Integer(1, 2147483646);
    with_ipv4_normal_route_priority one(u32) "IPv4NormalRoutePriority" "ipv4NormalRoutePriority" 32..=32 Clearable Integer(1, 2147483646);
    with_ipv6_elevated_route_priority one(u32) "IPv6ElevatedRoutePriority" "ipv6ElevatedRoutePriority" 32..=32 Clearable Integer(1, 2147483646);
    with_ipv6_normal_route_priority one(u32) "IPv6NormalRoutePriority" "ipv6NormalRoutePriority" 32..=32 Clearable Integer(1, 2147483646);
    with_interface_exclude list(InterfaceMatch) "InterfaceExclude" "interfaceExclude" 30..=32 Clearable InterfaceMatches;
    with_interface_prefix list(Interface) "InterfacePrefix" "interfacePrefix" 30..=32 Required Prefixes;
    with_interface_refresh_interval one(Duration) "InterfaceRefreshInterval" "interfaceRefreshInterval" 30..=32 Clearable Seconds;
    with_ip_in_ip_enabled one(bool) "IpInIpEnabled" "ipipEnabled" 30..=32 Clearable Boolean;
    with_ip_in_ip_mtu one(u32) "IpInIpMtu" "ipipMTU" 30..=32 Clearable Integer(i64::MIN, i64::MAX);
    with_ipsets_refresh_interval one(Duration) "IpsetsRefreshInterval" "ipsetsRefreshInterval" 30..=32 Clearable Seconds;
    with_iptables_backend one(IptablesBackend) "IptablesBackend" "iptablesBackend" 30..=32 Clearable Choice(IptablesBackend::CHOICES);
    with_iptables_filter_allow_action one(AllowAction) "IptablesFilterAllowAction" "iptablesFilterAllowAction" 30..=32 Required Choice(AllowAction::CHOICES);
    with_iptables_filter_deny_action one(DenyAction) "IptablesFilterDenyAction" "iptablesFilterDenyAction" 30..=32 Required Choice(DenyAction::CHOICES);
    with_iptables_lock_file_path one(AbsolutePath) "IptablesLockFilePath" "iptablesLockFilePath" 30..=31 Clearable Text;
    with_iptables_lock_probe_interval millis(Duration) "IptablesLockProbeIntervalMillis" "iptablesLockProbeInterval" 30..=32 Clearable Milliseconds;
    with_iptables_lock_timeout one(Duration) "IptablesLockTimeoutSecs" "iptablesLockTimeout" 30..=31 Clearable Seconds;
    with_iptables_mangle_allow_action one(AllowAction) "IptablesMangleAllowAction" "iptablesMangleAllowAction" 30..=32 Required Choice(AllowAction::CHOICES);
    with_iptables_mark_mask one(u32) "IptablesMarkMask" "iptablesMarkMask" 30..=32 Required MarkMask;
    with_iptables_nat_outgoing_interface_filter one(Interface) "IptablesNATOutgoingInterfaceFilter" "iptablesNATOutgoingInterfaceFilter" 30..=32 Clearable Interface;
    with_iptables_post_write_check_interval one(Duration) "IptablesPostWriteCheckIntervalSecs" "iptablesPostWriteCheckInterval" 30..=32 Clearable Seconds;
    with_iptables_refresh_interval one(Duration) "IptablesRefreshInterval" "iptablesRefreshInterval" 30..=32 Clearable Seconds;
    with_ipv6_support one(bool) "Ipv6Support" "" 30..=32 Clearable Boolean;
    with_istio_ambient_mode one(Switch) "IstioAmbientMode" "istioAmbientMode" 32..=32 Clearable Choice(Switch::CHOICES);
    with_istio_dscp_mark one(u8) "IstioDSCPMark" "istioDSCPMark" 32..=32 Clearable Dscp;
    with_kube_node_port_ranges list(RangeInclusive<u16>) "KubeNodePortRanges" "" 30..=32 Clearable PortRanges;
    with_live_migration_route_convergence_time one(Duration) "LiveMigrationRouteConvergenceTime" "liveMigrationRouteConvergenceTime" 32..=32 Clearable Seconds;
    with_log_action_rate_limit one(Rate) "LogActionRateLimit" "logActionRateLimit" 30..=32 Clearable Rate;
    with_log_action_rate_limit_burst one(u16) "LogActionRateLimitBurst" "logActionRateLimitBurst" 30..=32 Clearable Integer(0, 9999);
    with_log_debug_filename_regex one(Pattern) "LogDebugFilenameRegex" "logDebugFilenameRegex" 30..=32 Clearable Pattern;
    with_log_file_path maybe(AbsolutePath) "LogFilePath" "logFilePath" 30..=32 Clearable Text;
    with_log_prefix one(&str) "LogPrefix" "logPrefix" 30..=32 Clearable LogPrefix;
    with_log_severity_file maybe(LogSeverity) "LogSeverityFile" "logSeverityFile" 30..=32 Clearable Choice(LogSeverity::CHOICES);
    with_log_severity_screen maybe(LogSeverity) "LogSeverityScreen" "logSeverityScreen" 30..=32 Clearable Choice(LogSeverity::CHOICES);
    with_log_severity_sys maybe(LogSeverity) "LogSeveritySys" "logSeveritySys" 30..=32 Clearable Choice(LogSeverity::CHOICES);
    with_mtu_iface_pattern one(Pattern) "MTUIfacePattern" "mtuIfacePattern" 30..=32 Clearable Pattern;
    with_max_ipset_size one(u32) "MaxIpsetSize" "maxIpsetSize" 30..=32 Required Integer(i64::MIN, i64::MAX);
    with_metadata_addr maybe(Name) "MetadataAddr" "metadataAddr" 30..=32 Clearable Hostname;
    with_metadata_port one(u16) "MetadataPort" "metadataPort" 30..=32 Clearable Integer(0, 65535);
    with_nat_outgoing_address one(IpAddr) "NATOutgoingAddress" "natOutgoingAddress" 30..=32 Clearable Ipv4;
    with_nat_outgoing_exclusions one(NatExclusions) "NATOutgoingExclusions" "natOutgoingExclusions" 31..=32 Clearable Choice(NatExclusions::CHOICES);
    with_nat_port_range one(RangeInclusive<u16>) "NATPortRange" "natPortRange" 30..=32 Clearable PortRange;
    with_nftables_mode one(NftablesMode) "NFTablesMode" "nftablesMode" 30..=32 Clearable Choice(NftablesMode::CHOICES);
    with_netlink_timeout one(Duration) "NetlinkTimeoutSecs" "netlinkTimeout" 30..=32 Clearable Seconds;
    with_nftables_filter_allow_action one(AllowAction) "NftablesFilterAllowAction" "nftablesFilterAllowAction" 30..=32 Required Choice(AllowAction::CHOICES);
    with_nftables_filter_deny_action one(DenyAction) "NftablesFilterDenyAction" "nftablesFilterDenyAction" 30..=32 Required Choice(DenyAction::CHOICES);
    with_nftables_mangle_allow_action one(AllowAction) "NftablesMangleAllowAction" "nftablesMangleAllowAction" 30..=32 Required Choice(AllowAction::CHOICES);
    with_nftables_mark_mask one(u32) "NftablesMarkMask" "nftablesMarkMask" 30..=32 Required MarkMask;
    with_nftables_refresh_interval one(Duration) "NftablesRefreshInterval" "nftablesRefreshInterval" 30..=32 Clearable Seconds;
    with_openstack_region one(Name) "OpenstackRegion" "openstackRegion" 30..=32 Clearable Region;
    with_policy_sync_path_prefix one(AbsolutePath) "PolicySyncPathPrefix" "policySyncPathPrefix" 30..=32 Clearable Text;
    with_program_cluster_routes one(Switch) "ProgramClusterRoutes" "programClusterRoutes" 31..=32 Clearable Choice(Switch::CHOICES);
    with_prometheus_go_metrics_enabled one(bool) "PrometheusGoMetricsEnabled" "prometheusGoMetricsEnabled" 30..=32 Clearable Boolean;
    with_prometheus_metrics_ca_file one(AbsolutePath) "PrometheusMetricsCAFile" "prometheusMetricsCAFile" 32..=32 Clearable Text;
    with_prometheus_metrics_cert_file one(AbsolutePath) "PrometheusMetricsCertFile" "prometheusMetricsCertFile" 32..=32 Clearable Text;
    with_prometheus_metrics_client_auth one(ClientAuth) "PrometheusMetricsClientAuth" "prometheusMetricsClientAuth" 32..=32 Clearable Choice(ClientAuth::CHOICES);
    with_prometheus_metrics_enabled one(bool) "PrometheusMetricsEnabled" "prometheusMetricsEnabled" 30..=32 Clearable Boolean;
    with_prometheus_metrics_host from(ListenAddress) "PrometheusMetricsHost" "prometheusMetricsHost" 30..=32 Clearable ListenAddress;
    with_prometheus_metrics_key_file one(AbsolutePath) "PrometheusMetricsKeyFile" "prometheusMetricsKeyFile" 32..=32 Clearable Text;
    with_prometheus_metrics_port one(u16) "PrometheusMetricsPort" "prometheusMetricsPort" 30..=32 Clearable Integer(0, 65535);
    with_prometheus_process_metrics_enabled one(bool) "PrometheusProcessMetricsEnabled" "prometheusProcessMetricsEnabled" 30..=32 Clearable Boolean;
    with_prometheus_wireguard_metrics_enabled one(bool) "PrometheusWireGuardMetricsEnabled" "prometheusWireGuardMetricsEnabled" 30..=32 Clearable Boolean;
    with_remove_external_routes one(bool) "RemoveExternalRoutes" "removeExternalRoutes" 30..=32 Clearable Boolean;
    with_reporting_interval one(Duration) "ReportingIntervalSecs" "reportingInterval" 30..=32 Clearable Seconds;
    with_reporting_ttl one(Duration) "ReportingTTLSecs" "reportingTTL" 30..=32 Clearable Seconds;
    with_require_mtu_file one(bool) "RequireMTUFile" "requireMTUFile" 31..=32 Clearable Boolean;
    with_route_refresh_interval one(Duration) "RouteRefreshInterval" "routeRefreshInterval" 30..=32 Clearable Seconds;
    with_route_source one(RouteSource) "RouteSource" "routeSource" 30..=32 Clearable Choice(RouteSource::CHOICES);
    with_route_sync_disabled one(bool) "RouteSyncDisabled" "routeSyncDisabled" 30..=32 Clearable Boolean;
    with_route_table_range one(RangeInclusive<u32>) "RouteTableRange" "routeTableRange" 30..=32 Clearable TableRange;
    with_route_table_ranges list(RangeInclusive<u32>) "RouteTableRanges" "routeTableRanges" 30..=32 Clearable TableRanges;
    with_service_loop_prevention one(LoopPrevention) "ServiceLoopPrevention" "serviceLoopPrevention" 30..=32 Clearable Choice(LoopPrevention::CHOICES);
    with_sidecar_acceleration_enabled one(bool) "SidecarAccelerationEnabled" "sidecarAccelerationEnabled" 30..=32 Clearable Boolean;
    with_typha_addr one(Endpoint) "TyphaAddr" "" 30..=32 Clearable Authority;
    with_typha_ca_file one(AbsolutePath) "TyphaCAFile" "" 30..=32 Clearable Text;
    with_typha_cn one(&str) "TyphaCN" "" 30..=32 Clearable Text;
    with_typha_cert_file one(AbsolutePath) "TyphaCertFile" "" 30..=32 Clearable Text;
    with_typha_k8s_namespace one(Name) "TyphaK8sNamespace" "" 30..=32 Required Text;
    with_typha_k8s_service_name one(Name) "TyphaK8sServiceName" "" 30..=32 Clearable Text;
    with_typha_key_file one(AbsolutePath) "TyphaKeyFile" "" 30..=32 Clearable Text;
    with_typha_read_timeout one(Duration) "TyphaReadTimeout" "" 30..=32 Clearable Seconds;
    with_typha_uri_san one(&str) "TyphaURISAN" "" 30..=32 Clearable Text;
    with_typha_write_timeout one(Duration) "TyphaWriteTimeout" "" 30..=32 Clearable Seconds;
    with_usage_reporting_enabled one(bool) "UsageReportingEnabled" "usageReportingEnabled" 30..=32 Clearable Boolean;
    with_usage_reporting_initial_delay one(Duration) "UsageReportingInitialDelaySecs" "usageReportingInitialDelay" 30..=32 Clearable Seconds;
    with_usage_reporting_interval one(Duration) "UsageReportingIntervalSecs" "usageReportingInterval" 30..=32 Clearable Seconds;
    with_use_internal_dataplane_driver one(bool) "UseInternalDataplaneDriver" "useInternalDataplaneDriver" 30..=32 Clearable Boolean;
    with_vxlan_enabled one(bool) "VXLANEnabled" "vxlanEnabled" 30..=32 Clearable Boolean;
    with_vxlan_mtu one(u32) "VXLANMTU" "vxlanMTU" 30..=32 Clearable Integer(i64::MIN, i64::MAX);
    with_vxlan_mtu_v6 one(u32) "VXLANMTUV6" "vxlanMTUV6" 30..=32 Clearable Integer(i64::MIN, i64::MAX);
    with_vxlan_port one(u16) "VXLANPort" "vxlanPort" 30..=32 Clearable Integer(0, 65535);
    with_vxlan_vni one(u32) "VXLANVNI" "vxlanVNI" 30..=32 Clearable Integer(0, 16777215);
    with_windows_manage_firewall_rules one(Switch) "WindowsManageFirewallRules" "windowsManageFirewallRules" 30..=32 Clearable Choice(Switch::CHOICES);
    with_wireguard_enabled one(bool) "WireguardEnabled" "wireguardEnabled" 30..=32 Clearable Boolean;
    with_wireguard_enabled_v6 one(bool) "WireguardEnabledV6" "wireguardEnabledV6" 30..=32 Clearable Boolean;
    with_wireguard_host_encryption_enabled one(bool) "WireguardHostEncryptionEnabled" "wireguardHostEncryptionEnabled" 30..=32 Clearable Boolean;
    with_wireguard_interface_name one(Interface) "WireguardInterfaceName" "wireguardInterfaceName" 30..=32 Required Device;
    with_wireguard_interface_name_v6 one(Interface) "WireguardInterfaceNameV6" "wireguardInterfaceNameV6" 30..=32 Required Device;
    with_wireguard_listening_port one(u16) "WireguardListeningPort" "wireguardListeningPort" 30..=32 Clearable Integer(1, 65535);
    with_wireguard_listening_port_v6 one(u16) "WireguardListeningPortV6" "wireguardListeningPortV6" 30..=32 Clearable Integer(1, 65535);
    with_wireguard_mtu one(u32) "WireguardMTU" "wireguardMTU" 30..=32 Clearable Integer(i64::MIN, i64::MAX);
    with_wireguard_mtu_v6 one(u32) "WireguardMTUV6" "wireguardMTUV6" 30..=32 Clearable Integer(i64::MIN, i64::MAX);
    with_wireguard_persistent_keep_alive one(Duration) "WireguardPersistentKeepAlive" "wireguardKeepAlive" 30..=32 Clearable Seconds;
    with_wireguard_routing_rule_priority one(u16) "WireguardRoutingRulePriority" "wireguardRoutingRulePriority" 30..=32 Clearable Integer(1, 32765);
    with_wireguard_threading_enabled one(bool) "WireguardThreadingEnabled" "wireguardThreadingEnabled" 30..=32 Clearable Boolean;
    with_workload_source_spoofing one(SourceSpoofing) "WorkloadSourceSpoofing" "workloadSourceSpoofing" 30..=32 Clearable Choice(SourceSpoofing::CHOICES);
    with_xdp_enabled one(bool) "XDPEnabled" "xdpEnabled" 30..=32 Clearable Boolean;
    with_xdp_refresh_interval one(Duration) "XDPRefreshInterval" "xdpRefreshInterval" 30..=32 Clearable Seconds;
}
