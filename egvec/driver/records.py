"""What a run found. The JSON report holds these records as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from egvec.target.model import Cost

if TYPE_CHECKING:
    from egvec.driver.measuring import Count

FORMAT = 1
_Placed = TypeVar("_Placed", "LoopReport", "IslandReport", "FunctionReport")


@dataclass
class Costs:
    before: Cost = field(default_factory=Cost)
    after: Cost = field(default_factory=Cost)

    def add(self, before: Cost, after: Cost) -> None:
        self.before, self.after = self.before + before, self.after + after


@dataclass
class LoopReport(Costs):
    """One iteration, with the loops inside it counted once."""

    line: int | None = None
    depth: int = 1
    trips: int | None = None  # None where it is unknown.


@dataclass
class IslandReport(Costs):
    line: int | None = None
    changed: bool = False
    legal: bool = True
    stop: str = ""  # Why the search ended, as in "saturated".
    relied_on: str = ""  # The fast-math flags and the ranges that the proof needed.
    unproved: list[str] = field(default_factory=list)
    refuted: list[str] = field(default_factory=list)
    measured: dict[str, int] | None = None  # Real instructions, before and after.
    lost: str = ""  # Why its search did not finish, so that it stays as it was.
    measured_cycles: dict[str, float] | None = None  # Of those instructions, at the model's issue rates.


@dataclass
class VectorLoopReport(Costs):
    """The instructions and cycles of one round of a CPU's loop, as compiled without egvec and with it."""

    line: int | None = None
    rounds: int = 1  # In a trip of the vector loop.
    place: str = ""  # In the source that it was compiled from.
    is_tested: bool = False  # Whether it runs only where its pointers do not overlap and its indices do not wrap.

    @property
    def gain(self) -> float:
        return self.before.cycles / self.after.cycles


@dataclass
class FunctionReport(Costs):
    name: str = ""
    line: int | None = None
    verdict: str = "unchanged"
    weighted: Costs = field(default_factory=Costs)  # With each loop counted as often as it runs.
    islands: list[IslandReport] = field(default_factory=list)
    loops: list[LoopReport] = field(default_factory=list)
    unmodelled: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Faults in egvec itself, each of which left ops as they were.
    measured: dict[str, int] | None = None  # Real instructions of the whole function, before and after.
    measured_by_depth: dict[str, list[int]] | None = None  # The same, outside all loops, in one, in two, and so on.
    skipped: str = ""  # Why there was nothing to search.
    lost: list[str] = field(default_factory=list)  # The passes that a limit stopped.
    measured_cycles: dict[str, float] | None = None  # Of the measured instructions, at the model's issue rates.
    # Where loops were unrolled or branches made selects: the instructions, each as often as its loops run.
    measured_weighted: dict[str, int] | None = None
    measured_gain: float | None = None  # The cycles before over those after, with each loop as often as it runs.
    vectorized: list[VectorLoopReport] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        """Whether no fault and no limit had a part in the result."""
        return not (self.errors or self.lost or any(island.lost for island in self.islands))

    def moved(self, lines: int) -> FunctionReport:
        """The report on the same text, that many lines further down."""

        def placed(record: _Placed) -> _Placed:
            return replace(record, line=record.line and record.line + lines)

        def reworded(texts: list[str]) -> list[str]:
            return [re.sub(r"(?<=\bline )\d+", lambda line: str(int(line[0]) + lines), text) for text in texts]

        islands, loops = list(map(placed, self.islands)), list(map(placed, self.loops))
        return replace(
            placed(self), islands=islands, loops=loops, notes=reworded(self.notes), errors=reworded(self.errors)
        )


def record_measured(report: IslandReport | FunctionReport, before: Cost, after: Cost) -> None:
    report.measured = {"before": round(before.instructions), "after": round(after.instructions)}
    report.measured_cycles = {"before": before.cycles, "after": after.cycles}


def record_counts(report: FunctionReport, before: Count, after: Count) -> None:
    """Records the whole function's counts, in all and by loop depth."""
    record_measured(report, before.total, after.total)
    if len(before.by_depth) > 1 or len(after.by_depth) > 1:
        lengths = ([round(cost.instructions) for cost in count.by_depth] for count in (before, after))
        report.measured_by_depth = dict(zip(("before", "after"), lengths))


@dataclass
class FileReport:
    path: str
    functions: list[FunctionReport] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def to_json(target: str, files: Sequence[FileReport]) -> str:
    return json.dumps({"format": FORMAT, "target": target, "files": [asdict(file) for file in files]}, indent=2) + "\n"
