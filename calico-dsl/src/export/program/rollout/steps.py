"""Takes the steps of `host.json` on this host. `Action` in the Rust library describes each."""

import difflib
import filecmp
import grp
import hashlib
import json
import os
import pwd
import shutil
import stat
from typing import Callable, Dict, List, Optional, Set, Tuple

from . import FILES, health, jobs
from .backup import Backup, place
from .fields import Object
from .process import STATE, Done, Stop, attempt, changes, diffs, mode, native, note, progress, rehearse, run, wait
from .retire import IDENTITY, retire
from .systemd import is_started, systemctl_says, try_restart

# These only tell other steps that they are due.
QUESTIONS = ["compare", "probe"]

Access = Tuple[int, int, int]


def shell(name: str, arguments: List[str], more: str = "") -> Done:
    """Runs one of our scripts, with those lines after it."""
    return attempt(["env", f"CALICO_DSL_CHECK={mode.is_check}", "/bin/sh", "-s", "--", *arguments], FILES[name] + more)


def numbers(access: Object) -> Access:
    user, group = access["user"], access["group"]
    try:
        return (
            access["mode"],
            int(user) if user.isdigit() else pwd.getpwnam(user).pw_uid,
            int(group) if group.isdigit() else grp.getgrnam(group).gr_gid,
        )
    except KeyError:
        if mode.is_check:
            return (access["mode"], -1, -1)
        raise Stop(f"The host has no account {user}:{group}.") from None


def has_access(path: str, access: Access) -> bool:
    found = os.stat(path)
    return (stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid) == access


def give_access(path: str, access: Access) -> None:
    os.chown(path, *access[1:])
    os.chmod(path, access[0])


def is_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def contents(path: str) -> Optional[bytes]:
    if not is_file(path):
        return None
    with open(path, "rb") as file:
        return file.read()


def show(path: str, old: Optional[bytes], new: str) -> None:
    """Someone may have put a credential into a file that only its owner can read."""
    if old is not None and not os.stat(native(path)).st_mode & stat.S_IROTH:
        diffs.append(f"{path} is private, so its change is not shown\n")
    else:
        sides = [text.splitlines() for text in [(old or b"").decode("utf-8", "replace"), new]]
        diffs.append("".join(line + "\n" for line in difflib.unified_diff(sides[0], sides[1], path, path, lineterm="")))


class Steps:
    """Each step's method returns whether there was something to do. A dry run leaves it at that."""

    def __init__(self, backup: Optional[Backup], calls: Dict[str, Callable[[], None]]) -> None:
        self.backup, self.calls = backup, calls

    def take(self, steps: List[Object]) -> None:
        changed: Set[int] = set()
        for at, step in enumerate(steps):
            if not step["triggers"] or changed.intersection(step["triggers"]):
                progress(step["title"])
                if getattr(self, step["do"])(**step["with"]):
                    changed.add(at)
                    changes.extend([] if step["do"] in QUESTIONS else [step["title"]])

    def replace(self, path: str, access: Access, fill: Callable[[str], object]) -> None:
        def make(part: str) -> None:
            fill(part)
            give_access(part, access)

        if not mode.is_check:
            if self.backup:
                self.backup.keep_file(path)
            place(native(path), make)

    def systemctl(self, unit: str, *words: str) -> bool:
        if not mode.is_check:
            if self.backup:
                self.backup.keep_unit(unit)
            run(["systemctl", *words, "--", unit])
        return True

    def directory(self, path: str, access: Optional[Object]) -> bool:
        path, wanted = native(path), access and numbers(access)
        if os.path.isdir(path) and (not wanted or has_access(path, wanted)):
            return False
        if not mode.is_check:
            os.makedirs(path, exist_ok=True)
            if wanted:
                give_access(path, wanted)
        return True

    def write(self, path: str, access: Object, text: Optional[str] = None, script: str = "") -> bool:
        new, old, wanted = FILES[script] if text is None else text, contents(native(path)), numbers(access)
        if old == new.encode() and has_access(native(path), wanted):
            return False

        def fill(part: str) -> None:
            with open(part, "wb") as file:
                file.write(new.encode())

        if old != new.encode() and not path.startswith(STATE):
            show(path, old, new)
        self.replace(path, wanted, fill)
        return True

    def download(self, url: str, algorithm: str, digits: str, target: str) -> bool:
        def fetch(part: str) -> None:
            run(["curl", "-fsSL", "--globoff", "--connect-timeout", "30", "--output", part, url], timeout=None)
            found = hashlib.new(algorithm, contents(part) or b"").hexdigest()
            if found != digits:
                raise Stop(f"The checksum of {url} is {algorithm}:{found}, and the plan states {digits}.")

        is_due = not os.path.exists(target)
        if is_due and not mode.is_check:
            place(target, fetch)
        return is_due

    def install(self, source: str, target: str) -> bool:
        path, access = native(target), (0o755, 0, 0)
        if is_file(source) and is_file(path) and has_access(path, access) and filecmp.cmp(source, path, False):
            return False
        self.replace(target, access, lambda part: shutil.copyfile(source, part))
        return True

    def run(self, argv: List[str], creates: Optional[str], may_fail: bool) -> bool:
        is_due = not (creates and os.path.exists(native(creates)))
        if is_due and not mode.is_check:
            (attempt if may_fail else run)(argv, timeout=None)
        return is_due

    def compare(self, path: str, text: str) -> bool:
        return contents(path) != text.encode()

    def probe(self, argv: List[str]) -> bool:
        return attempt(argv).status != 0

    def script(self, name: str, arguments: List[str]) -> bool:
        done = shell(name, arguments)
        if done.status:
            raise Stop(done.stderr.strip() or f"{name} failed")
        return done.stdout.endswith("changed=yes\n")

    def call(self, name: str) -> bool:
        self.calls[name]()
        return False

    def retire(self, record: str) -> bool:
        return retire(json.loads(record), self.backup)

    def stop(self, unit: str) -> bool:
        is_installed = (
            attempt(["systemctl", "show", "--property=LoadState", "--", unit]).stdout != "LoadState=not-found\n"
        )
        return is_installed and self.systemctl(unit, "stop")

    def reload(self) -> bool:
        if not mode.is_check:
            run(["systemctl", "daemon-reload"])
        return True

    def try_restart(self, unit: str) -> bool:
        if not mode.is_check:
            if self.backup:
                self.backup.keep_unit(unit, is_ours=False)
            try_restart(unit)
        return True

    def start(self, unit: str, enable: bool) -> bool:
        if systemctl_says("is-active", unit) and (not enable or systemctl_says("is-enabled", unit)):
            return False
        # The container runtime is not ours to stop again.
        return self.systemctl(unit, "enable", "--now") if enable else Steps(None, {}).systemctl(unit, "start")

    def launch(self, unit: str) -> bool:
        is_due = not (is_started(unit) and systemctl_says("is-enabled", unit))
        return is_due and self.systemctl(unit, "enable", "--now", "--no-block")


