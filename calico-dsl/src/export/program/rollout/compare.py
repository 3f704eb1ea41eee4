"""Finds where the running cluster contradicts the plan, so that applying the plan would take the network down."""

from typing import List, Optional

from .dry_run import try_own_objects
from .elsewhere import contradictions
from .fields import title
from .guards import Migration, migrations
from .observed import DAEMON_SET, UNITS, Running, baselines, container
from .plan import Plan
from .process import Stop
from .record import Record
from .snapshot import Snapshot
from .store import Store


def needed(plan: Plan, snapshot: Optional[Snapshot], record: Record) -> List[Migration]:
    """What the cluster shows and what its record remembers both count."""
    pairs = [baselines(plan, snapshot, record.baseline)] if snapshot else []
    pairs += [(record.baseline, plan.baseline)] if record.baseline else []
    return migrations(plan, pairs)


def rival(plan: Plan, snapshot: Snapshot) -> Optional[str]:
    """An object that shows that another installer runs calico-node, as the operator's or Canal's DaemonSet does."""
    if plan.baseline["installer"] not in [UNITS, DAEMON_SET] or plan.expected:
        return None
    ours = snapshot.find(plan.landmarks.daemon_set, "calico-node", "kube-system")
    for each in snapshot.of(plan.landmarks.daemon_set):
        if each is not ours and container(each, "calico-node"):
            return title(each)
    return "Installation of the Tigera operator" if snapshot.of(plan.landmarks.installation) else None


def compare(store: Store, record: Record, is_early: bool) -> None:
    """Changes nothing, and stops the roll-out if the cluster contradicts the plan or would refuse its objects."""
    plan = store.plan
    snapshot = Snapshot(store, is_early) if plan.is_observable else None
    found = [each for each in needed(plan, snapshot, record) if each.code not in plan.acknowledged]
    faults = [f"{it} [installation-differs]" for it in contradictions(Running(plan, snapshot))] if snapshot else []
    sign = rival(plan, snapshot) if snapshot else None
    if sign:
        faults.append(f"the {sign} runs Calico, and the plan would start a second calico-node on each host")
    if not found and not faults:
        record.check_room()
        try_own_objects(store, record, is_early)
        return
    lines = ["The cluster contradicts the plan, so nothing in it is changed:", *(f"- {fault}" for fault in faults)]
    for each in found:
        lines += [f"- {each.detail()} [{each.code}]", *(f"    {at}. {step}" for at, step in enumerate(each.steps, 1))]
    lines.append("Make the plan describe the cluster; `import` writes such a program from a dump.")
    if not faults:
        codes = ",".join(sorted({each.code for each in found}))
        advice = "If the change is meant, take those steps. Where they say so, export with"
        lines.append(f"{advice} `--acknowledge {codes}`.")
    raise Stop("\n".join(lines))
