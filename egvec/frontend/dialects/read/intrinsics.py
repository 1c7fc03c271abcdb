"""Reads a call of an intrinsic as the machine instruction whose row spells it so."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from egvec.frontend.dialects.llvm_names import CHIP
from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.read.warp import across_threads
from egvec.ir.definition import Definition
from egvec.ir.intrinsic import Constant, Intrinsic, Parameter, VectorIntrinsic
from egvec.ir.ops import OPS, op_on
from egvec.ir.terms import Term, lanewise
from egvec.ir.types import I32, Type
from egvec.target.simd import on_registers

# The rows of each intrinsic, with the parameters that its name gives.
_SPELLED = defaultdict[str, list[tuple[Definition, Intrinsic, tuple[Any, ...]]]](list)
for _row in OPS.values():
    if _row.intrinsic and _row.intrinsic.kind == "call":
        for _, _params in _row.variants or [("", ())]:
            _SPELLED[_row.intrinsic.name.format(*_params)].append((_row, _row.intrinsic, _params))
    elif isinstance(_row.intrinsic, VectorIntrinsic):
        for _each in (_row.intrinsic, replace(_row.intrinsic, name=_row.intrinsic.also_read)):
            for _bits, _name in _each.names.items():
                _SPELLED[_name].append((_row, _each.at(_bits), ()))


def is_instruction(intrinsic: str) -> bool:
    return intrinsic in _SPELLED


def is_for_proofs(name: str) -> bool:
    return any(row.intrinsic and row.intrinsic.is_for_proofs for row, _, _ in _SPELLED.get(name, ()))


def varies_by_chip(name: str) -> bool:
    return any(intrinsic.varies for _, intrinsic, _ in _SPELLED.get(name, ()))


def read_instruction(op: Parsed, name: str) -> Term:
    chip = op.take(CHIP).strip('"')
    # LLVM adds the type to an overloaded name where it is left out.
    for row, intrinsic, params in _SPELLED.get(name) or _SPELLED.get(f"{name}.i32", []):
        if (chip in intrinsic.chips or not intrinsic.varies) and (term := _as_row(op, row, intrinsic, params)):
            return term
    raise NotModelled(name)


def _as_row(op: Parsed, row: Definition, intrinsic: Intrinsic, params: tuple[Any, ...]) -> Term | None:
    is_vector, result = isinstance(row.intrinsic, VectorIntrinsic), intrinsic.type_of(-1)
    has_result = [type.bits for type in op.results] == [result.bits] if is_vector else op.results == [result]
    if len(op.operands) != len(intrinsic.arguments) or not has_result:
        return None
    # An argument that is an int is the number of one of the row's operands.
    operands, parameters = dict[int, Term](), dict(enumerate(params))
    for position, (argument, given) in enumerate(zip(intrinsic.arguments, op.operands)):
        match argument:
            case int() if given.type.bits == intrinsic.type_of(argument).bits:
                operands[argument] = given.term
            case Parameter(number, element) if given.type == Type(element):
                parameters[number] = op.constant(position)
            case Constant(value) if op.constant(position) == value:
                pass
            case int() | Parameter() | Constant():
                return None
    params = tuple(parameters[number] for number in sorted(parameters))
    if row.variants and params not in dict(row.variants).values():
        return None
    if row.crosses_threads:
        return across_threads(op, row.name, operands[0], params)
    own = on_registers(row.name, result.bits) if is_vector else op_on(row.name, I32, *params)
    return lanewise(own, *(operands[number] for number in sorted(operands)))
