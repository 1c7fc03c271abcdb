"""The tactic for lanes that are each the same op: that op, on vectors of their operands."""

from collections.abc import Iterator
from functools import partial

from egvec.ir.ops import op_on
from egvec.ir.terms import Op
from egvec.ir.types import I1, integer, ones
from egvec.search.slp import scalars
from egvec.search.slp.packer import WIDTHS, Lanes, Packer, low_bits, mapped, operands, present, signedness
from egvec.search.slp.registers import Register, Vector
from egvec.search.slp.scalars import Scalar, addends
from egvec.search.slp.wiring import is_wiring


def kind_of(lanes: Lanes) -> str:
    """Nothing, unless all have the same."""
    kinds = {(lane.kind, lane.data if lane.kind == "op" else None) for lane in present(lanes)}
    return kinds.pop()[0] if len(kinds) == 1 else ""


def are_unlike(lanes: Lanes) -> bool:
    """Whether those that need computing need it in more than one way."""
    return len({lane.shape for lane in present(lanes) if not scalars.wiring(lane, 1)}) > 1


def each(packer: Packer, op: Op, *vectors: Vector | None, cost: float | None = None) -> Vector | None:
    if not all(vectors):
        return None
    return tuple(packer.registers.applied(op, *args, cost=cost) for args in zip(*filter(None, vectors), strict=True))


