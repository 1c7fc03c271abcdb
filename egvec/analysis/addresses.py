"""Addresses as sums: a root pointer, indices times their scales, and a constant.

    %j = add nsw i32 %i, 3
    %q = getelementptr i16, ptr %p, i32 %j          is     %p + 2 * signed(%i) + 6

Two accesses are neighbours if only their constants differ. The sum is right wherever the address is not poison, and an
access to poison is undefined. The proof of a widening rests on this file, which is trusted.
"""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

from egvec.graphs import reachable
from egvec.ir.dataflow import made_by
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.loops import immediate_dominators, passed_on

# How an integer's bits count in a sum. One that is as wide as the sum may wrap round with it.
Reading = Literal["signed", "unsigned", "wrapping"]
_NO_WRAP = {"signed": "nsw", "unsigned": "nuw"}
_FOLLOWED = ("addi", "subi", "muli", "shli", "ori", "andi", "extsi", "extui", "trunci")
_FAR = 1 << 30  # Constants stay below this, so that no difference of two wraps round.
_DEEPEST = 24  # Ops under an address that are looked into.


class Index(NamedTuple):
    value: Hashable
    reading: Reading
    plus: int  # Added to the value before it is read, so that it may wrap.
    divisor: int  # A power of two that divides it.


class Base(NamedTuple):
    root: Hashable
    indices: frozenset[tuple[Index, int]] = frozenset()  # Each with its scale.


class Address(NamedTuple):
    base: Base
    offset: int = 0

    def plus(self, offset: int) -> Address:
        return Address(self.base, self.offset + offset)

    def alignment_from(self, other: Address, alignment: int) -> int:
        """What follows from that of another address with the same root."""
        mine, theirs = dict(self.base.indices), dict(other.base.indices)
        steps = ((mine.get(index, 0) - theirs.get(index, 0)) * index.divisor for index in mine | theirs)
        return math.gcd(alignment, self.offset - other.offset, *steps)


class _Sum(NamedTuple):
    indices: tuple[tuple[Index, int], ...] = ()
    constant: int = 0

    def plus(self, other: _Sum, scale: int = 1) -> _Sum:
        scaled = tuple((index, own * scale) for index, own in other.indices)
        return _Sum(self.indices + scaled, self.constant + other.constant * scale)


class _Facts(NamedTuple):
    """What the accesses of a block say of alignment."""

    stretches: dict[Operation, int]  # How many barriers come before each op.
    unread: deque[Operation]
    stated: dict[Hashable, dict[tuple[Address, int], int]]  # By root, each with the first stretch that says so.


