"""Synthesis for a large island: each distinct slice is solved once, and its instructions are repeated for the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from egvec.cost.price import price, rates_of
from egvec.cost.target import Target
from egvec.egraph.extract import extractions
from egvec.egraph.graph import Graph, Node
from egvec.ir.ops import crosses_threads
from egvec.ir.terms import Piece, Term, join, rebuild, variable, walk
from egvec.ir.types import WORD
from egvec.legalize import legalize
from egvec.synth.slices import Slice, slices, word_pieces
from egvec.synth.values import Values, is_off_limits
from egvec.synth.windows import cuts

_LARGE = 1 << 10  # Lanes of all ops. Past it an island is sliced even if no slice repeats, and searched in a hurry.
_PRICED = 4  # Forms of a slice that are priced whole.


class Problem(NamedTuple):
    roots: tuple[Term, ...]
    maybe_poison: frozenset[int]
    rates: tuple[float, ...]


class Solution(NamedTuple):
    chosen: dict[int, Node]  # Children first.
    roots: list[int]
    gains: bool


# Adds the ways to build a problem's roots to a graph, in a hurry or not, and gives their classes.
Synthesis = Callable[[Graph, Problem, bool], list[int]]


class Repeater(Values):
    """Each term that is kept whole, or lies on a cut, becomes one more input to the slices after it."""

    def __init__(
        self, target: Target, whole: Problem, tainted: Collection[Term], totals: Collection[Term], graph: Graph
    ) -> None:
        super().__init__(graph, target)
        terms, rates = walk(whole.roots), rates_of(whole.roots, whole.rates)
        given = {term for term in terms if is_off_limits(term, tainted)}
        self.cuts = {*totals, *cuts(whole.roots, given.union(totals))} - given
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
                frozenset(number for number, name in enumerate(part.inputs) if self.originals[name] in tainted),
                tuple(rates[self.originals[name]] for name in part.inputs) if rates else (),
            )
            for part in self.slices
        ]
        self.work = sum({problem: part.work for problem, part in zip(self.problems, self.slices)}.values())

    def pays(self) -> bool:
        """A small island is best searched whole, unless most of it repeats. Its exchanges may yet share words."""
        work = sum(part.work for part in self.slices)
        return bool(self.cuts) or work > _LARGE or (0 < 2 * self.work <= work and not self.exchanges)

    def classes(self, synthesis: Synthesis) -> list[int]:
        solutions = {problem: self.solve(problem, synthesis) for problem in dict.fromkeys(self.problems)}
        if not any(solution.gains for solution in solutions.values()):
            return []
        homes: dict[Term, dict[int, tuple[int, int, int]]] = defaultdict(dict)
        for part, problem in zip(self.slices, self.problems):
            classes = self.repeat(solutions[problem], part)
            for (value, words), eclass, root in zip(part.outputs.items(), classes, part.roots):
                homes[value].update({word: (eclass, root.bits, at * WORD) for at, word in enumerate(words)})
        for value, own in homes.items():
            children: dict[int, int] = {}
            parts: list[Piece] = []
            for word, (_, _, length) in enumerate(word_pieces(value, range(len(own)))):
                eclass, bits, start = own[word]
                parts.append((variable(children.setdefault(eclass, len(children)), bits), start, length))
            self.graph.classes[self.value(value)].append(Node(join(parts), tuple(children), 0))
        return self.roots

    def solve(self, problem: Problem, synthesis: Synthesis) -> Solution:
        graph, target = Graph(), self.target
        roots = synthesis(graph, problem, self.work > _LARGE)

        def score(terms: Sequence[Term]) -> float:
            return target.score(price(terms, target, problem.rates))

        found = extractions(graph, roots, problem.rates)[:_PRICED]
        if not found:
            return Solution({}, [], False)
        least, best = min((score(legalize(form.terms, target)), number) for number, form in enumerate(found))
        legal = all(target.allows(term.data) for term in walk(problem.roots) if term.kind == "lanewise")
        return Solution(found[best].chosen, roots, least < score(problem.roots) or not legal)

    def repeat(self, solution: Solution, part: Slice) -> list[int]:
        """Classes for the solution's roots, over the words that this slice reads."""
        graph, inputs, copies = self.graph, list(part.inputs.items()), dict[int, int]()
        for eclass, node in solution.chosen.items():
            if node.template.kind == "input" and not node.children:
                source, words = inputs[node.template.data]
                copy = Node(join(word_pieces(variable(0, source.bits), words)), (self.kept[source],), 0)
            else:
                copy = Node(node.template, tuple(copies[child] for child in node.children), node.cost)
            copies[eclass] = graph.class_of(copy, node.origin)
        # Where there is no solution, the classes are empty.
        return [copies[root] for root in solution.roots] or [graph.new_class() for _ in part.roots]


def _stage(term: Term, stages: dict[Term, int]) -> int:
    for own in walk([term], stop=stages.__contains__):
        if own not in stages:
            stages[own] = max((stages[arg] for arg in own.args), default=0)
    return stages[term]
