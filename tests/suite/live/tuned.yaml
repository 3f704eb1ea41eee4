# A cluster in the manner of Kubespray's, tuned by hand: its workloads, then its Nodes and Calico's own objects.
apiVersion: v1
kind: ConfigMap
metadata: {name: calico-config, namespace: kube-system}
data:
  calico_backend: bird
  cluster_type: kubespray,bgp
  veth_mtu: "1440"
  cni_network_config: |-
    {
      "name": "cni0",
      "cniVersion": "0.3.1",
      "plugins": [
        {
          "type": "calico",
          "datastore_type": "kubernetes",
          "nodename": "__KUBERNETES_NODE_NAME__",
          "log_level": "info",
          "mtu": __CNI_MTU__,
          "ipam": {"type": "calico-ipam", "assign_ipv4": "true"},
          "container_settings": {"allow_ip_forwarding": true},
          "policy": {"type": "k8s"},
          "kubernetes": {"kubeconfig": "__KUBECONFIG_FILEPATH__"}
        },
        {"type": "portmap", "capabilities": {"portMappings": true}},
        {"type": "bandwidth", "capabilities": {"bandwidth": true}},
        {"type": "tuning", "sysctl": {"net.core.somaxconn": "512"}}
      ]
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels: {k8s-app: calico-node}
  name: calico-node
  namespace: kube-system
spec:
  minReadySeconds: 5
  revisionHistoryLimit: 10
  selector:
    matchLabels: {k8s-app: calico-node}
  template:
    metadata:
      annotations: {prometheus.io/note: 'a "quote", {{ x }} and \ stay', prometheus.io/scrape: 'true'}
      labels: {k8s-app: calico-node}
    spec:
      containers:
      - env:
        - {name: DATASTORE_TYPE, value: kubernetes}
        - {name: WAIT_FOR_DATASTORE, value: 'true'}
        - name: CALICO_NETWORKING_BACKEND
          valueFrom:
            configMapKeyRef: {key: calico_backend, name: calico-config}
        - {name: CLUSTER_TYPE, value: 'k8s,bgp'}
        - name: CALICO_K8S_NODE_REF
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
        - name: NODENAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
        - {name: CALICO_DISABLE_FILE_LOGGING, value: 'true'}
        - {name: CALICO_IPV4POOL_IPIP, value: 'Off'}
        - {name: CALICO_STARTUP_LOGLEVEL, value: error}
        - name: NODEIP
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: status.hostIP}
        - {name: IP_AUTODETECTION_METHOD, value: can-reach=$(NODEIP)}
        - {name: IP, value: autodetect}
        - {name: FELIX_DEFAULTENDPOINTTOHOSTACTION, value: RETURN}
        - {name: FELIX_HEALTHENABLED, value: 'true'}
        - {name: FELIX_HEALTHHOST, value: localhost}
        - {name: FELIX_IPV6SUPPORT, value: 'False'}
        - {name: FELIX_IGNORELOOSERPF, value: 'False'}
        - {name: FELIX_KUBENODEPORTRANGES, value: '30000:32767'}
        - {name: FELIX_USAGEREPORTINGENABLED, value: 'False'}
        - {name: FELIX_PROMETHEUSMETRICSENABLED, value: 'True'}
        - {name: FELIX_PROMETHEUSMETRICSPORT, value: '9091'}
        - name: FELIX_DEVICEROUTESOURCEADDRESS
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: status.hostIP}
        - name: FELIX_IPINIPMTU
          valueFrom:
            configMapKeyRef: {key: veth_mtu, name: calico-config}
        - name: FELIX_VXLANMTU
          valueFrom:
            configMapKeyRef: {key: veth_mtu, name: calico-config}
        - name: FELIX_WIREGUARDMTU
          valueFrom:
            configMapKeyRef: {key: veth_mtu, name: calico-config}
        - name: HTTPS_PROXY
          valueFrom:
            secretKeyRef: {key: url, name: proxy}
        envFrom:
        - configMapRef: {name: kubernetes-services-endpoint, optional: true}
        image: quay.io/calico/node:v3.32.1
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            exec:
              command: [/bin/calico-node, -shutdown]
        livenessProbe:
          exec:
            command: [/bin/calico-node, -felix-live, -bird-live]
          failureThreshold: 6
          initialDelaySeconds: 10
          periodSeconds: 10
          timeoutSeconds: 10
        name: calico-node
        readinessProbe:
          exec:
            command: [/bin/calico-node, -bird-ready, -felix-ready]
          failureThreshold: 6
          periodSeconds: 10
          timeoutSeconds: 10
        resources:
          limits: {memory: 500M}
          requests: {cpu: 150m, memory: 64M}
        securityContext: {privileged: true}
        volumeMounts:
        - {mountPath: /lib/modules, name: lib-modules, readOnly: true}
        - {mountPath: /var/run/calico, name: var-run-calico}
        - {mountPath: /var/lib/calico, name: var-lib-calico}
        - {mountPath: /run/xtables.lock, name: run-xtables-lock}
        - {mountPath: /host/etc/cni/net.d, name: etc-cni-net-d}
        - {mountPath: /var/run/nodeagent, name: var-run-nodeagent}
        - {mountPath: /sys/fs/bpf, name: sys-fs-bpf}
        - {mountPath: /var/log/calico/cni, name: var-log-calico-cni, readOnly: true}
        - {mountPath: /etc/ssl/certs, name: authorities, readOnly: true}
      - args: [-bird.socket=/run/bird.ctl]
        image: example.com/bird-exporter:1.4
        name: exporter
        volumeMounts:
        - {mountPath: /run, name: sockets}
      dnsPolicy: ClusterFirst
      hostNetwork: true
      initContainers:
      - command: [/opt/cni/bin/calico-ipam, -upgrade]
        env:
        - name: KUBERNETES_NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        - name: CALICO_NETWORKING_BACKEND
          valueFrom:
            configMapKeyRef: {key: calico_backend, name: calico-config}
        envFrom:
        - configMapRef: {name: kubernetes-services-endpoint, optional: true}
        image: quay.io/calico/cni:v3.32.1
        imagePullPolicy: IfNotPresent
        name: upgrade-ipam
        securityContext: {privileged: true}
        volumeMounts:
        - {mountPath: /host/opt/cni/bin, name: opt-cni-bin}
        - {mountPath: /var/lib/cni/networks, name: var-lib-cni-networks}
      - command: [/opt/cni/bin/install]
        env:
        - name: KUBERNETES_NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        - {name: CNI_CONF_NAME, value: 10-calico.conflist}
        - name: CNI_NETWORK_CONFIG
          valueFrom:
            configMapKeyRef: {key: cni_network_config, name: calico-config}
        - {name: SLEEP, value: 'false'}
        - name: CNI_MTU
          valueFrom:
            configMapKeyRef: {key: veth_mtu, name: calico-config}
        envFrom:
        - configMapRef: {name: kubernetes-services-endpoint, optional: true}
        image: quay.io/calico/cni:v3.32.1
        imagePullPolicy: IfNotPresent
        name: install-cni
        securityContext: {privileged: true}
        volumeMounts:
        - {mountPath: /host/opt/cni/bin, name: opt-cni-bin}
        - {mountPath: /host/etc/cni/net.d, name: etc-cni-net-d}
      - command: [/bin/calico-node, -init, -best-effort]
        image: quay.io/calico/node:v3.32.1
        imagePullPolicy: IfNotPresent
        name: ebpf-bootstrap
        securityContext: {privileged: true}
        volumeMounts:
        - {mountPath: /sys/fs, mountPropagation: Bidirectional, name: sys-fs}
        - {mountPath: /var/run/calico, mountPropagation: Bidirectional, name: var-run-calico}
        - {mountPath: /nodeproc, name: proc, readOnly: true}
      nodeSelector: {kubernetes.io/os: linux}
      priorityClassName: system-node-critical
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      serviceAccountName: calico-node
      terminationGracePeriodSeconds: 0
      tolerations:
      - {key: CriticalAddonsOnly, operator: Exists}
      - {effect: NoSchedule, operator: Exists}
      - {effect: NoExecute, operator: Exists}
      volumes:
      - hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}
        name: opt-cni-bin
      - hostPath: {path: /var/lib/cni/networks, type: DirectoryOrCreate}
        name: var-lib-cni-networks
      - hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}
        name: etc-cni-net-d
      - hostPath: {path: /sys/fs, type: DirectoryOrCreate}
        name: sys-fs
      - hostPath: {path: /var/run/calico, type: DirectoryOrCreate}
        name: var-run-calico
      - hostPath: {path: /proc}
        name: proc
      - hostPath: {path: /lib/modules, type: DirectoryOrCreate}
        name: lib-modules
      - hostPath: {path: /var/lib/calico, type: DirectoryOrCreate}
        name: var-lib-calico
      - hostPath: {path: /run/xtables.lock, type: FileOrCreate}
        name: run-xtables-lock
      - hostPath: {path: /var/run/nodeagent, type: DirectoryOrCreate}
        name: var-run-nodeagent
      - hostPath: {path: /sys/fs/bpf}
        name: sys-fs-bpf
      - hostPath: {path: /var/log/calico/cni, type: DirectoryOrCreate}
        name: var-log-calico-cni
      - hostPath: {path: /etc/ssl/certs, type: ''}
        name: authorities
      - hostPath: {path: /var/run/calico}
        name: sockets
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 20%}
    type: RollingUpdate
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels: {k8s-app: calico-kube-controllers}
  name: calico-kube-controllers
  namespace: kube-system
