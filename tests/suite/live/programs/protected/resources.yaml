# Calico's objects and settings that the program has no type for. Settings merge with typed ones of the same name.
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: calico-dsl-lifelines
spec:
  ingress:
  - action: Allow
    destination:
      ports:
      - 22
    protocol: TCP
    source:
      nets:
      - 10.0.0.0/29
  - action: Allow
    destination:
      ports:
      - 6443
    protocol: TCP
    source:
      nets:
      - 10.0.0.0/29
  - action: Allow
    destination:
      nets:
      - 127.0.0.0/8
  - action: Allow
    destination:
      nets:
      - "::1/128"
  - action: Allow
    destination:
      ports:
      - 4789
    protocol: UDP
    source:
      namespaceSelector: global()
      selector: calico-dsl/set == 'calico-dsl-hosts'
  - action: Allow
    destination:
      ports:
      - 6443
    protocol: TCP
    source:
      namespaceSelector: global()
      selector: calico-dsl/set == 'calico-dsl-hosts'
  - action: Allow
    destination:
      ports:
      - 6443
    protocol: TCP
    source:
      selector: projectcalico.org/namespace == 'kube-system' && k8s-app == 'kube-dns'
  - action: Allow
    destination:
      ports:
      - 6443
    protocol: TCP
    source:
      selector: projectcalico.org/namespace == 'kube-system' && k8s-app == 'calico-kube-controllers'
  - action: Allow
    destination:
      ports:
      - 10250
    protocol: TCP
    source:
      namespaceSelector: global()
      selector: calico-dsl/set == 'calico-dsl-control-plane'
  - action: Allow
    destination:
      ports:
      - 2379
    protocol: TCP
    source:
      namespaceSelector: global()
      selector: calico-dsl/set == 'calico-dsl-hosts'
  - action: Allow
    destination:
      ports:
      - 2380
    protocol: TCP
    source:
      namespaceSelector: global()
      selector: calico-dsl/set == 'calico-dsl-hosts'
  - action: Allow
    destination:
      ports:
      - 10256
    protocol: TCP
    source:
      namespaceSelector: global()
      selector: calico-dsl/set == 'calico-dsl-hosts'
  - action: Allow
    ipVersion: 4
    protocol: ICMP
  - action: Allow
    ipVersion: 6
    protocol: ICMPv6
  order: 0
  selector: "!has(projectcalico.org/namespace) && !has(calico-dsl/loopback)"
  types:
  - Ingress
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: calico-dsl-trusted-hosts
spec:
  ingress:
  - action: Allow
    source:
      namespaceSelector: global()
      selector: calico-dsl/set == 'calico-dsl-hosts'
  selector: "!has(projectcalico.org/namespace) && !has(calico-dsl/loopback)"
  types:
  - Ingress
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: default-deny
spec:
  egress:
  - action: Allow
    destination:
      namespaceSelector: projectcalico.org/name == 'kube-system'
      ports:
      - 53
      selector: k8s-app == 'kube-dns'
    protocol: UDP
  - action: Allow
    destination:
      namespaceSelector: projectcalico.org/name == 'kube-system'
      ports:
      - 53
      selector: k8s-app == 'kube-dns'
    protocol: TCP
  namespaceSelector: has(projectcalico.org/name) && (projectcalico.org/name not in {'kube-system', 'flux-system', 'argocd'})
  selector: all()
  types:
  - Ingress
  - Egress
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: node-metrics
spec:
  ingress:
  - action: Allow
    destination:
      ports:
      - 9100
    protocol: TCP
    source:
      nets:
      - 10.0.0.0/29
  selector: "!has(projectcalico.org/namespace)"
  types:
  - Ingress
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: security.no-metadata
spec:
  egress:
  - action: Deny
    destination:
      nets:
      - 169.254.169.254/32
      ports:
      - 80
    protocol: TCP
  namespaceSelector: has(projectcalico.org/name)
  selector: all()
  tier: security
  types:
  - Egress
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkSet
metadata:
  labels:
    calico-dsl/set: calico-dsl-control-plane
  name: calico-dsl-control-plane
spec:
  nets:
  - 10.0.1.5/32
  - 10.0.1.6/32
  - 10.0.2.5/32
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkSet
metadata:
  labels:
    calico-dsl/set: calico-dsl-hosts
  name: calico-dsl-hosts
spec:
  nets:
  - 10.0.1.5/32
  - 10.0.1.6/32
  - 10.0.1.11/32
  - 10.0.1.12/31
  - 10.0.2.5/32
  - 10.0.2.11/32
  - 10.0.2.12/31
---
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata:
  name: db
  namespace: shop
spec:
  ingress:
  - action: Allow
    destination:
      ports:
      - 5432
    protocol: TCP
    source:
      selector: app == 'web'
  selector: app == 'db'
  types:
  - Ingress
---
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata:
  name: web
  namespace: shop
spec:
  egress:
  - action: Allow
    destination:
      ports:
      - 5432
      selector: app == 'db'
    protocol: TCP
  ingress:
  - action: Allow
    destination:
      ports:
      - 80
    protocol: TCP
  selector: app == 'web'
  types:
  - Ingress
  - Egress
---
apiVersion: projectcalico.org/v3
kind: Tier
metadata:
  name: security
spec:
  defaultAction: Pass
  order: 100
