"""Extraction: one node for each class that the roots need, with shared work counted once.

A first choice prices each class as if all who could use it shared its cost. Local search then corrects that by the
true cost. Several such starts, more or less hopeful about sharing, give the candidates.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from egvec.egraph.graph import Graph, Node
from egvec.egraph.order import acyclic, reachable
from egvec.ir.terms import Term, substitute

_STARTS = 12
_MAX_STEPS = 3_000_000  # Of local search, over all starts.
_WORK = 400_000  # Nodes times starts, past which a large graph gets fewer starts.


class Extraction(NamedTuple):
    terms: list[Term]  # One for each root.
    chosen: dict[int, Node]  # For each class that is used, children first.
    cost: float


def extractions(graph: Graph, roots: Sequence[int], rates: Sequence[float] = ()) -> list[Extraction]:
    """Distinct forms of the roots, the cheapest first. `rates` says how often each input changes."""
    charged = graph.discounted(rates)
    search = _Search(charged, roots)
    if not all(root in search.forward for root in roots):
        return []
    rng = random.Random(0)
    found: dict[tuple[Term, ...], Extraction] = {}
    tried: list[dict[int, Node]] = []
    size = sum(map(len, search.forward.values()))
    for start in range(max(3, min(_STARTS, _WORK // size))):
        hope = (1.0, 0.0, 0.6)[start] if start < 3 else rng.uniform(0.4, 1.2)
        noise = 0.0 if start < 3 else 0.25
        # Classes that are alike get the same noise, so that all lanes try the same idea.
        luck: dict[Term, float] = defaultdict(lambda: 1 + rng.uniform(-noise, noise))  # noqa: B023
        weights = {c: luck[nodes[0].template] / search.share[c] ** hope for c, nodes in search.forward.items()}
        search.choose(weights, overlap=(0.0, 0.0, 1.0, 0.5)[start % 4])
        cost = search.improve()
        if (chosen := search.chosen()) not in tried:
            tried.append(chosen)
            if charged is not graph:
                chosen = {c: graph.classes[c][charged.classes[c].index(node)] for c, node in chosen.items()}
            terms = _terms(chosen, roots)
            found.setdefault(tuple(terms), Extraction(terms, chosen, cost))
    return sorted(found.values(), key=lambda extraction: extraction.cost)


def _terms(chosen: dict[int, Node], roots: Sequence[int]) -> list[Term]:
    built: dict[int, Term] = {}
    for c, (template, children, *_) in chosen.items():
        built[c] = substitute(template, [built[child] for child in children]) if children else template
    return [built[root] for root in roots]


class _Search:
    def __init__(self, graph: Graph, roots: Sequence[int]) -> None:
        self.roots = roots
        self.nodes = reachable(graph, roots)
        self.forward = acyclic(self.nodes)  # In an order in which children come first.
        self.choice: dict[int, Node] = {}
        self.steps = 0
        self.users: dict[int, int] = {}
        self.in_order = True  # Whether all choices are among the `forward` nodes.

        by_goals, by_roots = self.served({*graph.goals, *roots}), self.served(set(roots))
        self.share = {c: max(1, by_goals[c].bit_count(), by_roots[c].bit_count()) for c in self.forward}

    def served(self, goals: set[int]) -> dict[int, int]:
        """For each class, the nearest goals that could use it, as a set of bits."""
        bits = {goal: 1 << index for index, goal in enumerate(goals)}
        served: dict[int, int] = defaultdict(int)
        for c in reversed(self.forward):
            for node in self.forward[c]:
                for child in node.children:
                    served[child] |= bits.get(c) or served[c]
        return served

    def choose(self, weights: dict[int, float], overlap: float) -> None:
        self.users, self.in_order = dict.fromkeys(self.forward, 0), True
        self.choose_unused(weights, overlap)
        for root in self.roots:
            self.use(root, 1)

    def choose_unused(self, weights: dict[int, float] | None = None, overlap: float = 0) -> None:
        """Gives each unused class the node that adds least to what is in use.

        `overlap` is how much of their work a node's children are hoped to have in common, as in x + shuffle(x).
        """
        costs: dict[int, float] = {}
        for c, nodes in self.forward.items():
            least, weight = 0.0 if self.users[c] else float("inf"), weights[c] if weights else 1.0
            for node in () if self.users[c] else nodes:
                cost = node.cost * weight
                if overlap and len(node.children) > 1:
                    below = [costs[child] for child in node.children]
                    cost += (1 - overlap) * sum(below) + overlap * max(below)
                else:
                    for child in node.children:
                        cost += costs[child]
                if cost < least:
                    least, self.choice[c] = cost, node
            costs[c] = least

    def use(self, start: int, change: int) -> float:
        """Adds or removes one use of a class, and gives the cost of what that brings in or frees."""
        cost, pending, users = 0.0, [start], self.users
        while pending:
            c = pending.pop()
            users[c] += change
            self.steps += 1
            if users[c] == (change > 0):
                cost += self.choice[c].cost
                pending += self.choice[c].children
        return cost

    def use_node(self, node: Node, change: int) -> float:
        return node.cost + sum(self.use(child, change) for child in node.children)

    def improve(self) -> float:
        improved = True
        while improved and self.steps < _MAX_STEPS:
            self.choose_unused()
            improved = sum(self.rechoose(c) for c in self.forward if self.users[c] and len(self.nodes[c]) > 1) > 0
        return sum(self.choice[c].cost for c, users in self.users.items() if users)

    def rechoose(self, c: int) -> bool:
        first = best = self.choice[c]
        if self.steps > _MAX_STEPS:
            return False
        least = self.use_node(first, -1) - 1e-9
        for node in self.nodes[c]:
            if node is first or node.cost >= least or not all(child in self.forward for child in node.children):
                continue
            if (not self.in_order or node not in self.forward[c]) and self.leads_to(node, c):
                continue
            cost = self.use_node(node, 1)
            self.use_node(node, -1)
            if cost < least:
                least, best = cost - 1e-9, node
        self.choice[c] = best
        self.use_node(best, 1)
        self.in_order &= best in self.forward[c]
        return best is not first

    def leads_to(self, node: Node, goal: int) -> bool:
        seen, pending = set(), list(node.children)
        while pending and goal not in seen:
            if (c := pending.pop()) not in seen:
                seen.add(c)
                pending += self.choice[c].children
        return goal in seen

    def chosen(self) -> dict[int, Node]:
        found: dict[int, Node] = {}
        pending = list(self.roots)
        while pending:
            node = self.choice[pending[-1]]
            if missing := [child for child in node.children if child not in found]:
                pending += missing
            else:
                found[pending.pop()] = node
        return found
