"""The tactics for products: whole ones, and their high halves."""

from collections.abc import Iterator

from egvec.ir.ops import op_on
from egvec.ir.types import integer, ones
from egvec.search.slp import scalars
from egvec.search.slp.lanewise import each, kind_of
from egvec.search.slp.packer import Lanes, Packer, low_bits, mapped, operands, present, signedness
from egvec.search.slp.registers import Register, Vector
from egvec.search.slp.scalars import Scalar, addends, constant

_FEW_STEPS = 3


def multiplied(packer: Packer, a: Lanes, b: Lanes, width: int, wanted: int) -> Vector | None:
    op, half, registers = op_on("muli", integer(width)), width // 2, packer.registers
    is_signed = signedness(a + b, half, True) if width == 64 else None
    if is_signed is None:
        return each(packer, op, *(packer.vector(own, width, low_bits(wanted)) for own in (a, b)))

    def extended(x: Register) -> Register:
        """The back end makes this a part of the product."""
        if not is_signed:
            return registers.applied(op_on("andi", op.result), x, registers.splat(ones(half), width), cost=0)
        for name in ("shli", "shrsi"):
            x = registers.applied(op_on(name, op.result), x, registers.splat(half, width), cost=0)
        return x

    if registers.simd.low_products:
        halves = (packer.vector(own, width, ones(half)) for own in (a, b))
        factors = [vector and tuple(map(extended, vector)) for vector in halves]
    else:
        factors = [packer.vector(own, width) for own in (a, b)]
    return each(packer, op, *factors, cost=registers.price_of(op_on("muli", integer(16))))


def products(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    if kind_of(lanes) != "product":
        return
    yield multiplied(packer, operands(lanes, 0), operands(lanes, 1), width, wanted)
    choices = [lane and _as_choice(lane) for lane in lanes]
    if all(choice for choice, lane in zip(choices, lanes) if lane):
        yield packer.at_width(choices, width, wanted)


def _as_choice(product: Scalar) -> Scalar | None:
    """Where a factor is a function of one bit, such as a sign."""
    for factor, other in (product.args, product.args[::-1]):
        if factor.truth and len(factor.truth.bits) == 1:
            otherwise, then = (scalars.linear([(entry, other)]) for entry in factor.truth.values.entries)
            return scalars.select(scalars.field(factor.truth.bits), then, otherwise)
    return None


def high_products(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    """A shift of what does not fit the lanes. What is left of it once the low half is gone may well fit."""
    if kind_of(lanes) != "shift" or signedness(operands(lanes, 0), width) is not None:
        return
    steps = [lane and _as_steps(lane) for lane in lanes]
    if all(own for own, lane in zip(steps, lanes) if lane):
        yield packer.at_width(steps, width, wanted)
    if min(lane.data for lane in present(lanes)) > width:
        yield packer.at_width(mapped(lambda lane: _high_half_first(lane, width), lanes), width, wanted)
        return
    folded = [lane and _as_shifted_sum(lane) for lane in lanes]
    if not packer.registers.simd.high_products and all(own for own, lane in zip(folded, lanes) if lane):
        yield packer.at_width(folded, width, wanted)
    pairs = [lane and _factors(lane, width) for lane in lanes]
    if all(pair for pair, lane in zip(pairs, lanes) if lane):
        a, b = (tuple(pair and pair[side] for pair in pairs) for side in (0, 1))
        is_signed = signedness(a + b, width)
        name = "" if is_signed is None else packer.registers.simd.high_products.get((width, is_signed), "")
        if packer.registers.has(name):
            yield each(packer, op_on(name), packer.vector(a, width), packer.vector(b, width))


def _as_steps(lane: Scalar) -> Scalar | None:
    """`3 * x >> 8` of a byte is `(x > 85) + (x > 170)`."""
    terms, rest = addends(lane.args[0])
    if len(terms) != 1 or terms[0][0] < 1 or lane.high - lane.low > _FEW_STEPS:
        return None
    [(factor, x)] = terms
    limits = (((level << lane.data) - rest - 1) // factor for level in range(lane.low + 1, lane.high + 1))
    return scalars.linear(((1, scalars.less(constant(limit), x)) for limit in limits), lane.low)


def _as_shifted_sum(lane: Scalar) -> Scalar | None:
    """`257 * x >> 16` is `(x + (x >> 8)) >> 8`, for a chip with no high product."""
    terms, rest = addends(lane.args[0])
    if len(terms) != 1 or rest:
        return None
    [(factor, x)] = terms
    if factor == 1 and x.kind == "product" and x.args[1].kind == "const":
        factor, x = x.args[1].data, x.args[0]
    zeros = (factor - 1).bit_length() - 1
    if not (0 < zeros < lane.data and factor - 1 == 1 << zeros):
        return None
    return scalars.shift(scalars.linear([(1, x), (1, scalars.shift(x, zeros))]), lane.data - zeros)


def _high_half_first(lane: Scalar, width: int) -> Scalar:
    carried = addends(lane.args[0])[1] >> width
    high = scalars.shift(scalars.plus(lane.args[0], -carried << width), width)
    return scalars.shift_again(scalars.plus(high, carried), lane.data - width)


def _factors(lane: Scalar, width: int) -> tuple[Scalar, Scalar] | None:
    """Those of whose product it is the high half. A constant can be scaled up to make it so."""
    terms, rest = addends(lane.args[0])
    if len(terms) != 1 or rest or lane.data > width:
        return None
    [(factor, x)] = terms
    a, b = x.args if x.kind == "product" and factor == 1 else (x, constant(factor))
    return a, scalars.linear([(1 << width - lane.data, b)])
