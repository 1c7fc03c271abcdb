"""Prices functions as they stand."""

import math

from egvec.analysis.islands import Island, Survey, survey
from egvec.analysis.trips import expected_trips, runs, trip_count
from egvec.driver.records import FileReport, FunctionReport, IslandReport, LoopReport
from egvec.frontend.function import File, Function
from egvec.target.model import Cost, Target
from egvec.target.price import price_program


def island_report(island: Island, target: Target, predicts: bool = True) -> IslandReport:
    cost = price_program(island.program, target) if predicts else Cost()
    return IslandReport(cost, cost, island.ops[0].line, legal=target.allows_program(island.program))


def frequencies_of(island: Island, target: Target) -> tuple[float, ...]:
    """An input from outside a loop changes only once for all of the loop's trips."""
    counts = [max(1, expected_trips(loop, target.model.machine.default_trips)) for loop in island.loops]
    return tuple(1 / math.prod(counts[depth:]) for depth in island.input_depths)


def surveyed(function: Function, threads: int) -> Survey:
    return survey(function.read(threads))


def report_on(found: Survey, target: Target, predicts: bool = True) -> FunctionReport:
    kernel = found.kernel
    report = FunctionReport(name=kernel.name, line=kernel.line, unmodelled=dict(found.unmodelled))
    depths = {loop: depth for around in kernel.loops.values() for depth, loop in enumerate(around, 1)}
    loops = {loop: LoopReport(line=loop.head.line, depth=n, trips=trip_count(loop)) for loop, n in depths.items()}
    for island in found.islands:
        report.islands.append(island_report(island, target, predicts))
        cost = report.islands[-1].before
        weighted = cost * runs(island.loops, target.model.machine.default_trips)
        report.add(cost, cost)
        report.weighted.add(weighted, weighted)
        for loop in island.loops:
            loops[loop].add(cost, cost)
    report.loops = list(loops.values())
    if kernel.closed_by:
        report.skipped = f"egvec does not look into {kernel.closed_by}"
    elif not found.islands:
        report.skipped = "it has no work that egvec models"
    return report


def price_function(function: Function, target: Target) -> FunctionReport:
    if function.problem:
        return FunctionReport(name=function.name, line=function.line, skipped=function.problem)
    return report_on(surveyed(function, target.warp_size), target)


def price_file(file: File, target: Target) -> FileReport:
    functions = [price_function(function, target) for function in file.functions]
    return FileReport(file.name, functions, list(file.skipped), list(file.notes))


def record_after(report: FunctionReport, found: Survey, target: Target) -> None:
    """Prices what the function has become, so that the report agrees with `egvec cost` on the output."""
    new = report_on(found, target)
    report.after, report.weighted.after = new.after, new.weighted.after
    report.unmodelled = {name: count for name, count in new.unmodelled.items() if name != "llvm.freeze"}
    if len(new.loops) == len(report.loops):
        for old, loop in zip(report.loops, new.loops):
            old.after = loop.after
    else:  # A loop has been unrolled, split or copied.
        report.loops = []
