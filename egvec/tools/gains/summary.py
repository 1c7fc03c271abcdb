"""Sums up a build or a run, the greatest gain first."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import compress
from statistics import geometric_mean

from egvec.tables import counted, printable, section, table
from egvec.tools.gains.log import FORMAT, Entry
from egvec.tools.gains.records import Gain, shortened

HEADINGS = ("Kernel", "Chip", "Cycles", "With memory", "Instructions", "Hot loop", "Registers", "Source")
NUMBERS = HEADINGS[2:-1]


class Summary:
    def __init__(self, entries: Sequence[Entry]) -> None:
        # A template that many files use is compiled in each.
        distinct = {
            (each.symbol, each.chip, *each.instructions, shortened(each.place)): each
            for entry in entries
            for each in entry.gains
        }
        self.gains = sorted(distinct.values(), key=lambda each: (-each.gain, each.name, each.chip))
        self.changed = [each for each in self.gains if not each.outcome]

    @property
    def headline(self) -> str:
        kernels = counted(len(self.gains), "kernel")
        if not self.changed:
            return f"None of {kernels} changed."
        mean = geometric_mean(each.gain for each in self.changed)
        return f"{len(self.changed):,} of {kernels} changed. Those take {mean:.2f}x fewer cycles, in the mean."

    @property
    def table(self) -> tuple[list[str], list[list[str]]]:
        """The headings and the rows, without the columns that are empty."""
        rows = list(map(_row_of, self.changed))
        filled = [any(column) for column in zip(*rows)]
        return list(compress(HEADINGS, filled)), [list(compress(row, filled)) for row in rows]

    @property
    def legend(self) -> str:
        memory = " With memory is an estimate of the most that the card's bandwidth allows."
        has_memory = any(each.memory_share for each in self.changed)
        return "Cycles are static counts at the chip's issue rates, and no timings." + memory * has_memory

    @property
    def advice(self) -> dict[tuple[str, str], list[str]]:
        """The kernels for each place and change."""
        found: dict[tuple[str, str], dict[str, None]] = {}
        for gain in self.gains:
            for place, change in gain.advice:
                found.setdefault((shortened(place) or gain.name, change), {})[gain.name] = None
        return {key: list(names) for key, names in found.items()}

    @property
    def outcomes(self) -> list[tuple[str, int]]:
        return Counter(each.outcome for each in self.gains if each.outcome).most_common()

    def lines(self) -> Iterator[str]:
        yield self.headline
        if self.changed:
            headings, rows = self.table
            yield from ["", *table(headings, (list(map(printable, row)) for row in rows), NUMBERS), "", self.legend]
        if self.advice:
            advice = (
                f"{place}: {change} ({counted(len(names), 'kernel')})" for (place, change), names in self.advice.items()
            )
            yield from section("Changes to the source that may gain more", map(printable, advice))
        if self.outcomes:
            yield from section("The others", (printable(f"{number:,} {outcome}") for outcome, number in self.outcomes))

    def to_json(self) -> str:
        kernels = [asdict(each) | {"expected": round(each.expected, 3)} for each in self.gains]
        return json.dumps({"format": FORMAT, "kernels": kernels}, indent=2)


def _row_of(gain: Gain) -> list[str]:
    pairs = (" -> ".join(map(str, pair)) for pair in (gain.instructions, gain.loop, gain.registers))
    expected = f"{gain.expected:.2f}x" if gain.memory_share else ""
    return [gain.name, gain.chip, f"{gain.gain:.2f}x", expected, *pairs, shortened(gain.place)]
