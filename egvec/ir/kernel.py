"""The `Kernel`: one function in SSA form, whatever its language.

A reader makes it, the passes change it in place, and an editor brings the source up to date. An op that egvec models
has a term for each result. Any other is opaque: it has its operands, results and regions, and is written back as it
was. Ops have MLIR's names, and a phi is the argument of a block.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from egvec.ir.loops import Loop, find_loops
from egvec.ir.program import Value
from egvec.ir.terms import Term, walk
from egvec.ir.types import Type

if TYPE_CHECKING:
    from egvec.analysis.assumptions import Range

LOWERED = ("llvm", "ptx")  # The dialects that go straight to a back end.


@dataclass(eq=False, repr=False, slots=True)
class Name:
    """An SSA value."""

    spelled_type: str  # As its language writes it.
    type: Type | None  # None for what is no modelled number, such as an index or a pointer.
    source: Any = None  # The front end's handle on it. None if a pass has made it.
    text: str = ""  # What the user calls it, where that is known.
    literal: Value | None = None  # Its value, if that is the same wherever it is read.
    number: int | None = None  # Of an integer constant, even one that is an index.
    is_defined: bool = False  # Whether LLVM's rules make it neither poison nor `undef`.
    maybe_poison: bool = False  # Set by `analysis.poison`.
    pointee: Pointee | None = None
    replaced_by: Name | None = None  # For debug info, which is no user.
    owner: Operation | Block = field(init=False)
    users: dict[Operation, None] = field(default_factory=dict)  # An ordered set.

    @property
    def definer(self) -> Operation | None:
        """None for the argument of a block."""
        return self.owner if isinstance(self.owner, Operation) else None

    @property
    def block(self) -> Block:
        return self.owner.block if isinstance(self.owner, Operation) else self.owner

    def replace_with(self, new: Name, users: Iterable[Operation] | None = None) -> None:
        """In those of its users, or in all."""
        self.replaced_by = new if users is None else None
        for user in list(self.users if users is None else users):
            user.set_operands([new if name is self else name for name in user.operands])


class Pointee(NamedTuple):
    """What a parameter, a global or an `alloca` points to.

    An object of its own is reached through no other of these. A parameter may point into a global.
    """

    kind: Literal["own", "global", "any"]
    alignment: int = 1
    contents: bytes = b""  # Of a constant.


class Stride(NamedTuple):
    """An op that adds to a pointer: a constant, and each index times its scale. Sizes are bytes."""

    offset: int
    scales: tuple[int, ...]  # Of its last operands, which are the indices.
    width: int  # Of the sum. A narrower index is extended by its sign.
    symbol: Name | None = None  # The global that it starts from. Otherwise that is its first operand.


class Access(NamedTuple):
    """A load or a store that is neither volatile nor atomic. The pointer follows the stored value. Sizes are bytes."""

    size: int
    alignment: int
    is_store: bool
    hints: str = ""  # For the caches, as its language writes them. Only accesses with the same ones are joined.


@dataclass(eq=False, repr=False, slots=True)
class Operation:
    name: str
    operands: list[Name]  # Change them through `set_operands`.
    results: list[Name]
    attributes: dict[str, str] = field(default_factory=dict)  # In MLIR's spelling.
    regions: list[list[Block]] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)
    line: int | None = None
    source: Any = None  # The front end's handle on it. None if a pass has made it.
    origin: Operation | None = None  # For a new op: the old one whose place in the source it takes.

    meaning: dict[Name, Term] | None = None  # In these terms, input n is operand n. None for an opaque op.
    why_opaque: str = ""  # Where that is more than its name says.
    is_literal: bool = False  # Such an op belongs to no island: each island that reads it knows its value.
    computes: bool = True  # False where it only moves or regroups bits.
    is_pinned: bool = False  # It may be replaced, but must not run any earlier: it stands for a load.
    is_inert: bool = False  # Whether it is known to touch no memory, so that the next op is sure to run.
    keeps_loop: bool = False  # Whether it must not be unrolled or made a select, as when the user has said so.
    access: Access | None = None
    stride: Stride | None = None
    cases: tuple[int, ...] = ()  # Of a switch on its first operand: one for each successor but the first.
    block: Block = field(init=False)

    def __post_init__(self) -> None:
        if self.origin and self.origin.source is None:
            self.origin = self.origin.origin
        for name in self.operands:
            name.users[self] = None
        self.set_results(self.results)
        for block in self.blocks:
            block.parent = self

    def set_operands(self, operands: Sequence[Name]) -> None:
        for name in self.operands:
            name.users.pop(self, None)
        self.operands = list(operands)
        for name in self.operands:
            name.users[self] = None

    def set_results(self, results: list[Name]) -> None:
        self.results = results
        for name in results:
            name.owner = self

    @property
    def blocks(self) -> list[Block]:
        return [block for region in self.regions for block in region]

    @property
    def parent(self) -> Operation | None:
        """The op in whose region it stands."""
        return self.block.parent

    @property
    def ancestors(self) -> list[Operation]:
        """The innermost first."""
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def is_barrier(self) -> bool:
        """Whether no access may be moved across it, whatever their addresses."""
        return not (self.meaning is not None or self.is_inert or self.access)

    @property
    def ways(self) -> dict[int | None, int]:
        """Of a branch on its first operand: the successor for each value, and under None for any other."""
        if self.name == "llvm.cond_br":
            return {1: 0, None: 1}
        return {case: number for number, case in enumerate(self.cases, 1)} | {None: 0} if self.cases else {}

    @property
    def is_last(self) -> bool:
        return self is self.block.ops[-1]

    @property
    def terms(self) -> Sequence[Term]:
        """All those of its meaning."""
        return _terms_under(*self.meaning.values()) if self.meaning else ()

    @property
    def title(self) -> str:
        """Its name, or that of the intrinsic that it calls."""
        return self.attributes.get("intrin", self.name).strip('"')

    def __str__(self) -> str:
        return f"{self.title} at line {self.line}"


@dataclass(eq=False, repr=False, slots=True)
class Block:
    arguments: list[Name]
    ops: list[Operation] = field(default_factory=list)
    source: Any = None
    is_entry: bool = True  # Whether it is the first of its region.
    parent: Operation | None = None  # None for a block of the function itself.
    joined: list[Block] = field(default_factory=list)  # Those that have become its end, in order.

    def __post_init__(self) -> None:
        self.set_arguments(self.arguments)

    def set_arguments(self, arguments: list[Name]) -> None:
        self.arguments = arguments
        for name in arguments:
            name.owner = self

    @property
    def successors(self) -> list[Block]:
        return self.ops[-1].successors if self.ops else []

    def set_ops(self, ops: list[Operation]) -> None:
        self.ops = []
        self.insert(0, ops)

    def insert(self, position: int, ops: Sequence[Operation]) -> None:
        self.ops[position:position] = ops
        for op in ops:
            op.block = self

    def append(self, op: Operation) -> None:
        self.ops.append(op)
        op.block = self


@dataclass(eq=False, repr=False)
class Kernel:
    name: str
    body: list[Block]
    threads: int  # Of a warp.
    dialect: str = "vector"  # That of new ops: one of `LOWERED` where no pass is left to lower any other.
    line: int | None = None
    source: Any = None
    attributes: dict[str, str] = field(default_factory=dict)
    trusts_inputs: bool = True  # Whether arguments and memory are taken to hold no poison. By LLVM's rules they may.
    has_poison: bool = True  # PTX has none.
    is_launched: bool = False  # Whether it is known to be a GPU's kernel, whose threads all have the same arguments.
    closed_by: str = ""  # The function's op, if egvec does not look into such ops.
    known: dict[Name, Range] = field(default_factory=dict)  # Outside these ranges the function is undefined.
    declared: dict[Name, Range] = field(default_factory=dict)  # These hold only if the user says so.
    loops: dict[Block, tuple[Loop, ...]] = field(init=False)  # Around each block that can run, the outermost first.

    def __post_init__(self) -> None:
        self.loops = find_loops(self.body)

    @property
    def all_loops(self) -> list[Loop]:
        """Each before those that it holds."""
        return list(dict.fromkeys(loop for around in self.loops.values() for loop in around))

    @property
    def arguments(self) -> list[Name]:
        return self.body[0].arguments

    @property
    def ops(self) -> list[Operation]:
        return list(ops_in(self.body))

    @property
    def names(self) -> list[Name]:
        arguments = [name for block in self.body for name in block.arguments]
        return arguments + [name for op in self.ops for name in defined_by(op)]


@lru_cache(maxsize=1 << 10)
def _terms_under(*roots: Term) -> Sequence[Term]:
    return walk(roots)


def ops_in(blocks: Iterable[Block]) -> Iterator[Operation]:
    """At any depth, in the order of the text."""
    for block in blocks:
        for op in block.ops:
            yield op
            if op.regions:
                yield from ops_in(op.blocks)


def defined_by(op: Operation) -> list[Name]:
    return [*op.results, *(name for block in op.blocks for name in block.arguments)]


def insert_before(anchor: Operation, ops: Sequence[Operation]) -> None:
    anchor.block.insert(anchor.block.ops.index(anchor), ops)


def detach(ops: Iterable[Operation]) -> None:
    """Takes the ops out of their blocks. They go on reading their operands."""
    leaving = set(ops)
    for block in {op.block for op in leaving}:
        block.ops = [op for op in block.ops if op not in leaving]


def erase(ops: Iterable[Operation]) -> None:
    ops = list(ops)
    detach(ops)
    for op in ops:
        op.set_operands([])


def erase_unused(names: Iterable[Name]) -> None:
    """The arithmetic and the addresses that made those values, as far as nothing else reads them."""
    pending, unused = list(names), dict[Operation, None]()
    while pending:
        op = pending.pop().definer
        if op and op not in unused and (op.meaning or op.stride) and not any(name.users for name in op.results):
            pending += op.operands
            op.set_operands([])
            unused[op] = None
    detach(unused)


@dataclass
class Outcome:
    """Of a pass."""

    changed: bool = False
    notes: list[str] = field(default_factory=list)  # For the report: what was done, and what was left and why.
