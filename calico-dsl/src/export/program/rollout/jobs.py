"""Takes a stage in a process of its own, which ends in a safe state even if the engine or its connection does not last.

The engine repeats its request for as long as the answer is `waiting`, and so can say what the stage waits for.
"""

import fcntl
import json
import os
import time
import traceback
from typing import IO, Any, Callable, Dict

from .process import RUNTIME, Fatal, on_progress, progress

Answer = Dict[str, Any]

# The seconds after which the engine hears of a stage that goes on.
SLICE = 15


def is_free(file: IO[Any]) -> bool:
    """Takes the file's lock, unless another process has it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def take_turn(patience: int) -> IO[Any]:
    """The lock on this host's changes, which lasts until it is closed."""
    lock, start = open(RUNTIME + "lock", "w", opener=private), time.monotonic()
    while not is_free(lock):
        if time.monotonic() - start > 2 * patience:
            raise Fatal("A stage of an earlier roll-out is still running on this host.")
        progress("waiting for a stage of an earlier roll-out to end")
        time.sleep(0.2)
    return lock


def is_busy() -> bool:
    with open(RUNTIME + "lock", "w", opener=private) as lock:
        return not is_free(lock)


def start(path: str, work: Callable[[], Answer]) -> None:
    """The process holds the lock on its log, whose last line is its answer so far."""
    with open(path, "x", buffering=1, opener=private) as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        if os.fork():
            return
        try:
            os.setsid()
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            on_progress.append(lambda text: print(json.dumps({"waiting": text}), file=log))
            print(json.dumps(work()), file=log)
        except Exception:
            print(json.dumps({"error": traceback.format_exc()}), file=log)
        finally:
            os._exit(0)


def follow(name: str, work: Callable[[], Answer]) -> Answer:
    """Starts the job unless it runs, and waits a while for its answer."""
    os.makedirs(RUNTIME, mode=0o700, exist_ok=True)
    path, deadline = RUNTIME + "job-" + name, time.monotonic() + SLICE
    if not os.path.exists(path):
        start(path, work)
    with open(path) as log:
        while not is_free(log):
            if time.monotonic() > deadline:
                said = [line for line in log if line.startswith('{"waiting"') and line.endswith("\n")]
                return dict(json.loads(said[-1])) if said else {"waiting": "working"}
            time.sleep(0.01)
        os.remove(path)
        answer = dict(json.loads(["", *log][-1] or '{"waiting": ""}'))
    return {"error": "The roll-out's process on this host was killed."} if "waiting" in answer else answer
