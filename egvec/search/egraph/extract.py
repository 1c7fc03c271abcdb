"""Extraction: one node for each class that the roots need, with shared work counted once.

A first choice prices each class as if all who could use it shared its cost. Local search then corrects that by the
true cost. Several such starts, more or less hopeful about sharing, give the candidates.
"""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from egvec.ir.terms import Term, substitute
from egvec.search.egraph.graph import Graph, Node
from egvec.search.egraph.order import acyclic, reachable, within

_STARTS, _PATIENCE = 12, 6  # The most starts, and the most in a row that find nothing better.
_SMALL = 3000  # Nodes of a graph that gets all its starts.
_FIRST_STARTS = (1.0, 0.0, 0.6)  # Exponents of sharing: 1 divides a cost among all who could use it.
_OVERLAPS = (0.0, 0.0, 1.0, 0.5)
_MAX_STEPS = 3_000_000  # Of local search, over all starts.
_WORK = 400_000  # Nodes times starts, past which a large graph gets fewer starts.


class Extraction(NamedTuple):
    terms: list[Term]  # One for each root.
    chosen: dict[int, Node]  # For each class that is used, children first.
    cost: float


def extractions(
    graph: Graph, roots: Sequence[int], frequencies: Sequence[float] = (), low_effort: bool = False
) -> list[Extraction]:
    """Distinct forms of the roots, the cheapest first. `frequencies` says how often each input changes."""
    charged = graph.discounted(frequencies)
    search = _LocalSearch(charged, roots)
    if not all(root in search.forward for root in roots):
        return []
    found: dict[tuple[Term, ...], Extraction] = {}
    tried: list[dict[int, Node]] = []
    size = sum(map(len, search.forward.values()))
    count = len(_FIRST_STARTS) if low_effort else max(len(_FIRST_STARTS), min(_STARTS, _WORK // size))
    rng = random.Random(0)
    least, last_gain = math.inf, 0
    for number in range(count):
        if number > last_gain + _PATIENCE and size > _SMALL:
            break
        search.choose(_weights(search, number, rng), overlap=_OVERLAPS[number % len(_OVERLAPS)])
        if (cost := search.improve()) < least - 1e-6:
            least, last_gain = cost, number
        if (chosen := search.chosen()) not in tried:
            tried.append(chosen)
            if charged is not graph:
                chosen = {c: graph.classes[c][charged.classes[c].index(node)] for c, node in chosen.items()}
            built = terms_of(chosen)
            terms = [built[root] for root in roots]
            found.setdefault(tuple(terms), Extraction(terms, chosen, cost))
    return sorted(found.values(), key=lambda extraction: extraction.cost)


def _weights(search: "_LocalSearch", start: int, rng: random.Random) -> dict[int, float]:
    """What share of its cost each class is charged. Later starts are random."""
    is_first = start < len(_FIRST_STARTS)
    sharing_exponent = _FIRST_STARTS[start] if is_first else rng.uniform(0.4, 1.2)
    noise = 0.0 if is_first else 0.25
    # Classes that are alike get the same noise, so that all lanes try the same idea.
    factors: dict[Term, float] = defaultdict(lambda: 1 + rng.uniform(-noise, noise))
    return {c: factors[nodes[0].template] / search.share[c] ** sharing_exponent for c, nodes in search.forward.items()}


def terms_of(chosen: Mapping[int, Node]) -> dict[int, Term]:
    """The term of each class, where children come first."""
    terms: dict[int, Term] = {}
    for eclass, node in chosen.items():
        args = [terms[child] for child in node.children]
        terms[eclass] = substitute(node.template, args) if args else node.template
    return terms


class _LocalSearch:
    def __init__(self, graph: Graph, roots: Sequence[int]) -> None:
        self.roots = roots
        nodes = reachable(graph, roots)
        self.forward = acyclic(nodes)  # In an order in which children come first.
        self.rank = {c: position for position, c in enumerate(self.forward)}
        self.usable = within(nodes, self.rank)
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
            own = bits.get(c) or served[c]
            for node in self.forward[c]:
                for child in node.children:
                    served[child] |= own
        return served

    def choose(self, weights: dict[int, float], overlap: float) -> None:
        self.users, self.in_order = dict.fromkeys(self.forward, 0), True
        self.choose_unused(weights, overlap)
        self.use(self.roots, 1)

    def choose_unused(self, weights: dict[int, float] | None = None, overlap: float = 0) -> None:
        """Gives each unused class the node that adds least to what is in use.

        `overlap` is how much of their work a node's children are hoped to have in common, as in x + shuffle(x).
        """
        costs: dict[int, float] = {}
        users, choice, rest = self.users, self.choice, 1 - overlap
        for c, nodes in self.forward.items():
            if users[c]:
                costs[c] = 0.0
                continue
            least, weight = math.inf, weights[c] if weights else 1.0
            for node in nodes:
                cost, children = node.cost * weight, node.children
                for child in children:
                    cost += rest * costs[child]
                if overlap and children:
                    cost += overlap * max(map(costs.__getitem__, children))
                if cost < least:
                    least, choice[c] = cost, node
            costs[c] = least

    def use(self, classes: Sequence[int], change: int) -> float:
        """Adds or removes one use of each class, and gives the cost of what that brings in or frees."""
        cost, reached, users, choice, edge = 0.0, list(classes), self.users, self.choice, int(change > 0)
        for c in reached:
            users[c] += change
            if users[c] == edge:
                node = choice[c]
                cost += node.cost
                reached += node.children
        self.steps += len(reached)
        return cost

    def use_node(self, node: Node, change: int) -> float:
        return node.cost + self.use(node.children, change)

    def improve(self) -> float:
        improved = True
        while improved and self.steps < _MAX_STEPS:
            self.choose_unused()
            improved = sum(self.rechoose(c) for c in self.forward if self.users[c] and len(self.usable[c]) > 1) > 0
        return sum(self.choice[c].cost for c, users in self.users.items() if users)

    def rechoose(self, c: int) -> bool:
        """A rival is taken into use before the present node is given up, so what they share is never walked."""
        first = self.choice[c]
        for node in self.usable[c] if self.steps < _MAX_STEPS else ():
            if node is (present := self.choice[c]):
                continue
            forward = node in self.forward[c]
            if not (self.in_order and forward) and self.leads_to(node, c):
                continue
            if self.use_node(node, 1) < self.use_node(present, -1) - 1e-9:
                self.choice[c] = node
                self.in_order &= forward
            else:
                self.use_node(present, 1)
                self.use_node(node, -1)
        return self.choice[c] is not first

    def leads_to(self, node: Node, goal: int) -> bool:
        seen, pending = set(), list(node.children)
        while pending and goal not in seen:
            if (c := pending.pop()) not in seen:
                seen.add(c)
                self.steps += 1
                if not self.in_order or self.rank[c] > self.rank[goal]:  # Else nothing under it is the goal.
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
