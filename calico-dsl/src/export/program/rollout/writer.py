"""Makes the writes, and keeps the cluster's own connections open while they change policy.

Calico applies each object by itself, and each node learns of each kind through a watch of its own.
"""

import itertools
from typing import Callable, List, Optional, Tuple

from . import undo
from .fields import Object, bare, get, title
from .kinds import ref
from .observed import release_in
from .process import Stop, changes, mode, pause
from .reconcile import Edit
from .record import Record
from .store import Store

# The seconds in which Felix is taken to have programmed what was written.
FELIX_DELAY = 3
# A Felix that knows no tiers would take the tier's policies for ordinary ones, and drop all else.
FIRST_WITH_TIERS = (3, 29)


class Writer:
    def __init__(self, store: Store, record: Record) -> None:
        self.store, self.plan, self.record = store, store.plan, record
        self.holds_lifelines = False
        # Whether the hosts have taken their steps. With `None`, the writes are not to be taken back.
        self.is_late: Optional[bool] = None

    def carry_out(self, find_edits: Callable[[], List[Edit]]) -> List[Edit]:
        """Makes the writes that `find_edits()` returns, in order. If another writer came between, it looks again."""
        tries_left = 4
        while True:
            edits = [edit for edit in find_edits() if edit.item != edit.live]
            try:
                self.write(edits)
                return edits
            except Stop:
                if not tries_left:
                    raise
                tries_left -= 1
                pause(1)

    def write(self, edits: List[Edit]) -> None:
        def batch(edit: Edit) -> Tuple[str, bool, Optional[str]]:
            return edit.command(), self.store.needs_calicoctl(ref(edit.item)), edit.kind.policy_group

        if any(edit.bears_on_policy() for edit in edits):
            self.hold_lifelines()
        for (command, _, policy_group), group in itertools.groupby(edits, batch):
            together = list(group)
            if self.is_late is not None:
                undo.remember(together, self.is_late)
            self.store.write(command, [edit.item for edit in together])
            changes.extend(map(str, together))
            if policy_group:
                self.await_felix()

    def await_felix(self) -> None:
        if not mode.is_check and self.plan.writes_calico() and self.store.has_running_nodes():
            pause(FELIX_DELAY)

    def of_policy(self, objects: List[Object]) -> List[Object]:
        return [item for item in objects if self.plan.kinds.of(item).policy_group]

    def manages_policy(self) -> bool:
        """The record lists what is planned, and until the roll-out's end also what has left the plan."""
        return bool(self.plan.scaffold and self.of_policy(self.record.objects() + self.plan.objects()))

    def hold_lifelines(self) -> None:
        """Puts up a first tier that allows the lifelines."""
        if self.holds_lifelines or mode.is_check or not self.manages_policy() or not self.store.has_running_nodes():
            return
        information = self.store.find(self.plan.landmarks.information.named("default"))
        if release_in(get(information, ("spec", "calicoVersion"))) >= FIRST_WITH_TIERS:
            self.holds_lifelines = True
            for objects in [self.plan.scaffold[:1], self.plan.scaffold[1:]]:
                self.store.write("apply", objects)
                self.await_felix()

    def release_lifelines(self, is_final: bool) -> None:
        """Takes that tier down again. After a failure it stays, until a later roll-out gets to its end."""
        if not self.holds_lifelines and not (
            is_final and self.manages_policy() and self.store.find(self.plan.scaffold[0])
        ):
            return
        # What has left the plan goes only at the end, and until then may stand in a lifeline's way.
        identity = self.plan.kinds.identity
        planned = set(map(identity, self.plan.objects()))
        if not is_final and any(identity(item) not in planned for item in self.of_policy(self.record.objects())):
            return
        tier = self.plan.scaffold[0]
        if mode.is_check:
            changes.append(f"{title(tier)}: deleted")
            return
        policies = self.store.listed(self.plan.landmarks.global_policy)
        self.await_felix()
        self.store.write("delete", [bare(it) for it in policies if it["spec"].get("tier") == tier["metadata"]["name"]])
        self.await_felix()
        self.store.write("delete", [bare(tier)])
        self.holds_lifelines = False
