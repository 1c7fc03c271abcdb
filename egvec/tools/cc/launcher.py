"""Runs one command of a build. Whatever goes wrong, the compiler then runs by itself, as if egvec were not there."""

import json
import math
import os
import sys
import sysconfig
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from egvec.driver.workers.cache import Cache, digest
from egvec.errors import InputError, ToolError
from egvec.process import interruptible, raise_if_interrupted
from egvec.tools.cc import clang, nvcc
from egvec.tools.cc.commands import hand_over_to, name_of
from egvec.tools.cc.steps import StepFailed, Steps
from egvec.tools.cc.units import Result, Unit
from egvec.tools.gains.log import Entry, Log, checksum_of
from egvec.tools.gains.records import Gain, say
from egvec.tools.settings import Settings


class _Optimizer:
    """Serves all the units of one command, which share its budget."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.cache, budget = settings, Cache(settings.resources.cache), settings.control.budget
        self.deadline = math.inf if budget is None else time.monotonic() + budget
        self.results: list[Result] = []

    def optimized(self, unit: Unit) -> str:
        key = digest("unit", self.settings.key, unit.chip, unit.key())
        if stored := self.cache.get(key):
            fields = json.loads(stored)
            result = Result(fields["text"], [Gain(**each) for each in fields["gains"]])
        else:
            from egvec.tools.cc.optimizing import optimized

            result = optimized(unit, self.settings, self.deadline)
            if not (result.faults or result.limits):
                self.cache.put(key, json.dumps(asdict(result)))
        self.results.append(result)
        unit.steps.gains += result.gains
        return result.text


def launch(command: Sequence[str], settings: Settings) -> None:
    if name_of(command[0]) == "ccache":
        _behind_ccache(command, settings)
    optimizer = _Optimizer(settings)
    try:
        with interruptible(), TemporaryDirectory(prefix="egvec-") as folder:
            compiler = nvcc if name_of(command[0]).startswith("nvcc") else clang
            if steps := compiler.run(command, Path(folder), optimizer.optimized):
                steps.commit()
    except Exception as error:
        raise_if_interrupted()
        # Before egvec has changed anything, a step fails by the user's own fault, which the compiler will name.
        is_users = isinstance(error, StepFailed | FileNotFoundError) and not any(
            each.text for each in optimizer.results
        )
        if not is_users:
            _warn_if_stock_passes(command, error)
        steps = None
    if not steps:
        hand_over_to(command)
    with suppress(OSError):  # The object is there, whether or not standard error can take a line.
        _report(steps, optimizer)


def _cause(error: Exception) -> str:
    if isinstance(error, StepFailed):
        from egvec.toolchain.tools import cause

        return cause(str(error))
    return str(error) if isinstance(error, InputError | ToolError | OSError) else f"{error!r}, which is a bug in egvec"


def _warn_if_stock_passes(command: Sequence[str], error: Exception) -> NoReturn:
    """If the compiler fails by itself too, its own words are all that is needed."""
    status = os.spawnvp(os.P_WAIT, command[0], list(command))
    if not status:
        with suppress(OSError):
            say(f"warning: compiled without egvec: {_cause(error)}")
    sys.exit(status if status >= 0 else 128 - status)


def _behind_ccache(command: Sequence[str], settings: Settings) -> NoReturn:
    """ccache calls egvec only on a miss, and keeps its objects apart from stock ones and from other settings'."""
    folders = [os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts")]
    space = os.environ.get("CCACHE_NAMESPACE", "") + f"egvec-{digest(settings.key, settings.quiet)[:32]}"
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), *folders])
    environment = {"PATH": path, "CCACHE_PREFIX": "egvec-cc", "CCACHE_NAMESPACE": space}
    if settings.control.budget is not None:  # ccache cannot tell whether the object is finished.
        environment["CCACHE_READONLY"] = "1"
    hand_over_to(command, environment | settings.as_environment())


def _report(steps: Steps, optimizer: _Optimizer) -> None:
    for output, gains in steps.credited.items():
        Log(optimizer.cache).add(Entry(str(output.resolve()), gains, checksum_of(output)))
    changed = (gain for result in optimizer.results for gain in result.gains if not gain.outcome)
    for line in () if optimizer.settings.quiet else (line for gain in changed for line in gain.lines()):
        say(line)
    if troubles := [each for result in optimizer.results for each in (*result.faults, *result.limits)]:
        say(f"warning: {troubles[0]}" + (f" (and {len(troubles) - 1} more)" if troubles[1:] else ""))
