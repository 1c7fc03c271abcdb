"""Finds how much of each buffer the first function touches, and compares what the two leave in just so much.

Nothing in LLVM IR says how long a buffer is. So it is cut short, in a fork, until the function crashes.
"""

import signal
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from egvec.errors import ToolError
from egvec.ir.numbers import Array, are_nan
from egvec.ir.types import I8, Element
from egvec.tools.timing import data
from egvec.tools.timing.native import CAPACITY, LEAD, Compiled, Guarded, deadline, fate, pointer
from egvec.tools.timing.records import Buffer, Job, Number
from egvec.verify.refuting.search import shown_lane

_LONGEST, _WHERE_NONE_FITS = 4096, 64
_IN_CACHE = 32 << 10  # Bytes that the first level of any CPU holds.


class Call(NamedTuple):
    length: int
    kind: data.Kind
    sizes: dict[int, int]  # By the number of each pointer.


def ending(ended_by: int, timeout: float) -> str:
    if ended_by == signal.SIGALRM:
        return f"does not return within {timeout:g} s"
    if ended_by == signal.SIGILL:
        return "has an instruction that this CPU lacks, or a trap"
    return "exits" if ended_by < 0 else f"crashes ({signal.strsignal(ended_by)})"


class Checker:
    def __init__(self, job: Job) -> None:
        self.job, self.functions = job, [Compiled(text, job.chip) for text in job.modules]
        self.buffers = {number: each for number, each in enumerate(job.arguments) if isinstance(each, Buffer)}
        self._memory = {number: Guarded() for number in self.buffers}
        self.contents = cache(lambda number, kind: data.contents(self.buffers[number], number, kind, job.has_floats))

    @property
    def free_lengths(self) -> list[Number]:
        return [
            each for each in self.job.arguments if isinstance(each, Number) and each.is_length and each.given is None
        ]

    def arguments(self, call: Call, pointers: dict[int, Array]) -> list[Array]:
        return [
            data.value(each, number, call.kind, call.length) if isinstance(each, Number) else pointers[number]
            for number, each in enumerate(self.job.arguments)
        ]

    def _run(self, side: int, call: Call) -> dict[int, Array]:
        views = {at: self._memory[at].filled(self.contents(at, call.kind), size) for at, size in call.sizes.items()}
        pointers = {number: pointer(view.ctypes.data + LEAD) for number, view in views.items()}
        self.functions[side].bound(self.arguments(call, pointers))(1)
        return views

    def _fate(self, side: int, call: Call) -> int:
        for number in self.buffers:  # Or each fork would make them anew.
            self.contents(number, call.kind)
        ended_by = fate(lambda: self._run(side, call), self.job.timeout)
        if not side and call.kind == data.KINDS[0] and ended_by in (signal.SIGALRM, signal.SIGILL):
            raise ToolError(f"it {ending(ended_by, self.job.timeout)}{self.at(call)}")
        return ended_by

    def _roomy(self, length: int, kind: data.Kind, size: int) -> Call:
        return Call(length, kind, dict.fromkeys(self.buffers, size))

    def at(self, call: Call) -> str:
        names = " = ".join(each.name for each in self.free_lengths)
        return f", on {call.kind}" + f" with {names} = {call.length}" * bool(names)

    def default_length(self) -> int:
        """The greatest power of two at which the data stay in the first level of cache."""
        longest = min([_LONGEST, *(1 << max(0, each.type.bits - 2) for each in self.free_lengths)])
        share = _IN_CACHE // max(1, len(self.buffers)) & -64
        lengths = (longest >> power for power in range(longest.bit_length()) if self.free_lengths)
        fitting = (each for each in lengths if not self._fate(0, self._roomy(each, data.KINDS[0], share)))
        return next(fitting, min(longest, _WHERE_NONE_FITS))

    def tightest(self, length: int, kind: data.Kind, guess: Call | None = None) -> Call | int:
        """The call with the shortest buffers in which the first function returns; or how it ends in the longest."""
        if guess and not self._fate(0, call := guess._replace(kind=kind)):
            return call
        size = 1 << 16
        while ended_by := self._fate(0, call := self._roomy(length, kind, size)):
            if size >= CAPACITY or ended_by not in (signal.SIGSEGV, signal.SIGBUS):
                return ended_by
            size *= 16
        for number, buffer in self.buffers.items():
            sizes = range(0, size + 1, buffer.alignment)

            def is_enough(own: int, number: int = number) -> bool:
                return not self._fate(0, call._replace(sizes=call.sizes | {number: own}))

            call.sizes[number] = sizes[bisect_left(sizes, True, hi=len(sizes) - 1, key=is_enough)]
        return call

    def failure(self, call: Call) -> str:
        """How the second function ends, if it does not return."""
        if not (ended_by := self._fate(1, call)):
            return ""
        if ended_by == signal.SIGILL:
            raise ToolError(f"the second function {ending(ended_by, 0)}")
        for number, size in call.sizes.items() if ended_by != signal.SIGALRM else ():
            if not self._fate(1, call._replace(sizes=call.sizes | {number: min(size + (1 << 16), CAPACITY)})):
                touched = f"the {size:,} bytes of {self.buffers[number].name} that the first one touches"
                return f"the second function goes past {touched}{self.at(call)}"
        return f"only the second function {ending(ended_by, self.job.timeout)}{self.at(call)}"

    def difference(self, call: Call) -> str:
        """Both functions must be known to return."""
        with deadline(4 * self.job.timeout):
            old, new = ({at: view.copy() for at, view in self._run(side, call).items()} for side in (0, 1))
        if type := self.job.result:
            was, now = (each.result[: -(-type.bits // 8)] for each in self.functions)
            if found := _first_difference(was, now, [type.element]):
                lane = f", lane {found[0] * 8 // type.element.width}" if type.shape else ""
                return f"the result{lane}: {found[1]}{self.at(call)}"
        for number, buffer in self.buffers.items():
            if found := _first_difference(old[number], new[number], sorted(buffer.stored)):
                return f"byte {found[0] - LEAD} of {buffer.name}: {found[1]}{self.at(call)}"
        return ""


def _first_difference(old: Array, new: Array, elements: Sequence[Element]) -> tuple[int, str] | None:
    """Its offset, and the two values. Any NaN is as good as another."""

    def lanes(side: Array, element: Element) -> Array:
        size = element.width // 8
        return np.pad(side, (0, -len(side) % size)).view(f"<u{size}").astype(np.uint64)

    differs, floats = old != new, [each for each in elements if each.is_float]
    for element in floats:
        are_nans = are_nan(lanes(old, element), element) & are_nan(lanes(new, element), element)
        differs &= ~np.repeat(are_nans, element.width // 8)[: len(differs)]
    for offset in np.flatnonzero(differs)[:1].tolist():
        whole = [each for each in elements if each.width in (8, 16, 32, 64)]
        element = min(floats or whole or [I8], key=lambda each: each.width)
        lane = offset * 8 // element.width
        was, now = (shown_lane(int(lanes(side, element)[lane]), element) for side in (old, new))
        return lane * element.width // 8, f"{element} {was} became {now}"
    return None
