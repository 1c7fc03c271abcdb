"""Adds up columns of products by the instructions for dot products."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.analysis.extremes import times
from egvec.ir.ops import op_on
from egvec.ir.types import integer
from egvec.search.slp import scalars
from egvec.search.slp.addends import Addend, Rows
from egvec.search.slp.lanewise import difference, each
from egvec.search.slp.packer import Lanes, Packer, present
from egvec.search.slp.registers import Vector, cost_of
from egvec.search.slp.scalars import addends, constant, fits
from egvec.search.slp.sums import Total, columns_of, in_columns
from egvec.target.simd import Dot


class _Form(NamedTuple):
    """The operands of a dot product, and those of one that is to be taken off."""

    first: Lanes
    second: Lanes
    correction: tuple[Lanes, Lanes] | None = None


def summed(packer: Packer, rows: Rows, total: Total, group: int, may_be_plain: bool = False) -> Total | None:
    """The total with the sums of the rows added. In a row, each `group` addends are neighbours in memory."""
    options = list(filter(None, _ways(packer, rows, total, group)))
    if may_be_plain and not options:
        flat, count = in_columns(packer, rows, total.width)
        if found := packer.vector([each.scalar if each else constant(0) for each in flat], total.width):
            options.append(_with_columns(total, found, count))
    return min(options, key=lambda each: cost_of(each.vector), default=None)


def _with_columns(total: Total, vector: Vector, count: int) -> Total:
    for column in columns_of(vector, count):
        total = total.add(column)
    return total


def _ways(packer: Packer, rows: Rows, total: Total, group: int) -> Iterator[Total | None]:
    dots = [dot for dot in packer.registers.simd.dots if dot.wide == total.width and packer.registers.has(dot.name)]
    if all(addend.scale is constant(1) for row in rows for addend in row):
        for dot in (dot for dot in dots if dot.group == group):
            flat, count = in_columns(packer, rows, dot.wide, dot.group)
            yield from (_dotted(packer, dot, form, rows, count, total) for form in _forms(packer, dot, flat))
    else:
        yield _scaled_once(packer, rows, total, group)
    if group == 4:
        yield from (_through_halves(packer, dot, rows, total) for dot in dots if dot.group == 2)


def _forms(packer: Packer, dot: Dot, flat: Sequence[Addend | None]) -> Iterator[_Form]:
    zero, narrow = constant(0), dot.narrow
    xs, ys = tuple(each and each.x for each in flat), tuple(each.y if each else zero for each in flat)
    if dot.of_distances or len(dot.signs) == 1:
        pairs = [
            (x and x.kind == "abs" and dot.of_distances and difference(x.args[0])) or (x or zero, zero) for x in xs
        ]
        first, second = (tuple(pair[side] for pair in pairs) for side in (0, 1))
        if all(each.y is constant(1) for each in flat if each) and _bias(first + second, narrow, dot.signs[0]) == 0:
            yield _Form(first, second)
        return
    for first, second in ((xs, ys), (ys, xs))[: 1 + (dot.signs[0] != dot.signs[1])]:
        biases = _bias(first, narrow, dot.signs[0]), _bias(second, narrow, dot.signs[1])
        if biases == (0, 0):
            yield _Form(first, second)
        elif biases[1] == 0 and biases[0]:
            yield _Form(_plus(first, flat, biases[0]), second, (_filled(flat, biases[0]), second))
        elif biases[0] == 0 and biases[1]:
            yield _Form(first, _plus(second, flat, biases[1]), (first, _filled(flat, biases[1])))
    sign, reach = packer.registers.simd.sign, 1 << narrow - 1
    if (
        dot.saturates
        and packer.registers.has(sign)
        and _bias(ys, narrow, "s") == 0
        and all(-reach < x.low < 0 and x.high < reach for x in present(xs))
    ):
        # The sign of y goes over to x, which is never the least number.
        signed = (
            x and scalars.applied(op_on(sign), x, y, bounds=(-max(-x.low, x.high), max(-x.low, x.high)))
            for x, y in zip(xs, ys)
        )
        yield _Form(tuple(map(scalars.absolute, ys)), tuple(signed))


def _bias(lanes: Lanes, width: int, sign: str) -> int | None:
    """What must be added for them to fit."""
    known = present(lanes)
    low, high = min(x.low for x in known), max(x.high for x in known)
    for bias in (0, -addends(known[0])[1], -low, 1 << width - 1, -(1 << width - 1)):
        if fits((low + bias, high + bias), width, sign == "s") and fits((bias, bias), width, sign == "s"):
            return None if bias and all(x.kind == "const" for x in known) else bias
    return None


def _plus(lanes: Lanes, flat: Sequence[Addend | None], bias: int) -> Lanes:
    return tuple(scalars.biased(lane, bias) if lane and addend else lane for lane, addend in zip(lanes, flat))


def _filled(flat: Sequence[Addend | None], value: int) -> Lanes:
    return tuple(constant(value if addend else 0) for addend in flat)


def _may_saturate(dot: Dot, first: Lanes, second: Lanes) -> bool:
    for start in range(0, len(first), dot.group) if dot.saturates else ():
        pairs = [(x, y) for x, y in zip(first[start : start + dot.group], second[start : start + dot.group]) if x and y]
        lows, highs = zip((0, 0), *(times((x.low, x.high), (y.low, y.high)) for x, y in pairs))
        if not fits((sum(lows), sum(highs)), dot.wide, True):
            if not scalars.linear((1, scalars.product(*pair)) for pair in pairs).fits(dot.wide, True):
                return True
    return False


def _dotted(packer: Packer, dot: Dot, form: _Form, rows: Rows, count: int, total: Total) -> Total | None:
    parts = [(form.first, form.second, False)]
    if form.correction:
        if (constants := _constant_sums(packer, dot, *form.correction, count)) is None:
            parts.append((*form.correction, True))
        else:
            total = total.with_constants([-value if row else None for value, row in zip(constants, rows)])
    if any(_may_saturate(dot, first, second) for first, second, _ in parts):
        return None
    for first, second, is_negative in parts:
        vectors = [packer.vector(own, dot.narrow) for own in (first, second)[: len(dot.signs)]]
        if not all(vectors):
            return None
        total = _accumulated(packer, dot, list(filter(None, vectors)), count, total, is_negative)
    return total


def _accumulated(
    packer: Packer, dot: Dot, vectors: list[Vector], count: int, total: Total, is_negative: bool = False
) -> Total:
    registers = packer.registers
    for operands in zip(*(columns_of(vector, count) for vector in vectors)):
        if dot.accumulates:
            so_far = total.side(is_negative) or (registers.constant(0),) * len(operands[0])
            total = total.replaced(
                tuple(registers.instruction(dot.name, *args) for args in zip(*operands, so_far)), is_negative
            )
        else:
            total = total.add(tuple(registers.instruction(dot.name, *args) for args in zip(*operands)), is_negative)
    return total


def _constant_sums(packer: Packer, dot: Dot, first: Lanes, second: Lanes, count: int) -> list[int] | None:
    """Of each lane, if the products add up to one."""
    lanes, found = packer.count(dot.wide), []
    for lane in range(len(first) // dot.group // count):
        starts = (((lane // lanes * count + column) * lanes + lane % lanes) * dot.group for column in range(count))
        pairs = (
            pair
            for start in starts
            for pair in zip(first[start : start + dot.group], second[start : start + dot.group])
        )
        polynomial = scalars.polynomial(scalars.linear((1, scalars.product(x, y)) for x, y in pairs if x and y))
        if polynomial.keys() - {()}:
            return None
        found.append(polynomial.get((), 0))
    return found


def _runs(rows: Rows, group: int, parts: int, limit: int | None) -> list[list[int]] | None:
    """The groups of a row that can be added before they are scaled, by their first addends. All rows have the same.

    With a limit, each of so many parts of a group has a signed sum of that width.
    """
    size, runs = group // parts, list[list[int]]()

    def may_join(starts: list[int]) -> bool:
        for row in rows:
            for part in range(0, group, size):
                own = [addend for start in starts for addend in row[start + part : start + part + size]]
                lows, highs = zip(
                    (0, 0), *(times((each.x.low, each.x.high), (each.y.low, each.y.high)) for each in own)
                )
                if len({each.scale for each in own}) > 1 or (limit and not fits((sum(lows), sum(highs)), limit, True)):
                    return False
        return True

    for start in range(0, max(map(len, rows)), group):
        if runs and may_join([*runs[-1], start]):
            runs[-1].append(start)
        elif may_join([start]):
            runs.append([start])
        else:
            return None
    return runs


def _inner(
    packer: Packer, rows: Rows, runs: list[list[int]], group: int, parts: int, width: int
) -> tuple[Vector, Lanes] | None:
    """The sums of the runs, unscaled, as columns of lanes that have `parts` narrow ones each; and their scales."""
    size = group // parts
    cut = [
        [
            [each for start in run for each in row[start + part : start + part + size]]
            for run in runs
            for part in range(0, group, size)
        ]
        for row in rows
    ]
    flat, _ = in_columns(packer, cut, width, parts)
    bare = [[each._replace(scale=constant(1)) for each in own or ()] for own in flat]
    found = summed(
        packer,
        bare,
        Total(packer, width // parts),
        size,
        not any(dot.wide == width // parts for dot in packer.registers.simd.dots if len(dot.signs) > 1),
    )
    return found and (found.vector, tuple(own[0].scale if own else None for own in flat))


def _scaled_once(packer: Packer, rows: Rows, total: Total, group: int) -> Total | None:
    if (
        group == 1
        or not (runs := _runs(rows, group, 1, None))
        or not (inner := _inner(packer, rows, runs, group, 1, total.width))
    ):
        return None
    scaled = each(packer, op_on("muli", integer(total.width)), inner[0], packer.vector(inner[1], total.width))
    return scaled and _with_columns(total, scaled, len(runs))


def _through_halves(packer: Packer, dot: Dot, rows: Rows, total: Total) -> Total | None:
    """Pairs of bytes are summed in 16 bits for as long as those hold them. The dot product that widens them scales too."""
    scales = tuple(addend.scale for row in rows for addend in row)
    is_fit = (
        _bias(scales, dot.narrow, "s") == 0 if dot.signs == "ss" else dot.signs == "s" and set(scales) == {constant(1)}
    )
    if (
        not is_fit
        or not (runs := _runs(rows, 4, 2, dot.narrow))
        or not (inner := _inner(packer, rows, runs, 4, 2, total.width))
    ):
        return None
    vectors = [inner[0], *filter(None, [packer.vector(inner[1], dot.narrow)] if dot.signs == "ss" else ())]
    return _accumulated(packer, dot, vectors, len(runs), total) if len(vectors) == len(dot.signs) else None
