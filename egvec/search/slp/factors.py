"""Makes the factors of products fit a dot product, whose operands each have a sign and whose sums may saturate."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.analysis.extremes import times
from egvec.ir.ops import op_on
from egvec.search.slp import scalars
from egvec.search.slp.addends import Addend
from egvec.search.slp.lanewise import difference
from egvec.search.slp.packer import Lanes, bounds_of, mapped, present
from egvec.search.slp.registers import Registers
from egvec.search.slp.scalars import Scalar, addends, constant, fits
from egvec.target.simd import Dot

Operands = tuple[Lanes, Lanes]


class Factors(NamedTuple):
    """The operands of a dot product, and those of one that is to be taken off."""

    added: Operands
    taken_off: Operands | None = None


def factorings(dot: Dot, products: Sequence[Addend | None], registers: Registers) -> Iterator[Factors]:
    """The cheapest first. None of them saturates."""
    zero = constant(0)
    xs, ys = tuple(each and each.x for each in products), tuple(each.y if each else zero for each in products)
    if dot.of_distances or len(dot.signs) == 1:
        if all(each.y is constant(1) for each in products if each):
            yield from _unmultiplied(dot, xs)
        return
    ways = [*_as_they_are(dot, xs, ys), *_with_a_bias(dot, xs, ys)]
    for way in (*ways, *(_by_signs(dot, xs, ys, registers) if dot.saturates else ())):
        if not any(_may_saturate(dot, *operands) for operands in way if operands):
            yield way


def _hold(lanes: Lanes, dot: Dot, operand: int, bias: int = 0) -> bool:
    low, high = bounds_of(lanes)
    return fits((low + bias, high + bias), dot.narrow, dot.signs[operand] == "s")


def _unmultiplied(dot: Dot, xs: Lanes) -> Iterator[Factors]:
    """A number is its distance from zero."""
    zero, firsts, seconds = constant(0), list[Scalar](), list[Scalar]()
    for x in xs:
        sides = difference(x.args[0]) if x and x.kind == "abs" and dot.of_distances else None
        first, second = sides or (x or zero, zero)
        firsts.append(first)
        seconds.append(second)
    if _hold((*firsts, *seconds), dot, 0):
        yield Factors((tuple(firsts), tuple(seconds)))


def _as_they_are(dot: Dot, xs: Lanes, ys: Lanes) -> Iterator[Factors]:
    for first, second in ((xs, ys), (ys, xs)):
        if _hold(first, dot, 0) and _hold(second, dot, 1):
            yield Factors((first, second))


def _with_a_bias(dot: Dot, xs: Lanes, ys: Lanes) -> Iterator[Factors]:
    """`x * y` is `(x + b) * y - b * y`. The best bias is one that `x` has taken off itself.

    Next best is a bias on `y` where `x` is shared, as are the weights of a blend: what is taken off may be constant.
    """
    half = 1 << dot.narrow - 1
    is_weighted = bounds_of(xs)[0] >= 0 and len(set(xs)) <= len(xs) // 2
    for biased, other in ((ys, xs), (xs, ys)) if is_weighted else ((xs, ys), (ys, xs)):
        if all(lane.kind == "const" for lane in present(biased)):
            continue
        for side in (side for side in (0, 1) if _hold(other, dot, 1 - side)):
            tried = (-addends(present(biased)[0])[1], -bounds_of(biased)[0], half, -half)
            if bias := next((b for b in tried if _hold(biased, dot, side, b) and _hold((constant(b),), dot, side)), 0):
                moved = tuple(x and scalars.biased(lane, bias) if x and lane else lane for x, lane in zip(xs, biased))
                biases = tuple(constant(bias if x else 0) for x in xs)
                yield Factors((other, moved), (other, biases)) if side else Factors((moved, other), (biases, other))


def _by_signs(dot: Dot, xs: Lanes, ys: Lanes, registers: Registers) -> Iterator[Factors]:
    """For two signed factors. The sign of `y` goes over to an `x` that is never the least number.

    Any other `x` is its low bits less its top bit.
    """
    (low, high), top = bounds_of(xs), 1 << dot.narrow - 1
    if not (low < 0 and _hold(xs, dot, 1) and _hold(ys, dot, 1)):
        return
    if low > -top and registers.has(name := registers.simd.sign):
        reach = max(-low, high)
        signed = (x and y and scalars.applied(op_on(name), x, y, bounds=(-reach, reach)) for x, y in zip(xs, ys))
        yield Factors((mapped(scalars.absolute, ys), tuple(signed)))
    lows = mapped(lambda x: scalars.wrap(x, dot.narrow - 1, False), xs)
    tops = mapped(lambda x: scalars.linear([(top, scalars.wrap(scalars.shift(x, dot.narrow - 1), 1, False))]), xs)
    yield Factors((lows, ys), (tops, ys))


def _may_saturate(dot: Dot, first: Lanes, second: Lanes) -> bool:
    for start in range(0, len(first), dot.group) if dot.saturates else ():
        pairs = [(x, y) for x, y in zip(first[start : start + dot.group], second[start : start + dot.group]) if x and y]
        each = [times((x.low, x.high), (y.low, y.high)) for x, y in pairs]
        if fits((sum([low for low, _ in each]), sum([high for _, high in each])), dot.wide, True):
            continue
        if not scalars.linear((1, scalars.product(*pair)) for pair in pairs).fits(dot.wide, True):
            return True
    return False
