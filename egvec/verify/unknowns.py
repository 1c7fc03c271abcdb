"""The free values that two functions share, and programs over them."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from egvec.ir.ops import definition
from egvec.ir.program import Program, Step, Value
from egvec.ir.terms import Op, Term, const, lanewise, transform, variable, walk
from egvec.ir.types import Type


class Unknown(NamedTuple):
    label: str
    type: Type
    maybe_poison: bool


class Side(NamedTuple):
    """One function's part of a claim: its results, and those of its ops that can trap."""

    outputs: Sequence[Value]
    traps: Sequence[Term]


def can_trap(term: Term) -> bool:
    return term.kind == "lanewise" and definition(term.data).trap is not None


def arbitrary(origin: str, type: Type) -> Term:
    """A number that is left unspecified, but is not poison. No counterexample may depend on which it is."""
    return lanewise(Op("other", (type.element,), type.element, (origin, "")), const(0, type.bits))


class Unknowns:
    def __init__(self) -> None:
        self.all: list[Unknown] = []
        self.doubtful: set[int] = set()  # The numbers of those that may be poison.
        self._terms: dict[Hashable, Term] = {}

    def term(self, key: Hashable, label: str, type: Type, maybe_poison: bool = False) -> Term:
        """The same key gives the same variable."""
        if key not in self._terms:
            self._terms[key] = variable(len(self.all), type.bits)
            self.doubtful |= {len(self.all)} if maybe_poison else set()
            self.all.append(Unknown(label, type, maybe_poison))
        return self._terms[key]

    def programs(self, *sides: Side) -> tuple[list[Unknown], list[Program]]:
        """A program for each side. Their inputs are just the unknowns that any of them reads."""
        roots = [[*(value.term for value in side.outputs), *side.traps] for side in sides]
        used = sorted(term.data for term in walk(root for terms in roots for root in terms) if term.kind == "input")
        numbers = {old: new for new, old in enumerate(used)}
        inputs = [self.all[number] for number in used]
        types = tuple(unknown.type for unknown in inputs)
        maybe_poison = frozenset(number for number, unknown in enumerate(inputs) if unknown.maybe_poison)
        programs = []
        for side, terms in zip(sides, roots):
            terms = transform(terms, lambda t: variable(numbers[t.data], t.bits) if t.kind == "input" else t)
            outputs = tuple(Value(term, value.type) for term, value in zip(terms, side.outputs))
            traps = tuple(Value(term, Type(term.data.result, (term.lanes,))) for term in terms[len(outputs) :])
            programs.append(Program(types, outputs, (Step("", (), traps, True),), maybe_poison))
        return inputs, programs
