"""The baseline that the running cluster shows, and the one that it will show after the roll-out.

`observed.rs` and `baselines.rs` in the Rust library read a dump in the same way, which a test holds.
"""

import copy
import ipaddress
import json
import re
from typing import Any, Dict, List, Optional, Tuple

from .fields import LAST_APPLIED, STATED, Object, get
from .kinds import Ref
from .plan import Baseline, Plan
from .reconcile import merge
from .snapshot import NATIVE, Snapshot
from .store import registered_address

UNITS, DAEMON_SET, OPERATOR = "units", "a DaemonSet", "the operator"
DEFAULT = "its default"
DEFAULT_AS = 64512

Variables = Dict[str, Optional[str]]


def release_in(text: Optional[str]) -> Tuple[int, ...]:
    found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", text or "")
    return tuple(int(number) for number in found.groups()) if found else ()


def container(workload: Optional[Object], name: str) -> Object:
    containers = get(workload, ("spec", "template", "spec", "containers")) or []
    return next((each for each in containers if each["name"] == name), {})


def main_container(workload: Optional[Object]) -> Object:
    """The container that is named after the workload, or else calico-node's."""
    return container(workload, get(workload, ("metadata", "name"))) or container(workload, "calico-node")


def keeper(plan: Plan, item: Object) -> Optional[str]:
    """The other tool that applies the object, if it shows."""
    marked = {**(item["metadata"].get("annotations") or {}), **(item["metadata"].get("labels") or {})}
    tool = next((mark["tool"] or marked[mark["key"]] for mark in plan.marks if mark["key"] in marked), None)
    return None if get(item, STATED) or tool == "calico-dsl" else tool


