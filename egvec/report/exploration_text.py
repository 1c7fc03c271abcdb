"""What `explore` found, for a terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from egvec.report.exploration import Form, FunctionExploration, Point, Price, Span, Sweep

_NAMES, _SUMMARY = 24, 90  # Characters.


def figure(value: float, decimals: int = 1) -> str:
    return f"{round(value, decimals):.12g}"


def as_flags(settings: Mapping[str, float] | None) -> str:
    return " ".join(f"--set {key}={figure(value, 6)}" for key, value in (settings or {}).items())


def describe(function: FunctionExploration) -> Iterator[str]:
    yield f"{function.path}{f':{function.line}' if function.line else ''}: @{function.name}"
    if function.matrix:
        yield from _section("Instructions / cycles / live registers, with * on each target's winner", _matrix(function))
    for sweep in function.sweeps:
        fixed = "".join(f", with {key} at {figure(value, 6)}" for key, value in sweep.at.items())
        now = "" if sweep.current is None else f" (now {figure(sweep.current, 6)})"
        yield from _section(f"Sweep of {sweep.key}{now} on {sweep.target}{fixed}", _sweep(sweep, function.forms))
    for target, points in function.fronts.items():
        yield from _section(f"Front on {target}", _front(points))
    if function.optimality:
        rows = (
            [f"{each.target}{f', line {each.line}' if each.line else ''}:", str(each.optimality)]
            for each in function.optimality
        )
        yield from _section("Optimality", _table(rows))
    if function.what_ifs:
        yield from _section("What if", map(str, function.what_ifs))
    if function.forms:
        yield from _section("Forms", _forms(function.forms))
    yield from (f"  {note}" for note in function.notes)


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    yield f"  {title}"
    yield from (f"    {line}" for line in lines)


def _table(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else text[:size].rpartition(",")[0] + ", ..."


def _forms(forms: Mapping[str, Form]) -> Iterator[str]:
    """Forms with the same ops, as are those that differ in what they hoist, share a line."""
    names = defaultdict(list)
    for name, form in forms.items():
        names[form.summary].append(name)
    return _table([_cut(", ".join(group), _NAMES), _cut(summary, _SUMMARY)] for summary, group in names.items())


def _costs(price: Price) -> str:
    return f"{figure(price.instructions)} / {figure(price.cycles)} / {price.registers}"


def _matrix(function: FunctionExploration) -> Iterator[str]:
    def cell(form: str, target: str, price: Price) -> str:
        return (_costs(price) if price.legal else "illegal") + " *" * (function.winners[target] == form)

    rows = [
        [form, *(cell(form, *each) for each in prices.items()), "best for all" * (form == function.portable)]
        for form, prices in function.matrix.items()
    ]
    return _table([["", *function.winners, ""], *rows])


def extent(span: Span) -> str:
    return figure(span.low, 4) + f" to {figure(span.high, 4)}" * (span.high != span.low)


def _sweep(sweep: Sweep, forms: Mapping[str, Form]) -> Iterator[str]:
    def scores(pair: tuple[float, float]) -> str:
        return " to ".join(dict.fromkeys(figure(score, 2) for score in pair))

    yield from _table(
        [extent(span), span.form, f"score {scores(span.scores)}", "; ".join(forms[span.form].notes)]
        for span in sweep.spans
    )
    if points := [figure(span.low, 4) for span in sweep.spans[1:]]:
        yield f"the winner changes at {', '.join(points)}"
    else:
        yield f"the winner does not change; the input scores {scores(sweep.spans[0].input_scores)}"
    yield from [sweep.note] if sweep.note else []


def _front(points: Sequence[Point]) -> Iterator[str]:
    rows = [[point.form, _costs(point.price), as_flags(point.settings)] for point in points]
    return _table(rows) if rows else iter(["no legal form was found"])
