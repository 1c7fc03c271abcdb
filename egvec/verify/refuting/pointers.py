"""The memory of LLVM IR along one path, for a counterexample.

Each pointer argument is the start of a large, well aligned buffer of its own, and each offset is small and not
negative. So no flag of a `getelementptr` is broken, nor any promise of alignment, size or aliasing. A path that could
break any other promise, or that has any other instruction, is not followed: the old function may be undefined there.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from egvec.frontend.llvm.promises import words_in
from egvec.ir import scalars
from egvec.ir.kernel import Kernel, Name, Operation
from egvec.ir.ops import regroup
from egvec.ir.program import Value
from egvec.ir.terms import Term, concat, const, split_bits
from egvec.ir.types import I8, Type
from egvec.verify.lockstep.with_undef import promises_of
from egvec.verify.unknowns import Unknowns
from egvec.verify.verdicts import Undecided

_LARGEST_OFFSET = 1 << 15
_FIRST_THREAD = re.compile(r'"llvm\.(amdgcn\.work(item|group)\.id|nvvm\.read\.ptx\.sreg\.(tid|ctaid))\.[xyz]"')
# These make a function undefined, or its floats inexact, on paths that look harmless.
_UNSAFE = re.compile(r'\b(noreturn|returned|naked|strictfp|allockind)\b|-fp-math" = "true')
_HARMLESS = re.compile(r"align |!(noundef|range|nofpclass|tbaa|nontemporal|amdgpu\.no)")
# What rules out a load, and a store: among the attributes of the pointer, and in the function's `memory`.
_FORBIDS = {
    False: r"\b(writeonly|readnone|byval|byref|inalloca|preallocated)\b",
    True: r"\b(readonly|readnone|byval|byref|inalloca|preallocated|dead_on_return)\b|addrspace\([46]\)",
}


class Pointer(NamedTuple):
    label: str
    attributes: str
    offset: int = 0


class Bytes:
    """Buffers, each known by a label, whose bytes are unknowns until they are written."""

    def __init__(self, unknowns: Unknowns) -> None:
        self.unknowns = unknowns
        self.written: dict[tuple[str, int], Term] = {}

    def byte(self, cell: tuple[str, int]) -> Term:
        return self.written.get(cell) or self.unknowns.term(cell, "{}[{}]".format(*cell), Type(I8))

    def compared(self, other: Bytes) -> Iterator[tuple[str, tuple[Value, Value]]]:
        """Each byte that either path writes."""
        for cell in sorted(self.written.keys() | other.written.keys()):
            yield "{}[{}]".format(*cell), (Value(self.byte(cell), Type(I8)), Value(other.byte(cell), Type(I8)))


class Pointers(Bytes):
    def __init__(self, kernel: Kernel, unknowns: Unknowns, concrete: Callable[[Term], int]) -> None:
        super().__init__(unknowns)
        self.parameters, self.concrete = kernel.source.parameters, concrete
        self.head, self.promises = kernel.attributes["head"], promises_of(kernel.attributes)
        self.arguments: list[Pointer] = []
        self._first_read: set[tuple[str, int]] = set()
        self._tags: dict[tuple[str, int], set[str]] = {}
        if _UNSAFE.search(self.head + " ".join(self.promises)):
            raise Undecided

    def argument(self, number: int, label: str) -> Pointer | None:
        parameter = self.parameters[number]
        if not parameter.type.startswith("ptr"):
            return None
        self.arguments.append(Pointer(label, parameter.source.removesuffix(parameter.name)))
        return self.arguments[-1]

    def run(self, node: Operation, operands: Sequence[Any]) -> list[object]:
        if None in operands:
            raise Undecided
        if _FIRST_THREAD.fullmatch(node.attributes.get("intrin", "")) and node.results[0].type:
            return [const(0, node.results[0].type.bits)]
        if not operands or not isinstance(pointer := operands[-(node.name == "store")], Pointer):
            raise Undecided
        if node.name == "getelementptr" and "step" in node.attributes:
            return [self._moved(pointer, node, operands[1:])]
        if node.name == "load":
            type, cells = self._access(pointer, node, node.results[0], is_store=False)
            self._first_read.update(cell for cell in cells if cell not in self.written)
            return [regroup(concat(*map(self.byte, cells)), type.element)]
        if node.name == "store" and len(operands) == 2:
            _, cells = self._access(pointer, node, node.operands[0], is_store=True)
            self.written.update(zip(cells, split_bits(operands[0], 8)))
            return []
        raise Undecided

    def _moved(self, pointer: Pointer, node: Operation, indices: Sequence[Term]) -> Pointer:
        offset, *scales = map(int, node.attributes["step"].split())
        for index, scale in zip(indices, scales):
            number = self.concrete(scalars.widened(index, 64, signed=True))
            if number and not scale:
                raise Undecided
            offset += number * scale
        if pointer.offset + offset > _LARGEST_OFFSET:
            raise Undecided
        return pointer._replace(offset=pointer.offset + offset)

    def _access(
        self, pointer: Pointer, node: Operation, value: Name, is_store: bool
    ) -> tuple[Type, list[tuple[str, int]]]:
        promises, type = promises_of(node.attributes), value.type
        alignments = [int(found[1]) for each in promises if (found := re.match(r"align (\d+)", each))]
        is_plain = all(map(_HARMLESS.match, promises)) and not re.search("atomic|volatile", node.attributes["text"])
        if not (type and is_plain and self._allows(pointer, is_store)) or type.element.width % 8:
            raise Undecided
        if pointer.offset % max(alignments or [1 << (type.bits // 8 - 1).bit_length()]) or "big-endian" in self.head:
            raise Undecided
        cells = [(pointer.label, pointer.offset + at) for at in range(type.bits // 8)]
        tag = {each for each in promises if each.startswith("!tbaa")}
        is_constant = any(re.match(r"!tbaa !\{[^{}]*, i64 \d+, i64 1\}", each) for each in tag)
        if is_store and is_constant:
            raise Undecided
        if any(self._tags.setdefault(cell, tag) != tag for cell in cells):  # The two may promise not to alias.
            raise Undecided
        return type, cells

    def _allows(self, pointer: Pointer, is_store: bool) -> bool:
        effects = "".join(each for each in self.promises if each.startswith("memory("))
        found = re.search(r"argmem: (\w+)", effects) or re.match(r"memory\((\w+)[,)]", effects)
        access = found[1] if found else "none" if effects else "readwrite"
        # Once, these were attributes of functions too.
        end = max(place for place, word in enumerate(words_in(self.head)) if word == ")")
        whole = (each for each in self.promises if int(each.rpartition("@")[2]) > end)
        forbidden = re.search(_FORBIDS[is_store], " ".join([pointer.attributes, *whole]))
        return ("write" if is_store else "read") in access and not forbidden

    def check_end(self, end: Operation) -> None:
        """A pointer that is returned may break a promise, and so may bytes that were not initialized."""
        if any(not name.type for name in end.operands):
            raise Undecided
        for pointer in self.arguments:
            for low, high in re.findall(r"\((-?\d+), (-?\d+)\)", pointer.attributes):
                cells = ((pointer.label, at) for at in range(int(low), int(high)))
                if any(cell in self._first_read or cell not in self.written for cell in cells):
                    raise Undecided
