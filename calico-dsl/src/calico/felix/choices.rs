//! The enums of Felix's parameters.
//!
//! Written by `cargo xtask felix`; do not edit.

use super::choice::spellings;

/// The values of [`Felix::with_iptables_filter_allow_action`](super::Felix::with_iptables_filter_allow_action),
/// [`Felix::with_iptables_mangle_allow_action`](super::Felix::with_iptables_mangle_allow_action),
/// [`Felix::with_nftables_filter_allow_action`](super::Felix::with_nftables_filter_allow_action),
/// [`Felix::with_nftables_mangle_allow_action`](super::Felix::with_nftables_mangle_allow_action).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, AllowAction};
/// let felix = Felix::new().with_iptables_filter_allow_action(AllowAction::Return);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AllowAction {
    /// `ACCEPT`.
    Accept,
    /// `RETURN`.
    Return,
}

/// The values of [`Felix::with_bpf_attach_type`](super::Felix::with_bpf_attach_type).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, AttachType};
/// let felix = Felix::new().with_bpf_attach_type(AttachType::Netkit);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttachType {
    /// `TC`.
    Tc,
    /// `TCX`.
    Tcx,
    /// `Netkit`.
    Netkit,
}

/// The values of [`Felix::with_bpf_log_level`](super::Felix::with_bpf_log_level).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, BpfLogLevel};
/// let felix = Felix::new().with_bpf_log_level(BpfLogLevel::Off);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BpfLogLevel {
    /// `debug`.
    Debug,
    /// `info`.
    Info,
    /// `off`.
    Off,
}

/// The values of [`Felix::with_chain_insert_mode`](super::Felix::with_chain_insert_mode).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ChainInsertMode};
/// let felix = Felix::new().with_chain_insert_mode(ChainInsertMode::Insert);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChainInsertMode {
    /// `append`.
    Append,
    /// `insert`.
    Insert,
}

/// The values of [`Felix::with_prometheus_metrics_client_auth`](super::Felix::with_prometheus_metrics_client_auth).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ClientAuth};
/// let felix = Felix::new().with_prometheus_metrics_client_auth(ClientAuth::VerifyClientCertIfGiven);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientAuth {
    /// `NoClientCert`.
    NoClientCert,
    /// `RequireAndVerifyClientCert`.
    RequireAndVerifyClientCert,
    /// `RequireAnyClientCert`.
    RequireAnyClientCert,
    /// `VerifyClientCertIfGiven`.
    VerifyClientCertIfGiven,
}

/// The values of [`Felix::with_cluster_routes`](super::Felix::with_cluster_routes).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ClusterRoutes};
/// let felix = Felix::new().with_cluster_routes(ClusterRoutes::EnabledNoEncapOnly);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClusterRoutes {
    /// `Disabled`.
    Disabled,
    /// `Enabled`.
    Enabled,
    /// `EnabledIPIPOnly`.
    EnabledIpipOnly,
    /// `EnabledNoEncapOnly`.
    EnabledNoEncapOnly,
}

/// The values of [`Felix::with_bpf_connect_time_load_balancing`](super::Felix::with_bpf_connect_time_load_balancing).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ConnectTimeLoadBalancing};
/// let felix = Felix::new().with_bpf_connect_time_load_balancing(ConnectTimeLoadBalancing::Tcp);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConnectTimeLoadBalancing {
    /// `Disabled`.
    Disabled,
    /// `Enabled`.
    Enabled,
    /// `TCP`.
    Tcp,
}

/// The values of [`Felix::with_bpf_conntrack_cleanup_mode`](super::Felix::with_bpf_conntrack_cleanup_mode).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ConntrackCleanupMode};
/// let felix = Felix::new().with_bpf_conntrack_cleanup_mode(ConntrackCleanupMode::Userspace);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConntrackCleanupMode {
    /// `Auto`.
    Auto,
    /// `BPFProgram`.
    BpfProgram,
    /// `Userspace`.
    Userspace,
}

/// The values of [`Felix::with_bpf_conntrack_log_level`](super::Felix::with_bpf_conntrack_log_level).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ConntrackLogLevel};
/// let felix = Felix::new().with_bpf_conntrack_log_level(ConntrackLogLevel::Off);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConntrackLogLevel {
    /// `debug`.
    Debug,
    /// `off`.
    Off,
}

/// The values of [`Felix::with_bpf_map_size_conntrack_scaling`](super::Felix::with_bpf_map_size_conntrack_scaling).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ConntrackScaling};
/// let felix = Felix::new().with_bpf_map_size_conntrack_scaling(ConntrackScaling::DoubleIfFull);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConntrackScaling {
    /// `Disabled`.
    Disabled,
    /// `DoubleIfFull`.
    DoubleIfFull,
}

