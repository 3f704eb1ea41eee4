"""Reads and writes the cluster's objects through kubectl and calicoctl.

A read that fails is an error, and never an empty list. What was read is kept until its kind is written or time passes.
"""

import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Callable, Dict, List, Optional, Tuple

from .fields import Object, bare, get
from .kinds import Id, Ref, ref
from .plan import Plan
from .process import MISSING, Done, Stop, attempt, mode, note, on_pause, run

# The answers that say that an object, or all of its kind, does not exist.
ABSENT = re.compile(
    r"\(NotFound\)|no matches for kind|ensure CRDs are installed|could not find the requested|have a resource type"
)
# kubectl logs these beside its answer.
NOISE = re.compile(r"Warning|[EWI]\d{4} ")
# What kubectl says before there is an API server, or a kubeconfig for it.
NOT_YET = re.compile(r"connection refused|was refused|no such file or directory")


class Unavailable(Stop):
    """A program or its server is not there, as it is not on a new cluster before the roll-out has installed it."""


def items(text: str) -> List[Object]:
    found = json.loads(text) if text.strip() else {"items": []}
    return (found["items"] or []) if "items" in found else [found]


def as_list(objects: List[Object]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def is_running(node: Optional[Object]) -> bool:
    """Whether calico-node has registered its address on this Node."""
    return any(registered_address(node, family) for family in "46")


def registered_address(node: Optional[Object], family: str) -> Optional[str]:
    annotation = get(node, ("metadata", "annotations", f"projectcalico.org/IPv{family}Address"))
    return str(get(node, ("spec", "bgp", f"ipv{family}Address")) or annotation or "").partition("/")[0] or None


class Store:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.lists: Dict[Tuple[Ref, bool], List[Object]] = {}
        self.singles: Dict[Id, Optional[Object]] = {}
        # Whether the cluster has all that is in a file of definitions.
        self.has_definitions: Dict[str, bool] = {}
        on_pause.insert(0, self.forget)

    def forget(self, kind: Optional[str] = None) -> None:
        """Drops what was read of the kinds with that name, or of all."""
        self.lists = {key: found for key, found in self.lists.items() if kind not in [None, key[0].kind]}
        self.singles = {key: found for key, found in self.singles.items() if kind not in [None, key.kind]}

    def together(self, reads: List[Callable[[], object]]) -> None:
        """Makes these reads at once, so that each is at hand later. One that fails is made again then."""
        with ThreadPoolExecutor(4) as pool:
            for read in reads:
                pool.submit(read)

    def prefetch(self) -> None:
        """Reads all that the plan states."""
        stated = [self.plan.record, self.plan.lease, *self.plan.objects()]
        kinds = {kind for kind in map(ref, stated) if self.is_listed(kind)}
        singles = [bare(item) for item in stated if ref(item) not in kinds]
        self.together([partial(self.fetch, singles), *(partial(self.fetch_all, kind) for kind in sorted(kinds))])

    def kubectl(self, *words: str) -> List[str]:
        return [*self.plan.kubectl, *words]

    def calicoctl(self, *words: str) -> List[str]:
        if not self.plan.calicoctl:
            raise Unavailable("This needs `Calicoctl` in the role that has `Addons`.")
        return [self.plan.calicoctl[0], *words, *self.plan.calicoctl[1:]]

    def is_resource(self, kind: Ref) -> bool:
        """Whether it is of Calico's own API."""
        return kind.api_version == self.plan.landmarks.pool.api_version

    def needs_calicoctl(self, kind: Ref) -> bool:
        is_served = self.plan.is_native and self.plan.kinds.of(kind.named("")).client != "calicoctl"
        return self.is_resource(kind) and not is_served

    def fetch_all(self, kind: Ref, with_kubectl: bool = False) -> List[Object]:
        """All objects of a kind."""
        if (kind, with_kubectl) in self.lists:
            return self.lists[kind, with_kubectl]
        if self.needs_calicoctl(kind) and not with_kubectl:
            scope = ["--all-namespaces"] if self.plan.kinds.of(kind.named("")).is_namespaced else []
            done = attempt(self.calicoctl("get", kind.kind, "--output=json", *scope))
        else:
            group, _, version = kind.api_version.rpartition("/")
            name = f"{kind.kind}.{version}.{group}" if group else kind.kind
            done = attempt(self.kubectl("get", name, "--output=json", "--all-namespaces"))
        return self.lists.setdefault((kind, with_kubectl), self.answer(done))

    def fetch(self, headers: List[Object]) -> List[Object]:
        """Those of these objects that exist, through kubectl."""
        identity = self.plan.kinds.identity
        unknown = [item for item in headers if identity(item) not in self.singles]
        if unknown:
            found = self.answer(attempt(self.kubectl("get", "--filename=-", "--output=json"), as_list(unknown)))
            self.singles.update({**dict.fromkeys(map(identity, unknown)), **{identity(item): item for item in found}})
        return list(filter(None, (self.singles[identity(item)] for item in headers)))

    def answer(self, done: Done) -> List[Object]:
        errors = [line for line in (done.stderr or done.stdout).strip().splitlines() if not NOISE.match(line)]
        if done.status and not (errors and all(ABSENT.search(line) for line in errors)):
            is_unavailable = done.status == MISSING or NOT_YET.search(done.stderr)
            raise (Unavailable if is_unavailable else Stop)(done.failure())
        try:
            return items(done.stdout) if done.stderr or not done.status else []
        except ValueError:
            raise Stop("`{}` printed no JSON".format(" ".join(done.argv))) from None

    def listed(self, kind: Ref) -> List[Object]:
        """All objects of a kind. A dry run on a new cluster has no calicoctl yet, and finds none."""
        try:
            return self.fetch_all(kind)
        except Unavailable as error:
            if not mode.is_check:
                raise
            note(f"Cannot compare, so all of kind {kind.kind} count as new: {error}")
            return []

    def is_listed(self, kind: Ref) -> bool:
        """Whether the kind is read whole. One request for each Node would take minutes in a large cluster."""
        return self.is_resource(kind) or kind == self.plan.landmarks.node

    def read(self, objects: List[Object]) -> Dict[Id, Object]:
        """What the cluster holds of these objects, and perhaps of others of their kinds."""
        kinds = {kind for kind in map(ref, objects) if self.is_listed(kind)}
        found = [item for kind in sorted(kinds) for item in self.listed(kind)]
        single = [bare(item) for item in objects if ref(item) not in kinds]
        found += self.fetch(single) if single else []
        return {self.plan.kinds.identity(item): item for item in found}

    def find(self, item: Object) -> Optional[Object]:
        return self.read([item]).get(self.plan.kinds.identity(item))

    def write(self, command: str, objects: List[Object]) -> None:
        """Runs `create`, `replace`, `apply` or `delete` on objects that all go to one program."""
        if not objects or mode.is_check:
            return
        for kind in {self.plan.kinds.identity(item).kind for item in objects} | {item["kind"] for item in objects}:
            self.forget(kind)
        if self.needs_calicoctl(ref(objects[0])):
            run(self.calicoctl(command, "--filename=-"), json.dumps(objects))
        else:
            for words, group in itertools.groupby(objects, lambda item: self.words(command, item)):
                run(self.kubectl(*words, "--filename=-"), as_list(list(group)))

    def words(self, command: str, item: Object) -> Tuple[str, ...]:
        """That command of kubectl. On the client's side, `apply` must fit the object into an annotation."""
        is_large = command == "apply" and len(json.dumps(item, separators=(",", ":"))) > self.plan.large
        return (command, "--server-side", "--force-conflicts") if is_large else (command,)

    def patch(self, item: Object, fields: Object) -> None:
        name, namespace = item["metadata"]["name"], item["metadata"]["namespace"]
        if mode.is_check:
            return
        self.forget(item["kind"])
        run(self.kubectl("patch", item["kind"], name, "--namespace=" + namespace, "--patch=" + json.dumps(fields)))

    def has_running_nodes(self) -> bool:
        if self.plan.is_on_kubernetes:
            return any(map(is_running, self.listed(self.plan.landmarks.node)))
        return bool(self.plan.calicoctl) and any(map(is_running, self.listed(self.plan.landmarks.calico_node)))

    def has_host_endpoints(self) -> bool:
        return bool(self.listed(self.plan.landmarks.host_endpoint))
