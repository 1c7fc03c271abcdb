"""What `explore` found, for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from egvec.tables import figure, indented, section, table
from egvec.tools.explore.records import FoundForm, FunctionExploration, FunctionPrice, KeySweep, Point, Span

_COSTS = ("Instructions", "Cycles", "Live registers")
_NAMES, _SUMMARY = 24, 90  # Characters.


def as_flags(settings: Mapping[str, float] | None) -> str:
    return " ".join(f"--set {key}={figure(value, 6)}" for key, value in (settings or {}).items())


def extent(span: Span) -> str:
    return between((span.low, span.high), 4)


def between(ends: tuple[float, float], decimals: int = 2) -> str:
    """As `1 to 3`, or as one figure where both are alike."""
    return " to ".join(dict.fromkeys(figure(end, decimals) for end in ends))


def describe(function: FunctionExploration) -> Iterator[str]:
    place = f"{function.path}:{function.line}" if function.line else function.path
    yield f"{place}: @{function.name}"
    yield from indented(_parts(function))


def _parts(function: FunctionExploration) -> Iterator[str]:
    if function.matrix:
        yield from section("Each winner on each target", _matrix(function))
    for sweep in function.sweeps:
        fixed = "".join(f", with {key} at {figure(value, 6)}" for key, value in sweep.at.items())
        now = "" if sweep.current is None else f" (now {figure(sweep.current, 6)})"
        yield from section(f"Sweep of {sweep.key}{now} on {sweep.target}{fixed}", _sweep(sweep, function.forms))
    for target, points in function.fronts.items():
        yield from section(f"Pareto front on {target}", _front(points))
    if function.optimality:
        rows = ([each.target, str(each.line or ""), str(each.optimality)] for each in function.optimality)
        yield from section("Optimality", table(["Target", "Line", "Result"], rows, ["Line"]))
    if function.what_ifs:
        yield from section("What if", map(str, function.what_ifs))
    if function.forms:
        yield from section("Forms", _forms(function.forms))
    if function.notes:
        yield from section("Notes", function.notes)


def _costs(price: FunctionPrice) -> list[str]:
    if not price.legal:
        return [""] * len(_COSTS)
    return [figure(price.instructions), figure(price.cycles), str(price.registers)]


def _matrix(function: FunctionExploration) -> Iterator[str]:
    rows = []
    for target, winner in function.winners.items():
        for form, prices in function.matrix.items():
            price = prices[target]
            remarks = {
                "winner": form == winner,
                "best for all targets": form == function.portable,
                f"illegal: {price.objection}": not price.legal,
            }
            rows.append([target, form, *_costs(price), ", ".join(text for text, holds in remarks.items() if holds)])
    return table(["Target", "Form", *_COSTS, "Remark"], rows, _COSTS)


def _sweep(sweep: KeySweep, forms: Mapping[str, FoundForm]) -> Iterator[str]:
    rows = (
        [extent(span), span.form, between(span.scores), between(span.input_scores), "; ".join(forms[span.form].notes)]
        for span in sweep.spans
    )
    yield from table([sweep.key, "Winner", "Score", "Input's score", "Remark"], rows)
    points = ", ".join(figure(span.low, 4) for span in sweep.spans[1:])
    yield f"the winner changes at {points}" if points else "the winner does not change"
    if sweep.note:
        yield sweep.note


def _front(points: Sequence[Point]) -> Iterator[str]:
    if not points:
        yield "no legal form was found"
    rows = ([point.form, *_costs(point.price), as_flags(point.settings)] for point in points)
    yield from table(["Form", *_COSTS, "From opt with"], rows, _COSTS)


def _forms(forms: Mapping[str, FoundForm]) -> Iterator[str]:
    """Forms with the same ops, as are those that differ in what they hoist, share a line."""
    names = defaultdict(list)
    for name, form in forms.items():
        names[form.summary].append(name)
    rows = ([_cut(", ".join(group), _NAMES), _cut(summary, _SUMMARY)] for summary, group in names.items())
    return table(["Form", "Ops"], rows)


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else text[:size].rpartition(",")[0] + ", ..."
