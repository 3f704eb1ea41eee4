"""Reads the objects that tell how Calico runs in the cluster."""

import json
from functools import partial
from typing import Callable, Dict, List, Optional

from .fields import Object, get
from .kinds import Ref, ref
from .process import Stop, note
from .store import Store, Unavailable

NATIVE, STORED = "projectcalico.org", "crd.projectcalico.org"
ADMIN_POLICIES = "adminnetworkpolicies.policy.networking.k8s.io"


class Snapshot:
    """Those objects by kind. A kind that could not be read is missing, which only an early look allows.

    A look is early while the roll-out has not yet installed calicoctl or started the API server. It is repeated
    before the first change to the cluster.
    """

    def __init__(self, store: Store, is_early: bool) -> None:
        self.store, self.is_early, self.marks = store, is_early, store.plan.landmarks
        self.objects: Dict[Ref, List[Object]] = {}
        self.read_kubernetes()
        self.read_calico()

    def of(self, kind: Ref) -> List[Object]:
        return self.objects.get(kind, [])

    def knows(self, kind: Ref) -> bool:
        return kind in self.objects

    def find(self, kind: Ref, name: str, namespace: Optional[str] = None) -> Optional[Object]:
        for item in self.of(kind):
            if (item["metadata"]["name"], item["metadata"].get("namespace")) == (name, namespace):
                return item
        return None

    def group(self) -> Optional[str]:
        """The group of the definitions in which Calico's objects are stored."""
        return next((group for group in [NATIVE, STORED] if self.find(self.marks.definition, "ippools." + group)), None)

    def read_kubernetes(self) -> None:
        marks = self.marks
        named = [marks.definition.named("ippools." + group) for group in [NATIVE, STORED]]
        named += [marks.definition.named(ADMIN_POLICIES)]
        named += [marks.installation.named("default"), marks.api_server.named("default")]
        namespaces = {"kube-system", get(self.store.plan.expected, ("namespace",)) or "kube-system"}
        named += [marks.config_map.named("calico-config", namespace) for namespace in sorted(namespaces)]
        kinds = [marks.node, marks.daemon_set, marks.deployment]
        self.store.together([partial(self.store.fetch, named), *(partial(self.store.fetch_all, it) for it in kinds)])
        try:
            found = self.store.fetch(named)
            self.objects = {kind: [item for item in found if ref(item) == kind] for kind in map(ref, named)}
            admins = [marks.admin_policy, marks.baseline_policy] if self.find(marks.definition, ADMIN_POLICIES) else []
            for kind in kinds + admins:
                self.objects[kind] = self.store.fetch_all(kind)
        except Unavailable as error:
            if self.store.plan.needs_kubernetes:
                self.skip(error)

    def read_calico(self) -> None:
        """Calico's programs may read another datastore, or another group of definitions, than the plan's."""
        marks, plan, group = self.marks, self.store.plan, self.group()
        kinds = [
            marks.information,
            marks.pool,
            marks.bgp,
            marks.peer,
            marks.felix,
            marks.host_endpoint,
            marks.global_set,
        ]
        if plan.calicoctl and not (plan.is_on_kubernetes and group):
            try:
                self.read_all(kinds if plan.is_on_kubernetes else [*kinds, marks.calico_node], self.store.fetch_all)
            except Stop as error:
                self.skip(error)
        if group and not self.of(marks.information) and not self.of(marks.pool):
            version = "/v3" if group == NATIVE else "/v1"
            self.read_all(kinds, lambda kind: self.as_served(kind, Ref(group + version, kind.kind)))
        elif plan.is_on_kubernetes and self.knows(marks.definition) and not self.knows(marks.pool):
            self.objects.update({kind: [] for kind in kinds})

    def read_all(self, kinds: List[Ref], read: Callable[[Ref], List[Object]]) -> None:
        self.store.together([partial(read, kind) for kind in kinds])
        self.objects.update({kind: read(kind) for kind in kinds})

    def as_served(self, kind: Ref, stored: Ref) -> List[Object]:
        return [served(item, kind) for item in self.store.fetch_all(stored, with_kubectl=True)]

    def skip(self, error: Stop) -> None:
        if not self.is_early:
            raise error
        note(f"Not compared with the plan until the roll-out has installed what it needs: {error}")


def served(item: Object, kind: Ref) -> Object:
    """In its storage group, Calico keeps an object's labels and annotations inside one annotation."""
    annotations = dict(item["metadata"].get("annotations") or {})
    annotations.update(json.loads(annotations.pop("projectcalico.org/metadata", "{}")).get("annotations") or {})
    return dict(item, apiVersion=kind.api_version, metadata=dict(item["metadata"], annotations=annotations))
