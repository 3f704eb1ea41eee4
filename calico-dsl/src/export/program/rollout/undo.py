"""Remembers the objects as this roll-out found them, and works out the writes that put them back."""

import copy
import json
import os
from typing import List

from .fields import STATED, Object, bare, get, put, remove
from .jobs import private
from .process import RUNTIME, mode
from .reconcile import Edit, removal
from .store import Store

# It may hold users' Secrets, so it stays off the disk.
JOURNAL = RUNTIME + "objects-before"


def entries() -> List[Object]:
    """This roll-out's writes, in order."""
    if not os.path.exists(JOURNAL):
        return []
    with open(JOURNAL) as journal:
        return [entry for entry in json.load(journal) if entry["run"] == mode.run]


def save(kept: List[Object]) -> None:
    if not mode.is_check:
        with open(JOURNAL, "w", opener=private) as journal:
            json.dump(kept, journal)


def remember(edits: List[Edit], is_late: bool) -> None:
    """A write is late if it comes after the hosts' steps."""
    new = [
        {"run": mode.run, "is_late": is_late, "item": bare(it.item), "old": it.live, "paths": sorted(it.changes)}
        for it in edits
    ]
    if new:
        save(entries() + new)


def with_metadata(item: Object, metadata: Object) -> Object:
    return dict({key: value for key, value in copy.deepcopy(item).items() if key != "status"}, metadata=metadata)


def inverse(store: Store, entry: Object) -> List[Edit]:
    kind, old, live = store.plan.kinds.of(entry["item"]), entry["old"], store.find(entry["item"])
    if kind.on_removal == "keep" or (not old and not live):
        return []
    if not old:
        # A new account, right, workload or node takes nothing away, and may be in use by now.
        is_setting = (kind.client != "kubectl" or kind.policy_group) and kind.ownership != "fields-of-host"
        return list(filter(None, [removal(store.plan, live, None)])) if live and is_setting else []
    marks = {key: old["metadata"][key] for key in ["labels", "annotations"] if key in old["metadata"]}
    if not live:
        item = with_metadata(old, dict(bare(old)["metadata"], **marks))
        return [Edit("create", kind._replace(ownership="fields"), item, None, {})]
    paths = [tuple(path) for path in entry["paths"]]
    if kind.ownership == "whole":
        own = {key: value for key, value in live["metadata"].items() if key not in ["labels", "annotations"]}
        item = with_metadata(old, dict(own, **marks))
        for field in kind.timed("rights"):
            rules = get(item, field.path) or []
            put(item, field.path, rules + [rule for rule in get(live, field.path) or [] if rule not in rules])
    else:
        item = copy.deepcopy(live)
        for path in [*paths, STATED]:
            remove(item, path) if get(old, path) is None else put(item, path, get(old, path))
    changes = {path: (get(live, path), get(item, path)) for path in paths}
    # Unlike `apply`, `replace` brings the annotation of the last apply back too.
    return [Edit("update", kind._replace(ownership="fields"), item, live, changes)]
