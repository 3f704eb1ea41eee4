"""Evaluates the plan's guards on pairs of baselines. `Guard` in the Rust library describes a row."""

from typing import Any, Callable, Dict, Iterable, List, NamedTuple, Optional, Tuple

from .fields import Object, get
from .plan import Baseline, Plan

Pair = Tuple[Optional[Object], Optional[Object]]
# How many items of a list a finding names.
MOST_SHOWN = 5


class Migration(NamedTuple):
    code: str
    subject: str
    old: str
    new: str
    # Those that fit the old and the new state.
    steps: List[str]

    def detail(self) -> str:
        return f"{self.subject} from {self.old} to {self.new}"


def migrations(plan: Plan, pairs: Iterable[Tuple[Baseline, Baseline]]) -> List[Migration]:
    """The migrations from each old baseline to its new one. Of several with one subject, the first counts."""
    found: Dict[Tuple[str, str], Migration] = {}
    for old, new in pairs:
        sides = (changed_part(old, new), changed_part(new, old))
        for guard in plan.guards:
            for pair in paired(guard["each"], sides) if guard["each"] else [sides]:
                is_due = all(holds(condition, sides, pair) for condition in guard["when"])
                migration = judge(guard, pair) if is_due else None
                if migration:
                    steps = plan.migration_steps[migration.code]
                    fitting = [text for text, when in steps if all(holds(each, sides, pair) for each in when)]
                    found.setdefault((migration.code, migration.subject), migration._replace(steps=fitting))
    return list(found.values())


def changed_part(side: Baseline, other: Baseline) -> Baseline:
    """The baseline with only the first of the hosts that the other one has just as they are."""

    def marks(host: Object) -> Tuple[str, ...]:
        return (host["name"], host["inventory_name"], *host["addresses"])

    known, hosts = set(map(marks, other.get("hosts", []))), side.get("hosts", [])
    same = [host for host in hosts if marks(host) in known]
    return dict(side, hosts=[host for host in hosts if marks(host) not in known] + same[:1])


def at(value: Any, pointer: str) -> Any:
    return get(value, tuple(pointer.split("/")[1:]))


def values(value: Any, pointer: str) -> List[Any]:
    """The value at that pointer, or the items of the list there. `*` stands for each item of a list on the way."""
    start, star, rest = pointer.partition("/*")
    found = at(value, start)
    if star:
        return [each for item in found or [] for each in values(item, rest)]
    return [] if found is None else found if isinstance(found, list) else [found]


def paired(each: Object, sides: Pair) -> List[Pair]:
    def marks(item: Object) -> List[Tuple[str, Any]]:
        return [(key, value) for key in each["keys"] for value in values(item, key)]

    old, new = [values(side, each["list"]) for side in sides]
    places: Dict[Tuple[str, Any], int] = {}
    for place, item in enumerate(new):
        for mark in marks(item):
            places.setdefault(mark, place)
    partners = [next((places[mark] for mark in marks(item) if mark in places), None) for item in old]
    taken = set(partners)
    pairs: List[Pair] = [(item, None if place is None else new[place]) for item, place in zip(old, partners)]
    return pairs + [(None, item) for place, item in enumerate(new) if place not in taken]


def holds(condition: Object, sides: Pair, pair: Pair) -> bool:
    name, subject = condition["is"], condition["of"]
    if name in ["was", "becomes"]:
        side = sides[name == "becomes"]
        return any(wanted in [None, value] for path, wanted in subject for value in values(side, path))
    if name == "lacks":
        return at(sides[1], subject) is None
    if name == "shared":
        return any(value in values(sides[1], subject) for value in values(sides[0], subject))
    old, new = [at(item, subject) for item in pair]
    if name == "had":
        return old is True
    return old == new or (name == "same" and None in [old, new])


def version(text: str) -> List[int]:
    return [int(number) for number in text.split(".")]


def machine(url: str) -> str:
    return url.rpartition("://")[2].rsplit(":", 1)[0]


def judge(guard: Object, pair: Pair) -> Optional[Migration]:
    test, than = guard["test"]["is"], guard["test"].get("than")
    read: Callable[[Any, str], Any] = values if test == "nothing-in-common" else at
    old, new = [read(item, guard["path"]) for item in pair]
    limit = at(pair[1], than) if test in ["above", "below"] else None
    tests: Dict[str, Callable[[], Any]] = {
        "changes": lambda: None not in [old, new] and old != new,
        "changes-or-goes": lambda: old is not None and old != new,
        "goes": lambda: old is not None and new is None,
        "gains": lambda: old is not None and not set(new or []) <= set(old),
        "nothing-in-common": lambda: old and new and set(old).isdisjoint(new),
        "spans": lambda: old and new and version(old) < version(than[0]) and version(new) >= version(than[1]),
        "differs": lambda: old != new,
        "no-machine-in-common": lambda: old and new and set(map(machine, old)).isdisjoint(map(machine, new)),
        "above": lambda: old and limit and version(old) > version(limit),
        "below": lambda: old and limit and version(old) < version(limit),
    }
    if not tests[test]() or [old, new] in guard["except"]:
        return None
    name = at(pair[0], "/name") or at(pair[1], "/name") or ""
    subject = guard["subject"].replace("{limit}", limit or "").replace("{name}", name)
    return Migration(guard["code"], subject, shown(old, "its settings"), shown(new, "new settings"), [])


def shown(value: Any, whole: str) -> str:
    """`whole` stands for a value with fields of its own."""
    if isinstance(value, list):
        return ", ".join(value[:MOST_SHOWN] + ["..."] * (len(value) > MOST_SHOWN)) or "none"
    return "none" if value is None else whole if isinstance(value, dict) else str(value)
