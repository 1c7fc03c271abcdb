"""The tasks that explain one island. Each runs in a worker."""

from __future__ import annotations

from dataclasses import dataclass

from egvec.driver.problem import Problem, Solution
from egvec.egraph.dot import Picture, picture
from egvec.egraph.graph import Node
from egvec.explain.optimality import optimality_of
from egvec.explain.reasons import origins, outcome, reasons
from egvec.explain.replay import Replay, places
from egvec.mlir.drafts import read_program
from egvec.report.explanation import Optimality, Reason


@dataclass
class Insight:
    outcome: str
    reasons: list[Reason]
    origins: list[str]
    optimality: Optimality
    picture: Picture


def insight(problem: Problem, solution: Solution) -> Insight:
    replay, result = Replay(problem, solution), next(iter(solution.proved), None)
    return Insight(
        outcome(replay),
        list(reasons(replay)) if result else [],
        origins(replay, read_program(result.text, problem.threads)) if result else [],
        optimality_of(replay),
        _picture(replay),
    )


def _picture(replay: Replay) -> Picture:
    chosen, graph = replay.extraction.chosen, replay.graph
    if replay.source[1].extraction:
        return picture(graph, replay.roots, _under_roots(replay))
    homes = {eclass: min(own) for eclass, own in places(chosen, graph).items() if own}
    marked = [
        (homes[c], node._replace(children=tuple(map(homes.__getitem__, node.children))))
        for c, node in chosen.items()
        if c in homes
    ]
    return picture(graph, replay.roots, marked)


def _under_roots(replay: Replay) -> list[tuple[int, Node]]:
    """A form that is all on words was extracted for stand-ins of the roots, which hold the same nodes."""
    chosen, used = (
        replay.extraction.chosen,
        {child for node in replay.extraction.chosen.values() for child in node.children},
    )
    stand_ins = [node for eclass, node in chosen.items() if eclass not in used and eclass not in replay.roots]
    return [*chosen.items(), *((root, node) for root in replay.roots for node in stand_ins)]
