"""Runs the pipeline on each function, and keeps of its changes what leaves the function valid and no slower.

An island that is faster alone may still make its function slower, if LLVM had folded it into its neighbours. So the
function is counted whole. If it has lost, the pipeline runs again from the input with some of the changes left out.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import chain, zip_longest
from typing import Any, Self, TypeVar

from egvec.driver import judging, policy
from egvec.driver.assuming import check_assumptions
from egvec.driver.job import RESHAPINGS, Change, Job, Options, Services
from egvec.driver.pipeline import PREPARE, REWRITE, Pass
from egvec.driver.pricing import price_function
from egvec.driver.records import FileReport, FunctionReport, record_counts
from egvec.driver.vectorize import Vectorization, has_vector_islands
from egvec.driver.workers.pool import OVERDUE, Pool
from egvec.driver.workers.resources import Resources
from egvec.driver.workers.sandbox import Crashed, Lost, guarded
from egvec.driver.workers.watchdog import limited
from egvec.frontend.function import File, Function
from egvec.frontend.llvm.function import LlvmFunction
from egvec.target.model import Target

T = TypeVar("T")
Progress = Callable[[Sequence[Any]], Iterable[Any]]
_AHEAD = 256  # Functions whose tasks are handed out before the first of them is waited for.


def optimize_files(
    files: Sequence[File],
    target: Target,
    options: Options | None = None,
    progress: Progress = iter,
    services: Services | None = None,
) -> list[FileReport]:
    """Changes the files in place. Without services, all runs in this process, with no cache."""
    options, services = options or Options(), services or Services(Pool(Resources(jobs=0, cache=False)))
    check_assumptions(files, options.assume)
    for file in files:
        file.check_target(target)
    # A twin takes the other's result. But an assumption may tell them apart, by a line.
    own = dict.fromkeys(each for file in files for each in file.functions if options.assume or not each.twin)
    ticks, reports = iter(progress(list(own))), dict[Function, FunctionReport]()
    for rounds in zip_longest(*(file.rounds() for file in files), fillvalue=()):
        started = (optimization_of(each, target, options, services) for each in chain(*rounds) if each in own)
        for optimization in _ahead(each.rewrite() for each in _ahead(each.prepare() for each in started)):
            next(ticks)
            reports[optimization.function] = optimization.finish()
    next(ticks, None)
    for file in files:
        reports |= unprintable(file, target)
        for twin in (each for each in file.functions if each not in reports):
            assert twin.twin
            reports[twin] = reports[twin.twin].moved(twin.follow_twin())
    return [FileReport(f.name, [reports[each] for each in f.functions], list(f.skipped), list(f.notes)) for f in files]


def optimization_of(
    function: Function, target: Target, options: Options, services: Services
) -> Optimization | Vectorization:
    """A CPU's scalar code is left to LLVM's vectorizers, but for the loops that egvec does better."""
    if target.backend.simd and isinstance(function, LlvmFunction) and not has_vector_islands(function):
        return Vectorization(function, target, options, services)
    return Optimization(function, target, options, services)


def unprintable(file: File, target: Target) -> dict[Function, FunctionReport]:
    """If the changes to a file cannot be written down, drops them and gives the true reports on its functions."""
    try:
        guarded(file.__str__)
        return {}
    except Crashed as why:
        errors = [f"writing failed, with {why}"]
    for function in file.functions:
        function.restore()
    return {each: replace(price_function(each, target), verdict="unfinished", errors=errors) for each in file.functions}


def _ahead(stage: Iterable[T]) -> Iterator[T]:
    """Runs a stage well ahead of the next, so that the workers have enough to do."""
    done = deque[T]()
    for optimization in stage:
        done.append(optimization)
        if len(done) > _AHEAD:
            yield done.popleft()
    while done:
        yield done.popleft()


class Optimization:
    """One function: call `prepare`, `rewrite` and `finish` in turn.

    A change is taken back by starting again from the input, without it. The pool remembers all searches and counts.
    """

    def __init__(self, function: Function, target: Target, options: Options, services: Services) -> None:
        self.function, self._limits = function, services.pool.resources
        self._new_job = partial(Job, function, function.setting.restrict(target), options, services)
        self._failed: dict[Pass, Lost] = {}
        self._is_overdue = services.pool.is_overdue
        self._restart(frozenset())

    def prepare(self) -> Self:
        if self._is_overdue() and not self.function.problem:
            self._failed[PREPARE[0]] = Lost(OVERDUE)
        self._run(PREPARE)
        return self

    def rewrite(self) -> Self:
        self._run(REWRITE)
        return self

    def finish(self) -> FunctionReport:
        if not self._is_given_up and judging.loses(self.job):
            self._take_back_losses()
        job, report = self.job, self.job.report
        for step, why in self._failed.items():
            if isinstance(why, Crashed):
                report.errors.append(f"{step.name} failed, with {why}")
            else:
                report.lost.append(f"{step.name} was given up, as {why}")
        if job.changed:
            self.function.keep()
            report.verdict, report.skipped = "distributed" if job.distributed else "proved", ""
        elif not report.is_complete:
            report.verdict = "unfinished"
        elif any(island.unproved or island.refuted for island in report.islands):
            report.verdict = "unproved"
        if job.changes or job.options.counts_unchanged:
            _record_counts(job)
        return report

    @property
    def _is_given_up(self) -> bool:
        return bool(self.function.problem) or any(not step.optional for step in self._failed)

    def _run(self, passes: Sequence[Pass]) -> None:
        """If one fails, they start again without it. If it is one that is needed, the function stays as it was."""
        for step in passes:
            if self._is_given_up:
                return
            if step in self._failed or step.optional in self.job.omitted:
                continue
            try:
                with limited(self._limits) if step.limited else nullcontext():
                    guarded(partial(step.run, self.job))
            except Lost as why:
                self._failed[step] = why
                self._restart(self.job.omitted)
                return self._run(passes if passes[0] in PREPARE else (*PREPARE, *passes))

    def _restart(self, omitted: frozenset[Change]) -> None:
        function = self.function
        function.restore()
        self.job = self._new_job(
            omitted, FunctionReport(name=function.name, line=function.line, skipped=function.problem)
        )

    def _without(self, omitted: frozenset[Change]) -> Job:
        self._restart(omitted)
        self._run((*PREPARE, *REWRITE))
        return self.job

    def _take_back_losses(self) -> None:
        first = self.job
        fault = "" if first.invalid else judging.fault(first)
        score = cache(lambda omitted: judging.score(self._without(omitted) if omitted else first))

        def best_omission(job: Job) -> frozenset[Change]:
            changes = [change for change in job.changes if change not in RESHAPINGS]
            everything = job.omitted.union(changes)
            kept = judging.best_subset(changes, lambda kept: score(everything - kept))
            is_idle = self.function.needs_gain and job.before and score(everything - kept) >= score(everything)
            return everything if is_idle else everything - kept

        omissions = [best_omission(first)]
        for last in reversed(first.reshapings):  # Each is left out with all that follow it.
            omissions.insert(0, best_omission(self._without(frozenset(RESHAPINGS[RESHAPINGS.index(last) :]))))
        job = self._without(min(omissions, key=score))
        if self._is_given_up:
            return
        if job.invalid:  # No change that can be left out is to blame.
            self._failed[REWRITE[-1]] = Crashed(job.invalid)
            self._restart(job.omitted)
        elif first.invalid:
            job.report.errors.append(f"left out {_listed(job, first.changes)}, as {first.invalid}")
        else:
            job.report.notes.append(f"left out {_listed(job, first.changes)}, as the whole function {fault}")


def _listed(job: Job, made: Sequence[Change]) -> str:
    lines = [island.line for number, island in enumerate(job.report.islands) if number in job.omitted]
    forms = [f"the new form at line {line}" if line else "a new form" for line in lines]
    return ", ".join([*sorted(change for change in job.omitted if change in made and isinstance(change, str)), *forms])


def _record_counts(job: Job) -> None:
    report = job.report
    if job.before and job.after:
        before, after = job.before[""](), job.after[""]()
        if not (before.failure or after.failure):
            record_counts(report, before, after)
            old = policy.stock_cost(before, job.target, job.loops)
            new = policy.cost_beside(after, before, job.target, judging.work_of(job))
            report.measured_gain = round(old.cycles / new.cycles, 3) if new.cycles else None
            if "unrolling" in job.changes:
                report.measured_weighted = {"before": round(old.instructions), "after": round(new.instructions)}
        elif before.failure and job.function.needs_gain:
            report.notes.append(f"the whole function could not be counted: {before.failure}")
        elif job.changes:
            report.notes.append(f"the whole function was not measured: {before.failure or after.failure}")
    elif any(problem.is_whole for problem in job.problems):
        report.measured, report.measured_cycles = report.islands[0].measured, report.islands[0].measured_cycles
    if report.measured and job.distributed:
        report.notes.append("the first count is of the function with its warp regions distributed")