class Running:
    """How Calico runs in a cluster."""

    def __init__(self, plan: Plan, snapshot: Snapshot) -> None:
        self.plan, self.snapshot, self.marks = plan, snapshot, plan.landmarks
        self.node = snapshot.find(self.marks.daemon_set, "calico-node", "kube-system")
        if plan.expected and not self.node:
            self.node = next((it for it in snapshot.of(self.marks.daemon_set) if container(it, "calico-node")), None)
        controllers = [
            it for it in snapshot.of(self.marks.deployment) if it["metadata"]["name"] == "calico-kube-controllers"
        ]
        self.controller = next(iter(controllers), None)
        self.installation = snapshot.find(self.marks.installation, "default")
        namespace = get(self.node, ("metadata", "namespace")) or "kube-system"
        self.config = get(snapshot.find(self.marks.config_map, "calico-config", namespace), ("data",)) or {}
        self.information = get(snapshot.find(self.marks.information, "default"), ("spec",)) or {}

    def variables(self, workload: Optional[Object]) -> Variables:
        """The variables of its main container. One whose source is not Calico's ConfigMap is `None`."""
        found = {}
        for each in main_container(workload).get("env") or []:
            source = get(each, ("valueFrom", "configMapKeyRef")) or {}
            value = self.config.get(source["key"]) if source.get("name") == "calico-config" else each.get("value")
            if value or "valueFrom" in each:
                found[each["name"]] = value
        return found

    def release(self) -> Optional[str]:
        """An image counts only if nothing has reported its release, since it may never have run."""
        reported = [self.information.get("calicoVersion"), get(self.installation, ("status", "calicoVersion"))]
        images = [main_container(each).get("image", "") for each in [self.node, self.controller]]
        tags = [release_in(image.partition("@")[0].rpartition(":")[2]) for image in images]
        found = max(map(release_in, reported)) or next((tag for tag in tags if tag >= (3,)), ())
        return ".".join(map(str, found)) or None

    def datastore(self) -> Optional[str]:
        if self.installation:
            return "kubernetes"
        if self.node or self.controller:
            variables = self.variables(self.node or self.controller)
            has_etcd = "ETCD_ENDPOINTS" in variables or "ETCD_DISCOVERY_SRV" in variables
            return variables.get("DATASTORE_TYPE") or ("etcdv3" if has_etcd else None)
        words = self.information.get("clusterType")
        return ("kubernetes" if "kdd" in words.split(",") else "etcdv3") if words else None

    def etcd_members(self) -> List[str]:
        urls = self.variables(self.node or self.controller).get("ETCD_ENDPOINTS") or ""
        return [url.strip() for url in urls.split(",") if url.strip()]

    def installed(self) -> List[Object]:
        """The objects on which the tool that installs Calico leaves its marks."""
        operators = [
            it for it in self.snapshot.of(self.marks.deployment) if it["metadata"]["name"] == "tigera-operator"
        ]
        return [self.installation, *operators[:1]] if self.installation else [self.node] if self.node else []

    def keeper(self) -> Optional[str]:
        """An installer need leave no mark, so only our stamp contradicts a plan that names one."""
        if self.plan.expected:
            return None if any(get(it, STATED) for it in self.installed()) else str(self.plan.baseline["keeper"])
        return next(filter(None, (keeper(self.plan, it) for it in self.installed())), None)

    def backend(self) -> Optional[str]:
        if self.installation:
            if get(self.installation, ("spec", "cni", "type")) not in [None, "Calico"]:
                return "none"
            has_bgp = get(self.installation, ("spec", "calicoNetwork", "bgp")) != "Disabled"
            return "bird" if has_bgp else "vxlan" if self.ipam() == "calico-ipam" else "none"
        return self.variables(self.node).get("CALICO_NETWORKING_BACKEND", "bird") if self.node else None

    def ipam(self) -> Optional[str]:
        if self.installation:
            stated = get(self.installation, ("spec", "cni", "ipam", "type")) or "Calico"
            return {"Calico": "calico-ipam", "HostLocal": "host-local"}.get(stated, "a cloud's")
        # The template's placeholders for numbers keep it from being JSON.
        template = re.sub(r":\s*__\w+__", ": 0", self.config.get("cni_network_config", "{}"))
        try:
            network = json.loads(template)
        except ValueError:
            return None
        found = get((get(network, ("plugins",)) or [network])[0], ("ipam", "type"))
        return str(found) if found else None

    def installer(self, recorded: Optional[Baseline], assumed: Optional[str]) -> Optional[str]:
        snapshot, marks = self.snapshot, self.marks
        if self.node and self.node["metadata"]["namespace"] != "calico-system":
            return DAEMON_SET
        if self.installation or snapshot.find(marks.daemon_set, "calico-node", "calico-system"):
            return OPERATOR
        if not snapshot.knows(marks.daemon_set):
            return assumed if self.information or not snapshot.knows(marks.information) else None
        if not snapshot.knows(marks.information):
            return assumed if assumed == UNITS else None
        if not self.information.get("calicoVersion"):
            return None
        # A DaemonSet of ours that was deleted is put back.
        return DAEMON_SET if get(recorded, ("installer",)) == DAEMON_SET else UNITS

    def api(self) -> Optional[str]:
        group = self.snapshot.group()
        if group == NATIVE:
            return "native"
        return group and ("server" if self.snapshot.find(self.marks.api_server, "default") else "calicoctl")


def baselines(plan: Plan, snapshot: Snapshot, recorded: Optional[Baseline]) -> Tuple[Baseline, Baseline]:
    """What the cluster does not tell is as in the plan."""
    running, marks = Running(plan, snapshot), plan.landmarks
    old, new = copy.deepcopy(plan.baseline), copy.deepcopy(plan.baseline)
    told = {"release": running.release(), "backend": running.backend(), "api": running.api(), "ipam": running.ipam()}
    old.update({key: value for key, value in told.items() if value})
    if running.datastore():
        old.update(datastore=running.datastore(), etcd_members=running.etcd_members())
    old.update(installer=running.installer(recorded, old["installer"]), hosts=hosts(plan, snapshot, recorded))
    old["keeper"] = running.keeper()
    old["admin_policies"] = [
        it["metadata"]["name"] for it in snapshot.of(marks.admin_policy) + snapshot.of(marks.baseline_policy)
    ]
    data_plane = get(running.installation, ("spec", "calicoNetwork", "linuxDataplane"))
    for agreed in plan.agreed if running.installation else []:
        if agreed.data_plane:
            old["felix"][agreed.name] = agreed.data_plane[1] if agreed.data_plane[0] == data_plane else DEFAULT
    old["pools"] = pools(running, old)

    # Others write these objects too, so what the plan leaves unstated in them stays.
    if snapshot.knows(marks.bgp):
        for side, spec in zip([old, new], specs(plan, snapshot, marks.bgp)):
            side["as_number"] = spec.get("asNumber") or DEFAULT_AS
        peers = [peer for peer in snapshot.of(marks.peer) if get(peer, ("spec", "peerIP"))]
        old["routers"] = [peer["spec"]["peerIP"] for peer in peers]
        new["routers"] += [peer["spec"]["peerIP"] for peer in peers if not get(peer, STATED)]
    if snapshot.knows(marks.felix) and (running.node or old["installer"] != DAEMON_SET):
        # Another tool's variables are held against what the plan expects of them.
        variables = [{}, {}] if plan.expected else [running.variables(running.node), variables_after(running)]
        for side, *sources in zip([old, new], variables, specs(plan, snapshot, marks.felix)):
            set_felix(plan, side, *sources)
    return old, new