RESTARTS: Dict[str, Callable[[], None]] = {
    "before-restart": health.before_restart,
    "after-restart": health.after_restart,
}


def problems(calls: str) -> str:
    """What `look.sh` finds with these calls."""
    done = shell("look.sh", [], calls + "exit $status\n")
    if not done.status and done.stderr:
        note(done.stderr.strip())
    return (done.stderr.strip() or "look.sh failed") if done.status else ""


def look(host: Object, delivers: bool) -> Object:
    """Changes nothing, and finds whether the host has all that the plan needs, and whether it has steps to take."""
    found = problems(host["look"])
    if found:
        raise Stop(found)
    is_due = rehearse(lambda: Steps(None, RESTARTS).take(host["steps"])) or jobs.is_busy()
    asking = {
        "title": "",
        "triggers": [],
        "do": "script",
        "with": {"name": "credentials.sh", "arguments": host["identity"]},
    }
    lacks_identity = delivers and bool(host["identity"]) and rehearse(lambda: Steps(None, {}).take([asking]))
    felix = health.is_felix_ready()
    return {
        "is_due": is_due,
        "lacks_identity": lacks_identity,
        "felix": felix,
        "was_ready": felix or health.is_active(),
    }


def keep_identity(text: str) -> None:
    def fill(part: str) -> None:
        with open(part, "w") as file:
            file.write(text)

    changes.append("Give the host an identity")
    if not mode.is_check:
        os.makedirs(STATE, exist_ok=True)
        place(IDENTITY, fill)


def await_services(backup: Backup, steps: List[Object]) -> None:
    """systemd counts most services as started before they have read their settings."""
    planned = [step["with"]["unit"] for step in steps if step["do"] == "start"]
    units = [unit for unit in planned if backup.units.get(unit, {}).get("was_active")]

    def obstacle() -> str:
        down = [unit for unit in units if not systemctl_says("is-active", unit)]
        return "; ".join(f"{unit} does not stay up; see `journalctl --unit {unit}`" for unit in down)

    if units:
        wait("the restarted services", obstacle, steady=2, patience=mode.outage)


def converge(host: Object) -> None:
    """Takes the host's steps. If one fails, the host is put back at once."""
    backup = Backup()
    backup.discard()
    try:
        Steps(backup, RESTARTS).take(host["steps"])
        await_services(backup, host["steps"])
    except (Stop, OSError) as error:
        if mode.is_check:
            raise
        try:
            put_back()
        except (Stop, OSError) as second:
            raise Stop(
                f"{error}\nThe host has its earlier files again, and does not work as before: {second}"
            ) from None
        raise Stop(f"{error}\nThe host is put back as it was.") from None


def put_back() -> None:
    backup = Backup()
    if mode.is_check or not (backup.files or backup.units):
        return
    progress("putting the host back")
    if health.UNIT in backup.units:
        health.before_restart()
    backup.restore()
    changes.append("Put the earlier files and services back")
    try:
        health.after_restart()
    finally:
        health.forget(health.BEFORE_RESTART)


def tidy() -> None:
    backup = Backup()
    if backup.is_ours:
        backup.discard()
