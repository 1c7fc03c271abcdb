"""Integer ops in C++, on one lane. Its bits are the low ones of an unsigned number, whose other bits are zero."""

from collections.abc import Sequence

from egvec.ir.terms import Op
from egvec.ir.types import WORD, ones

_OPERATORS = {"addi": "+", "subi": "-", "muli": "*", "andi": "&", "ori": "|", "xori": "^", "shli": "<<"}
_OPERATORS |= {"shrui": ">>", "divui": "/", "remui": "%", "shrsi": ">>", "divsi": "/", "remsi": "%"}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_STAYS_IN_RANGE = ("andi", "ori", "xori", "shrui", "divui", "remui")


def unsigned(width: int) -> str:
    return "unsigned" if width <= WORD else "unsigned long long"


def literal(value: int, width: int) -> str:
    digits = str(value) if value < 10 or width <= 6 else f"0x{value:x}"
    return digits + ("u" if width <= WORD else "ull")


def masked(text: str, width: int) -> str:
    return text if width in (WORD, 2 * WORD) else f"({text}) & {literal(ones(width), max(width, 8))}"


def signed(text: str, width: int) -> str:
    type, spare = ("int", WORD - width) if width <= WORD else ("long long", 2 * WORD - width)
    return f"(({type})({text} << {spare}) >> {spare})" if spare else f"({type}){text}"


def integer_op(op: Op, operands: Sequence[str]) -> str | None:
    """The C++ expression for the op, or None if it has none here."""
    name, width, own = op.name, op.result.width, op.operands[-1].width
    as_signed = [signed(operand, own) for operand in operands]

    def wrapped(text: str) -> str:
        return masked(f"({unsigned(width)})({text})", width)

    a, b = operands[0], operands[-1]
    if name in ("shrsi", "divsi", "remsi"):
        return wrapped(f"{as_signed[0]} {_OPERATORS[name]} {b if name == 'shrsi' else as_signed[1]}")
    if name in _OPERATORS:
        return (
            f"{a} {_OPERATORS[name]} {b}" if name in _STAYS_IN_RANGE else masked(f"{a} {_OPERATORS[name]} {b}", width)
        )
    if name == "cmpi":
        left, right = as_signed if op.params[0][0] == "s" else operands
        return f"{left} {_RELATIONS[op.params[0][-2:]]} {right}"
    if name in ("minui", "maxui", "minsi", "maxsi"):
        left, right = as_signed if name[3] == "s" else operands
        return f"{left} {'<' if name[:3] == 'min' else '>'} {right} ? {a} : {b}"
    high = literal(ones(width), width)
    spellings = {
        "select": f"{a} ? {operands[1 % len(operands)]} : {b}",
        "extui": a,
        "extsi": wrapped(as_signed[0]),
        "trunci": wrapped(a),
        "absi": f"{as_signed[0]} < 0 ? {wrapped(f'0u - {a}')} : {a}",
        "usubsat": f"{a} > {b} ? {a} - {b} : 0u",
        "uaddsat": f"{a} > {high} - {b} ? {high} : {a} + {b}",
    }
    if width <= WORD:
        low, total = -(1 << width - 1), f"(long long){as_signed[0]} {'+' if name == 'saddsat' else '-'} {as_signed[-1]}"
        spellings["mulhu"] = wrapped(f"(unsigned long long){a} * {b} >> {width}")
        spellings["mulhs"] = wrapped(f"(long long){as_signed[0]} * {as_signed[-1]} >> {width}")
        spellings["saddsat"] = spellings["ssubsat"] = wrapped(
            f"{total} < {low}ll ? {low}ll : {total} > {~low} ? {~low} : {total}"
        )
    return spellings.get(name)
