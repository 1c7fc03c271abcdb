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
_VALUE = re.compile(rf"(?m)^\s*(%{NAME}) = (?:tail )?(?:call [^@\n]*@llvm\.(?=fm(?:a|uladd)\.))?(\w+)([^!\n]*)")
_ADDRESS = re.compile(rf"getelementptr [^\n!]*?, ptr (%{NAME}),([^\n!]*)")
_CONDITION = re.compile(rf"br i1 (%{NAME})")
_STORE = re.compile(rf"(?m)^\s*store [^\n!]*, ptr ([%@]?{NAME})")
_BARRIER = re.compile(
    r" call (?![^@\n]*@(?:llvm\.|ldexpf\())| (?:invoke|volatile|atomic\w*|cmpxchg|fence|store ptr) "
    r"|load ptr, ptr [^%]|= [su](?:div|rem) [^,\n]*, %"
)
_SIZE = re.compile(rf"(%{NAME}) = load (ptr|i32|i64), ptr (%{NAME})")  # Or a pointer.
_NARROW = re.compile(r"\b(?:load|store) (?:i8|i16|half|bfloat)\b")
_CHANNELS = 6  # Narrow accesses, from which on even a plain copy may gain. LLVM would part the channels first.
# What LLVM's vectorizers do less well with, where it is done to what was loaded.
_WORK = (
    "mul", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "getelementptr", "call", "sitofp", "uitofp", "fptosi",
    "fptoui", "fmuladd", "fma",
)  # fmt: skip
# What a total passes through from round to round. Any other chain keeps the rounds in turn.
_SUM = {"phi", "add", "sub", "fadd", "fsub", "fmuladd", "fma", "select", "zext", "sext", "trunc", "fpext", "fptrunc"}


def promising_loops(function: str) -> set[str]:
    """The labels of their blocks."""
    parts = _BLOCK.split(function)
    blocks = {"": parts[0]} | {f"%{label}": text for label, text in zip(parts[1::2], parts[2::2])}
    successors = {label: _TARGET.findall(text) for label, text in blocks.items()}
    found, loops = set[str](), list(_loops(set(blocks), successors))

    def exits_of(loop: set[str]) -> list[str]:
        ends = {each for label in loop for each in successors[label] if each not in loop}
        ends = {each for each in ends if "unreachable" not in blocks[each][:16]}
        return [label for label in loop if not ends.isdisjoint(successors[label])]

    for loop, heads in loops:
        exits = [exits_of(inner) for inner, _ in loops if inner <= loop]  # Its own are the first.
        if all(len(own) == 1 for own in exits):
            storing = {label for label in loop if _STORE.search(blocks[label])}
            texts = ("".join(blocks[label] for label in own) for own in (loop, heads, [own[0] for own in exits]))
            if _has_work(*texts) and not (storing and _may_avoid(storing, heads, exits[0][0], successors)):
                found |= loop
    return found


def _loops(labels: set[str], successors: dict[str, list[str]]) -> Iterator[tuple[set[str], set[str]]]:
    """Each with its heads. Those in a loop are the cycles that are left without these."""
    for loop in cycles(sorted(labels), lambda label: [each for each in successors[label] if each in labels]):
        heads = {each for label in successors.keys() - loop for each in successors[label]} & loop or loop
        yield loop, heads
        yield from _loops(loop - heads, successors)


def _may_avoid(blocks: set[str], heads: set[str], end: str, successors: dict[str, list[str]]) -> bool:
    return end in reachable(heads - blocks, lambda label: () if label == end else set(successors[label]) - blocks)


def _has_work(loop: str, head: str, exits: str) -> bool:
    """Whether it computes on narrow numbers, which decide neither its end nor an address outside a global table."""
    if _BARRIER.search(loop) or " load " not in loop:
        return False
    opcodes, users = dict[str, str](), defaultdict[str, list[str]](list)
    for name, opcode, rest in _VALUE.findall(loop):
        opcodes[name] = opcode
        for operand in locals_in(rest):
            users[operand].append(name)
    varying = reachable((name for name, opcode in opcodes.items() if opcode == "phi"), users.__getitem__)
    sizes, stored = _SIZE.findall(loop), _STORE.findall(loop)
    pointers = [name for name, type, _ in sizes if type == "ptr"]
    reloaded = {name for name, _, address in sizes if address not in varying and address not in stored}
    loads = (name for name, opcode in opcodes.items() if opcode == "load" and name not in reloaded)
    data = reachable(loads, users.__getitem__)
    chains = list(cycles(sorted(data), users.__getitem__))
    own = {name for name, opcode, _ in _VALUE.findall(head) if opcode == "phi"}
    carried = {opcodes[name] for chain in chains if not own.isdisjoint(chain) for name in chain}
    indices = (index for base, rest in _ADDRESS.findall(loop) if base not in data for index in locals_in(rest))
    if data.intersection([*_CONDITION.findall(exits), *stored, *indices, *pointers]) or carried - _SUM:
        return False
    done = {opcodes[name] for name in data}
    if narrow := _NARROW.findall(loop):
        is_left_scalar = pointers and done - {"load"}
        return bool(done.intersection(_WORK) or chains or is_left_scalar or len(narrow) >= _CHANNELS)
    return "and" in done and bool(done & {"lshr", "ashr"})
