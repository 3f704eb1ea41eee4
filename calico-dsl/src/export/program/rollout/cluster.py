"""The stages of a roll-out that change the cluster's objects."""

import json
import re
from functools import partial
from typing import List, Optional, Tuple

from . import tigera, undo
from .fields import Object, bare, get, title
from .kinds import ref
from .leftovers import addresses_in, disown, leftovers, removals
from .observed import Running
from .plan import Definitions, Ipam, Manifest, Secret
from .process import Stop, attempt, changes, mode, note, run, wait, wait_for_success
from .reconcile import Edit, Interim, edit_for
from .record import Record
from .secret import apply_secret, restart_readers
from .snapshot import Snapshot
from .store import Store
from .workloads import await_replacement, await_workload, claim_workloads, workloads_of
from .writer import Writer


class Rollout:
    def __init__(self, store: Store, hosts_are_due: bool = False) -> None:
        self.store, self.plan, self.hosts_are_due = store, store.plan, hosts_are_due
        self.record = Record(store)
        self.writer = Writer(store, self.record)
        self.interim = Interim(self.has_sessions, store.has_host_endpoints)

    def has_sessions(self) -> bool:
        """Whether nodes run BIRD. Where they are only about to, the first would wait in vain for a mesh."""
        if not self.store.has_running_nodes():
            return False
        running = Running(self.plan, Snapshot(self.store, mode.is_check)).backend()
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

    def holds_passwords(self) -> bool:
        """Whether BGP passwords wait for the hosts' steps, which may be what lets calico-node read them."""
        return self.hosts_are_due and not mode.is_check and self.plan.has_bird and self.store.has_running_nodes()

    def apply(self, manifest: Manifest, interim: Optional[Interim], holds_passwords: bool = False) -> List[Edit]:
        def due() -> List[Edit]:
            return [edit for edit in self.edits(manifest, interim)[0] if not (holds_passwords and edit.sets_password())]

        return self.writer.carry_out(due)

    def take_away(self, interim: Optional[Interim]) -> None:
        self.writer.carry_out(lambda: removals(self.store, self.record, interim))

    def foresee(self, applies: bool, absent: List[str]) -> bool:
        """Whether BGP sessions of running nodes will end or restart. The `absent` nodes run, and take no part."""
        if not applies or not self.plan.has_bird or not self.store.has_running_nodes():
            return False

        def may_move_routes(item: Object) -> bool:
            return any(field.moves_routes for field in self.plan.kinds.of(item).fields)

        concerned = [each for each in self.plan.manifests() if any(map(may_move_routes, each.objects))]
        edits = [edit for each in concerned for edit in self.edits(each, None)[0]]
        found = [str(edit) for edit in edits + removals(self.store, self.record, None) if edit.moves_routes()]
        if found and absent:
            raise Stop(
                "These changes end BGP sessions, which is safe only if all running nodes take part, and these do not: "
                + ", ".join(absent[:20])
                + ". Mend their connection, or switch them off; then run the playbook without --limit, or `salt-run "
                + "state.orchestrate calico_dsl.rollout`.\n"
                + "\n".join(found)
            )
        return bool(found)

    def all(self) -> None:
        """All stages, for a dry run."""
        for stage in [self.make, self.nodes, self.finish, self.commit]:
            stage()
        changes.extend(["the record is brought up to date"] if self.record.is_outdated else [])

    def make(self) -> None:
        """Adds and changes. Nothing that running nodes rely on is taken away."""
        plan, store, record = self.plan, self.store, self.record
        self.writer.is_late = False
        if record.is_foreign():
            disown(store, record)
        # The record comes first, so that an interrupted run leaves nothing unlisted.
        record.objects().extend(record.unlisted())
        record.baseline = dict(
            record.baseline or {"installer": plan.baseline["installer"]}, owner=plan.baseline["owner"]
        )
        record.baseline.update({"keeper": plan.baseline["keeper"]} if plan.expected else {})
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
                written = [
                    edit.item
                    for edit in self.apply(step, None if mode.is_check else self.interim, self.holds_passwords())
                ]
                names = [it["metadata"]["name"] for it in written if it["kind"] == plan.landmarks.definition.kind]
                self.await_definitions(["customresourcedefinition/" + name for name in names])
                await_replacement(store, workloads_of(plan, [step]))
        if not mode.is_check:
            # A setting that is dropped goes back to its default, such as the mesh to being on.
            self.take_away(self.interim)
        self.writer.release_lifelines(is_final=False)
        for secret in plan.secrets():
            restart_readers(store, secret)

    def await_definitions(self, definitions: List[str]) -> None:
        if definitions and self.plan.can_wait:
            # It fails at once on a definition that has no conditions yet.
            wait_for_success("the definitions", self.store.kubectl("wait", "--for=condition=established", *definitions))
        if definitions:
            self.store.forget()

    def apply_definitions(self, step: Definitions) -> None:
        store, record, file = self.store, self.record, "--filename=" + step.file
        if record.is_applied(step):
            return
        changes.append(f"{step.name}: applied")
        if not mode.is_check:
            # On the client's side, each definition would have to fit into an annotation of 256 KiB.
            names = run(store.kubectl("apply", "--server-side", "--force-conflicts", "--output=name", file)).split()
            # The file may hold admission policies too, which are never established.
            self.await_definitions([name for name in names if name.startswith("customresourcedefinition")])
            store.forget()
            if step.workload:
                # As a manager of their own, the plan's fields go again when the plan drops them.
                manager = ["--server-side", "--force-conflicts", "--field-manager=calico-dsl", "--filename=-"]
                run(store.kubectl("apply", *manager), json.dumps(step.patch or step.workload))
            record.note_applied(step)

    def configure_ipam(self, step: Ipam) -> None:
        """On etcd these settings are no resource. A dry run on a new cluster has no calicoctl yet, and finds none."""
        shown = attempt(self.store.calicoctl("ipam", "show", "--show-configuration")).stdout
        if not mode.is_check:
            run(self.store.calicoctl(*step.arguments))
        for name, value in step.rows:
            if not re.search(rf"\b{name} *\| *{value} *\|", shown):
                changes.append(f"IPAM: {name} becomes {value}")

    def amend_nodes(self, manifest: Manifest) -> None:
        """A kubelet registers its own Node, and would not with one in its place."""

        def missing() -> str:
            self.apply(manifest, self.interim)
            names = [item["metadata"]["name"] for item in self.edits(manifest, self.interim)[1]]
            return ", ".join(name for name in names if name not in mode.dead)

        if self.store.is_resource(ref(manifest.objects[0])):
            # On etcd, calico-node takes over a node that is there before it.
            self.apply(manifest._replace(awaits_nodes=False), self.interim)
        else:
            wait("these nodes to register", missing)

    def nodes(self) -> None:
        """Amends the Nodes that have registered since `make`, sets the passwords, and waits for Calico's pods."""
        self.writer.is_late = True
        for manifest in [] if mode.is_check else self.plan.manifests():
            if manifest.awaits_nodes and manifest.objects:
                self.amend_nodes(manifest)
            if any(self.plan.kinds.of(item).timed("password") for item in manifest.objects):
                self.apply(manifest, self.interim)
        self.writer.release_lifelines(is_final=False)
        for item in [] if mode.is_alone else workloads_of(self.plan, self.plan.manifests()):
            await_workload(self.store, item)
        tigera.await_operator(self.store)

    def finish(self) -> None:
        """Switches the mesh off if the plan says so, and takes away what has left the plan."""
        plan, self.writer.is_late = self.plan, True
        for manifest in plan.manifests():
            tigera.await_pools(self.store, manifest)
            # Programs of the old release, which have gone by now, drop fields that they do not know when they write.
            if not mode.is_check and any(plan.kinds.of(item).changes_in_stages() for item in manifest.objects):
                self.apply(manifest, None)
        self.take_away(None)
        self.writer.release_lifelines(is_final=True)

    def undo(self, only_late: bool) -> None:
        """Takes this roll-out's writes back, the last one first."""
        entries, workloads = undo.entries(), []
        planned = set(map(self.plan.kinds.identity, workloads_of(self.plan, self.plan.manifests())))
        while entries and (entries[-1]["is_late"] or not only_late):
            entry = entries.pop()
            self.writer.carry_out(partial(undo.inverse, self.store, entry))
            undo.save(entries)
            if entry["old"] and self.plan.kinds.identity(entry["old"]) in planned:
                workloads.append(entry["old"])
        for workload in workloads:
            await_workload(self.store, workload)
        self.writer.release_lifelines(is_final=True)

    def commit(self) -> None:
        """Records that the cluster has the plan, and deletes the pools that have emptied."""
        plan, record, identity = self.plan, self.record, self.plan.kinds.identity
        self.writer.is_late = None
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
        if not mode.is_check:
            # On the Kubernetes datastore calicoctl releases all that, and then declines to delete the Node itself.
            done = attempt(self.store.calicoctl("delete", "node", name, "--skip-not-exists"))
            if done.status and "is not supported" not in done.stdout + done.stderr:
                raise Stop(done.failure())
        # A host outside Kubernetes has a Node only because a roll-out made one.
        stand_in = self.kubernetes_node(name)
        self.store.write("delete", [bare(stand_in)] if stand_in else [])
