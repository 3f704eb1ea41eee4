"""Reads, writes and compares objects field by field. A field is a path of keys to anything but a map with entries."""

import json
import re
from typing import Any, Dict, Optional, Set, Tuple

Object = Dict[str, Any]
Path = Tuple[str, ...]

# On an object that others write too, the fields that the plan states. On any other, the digest of all of it.
STATED = ("metadata", "annotations", "calico-dsl/stated")
LAST_APPLIED = ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
HEADER = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
DURATION = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9}
QUANTITY = {
    "m": 1e-3,
    "": 1,
    "k": 1e3,
    "M": 1e6,
    "G": 1e9,
    "T": 1e12,
    "Ki": 2**10,
    "Mi": 2**20,
    "Gi": 2**30,
    "Ti": 2**40,
}


def header(api_version: str, kind: str, name: str, namespace: Optional[str] = None) -> Object:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def bare(item: Object) -> Object:
    return header(item["apiVersion"], item["kind"], item["metadata"]["name"], item["metadata"].get("namespace"))


def title(item: Object) -> str:
    metadata = item["metadata"]
    return "{} {}".format(item["kind"], "/".join(filter(None, [metadata.get("namespace"), metadata["name"]])))


def fields(tree: Object, above: Path = ()) -> Dict[Path, Any]:
    """The values that are set, without those that name the object."""
    found = {}
    for key, value in tree.items():
        path = (*above, key)
        if isinstance(value, dict) and value:
            found.update(fields(value, path))
        elif value is not None and path not in HEADER:
            found[path] = value
    return found


def is_within(path: Path, outer: Path) -> bool:
    return path[: len(outer)] == outer


def get(tree: Any, path: Path) -> Any:
    for key in path:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def put(tree: Object, path: Path, value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(tree.get(key), dict):
            tree[key] = {}
        tree = tree[key]
    tree[path[-1]] = value


def remove(tree: Object, path: Path) -> None:
    """Removes a field, and the maps below `spec` or `metadata` that held nothing else."""
    parent = get(tree, path[:-1])
    if isinstance(parent, dict) and path[-1] in parent:
        del parent[path[-1]]
        if not parent and len(path) > 2:
            remove(tree, path[:-1])


def amount(value: Any, path: Path) -> Any:
    """The number behind a quantity or a duration, which servers spell in their own way. Else the value itself."""
    quantity = re.fullmatch(r"(\d+\.?\d*|\.\d+)([A-Za-z]*)", str(value))
    if "resources" in path and quantity and quantity.group(2) in QUANTITY:
        return round(float(quantity.group(1)) * QUANTITY[quantity.group(2)], 6)
    part = r"(\d+\.?\d*)(h|ms|m|s|us|\u00b5s|ns)"
    is_text = {"metadata", "data", "env"}.intersection(path)
    if isinstance(value, str) and not is_text and re.fullmatch(f"(?:{part})+", value):
        return round(sum(float(number) * DURATION[unit] for number, unit in re.findall(part, value)), 9)
    return value


def holds(live: Any, stated: Any, path: Path) -> bool:
    """Whether the live value has all that is stated. Servers add defaults, and leave out what is empty."""
    if isinstance(stated, dict) and (live is None or isinstance(live, dict)):
        return all(holds(get(live, (key,)), value, (*path, key)) for key, value in stated.items())
    if live is None:
        return not stated
    if not isinstance(stated, list) or not isinstance(live, list):
        return bool(amount(live, path) == amount(stated, path))
    # Kubernetes merges a pod's lists by name, so entries that others have added stay.
    if "template" in path and all(isinstance(each, dict) and "name" in each for each in stated):
        return all(any(holds(other, each, path) for other in live) for each in stated)
    return len(live) == len(stated) and all(holds(other, each, path) for other, each in zip(live, stated))


def owned(live: Optional[Object]) -> Set[Path]:
    """The fields that an earlier roll-out stated."""
    text = get(live, STATED) or ""
    return {tuple(path) for path in json.loads(text)} if text.startswith("[") else set()


def condition(item: Optional[Object], name: str) -> Object:
    return next((each for each in get(item, ("status", "conditions")) or [] if each["type"] == name), {})
