"""Runs the roll-out's program against a cluster in memory. Each line of input is a request, and gets a line back."""

import json
import subprocess
import sys
import tempfile
import time

from rollout import cluster, compare, conductor, drive, leftovers, plan, process, site, snapshot, store, undo
from server import Server


def change(server, at):
    """The stages in the order of an export."""
    compare.compare(at, cluster.Record(at, is_early=True), is_early=True)
    server.start_kubelets(at.plan.baseline)
    at.forget()
    compare.compare(at, cluster.Record(at), is_early=False)
    cluster.Rollout(at).make()
    server.start_calico(at.plan.baseline)
    at.forget()
    cluster.Rollout(at).nodes()
    cluster.Rollout(at).finish()


def roll_out(server, at):
    change(server, at)
    cluster.Rollout(at).commit()
    return {"objects": list(server.objects.values())}


def roll_back(server, at):
    change(server, at)
    cluster.Rollout(at).undo(only_late=False)
    return {"objects": list(server.objects.values())}


def conduct(request):
    """Each host has work to do, and succeeds unless `answers` has another for `VERB HOST`."""
    usual = {"is_due": True, "was_ready": True, "has_worked": True, "is_leased": True, "mode": {}}
    usual.update(dict.fromkeys(["lacks_identity", "felix", "cannot_apply", "holder", "lease"]))
    asked = []

    def send(hosts, sent):
        verb = sent["verbs"][-1]
        asked.append(" ".join([verb, *hosts]))
        return {host: {**usual, **request["answers"].get(f"{verb} {host}", {})} for host in hosts}

    run = site.RollOut(request["fleet"], conductor.Options(request["variables"], False, 0, {"hosts", "addons"}))
    drive.drive(run.stages(), send, asked.append)
    return {"asked": asked, "faults": run.faults}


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
process.mode.patience = 0
folder = tempfile.TemporaryDirectory()
undo.JOURNAL = folder.name + "/journal"
for line in sys.stdin.buffer:
    request = json.loads(line.decode())
    if request["verb"] == "conduct":
        print(json.dumps(conduct(request)), flush=True)
        continue
    server = Server(request["objects"], request.get("failure"))
    subprocess.run = server.run
    undo.save([])
    del process.on_pause[:]
    try:
        answer = globals()[request["verb"]](server, store.Store(plan.load(request["plan"])))
    except process.Stop as error:
        answer = {"stop": str(error)}
    print(json.dumps(dict(answer, writes=server.writes)), flush=True)
folder.cleanup()
