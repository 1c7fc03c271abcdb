"""Adds up columns of products by the instructions for dot products."""

from collections.abc import Iterator

from egvec.analysis.extremes import times
from egvec.ir.ops import op_on
from egvec.ir.types import integer
from egvec.search.slp import scalars
from egvec.search.slp.addends import Addend, Rows
from egvec.search.slp.factors import Operands, factorings
from egvec.search.slp.lanewise import each
from egvec.search.slp.packer import Lanes, Packer, signedness
from egvec.search.slp.registers import Vector, cost_of
from egvec.search.slp.scalars import constant, fits
from egvec.search.slp.sums import Total, columns_of, in_columns
from egvec.target.simd import Dot

Runs = list[list[int]]  # Groups of a row that are added before they are scaled, each by its first addend.


def summed(packer: Packer, rows: Rows, total: Total, group: int, may_be_plain: bool = False) -> Total | None:
    """The total with the sums of the rows added. In a row, each `group` addends are neighbours in memory."""
    options = list(filter(None, _ways(packer, rows, total, group)))
    if may_be_plain and not options:
        products, count = in_columns(packer, rows, total.width)
        found = packer.vector([each.scalar if each else constant(0) for each in products], total.width)
        return total.with_columns(found, count) if found else None
    return min(options, key=lambda each: cost_of(each.vector), default=None)


def _dots(packer: Packer, width: int, group: int) -> list[Dot]:
    """Those that add to a total come first, as they save an add."""
    fitting = (dot for dot in packer.registers.simd.dots if (dot.wide, dot.group) == (width, group))
    return sorted((dot for dot in fitting if packer.registers.has(dot.name)), key=lambda dot: not dot.accumulates)


def _ways(packer: Packer, rows: Rows, total: Total, group: int) -> Iterator[Total | None]:
    if any(addend.scale is not constant(1) for row in rows for addend in row):
        yield _scaled_once(packer, rows, total, group)
    elif found := list(_dotted(packer, rows, total, group)):
        yield from found
        return
    if group == 4:
        yield from (_through_halves(packer, dot, rows, total) for dot in _dots(packer, total.width, 2))


def _dotted(packer: Packer, rows: Rows, total: Total, group: int) -> Iterator[Total]:
    """By each instruction, with its best factors. A bias is not worth trying where some other needs none."""
    products, count = in_columns(packer, rows, total.width, group)
    best = {dot: next(factorings(dot, products, packer.registers), None) for dot in _dots(packer, total.width, group)}
    found = {dot: factors for dot, factors in best.items() if factors}
    for dot, (added, taken_off) in ({dot: own for dot, own in found.items() if not own.taken_off} or found).items():
        result = _with_dots(packer, dot, added, count, total)
        if result and taken_off and (rests := _constant_sums(packer, dot, taken_off, count)):
            result = result.with_constants([-rest for rest in rests])
        elif result and taken_off:
            result = _with_dots(packer, dot, taken_off, count, result, is_negative=True)
        yield from filter(None, [result])


def _with_dots(
    packer: Packer, dot: Dot, operands: Operands, count: int, total: Total, is_negative: bool = False
) -> Total | None:
    vectors = [packer.vector(lanes, dot.narrow) for lanes in operands[: len(dot.signs)]]
    return _accumulated(packer, dot, vectors, count, total, is_negative)


def _accumulated(
    packer: Packer, dot: Dot, vectors: list[Vector | None], count: int, total: Total, is_negative: bool = False
) -> Total | None:
    """A first column takes the instruction that starts from nothing, if there is one."""
    registers = packer.registers
    if not all(vectors):
        return None
    starters = [own for own in _dots(packer, dot.wide, dot.group) if own.signs == dot.signs and not own.accumulates]
    for operands in zip(*(columns_of(vector, count) for vector in filter(None, vectors))):
        so_far = total.side(is_negative)
        own = starters[0] if starters and dot.accumulates and not so_far else dot
        if own.accumulates:
            addends = so_far or (registers.constant(0),) * len(operands[0])
            total = total.replaced(
                tuple(registers.instruction(own.name, *args) for args in zip(*operands, addends)), is_negative
            )
        else:
            total = total.add(tuple(registers.instruction(own.name, *args) for args in zip(*operands)), is_negative)
    return total


