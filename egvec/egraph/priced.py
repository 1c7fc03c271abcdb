"""Puts a target's prices on the nodes of a saturated e-graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice, product

from egvec.cost.price import price
from egvec.cost.target import Target
from egvec.egraph.graph import Graph, Node
from egvec.egraph.saturate import Saturated
from egvec.ir.terms import Term, concat, rebuild, take, variable
from egvec.legalize import legalize

_PLAINNESS = 0.001  # Of two forms that cost the same, the one with fewer ops wins.
_ILLEGAL = 1e6
_JOINED = 9  # Ways to join moves that are tried for each node.


def priced(saturated: Saturated, target: Target) -> Graph:
    """Classes keep their numbers."""
    graph, sizes = Graph(), saturated.sizes
    graph.classes = [[] for _ in sizes]
    constants = {row.eclass: row.data for row in saturated.rows if row.kind == "const"}
    splats = {
        row.eclass: row.data.runs[0][1]
        for row in saturated.rows
        if row.kind == "gather" and len(set(row.data.runs)) == 1
    }
    for kind, data, children, eclass in saturated.rows:
        if not children:
            graph.classes[eclass].append(Node(data, (), 0))
        elif eclass not in constants:
            args = tuple(variable(number, sizes[child]) for number, child in enumerate(children))
            template = Term(kind, data, args, sizes[eclass])
            known = [constants.get(child, arg) for child, arg in zip(children, args)]
            if kind == "lanewise" and splats.get(children[-1]) == (width := data.operands[-1].width) and width >= 32:
                known[-1] = take(args[-1], [0] * template.lanes, width)
            graph.classes[eclass].append(Node(template, children, node_cost(rebuild(template, known), target)))
    _add_joined_moves(graph, sizes, target)
    return graph


def _add_joined_moves(graph: Graph, sizes: Mapping[int, int], target: Target) -> None:
    """Two slices, their concat and a gather from that are up to four nodes, but they are written as one shuffle."""
    gathers, concats = (
        [[node for node in nodes if node.template.kind == kind] for nodes in graph.classes]
        for kind in ("gather", "concat")
    )

    def add(eclass: int, template: Term, children: tuple[int, ...]) -> None:
        graph.classes[eclass].append(Node(template, children, node_cost(template, target)))

    joined: dict[int, list[tuple[Term, tuple[int, ...]]]] = defaultdict(list)
    for eclass, nodes in enumerate(concats):
        for node in nodes:
            for halves in islice(product(*(gathers[child] for child in node.children)), _JOINED):
                children = tuple(dict.fromkeys(half.children[0] for half in halves))
                sources = {child: variable(number, sizes[child]) for number, child in enumerate(children)}
                template = concat(*(rebuild(half.template, [sources[half.children[0]]]) for half in halves))
                joined[eclass].append((template, children))
                add(eclass, template, children)
    for eclass, nodes in enumerate(gathers):
        for node in nodes:
            for template, children in joined[node.children[0]][:_JOINED]:
                add(eclass, rebuild(node.template, [template]), children)


@lru_cache(maxsize=1 << 14)
def node_cost(term: Term, target: Target) -> float:
    illegal = term.kind == "lanewise" and not target.allows(term.data)
    return target.score(price(legalize([term], target), target)) + _PLAINNESS + _ILLEGAL * illegal
