"""The order of a roll-out across hosts, in which every state on the way works. An engine only carries its requests.

`fleet.json` describes the hosts, as `Fleet` in the Rust library writes it.
"""

import getpass
import os
import re
import socket
import time
import uuid
from typing import Any, Dict, Generator, Iterable, List, NamedTuple, Optional, Set

from .fields import Object

Answers = Dict[str, Object]

# Every node sends its packet of full size to so many others.
PROBED = 3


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


def this_machine() -> str:
    """What two processes share if they can see each other."""
    space = "/proc/self/ns/pid"
    return f"{socket.gethostname()} {os.stat(space).st_ino if os.path.exists(space) else ''}"


def has_died(holder: Object) -> bool:
    try:
        if holder["machine"] == this_machine():
            os.kill(holder["process"], 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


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
        self.shared: Object = {key: fleet[key] for key in ["pools", "has_bird", "has_mesh"]}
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


class RollOut(Conductor):
    def __init__(self, fleet: Object, options: Options) -> None:
        super().__init__(fleet, options)
        self.export = {"digest": fleet["digest"], "written": options.written}
        self.begun: Object = {"has_worked": True}
        self.nodes: List[str] = []
        self.due: List[str] = []
        # The batches that have taken their steps, or tried to.
        self.taken: List[List[str]] = []
        self.awaits_felix = False
        self.is_applied = False

    def stages(self) -> Stages:
        yield from self.look()
        if self.faults or not self.options.parts:
            self.faults += ["Nothing is changed."] if self.faults else []
            return
        is_kept = False
        try:
            yield from self.begin()
            yield from self.change()
            is_kept = True
        except Failed as failure:
            is_kept = yield from self.go_back(failure)
        yield from self.close(is_kept)

    def look(self) -> Stages:
        planned, known = self.fleet["hosts"], self.options.inventory
        for host in [] if known is None else sorted(set(planned) - known):
            self.faults.append(
                f"{host}: the inventory has no such host; add it, or correct `Host::with_inventory_name`"
            )
        hosts = [host for group in self.fleet["groups"] for host in group["hosts"] if known is None or host in known]
        answers = yield from self.ask("look", [hosts], ["find", "look"], delivers=self.options.delivers)
        self.looks = {host: answers[host] for host in hosts if host in answers and "unreachable" not in answers[host]}
        self.down = [host for host in hosts if "unreachable" in answers.get(host, {})]
        self.left_out = [host for host in hosts if host not in answers]
        self.faults += [
            answer["cannot_apply"] for answer in self.looks.values() if "error" in answer and answer.get("cannot_apply")
        ]
        try:
            self.check("look", self.looks)
        except Failed:
            pass
        if hosts and not self.looks:
            self.faults.append(f"None of the planned hosts answers or takes part: {some(hosts)}.")
        elif self.fleet["appliers"] and (
            "addons" in self.options.parts or set(self.fleet["appliers"]) & set(self.looks)
        ):
            self.choose_applier(self.looks)
        holder = self.looks.get(self.applier or "", {}).get("holder")
        self.takes_over = holder is not None and (has_died(holder) or self.options.is_set("calico_take_lease"))
        if holder and not self.takes_over:
            (self.remarks if self.options.is_check else self.faults).append(
                f"{holder['by']} is rolling out, since {holder['since']}. If that run has died, its lease lapses in "
                f"{holder['left']} s; to take it sooner, set `calico_take_lease` to true."
            )

    def begin(self) -> Stages:
        described = self.fleet["hosts"]
        self.due = [host for host, look in self.looks.items() if look["is_due"] and "hosts" in self.options.parts]
        self.nodes = [host for host in self.looks if described[host]["is_node"]]
        self.shared["hosts_are_due"] = bool(self.due)

        def addresses(hosts: List[str]) -> Dict[str, List[str]]:
            return {described[it]["name"]: described[it]["addresses"] for it in hosts if described[it]["is_node"]}

        holder = {
            "by": f"{getpass.getuser()}@{socket.gethostname()}",
            "since": time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime()),
            "machine": this_machine(),
            "process": os.getpid(),
            "run": self.mode["run"],
        }
        self.mode.update(dead=addresses(self.down), is_alone=bool(self.left_out))
        if self.applier:
            # It may take the lease, and then fail.
            self.begun["is_leased"] = True
            self.begun = yield from self.on_applier(
                "begin",
                absent=addresses(self.down + self.left_out),
                applies="addons" in self.options.parts,
                export=self.export,
                accepts_older=self.options.is_set("calico_older"),
                holder=holder,
                lease=self.looks[self.applier]["lease"],
                takes_over=self.takes_over,
            )
            self.mode.update(self.begun["mode"])

    def batches(self) -> List[List[str]]:
        """The applying host goes first. A reflector's clients have no other source of routes than its fellows."""
        size, due = self.batch, set(self.due)
        found = [[self.applier]] if self.applier and self.applier in due else []
        for group in self.fleet["groups"]:
            hosts = [host for host in group["hosts"] if host in due and host != self.applier]
            share = len(group["hosts"]) * int(size[:-1]) // 100 if size.endswith("%") else int(size)
            count = 1 if group["is_reflector"] else max(share, 1)
            found += [hosts[at : at + count] for at in range(0, len(hosts), count)]
        return found

    def converge(self) -> Stages:
        batches = self.batches()
        answers = yield from self.ask("converge", batches, ["converge"], halts=True)
        self.taken = [batch for batch in batches if any(host in answers for host in batch)]
        self.check("converge", answers)

    def change(self) -> Stages:
        moves_routes, made = bool(self.begun.get("moves_routes")), {}
        applies = "addons" in self.options.parts and bool(self.begun.get("is_due") or self.due)
        if self.fleet["has_bird"] and (moves_routes or (applies and self.mode["dead"])):
            yield from self.on_hosts("hold", self.nodes, "hold", moves_routes=moves_routes)
        # With nothing between them, the stages on the applying host are one request.
        is_whole = not moves_routes and not self.due
        if applies:
            verbs = ["make", "nodes", "finish"] if is_whole else ["make"]
            made = yield from self.on_applier("make", *verbs, has_worked=self.begun["has_worked"])
        lacking = [host for host in self.due if self.looks[host]["lacks_identity"] and self.applier]
        yield from self.on_hosts("identify", lacking, "identify")
        yield from self.converge()
        if applies and not is_whole:
            made = yield from self.on_applier("nodes", *(["nodes"] if moves_routes else ["nodes", "finish"]))
        if moves_routes:
            yield from self.on_hosts("sessions", self.nodes, "sessions")
            made = yield from self.on_applier("finish")
        self.is_applied = applies
        self.awaits_felix = bool(made.get("restarts_felix")) and all(self.looks[it]["felix"] for it in self.nodes)
        yield from self.settle("settle")
        if self.begun.get("tunnels") or (applies and self.fleet["has_tunnel"]):
            yield from self.probe((yield from self.on_applier("survey")) if applies else self.begun)

    def settle(self, stage: str) -> Stages:
        # Without the other hosts, or the manifests that someone else applies, a new calico-node may never be ready.
        is_complete = not self.mode["is_alone"] and (bool(self.applier) or not self.fleet["has_manifests"])
        hosts = [host for host in self.nodes if (is_complete and stage == "settle") or self.looks[host]["was_ready"]]
        yield from self.on_hosts(stage, hosts, "settle", is_lenient=True, awaits_felix=self.awaits_felix)

    def probe(self, surveyed: Object) -> Stages:
        described, tunnels = self.fleet["hosts"], surveyed.get("tunnels", {})
        hosts = [host for host in self.nodes if described[host]["name"] in tunnels]
        if not self.options.is_set("calico_probe", True):
            self.remarks.append("SKIPPED the packet through the tunnel, since `calico_probe` is false.")
        elif len(hosts) > 1:
            chosen = [described[host] for host in hosts[:: -(-len(hosts) // PROBED)]]
            targets = [
                {"name": it["name"], "address": it["addresses"][0], "tunnels": tunnels[it["name"]]} for it in chosen
            ]
            yield from self.on_hosts("probe", hosts, "probe", is_lenient=True, targets=targets)

    def go_back(self, failure: Failed) -> Generator[Call, Answers, bool]:
        """Walks back through the states that the roll-out came by. Returns whether its changes all stay."""
        has_changed = failure.stage != "begin" and (self.begun.get("is_due") or self.due)
        if self.options.is_check or not has_changed or failure.has_lost_lease:
            return False
        if not failure.is_harm or not self.begun["has_worked"]:
            self.faults.append("What failed did not work before this roll-out either, so the other changes stay.")
            return self.is_applied
        # The objects have worked with the earlier batches, which stay.
        is_partial = failure.stage == "converge" and len(self.taken) > 1
        batches = self.taken[-1:] if is_partial else self.taken[::-1]
        untouched = set(self.due) - {host for batch in self.taken[:-1] for host in batch}
        self.is_applied = False
        try:
            if not is_partial:
                yield from self.on_applier("undo-late")
            self.check("put-back", (yield from self.ask("put-back", batches, ["put-back"])))
            if not is_partial:
                yield from self.on_applier("undo")
            yield from self.settle("recover")
        except Failed:
            self.faults.append("Putting the change back has failed too. Correct the cause, and roll out again.")
            return False
        self.faults.append(
            f"Not in force: the plan on {some(sorted(untouched))}, and what follows the hosts' steps. The batch that "
            "failed is put back, and the earlier ones stay."
            if is_partial
            else "Not in force: any of this roll-out. What it changed is put back, and the cluster works as before."
        )
        return False

    def close(self, is_kept: bool) -> Stages:
        try:
            # A host that fails here only keeps its copies until the next roll-out.
            yield from self.ask("tidy", [[] if self.options.is_check else sum(self.taken, [])], ["tidy"])
            if self.begun.get("is_leased"):
                is_in_force = is_kept and "addons" in self.options.parts
                yield from self.on_applier("end", export=self.export, is_in_force=is_in_force, commits=self.is_applied)
        except Failed:
            pass
        if self.down:
            self.faults.append(
                f"Not in force: the plan on {some(self.down)}, which did not answer. Roll out again once it does."
            )
        if self.left_out:
            self.remarks.append(f"Left out, and so not compared with the plan: {some(self.left_out)}.")