def planned(plan: Plan, wanted: Object) -> Optional[Object]:
    return next((item for item in plan.objects() if plan.kinds.identity(item) == plan.kinds.identity(wanted)), None)


def specs(plan: Plan, snapshot: Snapshot, kind: Ref) -> List[Object]:
    """The `spec` of the object `default`, before and after the roll-out."""
    live = snapshot.find(kind, "default")
    edit = merge(plan, planned(plan, kind.named("default")) or kind.named("default"), live, [], None)
    return [get(each, ("spec",)) or {} for each in [live, edit.item if edit else live]]


def variables_after(running: Running) -> Variables:
    """`kubectl apply` leaves the variables that someone else has added."""
    live, stated = running.node, planned(running.plan, running.marks.daemon_set.named("calico-node", "kube-system"))
    if not stated:
        return {} if get(live, STATED) else running.variables(live)
    last = running.variables(json.loads(get(live, LAST_APPLIED) or "null") or live)
    others = {name: value for name, value in running.variables(live).items() if name not in last}
    return {**others, **running.variables(stated)}


def set_felix(plan: Plan, side: Baseline, variables: Variables, spec: Object) -> None:
    """Those settings that the operator or units give stay as they are."""
    variables = {name.upper(): value for name, value in variables.items()}
    for agreed in plan.agreed:
        value: Any = variables.get(agreed.variable) or spec.get(agreed.field)
        text = DEFAULT if value is None else str(value).lower()
        if agreed.defaults == ["false"] and value is not None:
            text = "true" if text in ["true", "1", "yes", "y", "t"] else "false"
        text = DEFAULT if text in agreed.defaults else text
        is_operators = side["installer"] == OPERATOR and agreed.data_plane
        if not is_operators and not (side["installer"] == UNITS and agreed.is_in_units and text == DEFAULT):
            side["felix"][agreed.name] = text


def is_tied(plan: Plan, snapshot: Snapshot, name: str, addresses: List[str]) -> bool:
    """Whether one of our objects singles the host out. `Ties` in the Rust library says the same."""
    marks = plan.landmarks
    specs = [it["spec"] for it in snapshot.of(marks.peer) + snapshot.of(marks.host_endpoint) if get(it, STATED)]
    if any(spec.get("node") == name or spec.get("peerIP") in addresses for spec in specs):
        return True
    sets = [it for it in snapshot.of(marks.global_set) if it["metadata"]["name"].startswith(tuple(plan.sets_of_hosts))]
    nets = [net for it in sets if get(it, STATED) for net in get(it, ("spec", "nets")) or []]
    return any(ipaddress.ip_address(own) in ipaddress.ip_network(net, False) for net in nets for own in addresses)


