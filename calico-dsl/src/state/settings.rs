//! The names under which Calico's programs, and those beside them, take values that are no credentials.

use std::net::SocketAddr;

use crate::calico::felix::Parameter;
use crate::value::Variable;

/// Of calico-node, the CNI installer, kube-controllers, the operator, the datastore's client and Go's runtime.
const VARIABLES: &str = "AS AUTODETECT_POLL_INTERVAL AUTO_HOST_ENDPOINTS CALICO_API_GROUP CALICO_CNI_SERVICE_ACCOUNT \
    CALICO_IPV4POOL_CIDR CALICO_IPV4POOL_IPIP CALICO_IPV4POOL_NAME CALICO_IPV4POOL_NODE_SELECTOR CALICO_IPV4POOL_VXLAN \
    CALICO_IPV6POOL_CIDR CALICO_IPV6POOL_NAME CALICO_IPV6POOL_NODE_SELECTOR CALICO_IPV6POOL_VXLAN CALICO_K8S_NODE_REF \
    CALICO_NETWORKING_BACKEND CALICO_NODENAME_FILE CALICO_ROUTER_ID CALICO_SHUTDOWN_TIMESTAMP_FILE CALICO_STARTUP_LOGLEVEL \
    CLUSTER_TYPE CNI_CONF_NAME CNI_NETWORK_CONFIG_FILE CNI_NET_DIR COMPACTION_PERIOD DATASTORE_TYPE ENABLED_CONTROLLERS \
    ETCD_CA_CERT_FILE ETCD_CERT_FILE ETCD_DISCOVERY_SRV ETCD_ENDPOINTS ETCD_KEY_FILE GODEBUG GOMEMLIMIT HTTPS_PROXY \
    HTTP_PROXY IP IP6 IP6_AUTODETECTION_METHOD IP_AUTODETECTION_METHOD K8S_API K8S_API_ENDPOINT K8S_CA_FILE K8S_CERT_FILE \
    K8S_KEY_FILE KUBECONFIG KUBERNETES_NODE_NAME KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT LOG_FILE_PATH LOG_LEVEL \
    NODENAME NO_PROXY OPERATOR_NAME POD_NAME TIGERA_OPERATOR_INIT_IMAGE_VERSION WATCH_NAMESPACE RECONCILER_PERIOD SKIP_CNI_BINARIES TLS_ASSETS_DIR TZ";

/// Typha's parameters that take text (`typha/pkg/config/config_params.go`).
const OF_TYPHA: &str = "CAFILE CLIENTCN CLIENTURISAN CONNECTIONREBALANCINGMODE DATASTORETYPE DEBUGHOST DEBUGMEMORYPROFILEPATH \
    ETCDADDR ETCDCAFILE ETCDCERTFILE ETCDENDPOINTS ETCDKEYFILE ETCDSCHEME HEALTHHOST K8SNAMESPACE K8SPORTNAME K8SSERVICENAME \
    LOGFILEPATH LOGSEVERITYFILE LOGSEVERITYSCREEN LOGSEVERITYSYS PROMETHEUSMETRICSCAFILE PROMETHEUSMETRICSCERTFILE \
    PROMETHEUSMETRICSCLIENTAUTH PROMETHEUSMETRICSHOST PROMETHEUSMETRICSKEYFILE SERVERCERTFILE SERVERHOST SERVERKEYFILE";

/// Of `calico-config`, and of a CNI file (`cni-plugin/pkg/types/types.go`).
const KEYS: &str = "calico_api_group calico_backend chain cluster_type cniVersion dataDir datastore_type dst endpoint_status_dir \
    etcd_authority etcd_ca_cert_file etcd_cert_file etcd_discovery_srv etcd_endpoints etcd_key_file etcd_scheme gateway gw \
    hostname ipam_lock_file ipv4_pools ipv6_pools k8s_api_root k8s_certificate_authority k8s_client_certificate kubeconfig \
    log_file_path log_level mode name node_name nodename nodename_file rangeEnd rangeStart readiness_gates subnet type \
    typha_service_name";

/// The plugins of containernetworking/plugins that are chained, of which none takes a credential.
const STANDARD_PLUGINS: &str = "bandwidth firewall portmap sbr tuning vrf";

/// How the annotations begin that Kubernetes, Calico, Helm and Prometheus define.
const ANNOTATIONS: &str = "calico-dsl/ checksum/ cluster-autoscaler.kubernetes.io/ cni.projectcalico.org/ \
    container.apparmor.security.beta.kubernetes.io/ deployment.kubernetes.io/ deprecated.daemonset.template.generation \
    hash.operator.tigera.io/ kubectl.kubernetes.io/default-container kubectl.kubernetes.io/restartedAt kubeadm.alpha.kubernetes.io/ \
    meta.helm.sh/ node.alpha.kubernetes.io/ projectcalico.org/ prometheus.io/ rbac.authorization.kubernetes.io/ \
    scheduler.alpha.kubernetes.io/ seccomp.security.alpha.kubernetes.io/ volumes.kubernetes.io/";

/// The words of the commands of Calico's pods, beside paths and long flags.
const WORDS: &str = "--type=liveness --type=readiness -best-effort -bird-live -bird-ready -bird6-live -bird6-ready -felix-live \
    -felix-ready -init -shutdown -skip-cgroup -upgrade bash calico calico-node cni component health init install \
    kube-controllers node operator sh shutdown typha";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub(super) fn is_variable(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    lists(VARIABLES, &upper)
        || upper.strip_prefix("TYPHA_").is_some_and(|parameter| lists(OF_TYPHA, parameter))
        || name.parse::<Variable>().is_ok_and(|it| Parameter::of_variable(&it).is_some())
}

/// Elsewhere Calico takes the key of etcd itself under one of these names, and in its manifests the path.
pub(super) fn is_key(key: &str, text: &str) -> bool {
    lists(KEYS, key) || (lists("etcd_ca etcd_cert etcd_key", key) && is_path(text))
}

pub(super) fn is_standard_plugin(program: &str) -> bool {
    lists(STANDARD_PLUGINS, program)
}

pub(super) fn is_annotation(key: &str) -> bool {
    ANNOTATIONS.split(' ').any(|start| key.starts_with(start))
}

/// Whether it is a switch, a small number or nothing, under whichever name.
pub(super) fn is_trivial(text: &str) -> bool {
    text.is_empty() || text.parse::<u16>().is_ok() || ["true", "false"].iter().any(|it| text.eq_ignore_ascii_case(it))
}

fn is_path(text: &str) -> bool {
    let top = text.strip_prefix('/').and_then(|rest| rest.split('/').next()).unwrap_or_default();
    lists("bin calico-secrets code dev etc host install-cni.sh lib opt proc run sbin sys tmp usr var", top)
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
}

/// Whether it is a word of a command that holds no value, or only a trivial one, a socket, a path or a variable's name.
pub(super) fn is_word(word: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || ".-".contains(c));
    let is_flag =
        |word: &str| word.strip_prefix("--").is_some_and(is_name) || (word.len() == 2 && word.starts_with('-'));
    let is_reference =
        |text: &str| text.strip_prefix("$(").and_then(|it| it.strip_suffix(')')?.parse::<Variable>().ok()).is_some();
    let value = word
        .split_once('=')
        .filter(|(flag, _)| flag.strip_prefix('-').is_some_and(is_name))
        .map_or(word, |(_, value)| value);
    let is_socket = value.parse::<SocketAddr>().is_ok() || value.strip_prefix(':').is_some_and(is_trivial);
    lists(WORDS, word) || is_flag(word) || is_trivial(value) || is_socket || is_path(value) || is_reference(value)
}
