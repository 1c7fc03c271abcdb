"""Walks two functions in step as `Lockstep` does, but with a meaning for indices, masks, memory and tensors.

Loads and stores are then no cuts. At a cut that may touch memory, both functions must have written the same, and
after it memory holds new unknowns.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import zip_longest

from egvec.analysis.polynomials import Polynomials
from egvec.frontend.dialects.constants import signed
from egvec.ir import scalars
from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.program import Value
from egvec.ir.terms import Term, concat
from egvec.ir.types import Type, integer
from egvec.verify.lockstep.alignment import gained_alignment
from egvec.verify.lockstep.walk import Flow, Lockstep, Traps, is_pure
from egvec.verify.outline import binding_sizes
from egvec.verify.symbolic.executor import Executor, trap_unless
from egvec.verify.symbolic.memory import Memory, View, differences
from egvec.verify.symbolic.shaped import Tensor, static_shape
from egvec.verify.verdicts import Undecided

# Without a memref among its operands, such an op touches no memory.
_ON_VALUES = re.compile(r"(arith|math|vector|tensor|linalg|iree_vector_ext)\..*|amdgpu\.(mfma|wmma)|util\.assume\.int")
_MOST_LISTED = 4096  # Elements of a tensor that are compared one by one.


class MemoryLockstep(Lockstep):
    def __init__(self, width: int, unrolls: bool) -> None:
        super().__init__()
        self.indices = Polynomials(width)
        self._old = Executor(Memory(self.unknowns, self.indices), self._terms, is_old=True, unrolls=unrolls)
        self._new = Executor(Memory(self.unknowns, self.indices), self._terms, is_old=False, unrolls=unrolls)

    def _define(self, name: Name, key: Hashable, model: Name) -> None:
        if self._old.shaped(name):
            self._terms[name] = self._old.unknown(name, key, model.text)
        else:
            super()._define(name, key, model)

    def _kind(self, name: Name) -> Hashable:
        """A binding is the same buffer, however its memory space is spelled."""
        return self._old.shaped(name) or name.spelled_type

    def _token(self, name: Name) -> Hashable:
        return self._terms.get(name) or super()._token(name)

    def _until_cuts(self, block: Block, traps: list[Term], old: Block) -> Iterator[Operation]:
        executor, frozen = self._old if block is old else self._new, Counter[Term]()
        for node in self._in_order(block.ops, executor):
            is_cut = False
            if node.name == "memref.dealloc" and not self._is_private(node.operands[0]):
                is_cut = True
            elif executor.knows(node):
                executor.run(node)
            elif node.name == "llvm.freeze" and node.results[0].type:
                self._freeze(node, old, frozen)
            elif node.name == "hal.interface.binding.subspan":
                self._bind(node, executor)
            elif is_pure(node) and not _has_data(node):
                self._keyed(node)
            else:
                is_cut = not _is_dead(node)
            traps += (trap for trap in dict.fromkeys(executor.traps) if trap not in traps)
            executor.traps.clear()
            if is_cut:
                yield node

    def _bind(self, node: Operation, executor: Executor) -> None:
        self._keyed(node)
        [name], sizes = node.results, list(map(self._term, binding_sizes(node)))
        if isinstance(view := self._terms.get(name), View) and sizes:
            self._terms[name] = executor.unknown(name, view.buffer.key, name.text, sizes)

    def _is_private(self, memref: Name) -> bool:
        return isinstance(view := self._terms.get(memref), View) and view.buffer.is_private

    def _in_order(self, nodes: Sequence[Operation], executor: Executor) -> Iterator[Operation]:
        """A loop of one trip is its body, a decided branch is its arm, and two barriers in a row are one."""
        for node, following in zip_longest(nodes, nodes[1:]):
            if following and node.name == following.name == "gpu.barrier" and node.attributes == following.attributes:
                continue
            if executor.knows(node) or not (body := self._run_once(node)):
                yield node
                continue
            self._copy(body.arguments, [*node.operands[:1], *node.operands[3:]])
            yield from self._in_order(body.ops[:-1], executor)
            self._copy(node.results, body.ops[-1].operands)

    def _run_once(self, node: Operation) -> Block | None:
        if node.name not in ("scf.for", "scf.if") or "unsignedCmp" in node.attributes:
            return None
        terms = [self._term(name) for name in node.operands[:3]]
        if any(term.kind != "const" for term in terms):
            return None
        if node.name == "scf.if":
            return next(iter(node.regions[1 - terms[0].data]), Block([], node.regions[0][0].ops[-1:]))
        start, end, step = (signed(term.data, term.bits) for term in terms)
        return node.regions[0][0] if start < end <= start + step else None

    def _copy(self, names: Sequence[Name], sources: Sequence[Name]) -> None:
        for name, source in zip(names, sources):
            if source in self._terms:
                self._terms[name] = self._terms[source]
            else:
                self._tokens[name] = self._token(source)

    def _meet(self, was: Operation, now: Operation, excuses: Traps) -> None:
        if gained := gained_alignment(self._old, self._new):
            raise Undecided(f"{gained} states an alignment that the old function does not")
        if _is_on_values(was):
            return
        try:
            for place, before, after in differences(self._old.memory, self._new.memory):
                self.flows.append(Flow(f"{place} before {now}", before, after, excuses))
        except Undecided as why:
            raise Undecided(f"before {now}, {why}") from None
        for executor in (self._old, self._new):
            executor.memory.restart(was)

    def _compare_one(self, was: Name, now: Name, node: Operation, excuses: Traps) -> None:
        old, new, place = self._terms.get(was), self._terms.get(now), f"{now.text} into {node}"
        if isinstance(old, View) and isinstance(new, View):
            if old.buffer != new.buffer:
                raise Undecided(
                    f"{node} takes {now.text}, which is not known to be in the buffer that {was.text} is in"
                )
            strides = [
                pair for *pair, size in zip(old.strides, new.strides, old.sizes) if size is not self.indices.constant(1)
            ]
            self._equal(
                f"the layout of {place}", [(old.offset, new.offset), *zip(old.sizes, new.sizes), *strides], excuses
            )
        elif isinstance(old, Tensor) and isinstance(new, Tensor):
            self._equal(f"the shape of {place}", list(zip(old.sizes, new.sizes)), excuses)
            self._compare_tensors(old, new, place, excuses)
        else:
            super()._compare_one(was, now, node, excuses)

    def _compare_tensors(self, old: Tensor, new: Tensor, place: str, excuses: Traps) -> None:
        shape, type = static_shape(old.sizes), Type(integer(self.indices.width))
        if shape is not None and math.prod(shape) <= _MOST_LISTED and not old.has_moving_parts | new.has_moving_parts:
            positions = self._old.positions(shape)
        else:  # What holds at a position of which nothing is known holds at all.
            free = (self.unknowns.term(("position", at), "a position", type) for at in range(len(old.sizes)))
            zero, one = map(self.indices.constant, (0, 1))
            positions = [tuple(zero if size is one else at for at, size in zip(free, old.sizes))]
            excuses += tuple(trap_unless(scalars.compare("ult", *pair)) for pair in zip(positions[0], old.sizes))
        if positions:
            before, after = (concat(*map(tensor.at, positions)) for tensor in (old, new))
            self.flows.append(Flow(place, Value(before, Type(old.element, (len(positions),))), after, excuses))

    def _equal(self, place: str, pairs: Sequence[Sequence[Term]], excuses: Traps) -> None:
        self.flows += [Flow(place, Value(old, Type(integer(old.bits))), new, excuses) for old, new in pairs]


def _has_data(node: Operation) -> bool:
    return any(name.type and name.spelled_type != "index" for name in node.operands)


def _has_memref(node: Operation) -> bool:
    return any(name.spelled_type.startswith("memref") for name in node.operands)


def _is_on_values(node: Operation) -> bool:
    return bool(_ON_VALUES.fullmatch(node.name) and node.results) and not _has_memref(node) and not node.regions


def _is_dead(node: Operation) -> bool:
    is_unused = bool(node.results) and not any(name.users for name in node.results)
    return node.name.startswith(("tensor.", "linalg.")) and is_unused and not _has_memref(node)
