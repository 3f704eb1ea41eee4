# The orchestrations `rollout` and `retire_host`. Each is one state, in which the conductor talks to the minions.
import json
import os
import sys
from typing import Any, Dict, List

from rollout.conductor import Answers, Conductor, Options, Stages
from rollout.drive import drive
from rollout.fields import Object
from rollout.site import RollOut
from salt.client import get_local_client


def command(environment: str, is_applier: bool) -> str:
    """The minion fills this template in, and so fetches its own files."""
    paths = ["'scripts/rollout.py'", "'hosts/' ~ grains.id ~ '/host.json'", "'plan.json'" if is_applier else ""]
    cached = [f"salt['cp.cache_file']('salt://calico_dsl/' ~ {it}, {environment!r})" if it else "''" for it in paths]
    return " ".join("{{ (" + word + " or '-') | quote }}" for word in ["grains.pythonexecutable", *cached])


def answer_of(returned: Any) -> Object:
    if not returned or str(returned).startswith("Minion did not return"):
        return {"unreachable": "the minion did not return"}
    try:
        return dict(json.loads(returned["stdout"]))
    except (KeyError, TypeError, ValueError):
        return {"error": str(returned)}


def conduct(conductor: Conductor, stages: Stages, configuration: str, environment: str) -> Dict[str, Any]:
    client, said = get_local_client(configuration), []

    def send(minions: List[str], request: Object) -> Answers:
        answers = {}
        appliers = set(conductor.fleet["appliers"])
        for is_applier in [True, False]:
            targets = [minion for minion in minions if (minion in appliers) == is_applier]
            arguments = {
                "cmd": command(environment, is_applier),
                "template": "jinja",
                "saltenv": environment,
                "stdin": json.dumps(request),
                "stdin_raw_newlines": True,
                "python_shell": False,
                "output_loglevel": "quiet",
            }
            returned = client.cmd(targets, "cmd.run_all", tgt_type="list", kwarg=arguments) if targets else {}
            answers.update({minion: answer_of(returned.get(minion)) for minion in targets})
        return answers

    def say(text: str) -> None:
        print(text, file=sys.stderr, flush=True)
        said.append(text)

    with client:
        changes = drive(stages, send, say)
    is_foreseen = bool(changes) and conductor.options.is_check
    comment = [
        *dict.fromkeys(said),
        *conductor.remarks,
        *(conductor.faults or ["All that was rolled out is in force."]),
    ]
    result = False if conductor.faults else None if is_foreseen else True
    return {"result": result, "changes": changes, "comment": "\n".join(comment)}


def run() -> Dict[str, Any]:
    # Salt's renderer sets these.
    modules, settings, pillar, environment, name = [globals()[f"__{it}__"] for it in "salt opts pillar env sls".split()]
    fleet = json.loads(modules["cp.get_file_str"]("salt://calico_dsl/fleet.json", environment))
    # A file server other than `roots` does not tell when the export was written.
    paths = [os.path.join(root, "calico_dsl/fleet.json") for root in settings["file_roots"].get(environment, [])]
    written = next((os.path.getmtime(path) for path in paths if os.path.exists(path)), 0)
    options = Options(dict(pillar), bool(settings.get("test")), written, {"hosts", "addons"})
    conductor = RollOut(fleet, options)
    is_retiring = name.endswith("retire_host")
    stages = conductor.retire_host(options.is_set("calico_gone")) if is_retiring else conductor.stages()
    configuration = settings["conf_file"]
    return {"calico-dsl": {"cmd.call": [{"func": lambda: conduct(conductor, stages, configuration, environment)}]}}
