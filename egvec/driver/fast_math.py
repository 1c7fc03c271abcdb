"""The cheaper ops that fast-math flags allow in place of a float op.

These rewrites go one way only: with `nnan`, `x != x` may become false, but false may not become `x != x`. So they do
not merge classes. They make a looser program, which is then searched, and against which the result is proved.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from egvec.analysis.facts import Facts
from egvec.ir import floats
from egvec.ir.moves import is_splat
from egvec.ir.numbers import fold, from_reals, to_reals
from egvec.ir.ops import is_op, may_be_poison, op_on
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, concat, const_lanes, lanes_of, lanewise, part, pieces, rebuild, substitute, walk
from egvec.ir.types import Element, ones
from egvec.search.rewrite.instance import instantiate
from egvec.search.rewrite.load import shipped_rules
from egvec.search.rewrite.match_terms import matches
from egvec.search.rewrite.syntax import Rule


@dataclass
class Surroundings:
    """What the rest of the program says of its terms."""

    proves: bool  # False where all that is asked is whether a rewrite has an op to work on.
    shared: set[Term] = field(default_factory=set)  # Some lane is used twice.
    fenced: set[Term] = field(default_factory=set)
    maybe_poison: set[Term] = field(default_factory=set)


class FastMathRewrite(NamedTuple):
    name: str
    flags: frozenset[str]
    apply: Callable[[Term, Surroundings], Term | None]  # Gives None where it does not apply.


def _by_rule(rule: Rule, term: Term, surroundings: Surroundings) -> Term | None:
    if rule.flags <= set(term.data.flags):
        return None  # The op has these flags already, so the back end will apply the rule itself.
    for match in matches(rule.left, term, surroundings.fenced):
        instance = instantiate(rule, match.data, [value.bits for value in match.values], rule.flags)
        if not instance or instance.right.bits != term.bits:
            continue
        maybe_poison = frozenset(
            number for number, value in enumerate(match.values) if value in surroundings.maybe_poison
        )
        known = [Facts(poison=value.bits if value in surroundings.maybe_poison else 0) for value in match.values]
        if all(condition.holds(known) for condition in instance.conditions) and (
            not surroundings.proves or _is_proved(match.left, instance.right, maybe_poison, rule.flags)
        ):
            return substitute(instance.right, match.values)
    return None


def _is_proved(left: Term, right: Term, maybe_poison: frozenset[int], flags: frozenset[str]) -> bool:
    from egvec.verify.flags import step_is_proved  # Only a worker needs z3.

    return step_is_proved(left, right, maybe_poison, flags)


def _fused(term: Term, surroundings: Surroundings) -> Term | None:
    """Contracts `a * b + c` or a difference to an `fma`, where the product has no other use."""
    element = term.data.result
    if not (is_op(term, "addf", "subf") and element in floats.NATIVE):
        return None
    for side in (0, 1):
        parts, rest = pieces(term.args[side]), term.args[1 - side]
        if not all(is_op(x, "mulf") and x.data.result == element for x, _, _ in parts):
            continue
        if any(x in surroundings.shared or x in surroundings.fenced for x, _, _ in parts):
            continue
        if any(number % element.width for _, start, size in parts for number in (start, size)):
            continue
        if "contract" in term.data.flags and all("contract" in x.data.flags for x, _, _ in parts):
            return None  # The back end will do it.
        a, b = (concat(*(part(x.args[n], start, size) for x, start, size in parts)) for n in (0, 1))
        negate = partial(lanewise, op_on("negf", element))
        if is_op(term, "subf") and side == 0:  # a * b - c
            rest = negate(rest)
        elif is_op(term, "subf"):  # c - a * b. To negate a constant or a splat is free.
            is_free = b.kind == "const" or is_splat(b, element.width)
            a, b = (a, negate(b)) if is_free else (negate(a), b)
        return lanewise(op_on("fma", element, "vector"), a, b, rest)
    return None


def _is_normal(bits: int, element: Element) -> bool:
    magnitude = bits & ones(element.width - 1)
    return 1 << element.format.mantissa <= magnitude < floats.infinity(element)


def _by_reciprocal(term: Term, _: Surroundings) -> Term | None:
    """A division by a constant is a product with its rounded reciprocal."""
    element = term.data.result
    if not (is_op(term, "divf") and element in floats.NATIVE and (divisor := term.args[1]).kind == "const"):
        return None
    if "arcp" in term.data.flags:
        return None  # The back end will do it.
    lanes, one = lanes_of(divisor, element.width), int(from_reals(np.array(1.0), element)[0])
    reciprocals = fold(op_on("divf", element), [[one] * len(lanes), lanes])
    if not reciprocals or not all(_is_normal(x, element) for x in reciprocals):
        return None
    if (np.abs(np.frexp(to_reals(np.array(lanes, np.uint64), element))[0]) == 0.5).all():
        return None  # By a power of two it is exact, and the back end needs no flag.
    return lanewise(op_on("mulf", element), term.args[0], const_lanes(reciprocals, element.width))


# These are what their flags mean, so they are trusted, and no rule can say them.
_BY_DEFINITION = (
    FastMathRewrite("arcp", frozenset({"arcp"}), _by_reciprocal),
    FastMathRewrite("contract", frozenset({"contract"}), _fused),
)


def rewritten(program: Program, rewrite: FastMathRewrite, proves: bool = True) -> Program | None:
    """The program with the rewrite made wherever it applies. None if that is nowhere."""
    terms = walk(program.roots)
    operands = [*program.roots, *(arg for term in terms if term.kind not in ("gather", "concat") for arg in term.args)]
    read = Counter[Term]()
    for source, _, size in (piece for operand in operands for piece in pieces(operand)):
        read[source] += size
    guarded = [term.args[0] for term in terms if is_op(term, "fence")]
    fenced = set(walk(guarded, stop=lambda term: term.kind == "lanewise" and not is_op(term, "bitcast")))
    maybe_poison = may_be_poison(program.roots, program.maybe_poison)
    done: dict[Term, Term] = {}
    surroundings = Surroundings(proves)
    for old in terms:
        term = rebuild(old, [done[arg] for arg in old.args])
        if term.kind == "lanewise" and old not in fenced:
            term = rewrite.apply(term, surroundings) or term
        done[old] = term
        if read[old] > old.bits:
            surroundings.shared.add(term)
        if old in fenced:
            surroundings.fenced.add(term)
        if old in maybe_poison:
            surroundings.maybe_poison.add(term)
    outputs = tuple(Value(done[root], type) for root, type in program.outputs)
    return None if outputs == program.outputs else replace(program, outputs=outputs, steps=())


def rewrites_under(granted: Collection[str], own: Sequence[Rule] = ()) -> list[FastMathRewrite]:
    """In the order in which they are tried. A rule that removes an op comes before a fusion that would absorb it."""
    rules = [rule for rule in (*own, *shipped_rules()) if rule.flags] if granted else []
    rewrites = [FastMathRewrite(rule.name, rule.flags, partial(_by_rule, rule)) for rule in rules]
    return [rewrite for rewrite in (*rewrites, *_BY_DEFINITION) if rewrite.flags <= set(granted)]


def rewrites_for(program: Program, granted: Collection[str], own: Sequence[Rule] = ()) -> list[FastMathRewrite]:
    """Those that have an op to work on."""
    return [rewrite for rewrite in rewrites_under(granted, own) if rewritten(program, rewrite, proves=False)]
