"""Has the API server judge the user's own objects, strictly and without storing them."""

import copy
import json
import re
from typing import List, Optional, Tuple

from .fields import Object, get, title
from .kinds import ref
from .plan import Definitions
from .process import Done, Stop, attempt, note
from .reconcile import Edit, edit_for
from .record import Record
from .store import NOISE, Store, Unavailable, as_list

NO_NAMESPACE = re.compile(r'namespaces "[^"]+" not found')
NO_KIND = re.compile(r"no matches for kind|could not find the requested|have a resource type")
# The answers that are about the object itself, and so hold in any namespace.
MALFORMED = re.compile(r"\(BadRequest\)|\(Invalid\)| is invalid|error validating")
# An admission webhook with side effects refuses every dry run.
NO_DRY_RUN = re.compile(r"does not support dry run")


class Trial:
    """The writes that are due. One may need another, which a dry run does not make."""

    def __init__(self, store: Store, record: Record) -> None:
        self.store, self.plan = store, store.plan
        own = [each for each in self.plan.manifests() if not each.is_calicos and not each.awaits_nodes]
        # Calico's resources have been held to the release's schema, and calicoctl has no dry run.
        stated = [item for each in own for item in each.objects if not store.is_resource(ref(item))]
        live = store.read(stated)
        edits = (edit_for(self.plan, it, live.get(self.plan.kinds.identity(it)), [], False, None) for it in stated)
        self.edits = list(filter(None, edits))
        self.awaits_definitions = bool(self.edits) and any(
            isinstance(step, Definitions) and not record.is_applied(step) for step in self.plan.steps
        )

    def refusals(self) -> List[str]:
        found = []
        for command in sorted(set(map(self.command, self.edits))):
            edits = [edit for edit in self.edits if self.command(edit) == command and not self.is_redefined(edit.item)]
            if edits and self.submit(command, [edit.item for edit in edits]).status:
                found += [f"- {title(edit.item)}: {why}" for edit in edits for why in filter(None, [self.judge(edit)])]
        return found

    def command(self, edit: Edit) -> Tuple[str, ...]:
        return self.store.words(edit.command(), edit.item)

    def submit(self, command: Tuple[str, ...], objects: List[Object]) -> Done:
        # `true` is `strict` wherever kubectl knows that word.
        argv = self.store.kubectl(*command, self.plan.dry_run, "--validate=true", "--filename=-")
        return attempt(argv, json.dumps(objects[0]) if len(objects) == 1 else as_list(objects))

    def is_redefined(self, item: Object) -> bool:
        """Whether its kind's definition is among the writes, so that the server would judge it by another."""
        group, kind = self.plan.kinds.identity(item)[:2]
        specs = [it.item.get("spec") for it in self.edits if it.item["kind"] == self.plan.landmarks.definition.kind]
        return any((get(spec, ("group",)), get(spec, ("names", "kind"))) == (group, kind) for spec in specs)

    def judge(self, edit: Edit) -> Optional[str]:
        """Why the server would refuse the write when its turn has come."""
        answer = complaint(self.submit(self.command(edit), [edit.item]))
        if NO_NAMESPACE.search(answer):
            if not self.makes_namespace(edit.item["metadata"].get("namespace")):
                return answer
            moved = copy.deepcopy(edit.item)
            moved["metadata"]["namespace"] = "default"
            answer = complaint(self.submit(("create",), [moved]))
            return answer if MALFORMED.search(answer) else None
        if NO_DRY_RUN.search(answer) or (self.awaits_definitions and NO_KIND.search(answer)):
            note(f"{title(edit.item)} cannot be tried before it is applied: {answer}")
            return None
        return None if "(Forbidden)" in answer and self.names_another(answer, edit.item) else answer

    def makes_namespace(self, name: Optional[str]) -> bool:
        planned = [item["metadata"]["name"] for item in self.plan.objects() if item["kind"] == "Namespace"]
        is_operators = any(item["metadata"]["namespace"] == name for item in self.plan.operated_workloads)
        return name in planned or bool(self.plan.operated and (is_operators or self.awaits_definitions))

    def names_another(self, answer: str, item: Object) -> bool:
        """Whether admission misses an object that is yet to be made, such as a pod's account or priority class."""
        reason = answer.partition("is forbidden:")[2]
        new = [edit.item["metadata"]["name"] for edit in self.edits if not edit.live and edit.item is not item]
        return "found" in reason and any(name in re.split(r'[\s"/:]+', reason) for name in new)


def complaint(done: Done) -> str:
    lines = [line.strip() for line in done.stderr.splitlines() if not NOISE.match(line)]
    return (" ".join(lines) or done.failure()) if done.status else ""


def try_own_objects(store: Store, record: Record, is_early: bool) -> None:
    """Changes nothing, and stops the roll-out if the server would refuse one of the user's objects."""
    try:
        found = Trial(store, record).refusals()
    except Unavailable:
        # The look is repeated once the roll-out has installed kubectl and started the API server.
        if not is_early:
            raise
        return
    if found:
        raise Stop(
            "\n".join(["The API server would refuse these objects, so nothing in the cluster is changed:", *found])
        )
