"""The ConfigMap in which roll-outs keep their record of a cluster. It is a stored format."""

import itertools
import json
from typing import Any, Dict, List, Optional

from .fields import STATED, Object, bare, get, header, title
from .plan import Baseline, Definitions
from .process import Stop, attempt, mode
from .store import Store, Unavailable

# What a ConfigMap holds, less room for the checksums of definitions.
MOST_BYTES = 2**20 - 2**13


def version(step: Definitions) -> str:
    return step.checksum + (json.dumps(step.patch, sort_keys=True) if step.patch else "")


class Record:
    """What roll-outs have applied and not yet taken away, the checksums of the definitions, and the last baseline."""

    def __init__(self, store: Store, is_early: bool = False) -> None:
        self.store, self.is_usable = store, True
        self.live: Optional[Object] = None
        try:
            self.live = store.find(store.plan.record)
        except Unavailable:
            # Calico on etcd works without Kubernetes. Its own objects are then known by their stamp alone.
            if store.plan.needs_kubernetes and not mode.is_check and not is_early:
                raise
            self.is_usable = False
        try:
            self.data = {key: json.loads(text) for key, text in (get(self.live, ("data",)) or {}).items()}
        except ValueError as error:
            raise Stop(
                f"The {title(store.plan.record)}, in which roll-outs keep their record, cannot be read: {error}. "
                "Restore it, or delete it and roll out the plan that the cluster runs."
            ) from None
        self.definitions: Dict[str, str] = self.data.get("definitions", {})
        self.baseline: Optional[Baseline] = self.data.get("baseline") or self.upgraded_baseline()
        if self.baseline:
            hosts = [{"inventory_name": host["name"], **host} for host in self.data.get("hosts", [])]
            self.baseline = dict(self.baseline, hosts=hosts)
        self.listed: Optional[List[Object]] = None
        # Whether it has been saved with a change, or would have been.
        self.is_outdated = False

    def is_foreign(self) -> bool:
        """Whether what it lists is not ours to take away: another program's, or now another tool's installation."""
        is_handed_over = self.store.plan.expected and self.baseline and not self.baseline.get("keeper")
        return bool(is_handed_over) or get(self.baseline, ("owner",)) not in [None, self.store.plan.baseline["owner"]]

    def upgraded_baseline(self) -> Optional[Baseline]:
        """Of a baseline, the list of release 1.1.0 tells only that the DaemonSet was ours."""
        node = self.store.plan.landmarks.daemon_set.named("calico-node", "kube-system")
        return {"installer": "a DaemonSet"} if node in self.data.get("objects", []) else None

    def is_applied(self, step: Definitions) -> bool:
        """Whether a roll-out has applied these definitions, and nobody has deleted one since."""
        if self.definitions.get(step.name) != version(step):
            return False
        if step.file not in self.store.has_definitions:
            self.store.has_definitions[step.file] = not attempt(
                self.store.kubectl("get", "--output=name", "--filename=" + step.file)
            ).status
        return self.store.has_definitions[step.file]

    def note_applied(self, step: Definitions) -> None:
        self.definitions[step.name], self.store.has_definitions[step.file] = version(step), True
        self.save()

    def objects(self) -> List[Object]:
        """The headers of what is applied, in order. The list may be changed in place."""
        if self.listed is None:
            self.listed = (
                self.search()
                if "applied" not in self.data
                else [
                    header(run["api_version"], run["kind"], name, run["namespace"])
                    for run in self.data["applied"]
                    for name in run["names"]
                ]
            )
        return self.listed

    def search(self) -> List[Object]:
        """Without a whole list, as release 1.1.0 kept none, Calico's objects are found by their stamp."""
        plan, known = self.store.plan, self.data.get("objects", [])
        ids = set(map(plan.kinds.identity, known))
        found = [item for kind in plan.searched if plan.writes_calico() for item in self.store.listed(kind)]
        ours = [bare(item) for item in found if get(item, STATED) and plan.kinds.identity(item) not in ids]
        return [*sorted(ours, key=plan.kinds.identity, reverse=True), *known]

    def unlisted(self) -> List[Object]:
        """The headers of the planned objects that belong in the list and are not in it."""
        plan = self.store.plan
        known = set(map(plan.kinds.identity, self.objects()))
        listed = [item for item in plan.objects() if plan.kinds.of(item).ownership != "fields-of-host"]
        return [bare(item) for item in listed if plan.kinds.identity(item) not in known]

    def check_room(self) -> None:
        """Stops the roll-out if the record would outgrow a ConfigMap on the way."""
        listed = (self.objects() + self.unlisted()) if "applied" in self.data else self.store.plan.objects()
        size = sum(map(len, self.texts(listed, self.store.plan.baseline).values()))
        if self.is_usable and size > MOST_BYTES:
            raise Stop(
                f"The record of this plan's objects and hosts would take {size} bytes, which is more than a ConfigMap "
                "holds, so nothing in the cluster is changed. Put objects of one kind and namespace next to each "
                "other in your manifests, or apply some of them in another way."
            )

    def texts(self, objects: List[Object], baseline: Optional[Baseline]) -> Dict[str, str]:
        def shared(item: Object) -> Object:
            namespace = item["metadata"].get("namespace") or ""
            return {"api_version": item["apiVersion"], "kind": item["kind"], "namespace": namespace}

        def stored(host: Object) -> Object:
            return {key: value for key, value in host.items() if (key, value) != ("inventory_name", host["name"])}

        runs = itertools.groupby(objects, shared)
        data: Dict[str, Any] = {
            "applied": [dict(common, names=[item["metadata"]["name"] for item in run]) for common, run in runs],
            "definitions": self.definitions,
            "baseline": baseline and dict(baseline, hosts=[]),
            "hosts": [stored(host) for host in get(baseline, ("hosts",)) or []],
        }
        return {key: json.dumps(value, sort_keys=True, separators=(",", ":")) for key, value in data.items()}

    def save(self) -> None:
        if not self.is_usable:
            return
        record = dict(self.store.plan.record, data=self.texts(self.objects(), self.baseline))
        self.is_outdated |= record["data"] != get(self.live, ("data",))
        if record["data"] != get(self.live, ("data",)) and not mode.is_check:
            self.store.write("replace" if self.live else "create", [record])
            self.live, self.data = record, {key: json.loads(text) for key, text in record["data"].items()}
