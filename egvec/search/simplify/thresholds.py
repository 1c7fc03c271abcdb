"""A function that only compares one value with constants is a staircase, and a binary search finds the step.

A tree of selects, a chain of them and a sum of comparisons each compare with all 15 thresholds of 16 levels. The search
compares four times, and selects each threshold by the comparisons before it.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce

import numpy as np

from egvec.ir.floats import NATIVE, infinity
from egvec.ir.moves import is_splat
from egvec.ir.ops import is_op, op_on
from egvec.ir.terms import Op, Term, const, lanewise, variable, walk
from egvec.ir.types import WORD, Element, integer, ones
from egvec.search.simplify.expressions import Expression, cast, is_simple, lane_of, values_of

_LEAST, _MOST = 6, 63  # Comparisons.


def binary_searches(roots: Sequence[Term]) -> Iterator[tuple[Term, Expression]]:
    """The largest staircases under the roots, each with a search for it."""
    compared: dict[Term, Term] = {}  # The value of which each term is a staircase.
    for term in walk(roots):
        if term.kind != "lanewise":
            continue
        args = [arg for arg, element in zip(term.args, term.data.operands) if not _is_number(arg, element)]
        if is_op(term, "cmpi", "cmpf") and len(args) == 1 and args[0] not in compared:
            compared[term] = args[0]
        elif is_op(term, "select") or is_simple(term, term.lanes):
            values = {compared.get(arg) for arg in args}
            is_aligned = all(arg.lanes == term.lanes for arg in args if arg in compared)
            if len(values) == 1 and is_aligned and (value := values.pop()):
                compared[term] = value
    inner = {arg for term in compared for arg in term.args}
    for top in (term for term in compared if term not in inner):
        tests = sum(compared[top] in term.args for term in walk([top], lambda own: own not in compared))
        if _LEAST <= tests <= _MOST:
            found = lane_of(top, compared.__contains__)
            if search := _search(found.lane):
                yield top, found._replace(lane=search)


def _is_number(term: Term, element: Element) -> bool:
    return term.kind == "const" and is_splat(term, element.width)


@lru_cache(maxsize=1 << 6)
def _search(lane: Term) -> Term | None:
    tests = [term for term in walk([lane]) if any(arg.kind == "input" for arg in term.args)]
    element = tests[0].data.operands[0]
    if any(test.data.operands[0] != element for test in tests) or (element.is_float and element not in NATIVE):
        return None
    is_signed = any(test.data.params[0].startswith("s") for test in tests)
    points = _points({arg.data for test in tests for arg in test.args if arg.kind == "const"}, element, is_signed)
    values = values_of(lane, [np.array(points, np.uint64)]).tolist()
    edges = [number for number in range(len(points) - 1) if values[number] != values[number + 1]]
    thresholds, levels = [points[edge] for edge in edges], [*(values[edge] for edge in edges), values[-1]]
    if len(thresholds) < _LEAST:
        return None
    if not element.is_float:
        return _staircase(op_on("cmpi", element, "sgt" if is_signed else "ugt"), thresholds, levels, lane.bits)
    # A NaN is above no threshold by one predicate, and above all by the other.
    of_nan = int(values_of(lane, [np.array([ones(element.width)], np.uint64)])[0])
    predicate = {levels[-1]: "ugt", levels[0]: "ogt"}.get(of_nan)
    return _staircase(op_on("cmpf", element, predicate), thresholds, levels, lane.bits) if predicate else None


def _points(constants: set[int], element: Element, is_signed: bool) -> list[int]:
    """In order: the constants, their neighbours, and the ends of the type. Between them, no comparison changes."""
    top = 1 << element.width - 1
    if element.is_float:
        places = {top - bits if bits >= top else bits for bits in constants}
        low, high = -infinity(element), infinity(element)
    else:
        places = {bits - 2 * (bits & top) * is_signed for bits in constants}
        low, high = -top * is_signed, ones(element.width) - top * is_signed
    near = {low, high, -1, 0, *(place + step for place in places for step in (-1, 0, 1))}
    if not element.is_float:  # An unsigned order ends where a signed one is at -1, and the other way round.
        return [place & ones(element.width) for place in sorted(near) if low <= place <= high]
    return [top - place if place < 0 else place for place in sorted(near) if low <= place <= high]


def _staircase(above: Op, thresholds: list[int], levels: list[int], width: int) -> Term:
    size, x = 1 << len(thresholds).bit_length(), variable(0, above.operands[0].width)
    padded = (thresholds + thresholds[-1:] * size)[: size - 1]
    digits: list[Term] = []  # Of the number of the step, from the top.
    for stride in (size >> n for n in range(size.bit_length() - 1)):
        digits.append(lanewise(above, x, _chosen(digits, padded[stride // 2 - 1 :: stride], x.bits)))
    return _level(digits, (levels + levels[-1:] * size)[:size], width)


def _chosen(digits: Sequence[Term], entries: Sequence[int], width: int) -> Term:
    """The last digit selects last, as it is known last."""
    if len(set(entries)) == 1:
        return const(entries[0], width)
    high, low = (_chosen(digits[:-1], entries[first::2], width) for first in (1, 0))
    return high if high is low else lanewise(op_on("select", integer(width)), digits[-1], high, low)


def _level(digits: Sequence[Term], levels: Sequence[int], width: int) -> Term:
    """A sum of the digits where the levels are evenly spaced, or else a field of one word that holds them all."""
    step, bits = levels[1] - levels[0], max(levels).bit_length()
    if width <= WORD and all(level == levels[0] + n * step for n, level in enumerate(levels)):
        return cast(_number(digits, step, levels[0]), width)
    if width <= WORD and bits * len(levels) <= WORD:
        table = const(sum(level << n * bits for n, level in enumerate(levels)), WORD)
        field = lanewise(op_on("shrui"), table, _number(digits, bits, 0))
        return cast(lanewise(op_on("andi"), field, const(ones(bits), WORD)), width)
    return _chosen(digits, levels, width)


def _number(digits: Sequence[Term], step: int, start: int) -> Term:
    addends = []
    for place, digit in enumerate(reversed(digits)):
        base = 0 if place else start
        addends.append(lanewise(op_on("select"), digit, const(base + (step << place), WORD), const(base, WORD)))
    return reduce(lambda a, b: lanewise(op_on("addi"), a, b), addends)
