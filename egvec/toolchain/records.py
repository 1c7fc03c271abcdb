"""What goes into a measurement, and what comes out."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from egvec.errors import ToolError
from egvec.ir.types import Type
from egvec.toolchain.listing import MachineInstruction, loop_depths, loops_in

_HEAD = re.compile(r'^\s*func\.func\s+(?:(?:public|private|nested)\s+)?@(?:"(?:[^"\\]|\\.)*"|[\w$.-]+)', re.MULTILINE)


@dataclass(frozen=True)
class Subject:
    """What is measured: one `func.func` in MLIR 22's spelling, or LLVM IR."""

    text: str
    name: str
    arguments: tuple[Type, ...]
    results: tuple[Type, ...]
    other_arguments: tuple[str, ...] = ()  # The types of those that follow and are not words: memrefs and indices.
    symbols: str = ""  # The functions and globals that it refers to.
    subgroup_size: int | None = None  # By default, the chip's usual one.
    flushes_f32: bool = False
    is_module: bool = False  # The text is then PTX, or a module from `llvm_kernels`. It is compiled as it stands.
    is_ptx: bool = False
    is_llvm_snippet: bool = False  # The text is then a function on words, from the same place.

    @property
    def is_on_registers(self) -> bool:
        return bool(self.results) and not self.other_arguments

    def renamed(self, symbol: str) -> str:
        """The text as a private function of that name, so that many can share a module."""
        text, found = _HEAD.subn(f"func.func private @{symbol}", self.text)
        if found != 1:
            raise ToolError(f"expected one func.func, found {found}")
        return text


@dataclass(frozen=True)
class Measurement:
    """What a function costs one thread. `registers` is the whole kernel's, with its addresses and counter."""

    instructions: int
    registers: int
    by_depth: tuple[int, ...]  # The instructions outside the function's loops, in one loop, in two, and so on.
    opcodes_by_depth: tuple[Counter[str], ...]
    uncertainty: int = 0  # By how many instructions the stock compilers may differ, either way.
    # Of code that is counted whole: its loads, stores, branches, and scalar and uniform work, which take time too.
    others_by_depth: tuple[Counter[str], ...] = ()
    traffic_by_depth: tuple[int, ...] = ()  # The bytes that a whole kernel's accesses to global memory move.
    spills: int = 0  # The instructions that access the thread's stack.
    longest_loop: Measurement | None = None  # Of a whole kernel. The loops within it count once.

    @property
    def opcodes(self) -> dict[str, int]:
        """The most frequent first."""
        return dict(sum(self.opcodes_by_depth, Counter()).most_common())


class Compiled(NamedTuple):
    """A module for a CPU."""

    optimized: str  # LLVM IR, with the names of its blocks.
    assembly: str


class MachineCode(NamedTuple):
    """A compiled kernel, and its vector registers."""

    code: list[MachineInstruction]
    registers: int
    inexact_lanes: int = 0  # Those that could not be compiled quite as the stock compilers do.

    def whole(self) -> Measurement:
        """Counts all the kernel's code."""
        loop = [(self.code[i], 0) for i in max(loops_in(self.code), key=len, default=())]
        whole = self.part(list(zip(self.code, loop_depths(self.code))))
        return replace(whole, longest_loop=self.part(loop)) if len(loop) > 1 else whole

    def part(self, code: Sequence[tuple[MachineInstruction, int]]) -> Measurement:
        """Counts some of the kernel's instructions, each of which comes with its loop depth."""
        depths = range(1 + max((depth for _, depth in code), default=0))
        levels = [[each for each, at in code if at == depth] for depth in depths]
        opcodes = tuple(Counter(each.opcode for each in level if each.is_counted) for level in levels)
        lengths = tuple(each.total() for each in opcodes)
        return Measurement(
            sum(lengths),
            self.registers,
            lengths,
            opcodes,
            # The bounds are from comparisons: see docs/cost-models.md.
            uncertainty=min(5 * self.inexact_lanes, math.ceil(0.35 * sum(lengths))),
            others_by_depth=tuple(Counter(each.opcode for each in level if not each.is_counted) for level in levels),
            traffic_by_depth=tuple(sum(each.traffic for each in level) for level in levels),
            spills=sum(each.on_stack for each, _ in code),
        )
