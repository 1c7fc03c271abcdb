"""Counts real instructions, so that the back end decides among what the model proposes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

from egvec.driver.workers.cache import digest
from egvec.driver.workers.sandbox import Lost
from egvec.errors import InputError, ToolError
from egvec.target.model import Cost, Target

if TYPE_CHECKING:
    from egvec.driver.workers.pool import Pool
    from egvec.frontend.function import Language
    from egvec.ir.program import Program
    from egvec.toolchain import Measurement, Subject
    from egvec.toolchain.records import MachineCode


@dataclass(frozen=True)
class Count:
    by_depth: tuple[Cost, ...] = ()  # Outside all loops, in one, in two, and so on.
    failure: str = ""  # Why there are none.
    uncertainty: int = 0  # By how much the stock compilers may differ.
    registers: int = 0
    spills: int = 0  # The instructions that access the thread's stack.
    traffic_by_depth: tuple[int, ...] = ()  # The bytes of global memory that a whole kernel moves.
    longest_loop: Count | None = None

    @property
    def total(self) -> Cost:
        return sum(self.by_depth, Cost())


def count_of(measurement: Measurement, target: Target) -> Count:
    depths = zip_longest(measurement.opcodes_by_depth, measurement.others_by_depth, fillvalue=Counter[str]())
    cycles = (target.issue.time(opcodes + others) for opcodes, others in depths)
    return Count(
        tuple(map(Cost, measurement.by_depth, cycles)),
        uncertainty=measurement.uncertainty,
        registers=measurement.registers,
        spills=measurement.spills,
        traffic_by_depth=measurement.traffic_by_depth,
        longest_loop=count_of(measurement.longest_loop, target) if measurement.longest_loop else None,
    )


def count_of_kernel(kernel: MachineCode, target: Target) -> Count:
    """The instructions are those of the vector units and of local memory. The cycles are of all its code."""
    return count_of(kernel.whole(), target)


def count_of_kernels(kernels: Sequence[MachineCode], target: Target) -> Count:
    """Of all of them together. The registers and the loop are those of the first."""
    counts = [count_of_kernel(each, target) for each in kernels]
    by_depth = (sum(level, Cost()) for level in zip_longest(*(each.by_depth for each in counts), fillvalue=Cost()))
    traffic = map(sum, zip_longest(*(each.traffic_by_depth for each in counts), fillvalue=0))
    spills = sum(each.spills for each in counts)
    return replace(counts[0], by_depth=tuple(by_depth), traffic_by_depth=tuple(traffic), spills=spills)


def compilers_for(target: Target, measure: bool | None) -> tuple[str, list[str]]:
    """The versions of the compilers that are to decide, or nothing if the model is; and notes for the user.

    With `measure` None, they decide where they can. With True, it is an error if they cannot.
    """
    if measure is False or (measure is None and (target.hypothetical or not target.model.machine.backend)):
        return "", []
    from egvec.toolchain import versions
    from egvec.toolchain.backends import backend_of

    try:
        return versions(backend_of(target)[0]), []
    except (InputError, ToolError) as error:
        if measure:
            raise
        return "", [f"nothing was measured, as {error}"]


def count_all(functions: Sequence[Subject | ToolError], target: Target) -> list[Count]:
    """For a worker, as a compiler may take its process down."""
    from egvec.toolchain.backends import measure_all

    try:
        outcomes = measure_all(functions, target)
    except ToolError as error:  # They do not know the chip.
        outcomes = [error] * len(functions)
    return [Count(failure=str(each)) if isinstance(each, ToolError) else count_of(each, target) for each in outcomes]


def count_one(function: Subject, target: Target) -> Count:
    return count_all([function], target)[0]


def count_later(function: Subject | ToolError, target: Target, compilers: str, pool: Pool) -> Callable[[], Count]:
    """Hands the function to a worker, and gives what waits for it."""
    if isinstance(function, ToolError):
        return partial(Count, failure=str(function))
    from egvec.toolchain.backends import chip_of

    model = target.model
    key = digest("count", function, model.machine.backend, chip_of(target), model.issue, compilers)
    wait = pool.submit_once(key, partial(count_one, function, target), Count)

    def count() -> Count:
        try:
            return wait()
        except Lost as error:
            return Count(failure=str(error))

    return count


def count_islands(language: Language, texts: Sequence[str], like: Program, target: Target) -> list[Count]:
    from egvec.toolchain.subjects import island_subject

    return count_all([island_subject(language, text, like) for text in texts], target) if texts else []
