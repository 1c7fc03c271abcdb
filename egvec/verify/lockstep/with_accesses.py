"""Walks two functions of LLVM IR or PTX in step, where loads and stores may have been joined, split or moved.

Between two barriers, an access is a set of lanes, each at an address. A lane is known by its address, its type, and the
stores before it that may overlap it. So two lanes that are known alike have passed no store that matters:

- The new function loads only lanes that the old one does, and each such lane is one unknown.
- Both store the same lanes, and each is a flow to prove.
- A new access promises nothing, such as alignment, that does not follow from the old ones.
- Its pointer is one that the old function accesses there, or a constant away from one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from egvec.analysis.addresses import Address, Addresses, Base
from egvec.graphs import reachable
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.program import Value
from egvec.ir.terms import Term, concat, part
from egvec.ir.types import Element, Type
from egvec.verify.lockstep.walk import Flow, Traps
from egvec.verify.lockstep.with_undef import LlvmLockstep, gained, promises_of
from egvec.verify.verdicts import Undecided

_SCOPED = ("!alias.scope", "!noalias")  # These hold only until their scope begins anew.


class Cell(NamedTuple):
    """One lane of an access."""

    address: Address
    element: Element
    after: int  # The stores since the last barrier that may overlap it, as a bit set.


class _Side:
    """What one function has accessed since the last barrier."""

    def __init__(self, addresses: Addresses, numbers: dict[Cell, int], lane_of: Callable[[Name], Element]) -> None:
        self.addresses, self.numbers, self.lane_of = addresses, numbers, lane_of
        self.accesses: dict[Operation, list[Cell]] = {}
        self.scopes = 0  # Those of `noalias` that have begun.
        self.promises: dict[Operation, set[str]] = {}
        self._by_root = defaultdict[Hashable, int](int)
        self._by_base = defaultdict[Base, int](int)
        self._by_byte = defaultdict[Address, int](int)

    def cells(self, op: Operation) -> list[Cell]:
        assert op.access
        start, element = self.addresses.of(op.operands[-1]), self.lane_of(_data(op))
        size, others = element.width // 8, 0
        for root, stores in self._by_root.items():
            others |= stores if self.addresses.may_overlap(root, start.base.root) else 0
        others &= ~self._by_base[start.base]
        own = (each for each in promises_of(op.attributes) if not each.startswith("align "))
        self.promises[op] = {f"{each}{self.scopes}" if each.startswith(_SCOPED) else each for each in own}
        self.accesses[op] = cells = []
        for address in map(start.plus, range(0, op.access.size, size)):
            after, touched = others, list(map(address.plus, range(size)))
            for byte in touched:
                after |= self._by_byte.get(byte, 0)
            cells.append(Cell(address, element, after))
            if op.access.is_store:
                bit = 1 << self.numbers.setdefault(cells[-1], len(self.numbers))
                self._by_root[start.base.root] |= bit
                self._by_base[start.base] |= bit
                self._by_byte.update({byte: self._by_byte[byte] | bit for byte in touched})
        return cells

    @property
    def bases(self) -> set[Name]:
        """The pointers that its own are made from. None of them is poison."""

        def base(name: Name) -> list[Name]:
            op = name.definer
            return op.operands[:1] if op and op.stride and not op.stride.symbol else []

        return reachable((op.operands[-1] for op in self.accesses), base)

    def lanes(self, are_stored: bool) -> dict[Cell, list[tuple[Operation, int]]]:
        found = defaultdict(list)
        for op, cells in self.accesses.items():
            for number, cell in enumerate(cells if op.access and op.access.is_store == are_stored else ()):
                found[cell].append((op, number))
        return found


class AccessLockstep(LlvmLockstep):
    def __init__(self, before: Kernel, after: Kernel) -> None:
        super().__init__()
        self._addresses = [Addresses(kernel, self._identity) for kernel in (before, after)]
        self._stretch = 0
        self._begin()

    def _begin(self) -> None:
        numbers: dict[Cell, int] = {}
        self._old, self._new = (_Side(addresses, numbers, self._lane_of) for addresses in self._addresses)
        self._stretch += 1

    def _lane_of(self, data: Name) -> Element:
        return type_of(data).element

    def _identity(self, name: Name) -> Hashable:
        return self._term(name) if name.type else self._token(name)

    def _until_cuts(self, block: Block, traps: list[Term], old: Block) -> Iterator[Operation]:
        for node in super()._until_cuts(block, traps, old):
            if node.stride:
                key = node.name, *sorted(node.attributes.items()), *map(self._identity, node.operands)
                self._define(node.results[0], key, node.results[0])
            elif node.access:
                cells = (self._old if block is old else self._new).cells(node)
                for name in node.results:
                    self._terms[name] = concat(*(self._loaded(cell, name) for cell in cells))
            else:
                (self._old if block is old else self._new).scopes += node.keeps_loop
                yield node

    def _loaded(self, cell: Cell, name: Name) -> Term:
        return self.unknowns.term((self._stretch, cell), name.text, Type(cell.element), name.maybe_poison)

    def _meet(self, was: Operation, now: Operation, excuses: Traps) -> None:
        if not (was.is_barrier or now.is_barrier):
            return
        pointers = {self._token(op.operands[-1]) for op in self._old.accesses}
        stored = self._old.lanes(True)
        lanes = {False: self._old.lanes(False), True: stored}
        for op, cells in self._new.accesses.items():
            assert op.access
            if not all(cell in lanes[op.access.is_store] for cell in cells):
                raise Undecided(f"{op} may touch other bytes than the old function does there, or in another order")
            partners = [lanes[op.access.is_store][cell] for cell in cells]
            self._check_pointer(op, pointers)
            self._check_promises(op, cells[0].address, partners)
            for number, [(store, lane)] in enumerate(partners if op.access.is_store else ()):
                self._compare_lanes((_data(store), lane), (_data(op), number), op, excuses)
        if dropped := stored.keys() - self._new.lanes(True).keys():
            first = min((stored[cell][0][0] for cell in dropped), key=lambda op: op.line or 0)
            raise Undecided(f"the new function may not make {first}")
        self._begin()

    def _check_pointer(self, op: Operation, pointers: set[Hashable]) -> None:
        """Two bytes that are accessed from one root are in one object, so a step between them is in bounds."""
        pointer = op.operands[-1]
        if self._token(pointer) in pointers:
            return
        step = pointer.definer
        if step and step.stride and not step.stride.scales and not step.stride.symbol:
            is_plain = step.attributes["text"].startswith("getelementptr i8 ,")
            wraps = step.stride.offset < 0 and "nuw" in step.attributes.get("promises", "")
            if is_plain and not wraps and self._token(step.operands[0]) in pointers:
                return
        if self._token(pointer) not in map(self._token, self._old.bases):
            raise Undecided(f"{op} takes {pointer.text}, which may be poison where the old addresses are not")

    def _check_promises(self, op: Operation, address: Address, partners: list[list[tuple[Operation, int]]]) -> None:
        assert op.access
        known = self._old.addresses.alignment(address, partners[0][0][0], op.access.alignment)
        if known < op.access.alignment:
            raise Undecided(f"{op} has gained `align {op.access.alignment}`")
        own = self._new.promises[op]
        for accesses in partners if own else ():
            if all(promises := [gained(self._old.promises[old], own) for old, _ in accesses]):
                raise Undecided(f"{op} has gained `{promises[0]}`")

    def _compare_lanes(self, old: tuple[Name, int], new: tuple[Name, int], store: Operation, excuses: Traps) -> None:
        if self._looks_of(new[0]).again:  # Then it must be put together of the values that were stored.
            old, new = _source_of_lane(*old), _source_of_lane(*new)
        (was, old_lane), (now, new_lane) = old, new
        if was.type == now.type and old_lane == new_lane and (self._looks_of(now).again or not type_of(was).shape):
            return self._compare_one(was, now, store, excuses)
        if again := self._looks_of(now).again:
            raise Undecided(f"{self._owner(again)} may be undef, and {now.text} uses it more than once")
        self._add_flow(old, new, store, excuses)

    def _add_flow(self, old: tuple[Name, int], new: tuple[Name, int], store: Operation, excuses: Traps) -> None:
        element = self._lane_of(old[0])
        before, after = (part(self._term(name), lane * element.width, element.width) for name, lane in (old, new))
        self.flows.append(
            Flow(f"{new[0].text or 'a value'} into {store}", Value(before, Type(element)), after, excuses)
        )


def _data(access: Operation) -> Name:
    return access.results[0] if access.results else access.operands[0]


def _source_of_lane(name: Name, lane: int) -> tuple[Name, int]:
    """Through inserts and extracts."""
    while (op := name.definer) and op.name in ("llvm.insertelement", "llvm.extractelement"):
        vector, *inserted, index = op.operands
        if index.number is None or index.number >= type_of(vector).lanes:
            break
        if not inserted:
            name, lane = vector, index.number
        else:
            name, lane = (inserted[0], 0) if index.number == lane else (vector, lane)
    return name, lane
