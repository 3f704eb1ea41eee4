"""The content of `plan.json`, which `RolloutPlan` in the Rust library writes and describes.

The first three fields of `Plan` differ between hosts, and come from `host.json`.
"""

from typing import Any, Dict, List, NamedTuple, Optional, Union

from .fields import Object, Path
from .kinds import Kinds, Ref

Baseline = Dict[str, Any]


class Definitions(NamedTuple):
    """A downloaded file, which kubectl applies."""

    name: str
    file: str
    checksum: str
    # The header of the Deployment in the file, and the fields that the plan lays over it.
    workload: Optional[Object]
    patch: Optional[Object]


class Ipam(NamedTuple):
    arguments: List[str]
    rows: List[List[str]]


class Secret(NamedTuple):
    header: Object


class Manifest(NamedTuple):
    objects: List[Object]
    # By an object's name, the fields that are set only when it is created.
    initial: Dict[str, List[List[str]]]
    is_calicos: bool
    awaits_nodes: bool
    follows_operator: bool

    def initial_of(self, item: Object) -> List[Path]:
        return [tuple(path) for path in self.initial.get(item["metadata"]["name"], [])]


Step = Union[Definitions, Ipam, Secret, Manifest]
STEPS = {"definitions": Definitions, "ipam": Ipam, "secret": Secret, "manifest": Manifest}


class Landmarks(NamedTuple):
    """The kinds that the program reads for what they say, and not only to write them."""

    node: Ref
    calico_node: Ref
    daemon_set: Ref
    deployment: Ref
    config_map: Ref
    definition: Ref
    installation: Ref
    api_server: Ref
    operator_status: Ref
    information: Ref
    pool: Ref
    bgp: Ref
    peer: Ref
    felix: Ref
    host_endpoint: Ref
    global_policy: Ref
    global_set: Ref
    admin_policy: Ref
    baseline_policy: Ref


class Agreed(NamedTuple):
    """A parameter of Felix on which all nodes must agree."""

    name: str
    field: str
    variable: str
    defaults: List[str]
    data_plane: Optional[List[str]]
    is_in_units: bool


class Plan(NamedTuple):
    kubectl: List[str]
    calicoctl: Optional[List[str]]
    # By a Secret's `namespace/name`, the file for each of its keys.
    secret_files: Dict[str, Dict[str, str]]
    needs_kubernetes: bool
    reads_passwords: bool
    can_wait: bool
    dry_run: str
    has_bird: bool
    is_native: bool
    is_on_kubernetes: bool
    is_observable: bool
    operated: Optional[str]
    operated_workloads: List[Object]
    kinds: Kinds
    landmarks: Landmarks
    searched: List[Ref]
    record: Object
    lease: Object
    guards: List[Object]
    migration_steps: Dict[str, List[Any]]
    sets_of_hosts: List[str]
    large: int
    agreed: List[Agreed]
    baseline: Baseline
    expected: Optional[Object]
    marks: List[Object]
    acknowledged: List[str]
    hosts: Dict[str, List[str]]
    kubelet_labels: List[str]
    disabled: Path
    default_failsafes: Dict[str, List[Object]]
    scaffold: List[Object]
    steps: List[Step]

    def manifests(self) -> List[Manifest]:
        return [step for step in self.steps if isinstance(step, Manifest)]

    def secrets(self) -> List[Secret]:
        return [step for step in self.steps if isinstance(step, Secret)]

    def objects(self) -> List[Object]:
        return [item for each in self.manifests() for item in each.objects] + [each.header for each in self.secrets()]

    def writes_calico(self) -> bool:
        return bool(self.calicoctl) or self.is_native


def load(told: Object) -> Plan:
    told = dict(told)
    told.update(
        kinds=Kinds(told["kinds"], told.pop("spellings")),
        landmarks=Landmarks(**{name: Ref(*each) for name, each in told["landmarks"].items()}),
        searched=[Ref(*each) for each in told["searched"]],
        agreed=[Agreed(**each) for each in told["agreed"]],
        disabled=tuple(told["disabled"]),
        steps=[STEPS[name](**fields) for step in told["steps"] for name, fields in step.items()],
    )
    return Plan(**told)
