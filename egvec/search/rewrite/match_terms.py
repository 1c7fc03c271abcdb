"""Matches a left side against a term, for the fast-math rules, which run outside the e-graph. No lane moves in them."""

from collections.abc import Container, Iterator
from itertools import product
from typing import Any, NamedTuple

from egvec.ir.ops import definition, is_op
from egvec.ir.terms import Term, lanewise, variable
from egvec.search.rewrite.helpers import NAMED
from egvec.search.rewrite.syntax import Call, Expression, datum, operands, value_variables


class TermMatch(NamedTuple):
    left: Term  # What matched, without its flags. Input n is the nth variable.
    data: tuple[Any, ...]  # Of each node, for `instantiate`, which checks the types and the numbers.
    values: tuple[Term, ...]  # Of each variable.


class _Part(NamedTuple):
    left: Term
    data: tuple[Any, ...] = ()
    bound: frozenset[tuple[int, Term]] = frozenset()  # By the number of the variable.


def matches(left: Call, root: Term, rigid: Container[Term]) -> Iterator[TermMatch]:
    """No op of the left side matches a rigid term."""
    names = value_variables(left)
    for part in _parts(left, root, names, rigid):
        if len(part.bound) == len(names):  # Else a variable met two terms.
            values = dict(part.bound)
            yield TermMatch(part.left, part.data, tuple(values[number] for number in range(len(names))))


def _parts(pattern: Expression, term: Term, names: list[str], rigid: Container[Term]) -> Iterator[_Part]:
    if not isinstance(pattern, Call):
        number = names.index(str(pattern))
        yield _Part(variable(number, term.bits), bound=frozenset({(number, term)}))
    elif pattern.head != "lanewise":
        if term.kind == "const":
            yield _Part(term, (term,))
    elif term not in rigid and _fits(pattern, term):
        op = term.data._replace(flags=())
        swaps = definition(op).commutative or is_op(term, "maxnumf", "minnumf")
        for step in (1, -1) if swaps else (1,):
            each = (_parts(x, arg, names, rigid) for x, arg in zip(operands(pattern), term.args[::step]))
            for parts in product(*each):
                matched = lanewise(op, *[part.left for part in parts][::step])
                data = (*(x for part in parts for x in part.data), op)
                yield _Part(matched, data, frozenset().union(*(part.bound for part in parts)))


def _fits(pattern: Call, term: Term) -> bool:
    if term.kind != "lanewise" or is_op(term, "fence") or len(term.args) != len(operands(pattern)):
        return False
    op = datum(pattern)
    return not isinstance(op, Call) or NAMED[op.head].row == term.data.name
