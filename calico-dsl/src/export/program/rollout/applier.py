"""The stages on the host that applies the manifests: who may change the cluster, and whether anything is due."""

from typing import Any, Callable, Dict

from . import packets, steps, tunnel, undo
from .cluster import Rollout
from .compare import compare
from .fields import Object
from .lease import Lease
from .plan import load
from .process import Ailing, Fatal, Stop, mode, note, on_pause, rehearse, wait_for_success
from .record import Record
from .store import Store
from .workloads import troubles


class Applier:
    def __init__(self, request: Object, host: Object, told: Object) -> None:
        self.request, self.own = request, host["applier"]
        self.store = Store(load(dict(told, **self.own["plan"])))
        self.is_leased = False

    def find(self) -> Object:
        """Whether this host can apply, and who has the lease."""
        found = steps.problems(self.own["look"])
        try:
            lease = None if found else Lease(self.store)
        except Stop as error:
            found, lease = str(error), None
        return {"cannot_apply": found, "holder": lease and lease.holder(), "lease": lease and lease.version()}

    def reach(self) -> None:
        if self.store.plan.needs_kubernetes:
            wait_for_success("the API server", self.store.kubectl("get", "namespace", "kube-system"))

    def take_lease(self) -> None:
        lease, seen = Lease(self.store), self.request["lease"]
        if mode.is_check or lease.is_ours() or not lease.is_usable:
            return
        if not self.request["takes_over"] and (lease.holder() or seen not in [None, lease.version()]):
            raise Fatal(
                "Another roll-out has begun since this one looked at the hosts. Roll out again once it has ended."
            )
        lease.take(self.request["holder"])

    def begin(self) -> Object:
        """Refuses what must not be rolled out, takes the lease if there is work, and says what the work is."""
        request, store = self.request, self.store
        mode.dead = packets.silent(request["absent"])
        mode.is_alone = len(mode.dead) < len(request["absent"])
        store.prefetch()
        Lease(store).check_export(request["export"], request["accepts_older"])

        def install_tools() -> None:
            steps.Steps(None, {"reach": self.reach}).take(self.own["tools"])

        if rehearse(install_tools):
            compare(store, Record(store, is_early=True), is_early=True)
            self.take_lease()
            # A dry run lists these among the host's own steps.
            if not mode.is_check:
                install_tools()
                store.forget()
                store.prefetch()
        rollout = Rollout(store)
        compare(store, rollout.record, is_early=mode.is_check)
        moves_routes = rollout.foresee(request["applies"], sorted(set(request["absent"]) - set(mode.dead)))
        unready, is_rolling = troubles(store)
        is_due = request["applies"] and (rehearse(rollout.all) or is_rolling or bool(unready))
        has_worked = store.has_running_nodes() or (not store.plan.is_observable and bool(rollout.record.baseline))
        answer = {"is_due": is_due, "moves_routes": moves_routes, "has_worked": has_worked, **self.survey()}
        lease = Lease(store)
        is_leased = is_due or request["hosts_are_due"] or lease.is_ours() or not lease.is_last(request["export"])
        if is_leased:
            self.take_lease()
        if not lease.is_usable and not mode.is_check:
            note("SKIPPED the lease, since there is no Kubernetes API to keep it in. Run one roll-out at a time.")
        return dict(answer, is_leased=is_leased, mode={"dead": mode.dead, "is_alone": mode.is_alone, "ailing": unready})

    def survey(self) -> Object:
        """Each node's addresses in the tunnels."""
        plan = self.store.plan
        kind = plan.landmarks.node if plan.is_on_kubernetes else plan.landmarks.calico_node
        nodes = self.store.listed(kind) if plan.is_observable and (plan.is_on_kubernetes or plan.calicoctl) else []
        found = {node["metadata"]["name"]: tunnel.addresses_of(node) for node in nodes}
        return {"tunnels": {name: addresses for name, addresses in found.items() if addresses}}

    def renew(self) -> None:
        if not self.is_leased:
            lease, self.is_leased = Lease(self.store), True
            lease.renew()
            on_pause.append(lease.keep)

    def change(self, stage: Callable[[Rollout], None]) -> Object:
        self.store.prefetch()
        self.renew()
        stage(Rollout(self.store, self.request["hosts_are_due"]))
        return {"restarts_felix": any(map(self.restarts_felix, undo.entries()))}

    def restarts_felix(self, entry: Object) -> bool:
        """Whether Felix restarts, and then reports its health where it did."""
        is_felixs = entry["item"]["kind"] == self.store.plan.landmarks.felix.kind
        return is_felixs and not any(path[-1].startswith("health") for path in entry["paths"])

    def make(self) -> Object:
        """No host has changed yet, so a failure is taken back here, even if the engine has gone."""
        try:
            return self.change(Rollout.make)
        except Stop as error:
            if self.request["has_worked"] and not isinstance(error, Ailing) and Lease(self.store).is_ours():
                Rollout(self.store).undo(only_late=False)
            raise

    def end(self) -> None:
        is_in_force = self.request["is_in_force"]
        try:
            if self.request["commits"]:
                self.change(Rollout.commit)
        finally:
            # The journal may be that of another roll-out, which has kept this one from beginning.
            if undo.entries():
                undo.save([])
            Lease(self.store).release(self.request["export"] if is_in_force else None)

    def issue(self) -> Object:
        if mode.is_check:
            return {"identity": ""}
        done = steps.shell("credentials.sh", self.own["issue"])
        if done.status:
            raise Stop(done.stderr)
        return {"identity": done.stdout}


def verbs(request: Object, host: Object, told: Object) -> Dict[str, Callable[[], Any]]:
    applier = Applier(request, host, told)
    return {
        "find": applier.find,
        "begin": applier.begin,
        "renew": applier.renew,
        "make": applier.make,
        "issue": applier.issue,
        "nodes": lambda: applier.change(Rollout.nodes),
        "finish": lambda: applier.change(Rollout.finish),
        "survey": applier.survey,
        "undo-late": lambda: applier.change(lambda rollout: rollout.undo(only_late=True)),
        "undo": lambda: applier.change(lambda rollout: rollout.undo(only_late=False)),
        "end": applier.end,
        "may-retire": lambda: Rollout(applier.store).may_retire(request["node"]),
        "retire": lambda: Rollout(applier.store).retire(request["node"]),
    }
