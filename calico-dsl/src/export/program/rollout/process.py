"""Runs commands, waits, and collects what there is to report."""

import os
import subprocess
import time
from typing import Callable, Dict, List, NamedTuple, Optional, Set

# The statuses of a command that is not installed, and of one that hangs.
MISSING, TIMED_OUT = 127, 124
# Where a host keeps what outlasts a roll-out, and what ends with a reboot.
STATE, RUNTIME = "/var/lib/calico-dsl/", "/run/calico-dsl/"


class Mode:
    """What holds for all of one stage."""

    # The roll-out's own random name.
    run = ""
    # A dry run: say what would change, and change nothing.
    is_check = False
    # Some hosts of the plan run, and take no part.
    is_alone = False
    # The seconds to wait for something that makes no progress.
    patience = 300
    # The same for BGP sessions that worked before. A peer keeps a restarting node's routes for only 120 s.
    outage = 80
    # The addresses of each node that is switched off or cut off.
    dead: Dict[str, List[str]] = {}
    # The titles of Calico's workloads that were not ready before the roll-out.
    ailing: List[str] = []

    def dead_addresses(self) -> Set[str]:
        return {address for addresses in self.dead.values() for address in addresses}


mode = Mode()
changes: List[str] = []
diffs: List[str] = []
notes: List[str] = []
# What is not in force, though nothing has failed.
owed: List[str] = []
# These hear what the stage is busy with.
on_progress: List[Callable[[str], None]] = []
# These are called whenever time has passed.
on_pause: List[Callable[[], None]] = []


class Stop(Exception):
    """Ends the roll-out with a message for the operator."""


class Fatal(Stop):
    """A failure that waiting does not mend."""


class Ailing(Stop):
    """A failure of something that did not work before the roll-out either."""


class Done(NamedTuple):
    argv: List[str]
    status: int
    stdout: str
    stderr: str

    def failure(self) -> str:
        return "`{}` failed: {}".format(" ".join(self.argv), (self.stderr or self.stdout).strip())


def note(text: str) -> None:
    notes.append(text)


def progress(text: str) -> None:
    for listener in on_progress:
        listener(text)


def pause(seconds: float) -> None:
    time.sleep(seconds)
    for listener in on_pause:
        listener()


def rehearse(work: Callable[[], None]) -> bool:
    """Whether the work would change anything. Nothing of it is reported."""
    before, was_check = [len(each) for each in [changes, diffs, notes]], mode.is_check
    mode.is_check = True
    try:
        work()
        return len(changes) > before[0]
    finally:
        mode.is_check = was_check
        del changes[before[0] :], diffs[before[1] :], notes[before[2] :]


def native(text: str) -> str:
    """A path or an argument whose bytes are UTF-8 in any locale."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def attempt(argv: List[str], text: str = "", timeout: Optional[int] = 600) -> Done:
    """Runs a command with that input. A program that is missing or hangs fails like any other."""
    try:
        pipe, words = subprocess.PIPE, list(map(native, argv))
        done = subprocess.run(
            words, input=text, encoding="utf-8", errors="replace", timeout=timeout, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        return Done(argv, MISSING, "", str(error))
    except subprocess.TimeoutExpired as error:
        return Done(argv, TIMED_OUT, "", str(error))
    return Done(argv, done.returncode, done.stdout, done.stderr)


def run(argv: List[str], text: str = "", timeout: Optional[int] = 600) -> str:
    """The output of a command that must succeed."""
    done = attempt(argv, text, timeout)
    if done.status:
        raise Stop(done.failure())
    return done.stdout


def wait(what: str, obstacle: Callable[[], Optional[str]], steady: int = 0, patience: Optional[int] = None) -> None:
    """Waits until `obstacle()` has returned nothing for `steady` seconds.

    An obstacle that has not been seen before is progress, and renews the patience unless that is given here.
    """
    seen: Set[str] = set()
    limit = mode.patience if patience is None else patience
    deadline: Optional[float] = None
    clear_since: Optional[float] = None
    while not mode.is_check:
        try:
            found = obstacle()
        except Fatal:
            raise
        except Stop as error:
            # Such errors hold times and ports, so they never count as progress.
            found = str(error)
            seen.add(found)
        now = time.monotonic()
        if found:
            if deadline is None or (found not in seen and patience is None):
                deadline = now + limit
            if now > deadline:
                raise Stop(f"Waited {limit} s for {what}: {found}")
            progress(f"waiting for {what}: {found}")
            seen.add(found)
            clear_since = None
        else:
            clear_since = clear_since or now
            if now - clear_since >= steady:
                return
        pause(1)


def wait_for_success(what: str, argv: List[str]) -> None:
    def obstacle() -> None:
        run(argv)

    wait(what, obstacle)
