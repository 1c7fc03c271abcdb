"""Runs the ops of one function on terms: arithmetic, memory, tensors, masks, and branches and loops of those.

Undefined behaviour is a trap. `require(ok)` records a division by `ok`, which the prover treats as any other.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import Any

from egvec.analysis.trips import trip_count
from egvec.frontend.mlir.indices import constant_table
from egvec.frontend.mlir.tree import is_shared_memory
from egvec.ir import scalars
from egvec.ir.kernel import Name, Operation
from egvec.ir.loops import Loop
from egvec.ir.ops import crosses_threads, is_op, may_be_poison, op_on
from egvec.ir.terms import Term, const, lanewise, rebuild, splat, substitute, transform
from egvec.ir.types import I1, Element, Type, integer
from egvec.verify.symbolic.memory import Buffer, Memory, View
from egvec.verify.symbolic.shaped import Position, Shaped, Tensor, extent, shaped_type
from egvec.verify.unknowns import can_trap
from egvec.verify.verdicts import Undecided

Semantics = Callable[["Executor", Operation, list[Any]], Sequence[Any]]
_SEMANTICS: dict[str, Semantics] = {}  # Of the ops that have no `meaning`, by name. Filled by `defines`.
_MAX_TRIPS = 64
_MAX_STEPS = 4_000_000


def defines(*names: str) -> Callable[[Semantics], Semantics]:
    def register(semantics: Semantics) -> Semantics:
        _SEMANTICS.update(dict.fromkeys(names, semantics))
        return semantics

    return register


def trap_unless(condition: Term) -> Term:
    return lanewise(op_on("divui", I1), scalars.TRUE, condition)


class Executor:
    def __init__(self, memory: Memory, values: dict[Name, Any], is_old: bool, unrolls: bool = True) -> None:
        self.memory, self.is_old = memory, is_old
        self.unknowns, self.indices, self.width = memory.unknowns, memory.indices, memory.indices.width
        self.values = values  # Each is a term, a view or a tensor.
        self.traps: list[Term] = []
        self.guard = scalars.TRUE  # The condition under which the op at hand runs.
        self.mask: Term | None = None  # The mask of the `vector.mask` around that op.
        self.allocations, self.freed = 0, set[Buffer]()
        # The ops that state an alignment, each with its operands and its guard.
        self.aligned: list[tuple[Operation, list[Any], Term]] = []
        self.steps = 0  # The lanes that it has worked on, which are limited.
        self.unrolls = unrolls  # Whether it runs short loops, or leaves them as cuts.
        self.knows = cache(self._knows)
        self._defined: set[Term] = set()

    def concrete(self, index: Term) -> Term:
        """The index as it is. `PathExecutor` pins it to a constant."""
        return index

    def shaped(self, name: Name) -> Shaped | None:
        return shaped_type(name.spelled_type, self.width)

    def _knows(self, node: Operation) -> bool:
        """Whether it can run the op, with all that is in it."""
        if node.meaning is not None:
            return True
        if node.name not in _SEMANTICS or not all(
            name.type or self.shaped(name) for name in node.operands + node.results
        ):
            return False
        if node.name == "memref.get_global" and not constant_table(node.source.results[0]):
            return False
        if node.name == "scf.for" and not (self.unrolls and _has_few_trips(node)):
            return False
        if node.name in ("memref.alloc", "memref.alloca"):
            return self._is_private(node.results[0], node)
        inside = [each for block in node.blocks for each in block.ops[:-1]]
        # An exchange in a region depends on which other threads enter it.
        return all(self.knows(each) and not any(map(crosses_threads, each.terms)) for each in inside)

    def _is_private(self, memref: Name, allocation: Operation) -> bool:
        """Whether the allocation does not escape: only ops that this executor runs use it."""
        if is_shared_memory(memref.spelled_type):
            return False
        for user in memref.users:
            outermost = user
            while outermost.parent is not allocation.parent and outermost.parent:
                outermost = outermost.parent
            if outermost.block is not allocation.block or not self.knows(outermost) or user.name.endswith("yield"):
                return False
            views = (result for result in user.results if result.spelled_type.startswith("memref"))
            if user.regions or not all(self._is_private(view, allocation) for view in views):
                return False
        return True

    def run(self, node: Operation) -> None:
        self.steps += max([1, *(name.type.lanes for name in node.operands + node.results if name.type)])
        if self.steps > _MAX_STEPS:
            raise Undecided(f"its ops work on over {_MAX_STEPS:,} lanes in all")
        if missing := [name for name in node.operands if self.values.get(name) is None]:
            raise Undecided(f"{missing[0].text} is not known at {node}")
        operands = [self.values[name] for name in node.operands]
        if "alignment" in node.attributes:
            self.aligned.append((node, operands, self.guard))
        semantics = _SEMANTICS[node.name] if node.meaning is None else Executor.compute
        self.values.update(zip(node.results, semantics(self, node, operands)))

    def compute(self, node: Operation, operands: Sequence[Term]) -> list[Term | None]:
        assert node.meaning is not None
        done: dict[Term, Term] = {}
        for term in node.terms:
            is_operand = term.kind == "input"
            done[term] = operands[term.data] if is_operand else self._applied(term, [done[arg] for arg in term.args])
        terms = {name: done[term] for name, term in node.meaning.items()}
        if node.name.startswith("affine.") and self.is_old:
            self._assume_no_overflow(node, operands)
        for name, term in terms.items():
            if name.spelled_type == "index" and not self._may_be_poison(term):  # In normal form, x - x is 0.
                terms[name] = self.indices.normal(term)
        return [terms.get(name) for name in node.results]

    def _applied(self, term: Term, args: list[Term]) -> Term:
        if can_trap(term):  # Where it does not run, it divides by 1.
            args[1] = scalars.select(
                self.guard, args[1], splat(1, term.data.result.width, term.lanes), term.data.result
            )
        result = scalars.folded(rebuild(term, args)) if args else term
        self.traps += [result] if can_trap(term) and can_trap(result) else []
        return result

    def _assume_no_overflow(self, node: Operation, operands: Sequence[Term]) -> None:
        """MLIR simplifies affine expressions as if on whole numbers. That shows only where one divides or compares."""

        def exact(term: Term) -> Term:
            is_sum = is_op(term, "addi", "subi", "muli")
            return lanewise(term.data._replace(flags=("nsw",)), *term.args) if is_sum else term

        for term in node.terms:
            if is_op(term, "shrsi", "andi", "floordivsi", "minsi", "maxsi"):
                self.require_defined(*(substitute(each, operands) for each in transform(term.args, exact)))

    def run_block(self, node: Operation, region: int = 0, arguments: Sequence[Any] = ()) -> list[Any]:
        """Runs one region of the op, and gives the values that it yields."""
        if not node.regions[region]:
            return []
        [block] = node.regions[region]
        self.values.update(zip(block.arguments, arguments))
        for each in block.ops[:-1]:
            self.run(each)
        return [self.values[name] for name in block.ops[-1].operands]

    @contextmanager
    def under(self, condition: Term) -> Iterator[None]:
        outer, self.guard = self.guard, scalars.both(self.guard, condition)
        yield
        self.guard = outer

    def require(self, condition: Term) -> None:
        """The op is undefined unless that holds, and is not poison."""
        holds = scalars.select(self.guard, condition, scalars.TRUE)
        if scalars.TRUE not in (condition, holds):
            self.traps.append(trap_unless(holds))

    def require_defined(self, *terms: Term) -> None:
        """The op is undefined if any of them is poison, which alone is not equal to itself."""
        for term in filter(self._may_be_poison, terms):
            self.require(scalars.compare("eq", term, term))

    def _may_be_poison(self, term: Term) -> bool:
        if term not in self._defined and term not in may_be_poison([term], self.unknowns.doubtful):
            self._defined.add(term)
        return term not in self._defined

    def assume(self, condition: Term) -> None:
        """A precondition: nothing is claimed of a run of the old function in which the condition fails."""
        if self.is_old:
            self.require(condition)

    def is_small(self, index: Term) -> Term:
        """Whether it could be a size or a position in a real buffer, so that the sum of two such cannot overflow."""
        return scalars.compare("ult", index, const(1 << self.width - 2, self.width))

    def free_number(self, key: Hashable, label: str, usual: Term | None) -> Term:
        """An unknown for a `?` in a type. `usual` is the value that `PathExecutor` takes, and None for a size."""
        term = self.unknowns.term(key, label, Type(integer(self.width)))
        if not usual:
            self.assume(self.is_small(term))
        return term

    def unknown(self, name: Name, key: Hashable, label: str, dynamic: Sequence[Term] = ()) -> Any:
        """A memref or a tensor with unknown contents. `dynamic` gives the `?` sizes of its type, if they are known."""
        type, indices, given = self.shaped(name), self.indices, iter(dynamic)
        assert type

        def value(static: int | None, what: str, usual: Term | None = None) -> Term:
            if static is None:
                return self.free_number((key, what), f"{what} of {label}", usual)
            return indices.constant(static)

        for each in dynamic:
            self.assume(self.is_small(each))
        sizes = tuple(
            next(given) if dynamic and size is None else value(size, f"size {dimension}")
            for dimension, size in enumerate(type.sizes)
        )
        if not type.is_memref:
            return self.unknown_tensor(key, label, sizes, type.element)
        strides = self.row_strides(sizes)
        if type.strides is not None:
            padded = self.row_strides([indices.sum(size, 1) for size in sizes])
            strides = tuple(value(stride, f"stride {at}", padded[at]) for at, stride in enumerate(type.strides))
        offset = value(type.offset, "the offset", indices.constant(3))
        size, is_checked = extent(offset, sizes, strides), "fat_raw_buffer" in name.spelled_type
        return View(Buffer(key, type.element, label, size=size, is_checked=is_checked), offset, sizes, strides)

    def unknown_tensor(self, key: Hashable, label: str, sizes: tuple[Term, ...], element: Element) -> Tensor:
        def at(position: Position) -> Term:
            position = tuple(map(self.concrete, position))
            place = ", ".join(str(each.data) if each.kind == "const" else "..." for each in position)
            return self.unknowns.term((key, position), f"{label}[{place}]", Type(element))

        return Tensor(sizes, element, at)

    def positions(self, shape: Sequence[int]) -> list[Position]:
        """Each position of a static shape, in row-major order."""
        return [tuple(map(self.indices.constant, at)) for at in product(*map(range, shape))]

    def row_strides(self, sizes: Sequence[Term]) -> tuple[Term, ...]:
        strides = [self.indices.constant(1)]
        for size in reversed(sizes[1:]):
            strides.append(self.indices.product(strides[-1], size))
        return tuple(strides[::-1]) if sizes else ()


def _has_few_trips(node: Operation) -> bool:
    return (trips := trip_count(Loop(dict.fromkeys(node.blocks), node))) is not None and trips <= _MAX_TRIPS
