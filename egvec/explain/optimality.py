"""Whether the e-graph holds a form that extraction missed."""

from __future__ import annotations

from egvec.driver.choose import candidate, contenders, refines
from egvec.driver.problem import Problem, Solution
from egvec.egraph.exact import cost_of, exact
from egvec.egraph.extract import Extraction, extractions
from egvec.egraph.order import reachable
from egvec.explain.replay import Replay
from egvec.legalize import legalize
from egvec.mlir.drafts import Draft
from egvec.report.explanation import Missed, Optimality


def optimality(problem: Problem, solution: Solution | None = None) -> Optimality:
    """Runs in a worker. Whoever has the problem's solution saves a search and a proof by giving it."""
    return optimality_of(Replay(problem, solution or problem.solve()))


def optimality_of(replay: Replay) -> Optimality:
    graph, roots = replay.graph, replay.roots
    known = [lead.extraction for lead in replay.found.forms.values() if lead.extraction]
    # An extraction that is also a seed is on record only as the seed.
    extracted = min(cost_of(extraction.chosen) for extraction in known + extractions(graph, roots)[:1])
    bound, cheaper, solved = exact(graph, roots, extracted)
    least = cheaper.cost if cheaper else extracted
    return Optimality(
        verdict="exact" if bound >= least else "bounded" if solved else "too large",
        nodes=sum(map(len, reachable(graph, roots).values())),
        bound=bound,
        least=least,
        extracted=extracted,
        result=cost_of(replay.extraction.chosen),
        missed=_missed(cheaper, replay) if cheaper else None,
    )


def _missed(cheaper: Extraction, replay: Replay) -> Missed | None:
    """The form, if `opt` would have taken it: cheaper when priced whole, by the margin if need be, and proved."""
    problem, program, result = replay.problem, replay.program, [*replay.solution.proved, replay.solution.input][0]
    own = candidate(Draft(problem.text, program), problem)
    for new in contenders(own, [legalize(cheaper.terms, problem.target)], problem):
        if new.rank[:2] < result.rank[:2] and refines(program, new.draft.program, problem.threads).result == "proved":
            return Missed(new.draft.text, new.as_form(problem).cost)
    return None
