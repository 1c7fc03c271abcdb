"""Readers for the `llvm` dialect. Most ops are read as their counterparts, and the rest as terms of those."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from egvec.frontend.dialects.llvm_names import COUNTERPARTS, POISON_SWITCHES, REDUCTIONS
from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.read.intrinsics import is_instruction
from egvec.frontend.dialects.read.lanewise import read_lanewise, read_uninterpreted
from egvec.frontend.dialects.read.lookups import LOOKUPS
from egvec.frontend.dialects.read.moves import read_move
from egvec.frontend.dialects.read.reductions import read_reduction
from egvec.ir.ops import op_on, regroup
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, const, lanewise, poison, splat, take
from egvec.ir.types import I1, I32, Element, integer

# Functions of their operands, lane by lane, whose values LLVM leaves to the target.
_MATH = ("fmuladd", "sqrt", "exp", "exp2", "log", "log2", "sin", "cos", "rint", "nearbyint")
_UNINTERPRETED = {f"llvm.intr.{name}" for name in _MATH}
_OVERLOADS = re.compile(r"(\.(v\d+)?(i|f|bf)\d+)+$")


def read_llvm(op: Parsed) -> Sequence[Term | None]:
    op.take("promises")  # Where they matter, other ops say what they mean.
    if op.name == "llvm.call_intrinsic" and not is_instruction(op.attributes["intrin"].strip('"')):
        _as_its_own_op(op)
    if op.name in _READERS:
        return _READERS[op.name](op)
    return read_lanewise(op)


def _as_its_own_op(call: Parsed) -> None:
    """Makes a call of `llvm.umin.v4i16` the op `llvm.intr.umin`."""
    name = _OVERLOADS.sub("", call.attributes["intrin"].strip('"')).replace("llvm.", "llvm.intr.", 1)
    if name in _READERS:
        if name in POISON_SWITCHES:
            call.attributes[POISON_SWITCHES[name]] = "true" if call.constant(1) else "false"
            call.operands = call.operands[:1]
        call.name = name
        call.take("intrin"), call.take("operandSegmentSizes"), call.take("op_bundle_sizes")


def _counterpart(op: Parsed) -> Sequence[Term | None]:
    switch = op.take(POISON_SWITCHES[op.name]) if op.name in POISON_SWITCHES else ""
    (result,) = read_lanewise(replace(op, name=COUNTERPARTS[op.name]))
    if switch != "true" or result is None:
        return [result]
    element = op.result.element
    worst = splat(1 << element.width - 1 if op.name == "llvm.intr.abs" else 0, element.width, op.result.lanes)
    return [_select(_compare("eq", element, op.terms[0], worst), poison(result.bits), result, element)]


def _compare(predicate: str, element: Element, a: Term, b: Term) -> Term:
    return lanewise(Op("cmpi", (element, element), I1, (predicate,)), a, b)


def _select(condition: Term, a: Term, b: Term, element: Element) -> Term:
    return lanewise(Op("select", (I1, element, element), element), condition, a, b)


def poison_outside(value: Value, intervals: Iterable[tuple[int, int]]) -> Term:
    """Poison, unless its bits are in one of the intervals. Each is without its end, and may wrap around."""
    (x, type), lanes = value, value.type.lanes
    bits, inside = integer(type.element.width), const(0, lanes)
    for low, high in intervals:
        distance = lanewise(op_on("subi", bits), x, splat(low, bits.width, lanes))
        is_in_this = _compare("ult", bits, distance, splat(high - low, bits.width, lanes))
        inside = lanewise(op_on("ori", I1), inside, is_in_this)
    return _select(inside, x, poison(x.bits), type.element)


def _within(op: Parsed) -> list[Term]:
    bounds = op.take_numbers("ranges")
    return [poison_outside(op.operands[0], zip(bounds[::2], bounds[1::2]))]


def _defined(op: Parsed) -> list[Term]:
    """Undefined behaviour where its operand is poison. In terms, that is a division."""
    (x,), bits = op.terms, integer(op.operands[0].type.element.width)
    return [lanewise(op_on("divui", I1), const(-1, op.result.lanes), _compare("eq", bits, x, x))]


def _reduction(op: Parsed) -> list[Term]:
    op.take("fastmathFlags")
    op.attributes["kind"] = f"#vector.kind<{REDUCTIONS[op.name]}>"
    return read_reduction(replace(op, name="vector.reduction"))


def _moved(op: Parsed, name: str, operands: list[Value], **attributes: str) -> list[Term]:
    return read_move(Parsed(name, attributes, operands, op.results, op.warp_size))


def _extract(op: Parsed) -> list[Term]:
    vector, (index, type) = op.operands
    if index.kind == "const":
        is_inside = index.data < vector.type.lanes
        return [take(vector.term, [index.data], op.result.bits) if is_inside else poison(op.result.bits)]
    element = type.element
    if element.width < I32.width:
        index = lanewise(Op("extui", (element,), I32), index)
    elif element.width > I32.width:  # What is out of range must stay so.
        clamped = lanewise(op_on("minui", element), index, const(vector.type.lanes, element.width))
        index = lanewise(Op("trunci", (element,), I32), clamped)
    operands, dynamic = [vector, Value(index, type._replace(element=I32))], {"static_position": str(-(1 << 63))}
    return LOOKUPS["vector.extract"](Parsed("vector.extract", dynamic, operands, op.results, op.warp_size))


def _insert(op: Parsed) -> list[Term]:
    vector, scalar, _ = op.operands
    if (lane := op.constant(2)) >= vector.type.lanes:
        return [poison(op.result.bits)]
    return _moved(op, "vector.insert", [scalar, vector], static_position=str(lane))


def _shuffle(op: Parsed) -> list[Term]:
    return _moved(op, "vector.shuffle", op.operands, mask=op.take("mask"))


def _reverse(op: Parsed) -> list[Term]:
    op.take("fastmathFlags")
    unit = 8 if op.name == "llvm.intr.bswap" else 1
    count = op.result.element.width // unit
    order = [lane * count + at for lane in range(op.result.lanes) for at in reversed(range(count))]
    return [regroup(take(op.terms[0], order, unit), op.result.element)]


def _funnel_shift(op: Parsed) -> list[Term]:
    op.take("fastmathFlags")
    element, (high, low, amount) = op.result.element, op.terms
    if element.width & element.width - 1 or element.width == 1:
        raise NotModelled("its width is no power of two")

    def apply(name: str, a: Term, b: Term | int) -> Term:
        return lanewise(op_on(name, element), a, splat(b, element.width, op.result.lanes) if isinstance(b, int) else b)

    # The other half moves in two steps, as a shift by the whole width would be poison.
    amount = apply("andi", amount, element.width - 1)
    rest = apply("xori", amount, element.width - 1)
    if op.name == "llvm.intr.fshl":
        return [apply("ori", apply("shli", high, amount), apply("shrui", apply("shrui", low, 1), rest))]
    return [apply("ori", apply("shli", apply("shli", high, 1), rest), apply("shrui", low, amount))]


# The ops in which a kernel of LLVM IR says what its promises mean.
_PROMISES = {"llvm.within": _within} | {f"llvm.{name}": _defined for name in ("defined", "assumed", "implied")}
_READERS: dict[str, Callable[[Parsed], Sequence[Term | None]]] = {
    **dict.fromkeys(COUNTERPARTS, _counterpart),
    **dict.fromkeys(REDUCTIONS, _reduction),
    **dict.fromkeys(_UNINTERPRETED, read_uninterpreted),
    **dict.fromkeys(("llvm.intr.bswap", "llvm.intr.bitreverse"), _reverse),
    **dict.fromkeys(("llvm.intr.fshl", "llvm.intr.fshr"), _funnel_shift),
    **_PROMISES,
    "llvm.extractelement": _extract,
    "llvm.insertelement": _insert,
    "llvm.shufflevector": _shuffle,
}
