//! Names every type, constant, variant and function that takes no generic argument. The other modules call the rest.

#![allow(unused_imports)]

use dsl::calico::felix::{
    AllowAction as _, AttachType as _, BpfLogLevel as _, ChainInsertMode as _, ClientAuth as _,
    ConnectTimeLoadBalancing as _, ConntrackCleanupMode as _, ConntrackLogLevel as _, ConntrackScaling as _,
    ConntrackTimer as _, CtlbLogFilter as _, DatastoreType as _, DenyAction as _, EndpointToHostAction as _,
    ExternalServiceMode as _, FailsafePort as _, Felix as _, Interface as _, InterfaceMatch as _, IptablesBackend as _,
    JitHardening as _, ListenAddress as _, LogSeverity as _, LoopPrevention as _, NatExclusions as _,
    NftablesMode as _, Pattern as _, PolicyEvaluationMode as _, Rate as _, RedirectToPeer as _, ReversePathFilter as _,
    RouteSource as _, Scheme as _, SourceSpoofing as _, SrcDstCheck as _, Switch as _,
};
use dsl::calico::{
    ApiServer as _, Autodetection as _, Backend as _, BgpPeer as _, Bird as _, CalicoImage as _, CalicoNode as _,
    Calicoctl as _, ClusterNetwork as _, Cni as _, Datastore as _, DatastoreAccess as _, Ebpf as _, Encapsulation as _,
    Etcd as _, EtcdMember as _, EtcdTls as _, EtcdV2 as _, Felix as _, GoBgp as _, HostLocalIpam as _, IpPool as _,
    Ipip as _, KubernetesDatastore as _, LinkMtu as _, LogLevel as _, Nftables as _, NoDefaultPools as _,
    PolicyController as _, PolicyOnly as _, Registry as _, Release as _, RouteReflector as _, SelfHosted as _,
    Typha as _, TyphaTls as _, Unencapsulated as _, Vxlan as _, VxlanBackend as _, WireGuard as _, BACKEND as _,
    CALICO_NODE as _, CNI_PLUGIN as _, DATASTORE as _, ETCD as _,
};
use dsl::cli::{Program as _, Suite as _};
use dsl::format::cni::{CniVersion as _, NetworkConfig as _, Plugin as _};
use dsl::format::container::rkt::Rkt as _;
use dsl::format::container::{Container as _, EnvValue as _, Launcher as _, LauncherKind as _, Mount as _};
use dsl::format::kubernetes::{
    Object as _, PodContainer as _, PodSettings as _, Probe as _, Resources as _, Workload as _,
};
use dsl::format::systemd::{
    DropIn as _, EnvironmentFile as _, Phase as _, Relation as _, Restart as _, Section as _, ServiceType as _,
    ServiceUnit as _,
};
use dsl::format::{Argument as _, Command as _, Data as _};
use dsl::inventory::{Group as _, Inventory as _};
use dsl::kubelet::{
    CgroupDriver as _, CloudProvider as _, ClusterDns as _, Kubelet as _, NetworkPlugin as _, NodeResource as _,
    RktKubelet as _, SigningKey as _,
};
use dsl::model::{
    Addons as _, Applier as _, Binary as _, BinarySource as _, Cluster as _, ClusterContext as _, Component as _,
    Directory as _, Document as _, File as _, Host as _, HostContext as _, HostPath as _, HostPlan as _, Manifest as _,
    NodeRole as _, Nodes as _, Omittable as _, Owner as _, Plan as _, Publisher as _, RenderedHost as _,
    SetupStep as _,
};
use dsl::output::export::Engine as _;
use dsl::output::{Change as _, Diff as _, Drift as _, DriftKind as _, Effect as _, Tree as _, WriteReport as _};
use dsl::prelude::felix::{
    AllowAction as _, AttachType as _, BpfLogLevel as _, ChainInsertMode as _, ClientAuth as _,
    ConnectTimeLoadBalancing as _, ConntrackCleanupMode as _, ConntrackLogLevel as _, ConntrackScaling as _,
    ConntrackTimer as _, CtlbLogFilter as _, DatastoreType as _, DenyAction as _, EndpointToHostAction as _,
    ExternalServiceMode as _, FailsafePort as _, Felix as _, Interface as _, InterfaceMatch as _, IptablesBackend as _,
    JitHardening as _, ListenAddress as _, LogSeverity as _, LoopPrevention as _, NatExclusions as _,
    NftablesMode as _, Pattern as _, PolicyEvaluationMode as _, Rate as _, RedirectToPeer as _, ReversePathFilter as _,
    RouteSource as _, Scheme as _, SourceSpoofing as _, SrcDstCheck as _, Switch as _,
};
use dsl::prelude::{
    Addons as _, ApiServer as _, Architecture as _, Autodetection as _, BgpPeer as _, BinarySource as _, Bird as _,
    CalicoNode as _, Calicoctl as _, CgroupDriver as _, CloudProvider as _, Cluster as _, ClusterDns as _,
    ClusterNetwork as _, Cni as _, Component as _, Containerd as _, CriO as _, Docker as _, Ebpf as _, Etcd as _,
    EtcdTls as _, EtcdV2 as _, Family as _, Felix as _, GoBgp as _, Group as _, Host as _, HostLocalIpam as _,
    HostPath as _, Inventory as _, IpPool as _, Ipip as _, Kubelet as _, KubernetesDatastore as _, LinkMtu as _,
    LogLevel as _, Manifest as _, Mount as _, NetworkPlugin as _, Nftables as _, NoDefaultPools as _,
    NodeResource as _, NodeRole as _, Nodes as _, Object as _, Plan as _, PodSettings as _, Podman as _,
    PolicyController as _, PolicyOnly as _, Registry as _, Resources as _, RktKubelet as _, RouteReflector as _,
    SelfHosted as _, SigningKey as _, Typha as _, TyphaTls as _, Unencapsulated as _, Vxlan as _, VxlanBackend as _,
    WireGuard as _,
};
use dsl::rule::{
    Capability as _, Clause as _, Diagnostic as _, Error as _, Facts as _, Origin as _, Rule as _, Severity as _,
    VersionRange as _,
};
use dsl::runtime::{Containerd as _, CriO as _, Docker as _, Podman as _, DOCKER as _, HOST_SERVICES as _, PODS as _};
use dsl::value::{
    AbsolutePath as _, Account as _, Algorithm as _, Architecture as _, AsNumber as _, Checksum as _, Cidr as _,
    Endpoint as _, Family as _, Image as _, Label as _, Mode as _, Name as _, ParseError as _, Product as _,
    Quantity as _, Selector as _, Taint as _, TaintEffect as _, UnitName as _, Url as _, Variable as _, Version as _,
};
use dsl::{Cluster as _, Component as _, Error as _, Host as _, NodeRole as _, Nodes as _, Plan as _};

