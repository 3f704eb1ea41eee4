//! From upstream's description of a parameter to its grammar and the type of its setter.
//!
//! A description that is not known here stops the generator, so that nothing falls back to a string.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::{Field, History, history, names};

/// Parameters whose FelixConfiguration field does not do the job, so that they are set by variable.
pub const VARIABLE_ONLY: &[&str] = &[
    // calicoctl validates this number as a list of ranges, and panics.
    "BPFExportBufferSizeMB",
    // On etcd, calico-node writes `Return` into each node's own resource, which overrides the cluster's.
    "DefaultEndpointToHostAction",
    // calico-node's start-up and probes read these from the environment alone.
    "HealthEnabled",
    "HealthHost",
    "HealthPort",
    "Ipv6Support",
    // The field reaches Felix in Go's list syntax, `[30000:32767]`, which Felix cannot parse.
    "KubeNodePortRanges",
];

/// The enum for each set of values, in lower case and sorted.
const ENUMS: &[(&str, &str)] = &[
    ("accept drop return", "EndpointToHostAction"),
    ("accept return", "AllowAction"),
    ("all", "CtlbLogFilter"),
    ("all disabled", "FlowTableOffload"),
    ("any disabled", "SourceSpoofing"),
    ("append insert", "ChainInsertMode"),
    ("auto bpfprogram userspace", "ConntrackCleanupMode"),
    ("auto disabled enabled", "NftablesMode"),
    ("auto legacy nft", "IptablesBackend"),
    ("auto strict", "JitHardening"),
    ("calicoipam workloadips", "RouteSource"),
    ("continuous none", "PolicyEvaluationMode"),
    ("debug error fatal info trace warning", "LogSeverity"),
    ("debug info off", "BpfLogLevel"),
    ("debug off", "ConntrackLogLevel"),
    ("disable donothing enable", "SrcDstCheck"),
    ("disabled doubleiffull", "ConntrackScaling"),
    ("disabled drop reject", "LoopPrevention"),
    ("disabled enabled", "Switch"),
    ("disabled enabled enabledipiponly enablednoencaponly", "ClusterRoutes"),
    ("disabled enabled l2only", "RedirectToPeer"),
    ("disabled enabled tcp", "ConnectTimeLoadBalancing"),
    ("disabled loose strict", "ReversePathFilter"),
    ("disabled firstresponseafterlog", "TransitionLogging"),
    ("disabled podsandloadbalancers", "SubnetReachability"),
    ("drop reject", "DenyAction"),
    ("dsr tunnel", "ExternalServiceMode"),
    ("etcdv3 kubernetes", "DatastoreType"),
    ("hostaddress tunneladdress", "OverlaySource"),
    ("http https", "Scheme"),
    ("ippoolsandhostips ippoolsonly", "NatExclusions"),
    ("netkit tc tcx", "AttachType"),
    ("noclientcert requireandverifyclientcert requireanyclientcert verifyclientcertifgiven", "ClientAuth"),
];

/// One value of an enum.
#[derive(Clone, PartialEq)]
pub struct Variant {
    pub name: String,
    pub text: String,
    pub in_resource: String,
    /// Empty, or ` in Feature`.
    pub lines: String,
}

/// The enum's name and its variants.
pub fn choice(history: &History) -> Result<(&'static str, Vec<Variant>)> {
    let mut values = BTreeMap::<String, Vec<(u16, &str, &Field)>>::new();
    for (minor, field) in history {
        for value in quoted(&field.string_schema) {
            values.entry(value.to_lowercase()).or_default().push((*minor, value, field));
        }
    }
    let key = values.keys().map(String::as_str).collect::<Vec<_>>().join(" ");
    let (_, name) =
        ENUMS.iter().find(|(known, _)| *known == key).with_context(|| format!("name an enum for: {key}"))?;
    let mut variants = Vec::new();
    // A later value comes last, so that the earlier ones keep their numbers.
    let mut values = Vec::from_iter(values.values());
    values.sort_by_key(|releases| releases[0].0 >= history::UNLISTED_LINE);
    for releases in values {
        let (_, text, newest) = releases.last().context("no release has the value")?;
        let in_resource = if newest.yaml_schema.starts_with("One of: ") {
            quoted(&newest.yaml_schema).find(|value| value.eq_ignore_ascii_case(text)).unwrap_or_default()
        } else {
            text
        };
        // Most values exist wherever their parameter does, which lets parameters of different ages share an enum.
        let came =
            if releases.len() == history.len() { history::value_came(name, text) } else { Some((releases[0].0, 0)) };
        ensure!(history.keys().next_back() == releases.last().map(|(minor, ..)| minor), "`{text}` was removed");
        let lines = came.map(|(minor, patch)| format!(" in since(3, {minor}, {patch})")).unwrap_or_default();
        variants.push(Variant {
            name: names::variant(text),
            text: (*text).to_owned(),
            in_resource: in_resource.to_owned(),
            lines,
        });
    }
    Ok((name, variants))
}

fn quoted(schema: &str) -> impl Iterator<Item = &str> {
    schema.split('`').skip(1).step_by(2).map(|value| value.trim_matches('"'))
}

