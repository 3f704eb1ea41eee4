"""A cluster in memory, which answers the commands of kubectl and calicoctl that a roll-out uses."""

import copy
import json
import subprocess

RESOURCES, STORED = "projectcalico.org/v3", "crd.projectcalico.org/v1"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def key(item):
    return item["apiVersion"], item["kind"], item["metadata"].get("namespace") or "", item["metadata"]["name"]


class Refused(Exception):
    pass


class Server:
    def __init__(self, objects, failure):
        """`failure` is a word, and the error of each command that has it."""
        self.objects = {key(item): item for item in objects}
        self.failure, self.writes = failure, 0

    def run(self, argv, input="", **_):
        """Stands in for `subprocess.run`."""
        words = [word for word in argv[1:] if not word.startswith(("--kubeconfig", "--config"))]
        try:
            if self.failure and any(self.failure[0] in word for word in argv):
                raise Refused(self.failure[1])
            program = self.calicoctl if "calicoctl" in argv[0] else self.kubectl
            return subprocess.CompletedProcess(argv, 0, program(words, input) or "", "")
        except Refused as error:
            return subprocess.CompletedProcess(argv, 1, "", str(error))

    def of_kind(self, api_version, kind):
        return [item for at, item in sorted(self.objects.items()) if at[:2] == (api_version, kind)]

    def ensure(self, api_version, kind, name, namespace=None):
        metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
        item = {"apiVersion": api_version, "kind": kind, "metadata": metadata}
        return self.objects.setdefault(key(item), item)

    def write(self, verb, items, is_server_side=False):
        self.writes += 1
        for item in items:
            if (key(item) in self.objects) != (verb != "create") and verb != "apply":
                raise Refused(f"cannot {verb} {key(item)}")
            if verb == "delete":
                del self.objects[key(item)]
                continue
            if verb == "apply" and item["apiVersion"] != RESOURCES and not is_server_side:
                item["metadata"].setdefault("annotations", {})[LAST_APPLIED] = json.dumps(copy.deepcopy(item))
            if len(json.dumps(item["metadata"])) > 2**18 or sum(map(len, item.get("data", {}).values())) > 2**20:
                raise Refused(f"{key(item)} is too long")
            self.objects[key(item)] = item

    def calicoctl(self, words, text):
        if words[0] == "get":
            return json.dumps({"items": self.of_kind(RESOURCES, words[1])})
        if words[:2] == ["ipam", "show"]:
            return "\n".join(f"| IP Pool | {it['spec']['cidr']} | 9 | 0 |" for it in self.of_kind(RESOURCES, "IPPool"))
        if words[:2] == ["ipam", "configure"]:
            return ""
        return self.write(words[0], json.loads(text))

    def kubectl(self, words, text):
        if words[:2] == ["get", "--filename=-"]:
            found = [self.objects.get(key(item)) for item in json.loads(text)["items"]]
            return json.dumps({"items": [item for item in found if item]})
        if words[0] == "get":
            kind, _, rest = words[1].partition(".")
            version, _, group = rest.partition(".")
            api_version = f"{group}/{version}" if group else "v1"
            found = self.of_kind(RESOURCES if api_version == STORED else api_version, kind)
            listed = json.dumps({"items": [dict(item, apiVersion=api_version) for item in found]})
            return listed if "--output=json" in words else ""
        if "--dry-run=server" in words:
            return ""
        if "--field-manager=calico-dsl" in words and "items" not in json.loads(text):
            return ""
        if "--filename=-" in words:
            self.write(words[0], json.loads(text)["items"], "--server-side" in words)
        elif words[1] == "--server-side":
            self.ensure("apiextensions.k8s.io/v1", "CustomResourceDefinition", "ippools.crd.projectcalico.org")
            return "customresourcedefinition.apiextensions.k8s.io/ippools\nvalidatingadmissionpolicy.k8s.io/calico\n"
        elif words[0] == "wait" and any("admissionpolicy" in word for word in words):
            raise Refused("timed out waiting for the condition")
        elif words[0] not in ["wait", "patch"]:
            raise NotImplementedError(words)

    def start_kubelets(self, baseline):
        for host in baseline["hosts"]:
            addresses = [{"type": "InternalIP", "address": each} for each in host["addresses"]]
            self.ensure("v1", "Node", host["name"])["status"] = {"addresses": addresses}

    def start_calico(self, baseline):
        """Writes what calico-node and the operator write when they start."""
        is_on_kubernetes = baseline["datastore"] == "kubernetes"
        told = {"calicoVersion": "v" + baseline["release"], "clusterType": "k8s,kdd" if is_on_kubernetes else "k8s"}
        self.ensure(RESOURCES, "ClusterInformation", "default")["spec"] = told
        for host in baseline["hosts"]:
            address = host["addresses"][0] + "/24"
            if is_on_kubernetes:
                annotations = self.ensure("v1", "Node", host["name"])["metadata"].setdefault("annotations", {})
                annotations["projectcalico.org/IPv4Address"] = address
            else:
                spec = self.ensure(RESOURCES, "Node", host["name"]).setdefault("spec", {})
                spec.setdefault("bgp", {})["ipv4Address"] = address
        for installation in self.of_kind("operator.tigera.io/v1", "Installation"):
            for pool in installation["spec"]["calicoNetwork"].get("ipPools", []):
                spec = {"cidr": pool["cidr"], "blockSize": pool["blockSize"]}
                spec.update(
                    {"IPIP": {"ipipMode": "Always"}, "VXLAN": {"vxlanMode": "Always"}}.get(pool["encapsulation"], {})
                )
                self.ensure(RESOURCES, "IPPool", pool["name"])["spec"] = spec