/// The values of [`Felix::with_bpf_ctlb_log_filter`](super::Felix::with_bpf_ctlb_log_filter).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, CtlbLogFilter};
/// let felix = Felix::new().with_bpf_ctlb_log_filter(CtlbLogFilter::All);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CtlbLogFilter {
    /// `all`.
    All,
}

/// The values of [`Felix::with_datastore_type`](super::Felix::with_datastore_type).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, DatastoreType};
/// let felix = Felix::new().with_datastore_type(DatastoreType::Kubernetes);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DatastoreType {
    /// `etcdv3`.
    Etcdv3,
    /// `kubernetes`.
    Kubernetes,
}

/// The values of [`Felix::with_iptables_filter_deny_action`](super::Felix::with_iptables_filter_deny_action),
/// [`Felix::with_nftables_filter_deny_action`](super::Felix::with_nftables_filter_deny_action).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, DenyAction};
/// let felix = Felix::new().with_iptables_filter_deny_action(DenyAction::Reject);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DenyAction {
    /// `DROP`.
    Drop,
    /// `REJECT`.
    Reject,
}

/// The values of [`Felix::with_default_endpoint_to_host_action`](super::Felix::with_default_endpoint_to_host_action).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, EndpointToHostAction};
/// let felix = Felix::new().with_default_endpoint_to_host_action(EndpointToHostAction::Return);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndpointToHostAction {
    /// `ACCEPT`.
    Accept,
    /// `DROP`.
    Drop,
    /// `RETURN`.
    Return,
}

/// The values of [`Felix::with_bpf_external_service_mode`](super::Felix::with_bpf_external_service_mode).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ExternalServiceMode};
/// let felix = Felix::new().with_bpf_external_service_mode(ExternalServiceMode::Tunnel);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExternalServiceMode {
    /// `dsr`.
    Dsr,
    /// `tunnel`.
    Tunnel,
}

/// The values of [`Felix::with_nftables_flow_table_offload`](super::Felix::with_nftables_flow_table_offload).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, FlowTableOffload};
/// let felix = Felix::new().with_nftables_flow_table_offload(FlowTableOffload::Disabled);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlowTableOffload {
    /// `All`.
    All,
    /// `Disabled`.
    Disabled,
}

/// The values of [`Felix::with_iptables_backend`](super::Felix::with_iptables_backend).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, IptablesBackend};
/// let felix = Felix::new().with_iptables_backend(IptablesBackend::Nft);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IptablesBackend {
    /// `auto`.
    Auto,
    /// `legacy`.
    Legacy,
    /// `nft`.
    Nft,
}

/// The values of [`Felix::with_bpf_jit_hardening`](super::Felix::with_bpf_jit_hardening).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, JitHardening};
/// let felix = Felix::new().with_bpf_jit_hardening(JitHardening::Strict);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JitHardening {
    /// `Auto`.
    Auto,
    /// `Strict`.
    Strict,
}

/// The values of [`Felix::with_log_severity_file`](super::Felix::with_log_severity_file),
/// [`Felix::with_log_severity_screen`](super::Felix::with_log_severity_screen),
/// [`Felix::with_log_severity_sys`](super::Felix::with_log_severity_sys).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, LogSeverity};
/// let felix = Felix::new().with_log_severity_file(LogSeverity::Warning);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogSeverity {
    /// `DEBUG`.
    Debug,
    /// `ERROR`.
    Error,
    /// `FATAL`.
    Fatal,
    /// `INFO`.
    Info,
    /// `TRACE`.
    Trace,
    /// `WARNING`.
    Warning,
}

/// The values of [`Felix::with_service_loop_prevention`](super::Felix::with_service_loop_prevention).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, LoopPrevention};
/// let felix = Felix::new().with_service_loop_prevention(LoopPrevention::Reject);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoopPrevention {
    /// `Disabled`.
    Disabled,
    /// `Drop`.
    Drop,
    /// `Reject`.
    Reject,
}

/// The values of [`Felix::with_nat_outgoing_exclusions`](super::Felix::with_nat_outgoing_exclusions).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, NatExclusions};
/// let felix = Felix::new().with_nat_outgoing_exclusions(NatExclusions::IpPoolsOnly);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NatExclusions {
    /// `IPPoolsAndHostIPs`.
    IpPoolsAndHostIps,
    /// `IPPoolsOnly`.
    IpPoolsOnly,
}

/// The values of [`Felix::with_nftables_mode`](super::Felix::with_nftables_mode).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, NftablesMode};
/// let felix = Felix::new().with_nftables_mode(NftablesMode::Enabled);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NftablesMode {
    /// `Auto`.
    Auto,
    /// `Disabled`.
    Disabled,
    /// `Enabled`.
    Enabled,
}

