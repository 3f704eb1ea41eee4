"""Runs commands, waits, and reports."""

import os
import subprocess
import sys
import time
from typing import Callable, Dict, List, NamedTuple, Optional, Set

# A dry run: say what would change, and change nothing.
IS_CHECK = os.environ.get("CALICO_DSL_CHECK") == "True"
# The engine does not take all hosts through the roll-out's stages together.
IS_ALONE = os.environ.get("CALICO_DSL_ALONE") == "True"
PATIENCE = int(os.environ.get("CALICO_DSL_PATIENCE") or 300)

# The statuses of a command that is not installed, and of one that hangs.
MISSING, TIMED_OUT = 127, 124

changes: List[str] = []


class Stop(Exception):
    """Ends the roll-out with a message for the operator."""


class Done(NamedTuple):
    argv: List[str]
    status: int
    stdout: str
    stderr: str

    def failure(self) -> str:
        return "`{}` failed: {}".format(" ".join(self.argv), (self.stderr or self.stdout).strip())


def note(text: str) -> None:
    print(text, file=sys.stderr)


def attempt(argv: List[str], text: str = "") -> Done:
    """Runs a command with that input. A program that is missing or hangs fails like any other."""
    try:
        pipe = subprocess.PIPE
        done = subprocess.run(argv, input=text, encoding="utf-8", timeout=600, stdout=pipe, stderr=pipe)
    except OSError as error:
        return Done(argv, MISSING, "", str(error))
    except subprocess.TimeoutExpired as error:
        return Done(argv, TIMED_OUT, "", str(error))
    return Done(argv, done.returncode, done.stdout, done.stderr)


def run(argv: List[str], text: str = "") -> str:
    """The output of a command that must succeed."""
    done = attempt(argv, text)
    if done.status:
        raise Stop(done.failure())
    return done.stdout


def wait(what: str, obstacle: Callable[[], Optional[str]], steady: int = 0) -> None:
    """Waits until `obstacle()` has returned nothing for `steady` seconds.

    An obstacle that has not been seen before is progress, and renews the patience.
    """
    seen: Set[str] = set()
    deadline: Optional[float] = None
    clear_since: Optional[float] = None
    while not IS_CHECK:
        try:
            found = obstacle()
        except Stop as error:
            # Such errors hold times and ports, so they never count as progress.
            found = str(error)
            seen.add(found)
        now = time.monotonic()
        if found:
            if deadline is None or found not in seen:
                deadline = now + PATIENCE
            if now > deadline:
                raise Stop(f"Waited {PATIENCE} s for {what}: {found}")
            seen.add(found)
            clear_since = None
        else:
            clear_since = clear_since or now
            if now - clear_since >= steady:
                return
        time.sleep(2 if found else 1)


def wait_for_success(what: str, argv: List[str]) -> None:
    def obstacle() -> None:
        run(argv)

    wait(what, obstacle)


def dispatch(verbs: Dict[str, Callable[..., None]]) -> None:
    """Runs the verb that the command line names."""
    os.environ["PATH"] = os.environ.get("PATH", "/usr/bin:/bin") + ":/usr/sbin:/sbin"
    try:
        verbs[sys.argv[1]](*sys.argv[2:])
    except Stop as error:
        sys.exit("\n".join([*changes, str(error)]))
    if changes:
        print("\n".join([*changes, "changed=yes"]))
