"""The normal form of sums of products is trusted, so it is held against evaluation."""

import random
from collections import Counter
from itertools import compress, product
from math import prod

import numpy as np
import pytest

from egvec.ir.arith import RING
from egvec.ir.circuit import read
from egvec.ir.ops import op_on
from egvec.ir.types import integer
from egvec.ir.wires import constant_wires, inverted
from egvec.verify.refinement.bit_polynomials import BitPolynomials, _extremes
from egvec.verify.refinement.sweep import Sweep

SAMPLES = 64


def random_values(seed, width):
    """Sums and products of fields of one another: extended, shifted, inverted, and side by side."""
    rng, sweep = random.Random(seed), Sweep(SAMPLES)
    bits = np.random.default_rng(seed).integers(0, 2, (SAMPLES, 12))
    bits[0], bits[1] = 0, 1
    values = [sweep.sampled(bits)]

    def field(size):
        source = rng.choice(values)
        low = rng.choice([0, 0, rng.randrange(len(source))])
        wires = source[low : low + rng.randint(1, size)]
        wires = rng.choice([wires, wires, wires[:-1] + inverted(wires[-1:]), inverted(wires), (0, *wires)[:size]])
        return wires + rng.choice([(0,), wires[-1:]]) * (size - len(wires))

    def operand():
        halves = field(width // 2) + field(width // 2)
        flipped = sweep.apply(op_on("xori", integer(width)), field(width), field(1) * width)
        return rng.choice(
            [
                field(width),
                rng.choice([flipped, inverted(flipped)]),
                halves,
                constant_wires(rng.randrange(-9, 40), width),
            ]
        )

    for _ in range(6):
        values.append(sweep.apply(op_on(rng.choice(RING), integer(width)), operand(), operand()))
    return sweep, [field(width) for _ in range(8)] + values[1:]


def evaluated(polynomial, sweep, width):
    total = np.zeros(SAMPLES, object)
    for monomial, factor in polynomial.items():
        present = np.prod([read((wire,), sweep.samples, SAMPLES) for wire in monomial] or [np.ones(SAMPLES)], axis=0)
        total += present.astype(int).astype(object) * factor
    return (total % (1 << width)).tolist()


@pytest.mark.parametrize("width", [8, 16, 32])
def test_a_polynomial_has_the_values_of_its_wires(width):
    opened = 0
    for seed in range(60):
        sweep, values = random_values(seed, width)
        for wires in values:
            polynomial = BitPolynomials(sweep.cells, sweep._ring_results, {}).difference(wires, (0,) * width)
            assert evaluated(polynomial, sweep, width) == read(wires, sweep.samples, SAMPLES).tolist(), seed
            opened += any(len(monomial) > 1 for monomial in polynomial)
    assert opened > 50


def test_the_extremes_of_a_polynomial_are_those_of_its_values():
    found = 0
    for seed in range(200):
        rng, polynomial = random.Random(seed), Counter()
        numbers = [{2 * (3 * n + bit + 1): rng.choice([1, 1, -1]) << bit for bit in range(3)} for n in range(3)]
        for _ in range(3):
            times = rng.randrange(-5, 6)
            for picks in product(*(number.items() for number in rng.choices(numbers, k=rng.randint(1, 2)))):
                polynomial[frozenset(wire for wire, _ in picks)] += times * prod(weight for _, weight in picks)
        polynomial = {monomial: factor for monomial, factor in polynomial.items() if factor}
        wires = sorted(set().union(*polynomial))
        settings = (set(compress(wires, bits)) for bits in product((0, 1), repeat=len(wires)))
        values = [sum(factor for monomial, factor in polynomial.items() if monomial <= ones) for ones in settings]
        if extremes := _extremes(polynomial):
            assert extremes == (min(values), max(values)), seed
            found += 1
    assert found > 100
