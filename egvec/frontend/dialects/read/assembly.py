"""Reads inline assembly: binds its operands to registers as its constraints say, and runs it as PTX.

Assembly that only computes is as pure as any arithmetic, even where it is `volatile`. ptxas never sees that word.
"""

import re

from egvec.frontend.dialects.constants import signed
from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.ptx.block import run
from egvec.frontend.dialects.ptx.registers import Contents
from egvec.frontend.dialects.ptx.syntax import parse
from egvec.ir.terms import Term

_REGISTER_BITS = {"b": 1, "c": 16, "h": 16, "r": 32, "f": 32, "l": 64, "d": 64, "v": 32}  # The last is AMD's.
_ESCAPE = re.compile(r"\\([\da-fA-F]{2}|\\)")
_DOLLAR = re.compile(r"\$(?:(\d+)|\{(\d+)\}|(\$)|)")


def read_assembly(op: Parsed) -> list[Term]:
    op.take("tail_call_kind"), op.take("has_side_effects")
    if {"nnan", "ninf", "nsz"} & set(op.take_flags()):  # The others do not reach into assembly.
        raise NotModelled("it has fast-math flags")
    constraints = op.take("constraints").strip('"').split(",")
    outputs = [each.lstrip("=&") for each in constraints if each.startswith("=")]
    inputs = constraints[len(outputs) :]
    if len(outputs) != len(op.results) or len(inputs) != len(op.operands):  # What is left over is a clobber.
        raise NotModelled
    results = [_register(letter, type.bits) for letter, type in zip(outputs, op.results)]
    registers = {f"${number}": contents for number, contents in enumerate(results)}
    spellings = list(registers)
    for number, (letter, (term, _)) in enumerate(zip(inputs, op.operands)):
        if letter in ("n", "i") and not op.operands[number].type.element.is_float and term.bits > 1:
            spellings.append(str(signed(op.constant(number), term.bits)))
            continue
        if f"${letter}" in spellings[: len(outputs)]:  # It is tied to that result.
            spellings.append(f"${letter}")
        else:
            spellings.append(f"${len(spellings)}")
            registers[spellings[-1]] = _register(letter, term.bits, is_writable=False)
        registers[spellings[-1]].term = term
    run(parse(_as_printed(op.take("asm_string")[1:-1], spellings)), registers)
    terms = [contents.term for contents in results if contents.term and contents.term.bits == contents.bits]
    # A mere copy is there to keep the compiler from looking through it.
    if len(terms) != len(results) or any(term in op.terms for term in terms):
        raise NotModelled
    return terms


def _register(letter: str, bits: int, is_writable: bool = True) -> Contents:
    if _REGISTER_BITS.get(letter) != bits:
        raise NotModelled
    return Contents(bits, None, is_writable)


def _as_printed(template: str, spellings: list[str]) -> str:
    """The text that LLVM hands to ptxas."""

    def replaced(found: re.Match[str]) -> str:
        number = found[1] or found[2]
        if not found[3] and (not number or len(number) > 3 or int(number) >= len(spellings)):
            raise NotModelled
        return found[3] or spellings[int(number)]

    text = _ESCAPE.sub(lambda found: "\\" if found[1] == "\\" else chr(int(found[1], 16)), template)
    return _DOLLAR.sub(replaced, text)
