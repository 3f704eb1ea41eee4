"""The stages of a roll-out that change the cluster, on the host that applies the manifests.

Usage: cluster.py compare | reach | foresee | make | nodes | finish | may-retire NODE | retire NODE <plan.json
"""

import json
import re
import sys
from typing import List, Optional, Tuple

from . import tigera
from .compare import compare
from .fields import Object, bare, get, title
from .kinds import ref
from .leftovers import addresses_in, disown, leftovers, removals
from .observed import Running
from .plan import Definitions, Ipam, Manifest, Secret, load
from .process import IS_ALONE, IS_CHECK, Stop, attempt, changes, dispatch, note, run, wait, wait_for_success
from .reconcile import Edit, Interim, edit_for
from .record import Record
from .secret import apply_secret, restart_readers
from .snapshot import Snapshot
from .store import Store
from .workloads import await_replacement, await_workload, claim_workloads, workloads_of
from .writer import Writer


class Rollout:
    def __init__(self, store: Store) -> None:
        self.store, self.plan = store, store.plan
        self.record = Record(store)
        self.writer = Writer(store, self.record)
        self.interim = Interim(self.has_sessions, store.has_host_endpoints)

    def has_sessions(self) -> bool:
        """Whether nodes run BIRD. Where they are only about to, the first would wait in vain for a mesh."""
        if not self.store.has_running_nodes():
            return False
        running = Running(self.plan, Snapshot(self.store, IS_CHECK)).backend()
        return (running or get(self.record.baseline, ("backend",))) in [None, "bird"]

    def edits(self, manifest: Manifest, interim: Optional[Interim]) -> Tuple[List[Edit], List[Object]]:
        """The writes for one manifest, and the Nodes in it that have yet to register."""
        live, found, awaited = self.store.read(manifest.objects), [], []
        for stated in manifest.objects:
            held = live.get(self.plan.kinds.identity(stated))
            if held is None and manifest.awaits_nodes:
                awaited.append(stated)
            else:
                found.append(
                    edit_for(self.plan, stated, held, manifest.initial_of(stated), manifest.is_calicos, interim)
                )
        return list(filter(None, found)), awaited

    def apply(self, manifest: Manifest, interim: Optional[Interim]) -> List[Edit]:
        return self.writer.carry_out(lambda: self.edits(manifest, interim)[0])

    def take_away(self, interim: Optional[Interim]) -> None:
        self.writer.carry_out(lambda: removals(self.store, self.record, interim))

    def foresee(self) -> None:
        """Changes nothing, and reports a change if the roll-out will end or restart BGP sessions of running nodes."""
        # At the first look there may have been no calicoctl, without which etcd cannot be read.
        compare(self.store, self.record, is_early=IS_CHECK)
        if not self.plan.has_bird or not self.store.has_running_nodes():
            return

        def may_move_routes(item: Object) -> bool:
            return any(field.moves_routes for field in self.plan.kinds.of(item).fields)

        concerned = [each for each in self.plan.manifests() if any(map(may_move_routes, each.objects))]
        edits = [edit for each in concerned for edit in self.edits(each, None)[0]]
        found = [str(edit) for edit in edits + removals(self.store, self.record, None) if edit.moves_routes()]
        if found and IS_ALONE:
            raise Stop(
                "These changes end BGP sessions of running nodes, which is safe only if all hosts take part. Run the "
                "playbook without --limit, or `salt-run state.orchestrate calico_dsl.rollout`.\n" + "\n".join(found)
            )
        changes.extend("BGP sessions will change: " + line for line in found)

    def make(self) -> None:
        """Adds and changes. Nothing that running nodes rely on is taken away."""
        plan, store, record = self.plan, self.store, self.record
        if not plan.has_bird:
            compare(store, record, is_early=IS_CHECK)
        if record.is_foreign():
            disown(store, record)
        # The record comes first, so that an interrupted run leaves nothing unlisted.
        record.objects().extend(record.unlisted())
        record.baseline = dict(
            record.baseline or {"installer": plan.baseline["installer"]}, owner=plan.baseline["owner"]
        )
        record.save()
        for step in plan.steps:
            if isinstance(step, Definitions):
                self.apply_definitions(step)
            elif isinstance(step, Ipam):
                self.configure_ipam(step)
            elif isinstance(step, Secret):
                apply_secret(store, step)
            elif tigera.is_due(store, step):
                claim_workloads(store, step)
                # A dry run shows each object's whole change here.
                written = [edit.item for edit in self.apply(step, None if IS_CHECK else self.interim)]
                names = [it["metadata"]["name"] for it in written if it["kind"] == plan.landmarks.definition.kind]
                self.await_definitions(["customresourcedefinition/" + name for name in names])
                await_replacement(store, step)
        if not IS_CHECK:
            # A setting that is dropped goes back to its default, such as the mesh to being on.
            self.take_away(self.interim)
        self.writer.release_lifelines(is_final=False)
        for secret in plan.secrets():
            restart_readers(store, secret)

    def await_definitions(self, definitions: List[str]) -> None:
        if definitions and self.plan.can_wait:
            # It fails at once on a definition that has no conditions yet.
            wait_for_success("the definitions", self.store.kubectl("wait", "--for=condition=established", *definitions))

    def apply_definitions(self, step: Definitions) -> None:
        store, record, file = self.store, self.record, "--filename=" + step.file
        if record.is_applied(step):
            return
        changes.append(f"{step.name}: applied")
        if not IS_CHECK:
            # On the client's side, each definition would have to fit into an annotation of 256 KiB.
            run(store.kubectl("apply", "--server-side", "--force-conflicts", file))
            self.await_definitions([] if step.runs_pods else [file])
            if step.patch:
                store.patch(step.patch, step.patch)
            record.note_applied(step)

    def configure_ipam(self, step: Ipam) -> None:
        """On etcd these settings are no resource. A dry run on a new cluster has no calicoctl yet, and finds none."""
        shown = attempt(self.store.calicoctl("ipam", "show", "--show-configuration")).stdout
        if not IS_CHECK:
            run(self.store.calicoctl(*step.arguments))
        for name, value in step.rows:
            if not re.search(rf"\b{name} *\| *{value} *\|", shown):
                changes.append(f"IPAM: {name} becomes {value}")

    def amend_nodes(self, manifest: Manifest) -> None:
        """A kubelet registers its own Node, and would not with one in its place."""

        def missing() -> str:
            self.apply(manifest, self.interim)
            return ", ".join(item["metadata"]["name"] for item in self.edits(manifest, self.interim)[1])

        if self.store.is_resource(ref(manifest.objects[0])):
            # On etcd, calico-node takes over a node that is there before it.
            self.apply(manifest._replace(awaits_nodes=False), self.interim)
        else:
            wait("these nodes to register", missing)

    def nodes(self) -> None:
        """Amends the Nodes that have registered since `make`, and waits for Calico's pods."""
        for manifest in self.plan.manifests():
            if manifest.awaits_nodes and manifest.objects and not IS_CHECK:
                self.amend_nodes(manifest)
        self.writer.release_lifelines(is_final=False)
        for item in [] if IS_ALONE else workloads_of(self.plan, self.plan.manifests()):
            await_workload(self.store, item)
        tigera.await_operator(self.store)

    def finish(self) -> None:
        """Switches the mesh off if the plan says so, and takes away what has left the plan."""
        plan, record, identity = self.plan, self.record, self.plan.kinds.identity
        for manifest in plan.manifests():
            tigera.await_pools(self.store, manifest)
            # Programs of the old release, which have gone by now, drop fields that they do not know when they write.
            if not IS_CHECK and any(plan.kinds.of(item).changes_in_stages() for item in manifest.objects):
                self.apply(manifest, None)
        self.take_away(None)
        self.writer.release_lifelines(is_final=True)
        staying = [identity(pool) for pool in leftovers(self.store, record) if not self.delete_if_empty(pool)]

        places = {identity(item): place for place, item in enumerate(plan.objects())}
        unreached = [] if plan.writes_calico() else [it for it in record.objects() if self.store.is_resource(ref(it))]
        kept = {*places, *staying, *map(identity, unreached)}
        listed = [item for item in record.objects() if identity(item) in kept]
        record.objects()[:] = sorted(listed, key=lambda item: places.get(identity(item), 0))
        record.baseline = plan.baseline
        record.save()

    def delete_if_empty(self, pool: Object) -> bool:
        """Returns whether the record can forget this leftover, as it can any but a pool that stays."""
        kind = self.plan.kinds.of(pool)
        if kind.on_removal != "drain":
            return True
        if not self.plan.calicoctl:
            note(f"{title(pool)} has left the plan and stays, disabled. Only calicoctl can tell that it is empty.")
            return False
        used = addresses_in(self.store, self.record, pool)
        if used:
            note(
                f"{title(pool)} has left the plan and still holds {used} addresses, so it stays, disabled. "
                "Recreate its pods, and roll out again to delete it."
            )
        else:
            self.writer.carry_out(lambda: [Edit("delete", kind, bare(pool), pool, {})])
        return not used

    def kubernetes_node(self, name: str) -> Optional[Object]:
        return self.store.find(self.plan.landmarks.node.named(name)) if self.record.is_usable else None

    def may_retire(self, name: str) -> None:
        if name in self.plan.hosts:
            raise Stop(f"The node {name} is in the plan. Remove it, and export again.")
        if get(self.kubernetes_node(name), ("status", "nodeInfo", "kubeletVersion")):
            raise Stop(
                f"{name} is a Kubernetes node, and may run pods. If it is to leave the cluster, drain it, stop its "
                f"kubelet and run `kubectl delete node {name}` first. If it is to stay, put it back into the plan."
            )
        if not self.plan.calicoctl:
            raise Stop("Releasing a node's addresses needs `Calicoctl` in the role that has `Addons`.")

    def retire(self, name: str) -> None:
        """Releases the addresses, the blocks and the Calico node of a host that has left."""
        self.may_retire(name)
        changes.append(f"Node {name}: its addresses and blocks are released")
        if not IS_CHECK:
            # On the Kubernetes datastore calicoctl releases all that, and then declines to delete the Node itself.
            done = attempt(self.store.calicoctl("delete", "node", name, "--skip-not-exists"))
            if done.status and "is not supported" not in done.stdout + done.stderr:
                raise Stop(done.failure())
        # A host outside Kubernetes has a Node only because a roll-out made one.
        stand_in = self.kubernetes_node(name)
        self.store.write("delete", [bare(stand_in)] if stand_in else [])


def reach(store: Store) -> None:
    if store.plan.needs_kubernetes:
        wait_for_success("the API server", store.kubectl("get", "namespace", "kube-system"))


def main() -> None:
    store = Store(load(json.loads(sys.stdin.buffer.read())))
    dispatch(
        {
            "compare": lambda: compare(store, Record(store, is_early=True), is_early=True),
            "reach": lambda: reach(store),
            "foresee": lambda: Rollout(store).foresee(),
            "make": lambda: Rollout(store).make(),
            "nodes": lambda: Rollout(store).nodes(),
            "finish": lambda: Rollout(store).finish(),
            "may-retire": lambda name: Rollout(store).may_retire(name),
            "retire": lambda name: Rollout(store).retire(name),
        }
    )
