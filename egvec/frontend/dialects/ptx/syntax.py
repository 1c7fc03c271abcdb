"""Parses a run of PTX statements. Labels, addresses and any directive but `.reg` are not modelled.

{ .reg .b16 h<2>; mov.b32 {h0, h1}, x; @!p add.u16 h0, h1, 0x10; }
"""

import re
from typing import Literal, NamedTuple

from egvec.frontend.dialects.parsed import NotModelled

NAME = r"(?:[A-Za-z][\w$]*|[_$%][\w$]+)"
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_STATEMENT = re.compile(r"\s*(?:([{}])|([^;]*);)")
_DECLARATION = re.compile(r"\.reg\s*\.(?:pred|(?:[bsuf]|bf)(8|16|32|64)(x2)?)\s+(.*)", re.DOTALL)
_DECLARED = re.compile(rf"({NAME})\s*(?:<(\d{{1,3}})>)?")
_INSTRUCTION = re.compile(rf"(?:@(!?)({NAME})\s+)?([a-z][\w.]*)\s*(.*)", re.DOTALL)
_BETWEEN_OPERANDS = re.compile(r",(?![^{]*\})")
_REGISTER = re.compile(rf"(!?)({NAME}|_)(?:\.([bh]\d+))?")
_INTEGER = re.compile(r"(-?)(?:0[xX]([\da-fA-F]{1,16})|0[bB]([01]{1,64})|(0[0-7]{0,22})|([1-9]\d{0,19}))U?")
_FLOAT = re.compile(r"0(?:[fF]([\da-fA-F]{8})|[dD]([\da-fA-F]{16}))")


class Register(NamedTuple):
    name: str  # "_" discards a result.
    selector: str = ""  # Of a video instruction, as in "b3210".
    is_negated: bool = False


class Immediate(NamedTuple):
    value: int
    float_bits: int = 0  # The size of a float, which is given by its bits.


class Vector(NamedTuple):
    parts: tuple[Register | Immediate, ...]  # The lowest first.


Operand = Register | Immediate | Vector


class Instruction(NamedTuple):
    mnemonic: str  # With its modifiers.
    operands: tuple[Operand, ...]
    guard: Register | None = None


class Declaration(NamedTuple):
    names: tuple[str, ...]
    bits: int


Statement = Instruction | Declaration | Literal["{", "}"]


def parse(text: str) -> list[Statement]:
    text, at, statements = _COMMENT.sub(" ", text).rstrip(), 0, list[Statement]()
    while at < len(text):
        found = _expected(_STATEMENT.match(text, at))
        if found[1]:
            statements.append("{" if found[1] == "{" else "}")
        elif code := found[2].strip():
            statements.append(_declaration(code) if code.startswith(".") else _instruction(code))
        at = found.end()
    return statements


def _expected(found: re.Match[str] | None) -> re.Match[str]:
    if not found:
        raise NotModelled
    return found


def _declaration(code: str) -> Declaration:
    width, is_pair, items = _expected(_DECLARATION.fullmatch(code)).groups()
    names = list[str]()
    for item in items.split(","):
        name, count = _expected(_DECLARED.fullmatch(item.strip())).groups()
        names += [f"{name}{number}" for number in range(int(count))] if count else [name]
    return Declaration(tuple(names), int(width or 1) * (2 if is_pair else 1))


def _instruction(code: str) -> Instruction:
    negation, guard, mnemonic, rest = _expected(_INSTRUCTION.fullmatch(code)).groups()
    operands = tuple(_operand(item.strip()) for item in _BETWEEN_OPERANDS.split(rest))
    return Instruction(mnemonic, operands, Register(guard, "", bool(negation)) if guard else None)


def _operand(text: str) -> Operand:
    if text.startswith("{") and text.endswith("}"):
        return Vector(tuple(_scalar(part.strip()) for part in text[1:-1].split(",")))
    return _scalar(text)


def _scalar(text: str) -> Register | Immediate:
    if found := _FLOAT.fullmatch(text):
        digits = found[1] or found[2]
        return Immediate(int(digits, 16), 4 * len(digits))
    if found := _INTEGER.fullmatch(text):
        [size] = (int(digits, base) for digits, base in zip(found.groups()[1:], (16, 2, 8, 10)) if digits)
        return Immediate(-size if found[1] else size)
    negation, name, selector = _expected(_REGISTER.fullmatch(text)).groups("")
    return Register(name, selector, bool(negation))
