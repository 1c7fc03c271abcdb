"""The memory of PTX along one path, for a counterexample.

A parameter of 64 bits is the start of a large, well aligned buffer of its own, and the thread is the first of the grid.
A path is not followed if it has a misaligned access, or any instruction but these and arithmetic.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from egvec.ir import scalars
from egvec.ir.kernel import Operation
from egvec.ir.terms import Term, concat, const, split_bits
from egvec.verify.refuting.pointers import Bytes, Pointer
from egvec.verify.unknowns import Unknowns
from egvec.verify.verdicts import Undecided

_BUFFER = 1 << 32  # The size of each, and the distance between two.
_FIRST_THREAD = re.compile(r"mov\.[bsu]32 \$0, %(tid|ctaid|laneid)(\.[xyz])?")
_PARAMETER = re.compile(r"ld\.param(?:::entry)?\.[bsuf](\d+) \$0, \[([\w$]+(?:\+\d+)?)\]")
_SAME_ADDRESS = re.compile(r"cvta(\.to)?\.global\.u64 \$0, \$1")


class PtxMemory(Bytes):
    def __init__(self, head: str, unknowns: Unknowns, concrete: Callable[[Term], int]) -> None:
        super().__init__(unknowns)
        self.concrete = concrete
        self.parameters: list[str] = re.findall(r"([\w$]+)\s*[,)\[]", head.partition("(")[2])
        self._read_only: set[tuple[str, int]] = set()

    def run(self, node: Operation, operands: Sequence[Any]) -> list[object]:
        text = node.attributes.get("text", "")
        if None in operands:
            raise Undecided
        if _FIRST_THREAD.fullmatch(text):
            return [const(0, 32)]
        if _SAME_ADDRESS.fullmatch(text):
            return [operands[0]]
        if (found := _PARAMETER.fullmatch(text)) and node.is_inert:
            return [self._parameter(node, found[2], int(found[1]))]
        if node.stride and node.stride.symbol and node.stride.symbol.text in ("", "global", "read-only"):
            buffer, offset = divmod(
                self.concrete(scalars.widened(operands[0], 64, signed=False)) + node.stride.offset, _BUFFER
            )
            if 0 < buffer <= len(self.parameters):
                return [Pointer(self.parameters[buffer - 1], node.stride.symbol.text, offset)]
        if node.access and operands[-1].offset % node.access.alignment == 0:
            return self._access(node.access.size, *operands[::-1])
        raise Undecided

    def _parameter(self, node: Operation, name: str, bits: int) -> Term:
        type = node.results[0].type
        if not type or type.bits != bits or name not in self.parameters:
            raise Undecided
        if bits == 64:
            return const((self.parameters.index(name) + 1) * _BUFFER, bits)
        return self.unknowns.term(name, name, type)

    def _access(self, size: int, pointer: Pointer, stored: Term | None = None) -> list[object]:
        cells = [(pointer.label, pointer.offset + at) for at in range(size)]
        if stored:
            self.written.update(zip(cells, split_bits(stored, 8)))
        self._read_only.update(cells if pointer.attributes == "read-only" else ())
        if not self._read_only.isdisjoint(self.written):
            raise Undecided
        return [] if stored else [concat(*map(self.byte, cells))]