/// The values of [`Felix::with_bpf_overlay_host_source_ip`](super::Felix::with_bpf_overlay_host_source_ip).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, OverlaySource};
/// let felix = Felix::new().with_bpf_overlay_host_source_ip(OverlaySource::TunnelAddress);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OverlaySource {
    /// `HostAddress`.
    HostAddress,
    /// `TunnelAddress`.
    TunnelAddress,
}

/// The values of [`Felix::with_flow_logs_policy_evaluation_mode`](super::Felix::with_flow_logs_policy_evaluation_mode).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, PolicyEvaluationMode};
/// let felix = Felix::new().with_flow_logs_policy_evaluation_mode(PolicyEvaluationMode::None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PolicyEvaluationMode {
    /// `Continuous`.
    Continuous,
    /// `None`.
    None,
}

/// The values of [`Felix::with_bpf_redirect_to_peer`](super::Felix::with_bpf_redirect_to_peer).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, RedirectToPeer};
/// let felix = Felix::new().with_bpf_redirect_to_peer(RedirectToPeer::L2Only);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RedirectToPeer {
    /// `Disabled`.
    Disabled,
    /// `Enabled`.
    Enabled,
    /// `L2Only`.
    L2Only,
}

/// The values of [`Felix::with_bpf_enforce_rpf`](super::Felix::with_bpf_enforce_rpf).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, ReversePathFilter};
/// let felix = Felix::new().with_bpf_enforce_rpf(ReversePathFilter::Strict);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReversePathFilter {
    /// `Disabled`.
    Disabled,
    /// `Loose`.
    Loose,
    /// `Strict`.
    Strict,
}

/// The values of [`Felix::with_route_source`](super::Felix::with_route_source).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, RouteSource};
/// let felix = Felix::new().with_route_source(RouteSource::WorkloadIps);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RouteSource {
    /// `CalicoIPAM`.
    CalicoIpam,
    /// `WorkloadIPs`.
    WorkloadIps,
}

/// The values of [`Felix::with_etcd_scheme`](super::Felix::with_etcd_scheme).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, Scheme};
/// let felix = Felix::new().with_etcd_scheme(Scheme::Https);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// `http`.
    Http,
    /// `https`.
    Https,
}

/// The values of [`Felix::with_workload_source_spoofing`](super::Felix::with_workload_source_spoofing).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, SourceSpoofing};
/// let felix = Felix::new().with_workload_source_spoofing(SourceSpoofing::Disabled);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceSpoofing {
    /// `Any`.
    Any,
    /// `Disabled`.
    Disabled,
}

/// The values of [`Felix::with_aws_src_dst_check`](super::Felix::with_aws_src_dst_check).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, SrcDstCheck};
/// let felix = Felix::new().with_aws_src_dst_check(SrcDstCheck::Enable);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SrcDstCheck {
    /// `Disable`.
    Disable,
    /// `DoNothing`.
    DoNothing,
    /// `Enable`.
    Enable,
}

/// The values of [`Felix::with_local_subnet_l2_reachability`](super::Felix::with_local_subnet_l2_reachability).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, SubnetReachability};
/// let felix = Felix::new().with_local_subnet_l2_reachability(SubnetReachability::PodsAndLoadBalancers);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SubnetReachability {
    /// `Disabled`.
    Disabled,
    /// `PodsAndLoadBalancers`.
    PodsAndLoadBalancers,
}

/// The values of [`Felix::with_bpf_host_networked_nat_without_ctlb`](super::Felix::with_bpf_host_networked_nat_without_ctlb),
/// [`Felix::with_bpf_profiling`](super::Felix::with_bpf_profiling),
/// [`Felix::with_floating_ips`](super::Felix::with_floating_ips),
/// [`Felix::with_flow_logs_local_reporter`](super::Felix::with_flow_logs_local_reporter),
/// [`Felix::with_ip_forwarding`](super::Felix::with_ip_forwarding),
/// [`Felix::with_istio_ambient_mode`](super::Felix::with_istio_ambient_mode),
/// [`Felix::with_windows_manage_firewall_rules`](super::Felix::with_windows_manage_firewall_rules).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, Switch};
/// let felix = Felix::new().with_bpf_host_networked_nat_without_ctlb(Switch::Enabled);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Switch {
    /// `Disabled`.
    Disabled,
    /// `Enabled`.
    Enabled,
}

