"""One instruction of LLVM IR as the op of the `llvm` dialect that stands for it, and back.

add nuw i8 %a, 1      is      llvm.add (%a, 1) {overflowFlags = #llvm.overflow<nuw>}
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from egvec.flags import FAST_MATH
from egvec.frontend.dialects.llvm_names import (
    COUNTERPARTS,
    POISON_SWITCHES,
    UNIT_FLAGS,
    WRAP_BITS,
    flag_attributes,
    overload,
)
from egvec.frontend.dialects.parsed import numbers_in
from egvec.frontend.llvm.constants import PLAIN_TYPE, constant_lanes, plain_type, spelled_type
from egvec.frontend.llvm.module import Statement, split_list
from egvec.ir.arith import FENCE_INTRINSIC, FLOAT_PREDICATES, INTEGER_PREDICATES
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Name, Operation

_MOVES = ("bitcast", "extractelement", "insertelement", "shufflevector", "freeze")
_CASTS = ("zext", "sext", "trunc", "fpext", "fptrunc", "uitofp", "sitofp", "fptoui", "fptosi", "bitcast")
FLAGS = rf"((?:(?:{'|'.join((*FAST_MATH, 'fast', *WRAP_BITS, *UNIT_FLAGS))}) )*)"
_PREDICATES = {"icmp": INTEGER_PREDICATES, "fcmp": FLOAT_PREDICATES}
_LIMIT = r"(?:noundef|(?:range|nofpclass)\([^()]*\)) "
_PROMISING_METADATA = ("range", "noundef", "nofpclass")
_PLAIN = re.compile(rf"\w+ {FLAGS}(.*)")
_PURE_CALL = re.compile(
    rf"(?:tail )?call {FLAGS}(?:{_LIMIT})*{PLAIN_TYPE} "
    r'(?:@(llvm\.[\w.]+)|asm (?:sideeffect )?("[^"]*"), ("[^"\\]*"))\((.*)\)(?: #\d+)?'
)
_TYPED = re.compile(rf"({PLAIN_TYPE}) (.*)")

Typed = tuple[str, str]  # An operand's type and value, as they are written.


class AsOp(NamedTuple):
    name: str
    operands: list[Typed]
    attributes: dict[str, str]


def as_op(statement: Statement) -> AsOp | None:
    """None unless the instruction only computes with numbers, and has nothing that the op could not say."""
    opcode, name, attributes = statement.opcode, f"llvm.{statement.opcode}", dict[str, str]()
    if not plain_type(statement.type):
        return None
    if opcode == "call" and (call := _PURE_CALL.fullmatch(statement.code)):
        flags, typed = call[1], _typed(split_list(re.sub(_LIMIT, "", call[5])))
        if typed is None or any(" " in value and not value.startswith(("<", "splat ")) for _, value in typed):
            return None  # An argument has another attribute.
        name = "llvm.call_intrinsic" if call[2] else "llvm.inline_asm"
        attributes = {"intrin": f'"{call[2]}"'} if call[2] else {"asm_string": call[3], "constraints": call[4]}
        if call[3] and statement.code[: call.start(3)].endswith(" sideeffect "):
            attributes["has_side_effects"] = "unit"
    elif (name in COUNTERPARTS or opcode in _MOVES) and (found := _PLAIN.fullmatch(statement.code)):
        flags, rest = found[1], found[2].removesuffix(f" to {statement.type}")
        if opcode in _PREDICATES:
            predicate, _, rest = rest.partition(" ")
            attributes["predicate"] = str(_PREDICATES[opcode].index(predicate))
        if (typed := _typed(split_list(rest))) is None:
            return None
        if opcode == "shufflevector":
            if (lanes := _mask_of(*typed.pop())) is None:
                return None
            attributes["mask"] = shuffle_mask(lanes)
    else:
        return None
    return AsOp(name, typed, attributes | flag_attributes(flags.split()) if flags else attributes)


def arguments_of(call: Statement) -> list[str]:
    """Of one that `as_op` reads, with their attributes."""
    found = _PURE_CALL.fullmatch(call.code)
    return split_list(found[5]) if found else []


def without_promises(statement: Statement) -> Statement:
    """Without the ranges and `noundef`s that its op leaves out."""
    code = re.sub(rf'"[^"]*"|({_LIMIT})', lambda found: "" if found[1] else found[0], statement.code)
    kept = {kind: node for kind, node in statement.attachments.items() if kind not in _PROMISING_METADATA}
    if (code, kept) == (statement.code, statement.attachments):
        return statement
    metadata = "".join(f", !{kind} {node}" for kind, node in kept.items())
    return replace(statement, source=f"  {statement.name} = {code}{metadata}\n")


def _typed(items: list[str]) -> list[Typed] | None:
    """An operand that has no type has that of the one before."""
    typed = list[Typed]()
    for item in items:
        if found := _TYPED.fullmatch(item):
            typed.append((found[1], found[2]))
        elif typed and len(items) == 2 and not item.startswith(("ptr ", "metadata ")):
            typed.append((typed[0][0], item))
        else:
            return None
    return typed if all(plain_type(type) for type, _ in typed) else None


def _mask_of(type: str, text: str) -> list[int | None] | None:
    plain = plain_type(type)
    assert plain
    text = text.replace("undef", "poison")  # In a mask they mean the same.
    return [None] * plain.lanes if text == "poison" else constant_lanes(text, plain)


def shuffle_mask(lanes: Iterable[int | None]) -> str:
    return f"array<i32: {', '.join(str(-1 if lane is None else lane) for lane in lanes)}>"


def as_instruction(op: Operation, spelled: Callable[[Name], str]) -> tuple[str, str]:
    """What follows the `=`, and the declaration that it needs, if any."""
    opcode, result = op.name.removeprefix("llvm."), spelled_type(type_of(op.results[0]))
    types = [spelled_type(type_of(name)) for name in op.operands]
    typed = [f"{type} {spelled(name)}" for type, name in zip(types, op.operands)]
    flags = "".join(f"{flag} " for flag in _flags_of(op))
    if opcode == "inline_asm":
        assembly = "sideeffect " * ("has_side_effects" in op.attributes) + op.attributes["asm_string"]
        return f"call {result} asm {assembly}, {op.attributes['constraints']}({', '.join(typed)})", ""
    if opcode.startswith(("intr.", "call_intrinsic")):
        if op.name in POISON_SWITCHES:
            types, typed = [*types, "i1"], [*typed, f"i1 {op.attributes[POISON_SWITCHES[op.name]]}"]
        callee = f"{result} @{_intrinsic(op)}"
        return f"call {flags}{callee}({', '.join(typed)})", f"declare {callee}({', '.join(types)})"
    if opcode in _CASTS:
        return f"{opcode} {flags}{typed[0]} to {result}", ""
    if opcode in _PREDICATES:
        flags += _PREDICATES[opcode][numbers_in(op.attributes["predicate"])[0]] + " "
    if opcode == "shufflevector":
        lanes = [f"i32 {lane if lane >= 0 else 'poison'}" for lane in numbers_in(op.attributes["mask"])]
        typed.append(f"<{len(lanes)} x i32> <{', '.join(lanes)}>")
    elif len(typed) == 2 and opcode != "extractelement":
        typed[1] = spelled(op.operands[1])
    return f"{opcode} {flags}{', '.join(typed)}", ""


def _flags_of(op: Operation) -> list[str]:
    listed = (op.attributes.get(key, "").partition("<")[2] for key in ("overflowFlags", "fastmathFlags"))
    return [*re.findall(r"\w+", " ".join(listed)), *(flag for flag, key in UNIT_FLAGS.items() if key in op.attributes)]


def _intrinsic(op: Operation) -> str:
    """Its name, with the type at which it is overloaded."""
    if op.name == "llvm.call_intrinsic" and op.title != FENCE_INTRINSIC:
        return op.title
    return f"{op.title.replace('llvm.intr.', 'llvm.')}.{overload(type_of(op.operands[0]))}"
