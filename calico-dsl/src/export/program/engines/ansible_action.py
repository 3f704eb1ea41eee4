"""The Ansible action, which carries the conductor's request to one host, and leaves the answer for the lookup."""

import json
import os
import uuid
from typing import Any, Dict

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

FOLDER = os.path.join(constants.DEFAULT_LOCAL_TMP, "calico-dsl")
# A task of the stage has failed; the batches that are left are not to start.
FAILED, HALTED = os.path.join(FOLDER, "failed"), os.path.join(FOLDER, "halted")

Result = Dict[str, Any]


def read(*parts: str) -> str:
    path = os.path.join(*parts)
    if not os.path.exists(path):
        return ""
    with open(path, encoding="utf-8") as file:
        return file.read()


def write(path: str, value: Any) -> None:
    with open(path, "w") as file:
        json.dump(value, file)


class ActionModule(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: Any = None, task_vars: Any = None) -> Result:
        """Without a `verb`, it takes the stage on its own host."""
        told, verb = json.loads(read(FOLDER, "told")), self._task.args.get("verb")
        if verb == "report":
            for line in told.get("remarks", []) + told["faults"]:
                Display().display(line)
            return {"failed": True, "msg": told["faults"][-1]} if told["faults"] else {}
        if verb == "renew" and os.path.exists(FAILED):
            write(HALTED, True)
        if os.path.exists(HALTED) or (verb and not told["applier"]):
            return {"skipped": True}
        host = told["applier"] if verb else str(task_vars["inventory_hostname"])
        request = dict(told["request"], job=uuid.uuid4().hex, identity=str(self._task.args.get("identity", "")))
        result = self.send(dict(request, verbs=[verb]) if verb else request, host, task_vars)
        answer = result.pop("answer")
        if "error" in answer or "unreachable" in answer:
            write(HALTED if verb == "renew" else FAILED, True)
            result.update({"failed": True, "msg": answer["error"]} if "error" in answer else {})
            result.update({"unreachable": True, "msg": answer["unreachable"]} if "unreachable" in answer else {})
        if not verb or "msg" in result:
            write(os.path.join(FOLDER, "answers", "the lease" if verb == "renew" else host), answer)
        for line in answer.get("changes", []) + answer.get("notes", []):
            Display().display(f"{host}: {line}")
        diff = {"prepared": "".join(answer.get("diffs", []))}
        return dict(result, changed=bool(answer.get("changes")), diff=diff, identity=answer.get("identity", ""))

    def send(self, request: Result, host: str, task_vars: Any) -> Result:
        """Repeats the request until the stage has ended."""
        export = task_vars["playbook_dir"]
        own = read(export, "files", host, "host.json")
        plan = read(export, "plan.json") if json.loads(own or "{}").get("applier") else ""
        facts: Result = {}
        while True:
            try:
                arguments = {"told": json.dumps([request, own, plan])}
                result = self._execute_module("calico_dsl", module_args=arguments, task_vars=task_vars)
            except AnsibleConnectionFailure as error:
                return {"answer": {"unreachable": str(error)}}
            # They hold the Python that Ansible has found on the host.
            facts.update(result.get("ansible_facts", {}))
            said = [str(result.get(key) or "") for key in ["msg", "module_stderr", "module_stdout"]]
            answer = result.get("answer") or {"error": " ".join(said).strip()}
            if "waiting" not in answer:
                return {"answer": answer, "ansible_facts": facts}
            Display().display(f"{host}: {answer['waiting']}")
