"""A kernel's machine code: reading it from assembly, and finding its loops. Each back end says what its opcodes are."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

# The vector unit; shared memory, spills and exchanges; global memory; and what runs once a warp, or not at all.
Unit = Literal["vector", "local", "global", "other"]


class MachineInstruction(NamedTuple):
    opcode: str
    unit: Unit
    target: int | None = None  # The index of the instruction that it may branch to.
    falls_through: bool = True
    traffic: int = 0  # The bytes of global memory that it moves.
    on_stack: bool = False  # Whether it is a spill, a reload, or another access to the thread's stack.

    @property
    def is_counted(self) -> bool:
        """Whether it is among the instructions that egvec reports."""
        return self.unit in ("vector", "local")


def read(
    listing: str, label: str, branch: str, decode: Callable[[str], Iterable[MachineInstruction]]
) -> list[MachineInstruction]:
    """`label` and `branch` capture a label's name in a line, and `decode` gives a line's instructions."""
    code: list[MachineInstruction] = []
    labels, branches = {}, {}
    for line in listing.splitlines():
        if defined := re.match(label, line):
            labels[defined[1]] = len(code)
            continue
        code += decode(line)
        if taken := re.search(branch, line):
            branches[len(code) - 1] = taken[1]
    return [each._replace(target=labels.get(branches.get(i))) for i, each in enumerate(code)]


def loop_depths(code: Sequence[MachineInstruction]) -> list[int]:
    """How many loops each instruction is in."""
    depths = Counter(i for body in loops_in(code) for i in body)
    return [depths[i] for i in range(len(code))]


def loops_in(code: Sequence[MachineInstruction]) -> list[set[int]]:
    """The instructions of each natural loop. The order of the blocks does not say: compilers rotate them."""
    predecessors, latches = defaultdict(list), defaultdict(list)

    def successors(i: int) -> list[int]:
        following = (i + 1 if code[i].falls_through else None, code[i].target)
        return [j for j in following if j is not None and j < len(code)]

    # In a depth-first walk, an edge to an instruction on the current path closes a loop.
    path, seen = {0: successors(0)}, {0}
    while path:
        i = next(reversed(path))
        if not path[i]:
            path.popitem()
            continue
        j = path[i].pop()
        predecessors[j].append(i)
        if j in path:
            latches[j].append(i)
        elif j not in seen:
            seen.add(j)
            path[j] = successors(j)

    loops = []
    for header, pending in latches.items():
        body = {header}
        while pending:
            if (i := pending.pop()) not in body:
                body.add(i)
                pending += predecessors[i]
        loops.append(body)
    return loops


def widest_storing_loop(code: Sequence[MachineInstruction]) -> range:
    """The longest span from a label to a branch back to it that accesses global memory, as the harness's loop does."""
    spans = (range(each.target, i) for i, each in enumerate(code) if each.target is not None)
    return max((span for span in spans if any(code[i].unit == "global" for i in span)), key=len, default=range(0))
