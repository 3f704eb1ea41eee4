"""Watches Calico on this host through a roll-out."""

import http.client
import json
import os
import time
from typing import Callable, Dict, List, Optional

from . import watch
from .bird import ask, end_recovery, external_neighbours, is_recovering, learned, neighbour, sessions
from .process import RUNTIME, STATE, mode, wait
from .routes import held, hold_routes, in_pools, next_hops, release_routes, unrouted
from .systemd import start_transient, stop_transient, systemctl_says

UNIT = "calico-node.service"
FELIX_HEALTH_PORT = 9099
# Each has the sessions, and whether they were up. Both outlive a run that is killed, so the next waits for the same.
BEFORE_RESTART = RUNTIME + "sessions-before-restart"
BEFORE_CHANGE = RUNTIME + "sessions-before-change"
# As in calico-node's own readiness check, one session is enough once the others have had their time.
GRACE = 30
# Felix sees a new setting, waits two seconds, and restarts.
FELIX_RESTARTS_WITHIN = 3
# Starts the unit if this process is killed between its stop and its start.
GUARD = "calico-dsl-restart-guard.service"
GUARD_SCRIPT = """down=0
for _ in $(seq 60); do
  sleep 10
  case $(systemctl is-active "$0") in inactive | failed) down=$((down + 1)) ;; *) down=0 ;; esac
  [ $down -lt 3 ] || { systemctl daemon-reload; exec systemctl start --no-block "$0"; }
done"""


def remember(path: str) -> None:
    if not mode.is_check and not os.path.exists(path):
        with open(path, "w") as target:
            json.dump(sessions(), target)


def recall(path: str) -> Optional[Dict[str, bool]]:
    if not os.path.exists(path):
        return None
    with open(path) as source:
        return dict(json.load(source))


def forget(path: str) -> None:
    if not mode.is_check and os.path.exists(path):
        os.remove(path)


def is_active() -> bool:
    return systemctl_says("is-active", UNIT)


def is_felix_ready() -> bool:
    connection = http.client.HTTPConnection("localhost", FELIX_HEALTH_PORT, timeout=2)
    try:
        connection.request("GET", "/readiness")
        return connection.getresponse().status < 300
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def unit_obstacle() -> Optional[str]:
    return None if is_active() else f"{UNIT} is not ready; see `journalctl --unit {UNIT}`"


def is_to_living(name: str) -> bool:
    return neighbour(name) not in mode.dead_addresses()


def lacking(names: List[str]) -> str:
    return "no BGP session with " + ", ".join(sorted(set(map(neighbour, names))))


def session_obstacle(is_expected: Callable[[str], bool], start: float) -> Optional[str]:
    expected = {name: is_up for name, is_up in sessions().items() if is_expected(name) and is_to_living(name)}
    down = [name for name, is_up in expected.items() if not is_up]
    return lacking(down) if down and (len(down) == len(expected) or time.monotonic() - start < GRACE) else None


def before_restart() -> None:
    """Only a calico-node that worked is waited for. A new one may need hosts that the roll-out has yet to reach."""
    if is_active() and os.path.exists("/var/lib/calico/nodename") and not mode.is_check:
        remember(BEFORE_RESTART)
        start_transient(GUARD, ["/bin/sh", "-c", GUARD_SCRIPT.replace("$", "$$"), UNIT])


def after_restart() -> None:
    earlier, start = recall(BEFORE_RESTART), time.monotonic()
    if earlier is None or mode.is_check:
        return
    expected = {name for name, was_up in earlier.items() if was_up and is_to_living(name)}

    def obstacle() -> Optional[str]:
        end_recovery(lambda name: name not in expected or time.monotonic() - start > GRACE)
        if expected and ask(4, "show status") is None:
            return "BIRD does not answer"
        found = session_obstacle(expected.__contains__, start) or unit_obstacle()
        return found or ("BIRD is still learning its routes" if is_recovering() else None)

    stop_transient(GUARD)
    wait("Calico", obstacle, patience=mode.outage if expected else None)
    forget(BEFORE_RESTART)


