"""Asks this host's BIRD, through the sockets that calico-node keeps on the host under a unit and in a pod alike."""

import ipaddress
import re
import socket
from typing import Callable, Dict, List, Optional, Set, Union

Network = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]

SOCKETS = {4: "/var/run/calico/bird.ctl", 6: "/var/run/calico/bird6.ctl"}


def ask(family: int, command: str) -> Optional[List[str]]:
    """The lines of the answer, without their codes. None if that BIRD does not run."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(10)
            connection.connect(SOCKETS[family])
            stream = connection.makefile("rw", encoding="utf-8", errors="replace")
            stream.readline()
            stream.write(command + "\n")
            stream.flush()
            lines = []
            for line in stream:
                lines.append(re.sub(r"^(\d{4}[- ]| )", "", line.rstrip("\n")))
                if re.match(r"\d{4} ", line):
                    return lines
    except OSError:
        pass
    return None


def ask_both(command: str) -> List[str]:
    return [line for family in SOCKETS for line in ask(family, command) or []]


def neighbour(session: str) -> str:
    """The address in a session's name, such as `Mesh_10_0_0_1` or `Node_fd00__1_port_180`."""
    text = re.sub(r"^[A-Za-z]+_(Workload_)?|_port_\d+$", "", session)
    return text.replace("_", "." if re.fullmatch(r"\d+(_\d+){3}", text) else ":")


def sessions() -> Dict[str, bool]:
    """Each BGP session's name, and whether its neighbour is connected.

    Of two sessions with one neighbour, BIRD starts only one.
    """
    rows = [line.split() for line in ask_both("show protocols")]
    rows = [row for row in rows if row[1:2] == ["BGP"]]
    connected = {neighbour(row[0]) for row in rows if "Established" in row}
    return {row[0]: neighbour(row[0]) in connected for row in rows}


def external_neighbours() -> Set[str]:
    """The addresses in another AS with which a session is established."""
    sections = re.split(r"\n(?=\S)", "\n".join(ask_both("show protocols all")))
    return {neighbour(text.split()[0]) for text in sections if re.search(r"Session: +external", text)}


def is_recovering() -> bool:
    """Whether BIRD still waits for its peers' routes after a restart."""
    return any("recovery in progress" in line for line in ask_both("show status"))


def learned() -> Dict[Network, Set[str]]:
    """Each range that a BGP session offers, with the sessions that do."""
    known = sessions()
    found: Dict[Network, Set[str]] = {}
    for family in SOCKETS:
        network = None
        for line in ask(family, "show route") or []:
            first = re.match(r"([0-9a-f.:]+/\d+) ", line)
            network = ipaddress.ip_network(first.group(1)) if first else network
            source = re.search(r"\[(\S+) ", line)
            if network and source and source.group(1) in known:
                found.setdefault(network, set()).add(source.group(1))
    return found


def end_recovery(is_idle: Callable[[str], bool]) -> None:
    """After a restart BIRD passes no route on for 240 s, unless all its peers have sent theirs. It does not wait for a
    session that is restarted, so this restarts those that are down and are not expected.
    """
    if is_recovering():
        for name, is_up in sessions().items():
            if not is_up and is_idle(name):
                ask_both("restart " + name)
