"""Reports for a terminal."""

from collections.abc import Iterator
from itertools import zip_longest

from egvec.driver.records import Costs, FileReport, FunctionReport, IslandReport
from egvec.tables import counted, printable

_VERDICTS = {
    "proved": "proved",
    "distributed": "warp regions distributed (a trusted step), all else proved",
    "unchanged": "unchanged, nothing better found",
    "unproved": "unchanged, a better form could not be proved",
    "unfinished": "unchanged, the search did not finish",
}


def _costs(change: Costs, compare: bool) -> str:
    def figure(field: str) -> str:
        before, after = (f"{round(getattr(cost, field), 1):.12g}" for cost in (change.before, change.after))
        return f"{before} -> {after} {field}" if compare else f"{before} {field}"

    return f"{figure('instructions')}, {figure('cycles')}"


def describe(file: FileReport, optimized: bool) -> Iterator[str]:
    for reason in file.skipped:
        yield printable(f"{reason} (this part is passed through)")
    yield from map(printable, file.notes)
    if not file.functions:
        yield printable(f"{file.path}: no functions")
    for function in file.functions:
        yield from map(printable, _function(file.path, function, optimized))


def _trade(report: FunctionReport | IslandReport) -> str:
    """A remark for a result that has more instructions but takes fewer cycles."""
    length, time = report.measured, report.measured_cycles
    if length and time and length["after"] > length["before"] and time["after"] < time["before"]:
        return longer_but_faster(time["before"], time["after"])
    return ""


def longer_but_faster(before: float, after: float) -> str:
    return f" (longer, but faster: {before:g} -> {after:g} cycles at the chip's issue rates)"


def verdict_of(function: FunctionReport) -> str:
    return f"skipped, as {function.skipped}" if function.skipped else _VERDICTS[function.verdict]


def summary(function: FunctionReport, optimized: bool) -> str:
    if function.skipped:
        return verdict_of(function)
    if not optimized:
        return _costs(function, compare=False)
    if function.vectorized:
        return f"vectorized {counted(len(function.vectorized), 'loop')}; {_VERDICTS[function.verdict]}"
    if not function.is_complete and not any(island.stop for island in function.islands):
        return _VERDICTS[function.verdict]
    if weighted := function.measured_weighted:
        figures = f"{weighted['before']} -> {weighted['after']} instructions, measured and weighted by trip counts"
    elif function.measured:
        figures = (
            f"{function.measured['before']} -> {function.measured['after']} instructions, measured{_trade(function)}"
        )
    else:
        figures = f"{_costs(function, compare=True)}, predicted"
    stops = ", ".join(dict.fromkeys(island.stop for island in function.islands)) or "nothing to search"
    return f"{figures}; {_VERDICTS[function.verdict]}; search: {stops}"


def _function(path: str, function: FunctionReport, optimized: bool) -> Iterator[str]:
    yield f"{path}{f':{function.line}' if function.line else ''}: @{function.name}: {summary(function, optimized)}"
    if depths := function.measured_by_depth:
        for depth, (before, after) in enumerate(zip_longest(depths["before"], depths["after"], fillvalue=0)):
            where = f"in loops of depth {depth}" if depth else "outside the loops"
            yield f"  measured {where}: {before} -> {after} instructions"
    for each in function.vectorized:
        tested = ", behind a test of its addresses" * each.is_tested
        trip = _costs(Costs(each.before * each.rounds, each.after * each.rounds), True)
        yield f"  loop at {each.place or f'line {each.line}'}: {trip} for {each.rounds} rounds, measured{tested}"
    predicted = ", predicted" if function.measured else ""
    for loop in () if function.skipped else function.loops:
        where = f" at line {loop.line}" if loop.line else ""
        yield f"{'  ' * loop.depth}loop{where}: {_costs(loop, optimized)} an iteration{predicted}"
    if function.loops and not function.skipped:
        yield f"  weighted by trip counts: {_costs(function.weighted, optimized)}{predicted}"
    yield from (f"  {line}" for line in (*_parts(function), *caveats(function), *function.notes))
    if function.unmodelled:
        ops = (f"{name} x{count}" if count > 1 else name for name, count in function.unmodelled.items())
        yield f"  not modelled: {', '.join(ops)}"


def _where(island: IslandReport) -> str:
    return f"at line {island.line}" if island.line else "in this function"


def _parts(function: FunctionReport) -> Iterator[str]:
    for island in function.islands:
        if island.measured and not function.measured:
            change = f"{island.measured['before']} -> {island.measured['after']} instructions"
            yield f"measured {_where(island)}: {change}{_trade(island)}"
        if not island.legal:
            yield f"not legal on this target: the ops {_where(island)}"


def caveats(function: FunctionReport) -> Iterator[str]:
    """What the proofs rely on, and what went wrong."""
    for island in function.islands:
        where = _where(island)
        if island.relied_on:
            yield f"the proof {where} relies on {island.relied_on}"
        if island.lost:
            yield f"WARNING: kept the ops {where}: {island.lost}"
        if island.unproved and not island.changed:
            yield f"kept the ops {where}: z3 could not prove {island.unproved[0]}"
        for detail in island.refuted:
            yield f"WARNING: a candidate for the ops {where} was REFUTED, and not used: {detail}"
            yield "WARNING: this is a bug in egvec. Please report it, with this input."
    yield from (f"WARNING: {why}" for why in function.lost)
    yield from (f"WARNING: {error}. This is a bug in egvec. Please report it." for error in function.errors)