def hosts(plan: Plan, snapshot: Snapshot, recorded: Optional[Baseline]) -> List[Object]:
    """Each joins what Kubernetes' Node and Calico's say of one machine. The record has those that are no nodes."""
    machines: Dict[str, List[Object]] = {}
    for node in snapshot.of(plan.landmarks.calico_node) + snapshot.of(plan.landmarks.node):
        links = [each for each in get(node, ("spec", "orchRefs")) or [] if each.get("orchestrator") == "k8s"]
        machines.setdefault((links and links[0].get("nodeName")) or node["metadata"]["name"], []).append(node)
    inventory_names = {host["name"]: host["inventory_name"] for host in plan.baseline["hosts"]}
    found = {host["name"]: host for host in get(recorded, ("hosts",)) or []}
    for name, nodes in machines.items():
        reported = [each for node in nodes for each in get(node, ("status", "addresses")) or []]
        internal = [each["address"] for each in reported if each["type"] == "InternalIP"]
        addresses: List[str] = []
        for family in "46":
            own = [registered_address(node, family) for node in nodes]
            addresses += [each for each in own + internal if each and (":" in each) == (family == "6")][:1]
        if addresses and all(get(node, ("status", "nodeInfo", "operatingSystem")) != "windows" for node in nodes):
            found[name] = {"name": name, "inventory_name": inventory_names.get(name, name), "addresses": addresses}
            found[name]["is_tied"] = name not in inventory_names and is_tied(plan, snapshot, name, addresses)
    return [found[name] for name in sorted(found)]


def pool_of(item: Object) -> Object:
    spec = item["spec"]
    modes = [(name, spec.get(name + "Mode") or "Never") for name in ["ipip", "vxlan"]]
    tunnel, mode = next(((name, mode) for name, mode in modes if mode != "Never"), ("none", "Never"))
    return {
        "name": item["metadata"]["name"],
        "range": str(ipaddress.ip_network(spec["cidr"], strict=False)),
        "block_size": spec.get("blockSize") or (122 if ":" in spec["cidr"] else 26),
        "tunnel": tunnel,
        "encapsulation": f"{tunnel} ({mode})",
        "is_disabled": bool(spec.get("disabled")),
    }


def installed_pools(running: Running, old: Baseline) -> Dict[str, Object]:
    """The entries of the Installation, by name. An older operator has not written all fields into them."""
    own = {pool["name"]: pool["installed"] for pool in running.plan.baseline["pools"] if pool["installed"]}
    if not running.installation:
        return own if old["installer"] == OPERATOR else {}
    found = {}
    for entry in get(running.installation, ("spec", "calicoNetwork", "ipPools")) or []:
        name = entry.get("name") or "default-ipv{}-ippool".format(6 if ":" in entry["cidr"] else 4)
        found[name] = {key: entry.get(key, value) for key, value in own.get(name, entry).items()}
    return found


def pools(running: Running, old: Baseline) -> List[Object]:
    installed, own = installed_pools(running, old), running.plan.baseline["pools"]
    stated = [pool for pool in own if pool["is_stated"]]

    def is_planned(pool: Object) -> bool:
        network = ipaddress.ip_network(pool["range"])
        return any(it["name"] == pool["name"] or network.overlaps(ipaddress.ip_network(it["range"])) for it in stated)

    found: List[Object] = old["pools"]
    if running.snapshot.knows(running.marks.pool):
        # A roll-out leaves others' pools alone, if they stand beside a planned one that exists.
        live = [(pool_of(item), get(item, STATED)) for item in running.snapshot.of(running.marks.pool)]
        listed = {} if running.plan.expected else installed
        is_replaced = not running.plan.expected and bool(stated) and not any(is_planned(pool) for pool, _ in live)
        found = [
            pool
            for pool, is_ours in live
            if is_planned(pool) or pool["name"] in listed or (not pool["is_disabled"] and (is_replaced or is_ours))
        ]
    # The operator may not yet have made a pool that it lists.
    found += [dict(it) for it in own if it["name"] in installed and all(it["name"] != pool["name"] for pool in found)]
    # Nodes take their tunnel addresses only from pools that are enabled.
    served = [(it["tunnel"], ":" in it["range"]) for it in found if not it["is_disabled"] and it["tunnel"] != "none"]
    for pool in found:
        pool["tunnel_addresses"] = pool["tunnel"] if (pool["tunnel"], ":" in pool["range"]) in served else None
        pool["installed"] = installed.get(pool["name"])
        pool["owner"] = "the Installation" if pool["installed"] else "an IPPool"
    return found
