# The Ansible lookup, which tells each play its hosts. Ansible asks it in the main process, before the play starts.
# Tasks run in processes of their own, so a stage's request and its answers pass through files.
import json
import os
import shutil
from typing import Any, Dict, List, Optional

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase
from rollout.conductor import Call, Conductor, Options
from rollout.site import RollOut

# Ansible removes this folder when it ends.
FOLDER = os.path.join(constants.DEFAULT_LOCAL_TMP, "calico-dsl")
# A pattern for no host, which Ansible does not warn of.
NOBODY = ["all", "!all"]
PARTS = {"hosts", "addons"}


class Playbook:
    def __init__(self, first: str, variables: Dict[str, Any]) -> None:
        path = os.path.join(variables["playbook_dir"], "fleet.json")
        with open(path) as file:
            fleet = json.load(file)
        tags, skipped = set(variables["ansible_run_tags"]), set(variables["ansible_skip_tags"])
        parts = tags & PARTS if tags & {"look", *PARTS} and "all" not in tags else PARTS
        own = {name: variables[name] for name in variables if name.startswith("calico_")}
        inventory = set(map(str, variables["groups"]["all"]))
        options = Options(own, variables["ansible_check_mode"], os.path.getmtime(path), parts, inventory, True)
        self.conductor: Conductor
        if first == "find":
            self.conductor = Conductor(fleet, options)
            self.stages = self.conductor.retire_host(is_gone="hosts" in skipped)
        elif skipped & PARTS:
            raise AnsibleError("To roll out only a part of the plan, pass `--tags hosts` or `--tags addons`.")
        else:
            self.conductor = rolling = RollOut(fleet, options)
            self.stages = rolling.stages()
        self.is_limited = bool(variables.get("ansible_limit"))
        self.stage, self.answered = "", ""
        self.call: Optional[Call] = next(self.stages, None)

    def answers(self) -> Dict[str, Any]:
        found = {}
        for name in os.listdir(os.path.join(FOLDER, "answers")):
            with open(os.path.join(FOLDER, "answers", name)) as file:
                found[name] = json.load(file)
        self.answered = self.answered or min(found, default="")
        return found

    def enter(self, stage: str) -> None:
        """Hands the last play's answers to the conductor, and leaves its next request for the tasks."""
        if self.call and self.call.stage == self.stage:
            try:
                self.call = self.stages.send(self.answers())
            except StopIteration:
                self.call = None
        self.stage = stage
        told: Dict[str, Any] = {"faults": self.conductor.faults, "remarks": self.conductor.remarks}
        if self.call:
            told = {"request": self.call.request, "applier": self.call.applier}
            told["faults"] = [f"The playbook has no play for the stage {self.call.stage}."]
        shutil.rmtree(FOLDER, ignore_errors=True)
        os.makedirs(os.path.join(FOLDER, "answers"))
        with open(os.path.join(FOLDER, "told"), "w") as file:
            json.dump(told, file)

    def batches(self) -> List[List[str]]:
        if self.stage != "report":
            return self.call.batches if self.call and self.call.stage == self.stage else []
        if self.is_limited and not self.answered:
            raise AnsibleError("\n".join(self.conductor.faults) or "`--limit` leaves no host of the plan.")
        return [[self.conductor.applier or self.answered or "localhost"]]


playbooks: List[Playbook] = []


class LookupModule(LookupBase):
    def run(self, terms: List[str], variables: Any = None, **_: Any) -> List[Any]:
        """The terms are `hosts`, `sizes` or `applier`, and then the stage."""
        question, stage = terms
        if stage in ["look", "find"] and not (playbooks and playbooks[0].stage == stage):
            playbooks[:] = [Playbook(stage, variables)]
        playbook = playbooks[0]
        if playbook.stage != stage:
            playbook.enter(stage)
        if question == "applier":
            return [playbook.conductor.applier or ""]
        if question == "sizes":
            return [len(batch) for batch in playbook.batches()] or [1]
        return [host for batch in playbook.batches() for host in batch] or NOBODY