macro_rules! name_all {
    ($($owner:ty: $($item:ident)*;)*) => { $($(let _ = <$owner>::$item;)*)* };
}

/// Compiles as long as each of these exists.
pub fn all() {
    name_all! {
        dsl::Error: diagnostics;
        dsl::Host: address address_of addresses architecture as_number inventory_name labels name new origin router_id
            subnet with_address with_architecture with_domain with_label with_name with_origin with_router_id
            with_subnet without_address;
        dsl::Nodes::<()>: and hosts;
        dsl::Plan: hosts manifests render warnings;
        dsl::calico::ApiServer: host port;
        dsl::calico::Autodetection: CanReach Cidr FirstFound Interface KubernetesInternalIp SkipInterface;
        dsl::calico::Backend: Bird GoBgp PolicyOnly Vxlan as_str;
        dsl::calico::BgpPeer: keeping_next_hop nodes only_on_host with_node_selector with_port;
        dsl::calico::Bird: advertising_cluster_ips advertising_external_ips advertising_load_balancer_ips as_number new
            without_mesh;
        dsl::calico::CalicoImage: Calicoctl Cni Controller Node Typha;
        dsl::calico::CalicoNode: makes_default_pool new outside_kubernetes unmanaged with_autodetection with_birdcl
            with_image with_libnetwork with_log_level with_metrics_port with_mount;
        dsl::calico::Calicoctl: new with_image with_network_environment with_program with_source;
        dsl::calico::ClusterNetwork: new with_pod_range with_service_range;
        dsl::calico::Cni: new with_bandwidth with_cni_version with_image with_log_level with_network_name with_plugin
            with_portmap with_sources;
        dsl::calico::Datastore: access as_str;
        dsl::calico::DatastoreAccess: env mounts;
        dsl::calico::Ebpf: new;
        dsl::calico::Etcd: with_port with_tls;
        dsl::calico::EtcdTls: new;
        dsl::calico::EtcdV2: with_port with_tls;
        dsl::calico::GoBgp: new;
        dsl::calico::HostLocalIpam: new;
        dsl::calico::IpPool::<dsl::calico::Ipip>: cross_subnet new outside_pod_range with_block_size with_name with_nat
            with_node_selector;
        dsl::calico::IpPool::<dsl::calico::Unencapsulated>: routed_outside;
        dsl::calico::IpPool::<dsl::calico::Vxlan>: cross_subnet;
        dsl::calico::KubernetesDatastore: new with_crds;
        dsl::calico::LinkMtu: new with_pod_mtu;
        dsl::calico::LogLevel: Debug Error Info Warning;
        dsl::calico::Nftables: new;
        dsl::calico::NoDefaultPools: new;
        dsl::calico::PolicyController: new with_image with_namespace with_pod;
        dsl::calico::PolicyOnly: new;
        dsl::calico::Registry: new with_prefix;
        dsl::calico::Release: image of of_cluster version;
        dsl::calico::RouteReflector: new with_cluster_id;
        dsl::calico::SelfHosted: new with_autodetection with_bandwidth with_cni_image with_cni_log_level
            with_cni_version with_image with_log_level with_metrics_port with_mount with_network_name with_plugin
            with_pod with_portmap;
        dsl::calico::Typha: new with_image with_pod with_replicas with_tls;
        dsl::calico::TyphaTls: new with_client_directory with_common_names;
        dsl::calico::VxlanBackend: new;
        dsl::calico::WireGuard: new;
        dsl::calico::felix::AllowAction: Accept Return;
        dsl::calico::felix::AttachType: Tc Tcx;
        dsl::calico::felix::BpfLogLevel: Debug Info Off;
        dsl::calico::felix::ChainInsertMode: Append Insert;
        dsl::calico::felix::ClientAuth: NoClientCert RequireAndVerifyClientCert RequireAnyClientCert
            VerifyClientCertIfGiven;
        dsl::calico::felix::ConnectTimeLoadBalancing: Disabled Enabled Tcp;
        dsl::calico::felix::ConntrackCleanupMode: Auto BpfProgram Userspace;
        dsl::calico::felix::ConntrackLogLevel: Debug Off;
        dsl::calico::felix::ConntrackScaling: Disabled DoubleIfFull;
        dsl::calico::felix::ConntrackTimer: CreationGracePeriod Generic Icmp TcpEstablished TcpFinsSeen TcpResetSeen
            TcpSynSent Udp;
        dsl::calico::felix::CtlbLogFilter: All;
        dsl::calico::felix::DatastoreType: Etcdv3 Kubernetes;
        dsl::calico::felix::DenyAction: Drop Reject;
        dsl::calico::felix::EndpointToHostAction: Accept Drop Return;
        dsl::calico::felix::ExternalServiceMode: Dsr Tunnel;
        dsl::calico::felix::FailsafePort: tcp udp with_net;
        dsl::calico::felix::Felix: new with_allow_ipip_packets_from_workloads with_allow_vxlan_packets_from_workloads
            with_aws_src_dst_check with_bpf_attach_type with_bpf_connect_time_load_balancing
            with_bpf_connect_time_load_balancing_enabled with_bpf_conntrack_cleanup_mode with_bpf_conntrack_log_level
            with_bpf_ctlb_log_filter with_bpf_data_iface_pattern with_bpf_disable_gro_for_ifaces
            with_bpf_disable_unprivileged with_bpf_enabled with_bpf_enforce_rpf with_bpf_export_buffer_size_mb
            with_bpf_ext_to_service_connmark with_bpf_external_service_mode with_bpf_host_conntrack_bypass
            with_bpf_host_networked_nat_without_ctlb with_bpf_jit_hardening with_bpf_kube_proxy_endpoint_slices_enabled
            with_bpf_kube_proxy_healthz_port with_bpf_kube_proxy_iptables_cleanup_enabled
            with_bpf_kube_proxy_min_sync_period with_bpf_l3_iface_pattern with_bpf_log_level
            with_bpf_maglev_max_endpoints_per_service with_bpf_maglev_max_services with_bpf_map_size_conntrack
            with_bpf_map_size_conntrack_cleanup_queue with_bpf_map_size_conntrack_scaling with_bpf_map_size_if_state
            with_bpf_map_size_ip_sets with_bpf_map_size_nat_affinity with_bpf_map_size_nat_backend
            with_bpf_map_size_nat_frontend with_bpf_map_size_per_cpu_conntrack with_bpf_map_size_route
            with_bpf_policy_debug_enabled with_bpf_profiling with_bpf_psnat_ports with_bpf_redirect_to_peer
            with_cgroup_v2_path with_chain_insert_mode with_dataplane_driver with_dataplane_watchdog_timeout
            with_datastore_type with_debug_bpf_cgroup_v2 with_debug_bpf_map_repin_enabled with_debug_cpu_profile_path
            with_debug_disable_log_dropping with_debug_memory_profile_path with_debug_panic_after with_debug_port
            with_debug_simulate_calc_graph_hang_after with_debug_simulate_data_race
            with_debug_simulate_dataplane_apply_delay with_debug_simulate_dataplane_hang_after
            with_default_endpoint_to_host_action with_device_route_protocol with_device_route_source_address
            with_device_route_source_address_ipv6 with_disable_conntrack_invalid_check with_endpoint_reporting_delay
            with_endpoint_reporting_enabled with_etcd_addr with_etcd_ca_file with_etcd_cert_file with_etcd_key_file
            with_etcd_scheme with_felix_hostname with_floating_ips with_flow_logs_collector_debug_trace
            with_flow_logs_flush_interval with_flow_logs_goldmane_server with_flow_logs_local_reporter
            with_flow_logs_policy_evaluation_mode with_generic_xdp_enabled with_go_gc_threshold with_go_max_procs
            with_go_memory_limit_mb with_health_enabled with_health_port with_interface_refresh_interval
            with_ip_forwarding with_ip_in_ip_enabled with_ip_in_ip_mtu with_ipsets_refresh_interval
            with_iptables_backend with_iptables_filter_allow_action with_iptables_filter_deny_action
            with_iptables_lock_file_path with_iptables_lock_probe_interval with_iptables_lock_timeout
            with_iptables_mangle_allow_action with_iptables_mark_mask with_iptables_nat_outgoing_interface_filter
            with_iptables_post_write_check_interval with_iptables_refresh_interval with_ipv4_elevated_route_priority
            with_ipv4_normal_route_priority with_ipv6_elevated_route_priority with_ipv6_normal_route_priority
            with_ipv6_support with_istio_ambient_mode with_istio_dscp_mark with_live_migration_route_convergence_time
            with_log_action_rate_limit with_log_action_rate_limit_burst with_log_debug_filename_regex with_log_prefix
            with_max_ipset_size with_metadata_port with_mtu_iface_pattern with_nat_outgoing_address
            with_nat_outgoing_exclusions with_nat_port_range with_netlink_timeout with_nftables_filter_allow_action
            with_nftables_filter_deny_action with_nftables_mangle_allow_action with_nftables_mark_mask
            with_nftables_mode with_nftables_refresh_interval with_openstack_region with_policy_sync_path_prefix
            with_program_cluster_routes with_prometheus_go_metrics_enabled with_prometheus_metrics_ca_file
            with_prometheus_metrics_cert_file with_prometheus_metrics_client_auth with_prometheus_metrics_enabled
            with_prometheus_metrics_key_file with_prometheus_metrics_port with_prometheus_process_metrics_enabled
            with_prometheus_wireguard_metrics_enabled with_remove_external_routes with_reporting_interval
            with_reporting_ttl with_require_mtu_file with_route_refresh_interval with_route_source
            with_route_sync_disabled with_route_table_range with_service_loop_prevention
            with_sidecar_acceleration_enabled with_typha_addr with_typha_ca_file with_typha_cert_file with_typha_cn
            with_typha_k8s_namespace with_typha_k8s_service_name with_typha_key_file with_typha_read_timeout
            with_typha_uri_san with_typha_write_timeout with_usage_reporting_enabled with_usage_reporting_initial_delay
            with_usage_reporting_interval with_use_internal_dataplane_driver with_vxlan_enabled with_vxlan_mtu
            with_vxlan_mtu_v6 with_vxlan_port with_vxlan_vni with_windows_manage_firewall_rules with_wireguard_enabled
            with_wireguard_enabled_v6 with_wireguard_host_encryption_enabled with_wireguard_interface_name
            with_wireguard_interface_name_v6 with_wireguard_listening_port with_wireguard_listening_port_v6
            with_wireguard_mtu with_wireguard_mtu_v6 with_wireguard_persistent_keep_alive
            with_wireguard_routing_rule_priority with_wireguard_threading_enabled with_workload_source_spoofing
            with_xdp_enabled with_xdp_refresh_interval;
        dsl::calico::felix::Interface: as_str;
        dsl::calico::felix::InterfaceMatch: Name Pattern;
        dsl::calico::felix::IptablesBackend: Auto Legacy Nft;
        dsl::calico::felix::JitHardening: Auto Strict;
        dsl::calico::felix::LogSeverity: Debug Error Fatal Info Trace Warning;
        dsl::calico::felix::LoopPrevention: Disabled Drop Reject;
        dsl::calico::felix::NatExclusions: IpPoolsAndHostIps IpPoolsOnly;
        dsl::calico::felix::NftablesMode: Auto Disabled Enabled;
        dsl::calico::felix::Pattern: as_str;
        dsl::calico::felix::PolicyEvaluationMode: Continuous None;
        dsl::calico::felix::Rate: PerDay PerHour PerMinute PerSecond;
        dsl::calico::felix::RedirectToPeer: Disabled Enabled L2Only;
        dsl::calico::felix::ReversePathFilter: Disabled Loose Strict;
        dsl::calico::felix::RouteSource: CalicoIpam WorkloadIps;
        dsl::calico::felix::Scheme: Http Https;
        dsl::calico::felix::SourceSpoofing: Any Disabled;
        dsl::calico::felix::SrcDstCheck: Disable DoNothing Enable;
        dsl::calico::felix::Switch: Disabled Enabled;
        dsl::cli::Program: run;
        dsl::cli::Suite: run;
        dsl::format::Argument: as_text value variables words;
        dsl::format::Command: arguments argv ignores_failure ignoring_failure new program;
        dsl::format::Data: to_json to_yaml;
        dsl::format::cni::CniVersion: V0_1_0 V0_2_0 V0_3_0 V0_3_1 V0_4_0 V1_0_0 V1_1_0;
        dsl::format::cni::NetworkConfig: extension into_list name new plugins render version with_plugin;
        dsl::format::cni::Plugin: bandwidth portmap program settings with_newest_version;
        dsl::format::container::Container: arguments entrypoint env image is_on_host_network is_privileged mounts name
            new on_host_network privileged with_entrypoint with_mount;
        dsl::format::container::EnvValue: ConfigMap NodeName Secret Text as_text;
        dsl::format::container::Launcher: ctr daemon docker kind podman program run service with_program;
        dsl::format::container::LauncherKind: Ctr Docker Podman as_str;
        dsl::format::container::rkt::Rkt: debugging new program pulling_docker_images run service with_program;
        dsl::format::kubernetes::PodContainer: with_liveness with_readiness with_resources;
        dsl::format::kubernetes::Probe: exec http with_failure_threshold with_initial_delay with_period with_timeout;
        dsl::format::kubernetes::Workload: object with_label with_pod with_service_account;
        dsl::format::systemd::DropIn: name render settings;
        dsl::format::systemd::EnvironmentFile: env new render;
        dsl::format::systemd::Phase: Reload Start StartPost StartPre Stop StopPost;
        dsl::format::systemd::Relation: After Before PartOf Requires WantedBy Wants;
        dsl::format::systemd::Restart: Always No OnFailure;
        dsl::format::systemd::Section: Install Service Unit;
        dsl::format::systemd::ServiceType: Forking Notify Oneshot Simple;
        dsl::format::systemd::ServiceUnit: commands env environment_files into_drop_in name new related render restart
            with_command with_documentation with_environment_file with_open_file_limit with_relation with_restart
            with_start_timeout with_type;
        dsl::inventory::Group: is_empty iter len union without;
        dsl::inventory::Inventory: find_group from_text group;
        dsl::kubelet::CgroupDriver: Cgroupfs Systemd;
        dsl::kubelet::CloudProvider: Aws Azure External OpenStack Vsphere;
        dsl::kubelet::ClusterDns: at domain servers with_domain with_server;
        dsl::kubelet::Kubelet: new with_bootstrap_kubeconfig with_cgroup_driver with_client_ca with_cloud_provider
            with_config_directory with_flexvolume_directory with_kube_reserved with_kubeconfig with_label with_max_pods
            with_network_plugin with_pause_image with_program with_source with_system_reserved with_taint
            with_verbosity;
        dsl::kubelet::NetworkPlugin: Canal Cilium Cloud Contiv Flannel Weave;
        dsl::kubelet::NodeResource: Cpu EphemeralStorage Memory Pid;
        dsl::kubelet::RktKubelet: loading_modules new with_bootstrap_kubeconfig with_cgroup_driver with_client_ca
            with_cloud_provider with_config_directory with_docker_image with_etcd_directory with_flexvolume_directory
            with_kube_reserved with_kubeconfig with_label with_local_volumes with_max_pods with_mount
            with_network_plugin with_pause_image with_rkt with_signed_image with_system_reserved with_taint
            with_verbosity;
        dsl::kubelet::SigningKey: new;
        dsl::model::Addons: new with_directory with_kubeconfig with_kubectl;
        dsl::model::Applier: Calicoctl Kubectl;
        dsl::model::Binary: new path restarting restarts source;
        dsl::model::BinarySource: image present url;
        dsl::model::ClusterContext: add_manifest calico_version hosts kubernetes_version role_hosts;
        dsl::model::Directory: is_implied mode new owner path with_mode with_owner;
        dsl::model::Document: Cni DropIn Environment Json Manifest Text Unit Yaml render;
        dsl::model::File: document mode new owner path restarting restarts with_mode with_owner;
        dsl::model::HostContext: add_binary add_container add_directory add_drop_in add_file add_prerequisite
            add_service add_setup_step architecture calico_version document_mut host kubernetes_version labels resolve;
        dsl::model::HostPath: fixed on;
        dsl::model::HostPlan: binaries directories files prerequisites services setup_steps;
        dsl::model::Manifest: applier file_name name objects render;
        dsl::model::Owner: group new user;
        dsl::model::Publisher: calico_version kubernetes_version;
        dsl::model::RenderedHost: files host;
        dsl::model::SetupStep: command creates new;
        dsl::output::Change: effects hosts new_text old_text subject;
        dsl::output::Diff: changes is_empty migrations warnings;
        dsl::output::Drift: kind path;
        dsl::output::DriftKind: Edited Foreign Interrupted Missing Mode Outdated Unplanned;
        dsl::output::Effect: Harmless Migration RecreatePods Restarts RestartsPods Stops;
        dsl::output::Tree: check diff write;
        dsl::output::WriteReport: removed unchanged warnings written;
        dsl::output::export::Engine: Ansible CloudInit Ignition Salt;
        dsl::rule::Capability: cluster name role;
        dsl::rule::Clause: conflicts needs needs_version provides provides_alone refuses unless when;
        dsl::rule::Diagnostic: code detail field host is_error message origin other_hosts rule;
        dsl::rule::Facts: cluster role;
        dsl::rule::Origin: file line;
        dsl::rule::Rule: code error fix problem severity source warning with_source;
        dsl::rule::Severity: Error Warning;
        dsl::rule::VersionRange: before contains of since;
        dsl::runtime::Containerd: new with_program;
        dsl::runtime::CriO: new;
        dsl::runtime::Docker: new with_data_directory with_program;
        dsl::runtime::Podman: new with_program;
        dsl::value::AbsolutePath: as_str components join parent starts_with;
        dsl::value::Account: as_str;
        dsl::value::Algorithm: Md5 Sha256 Sha512;
        dsl::value::Architecture: Amd64 Arm64 Ppc64le S390x;
        dsl::value::AsNumber: get new;
        dsl::value::Checksum: algorithm as_str hex;
        dsl::value::Cidr: containing contains covers family network overlaps prefix_length;
        dsl::value::Endpoint: as_str authority host port;
        dsl::value::Family: V4 V6;
        dsl::value::Image: digest registry tag;
        dsl::value::Label: as_str key value;
        dsl::value::Mode: bits;
        dsl::value::Name: as_str;
        dsl::value::Product: Calico Kubernetes;
        dsl::value::Quantity: as_str;
        dsl::value::Selector: as_str matches;
        dsl::value::Taint: as_str effect key value;
        dsl::value::TaintEffect: NoExecute NoSchedule PreferNoSchedule;
        dsl::value::UnitName: as_str;
        dsl::value::Url: as_str;
        dsl::value::Variable: as_str;
        dsl::value::Version: line new patch;
    }
    let _ = (dsl::catalogue::find, dsl::catalogue::rules);
}
