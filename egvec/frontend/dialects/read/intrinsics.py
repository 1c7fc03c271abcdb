"""Reads a call of an intrinsic, or inline assembly, as the machine instruction whose row spells it so."""

import re
from typing import Any

from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.read.warp import across_threads
from egvec.ir.definition import Definition
from egvec.ir.intrinsic import Constant, Intrinsic, Parameter
from egvec.ir.ops import OPS, op_on
from egvec.ir.terms import Term, lanewise
from egvec.ir.types import I32, Type


def _normalized(text: str) -> str:
    """Assembly may be spaced otherwise, and have its numbers in hex."""
    return re.sub(r"\b0x[\da-fA-F]+", lambda number: str(int(number[0], 16)), re.sub(r",\s*", ", ", text))


# Each row, with the parameters that its name gives.
_SPELLED: dict[tuple[str, str], tuple[Definition, Intrinsic, tuple[Any, ...]]] = {
    (row.intrinsic.kind, _normalized(row.intrinsic.name.format(*params))): (row, row.intrinsic, params)
    for row in OPS.values()
    if row.intrinsic
    for _, params in row.variants or [("", ())]
}


def is_instruction(intrinsic: str) -> bool:
    return ("call", intrinsic) in _SPELLED


def read_instruction(op: Parsed, name: str) -> Term:
    is_assembly = op.name == "llvm.inline_asm"
    unknown = NotModelled("" if is_assembly else name)
    kind = "assembly" if is_assembly else "call"
    # LLVM adds the type to an overloaded name where it is left out.
    if not (found := _SPELLED.get((kind, _normalized(name))) or _SPELLED.get((kind, f"{name}.i32"))):
        raise unknown
    row, intrinsic, params = found
    if len(op.operands) != len(intrinsic.arguments) or op.results != [intrinsic.type_of(-1)]:
        raise unknown
    if is_assembly and op.take("constraints").strip('"') != intrinsic.constraints:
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
