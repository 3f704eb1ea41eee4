"""The ConfigMap that lets one roll-out change the cluster at a time, and knows which exports it has had."""

import json
import time
from typing import Optional

from .fields import Object, get, title
from .process import Fatal, Stop, mode, note
from .store import Store, Unavailable

MOST_EXPORTS = 50


class Lease:
    def __init__(self, store: Store) -> None:
        self.store, self.is_usable, self.renewed = store, True, time.monotonic()
        self.live: Optional[Object] = None
        try:
            self.live = store.find(store.plan.lease)
        except Unavailable:
            self.is_usable = False
        try:
            self.data: Object = json.loads(get(self.live, ("data", "lease")) or "{}")
        except ValueError:
            raise Fatal(f"The {title(store.plan.lease)} cannot be read. Delete it, and roll out again.") from None

    def version(self) -> Optional[str]:
        """It changes with every write. There is none while the cluster cannot be read."""
        return str(get(self.live, ("metadata", "resourceVersion")) or "") if self.is_usable else None

    def holder(self) -> Optional[Object]:
        """The roll-out that has it, with the seconds that are `left`."""
        left = int(self.data.get("until", 0) - time.time())
        return dict(self.data["holder"], left=left) if self.data.get("holder") and left > 0 else None

    def is_ours(self) -> bool:
        return bool(get(self.data, ("holder", "run")) == mode.run)

    def check_export(self, export: Object, accepts_older: bool) -> None:
        """`export` has a `digest`, and the time when it was `written`, if that is known."""
        last = (self.data.get("exports") or [export])[-1]
        if last["digest"] == export["digest"]:
            return
        if 0 < export["written"] < last["written"] and not accepts_older:
            raise Stop(
                f"This export is older than the one that {last['by']} last rolled out, and would take its changes "
                "back. Update your program and export again. To go back on purpose, set `calico_older` to true."
            )
        if any(each["digest"] == export["digest"] for each in self.data["exports"]):
            note(f"This export was rolled out before, and takes back what {last['by']} has rolled out since.")

    def is_last(self, export: Object) -> bool:
        return not self.is_usable or [each["digest"] for each in self.data.get("exports", [])[-1:]] == [
            export["digest"]
        ]

    def save(self, **fields: object) -> None:
        """The server refuses the write if another has come since our read."""
        item = dict(self.live or self.store.plan.lease, data={"lease": json.dumps(dict(self.data, **fields))})
        try:
            self.store.write("replace" if self.live else "create", [item])
        except Stop as error:
            raise Fatal(f"The lease cannot be written. Another roll-out may have just taken it. {error}") from None

    def take(self, holder: Object) -> None:
        # No stage on the hosts goes on for longer without a word to the applying host.
        self.save(holder=holder, until=time.time() + max(3 * mode.patience, 60))

    def renew(self) -> None:
        """Stops a roll-out whose lease another has taken."""
        if mode.is_check or not self.is_usable:
            return
        if not self.is_ours():
            by = get(self.data, ("holder", "by")) or "another roll-out"
            raise Fatal(f"This roll-out's lease has lapsed or was taken, and {by} has had it since. Roll out again.")
        if self.data["until"] - time.time() < 2.5 * mode.patience:
            self.take(self.data["holder"])

    def keep(self) -> None:
        """Renews it now and then during a long wait, in which the API server may be away."""
        if time.monotonic() - self.renewed > 20:
            self.renewed = time.monotonic()
            try:
                Lease(self.store).renew()
            except Fatal:
                raise
            except Stop:
                pass

    def release(self, export: Optional[Object]) -> None:
        """`export` is given if the cluster now has it."""
        if self.is_ours():
            exports = self.data.get("exports", [])
            if export:
                others = [each for each in exports if each["digest"] != export["digest"]]
                exports = [*others, dict(export, by=self.data["holder"]["by"])][-MOST_EXPORTS:]
            self.save(holder=None, exports=exports)
