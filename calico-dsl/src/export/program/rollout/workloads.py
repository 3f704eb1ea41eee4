"""Waits for Calico's DaemonSet and Deployments."""

import json
from typing import List, Set, Union

from .fields import LAST_APPLIED, Object, bare, condition, get, title
from .kinds import ref
from .plan import Manifest, Plan
from .process import IS_CHECK, note, run, wait
from .store import Store, items

STRATEGY = ("spec", "updateStrategy", "type")


def workloads_of(plan: Plan, manifests: List[Manifest]) -> List[Object]:
    kinds = [plan.landmarks.daemon_set.kind, plan.landmarks.deployment.kind]
    return [item for each in manifests if each.is_calicos for item in each.objects if item["kind"] in kinds]


def live_nodes(store: Store) -> Set[str]:
    """The nodes whose kubelet reports. The pods of any other never become ready, whatever is rolled out."""
    nodes = store.listed(store.plan.landmarks.node)
    return {node["metadata"]["name"] for node in nodes if condition(node, "Ready").get("status") in ["True", "False"]}


def is_observed(live: Object) -> bool:
    """Whether its controller has acted on the last change."""
    return bool(live.get("status", {}).get("observedGeneration", 0) >= live["metadata"]["generation"])


def outdated(plan: Plan, stated: Object, live: Object) -> Union[int, str]:
    """How many pods are still to be replaced. The plan's strategy counts, since `pace` changes the live one."""
    status = live.get("status", {})
    if not is_observed(live):
        return "its"
    if get(stated, STRATEGY) == "OnDelete":
        return 0
    if ref(live) == plan.landmarks.daemon_set:
        return int(status.get("desiredNumberScheduled", 0) - status.get("updatedNumberScheduled", 0))
    return int(max(status.get("replicas", 0), live["spec"]["replicas"]) - status.get("updatedReplicas", 0))


def reason(pod: Object) -> str:
    statuses = [get(pod, ("status", key)) or [] for key in ["initContainerStatuses", "containerStatuses"]]
    waiting = [(each["name"], get(each, ("state", "waiting", "reason"))) for each in statuses[0] + statuses[1]]
    causes = [f" ({name}: {cause})" for name, cause in waiting if cause not in [None, "PodInitializing"]]
    return "{} on {} is not ready{}".format(
        pod["metadata"]["name"], pod["spec"].get("nodeName", "no node"), "".join(causes[:1])
    )


def pace(store: Store, stated: Object, live: Object, is_healthy: bool) -> None:
    """Pauses a DaemonSet's rolling update while one of its pods is not ready.

    Kubernetes replaces every old pod that is not ready, whatever `maxUnavailable` says. A calico-node is not ready
    once its only BGP peer is down, so one broken pod on a route reflector would take all its clients with it.
    """
    if get(stated, STRATEGY) == "RollingUpdate" and is_observed(live):
        wanted = "RollingUpdate" if is_healthy or not outdated(store.plan, stated, live) else "OnDelete"
        if get(live, STRATEGY) != wanted:
            store.patch(stated, {"spec": {"updateStrategy": {"type": wanted}}})


def obstacle(store: Store, stated: Object, nodes: Set[str]) -> str:
    live = store.find(stated)
    if live is None:
        return "it does not exist"
    selector = ",".join(f"{key}={value}" for key, value in live["spec"]["selector"]["matchLabels"].items())
    namespace = "--namespace=" + live["metadata"]["namespace"]
    pods = items(run(store.kubectl("get", "pods", namespace, "--selector=" + selector, "--output=json")))
    pods = [pod for pod in pods if not pod["metadata"].get("deletionTimestamp") and pod["status"]["phase"] != "Failed"]
    placed = [pod for pod in pods if pod["spec"].get("nodeName") in nodes]
    is_per_node = ref(live) == store.plan.landmarks.daemon_set
    if is_per_node:
        # Each of its pods has a node that it will get.
        placed += [pod for pod in pods if not pod["spec"].get("nodeName")]
    found = [reason(pod) for pod in placed or pods if condition(pod, "Ready").get("status") != "True"][:10]
    if not is_per_node and not pods:
        found.append("it has no pods")
    if len(pods) < live["status"].get("desiredNumberScheduled", 0):
        found.append("{} pods are missing".format(live["status"]["desiredNumberScheduled"] - len(pods)))
    pace(store, stated, live, is_healthy=not found)
    if outdated(store.plan, stated, live):
        found.append(f"{outdated(store.plan, stated, live)} pods are still to be replaced")
    return "; ".join(found)


def await_workload(store: Store, stated: Object) -> None:
    if IS_CHECK:
        return
    nodes = live_nodes(store)
    if nodes:
        wait(title(stated), lambda: obstacle(store, stated, nodes))
    else:
        note(f"No kubelet reports to the API server, so nothing waits for the pods of {title(stated)}.")


def await_replacement(store: Store, manifest: Manifest) -> None:
    """Waits where pods that serve are being replaced. New ones may need hosts that the roll-out has yet to reach."""
    for item in workloads_of(store.plan, [manifest]):
        live = store.find(item)
        is_serving = get(live, ("status", "numberReady")) or get(live, ("status", "readyReplicas"))
        if live and is_serving and outdated(store.plan, item, live):
            await_workload(store, item)


def claim_workloads(store: Store, manifest: Manifest) -> None:
    """Has `kubectl apply` replace a workload that was made with `kubectl create`, as it replaces one that was applied.

    It would otherwise add a `value` beside a variable's `valueFrom`, which the API server refuses.
    """
    for live in store.read(workloads_of(store.plan, [manifest])).values():
        if not IS_CHECK and not get(live, LAST_APPLIED):
            whole = json.dumps(dict(bare(live), spec=live["spec"]))
            run(store.kubectl("apply", "set-last-applied", "--create-annotation", "--filename=-"), whole)