/// The values of [`Felix::with_log_connection_transitions`](super::Felix::with_log_connection_transitions).
///
/// ```
/// # use calico_dsl::calico::felix::{Felix, TransitionLogging};
/// let felix = Felix::new().with_log_connection_transitions(TransitionLogging::FirstResponseAfterLog);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransitionLogging {
    /// `Disabled`.
    Disabled,
    /// `FirstResponseAfterLog`.
    FirstResponseAfterLog,
}

spellings! {
    AllowAction { Accept "ACCEPT" "Accept", Return "RETURN" "Return" }
    AttachType { Tc "TC" "TC", Tcx "TCX" "TCX", Netkit "Netkit" "Netkit" in since(3, 33, 0) }
    BpfLogLevel { Debug "debug" "Debug", Info "info" "Info", Off "off" "Off" }
    ChainInsertMode { Append "append" "Append", Insert "insert" "Insert" }
    ClientAuth { NoClientCert "NoClientCert" "NoClientCert", RequireAndVerifyClientCert "RequireAndVerifyClientCert" "RequireAndVerifyClientCert", RequireAnyClientCert "RequireAnyClientCert" "RequireAnyClientCert", VerifyClientCertIfGiven "VerifyClientCertIfGiven" "VerifyClientCertIfGiven" }
    ClusterRoutes { Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled", EnabledIpipOnly "EnabledIPIPOnly" "EnabledIPIPOnly" in since(3, 33, 0), EnabledNoEncapOnly "EnabledNoEncapOnly" "EnabledNoEncapOnly" in since(3, 33, 0) }
    ConnectTimeLoadBalancing { Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled", Tcp "TCP" "TCP" }
    ConntrackCleanupMode { Auto "Auto" "Auto", BpfProgram "BPFProgram" "BPFProgram", Userspace "Userspace" "Userspace" }
    ConntrackLogLevel { Debug "debug" "Debug", Off "off" "Off" }
    ConntrackScaling { Disabled "Disabled" "Disabled", DoubleIfFull "DoubleIfFull" "DoubleIfFull" }
    CtlbLogFilter { All "all" "all" }
    DatastoreType { Etcdv3 "etcdv3" "etcdv3", Kubernetes "kubernetes" "kubernetes" }
    DenyAction { Drop "DROP" "Drop", Reject "REJECT" "Reject" }
    EndpointToHostAction { Accept "ACCEPT" "Accept", Drop "DROP" "Drop", Return "RETURN" "Return" }
    ExternalServiceMode { Dsr "dsr" "DSR", Tunnel "tunnel" "Tunnel" }
    FlowTableOffload { All "All" "All", Disabled "Disabled" "Disabled" }
    IptablesBackend { Auto "auto" "Auto", Legacy "legacy" "Legacy", Nft "nft" "NFT" }
    JitHardening { Auto "Auto" "Auto", Strict "Strict" "Strict" }
    LogSeverity { Debug "DEBUG" "Debug", Error "ERROR" "Error", Fatal "FATAL" "Fatal", Info "INFO" "Info", Trace "TRACE" "Trace" in since(3, 30, 1), Warning "WARNING" "Warning" }
    LoopPrevention { Disabled "Disabled" "Disabled", Drop "Drop" "Drop", Reject "Reject" "Reject" }
    NatExclusions { IpPoolsAndHostIps "IPPoolsAndHostIPs" "IPPoolsAndHostIPs", IpPoolsOnly "IPPoolsOnly" "IPPoolsOnly" }
    NftablesMode { Auto "Auto" "Auto" in since(3, 32, 0), Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled" }
    OverlaySource { HostAddress "HostAddress" "HostAddress", TunnelAddress "TunnelAddress" "TunnelAddress" }
    PolicyEvaluationMode { Continuous "Continuous" "Continuous", None "None" "None" }
    RedirectToPeer { Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled", L2Only "L2Only" "" }
    ReversePathFilter { Disabled "Disabled" "Disabled", Loose "Loose" "Loose" in since(3, 25, 0), Strict "Strict" "Strict" }
    RouteSource { CalicoIpam "CalicoIPAM" "CalicoIPAM", WorkloadIps "WorkloadIPs" "WorkloadIPs" }
    Scheme { Http "http" "http", Https "https" "https" }
    SourceSpoofing { Any "Any" "Any", Disabled "Disabled" "Disabled" }
    SrcDstCheck { Disable "Disable" "Disable", DoNothing "DoNothing" "DoNothing", Enable "Enable" "Enable" }
    SubnetReachability { Disabled "Disabled" "Disabled", PodsAndLoadBalancers "PodsAndLoadBalancers" "PodsAndLoadBalancers" }
    Switch { Disabled "Disabled" "Disabled", Enabled "Enabled" "Enabled" }
    TransitionLogging { Disabled "Disabled" "Disabled", FirstResponseAfterLog "FirstResponseAfterLog" "FirstResponseAfterLog" }
}
