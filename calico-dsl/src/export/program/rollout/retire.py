"""Takes away what earlier roll-outs installed on this host, and all of Calico from a host that has left."""

import glob
import json
import os
import re
import shutil
from typing import List, Optional, Set

from . import health
from .backup import Backup
from .fields import Object
from .process import STATE, Stop, attempt, changes, mode, native, run
from .routes import BIRD_PROTOCOL, FELIX_PROTOCOL, in_pools, ip_batch, routes
from .systemd import try_restart
from .tunnel import DEVICES

IDENTITY = STATE + "identity.kubeconfig"
TOKENS = "/var/lib/calico/credentials/"
# The records of release 1.1.0 do not list their kubeconfigs.
USUAL_KUBECONFIGS = ["/etc/calico/kubeconfig", "/etc/cni/net.d/calico-kubeconfig"]
NOTHING: Object = {"path": "", "files": [], "present": [], "kept": [], "services": [], "amended": [], "kubeconfigs": []}


def read(path: str) -> str:
    if not os.path.isfile(native(path)):
        return ""
    with open(native(path), encoding="utf-8", errors="replace") as file:
        return file.read()


def unused_credentials(earlier: Set[str], planned: Object) -> List[str]:
    """Our kubeconfigs that left the plan, and the tokens that no other one names."""
    ours = {path: read(path) for path in earlier if read(path).startswith("# Written by calico-dsl")}
    gone = [path for path in ours if path not in planned["kubeconfigs"] + planned["present"]]
    staying = "".join(text for path, text in ours.items() if path not in gone)
    tokens = [path for path in glob.glob(TOKENS + "*") if path not in staying]
    return (
        gone + ([] if planned["kubeconfigs"] and not gone else tokens) + ([] if planned["kubeconfigs"] else [IDENTITY])
    )


def retire(planned: Object, backup: Optional[Backup]) -> bool:
    """Stops and removes what only the records of earlier roll-outs list. Returns whether there are any."""
    paths = [path for path in sorted(glob.glob(STATE + "record-*.json")) if path != planned["path"]]
    records = [{"kubeconfigs": USUAL_KUBECONFIGS, **json.loads(read(path))} for path in paths]
    if not records:
        return False

    def left(key: str, *staying: str) -> List[str]:
        return sorted({each for it in records for each in it[key]} - {each for it in staying for each in planned[it]})

    def remove(path: str) -> None:
        if not mode.is_check:
            if backup:
                backup.keep_file(path)
            os.remove(native(path))

    for unit in left("services", "kept"):
        if os.path.exists("/etc/systemd/system/" + unit):
            changes.append(f"Stop {unit}, which is no longer planned")
            if not mode.is_check:
                if backup:
                    backup.keep_unit(unit)
                run(["systemctl", "disable", "--now", "--no-reload", "--", unit])
    for path in left("files", "files", "present") + unused_credentials(set(left("kubeconfigs")), planned):
        if path not in paths and os.path.lexists(native(path)) and not os.path.isdir(native(path)):
            changes.append(f"Remove {path}")
            remove(path)
    if not mode.is_check:
        run(["systemctl", "daemon-reload"])
        for unit in left("amended", "amended", "services"):
            if backup:
                backup.keep_unit(unit, is_ours=False)
            try_restart(unit)
    for path in paths:
        remove(path)
    return True


def clear_firewall() -> None:
    """Felix marks each rule that it puts into another's chain with a comment that starts with `cali:`."""
    for program in [name + kind for name in ["iptables", "ip6tables"] for kind in ["", "-legacy", "-nft"]]:
        for table in re.findall(r"^\*(\w+)\n(.*?)^COMMIT", attempt([program + "-save"]).stdout, re.M | re.S):
            chains = re.findall(r"^:(cali-\S+)", table[1], re.M)
            rules = re.findall(r'^-A ((?!cali-).*--comment "?cali:.*)', table[1], re.M)
            lines = ["-D " + rule for rule in rules] + [f"-{verb} {chain}" for verb in "FX" for chain in chains]
            if lines:
                run([program + "-restore", "--noflush"], "\n".join(["*" + table[0], *lines, "COMMIT\n"]))
    for name in re.findall(r"^cali\S+", attempt(["ipset", "list", "-name"]).stdout, re.M):
        attempt(["ipset", "destroy", name])
    for family, name in re.findall(r"^table (\S+) (calico\S*)", attempt(["nft", "list", "tables"]).stdout, re.M):
        run(["nft", "delete", "table", family, name])


def clear_network(pools: List[str]) -> None:
    health.release()
    for family in [4, 6]:
        for protocol in [BIRD_PROTOCOL, FELIX_PROTOCOL]:
            # Another BIRD of the host's has the same number, so only routes into the planned pools count as Calico's.
            ours = filter(in_pools(pools), routes(family, "proto", protocol, with_blackholes=True)) if pools else []
            ip_batch(family, [f"route flush exact {network} proto {protocol}" for network in ours])
    for device in DEVICES:
        # The kernel's own IPIP device cannot be deleted.
        attempt(["ip", "address", "flush", "dev", device] if device == "tunl0" else ["ip", "link", "delete", device])


def clear(pools: List[str]) -> None:
    retire(NOTHING, None)
    changes.append("Remove Calico's state, routes, tunnels and firewall rules")
    if mode.is_check:
        return
    if health.is_felix_ready():
        raise Stop("calico-node still runs here, in a pod or in a unit of yours. Stop it, and retire the host again.")
    clear_firewall()
    clear_network(pools)
    # The DaemonSet writes these.
    for path in [USUAL_KUBECONFIGS[1], "/etc/cni/net.d/10-calico.conflist"]:
        if re.search("by calico/node|calico-ipam", read(path)):
            os.remove(path)
    for folder in ["/var/lib/calico", STATE]:
        shutil.rmtree(folder, ignore_errors=True)
