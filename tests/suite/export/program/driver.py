"""Runs the roll-out's program against a cluster in memory. Each line of input is a request, and gets a line back."""

import contextlib
import io
import json
import subprocess
import sys
import time

from rollout import cluster, compare, leftovers, plan, process, snapshot, store
from server import Server


def roll_out(server, at):
    """The stages in the order of an export."""
    compare.compare(at, cluster.Record(at, is_early=True), is_early=True)
    server.start_kubelets(at.plan.baseline)
    cluster.Rollout(at).foresee()
    cluster.Rollout(at).make()
    server.start_calico(at.plan.baseline)
    cluster.Rollout(at).nodes()
    cluster.Rollout(at).finish()
    return {"objects": list(server.objects.values())}


def foresee(server, at):
    rollout = cluster.Rollout(at)
    manifests = [each._replace(awaits_nodes=False) for each in at.plan.manifests()]
    edits = [edit for each in manifests for edit in rollout.edits(each, None)[0]]
    edits += leftovers.removals(at, rollout.record, None)
    rows = [
        {
            "id": at.plan.kinds.identity(edit.item)._asdict(),
            "verb": edit.verb,
            "changes": sorted(edit.changes),
            "item": edit.item,
            "moves_routes": edit.moves_routes(),
        }
        for edit in edits
    ]
    found = compare.needed(at.plan, snapshot.Snapshot(at, is_early=False), rollout.record)
    return {"edits": rows, "migrations": [[each.code, each.detail()] for each in found]}


time.sleep = lambda seconds: None
process.PATIENCE = 0
for line in sys.stdin.buffer:
    request = json.loads(line.decode())
    server = Server(request["objects"], request.get("failure"))
    subprocess.run = server.run
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            answer = globals()[request["verb"]](server, store.Store(plan.load(request["plan"])))
    except process.Stop as error:
        answer = {"stop": str(error)}
    print(json.dumps(dict(answer, writes=server.writes)), flush=True)
