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
from egvec.ir.types import ones
from egvec.search.rewrite.instance import instantiate
from egvec.search.rewrite.load import shipped_rules
from egvec.search.rewrite.match_terms import matches
from egvec.search.rewrite.syntax import Rule


@dataclass
class Surroundings:
    """What the rest of the program says of its terms."""

    proves: bool  # False where all that is asked is whether a rewrite has an op to work on.
    shared: set[Term] = field(default_factory=set)  # Some lane is used twice.
    rigid: set[Term] = field(default_factory=set)  # Behind a fence.
    tainted: set[Term] = field(default_factory=set)  # May be poison.


class FastMathRewrite(NamedTuple):
    name: str
    flags: frozenset[str]
    apply: Callable[[Term, Surroundings], Term | None]  # Gives None where it does not apply.


def _by_rule(rule: Rule, term: Term, surroundings: Surroundings) -> Term | None:
    if rule.flags <= set(term.data.flags):
        return None  # The op has these flags already, so the back end will apply the rule itself.
    for match in matches(rule.left, term, surroundings.rigid):
        instance = instantiate(rule, match.data, [value.bits for value in match.values], rule.flags)
        if not instance or instance.right.bits != term.bits:
            continue
        tainted = frozenset(number for number, value in enumerate(match.values) if value in surroundings.tainted)
        known = [Facts(poison=value.bits * (value in surroundings.tainted)) for value in match.values]
        if all(condition.holds(known) for condition in instance.conditions) and (
            not surroundings.proves or _is_proved(match.left, instance.right, tainted, rule.flags)
        ):
            return substitute(instance.right, match.values)
    return None


def _is_proved(left: Term, right: Term, tainted: frozenset[int], flags: frozenset[str]) -> bool:
    from egvec.verify.flags import step_is_proved  # Only a worker needs z3.

    return step_is_proved(left, right, tainted, flags)


def _fused(term: Term, surroundings: Surroundings) -> Term | None:
    """A product that nothing else uses is added before it is rounded."""
    element = term.data.result
    if not (is_op(term, "addf", "subf") and element in floats.NATIVE):
        return None
    for side in (0, 1):
        parts, rest = pieces(term.args[side]), term.args[1 - side]
        if not all(is_op(x, "mulf") and x.data.result == element for x, _, _ in parts):
            continue
        if any(x in surroundings.shared or x in surroundings.rigid for x, _, _ in parts):
            continue
        if any(number % element.width for _, start, size in parts for number in (start, size)):
            continue
        if "contract" in term.data.flags and all("contract" in x.data.flags for x, _, _ in parts):
            return None  # The back end will do it.
        operands = [*(concat(*(part(x.args[n], start, size) for x, start, size in parts)) for n in (0, 1)), rest]
        if is_op(term, "subf"):
            # a * b - c negates c. c - a * b negates a factor, and that is free for a constant or a splat.
            is_shared = operands[1].kind == "const" or is_splat(operands[1], element.width)
            negated = 2 if side == 0 else 1 if is_shared else 0
            operands[negated] = lanewise(op_on("negf", element), operands[negated])
        return lanewise(op_on("fma", element, "vector"), *operands)
    return None


def _by_reciprocal(term: Term, _: Surroundings) -> Term | None:
    """A division by a constant is a product with its rounded reciprocal."""
    element = term.data.result
    if not (is_op(term, "divf") and element in floats.NATIVE and (divisor := term.args[1]).kind == "const"):
        return None
    if "arcp" in term.data.flags:
        return None  # The back end will do it.
    lanes, one = lanes_of(divisor, element.width), int(from_reals(np.array(1.0), element)[0])
    reciprocals = fold(op_on("divf", element), [[one] * len(lanes), lanes])
    smallest = 1 << element.format.mantissa
    if not reciprocals or not all(
        smallest <= x & ones(element.width - 1) < floats.infinity(element) for x in reciprocals
    ):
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
    fenced = [term.args[0] for term in terms if is_op(term, "fence")]
    rigid = set(walk(fenced, stop=lambda term: term.kind == "lanewise" and not is_op(term, "bitcast")))
    tainted = may_be_poison(program.roots, program.maybe_poison)
    done: dict[Term, Term] = {}
    surroundings = Surroundings(proves)
    for old in terms:
        term = rebuild(old, [done[arg] for arg in old.args])
        if term.kind == "lanewise" and old not in rigid:
            term = rewrite.apply(term, surroundings) or term
        done[old] = term
        if read[old] > old.bits:
            surroundings.shared.add(term)
        if old in rigid:
            surroundings.rigid.add(term)
        if old in tainted:
            surroundings.tainted.add(term)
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
