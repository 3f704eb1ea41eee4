"""The order of a roll-out across hosts, in which every state on the way works."""

import getpass
import os
import socket
import time
from typing import Dict, Generator, List

from .conductor import Answers, Call, Conductor, Failed, Options, Stages, some
from .fields import Object

# Every node sends its packet of full size to so many others.
PROBED = 3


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
