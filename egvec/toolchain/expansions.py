"""Rewrites of single ops that give what MLIR 22's `arith-expand` and conversions to the LLVM dialect would.

Each builds at the current insertion point, and replaces its op.
"""

import re
from collections.abc import Callable
from itertools import product

from iree.compiler import ir

from egvec.frontend.mlir.tree import replace

INTEGER_EXTREMA = {"arith.maxsi": "sgt", "arith.minsi": "slt", "arith.maxui": "ugt", "arith.minui": "ult"}
FLOAT_EXTREMA = ["arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf"]
LLVM_EXTREMA = ["llvm.intr.maxnum", "llvm.intr.minnum"]
SCALINGS = ["arith.scaling_extf", "arith.scaling_truncf"]
CASTS = {"arith.extf": "llvm.fpext", "arith.truncf": "llvm.fptrunc"}
_MATH = "ceil copysign cos ctlz ctpop cttz exp exp2 floor fma log log2 log10 round roundeven sin sqrt trunc"
INTRINSICS = {"math.absi": "abs", "math.absf": "fabs", **{f"math.{name}": name for name in _MATH.split()}}
_PREDICATES = {"cmpi": {"eq": 0, "slt": 2, "sgt": 4, "ult": 6, "ugt": 8}, "cmpf": {"ugt": 9, "ult": 11, "uno": 14}}


def expand_integer_extremum(op: ir.Operation) -> None:
    """LLVM makes one op of it again, but may order the operands otherwise than if it had been one all along."""
    left, right = op.operands
    replace(op, _select(_compare("cmpi", INTEGER_EXTREMA[op.name], left, right), left, right).owner)


def expand_extremum(op: ir.Operation) -> None:
    """A comparison and a select, and another pair for a NaN, as the stock `arith-expand` makes."""
    left, right = op.operands
    chosen = _select(_compare("cmpf", "ugt" if "max" in op.name else "ult", left, right), left, right)
    tested = left if "num" in op.name else right
    replace(op, _select(_compare("cmpf", "uno", tested, tested), right, chosen).owner)


def expand_scaling(op: ir.Operation) -> None:
    """A product or a quotient with the scale's power of two."""
    (value, scale), result = op.operands, op.result.type
    if _element(scale.type) != "f8E8M0FNU":
        scale = _create("arith.truncf", _like(scale.type, "f8E8M0FNU"), scale)
    if op.name == "arith.scaling_extf":
        factor = _create("arith.extf", result, scale)
        scaled = _create("arith.mulf", result, _create("arith.extf", result, value), factor)
    else:
        quotient = _create("arith.divf", value.type, value, _create("arith.extf", value.type, scale))
        scaled = _create("arith.truncf", result, quotient)
    replace(op, scaled.owner)


def widen_scale(op: ir.Operation) -> None:
    """A chip's scaled conversion takes an f32. The lowering must still see a broadcast for what it is."""

    def widened(scale: ir.Value) -> ir.Value:
        type, made_by = _like(scale.type, "f32"), getattr(scale.owner, "name", "")
        if made_by not in ("vector.broadcast", "vector.shape_cast"):
            return _create("arith.extf", type, scale)
        if isinstance((source := scale.owner.operands[0]).type, ir.VectorType):
            return _create(made_by, type, widened(source))
        # The stock pass casts the vector and takes a lane of that, which LLVM compiles otherwise than a scalar's cast.
        first = {"static_position": ir.DenseI64ArrayAttr.get([0] * type.rank)}
        lane = ir.Operation.create("vector.extract", [type.element_type], [_create("arith.extf", type, scale)], first)
        return _create(made_by, type, lane.result)

    if _element(op.operands[1].type) == "f8E8M0FNU":
        op.operands[1] = widened(op.operands[1])


