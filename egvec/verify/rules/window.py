"""One case of an arithmetic rule, as a formula on bits.

No lane moves in such a rule, so a match of any length falls into windows that do not affect each other: one lane, or
one word where narrow lanes are worked on as words. A guard that holds of a match holds of each window. So a proof for
the smallest window that is whole lanes everywhere is a proof for all lengths.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

from egvec.ir.ops import definition, expanded
from egvec.ir.terms import Op, Term, const, lanewise, variable, walk
from egvec.ir.types import ones
from egvec.search.rewrite.facts import unit
from egvec.search.rewrite.helpers import FACTS, HELPERS, ON_LANES
from egvec.search.rewrite.instance import Bindings, DoesNotFire, evaluate
from egvec.search.rewrite.syntax import HALVES, Call, Expression, Rule, datum, is_splat, operands
from egvec.verify.flags import flagged, observed
from egvec.verify.refinement.formula import Formula, Script
from egvec.verify.rules.replay import RuleCase

MAX_BITS = 1 << 12


class TooWide(Exception):
    pass


class _TooSmall(Exception):
    def __init__(self, factor: int) -> None:
        self.factor = factor


class _Value(NamedTuple):
    bits: Formula
    poison: Formula  # For each bit.


def _count(bits: int, width: int) -> int:
    if bits % width:
        raise _TooSmall(width // math.gcd(bits, width))
    return bits // width


def _lanes(x: Formula, width: int) -> list[Formula]:
    return [x] if x.width == width else [x.field(lane * width, width) for lane in range(_count(x.width, width))]


def _joined(lanes: Sequence[Any]) -> Formula:
    return reduce(lambda low, high: high.above(low), lanes)


def _side_by_side(vectors: Sequence[Formula], widths: Sequence[int]) -> list[tuple[Formula, ...]]:
    split = list(map(_lanes, vectors, widths))
    if len(set(map(len, split))) > 1:
        raise DoesNotFire
    return list(zip(*split))


class Window:
    """`fires` and `fails` are one bit each. The sizes follow from that of the left side."""

    def __init__(self, script: Script, rule: Rule, case: Bindings, bits: int) -> None:
        self.script, self.case, self.false = script, case, script.constant(0, 1)
        self.values: dict[str, Formula] = {}
        self.constants: dict[str, Formula] = {}
        self._declared: dict[str, list[Formula]] = {}  # Lane by lane, which is how z3 best sees a product of lanes.
        self._assumed = [~self.false]
        self._declare(rule.left, bits, bits)
        self._assume(rule.guards)
        left_traps, right_traps = [self.false], [self.false]
        left = self._value(rule.left, left_traps, rule.flags - {"nsz"})
        if is_splat(rule.right):
            width = evaluate(datum(rule.left), case).result.width
            right = self._splat(rule.right, width, bits // width)
        else:
            right = self._value(rule.right, right_traps)
        self.fires = reduce(and_, self._assumed)
        self.fails = self.fires
        if left.bits.width == right.bits.width:
            new_trap = reduce(or_, right_traps) & ~reduce(or_, left_traps)
            self.fails &= self._differ(left, right, rule) | (right.poison & ~left.poison).ne(0) | new_trap

    @staticmethod
    def smallest(script: Script, rule: Rule, case: Bindings) -> Window | None:
        """The narrowest window of the case. None where the sizes cannot agree at any length. Raises TooWide."""
        bits = evaluate(datum(rule.left), case).result.width if rule.left.head == "lanewise" else 1
        while bits <= MAX_BITS:
            try:
                return Window(script, rule, case, bits)
            except _TooSmall as error:
                bits *= error.factor
            except DoesNotFire:
                return None
        raise TooWide

    def match(self, model: dict[str, int]) -> RuleCase:
        """The match that a model stands for."""
        numbers = {
            name: sum(model.get(lane.text, 0) << index * lane.width for index, lane in enumerate(lanes))
            for name, lanes in self._declared.items()
        }
        bound = {name: const(numbers[name], c.width) for name, c in self.constants.items()}
        bound |= {name: variable(0, x.width) for name, x in self.values.items()}
        return RuleCase(self.case | bound, {name: numbers[name] for name in self.values})

    def _differ(self, left: _Value, right: _Value, rule: Rule) -> Formula:
        if not rule.flags:
            return left.bits.ne(right.bits)
        view = observed(variable(0, left.bits.width), evaluate(datum(rule.left), self.case), rule.flags)
        old, new = (self._term(view, [side], []).bits for side in (left, right))
        return ((old ^ new) & ~left.poison).ne(0)

    def _assume(self, guards: Sequence[Call]) -> None:
        """A variable that a guard confines becomes its normal form, which shows z3 far more than an assumption does."""
        facts = [guard for guard in guards if guard.head in FACTS and FACTS[guard.head].normal]
        for guard in facts:
            if isinstance(name := guard.args[-1], str):
                self.values[name] = self._normal(guard)[1]
        for guard in guards:
            if guard in facts:
                value, normal = self._normal(guard)
                self._assumed.append(value.eq(normal))
            elif guard.head not in FACTS:
                self._evaluate(guard)

    def _normal(self, guard: Call) -> tuple[Formula, Formula]:
        """The value that the guard is about, and its normal form."""
        *fixed, last = guard.args
        value, given = self._value(last, []).bits, [evaluate(arg, self.case) for arg in fixed]
        if not (size := unit(guard.head, [*given, value])):
            raise DoesNotFire
        _count(value.width, size)
        normal = FACTS[guard.head].normal
        assert normal
        return value, self._term(normal(*given, variable(0, value.width)), [_Value(value, value.like(0))], []).bits

    def _declare(self, pattern: Expression, bits: int, width: int) -> None:
        if is_splat(pattern):
            return
        if isinstance(pattern, Call) and pattern.head in HALVES:
            self._declare(pattern.args[1], 2 * bits, width)
            return
        if isinstance(pattern, Call) and pattern.head == "lanewise":
            op = evaluate(datum(pattern), self.case)
            for operand, element in zip(operands(pattern), op.operands):
                self._declare(operand, _count(bits, op.result.width) * element.width, element.width)
            return
        table, name = (self.constants, datum(pattern)) if isinstance(pattern, Call) else (self.values, pattern)
        lanes = [self.script.declare((name, low, width, *self.case.values()), width) for low in range(0, bits, width)]
        lanes = self._declared.setdefault(str(name), lanes)
        if table.setdefault(str(name), _joined(lanes)).width != bits:
            raise DoesNotFire

    def _evaluate(self, expression: Expression) -> Any:
        """An argument or result of a helper. What the helper needs in order to give a result is assumed."""
        if isinstance(expression, str) and expression in self.values:
            return self.values[expression].like(0)  # A helper sees only the size of a value.
        if not isinstance(expression, Call):
            return evaluate(expression, self.case | self.constants)
        head, args = expression.head, list(map(self._evaluate, expression.args))
        if not any(isinstance(arg, Formula) for arg in args):
            return evaluate(expression, self.case)
        if head == "same":
            if args[0].width != args[1].width:
                raise DoesNotFire
            self._assumed.append(args[0].eq(args[1]))
            return True
        if head == "fold":
            traps = [self.false]
            folded = self._apply(args[0], [_Value(c, c.like(0)) for c in args[1:]], traps)
            self._assumed += [folded.poison.eq(0), ~reduce(or_, traps)]
            return folded.bits
        *fixed, last = args
        last = last.like(0) if HELPERS[head].parameters[-1] == "value" else last
        values, defined = zip(*(ON_LANES[head](*fixed, lane) for lane in _lanes(last, args[0].width)))
        self._assumed += defined
        return True if HELPERS[head].result == "truth" else _joined(values)

    def _value(self, expression: Expression, traps: list[Formula], flags: frozenset[str] = frozenset()) -> _Value:
        if isinstance(expression, Call) and expression.head == "lanewise":
            op, patterns = flagged(self._evaluate(datum(expression)), flags), operands(expression)
            args = {n: self._value(x, traps, flags) for n, x in enumerate(patterns) if not is_splat(x)}
            lanes = _count(args[min(args)].bits.width, op.operands[min(args)].width)
            args |= {n: self._splat(x, op.operands[n].width, lanes) for n, x in enumerate(patterns) if n not in args}
            return self._apply(op, [args[n] for n in sorted(args)], traps)
        if isinstance(expression, Call) and expression.head in HALVES:
            whole, width = self._value(expression.args[1], traps), evaluate(datum(expression), self.case).width
            _count(whole.bits.width, 2 * width)
            return _Value(*(_joined(_lanes(part, width)[HALVES.index(expression.head) :: 2]) for part in whole))
        bits = self._evaluate(datum(expression)) if isinstance(expression, Call) else self.values[str(expression)]
        return _Value(bits, bits.like(0))

    def _splat(self, expression: Expression, width: int, lanes: int) -> _Value:
        assert isinstance(expression, Call)
        bits = _joined([self.script.constant(evaluate(datum(expression), self.case) & ones(width), width)] * lanes)
        return _Value(bits, bits.like(0))

    def _term(self, root: Term, inputs: Sequence[_Value], traps: list[Formula]) -> _Value:
        values: dict[Term, _Value] = {}
        for term in walk([root]):
            args = [values[arg] for arg in term.args]
            if term.kind == "lanewise":
                values[term] = self._apply(term.data, args, traps)
            elif term.kind == "gather":
                values[term] = _Value(*(_joined([part.field(*run) for run in term.data.runs]) for part in args[0]))
            elif term.kind == "const":
                values[term] = _Value(*(self.script.constant(value, term.bits) for value in (term.data, 0)))
            else:
                values[term] = inputs[term.data]
        return values[root]

    def _apply(self, op: Op, args: Sequence[_Value], traps: list[Formula]) -> _Value:
        row, widths = definition(op), [element.width for element in op.operands]
        if row.value is None:
            _side_by_side([arg.bits for arg in args], widths)
            whole = lanewise(op, *(variable(number, arg.bits.width) for number, arg in enumerate(args)))
            return self._term(expanded([whole])[0], args, traps)
        results, poisons = [], []
        for lanes, masks in zip(*(_side_by_side(part, widths) for part in zip(*args))):
            # Either order of a commutative op's operands gives the same NaN.
            ordered = sorted(lanes, key=lambda x: x.text) if row.commutative and row.on_floats else lanes
            results.append(row.value(op, *ordered))
            tainted = [mask.ne(0) for mask in masks]
            inherited = tainted[0] | lanes[0].select(*tainted[1:]) if op.name == "select" else reduce(or_, tainted)
            made = row.poison(op, *lanes) if row.poison else None
            poisons.append((inherited | (made or self.false)).sext(op.result.width))
            if row.trap:
                traps.append(row.trap(op, *lanes) | tainted[1])
        return _Value(_joined(results), _joined(poisons))
