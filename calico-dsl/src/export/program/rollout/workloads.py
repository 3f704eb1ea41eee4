"""Waits for Calico's DaemonSet and Deployments."""

import json
import re
import time
from typing import Dict, List, Set, Tuple, Union

from .fields import LAST_APPLIED, Object, bare, condition, get, title
from .kinds import ref
from .plan import Manifest, Plan
from .process import Ailing, Fatal, Stop, mode, note, owed, run, wait
from .store import Store, items

STRATEGY = ("spec", "updateStrategy", "type")
REVISION = ("metadata", "labels", "controller-revision-hash")
# A new pod that says one of these for so many seconds is given up, while its node's peers still keep its routes.
BROKEN, BROKEN_FOR = re.compile(r"ErrImage|BackOff|InvalidImageName|Create\w+Error|RunContainerError"), 30


def workloads_of(plan: Plan, manifests: List[Manifest]) -> List[Object]:
    kinds = [plan.landmarks.daemon_set.kind, plan.landmarks.deployment.kind]
    return [item for each in manifests if each.is_calicos for item in each.objects if item["kind"] in kinds]


def live_nodes(store: Store) -> Set[str]:
    """The nodes whose kubelet reports. The pods of any other never become ready, whatever is rolled out."""
    nodes = store.listed(store.plan.landmarks.node)
    reporting = [node for node in nodes if condition(node, "Ready").get("status") in ["True", "False"]]
    return {node["metadata"]["name"] for node in reporting} - set(mode.dead)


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


def selected(store: Store, live: Object, kind: str) -> List[Object]:
    """A workload's pods or revisions."""
    selector = ",".join(f"{key}={value}" for key, value in live["spec"]["selector"]["matchLabels"].items())
    namespace = "--namespace=" + live["metadata"]["namespace"]
    return items(run(store.kubectl("get", kind, namespace, "--selector=" + selector, "--output=json")))


def pace(store: Store, stated: Object, live: Object, is_paused: bool) -> None:
    """Pauses a DaemonSet's rolling update, or lets it go on.

    Kubernetes replaces every old pod that is not ready, whatever `maxUnavailable` says. A calico-node is not ready
    once its only BGP peer is down, so one broken pod on a route reflector would take all its clients with it.
    """
    wanted = "OnDelete" if is_paused else "RollingUpdate"
    if get(stated, STRATEGY) == "RollingUpdate" and is_observed(live) and get(live, STRATEGY) != wanted:
        store.patch(stated, {"spec": {"updateStrategy": {"type": wanted}}})


class Pods:
    """A workload's pods, by whether their node is alive."""

    def __init__(self, store: Store, live: Object, nodes: Set[str]) -> None:
        self.store, self.live, self.is_per_node = store, live, ref(live) == store.plan.landmarks.daemon_set
        pods = [pod for pod in selected(store, live, "pods") if pod["status"]["phase"] != "Failed"]
        self.stranded = {pod["spec"].get("nodeName") for pod in pods} - nodes - {None}
        running = [pod for pod in pods if not pod["metadata"].get("deletionTimestamp")]
        self.living = [pod for pod in running if pod["spec"].get("nodeName") not in self.stranded]

    def unready(self) -> List[str]:
        # A Deployment may ask for more pods than there are nodes for.
        placed = [pod for pod in self.living if self.is_per_node or pod["spec"].get("nodeName")]
        counted = placed or ([] if self.stranded else self.living)
        found = [reason(pod) for pod in counted if condition(pod, "Ready").get("status") != "True"][:10]
        if not self.is_per_node and not self.living and not self.stranded:
            found.append("it has no pods")
        missing = self.live.get("status", {}).get("desiredNumberScheduled", 0) - len(self.living) - len(self.stranded)
        return found + ([f"{missing} pods are missing"] if missing > 0 else [])

    def old(self) -> List[Object]:
        """A DaemonSet's pods on living nodes that are still to be replaced."""
        revisions = selected(self.store, self.live, "controllerrevisions")
        newest = get(max(revisions, key=lambda each: each["revision"], default={}), REVISION)
        return [pod for pod in self.living if newest and get(pod, REVISION) != newest]

    def replace(self, old: List[Object]) -> None:
        """Kubernetes would spend `maxUnavailable` on the dead nodes, and never get to these."""
        most = str(get(self.live, ("spec", "updateStrategy", "rollingUpdate", "maxUnavailable")) or 1)
        count = len(self.living) * int(most[:-1]) // 100 if most.endswith("%") else int(most)
        names = [pod["metadata"]["name"] for pod in old[: max(count, 1)]]
        if not mode.is_check:
            namespace = "--namespace=" + self.live["metadata"]["namespace"]
            run(self.store.kubectl("delete", "pods", namespace, "--wait=false", "--ignore-not-found", *names))


