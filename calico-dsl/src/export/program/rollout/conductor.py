"""Asks hosts to take stages, and judges their answers. An engine only carries the requests.

`fleet.json` describes the hosts, as `Fleet` in the Rust library writes it.
"""

import re
import uuid
from typing import Any, Dict, Generator, Iterable, List, NamedTuple, Optional, Set

from .fields import Object

Answers = Dict[str, Object]


class Options(NamedTuple):
    """`variables` has the user's settings, such as `calico_batch`."""

    variables: Object
    is_check: bool
    # When the export was written, or 0.
    written: float
    # Of `hosts` and `addons`, those that are to be rolled out.
    parts: Set[str]
    # The hosts that the engine knows, if it can tell.
    inventory: Optional[Set[str]] = None
    # Whether it can carry a token from one host to another, through no log.
    delivers: bool = False

    def is_set(self, name: str, default: bool = False) -> bool:
        return str(self.variables.get(name, default)).lower() in ["true", "yes", "on", "1"]


class Call(NamedTuple):
    """A request to some hosts. An engine answers `unreachable` for one that it cannot reach."""

    stage: str
    batches: List[List[str]]
    request: Object
    # Whether a failure keeps the later batches from starting.
    halts: bool = False
    # The applying host. It renews the lease before each such batch, and issues identities.
    applier: Optional[str] = None


Stages = Generator[Call, Answers, None]
Asked = Generator[Call, Answers, Answers]

# The name under which an engine answers that the lease was not renewed.
LEASE = "the lease"


def has_failed(answer: Object) -> bool:
    return "error" in answer or "unreachable" in answer


def some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:20]) + (f" and {len(listed) - 20} more" if len(listed) > 20 else "")


class Failed(Exception):
    """A stage has failed. `is_harm` unless all that failed did not work before either."""

    def __init__(self, stage: str, is_harm: bool, has_lost_lease: bool) -> None:
        self.stage, self.is_harm, self.has_lost_lease = stage, is_harm, has_lost_lease


class Conductor:
    def __init__(self, fleet: Object, options: Options) -> None:
        self.fleet, self.options = fleet, options
        self.mode: Object = {"run": uuid.uuid4().hex, "is_check": options.is_check}
        self.shared: Object = {key: fleet[key] for key in ["pools", "has_bird", "has_mesh", "has_routers"]}
        self.applier: Optional[str] = None
        self.looks: Answers = {}
        # The run's last words. It has failed if there are any `faults`.
        self.faults: List[str] = []
        self.remarks: List[str] = []
        patience = str(options.variables.get("calico_patience", "")).strip()
        if patience.isdigit():
            self.mode.update(patience=int(patience), outage=int(patience))
        elif patience:
            self.faults.append(f"`calico_patience` is a number of seconds, and not `{patience}`.")
        self.batch = str(options.variables.get("calico_batch", "20%")).strip()
        if not re.fullmatch(r"[0-9]+%?", self.batch):
            self.faults.append(f"`calico_batch` is a number of hosts or a share such as `20%`, and not `{self.batch}`.")

    def ask(self, stage: str, batches: List[List[str]], verbs: List[str], halts: bool = False, **more: Any) -> Asked:
        batches = [batch for batch in batches if batch]
        if not batches:
            return {}
        request = dict(self.shared, verbs=verbs, mode=self.mode, **more)
        answers = yield Call(stage, batches, request, halts, self.applier)
        self.faults += [f"Not in force: {line}" for answer in answers.values() for line in answer.get("owed", [])]
        return answers

    def check(self, stage: str, answers: Answers, is_lenient: bool = False) -> None:
        failed = {host: answer for host, answer in answers.items() if has_failed(answer)}
        for host, answer in failed.items():
            text = answer.get("error") or "it no longer answers: " + answer["unreachable"]
            self.faults.append(text if text.startswith(host + ": ") else f"{host}: {text}")

        def was_so(host: str) -> bool:
            return bool(failed[host].get("was_so") or (is_lenient and not self.looks[host]["was_ready"]))

        if failed:
            raise Failed(stage, not all(map(was_so, failed)), LEASE in failed)

    def on_hosts(self, stage: str, hosts: List[str], verb: str, is_lenient: bool = False, **more: Any) -> Stages:
        self.check(stage, (yield from self.ask(stage, [hosts], [verb], **more)), is_lenient)

    def on_applier(self, stage: str, *verbs: str, **more: Any) -> Generator[Call, Answers, Object]:
        answers = yield from self.ask(stage, [[self.applier] if self.applier else []], list(verbs or [stage]), **more)
        self.check(stage, answers)
        return answers.get(self.applier or "", {})

    def choose_applier(self, answers: Answers) -> None:
        """The first host with `Addons` that answers, and has what it needs."""
        present = [host for host in self.fleet["appliers"] if host in answers and not has_failed(answers[host])]
        self.applier = next((host for host in present if not answers[host]["cannot_apply"]), None)
        if present and not self.applier:
            self.faults.append(answers[present[0]]["cannot_apply"])
        elif not any("error" in answers.get(host, {}) for host in self.fleet["appliers"]) and not self.applier:
            self.faults.append(f"No host with `Addons` takes part, so none can apply: {some(self.fleet['appliers'])}.")

    def retire_host(self, is_gone: bool) -> Stages:
        host = str(self.options.variables.get("calico_host", ""))
        node, known = str(self.options.variables.get("calico_node", host)), self.options.inventory
        if not host or host in self.fleet["hosts"]:
            self.faults.append("Set `calico_host` to the inventory name of a host that the plan no longer has.")
        elif not is_gone and known is not None and host not in known:
            self.faults.append("Keep the host in the inventory until it is retired, or skip the tag `hosts`.")
        elif self.fleet["appliers"]:
            self.choose_applier((yield from self.ask("find", [self.fleet["appliers"]], ["find"])))
        try:
            if not self.faults:
                yield from self.on_applier("may-retire", node=node)
                yield from self.on_hosts("clear", [] if is_gone else [host], "clear")
                yield from self.on_applier("retire", node=node)
        except Failed:
            pass
