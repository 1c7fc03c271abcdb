"""The search for one island: rules, then synthesis, then extraction."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from egvec.cost.target import Target
from egvec.egraph.extract import Extraction, extractions
from egvec.egraph.graph import Graph, Node
from egvec.egraph.priced import priced
from egvec.egraph.saturate import Saturated, saturate
from egvec.ir.ops import total
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, variable, walk
from egvec.ir.types import Element, Type
from egvec.legalize import legalize
from egvec.prove import refines
from egvec.rules.load import Rule, shipped_rules
from egvec.synth.enumerate import shortened
from egvec.synth.offer import offer_words
from egvec.synth.warps import reductions_rebuilt

_KEPT = 4  # Forms from each extraction.
_LARGE_BITS = 1 << 12  # Of all the ops of an island, past which only the best is kept.
_LONG = 64  # Terms.
# Rules know nothing of targets, so an island that is searched for one target after another is saturated once.
_saturated = lru_cache(maxsize=8)(saturate)


class Lead(NamedTuple):
    """Where a form came from."""

    stage: str
    extraction: Extraction | None = None  # None for a seed.


class Found(NamedTuple):
    """All but the forms is for `explain`, and for exact extraction."""

    forms: dict[tuple[Term, ...], Lead]  # Legalized, and not yet proved.
    seeds: dict[tuple[Term, ...], Lead]  # What the e-graph started from, the input first.
    saturated: Saturated
    graph: Graph  # The classes of `saturated`, priced, and those that synthesis added.


def _proved_equal(a: Term, b: Term, element: Element) -> bool:
    inputs = (Type(element),) * sum(term.kind == "input" for term in walk([a]))
    before, after = (Program(inputs, (Value(term, Type(element)),)) for term in (a, b))
    return refines(before, after).result == "proved"


def _as_outputs(roots: Sequence[Term], program: Program) -> list[Value]:
    return [Value(root, output.type) for root, output in zip(roots, program.outputs)]


def search(
    program: Program, target: Target, threads: int, rates: Sequence[float] = (), rules: tuple[Rule, ...] = ()
) -> Found:
    """`rates` says how often each input changes, where the island is in a loop. `rules` are the user's own."""
    roots = tuple(total(program.roots))
    leads = {roots: Lead("input")}
    leads.setdefault(short := tuple(shortened(roots, target, _proved_equal)), Lead("enumerate"))
    for seed in (rebuilt := list(map(tuple, reductions_rebuilt(roots, target, threads)))):
        leads.setdefault(seed, Lead("warps"))
    seeds = dict(leads)
    saturated = _saturated(tuple(seeds), shipped_rules() + rules)
    graph = priced(saturated, target)

    terms = walk(roots)
    kept = _KEPT if sum(term.bits for term in terms if term.args) <= _LARGE_BITS else 1

    def take(stage: str, wanted: Sequence[int]) -> None:
        for found in extractions(graph.discounted(rates), wanted)[:kept]:
            leads.setdefault(tuple(found.terms), Lead(stage, found))

    # The graph prices each op alone, which a back end does not. So the seeds and the best that rules alone
    # give are kept, to be priced whole beside the rest.
    take("rules", saturated.roots)
    # Enumeration changes little of a long program, so there its result stands in for the input.
    worked = [short, *rebuilt] if len(terms) > _LONG else list(seeds)
    offers = [
        offer_words(graph, _as_outputs(seed, program), program.maybe_poison, target, rates)
        for seed in dict.fromkeys(worked)
    ]
    if best := [own[0] for own in offers if own]:
        aliases = [[Node(variable(0, root.bits), (c,), 0) for c in classes] for root, *classes in zip(roots, *best)]
        on_words = [graph.new_class(*nodes) for nodes in aliases]
        for eclass, nodes in zip(saturated.roots, aliases):
            graph.classes[eclass] += nodes
        # All on words, and, where there are several results, each as suits it.
        for wanted in [on_words] + [saturated.roots] * (len(roots) > 1) + [rest for own in offers for rest in own[1:]]:
            take("words", wanted)
    forms: dict[tuple[Term, ...], Lead] = {}
    for form, lead in leads.items():
        forms.setdefault(tuple(legalize(form, target)), lead)
    return Found(forms, seeds, saturated, graph)
