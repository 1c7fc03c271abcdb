"""A sum that goes through selects, as a plain sum. Such is `if (c) sum += a; else sum -= b;` once it has no branch:

    select(c, sum + a, sum - b)       is       sum + select(c, a, 0 - b)
    select(c, sum + x, sum - x)       is       sum + x * select(c, 1, -1)

The search and the prover both know sums only as trees of adds. A proof starts from the plain sum, which is
never more poison than the input. That is trusted.
"""

from collections.abc import Collection, Sequence

from egvec.ir.ops import is_op, may_be_poison, op_on
from egvec.ir.terms import Term, const, lanewise, splat, transform, walk
from egvec.ir.types import Element

_CHAIN = 4  # Selects in a row. Fewer may well be a clamp or a rounding.
_DEPTH = 2  # Of the adds in one arm.


def with_plain_sums(roots: Sequence[Term], maybe_poison: Collection[int]) -> list[Term]:
    terms = walk(roots)
    if sum(is_op(term, "select") for term in terms) < _CHAIN:
        return list(roots)
    clean = set(terms) - may_be_poison(roots, maybe_poison)
    lengths: dict[Term, int] = {}  # Of the chain that ends in each new sum.

    def plain(term: Term) -> Term:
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
    return found if max(lengths.values(), default=0) >= _CHAIN else list(roots)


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