spec:
  replicas: 1
  selector:
    matchLabels: {k8s-app: calico-kube-controllers}
  strategy: {type: Recreate}
  template:
    metadata:
      labels: {k8s-app: calico-kube-controllers}
    spec:
      containers:
      - env:
        - {name: DATASTORE_TYPE, value: kubernetes}
        - {name: ENABLED_CONTROLLERS, value: 'node,loadbalancer'}
        image: quay.io/calico/kube-controllers:v3.32.0
        imagePullPolicy: IfNotPresent
        livenessProbe:
          exec:
            command: [/usr/bin/check-status, -l]
          failureThreshold: 6
          initialDelaySeconds: 10
          periodSeconds: 10
          timeoutSeconds: 10
        name: calico-kube-controllers
        readinessProbe:
          exec:
            command: [/usr/bin/check-status, -r]
          periodSeconds: 10
        securityContext: {runAsNonRoot: true}
      nodeSelector: {kubernetes.io/os: linux, rack: a}
      priorityClassName: system-cluster-critical
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      serviceAccountName: calico-kube-controllers
      tolerations:
      - {key: CriticalAddonsOnly, operator: Exists}
      - {effect: NoSchedule, key: node-role.kubernetes.io/master}
      - {effect: NoSchedule, key: node-role.kubernetes.io/control-plane}
      - {effect: NoSchedule, key: dedicated, operator: Equal, value: infra}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: calico-cni-plugin}