def expand_exponent(op: ir.Operation) -> None:
    """The stock `extf` of f8E8M0FNU takes 0x00 for zero, so it is shorter than IREE's."""
    source, result = op.operands[0], op.result.type
    if _element(source.type) != "f8E8M0FNU":
        return
    byte, word, single = (_like(result, element) for element in ("i8", "i32", "f32"))
    bits = _create("arith.bitcast", byte, source)
    moved = _create("arith.shli", word, _create("arith.extui", word, bits), _constant(word, 23))
    is_nan = _compare("cmpi", "eq", bits, _constant(byte, -1))
    value = _create("arith.bitcast", single, _select(is_nan, _constant(word, -1), moved))
    if result != single:
        value = _create("arith.extf" if _element(result) == "f64" else "arith.truncf", result, value)
    replace(op, value.owner)


def lower_cast(op: ir.Operation) -> None:
    elements = {_element(op.operands[0].type), _element(op.result.type)}
    if "bf16" in elements and elements <= {"bf16", "f32", "f64"} and "roundingmode" not in op.attributes:
        _replace_by_rows(op, lambda type, operands: _create(CASTS[op.name], type, *operands))


def lower_math(op: ir.Operation) -> None:
    intrinsic = INTRINSICS[op.name]
    flags = str(op.attributes["fastmath"]) if "fastmath" in op.attributes else "#arith.fastmath<none>"

    def call(type: ir.Type, operands: list[ir.Value]) -> ir.Value:
        if intrinsic in ("abs", "ctlz", "cttz"):  # No operand makes poison.
            operands.append(_constant(ir.Type.parse("i1"), 0))
        return _create(
            "llvm.call_intrinsic",
            type,
            *operands,
            intrin=f'"llvm.{intrinsic}"',
            fastmathFlags=flags.replace("#arith", "#llvm"),
            operandSegmentSizes=f"array<i32: {len(operands)}, 0>",
            op_bundle_sizes="array<i32>",
        )

    if re.fullmatch(r"b?f(16|32|64)|i\d+", _element(op.result.type)):
        _replace_by_rows(op, call)


def _replace_by_rows(op: ir.Operation, lowered: Callable[[ir.Type, list[ir.Value]], ir.Value]) -> None:
    """The LLVM dialect has only 1-D vectors."""
    type = op.result.type
    if not isinstance(type, ir.VectorType) or type.rank == 1:
        return replace(op, lowered(type, list(op.operands)).owner)
    whole = ir.Operation.create("ub.poison", [type]).result
    for index in product(*map(range, type.shape[:-1])):
        place = {"static_position": ir.DenseI64ArrayAttr.get(index)}
        rows = [ir.Operation.create("vector.extract", [_row(x.type)], [x], place).result for x in op.operands]
        whole = ir.Operation.create("vector.insert", [type], [lowered(_row(type), rows), whole], place).result
    replace(op, whole.owner)


def _element(type: ir.Type) -> str:
    return str(type.element_type if isinstance(type, ir.VectorType) else type)


def _row(type: ir.VectorType) -> ir.Type:
    return ir.VectorType.get(type.shape[-1:], type.element_type) if type.rank else type.element_type


def _create(name: str, type: ir.Type, *operands: ir.Value, **attributes: str) -> ir.Value:
    parsed = {key: ir.Attribute.parse(text) for key, text in attributes.items()}
    return ir.Operation.create(name, [type], operands, parsed).result


def _select(condition: ir.Value, then: ir.Value, otherwise: ir.Value) -> ir.Value:
    return _create("arith.select", then.type, condition, then, otherwise)


def _compare(name: str, predicate: str, left: ir.Value, right: ir.Value) -> ir.Value:
    number = _PREDICATES[name][predicate]
    return _create(f"arith.{name}", _like(left.type, "i1"), left, right, predicate=f"{number} : i64")


def _constant(type: ir.Type, number: int) -> ir.Value:
    literal = f"dense<{number}>" if isinstance(type, ir.VectorType) else number
    return _create("arith.constant", type, value=f"{literal} : {type}")


def _like(type: ir.Type, element: str) -> ir.Type:
    scalar = ir.Type.parse(element)
    return ir.VectorType.get(type.shape, scalar) if isinstance(type, ir.VectorType) else scalar
