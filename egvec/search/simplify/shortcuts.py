"""The tactics whose answer is sure to be cheaper, so that the search starts from it and not from the input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from egvec.analysis.facts import Facts, TermFacts
from egvec.ir.nans import shows_nan_bits
from egvec.ir.ops import is_op
from egvec.ir.program import Program
from egvec.ir.terms import Term, rebuild, walk
from egvec.search.rollup import roll_up
from egvec.search.simplify.expressions import Expression
from egvec.search.simplify.stand_ins import with_stand_ins
from egvec.search.simplify.thresholds import binary_searches
from egvec.target.model import Target

Tactic = Callable[[Sequence[Term]], Iterable[tuple[Term, Expression]]]


class Shortcut(NamedTuple):
    tactic: str
    old: tuple[Term, ...]
    new: tuple[Term, ...]


def shortcuts(given: Sequence[Term], program: Program, inputs: Sequence[Facts], target: Target) -> Iterator[Shortcut]:
    """Each goes on from the one before. The program is `given`, rolled up."""
    facts, any_nan, roots = TermFacts(inputs), not shows_nan_bits(program.outputs), tuple(program.roots)
    # Rolling up hides a sum of comparisons.
    if any(is_op(term, "pairsum") for term in walk(roots)) and (found := dict(binary_searches(given))):
        rolled = roll_up(searched := _replaced(given, found))
        yield Shortcut("thresholds", roots, roots := tuple(rolled[root] for root in searched))
    tactics: dict[str, Tactic] = {
        "stand-ins": lambda roots: with_stand_ins(roots, facts, target, any_nan),
        "thresholds": binary_searches,
    }
    for name, tactic in tactics.items():
        if found := dict(tactic(roots)):
            yield Shortcut(name, roots, roots := _replaced(roots, found))


def _replaced(roots: Sequence[Term], expressions: dict[Term, Expression]) -> tuple[Term, ...]:
    done: dict[Term, Term] = {}
    for term in walk(roots):
        if found := expressions.get(term):
            done[term] = found._replace(leaves=[done.get(x, x) for x in found.leaves]).on_all_lanes(
                found.lane, term.lanes
            )
        else:
            done[term] = rebuild(term, [done[arg] for arg in term.args])
    return tuple(done[root] for root in roots)
