"""Waits for Calico's operator, and for what it makes of the Installation."""

from typing import Optional

from .fields import condition, get
from .plan import Manifest
from .process import mode, note, wait
from .store import Store
from .workloads import await_workload, live_nodes


def is_due(store: Store, manifest: Manifest) -> bool:
    """Without an API to write through, the operator makes its pools only in a cluster that has none."""
    return not manifest.follows_operator or mode.is_check or bool(store.listed(store.plan.landmarks.pool))


def await_pools(store: Store, manifest: Manifest) -> None:
    wait("the operator's pools", lambda: None if is_due(store, manifest) else "it has made none")


def obstacle(store: Store) -> Optional[str]:
    plan = store.plan
    wanted = [plan.landmarks.installation.named("default"), plan.landmarks.operator_status.named("calico")]
    live = store.read(wanted)
    installation, report = [live.get(plan.kinds.identity(item)) for item in wanted]
    if report is None:
        return "it has not reported; see `kubectl --namespace tigera-operator describe pods`"
    for name in ["Degraded", "Progressing"]:
        if condition(report, name).get("status") == "True":
            return str(condition(report, name).get("message") or name)
    available, generation = condition(report, "Available"), get(installation, ("metadata", "generation"))
    if available.get("status") != "True" or available.get("observedGeneration", 0) < generation:
        return "it has not yet acted on the Installation"
    # After an upgrade, the report may still be that of the earlier operator.
    running = get(installation, ("status", "calicoVersion"))
    return None if running == plan.operated else f"it runs Calico {running}, not {plan.operated}"


def await_operator(store: Store) -> None:
    if not store.plan.operated or mode.is_check or mode.is_alone:
        return
    if not live_nodes(store):
        note("No kubelet reports to the API server, so nothing waits for the operator.")
        return
    wait("Calico's operator", lambda: obstacle(store))
    for workload in store.plan.operated_workloads:
        await_workload(store, workload)
