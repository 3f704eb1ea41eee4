//! JSON, YAML and CNI files.

use std::collections::{BTreeMap, HashMap};

use calico_dsl::format::Data;
use calico_dsl::format::cni::{CniVersion, NetworkConfig, Plugin};
use calico_dsl::name;
use serde_json::{Value, json};

/// Words that some YAML reader takes for a boolean, a number, a date or syntax.
const WORDS: &str = "no No NO on On off OFF yes Yes y Y n N true True false null Null ~ 0123 0o17 0x1F 0X1F 0b101 -0b1 089 \
    1e3 1E3 1e+3 1.0 1. .5 +1 -1 1_000 1_0.5 0x_1 1__0 1_ 0_7 12:30 190:20:30 1:2:3:4:5:6:7:8 fd00::1 ::1 \
    2001:db8:: 10.0.0.1 10.0.0.0/16 .inf -.Inf .nan .NaN 2001-01-01 2001-12-14T21:59:43Z << = - ? * & ! % @ \
    ` # [a] {a} a#b 64512 65000.1 3.10 256M 100m --- ... 99999999999999999999 12e03456";

/// Of those, the ones that every reader takes for text when they stand bare.
const SAFE_BARE: [&str; 7] = ["fd00::1", "::1", "10.0.0.1", "10.0.0.0/16", "a#b", "256M", "100m"];

/// Text whose spaces, line ends or special characters a writer can lose.
const TEXTS: &[&str] = &[
    "",
    " a",
    "a ",
    "a: b",
    "a #b",
    "- a",
    "a\nb",
    "a\n",
    "a\n\n",
    " a\nb",
    "\n",
    "a\tb",
    "a\r\nb",
    "a\u{85}b",
    "a\u{2028}b",
    "\u{feff}a",
    "a\u{7f}",
    "\u{e9}",
    "has(a) && b == 'c'",
    "!has(a)",
    "a \nb",
    "\ta\nb",
];

#[test]
fn every_string_survives_yaml_as_a_string() {
    let long = ["x ".repeat(70) + "y", "a  b ".repeat(30) + "c"];
    for text in WORDS.split(' ').chain(TEXTS.iter().copied()).chain(long.iter().map(String::as_str)) {
        let data = json!({ "value": text, "list": [text], text: 1 });
        let yaml = Data::new(&data).unwrap().to_yaml().unwrap();
        assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), data, "{yaml}");
    }
}

/// Our own reader follows YAML 1.2, and kubectl's 1.1, so reading back is not enough.
#[test]
fn what_an_older_reader_would_misread_is_quoted() {
    for word in WORDS.split(' ').filter(|word| !SAFE_BARE.contains(word)) {
        let yaml = Data::new(json!({ "k": word })).unwrap().to_yaml().unwrap();
        assert!(yaml.starts_with("k: \"") || yaml.starts_with("k: '"), "{yaml}");
    }
}

#[test]
fn the_order_of_a_map_does_not_reach_the_output() {
    let pairs = || (0..50).map(|number| (format!("k{number}"), number));
    assert_eq!(
        Data::new(pairs().collect::<HashMap<_, _>>()).unwrap(),
        Data::new(pairs().collect::<BTreeMap<_, _>>()).unwrap()
    );
}

#[test]
fn a_chain_is_a_list_and_one_plugin_is_not() {
    let plugin = Plugin::new(name!("ptp"), json!({ "mtu": 1400 })).unwrap();
    let single = NetworkConfig::new(name!("net"), CniVersion::V0_3_1, plugin.clone());
    let read = |config: &NetworkConfig| {
        (config.extension(), serde_json::from_str::<Value>(&config.render().unwrap()).unwrap())
    };
    assert_eq!(read(&single), ("conf", json!({ "name": "net", "cniVersion": "0.3.1", "type": "ptp", "mtu": 1400 })));
    let plugins =
        json!([{ "type": "ptp", "mtu": 1400 }, { "type": "bandwidth", "capabilities": { "bandwidth": true } }]);
    assert_eq!(
        read(&single.with_plugin(Plugin::bandwidth())),
        ("conflist", json!({ "name": "net", "cniVersion": "0.3.1", "plugins": plugins }))
    );

    let code = |config: NetworkConfig| config.render().unwrap_err().diagnostics()[0].code();
    assert_eq!(
        code(NetworkConfig::new(name!("net"), CniVersion::V0_2_0, plugin).with_plugin(Plugin::portmap())),
        "cni-version"
    );
    assert_eq!(code(NetworkConfig::new(name!("net"), CniVersion::V0_3_1, Plugin::portmap())), "inexpressible-value");
    assert_eq!(Plugin::new(name!("ptp"), json!({ "Type": "x" })).unwrap_err().diagnostics()[0].code(), "setting-clash");
}
