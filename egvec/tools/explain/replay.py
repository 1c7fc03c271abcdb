"""Runs an island's search again, to see what `opt` does not keep."""

from collections.abc import Sequence
from dataclasses import replace

from egvec.driver.choose import Candidate, candidate, query_of
from egvec.driver.problem import Problem, Solution
from egvec.driver.solve import solve
from egvec.frontend.dialects.drafts import Draft, draft
from egvec.ir.ops import definition
from egvec.ir.terms import Term, walk
from egvec.search.island import Provenance, search


class RepeatedSearch:
    """The search that gave the result. Where that took more than one, it is the search without the assumptions."""

    def __init__(self, problem: Problem, solution: Solution) -> None:
        result = self._search(problem, solution)
        self.assumptions_aside = result is None
        if result is None:
            plain = replace(problem, flags=(), bounds=(), cut=())
            result = self._search(plain, solve(plain))
        assert result
        self.result = result

    def _search(self, problem: Problem, solution: Solution) -> Provenance | None:
        """Gives the first form that is written as the solution, if this search has one."""
        self.problem, self.solution, self.program = problem, solution, problem.program()
        self.own = candidate(Draft(None, self.program), problem)
        self.query = query_of(self.program, problem)
        self.found = search(self.query)
        for form, provenance in self.found.forms.items():
            if not solution.best or ((new := self.written(form)) and new.draft.form == solution.best.form):
                return provenance
        return None

    def written(self, form: Sequence[Term]) -> Candidate | None:
        """The form must be legalized. An idiom that is left in it has no spelling."""
        if any(term.kind == "lanewise" and definition(term.data).is_idiom for term in walk(form)):
            return None
        problem = self.problem
        forbidden = {*problem.target.legal.forbidden, *problem.lacks}
        new = draft(self.program, form, problem.dialect, problem.threads, forbidden)
        return candidate(new, problem) if new else None
