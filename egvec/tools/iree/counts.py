"""The figures of a whole kernel that IREE's report gives, read from its machine code."""

from __future__ import annotations

from dataclasses import dataclass

from egvec.driver import policy
from egvec.driver.measuring import Count, count_of_kernel
from egvec.target.model import Target
from egvec.toolchain.listing import loop_depths
from egvec.toolchain.records import MachineCode

_TRIPS = 16  # Machine code does not say how often a loop runs.


@dataclass(frozen=True)
class Counts:
    instructions: int  # Of the vector unit. A dual-issue pair is two.
    in_loops: int
    transfers: int  # Loads, stores, spills and exchanges through shared memory.
    weighted: int  # Both kinds, each as often as the loops around it are taken to run.
    traffic: int  # The bytes that its loads and stores of global memory move, each counted once.
    traffic_in_loops: int
    registers: int
    cycles: float  # Of all its instructions, with loops weighted.
    count: Count  # What the policy judges it by.

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "count"}

    def fault_against(self, stock: Counts, target: Target) -> str:
        """How this fails to improve on the stock kernel, or nothing."""
        if policy.score(self.count, stock.count, target) < policy.score(stock.count, stock.count, target):
            return "" if policy.is_beyond_doubt(self.cycles, stock.cycles, target) else "is about as fast"
        return policy.veto(self.count, stock.count, target) or "is no faster and no shorter"

    def unrolling_to_match(self, stock: Counts) -> int:
        """How many times this kernel's rolled loops must be unrolled to move the memory that the stock one does."""
        return 1 + round((stock.traffic - self.traffic) / self.traffic_in_loops) if self.traffic_in_loops else 1


def of_kernel(kernel: MachineCode, target: Target) -> Counts:
    code = list(zip(kernel.code, loop_depths(kernel.code)))
    instructions = [depth for each, depth in code if each.unit == "vector"]
    transfers = [depth for each, depth in code if each.unit in ("local", "global")]
    count = count_of_kernel(kernel, target)
    return Counts(
        instructions=len(instructions),
        in_loops=sum(map(bool, instructions)),
        transfers=len(transfers),
        weighted=sum(_TRIPS**depth for depth in instructions + transfers),
        traffic=sum(each.traffic for each, _ in code),
        traffic_in_loops=sum(each.traffic for each, depth in code if depth),
        registers=kernel.registers,
        cycles=policy.cost_beside(count, count, target).cycles,
        count=count,
    )
