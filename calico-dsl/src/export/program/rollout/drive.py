"""Takes a conductor through its stages, for an engine that can send a request and wait for the answers."""

import uuid
from typing import Callable, Dict, List

from .conductor import LEASE, Answers, Call, Stages, has_failed
from .fields import Object

Send = Callable[[List[str], Object], Answers]


def complete(send: Send, say: Callable[[str], None], hosts: List[str], request: Object) -> Answers:
    """Repeats a request until no host is waiting."""
    request, answers = dict(request, job=uuid.uuid4().hex), {}
    while hosts:
        answers.update(send(hosts, request))
        hosts = [host for host in hosts if "waiting" in answers.get(host, {})]
        for host in hosts:
            say(f"{host}: {answers[host]['waiting']}")
    return answers


def answer(send: Send, say: Callable[[str], None], call: Call) -> Answers:
    answers: Answers = {}
    for batch in call.batches:
        if call.halts and call.applier:
            renewed = complete(send, say, [call.applier], dict(call.request, verbs=["renew"]))[call.applier]
            if has_failed(renewed):
                return {**answers, LEASE: renewed}
        answers.update(complete(send, say, batch, call.request))
        if call.halts and any(map(has_failed, answers.values())):
            break
    return answers


def drive(stages: Stages, send: Send, say: Callable[[str], None]) -> Dict[str, List[str]]:
    """Returns what has changed on each host. `say` hears the notes, and what a stage waits for."""
    changed: Dict[str, List[str]] = {}
    try:
        call = next(stages)
        while True:
            answers = answer(send, say, call)
            for host, said in answers.items():
                lines = said.get("changes", []) + [line for diff in said.get("diffs", []) for line in diff.splitlines()]
                if lines:
                    changed.setdefault(host, []).extend(lines)
                for text in said.get("notes", []):
                    say(f"{host}: {text}")
            call = stages.send(answers)
    except StopIteration:
        return changed
