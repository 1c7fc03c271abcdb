"""What became of each dispatch."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from egvec.driver.records import FORMAT
from egvec.driver.report import longer_but_faster
from egvec.tables import printable

Record = dict[str, Any]


@dataclass
class DispatchReport:
    """Plain data, as the cache and the JSON report hold it."""

    executable: str
    variant: str
    verdict: str = "unchanged"  # Or optimized; or skipped, rejected or failed, which are compiled as usual.
    reason: str = ""
    chip: str = ""
    target: str = ""
    measured_by: str = ""
    kernels: list[Record] = field(default_factory=list)  # Of each measured export: name, before, after, kept.
    search: Record | None = None  # As `opt` reports a file.
    remarks: list[str] = field(default_factory=list)


@dataclass
class DispatchOutcome:
    """`source` and `translated` are the variant's module before and after IREE's conversion, if egvec changed it."""

    report: DispatchReport
    source: str = ""
    translated: str = ""
    repeats: bool = True  # Whether another run would end the same way.

    def take(self, source: str, translated: str) -> None:
        self.report.verdict, self.source, self.translated = "optimized", source, translated

    def give_up(self, verdict: str, reason: str) -> None:
        self.report.verdict, self.report.reason, self.source, self.translated = verdict, reason, "", ""
        self.repeats &= verdict != "failed"

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> DispatchOutcome:
        fields = json.loads(text)
        return DispatchOutcome(**fields | {"report": DispatchReport(**fields["report"])})


def _figures(kernel: Record) -> str:
    def change(key: str) -> str:
        return f"{kernel['before'][key]} -> {kernel['after'][key]}"

    loops = f" ({change('in_loops')} in loops)" if kernel["before"]["in_loops"] or kernel["after"]["in_loops"] else ""
    before, after = kernel["before"], kernel["after"]
    is_trade = kernel["kept"] and any(after[key] > before[key] for key in ("instructions", "weighted"))
    trade = (
        longer_but_faster(before["cycles"], after["cycles"]) if is_trade and after["cycles"] < before["cycles"] else ""
    )
    return f"{change('instructions')} vector instructions{loops}{trade}, {change('registers')} registers"


def _lines(report: DispatchReport) -> Iterator[str]:
    head = f"{report.executable} ({report.chip or report.variant})"
    if report.verdict == "optimized":
        yield f"{head}: optimized and proved; " + (report.reason or f"counted by {report.measured_by}")
    elif report.verdict == "unchanged":
        yield f"{head}: unchanged, {report.reason}"
    else:
        yield f"{head}: compiled as usual, as {report.reason}"
    for kernel in report.kernels:
        yield f"  @{kernel['name']}: {_figures(kernel)}{'' if kernel['kept'] else ', so stock is kept'}"
    yield from (f"  {remark}" for remark in report.remarks)


def describe(reports: Sequence[DispatchReport]) -> Iterator[str]:
    for report in reports:
        yield from map(printable, _lines(report))
    if len(reports) > 1:
        yield f"{sum(report.verdict == 'optimized' for report in reports)} of {len(reports)} dispatches optimized"


def to_json(program: str, reports: Sequence[DispatchReport], notes: Sequence[str]) -> str:
    dispatches = [asdict(report) for report in reports]
    return json.dumps({"format": FORMAT, "program": program, "notes": notes, "dispatches": dispatches}, indent=2) + "\n"
