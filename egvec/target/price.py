"""Prices a program as a back end would compile it."""

from collections.abc import Sequence
from functools import lru_cache

from egvec.ir.ops import is_speculatable
from egvec.ir.program import Program
from egvec.ir.terms import Term, walk
from egvec.target.charges import as_seen, charges
from egvec.target.model import Cost, Target
from egvec.target.steps import Steps


def price_program(program: Program, target: Target, frequencies: Sequence[float] = ()) -> Cost:
    return price(as_seen(program.roots, program), target, frequencies)


def frequencies_of(roots: Sequence[Term], frequencies: Sequence[float]) -> dict[Term, float]:
    """How often each term changes, given how often each input does; nothing if that is not given."""
    found: dict[Term, float] = {}
    for term in walk(roots) if frequencies else ():
        if term.kind == "input":
            found[term] = frequencies[term.data]
        else:
            found[term] = max((found[arg] for arg in term.args), default=0) if is_speculatable(term) else 1
    return found


def price(roots: Sequence[Term], target: Target, frequencies: Sequence[float] = ()) -> Cost:
    """`frequencies` says how often each input changes. Work is needed only as often as what it reads changes."""
    return _price(tuple(roots), target.for_islands, tuple(frequencies) if min(frequencies, default=1) < 1 else ())


def score_of(roots: Sequence[Term], target: Target, frequencies: Sequence[float] = ()) -> float:
    """The price as the one number by which forms are ordered."""
    return target.score(price(roots, target, frequencies))


@lru_cache(maxsize=128)  # The input is priced again as a seed, the winner for the report, and all of it in a sweep.
def _price(roots: tuple[Term, ...], target: Target, frequencies: tuple[float, ...]) -> Cost:
    steps = Steps(target)
    found = list(charges(steps.lower(roots), steps))
    frequency = frequencies_of([charge.term for charge in found], frequencies)
    total = sum((charge.cost * frequency.get(charge.term, 1) for charge in found), Cost())
    return Cost(round(total.instructions, 3), round(total.cycles, 3))
