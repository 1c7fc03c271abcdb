"""Programs whose inputs lie in ranges.

`clamped` leaves every value of a range as it is. So if new(clamped(x)) refines old(clamped(x)) for all x, then new
refines old within the range, and the prover needs to know nothing of ranges.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from egvec.analysis.assumptions import Range
from egvec.ir.ops import op_on
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, lanewise, splat, transform
from egvec.ir.types import integer, ones
from egvec.verify.refinement import Verdict, refines

Ranges = Mapping[int, Range]  # By the number of the input.


def _apply(name: str, x: Term, number: int, width: int) -> Term:
    return lanewise(op_on(name, integer(width)), x, splat(number, width, x.bits // width))


def spelled(x: Term, claim: Range, width: int) -> Term:
    """With the bits that the range fixes written out, which is how routing comes to see them."""
    low, high, step, zeros = claim
    allowed = -step & ~zeros
    if low < 0 <= high:
        spare = width - 1 - max(~low, high).bit_length()
        x = _apply("shrsi", _apply("shli", x, spare, width), spare, width) if spare else x
        return _apply("andi", x, allowed, width) if allowed != -1 else x
    free = ones((low ^ high).bit_length()) & allowed
    set_bits = low & ~free & ones(width)
    x = x if free | set_bits == ones(width) else _apply("andi", x, free | set_bits, width)
    return _apply("ori", x, set_bits, width) if set_bits else x


def clamped(x: Term, claim: Range, width: int) -> Term:
    low, high, step, _ = claim
    count = high + step - low
    # Where the range is just what its bits say, the mask is enough, and the proof is mere wiring.
    if count.bit_count() > 1 or low % count not in ((0,) if low >= 0 or high < 0 else (count // 2,)):
        sign = "s" if low < 0 else "u"
        x = _apply(f"min{sign}i", _apply(f"max{sign}i", x, low, width), high, width)
    return spelled(x, claim, width)


def with_inputs(program: Program, ranges: Ranges, change: Callable[[Term, Range, int], Term]) -> Program:
    def changed(term: Term) -> Term:
        ranged = term.kind == "input" and term.data in ranges
        return change(term, ranges[term.data], program.inputs[term.data].element.width) if ranged else term

    old = [*program.roots, *(term for step in program.steps for term, _ in (*step.operands, *step.results))]
    new = dict(zip(old, transform(old, changed)))

    def values(each: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(Value(new[term], type) for term, type in each)

    steps = tuple(step._replace(operands=values(step.operands), results=values(step.results)) for step in program.steps)
    return replace(program, outputs=values(program.outputs), steps=steps)


def refines_within(ranges: Ranges, before: Program, after: Program, threads: int) -> Verdict:
    return refines(with_inputs(before, ranges, clamped), with_inputs(after, ranges, clamped), threads)
