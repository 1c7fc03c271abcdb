"""Adds word instructions to the e-graph, each in the cheapest spelling that the target has."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from egvec.ir.definition import Pattern
from egvec.ir.ops import OPS, op_on, regroup
from egvec.ir.terms import Term, const, lanewise, variable, walk
from egvec.ir.types import I32, WORD
from egvec.ir.wires import Wires
from egvec.search.egraph.graph import Graph, Node
from egvec.target.fusion import fused_price
from egvec.target.legalize import legalize
from egvec.target.model import Target, variants_of
from egvec.target.price import score_of


class Const(NamedTuple):
    value: int


Word = int | Const  # A class of the graph, or a constant.
_ALIAS = variable(0, WORD)
_TRUTH = (0xF0, 0xCC, 0xAA)  # The truth tables of three inputs.


def operand_terms(words: Sequence[Word]) -> tuple[list[Term], tuple[int, ...]]:
    """The terms that stand for the words in a template, and the node's children."""
    children = tuple(dict.fromkeys(word for word in words if isinstance(word, int)))
    return [variable(children.index(w), WORD) if isinstance(w, int) else const(w.value, WORD) for w in words], children


def _truth_table(pattern: Any) -> int | None:
    if isinstance(pattern, int):
        return _TRUTH[pattern] if pattern < len(_TRUTH) else None
    a, b = _truth_table(pattern[1]), _truth_table(pattern[2])
    return None if a is None or b is None else {"andi": a & b, "ori": a | b, "xori": a ^ b}.get(pattern[0])


@lru_cache(maxsize=1 << 12)
def _template_cost(template: Term, target: Target) -> float | None:
    if not all(target.allows(term.data) for term in walk([template]) if term.kind == "lanewise"):
        return None
    return score_of(legalize([template], target), target)


@lru_cache(maxsize=1 << 14)
def _instruction(
    name: str, operands: tuple[Word, ...], params: tuple[object, ...], target: Target
) -> tuple[Term, float | None]:
    """Its template and its price. A fused op that the target lacks has no price."""
    template = lanewise(op_on(name, I32, *params), *operand_terms(operands)[0])
    if OPS[name].pattern is None:
        return template, target.score(target.price(template.data, variants_of(template)))
    cost = fused_price(name, [x.value if isinstance(x, Const) else None for x in operands], target)
    return template, target.score(cost) if cost else None


class Words:
    def __init__(self, graph: Graph, target: Target) -> None:
        self.graph, self.target = graph, target
        self.blends = bool(target.ternary_logic or target.fused("blend", 1))  # In one instruction.
        self._nodes: dict[tuple[object, ...], Node] = {}

    def node(self, name: str, *operands: Word, params: tuple[object, ...] = ()) -> Node:
        key = (name, operands, params)
        if key not in self._nodes:
            self._nodes[key] = self._spell(name, operands, params)
        return self._nodes[key]

    def emit(self, name: str, *operands: Word, params: tuple[object, ...] = ()) -> int:
        return self.graph.class_of(self.node(name, *operands, params=params))

    def shift(self, word: Word, left: int) -> Word:
        if not left:
            return word
        return self.graph.class_of(self.node("shli" if left > 0 else "shrui", word, Const(abs(left))), "route.shift")

    def product(self, a: Wires, b: Wires) -> str:
        """The quickest instruction that multiplies such words."""
        short = self.target.short_product(a, b)
        return short if short and self.target.has(short) else "muli"

    def alias(self, word: Word) -> Node:
        return Node(_ALIAS, (word,), 0) if isinstance(word, int) else Node(const(word.value, WORD), (), 0)

    def custom(self, template: Term, children: tuple[int, ...]) -> list[Node]:
        """A node for a word that other types make, or none if the target does not allow them."""
        priced = _template_cost(template, self.target)
        return [] if priced is None else [Node(regroup(template, I32), children, priced)]

    def _spell(self, name: str, operands: Sequence[Word], params: tuple[object, ...]) -> Node:
        children, target = tuple(dict.fromkeys([word for word in operands if isinstance(word, int)])), self.target
        numbered = tuple([children.index(word) if isinstance(word, int) else word for word in operands])
        template, cost = _instruction(name, numbered, params, target)
        if cost is not None:
            return Node(template, children, cost)
        pattern = OPS[name].pattern
        assert pattern
        if logic := target.ternary_logic:
            if name == "blend":
                first, mask, second, _ = operands  # The last is the mask's complement.
                return self.node(logic, first, second, mask, params=(_truth_table(OPS["bfi"].pattern),))
            if (table := _truth_table(pattern)) is not None:
                return self.node(logic, *operands, params=(table,))

        def step(part: Pattern) -> Word:
            return operands[part] if isinstance(part, int) else self.emit(part[0], *map(step, part[1:]))

        assert not isinstance(pattern, int)
        if name == "blend" and target.fused("and_or", 1):
            return self.node("and_or", *operands[:2], step(pattern[2]))
        return self.node(pattern[0], *map(step, pattern[1:]))
