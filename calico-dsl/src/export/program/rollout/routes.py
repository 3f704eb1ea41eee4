"""Keeps a copy of BIRD's routes in the kernel while BGP sessions change.

BIRD withdraws a session's routes the moment that Calico replaces the session. The copies are in a table of
their own, which BIRD and Felix do not read, and count only where the main table has no route as specific.
Where a router may offer a wrong route meanwhile, they also come before routes that are as specific.
"""

import ipaddress
import re
import time
from typing import Callable, Container, Dict, Iterable, List, Set

from .bird import SOCKETS, Network, learned, neighbour, sessions
from .process import attempt, changes, mode, run

TABLE = "13242816"
# The priorities of a rule for the main table and of one for ours, by when the copies count.
PREFERRED, FALLBACK = ["32762", "32763"], ["32764", "32765"]
BIRD_PROTOCOL, FELIX_PROTOCOL = "12", "80"
# The seconds for which a copy may differ from what BGP says. Sessions and routers settle sooner.
STALE_AFTER = 30


def in_pools(pools: Iterable[str]) -> Callable[[Network], bool]:
    """Tells the routes to pods. Without pools in the plan, any route but the default may be one."""
    ranges = [ipaddress.ip_network(pool) for pool in pools]

    def leads_to_pods(network: Network) -> bool:
        return network.prefixlen > 0 and (not ranges or any(network[0] in pool for pool in ranges))

    return leads_to_pods


def routes(family: int, *selector: str, with_blackholes: bool = False) -> Dict[Network, List[str]]:
    """Each range of a routing table, with the words that say where it leads."""
    lines = attempt(["ip", f"-{family}", "-oneline", "route", "show", *selector]).stdout.splitlines()
    rows = [[word for word in line.split() if word not in ["\\", "linkdown"]] for line in lines]
    everything = "0.0.0.0/0" if family == 4 else "::/0"
    rows = [
        row[1:] if row[0] == "blackhole" else row
        for row in rows
        if "via" in row or (with_blackholes and row[0] == "blackhole")
    ]
    return {ipaddress.ip_network(everything if row[0] == "default" else row[0]): row[1:] for row in rows}


def gateways(words: List[str]) -> List[str]:
    return [word for before, word in zip(words, words[1:]) if before == "via"]


def next_hops(is_wanted: Callable[[Network], bool]) -> Set[str]:
    """Where BIRD's routes to those ranges lead."""
    own = [each for family in SOCKETS for each in routes(family, "proto", BIRD_PROTOCOL).items()]
    return {gateway for network, words in own if is_wanted(network) for gateway in gateways(words)}


def held(dead: Container[str] = ()) -> List[Network]:
    """The ranges that have a copy, but for those that lead to one of these addresses."""
    copies = [each for family in SOCKETS for each in routes(family, "table", TABLE).items()]
    return [network for network, words in copies if not all(gateway in dead for gateway in gateways(words))]


def rules(family: int) -> List[str]:
    """Our rules, as `ip rule` takes them."""
    lines = attempt(["ip", f"-{family}", "rule", "show"]).stdout.splitlines()
    pattern = r"({}):\s+from all (lookup (?:{}|main suppress_prefixlength \d+))\s*$".format(
        "|".join(PREFERRED + FALLBACK), TABLE
    )
    return ["priority {} {}".format(*found.groups()) for found in (re.match(pattern, line) for line in lines) if found]


def ip_batch(family: int, lines: List[str]) -> None:
    if lines and not mode.is_check:
        run(["ip", f"-{family}", "-batch", "-"], "".join(line + "\n" for line in lines))


def missing_rules(family: int, priorities: List[str], longest_passed_over: int) -> List[str]:
    """The lines that put our table before the main table's routes with a prefix up to that length."""
    lookups = [f"main suppress_prefixlength {longest_passed_over}", TABLE]
    present = [rule.split()[1] for rule in rules(family)]
    return [
        "rule add priority {} lookup {}".format(*rule) for rule in zip(priorities, lookups) if rule[0] not in present
    ]


def copying(network: Network, words: List[str]) -> str:
    """With another metric, a new copy would stand beside the old one."""
    return "route replace {} table {} {}".format(network, TABLE, re.sub(r" metric \d+", "", " ".join(words)))


def follow_bird(is_wanted: Callable[[Network], bool], differing: Dict[Network, float]) -> None:
    """Corrects each copy that BGP has contradicted for a while. One that is the only route left stays.

    `differing` remembers since when.
    """
    for family in SOCKETS:
        copies, own, now = routes(family, "table", TABLE), routes(family, "proto", BIRD_PROTOCOL), time.monotonic()
        if not copies:
            continue
        needed = set(unrouted([network for network in copies if network not in own], lambda name: True))
        lines = [
            copying(network, words) for network, words in own.items() if network not in copies and is_wanted(network)
        ]
        for network, words in copies.items():
            if str(network) in needed or gateways(own.get(network, [])) == gateways(words):
                differing.pop(network, None)
            elif now - differing.setdefault(network, now) > STALE_AFTER:
                del differing[network]
                lines.append(
                    copying(network, own[network]) if network in own else f"route delete {network} table {TABLE}"
                )
        if lines:
            attempt(["ip", f"-{family}", "-force", "-batch", "-"], "".join(line + "\n" for line in lines))


def is_needed(copies: List[Network]) -> bool:
    return bool(unrouted(copies, lambda name: True))


def hold_routes(is_wanted: Callable[[Network], bool], are_preferred: bool = False) -> None:
    for family in SOCKETS:
        own = {
            network: words for network, words in routes(family, "proto", BIRD_PROTOCOL).items() if is_wanted(network)
        }
        lines = [copying(network, words) for network, words in own.items()]
        if own:
            shortest = min(network.prefixlen for network in own)
            lines += missing_rules(family, FALLBACK, shortest - 1)
            lines += missing_rules(family, PREFERRED, shortest) if are_preferred else []
        ip_batch(family, lines)
        if own:
            changes.append(f"holding {len(own)} IPv{family} routes while BGP sessions change")


def release_routes() -> None:
    for family in SOCKETS:
        lines = ["rule delete " + rule for rule in reversed(rules(family))]
        lines += ["route flush table " + TABLE] if routes(family, "table", TABLE) else []
        ip_batch(family, lines)
        if lines:
            changes.append(f"released the held IPv{family} routes")


def unrouted(networks: Iterable[Network], counts: Callable[[str], bool]) -> List[str]:
    """Those of the ranges that no session for which `counts` holds has a route to.

    A rack's router need not send any, if it is the host's default gateway.
    """
    offered = {network for network, sources in learned().items() if any(map(counts, sources))}
    peers = {neighbour(name) for name, is_up in sessions().items() if is_up and counts(name)}
    for family in SOCKETS:
        # Those are this host's own blocks.
        blackholes = attempt(["ip", f"-{family}", "route", "show", "type", "blackhole"]).stdout.splitlines()
        offered.update(ipaddress.ip_network(line.split()[1]) for line in blackholes if "default" not in line)
        offered.update(network for network, words in routes(family, "default").items() if peers.intersection(words))

    def is_offered(network: Network) -> bool:
        return any(network.supernet(new_prefix=length) in offered for length in range(network.prefixlen, -1, -1))

    return [str(network) for network in sorted(networks, key=str) if not is_offered(network)]
