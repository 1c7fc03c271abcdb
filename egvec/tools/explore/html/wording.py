"""Records in the words of the page's tables."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.tables import figure
from egvec.tools.explore.records import BitRun, FunctionExploration, FunctionPrice, IslandBits, Row

HEAT = (1, 1.25, 2, 4)  # Scores, as multiples of the winner's, up to which a cell of the matrix has one shade.
_SOURCES = 8
_VERDICTS = {"proved": "proved", "distributed": "proved, after trusted warp distribution", "unchanged": "as given"}


class FormListing(NamedTuple):
    name: str
    verdict: str
    summary: str
    notes: Sequence[str]
    mlir: str


def listings(function: FunctionExploration) -> Iterator[FormListing]:
    """All the MLIR that was found, the input first."""
    for name, form in function.forms.items():
        yield FormListing(name, _VERDICTS.get(form.verdict, form.verdict), form.summary, form.notes, form.mlir)
    for number, what_if in enumerate(function.what_ifs, 1):
        summary = f"on {what_if.target}, if {what_if.assumption}"
        yield FormListing(f"if-{number}", "proved only under its assumption", summary, [what_if.how], what_if.mlir)
    for number, island in enumerate(function.optimality, 1):
        if missed := island.optimality.missed:
            summary = f"on {island.target}, one island's form that extraction missed"
            yield FormListing(f"missed-{number}", "proved", summary, [], missed.mlir)


def against(price: FunctionPrice, winner: FunctionPrice) -> tuple[int, str]:
    """A cell's shade, and its score beside the winner's."""
    if not winner.score:
        return (len(HEAT), f"+{figure(price.score, 2)}") if price.score else (0, "same")
    ratio = price.score / winner.score
    return bisect_left(HEAT, ratio), f"{figure(ratio, 2)}\N{MULTIPLICATION SIGN}"


def destination(island: IslandBits, run: BitRun) -> str:
    return _bits(island.results[run.result], run.low, run.length)


def origin(island: IslandBits, run: BitRun) -> str:
    if run.kind == "constant":
        return f"the constant {run.value:#x}"
    sources = ", ".join(_bits(island.inputs[number], low, length) for number, low, length in run.sources[:_SOURCES])
    if run.kind == "computed":
        more = f" and {len(run.sources) - _SOURCES:,} more" if len(run.sources) > _SOURCES else ""
        return f"{run.op}, from {sources or 'no input'}{more}"
    inverted = ", inverted" if run.kind == "inverse" else ""
    repeated = ", repeated" if run.sources[0].length < run.length else ""
    return sources + inverted + repeated


def _bits(row: Row, low: int, length: int) -> str:
    lane, first = divmod(low, row.width)
    part = f" bits {first} to {first + length - 1}" if length > 1 else f" bit {first}"
    name = f"{row.name}[{lane}]" if row.lanes > 1 else row.name
    return name + part if length < row.width else name