def _constant_sums(packer: Packer, dot: Dot, operands: Operands, count: int) -> list[int] | None:
    """Of each lane, if its products add up to one."""
    lanes, pairs, found = packer.count(dot.wide), list(zip(*operands)), []
    for lane in range(len(pairs) // dot.group // count):
        register, place = divmod(lane, lanes)
        starts = (((register * count + column) * lanes + place) * dot.group for column in range(count))
        own = (pair for start in starts for pair in pairs[start : start + dot.group])
        polynomial = scalars.polynomial(scalars.linear((1, scalars.product(x, y)) for x, y in own if x and y))
        if polynomial.keys() - {()}:
            return None
        found.append(polynomial.get((), 0))
    return found


def _parts_of(row: list[Addend], starts: list[int], group: int, parts: int) -> Rows:
    """A run's addends, for each of the narrow lanes that they go to."""
    size = group // parts
    return [[each for start in starts for each in row[start + first :][:size]] for first in range(0, group, size)]


def _runs(rows: Rows, group: int, parts: int, width: int | None, sign: int = 1) -> Runs | None:
    """All rows have the same. Given a width, each sum times the sign fits that as a signed number."""

    def may_be_added(addends: list[Addend]) -> bool:
        bounds = [times((each.x.low, each.x.high), (each.y.low, each.y.high)) for each in addends]
        whole = times((sign, sign), (sum([low for low, _ in bounds]), sum([high for _, high in bounds])))
        return len({each.scale for each in addends}) <= 1 and (not width or fits(whole, width, True))

    def is_run(starts: list[int]) -> bool:
        return all(may_be_added(own) for row in rows for own in _parts_of(row, starts, group, parts))

    runs: Runs = []
    for start in range(0, max(map(len, rows)), group):
        if runs and is_run([*runs[-1], start]):
            runs[-1].append(start)
        elif is_run([start]):
            runs.append([start])
        else:
            return None
    return runs


def _unscaled(packer: Packer, rows: Rows, runs: Runs, group: int, parts: int, width: int) -> tuple[Total | None, Lanes]:
    """The sums of the runs, as columns whose lanes each have `parts` narrow ones; and their scales."""
    cut = [[own for run in runs for own in _parts_of(row, run, group, parts)] for row in rows]
    sums, narrow = in_columns(packer, cut, width, parts)[0], width // parts
    bare = [[each._replace(scale=constant(1)) for each in own or ()] for own in sums]
    has_dots = any(len(dot.signs) > 1 for dot in _dots(packer, narrow, group // parts))
    found = summed(packer, bare, Total(packer, narrow), group // parts, may_be_plain=parts > 1 and not has_dots)
    return found, tuple(own[0].scale if own else None for own in sums)


def _scaled_once(packer: Packer, rows: Rows, total: Total, group: int) -> Total | None:
    if not (_dots(packer, total.width, group) and (runs := _runs(rows, group, 1, None))):
        return None
    sums, scales = _unscaled(packer, rows, runs, group, 1, total.width)
    scaled = sums and each(packer, op_on("muli", integer(total.width)), sums.vector, packer.vector(scales, total.width))
    return total.with_columns(scaled, len(runs)) if scaled else None


def _through_halves(packer: Packer, dot: Dot, rows: Rows, total: Total) -> Total | None:
    """Pairs of bytes are summed in 16 bits for as long as those hold them. The dot product that widens them scales too.

    Two products of signed bytes reach 2**15, which fits only when it is negated.
    """
    scales = {addend.scale for row in rows for addend in row}
    can_scale = dot.signs == "ss" and signedness(scales, dot.narrow, True)
    if not (can_scale or (dot.signs == "s" and scales == {constant(1)})):
        return None
    for sign in (1, -1)[: len(dot.signs)]:
        if runs := _runs(rows, 4, 2, dot.narrow, sign):
            sums, own = _unscaled(packer, rows, runs, 4, 2, total.width)
            signed = tuple(scale and scalars.linear([(sign, scale)]) for scale in own)
            if not sums or not signedness(signed, dot.narrow, True):
                return None
            vectors = [(sums if sign > 0 else sums.negated).vector, packer.vector(signed, dot.narrow)]
            return _accumulated(packer, dot, vectors[: len(dot.signs)], len(runs), total)
    return None
