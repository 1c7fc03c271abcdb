"""One lane as a whole number, with its range. It has no width: the packer chooses that.

    trunc((zext(q) >> 4) - 8 to i8)       is       the sum of -8 and a field of four bits, from -8 to 7

Extensions and truncations are gone where the range makes them idle. A float is the number that its bits make.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal, final

from egvec.analysis import truth
from egvec.analysis.extremes import Range, extremes, times
from egvec.ir.terms import Op
from egvec.ir.types import ones
from egvec.ir.wires import Wires, constant_wires, inverted, mask_of

Kind = Literal[
    "const", "field", "sum", "product", "wrap", "shift", "andi", "ori", "xori", "min", "max", "abs", "less", "equal",
    "select", "table", "op",
]  # fmt: skip
# A wire is twice the place of its bit, plus 1 if it is inverted. Input n starts at place (n + 1) * INPUT_BITS.
INPUT_BITS = 1 << 24
PER_BYTE = 16  # Wires.
_FEW_ADDENDS = 4
_EXACT = ("shift", "min", "max", "abs", "less", "equal")  # These need their operands whole.


@final
class Scalar:
    """Equal scalars are one object. Build them with the functions below."""

    __slots__ = ("args", "data", "high", "kind", "low", "place", "serial", "shape", "truth", "widest")

    kind: Kind
    # A constant's value; a field's wires and whether it is signed; a sum's factors and constant; a wrap's width and
    # whether it is signed; a shift's amount; a table's entries; or an op.
    data: Any
    args: tuple[Scalar, ...]
    low: int
    high: int
    shape: int  # The same for scalars that differ only in their constants and in where their fields lie.
    place: int  # The first wire that it reads.
    serial: int
    widest: int  # The bits that the ops under it need, where they cannot do with low bits alone.
    truth: truth.Table | None  # If it reads only a few bits.

    def fits(self, width: int, is_signed: bool) -> bool:
        return fits((self.low, self.high), width, is_signed)

    @property
    def width(self) -> int:
        """The fewest bits that hold it, with a sign if it needs one."""
        return max(~self.low, self.high).bit_length() + (self.low < 0)

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(map(repr, (self.data, *self.args)))})"


def fits(bounds: Range, width: int, is_signed: bool) -> bool:
    least = -(1 << width - 1) if is_signed else 0
    return least <= bounds[0] and bounds[1] <= least + ones(width)


_scalars: dict[tuple[Kind, Any, tuple[Scalar, ...]], Scalar] = {}
_shapes: dict[object, int] = {}
_serials = count()


@contextmanager
def arena() -> Iterator[None]:
    """Scalars live as long as this does."""
    try:
        yield
    finally:
        _scalars.clear()
        _shapes.clear()


def _made(kind: Kind, data: Any, args: tuple[Scalar, ...], bounds: Range | None = None) -> Scalar:
    if (known := _scalars.get((kind, data, args))) is not None:
        return known
    new = Scalar()
    new.kind, new.data, new.args, new.serial = kind, data, args, next(_serials)
    new.truth = (
        truth.of_wires(*data) if kind == "field" else truth.combined(values, (kind, data), [arg.truth for arg in args])
    )
    new.low, new.high = new.truth.values.bounds if new.truth else bounds or _bounds_of_sum(new)
    if new.low == new.high and kind != "const":
        new = constant(new.low)
    else:
        places = [wire for wire in data[0] if wire > 1] if kind == "field" else [arg.place for arg in args]
        own = [each.width for each in (data.operands if kind == "op" else args if kind in _EXACT else ())]
        new.place, new.widest = min(filter(None, places), default=0), max([0, *own, *(arg.widest for arg in args)])
        shapes = [arg.shape for arg in args]
        detail = data if kind == "op" else (len(data[0]), data[1]) if kind == "field" else None
        new.shape = _shapes.setdefault((kind, detail, *(sorted(shapes) if kind == "sum" else shapes)), len(_shapes))
    _scalars[kind, data, args] = new
    return new


_FUNCTIONS: dict[str, Callable[..., int]] = {
    "product": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "min": min,
    "max": max,
    "abs": abs,
    "less": lambda a, b: int(a < b),
    "equal": lambda a, b: int(a == b),
    "select": lambda condition, a, b: a if condition else b,
}


def values(node: tuple[Kind, Any], columns: truth.Columns) -> Sequence[int] | None:
    """The meaning of each kind."""
    kind, data = node
    match kind:
        case "const":
            return [data]
        case "op":
            return truth.of_op(data, columns)
        case "sum":
            return [data[1] + sum(map(operator.mul, data[0], row)) for row in zip(*columns)]
        case "wrap":
            half = data[1] << data[0] - 1
            return [(value + half & ones(data[0])) - half for value in columns[0]]
        case "shift":
            return [value >> data for value in columns[0]]
        case "table":
            return [data[value % len(data)] for value in columns[0]]
    return list(map(_FUNCTIONS[kind], *columns))


def order(x: Scalar) -> tuple[int, int, int]:
    """One that puts the operands of like scalars alike."""
    return x.shape, x.place, x.serial


def constant(value: int) -> Scalar:
    return _made("const", value, (), (value, value))


def field(wires: Wires, is_signed: bool = False) -> Scalar:
    """Bits of the inputs, and constant ones, as a number."""
    top = len(wires)
    while top > 1 and (wires[top - 1] == wires[top - 2] if is_signed else wires[top - 1] == 0):
        top -= 1
    wires, sign = wires[:top], 1 << top - 1
    if is_signed and wires[-1] < 2:
        return plus(field((*wires[:-1], 0)), -sign * wires[-1])
    if is_signed and wires[-1] & 1 and not all(wire & 1 for wire in wires):
        return plus(field((*wires[:-1], wires[-1] ^ 1)), -sign)
    if max(wires) < 2:
        return constant(mask_of(wires))
    if zeros := next(index for index, wire in enumerate(wires) if wire):
        return linear([(1 << zeros, field(wires[zeros:], is_signed))])
    if top > 1 and wires[-1] == wires[-2]:
        return _made("wrap", (top, False), (field(wires, True),), (0, ones(top)))
    least, most = mask_of(wire == 1 for wire in wires), mask_of(wires)
    return _made("field", (wires, is_signed), (), (least - sign, most - sign) if is_signed else (least, most))


def wiring(x: Scalar, width: int) -> Wires | None:
    """Its low bits, if each is a constant or a bit of an input."""
    if x.kind == "const":
        return constant_wires(x.data, width)
    if x.kind == "field":
        wires, is_signed = x.data
        return (*wires, *(wires[-1] * is_signed,) * (width - len(wires)))[:width]
    if x.kind == "wrap" and x.args[0].kind == "field" and not x.data[1]:
        return (*(wiring(x.args[0], x.data[0]) or ()), *(0,) * width)[:width]
    if x.kind == "sum" and len(x.args) == 1 and x.args[0].kind == "field":
        (factor,), rest = x.data
        if factor > 0 and factor.bit_count() == 1 and 0 <= rest < factor:
            zeros = factor.bit_length() - 1
            return (*constant_wires(rest, 64)[:zeros], *(wiring(x.args[0], width) or ()))[:width]
    return None


def addends(x: Scalar) -> tuple[list[tuple[int, Scalar]], int]:
    """Any scalar as a sum."""
    if x.kind == "sum":
        return list(zip(x.data[0], x.args)), x.data[1]
    return ([], x.data) if x.kind == "const" else ([(1, x)], 0)


def linear(terms: Iterable[tuple[int, Scalar]], rest: int = 0) -> Scalar:
    factors = defaultdict[Scalar, int](int)
    for factor, x in terms:
        if x.kind in ("sum", "const"):
            own, number = addends(x)
            rest += factor * number
            for inner, y in own:
                factors[y] += factor * inner
        else:
            factors[x] += factor
    args = sorted((x for x in factors if factors[x]), key=order)
    if not args:
        return constant(rest)
    if len(args) == 1 and factors[args[0]] == 1 and not rest:
        return args[0]
    return _made("sum", (tuple([factors[x] for x in args]), rest), tuple(args))


def plus(x: Scalar, number: int) -> Scalar:
    if number and x.kind == "table":
        return table([entry + number for entry in x.data], x.args[0])
    return linear([(1, x)], number) if number else x


def biased(x: Scalar, bias: int) -> Scalar:
    """As `plus`, but by flipping the top bit of a field where that is the same."""
    if x.kind == "field" and bias == (1 if x.data[1] else -1) << len(x.data[0]) - 1 and x.data[0][-1] > 1:
        wires, is_signed = x.data
        bounds = x.low + bias, x.high + bias
        return _made("field", ((*wires[:-1], wires[-1] ^ 1), not is_signed), (), bounds)
    return plus(x, bias)


def _bounds_of_sum(x: Scalar) -> Range:
    terms, rest = addends(x)
    each = [times((factor, factor), (y.low, y.high)) for factor, y in terms]
    low, high = rest + sum([own[0] for own in each]), rest + sum([own[1] for own in each])
    if 1 < len(terms) <= _FEW_ADDENDS and any(y.kind == "product" for _, y in terms):
        least, most = extremes(polynomial(x), lambda y: (y.low, y.high))
        return max(low, least), min(high, most)
    return low, high


def polynomial(x: Scalar) -> dict[tuple[Scalar, ...], int]:
    """Multiplied out, so that `255 - w` and `w` have their variable in common."""
    found = defaultdict[tuple[Scalar, ...], int](int)
    if x.kind == "product" and all(len(arg.args) <= _FEW_ADDENDS for arg in x.args):
        a, b = map(polynomial, x.args)
        for first, m in a.items():
            for second, n in b.items():
                found[tuple(sorted(first + second, key=order))] += m * n
    elif x.kind in ("sum", "const"):
        terms, found[()] = addends(x)
        for factor, y in terms:
            for monomial, own in polynomial(y).items():
                found[monomial] += factor * own
    elif x.kind == "field" and all(wire & 1 for wire in x.data[0]):
        return polynomial(linear([(-1, field(inverted(x.data[0]), x.data[1]))], x.low + x.high))
    elif x.kind == "field" and x.data[0][-1] & 1 and x.data[0][-1] > 1:
        wires, is_signed = x.data
        return polynomial(
            plus(field((*wires[:-1], wires[-1] ^ 1), not is_signed), (-1 if is_signed else 1) << len(wires) - 1)
        )
    else:
        found[x,] = 1
    return {monomial: factor for monomial, factor in found.items() if factor}


def product(a: Scalar, b: Scalar) -> Scalar:
    for x, y in ((a, b), (b, a)):
        terms, rest = addends(x)
        if not terms:
            return linear([(rest, y)])
        if len(terms) == 1 and terms[0][0] != 1 and not rest:
            return linear([(terms[0][0], product(terms[0][1], y))])
    return unopened(a, b)


def unopened(a: Scalar, b: Scalar) -> Scalar:
    """A product of just these factors."""
    low, high = times((a.low, a.high), (b.low, b.high))
    return _made("product", None, tuple(sorted((a, b), key=_constant_last)), (max(low, 0) if a is b else low, high))


def wrap(x: Scalar, width: int, is_signed: bool) -> Scalar:
    """Its low bits, as a number."""
    least = -(1 << width - 1) if is_signed else 0
    turns = x.low - least >> width << width
    if x.high - turns <= least + ones(width):
        return plus(x, -turns)
    if x.kind == "wrap" and x.data[0] >= width:
        return wrap(x.args[0], width, is_signed)
    if x.kind != "wrap" and (wires := wiring(x, width)):
        return field(wires, is_signed)
    return _made("wrap", (width, is_signed), (x,), (least, least + ones(width)))


def shift(x: Scalar, amount: int) -> Scalar:
    """To the right, rounding down."""
    if not amount:
        return x
    if x.kind == "shift":
        return shift(x.args[0], amount + x.data)
    if wires := wiring(x, max(x.width, amount) + 1):
        return field(wires[amount:], True)
    return shift_again(x, amount)


def shift_again(x: Scalar, amount: int) -> Scalar:
    """Not joined with a shift under it."""
    return _made("shift", amount, (x,), (x.low >> amount, x.high >> amount))


def bitwise(kind: Kind, a: Scalar, b: Scalar) -> Scalar:
    if kind != "andi" and not _may_be_set(a) & _may_be_set(b):
        return linear([(1, a), (1, b)])
    reach = ones(max(~a.low, a.high, ~b.low, b.high).bit_length())
    limits = [x.high for x in (a, b) if x.low >= 0]
    bounds = (0, min(limits)) if kind == "andi" and limits else (0 if len(limits) == 2 else ~reach, reach)
    return _made(kind, None, tuple(sorted((a, b), key=_constant_last)), bounds)


def _may_be_set(x: Scalar) -> int:
    """Those of its bits that are not sure to be 0."""
    terms, mask = addends(x)
    for factor, y in terms:
        own = -1 if min(factor, y.low) < 0 else ones((factor * y.high).bit_length()) & -(factor & -factor)
        mask = -1 if mask & own else mask | own
    return mask


def _constant_last(x: Scalar) -> tuple[int, ...]:
    return x.kind == "const", *order(x)


def extremum(kind: Kind, a: Scalar, b: Scalar) -> Scalar:
    choose = min if kind == "min" else max
    if a.high <= b.low or b.high <= a.low:
        return choose(a, b, key=lambda x: x.low + x.high)
    return _made(kind, None, tuple(sorted((a, b), key=_constant_last)), (choose(a.low, b.low), choose(a.high, b.high)))


def clamp(x: Scalar, low: int, high: int) -> Scalar:
    return extremum("min", extremum("max", x, constant(low)), constant(high))


def absolute(x: Scalar) -> Scalar:
    return x if x.low >= 0 else _made("abs", None, (x,), (0, max(-x.low, x.high)))


def less(a: Scalar, b: Scalar) -> Scalar:
    return _made("less", None, (a, b), (int(a.high < b.low), int(a.low < b.high)))


def equal(a: Scalar, b: Scalar) -> Scalar:
    return _made(
        "equal", None, tuple(sorted((a, b), key=_constant_last)), (0, int(a.low <= b.high and b.low <= a.high))
    )


def select(condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    if condition.kind == "const" or a is b:
        return a if condition.high else b
    if condition.kind == "sum" and condition.data == ((-1,), 1):
        return select(condition.args[0], b, a)
    if condition.kind == "field" and a.kind == b.kind == "const" and abs(a.data - b.data).bit_count() == 1:
        bit = condition if a.data > b.data else field(inverted(condition.data[0]))
        return linear([(abs(a.data - b.data), bit)], min(a.data, b.data))
    if condition.kind == "less" and {a, b} == set(condition.args):
        return extremum("min" if a is condition.args[0] else "max", a, b)
    return _made("select", None, (condition, a, b), (min(a.low, b.low), max(a.high, b.high)))


def table(entries: Sequence[int], index: Scalar) -> Scalar:
    """There is a power of two of entries. Only the low bits of the index count."""
    if index.low >= 0 and index.high < len(entries):
        entries = entries[: 1 << index.high.bit_length()]
    while len(entries) > 1 and entries[: len(entries) // 2] == entries[len(entries) // 2 :]:
        entries = entries[: len(entries) // 2]
    return _made("table", tuple(entries), (index,), (min(entries), max(entries)))


def applied(op: Op, *operands: Scalar, bounds: Range | None = None) -> Scalar:
    """Any other op, on the low bits of the operands."""
    return _made("op", op, operands, bounds or (0, ones(op.result.width)))
