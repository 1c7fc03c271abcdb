"""Prices the functions of a document as they stand."""

from __future__ import annotations

import math
from dataclasses import dataclass

from egvec.cost.price import price_program
from egvec.cost.target import Cost, Target
from egvec.mlir.document import Chunk, Document, Operation, name_of
from egvec.mlir.islands import Island, Survey, survey
from egvec.mlir.loops import Loop, all_loops, trip_count
from egvec.report.records import FileReport, FunctionReport, IslandReport, LoopReport


@dataclass
class Function:
    chunk: Chunk
    op: Operation
    survey: Survey
    report: FunctionReport

    def island_report(self, island: Island, target: Target) -> IslandReport:
        cost = price_program(island.program, target)
        return IslandReport(
            cost, cost, self.chunk.file_line(island.ops[0]), legal=target.allows_program(island.program)
        )


def trips(loop: Loop, target: Target) -> int:
    count = trip_count(loop)
    return target.model.machine.default_trips if count is None else count


def runs(loops: tuple[Loop, ...], target: Target) -> int:
    """How often what is inside all those loops runs."""
    return math.prod(trips(loop, target) for loop in loops)


def rates_of(island: Island, target: Target) -> tuple[float, ...]:
    """An input from outside a loop changes only once for all of the loop's trips."""
    counts = [max(1, trips(loop, target)) for loop in island.loops]
    return tuple(1 / math.prod(counts[depth:]) for depth in island.input_depths)


def _totals(
    function: Function, found: Survey, target: Target
) -> tuple[list[IslandReport], Cost, Cost, list[LoopReport]]:
    """Each island's cost, their sum, their sum weighted by trips, and each loop's cost."""
    reports = [function.island_report(island, target) for island in found.islands]
    loops = {
        loop: LoopReport(line=function.chunk.file_line(loop.head), trips=trip_count(loop))
        for loop in all_loops(function.op)
    }
    total, weighted = Cost(), Cost()
    for island, report in zip(found.islands, reports):
        total += report.before
        weighted += report.before * runs(island.loops, target)
        for depth, loop in enumerate(island.loops, 1):
            loops[loop].depth = depth
            loops[loop].add(report.before, report.before)
    return reports, total, weighted, list(loops.values())


def surveyed(chunk: Chunk, op: Operation, target: Target) -> Function:
    report = FunctionReport(name=name_of(op))
    function = Function(chunk, op, survey(op, target.warp_size), report)
    report.line, report.unmodelled = function.chunk.file_line(op), dict(function.survey.unmodelled)
    report.islands, total, weighted, report.loops = _totals(function, function.survey, target)
    report.add(total, total)
    report.weighted.add(weighted, weighted)
    return function


def price_document(document: Document, target: Target) -> FileReport:
    functions = [surveyed(chunk, op, target).report for chunk in document.chunks for op in chunk.functions()]
    return FileReport(document.name, functions, document.skipped, document.notes)


def record_after(function: Function, target: Target) -> None:
    """Prices what the function has become, so that the report agrees with `egvec cost` on the output."""
    report, found = function.report, survey(function.op, target.warp_size)
    _, report.after, report.weighted.after, loops = _totals(function, found, target)
    report.unmodelled = dict(found.unmodelled)
    if len(loops) == len(report.loops):
        for old, new in zip(report.loops, loops):
            old.after = new.after
    else:  # Distribution has split or copied a loop.
        report.loops = []
