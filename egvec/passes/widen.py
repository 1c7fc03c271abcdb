"""Widens accesses: narrow ones that lie side by side become one, so that the search sees words.

    %a = load i8, ptr %p, align 2           %v = load <4 x i8>, ptr %p, align 2
    ...                               ->    %a = extractelement %v, 0
    %d = load i8, ptr %p + 3                ...

Loads rise to the first of their neighbours, and stores sink to the last, so that one island fits between them. Neither
passes a barrier, or an access that may overlap it. No byte is touched that was not. The new access states the alignment
that is known, and the back end splits it where the chip needs more.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from egvec.analysis.addresses import Address, Addresses, Base
from egvec.frontend.dialects.forms import Form, new_name
from egvec.frontend.dialects.write.builders import Operand
from egvec.frontend.dialects.write.llvm import LlvmBuilder
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Access, Block, Kernel, Name, Operation, Outcome, Stride, erase_unused
from egvec.ir.types import WORD, Element, Type

_WORD_BYTES = WORD // 8


class Member(NamedTuple):
    op: Operation
    access: Access
    offset: int

    @property
    def end(self) -> int:
        return self.offset + self.access.size

    @property
    def value(self) -> Name:
        return self.op.operands[0] if self.access.is_store else self.op.results[0]


@dataclass
class Group:
    """Accesses of one kind from one base, which may all be made at one point."""

    base: Base
    element: Element
    members: list[Member] = field(default_factory=list)  # In the order of the code.
    written: set[int] = field(default_factory=set)  # The bytes from that base that it, or any store since, has stored.

    @property
    def anchor(self) -> Member:
        """Where they are made."""
        return self.members[-1] if self.members[0].access.is_store else self.members[0]


def widen(kernel: Kernel, most_bytes: int, apart: Collection[Name] = ()) -> Outcome:
    """The loads of the values in `apart` are left as they are. Afterwards the kernel must be written and read again."""
    addresses, changed = Addresses(kernel), False
    for is_store in (False, True):
        for block in kernel.loops:
            edit = _Edit(kernel, addresses)
            for group in _groups(block, is_store, addresses, apart):
                for start, size, members in _chunks(group, most_bytes, _odd_heads(group, addresses)):
                    edit.consider(group, start, size, members)
            changed |= edit.apply(block)
    return Outcome(changed)


def _groups(block: Block, is_store: bool, addresses: Addresses, apart: Collection[Name]) -> list[Group]:
    groups, growing = [], dict[tuple[Base, Element, str], Group]()
    for op in block.ops:
        if op.is_barrier:
            growing = {}
        if not (access := op.access):
            continue
        base, offset = addresses.of(op.operands[-1])
        member, touched = Member(op, access, offset), range(offset, offset + access.size)
        if is_store or access.is_store:
            for key, group in list(growing.items()):
                if group.base != base:
                    is_closed = addresses.may_overlap(group.base.root, base.root)
                elif is_store:
                    is_closed = not group.written.isdisjoint(touched)
                else:
                    is_closed = False
                    group.written.update(touched)
                if is_closed:
                    del growing[key]
        if access.is_store == is_store and _is_joinable(member, addresses.is_constant(base.root), apart):
            element = type_of(member.value).element
            key = base, element, access.hints
            if key not in growing or not growing[key].written.isdisjoint(touched):
                groups.append(Group(base, element))
                growing[key] = groups[-1]
            growing[key].members.append(member)
            growing[key].written.update(touched if is_store else ())
    return groups


def _is_joinable(member: Member, is_constant: bool, apart: Collection[Name]) -> bool:
    """What is known of a loaded value would be lost in a vector, unless it comes from a constant's contents."""
    return member.access.is_store or ((is_constant or not member.value.is_defined) and member.value not in apart)


def _odd_heads(group: Group, addresses: Addresses) -> set[int]:
    """Of each run that is not of whole words, the first offsets, where the words are better started after them.

    That is so if they are then more aligned, or if the first bytes are put to another use, as a scale is.
    """
    at = {offset: member for member in group.members for offset in range(member.offset, member.end)}
    heads = set[int]()
    for start in (offset for offset in at if offset - 1 not in at):
        end = next(offset for offset in count(start) if offset not in at)
        if (later := start + (end - start) % _WORD_BYTES) in (start, end):
            continue
        old, new = (addresses.alignment(Address(group.base, x), group.anchor.op, _WORD_BYTES) for x in (start, later))
        first, middle, last = (_uses(at[offset].value) for offset in (start, later, end - 1))
        if new > old or (new == old and first != middle == last):
            heads.update(range(start, later))
    return heads


def _uses(value: Name) -> set[str]:
    """The names of the ops that read it, and of those that read them."""
    return {op.name for user in value.users for name in user.results for op in (user, *name.users)}