def hold(pools: List[str], moves_routes: bool, has_routers: bool) -> None:
    if moves_routes:
        remember(BEFORE_CHANGE)
        # A router of another AS has each block from every node that knows it, and may name the wrong one while a
        # session between nodes is replaced. That node sees only half of a connection, and drops it. So direct routes
        # come first.
        external, has_mesh = external_neighbours(), not all(map(is_explicit, sessions()))
        is_direct = (has_mesh or bool(external)) and not external & next_hops(in_pools(pools))
        hold_routes(in_pools(pools), are_preferred=is_direct and (has_routers or bool(external)))
    watch.start(pools)


def release() -> None:
    stop_transient(watch.UNIT)
    release_routes()
    forget(BEFORE_CHANGE)


def is_explicit(name: str) -> bool:
    return not name.startswith("Mesh_")


def new_sessions(has_mesh: bool, pools: List[str]) -> None:
    """Waits until the sessions that are to stay can carry all that the mesh and the old peers do."""
    earlier = recall(BEFORE_CHANGE) or {}

    def obstacle() -> Optional[str]:
        known = sessions()
        new = [name for name in known if is_explicit(name) and is_to_living(name) and name not in earlier]
        if not all(known[name] for name in new):
            return lacking([name for name in new if not known[name]])
        # While the mesh is on, Calico passes all its routes to a router of another AS, which so has none to send back.
        # Then the held routes bridge the switch, and `settle` checks the result.
        if not has_mesh and not all(map(is_explicit, known)) and not external_neighbours():
            on_mesh = [
                network
                for network, sources in learned().items()
                if any(is_to_living(name) and not is_explicit(name) for name in sources)
            ]
            missing = unrouted(filter(in_pools(pools), on_mesh), is_explicit)
            if missing:
                return "only the mesh has routes to {}, so it stays on".format(", ".join(missing[:10]))
        return None

    wait("the new BGP sessions", obstacle, steady=3)
    # A router has learned each block from every node, and for a moment after the mesh ends it still sends packets to
    # the wrong ones. So the nodes keep to the mesh's routes until `settle`.
    if not has_mesh and not all(map(is_explicit, sessions())) and external_neighbours():
        hold_routes(in_pools(pools), are_preferred=True)


def await_felix() -> None:
    start = time.monotonic()
    while not mode.is_check and is_felix_ready() and time.monotonic() - start < FELIX_RESTARTS_WITHIN:
        time.sleep(0.1)
    wait("Felix", lambda: None if is_felix_ready() else "it is not ready since its settings changed")


def await_changed_sessions(earlier: Dict[str, bool], pools: List[str]) -> None:
    """Each session that was up and is still planned is up again, and BGP has the routes that were held."""

    def obstacle() -> Optional[str]:
        down = [name for name, is_up in sessions().items() if earlier.get(name) and is_to_living(name) and not is_up]
        if down:
            return lacking(down) + ", which was up before"
        expected = filter(in_pools(pools), held(mode.dead_addresses())) if pools else []
        missing = unrouted(expected, lambda name: True)
        return "BGP has no route to {}".format(", ".join(missing[:10])) if missing else None

    # confd takes a moment to pass the last change on, and the kernel gets BIRD's routes a moment later.
    wait("BGP", obstacle, steady=6, patience=mode.outage)


def settle(has_bird: bool, pools: List[str], awaits_felix: bool) -> None:
    """The end of every roll-out: Calico is ready here, and needs no held route."""
    if os.path.exists(STATE + "started-" + UNIT):
        wait("Calico", unit_obstacle)
    if awaits_felix:
        await_felix()
    earlier, start = recall(BEFORE_CHANGE), time.monotonic()
    if has_bird and (earlier is not None or held()):
        await_changed_sessions(earlier or {}, pools)
    if has_bird:
        wait("BGP", lambda: session_obstacle(lambda name: True, start))
    release()
