"""A rule at one match: given the ops, maps, constants and sizes that matched, the term that it builds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from egvec.analysis import facts
from egvec.analysis.facts import Facts
from egvec.ir.terms import Map, Op, Term, splat, variable
from egvec.ir.types import Element
from egvec.search.rewrite.facts import unit
from egvec.search.rewrite.helpers import FACTS, HELPERS, NAMED
from egvec.search.rewrite.maps import reach
from egvec.search.rewrite.syntax import (
    HALVES,
    Call,
    Expression,
    Rule,
    datum,
    is_splat,
    nodes,
    operands,
    value_variables,
)

Bindings = dict[str, Any]


class DoesNotFire(Exception):
    pass


class Condition(NamedTuple):
    """A guard on facts. Those of its arguments that are values are terms."""

    guard: Call
    args: tuple[Any, ...]

    def holds(self, inputs: Sequence[Facts]) -> bool:
        args = [facts.evaluate(arg, inputs) if isinstance(arg, Term) else arg for arg in self.args]
        return FACTS[self.guard.head].holds(*args)


class Instance(NamedTuple):
    """In these terms, input n is the nth variable of the left side."""

    right: Term
    conditions: tuple[Condition, ...]


@lru_cache(maxsize=1 << 10)
def _left_side(rule: Rule) -> tuple[list[Call], list[str]]:
    return list(nodes(rule.left)), value_variables(rule.left)


def instantiate(
    rule: Rule, data: Sequence[Any], sizes: Sequence[int], granted: frozenset[str] = frozenset()
) -> Instance | None:
    """From the datum of each node on the left, the size of each variable, and the fast-math flags that are granted."""
    if not rule.flags <= granted:
        return None
    patterns, names = _left_side(rule)
    bound: Bindings = {name: variable(number, size) for number, (name, size) in enumerate(zip(names, sizes))}
    try:
        for pattern, found in zip(patterns, data):
            _bind(pattern, found, bound)
        for guard in rule.guards:
            if guard.head not in FACTS:
                evaluate(guard, bound)
        built: list[Term] = []
        left = build(rule.left, bound, built)
        if any(found not in (term, term.data) for term, found in zip(built, data)):
            return None
        conditions = tuple(_condition(guard, bound) for guard in rule.guards if guard.head in FACTS)
        return Instance(build_right(rule, left, bound), conditions)
    except DoesNotFire:
        return None


def _bind(pattern: Call, found: Any, bound: Bindings) -> None:
    """A variable takes the first thing that it meets. Building the left side again shows whether the rest agree."""
    if pattern.head in ("concat", "splat", *HALVES):
        return
    if isinstance(name := datum(pattern), str):
        bound.setdefault(name, found)
    elif isinstance(name, Call) and name.head in NAMED:
        types = dict(zip(NAMED[name.head].letters, (*found.operands, found.result)))
        for arg, letter in zip(name.args, NAMED[name.head].given):
            if isinstance(arg, str):
                bound.setdefault(arg, types[letter])


def _condition(guard: Call, bound: Bindings) -> Condition:
    kinds = FACTS[guard.head].parameters
    args: list[Any] = [(build if kind == "value" else evaluate)(x, bound) for x, kind in zip(guard.args, kinds)]
    if not (size := unit(guard.head, args)) or args[-1].bits % size:
        raise DoesNotFire
    return Condition(guard, tuple(args))


def evaluate(expression: Expression, bound: Bindings) -> Any:
    if not isinstance(expression, Call):
        return bound[expression] if isinstance(expression, str) else expression
    result = HELPERS[expression.head].function(*[evaluate(arg, bound) for arg in expression.args])
    if result is None or result is False:
        raise DoesNotFire
    return result


def build_right(rule: Rule, left: Term, bound: Bindings) -> Term:
    """A bare number has the lanes of the left side."""
    if not is_splat(rule.right):
        return build(rule.right, bound)
    assert isinstance(rule.right, Call)
    return splat(evaluate(datum(rule.right), bound), left.data.result.width, left.lanes)


def build(side: Expression, bound: Bindings, built: list[Term] | None = None) -> Term:
    """The term, node for node, with each node also put in `built`. A rule does not fire where one is ill typed."""
    if not isinstance(side, Call):
        return bound[str(side)]
    built = [] if built is None else built
    if side.head == "lanewise":
        term = _lanewise(evaluate(datum(side), bound), operands(side), bound, built)
    elif side.head == "const":
        term = evaluate(datum(side), bound)
    else:
        args = tuple(build(operand, bound, built) for operand in operands(side))
        if side.head == "concat":
            term = Term("concat", None, args, sum(arg.bits for arg in args))
        else:
            term = _gather(side.head, evaluate(datum(side), bound), *args)
    built.append(term)
    return term


def half_map(head: str, element: Element, bits: int) -> Map:
    if bits % (2 * element.width):
        raise DoesNotFire
    return Map.of_lanes(range(HALVES.index(head), bits // element.width, 2), element.width)


def _gather(head: str, given: Any, source: Term) -> Term:
    moves = half_map(head, given, source.bits) if head in HALVES else given
    if not moves.runs or reach(moves) > source.bits:
        raise DoesNotFire
    return Term("gather", moves, (source,), moves.bits)


def _lanewise(op: Op, patterns: Sequence[Expression], bound: Bindings, built: list[Term]) -> Term:
    """A number takes its count of lanes from the other operands."""
    nested: list[list[Term]] = [[] for _ in patterns]
    args = {n: build(pattern, bound, nested[n]) for n, pattern in enumerate(patterns) if not is_splat(pattern)}
    counts = {arg.bits / op.operands[n].width for n, arg in args.items()}
    if len(counts) != 1 or not (count := counts.pop()).is_integer():
        raise DoesNotFire
    for n, pattern in enumerate(patterns):
        if n not in args:
            assert isinstance(pattern, Call)
            args[n] = splat(evaluate(datum(pattern), bound), op.operands[n].width, int(count))
            nested[n].append(args[n])
        built += nested[n]
    return Term("lanewise", op, tuple(args[n] for n in range(len(patterns))), int(count) * op.result.width)
