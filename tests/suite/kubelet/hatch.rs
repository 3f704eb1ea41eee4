//! Flags and fields that have no setter.

use std::collections::BTreeMap;
use std::process::Command;

use calico_dsl::Error;
use calico_dsl::prelude::*;
use serde_json::json;

use super::reader::{Service, configuration};
use super::{assert_refused, codes, plan};

const REFUSED: &str = "kubelet-refuses-setting";

fn on_1_34(kubelet: Kubelet) -> Result<Plan, Error> {
    plan!("1.34.3", Containerd, Kubelet, kubelet)
}

fn flag(name: &str, value: &str) -> Kubelet {
    Kubelet::default().with_flag(name, value)
}

fn field(name: &str, value: impl serde::Serialize) -> Kubelet {
    Kubelet::default().with_config(name, value)
}

#[test]
fn fields_are_added_and_replace_defaults() {
    let fields = json!({
        "address": "127.0.0.1",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "evictionHard": { "memory.available": "0%" },
        "failSwapOn": false,
        "imageGCHighThresholdPercent": 100,
        "localStorageCapacityIsolation": false,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "shutdownGracePeriod": "1m30s",
        "staticPodPath": "/srv/pods",
    });
    let fields = fields.as_object().unwrap();
    let kubelet = fields.iter().fold(Kubelet::default(), |kubelet, (name, value)| kubelet.with_config(name, value));
    let written = configuration(&on_1_34(kubelet).unwrap());
    fields.iter().for_each(|(name, value)| assert_eq!(written[name], *value, "{name}"));
}

#[test]
fn a_section_is_merged_with_what_setters_put_in_it() {
    let expected = json!({ "webhook": { "enabled": false }, "x509": { "clientCAFile": "/etc/kubernetes/pki/ca.crt" } });
    let whole = field("authentication", json!({ "webhook": { "enabled": false } }));
    for kubelet in [whole, field("authentication.webhook.enabled", false)] {
        assert_eq!(configuration(&on_1_34(kubelet).unwrap())["authentication"], expected);
    }
    let clash = field("authentication", json!({ "x509": { "clientCAFile": "/ca" } }));
    assert_refused(on_1_34(clash), "setting-clash", &["with_client_ca"]);
}

#[test]
fn a_flag_is_passed_however_it_is_spelled() {
    for name in ["root-dir", "--root-dir", "root_dir"] {
        let plan = on_1_34(flag(name, "/srv/a b/$HOME%i\"")).unwrap();
        assert_eq!(Service::of(&plan).flags()["root-dir"], "/srv/a b/$HOME%i\"");
    }
}

#[test]
fn removed_flags_name_what_replaced_them() {
    let cases = [
        ("--network-plugin", "cni", "the role's `Cni`"),
        ("--allow-privileged", "true", "Pod Security"),
        ("--logtostderr", "true", "standard error"),
        ("--container-runtime", "remote", "CRI"),
    ];
    for (name, value, instead) in cases {
        assert_refused(on_1_34(flag(name, value)), REFUSED, &[name, instead]);
    }
}

#[test]
fn settings_go_by_release() {
    assert!(plan!("1.33.4", CriO, Kubelet, flag("register-schedulable", "false")).is_ok());
    assert_refused(on_1_34(flag("register-schedulable", "false")), REFUSED, &["with_taint"]);
    assert!(plan!("1.31.0", CriO, Kubelet, field("failCgroupV1", true)).is_ok());
    assert_refused(plan!("1.30.3", CriO, Kubelet, field("failCgroupV1", true)), REFUSED, &["later release"]);
    assert_refused(plan!("1.11.2", Docker, Kubelet, flag("config-dir", "/a")), REFUSED, &["later release"]);
    assert_refused(plan!("1.11.2", Docker, Kubelet, field("failSwapOn", false)), REFUSED, &["with_flag"]);
}

#[test]
fn an_unknown_name_is_an_error_only_where_all_names_are_known() {
    assert_refused(on_1_34(field("failSwapon", false)), REFUSED, &["did you mean `failSwapOn`"]);
    assert_refused(on_1_34(flag("rootdir", "/a")), REFUSED, &["did you mean `--root-dir`"]);
    let newer = plan!("1.40.0", CriO, Kubelet, flag("next", "1").with_config("nextField", 1));
    assert_eq!(codes(&newer), ["kubelet-unchecked-setting"; 2]);
    let newer = newer.unwrap();
    assert_eq!((&Service::of(&newer).flags()["next"][..], &configuration(&newer)["nextField"]), ("1", &json!(1)));
    assert_refused(plan!("1.40.0", CriO, Kubelet, flag("--v=2", "")), REFUSED, &["--v=2"]);
}

