# The hosts of hosts.ini in two racks, each rack with its own AS.

kube_control_plane:
  hosts:
    cp1: { ip: 10.0.1.5 }
    cp2: { ip: 10.0.1.6 }
    cp3: { ip: 10.0.2.5 }
etcd:
  children:
    kube_control_plane:
kube_node:
  hosts:
    w1: { ip: 10.0.1.11 }
    w2: { ip: 10.0.1.12 }
    w3: { ip: 10.0.1.13 }
    w4: { ip: 10.0.2.11 }
    w5: { ip: 10.0.2.12 }
    w6: { ip: 10.0.2.13 }

rack_a: # 10.0.1.0/24
  vars:
    local_as: 65001
    node_labels: { rack: a }
  hosts:
    cp1:
    cp2:
    w1:
    w2:
    w3:
rack_b: # 10.0.2.0/24
  vars:
    local_as: 65002
    node_labels: { rack: b }
  hosts:
    cp3:
    w4:
    w5:
    w6:
