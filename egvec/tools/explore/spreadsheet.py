"""What `explore` found, as one table. `part` says what a row is, and a column that does not apply to it is empty."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict

from egvec.tables import printable
from egvec.tools.explore.records import FunctionExploration, KeySweep
from egvec.tools.explore.report import as_flags

COLUMNS = (
    *("path", "function", "line", "part", "target", "form"),
    *("instructions", "cycles", "registers", "score", "legal", "winner", "portable"),
    *("key", "low", "high", "score_low", "score_high", "input_score_low", "input_score_high", "current"),
    *("key2", "value2"),
    *("verdict", "nodes", "bound", "least"),
    *("kind", "instructions_before", "cycles_before"),
    *("how", "note"),
)
Record = Mapping[str, object]


def as_csv(functions: Iterable[FunctionExploration]) -> str:
    text = io.StringIO()
    # All text is quoted, as some spreadsheets also split at a semicolon.
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writeheader()
    for function in functions:
        where = {"path": function.path, "function": function.name, "line": function.line}
        writer.writerows({key: _cell(value) for key, value in {**where, **row}.items()} for row in _rows(function))
    return text.getvalue()


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Tabs and line ends are spelt out."""
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, int | float):
        return int(value) if value == int(value) else round(value, 6)
    return value


def _rows(function: FunctionExploration) -> Iterator[Record]:
    for form, prices in function.matrix.items():
        for target, price in prices.items():
            marks = {"winner": function.winners[target] == form, "portable": function.portable == form}
            figures = vars(price) if price.legal else {"legal": False}
            yield {"part": "matrix", "target": target, "form": form, **figures, **marks, "note": price.objection}
    for sweep in function.sweeps:
        yield from _spans(sweep)
    for target, points in function.fronts.items():
        for point in points:
            how = "" if point.settings is None else f"opt {as_flags(point.settings)}".strip()
            yield {"part": "front", "target": target, "form": point.form, **vars(point.price), "how": how}
    for island in function.optimality:
        best = island.optimality
        where = {"part": "optimality", "target": island.target, "line": island.line, "note": str(best)}
        yield {**where, **vars(best), "score": best.result}
    for what_if in function.what_ifs:
        before = {f"{name}_before": value for name, value in asdict(what_if.before).items()}
        words = {"kind": what_if.kind, "how": f"opt {what_if.how}", "note": what_if.assumption}
        yield {"part": "what-if", "target": what_if.target, **asdict(what_if.after), **before, **words}
    yield from ({"part": "note", "note": note} for note in function.notes)


def _spans(sweep: KeySweep) -> Iterator[Record]:
    whole = {"part": "sweep", "target": sweep.target, "key": sweep.key, "current": sweep.current}
    for key, value in sweep.at.items():
        whole |= {"key2": key, "value2": value}
    for span in sweep.spans:
        names = ("score_low", "score_high", "input_score_low", "input_score_high")
        scores = dict(zip(names, (*span.scores, *span.input_scores)))
        yield {**whole, **vars(span), **scores, "note": sweep.note}
