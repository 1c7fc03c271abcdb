"""Synthesis for a large island: each distinct slice is solved once, and its instructions are repeated for the rest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from egvec.ir.ops import crosses_threads
from egvec.ir.terms import Piece, Term, join, rebuild, variable, walk
from egvec.ir.types import WORD
from egvec.search.egraph.extract import extractions
from egvec.search.egraph.graph import Graph, Node
from egvec.search.isel.slices import Slice, slices, word_pieces
from egvec.search.isel.values import Values, is_off_limits
from egvec.search.isel.windows import cuts
from egvec.target.legalize import legalize
from egvec.target.model import Target
from egvec.target.price import frequencies_of, score_of

_LARGE = 1 << 10  # Lanes of all ops. Past it an island is sliced even if no slice repeats.
_THOROUGH, _OFTEN = 1 << 7, 8  # Once so many have been solved, a slice is low_effort unless it repeats that often.
_PRICED = 4  # Forms of a slice that are priced whole.


class Problem(NamedTuple):
    roots: tuple[Term, ...]
    maybe_poison: frozenset[int]
    frequencies: tuple[float, ...]


class Form(NamedTuple):
    chosen: dict[int, Node]  # Children first.
    roots: list[int]


class Solution(NamedTuple):
    forms: list[Form]  # The best first.
    gains: bool


# Adds the ways to build a problem's roots to a graph, in a hurry or not, and gives offers of their classes.
Synthesis = Callable[[Graph, Problem, bool], list[list[int]]]


class Repeater(Values):
    """Each term that is kept whole, or lies on a cut, becomes one more input to the slices after it."""

    def __init__(self, target: Target, whole: Problem, tainted: Collection[Term], graph: Graph) -> None:
        super().__init__(graph, target)
        self.anew = partial(Repeater, target, whole, tainted, graph)
        terms, frequencies = walk(whole.roots), frequencies_of(whole.roots, whole.frequencies)
        given = {term for term in terms if is_off_limits(term, tainted)}
        self.cuts = cuts(whole.roots, given)
        self.exchanges = any(map(crosses_threads, terms))
        self.originals = {term: term for term in terms if term.kind == "input"}  # What each input stands for.
        self.kept = {term: graph.new_class(Node(term, (), 0)) for term in self.originals}

        first = max((term.data for term in self.originals), default=0) + 1
        done: dict[Term, Term] = {}
        stages: dict[Term, int] = {}  # How many new inputs lie, one after another, under a term.
        for term in terms:
            new = done[term] = rebuild(term, [done[arg] for arg in term.args])
            if term in given or term in self.cuts:
                name = done[term] = variable(first + len(self.kept), term.bits)
                self.originals[name], stages[name] = term, _stage(new, stages) + 1
                self.kept[name] = graph.new_class(self.whole_node(new)) if term in given else self.value(new)
        self.roots = [self.value(done[root]) for root in whole.roots]
        self.slices = slices(self.wanted, {value: _stage(value, stages) for value in self.wanted})
        self.problems = [
            Problem(
                part.roots,
                frozenset(number for number, (name, _) in enumerate(part.inputs) if self.originals[name] in tainted),
                tuple(frequencies[self.originals[name]] for name, _ in part.inputs) if frequencies else (),
            )
            for part in self.slices
        ]
        self.work = sum(part.work for part in self.slices)
        self.sizes = {problem: part.work for problem, part in zip(self.problems, self.slices)}

    def pays(self) -> bool:
        """A small island is best searched whole, unless most of it repeats. Its exchanges may yet share words."""
        repeats = 0 < 2 * sum(self.sizes.values()) <= self.work
        return bool(self.cuts) or self.work > _LARGE or (repeats and not self.exchanges)

    def offers(self, synthesis: Synthesis, low_effort: bool) -> list[list[int]]:
        """Classes for the roots with each slice in its best form, then in its second best, and so on."""
        solutions, spent = {}, 0
        for problem, repeats in Counter(self.problems).most_common():
            is_rare = spent > _THOROUGH and repeats < _OFTEN
            solutions[problem] = _solve(problem, synthesis, self.target, low_effort or is_rare)
            spent += self.sizes[problem]
        offers = []
        if any(solution.gains for solution in solutions.values()):
            ranks = max(len(solution.forms) for solution in solutions.values())
            for rank in range(1 if low_effort or self.work > _LARGE else ranks):
                own = self.anew() if rank else self
                forms = (solutions[problem].forms[: rank + 1] for problem in self.problems)
                own.assemble([own.repeat(best[-1], part) if best else None for best, part in zip(forms, self.slices)])
                offers.append(own.roots)
        return offers

    def assemble(self, built: Sequence[list[int] | None]) -> None:
        """Gives each value a node that joins its words, from the classes of each slice's roots."""
        homes: dict[Term, dict[int, tuple[int, int, int]]] = defaultdict(dict)
        for part, classes in zip(self.slices, built):
            for (value, words), eclass, root in zip(part.outputs.items(), classes or (), part.roots):
                homes[value].update({word: (eclass, root.bits, at * WORD) for at, word in enumerate(words)})
        for value, own in homes.items():
            if len(own) * WORD >= value.bits:
                children: dict[int, int] = {}
                parts: list[Piece] = []
                for word, (_, _, length) in enumerate(word_pieces(value, range(len(own)))):
                    eclass, bits, start = own[word]
                    parts.append((variable(children.setdefault(eclass, len(children)), bits), start, length))
                self.graph.classes[self.value(value)].append(Node(join(parts), tuple(children), 0))

    def repeat(self, form: Form, part: Slice) -> list[int]:
        """Classes for the form's roots, over the words that this slice reads."""
        copies: dict[int, int] = {}
        for eclass, node in form.chosen.items():
            copies[eclass] = self.graph.class_of(self.copy(node, part, copies), node.origin)
        return [copies[root] for root in form.roots]

    def copy(self, node: Node, part: Slice, copies: dict[int, int]) -> Node:
        if node.children or node.template.kind != "input":
            return Node(node.template, tuple(copies[child] for child in node.children), node.cost, node.origin)
        source, words = part.inputs[node.template.data]
        return Node(join(word_pieces(variable(0, source.bits), words)), (self.kept[source],), 0)


@lru_cache(maxsize=1 << 10)  # The kernels of a build or an autotuner differ in their islands, but share their slices.
def _solve(problem: Problem, synthesis: Synthesis, target: Target, low_effort: bool) -> Solution:
    def score(terms: Sequence[Term]) -> float:
        return score_of(terms, target, problem.frequencies)

    graph = Graph()
    offers = synthesis(graph, problem, low_effort)
    found = [
        (form, roots)
        for roots in offers
        for form in extractions(graph, roots, problem.frequencies, low_effort)[:_PRICED]
    ]
    scores = [score(legalize(form.terms, target)) for form, _ in found]
    forms = [Form(form.chosen, roots) for form, roots in found]
    legal = all(target.allows(term.data) for term in walk(problem.roots) if term.kind == "lanewise")
    return Solution(
        [forms[number] for number in sorted(range(len(found)), key=scores.__getitem__)[:_PRICED]],
        bool(found) and (min(scores) <= score(problem.roots) or not legal),
    )


def _stage(term: Term, stages: dict[Term, int]) -> int:
    for own in walk([term], stop=stages.__contains__):
        if own not in stages:
            stages[own] = max((stages[arg] for arg in own.args), default=0)
    return stages[term]
