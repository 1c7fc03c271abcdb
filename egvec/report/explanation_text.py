"""Explanations for a terminal. An island prints as MLIR, with the cost of each op in a comment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from textwrap import wrap

from egvec.cost.target import Cost
from egvec.report.explanation import FunctionExplanation, IslandExplanation, Listing, OpCost, Reason, figures
from egvec.report.records import FileReport
from egvec.report.text import describe, printable

_COLUMN = 88  # Past it, a line does not push the comments of the others to the right.


def explained(function: FunctionExplanation) -> Iterator[str]:
    yield from describe(FileReport(function.path, [function.report]), optimized=True)
    yield from map(printable, _body(function))


def _body(function: FunctionExplanation) -> Iterator[str]:
    if function.first is not None or function.last is not None:
        yield from _section("The function before", function.before.splitlines())
        yield from _section("The function after", function.after.splitlines())
    for number, listing in enumerate(function.first or (), 1):
        yield from _listed(f"Island {number} of the input, before the steps that the notes above name", listing)
    for number, island in enumerate(function.islands, 1):
        yield from ("", f"Island {number}{f' at line {island.line}' * bool(island.line)}: {island.outcome}")
        yield from _indented(_island(island))
    for number, listing in enumerate(function.last or (), 1):
        yield from _listed(f"Island {number} of the output, once all is in its place", listing)


def _island(island: IslandExplanation) -> Iterator[str]:
    yield from _listed("Before" if island.after else "As it is", island.before)
    if island.after:
        yield from _listed("After", island.after)
    if island.reasons:
        yield from _section("It depends on", (line for reason in island.reasons for line in _reason(reason)))
    if island.lost:
        yield from ("", f"WARNING: the rest of this explanation is missing: {island.lost}")
    if island.optimality:
        yield from ("", f"Optimality: {island.optimality}")
        if island.optimality.missed:
            yield from _indented(island.optimality.missed.mlir.splitlines())


def _reason(reason: Reason) -> Iterator[str]:
    yield f"{reason.kind} {reason.name}" + f" ({reason.place})" * bool(reason.place)
    yield from _indented([*wrap(reason.what, 110), *filter(None, [reason.rewrite])])


def _listed(title: str, listing: Listing) -> Iterator[str]:
    if listing.lost:
        warning = f"WARNING: its ops were not priced one by one: {listing.lost}"
        return _section(f"{title}: {figures(listing.cost)}", [*listing.mlir.splitlines(), warning])
    head, *_, last, end = listing.mlir.strip().splitlines()
    width = max((len(op.mlir) for op in listing.ops if len(op.mlir) <= _COLUMN and _comment(op)), default=0)
    ops = [f"  {op.mlir:<{width}}  // {_comment(op)}" if _comment(op) else f"  {op.mlir}" for op in listing.ops]
    return _section(f"{title}: {figures(listing.cost)}", [head, *ops, last, end])


def _comment(op: OpCost) -> str:
    parts = [f"{round(op.cost.instructions, 2):.12g}i {round(op.cost.cycles, 2):.12g}c"] * (op.cost != Cost())
    parts += [", ".join(key + f" x{count:.10g}" * (count != 1) for key, count in op.keys.items()), op.note]
    return "  ".join(filter(None, [*parts, op.origin and f"[{op.origin}]"]))


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    yield from ("", title)
    yield from _indented(lines)


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (line and f"  {line}" for line in lines)
