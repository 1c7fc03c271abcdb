"""Tells, from the text of a function alone, which of its loops may gain on a CPU.

Most code of a build has none, and goes by with nothing heavy loaded. This only saves time: it may say yes in vain.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from egvec.frontend.llvm.module import NAME, locals_in
from egvec.graphs import cycles, reachable

_BLOCK = re.compile(rf"(?m)^[ \t]*({NAME}):[ \t]*(?:;.*)?\r?$")
_TARGET = re.compile(rf"label (%{NAME})")
_VALUE = re.compile(rf"(?m)^\s*(%{NAME}) = (?:tail )?(\w+)([^!\n]*)")
_CONDITION = re.compile(rf"br i1 (%{NAME})")
_STORE = re.compile(rf"(?m)^\s*store [^\n!]*, ptr ([%@]?{NAME})")
_BARRIER = re.compile(
    r"\bcall\b(?![^@\n]*@llvm\.)|\b(?:invoke|volatile|atomic\w*|cmpxchg|fence)\b|\b(?:load|store) ptr\b"
)
_NARROW = re.compile(r"\b(?:load|store) (?:i8|i16|half|bfloat)\b")
_CHANNELS = 6  # Narrow accesses, from which on even a plain copy may gain. LLVM would part the channels first.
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
    blocks = {"": parts[0]} | {f"%{label}": text for label, text in zip(parts[1::2], parts[2::2])}
    successors = {label: _TARGET.findall(text) for label, text in blocks.items()}
    found = set[str]()
    for loop, heads in _loops(set(blocks), successors):
        own = {label: blocks[label] for label in loop}
        ends = {each for label in loop for each in successors[label] if each not in loop}
        ends = {each for each in ends if "unreachable" not in blocks[each][:16]}
        exits = [label for label in loop if not ends.isdisjoint(successors[label])]
        if len(exits) == 1 and _has_work("".join(own.values()), own[exits[0]]):
            storing = {label for label in loop if _STORE.search(own[label])}
            found |= set() if storing and _may_avoid(storing, heads, exits[0], successors) else loop
    return found


def _loops(labels: set[str], successors: dict[str, list[str]]) -> Iterator[tuple[set[str], set[str]]]:
    """Each with its heads. Those in a loop are the cycles that are left without these."""
    for loop in cycles(sorted(labels), lambda label: [each for each in successors[label] if each in labels]):
        heads = {each for label in successors.keys() - loop for each in successors[label]} & loop or loop
        yield loop, heads
        yield from _loops(loop - heads, successors)


def _may_avoid(blocks: set[str], heads: set[str], end: str, successors: dict[str, list[str]]) -> bool:
    return end in reachable(heads - blocks, lambda label: () if label == end else set(successors[label]) - blocks)


def _has_work(loop: str, exit: str) -> bool:
    """Whether it computes on narrow numbers, and neither its end, its stores' addresses nor a chain depends on them."""
    if _BARRIER.search(loop) or " load " not in loop:
        return False
    opcodes, users = dict[str, str](), defaultdict[str, list[str]](list)
    for name, opcode, rest in _VALUE.findall(loop):
        opcodes[name] = opcode
        for operand in locals_in(rest):
            users[operand].append(name)
    data = reachable((name for name, opcode in opcodes.items() if opcode == "load"), users.__getitem__)
    carried = {opcodes[name] for cycle in cycles(sorted(data), users.__getitem__) for name in cycle}
    if data.intersection([*_CONDITION.findall(exit), *_STORE.findall(loop)]) or carried.intersection(_SERIAL):
        return False
    done = {opcodes[name] for name in data}
    if narrow := _NARROW.findall(loop):
        return bool(done.intersection(_WORK) or carried or len(narrow) >= _CHANNELS)
    return "and" in done and bool(done & {"lshr", "ashr"})