rules:
- apiGroups: ['']
  resources: [pods, nodes, namespaces]
  verbs: [get]
- apiGroups: ['']
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [projectcalico.org, crd.projectcalico.org]
  resources: [blockaffinities, ipamblocks, ipamhandles, clusterinformations, ippools, ipreservations, ipamconfigs]
  verbs: [get, list, create, update, delete]
- apiGroups: [projectcalico.org, crd.projectcalico.org]
  resources: [ipamconfigurations]
  verbs: [get, list, create, update, delete]
- apiGroups: [kubevirt.io]
  resources: [virtualmachineinstances, virtualmachines]
  verbs: [get]
- apiGroups: ['']
  resources: [nodes/status]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: calico-cni-plugin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: calico-cni-plugin}
subjects:
- {kind: ServiceAccount, name: calico-cni-plugin, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeadm-config, namespace: kube-system}
data:
  ClusterConfiguration: |
    kubernetesVersion: v1.34.3
    networking: {podSubnet: 10.233.64.0/18, serviceSubnet: 10.233.0.0/18}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-proxy, namespace: kube-system}
data: {config.conf: "mode: ipvs"}
---
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: cp1
    labels: {kubernetes.io/os: linux, team: web, rack: a, node-role.kubernetes.io/control-plane: "", i-am-a-route-reflector: "true"}
    annotations: {projectcalico.org/IPv4Address: 10.0.0.11/24, projectcalico.org/RouteReflectorClusterID: 1.0.0.1}
  status:
    addresses: [{type: InternalIP, address: 10.0.0.11}]
    nodeInfo: {kubeletVersion: v1.34.3, containerRuntimeVersion: "containerd://2.1.4", operatingSystem: linux}
- apiVersion: v1
  kind: Node
  metadata:
    name: w1
    labels: {kubernetes.io/os: linux, team: web, rack: a}
    annotations: {projectcalico.org/IPv4Address: 10.0.0.12/24}
  status:
    addresses: [{type: InternalIP, address: 10.0.0.12}]
    nodeInfo: {kubeletVersion: v1.34.3, containerRuntimeVersion: "containerd://2.1.4", operatingSystem: linux}
- apiVersion: v1
  kind: Node
  metadata:
    name: w2
    labels: {kubernetes.io/os: linux, team: web, rack: a}
    annotations: {projectcalico.org/IPv4Address: 10.0.0.13/24, projectcalico.org/ASNumber: "4200000001"}
  status:
    addresses: [{type: InternalIP, address: 10.0.0.13}]
    nodeInfo: {kubeletVersion: v1.34.3, containerRuntimeVersion: "containerd://2.1.4", operatingSystem: linux}
