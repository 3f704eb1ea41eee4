"""Works out what must be written for the cluster to hold an object as the plan states it.

`reconcile.rs` in the Rust library finds the same edits, which a test holds. It knows only those of a roll-out's end.
"""

import copy
import hashlib
import json
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Set, Tuple

from .fields import STATED, Object, Path, bare, fields, get, holds, is_within, owned, put, remove, title
from .kinds import Kind
from .plan import Plan
from .store import is_running

# The value of each field before and after.
Changes = Dict[Path, Tuple[Any, Any]]


class Interim(NamedTuple):
    """Asks the cluster what must stay until the roll-out's end, since old pods and old BGP sessions rely on it."""

    has_sessions: Callable[[], bool]
    has_host_endpoints: Callable[[], bool]


class Edit(NamedTuple):
    """One write. `changes` is empty if only our stamp changes."""

    # `create`, `update`, `drain` or `delete`.
    verb: str
    kind: Kind
    item: Object
    live: Optional[Object]
    changes: Changes

    def command(self) -> str:
        """That of kubectl or calicoctl."""
        if self.verb == "delete":
            return "delete"
        return "apply" if self.kind.ownership == "whole" else "replace" if self.live else "create"

    def moves_routes(self) -> bool:
        """Whether BIRD may withdraw routes for it on nodes that run."""
        if self.verb == "delete":
            return self.kind.deletion_moves_routes
        if self.kind.ownership == "fields-of-host" and not is_running(self.live):
            return False
        if self.verb == "create" and self.kind.ownership == "whole":
            return False
        has_defaults = not self.kind.is_layered or self.item["metadata"]["name"] == "default"
        for path, values in self.changes.items():
            field = self.kind.field(path)
            if field and field.moves_routes:
                before, after = [field.default if each is None and has_defaults else each for each in values]
                if before != after:
                    return True
        return False

    def sets_password(self) -> bool:
        passwords = [field.path for field in self.kind.timed("password")]
        return any(new and is_within(path, it) for path, (_, new) in self.changes.items() for it in passwords)

    def bears_on_policy(self) -> bool:
        """Whether it changes policy, or which hosts a policy selects."""
        concerned = filter(None, map(self.kind.field, self.changes))
        is_new_host = self.kind.ownership == "fields-of-host" and not self.live
        return bool(self.kind.policy_group) or (not is_new_host and any(each.picks_hosts for each in concerned))

    def __str__(self) -> str:
        if self.verb in ["create", "delete"]:
            return f"{title(self.item)}: {self.verb}d"
        details = [line for path in sorted(self.changes) for line in self.describe(path, *self.changes[path])]
        is_restated = self.kind.ownership == "whole" and get(self.live, STATED)
        unseen = "fields that are no longer stated are removed" if is_restated else "recorded as stated by the plan"
        return "{}: {}".format(title(self.item), "; ".join(details) or unseen)

    def describe(self, path: Path, before: Any, after: Any) -> List[str]:
        """Words for each value that differs. Text that comes from the cluster may be a credential, and is not shown."""
        if self.item["kind"] == "Secret":
            return [".".join(path)]
        parts = [by_name(each) for each in [before, after]]
        if all(isinstance(each, dict) for each in parts):
            changed = [key for key, value in parts[1].items() if not holds(parts[0].get(key), value, (*path, key))]
            found = [line for key in changed for line in self.describe((*path, key), parts[0].get(key), parts[1][key])]
            return found or [".".join(path) + ": entries are removed"]
        is_setting = (self.kind.client != "kubectl" and path[0] == "spec") or path[-1] == "image"
        is_safe = is_setting or before is None or isinstance(before, (bool, int, float))
        return ["{}: {} -> {}".format(".".join(path), brief(before) if is_safe else "(not shown)", brief(after))]


def by_name(value: Any) -> Any:
    """A list of containers, variables or the like as a map, and any other value as it is."""
    is_named = isinstance(value, list) and value and all(isinstance(each, dict) and "name" in each for each in value)
    return {each["name"]: each for each in value} if is_named else value


def brief(value: Any) -> str:
    text = "unset" if value is None else json.dumps(value, sort_keys=True)
    return text if len(text) <= 200 else text[:197] + "..."


def edit_for(
    plan: Plan,
    stated: Object,
    live: Optional[Object],
    initial: List[Path],
    is_calicos: bool,
    interim: Optional[Interim],
) -> Optional[Edit]:
    """The write for a planned object. Without `interim`, it is that of the roll-out's end."""
    if plan.kinds.of(stated).ownership == "whole":
        return replace(plan, stated, live, keeps_rights=is_calicos and bool(interim))
    return merge(plan, stated, live, initial, interim)


