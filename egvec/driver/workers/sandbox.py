"""Runs a task in a process of its own, which is killed at a limit. egglog and z3 cannot be stopped any other way."""

import gc
import importlib
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from socket import socket
from typing import TypeVar

import psutil

from egvec.child import WATCH_SECONDS, Child, Died
from egvec.driver.workers.cores import claim_core
from egvec.driver.workers.resources import Resources
from egvec.errors import InputError, ToolError
from egvec.process import raise_if_interrupted, take_over

T = TypeVar("T")
_START_SECONDS = 120
_process = lru_cache(maxsize=256)(psutil.Process)  # Each is asked about twenty times a second.


class Lost(Exception):
    """A task gave no result. The message says why."""


class Crashed(Lost):
    """A task raised an exception, which is a bug in egvec."""


def resident_mib(pid: int | None = None) -> float:
    with suppress(psutil.Error):
        return _process(pid or os.getpid()).memory_info().rss / (1 << 20)
    return 0


def guarded(task: Callable[[], T]) -> T:
    try:
        return task()
    except (InputError, ToolError):
        raise
    except Exception as error:
        raise_if_interrupted()
        raise Crashed(repr(error)) from error


def run(
    task: Callable[[], T], limits: Resources, check: Callable[[], None] = lambda: None, shares_cores: bool = False
) -> T:
    """Processes are kept for the next task, as one takes most of a second to start. `check` may raise to give it up."""
    check()
    while not (worker := _take_idle()):
        if worker := _started(shares_cores):  # Start-up is not charged to the first task's timeout.
            _ask(worker, _start_up, _START_SECONDS, limits.memory, check)
            break
        time.sleep(WATCH_SECONDS)
        check()
    result = _ask(worker, task, limits.timeout, limits.memory, check)
    if resident_mib(worker.process.pid) > limits.memory / 2:  # The next task should not pay for what this one left.
        worker.kill()
    else:
        _idle.append(worker)
    return result


def _ask(worker: Child, task: Callable[[], T], seconds: float, memory: int, check: Callable[[], None]) -> T:
    deadline = time.monotonic() + seconds

    def watch() -> None:
        check()
        if time.monotonic() >= deadline:
            raise Lost(f"its worker passed the timeout of {seconds:g} s")
        if resident_mib(worker.process.pid) > memory:
            raise Lost(f"its worker passed the memory cap of {memory} MiB")

    try:
        return worker.ask(partial(guarded, task), watch)
    except Died as how:
        raise Lost(f"its worker died, {how}") from None
    except BaseException:
        worker.kill()
        raise


_idle: list[Child] = []
_claims: dict[Child, socket | None] = {}  # Of the workers that share the cores.
_starting = threading.Lock()


def _take_idle() -> Child | None:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_alive:
            pass
        return worker
    return None


def _started(shares_cores: bool) -> Child | None:
    """None if it must wait. A process may always have one worker, as whoever started it has given it a core."""
    if not shares_cores:
        return Child()
    with _starting:
        for ended in [each for each in _claims if not each.is_alive]:
            if claim := _claims.pop(ended):
                claim.close()
        if not (claim := claim_core()) and _claims:
            return None
        _claims[worker := Child()] = claim
        return worker


def _start_up() -> bool:
    take_over()
    importlib.import_module("egvec.driver.choose")
    gc.freeze()
    return True
