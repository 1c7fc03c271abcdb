"""Tells, from the text of a function alone, which of its loops may gain on a CPU.

Most code of a build has none, and goes by with nothing heavy loaded. This only saves time: it may say yes in vain.
"""

import re
from collections.abc import Iterator

from egvec.frontend.llvm.module import NAME, locals_in
from egvec.graphs import cycles, reachable

_BLOCK = re.compile(rf"(?m)^[ \t]*({NAME}):[ \t]*(?:;.*)?\r?$")
_TARGET = re.compile(rf"label (%{NAME})")
_VALUE = re.compile(rf"(?m)^\s*(%{NAME}) = (?:tail )?(\w+)([^!\n]*)")
_BARRIER = re.compile(
    r"\bcall\b(?![^@\n]*@llvm\.)|\b(?:invoke|volatile|atomic\w*|cmpxchg|fence)\b|\b(?:load|store) ptr\b"
)
_NARROW = re.compile(r"\b(?:load|store) (?:i8|i16|half|bfloat)\b")
# What LLVM's vectorizers do less well with, where it is done to what was loaded.
_WORK = (
    "mul", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "getelementptr", "call", "sitofp", "uitofp", "fptosi",
    "fptoui",
)  # fmt: skip
# What makes a value that is carried depend on the one before by more than a sum.
_SERIAL = ("mul", "shl", "lshr", "ashr", "xor", "udiv", "urem", "getelementptr")


def promising_loops(function: str) -> set[str]:
    """The labels of their blocks."""
    parts = _BLOCK.split(function)
    blocks = {f"%{label}": text for label, text in zip(parts[1::2], parts[2::2])}
    successors = {label: _TARGET.findall(text) for label, text in blocks.items()}
    return {
        label for loop in _loops(set(blocks), successors) if _is_promising(loop, blocks, successors) for label in loop
    }


def _loops(labels: set[str], successors: dict[str, list[str]]) -> Iterator[set[str]]:
    """Those in a loop are the cycles that are left without its head."""
    for loop in cycles(sorted(labels), lambda label: [each for each in successors[label] if each in labels]):
        entered = {each for label in successors.keys() - loop for each in successors[label]} & loop
        yield loop
        yield from _loops(loop - (entered or loop), successors)


def _is_promising(loop: set[str], blocks: dict[str, str], successors: dict[str, list[str]]) -> bool:
    text = "".join(blocks[label] for label in loop)
    exits = [
        label
        for label in loop
        if any(each not in loop and "unreachable" not in blocks[each][:16] for each in successors[label])
    ]
    if len(exits) != 1 or _BARRIER.search(text) or " load " not in text:
        return False
    made = {name: (opcode, locals_in(rest)) for name, opcode, rest in _VALUE.findall(text)}
    users: dict[str, list[str]] = {name: [] for name in made}
    for name, (_, operands) in made.items():
        for operand in (each for each in operands if each in users):
            users[operand].append(name)
    data = reachable((name for name, (opcode, rest) in made.items() if opcode == "load"), users.__getitem__)
    carried = cycles(sorted(data), users.__getitem__)
    if data.intersection(re.findall(rf"br i1 (%{NAME})", blocks[exits[0]])) or any(
        made[name][0] in _SERIAL for own in carried for name in own
    ):
        return False
    opcodes = {made[name][0] for name in data if made[name][0] != "load"}
    if _NARROW.search(text):
        return not opcodes.isdisjoint(_WORK) or bool(carried)
    return not opcodes.isdisjoint(("lshr", "ashr")) and "and" in opcodes
