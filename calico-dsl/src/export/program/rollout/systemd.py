"""Asks systemd about units, and starts and stops the roll-out's own."""

from typing import List

from .process import Stop, attempt, mode, run

# The status of `systemctl try-restart` for a unit that is not installed.
NO_SUCH_UNIT = 5


def systemctl_says(question: str, unit: str) -> bool:
    return attempt(["systemctl", question, "--quiet", "--", unit]).status == 0


def is_started(unit: str) -> bool:
    """Whether it runs, or is about to."""
    return attempt(["systemctl", "is-active", "--", unit]).stdout.startswith("activ")


def try_restart(unit: str) -> None:
    done = attempt(["systemctl", "try-restart", "--", unit])
    if done.status not in [0, NO_SUCH_UNIT]:
        raise Stop(done.failure())


def stop_transient(unit: str) -> None:
    for verb in [] if mode.is_check else ["stop", "reset-failed"]:
        attempt(["systemctl", verb, unit])


def start_transient(unit: str, argv: List[str]) -> None:
    """Runs a command that outlives this process, in place of an earlier one of that name."""
    stop_transient(unit)
    run(["systemd-run", "--unit=" + unit, *argv])
