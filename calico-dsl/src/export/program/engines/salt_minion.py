# On a minion, this answers the request on standard input. Its arguments are the paths of `host.json` and `plan.json`.
# With those of `fleet.json` and the minion's id after them, it is a roll-out to this minion alone.
import json
import os
import sys
from typing import List

from rollout.agent import serve
from rollout.conductor import Answers, Options
from rollout.drive import drive
from rollout.fields import Object
from rollout.site import RollOut


def read(path: str) -> str:
    """Salt gives no path for a file that the export lacks."""
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8") as file:
        return file.read()


def alone(host: str, plan: str, fleet: Object, minion: str) -> None:
    def send(hosts: List[str], request: Object) -> Answers:
        return {minion: serve(request, host, plan)} if minion in hosts else {}

    # `state.apply` may run on all minions at once, so only one of them applies the manifests.
    is_applier = fleet["appliers"][:1] == [minion]
    fleet["appliers"] = [minion] if is_applier else []
    parts = {"hosts", "addons"} if is_applier else {"hosts"}
    variables, is_check = json.loads(os.environ["variables"]), os.environ.get("CALICO_DSL_CHECK") == "True"
    conductor = RollOut(fleet, Options(variables, is_check, 0, parts))
    lines = drive(conductor.stages(), send, lambda text: print(text, file=sys.stderr)).get(minion, [])
    ending = conductor.faults or ["changed=yes"] * bool(lines)
    sys.stdout.buffer.write("".join(line + "\n" for line in lines + ending).encode("utf-8", "replace"))
    sys.exit(bool(conductor.faults))


texts = [read(path) for path in sys.argv[1:4]]
if len(texts) > 2:
    alone(texts[0], texts[1], json.loads(texts[2]), sys.argv[4])
print(json.dumps(serve(json.load(sys.stdin), texts[0], texts[1])))
