"""Runs an island's search again, to see what `opt` does not keep."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

from egvec.driver.problem import Problem, Solution
from egvec.driver.search import Lead, _proved_equal, search
from egvec.egraph.extract import Extraction, extractions
from egvec.egraph.graph import Graph, Node
from egvec.egraph.priced import priced
from egvec.egraph.saturate import saturate
from egvec.ir.ops import total
from egvec.ir.terms import Term
from egvec.legalize import legalize
from egvec.mlir.drafts import Draft, draft
from egvec.synth.enumerate import shortened
from egvec.synth.warps import reductions_rebuilt


class Seed(NamedTuple):
    """A form that the e-graph starts from."""

    stage: str
    roots: tuple[Term, ...]


class Replay:
    def __init__(self, problem: Problem, solution: Solution) -> None:
        self.problem, self.solution, self.program = problem, solution, problem.program()
        self.found = search(self.program, problem.target, problem.threads, problem.rates, problem.rules)
        self.graph, self.roots = self.found.graph.discounted(problem.rates), self.found.saturated.roots

    def written(self, form: Sequence[Term]) -> Draft | None:
        problem = self.problem
        forbidden = {*problem.target.legal.forbidden, *problem.lacks}
        return draft(self.program, form, problem.dialect, problem.threads, forbidden)

    @cached_property
    def seeds(self) -> list[Seed]:
        target, roots = self.problem.target, tuple(total(self.program.roots))
        stages = {roots: "input"}
        stages.setdefault(tuple(shortened(roots, target, _proved_equal)), "enumerate")
        for rebuilt in reductions_rebuilt(roots, target, self.problem.threads):
            stages.setdefault(tuple(rebuilt), "warps")
        return [Seed(stage, form) for form, stage in stages.items()]

    @cached_property
    def source(self) -> tuple[Sequence[Term], Lead]:
        """The first form that is written as the result, and where it came from."""
        if not self.solution.proved:
            return self.seeds[0].roots, Lead("input")
        forms, text = self.found.forms.items(), self.solution.proved[0].text
        return next((form, lead) for form, lead in forms if (new := self.written(form)) and new.text == text)

    @cached_property
    def extraction(self) -> Extraction:
        """The result's nodes. For a seed, which was never extracted, they are those of a graph of it alone."""
        form, lead = self.source
        if lead.extraction:
            return lead.extraction
        target = self.problem.target
        seed = next((seed.roots for seed in self.seeds if tuple(legalize(seed.roots, target)) == form), form)
        alone = saturate([seed], ())
        return extractions(priced(alone, target).discounted(self.problem.rates), alone.roots)[0]


def places(chosen: Mapping[int, Node], graph: Graph, given: Mapping[int, int] = {}) -> dict[int, set[int]]:
    """For each class of an extraction from another graph, those of this graph that hold the same nodes all the way
    down, or down to the classes whose place is `given`."""
    homes = defaultdict(set)
    for eclass, nodes in enumerate(graph.classes):
        for node in nodes:
            homes[node.template, node.children].add(eclass)
    by_first = defaultdict(list)
    for template, children in homes:
        by_first[template, children[:1]].append(children)
    found: dict[int, set[int]] = {}
    for eclass, node in chosen.items():
        below = [found[child] for child in node.children]
        near = (children for first in product(*below[:1]) for children in by_first[node.template, first])
        fits = (homes[node.template, children] for children in near if all(map(set.__contains__, below, children)))
        found[eclass] = {given[eclass]} if eclass in given else set().union(*fits)
    return found
