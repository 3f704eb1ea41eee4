//! What each of Felix's parameters does, and its default: the documentation of its setter.
//!
//! A default is that of the parameter's `config` tag in `felix/config/config_params.go`, at each release's tag.
//! calico-node's image replaces four of them in its `/etc/calico/felix.cfg`.

/// A parameter of the table that has no text here does not compile.
macro_rules! meaning {
    (AWSSrcDstCheck) => {
        "What Felix does to the source/destination check of its EC2 instance. With the check off, pods' packets can \
         cross an AWS subnet without a tunnel. Default: `DoNothing`."
    };
    (AllowIPIPPacketsFromWorkloads) => {
        "Whether pods may send IP in IP packets of their own. Otherwise Felix drops them. Default: off."
    };
    (AllowVXLANPacketsFromWorkloads) => {
        "Whether pods may send VXLAN packets of their own. Otherwise Felix drops them. Default: off."
    };
    (BPFAttachType) => {
        "The kernel hook to which the eBPF programs are attached. `Tcx` falls back to `Tc` on a kernel that lacks \
         it, and `Netkit` uses `Tcx` for other than netkit devices. Default: `Tcx`, and from Calico 3.33 `Netkit`."
    };
    (BPFCTLBLogFilter) => {
        "With `All`, the eBPF connect-time load balancer keeps its debug log although `BPFLogFilters` is set. \
         Default: none."
    };
    (BPFConnectTimeLoadBalancing) => {
        "Under eBPF, for which protocols a Service's address is replaced by a pod's as a socket connects, and not \
         in each packet. Default: `Tcp`."
    };
    (BPFConnectTimeLoadBalancingEnabled) => {
        "The deprecated switch for the eBPF connect-time load balancer, which `BPFConnectTimeLoadBalancing` \
         replaces. Default: on up to Calico 3.26, and unset from 3.27."
    };
    (BPFConntrackCleanupMode) => {
        "Whether an eBPF program or Felix's own process removes expired entries from the eBPF connection table. \
         Default: `Auto`, which takes the program where the kernel supports it."
    };
    (BPFConntrackLogLevel) => {
        "Whether the eBPF program that removes expired connections writes a debug log. Default: `Off`."
    };
    (BPFConntrackTimeouts) => {
        "How long the eBPF connection table keeps an idle entry in each state. A timer paired with `None` follows \
         the kernel's own. Default: 10 s of grace after creation, 20 s after a SYN, 1 hour once established, the \
         kernel's time after FINs, 40 s after a reset, 60 s for UDP, 5 s for ICMP and 10 minutes otherwise."
    };
    (BPFDSROptoutCIDRs) => {
        "Ranges of clients whose replies from a node port go back through the tunnel although \
         `BPFExternalServiceMode` is `Dsr`. Default: none."
    };
    (BPFDataIfacePattern) => {
        "The host's interfaces that get eBPF programs. It must match every interface that carries pods' or \
         Services' traffic, and no pod's own. Default: `^((en|wl|ww|sl|ib)[Popsx].*|(eth|wlan|wwan|bond).*)` from \
         Calico 3.30; earlier releases also name Calico's tunnels, and before 3.28.1 lack `bond`."
    };
    (BPFDisableGROForIfaces) => {
        "Under eBPF, the host's interfaces on which Felix switches generic receive offload off. Default: none."
    };
    (BPFDisableUnprivileged) => {
        "Whether Felix sets `kernel.unprivileged_bpf_disabled`, which keeps ordinary users away from eBPF maps and \
         programs. Default: on."
    };
    (BPFEnabled) => {
        "Whether Felix runs the eBPF data plane. Use the cluster component `Ebpf`, which also gives calico-node the \
         mounts that this needs. Default: off."
    };
    (BPFEnforceRPF) => {
        "How the eBPF programs check a packet's source against the routes, whatever the interface's `rp_filter` \
         says. Default: `Loose`, and before Calico 3.26 `Strict`."
    };
    (BPFExcludeCIDRsFromNAT) => {
        "Service addresses that the eBPF data plane leaves to the host untranslated, as a node-local DNS cache \
         needs. Default: none."
    };
    (BPFExportBufferSizeMB) => {
        "The megabytes of the buffer through which eBPF programs pass events to Felix. Default: 1."
    };
    (BPFExtToServiceConnmark) => {
        "Under eBPF, the mark on connections from outside the cluster to a Service's pod on this node, for your own \
         routing rules. Default: 0, which sets no mark."
    };
    (BPFExternalServiceMode) => {
        "Under eBPF, how a pod on another node answers an outside client of a Service: back through the node that \
         took the request, or with `Dsr` directly. The network must then let one node send with another's address. \
         Default: `Tunnel`."
    };
    (BPFForceTrackPacketsFromIfaces) => {
        "Under eBPF, interfaces whose packets Linux's own connection tracking must still see, such as a bridge of \
         containers that Calico does not connect. Default: `docker+`."
    };
    (BPFHostConntrackBypass) => {
        "Under eBPF, whether the traffic of pods and Services skips Linux's own connection tracking. Default: off, \
         and before Calico 3.30 on."
    };
    (BPFHostNetworkedNATWithoutCTLB) => {
        "Under eBPF, whether the host's own traffic to Services is translated packet by packet where the \
         connect-time load balancer does not handle it. Default: `Enabled`."
    };
    (BPFIPFragTimeout) => {
        "How long the eBPF data plane keeps the fragments of an incomplete IP packet. Default: zero, which follows \
         the kernel's `net.ipv4.ipfrag_time`."
    };
    (BPFIPFragmentReassemblyEnabled) => {
        "Whether the eBPF data plane puts fragmented packets from outside together again. Otherwise it drops them. \
         On a kernel that cannot load this program, Felix is not ready until this is off. Default: on."
    };
    (BPFJITHardening) => {
        "With `Auto`, Felix lowers the kernel's eBPF JIT hardening from 2 to 1, for speed. `Strict` leaves the \
         kernel's setting alone. Default: `Auto`."
    };
    (BPFKubeProxyEndpointSlicesEnabled) => {
        "A deprecated switch for whether the eBPF data plane reads EndpointSlices. In Calico 3.30 it has no effect. \
         Default: on."
    };
    (BPFKubeProxyHealthzPort) => {
        "Under eBPF, the port on which Felix answers load balancers' health checks in kube-proxy's place. 0 \
         switches that server off. Default: 10256."
    };
    (BPFKubeProxyIptablesCleanupEnabled) => {
        "Under eBPF, whether Felix deletes kube-proxy's iptables rules. It must be off while kube-proxy runs, which \
         the cluster component `KubeProxy` sees to. Default: on."
    };
    (BPFKubeProxyMinSyncPeriod) => {
        "Under eBPF, the shortest pause between two updates of the Services. A longer one saves CPU, and delays \
         changes. Default: 1 second."
    };
    (BPFL3IfacePattern) => {
        "Tunnel devices that Calico did not make, which carry pods' or Services' traffic and so need eBPF programs \
         too. Default: none."
    };
    (BPFLogFilters) => {
        "Limits the eBPF debug log to the packets that match a pcap expression, for each interface. The names \
         `all`, `weps` and `heps` stand for all interfaces, those of pods, and those of the host. Default: none."
    };
    (BPFLogLevel) => {
        "How much the eBPF programs write to the kernel's trace pipe. Default: `Off`."
    };
    (BPFMaglevMaxEndpointsPerService) => {
        "How many endpoints one Service with Maglev hashing is expected to have at most. Its lookup table is sized \
         by this. Default: 100."
    };
    (BPFMaglevMaxServices) => {
        "For how many Services with Maglev hashing Felix reserves lookup tables. Default: 100."
    };
    (BPFMapSizeConntrack) => {
        "How many connections the eBPF connection table holds. Resizing it can break open connections. Default: \
         512,000."
    };
    (BPFMapSizeConntrackCleanupQueue) => {
        "How many expired, translated connections can wait for removal from the eBPF connection table. Default: \
         100,000."
    };
    (BPFMapSizeConntrackScaling) => {
        "Whether the eBPF connection table grows when it is nearly full. Default: `DoubleIfFull`."
    };
    (BPFMapSizeIPSets) => {
        "How many entries the eBPF map of IP sets holds. Each selector in a policy's rules takes one for each \
         endpoint that it matches. Default: 1,048,576."
    };
    (BPFMapSizeIfState) => {
        "How many interfaces, of the host and of its pods, the eBPF data plane can keep track of. Default: 1000."
    };
    (BPFMapSizeNATAffinity) => {
        "How many clients the eBPF data plane can remember for Services with session affinity. Default: 65,536."
    };
    (BPFMapSizeNATBackend) => {
        "How many endpoints, over all Services, the eBPF data plane holds. Default: 262,144."
    };
    (BPFMapSizeNATFrontend) => {
        "How many pairs of address and port, over all Services and node ports, the eBPF data plane holds. Default: \
         65,536."
    };
    (BPFMapSizePerCPUConntrack) => {
        "Sizes the eBPF connection table as so many entries for each CPU, in place of `BPFMapSizeConntrack`. \
         Default: 0, which leaves the size to that parameter."
    };
    (BPFMapSizeRoute) => {
        "How many routes the eBPF data plane holds. It needs one for each pod and a few for each host. Default: \
         262,144."
    };
    (BPFOverlayHostSourceIP) => {
        "Under eBPF, the source of the host's own packets through an IPIP or VXLAN tunnel: an address of the tunnel \
         device, or the node's address. Default: `TunnelAddress`."
    };
    (BPFPSNATPorts) => {
        "Under eBPF, the ports from which a connection gets a new source port when its own collides with another's. \
         Default: `20000..=29999`."
    };
    (BPFPolicyDebugEnabled) => {
        "Whether Felix keeps a readable form of its eBPF policy programs, for Calico's eBPF tool to dump. Default: \
         on."
    };
    (BPFProfiling) => {
        "Whether the eBPF programs measure their own running time. Default: `Disabled`."
    };
    (BPFRedirectToPeer) => {
        "Whether eBPF hands a packet straight to the pod's end of its interface. That is faster, but a capture on \
         the host's end misses the packet. Default: `Enabled`, and before Calico 3.32 `L2Only`."
    };
    (CgroupV2Path) => {
        "Where the cgroup v2 hierarchy is mounted, for hosts on which Calico's usual place does not work. Default: \
         none."
    };
    (ChainInsertMode) => {
        "Whether the jumps to Calico's rules go first or last in the kernel's iptables chains. With `Append`, an \
         earlier rule that accepts a packet bypasses policy. Default: `Insert`."
    };
    (DataplaneDriver) => {
        "The program that Felix starts as its data plane when `UseInternalDataplaneDriver` is off. Default: \
         `calico-iptables-plugin`."
    };
    (DataplaneWatchdogTimeout) => {
        "How long the data plane may stay silent before Felix counts as unhealthy. `HealthTimeoutOverrides` \
         replaces this deprecated parameter. Default: 90 seconds."
    };
    (DatastoreType) => {
        "The kind of datastore that Felix reads. The cluster's datastore component sets this. Default: `Etcdv3`."
    };
    (DebugBPFCgroupV2) => {
        "For Calico's developers: the cgroup to which the connect-time load balancer is attached. Default: none."
    };
    (DebugBPFMapRepinEnabled) => {
        "For Calico's developers: whether Felix looks for existing eBPF maps at its start and pins them again. \
         Default: off."
    };
    (DebugCPUProfilePath) => {
        "For debugging: the file to which Felix writes a CPU profile when a signal asks for one. Default: \
         `/tmp/felix-cpu-<timestamp>.pprof`."
    };
    (DebugDisableLogDropping) => {
        "Whether Felix waits when its log buffer is full, and so loses no line. A slow log then slows Felix down. \
         Default: off."
    };
    (DebugHost) => {
        "The address on which the server of `DebugPort` listens. Default: `localhost`."
    };
    (DebugMemoryProfilePath) => {
        "For debugging: the file to which Felix writes a memory profile when a signal asks for one. Default: none."
    };
    (DebugPanicAfter) => {
        "For testing only: makes Felix crash after this time. Default: zero, for never."
    };
    (DebugPort) => {
        "The port of an HTTP server for Felix's CPU and memory profiles. It has no authentication. Default: no such \
         server."
    };
    (DebugSimulateCalcGraphHangAfter) => {
        "For testing only: makes Felix's policy calculation hang after this time. Default: zero, for never."
    };
    (DebugSimulateDataRace) => {
        "For testing only: makes Felix cause a data race. Default: off."
    };
    (DebugSimulateDataplaneApplyDelay) => {
        "For testing only: slows each update of the data plane down by this time. Default: zero."
    };
    (DebugSimulateDataplaneHangAfter) => {
        "For testing only: makes Felix's data plane hang after this time. Default: zero, for never."
    };
    (DefaultEndpointToHostAction) => {
        "What becomes of a pod's packet to its own host, once the pod's egress policy has allowed it. `Return` \
         leaves it to the host's own `INPUT` rules. Default: `Drop` in Felix itself, but the plan sets `Accept` \
         unless you state another."
    };
    (DeviceRouteProtocol) => {
        "The protocol number with which Felix marks its routes, and by which it knows them again. Default: 3, which \
         `ip route` calls `boot`."
    };
    (DeviceRouteSourceAddress) => {
        "The preferred source of the host's IPv4 packets to its own pods. Default: the kernel chooses."
    };
    (DeviceRouteSourceAddressIPv6) => {
        "The preferred source of the host's IPv6 packets to its own pods. Default: the kernel chooses."
    };
    (DisableConntrackInvalidCheck) => {
        "Whether packets that connection tracking calls invalid are spared from being dropped, as some hosts with \
         several links need. Default: off."
    };
    (EndpointReportingDelaySecs) => {
        "For OpenStack: how long Felix waits before it writes an endpoint's status to the datastore. Default: 1 \
         second."
    };
    (EndpointReportingEnabled) => {
        "For OpenStack: whether Felix writes each endpoint's status to the datastore. Default: off."
    };
    (EndpointStatusPathPrefix) => {
        "The directory below which Felix notes each pod whose policy is in place. The CNI plugin's \
         `with_policy_wait` reads those files. `None` writes none. Default: `/var/run/calico`, and before Calico \
         3.30 none."
    };
    (EtcdAddr) => {
        "A single etcd server, used if `EtcdEndpoints` is empty. The cluster's datastore component says where etcd is. \
         Default: `127.0.0.1:2379`."
    };
    (EtcdCaFile) => {
        "The authority against which Felix checks etcd's certificate. `EtcdTls` sets this. Default: none."
    };
    (EtcdCertFile) => {
        "The certificate that Felix shows to etcd. `EtcdTls` sets this. Default: none."
    };
    (EtcdEndpoints) => {
        "The URLs of etcd's members. The cluster's datastore component sets this. Default: none."
    };
    (EtcdKeyFile) => {
        "The key of the certificate that Felix shows to etcd. `EtcdTls` sets this. Default: none."
    };
    (EtcdScheme) => {
        "Whether Felix reaches `EtcdAddr` with or without TLS. The cluster's datastore component says how etcd is \
         reached. Default: `Http`."
    };
    (ExternalNodesCIDRList) => {
        "Addresses of machines outside Calico from which nodes accept IPIP and VXLAN packets. Tunnel packets from \
         any other stranger are dropped. Default: none."
    };
    (FailsafeInboundHostPorts) => {
        "The host's ports that stay reachable whatever its host endpoint's policy says. Your list replaces the \
         whole default, so keep SSH, BGP and the API server in it. Default: TCP 22, 179, 2379, 2380, 5473, 6443, \
         6666 and 6667, and UDP 68."
    };
    (FailsafeOutboundHostPorts) => {
        "The ports that the host can always connect to, whatever its host endpoint's policy says. Your list \
         replaces the whole default, so keep DNS, BGP and the datastore in it. Default: TCP 179, 2379, 2380, 5473, \
         6443, 6666 and 6667, and UDP 53 and 67."
    };
    (FeatureDetectOverride) => {
        "Tells Felix that the kernel or iptables has or lacks a feature, such as `SNATFullyRandom` or \
         `ChecksumOffloadBroken`, in place of what Felix detects. Default: Felix detects every feature."
    };
    (FeatureGates) => {
        "Switches for Calico's preview features, as pairs of name and value. Default: none."
    };
    (FelixHostname) => {
        "The node name under which Felix finds its own resources. The plan takes it from the `Host`. Default: the \
         machine's host name."
    };
    (FloatingIPs) => {
        "Whether Felix routes the extra, movable addresses that a pod's annotation asks for. Those of OpenStack are \
         always routed. Default: `Disabled`."
    };
    (FlowLogsCollectorDebugTrace) => {
        "Whether the collector of flow logs writes all its debug output. Default: off."
    };
    (FlowLogsFlushInterval) => {
        "How often Felix sends the flow logs that it has gathered. Default: 5 minutes."
    };
    (FlowLogsGoldmaneServer) => {
        "The address of Goldmane, Calico's server for flow logs. Default: none."
    };
    (FlowLogsLocalReporter) => {
        "Whether Felix also offers its flow logs on a Unix socket of the node. Default: `Disabled`."
    };
    (FlowLogsPolicyEvaluationMode) => {
        "Whether Felix keeps checking open connections against changed policy, so that flow logs show the verdict \
         that they would get now. Default: `Continuous`."
    };
    (GenericXDPEnabled) => {
        "Whether Felix may use the kernel's software XDP on network cards without XDP of their own. That is no \
         faster than iptables. Default: off."
    };
    (GoGCThreshold) => {
        "By how many percent Felix's heap may grow before Go collects garbage. More saves CPU and costs memory, and \
         -1 switches collection off. The variable `GOGC` overrides this. Default: 40."
    };
    (GoMaxProcs) => {
        "On how many CPUs Felix runs at once. The variable `GOMAXPROCS` overrides this. Default: -1, which leaves \
         it to Go."
    };
    (GoMemoryLimitMB) => {
        "The megabytes of memory below which Go tries to keep Felix. Keep it well under the container's limit, \
         which calico-node's other processes share. Default: -1, for no limit."
    };
    (HealthEnabled) => {
        "Whether Felix answers readiness and liveness checks over HTTP. Default: off in Felix itself, but the plan \
         switches it on for calico-node's probes."
    };
    (HealthHost) => {
        "The address on which Felix answers readiness and liveness checks. Default: `localhost`."
    };
    (HealthPort) => {
        "The port on which Felix answers readiness and liveness checks. Default: 9099."
    };
    (HealthTimeoutOverrides) => {
        "How long each named part of Felix may stay silent before Felix counts as unhealthy. Raise one if a busy \
         node fails its liveness check; Felix logs the names. Default: each part's own time."
    };
    (IPForwarding) => {
        "Whether Felix switches the kernel's IP forwarding on. Pods need forwarding, so disable this only where \
         Calico just protects hosts. Default: `Enabled`."
    };
    (IPv4ElevatedRoutePriority) => {
        "The metric of the IPv4 route to a virtual machine that has just migrated here. Keep it below the normal \
         metric, so that this route wins. Default: 512."
    };
    (IPv4NormalRoutePriority) => {
        "The metric of Calico's ordinary IPv4 routes. Of two routes, the one with the lower metric wins. Default: \
         1024."
    };
    (IPv6ElevatedRoutePriority) => {
        "The metric of the IPv6 route to a virtual machine that has just migrated here. Keep it below the normal \
         metric, so that this route wins. Default: 512."
    };
    (IPv6NormalRoutePriority) => {
        "The metric of Calico's ordinary IPv6 routes. Of two routes, the one with the lower metric wins. Default: \
         1024."
    };
    (InterfaceExclude) => {
        "Interfaces that Felix ignores when it matches host endpoints to the host's addresses. Keep `kube-ipvs0` in \
         the list under IPVS. Default: `kube-ipvs0`."
    };
    (InterfacePrefix) => {
        "How the names of pods' interfaces begin. Felix takes any other interface for one of the host's. Default: \
         `cali`."
    };
    (InterfaceRefreshInterval) => {
        "How often Felix reads the state of all interfaces again. Zero switches that off. Default: 90 seconds."
    };
    (IpInIpEnabled) => {
        "Forces the IPIP tunnel device on or off. Default: on if a pool uses IPIP."
    };
    (IpInIpMtu) => {
        "The MTU of the IPIP tunnel device. `LinkMtu` sets this. Default: 0, which has Felix detect it."
    };
    (IpsetsRefreshInterval) => {
        "How often Felix compares the kernel's IP sets with its own and repairs them. Zero switches that off. \
         Default: 90 seconds, and before Calico 3.29 10 seconds."
    };
    (IptablesBackend) => {
        "Whether Felix writes iptables rules through the legacy or the nftables interface. After a change, the \
         rules in the other one stay until you remove them. Default: `Auto`."
    };
    (IptablesFilterAllowAction) => {
        "Whether a packet that policy allows is accepted at once, or goes on to the host's other rules in iptables' \
         filter table. Default: `Accept`."
    };
    (IptablesFilterDenyAction) => {
        "Whether, under iptables, a packet that policy denies is dropped silently or answered with an error. \
         Default: `Drop`."
    };
    (IptablesLockFilePath) => {
        "The lock file that programs which change iptables share, as calico-node's container sees it. Default: \
         `/run/xtables.lock`."
    };
    (IptablesLockProbeIntervalMillis) => {
        "How long Felix pauses between two tries to get the iptables lock. Default: 50 milliseconds."
    };
    (IptablesLockTimeoutSecs) => {
        "How long Felix waits when it takes the iptables lock itself. Leave this deprecated parameter alone: \
         iptables 1.8 takes the lock too, and the two then block each other. Default: zero, which leaves locking to \
         iptables."
    };
    (IptablesMangleAllowAction) => {
        "Whether a packet that pre-DNAT policy allows is accepted at once, or goes on to the host's other rules in \
         iptables' mangle table. Default: `Accept`."
    };
    (IptablesMarkMask) => {
        "The bits of the packet mark that Felix may use under iptables. Give it at least eight that no other \
         program uses. Default: `0xffff0000`."
    };
    (IptablesNATOutgoingInterfaceFilter) => {
        "Limits a pool's outgoing NAT to packets that leave by this interface. A closing `+` matches any ending. \
         Default: every interface."
    };
    (IptablesPostWriteCheckIntervalSecs) => {
        "How soon after a write Felix reads iptables back, to see whether another program has overwritten its \
         rules. Default: 5 seconds, and before Calico 3.27 1 second."
    };
    (IptablesRefreshInterval) => {
        "How often Felix compares the kernel's iptables rules with its own and repairs them. Zero switches that \
         off. Default: 3 minutes, and before Calico 3.27 90 seconds."
    };
    (Ipv6Support) => {
        "Whether Felix programs IPv6 routes and rules. Default: on in Felix itself, but the plan sets it by the \
         pools' and the hosts' families."
    };
    (IstioAmbientMode) => {
        "Whether Felix cooperates with the ambient mode of Tigera's build of Istio. Default: `Disabled`."
    };
    (IstioDSCPMark) => {
        "The DSCP value with which Felix marks new connections for Istio's ztunnel, under `IstioAmbientMode`. \
         Default: 23."
    };
    (KubeNodePortRanges) => {
        "The cluster's ranges of node ports. Felix needs them only where kube-proxy runs in IPVS mode. Default: \
         `30000..=32767`."
    };
    (LiveMigrationRouteConvergenceTime) => {
        "For how long after a virtual machine's live migration its new route keeps the elevated priority. Default: \
         30 seconds."
    };
    (LocalSubnetL2Reachability) => {
        "Whether nodes answer ARP and neighbour solicitations for pods' and load balancers' addresses that lie in \
         the host's own subnet. Neighbours then reach them without BGP. Default: `Disabled`."
    };
    (LocalSubnetL2ReachabilityRefreshInterval) => {
        "How often a node repeats its announcement of the addresses under `LocalSubnetL2Reachability`. With zero, \
         it announces each once. Default: 2 minutes."
    };
    (LogActionRateLimit) => {
        "How often a policy rule with the action `Log` may log. Default: no limit."
    };
    (LogActionRateLimitBurst) => {
        "How many packets may be logged in a row before `LogActionRateLimit` takes hold. Default: 5."
    };
    (LogDebugFilenameRegex) => {
        "Keeps debug lines only from those of Felix's source files whose names match. Default: from all files."
    };
    (LogFilePath) => {
        "Felix's log file, inside calico-node's container. `None` writes none. Default: none in calico-node's \
         image; `/var/log/calico/felix.log` in Felix itself."
    };
    (LogConnectionTransitions) => {
        "Whether Felix also logs the first answer to a connection that a `Log` rule has matched. That takes one bit of \
         the mark mask, and works neither under eBPF nor for untracked policies. Default: `Disabled`."
    };
    (LogConnectionTransitionsPrefix) => {
        "What the kernel's lines for `LogConnectionTransitions` start with, before `-est`, `-rst` or `-icmp-err`. \
         Default: `calico-response`."
    };
    (LogPrefix) => {
        "The text that starts each kernel log line from a policy rule with the action `Log`. Default: \
         `calico-packet`."
    };
    (LogSeverityFile) => {
        "The least severe level that goes to Felix's log file. `None` logs nothing there. Default: `None` in \
         calico-node's image; `Info` in Felix itself."
    };
    (LogSeverityScreen) => {
        "The least severe level that goes to standard output, which is the container's log. `None` logs nothing \
         there. Default: `Info`."
    };
    (LogSeveritySys) => {
        "The least severe level that goes to syslog. `None` logs nothing there. Default: `None` in calico-node's \
         image; `Info` in Felix itself."
    };
    (MTUIfacePattern) => {
        "The host's interfaces from whose MTUs Felix detects that of the pods. It must match no pod's interface. \
         Default: `^((en|wl|ww|sl|ib)[Pcopsvx].*|(eth|wlan|wwan).*)` from Calico 3.27; earlier releases match fewer \
         names."
    };
    (MaxIpsetSize) => {
        "How many members one of the kernel's IP sets can have. The nftables data plane ignores this. Default: \
         1,048,576."
    };
    (MetadataAddr) => {
        "For OpenStack: the server to which Felix redirects virtual machines' requests for metadata. `None` \
         redirects nothing. Default: `None` in calico-node's image; `127.0.0.1` in Felix itself."
    };
    (MetadataPort) => {
        "For OpenStack: the port of the server in `MetadataAddr`. Default: 8775."
    };
    (NATOutgoingAddress) => {
        "The source address that pods' packets get from a pool's outgoing NAT. Default: that of the interface by \
         which they leave."
    };
    (NATOutgoingExclusions) => {
        "The destinations that are spared a pool's outgoing NAT: all pools, or the cluster's hosts too. Default: \
         `IpPoolsOnly`."
    };
    (NATPortRange) => {
        "The source ports that a pool's outgoing NAT may choose. Default: the kernel chooses."
    };
    (NFTablesFlowTableDataIfacePattern) => {
        "The host's interfaces whose traffic with pods may take the shortcut of `NFTablesFlowTableOffload`. \
         Default: none, so only traffic between pods does."
    };
    (NFTablesFlowTableOffload) => {
        "Whether established connections that policy has allowed skip the rules, through an nftables flow table. \
         Default: `Disabled`."
    };
    (NFTablesMode) => {
        "Whether Felix writes nftables rules in place of iptables rules. `Auto` follows kube-proxy's mode, and the \
         cluster component `Nftables` sets `Enabled`. Default: `Auto`, and before Calico 3.32 `Disabled`."
    };
    (NetlinkTimeoutSecs) => {
        "How long Felix waits for the kernel to answer a request about routes or interfaces. Default: 10 seconds."
    };
    (NftablesFilterAllowAction) => {
        "Whether, under nftables, a packet that policy allows is accepted at once, or returns to the calling filter \
         chain. Default: `Accept`."
    };
    (NftablesFilterDenyAction) => {
        "Whether, under nftables, a packet that policy denies is dropped silently or answered with an error. \
         Default: `Drop`."
    };
    (NftablesMangleAllowAction) => {
        "Whether, under nftables, a packet that pre-DNAT policy allows is accepted at once, or returns to the \
         calling mangle chain. Default: `Accept`."
    };
    (NftablesMarkMask) => {
        "The bits of the packet mark that Felix may use under nftables. Give it at least eight that no other \
         program uses. Default: `0xffff0000`."
    };
    (NftablesRefreshInterval) => {
        "How often Felix compares the kernel's nftables rules with its own and repairs them. Default: 3 minutes."
    };
    (OpenstackRegion) => {
        "For OpenStack with several regions: this node's region, which must be the one in Neutron's configuration. \
         Default: none."
    };
    (PolicySyncPathPrefix) => {
        "The directory of the sockets through which Felix passes policy to other programs, such as a sidecar that \
         enforces HTTP rules. Default: no such sockets."
    };
    (ProgramClusterRoutes) => {
        "Whether Felix, and not BIRD, programs the routes to other nodes' pods for pools without VXLAN. \
         `with_cluster_routes` has the finer choices of Calico 3.33. Default: `Disabled`, and from Calico 3.33 \
         Felix routes IPIP pools only."
    };
    (PrometheusGoMetricsEnabled) => {
        "Whether Felix's metrics include those of the Go runtime. Default: on."
    };
    (PrometheusMetricsCAFile) => {
        "The authority against which Felix checks the certificates of those who read its metrics. Default: none."
    };
    (PrometheusMetricsCertFile) => {
        "The certificate with which Felix serves its metrics over TLS. Default: none."
    };
    (PrometheusMetricsClientAuth) => {
        "Whether those who read Felix's metrics over TLS must show a certificate, and whether it is checked. \
         Default: `RequireAndVerifyClientCert`, and from Calico 3.33 `NoClientCert`."
    };
    (PrometheusMetricsEnabled) => {
        "Whether Felix serves Prometheus metrics. `with_metrics_port` of `CalicoNode` or `SelfHosted` sets this and \
         the port. Default: off."
    };
    (PrometheusMetricsHost) => {
        "The address on which Felix serves its metrics. Default: all of the host's addresses."
    };
    (PrometheusMetricsKeyFile) => {
        "The key of the certificate in `PrometheusMetricsCertFile`. Default: none."
    };
    (PrometheusMetricsPort) => {
        "The port on which Felix serves its metrics. Default: 9091."
    };
    (PrometheusProcessMetricsEnabled) => {
        "Whether Felix's metrics include its process's use of CPU, memory and files. Default: on."
    };
    (PrometheusWireGuardMetricsEnabled) => {
        "Whether Felix's metrics include those of the WireGuard devices. Default: on."
    };
    (RemoveExternalRoutes) => {
        "Whether Felix deletes routes to pods' interfaces that another program made. To keep yours, switch this off \
         and give them another protocol than `DeviceRouteProtocol`. Default: on."
    };
    (ReportingIntervalSecs) => {
        "How often Felix writes to the datastore that it is alive, which OpenStack relies on. Zero switches that \
         off. Default: zero, which calico-node writes when it starts; 30 seconds in Felix itself."
    };
    (ReportingTTLSecs) => {
        "For how long each report of `ReportingIntervalSecs` stays valid. Default: 90 seconds."
    };
    (RequireMTUFile) => {
        "Whether Felix exits if it cannot write the file from which the CNI plugin reads the MTU. Default: off."
    };
    (RouteRefreshInterval) => {
        "How often Felix compares the kernel's routes with its own and repairs them. Zero switches that off. \
         Default: 90 seconds."
    };
    (RouteSource) => {
        "Whether Felix learns where pods are from the blocks of Calico's IPAM, or from each pod's own address. \
         Default: `CalicoIpam`."
    };
    (RouteSyncDisabled) => {
        "Whether Felix leaves all routing tables alone, for a cluster in which it only enforces policy. Default: \
         off."
    };
    (RouteTableRange) => {
        "One range of routing tables that Felix may use. `RouteTableRanges` replaces this deprecated parameter. \
         Default: none."
    };
    (RouteTableRanges) => {
        "The numbers of the kernel's routing tables that Felix may take for itself, as for WireGuard. Default: \
         `1..=250`."
    };
    (ServiceLoopPrevention) => {
        "What a node does with a packet for an advertised service range that no Service takes. With `Disabled`, the \
         packet can circle between the node and its router. Default: `Drop`."
    };
    (SidecarAccelerationEnabled) => {
        "Whether an experimental eBPF shortcut carries the traffic between a pod's application and its sidecar. \
         Default: off."
    };
    (TyphaAddr) => {
        "A fixed address of Typha, which Felix uses in place of `TyphaK8sServiceName`. Default: none."
    };
    (TyphaCAFile) => {
        "The authority against which Felix checks Typha's certificate. `TyphaTls` sets this. Default: none."
    };
    (TyphaCN) => {
        "The common name that Typha's certificate must have. `TyphaTls` sets this. Default: none."
    };
    (TyphaCertFile) => {
        "The certificate that Felix shows to Typha. `TyphaTls` sets this. Default: none."
    };
    (TyphaK8sNamespace) => {
        "The namespace of the Service in `TyphaK8sServiceName`. Default: `kube-system`."
    };
    (TyphaK8sServiceName) => {
        "The Service among whose endpoints Felix finds a Typha. The cluster component `Typha` sets this. Default: none, \
         so Felix watches the datastore itself."
    };
    (TyphaKeyFile) => {
        "The key of the certificate that Felix shows to Typha. `TyphaTls` sets this. Default: none."
    };
    (TyphaReadTimeout) => {
        "For how long Typha may send nothing, not even a ping, before Felix gives the connection up. Default: 30 \
         seconds."
    };
    (TyphaURISAN) => {
        "A URI that Typha's certificate must have among its alternative names. With TLS, Felix needs this or \
         `TyphaCN`. Default: none."
    };
    (TyphaWriteTimeout) => {
        "How long one write from Felix to Typha may take. Default: 10 seconds."
    };
    (UsageReportingEnabled) => {
        "Whether Felix sends Calico's version and the cluster's size to the Calico project, and logs the warnings \
         that come back. Default: on."
    };
    (UsageReportingInitialDelaySecs) => {
        "How long after its start Felix waits, at least, before the first usage report. Default: 5 minutes."
    };
    (UsageReportingIntervalSecs) => {
        "The time between two usage reports. Default: 1 day."
    };
    (UseInternalDataplaneDriver) => {
        "Whether Felix programs the kernel itself. Otherwise it hands that to the program in `DataplaneDriver`. \
         Default: on."
    };
    (VXLANEnabled) => {
        "Forces the IPv4 VXLAN device on or off. Default: on if a pool uses VXLAN."
    };
    (VXLANMTU) => {
        "The MTU of the IPv4 VXLAN device. `LinkMtu` sets this. Default: 0, which has Felix detect it."
    };
    (VXLANMTUV6) => {
        "The MTU of the IPv6 VXLAN device. `LinkMtu` sets this. Default: 0, which has Felix detect it."
    };
    (VXLANPort) => {
        "The UDP port of the VXLAN tunnels between nodes. Default: 4789."
    };
    (VXLANVNI) => {
        "The network identifier in Calico's VXLAN packets. Change it if another overlay on the hosts has the same. \
         Default: 4096."
    };
    (WindowsManageFirewallRules) => {
        "Whether Felix on Windows opens its metrics port in the Windows firewall. It has no effect on Linux. \
         Default: `Disabled`."
    };
    (WireguardEnabled) => {
        "Whether pods' IPv4 traffic between nodes is encrypted. The cluster component `WireGuard` sets this. Default: \
         off."
    };
    (WireguardEnabledV6) => {
        "Whether pods' IPv6 traffic between nodes is encrypted. The cluster component `WireGuard` sets this. Default: \
         off."
    };
    (WireguardHostEncryptionEnabled) => {
        "Whether WireGuard also encrypts the hosts' own traffic with each other. Default: off."
    };
    (WireguardInterfaceName) => {
        "The name of the WireGuard device for IPv4. Default: `wireguard.cali`."
    };
    (WireguardInterfaceNameV6) => {
        "The name of the WireGuard device for IPv6. Default: `wg-v6.cali`."
    };
    (WireguardListeningPort) => {
        "The UDP port of WireGuard for IPv4. Default: 51820."
    };
    (WireguardListeningPortV6) => {
        "The UDP port of WireGuard for IPv6. Default: 51821."
    };
    (WireguardMTU) => {
        "The MTU of the WireGuard device for IPv4. `LinkMtu` sets this. Default: 0, which has Felix detect it."
    };
    (WireguardMTUV6) => {
        "The MTU of the WireGuard device for IPv6. `LinkMtu` sets this. Default: 0, which has Felix detect it."
    };
    (WireguardPersistentKeepAlive) => {
        "How often WireGuard sends a packet to an idle peer, which keeps a NAT or a firewall between them open. \
         Default: zero, for never."
    };
    (WireguardRoutingRulePriority) => {
        "The priority of the routing rule that sends traffic to WireGuard's routing table. Default: 99."
    };
    (WireguardThreadingEnabled) => {
        "Whether the kernel handles WireGuard's incoming packets in threads of their own, for nodes on which one \
         CPU cannot keep up. Calico warns that this can hang a node's networking on some kernels. Default: off."
    };
    (WorkloadSourceSpoofing) => {
        "Whether a pod's annotation `cni.projectcalico.org/allowedSourcePrefixes` lets it send from addresses that \
         are not its own. Default: `Disabled`."
    };
    (XDPEnabled) => {
        "Whether Felix enforces suitable untracked deny rules with XDP, before the kernel's network stack sees the \
         packet. Default: on."
    };
    (XDPRefreshInterval) => {
        "How often Felix compares the kernel's XDP programs and maps with its own and repairs them. Zero switches \
         that off. Default: 90 seconds."
    };
}

pub(super) use meaning;
