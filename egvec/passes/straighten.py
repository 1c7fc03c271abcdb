"""Makes straight code of inner loops and short branches, so that an island can span them."""

from egvec.ir.kernel import Block, Kernel, Outcome
from egvec.ir.loops import Loop, find_loops, predecessors_in
from egvec.passes.flatten import flatten, join_next
from egvec.passes.promote import promote
from egvec.passes.unroll import unroll


def straighten(kernel: Kernel) -> Outcome:
    """The kernel is then only fit to be written. A function with blocks that cannot be reached stays as it is."""
    if len(kernel.loops) != len(kernel.body):
        return Outcome()
    lines = sorted(flatten(kernel))
    outcome = Outcome(bool(lines), [f"made selects of {_branches(lines)} (a trusted step)"] if lines else [])
    pending = _innermost(kernel) if lines else [loop for loop in kernel.all_loops if not loop.inner]
    staying = set[Block]()  # By their first blocks.
    while pending:
        loop = pending.pop(0)
        line = loop.first.ops[0].line
        if loop.first in staying or not unroll(kernel, loop):
            staying.add(loop.first)
            continue
        predecessors = predecessors_in(kernel.body)
        join_next(loop.first, predecessors)
        join_next(predecessors[loop.first][0], predecessors)
        kernel.body = [block for block in kernel.body if block in predecessors]
        outcome.changed, pending = True, _innermost(kernel)
        outcome.notes.append(f"unrolled the loop at line {line} (a trusted step)")
    if outcome.changed:
        promote(kernel)
    return outcome


def _innermost(kernel: Kernel) -> list[Loop]:
    """Finds the loops anew."""
    kernel.loops = find_loops(kernel.body)
    return [loop for loop in kernel.all_loops if not loop.inner]


def _branches(lines: list[int]) -> str:
    return f"the branch at line {lines[0]}" if len(lines) == 1 else f"{len(lines)} branches from line {lines[0]} on"
