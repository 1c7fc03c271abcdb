"""Loops, both structured ones and cycles of branches: what they hold, and what they carry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from egvec.graphs import postorder, reachable

if TYPE_CHECKING:
    from egvec.ir.kernel import Block, Name, Operation

# For each branch, how many operands come before those that it passes to its successors.
BRANCHES = {
    **dict.fromkeys(("cf.br", "spirv.Branch", "llvm.br"), 0),
    **dict.fromkeys(("cf.cond_br", "spirv.BranchConditional", "llvm.cond_br"), 1),
}
_STRUCTURED = ("scf.for", "scf.while", "scf.parallel", "scf.forall", "affine.for")
_BOUNDS = 3  # The operands of `scf.for` that come before the values that it carries.


class Edge(NamedTuple):
    """An op that hands values to a loop's first block, from its operand `first` on."""

    op: Operation
    first: int

    def value(self, number: int) -> Name:
        return self.op.operands[self.first + number]


@dataclass(eq=False)
class Loop:
    body: dict[Block, None]  # An ordered set, with the first block first.
    head: Operation  # The loop's op, or the terminator of its first block.
    predecessors: Sequence[Block] = ()  # Of the first block, in a cycle of branches.
    inner: list[Loop] = field(default_factory=list)  # At any depth.

    @property
    def first(self) -> Block:
        return next(iter(self.body))

    @property
    def is_structured(self) -> bool:
        return not self.predecessors

    @property
    def carried(self) -> list[Name]:
        return self.first.arguments[self.head.name == "scf.for" :]  # Not its counter.

    def edges(self) -> tuple[Edge, Edge] | None:
        """The way in and the way back. None unless this is `scf.for`, or plain branches with one of each."""
        if self.is_structured:
            return (Edge(self.head, _BOUNDS), Edge(self.first.ops[-1], 0)) if self.head.name == "scf.for" else None
        branches = [block.ops[-1] for block in sorted(self.predecessors, key=lambda block: block in self.body)]
        if len(branches) != 2 or any(op.name not in BRANCHES or op.name.startswith("spirv") for op in branches):
            return None
        return _edge(branches[0], self.first), _edge(branches[1], self.first)

    def every_iteration(self, back: Edge) -> list[Block]:
        """The blocks that each iteration goes through, in the order in which it does."""
        rest = self.body.keys() - {self.first}
        edges = {block: [after for after in block.successors if after in rest] for block in self.body}
        without = {block: _reach(self.first, edges, block) for block in self.body}
        needed = [block for block in self.body if back.op.block not in without[block]]
        return sorted(needed, key=lambda block: len(without[block]))


def _edge(branch: Operation, target: Block) -> Edge:
    earlier = branch.successors[: branch.successors.index(target)]
    return Edge(branch, BRANCHES[branch.name] + sum(len(block.arguments) for block in earlier))


def passed_on(branch: Operation) -> list[list[Name]]:
    """What a branch gives to each of its successors. Those are its last operands."""
    count = sum(len(target.arguments) for target in branch.successors)
    operands = iter(branch.operands[len(branch.operands) - count :])
    return [[next(operands) for _ in target.arguments] for target in branch.successors]


def handed_on(op: Operation) -> Iterator[tuple[Name, Name]]:
    """Each operand that control flow passes on as it is, with a value that it becomes."""
    if op.name in BRANCHES:
        yield from zip(op.operands[BRANCHES[op.name] :], (name for block in op.successors for name in block.arguments))
        return
    holder = op.parent if op.name == "scf.yield" and op.parent else op
    passed = op.operands[_BOUNDS:] if op.name == "scf.for" else op.operands
    if holder.name == "scf.for":
        yield from zip(passed, holder.blocks[0].arguments[1:])
    if holder.name == "scf.for" or (op.name, holder.name) == ("scf.yield", "scf.if"):
        yield from zip(passed, holder.results)


def find_loops(body: list[Block]) -> dict[Block, tuple[Loop, ...]]:
    """Each block that can be reached, with the loops around it. The others never run."""
    found: dict[Block, tuple[Loop, ...]] = {}

    def visit(region: list[Block], around: tuple[Loop, ...]) -> None:
        for block, own in _natural_loops(region).items():
            found[block] = loops = (*around, *own)
            for op in (op for op in block.ops if op.regions):
                structured = (Loop(dict.fromkeys(op.blocks), op),) if op.name in _STRUCTURED else ()
                for inner in op.regions:
                    visit(inner, loops + structured)

    visit(body, ())
    for loop, outer in {nest[depth]: nest[:depth] for nest in found.values() for depth in range(len(nest))}.items():
        for each in outer:
            each.inner.append(loop)
    return found


def _natural_loops(region: list[Block]) -> dict[Block, list[Loop]]:
    """For each block that can be reached, those that hold it, the larger first."""
    if len(region) < 2:
        return {block: [] for block in region}
    order = _postorder(region[0])
    position = {block: number for number, block in enumerate(region) if block in order}
    predecessors = predecessors_in(region)
    backward = {block: [each for each in predecessors[block] if each in position] for block in position}
    loops = []
    for head in position:
        cycles = (_reach(latch, backward, head) for latch in backward[head] if order[latch] <= order[head])
        # A cycle that can be entered without passing its head is no natural loop.
        if natural := [cycle for cycle in cycles if region[0] not in cycle]:
            inside = sorted(set().union(*natural), key=position.__getitem__)
            loops.append(Loop(dict.fromkeys([head, *inside]), head.ops[-1], predecessors[head]))
    holding: dict[Block, list[Loop]] = {block: [] for block in position}
    for loop in sorted(loops, key=lambda loop: -len(loop.body)):
        for block in loop.body:
            holding[block].append(loop)
    return holding


def _reach(start: Block, edges: dict[Block, list[Block]], avoid: Block) -> set[Block]:
    return reachable([start], lambda block: () if block is avoid else edges[block]) - {avoid}


def _postorder(entry: Block) -> dict[Block, int]:
    """Numbers the blocks that can be reached. Only an edge that closes a cycle leads to no lower number."""
    return {block: number for number, block in enumerate(postorder(entry, lambda block: block.successors))}


def predecessors_in(region: Sequence[Block]) -> dict[Block, list[Block]]:
    """A block stands once for each of its edges."""
    found: dict[Block, list[Block]] = {block: [] for block in region}
    for block in region:
        for successor in block.successors:
            found[successor].append(block)
    return found


def immediate_dominators(region: Sequence[Block]) -> dict[Block, Block]:
    """Of each block that can be reached, but the first. This is the iteration of Cooper, Harvey and Kennedy."""
    order, predecessors = _postorder(region[0]), predecessors_in(region)
    found = {region[0]: region[0]}

    def common(a: Block, b: Block) -> Block:
        while a is not b:
            a, b = (found[a], b) if order[a] < order[b] else (a, found[b])
        return a

    previous = None
    while found != previous:
        previous = dict(found)
        for block in list(reversed(order))[1:]:
            found[block] = reduce(common, (each for each in predecessors[block] if each in found))
    del found[region[0]]
    return found
