"""Runs both sides of a rule at one match: the engine builds the right side, and numpy evaluates both."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from egvec.ir.evaluate import Evaluation, Samples, random_inputs, run
from egvec.ir.numbers import to_reals
from egvec.ir.ops import crosses_threads
from egvec.ir.program import Program, Value
from egvec.ir.terms import Map, Op, Term, variable
from egvec.ir.threads import over_warp
from egvec.ir.types import I1, Element, Type, integer
from egvec.search.rewrite.helpers import FACTS
from egvec.search.rewrite.instance import Bindings, DoesNotFire, build, instantiate
from egvec.search.rewrite.syntax import Call, Expression, Rule, is_splat, nodes, operands, text, value_variables
from egvec.verify.flags import observed_sides

_SAMPLES = 32
_THREADS = 32


class RuleCase(NamedTuple):
    bound: Bindings
    inputs: dict[str, int] | None = None  # Without them, random values and edge values are tried.


class Attempt(NamedTuple):
    """A proof, which has a scope, or else the reason why there is none."""

    scope: str = ""
    reason: str = ""
    suspect: RuleCase | None = None


@dataclass(frozen=True)
class RuleCounterexample:
    fault: str
    bindings: dict[str, str]  # The types, ops and maps.
    values: dict[str, str]  # The inputs and each node of both sides, lane 0 first.


class RuleApplication:
    """Raises DoesNotFire unless the engine would fire the rule at this match."""

    def __init__(self, rule: Rule, match: RuleCase) -> None:
        self.rule, self.match, self.names = rule, match, value_variables(rule.left)
        sizes = [match.bound[name].bits for name in self.names]
        self.terms: dict[Expression, Term] = dict(zip(self.names, map(variable, range(len(sizes)), sizes)))
        bound, built = match.bound | dict(zip(self.names, self.terms.values())), list[Term]()
        build(rule.left, bound, built)
        instance = instantiate(rule, [term.data if term.args else term for term in built], sizes, rule.flags)
        if instance is None:
            raise DoesNotFire
        if not is_splat(rule.right):
            build(rule.right, bound, built)
        self.terms |= zip([*nodes(rule.left), *nodes(rule.right)], built)
        self.terms[rule.right] = instance.right
        # Each guard on facts, as a value and the normal form that it must equal.
        self.conditions = [
            (args[-1], normal(*args)) for guard, args in instance.conditions if (normal := FACTS[guard.head].normal)
        ]
        self.threads = _THREADS if any(map(crosses_threads, self.terms.values())) else 1
        self.size = sum(term.bits for term in self.terms.values()) * self.threads
        self.elements: dict[Expression, Element] = {}
        for side in (rule.left, rule.right):
            self._type(side, self.elements.get(rule.left))

    def counterexample(self) -> RuleCounterexample | None:
        inputs, satisfied = self._inputs()
        left, left_traps = self._shown(self.rule.left, inputs)
        right, right_traps = self._shown(self.rule.right, inputs)
        old, new = left[self.rule.left], right[self.rule.right]
        if self.rule.flags and old.bits.shape == new.bits.shape:
            sides = observed_sides(self.terms[self.rule.left], self.terms[self.rule.right], self.rule.flags)
            old, new = self._run(sides, inputs).outputs
        for sample, fault in self._faults(old, new, right_traps & ~left_traps):
            if not satisfied[sample]:
                continue
            values = {text(x): _lanes(value, sample, self.elements[x]) for x, value in (left | right).items()}
            bindings = {name: _datum(x) for name, x in self.match.bound.items() if not isinstance(x, Term)}
            over = f" (over {self.threads} threads)" if self.threads > 1 else ""
            return RuleCounterexample(fault + over, bindings, values)
        return None

    def _faults(self, left: Samples, right: Samples, new_traps: Any) -> Iterator[tuple[int, str]]:
        if left.bits.shape != right.bits.shape:
            fault = f"the left side has {left.bits.shape[1]} bits, and the right side {right.bits.shape[1]}"
            yield from ((sample, fault) for sample in range(len(left.bits)))
            return
        for sample in np.flatnonzero(new_traps):
            yield int(sample), "only the right side traps"
        width = self.elements[self.rule.left].width
        for sample, bit in np.argwhere(right.poison & ~left.poison):
            yield sample, f"lane {bit // width} is poison only on the right side"
        for sample, bit in np.argwhere((left.bits != right.bits) & ~left.poison & ~right.poison):
            yield sample, f"lane {bit // width} differs"
        for sample, bit in np.argwhere((left.bits != right.bits) & (not self.rule.flags)):
            yield sample, f"lane {bit // width} differs in the bits under its poison, which the e-graph keeps"

    def _type(self, expression: Expression, wanted: Element | None) -> Element:
        """Chooses the lanes in which each value is sampled and shown."""
        term, args = self.terms[expression], operands(expression) if isinstance(expression, Call) else ()
        if term.kind == "lanewise":
            wanted = term.data.result
            for arg, element in zip(args, term.data.operands):
                self._type(arg, term.data.result if term.data.name == "pairsum" else element)
        else:
            found = [self._type(arg, wanted) for arg in args]
            wanted = wanted or next(iter(found), integer(8))
        element = integer(math.gcd(term.bits, wanted.width)) if term.bits % wanted.width else wanted
        return self.elements.setdefault(expression, element)

    def _program(self, terms: Sequence[Term]) -> Program:
        types = tuple(Type(self.elements[x], (self.terms[x].bits // self.elements[x].width,)) for x in self.names)
        program = Program(types, tuple(Value(term, Type(I1, (term.bits,))) for term in terms))
        return over_warp(program, self.threads) if self.threads > 1 else program

    def _run(self, terms: Sequence[Term], inputs: Sequence[Samples]) -> Evaluation:
        return run(self._program(terms), inputs, len(inputs[0].bits) if inputs else 1)

    def _inputs(self) -> tuple[list[Samples], Any]:
        """Samples of the variables, and which of them satisfy the guards on facts."""
        if (given := self.match.inputs) is None:
            inputs = random_inputs(self._program([]).inputs, frozenset(), _SAMPLES)
        else:
            rows = [[given[x] >> bit & 1 for bit in range(self.terms[x].bits)] for x in self.names]
            inputs = [Samples.of_lanes(np.array([row], np.uint64), 1) for row in rows]
        for value, normal in self.conditions:
            if value.kind == "input":
                inputs[value.data] = self._run([normal], inputs).outputs[0]
        satisfied = np.ones(len(inputs[0].bits) if inputs else 1, bool)
        for condition in self.conditions:
            a, b = self._run(condition, inputs).outputs
            satisfied &= (a.bits == b.bits).all(axis=1)
        return inputs, satisfied

    def _shown(self, side: Expression, inputs: Sequence[Samples]) -> tuple[dict[Expression, Samples], Any]:
        """The variables and the side's nodes, and where it traps."""
        shown: list[Expression] = [*self.names, *(x for x in nodes(side) if x is side or not is_splat(x))]
        result = self._run([self.terms[x] for x in shown], inputs)
        return dict(zip(shown, result.outputs)), result.trapped


def _lanes(value: Samples, sample: int, element: Element) -> str:
    lanes, poisons = value.lanes(element.width)[sample], value.poison_lanes(element.width)[sample]
    numbers = to_reals(lanes, element) if element.is_float else lanes
    shown = (f"{bits:#x} ({'poison' if poison else number})" for bits, number, poison in zip(lanes, numbers, poisons))
    return f"{element} [{', '.join(shown)}]"


def _datum(x: Op | Map | Element) -> str:
    if isinstance(x, Op):
        return f"{' '.join(map(str, (x.name, *x.params)))} : {', '.join(map(str, x.operands))} -> {x.result}"
    return f"{x.width}-bit lanes {x.lanes(x.width)}" if isinstance(x, Map) else str(x)
