"""The meanings of PTX's float arithmetic and conversions.

Only what LLVM IR can say again is here: no flushing, no clamp to 0..1, and no rounding but to the nearest.
"""

from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.ptx.registers import Operands, Table
from egvec.frontend.dialects.ptx.scalars import folded, resized, select
from egvec.ir.idioms import saturating_cast
from egvec.ir.numbers import from_reals
from egvec.ir.ops import op_on
from egvec.ir.terms import Op, Term, const, lanewise, splat
from egvec.ir.types import BF16, F16, F32, F64, I32, WORD, Element, integer
from egvec.target.backends.nvptx import INTEGER_ROUNDINGS

_ELEMENTS = {str(element): element for element in (F16, BF16, F32, F64)}
_FLOAT, _PACKED = "(b?f16|f32|f64)", "(b?f16(?:x2)?|f32|f64)"
_TEST = "((?:eq|ne|lt|le|gt|ge)u?|num|nan)"
_NAMES = {"neg": "negf", "abs": "absf", "min": "minnumf", "max": "maxnumf", "min.NaN": "minimumf"}
_NAMES |= {"max.NaN": "maximumf", "fma.rn": "fma"}


def _element(type: str) -> Element:
    return _ELEMENTS[type.removesuffix("x2")]


def _applied(operands: Operands, op: Op, type: str) -> Term:
    register = Element(op.operands[0].name, WORD) if type.endswith("x2") else op.operands[0]
    return lanewise(op, *operands.read(*[register] * len(op.operands)))


def _plain(operands: Operands, name: str, type: str) -> Term:
    return _applied(operands, op_on(_NAMES[name], _element(type)), type)


def _fusable(operands: Operands, name: str, rounding: str, type: str) -> Term:
    """ptxas may fuse a product with a sum, unless one of them states its rounding."""
    op = op_on(f"{name}f", _element(type))
    if rounding:
        return lanewise(op_on("fence", op.result), _applied(operands, op, type))
    return _applied(operands, op._replace(flags=("contract",)), type)


def _holds(operands: Operands, test: str, type: str) -> Term:
    predicate = {"num": "ord", "nan": "uno"}.get(test, f"{test[2:] or 'o'}{test[:2]}")
    return _applied(operands, op_on("cmpf", _element(type), predicate), type)


def _set(operands: Operands, test: str, result: str, type: str) -> Term:
    """Each lane is 1.0, or in an integer all ones, where the test holds."""
    holds = _holds(operands, test, type)
    if result[0] in "su":
        return resized(holds, int(result[1:]) // holds.bits, "s", holds.bits)
    if result != type:
        raise NotModelled
    element = _element(type)
    one = splat(int(from_reals(1.0, element)[0]), element.width, holds.bits)
    return select(holds, one, const(0, one.bits))


def _resized_float(operands: Operands, rounding: str, result: str, source: str) -> Term:
    new, old = _ELEMENTS[result], _ELEMENTS[source]
    if new.width == old.width or bool(rounding) != (new.width < old.width):
        raise NotModelled
    return lanewise(Op("truncf" if rounding else "extf", (old,), new), operands.read_low(old))


def _whole(operands: Operands, rounding: str, type: str) -> Term:
    return _applied(operands, op_on(INTEGER_ROUNDINGS[rounding], _ELEMENTS[type]), type)


def _from_integer(operands: Operands, result: str, sign: str, size: str) -> Term:
    source = integer(int(size))
    return lanewise(Op(f"{sign}itofp", (source,), _ELEMENTS[result]), operands.read_low(source))


def _to_integer(operands: Operands, rounding: str, sign: str, size: str, source: str) -> Term:
    """It saturates, with `.sat` or without."""
    element = _ELEMENTS[source]
    x = operands.read_low(element) if rounding == "rzi" else _whole(operands, rounding, source)
    result = integer(int(size))
    return operands.filling(saturating_cast(x, element, sign, result) or _wide_cast(x, element, sign, result), sign)


def _wide_cast(x: Term, element: Element, sign: str, result: Element) -> Term:
    """From an f64, or to 64 bits. There a NaN gives the top bit alone."""
    top = 1 << result.width - 1
    least, end = (-top, top) if sign == "s" else (0, 2 * top)

    def holds(predicate: str, bound: int) -> Term:
        return folded(op_on("cmpf", element, predicate), x, int(from_reals(float(bound), element)[0]))

    otherwise = select(holds("uno", 0), const(top, result.width), const(least, result.width))
    inside = select(holds("ogt", least), lanewise(Op(f"fpto{sign}i", (element,), result), x), otherwise)
    return select(holds("oge", end), const(end - 1, result.width), inside)


def _narrowed_pair(operands: Operands, type: str) -> Term:
    high, low = operands.read(F32, F32)
    return lanewise(op_on(f"ff2{type}"), low, high)


TABLE: Table = {
    rf"(add|sub|mul)(\.rn)?\.{_PACKED}": _fusable,
    rf"(neg|abs|fma\.rn|(?:min|max)(?:\.NaN)?)\.{_PACKED}": _plain,
    r"(div)(\.rn)\.(f32|f64)": _fusable,
    rf"setp\.{_TEST}\.{_FLOAT}": _holds,
    rf"set\.{_TEST}\.([su]16|[su]32|b?f16(?:x2)?|f32)\.{_PACKED}": _set,
    rf"cvt(\.rn)?\.{_FLOAT}\.{_FLOAT}": _resized_float,
    rf"cvt\.(r[nzmp]i)\.{_FLOAT}\.\2": _whole,
    rf"cvt\.rn\.{_FLOAT}\.([su])(8|16|32|64)": _from_integer,
    rf"cvt\.(r[nzmp]i)(?:\.sat)?\.([su])(8|16|32|64)\.{_FLOAT}": _to_integer,
    r"cvt\.rn\.(b?f16x2)\.f32": _narrowed_pair,
    r"cvt\.rn\.f16x2\.(e4m3x2|e5m2x2)": lambda operands, name: lanewise(op_on(name, I32), *operands.read(16)),
}
