# The hosts of hosts.ini, each with an IPv6 address too.

kube_control_plane:
  hosts:
    cp1: { ip: 10.0.1.5, ip6: "fd00:10:0:1::5" }
    cp2: { ip: 10.0.1.6, ip6: "fd00:10:0:1::6" }
    cp3: { ip: 10.0.2.5, ip6: "fd00:10:0:2::5" }
etcd:
  children:
    kube_control_plane:
kube_node:
  hosts:
    w1: { ip: 10.0.1.11, ip6: "fd00:10:0:1::11" }
    w2: { ip: 10.0.1.12, ip6: "fd00:10:0:1::12" }
    w3: { ip: 10.0.1.13, ip6: "fd00:10:0:1::13" }
    w4: { ip: 10.0.2.11, ip6: "fd00:10:0:2::11" }
    w5: { ip: 10.0.2.12, ip6: "fd00:10:0:2::12" }
    w6: { ip: 10.0.2.13, ip6: "fd00:10:0:2::13" }
