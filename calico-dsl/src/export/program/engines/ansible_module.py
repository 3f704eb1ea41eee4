# The Ansible module, which answers one request on a host.
import json

from ansible.module_utils.basic import AnsibleModule
from rollout.agent import serve

module = AnsibleModule({"told": {"type": "str"}}, supports_check_mode=True, no_log=True)
module.exit_json(answer=serve(*json.loads(module.params["told"])))
