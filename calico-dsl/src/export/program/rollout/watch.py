"""A service that looks after BGP on a node while a roll-out goes on, and after one that never ends."""

import json
import os
import sys
import time
from typing import Dict, List

from . import FILES
from .bird import Network, end_recovery, neighbour, sessions
from .process import RUNTIME, mode
from .routes import follow_bird, held, in_pools, is_needed, release_routes
from .systemd import start_transient

UNIT = "calico-dsl-watch.service"
MODULES = ["__init__", "bird", "process", "routes", "systemd", "watch"]
# The seconds after which no roll-out is taken to come back.
LIFETIME = 12 * 3600


def start(pools: List[str]) -> None:
    if mode.is_check:
        return
    os.makedirs(RUNTIME + "rollout", exist_ok=True)
    for name in MODULES:
        with open(f"{RUNTIME}rollout/{name}.py", "w") as file:
            file.write(FILES[name + ".py"])
    idle = mode.dead_addresses() | {neighbour(name) for name, is_up in sessions().items() if not is_up}
    program = f"import sys; sys.path.insert(0, {RUNTIME!r}); from rollout.watch import main; main()"
    start_transient(UNIT, [sys.executable, "-B", "-c", program, json.dumps([pools, sorted(idle)])])


def main() -> None:
    pools, idle = json.loads(sys.argv[1])
    start = time.monotonic()
    differing: Dict[Network, float] = {}
    while time.monotonic() - start < LIFETIME or is_needed(held()):
        end_recovery(lambda name: neighbour(name) in idle)
        follow_bird(in_pools(pools), differing)
        time.sleep(2)
    release_routes()
