//! The settings of the CNI plugin that the DaemonSet installs.

use std::time::Duration;

use quote::quote;
use serde_json::Value;

use super::workloads::log_level;
use crate::calico::{CniLogFile, SelfHosted};
use crate::format::FieldPath;
use crate::format::cni::{CniVersion, Plugin};
use crate::import::code::{Code, Literal, set};
use crate::path;
use crate::state::found::parsed;
use crate::state::keyed::{entries, items, text};
use crate::state::withheld::HIDDEN;
use crate::value::{AbsolutePath, Name};

const VERSIONS: [CniVersion; 5] =
    [CniVersion::V0_3_0, CniVersion::V0_3_1, CniVersion::V0_4_0, CniVersion::V1_0_0, CniVersion::V1_1_0];

/// `live` and `base` are the keyed networks of the dump and of the release's defaults.
pub(super) fn with_network(mut calico: Code<SelfHosted>, live: &Value, base: &Value) -> Code<SelfHosted> {
    let changed = |key: &str| Some(&live[key]).filter(|value| **value != base[key]);
    let version = changed("cniVersion").and_then(|it| VERSIONS.into_iter().find(|known| *it == known.to_string()));
    let own = &live["plugins"]["calico"];
    set!(calico.with_network_name <- changed("name").and_then(parsed::<Name>));
    set!(calico.with_cni_version <- version);
    set!(calico.with_cni_log_level <- log_level(text(&own["log_level"])));
    set!(calico.with_ip_forwarding(true) if own["container_settings"]["allow_ip_forwarding"] == true);
    set!(calico.with_policy_wait <- own["policy_setup_timeout_seconds"].as_u64().filter(|it| *it > 0).map(Duration::from_secs));
    let log = |network: &Value| {
        Vec::from_iter(
            entries(&network["plugins"]["calico"])
                .filter(|(key, _)| key.starts_with("log_file_"))
                .map(|(_, it)| it.clone()),
        )
    };
    set!(calico.with_cni_log_file(log_file(own)) if log(live) != log(base));
    set!(calico.with_cni_keys <- other_keys(own, &base["plugins"]["calico"]));

    // The built-in entries come first, in this order. Any other is one of the user's own.
    let mut chain = items(&live["chain"]).iter().map(text).skip(1).peekable();
    let is_plain =
        |program: &str| entries(&live["plugins"][program]).all(|(key, _)| ["capabilities", "type"].contains(&key));
    let [has_portmap, has_bandwidth] =
        ["portmap", "bandwidth"].map(|program| chain.next_if(|next| *next == program && is_plain(program)).is_some());
    set!(calico.with_portmap(has_portmap) if has_portmap == base["plugins"]["portmap"].is_null());
    set!(calico.with_bandwidth(has_bandwidth) if has_bandwidth == base["plugins"]["bandwidth"].is_null());
    set!(calico.with_plugin <- chain.filter_map(|program| plugin(program, &live["plugins"][program])));
    calico
}

/// The keys of Calico's entry that neither the plan nor a setter gives it.
fn other_keys(live: &Value, base: &Value) -> Option<Value> {
    let mut keys = Value::Null;
    for (path, value) in FieldPath::leaves(live) {
        let has_setter = match path.keys()[..] {
            ["mtu" | "policy_setup_timeout_seconds"] | ["container_settings", "allow_ip_forwarding"] => true,
            [key] => key.starts_with("log_file_"),
            _ => false,
        };
        if !has_setter && path.get(base).is_null() && !value.to_string().contains(HIDDEN) {
            path.put(&mut keys, value.clone());
        }
    }
    keys.is_object().then_some(keys)
}

/// The directories on the hosts, from the mounts of the installer's container.
pub(super) fn with_directories(mut calico: Code<SelfHosted>, installer: &Value) -> Code<SelfHosted> {
    let other_than = |usual: AbsolutePath| {
        parsed::<AbsolutePath>(&installer["volumeMounts"][format!("/host{usual}")]["hostPath"]["path"])
            .filter(|it| *it != usual)
    };
    set!(calico.with_cni_config_directory <- other_than(path!("/etc/cni/net.d")));
    set!(calico.with_cni_binary_directory <- other_than(path!("/opt/cni/bin")));
    calico
}

fn log_file(plugin: &Value) -> Code<Option<CniLogFile>> {
    let Some(path) = parsed::<AbsolutePath>(&plugin["log_file_path"]) else {
        return Code { value: None, tokens: quote!(None) };
    };
    let mut file = crate::import::code::call!(CniLogFile::new(path));
    set!(file.with_max_megabytes <- parsed::<u16>(&plugin["log_file_max_size"]));
    set!(file.with_max_days <- parsed::<u16>(&plugin["log_file_max_age"]));
    set!(file.with_max_files <- parsed::<u16>(&plugin["log_file_max_count"]));
    Code { value: Some(file.value), tokens: file.tokens }
}

fn plugin(program: &str, entry: &Value) -> Option<Code<Plugin>> {
    let settings: Value =
        entries(entry).filter(|(key, _)| *key != "type").map(|(key, value)| (key, value.clone())).collect();
    let program =
        program.parse::<Name>().ok().filter(|_| program != "calico" && !settings.to_string().contains(HIDDEN))?;
    let (name, keys) = (program.tokens(), settings.tokens());
    Some(Code { value: Plugin::new(program, settings).ok()?, tokens: quote!(Plugin::new(#name, #keys)?) })
}