#[test]
fn a_value_has_the_type_of_its_setting() {
    let wrong = [
        field("failSwapOn", "false"),
        field("oomScoreAdj", 0.5),
        field("syncFrequency", 60),
        field("evictionHard", json!({ "nodefs.available": 5 })),
        field("enforceNodeAllocatable", "pods"),
        flag("fail-swap-on", "no"),
        flag("port", "http"),
        Kubelet::default().with_feature_gate("A=true,B", true),
    ];
    let durations = ["", "60", "1d", "s", "1m30", "1..2s", "1 s"].map(|text| field("syncFrequency", text));
    wrong.into_iter().chain(durations).for_each(|kubelet| assert_refused(on_1_34(kubelet), "kubelet-bad-value", &[]));
    for text in ["0", "1.5h", "2h45m", "300ms", "-1s"] {
        assert!(on_1_34(field("syncFrequency", text)).is_ok(), "{text}");
    }
    assert_refused(on_1_34(field("logging", BTreeMap::from([((1, 2), 3)]))), "inexpressible-value", &[]);
}

#[test]
fn what_the_kubelets_validation_refuses_is_an_error() {
    let cases = [
        (field("port", 65536), "`port`"),
        (flag("oom-score-adj", "-1001"), "`oomScoreAdj`"),
        (field("imageGCHighThresholdPercent", 80), "`imageGCLowThresholdPercent`"),
        (field("cgroupsPerQOS", false), "`enforceNodeAllocatable`"),
        (flag("cgroups-per-qos", "False").with_config("enforceNodeAllocatable", ["pods"]), "`enforceNodeAllocatable`"),
    ];
    cases.into_iter().for_each(|(kubelet, word)| assert_refused(on_1_34(kubelet), "kubelet-bad-value", &[word]));
    assert!(on_1_34(field("imageGCHighThresholdPercent", 80).with_flag("image-gc-low-threshold", 70)).is_ok());
    assert!(plan!("1.11.2", Docker, Kubelet, flag("cgroups-per-qos", "false")).is_ok());
}

#[test]
fn a_gate_that_the_release_cannot_switch_is_refused() {
    let gate = |name: &str| Kubelet::default().with_feature_gate(name, false);
    assert!(codes(&plan!("1.33.4", CriO, Kubelet, gate("NodeSwap"))).is_empty());
    assert!(codes(&on_1_34(gate("KubeletInUserNamespace"))).is_empty());
    for name in ["NodeSwap", "MemoryQos"] {
        assert_eq!(codes(&on_1_34(gate(name))), ["kubelet-unknown-gate"]);
    }
    // A stable feature's gate stays for a while, locked on.
    assert_eq!(codes(&on_1_34(Kubelet::default().with_feature_gate("NodeSwap", true))), ["kubelet-unlisted-gate"]);
    assert_eq!(codes(&on_1_34(Kubelet::default().with_feature_gate("IPv6DualStack", true))), ["kubelet-unknown-gate"]);
}

#[test]
fn nothing_is_stated_twice() {
    let cases = [
        (flag("hostname-override", "other"), "`Host`"),
        (flag("max-pods", "5"), "with_max_pods"),
        (field("clusterDNS", ["10.0.0.1"]), "ClusterDns"),
        (field("containerRuntimeEndpoint", "unix:///a"), "runtime"),
        (field("port", 1).with_config("port", 2), "`port`"),
        (field("failSwapOn", false).with_flag("fail-swap-on", true), "fail-swap-on"),
    ];
    cases.into_iter().for_each(|(kubelet, owner)| assert_refused(on_1_34(kubelet), "setting-clash", &[owner]));
}

/// The program is only asked for its help.
#[test]
#[ignore = "needs a real kubelet 1.34, named by CALICO_DSL_KUBELET"]
fn the_flags_are_those_of_a_real_kubelet() {
    let program = std::env::var_os("CALICO_DSL_KUBELET").expect("CALICO_DSL_KUBELET names a kubelet");
    let text = String::from_utf8(Command::new(program).arg("--help").output().unwrap().stdout).unwrap();
    let starts = text.lines().filter_map(|line| line.trim_start().trim_start_matches("-v, ").strip_prefix("--"));
    let real: Vec<_> = starts.filter_map(|line| line.split(' ').next()).filter(|name| *name != "version").collect();
    assert!(real.len() > 100, "{text}");
    let table = include_str!("../../../calico-dsl/src/kubelet/options/flags.rs");
    let ours = table.split("entry(\"").skip(1).filter_map(|rest| rest.split('"').next());
    for name in ours.chain(real.iter().copied()) {
        assert_eq!(!codes(&on_1_34(flag(name, "1"))).contains(&REFUSED), real.contains(&name), "--{name}");
    }
}
