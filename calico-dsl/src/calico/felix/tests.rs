//! The two forms of each value, and raw variables. Expected values follow Felix's parsers and the CRD.

use std::time::Duration;

use serde_json::{Value, json};

use super::check::check_variable;
use super::choices::{IptablesBackend, RedirectToPeer};
use super::parameter::{NONE, Parameter, Route};
use super::settings::{self, Felix};
use super::values::{ConntrackTimer, FailsafePort};
use crate::cidr;
use crate::value::Version;

fn variable(name: &str, value: &str, minor: u16) -> Result<(), (&'static str, String)> {
    check_variable(&name.parse().unwrap(), Some(value), Version::new(3, minor, 0))
        .map_err(|error| (error.diagnostics()[0].code(), error.diagnostics()[0].detail().to_owned()))
}

#[test]
fn every_setter_writes_text_that_its_parameter_takes() {
    let samples = settings::samples();
    for (own, parameter) in Parameter::ALL.iter().map(|parameter| (*parameter, parameter.row())) {
        let settings = samples.iter().flat_map(Felix::settings).filter(|setting| setting.parameter == own);
        let name = format!("FELIX_{}", parameter.name);
        let mut taken = settings.filter(|setting| {
            check_variable(&name.parse().unwrap(), Some(&setting.text), parameter.releases.first()).is_ok()
        });
        assert!(
            taken
                .any(|setting| setting.text != NONE
                    && setting.in_resource.is_some() == (parameter.route == Route::Resource)),
            "{name}"
        );
    }
}

#[test]
fn the_two_forms_differ_where_upstream_differs() {
    let (new, second) = (Felix::new, Duration::from_secs(1));
    let dns = FailsafePort::udp(53).with_net(cidr!("fd00::/8"));
    let timers = [(ConntrackTimer::Udp, Some(second)), (ConntrackTimer::TcpFinsSeen, None)];
    let cases = [
        (new().with_reporting_interval(second * 180), "180", json!({ "reportingInterval": "180s" })),
        (new().with_iptables_lock_probe_interval(second / 40), "25", json!({ "iptablesLockProbeInterval": "25ms" })),
        (new().with_netlink_timeout(second * 11 / 10), "1.1", json!({ "netlinkTimeout": "1100ms" })),
        (new().with_ip_in_ip_enabled(true), "true", json!({ "ipipEnabled": true })),
        (new().with_iptables_backend(IptablesBackend::Nft), "nft", json!({ "iptablesBackend": "NFT" })),
        (new().with_route_table_ranges([1..=9]), "1-9", json!({ "routeTableRanges": [{ "min": 1, "max": 9 }] })),
        (new().with_nat_port_range(1..=9), "1:9", json!({ "natPortRange": "1:9" })),
        (
            new().with_failsafe_outbound_host_ports([dns]),
            "udp:[fd00::/8]:53",
            json!({ "failsafeOutboundHostPorts": [{ "protocol": "UDP", "port": 53, "net": "fd00::/8" }] }),
        ),
        (
            new().with_bpf_conntrack_timeouts(timers),
            "UDPTimeout=1s,TCPFinsSeen=Auto",
            json!({ "bpfConntrackTimeouts": { "udpTimeout": "1s", "tcpFinsSeen": "Auto" } }),
        ),
        (new().with_failsafe_inbound_host_ports([]), "none", json!({ "failsafeInboundHostPorts": [] })),
        // No resource can say these.
        (new().with_netlink_timeout(second / 400), "0.0025", json!({})),
        (new().with_bpf_force_track_packets_from_ifaces([]), "none", json!({})),
        (new().with_log_severity_sys(None), "none", json!({})),
        (new().with_typha_read_timeout(second), "1", json!({})),
        (new().with_iptables_mark_mask(0xffff_0000), "4294901760", json!({})),
        (new().with_bpf_redirect_to_peer(RedirectToPeer::L2Only), "L2Only", json!({})),
        (new().with_log_prefix("a.b"), "a.b", json!({})),
    ];
    for (felix, text, resource) in cases {
        let setting = felix.settings()[0].clone();
        let field = setting.in_resource.map(|value| (setting.parameter.row().field, value));
        assert_eq!((setting.text.as_str(), field.into_iter().collect::<Value>()), (text, resource));
    }
}

