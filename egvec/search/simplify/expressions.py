"""One lane of an integer expression, over numbered inputs: a thing small enough to sample and to prove."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from egvec.ir import idioms
from egvec.ir.arith import SHIFTS
from egvec.ir.evaluate import random_lanes
from egvec.ir.moves import is_splat
from egvec.ir.numbers import Array, compute
from egvec.ir.ops import definition, is_op, makes_poison
from egvec.ir.program import Program, Prover, Value
from egvec.ir.terms import Op, Term, const, lanewise, splat, substitute, variable, walk
from egvec.ir.types import Type, integer

BINARY = ("andi", "ori", "xori", "addi", "subi", *SHIFTS, "minui", "maxui", "minsi", "maxsi", "muli")
IDIOMS = tuple(row.name for row in idioms.ROWS if row.typing == "aa>a")
CASTS = ("extui", "extsi", "trunci")
DIVISIONS = ("divui", "divsi", "remui", "remsi")
_WEIGHTS = {"muli": 2, **dict.fromkeys(DIVISIONS, 4)}


class Expression(NamedTuple):
    lane: Term  # One lane of it, over numbered inputs.
    leaves: list[Term]  # What those stand for.

    def on_all_lanes(self, lane: Term, lanes: int) -> Term:
        """Another lane over the same inputs, as a term on the leaves."""
        return substitute(_widened(lane, lanes), self.leaves)


def is_simple(term: Term, lanes: int) -> bool:
    """An integer op that is defined on all operands."""
    if not is_op(term, *BINARY, *IDIOMS, *CASTS, *DIVISIONS, "select", "cmpi", "absi"):
        return False
    if definition(term.data).trap and not (term.args[1].kind == "const" and is_splat(term.args[1], term.bits // lanes)):
        return False
    return term.lanes == lanes and not term.data.result.is_float and not makes_poison(term.data, term.args)


def lane_of(top: Term, is_inside: Callable[[Term], bool]) -> Expression:
    """The lane of the ops that end in the term, down to those that are not inside."""
    leaves: list[Term] = []
    done: dict[Term, Term] = {}

    def visit(term: Term, width: int) -> Term:
        if term.kind == "const" and is_splat(term, width):
            return const(term.data, width)
        if term not in done:
            if is_inside(term):
                args = [visit(arg, element.width) for arg, element in zip(term.args, term.data.operands)]
                done[term] = lanewise(term.data, *args)
            else:
                done[term] = variable(len(leaves), width)
                leaves.append(term)
        return done[term]

    return Expression(visit(top, top.data.result.width), leaves)


def window_of(top: Term, size: int) -> Expression:
    """The lane of so many ops, the nearest to the top."""
    window = [top]
    for term in window:
        for arg in term.args:
            if len(window) < size and arg not in window and is_simple(arg, top.lanes):
                window.append(arg)
    return lane_of(top, window.__contains__)


def _widened(lane: Term, lanes: int) -> Term:
    wide: dict[Term, Term] = {}
    for term in walk([lane]):
        if term.kind == "lanewise":
            wide[term] = lanewise(term.data, *(wide[arg] for arg in term.args))
        elif term.kind == "const":
            wide[term] = splat(term.data, term.bits, lanes)
        else:
            wide[term] = variable(term.data, term.bits * lanes)
    return wide[lane]


def weight(lane: Term) -> int:
    """Its ops, of which a product and a division count for more."""
    return sum(_WEIGHTS.get(term.data.name, 1) for term in walk([lane]) if term.kind == "lanewise")


def inputs_of(lane: Term) -> list[Term]:
    return sorted((term for term in walk([lane]) if term.kind == "input"), key=lambda leaf: leaf.data)


def random_samples(lane: Term, count: int) -> list[Array]:
    """For each input."""
    rng = np.random.default_rng(0)
    return [random_lanes(integer(leaf.bits), (count, 1), rng)[:, 0] for leaf in inputs_of(lane)]


def values_under(lane: Term, inputs: Sequence[Array], salt: int = 0) -> dict[Term, Array]:
    values: dict[Term, Array] = {}
    for own in walk([lane]):
        if own.kind == "lanewise":
            values[own] = compute(own.data, [values[arg] for arg in own.args], salt=salt)
        else:
            values[own] = inputs[own.data] if own.kind == "input" else np.full(len(inputs[0]), own.data, np.uint64)
    return values


def values_of(lane: Term, inputs: Sequence[Array], salt: int = 0) -> Array:
    return values_under(lane, inputs, salt)[lane]


def cast(term: Term, width: int, extension: str = "extui", lanes: int = 1) -> Term:
    own = term.bits // lanes
    if own == width:
        return term
    return lanewise(Op(extension if own < width else "trunci", (integer(own),), integer(width)), term)


def may_replace(old: Term, new: Term, prove: Prover, maybe_poison: frozenset[int] = frozenset()) -> bool:
    inputs = tuple(Type(integer(leaf.bits)) for leaf in inputs_of(old))
    before, after = (Program(inputs, (Value(lane, Type(integer(lane.bits))),), (), maybe_poison) for lane in (old, new))
    return prove(before, after)
