"""Makes straight code of inner loops and short branches, so that an island can span them."""

from egvec.ir.kernel import Kernel, Outcome
from egvec.ir.loops import find_loops, predecessors_in
from egvec.passes.flatten import flatten, join_next
from egvec.passes.unroll import unroll


def straighten(kernel: Kernel) -> Outcome:
    """The kernel is then only fit to be written. A function with blocks that cannot be reached stays as it is."""
    if len(kernel.loops) != len(kernel.body):
        return Outcome()
    lines = sorted(flatten(kernel))
    outcome = Outcome(bool(lines), [f"made selects of {_branches(lines)} (a trusted step)"] if lines else [])
    tried = set()  # The first blocks of the loops that stay.
    while True:
        kernel.loops = find_loops(kernel.body)
        loops = [loop for loop in kernel.all_loops if not loop.inner and loop.first not in tried]
        if not loops:
            return outcome
        tried.add((loop := loops[0]).first)
        line = loop.first.ops[0].line
        if unroll(kernel, loop):
            predecessors = predecessors_in(kernel.body)
            join_next(loop.first, predecessors)
            join_next(predecessors[loop.first][0], predecessors)
            kernel.body = [block for block in kernel.body if block in predecessors]
            outcome.changed = True
            outcome.notes.append(f"unrolled the loop at line {line} (a trusted step)")


def _branches(lines: list[int]) -> str:
    return f"the branch at line {lines[0]}" if len(lines) == 1 else f"{len(lines)} branches from line {lines[0]} on"
