"""A counter's polynomial has the value of its ops in each trip, wherever its predicates hold."""

import random

import pytest

from egvec.ir.ops import op_on
from egvec.ir.scalars import TRUE, folded
from egvec.ir.terms import Op, const, lanewise, substitute, transform, variable
from egvec.ir.types import I32, I64
from egvec.passes.vectorize.indices import TRIP, Index
from egvec.passes.vectorize.predicates import Predicates

STARTS = [0, 1, 2, 6, 64, 255, *(edge - below for edge in (2**22, 2**30, 2**31, 2**32) for below in (1, 64, 256, 768))]
OPS = [
    *[(name, number) for name in ("shrui", "shrsi", "shli") for number in (1, 3)],
    *[(name, number) for name in ("divui", "divsi", "remui", "remsi") for number in (2, 3, 8)],
    *[("andi", number) for number in (1, 7, -2, -8, 2**22 - 1, 2**31 - 1, 2**31 - 4)],
    *[("ori", 1), ("xori", 3), ("addi", -5), ("addi", 100), ("muli", 3)],
]


def random_steps(rng):
    steps = [(op_on(name, I32), number) for name, number in rng.choices(OPS, k=rng.randrange(3))]
    extended = [(Op(rng.choice(["extui", "extsi"]), (I32,), I64), None)]
    return steps + extended + rng.choice([[], [(op_on("shli", I64), 34), (op_on("shrsi", I64), 32)]])


def value_of(term, trip, start):
    [value] = transform([substitute(term, [const(trip, 64), const(start, 32)])], folded)
    return value


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_an_index_is_its_ops_where_its_predicates_hold(first):
    verdicts = set()
    for rng in map(random.Random, range(first, first + 100)):
        predicates, trip = Predicates(), Index.of_term(variable(TRIP, 64))._replace(width=32)
        index = Index.of_term(variable(1, 32)).plus(trip, rng.choice([24, 32, 96, 2**32 + 32]))
        index = index.plus(Index.of_number(rng.randrange(24), 32))
        term = index.term
        for op, number in random_steps(rng):
            operands = [] if number is None else [Index.of_number(number, op.result.width)]
            term = lanewise(op, term, *(each.term for each in operands))
            index = index and predicates.applied(op, index, *operands)
        for start in rng.sample(STARTS, 8) if index else ():
            trips = rng.choice([1, 2, 8, 9])
            verdicts.add(holds := value_of(predicates.hold(const(trips, 64)), 0, start) is TRUE)
            for each in (0, trips - 1) if holds else ():
                assert value_of(index.term, each, start) is value_of(term, each, start)
    assert verdicts == {True, False}
