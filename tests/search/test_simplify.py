"""The tactics on one lane are held against evaluation."""

import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from egvec.analysis.ranges import Known
from egvec.driver.choose import verdict_on
from egvec.ir.ops import is_op, op_on
from egvec.ir.program import Program, Value
from egvec.ir.scalars import apply, compare, select
from egvec.ir.terms import const, lanewise, variable, walk
from egvec.ir.types import F16, F32, I8, I16, Type
from egvec.search.simplify.divide import without_division
from egvec.search.simplify.expressions import cast, random_samples, values_of, values_under
from egvec.search.simplify.factor import factorings
from egvec.search.simplify.resubstitute import simplified
from egvec.search.simplify.thresholds import binary_searches
from egvec.target.load import load_target
from egvec.verify.refinement import is_proved

X, Y = variable(0, 8), variable(1, 8)


@pytest.mark.parametrize("name", ["divui", "remui", "divsi", "remsi"])
def test_a_byte_is_divided_by_any_constant(name):
    everything = [np.arange(256, dtype=np.uint64)]
    for divisor in (number for number in range(3, 128 if name.endswith("si") else 256) if number.bit_count() > 1):
        lane = without_division(name, divisor, Known.of_bits(8))
        assert np.array_equal(values_of(lane, everything), values_of(apply(name, X, const(divisor, 8)), everything))
        assert max(term.bits for term in walk([lane])) <= 16 or divisor > 128, divisor


@pytest.mark.parametrize(
    ("divisor", "most", "bits"), [(255, 65152, 16), (257, 65535, 16), (63, 3969, 16), (7, 9999, 32)]
)
def test_a_range_keeps_a_division_narrow(divisor, most, bits):
    lane, dividends = without_division("divui", divisor, Known.of_interval(16, 0, most)), np.arange(most + 1)
    assert values_of(lane, [dividends.astype(np.uint64)]).tolist() == (dividends // divisor).tolist()
    assert max(term.bits for term in walk([lane])) == bits


def random_polynomial(rng):
    values = [cast(variable(number, 8), 16, rng.choice(["extui", "extui", "extsi"])) for number in range(3)]
    condition = compare("ult", *values[:2])
    for _ in range(5):
        a, b = rng.choice(values), rng.choice([*values, const(rng.choice([1, 3, 127, 255]), 16)])
        name = rng.choice(["addi", "addi", "subi", "muli", "muli", "xori", "select"])
        values.append(lanewise(op_on(name, I16), *[condition] * (name == "select"), a, b))
    return values[-1]


def test_factorings_and_bounds_hold():
    factored = bounded = 0
    for seed in range(400):
        lane = random_polynomial(random.Random(seed))
        inputs = random_samples(apply("addi", apply("addi", X, Y), variable(2, 8)), 2000)
        found = factorings(lane, (Known.of_bits(8),) * 3, True)
        for new in found.lanes:
            assert np.array_equal(values_of(new, inputs), values_of(lane, inputs)), seed
        for total, most in found.sums.items():
            values = values_under(total, inputs)
            assert (values[total.args[0]] + values[total.args[1]]).max() <= most, seed
        factored, bounded = factored + bool(found.lanes), bounded + bool(found.sums)
    assert factored > 50 and bounded > 0


def test_one_op_takes_the_place_of_its_roundabout_spelling():
    roundabout = apply("addi", apply("ori", X, Y), apply("andi", X, Y))
    assert simplified([roundabout], (), is_proved) == (apply("addi", X, Y),)


def test_samples_alone_change_nothing():
    wide = variable(0, 32)
    nearly_x = apply("addi", wide, cast(compare("eq", wide, const(0x12345678, 32)), 32))
    assert simplified([nearly_x], (), is_proved) == (nearly_x,)


def test_a_proof_in_two_steps_keeps_the_bits_of_a_nan():
    x, y, word = variable(0, 32), variable(1, 32), partial(const, bits=32)
    old = Program((Type(F32),) * 2, (Value(select(compare("sgt", x, y), x, y), Type(F32)),))
    [plain] = simplified(old.roots, (), is_proved)
    quieted = select(compare("ugt", apply("andi", plain, word(0x7FFFFFFF)), word(0x7F800000)), word(0x7FC00000), plain)
    found = SimpleNamespace(is_simplified=True, simplified=(plain,))
    assert plain.data.name == "maxsi"
    for target in ("gfx1100", "x86-64-v3"):
        problem = SimpleNamespace(threads=32, target=load_target(target))
        assert verdict_on(old.with_roots([quieted]), old, found, problem).result != "proved"


@pytest.mark.parametrize("seed", range(12))
def test_a_binary_search_finds_every_step(seed):
    """Of any staircase on bytes or halves, whatever its predicates and levels, and on all inputs."""
    rng, element = random.Random(seed), (I8, F16)[seed % 2]
    name, x, total = "cmpf" if element.is_float else "cmpi", variable(0, element.width), const(0, 32)
    predicates = [("slt", "sge", "sgt"), ("ogt", "oge"), ("ult", "ugt", "eq"), ("ugt", "ole")][seed % 4]
    for bits in rng.sample([0, *range(1, 0x7C00 if element.is_float else 128, 9)], 7):
        threshold = const(bits | rng.randrange(2) << element.width - 1, element.width)
        above = lanewise(op_on(name, element, rng.choice(predicates)), x, threshold)
        total = apply("addi", total, select(above, const(rng.choice((1, 1, 2, 70)[: seed // 3 + 1]), 32), const(0, 32)))
    [(_, search)] = binary_searches([total])
    inputs = [np.arange(1 << element.width, dtype=np.uint64)]
    assert np.array_equal(values_of(search.lane, inputs), values_of(total, inputs))
    assert sum(is_op(term, name) for term in walk([search.lane])) <= 4
