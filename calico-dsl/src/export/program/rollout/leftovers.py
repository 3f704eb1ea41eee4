"""Finds what earlier roll-outs applied and the plan no longer has."""

import copy
import ipaddress
import re
from typing import List, Optional

from .fields import STATED, Object, get, remove, title
from .kinds import ref
from .process import Stop, changes, run
from .reconcile import Edit, Interim, removal
from .record import Record
from .store import Store


def unplanned(store: Store, record: Record) -> List[Object]:
    """The live objects that the record lists and the plan lacks, in the record's order."""
    plan, identity = store.plan, store.plan.kinds.identity
    planned = set(map(identity, plan.objects()))
    readable = [item for item in record.objects() if plan.writes_calico() or not store.is_resource(ref(item))]
    recorded = [item for item in readable if identity(item) not in planned]
    live = store.read(recorded)
    return [live[key] for key in map(identity, recorded) if key in live]


def disown(store: Store, record: Record) -> None:
    """Leaves what another program has applied to itself, so that no roll-out of this one takes it away."""
    for item in unplanned(store, record):
        if get(item, STATED):
            item = copy.deepcopy(item)
            remove(item, STATED)
            store.write("replace", [item])
            changes.append(f"{title(item)}: stays, and is no longer recorded")
    record.objects().clear()


def leftovers(store: Store, record: Record) -> List[Object]:
    """The live objects that carry our stamp and are not planned, in the order in which they go.

    What uses goes before what is used. Otherwise they go backwards, so the policies that hold the lifelines go last.
    """
    plan, identity = store.plan, store.plan.kinds.identity
    planned = set(map(identity, plan.objects()))
    found = [] if record.is_foreign() else unplanned(store, record)
    places = {identity(item): place for place, item in enumerate(found, 1)}

    nodes = store.listed(plan.landmarks.node) if record.is_usable else []
    nodes += store.listed(plan.landmarks.calico_node) if plan.calicoctl and not plan.is_on_kubernetes else []
    # A host that has left the plan may still run, and needs its AS and its labels until it is retired.
    found += [node for node in nodes if node["metadata"]["name"] in plan.hosts and identity(node) not in planned]
    ours = [item for item in found if get(item, STATED)]
    return sorted(ours, key=lambda item: (-plan.kinds.of(item).rank, -places.get(identity(item), 0), identity(item)))


def removals(store: Store, record: Record, interim: Optional[Interim]) -> List[Edit]:
    def timing(live: Object) -> Optional[Interim]:
        # A node that restarts without the right to read it would lose this session in the middle of its restart.
        has_password = any(get(live, field.path) for field in store.plan.kinds.of(live).timed("password"))
        is_first = has_password and not store.plan.reads_passwords and store.plan.kinds.of(live).ownership == "whole"
        return None if is_first else interim

    return list(filter(None, (removal(store.plan, live, timing(live)) for live in leftovers(store, record))))


def addresses_in(store: Store, record: Record, pool: Object) -> int:
    """How many addresses of a pool are in use: those that Calico has handed out, else those that pods have."""
    cidr = pool["spec"]["cidr"]
    row = re.search(rf"IP Pool *\| *{re.escape(cidr)} *\|[^|]*\| *([\d.e+]+)", run(store.calicoctl("ipam", "show")))
    if not row:
        raise Stop(f"`calicoctl ipam show` does not list the pool {cidr}")
    if float(row.group(1)) or not record.is_usable:
        return int(float(row.group(1)))
    template = '--output=jsonpath={.items[?(@.status.phase=="Running")].status.podIPs[*].ip}'
    pods = run(store.kubectl("get", "pods", "--all-namespaces", template)).split()
    return sum(ipaddress.ip_address(address) in ipaddress.ip_network(cidr) for address in pods)
