"""A sum that goes through selects, as a plain sum. Such is `if (c) sum += a; else sum -= b;` once it has no branch:

    select(c, sum + a, sum - b)       is       sum + select(c, a, 0 - b)
    select(c, sum + x, sum - x)       is       sum + x * select(c, 1, -1)
    select(c, -(a * b), a * b)        is       a * b - 2 * ((a & mask of c) * b), for bytes: two dot products

The search and the prover both know sums only as trees of adds. A proof starts from the plain sum, which is
never more poison than the input. That is trusted.
"""

from collections.abc import Collection, Sequence

from egvec.ir.ops import is_op, may_be_poison, op_on
from egvec.ir.terms import Op, Term, const, lanewise, splat, transform, walk
from egvec.ir.types import I1, I8, Element

_CHAIN = 4  # Selects in a row. Fewer may well be a clamp or a rounding.
_DEPTH = 2  # Of the adds in one arm.


def with_plain_sums(roots: Sequence[Term], maybe_poison: Collection[int]) -> list[Term]:
    terms = walk(roots)
    if sum(term.lanes for term in terms if is_op(term, "select")) < _CHAIN:
        return list(roots)
    clean = set(terms) - may_be_poison(roots, maybe_poison)
    lengths: dict[Term, int] = {}  # Of the chain that ends in each new sum.
    addends = {arg for term in terms if is_op(term, "addi") or term.kind == "composite" for arg in term.args}
    signed = {term: new for term in terms if term in addends and (new := _without_sign(term))}

    def plain(term: Term) -> Term:
        if term in signed:
            return signed[term]
        if not is_op(term, "select") or term.data.result.is_float:
            return term
        condition, *arms = term.args
        first, second = (_addends(arm, term, _DEPTH) for arm in arms)
        shared = [base for base in first if base in second and base.kind != "const"]
        if not shared:
            return term
        base = max(shared, key=lambda each: lengths.get(each, 0))
        step = lanewise(term.data._replace(flags=()), condition, first[base], second[base])
        total = lanewise(op_on("addi", term.data.result), base, _as_product(step, clean))
        lengths[total] = lengths.get(base, 0) + 1
        return total

    found = transform(roots, plain)
    return found if max([*lengths.values(), sum(term.lanes for term in signed)]) >= _CHAIN else list(roots)


def _without_sign(term: Term) -> Term | None:
    """Of a product of two bytes that a condition negates, before or after it is taken."""
    if (found := _negation(term)) and is_op(found[1], "muli") and found[1].data.result == term.data.result:
        condition, (a, b) = found[0], found[1].args
    elif is_op(term, "muli") and (found := _negation(term.args[0]) or _negation(term.args[1])):
        condition, a, b = *found, term.args[bool(_negation(term.args[0]))]
    else:
        return None
    if not all(is_op(x, "extui", "extsi") and x.data.operands == (I8,) and x.lanes == term.lanes for x in (a, b)):
        return None
    element, mask = term.data.result, lanewise(Op("extsi", (I1,), I8), condition)
    negated = lanewise(a.data._replace(flags=()), lanewise(op_on("andi", I8), a.args[0], mask))
    whole, part = (lanewise(op_on("muli", element), factor, b) for factor in (a, negated))
    twice = lanewise(op_on("shli", element), part, splat(1, element.width, term.lanes))
    return lanewise(op_on("subi", element), whole, twice)


def _negation(term: Term) -> tuple[Term, Term] | None:
    """The condition under which a select negates a value, and that value."""
    if is_op(term, "select"):
        condition, *arms = term.args
        for is_first, (negative, value) in ((True, arms), (False, arms[::-1])):
            if (
                is_op(negative, "subi")
                and negative.data.result == term.data.result
                and negative.args == (const(0, term.bits), value)
            ):
                return condition if is_first else lanewise(op_on("xori", I1), condition, const(-1, term.lanes)), value
    return None


def _addends(total: Term, like: Term, depth: int) -> dict[Term, Term]:
    """Terms that it is the sum of, each with what is added to that."""
    element, zero = like.data.result, const(0, total.bits)
    found = {total: zero}
    if depth and is_op(total, "addi", "subi") and total.data.result == element:
        a, b = total.args
        for part, other in [(a, b), (b, a)] if is_op(total, "addi") else [(a, b)]:
            for base, rest in _addends(part, like, depth - 1).items():
                is_all = rest is zero and is_op(total, "addi")
                found.setdefault(base, other if is_all else lanewise(op_on(total.data.name, element), rest, other))
    return found


def _as_product(step: Term, clean: set[Term]) -> Term:
    """Where it chooses between multiples of one value, that value times the chosen constant.

    Unlike a select, a product lets poison through, so the value must be clean of it.
    """
    element, (condition, *arms) = step.data.result, step.args
    multiples = [_multiple(arm, element) for arm in arms]
    values = {value for value, _ in multiples if value}
    if len(values) != 1 or not values <= clean or all(arm.kind == "const" for arm in arms):
        return step
    weight = lanewise(step.data, condition, *(times for _, times in multiples))
    return lanewise(op_on("muli", element), values.pop(), weight)


def _multiple(term: Term, element: Element) -> tuple[Term | None, Term]:
    """A value and its factor. Zero is a multiple of any."""
    lanes = term.bits // element.width
    if term is const(0, term.bits):
        return None, term
    if term.kind == "lanewise" and term.data.result == element:
        if is_op(term, "subi") and term.args[0] is const(0, term.bits):
            return term.args[1], splat(-1, element.width, lanes)
        if is_op(term, "muli") and (term.args[1].kind == "const" or is_op(term.args[1], "select")):
            return term.args[0], term.args[1]
    return term, splat(1, element.width, lanes)