def lanewise(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    kind, element = kind_of(lanes), integer(width)

    def of(number: int, bits: int = -1) -> Vector | None:
        return packer.vector(operands(lanes, number), width, bits)

    if is_wiring(lanes):
        return
    if not kind and all(lane.truth and len(lane.truth.bits) == 1 for lane in present(lanes)):
        yield _by_one_bit(packer, lanes, width)
    if kind in ("andi", "ori", "xori"):
        yield each(packer, op_on(kind, element), of(0, wanted), of(1, wanted))
    elif kind in ("min", "max"):
        if (is_signed := signedness(operands(lanes, 0) + operands(lanes, 1), width)) is not None:
            yield each(packer, op_on(f"{kind}{'s' if is_signed else 'u'}i", element), of(0), of(1))
    elif kind == "abs":
        yield from _absolute(packer, operands(lanes, 0), width)
    elif kind == "wrap":
        yield _wrapped(packer, lanes, width, wanted)
    elif kind == "shift":
        yield _shifted(packer, lanes, width, wanted)
    elif kind == "select":
        conditions = condition(packer, operands(lanes, 0), width)
        yield conditions and each(packer, op_on("select", element), conditions, of(1, wanted), of(2, wanted))
    elif kind in ("less", "equal") or (kind == "op" and present(lanes)[0].data.result == I1):
        yield each(packer, Op("extui", (I1,), element), _compared(packer, lanes, width))
    elif kind == "op":
        yield _applied(packer, lanes, width)


def _by_one_bit(packer: Packer, lanes: Lanes, width: int) -> Vector | None:
    """LLVM spells the test of a top bit differently from those of the others."""
    tables = [lane and lane.truth for lane in lanes]
    tested = condition(packer, tuple(table and scalars.field(table.bits) for table in tables), width)
    arms = (packer.constants([table and table.values.entries[bit] for table in tables], width) for bit in (1, 0))
    return each(packer, op_on("select", integer(width)), tested, *arms)


def difference(x: Scalar) -> tuple[Scalar, Scalar] | None:
    """The two sides of a subtraction."""
    terms, rest = addends(x)
    if sorted(factor for factor, _ in terms) != [-1, 1]:
        return None
    (_, b), (_, a) = sorted(terms, key=lambda term: term[0])
    return (scalars.plus(a, rest), b) if rest > 0 else (a, scalars.plus(b, -rest))


def _absolute(packer: Packer, lanes: Lanes, width: int) -> Iterator[Vector | None]:
    element = integer(width)
    if signedness(lanes, width, True):
        yield each(packer, op_on("absi", element), packer.vector(lanes, width))
    pairs = [lane and difference(lane) for lane in lanes]
    if all(pair for pair, lane in zip(pairs, lanes) if lane):
        a, b = (tuple(pair and pair[side] for pair in pairs) for side in (0, 1))
        if (is_signed := signedness(a + b, width)) is not None:
            sides, sign = [packer.vector(own, width) for own in (a, b)], "s" if is_signed else "u"
            extrema = (each(packer, op_on(f"{name}{sign}i", element), *sides) for name in ("max", "min"))
            yield each(packer, op_on("subi", element), *extrema)


def _wrapped(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Vector | None:
    sizes, signs = zip(*(lane.data for lane in present(lanes)))
    found = packer.vector(
        operands(lanes, 0), width, (low_bits(wanted) if any(signs) else wanted) & ones(max(sizes)) or 1
    )
    if min(sizes) >= wanted.bit_length() or not found:
        return found
    if not any(signs):
        masks = packer.constants([lane and ones(lane.data[0]) for lane in lanes], width)
        return each(packer, op_on("andi", integer(width)), found, masks)
    if not all(signs) or len(set(sizes)) > 1:
        return None
    amounts = [width - sizes[0]] * packer.count(width)
    shifted = partial(packer.registers.shifted, width=width, amounts=amounts)
    return tuple(shifted("shrsi", x=shifted("shli", x=register)) for register in found)


def _shifted(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Vector | None:
    usual, most = present(lanes)[0].data, max(lane.data for lane in present(lanes))
    is_signed = False if wanted.bit_length() + most <= width else signedness(operands(lanes, 0), width)
    amounts = [lane.data if lane else usual for lane in lanes]
    if is_signed is None or (most >= width and not is_signed):
        return None
    needed = (wanted << most | is_signed << width - 1) if len(set(amounts)) == 1 else -1
    found = packer.vector(operands(lanes, 0), width, needed)
    by_register = packer.by_register([min(amount, width - 1) for amount in amounts], width)
    name = "shrsi" if is_signed else "shrui"
    return found and tuple(packer.registers.shifted(name, width, *own) for own in zip(found, by_register))


def condition(packer: Packer, lanes: Lanes, width: int) -> Vector | None:
    """A bit for each lane of that width, from scalars that are 0 or 1."""
    kind, known = kind_of(lanes), present(lanes)
    if found := _compared(packer, lanes, width):
        return found
    if kind in ("andi", "ori", "xori") and all(0 <= arg.low <= arg.high <= 1 for lane in known for arg in lane.args):
        return each(packer, op_on(kind, I1), *(condition(packer, operands(lanes, side), width) for side in (0, 1)))
    is_negation = kind == "sum" and all(lane.data == ((-1,), 1) for lane in known)
    if is_negation and (found := condition(packer, operands(lanes, 0), width)):
        return tuple(map(packer.registers.negated, found))
    if kind == "field":  # A bit is tested where it lies.
        lanes = mapped(lambda lane: scalars.linear([(1 << (lane.place >> 1) % 8, lane)]), lanes)
    zeros = packer.constants([0] * len(lanes), width)
    return each(packer, op_on("cmpi", integer(width), "ne"), packer.vector(lanes, width), zeros)


def _compared(packer: Packer, lanes: Lanes, width: int) -> Vector | None:
    kind, op = kind_of(lanes), present(lanes)[0].data
    if kind in ("less", "equal"):
        if (is_signed := signedness(operands(lanes, 0) + operands(lanes, 1), width, True)) is None:
            return None
        op = op_on("cmpi", integer(width), "eq" if kind == "equal" else "slt" if is_signed else "ult")
    elif kind != "op" or op.result != I1 or any(element.width != width for element in op.operands):
        return None
    return each(packer, op, *(packer.vector(operands(lanes, side), width) for side in range(len(op.operands))))


def _applied(packer: Packer, lanes: Lanes, width: int) -> Vector | None:
    """An op that changes the width has a part of a register on its narrow side."""
    op, registers = present(lanes)[0].data, packer.registers
    widths = [element.width for element in op.operands]
    if op.result.width != width or len(set(widths)) > 1 or widths[0] not in WIDTHS:
        return None
    count, columns = packer.count(max(width, widths[0])), list[list[Register]]()
    for side in range(len(widths)):
        if not (found := packer.vector(operands(lanes, side), widths[0])):
            return None
        size = count * widths[0] // 8
        columns.append(
            [registers.part(whole, start, size) for whole in found for start in range(0, registers.size, size)]
        )
    results = [registers.applied(op, *args) for args, _ in zip(zip(*columns), range(0, len(lanes), count))]
    ratio = packer.count(width) // count
    return tuple(registers.joined(results[first : first + ratio]) for first in range(0, len(results), ratio))
