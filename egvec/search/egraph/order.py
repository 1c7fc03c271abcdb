"""Puts the classes of an e-graph, which may have cycles, in an order in which children come first."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from egvec.search.egraph.graph import Graph, Node


def reachable(graph: Graph, roots: Sequence[int]) -> dict[int, list[Node]]:
    nodes: dict[int, list[Node]] = {}
    pending = list(roots)
    while pending:
        if (c := pending.pop()) not in nodes:
            nodes[c] = graph.classes[c]
            pending += [child for node in nodes[c] for child in node.children]
    return nodes


def within(nodes: dict[int, list[Node]], classes: Collection[int]) -> dict[int, list[Node]]:
    """Those of the classes, each with the nodes that need no others."""
    if len(classes) == len(nodes):
        return nodes
    return {c: [node for node in nodes[c] if all(child in classes for child in node.children)] for c in classes}


def _cheapest_trees(nodes: dict[int, list[Node]]) -> list[int]:
    """The classes that have a finite term, by the cost of their cheapest tree."""
    waiting: dict[int, list[tuple[int, Node, set[int]]]] = defaultdict(list)  # With the children yet to be priced.
    for c, own in nodes.items():
        for node in own:
            for child in (unpriced := set(node.children)):
                waiting[child].append((c, node, unpriced))
    heap = sorted((node.cost, c) for c, own in nodes.items() for node in own if not node.children)
    costs: dict[int, float] = {}
    while heap:
        cost, c = heapq.heappop(heap)
        if c not in costs:
            costs[c] = cost
            for parent, node, unpriced in waiting[c]:
                unpriced.remove(c)
                if not unpriced and parent not in costs:
                    heapq.heappush(heap, (node.cost + sum(map(costs.__getitem__, set(node.children))), parent))
    return list(costs)


def components(children: Mapping[int, Iterable[int]], parents: Mapping[int, Iterable[int]]) -> dict[int, int]:
    """Numbers the strongly connected components, children first, by Kosaraju's method."""
    finished, seen, stack = [], set(), [(c, False) for c in children]
    while stack:
        c, done = stack.pop()
        if done:
            finished.append(c)
        elif c not in seen:
            seen.add(c)
            stack += [(c, True), *((parent, False) for parent in parents[c])]
    component: dict[int, int] = {}
    for number, first in enumerate(reversed(finished)):
        pending = [first]
        while pending:
            if (c := pending.pop()) not in component:
                component[c] = number
                pending += children[c]
    return component


def acyclic(nodes: dict[int, list[Node]]) -> dict[int, list[Node]]:
    """Orders the classes, children first. Where a cycle is in the way, its cheapest class gives up some nodes."""
    finite = dict.fromkeys(_cheapest_trees(nodes))
    usable = within(nodes, finite)
    needs = {c: {child for node in usable[c] for child in node.children} for c in finite}
    parents: dict[int, list[int]] = defaultdict(list)
    for c in finite:
        for child in needs[c]:
            parents[child].append(c)
    forward: dict[int, list[Node]] = {}
    for ready in ([c] for c in sorted(finite, key=components(needs, parents).__getitem__)):
        while ready:
            if (c := ready.pop()) in forward:
                continue
            forward[c] = [node for node in usable[c] if needs[c].isdisjoint(node.children)] if needs[c] else usable[c]
            for parent in parents[c]:
                needs[parent].discard(c)
                if not needs[parent]:
                    ready.append(parent)
    return forward
