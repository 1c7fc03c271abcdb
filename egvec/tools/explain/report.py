"""Explanations for a terminal. An island prints in its own language, with the cost of each op beside it."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from egvec.driver.records import FileReport
from egvec.driver.report import describe
from egvec.tables import figure, indented, printable, section, table
from egvec.target.model import Cost
from egvec.tools.explain.records import FunctionExplanation, IslandExplanation, Listing, OpCost, Reason, figures

_COSTS = ("Instructions", "Cycles")
_COLUMN = 72  # Past it, a line does not push the comments of the others to the right.
_WIDTH, _MARGIN = 110, " " * 6


def explained(function: FunctionExplanation) -> Iterator[str]:
    yield from describe(FileReport(function.path, [function.report]), optimized=True)
    yield from map(printable, _body(function))


def _body(function: FunctionExplanation) -> Iterator[str]:
    if function.first is not None or function.last is not None:
        yield from section("The function before", function.before.splitlines())
        yield from section("The function after", function.after.splitlines())
    for number, listing in enumerate(function.first or (), 1):
        yield from _listed(f"Island {number} of the input, before the steps that the notes above name", listing)
    for number, island in enumerate(function.islands, 1):
        where = f" at line {island.line}" if island.line else ""
        yield from section(f"Island {number}{where}: {island.outcome}", _island(island))
    for number, listing in enumerate(function.last or (), 1):
        yield from _listed(f"Island {number} of the output, once all is in its place", listing)


def _island(island: IslandExplanation) -> Iterator[str]:
    yield from _listed("Before" if island.after else "As it is", island.before)
    if island.after:
        yield from _listed("After", island.after)
    if island.reasons:
        yield from section("It depends on, in this order", _chain(island.reasons))
    if island.by_rules:
        yield from _listed("Without bit routing, the rules reach", island.by_rules.after)
        yield from section("That depends on, in this order", _chain(island.by_rules.reasons))
    if island.lost:
        yield from ("", f"WARNING: the rest of this explanation is missing: {island.lost}")
    if island.optimality:
        yield from ("", f"Optimality: {island.optimality}")
        if island.optimality.missed:
            yield from indented(island.optimality.missed.mlir.splitlines())


def _chain(reasons: Sequence[Reason]) -> Iterator[str]:
    for number, reason in enumerate(reasons, 1):
        place = f" ({reason.place})" if reason.place else ""
        yield f"{number:>2}. {reason.kind} {reason.name}{place}"
        for text in (reason.what, reason.rewrite):
            yield from wrap(text, _WIDTH, initial_indent=_MARGIN, subsequent_indent=_MARGIN, break_on_hyphens=False)


def _listed(title: str, listing: Listing) -> list[str]:
    title, lines = f"{title}: {figures(listing.cost)}", listing.mlir.strip().splitlines()
    if listing.lost:
        return section(title, [*lines, f"WARNING: its ops were not priced one by one: {listing.lost}"])
    width = max((len(op.mlir) for op in listing.ops if len(op.mlir) <= _COLUMN and _comment(op)), default=0)
    head, *rest = (["", "", line] for line in lines)
    marker = ";" if lines[0].startswith("define") else "//"
    ops = [[*_costs(op.cost), f"  {op.mlir:<{width}}{_comment(op, marker)}"] for op in listing.ops]
    return section(title, table([*_COSTS, "Op"], [head, *ops, *rest[len(ops) :]], _COSTS))


def _costs(cost: Cost) -> list[str]:
    return ["", ""] if cost == Cost() else [figure(cost.instructions, 2), figure(cost.cycles, 2)]


def _comment(op: OpCost, marker: str = "") -> str:
    parts = []
    if op.keys:
        keys = (key if count == 1 else f"{figure(count, 6)} x {key}" for key, count in op.keys.items())
        parts.append(f"priced as {' + '.join(keys)}")
    if op.note:
        parts.append(op.note)
    if op.origin:
        parts.append(f"written by {op.origin}")
    return f"  {marker} {'; '.join(parts)}" if parts else ""