kind: List
---
apiVersion: crd.projectcalico.org/v1
kind: ClusterInformation
metadata: {name: default}
spec:
  calicoVersion: v3.32.1
  clusterType: k8s,bgp,kubeadm,kdd
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata: {name: default-pool}
spec:
  cidr: 10.233.64.0/18
  blockSize: 24
  ipipMode: CrossSubnet
  vxlanMode: Never
  natOutgoing: true
  nodeSelector: all()
  allowedUses: [Workload, Tunnel]
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata: {name: public}
spec:
  cidr: 198.51.100.0/28
  blockSize: 28
  allowedUses: [LoadBalancer]
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata: {name: routed}
spec:
  cidr: 10.240.0.0/20
  assignmentMode: Manual
  nodeSelector: rack == 'a'
---
apiVersion: crd.projectcalico.org/v1
kind: IPReservation
metadata: {name: appliances}
spec:
  reservedCIDRs: [10.233.64.0/29, 10.233.65.53]
---
apiVersion: crd.projectcalico.org/v1
kind: IPAMConfig
metadata: {name: default}
spec:
  strictAffinity: true
  autoAllocateBlocks: true
  maxBlocksPerHost: 4
---
apiVersion: crd.projectcalico.org/v1
kind: FelixConfiguration
metadata: {name: default}
spec:
  bpfLogLevel: ""
  logSeverityScreen: Info
  reportingInterval: 0s
  ipipEnabled: true
  bpfEnabled: false
  routeRefreshInterval: 2m0s
  iptablesLockProbeInterval: 75ms
  iptablesBackend: NFT
  interfaceExclude: kube-ipvs0,/^veth/
  mtuIfacePattern: ^bond.*
  externalNodesList: [192.0.2.0/24]
  featureDetectOverride: ChecksumOffloadBroken=true
  routeTableRanges: [{min: 1, max: 200}]
  logPrefix: dropped
  logSeverityFile: Warning
  healthTimeoutOverrides: [{name: CalculationGraph, timeout: 90s}]
  failsafeInboundHostPorts: [{protocol: tcp, port: 22, net: 10.0.0.0/8}, {protocol: udp, port: 68, net: ""}]
---
apiVersion: crd.projectcalico.org/v1
kind: FelixConfiguration
metadata: {name: node.w2}
spec:
  logSeverityScreen: Info
  routeRefreshInterval: 30s
---
apiVersion: crd.projectcalico.org/v1
kind: BGPConfiguration
metadata: {name: default}
spec:
  asNumber: 65000
  nodeToNodeMeshEnabled: false
  listenPort: 179
  serviceClusterIPs: [{cidr: 10.233.0.0/18}]
  serviceLoadBalancerIPs: [{cidr: 198.51.100.0/28}]
  communities: [{name: pods, value: "65000:100"}]
  prefixAdvertisements: [{cidr: 10.233.64.0/18, communities: [pods]}]
---
apiVersion: crd.projectcalico.org/v1
kind: BGPFilter
metadata: {name: uplink}
spec:
  exportV4: [{action: Reject, matchOperator: In, cidr: 10.233.0.0/18, prefixLength: {min: 19, max: 32}}]
  importV6: [{action: Reject}]
---
apiVersion: crd.projectcalico.org/v1
kind: BGPPeer
metadata: {name: peer-to-rrs}
spec:
  nodeSelector: all()
  peerSelector: has(i-am-a-route-reflector)
---
apiVersion: crd.projectcalico.org/v1
kind: BGPPeer
metadata: {name: global-10.0.0.1}
spec:
  peerIP: 10.0.0.1:1179
  asNumber: 65100
  sourceAddress: None
  nextHopMode: Self
  maxRestartTime: 5m0s
  filters: [uplink]
  password: {secretKeyRef: {name: bgp, key: uplink}}
---
apiVersion: crd.projectcalico.org/v1
kind: KubeControllersConfiguration
metadata: {name: default}
spec:
  logSeverityScreen: Info
  healthChecks: Enabled
  controllers:
    node:
      leakGracePeriod: 5m0s
      reconcilerPeriod: 1m0s
      hostEndpoint: {autoCreate: Enabled, templates: [{generateName: storage, interfaceCIDRs: [10.9.0.0/16], labels: {net: storage}}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: web, namespace: shop}
spec:
  selector: app == 'web'
  ingress: [{action: Allow}]
