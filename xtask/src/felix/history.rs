//! What upstream's lists do not say, since they begin with 3.30 and are read at one patch of each line.
//!
//! The ages are those of the `config` tags in `felix/config/config_params.go` at every release's tag.
//! `cargo xtask upstream` holds them to each line's CRD.

use std::collections::BTreeMap;

use super::{Field, History};

/// A minor version of Calico 3, and a patch.
pub type Patch = (u16, u16);

/// The table's first release. A parameter of the first list that is not in `CAME` is at least as old.
pub const FIRST: Patch = (24, 0);

const CAME: &[(Patch, &[&str])] = &[
    ((24, 2), &["BPFHostConntrackBypass"]),
    ((25, 0), &["BPFL3IfacePattern", "FeatureGates", "HealthTimeoutOverrides"]),
    ((26, 0), &["BPFDSROptoutCIDRs", "IptablesFilterDenyAction"]),
    (
        (27, 0),
        &[
            "BPFLogFilters",
            "BPFCTLBLogFilter",
            "BPFConnectTimeLoadBalancing",
            "BPFHostNetworkedNATWithoutCTLB",
            "BPFForceTrackPacketsFromIfaces",
            "BPFDisableGROForIfaces",
            "WindowsManageFirewallRules",
        ],
    ),
    ((27, 1), &["BPFExcludeCIDRsFromNAT"]),
    ((28, 0), &["EndpointStatusPathPrefix", "DebugSimulateDataplaneApplyDelay", "DebugHost", "DebugPort"]),
    ((28, 3), &["WireguardThreadingEnabled"]),
    (
        (29, 0),
        &[
            "NFTablesMode",
            "BPFRedirectToPeer",
            "IPForwarding",
            "GoGCThreshold",
            "GoMemoryLimitMB",
            "GoMaxProcs",
            "NftablesRefreshInterval",
            "NftablesFilterAllowAction",
            "NftablesMangleAllowAction",
            "NftablesFilterDenyAction",
            "NftablesMarkMask",
        ],
    ),
    (
        (30, 0),
        &[
            "BPFConntrackLogLevel",
            "BPFConntrackCleanupMode",
            "BPFConntrackTimeouts",
            "BPFMapSizePerCPUConntrack",
            "BPFMapSizeConntrackScaling",
            "BPFMapSizeConntrackCleanupQueue",
            "BPFExportBufferSizeMB",
            "BPFProfiling",
            "FlowLogsFlushInterval",
            "FlowLogsCollectorDebugTrace",
            "FlowLogsGoldmaneServer",
            "FlowLogsPolicyEvaluationMode",
        ],
    ),
    ((30, 1), &["FlowLogsLocalReporter"]),
    ((30, 4), &["CgroupV2Path"]),
    ((30, 5), &["BPFKubeProxyHealthzPort"]),
    ((30, 6), &["LogActionRateLimit", "LogActionRateLimitBurst"]),
];

/// Parameters that a line began without, though the line before it had them: the line, and the patch that brought them.
const LATE: &[(&str, Patch)] =
    &[("WireguardThreadingEnabled", (29, 1)), ("LogActionRateLimit", (31, 4)), ("LogActionRateLimitBurst", (31, 4))];

/// Values of enums that are younger than their parameters, by the enum's name.
const VALUES: &[(&str, &str, Patch)] = &[("LogSeverity", "TRACE", (30, 1)), ("ReversePathFilter", "Loose", (25, 0))];

pub fn came(parameter: &str) -> Patch {
    CAME.iter().find(|(_, names)| names.contains(&parameter)).map_or(FIRST, |(patch, _)| *patch)
}

pub fn late(parameter: &str) -> Option<Patch> {
    LATE.iter().find(|(name, _)| *name == parameter).map(|(_, patch)| *patch)
}

pub fn value_came(enumeration: &str, value: &str) -> Option<Patch> {
    VALUES.iter().find(|(name, text, _)| (*name, *text) == (enumeration, value)).map(|(.., patch)| *patch)
}

/// The line for which no list at a release's tag has been read.
pub const UNLISTED_LINE: u16 = 33;

/// What the branch `release-v3.33` added or changed by August 2026: name, field, type, and whether `none` is refused.
const OF_UNLISTED_LINE: &[(&str, &str, &str, bool)] = &[
    ("BPFAttachType", "bpfAttachType", "One of: `Netkit`, `TCX`, `TC`", true),
    ("BPFIPFragTimeout", "bpfIPFragTimeout", "Seconds (floating point)", false),
    ("BPFIPFragmentReassemblyEnabled", "bpfIPFragmentReassemblyEnabled", "Boolean: ", false),
    ("BPFOverlayHostSourceIP", "bpfOverlayHostSourceIP", "One of: `HostAddress`, `TunnelAddress`", true),
    ("LocalSubnetL2Reachability", "localSubnetL2Reachability", "One of: `Disabled`, `PodsAndLoadBalancers`", false),
    (
        "LocalSubnetL2ReachabilityRefreshInterval",
        "localSubnetL2ReachabilityRefreshInterval",
        "Seconds (floating point)",
        false,
    ),
    ("LogConnectionTransitions", "logConnectionTransitions", "One of: `Disabled`, `FirstResponseAfterLog`", false),
    ("LogConnectionTransitionsPrefix", "logConnectionTransitionsPrefix", "String", false),
    ("NFTablesFlowTableDataIfacePattern", "nftablesFlowTableDataIfacePattern", "Regular expression", false),
    ("NFTablesFlowTableOffload", "nftablesFlowTableOffload", "One of: `All`, `Disabled`", false),
    (
        "ProgramClusterRoutes",
        "programClusterRoutes",
        "One of: `Disabled`, `Enabled`, `EnabledIPIPOnly`, `EnabledNoEncapOnly`",
        false,
    ),
];

/// Adds that line, as the one before it with those changes.
pub fn add_unlisted_line(parameters: &mut BTreeMap<String, History>) {
    for history in parameters.values_mut() {
        history.extend(history.get(&(UNLISTED_LINE - 1)).cloned().map(|field| (UNLISTED_LINE, field)));
    }
    for &(name, field, schema, required) in OF_UNLISTED_LINE {
        let field = Field {
            name_config_file: name.to_owned(),
            name_yaml: field.to_owned(),
            string_schema: schema.to_owned(),
            yaml_schema: schema.to_owned(),
            required,
            allowed_config_sources: "All".to_owned(),
        };
        parameters.entry(name.to_owned()).or_default().insert(UNLISTED_LINE, field);
    }
}
