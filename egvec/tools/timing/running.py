"""The child's task: check the bits, and then take the least times of runs in turn."""

import math
import resource
import time
from collections.abc import Callable

import numpy as np

from egvec.errors import ToolError
from egvec.tools.timing import data
from egvec.tools.timing.checking import Call, Checker, ending
from egvec.tools.timing.native import CAPACITY, LEAD, deadline, pointer
from egvec.tools.timing.records import Job, Number, Timing

_BEYOND_CACHES = 512 << 20  # Bytes of copies of the buffers, which the calls go through.
_SECONDS, _FEWEST_ROUNDS = 0.5, 5
_RUN_SECONDS = 3e-4  # Long beside a call from Python, and short beside the time between interrupts.
_SLICES = 16  # Of the copies. One run takes one.
_LINE = 64


def run(job: Job) -> Timing:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    checker = Checker(job)
    length = checker.default_length()
    if isinstance(call := checker.tightest(length, data.KINDS[0]), int):
        at = checker.at(Call(length, data.KINDS[0], {}))
        raise ToolError(f"it {ending(call, job.timeout)}{at}, even with {CAPACITY >> 20} MiB behind each pointer")
    scalars = (each for each in job.arguments if isinstance(each, Number) and not each.type.shape)
    timing = Timing({each.name: data.scalar(each, length) for each in scalars}, sum(call.sizes.values()))
    if failure := checker.failure(call):
        timing.difference = failure
        return timing
    _check(checker, call, timing)
    _time(checker, call, timing)
    return timing


def _check(checker: Checker, timed: Call, timing: Timing) -> None:
    """One less than a power of two leaves the longest remainder."""
    calls = [checker.tightest(timed.length, kind, timed) for kind in data.KINDS]
    if checker.free_lengths:
        calls.append(checker.tightest(timed.length - 1, timed.kind))
    for what, call in zip((*data.KINDS, f"a length of {timed.length - 1}"), calls):
        if isinstance(call, int):
            timing.notes.append(f"not checked on {what}, where the first function {ending(call, checker.job.timeout)}")
        elif not (found := checker.failure(call) or checker.difference(call)):
            timing.checked.append(what)
        elif checker.job.needs_ordinary_floats and call.kind != timed.kind:
            timing.notes.append(f"{found}; the first function may be undefined on such floats")
        else:
            timing.difference = found
            return


def _time(checker: Checker, call: Call, timing: Timing) -> None:
    """Both functions get the same addresses, each at the start of a line of cache."""
    steps = {number: max(_LINE, size + -size % _LINE) for number, size in call.sizes.items()}
    in_memory = checker.job.where == "memory" and bool(steps)
    calls = max(1, _BEYOND_CACHES // _SLICES // sum(steps.values())) if in_memory else 1
    slices = max(1, min(_SLICES, _BEYOND_CACHES // (calls * sum(steps.values())))) if in_memory else 1
    firsts = {at: np.resize(np.roll(checker.contents(at, call.kind), -LEAD), step) for at, step in steps.items()}
    copies = {}
    for number, step in steps.items():
        whole = np.zeros(2 * LEAD + slices * calls * step, np.uint8)
        start = LEAD + -whole.ctypes.data % _LINE
        copies[number] = whole[start : start + slices * calls * step].reshape(slices, calls, step)
        copies[number][:] = firsts[number]

    def bound(side: int, part: int) -> Callable[[int], None]:
        pointers = {at: pointer(own[part].ctypes.data, steps[at] * in_memory) for at, own in copies.items()}
        return checker.functions[side].bound(checker.arguments(call, pointers))

    def seconds(side: int, part: int, times: int) -> float:
        function = bound(side, part)
        for number, buffer in checker.buffers.items():
            if buffer.loaded and buffer.stored and not in_memory:  # Or its floats might drift to subnormals.
                copies[number][:] = firsts[number]
        with deadline(4 * checker.job.timeout):
            start = time.perf_counter()
            function(times)
            return (time.perf_counter() - start) / times

    counts = [calls, calls]
    for side in () if in_memory else (0, 1):
        while min(seconds(side, 0, counts[side]) for _ in range(2)) * counts[side] < _RUN_SECONDS:
            counts[side] *= 2
    least, end = [math.inf, math.inf], time.monotonic() + _SECONDS
    while timing.rounds < _FEWEST_ROUNDS or time.monotonic() < end:
        for side in (0, 1):
            least[side] = min(least[side], seconds(side, (2 * timing.rounds + side) % slices, counts[side]))
        timing.rounds += 1
    timing.seconds = tuple(least)
