"""Answers one request of the conductor on one host."""

import json
import os
from typing import Any, Callable, Dict

from . import health, jobs, process, retire, steps, tunnel
from .fields import Object
from .process import Ailing, Stop, mode

# These only read, and so need not wait for another stage on the host.
READING = ["look", "find", "survey", "probe"]


def of_host(request: Object, host: Object) -> Dict[str, Callable[[], Any]]:
    return {
        "look": lambda: steps.look(host, request["delivers"]),
        "hold": lambda: health.hold(request["pools"], request["moves_routes"], request["has_routers"]),
        "identify": lambda: steps.keep_identity(request["identity"]),
        "converge": lambda: steps.converge(host),
        "sessions": lambda: health.new_sessions(request["has_mesh"], request["pools"]),
        "settle": lambda: health.settle(request["has_bird"], request["pools"], request["awaits_felix"]),
        "probe": lambda: tunnel.probe(host["name"], request["targets"]),
        "put-back": steps.put_back,
        "tidy": steps.tidy,
        "clear": lambda: retire.clear(request["pools"]),
    }


def take(request: Object, host_text: str, plan_text: str) -> jobs.Answer:
    """Takes the request's verbs in order. Each may return facts for the conductor."""
    os.environ["PATH"] = os.environ.get("PATH", "/usr/bin:/bin") + ":/usr/local/sbin:/usr/sbin:/sbin"
    # A minion that systemd started has none, and kubectl looks for its credentials there.
    os.environ.setdefault("HOME", "/root")
    os.umask(0o022)
    vars(mode).update(request["mode"])
    host = json.loads(host_text or "{}")
    answer: jobs.Answer = {}
    verbs = of_host(request, host)
    if not host.get("applier"):
        verbs["find"] = lambda: None
    if not set(request["verbs"]) <= set(verbs):
        # Most hosts never need these modules.
        from . import applier

        verbs.update(applier.verbs(request, host, json.loads(plan_text)))
    try:
        turn = None if mode.is_check or request["verbs"][0] in READING else jobs.take_turn(mode.patience)
        for verb in request["verbs"]:
            answer.update(verbs[verb]() or {})
        if turn:
            turn.close()
    except (Stop, OSError) as error:
        answer.update(error=str(error), was_so=isinstance(error, Ailing))
    return dict(answer, changes=process.changes, diffs=process.diffs, notes=process.notes, owed=process.owed)


def serve(request: Object, host_text: str, plan_text: str) -> jobs.Answer:
    """The texts are those of the host's `host.json`, and for the applying host of `plan.json`."""
    return jobs.follow(request["job"], lambda: take(request, host_text, plan_text))