def _chunks(group: Group, most_bytes: int, skipped: Collection[int]) -> Iterator[tuple[int, int, list[Member]]]:
    """Each with its offset, its size and the accesses that fill it. Sizes are powers of two, the largest first."""
    size = group.element.width // 8
    starting = defaultdict(list)
    for member in group.members:
        starting[member.offset].append(member)
    offsets, reached = sorted(starting.keys() - skipped), None
    for first, start in enumerate(offsets):
        if reached is not None and start < reached:
            continue
        members, end, best = list[Member](), start, None
        for offset in offsets[first : first + most_bytes]:
            if offset > end or (offset - start) % size:
                break
            members += starting[offset]
            end = max(end, *(member.end for member in starting[offset]))
            if end - start <= most_bytes and (end - start).bit_count() == 1:
                best = start, end - start, list(members)
        if best:
            reached = start + best[1]
            yield best


class _Edit:
    """The changes to one block."""

    def __init__(self, kernel: Kernel, addresses: Addresses) -> None:
        self.kernel, self.addresses = kernel, addresses
        self.before: dict[Operation, list[Operation]] = defaultdict(list)
        self.instead: dict[Operation, list[Operation]] = {}

    def consider(self, group: Group, start: int, size: int, members: Sequence[Member]) -> None:
        """Whole words that are as aligned as they say are left to the back end, which joins those itself."""
        sizes = [member.access.size for member in members]
        is_needed = sum(sizes) > size or min(sizes) < _WORD_BYTES <= size  # Some overlap, or are narrow.
        stated = max(member.access.alignment for member in members if member.offset == start)
        if not is_needed and (size < _WORD_BYTES or stated >= size):
            return
        alignment = self.addresses.alignment(Address(group.base, start), group.anchor.op, size)
        if is_needed or alignment > stated:
            type = Type(group.element, (8 * size // group.element.width,))
            if type.lanes == 1 and not any(type_of(member.value).shape for member in members):
                type = Type(group.element)
            access = group.anchor.access._replace(size=size, alignment=alignment)
            if access.is_store:
                self.before[group.anchor.op] += self._store(access, type, members)
            else:
                self.before[group.anchor.op] += self._load(access, type, members, group.anchor)

    def _load(self, access: Access, type: Type, members: Sequence[Member], anchor: Member) -> list[Operation]:
        """Its pointer is made from that of the anchor, which is at hand there."""
        first, pointer, vector, ops = members[0], anchor.op.operands[-1], new_name(type), []
        if distance := first.offset - anchor.offset:
            ops.append(_new("getelementptr", [pointer], [pointer := Name(pointer.spelled_type, None)], first.op))
            ops[0].stride, ops[0].is_inert = Stride(distance, (), 64), True
        ops.append(_new("load", [pointer], [vector], first.op, access))
        for member in members:
            self.instead[member.op] = self._lanes(
                vector, 8 * (member.offset - first.offset) // type.element.width, member
            )
        return ops

    def _lanes(self, vector: Name, first: int, member: Member) -> list[Operation]:
        """The ops that take the place of a load. The last has its result, which so keeps its name."""
        out, whole, wanted = LlvmBuilder(1), Operand(0, type_of(vector)), type_of(member.value)
        if wanted == whole.type:
            member.value.replace_with(vector)
            return []
        if wanted.shape:
            part = out.shuffle(whole, out.emit("llvm.mlir.poison", [], whole.type), range(first, first + wanted.lanes))
        else:
            part = out.extract(whole, [first], wanted)
        ops, _ = Form((whole.type,), tuple(out.lines), (part.number,)).applied([vector], self.kernel.threads, member.op)
        ops[-1].set_results([member.value])
        return ops

    def _store(self, access: Access, type: Type, members: Sequence[Member]) -> list[Operation]:
        out, first, lanes = LlvmBuilder(len(members)), members[0].op, []
        values = [Operand(number, type_of(member.value)) for number, member in enumerate(members)]
        for value in values:
            numbers = range(value.type.lanes)
            lanes += [out.extract(value, [n], Type(type.element)) for n in numbers] if value.type.shape else [value]
        whole = values[0] if len(values) == 1 else out.from_elements(lanes, type)
        form = Form(tuple(value.type for value in values), tuple(out.lines), (whole.number,))
        ops, [vector] = form.applied([member.value for member in members], self.kernel.threads, first)
        self.instead |= {member.op: [] for member in members}
        return [*ops, _new("store", [vector, first.operands[-1]], [], first, access)]

    def apply(self, block: Block) -> bool:
        if self.instead:
            block.set_ops([new for op in block.ops for new in (*self.before.get(op, ()), *self.instead.get(op, [op]))])
            pointers = [op.operands[-1] for op in self.instead]
            for op in self.instead:
                op.set_operands([])
            erase_unused(pointers)
        return bool(self.instead)


def _new(
    name: str, operands: list[Name], results: list[Name], origin: Operation, access: Access | None = None
) -> Operation:
    return Operation(name, operands, results, line=origin.line, origin=origin, access=access)
