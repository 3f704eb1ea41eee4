"""Passes a packet of full size through each tunnel, since small ones get through a link whose MTU is too low."""

import re
from typing import Dict, List, NamedTuple, Optional

from .fields import Object, get
from .packets import echoing, path_mtu
from .process import attempt, mode, note, wait

PATIENCE = 30


class Device(NamedTuple):
    """`annotation` and `field` are where Kubernetes' and Calico's Node have its address."""

    annotation: str
    field: str
    traffic: str


DEVICES = {
    "vxlan.calico": Device("IPv4VXLANTunnelAddr", "spec.ipv4VXLANTunnelAddr", "VXLAN, UDP port {}"),
    "vxlan-v6.calico": Device("IPv6VXLANTunnelAddr", "spec.ipv6VXLANTunnelAddr", "VXLAN over IPv6, UDP port {}"),
    "tunl0": Device("IPv4IPIPTunnelAddr", "spec.bgp.ipv4IPIPTunnelAddr", "IPIP, which is IP protocol 4"),
    "wireguard.cali": Device(
        "IPv4WireguardInterfaceAddr", "spec.wireguard.interfaceIPv4Address", "WireGuard, by default UDP port 51820"
    ),
    "wg-v6.cali": Device(
        "IPv6WireguardInterfaceAddr", "spec.wireguard.interfaceIPv6Address", "WireGuard, by default UDP port 51821"
    ),
}


def addresses_of(node: Object) -> Dict[str, str]:
    """A Node's address on each tunnel's device."""
    found = {
        name: get(node, ("metadata", "annotations", "projectcalico.org/" + device.annotation))
        or get(node, tuple(device.field.split(".")))
        for name, device in DEVICES.items()
    }
    return {name: address for name, address in found.items() if address}


def obstacle(target: Object, device: str, address: str) -> Optional[str]:
    link = attempt(["ip", "-details", "link", "show", device]).stdout
    mtu, port = re.search(r" mtu (\d+)", link), re.search(r" dstport (\d+)", link)
    if not mtu:
        return f"this node has no device {device}"
    size = min(int(mtu.group(1)), path_mtu(address))
    if echoing([address], size):
        return None
    if echoing([address]):
        return (
            f"small packets reach {target['name']} through {device}, and those of its MTU, {size} bytes, do not. "
            "State the lowest MTU of the network between the nodes with `LinkMtu`"
        )
    traffic = DEVICES[device].traffic.format(port and port.group(1))
    return f"{target['name']} answers, but not through {device}. Open the network between the nodes for {traffic}"


def probe(own_name: str, targets: List[Object]) -> None:
    """Each target has a node's `name`, its `address`, and its addresses in the `tunnels`."""
    others = [target for target in targets if target["name"] != own_name and not mode.is_check]
    reachable = echoing(target["address"] for target in others)
    for target in others:
        if target["address"] not in reachable:
            note(f"SKIPPED the packet through the tunnel to {target['name']}, which answers no ping at all")

    def obstacles() -> Optional[str]:
        ends = [(it, end) for it in others if it["address"] in reachable for end in sorted(it["tunnels"].items())]
        return next(filter(None, (obstacle(target, *end) for target, end in ends)), None)

    wait("a packet of full size to pass the tunnel", obstacles, patience=min(PATIENCE, mode.patience))
