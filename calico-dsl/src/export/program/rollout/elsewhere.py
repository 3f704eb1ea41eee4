"""Holds an installation that another tool has made against what the plan states of it.

`expected.rs` in the Rust library describes the expectations, and reads a dump in the same way.
"""

from typing import Any, Dict, List, Optional

from .fields import STATED, Object, get
from .observed import Running, container, pool_of

UNSET, A_LIST = "unset", "a list"


def spelt(value: Any) -> str:
    text = str(value).lower()
    if value is None:
        return UNSET
    return A_LIST if isinstance(value, list) or text.startswith(("tcp:", "udp:", "none")) else text


def presence(is_there: Any) -> str:
    return "present" if is_there else "absent"


def setting(running: Running, variable: str, field: Optional[str]) -> Optional[str]:
    """The value of the variable, or else of the field. `None` if it could not be read."""
    variables = {name.upper(): value for name, value in running.variables(running.node).items()}
    if not running.node or variable in variables:
        return variables.get(variable) and spelt(variables[variable])
    if not field:
        return UNSET
    snapshot, kind = running.snapshot, running.marks.felix
    return spelt(get(snapshot.find(kind, "default"), ("spec", field))) if snapshot.knows(kind) else None


def data_plane(running: Running) -> Optional[str]:
    if running.installation:
        stated = get(running.installation, ("spec", "calicoNetwork", "linuxDataplane"))
        return {"BPF": "eBPF", "Nftables": "nftables"}.get(stated, "iptables")
    ebpf, nftables = [setting(running, it.variable, it.field) for it in running.plan.agreed if it.data_plane]
    if not ebpf or not nftables:
        return None
    return "eBPF" if ebpf == "true" else "nftables" if nftables == "enabled" else "iptables"


def others_pools(running: Running, own: List[str]) -> str:
    pools = running.snapshot.of(running.marks.pool)
    others = [it for it in pools if it["metadata"]["name"] not in own and not get(it, STATED)]
    for_pods = [pool_of(it) for it in others if get(it, ("spec", "allowedUses")) != ["LoadBalancer"]]
    return ", ".join(sorted({"{range} ({tunnel})".format(**pool) for pool in for_pods})) or "none"


def facts(running: Running, expected: Object) -> Dict[str, Optional[str]]:
    snapshot, marks, is_operated = running.snapshot, running.marks, bool(running.installation)

    def deploys(program: str) -> Optional[str]:
        scaled = [it for it in snapshot.of(marks.deployment) if get(it, ("spec", "replicas")) != 0]
        found = any(container(it, program) for it in scaled)
        return presence(is_operated or found) if snapshot.knows(marks.deployment) else None

    node = presence(False) if snapshot.knows(marks.daemon_set) else None
    if is_operated:
        node = "the operator's pods in `calico-system`"
    elif running.node:
        node = "a DaemonSet's pods in `{}`".format(running.node["metadata"]["namespace"])
    release, api, ipam = running.release(), running.api(), running.backend() != "none" and running.ipam()
    return {
        "node": node,
        "line": release and release.rpartition(".")[0],
        "datastore": running.datastore(),
        "backend": running.backend(),
        "host_local": presence(ipam == "host-local") if ipam else None,
        "data_plane": data_plane(running),
        "native": api and presence(api == "native"),
        "controller": deploys("calico-kube-controllers"),
        "typha": deploys("calico-typha"),
        "pools": others_pools(running, expected["own_pools"]) if snapshot.knows(marks.pool) else None,
    }


def contradictions(running: Running) -> List[str]:
    """Each says what the cluster has, and what the plan states."""
    expected, lines = running.plan.expected, []
    if not expected:
        return []
    for name, found in facts(running, expected).items():
        stated, words = expected["facts"][name]
        if found not in [None, stated]:
            lines.append(f"{words}: {found} in the cluster, {stated} in the plan")
    for row in expected["felix"]:
        found = setting(running, row["variable"], row["field"])
        if found not in [None, *row["accepted"]]:
            lines.append(
                "Felix's `{}`: {} from the installer, {} in the plan".format(row["name"], found, row["accepted"][0])
            )
    return lines
