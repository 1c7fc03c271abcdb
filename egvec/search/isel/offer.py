"""Bit routing: takes a form apart into lanes, and finds ways to build its results a word at a time.

Masks, constant shifts, extensions and shuffles are then mere wiring, however they are spelled. For `extui` of eight
nibbles, the first word needs bits 0-3, 4-7, 8-11 and 12-15 of one register, each under four zeros; a mask, a shift, a
second mask and a byte permute give that, and the second word needs only another permute.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from egvec.analysis.facts import tainted_terms
from egvec.ir import warp
from egvec.ir.arith import SIGN_OPS
from egvec.ir.circuit import Circuit, cell_of, cells_of, split
from egvec.ir.nans import shows_nan_bits
from egvec.ir.ops import crosses_threads, definition, is_op, regroup
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, concat, lanewise, part, pieces, variable, walk
from egvec.ir.types import I16, I32, WORD, integer
from egvec.search.egraph.extract import extractions
from egvec.search.egraph.graph import Graph, Node
from egvec.search.isel.demand import Demand
from egvec.search.isel.layout import padded
from egvec.search.isel.repeat import Problem, Repeater
from egvec.search.isel.tables import TabulatedCircuit
from egvec.search.isel.values import Values, is_off_limits
from egvec.search.isel.windows import opened
from egvec.search.isel.words import Words, operand_terms
from egvec.target.model import Target
from egvec.target.nodes import node_cost

_KEPT = 3  # Answers to one question.
MAX_BITS = 1 << 22  # Of all the terms of an island together.


class Routing(NamedTuple):
    roots: tuple[Term, ...]
    chosen: dict[int, Node]  # Its instructions, children first, each with the tactic that offered it.
    question: tuple[Term, ...]


def route(
    outputs: Sequence[Value],
    maybe_poison: Collection[int],
    target: Target,
    frequencies: Sequence[float],
    low_effort: bool = False,
) -> list[Routing]:
    """The best few ways to build the outputs a word at a time."""
    graph, question = Graph(), tuple(output.term for output in outputs)
    offers = offer_words(graph, outputs, maybe_poison, target, frequencies, low_effort)
    kept = _KEPT if len(offers) == 1 and not low_effort else 1
    found = [each for roots in offers for each in extractions(graph, roots, frequencies, low_effort)[:kept]]
    return [Routing(tuple(extraction.terms), extraction.chosen, question) for extraction in found]


def fingerprint(roots: Sequence[Term]) -> object:
    """Forms that differ only in how they spell their wiring have the same one."""
    circuit = Circuit()
    terms = walk(roots)
    for term in sorted((term for term in terms if term.kind == "input"), key=lambda term: term.data):
        circuit.expand([term])
    for term in terms:
        if is_op(term, "pairsum"):
            circuit.wires[term] = circuit.free(term.bits)
        circuit.expand([term])
    opaque = [arg for term in terms if term.kind == "composite" or is_op(term, "pairsum") for arg in term.args]
    return tuple(circuit.cells), tuple(circuit.expand([*roots, *opaque]))


def offer_words(
    graph: Graph,
    outputs: Sequence[Value],
    maybe_poison: Collection[int],
    target: Target,
    frequencies: Sequence[float] = (),
    low_effort: bool = False,
) -> list[list[int]]:
    """Offers of a new class for each output, the best first; none where words have nothing to offer."""
    roots = opened([output.term for output in outputs])
    if sum(term.bits for term in walk(roots)) > MAX_BITS:
        return []
    any_nan = not shows_nan_bits([Value(root, output.type) for root, output in zip(roots, outputs)])
    whole, size = Problem(tuple(roots), frozenset(maybe_poison), tuple(frequencies)), len(graph.classes)
    repeater = Repeater(target, whole, tainted_terms(roots, maybe_poison), graph)
    if repeater.pays():
        return repeater.offers(_Synthesis(target, any_nan), low_effort)
    del graph.classes[size:]
    offer = _Offer(Words(graph, target), whole, any_nan, low_effort)
    return offer.classes() if offer.has_work() else []


@dataclass(frozen=True)
class _Synthesis:
    target: Target
    any_nan: bool

    def __call__(self, graph: Graph, problem: Problem, low_effort: bool) -> list[list[int]]:
        return _Offer(Words(graph, self.target), problem, self.any_nan, low_effort).classes()


class _Offer(Values):
    def __init__(self, words: Words, problem: Problem, any_nan: bool, low_effort: bool) -> None:
        super().__init__(words.graph, words.target)
        self.roots, self.circuit = problem.roots, TabulatedCircuit()
        self.demand = Demand(self.circuit, words, any_nan, low_effort)
        self.packed: dict[Term, int] = {}  # For a narrow result, a class that takes it from a word of such results.
        tainted = tainted_terms(self.roots, problem.maybe_poison)
        for term in walk(self.roots):
            first = len(self.circuit.cells)
            if term.kind == "input" or is_off_limits(term, tainted):
                self.keep(term)
                continue
            self.circuit.expand([term])
            self.demand.made_by(term, range(first, len(self.circuit.cells)))
            if term.kind == "lanewise" and self.is_better_whole(term):
                self.keep(term)

    def has_work(self) -> bool:
        return any(map(self.is_worth_building, [*self.roots, *(arg for kept in self.kept for arg in kept.args)]))

    def classes(self) -> list[list[int]]:
        """One or two offers of a class for each root."""
        self.demand.prepare()
        for term, eclass in self.kept.items():
            self.graph.classes[eclass].append(self.whole_node(term))
        classes = [self.value(root) for root in self.roots]
        for term in self.wanted:
            self.graph.classes[self.value(term)].append(self.by_words(term))
        self.pack_narrow_results()
        # Extraction changes one result at a time, so it may miss a gain that they have only together.
        packed = [self.packed.get(root, eclass) for root, eclass in zip(self.roots, classes)]
        return [packed, classes] if self.packed else [classes]

    def pack_narrow_results(self) -> None:
        """Results of a byte or a half-word may be cheapest computed side by side, and taken apart last."""
        for size in (8, 16):
            narrow = [root for root in dict.fromkeys(self.roots) if root.bits == size and len(pieces(root)) == 1]
            narrow = [root for root in narrow if (source := pieces(root)[0][0]).args and source not in self.kept]
            for first in range(0, len(narrow) - 1, WORD // size):
                together = narrow[first : first + WORD // size]
                word = self.demand.word(padded(wire for root in together for wire in self.circuit.wires[root]))
                (term,), children = operand_terms([word])
                for slot, root in enumerate(together):
                    template = part(regroup(term, I16) if size == I16.width else term, slot * size, size)
                    node = Node(template, children, node_cost(template, self.target))
                    self.graph.classes[self.value(root)].append(node)
                    self.packed[root] = self.graph.new_class(node)

    def is_better_whole(self, term: Term) -> bool:
        """Ops on wide floats or 64 bits, and those that egvec cannot improve, stay vector ops."""
        op, circuit = term.data, self.circuit
        own = [cell for cell in cells_of(circuit.wires[term]) if circuit.cells[cell].op == op]
        widths = [element.width for element in (*op.operands, op.result)]
        if not own or max(widths) > WORD:
            return bool(own)
        if (
            op.name == "other"
            or op.name.startswith("scaling")
            or (crosses_threads(term) and not warp.is_permutation(op))
        ):
            return True
        if all(cell in circuit.tables for cell in own):
            return False
        if op.name == "select" or op.result.width == 1:
            conditions = [source for arg, size in zip(term.args, widths) if size == 1 for source, _, _ in pieces(arg)]
            if any(source in self.kept and source.kind != "input" for source in conditions):
                return True
        on_floats = definition(op).on_floats and op.name not in SIGN_OPS
        return on_floats and (op.name == "cmpf" or op.result.width == WORD)

    def keep(self, term: Term) -> None:
        eclass = self.kept[term] = self.graph.new_class()
        wires = self.circuit.wires[term] = self.circuit.free(term.bits)
        for low in range(0, term.bits, WORD):
            word = part(variable(0, term.bits), low, size := min(WORD, term.bits - low))
            if size < WORD:
                word = lanewise(Op("extui", (integer(size),), I32), word)
            self.demand.registers[cell_of(wires[low])] = self.graph.class_of(
                Node(regroup(word, I32), (eclass,), size < WORD)
            )

    def by_words(self, term: Term) -> Node:
        wires = self.circuit.expand([term])[0]
        terms, children = operand_terms([self.demand.word(padded(word)) for word in split(wires, WORD)])
        if rest := term.bits % WORD:
            terms[-1] = lanewise(Op("trunci", (I32,), integer(rest)), terms[-1])
        return Node(concat(*terms), children, 0)
