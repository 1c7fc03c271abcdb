"""Optimizes functions: their structure first, then their islands, and last what their loops can shed."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from egvec.assume.floats import shortcuts_for
from egvec.assume.syntax import Assumption
from egvec.cost.target import Target
from egvec.driver.assuming import Assumed, check_assumptions
from egvec.driver.pricing import Function, rates_of, record_after, surveyed
from egvec.driver.problem import Bound, Form, Problem, Solution
from egvec.mlir.document import Chunk, Document, Operation, check_valid
from egvec.mlir.drafts import as_text
from egvec.mlir.islands import Island, survey
from egvec.mlir.splice import splice
from egvec.report.records import FileReport, FunctionReport, IslandReport
from egvec.rules.syntax import Rule
from egvec.transform import Outcome
from egvec.transform.carried import repack
from egvec.transform.distribute import distribute
from egvec.transform.hoist import hoist
from egvec.workers.pool import Pool
from egvec.workers.resources import Resources
from egvec.workers.sandbox import Crashed, Lost

Progress = Callable[[Sequence[Any]], Iterable[Any]]
_MEASURED = 4  # Proved forms that are compiled for each island.
_AHEAD = 1000  # Functions whose islands are handed out before the first of them is waited for.


@dataclass(frozen=True)
class Options:
    """What decides the result, beside the input and the target."""

    measure: bool = False
    fast_math: frozenset[str] = frozenset()
    rules: tuple[Rule, ...] = ()  # The user's own, already proved.
    assume: tuple[Assumption, ...] = ()
    hints: bool = True  # Whether the report says what a flag would save, which takes another search.


def optimize_documents(
    documents: Sequence[Document],
    target: Target,
    options: Options | None = None,
    progress: Progress = iter,
    pool: Pool | None = None,
) -> list[FileReport]:
    """Changes the documents in place. Without a pool, all runs in this process, with no cache."""
    options = options or Options()
    check_assumptions(documents, options.assume)
    pool = pool or Pool(Resources(jobs=0, cache=False))
    files = [FileReport(document.name, [], document.skipped, document.notes) for document in documents]
    chunks = [(file, chunk) for file, document in zip(files, documents) for chunk in document.chunks if chunk.reading]
    # Most dumps of a log repeat another, so only the first is optimized. An assumption may tell them apart, by a line.
    firsts: dict[object, Chunk] = {}
    twins = [firsts.setdefault(id(c) if options.assume else (id(file), c.text), c) for file, c in chunks]
    places = [(chunk, op) for chunk in firsts.values() for op in chunk.functions()]
    waiting, started, reports = deque(places), deque[Job](), defaultdict(list)
    for chunk, _ in progress(places):
        while waiting and len(started) < _AHEAD:
            started.append(Job(*waiting.popleft(), target, options, pool))
        reports[id(chunk)].append(started.popleft().finish())
    for (file, chunk), first in zip(chunks, twins):
        chunk.reading, chunk.changed = first.reading, first.changed
        file.functions += [report.moved(chunk.line - first.line) for report in reports[id(first)]]
    return files


class Job:
    """One function. Its islands are handed out at once, and `finish` waits for them."""

    def __init__(self, chunk: Chunk, op: Operation, target: Target, options: Options, pool: Pool) -> None:
        self.function: Function = surveyed(chunk, op, target)
        self.target, self.options, self.report = target, options, self.function.report
        assumed = Assumed(chunk, op, options.assume)
        reordered = self._took(assumed.reorder())
        self.distributed = self._took(distribute(op, target, options.fast_math))
        current = None if reordered or self.distributed else self.function.survey
        restructured = self._took(repack(op, target, chunk.lacks, current)) or self.distributed
        self._took(assumed.outlive(restructured))
        self.changed = restructured or reordered
        self.survey = survey(op, target.warp_size) if self.changed else self.function.survey
        if self.changed:
            self.report.islands = [self.function.island_report(island, target) for island in self.survey.islands]
        self.report.notes += assumed.hints(self.survey)
        self.problems = list(map(self._problem, self.survey.islands, assumed.bounds(self.survey)))
        self._waits = [pool.submit_once(problem.key, problem.solve, Solution) for problem in self.problems]

    def _took(self, outcome: Outcome) -> bool:
        self.report.notes += outcome.notes
        return outcome.changed

    def _problem(self, island: Island, bounds: tuple[Bound, ...]) -> Problem:
        # A driver that need not round exactly takes these liberties unasked.
        shortcuts = shortcuts_for(island.program, self.options.fast_math) if self.target.legal.exact_floats else []
        return Problem(
            as_text(island),
            self.target.without_intrinsics() if island.dialect == "spirv" else self.target,  # It cannot spell them.
            self.survey.reader.warp_size,
            island.dialect,
            maybe_poison=tuple(sorted(island.program.maybe_poison)),
            rates=rates_of(island, self.target),
            lacks=tuple(sorted(self.function.chunk.lacks)),
            reassoc="reassoc" in self.options.fast_math,
            rules=self.options.rules,
            wanted=_MEASURED if self.options.measure else 1,
            flags=tuple(sorted(self.options.fast_math - {"reassoc"})) if shortcuts else (),
            bounds=bounds,
            hints=self.options.hints,
        )

    def finish(self, reprice: bool = True) -> FunctionReport:
        """Without `reprice`, the report keeps the input's totals."""
        function, report = self.function, self.report
        forms = list(map(self._form, report.islands, self._waits))
        splice([(island, form.text) for island, form in zip(self.survey.islands, forms) if form])
        if self._took(hoist(function.op, self.target)) or self.changed or any(forms):
            check_valid(function.op)
            function.chunk.changed, report.verdict = True, "distributed" if self.distributed else "proved"
            if reprice:
                record_after(function, self.target)
        elif report.errors or any(island.lost for island in report.islands):
            report.verdict = "unfinished"
        elif any(island.unproved or island.refuted for island in report.islands):
            report.verdict = "unproved"
        return report

    def _form(self, report: IslandReport, wait: Callable[[], Solution]) -> Form | None:
        """What the island is to become, if anything."""
        where, notes = f" at line {report.line}" if report.line else "", self.report.notes
        try:
            solution = wait()
        except Crashed as error:
            report.stop = "failed"
            self.report.errors.append(f"the search failed{where}, with {error}")
            return None
        except Lost as error:
            report.stop, report.lost = "cut short", str(error)
            return None
        report.stop, report.unproved, report.refuted = solution.stop, solution.unproved, solution.refuted
        if saved := solution.saving_by_reordering:
            notes.append(f"--fast-math=reassoc would save {saved} more instructions{where}")
        best = next(iter(solution.proved), None)
        if self.options.measure and best:
            from egvec.driver.contest import real_winner

            best, report.measured, remark = real_winner(solution, self.target)
            notes += [remark] if remark else []
        if best:
            report.after, report.changed, report.legal, report.relied_on = best.cost, True, best.legal, best.relied_on
        return best
