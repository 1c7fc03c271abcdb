"""The e-class analysis: what is known of a value, whichever way it is spelled.

`facts_of` gives the facts of a node from those of its operands, and `merge` pools those of two equal nodes. Facts only
decide which rules fire. They are not trusted, as the whole change is proved without them.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import lru_cache, reduce
from itertools import groupby
from typing import NamedTuple

from egvec.analysis.ranges import Known, transfer
from egvec.ir.arith import SHIFTS
from egvec.ir.ops import is_op, is_speculatable, makes_poison, may_be_poison
from egvec.ir.terms import Map, Term, const, lanes_of, walk


class Repeat(NamedTuple):
    """Lanes of that width come in runs of `length` equal ones, as a broadcast makes them."""

    width: int
    length: int


class Facts(NamedTuple):
    known: tuple[Known, ...] = ()  # At most one for each lane width.
    constant: Term | None = None
    repeat: Repeat = Repeat(1, 1)
    poison: int = 0  # How many bits are poison together, if any may be.
    frequency: float = 1  # How often it changes, for each time that its island runs. Less in an outer loop.

    def at(self, width: int) -> Known:
        """What holds of each lane of that width."""
        if self.constant is not None:
            return _known_constant(self.constant, width)
        views = [known.regrouped(width) for known in self.known]
        return reduce(Known.meet, views) if views else Known.of_bits(width)

    def repeats(self, width: int) -> int:
        """The length of the runs of equal lanes of that width."""
        if self.constant is not None:
            return _constant_runs(self.constant, width)
        run = self.repeat.width * self.repeat.length
        return run // width if width % self.repeat.width == 0 and run % width == 0 else 1

    def merge(self, other: Facts) -> Facts:
        known = {own.width: own for own in self.known}
        for new in other.known:
            known[new.width] = known[new.width].meet(new) if new.width in known else new
        return Facts(
            tuple(known.values()),
            self.constant or other.constant,
            max(self.repeat, other.repeat, key=lambda repeat: repeat.length),
            min(self.poison, other.poison),
            min(self.frequency, other.frequency),
        )


@lru_cache(maxsize=1 << 10)
def _known_constant(constant: Term, width: int) -> Known:
    return Known.of_values(width, lanes_of(constant, width))


@lru_cache(maxsize=1 << 10)
def _constant_runs(constant: Term, width: int) -> int:
    return _run_length(lanes_of(constant, width))


def _run_length(lanes: Sequence[int]) -> int:
    return math.gcd(*(len(list(run)) for _, run in groupby(lanes)))


def facts_of(term: Term, operands: Sequence[Facts]) -> Facts:
    """Of a node other than an input. Of the term's arguments, only the sizes are looked at."""
    if term.kind == "const":
        return Facts(constant=term, frequency=0)
    if term.kind == "poison":
        return Facts(poison=term.bits, frequency=0)
    frequency = max(operand.frequency for operand in operands) if is_speculatable(term) else 1
    poison = max(operand.poison for operand in operands)
    match term.kind:
        case "gather":
            return _gathered(term.data, operands[0], term.args[0].bits)._replace(poison=poison, frequency=frequency)
        case "concat":
            widths = dict.fromkeys(known.width for operand in operands for known in operand.known)
            whole = [width for width in widths if all(arg.bits % width == 0 for arg in term.args)]
            known = tuple(reduce(Known.join, [operand.at(width) for operand in operands]) for width in whole)
            return Facts(known, poison=poison, frequency=frequency)
        case "lanewise":
            return _computed(term, operands)._replace(frequency=frequency)
    return Facts(poison=term.bits if poison else 0, frequency=frequency)


def _gathered(moves: Map, source: Facts, source_bits: int) -> Facts:
    width, count = _shape(moves)
    known = tuple(known for known in source.known if width % known.width == 0)
    is_splat = source.repeat.width * source.repeat.length == source_bits
    if is_splat and width % source.repeat.width == 0:
        return Facts(known, repeat=Repeat(source.repeat.width, moves.bits // source.repeat.width))
    return Facts(known, repeat=Repeat(width, count))


@lru_cache(maxsize=1 << 10)
def _shape(moves: Map) -> Repeat:
    width = moves.width
    return Repeat(width, _run_length(moves.lanes(width) or ()))


def _computed(term: Term, operands: Sequence[Facts]) -> Facts:
    op, width = term.data, term.data.result.width
    if op.name == "bitcast":
        return operands[0]
    widths = [element.width for element in op.operands]
    count = math.gcd(*(operand.repeats(own) for operand, own in zip(operands, widths)))
    spoiled = max(-(-operand.poison // own) for operand, own in zip(operands, widths))
    args = [operand.constant or arg for operand, arg in zip(operands, term.args)]
    if op.name in SHIFTS:  # Only the largest amount matters.
        args[1] = const(operands[1].at(width).unsigned.high, width)
    if makes_poison(op, args):
        spoiled = max(spoiled, 1)
    if op.name == "pairsum":
        widths = [width]
    known = transfer(op, *(operand.at(own) for operand, own in zip(operands, widths)))
    return Facts((known,), repeat=Repeat(width, count), poison=spoiled * width)


def evaluate(template: Term, inputs: Sequence[Facts]) -> Facts:
    """The facts of a small term, given those of its inputs."""
    if template.kind == "input":
        return inputs[template.data]
    return facts_of(template, [evaluate(arg, inputs) for arg in template.args])


def tainted_terms(roots: Sequence[Term], inputs: Collection[int]) -> set[Term]:
    """Like `may_be_poison`, but it sees that a variable amount keeps a shift within its width."""
    facts = TermFacts()
    shifts = (term for term in walk(roots) if is_op(term, *SHIFTS) and term.args[1].kind != "const")
    safe = {term for term in shifts if not term.data.flags and facts.is_below(term.args[1], term.data.result.width)}
    return may_be_poison(roots, inputs, safe)


class TermFacts:
    """The facts of terms outside an e-graph, each worked out once. Without `inputs`, nothing is known of those."""

    def __init__(self, inputs: Sequence[Facts] = ()) -> None:
        self._inputs, self._found = inputs, dict[Term, Facts]()

    def of(self, root: Term) -> Facts:
        found = self._found
        for term in (term for term in walk([root], found.__contains__) if term not in found):
            if term.kind == "input":
                found[term] = self._inputs[term.data] if self._inputs else Facts()
            else:
                found[term] = facts_of(term, [found[arg] for arg in term.args])
        return found[root]

    def is_below(self, amounts: Term, width: int) -> bool:
        """Whether each lane of that width is less than the width."""
        return self.of(amounts).at(width).unsigned.high < width

    def learn(self, term: Term, known: Known) -> None:
        self._found[term] = self.of(term).merge(self.of(term)._replace(known=(known,)))
