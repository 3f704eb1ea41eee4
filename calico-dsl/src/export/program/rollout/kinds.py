"""What the plan tells of each kind of object, and how objects are told apart."""

from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from .fields import Object, Path, header, is_within


class Id(NamedTuple):
    """An object's identity, which is the same however a plan, a server or a release spells it."""

    group: str
    kind: str
    namespace: str
    name: str


class Ref(NamedTuple):
    """A kind, in the version in which it is read."""

    api_version: str
    kind: str

    def named(self, name: str, namespace: Optional[str] = None) -> Object:
        return header(self.api_version, self.kind, name, namespace)


def ref(item: Object) -> Ref:
    return Ref(item["apiVersion"], item["kind"])


class Field(NamedTuple):
    """A field with all that is inside it. `FieldInfo` in the Rust library describes it."""

    path: Path
    default: Any
    timing: str
    moves_routes: bool
    picks_hosts: bool


class Kind(NamedTuple):
    """One kind, or one object that differs from its kind. `KindInfo` in the Rust library describes it."""

    group: str
    kind: str
    only: Optional[List[str]]
    is_namespaced: bool
    is_layered: bool
    client: str
    ownership: str
    on_removal: str
    rank: int
    policy_group: Optional[str]
    deletion_moves_routes: bool
    fields: List[Field]

    def field(self, path: Path) -> Optional[Field]:
        """The innermost field that is or holds the one at that path."""
        holding = [each for each in self.fields if is_within(path, each.path)]
        return max(holding, key=lambda each: len(each.path), default=None)

    def timed(self, timing: str) -> List[Field]:
        return [each for each in self.fields if each.timing == timing]

    def changes_in_stages(self) -> bool:
        return self.ownership != "whole" or any(each.timing != "usual" for each in self.fields)


class Kinds:
    def __init__(self, rows: List[Object], spellings: Object) -> None:
        """The last row holds for every kind that has none."""
        self.spellings = spellings
        self.rows: Dict[Tuple[str, str], List[Kind]] = {}
        for row in rows:
            fields = [Field(**each)._replace(path=tuple(each["path"])) for each in row["fields"]]
            self.unknown = Kind(**row)._replace(fields=fields)
            self.rows.setdefault((row["group"], row["kind"]), []).append(self.unknown)

    def identity(self, item: Object) -> Id:
        group, kind, name = item["apiVersion"].rpartition("/")[0], item["kind"], item["metadata"]["name"]
        group = dict(self.spellings["groups"]).get(group, group)
        kind = next((meant for of, spelt, meant in self.spellings["kinds"] if (of, spelt) == (group, kind)), kind)
        for of, end, prefix in self.spellings["prefixes"]:
            if of == group and kind.endswith(end) and name.startswith(prefix):
                name = name[len(prefix) :]
        namespace = None if kind in self.spellings["cluster_wide"] else item["metadata"].get("namespace")
        return Id(group, kind, namespace or "default", name)

    def of(self, item: Object) -> Kind:
        group, kind, namespace, name = self.identity(item)
        rows = self.rows.get((group, kind), [])
        return next((row for row in rows if row.only in [None, [namespace, name]]), self.unknown)
