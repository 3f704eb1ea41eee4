//! Where our objects differ from upstream's on purpose.

/// Each reason, with the differences that it covers as `release/file path: theirs -> ours`, where `*` is any text.
pub const KNOWN: &[(&str, &[&str])] = &[
    (
        "Upstream takes the first address that it finds. The plan knows which one is meant.",
        &["*/env/IP_AUTODETECTION_METHOD: absent -> \"can-reach=*"],
    ),
    (
        "The index names the release's CRD file and its checksum; we do not embed it.",
        &["* CustomResourceDefinition/*: yes -> absent"],
    ),
    (
        "No key passes through us: the roll-out makes the etcd Secret from the declared files.",
        &["*/calico-etcd.yaml Secret/calico-etcd-secrets: yes -> absent"],
    ),
    (
        "Pools are resources, since calico-node reads its pool variables only while the cluster has no pool.",
        &[
            "* IPPool/pool-192-168-0-0-16: absent -> yes",
            r#"*/calico-node/env/NO_DEFAULT_POOLS: absent -> "true""#,
            "*/calico-node/env/CALICO_IPV6POOL_VXLAN: * -> absent",
        ],
    ),
    (
        "`ipipEnabled` is stated from the pools, so that a value left by an earlier installation cannot contradict them.",
        &["* FelixConfiguration/default: absent -> yes"],
    ),
    (
        "An MTU of 0 and none at all both mean that Felix detects it.",
        &[r#"*/calico-node/env/FELIX_*MTU: "0" -> absent"#, "*/installs/plugins/0/mtu: 0 -> absent"],
    ),
    (
        "We state what upstream leaves to a default or to the search path.",
        &[
            r#"*/calico-etcd.yaml */env/DATASTORE_TYPE: absent -> "etcdv3""#,
            r#"*/calico-etcd.yaml */installs/plugins/0/datastore_type: absent -> "etcdv3""#,
            r#"*/calico-node/env/CALICO_STARTUP_LOGLEVEL: absent -> "INFO""#,
            r#"*/initContainers/*/command: ["calico-node","-init","-best-effort"] -> ["/bin/calico-node","-init","-best-effort"]"#,
        ],
    ),
    (
        "On etcd too, Calico's node is named after the Kubernetes Node, not the host name, so that resources can name it.",
        &[
            r#"*/calico-etcd.yaml */calico-node/env/NODENAME: absent -> "<spec.nodeName>""#,
            r#"*/calico-etcd.yaml */installs/plugins/0/nodename: absent -> "<spec.nodeName>""#,
        ],
    ),
    (
        "A patch release does not change the CNI version, since 1.0.0 replaces every pod and needs a newer runtime.",
        &[r#"v3.31.7/*/installs/cniVersion: "1.0.0" -> "0.3.1""#],
    ),
    (
        "A hash of the CNI template makes a change to it restart the pods.",
        &["* DaemonSet/calico-node/spec/template/metadata/annotations/checksum/cni-config: absent -> *"],
    ),
    (
        "The kubelet creates a missing directory where upstream leaves that to the runtime; the kernel's own are not checked.",
        &[
            r#"*/volume/hostPath/type: absent -> "DirectoryOrCreate""#,
            r#"*/[/sys/fs/bpf]/volume/hostPath/type: "Directory" -> absent"#,
        ],
    ),
    (
        "A lone Typha goes only once its successor is ready, where a node is free for that.",
        &["* Deployment/calico-typha/spec/strategy/rollingUpdate/maxUnavailable: 1 -> 0"],
    ),
    (
        "On etcd too the controller watches the definitions, and without the right it logs an error for ever.",
        &["*/calico-etcd.yaml *calico-kube-controllers*customresourcedefinitions*: absent -> *"],
    ),
    (
        "Secrets are readable by the pod's group, and the controller, which is not root, has one.",
        &[
            "*/calico-etcd.yaml DaemonSet/*/secret/defaultMode: 256 -> 288",
            "*/calico-etcd.yaml Deployment/calico-kube-controllers/*/securityContext/fsGroup: absent -> 999",
        ],
    ),
    (
        "The manifests at the tag v3.24.6 name the images of the release before.",
        &[r#"v3.24.6/*/image: "*:v3.24.5" -> "*:v3.24.6""#],
    ),
    (
        "Nodes are not ready until Felix has found Typha, so Typha tolerates every taint, as upstream's does from 3.26.2.",
        &["v3.2*/calico-typha.yaml Deployment/calico-typha/*/tolerations/effect=*,operator=Exists: absent -> yes"],
    ),
    (
        "`/sys/kernel/security` is not mounted: the pod cannot start on a kernel without it, and 3.32.4 drops the mount.",
        &["v3.31.7/*/volumeMounts/[/sys/kernel/security]/*: * -> absent"],
    ),
];
