"""Asks other machines for an echo."""

import os
import select
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, Iterable, List, NamedTuple, Set

KUBELET_PORT = 10250
# The option of IP and of IPv6 that forbids fragments, as a pod's TCP does.
NO_FRAGMENTS = 2


class Family(NamedTuple):
    family: int
    level: int
    protocol: int
    request: int
    reply: int
    header: int
    # The numbers of the options `MTU_DISCOVER` and `MTU`.
    discovery: int
    mtu: int


V4 = Family(socket.AF_INET, socket.IPPROTO_IP, socket.IPPROTO_ICMP, 8, 0, 20, 10, 14)
V6 = Family(socket.AF_INET6, 41, 58, 128, 129, 40, 23, 24)


def family_of(address: str) -> Family:
    return V6 if ":" in address else V4


def request(family: Family, mark: int, number: int, size: int) -> bytes:
    """An echo request that makes a packet of that size. The kernel fills in the checksum for IPv6."""
    total = (family.request << 8) + mark + number
    return struct.pack("!BBHHH", family.request, 0, -total % 0xFFFF, mark, number).ljust(size - family.header, b"\0")


def echoing(addresses: Iterable[str], size: int = 64) -> Set[str]:
    """Those that answer a packet of that size within a second."""
    asked, mark, answered = list(addresses), os.getpid() & 0xFFFF, set()
    for family in set(map(family_of, asked)):
        numbers = {number & 0xFFFF: it for number, it in enumerate(asked) if family_of(it) == family}
        with socket.socket(family.family, socket.SOCK_RAW, family.protocol) as channel:
            channel.setsockopt(family.level, family.discovery, NO_FRAGMENTS)
            for number, address in list(numbers.items()):
                try:
                    channel.sendto(request(family, mark, number, size), socket.MSG_DONTWAIT, (address, 0))
                except OSError:
                    del numbers[number]
            deadline = time.monotonic() + 1
            while numbers and select.select([channel], [], [], max(0, deadline - time.monotonic()))[0]:
                packet = channel.recv(65535)
                kind, _, _, own, number = struct.unpack_from("!BBHHH", packet, (packet[0] & 15) * 4 * (family == V4))
                if (kind, own) == (family.reply, mark) and number in numbers:
                    answered.add(numbers.pop(number))
    return answered


def path_mtu(address: str) -> int:
    family = family_of(address)
    with socket.socket(family.family, socket.SOCK_DGRAM) as channel:
        channel.connect((address, 9))
        return channel.getsockopt(family.level, family.mtu)


def answers_on_tcp(address: str) -> bool:
    """BGP's port is not asked, since BIRD would take the connection for its peer's restart."""
    try:
        socket.create_connection((address, KUBELET_PORT), timeout=2).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return True


def silent(hosts: Dict[str, List[str]]) -> Dict[str, List[str]]:
    """Those of these hosts that give no sign of life."""
    echoes = echoing(addresses[0] for addresses in hosts.values())
    quiet = [name for name, addresses in hosts.items() if addresses[0] not in echoes]
    with ThreadPoolExecutor(64) as pool:
        answers = pool.map(answers_on_tcp, [hosts[name][0] for name in quiet])
        return {name: hosts[name] for name, is_alive in zip(quiet, answers) if not is_alive}
