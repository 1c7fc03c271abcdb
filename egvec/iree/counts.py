"""The size of a whole kernel, read from its machine code, and whether one kernel is worse than another."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

_TRIPS = 16  # Machine code does not say how often a loop runs.


@dataclass(frozen=True)
class Counts:
    instructions: int  # Of the vector unit. A dual-issue pair is one.
    in_loops: int
    transfers: int  # Loads, stores, spills and exchanges through shared memory.
    weighted: int  # Both kinds, each as often as the loops around it are taken to run.
    traffic: int  # The bytes that its loads and stores of global memory move, each counted once.
    traffic_in_loops: int
    registers: int

    def fault_against(self, stock: Counts) -> str:
        """How this fails to improve on the stock kernel, or nothing.

        egvec changes no load or store. So if the two differ in traffic, the back end has unrolled them differently,
        their loops cannot be compared, and the one that is unrolled less stands for more than its length.
        """
        unrolling = max(1, stock.traffic / max(1, self.traffic))
        if self.registers > stock.registers:
            return "needs more registers"
        if self.instructions > stock.instructions or self._length > stock._length:
            return "is longer"
        if self._length * unrolling > stock._length:
            return "is longer for the memory that it moves"
        if self.traffic == stock.traffic and (self.weighted > stock.weighted or self.in_loops > stock.in_loops):
            return "is longer in its loops"
        return "is no shorter" if self == stock else ""

    def unrolling_to_match(self, stock: Counts) -> int:
        """How many times this kernel's rolled loops must be unrolled to move the memory that the stock one does."""
        return 1 + round((stock.traffic - self.traffic) / self.traffic_in_loops) if self.traffic_in_loops else 1

    @property
    def _length(self) -> int:
        return self.instructions + self.transfers


class _Syntax(NamedTuple):
    """Patterns for a line."""

    label: str
    branch: str
    instruction: str
    transfer: str
    traffic: Callable[[str], int]


def _amd_traffic(line: str) -> int:
    if not (found := re.match(r"\s*(?:buffer|global|flat)_(?:load|store)_(\w+)", line)):
        return 0
    if bits := re.search(r"(?:^|_)[biu](\d+)", found[1]):
        return int(bits[1]) // 8
    return 1 if "byte" in found[1] else 2 if "short" in found[1] else 4 * int(found[1].partition("dwordx")[2] or 1)


def _nvidia_traffic(line: str) -> int:
    if not (found := re.search(r"\b(?:LDG|STG)(\S*)", line)):
        return 0
    bits = re.search(r"\.[US]?(8|16|64|128)\b", found[1])
    return int(bits[1]) // 8 if bits else 4


_AMD = _Syntax(
    r"(\.?L?BB\w+):", r"s_c?branch\w* (\.?L?BB\w+)", r"\s*v_", r"\s*(buffer|global|flat|scratch|ds)_", _amd_traffic
)
# An instruction follows its address and perhaps a predicate. Those in U run once a warp, on the uniform unit.
_OPCODE, _NVIDIA_TRANSFERS = r"\s*/\*\w+\*/\s+(?:@\S+\s+)?", r"(LD|ST)(G|S|L|SM|GSTS)?\b"
_NVIDIA = _Syntax(
    r"(\.L\w+):",
    r"\bBRA\b.*\((\.L\w+)\)",
    rf"{_OPCODE}(?!U|NOP|BRA|EXIT|{_NVIDIA_TRANSFERS})[A-Z]",
    _OPCODE + _NVIDIA_TRANSFERS,
    _nvidia_traffic,
)


def _counts(listing: str, syntax: _Syntax, registers: int) -> Counts:
    lines = listing.splitlines()
    labels: dict[str, int] = {}
    loops: dict[int, int] = {}  # From a label to the last branch back to it.
    for number, line in enumerate(lines):
        if defined := re.match(syntax.label, line):
            labels[defined[1]] = number
        elif (taken := re.search(syntax.branch, line)) and taken[1] in labels:
            loops[labels[taken[1]]] = number

    def depth(number: int) -> int:
        return sum(start < number < end for start, end in loops.items())

    def depths(pattern: str) -> list[int]:
        return [depth(number) for number, line in enumerate(lines) if re.match(pattern, line)]

    instructions, transfers = depths(syntax.instruction), depths(syntax.transfer)
    traffic = [(syntax.traffic(line), depth(number)) for number, line in enumerate(lines)]
    return Counts(
        instructions=len(instructions),
        in_loops=sum(map(bool, instructions)),
        transfers=len(transfers),
        weighted=sum(_TRIPS**depth for depth in instructions + transfers),
        traffic=sum(size for size, _ in traffic),
        traffic_in_loops=sum(size for size, depth in traffic if depth),
        registers=registers,
    )


def of_rocm(assembly: str) -> dict[str, Counts]:
    """Each kernel of a `.rocmasm` file."""
    registers = re.findall(r"(?s)\.amdhsa_kernel (\S+).*?\.amdhsa_next_free_vgpr (\d+)", assembly)
    listings = dict(re.findall(r"(?ms)^([^\s.;][^\s:]*):.*?\n(.*?)^\.Lfunc_end", assembly))
    used = dict(re.findall(r"(?s)\.name: +(\S+)\n(?:(?!\.name:).)*?\.vgpr_count: +(\d+)", assembly))
    return {name: _counts(listings[name], _AMD, int(used.get(name, count))) for name, count in registers}


def of_nvidia(disassembly: str) -> dict[str, Counts]:
    """Each kernel that nvdisasm prints."""
    _, *parts = re.split(r"(?m)^\s*\.section\s+\.text\.([^,]+),", disassembly)
    return {
        name: _counts(listing, _NVIDIA, _nvidia_registers(listing)) for name, listing in zip(parts[::2], parts[1::2])
    }


def _nvidia_registers(listing: str) -> int:
    stated = re.search(r"SHI_REGISTERS=(\d+)", listing)
    return int(stated[1]) if stated else 1 + max(map(int, re.findall(r"\bR(\d+)", listing)), default=-1)


def of_radv(listing: str) -> Counts:
    """One shader. RADV reports registers in whole allocation blocks, which hide small differences."""
    return _counts(listing, _AMD, 1 + max(map(int, re.findall(r"\bv(?:\[\d+:)?(\d+)", listing)), default=-1))
