"""What became of one kernel. A hit in the cache reads these, so nothing heavy is imported here."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from egvec.tables import counted, printable


@dataclass
class Gain:
    name: str  # Demangled.
    symbol: str
    chip: str
    place: str = ""  # The file and line.
    outcome: str = ""  # Why it is unchanged, if it is.
    gain: float = 1  # The cycles before over those after, with each loop as often as it runs.
    # Each of these is empty, or has the figure before and the one after.
    instructions: list[int] = field(default_factory=list)
    loop: list[int] = field(default_factory=list)  # The instructions of the longest loop.
    registers: list[int] = field(default_factory=list)
    memory_share: list[float] = field(
        default_factory=list
    )  # The estimated time of memory over that of the instructions.
    code: list[str] = field(default_factory=list)  # The names of the machine code in the log.
    device: str = ""  # The card for which memory was estimated.
    advice: list[list[str]] = field(default_factory=list)  # Each is a place and a change to the source.
    rounds: int = 0  # Of a CPU's loop: those that a trip does. The instructions are of so many.

    @property
    def expected(self) -> float:
        """The gain that memory allows."""
        before, after = self.memory_share or (0, 0)
        return self.gain * max(1, before) / max(1, after)

    @property
    def bound(self) -> str:
        """What the estimate says."""
        if not self.memory_share:
            return ""
        before, after = (share > 1 for share in self.memory_share)
        if after:
            limit = f"at most {self.expected:.1f}x" if self.expected >= 1.05 else "it may run no faster"
            return f"bound by memory on {self.device} {'before and ' * before}after, so {limit}"
        return f"not bound by memory on {self.device}"

    def lines(self) -> Iterator[str]:
        title = f"{self.name} on {self.chip}" + f" ({shortened(self.place)})" * bool(self.place)
        work = f" for {counted(self.rounds, 'round')} of the loop" * bool(self.rounds)
        figures = {f"instructions{work}": self.instructions, "in its hot loop": self.loop, "registers": self.registers}
        listed = ", ".join(f"{pair[0]} -> {pair[1]} {what}" for what, pair in figures.items() if pair)
        if self.outcome:
            yield f"{title}: {self.outcome}"
        else:
            estimate = f"; estimated: {self.bound}" * bool(self.bound)
            yield f"{title}: {self.gain:.2f}x fewer cycles, proved; {listed}{estimate}"
        yield from (f"  {shortened(place)}: {change}" if place else f"  {change}" for place, change in self.advice)


def shortened(place: str) -> str:
    """From the working folder, if it is under that."""
    return os.path.normpath(place).removeprefix(os.path.join(os.getcwd(), "")) if place else ""


def say(line: str) -> None:
    if sys.stderr:
        print(f"egvec: {printable(line)}", file=sys.stderr, flush=True)