def obstacle(store: Store, stated: Object) -> str:
    live = store.find(stated)
    if live is None:
        return "it does not exist"
    pods, left = Pods(store, live, live_nodes(store)), outdated(store.plan, stated, live)
    found = pods.unready()
    if not is_observed(live):
        return "; ".join([*found, "its controller has yet to act"])
    old = pods.old() if left and pods.is_per_node else []
    pace(store, stated, live, is_paused=bool(left and found) or bool(old and pods.stranded))
    if old and pods.stranded and not found:
        pods.replace(old)
    if old:
        nodes = sorted(pod["spec"].get("nodeName") or "no node" for pod in old)
        found.append("{} pods are still to be replaced, next on {}".format(len(old), ", ".join(nodes[:3])))
    elif left and not pods.stranded:
        found.append(f"{left} pods are still to be replaced")
    elif left and not found:
        text = "the {} on {}, whose kubelet does not report".format(title(stated), ", ".join(sorted(pods.stranded)))
        owed.extend({text} - set(owed))
    return "; ".join(found)


def troubles(store: Store) -> Tuple[List[str], bool]:
    """The titles of Calico's workloads that exist and are not ready, and whether one is in the middle of an update."""
    planned = workloads_of(store.plan, store.plan.manifests()) + (
        store.plan.operated_workloads if store.plan.operated else []
    )
    present = [(stated, live) for stated in planned for live in filter(None, [store.find(stated)])]
    nodes = live_nodes(store) if present else set()
    unready = [title(live) for _, live in present if nodes and Pods(store, live, nodes).unready()]
    return unready, bool(nodes) and any(outdated(store.plan, stated, live) for stated, live in present)


def await_workload(store: Store, stated: Object, was_serving: bool = False) -> None:
    broken_since: Dict[str, float] = {}

    def watched() -> str:
        found, now = obstacle(store, stated), time.monotonic()
        for pod in [part.split()[0] for part in found.split("; ") if BROKEN.search(part) and was_serving]:
            if now - broken_since.setdefault(pod, now) > BROKEN_FOR and title(stated) not in mode.ailing:
                raise Fatal(f"A new pod of the {title(stated)} does not start: {found}")
        return found

    if mode.is_check:
        return
    if not live_nodes(store):
        note(f"No kubelet reports to the API server, so nothing waits for the pods of {title(stated)}.")
        return
    try:
        wait(title(stated), watched)
    except Stop as error:
        raise (Ailing(str(error)) if title(stated) in mode.ailing else error) from None


def await_replacement(store: Store, workloads: List[Object]) -> None:
    """Waits where pods that serve are being replaced. New ones may need hosts that the roll-out has yet to reach."""
    for item in workloads:
        live = store.find(item)
        is_serving = get(live, ("status", "numberReady")) or get(live, ("status", "readyReplicas"))
        if live and is_serving and outdated(store.plan, item, live):
            await_workload(store, item, was_serving=True)


def claim_workloads(store: Store, manifest: Manifest) -> None:
    """Has `kubectl apply` replace a workload that was made with `kubectl create`, as it replaces one that was applied.

    It would otherwise add a `value` beside a variable's `valueFrom`, which the API server refuses.
    """
    for live in store.read(workloads_of(store.plan, [manifest])).values():
        if not mode.is_check and not get(live, LAST_APPLIED):
            whole = json.dumps(dict(bare(live), spec=live["spec"]))
            run(store.kubectl("apply", "set-last-applied", "--create-annotation", "--filename=-"), whole)
            store.forget(live["kind"])