/// The grammar and the setter's argument of a parameter that is not an enum.
pub fn plain(field: &Field) -> Result<(String, String)> {
    let schema = field.string_schema.as_str();
    if let Some((grammar, argument)) = by_name(&field.name_config_file).or_else(|| by_schema(schema)) {
        return Ok((grammar.to_owned(), argument.to_owned()));
    }
    let range = schema.strip_prefix("Integer: [").and_then(|rest| rest.strip_suffix(']')?.split_once(','));
    let bound = |text: &str| if text == "2^63-1" { Some(i64::MAX) } else { text.parse().ok() };
    let Some((least, most)) = range.and_then(|(least, most)| bound(least).zip(bound(most))) else {
        bail!("no type is known for: {schema}");
    };
    let argument = match (least, most) {
        (0.., ..=0xffff) => "one(u16)",
        (0.., _) => "one(u32)",
        _ => "one(i32)",
    };
    let most = if most == i64::MAX { "i64::MAX".to_owned() } else { most.to_string() };
    Ok((format!("Integer({least}, {most})"), argument.to_owned()))
}

/// Where the list says less than the CRD, calicoctl's validator or the protocol does.
fn by_name(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "BPFKubeProxyHealthzPort" | "VXLANPort" => ("Integer(0, 65535)", "one(u16)"),
        "WireguardListeningPort" | "WireguardListeningPortV6" => ("Integer(1, 65535)", "one(u16)"),
        "WireguardRoutingRulePriority" => ("Integer(1, 32765)", "one(u16)"),
        "BPFMapSizeConntrackCleanupQueue" => ("Integer(1, i64::MAX)", "one(u32)"),
        "DeviceRouteProtocol" => ("Integer(0, 255)", "one(u8)"),
        "LogActionRateLimitBurst" => ("Integer(0, 9999)", "one(u16)"),
        "VXLANVNI" => ("Integer(0, 16777215)", "one(u32)"),
        "WireguardInterfaceName" | "WireguardInterfaceNameV6" => ("Device", "one(Interface)"),
        "EndpointStatusPathPrefix" | "LogFilePath" => ("Text", "maybe(AbsolutePath)"),
        "CgroupV2Path" | "PrometheusMetricsCAFile" | "PrometheusMetricsCertFile" | "PrometheusMetricsKeyFile" => {
            ("Text", "one(AbsolutePath)")
        }
        "FlowLogsGoldmaneServer" => ("Text", "one(Endpoint)"),
        "TyphaK8sNamespace" | "TyphaK8sServiceName" => ("Text", "one(Name)"),
        "DebugBPFCgroupV2" | "TyphaCN" | "TyphaURISAN" => ("Text", "one(&str)"),
        "LogPrefix" | "LogConnectionTransitionsPrefix" => ("LogPrefix", "one(&str)"),
        "FelixHostname" => ("Hostname", "one(Name)"),
        "MetadataAddr" => ("Hostname", "maybe(Name)"),
        "BPFConntrackTimeouts" => ("ConntrackTimeouts", "list((ConntrackTimer, Option<Duration>))"),
        "BPFLogFilters" => ("Filters", "list((Interface, &'a str), 'a)"),
        "FeatureDetectOverride" => ("Overrides", "list((&'a str, bool), 'a)"),
        "FeatureGates" => ("Gates", "list((&'a str, &'a str), 'a)"),
        _ => return None,
    })
}

fn by_schema(schema: &str) -> Option<(&'static str, &'static str)> {
    const WHOLE: &[(&str, &str, &str)] = &[
        ("Integer", "Integer(i64::MIN, i64::MAX)", "one(u32)"),
        ("Seconds (floating point)", "Seconds", "one(Duration)"),
        ("Milliseconds (floating point)", "Milliseconds", "millis(Duration)"),
        ("IPv4 address", "Ipv4", "one(IpAddr)"),
        ("IPv6 address", "Ipv6", "one(IpAddr)"),
        ("Regular expression", "Pattern", "one(Pattern)"),
    ];
    const PART: &[(&str, &str, &str)] = &[
        ("Boolean: ", "Boolean", "one(bool)"),
        ("32-bit bitmask", "MarkMask", "one(u32)"),
        ("DSCP code", "Dscp", "one(u8)"),
        ("Path to ", "Text", "one(AbsolutePath)"),
        ("OpenStack region", "Region", "one(Name)"),
        ("list of CIDRs", "Cidrs", "list(Cidr)"),
        ("HTTP endpoints", "Urls", "list(Url)"),
        ("Port range: ", "PortRange", "one(RangeInclusive<u16>)"),
        ("List of port ranges", "PortRanges", "list(RangeInclusive<u16>)"),
        ("ports with optional protocol", "FailsafePorts", "list(FailsafePort)"),
        ("route table indices", "TableRange", "one(RangeInclusive<u32>)"),
        ("route table ranges", "TableRanges", "list(RangeInclusive<u32>)"),
        ("`<key>=<duration>`", "HealthTimeouts", "list((&'a str, Duration), 'a)"),
        ("names/regex patterns", "InterfaceMatches", "list(InterfaceMatch)"),
        ("each matching the regex `^[a-zA-Z0-9:._+-]{1,15}$`", "Interfaces", "list(Interface)"),
        ("matching regex `^[a-zA-Z0-9:._+-]{1,15}$`", "Interface", "one(Interface)"),
        ("matching regex `^[a-zA-Z0-9_-]{1,15}(,[a-zA-Z0-9_-]{1,15})*$`", "Prefixes", "list(Interface)"),
        ("matching regex `^[a-zA-Z0-9:._+-]{1,64}$`", "ListenAddress", "from(ListenAddress)"),
        (r"matching regex `^[^:/]+:\d+$`", "Authority", "one(Endpoint)"),
        (r"matching regex `^([1-9]\d{0,3}/(?:second|minute|hour|day))?$`", "Rate", "one(Rate)"),
    ];
    let whole = WHOLE.iter().find(|(text, ..)| schema == *text);
    whole
        .or_else(|| PART.iter().find(|(text, ..)| schema.contains(text)))
        .map(|&(_, grammar, argument)| (grammar, argument))
}
