"""Runs straight-line PTX on terms."""

import re
from collections.abc import Iterable
from functools import cache

from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.ptx import floats, integers, video
from egvec.frontend.dialects.ptx.registers import Contents, Operands, Scopes
from egvec.frontend.dialects.ptx.syntax import Declaration, Instruction, Register, Statement
from egvec.ir.intrinsic import Ignored, Intrinsic
from egvec.ir.ops import OPS, op_on
from egvec.ir.terms import Op, Term, lanewise
from egvec.ir.types import I32, WORD

_TABLE = integers.TABLE | video.TABLE | floats.TABLE


def run(statements: Iterable[Statement], registers: dict[str, Contents]) -> None:
    """Updates those registers. The statements may touch no others but their own, which must end with their braces."""
    scopes = Scopes(registers)
    for statement in statements:
        is_nested = len(scopes.maps) > 1
        if isinstance(statement, Instruction):
            operands = Operands(statement, scopes)
            operands.write(_as_row(operands) or _by_table(operands))
        elif isinstance(statement, Declaration) and is_nested:
            scopes.update({name: Contents(statement.bits) for name in statement.names})
        elif statement == "{":
            scopes = scopes.new_child()
        elif statement == "}" and is_nested:
            scopes = scopes.parents
        else:
            raise NotModelled
    if len(scopes.maps) > 1:
        raise NotModelled


def _by_table(operands: Operands) -> Term:
    mnemonic = operands.instruction.mnemonic
    for pattern, meaning in _TABLE.items():
        if found := re.fullmatch(pattern, mnemonic):
            return meaning(operands, *found.groups(""))
    raise NotModelled(mnemonic)


def _as_row(operands: Operands) -> Term | None:
    """An instruction that egvec writes as assembly is read as the row that it was written from."""
    instruction = operands.instruction
    has_selector = any(isinstance(operand, Register) and operand.selector for operand in instruction.operands)
    if has_selector or instruction.mnemonic not in _rows():
        return None
    op, intrinsic = _rows()[instruction.mnemonic]
    given = dict(zip(intrinsic.arguments, operands.read(*[WORD] * len(intrinsic.arguments))))
    return lanewise(op, *(given[number] for number in range(len(op.operands))))


@cache
def _rows() -> dict[str, tuple[Op, Intrinsic]]:
    """By their mnemonics. One with a parameter or a constant among its operands is left to the table."""
    rows = {}
    for row in OPS.values():
        if (intrinsic := row.intrinsic) and intrinsic.kind == "assembly":
            mnemonic, _, rest = intrinsic.name.partition(" ")
            if "{}" not in rest and all(isinstance(each, int | Ignored) for each in intrinsic.arguments):
                for _, params in row.variants or [("", ())]:
                    rows[mnemonic.format(*params)] = op_on(row.name, I32, *params), intrinsic
    return rows