#[test]
fn the_last_call_wins_and_order_does_not_matter() {
    let twice = Felix::new().with_vxlan_port(1).with_health_port(2).with_vxlan_port(3);
    assert_eq!(twice, Felix::new().with_health_port(2).with_vxlan_port(3));
}

#[test]
fn a_misspelt_variable_gets_the_nearest_name() {
    for (name, meant) in [
        ("FELIX_FAILSAFEOUTBOUNDHOSTPORT", "(FailsafeOutboundHostPorts)"),
        ("felix_log_severity_screen", "`FELIX_LOGSEVERITYSCREEN`"),
        ("FELIX_WIREGUARDKEEPALIVE", "(WireguardPersistentKeepAlive)"),
    ] {
        let (code, detail) = variable(name, "80", 32).unwrap_err();
        assert!(code == "felix-unknown-parameter" && detail.contains(meant), "{detail}");
    }
    assert_eq!(variable("FELIX_ZZZ", "1", 32).unwrap_err().1, "`FELIX_ZZZ`");
}

#[test]
fn a_bad_choice_lists_those_of_the_release() {
    let (code, detail) = variable("FELIX_IPTABLESBACKEND", "Iptables", 32).unwrap_err();
    assert!(code == "felix-bad-value" && detail.ends_with("one of `Auto`, `Legacy`, `NFT`"), "{detail}");
    let (code, detail) = variable("FELIX_NFTABLESMODE", "auto", 31).unwrap_err();
    assert!(code == "felix-not-in-release" && detail.ends_with("one of `Disabled`, `Enabled`"), "{detail}");
}

#[test]
fn variables_are_read_as_felix_reads_them() {
    let cases: [(&str, &[&str], &[&str]); 12] = [
        ("BPFENABLED", &["Y", "0", "", "None"], &["on", "Enabled", " true"]),
        ("HEALTHPORT", &["0x50", "+80", "9_099", "0"], &["65536", "-1", "08", "0x", "--1", "80.0"]),
        ("IPTABLESMARKMASK", &["0xff000000"], &["0x100", "0x1ffffffff", "none"]),
        ("ROUTEREFRESHINTERVAL", &["90", "0.5", "1e2"], &["90s", "inf", "NaN"]),
        ("FAILSAFEINBOUNDHOSTPORTS", &["22, TCP:10.0.0.1:80,", "udp:[::/0]:53"], &["sctp:9", "tcp:::/0:53", "ssh"]),
        ("KUBENODEPORTRANGES", &["80,30000:32767"], &["30000-32767", "9:1", "http", "80, 81"]),
        ("ROUTETABLERANGES", &["1-250 1000-2000", "1-65535"], &["0-9", "9-1", "1-65536", "7"]),
        ("INTERFACEEXCLUDE", &["kube-ipvs0,/^veth.*/"], &["veth*", "/(/", "eth0.1"]),
        ("HEALTHTIMEOUTOVERRIDES", &["A=1m30s, B=0,"], &["A=30", "A=s", "A=1d", "a-b=1s"]),
        ("BPFCONNTRACKTIMEOUTS", &["TCPFinsSeen=Auto"], &["TcpFinsSeen=1s"]),
        ("ISTIODSCPMARK", &["63", "af41"], &["64", "CS7"]),
        ("MTUIFACEPATTERN", &["(?i)^e[]n[:digit:]]+?", r"\Q(\E"], &["*eth", "(eth", "eth)", "[a", "(?!lo)", r"(a)\1"]),
    ];
    for (name, good, bad) in cases {
        let code = |value| variable(&format!("FELIX_{name}"), value, 32).map_err(|(code, _)| code);
        good.iter().for_each(|value| assert_eq!(code(value), Ok(()), "{name}={value}"));
        bad.iter().for_each(|value| assert_eq!(code(value), Err("felix-bad-value"), "{name}={value}"));
    }
}

#[test]
fn what_no_list_covers_passes() {
    for (name, minor) in [
        ("FELIX_NEW", 3),
        ("FELIX_NEW", 33),
        ("FELIX_BPFENABLED", 99),
        ("HTTP_PROXY", 32),
        ("FELIX_EARLYLOGSEVERITYSCREEN", 32),
    ] {
        assert_eq!(variable(name, "x", minor), Ok(()));
    }
}
