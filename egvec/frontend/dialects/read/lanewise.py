"""Readers for the ops that work lane by lane: `arith`, `math`, their `spirv` counterparts, and intrinsics."""

import re
from collections.abc import Sequence

from egvec.frontend.dialects import names
from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.read.assembly import read_assembly
from egvec.frontend.dialects.read.intrinsics import read_instruction
from egvec.ir import floats
from egvec.ir.arith import FENCE_INTRINSIC, FIRST_RESULTS, FLOAT_PREDICATES, INTEGER_PREDICATES
from egvec.ir.idioms import saturating_cast
from egvec.ir.ops import OPS, op_on, regroup
from egvec.ir.terms import Op, Term, const, lanewise, take

_BY_MLIR = {row.mlir: row.name for row in OPS.values() if row.mlir and not row.crosses_threads}
_BY_SPIRV = {f"spirv.{row.spirv}": row.name for row in OPS.values() if row.spirv} | names.SPIRV_ALIASES
_SPIRV_COMPARISONS = {f"spirv.{name}": key for key, name in names.SPIRV_COMPARISONS.items()}


def _apply(op: Parsed, name: str, *params: object, flags: tuple[str, ...] = (), result: int = 0) -> Term:
    lanes = op.results[result].lanes
    elements = tuple(operand.type.element for operand in op.operands)
    typing = OPS[name].typing.partition(">")[0]
    if name != "other" and len(set(zip(typing, elements))) != len(set(typing)):
        raise NotModelled("its operands differ in type")
    # A scalar condition selects whole vectors.
    args = [t if v.type.lanes == lanes else take(t, [0] * lanes, t.bits) for v, t in zip(op.operands, op.terms)]
    return lanewise(Op(name, elements, op.results[result].element, params, flags), *args)


def read_uninterpreted(op: Parsed) -> list[Term]:
    if len(op.results) != 1 or not op.operands or {v.type.shape for v in op.operands} != {op.result.shape}:
        raise NotModelled
    flags, attributes = op.take_flags(), tuple(op.attributes.items())
    op.attributes.clear()
    return [_apply(op, "other", op.name, attributes, flags=flags)]


def _arith(op: Parsed, name: str) -> list[Term]:
    if name in FIRST_RESULTS:
        return [_apply(op, FIRST_RESULTS[name]), _apply(op, name, result=1)]
    params: list[str] = []
    if name in ("cmpi", "cmpf"):
        params = [(INTEGER_PREDICATES if name == "cmpi" else FLOAT_PREDICATES)[op.take_numbers("predicate")[0]]]
    elif "roundingmode" in op.attributes:
        if name not in ("truncf", "scaling_truncf", "convertf"):
            return read_uninterpreted(op)
        params = [floats.ROUNDINGS[op.take_numbers("roundingmode")[0]]]
    return [_apply(op, name, *params, flags=op.take_flags())]


def _spirv(op: Parsed) -> list[Term]:
    name, element = _BY_SPIRV.get(op.name), op.result.element
    if op.name in ("spirv.UConvert", "spirv.SConvert", "spirv.FConvert"):
        narrows = element.width < op.operands[0].type.element.width
        widening = {"U": "extui", "S": "extsi", "F": "extf"}[op.name[6]]
        name = ("truncf" if element.is_float else "trunci") if narrows else widening
    if name:
        return [_apply(op, name, flags=op.take_flags())]
    if op.name in _SPIRV_COMPARISONS:
        return [_apply(op, *_SPIRV_COMPARISONS[op.name])]
    if op.name in ("spirv.Not", "spirv.LogicalNot"):
        return [lanewise(op_on("xori", element), op.terms[0], const(-1, op.result.bits))]
    if op.name == "spirv.SNegate":
        return [lanewise(op_on("subi", element)._replace(flags=op.take_flags()), const(0, op.result.bits), op.terms[0])]
    if op.name.partition(".")[2] in names.SPIRV_UNINTERPRETED:
        return read_uninterpreted(op)
    raise NotModelled


def _call(op: Parsed) -> list[Term]:
    name = op.take("intrin").strip('"')
    op.take("operandSegmentSizes"), op.take("op_bundle_sizes")
    if {"nnan", "ninf", "nsz"} & set(op.take_flags()):  # The others change nothing in what is read here.
        raise NotModelled(name)
    if name.startswith(FENCE_INTRINSIC) and [operand.type for operand in op.operands] == op.results:
        return [_apply(op, "fence")]
    if saturating := re.fullmatch(r"llvm\.([su](?:add|sub))\.sat(\.\w+)?", name):
        if [operand.type for operand in op.operands] != 2 * op.results or op.result.element.is_float:
            raise NotModelled(name)
        return [_apply(op, f"{saturating[1]}sat")]
    if (cast := re.match(r"llvm\.fpto([su])i\.sat\b", name)) and len(op.operands) == 1:
        [(x, type)] = op.operands
        if type.shape == op.result.shape and (term := saturating_cast(x, type.element, cast[1], op.result.element)):
            return [term]
    return [read_instruction(op, name)]


def read_lanewise(op: Parsed) -> Sequence[Term | None]:
    dialect = op.name.partition(".")[0]
    if op.name in ("arith.bitcast", "vector.bitcast", "llvm.bitcast", "spirv.Bitcast"):
        return [regroup(op.terms[0], op.result.element)]
    if op.name == "vector.fma":
        return [_apply(op, "fma", "vector", flags=op.take_flags())]
    if op.name in _BY_MLIR:
        return _arith(op, _BY_MLIR[op.name])
    if dialect == "spirv":
        return _spirv(op)
    if op.name == "llvm.call_intrinsic":
        return _call(op)
    if op.name == "llvm.inline_asm":
        return read_assembly(op)
    if dialect in ("arith", "math") and op.name != "math.ipowi":  # That one can divide by zero.
        return read_uninterpreted(op)
    raise NotModelled