class Addresses:
    """Of one kernel. `identify` gives equal keys to values that are known to be equal."""

    def __init__(self, kernel: Kernel, identify: Callable[[Name], Hashable] = lambda name: name) -> None:
        self.kernel, self.identify = kernel, identify
        self._found: dict[Name, Address] = {}
        self._stated: dict[Hashable, int] = {}  # The alignment of each root.
        self._aligned: dict[Block, _Facts] = {}
        self._objects: dict[Hashable, set[Name]] = {}  # By root.

    def of(self, pointer: Name) -> Address:
        chain = [pointer]
        while chain[-1] not in self._found and (op := chain[-1].definer) and op.stride and not op.stride.symbol:
            chain.append(op.operands[0])
        for name in reversed(chain):
            if name not in self._found:
                self._found[name] = address = self._address(name)
                if address.base.root not in self._objects:
                    self._objects[address.base.root] = self._objects_under(name)
        return self._found[pointer]

    def _address(self, pointer: Name) -> Address:
        if not ((op := pointer.definer) and op.stride):
            return self._root(self.identify(pointer), pointer)
        offset, scales, width, symbol = op.stride
        start = self._root((symbol.text, pointer.spelled_type), symbol) if symbol else self._found[op.operands[0]]
        total = _Sum(tuple(start.base.indices), start.offset + offset)
        for index, scale in zip(op.operands[len(op.operands) - len(scales) :], scales, strict=True):
            assert index.type
            total = total.plus(self._sum(index, "signed" if index.type.bits < width else "wrapping", _DEEPEST), scale)
        merged = defaultdict[Index, int](int)
        for each, scale in total.indices:
            merged[each] = _signed(merged[each] + scale, width)
        if abs(constant := _signed(total.constant, width)) >= _FAR:
            return self._root(self.identify(pointer), pointer)
        return Address(Base(start.base.root, frozenset(item for item in merged.items() if item[1])), constant)

    def _root(self, key: Hashable, pointer: Name) -> Address:
        self._stated[key] = pointer.pointee.alignment if pointer.pointee else 1
        return Address(Base(key))

    def _sum(self, value: Name, reading: Reading, depth: int) -> _Sum:
        assert value.type
        if value.number is not None:
            return _Sum((), value.number if reading == "unsigned" else _signed(value.number, value.type.bits))
        name, flags, operands = _made_by(value) if depth else ("", (), [])
        is_exact = reading == "wrapping" or _NO_WRAP[reading] in flags
        constant = operands[1].number if len(operands) == 2 else None

        def part(number: int, how: Reading = reading) -> _Sum:
            return self._sum(operands[number], how, depth - 1 if constant is not None else depth // 2)

        if name == "same":
            return part(0)
        if (name in ("addi", "subi") and is_exact) or (name == "ori" and "disjoint" in flags):
            return part(0).plus(part(1), -1 if name == "subi" else 1)
        if name in ("muli", "shli") and is_exact and constant is not None and (name == "muli" or constant < 64):
            return _Sum().plus(part(0), part(1).constant if name == "muli" else 1 << constant)
        has_flags = self.kernel.has_poison  # Without them, no sum under an extension is known not to wrap.
        if name == "extsi" and reading != "unsigned" and has_flags:
            return part(0, "signed")
        if name == "extui" and has_flags:  # Under `nneg` both readings are right.
            inner = _made_by(operands[0])[1]
            return part(0, "signed" if "nneg" in flags and "nsw" in inner and "nuw" not in inner else "unsigned")
        if name == "addi" and constant is not None:  # The part that falls in the low zeros of the other cannot carry.
            divisor = _divisor(operands[0], _DEEPEST)
            low = constant % divisor
            high = Index(self.identify(operands[0]), reading, constant - low, divisor)
            return (part(0) if constant == low else _Sum(((high, 1),))).plus(_Sum((), low))
        return _Sum(((Index(self.identify(value), reading, 0, _divisor(value, _DEEPEST)), 1),))

    def may_overlap(self, a: Hashable, b: Hashable) -> bool:
        """Of addresses with those roots, where one of them is written."""
        return any(_may_be_one(one, other) for one in self._objects[a] for other in self._objects[b])

    def is_constant(self, root: Hashable) -> bool:
        return all(name.pointee and name.pointee.contents for name in self._objects[root])

    def _objects_under(self, pointer: Name) -> set[Name]:
        """The pointers that it may be based on, and that are based on no other."""
        return {name for name in reachable([pointer], self._sources) if not self._sources(name)}

    def _sources(self, pointer: Name) -> list[Name]:
        if not (op := pointer.definer):
            return self._passed.get(pointer, [])
        if op.stride:
            return [op.stride.symbol or op.operands[0]]
        is_copy = (op.name, len(op.operands)) in (("addrspacecast", 1), ("select", 3))
        return op.operands[op.name == "select" :] if is_copy else []

    @cached_property
    def _passed(self) -> dict[Name, list[Name]]:
        """What each argument of a block may be."""
        found = defaultdict(list)
        for end in (block.ops[-1] for block in self.kernel.loops):
            for target, values in zip(end.successors, passed_on(end)):
                for argument, value in zip(target.arguments, values):
                    found[argument].append(value)
        return found

    def alignment(self, address: Address, at: Operation, most: int) -> int:
        """What follows from its root, and from the accesses that have run before the op or will before a barrier."""
        root, block = address.base.root, at.block
        best = address.alignment_from(Address(Base(root)), self._stated.get(root, 1))
        stretch: float = self._facts(block, -1).stretches[at]
        while True:
            for (other, stated), earliest in self._facts(block, stretch).stated.get(root, {}).items():
                if stated > best and earliest <= stretch:
                    best = max(best, address.alignment_from(other, stated))
                if best >= most:
                    break
            if best >= most or block not in self._dominators:
                return min(best, most)
            block, stretch = self._dominators[block], math.inf

    def _facts(self, block: Block, stretch: float) -> _Facts:
        """Up to the end of that stretch. `identify` may not yet know the values after it."""
        if block not in self._aligned:
            barriers = accumulate(op.is_barrier for op in block.ops)
            self._aligned[block] = _Facts(dict(zip(block.ops, barriers)), deque(block.ops), defaultdict(dict))
        stretches, unread, stated = facts = self._aligned[block]
        while unread and stretches[unread[0]] <= stretch:
            if (op := unread.popleft()).access and (alignment := op.access.alignment) > 1:
                base, offset = self.of(op.operands[-1])
                stated[base.root].setdefault((Address(base, offset % alignment), alignment), stretches[op])
        return facts

    @cached_property
    def _dominators(self) -> dict[Block, Block]:
        return immediate_dominators(self.kernel.body)


def _signed(number: int, width: int) -> int:
    half = 1 << width - 1
    return (number + half) % (2 * half) - half


def _made_by(value: Name) -> tuple[str, tuple[str, ...], list[Name]]:
    """The op that makes it, with its flags and operands. "same" only makes some values poison."""
    if value.definer and value.definer.name == "llvm.within":
        return "same", (), value.definer.operands
    op, operands = made_by(value)
    return (op.name, op.flags, operands) if op and op.name in _FOLLOWED else ("", (), [])


def _divisor(value: Name, depth: int) -> int:
    """A power of two that divides it, below its sign bit."""
    assert value.type
    most = 1 << value.type.bits - 1
    if value.number is not None:
        return math.gcd(value.number, most)
    name, _, operands = _made_by(value) if depth else ("", (), [])
    is_branching = sum(each.number is None for each in operands) > 1
    own = [_divisor(each, depth // 2 if is_branching else depth - 1) for each in operands]
    if name == "shli":
        own[1] = 1 << min(operands[1].number or 0, value.type.bits)
    if name in ("muli", "shli"):
        return min(math.prod(own), most)
    return min((max if name == "andi" else min)(own, default=1), most)


def _may_be_one(a: Name, b: Name) -> bool:
    if not (a.pointee and b.pointee):
        return not any(each.pointee and each.pointee.contents for each in (a, b))  # No constant is ever written.
    kinds = {a.pointee.kind, b.pointee.kind}
    return a is b or not ("own" in kinds or kinds == {"global"} or a.pointee.contents or b.pointee.contents)
