"""Optimizes a function as `opt` does, and hands out the tasks that explain it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from egvec.driver.job import Options, Services
from egvec.driver.optimize import Optimization
from egvec.driver.pipeline import text_of
from egvec.driver.pricing import surveyed
from egvec.driver.records import IslandReport
from egvec.driver.workers.cache import digest
from egvec.driver.workers.pool import Pool
from egvec.driver.workers.sandbox import Lost
from egvec.frontend.function import Function, snippets
from egvec.search.egraph.dot import Picture
from egvec.tables import printable
from egvec.target.model import Cost, Target
from egvec.target.price import price_program
from egvec.tools.explain.cost_breakdown import listing
from egvec.tools.explain.island import Insight, insight
from egvec.tools.explain.records import FunctionExplanation, IslandExplanation, Listing


class Inquiry:
    """One function. `prepare` hands out its islands, and `finish` waits for them."""

    def __init__(self, path: str, function: Function, target: Target, options: Options, pool: Pool) -> None:
        self.path, self.function, self.target, self.pool = path, function, target, pool
        self.optimization = Optimization(function, target, replace(options, listed=True), Services(pool))
        self.threads: int = target.warp_size
        self.pictures: list[tuple[str, Picture]] = []  # Each with its title.

    def prepare(self) -> Self:
        self.before, self.first = self.function.text(), self._islands()
        self.optimization.prepare()
        return self

    def _islands(self) -> list[str]:
        if self.function.problem:
            return []
        found = surveyed(self.function, self.target.warp_size)
        self.threads = found.kernel.threads
        return [text_of(island, self.function) for island in found.islands]

    def finish(self) -> FunctionExplanation:
        report = self.optimization.rewrite().finish()
        job = self.optimization.job
        waits = [self._handed_out(number, island) for number, island in enumerate(report.islands[: len(job.problems)])]
        islands = [self._island(number, report.islands[number], wait) for number, wait in enumerate(waits)]
        whole = FunctionExplanation(self.path, report, self.before, self.function.text(), islands)
        if job.restructured:
            whole.first = list(map(self._listing, self.first))
        last = self._islands() if whole.changed else []
        own = [listed.cost for island in islands if (listed := island.after or island.before)]
        if last and (len(last) != len(own) or sum(own, Cost()) != report.after):
            whole.last = list(map(self._listing, last))
        return whole

    def _listing(self, text: str, origins: Sequence[str] = ()) -> Listing:
        key, language = digest("listing", text, self.target.digest, self.threads, origins), self.function.language
        try:
            return self.pool.submit_once(
                key, partial(listing, language, text, self.target, self.threads, origins), Listing
            )()
        except Lost as error:
            program = snippets(language).read_back(text, self.threads)
            return Listing(text, price_program(program, self.target), [], str(error))

    def _handed_out(self, number: int, report: IslandReport) -> Callable[[], Insight] | None:
        if report.lost or report.stop == "failed":
            return None
        problem, solution = self.optimization.job.problems[number], self.optimization.job.solutions[number]()
        key = digest("insight", problem.key, problem.rules)  # Their names and places are shown.
        return self.pool.submit_once(key, partial(insight, problem, solution), Insight)

    def _island(self, number: int, report: IslandReport, wait: Callable[[], Insight] | None) -> IslandExplanation:
        job, origins = self.optimization.job, []
        problem = job.problems[number]
        island = IslandExplanation(report.line, "unchanged, as its search did not finish", self._listing(problem.text))
        try:
            if wait:
                found = wait()
                island.outcome, island.reasons, island.optimality = found.outcome, found.reasons, found.optimality
                island.by_rules, origins = found.by_rules, found.origins
                title = printable(f"@{job.report.name}, island {number + 1}")
                self.pictures.append((title, found.picture))
        except Lost as error:
            island.outcome, island.lost = "changed to a proved form" if report.changed else "unchanged", str(error)
        if report.changed and (best := job.solutions[number]().best):
            island.after = self._listing(best.text, origins)
        elif number in job.omitted:
            island.outcome = "unchanged, as the whole function is better without its new form"
            island.reasons, island.by_rules = [], None
        return island
