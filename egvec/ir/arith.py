"""The portable ops, a row each."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import add, or_

from egvec.ir import floats
from egvec.ir.bits import Bits, pick
from egvec.ir.definition import Definition as Row
from egvec.ir.definition import Meaning
from egvec.ir.terms import Op
from egvec.ir.types import Element

# In the order of MLIR's enums.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = tuple("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split())  # noqa: SIM905
POISON_FLAGS = ("nsw", "nuw", "exact", "nneg", "disjoint", "samesign", "nnan", "ninf")


def _flagged(always: Meaning | None = None, **conditions: Meaning) -> Meaning:
    """Poison where `always` holds, or the condition of a flag that the op carries."""

    def poison(op: Op, *xs: Bits) -> Bits | None:
        found = [conditions[flag](*xs) for flag in op.flags if flag in conditions] + ([always(*xs)] if always else [])
        return reduce(or_, found) if found else None

    return poison


def _variants(predicates: tuple[str, ...]) -> tuple[tuple[str, tuple[str]], ...]:
    return tuple((predicate, (predicate,)) for predicate in predicates)


def _absolute(a: Bits) -> Bits:
    return a.sign.select(-a, a)


def _population(a: Bits) -> Bits:
    return reduce(add, (a.bit(index).resize(a.width) for index in range(a.width)))


def _zeros_from(a: Bits, order: Iterable[int]) -> Bits:
    """How many zeros come before the first one, with the bits in that order."""
    count = a.like(a.width)
    for zeros, index in reversed(list(enumerate(order))):
        count = a.bit(index).select(zeros, count)
    return count


def _quotient(a: Bits, b: Bits) -> Bits:
    size = _absolute(a) // _absolute(b)
    return (a.sign ^ b.sign).select(-size, size)


def _remainder(a: Bits, b: Bits) -> Bits:
    size = _absolute(a) % _absolute(b)
    return a.sign.select(-size, size)


def _rounded_away(a: Bits, b: Bits, negative: bool) -> Bits:
    """1 where the division is inexact and the quotient has that sign."""
    return (_remainder(a, b).ne(0) & (a.sign ^ b.sign).eq(negative)).resize(a.width)


def _high_product(a: Bits, b: Bits) -> Bits:
    if a.width <= 32:
        return (a.resize(2 * a.width) * b.resize(2 * a.width)).field(a.width, a.width)
    x, y, low = a.resize(64), b.resize(64), 0xFFFFFFFF
    first = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32)
    second = (x & low) * (y >> 32) + (first & low)
    high = (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32)
    return (high << (64 - a.width) | x * y >> a.width).resize(a.width)


def _signed_high_product(a: Bits, b: Bits) -> Bits:
    return _high_product(a, b) - a.sign.select(b, 0) - b.sign.select(a, 0)


def _compare(op: Op, a: Bits, b: Bits) -> Bits:
    predicate = op.params[0]
    if predicate in ("eq", "ne"):
        return a.eq(b) ^ (predicate == "ne")
    if predicate[1:] in ("gt", "le"):
        a, b = b, a
    return (a.slt(b) if predicate[0] == "s" else a.ult(b)) ^ (predicate[2] == "e")


def _truncation_poison(op: Op, a: Bits) -> Bits | None:
    kept = a.resize(op.result.width)
    return _flagged(nuw=lambda: kept.resize(a.width).ne(a), nsw=lambda: kept.sext(a.width).ne(a))(op)


def _flagged_floats(op: Op, values: Iterable[tuple[Bits, Element]]) -> Bits | None:
    """Whether any is a NaN under `nnan`, or infinite under `ninf`."""
    tests = [test for flag, test in (("nnan", floats.is_nan), ("ninf", floats.is_infinite)) if flag in op.flags]
    found = [test(x, element) for x, element in (values if tests else ()) if element.is_float for test in tests]
    return reduce(or_, found) if found else None


def _selects_poison(op: Op, c: Bits, a: Bits, b: Bits) -> Bits | None:
    """Its flags speak only of the operand that it chooses."""
    return _flagged_floats(op, [(c.select(a, b), op.result)]) if op.flags else None


def _by_zero(_: Op, a: Bits, b: Bits) -> Bits:
    return b.eq(0)


def _by_zero_or_overflow(_: Op, a: Bits, b: Bits) -> Bits:
    return b.eq(0) | (a.eq(1 << (a.width - 1)) & b.eq(-1))


def _oversized(a: Bits, b: Bits) -> Bits:
    return ~b.ult(a.width)


def _binary(name: str, spirv: str, value: Meaning, poison: Meaning | None = None, trap: Meaning | None = None) -> Row:
    return Row(name, "aa>a", lambda _, a, b: value(a, b), poison, trap, f"arith.{name}", spirv)


def _monoid(name: str, spirv: str, value: Meaning, poison: Meaning | None = None) -> Row:
    return Row(name, "aa>a", lambda _, a, b: value(a, b), poison, None, f"arith.{name}", spirv, True, True)


_SIGNS_DIFFER = _flagged(samesign=lambda a, b: (a ^ b).sign)
_ADD_WRAPS = _flagged(nuw=lambda a, b: (a + b).ult(a), nsw=lambda a, b: (~(a ^ b) & (a ^ (a + b))).sign)
_SUB_WRAPS = _flagged(nuw=lambda a, b: a.ult(b), nsw=lambda a, b: ((a ^ b) & (a ^ (a - b))).sign)
_MUL_WRAPS = _flagged(
    nuw=lambda a, b: _high_product(a, b).ne(0),
    nsw=lambda a, b: _signed_high_product(a, b).ne((a * b).ashr(a.width - 1)),
)
_SHIFT_WRAPS = _flagged(_oversized, nuw=lambda a, b: (a << b >> b).ne(a), nsw=lambda a, b: (a << b).ashr(b).ne(a))
_SHIFT_DROPS = _flagged(_oversized, exact=lambda a, b: (a >> b << b).ne(a))
_NEGATIVE = _flagged(nneg=lambda a: a.sign)

INTEGER = [
    _monoid("addi", "IAdd", lambda a, b: a + b, _ADD_WRAPS),
    _monoid("muli", "IMul", lambda a, b: a * b, _MUL_WRAPS),
    _monoid("andi", "BitwiseAnd", lambda a, b: a & b),
    _monoid("ori", "BitwiseOr", lambda a, b: a | b, _flagged(disjoint=lambda a, b: (a & b).ne(0))),
    _monoid("xori", "BitwiseXor", lambda a, b: a ^ b),
    _monoid("minui", "GL.UMin", lambda a, b: a.ult(b).select(a, b)),
    _monoid("maxui", "GL.UMax", lambda a, b: a.ult(b).select(b, a)),
    _monoid("minsi", "GL.SMin", lambda a, b: a.slt(b).select(a, b)),
    _monoid("maxsi", "GL.SMax", lambda a, b: a.slt(b).select(b, a)),
    _binary("subi", "ISub", lambda a, b: a - b, _SUB_WRAPS),
    _binary("shli", "ShiftLeftLogical", lambda a, b: a << b, _SHIFT_WRAPS),
    _binary("shrui", "ShiftRightLogical", lambda a, b: a >> b, _SHIFT_DROPS),
    _binary("shrsi", "ShiftRightArithmetic", lambda a, b: a.ashr(b), _SHIFT_DROPS),
    _binary("divui", "UDiv", lambda a, b: a // b, _flagged(exact=lambda a, b: (a % b).ne(0)), _by_zero),
    _binary("divsi", "SDiv", _quotient, _flagged(exact=lambda a, b: _remainder(a, b).ne(0)), _by_zero_or_overflow),
    _binary("remui", "UMod", lambda a, b: a % b, trap=_by_zero),
    _binary("remsi", "SRem", _remainder, trap=_by_zero_or_overflow),
    _binary("ceildivui", "", lambda a, b: a // b + (a % b).ne(0).resize(a.width), trap=_by_zero),
    _binary("ceildivsi", "", lambda a, b: _quotient(a, b) + _rounded_away(a, b, False), trap=_by_zero_or_overflow),
    _binary("floordivsi", "", lambda a, b: _quotient(a, b) - _rounded_away(a, b, True), trap=_by_zero_or_overflow),
    # These are the second results of their MLIR ops.
    Row("mulhu", "aa>a", lambda _, a, b: _high_product(a, b), mlir="arith.mului_extended", commutative=True),
    Row("mulhs", "aa>a", lambda _, a, b: _signed_high_product(a, b), mlir="arith.mulsi_extended", commutative=True),
    Row("carry", "aa>1", lambda _, a, b: (a + b).ult(a), mlir="arith.addui_extended", commutative=True),
    Row("borrow", "aa>1", lambda _, a, b: a.ult(b), mlir="arith.subui_extended"),
    Row("cmpi", "aa>1", _compare, _SIGNS_DIFFER, mlir="arith.cmpi", variants=_variants(INTEGER_PREDICATES)),
    Row("absi", "a>a", lambda _, a: _absolute(a), mlir="math.absi", spirv="GL.SAbs"),
    Row("ctpop", "a>a", lambda _, a: _population(a), mlir="math.ctpop"),
    Row("ctlz", "a>a", lambda _, a: _zeros_from(a, reversed(range(a.width))), mlir="math.ctlz"),
    Row("cttz", "a>a", lambda _, a: _zeros_from(a, range(a.width)), mlir="math.cttz"),
    Row("select", "1**>*", lambda _, c, a, b: c.select(a, b), _selects_poison, mlir="arith.select", spirv="Select"),
    Row("extui", "a>b", lambda op, a: a.resize(op.result.width), _NEGATIVE, mlir="arith.extui", spirv="UConvert"),
    Row("extsi", "a>b", lambda op, a: a.sext(op.result.width), mlir="arith.extsi", spirv="SConvert"),
    Row("trunci", "a>b", lambda op, a: a.resize(op.result.width), _truncation_poison, None, "arith.trunci", "SConvert"),
    # A bitcast keeps the bits, but a new lane is poison if any part of it was.
    Row("bitcast", "*>*", lambda _, a: a),
]
FIRST_RESULTS = {"mulhu": "muli", "mulhs": "muli", "carry": "addi", "borrow": "subi"}


def _float(name: str, typing: str, spirv: str, value: Meaning, dialect: str = "arith", commutes: bool = False) -> Row:
    def poison(op: Op, *xs: Bits) -> Bits | None:
        if not {"nnan", "ninf"} & set(op.flags):
            return None
        return _flagged_floats(op, zip((*xs, value(op, *xs)), (*op.operands, op.result)))

    associative = name in ("maximumf", "minimumf")
    return Row(name, typing, value, poison, None, f"{dialect}.{name}", spirv, commutes, associative)


def _arithmetic(name: str) -> Meaning:
    return lambda op, *xs: floats.arithmetic(name, op.result, *xs)


def _extremum(largest: bool, prefers_numbers: bool) -> Meaning:
    return lambda op, a, b: floats.extremum(largest, prefers_numbers, op.result, a, b)


def _integral(name: str, mode: floats.Rounding) -> Row:
    return _float(name, "A>A", "", lambda op, a: floats.integral(a, op.result, mode), "math")


def _negate(op: Op, a: Bits) -> Bits:
    return floats.with_sign(a, op.result, ~a.sign)


def _compare_floats(op: Op, a: Bits, b: Bits) -> Bits:
    return floats.compare(op.params[0], op.operands[0], a, b)


def _convert(op: Op, a: Bits) -> Bits:
    return floats.cast(a, op.operands[0], op.result, *op.params)


def _scaled_up(op: Op, a: Bits, scale: Bits) -> Bits:
    factor = floats.scale_factor(scale, op.operands[1], op.result)
    return floats.arithmetic("mul", op.result, floats.convert(a, op.operands[0], op.result), factor)


def _scaled_down(op: Op, a: Bits, scale: Bits) -> Bits:
    wide = op.operands[0]
    quotient = floats.arithmetic("div", wide, a, floats.scale_factor(scale, op.operands[1], wide))
    return floats.cast(quotient, wide, op.result, *op.params)


def _from_integer(name: str, spirv: str, signed: bool) -> Row:
    value = lambda op, a: floats.from_integer(a, signed, op.result)  # noqa: E731
    return Row(name, "a>B", value, _NEGATIVE, mlir=f"arith.{name}", spirv=spirv)


def _to_integer(name: str, spirv: str, signed: bool) -> Row:
    def both(op: Op, a: Bits) -> tuple[Bits, Bits]:
        return floats.to_integer(a, op.operands[0], signed, op.result.width)

    return Row(name, "A>b", lambda *x: both(*x)[0], lambda *x: ~both(*x)[1], mlir=f"arith.{name}", spirv=spirv)


FLOAT = [
    _float("addf", "AA>A", "FAdd", _arithmetic("add"), commutes=True),
    _float("subf", "AA>A", "FSub", lambda op, a, b: floats.arithmetic("add", op.result, a, _negate(op, b))),
    _float("mulf", "AA>A", "FMul", _arithmetic("mul"), commutes=True),
    _float("divf", "AA>A", "FDiv", _arithmetic("div")),
    _float("remf", "AA>A", "FRem", _arithmetic("rem")),
    # `vector.fma` has the parameter "vector": the two mean the same, but lower differently.
    _float("fma", "AAA>A", "GL.Fma", _arithmetic("fma"), "math"),
    _float("negf", "A>A", "FNegate", _negate),
    _float("absf", "A>A", "GL.FAbs", lambda op, a: floats.with_sign(a, op.result, a.constant(0, 1)), "math"),
    _float("copysign", "AA>A", "", lambda op, a, b: floats.with_sign(a, op.result, b.sign), "math"),
    _integral("floor", "downward"),
    _integral("ceil", "upward"),
    _integral("trunc", "toward_zero"),
    _integral("round", "to_nearest_away"),
    _integral("roundeven", "to_nearest_even"),
    _float("maximumf", "AA>A", "", _extremum(True, False), commutes=True),
    _float("minimumf", "AA>A", "", _extremum(False, False), commutes=True),
    _float("maxnumf", "AA>A", "", _extremum(True, True)),
    _float("minnumf", "AA>A", "", _extremum(False, True)),
    replace(_float("cmpf", "AA>1", "", _compare_floats), variants=_variants(FLOAT_PREDICATES)),
    _float("extf", "A>B", "FConvert", _convert),
    _float("truncf", "A>B", "FConvert", _convert),
    _float("convertf", "A>B", "", _convert),
    _float("scaling_extf", "AB>C", "", _scaled_up),
    _float("scaling_truncf", "AB>C", "", _scaled_down),
    _from_integer("uitofp", "ConvertUToF", False),
    _from_integer("sitofp", "ConvertSToF", True),
    _to_integer("fptoui", "ConvertFToU", False),
    _to_integer("fptosi", "ConvertFToS", True),
    # Any other pure lanewise op. Its parameters are its MLIR name and its attributes.
    _float("other", "A>B", "", lambda op, a, *rest: a.unspecified(repr(op._replace(flags=())), op.result.width, *rest)),
]
# The entry at an index. Its parameters are the entries, one for each value of the index.
TABLE = Row("table", "a>b", lambda op, a: pick(a, [a.constant(entry, op.result.width) for entry in op.params]))
# The identity, which a compiler does not look through when it regroups or fuses float arithmetic.
FENCE = Row("fence", "*>*", lambda _, a: a)
# Beside the names of ops, a target may forbid these two.
FENCE_INTRINSIC, NEW_EXTREMA = "llvm.arithmetic.fence", "a new arith.maximumf or arith.minimumf"
SIGN_OPS = ("negf", "absf", "copysign")
INDEX_CASTS = ("arith.index_cast", "arith.index_castui")
SHIFTS = ("shli", "shrui", "shrsi")
RING = ("addi", "subi", "muli")
BITWISE = ("andi", "ori", "xori")
