"""Builds the terms of meanings. Constants fold, so a field at a constant position is a plain shift and a mask."""

from egvec.ir.numbers import fold
from egvec.ir.ops import op_on
from egvec.ir.terms import Op, Term, const_lanes, lanes_of, lanewise, splat
from egvec.ir.types import integer


def folded(op: Op, *args: Term | int) -> Term:
    """A number stands for itself in each lane."""
    lanes = next(arg.bits // each.width for arg, each in zip(args, op.operands) if isinstance(arg, Term))
    terms = [splat(arg, each.width, lanes) if isinstance(arg, int) else arg for arg, each in zip(args, op.operands)]
    if all(term.kind == "const" for term in terms):
        values = fold(op, [lanes_of(term, each.width) for term, each in zip(terms, op.operands)])
        if values:
            return const_lanes(values, op.result.width)
    return lanewise(op, *terms)


def apply(name: str, *args: Term | int, width: int = 0) -> Term:
    """An op on integers, by default of one lane."""
    return folded(op_on(name, integer(width or _bits(*args))), *args)


def compare(predicate: str, a: Term, b: Term | int, width: int = 0) -> Term:
    return folded(op_on("cmpi", integer(width or a.bits), predicate), a, b)


def select(condition: Term, a: Term, b: Term) -> Term:
    if condition.kind == "const" and condition.bits == 1:
        return a if condition.data else b
    return lanewise(op_on("select", integer(a.bits // condition.bits)), condition, a, b)


def resized(x: Term, width: int, sign: str = "u", lanes: int = 1) -> Term:
    """Each lane truncated, or extended by its sign, "s", or by zeros."""
    own = x.bits // lanes
    name = "trunci" if width < own else "extsi" if sign == "s" else "extui"
    return x if width == own else folded(Op(name, (integer(own),), integer(width)), x)


def shifted(name: str, x: Term, amount: Term) -> Term:
    """By a word, which may be so large that all is shifted out."""
    if name == "shrsi":
        return apply(name, x, resized(apply("minui", amount, x.bits - 1), x.bits))
    moved = apply(name, x, resized(apply("andi", amount, x.bits - 1), x.bits))
    return select(compare("ult", amount, x.bits), moved, splat(0, x.bits, 1))


def _bits(*args: Term | int) -> int:
    return next(arg.bits for arg in args if isinstance(arg, Term))
