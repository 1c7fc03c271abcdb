"""What `explore` found. Its JSON holds these records as they are."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from egvec.tables import figure
from egvec.target.model import Cost
from egvec.tools.explain.records import Optimality

FORMAT = 1
INPUT = "input"  # The name of the form that the user gave.
PARTS = ("front", "optimality", "what-if")  # Those that can be left out.
WhatIfKind = Literal["fast-math", "range", "layout"]


@dataclass(frozen=True)
class FunctionPrice:
    """The cost of a function on one target, with each loop counted as often as it runs, spills included."""

    instructions: float
    cycles: float
    registers: int  # Live at once; an estimate.
    score: float  # By the target's objective.
    legal: bool
    objection: str = ""  # Why it is not legal.


@dataclass
class FoundForm:
    mlir: str
    verdict: str  # `proved` or `distributed`, as for `opt`; `unchanged` for the input.
    summary: str  # Its ops, in a line.
    notes: list[str] = field(default_factory=list)  # What `opt` says of it, such as how much it hoisted.


@dataclass
class Span:
    """Values of the key for which `opt` gives one form. Its score is given at both ends."""

    low: float
    high: float
    form: str
    scores: tuple[float, float]
    input_scores: tuple[float, float]


@dataclass
class KeySweep:
    """Where the key takes whole numbers, a span holds both its ends. Elsewhere, spans meet at the point of change."""

    target: str
    key: str
    whole: bool
    current: float | None  # The model's own value, if the key names just one.
    spans: list[Span]
    searches: int  # Values at which the function was optimized.
    at: dict[str, float] = field(default_factory=dict)  # In a map, the second key and its value for this row.
    note: str = ""


@dataclass
class Point:
    form: str
    price: FunctionPrice
    # `opt` gives the form with these as `--set`. None for the input, and for one found for another target.
    settings: dict[str, float] | None


@dataclass
class IslandOptimality:
    target: str
    line: int | None
    optimality: Optimality


@dataclass
class WhatIf:
    target: str
    kind: WhatIfKind
    assumption: str  # In words.
    how: str  # The options of `opt` that apply it.
    before: Cost  # Of the optimized function, without the assumption.
    after: Cost
    mlir: str  # The function, optimized under the assumption.
    order: list[int] | None = None  # For a layout: the position in which each lane of the original is stored.
    stored: list[int] | None = None  # Its inverse: the lane of the original that each position holds.

    def __str__(self) -> str:
        before, after = figure(self.before.instructions), figure(self.after.instructions)
        gain = f"{before} -> {after} instructions" if self.after != self.before else f"still {before} instructions"
        return f"{gain} on {self.target} if {self.assumption} ({self.how})"


@dataclass
class Row:
    """One input or result of an island, as a string of bits with lane 0 lowest."""

    name: str
    type: str
    lanes: int
    width: int  # Of a lane.


class Stretch(NamedTuple):
    """Neighbouring bits of one lane of an input."""

    input: int
    low: int
    length: int


@dataclass
class BitRun:
    """Neighbouring bits of one lane of a result that come about in the same way."""

    result: int
    low: int
    length: int
    kind: Literal["constant", "copy", "inverse", "computed"]
    # Copied or inverted, one stretch: as long as the run, or one bit that fills it. Computed, all that it reads.
    sources: list[Stretch] = field(default_factory=list)
    value: int | None = None  # Of a constant.
    op: str = ""  # The last that computes it.


@dataclass
class IslandBits:
    line: int | None
    inputs: list[Row]
    results: list[Row]
    runs: list[BitRun]  # Of the first lanes of the first results, in order.
    crosses_threads: bool  # Whether computed bits may also depend on the same bits of other threads.


@dataclass
class FunctionBits:
    islands: list[IslandBits] = field(default_factory=list)
    left_out: int = 0  # Islands that were too many or too large.


@dataclass
class FunctionExploration:
    path: str
    name: str
    line: int | None = None
    forms: dict[str, FoundForm] = field(default_factory=dict)
    winners: dict[str, str] = field(default_factory=dict)  # For each target, a form.
    portable: str | None = None  # With several targets, the form that is legal on all and loses least on its worst.
    matrix: dict[str, dict[str, FunctionPrice]] = field(
        default_factory=dict
    )  # The input and each winner, on each target.
    sweeps: list[KeySweep] = field(default_factory=list)  # One for each target, or for each row of its map.
    fronts: dict[str, list[Point]] = field(default_factory=dict)  # For each target, by rising registers.
    optimality: list[IslandOptimality] = field(default_factory=list)
    what_ifs: list[WhatIf] = field(default_factory=list)
    bits: FunctionBits = field(default_factory=FunctionBits)  # Of the input.
    notes: list[str] = field(default_factory=list)
