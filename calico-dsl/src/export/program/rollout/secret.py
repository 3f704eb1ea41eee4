"""Makes Secrets from files on this host. Their bytes go only through pipes, and into no message."""

import base64
import copy

from .fields import STATED, get, put, remove, title
from .plan import Secret
from .process import changes, mode
from .store import Store
from .workloads import await_workload, workloads_of

RESTART_OWED = ("metadata", "annotations", "calico-dsl/restart-owed")


def apply_secret(store: Store, step: Secret) -> None:
    data = {}
    for key, path in store.plan.secret_files["{namespace}/{name}".format(**step.header["metadata"])].items():
        with open(path, "rb") as source:
            data[key] = base64.b64encode(source.read()).decode()
    live = store.find(step.header)
    is_renewed = live is not None and live.get("data") != data
    if live and not is_renewed and get(live, STATED):
        return
    secret = dict(copy.deepcopy(live or step.header), data=data)
    put(secret, STATED, "files")
    if is_renewed:
        put(secret, RESTART_OWED, "true")
    # `kubectl apply` would copy the data into an annotation.
    store.write("replace" if live else "create", [secret])
    outcome = "renewed" if is_renewed else "recorded as stated by the plan" if live else "created"
    changes.append(f"{title(secret)}: {outcome}")


def restart_readers(store: Store, step: Secret) -> None:
    """Calico's programs read a certificate when they start, and the CNI installer copies it then."""
    live = store.find(step.header)
    if not live or not get(live, RESTART_OWED):
        return
    if mode.is_check:
        changes.append(f"{title(live)}: the pods that read it are restarted")
        return
    name, namespace, version = [live["metadata"][key] for key in ["name", "namespace", "resourceVersion"]]
    mark = {"spec": {"template": {"metadata": {"annotations": {"calico-dsl/secret": version}}}}}
    for item in workloads_of(store.plan, store.plan.manifests()):
        volumes = get(item, ("spec", "template", "spec", "volumes")) or []
        if item["metadata"]["namespace"] == namespace and any(
            get(it, ("secret", "secretName")) == name for it in volumes
        ):
            store.patch(item, mark)
            changes.append(f"{title(item)}: restarted for the renewed Secret {name}")
            await_workload(store, item)
    remove(live, RESTART_OWED)
    store.write("replace", [live])
