"""Watches Calico on this host through a roll-out.

Usage: health.py before-restart | after-restart | hold [POOL]... | sessions mesh|no-mesh [POOL]...
                 | settle bird|other [POOL]...
"""

import ipaddress
import os
import time
from typing import Callable, Iterable, List, Optional

from .bird import Network, ask, has_external_session, is_recovering, learned, neighbour, sessions
from .process import IS_CHECK, attempt, dispatch, run, wait
from .routes import TABLE, held, hold_routes, release_routes, unrouted

UNIT = "calico-node.service"
STATE = "/var/lib/calico-dsl/"
# Both outlive a run that fails, so that the next one waits for the same.
BEFORE_RESTART = STATE + "sessions-before-restart"
BEFORE_CHANGE = "/run/calico-dsl-sessions-before-change"
# As in calico-node's own readiness check, one session is enough once the others have had their time.
GRACE = 30
# Starts the unit if the roll-out ends between its stop and its start. BGP's peers keep a host's routes for only 120 s.
GUARD = "calico-dsl-restart-guard.service"
GUARD_SCRIPT = """down=0
for _ in $(seq 60); do
  sleep 10
  case $(systemctl is-active "$0") in inactive | failed) down=$((down + 1)) ;; *) down=0 ;; esac
  [ $down -lt 3 ] || { systemctl daemon-reload; exec systemctl start --no-block "$0"; }
done"""


def remember(path: str, names: Iterable[str]) -> None:
    if not IS_CHECK and not os.path.exists(path):
        with open(path, "w") as target:
            target.write("".join(name + "\n" for name in sorted(names)))


def recall(path: str) -> Optional[List[str]]:
    if not os.path.exists(path):
        return None
    with open(path) as source:
        return source.read().split()


def forget(path: str) -> None:
    if not IS_CHECK and os.path.exists(path):
        os.remove(path)


def is_active() -> bool:
    return attempt(["systemctl", "is-active", "--quiet", UNIT]).status == 0


def unit_obstacle() -> Optional[str]:
    return None if is_active() else f"{UNIT} is not ready; see `journalctl --unit {UNIT}`"


def await_sessions(is_expected: Callable[[str], bool], needs_bird: bool) -> None:
    start = time.monotonic()

    def obstacle() -> Optional[str]:
        if needs_bird and ask(4, "show status") is None:
            return "BIRD does not answer"
        expected = {name: is_up for name, is_up in sessions().items() if is_expected(name)}
        down = sorted(name for name, is_up in expected.items() if not is_up)
        if down and (len(down) == len(expected) or time.monotonic() - start < GRACE):
            return "no BGP session with " + ", ".join(map(neighbour, down))
        return "BIRD is still learning its routes" if needs_bird and not down and is_recovering() else None

    wait("BGP", obstacle)


def in_pools(pools: Iterable[str]) -> Callable[[Network], bool]:
    """Tells the routes to pods. Without pools in the plan, any route but the default may be one."""
    ranges = [ipaddress.ip_network(pool) for pool in pools]

    def leads_to_pods(network: Network) -> bool:
        return network.prefixlen > 0 and (not ranges or any(network[0] in pool for pool in ranges))

    return leads_to_pods


def dismiss_guard() -> None:
    for verb in [] if IS_CHECK else ["stop", "reset-failed"]:
        attempt(["systemctl", verb, GUARD])


def before_restart() -> None:
    """Only a calico-node that worked is waited for. A new one may need hosts that the roll-out has yet to reach."""
    if is_active() and os.path.exists("/var/lib/calico/nodename") and os.path.isdir(STATE):
        remember(BEFORE_RESTART, [name for name, is_up in sessions().items() if is_up])
        if not IS_CHECK:
            dismiss_guard()
            run(["systemd-run", "--unit=" + GUARD, "/bin/sh", "-c", GUARD_SCRIPT.replace("$", "$$"), UNIT])


def after_restart() -> None:
    earlier = recall(BEFORE_RESTART)
    if earlier is not None:
        dismiss_guard()
        wait("Calico", unit_obstacle)
        await_sessions(lambda name: name in earlier, needs_bird=bool(earlier))
        forget(BEFORE_RESTART)


def hold(*pools: str) -> None:
    remember(BEFORE_CHANGE, sessions())
    hold_routes(in_pools(pools))


def is_explicit(name: str) -> bool:
    return not name.startswith("Mesh_")


def new_sessions(mesh: str, *pools: str) -> None:
    """Waits until the sessions that are to stay can carry all that the mesh and the old peers do."""
    earlier = recall(BEFORE_CHANGE) or []

    def obstacle() -> Optional[str]:
        known = sessions()
        down = [
            neighbour(name)
            for name, is_up in sorted(known.items())
            if not is_up and is_explicit(name) and name not in earlier
        ]
        if down:
            return "no BGP session with " + ", ".join(down)
        # While the mesh is on, Calico passes all its routes to a router of another AS, which so has none to send back.
        # Then the held routes bridge the switch, and `settle` checks the result.
        if mesh == "no-mesh" and not all(map(is_explicit, known)) and not has_external_session():
            on_mesh = [network for network, sources in learned().items() if not all(map(is_explicit, sources))]
            missing = unrouted(filter(in_pools(pools), on_mesh), is_explicit)
            if missing:
                return "only the mesh has routes to {}, so it stays on".format(", ".join(missing[:10]))
        return None

    wait("the new BGP sessions", obstacle, steady=3)
    # A router has learned each block from every node, and for a moment after the mesh ends it still sends packets to
    # the wrong ones. So the nodes keep to the mesh's routes until `settle`.
    if mesh == "no-mesh" and not all(map(is_explicit, sessions())) and has_external_session():
        hold_routes(in_pools(pools), are_preferred=True)


def settle(backend: str, *pools: str) -> None:
    """The end of every roll-out: Calico is ready here, and BGP has the routes that were held."""
    if os.path.exists(STATE + "started-" + UNIT):
        wait("Calico", unit_obstacle)
    if backend == "bird":
        await_sessions(lambda name: True, needs_bird=False)
    expected = held() if backend == "bird" and pools else []

    def obstacle() -> Optional[str]:
        missing = unrouted(filter(in_pools(pools), expected), lambda name: True)
        if not missing:
            return None
        return (
            "BGP has no route to {}. ".format(", ".join(missing[:10]))
            + "Copies of the old routes carry that traffic until BGP has, or until a reboot. If those ranges are gone "
            + f"for good, run `ip route flush table {TABLE}; ip -6 route flush table {TABLE}`."
        )

    if held():
        # confd takes a moment to pass the last change on, and the kernel gets BIRD's routes a moment later.
        wait("the routes to pods", obstacle, steady=6)
    release_routes()
    forget(BEFORE_CHANGE)


def main() -> None:
    dispatch(
        {
            "before-restart": before_restart,
            "after-restart": after_restart,
            "hold": hold,
            "sessions": new_sessions,
            "settle": settle,
        }
    )
