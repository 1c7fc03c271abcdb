"""Whether the e-graph holds a form that extraction missed."""

from __future__ import annotations

from egvec.driver.choose import candidate, contenders, refines
from egvec.driver.problem import Problem, Solution
from egvec.driver.search import Found
from egvec.egraph.exact import cost_of, exact
from egvec.egraph.extract import Extraction, extractions
from egvec.egraph.order import reachable
from egvec.explain.replay import lead_of, searched
from egvec.legalize import legalize
from egvec.mlir.drafts import Draft
from egvec.report.explanation import Missed, Optimality


def optimality(problem: Problem, solution: Solution | None = None, found: Found | None = None) -> Optimality:
    """Runs in a worker. Whoever has the problem's solution, or its search, saves that work by giving it."""
    solution, found = solution or problem.solve(), found or searched(problem)
    graph, roots = found.graph.discounted(problem.rates), found.saturated.roots
    # A form that is also a seed has no extraction on record.
    known = [lead.extraction for lead in found.forms.values() if lead.extraction] + extractions(graph, roots)[:1]
    extracted = min(cost_of(extraction.chosen) for extraction in known)
    bound, cheaper, solved = exact(graph, roots, extracted)
    least = cheaper.cost if cheaper else extracted
    source = lead_of(solution.proved[0].text, found, problem) if solution.proved else None
    return Optimality(
        verdict="exact" if bound >= least else "bounded" if solved else "too large",
        nodes=sum(map(len, reachable(graph, roots).values())),
        bound=bound,
        least=least,
        extracted=extracted,
        result=cost_of(source[1].extraction.chosen) if source and source[1].extraction else None,
        missed=_missed(cheaper, problem, solution) if cheaper else None,
    )


def _missed(cheaper: Extraction, problem: Problem, solution: Solution) -> Missed | None:
    """The form, if `opt` would have taken it: cheaper when priced whole, by the margin if need be, and proved."""
    program = problem.program()
    own, result = candidate(Draft(problem.text, program), problem), [*solution.proved, solution.input][0]
    for new in contenders(own, [legalize(cheaper.terms, problem.target)], problem):
        if new.rank[:2] < result.rank[:2] and refines(program, new.draft.program, problem.threads).result == "proved":
            return Missed(new.draft.text, new.as_form(problem).cost)
    return None