def removal(plan: Plan, live: Object, interim: Optional[Interim]) -> Optional[Edit]:
    """The write that takes back what we put there, if it is due."""
    kind = plan.kinds.of(live)
    if kind.on_removal == "drop-fields":
        return merge(plan, bare(live), live, [], interim)
    if interim or kind.on_removal == "keep":
        return None
    if kind.on_removal != "drain":
        return Edit("delete", kind, bare(live), live, {})
    drained = copy.deepcopy(live)
    put(drained, plan.disabled, True)
    stamp(drained, owned(live) | {plan.disabled})
    before = get(live, plan.disabled)
    return Edit("drain", kind, drained, live, {} if before else {plan.disabled: (before, True)})


def replace(plan: Plan, stated: Object, live: Optional[Object], keeps_rights: bool) -> Optional[Edit]:
    kind, stated = plan.kinds.of(stated), copy.deepcopy(stated)
    for field in kind.timed("rights") if keeps_rights else []:
        rules = get(stated, field.path)
        rules += [rule for rule in get(live, field.path) or [] if rule not in rules]
    # A server keeps `stringData` as `data`, and a status is its own.
    wanted = {path: value for path, value in fields(stated).items() if path[0] not in ["stringData", "status"]}
    differing = [path for path, value in wanted.items() if not holds(get(live, path), value, path)]
    digest = hashlib.sha256(json.dumps(stated, sort_keys=True).encode()).hexdigest()[:32]
    if live and not differing and get(live, STATED) == digest:
        return None
    # Calico's resources are replaced, so they lose what the plan leaves out.
    for field in kind.fields if kind.client != "kubectl" else []:
        if get(stated, field.path) is None and get(live, field.path) not in [None, field.default]:
            differing.append(field.path)
    changes = {path: (get(live, path), get(stated, path)) for path in differing}
    put(stated, STATED, digest)
    return Edit("update" if live else "create", kind, stated, live, changes)


def merge(
    plan: Plan, stated: Object, live: Optional[Object], initial: List[Path], interim: Optional[Interim]
) -> Optional[Edit]:
    """Takes away the fields that only an earlier roll-out stated, and sets those that the plan states."""
    kind = plan.kinds.of(stated)
    wanted = {path: value for path, value in fields(stated).items() if not any(is_within(path, it) for it in initial)}
    if interim:
        wanted.update(held_back(plan, kind, wanted, live, interim))

    def is_kept(path: Path) -> bool:
        if kind.ownership == "fields-of-host" and path[:-1] == ("metadata", "labels"):
            if path[-1] in plan.kubelet_labels + plan.hosts.get(stated["metadata"]["name"], []):
                return True
        first = kind.timed("dropped-first") + kind.timed("password")
        is_in_use = kind.ownership in ["fields-in-use", "fields-of-host"]
        return bool(interim) and is_in_use and not any(is_within(path, each.path) for each in first)

    merged, ours = copy.deepcopy(live or stated), set(wanted)
    changes: Changes = {}
    for path in owned(live) - set(wanted):
        if is_kept(path):
            ours.add(path)
        elif get(live, path) not in [None, get(stated, path)]:
            remove(merged, path)
            changes[path] = (get(live, path), None)
    for path, value in wanted.items():
        is_missing = get(merged, path) is None and kind.ownership != "fields-unless-empty"
        if not live or is_missing or not holds(get(merged, path), value, path):
            put(merged, path, value)
            changes[path] = (get(live, path), value)
    if live and not changes and ours == owned(live):
        return None
    stamp(merged, ours)
    return Edit("update" if live else "create", kind, merged, live, changes)


def stamp(item: Object, ours: Set[Path]) -> None:
    if ours:
        put(item, STATED, json.dumps(sorted(ours), separators=(",", ":")))
    else:
        remove(item, STATED)


def held_back(
    plan: Plan, kind: Kind, wanted: Dict[Path, Any], live: Optional[Object], interim: Interim
) -> Dict[Path, Any]:
    """The values that stand in for the planned ones until the roll-out's end."""

    def meaning(port: Object) -> Tuple[str, int, str]:
        return (port.get("protocol", "tcp").lower(), port["port"], port.get("net") or "")

    found = {}
    for field in kind.timed("set-last"):
        is_switched = wanted.get(field.path, field.default) != field.default
        if is_switched and get(live, field.path) in [None, field.default] and interim.has_sessions():
            found[field.path] = field.default
    for field in kind.timed("failsafes") if live else []:
        default = plan.default_failsafes[field.path[-1]]
        before, after = [default if each is None else each for each in [get(live, field.path), wanted.get(field.path)]]
        is_ours = field.path in wanted or field.path in owned(live)
        if is_ours and not set(map(meaning, before)) <= set(map(meaning, after)) and interim.has_host_endpoints():
            found[field.path] = before + [port for port in after if meaning(port) not in map(meaning, before)]
    return found
