"""Reads forms out of a saturated e-graph: the cheapest as they stand, and those that bit routing may make most of."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from egvec.ir.arith import BITWISE, SHIFTS
from egvec.ir.ops import is_op
from egvec.ir.terms import Term
from egvec.search.egraph.extract import Extraction, extractions
from egvec.search.egraph.priced import priced
from egvec.search.egraph.runner import ON_WORDS, Runner
from egvec.target.model import Target
from egvec.target.nodes import lane_cost, node_cost, packed_cost, routed_cost

_CLOSE = 1.4  # Up to this ratio of estimates, a rival form is routed too.
_AVOID = 8  # What the price of a node is multiplied by, for extraction to find another.
Roots = tuple[Term, ...]


@dataclass(frozen=True)
class Extractor:
    runner: Runner
    roots: Sequence[int]
    target: Target
    frequencies: Sequence[float]

    def cheapest(self) -> list[Roots]:
        return [tuple(found.terms) for found in self._by(node_cost)]

    def promising(self) -> Iterator[Roots]:
        """The best form by the estimate of routing, a close rival, and the best that keeps its lanes apart.

        The estimate is rough, and so is the model of what LLVM does with narrow lanes. So the rival is one that
        computes on words in another way, where there is one.
        """
        best, *others = self._by(routed_cost)
        yield tuple(best.terms)
        on_words = {rule.name for rule in self.runner.fired if rule.file == ON_WORDS}
        arithmetic = (node for node in best.chosen.values() if not is_op(node.template, *BITWISE, *SHIFTS))
        if used := on_words.intersection(node.origin for node in arithmetic):
            others = self._by(routed_cost, used)
        yield from (tuple(rival.terms) for rival in others[:1] if rival.cost <= _CLOSE * best.cost)
        yield tuple(self._by(lane_cost)[0].terms)

    def useful_classes(self, input_nodes: int) -> set[int]:
        """Those of the input, and of the forms that would be best if every op on narrow lanes could be packed."""
        egraph = self.runner.egraph
        best = [eclass for found in self._by(packed_cost) for eclass in found.chosen]
        # Comparisons are put into words in one normal spelling, which is no cheaper than the others until then.
        comparisons = [node for (template, _), node in egraph.members() if is_op(template, "cmpi")]
        return {*best, *map(egraph.find, [*range(input_nodes), *comparisons])}

    def _by(self, cost: Callable[[Term, Target], float], avoided: Collection[str] = ()) -> list[Extraction]:
        """The nodes that the `avoided` rules made are used only where there is no other way."""
        egraph = self.runner.egraph
        egraph.rebuild()
        graph = priced(egraph, lambda term: cost(term, self.target))
        for nodes in graph.classes if avoided else ():
            nodes[:] = [node._replace(cost=_AVOID * node.cost) if node.origin in avoided else node for node in nodes]
        return extractions(graph, list(map(egraph.find, self.roots)), self.frequencies, low_effort=True)
