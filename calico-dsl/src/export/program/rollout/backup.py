"""Remembers a host's files and services as this roll-out found them, so that they can be put back."""

import json
import os
import shutil
import tempfile
from typing import Callable, Dict, Optional

from .process import STATE, attempt, mode, native, run
from .systemd import is_started, systemctl_says, try_restart

FOLDER = STATE + "before/"
JOURNAL = FOLDER + "journal.json"


def place(path: str, make: Callable[[str], None]) -> None:
    """Has `make` fill a new file, which then takes that path at once. That works while the old program runs."""
    folder = os.path.dirname(path)
    handle, part = tempfile.mkstemp(dir=folder, prefix=".calico-dsl-")
    os.close(handle)
    try:
        make(part)
        os.replace(part, path)
    finally:
        if os.path.lexists(part):
            os.remove(part)
    # Under SELinux, a file has its folder's label until this gives it its own.
    attempt(["restorecon", "--", path])


def duplicate(source: str, target: str) -> None:
    """A second name for a file or a link, or where that cannot be a copy with the same owner."""
    if os.path.lexists(target):
        os.remove(target)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        found = os.lstat(source)
        shutil.copy2(source, target, follow_symlinks=False)
        os.chown(target, found.st_uid, found.st_gid, follow_symlinks=False)


class Backup:
    """That of another roll-out counts for nothing."""

    def __init__(self) -> None:
        stored = {}
        if os.path.exists(JOURNAL):
            with open(JOURNAL) as journal:
                stored = json.load(journal)
        self.is_ours = stored.get("run") == mode.run
        stored = stored if self.is_ours else {}
        # Each path's copy, or none if nothing was there.
        self.files: Dict[str, Optional[str]] = stored.get("files", {})
        self.units: Dict[str, Dict[str, bool]] = stored.get("units", {})

    def save(self) -> None:
        def write(part: str) -> None:
            with open(part, "w") as journal:
                json.dump({"run": mode.run, "files": self.files, "units": self.units}, journal)

        place(JOURNAL, write)

    def discard(self) -> None:
        if not mode.is_check:
            shutil.rmtree(FOLDER, ignore_errors=True)

    def keep_file(self, path: str) -> None:
        if path not in self.files:
            os.makedirs(FOLDER, mode=0o700, exist_ok=True)
            copy = FOLDER + str(len(self.files)) if os.path.lexists(native(path)) else None
            if copy:
                duplicate(native(path), copy)
            self.files[path] = copy
            self.save()

    def keep_unit(self, unit: str, is_ours: bool = True) -> None:
        if unit not in self.units:
            os.makedirs(FOLDER, mode=0o700, exist_ok=True)
            self.units[unit] = {
                "is_ours": is_ours,
                "was_active": systemctl_says("is-active", unit),
                "was_started": is_started(unit),
                "was_enabled": systemctl_says("is-enabled", unit),
            }
            self.save()

    def restore(self) -> None:
        """Each service stops under its new unit, which alone knows how to remove its container."""
        ours = {unit: state for unit, state in self.units.items() if state["is_ours"]}
        for unit, state in ours.items():
            attempt(["systemctl", "stop", "--", unit])
            if not state["was_enabled"]:
                attempt(["systemctl", "disable", "--no-reload", "--", unit])
        for path, copy in reversed(list(self.files.items())):
            self.restore_file(native(path), copy)
        run(["systemctl", "daemon-reload"])
        for unit, state in self.units.items():
            if unit not in ours:
                try_restart(unit)
            if unit in ours and state["was_enabled"]:
                run(["systemctl", "enable", "--no-reload", "--", unit])
            if unit in ours and state["was_started"]:
                run(["systemctl", "start", "--no-block", "--", unit])
        self.discard()

    @staticmethod
    def restore_file(path: str, copy: Optional[str]) -> None:
        if copy:
            place(path, lambda part: duplicate(str(copy), part))
        # The new record lists what was fetched, which a later roll-out then takes away.
        elif os.path.lexists(path) and not path.startswith(STATE + "record-"):
            os.remove(path)
