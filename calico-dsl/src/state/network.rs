//! The CNI file that calico-node's DaemonSet installs, as it follows from the template in `calico-config`.

use serde_json::Value;

/// The key of the template in `calico-config`.
pub(crate) const TEMPLATE: &str = "cni_network_config";

/// The installer's placeholders that a variable of that name fills, and its defaults (`cni-plugin/pkg/install/install.go`).
pub(crate) const PLACEHOLDERS: [(&str, &str); 9] = [
    ("CNI_MTU", "1500"),
    ("DATASTORE_TYPE", "kubernetes"),
    ("ETCD_DISCOVERY_SRV", ""),
    ("ETCD_ENDPOINTS", ""),
    ("LOG_FILE_MAX_AGE", "30"),
    ("LOG_FILE_MAX_COUNT", "10"),
    ("LOG_FILE_MAX_SIZE", "100"),
    ("LOG_FILE_PATH", "/var/log/calico/cni/cni.log"),
    ("LOG_LEVEL", "info"),
];

/// The template with all filled in that is the same on every node. `installer` and `node` are the variables of the
/// containers `install-cni` and `calico-node`.
pub(super) fn filled(template: &str, installer: &Value, node: &Value) -> Option<Value> {
    let mut text = template.to_owned();
    for (variable, default) in PLACEHOLDERS {
        let value = installer[variable].as_str().filter(|value| !value.is_empty());
        text = text.replace(&format!("__{variable}__"), value.unwrap_or(default));
    }
    // The installer copies these out of the Secret from which calico-node reads them.
    let directory = installer["CNI_NET_DIR"].as_str().unwrap_or("/etc/cni/net.d");
    for (variable, file) in
        [("ETCD_CA_CERT_FILE", "etcd-ca"), ("ETCD_CERT_FILE", "etcd-cert"), ("ETCD_KEY_FILE", "etcd-key")]
    {
        let path =
            node[variable].as_str().filter(|path| !path.is_empty()).map(|_| format!("{directory}/calico-tls/{file}"));
        text = text.replace(&format!("__{variable}__"), &path.unwrap_or_default());
    }
    serde_json::from_str(&text).ok().filter(Value::is_object)
}
