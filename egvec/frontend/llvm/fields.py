"""Assembly with several results. Each `extractvalue` of it is read as assembly of its own, with that one result.

    %both = call { i16, i16 } asm "mov.b32 {$0, $1}, $2;", "=h,=h,r"(i32 %x)
    %high = extractvalue { i16, i16 } %both, 1

is  %high = call i16 asm "{ .reg .b16 result$$0; mov.b32 {result$$0, $0}, $1; }", "=h,r"(i32 %x)
"""

import re
from collections import defaultdict
from typing import NamedTuple

from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.read.assembly import read_assembly
from egvec.frontend.llvm import promises
from egvec.frontend.llvm.constants import plain_type
from egvec.frontend.llvm.instructions import AsOp, as_op
from egvec.frontend.llvm.module import Function, Module, Statement, locals_in, split_list
from egvec.ir.program import Value
from egvec.ir.terms import variable

_CALL = re.compile(r'(?:tail )?call \{ ([^{}]*) \} asm (?:sideeffect )?"([^"]*)", "([^"]*)"(\([^"]*\))( #\d+)?')
_OTHER = "result$$"  # With its number, the register of a result that is not wanted.


class Field(NamedTuple):
    call: int  # Its position.
    op: AsOp


def fields_in(function: Function, module: Module) -> dict[int, Field]:
    """By the position of each `extractvalue`. Only of assembly that is modelled whole, and so can be run again."""
    body = function.body
    calls = {
        at: found for at, each in enumerate(body) if each.opcode == "call" and (found := _CALL.fullmatch(each.code))
    }
    users, fields = defaultdict[str, list[int]](list), dict[int, Field]()
    for position, statement in enumerate(body if calls else ()):
        for name in locals_in(statement.code) if statement.opcode else ():
            users[name].append(position)
    for position, found in calls.items():
        own = users[body[position].name]
        if all(body[at].opcode == "extractvalue" for at in own) and not _promises(body[position], found, module):
            ops = _for_each_result(found)
            fields |= {at: Field(position, ops[int(body[at].code.rpartition(",")[2])]) for at in own if ops}
    return fields


def _promises(call: Statement, found: re.Match[str], module: Module) -> bool:
    """Whether it makes any that its ops could not keep."""
    attributes = module.with_attributes(found[5] or "").replace("convergent", "")
    in_text = promises.ALWAYS_TRUE.sub("", attributes).strip() or promises.LIMITS.search(found[4])
    return bool(in_text or promises.in_metadata(call, module))


def _for_each_result(call: re.Match[str]) -> list[AsOp]:
    types, constraints, ops = split_list(call[1]), call[3].split(","), []
    results = [plain for type in types if (plain := plain_type(type))]
    if len(results) != len(types) or _OTHER in call[2] or any(map(str.isdigit, constraints)):
        return []
    others = [f".reg .{'pred' if x.bits == 1 else f'b{x.bits}'} {_OTHER}{n};" for n, x in enumerate(results)]
    for wanted, (type, constraint) in enumerate(zip(types, constraints)):
        text = " ".join(["{", *others, _renumbered(call[2], wanted, len(types)), "\\0A}"])
        code = f'call {type} asm "{text}", "{",".join([constraint, *constraints[len(types) :]])}"{call[4]}'
        if not (op := as_op(Statement(code, 0, "call", type=type))) or not _is_modelled(op, type):
            return []
        ops.append(op)
    return ops if len(ops) == len(types) else []


def _renumbered(template: str, wanted: int, results: int) -> str:
    def spelled(found: re.Match[str]) -> str:
        if (number := int(found[1] or found[2] or -1)) < 0:
            return found[0]
        return "$0" if number == wanted else f"{_OTHER}{number}" if number < results else f"${number - results + 1}"

    return re.sub(r"\$(?:\$|(\d{1,3})|\{(\d{1,3})\})", spelled, template)


def _is_modelled(op: AsOp, result: str) -> bool:
    *operands, type = filter(None, map(plain_type, [*(own for own, _ in op.operands), result]))
    values = [Value(variable(number, each.bits), each) for number, each in enumerate(operands)]
    try:
        read_assembly(Parsed(op.name, dict(op.attributes), values, [type], 1))
    except NotModelled:
        return False
    return True
