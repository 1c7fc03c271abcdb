"""Makes straight code of inner loops and short branches, so that an island can span them."""

from egvec.ir.kernel import Block, Kernel, Outcome
from egvec.ir.loops import find_loops, predecessors_in
from egvec.passes.flatten import flatten, join_next
from egvec.passes.promote import promote
from egvec.passes.unroll import unroll

MAX_GROWTH = 20_000  # Ops in all the unrolled loops of a function.


def straighten(kernel: Kernel) -> Outcome:
    """Afterwards the kernel must be written and read again. One with blocks that cannot be reached stays as it is."""
    if len(kernel.loops) != len(kernel.body):
        return Outcome()
    lines = sorted(flatten(kernel))
    outcome = Outcome(bool(lines), [f"made selects of {_branches(lines)} (a trusted step)"] if lines else [])
    if lines:
        kernel.loops = find_loops(kernel.body)
    staying, budget = set[Block](), MAX_GROWTH  # Loops go by their first blocks.
    while pending := [loop for loop in kernel.all_loops if not loop.inner and loop.first not in staying]:
        unrolled, changed = list[Block](), set[Block]()
        for loop in (loop for loop in pending if changed.isdisjoint(loop.predecessors)):
            line = loop.first.ops[0].line
            if budget > 0 and unroll(loop):
                unrolled.append(loop.first)
                changed |= loop.body.keys()
                budget -= len(loop.first.ops)
                outcome.notes.append(f"unrolled the loop at line {line} (a trusted step)")
            else:
                staying.add(loop.first)
        if unrolled:
            outcome.changed = True
            _join_around(unrolled, changed.difference(unrolled), kernel)
    if outcome.changed:
        promote(kernel)
    return outcome


def _join_around(unrolled: list[Block], gone: set[Block], kernel: Kernel) -> None:
    predecessors = predecessors_in([block for block in kernel.body if block not in gone])
    for block in unrolled:
        if block in predecessors:
            join_next(block, predecessors)
            join_next(predecessors[block][0], predecessors)
    kernel.body = [block for block in kernel.body if block in predecessors]
    kernel.loops = find_loops(kernel.body)


def _branches(lines: list[int]) -> str:
    return f"the branch at line {lines[0]}" if len(lines) == 1 else f"{len(lines)} branches from line {lines[0]} on"
