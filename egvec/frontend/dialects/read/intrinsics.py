"""Reads a call of an intrinsic as the machine instruction whose row spells it so."""

from typing import Any

from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.read.warp import across_threads
from egvec.ir.definition import Definition
from egvec.ir.intrinsic import Constant, Intrinsic, Parameter
from egvec.ir.ops import OPS, op_on
from egvec.ir.terms import Term, lanewise
from egvec.ir.types import I32, Type

# Each row, with the parameters that its name gives.
_SPELLED: dict[str, tuple[Definition, Intrinsic, tuple[Any, ...]]] = {
    row.intrinsic.name.format(*params): (row, row.intrinsic, params)
    for row in OPS.values()
    if row.intrinsic and row.intrinsic.kind == "call"
    for _, params in row.variants or [("", ())]
}


def is_instruction(intrinsic: str) -> bool:
    return intrinsic in _SPELLED


def read_instruction(op: Parsed, name: str) -> Term:
    unknown = NotModelled(name)
    # LLVM adds the type to an overloaded name where it is left out.
    if not (found := _SPELLED.get(name) or _SPELLED.get(f"{name}.i32")):
        raise unknown
    row, intrinsic, params = found
    if len(op.operands) != len(intrinsic.arguments) or op.results != [intrinsic.type_of(-1)]:
        raise unknown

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
                raise unknown
    params = tuple(parameters[number] for number in sorted(parameters))
    if row.variants and params not in dict(row.variants).values():
        raise unknown
    if row.crosses_threads:
        return across_threads(op, row.name, operands[0], params)
    return lanewise(op_on(row.name, I32, *params), *(operands[number] for number in sorted(operands)))
