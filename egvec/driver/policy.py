"""Whether a change stays. `opt`, the Triton hook and IREE all ask here.

It stays if the user's back end compiles the whole function, with no more spills than the input, into fewer cycles. Of
two forms that take as long, the shorter wins. Loops count as often as they run.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.driver.measuring import Count
from egvec.driver.records import LoopReport
from egvec.target.model import Cost, Target


class Work(NamedTuple):
    """What the source says, which a count does not."""

    loops: Sequence[LoopReport] = ()  # Of the input.
    traffic: float = 1  # The share of the input's bytes that the new form still has to move.


_UNKNOWN = Work()
# A CPU's count knows nothing of latencies and caches, so a small gain by it may be none. These are the shares of the
# stock cost that a change must come down to. A new loop also pays for its tests, and leaves rounds to the old one.
_CLEAR_ON_A_CPU, _CLEAR_FOR_A_NEW_LOOP = 0.9, 0.85


def score(new: Count, stock: Count, target: Target, work: Work = _UNKNOWN) -> float:
    """The least is the best, and the input's is `score(stock, stock)`. It is infinite if the form must not stay."""
    return math.inf if veto(new, stock, target, work) else target.score(cost_beside(new, stock, target, work))


def veto(new: Count, stock: Count, target: Target, work: Work = _UNKNOWN) -> str:
    """Why the form must not stay, if it must not, in words that follow "it"."""
    if failure := stock.failure or new.failure:
        return f"could not be counted ({failure})"
    if new.spills > stock.spills:
        return "spills"
    weights = target.model.objective
    wants_shortest = weights.instructions > weights.cycles  # A user's model may.
    is_slower = cost_beside(new, stock, target, work).cycles > stock_cost(stock, target, work.loops).cycles
    return "is slower" if is_slower and not wants_shortest else ""


def is_beyond_doubt(cycles: float, stock_cycles: float, target: Target) -> bool:
    return not target.backend.simd or cycles <= _CLEAR_ON_A_CPU * stock_cycles


def vector_loop_gains(new: Cost, stock: Cost, target: Target) -> bool:
    """Where only one of the two counts falls, the gain rests on which pipe is busiest, and chips differ in that."""
    is_shorter = new.instructions <= _CLEAR_ON_A_CPU * stock.instructions or 2 * new.cycles <= stock.cycles
    is_cheaper = target.score(new) <= _CLEAR_FOR_A_NEW_LOOP * target.score(stock)
    return is_cheaper and is_shorter and new.cycles < stock.cycles


def stock_cost(stock: Count, target: Target, loops: Sequence[LoopReport]) -> Cost:
    return cost_beside(stock, stock, target, Work(loops))


def cost_beside(new: Count, stock: Count, target: Target, work: Work = _UNKNOWN) -> Cost:
    """What the form costs for the work that the stock one does.

    A back end may unroll the two differently. A loop that moves half of the memory that it has to
    must run twice as often. One that moves more gets no credit for it, as its loads may only be wider.
    """

    def traffic(count: Count) -> int:
        return sum(size * runs for size, runs in zip(count.traffic_by_depth, _runs(work.loops, target)))

    cost = sum((each * runs for each, runs in zip(new.by_depth, _runs(work.loops, target))), Cost())
    has_loops = any(stock.traffic_by_depth[1:]) or any(new.traffic_by_depth[1:])
    return cost * max(1, work.traffic * traffic(stock) / traffic(new)) if has_loops and traffic(new) else cost


def _runs(loops: Sequence[LoopReport], target: Target) -> Iterator[int]:
    """How often the code at each depth runs: as often as the longest loop of that depth."""
    default, runs = target.model.machine.default_trips, 1
    for depth in itertools.count(1):
        yield runs
        runs *= max((loop.trips or default for loop in loops if loop.depth == depth), default=default)
