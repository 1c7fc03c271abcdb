"""The one definition of each op, against references that share nothing with it, and across its implementations."""

import itertools
import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from egvec.ir.arith import FLOAT, FLOAT_PREDICATES, INTEGER
from egvec.ir.evaluate import random_lanes
from egvec.ir.numbers import are_nan, compute, fold
from egvec.ir.ops import definition, op_on
from egvec.ir.terms import Op
from egvec.ir.types import BF16, F16, F32, F64, FLOATS, I8, I32, integer, parse_element
from egvec.ir.wires import constant_wires, track
from egvec.target.backends import BACKENDS
from egvec.verify.refinement.formula import Script
from egvec.verify.refinement.solver import solve

DTYPES = {
    name: np.dtype(name.replace("f", "float", 1) if name[1:].isdigit() else getattr(ml_dtypes, spelled))
    for name in FLOATS
    for spelled in ["bfloat16" if name == "bf16" else f"float{name[1]}_{name[2:].lower()}"]
}


def samples(element, count=2000, seed=0):
    if element.width <= 8 and seed == 0:
        return np.arange(1 << element.width, dtype=np.uint64)
    return random_lanes(element, (count, 1), np.random.default_rng(seed))[:, 0]


def as_reals(bits, element):
    dtype = DTYPES[element.name]
    with np.errstate(all="ignore"):
        return bits.astype(f"u{dtype.itemsize}").view(dtype).astype(np.float64)


def as_bits(reals, element):
    dtype = DTYPES[element.name]
    with np.errstate(all="ignore"):
        return reals.astype(dtype).view(f"u{dtype.itemsize}").astype(np.uint64)


def assert_same(ours, theirs, element):
    assert ((ours == theirs) | (are_nan(ours, element) & are_nan(theirs, element))).all()


@pytest.mark.parametrize("name", [name for name in FLOATS if name != "f64"])
def test_widening(name):
    element = parse_element(name)
    bits = samples(element)[name == "f8E8M0FNU" :]  # Its least value is left open.
    assert_same(compute(Op("extf", (element,), F64), [bits]), as_bits(as_reals(bits, element), F64), F64)


@pytest.mark.parametrize("name", [name for name in FLOATS if name not in ("f64", "f32", "f8E8M0FNU")])
def test_rounding(name):
    element = parse_element(name)
    # Every f16 covers the ties and the limits of the small formats.
    bits = np.concatenate([as_bits(as_reals(np.arange(1 << 16, dtype=np.uint64), F16), F32), samples(F32)])
    op = Op("truncf", (F32,), element)
    ours, specified = compute(op, [bits]), compute(op, [bits]) == compute(op, [bits], salt=1)
    assert specified.mean() > 0.5
    assert_same(ours[specified], as_bits(bits.astype(np.uint32).view(np.float32), element)[specified], element)


def test_directed_rounding():
    bits = samples(F32)
    bits = bits[np.isfinite(as_reals(bits, F32))]
    exact = as_reals(bits, F32)
    down, up, inward = (
        as_reals(compute(Op("truncf", (F32,), F16, (mode,)), [bits]), F16)
        for mode in ("downward", "upward", "toward_zero")
    )
    with np.errstate(over="ignore"):
        following = np.nextafter(down.astype(np.float16), np.float16(np.inf))
    assert (down <= exact).all() and (exact <= up).all() and ((up == down) | (up == following)).all()
    assert (inward == np.where(exact < 0, up, down)).all()


@pytest.mark.parametrize("width", [1, 4, 16, 32, 64])
@pytest.mark.parametrize("element", [F16, F32, F64], ids=str)
def test_integers_and_floats(width, element):
    bits = samples(integer(width))
    signed = (bits << np.uint64(64 - width)).view(np.int64) >> (64 - width)
    for name, numbers in (("uitofp", bits), ("sitofp", signed)):
        assert_same(compute(Op(name, (integer(width),), element), [bits]), as_bits(numbers, element), element)
    bits, op = samples(element, 400), Op("fptosi", (element,), integer(width))
    for real, result, poison in zip(as_reals(bits, element), compute(op, [bits]), compute(op, [bits], "poison")):
        fits = math.isfinite(real) and -(1 << width - 1) <= int(real) < 1 << width - 1
        assert poison == (not fits) and (poison or result == int(real) % (1 << width))


@pytest.mark.parametrize("predicate", FLOAT_PREDICATES[1:7] + FLOAT_PREDICATES[8:14])
def test_float_comparisons(predicate):
    a, b = samples(F16, seed=1), samples(F16, seed=2)
    x, y = as_reals(a, F16), as_reals(b, F16)
    expected = np.where(np.isnan(x) | np.isnan(y), predicate[0] == "u", getattr(operator, predicate[1:])(x, y))
    assert (compute(op_on("cmpf", F16, predicate), [a, b]) == expected).all()


def test_fma_rounds_once():
    # The exact sum is just under a tie, and rounding it to f64 first would land on the tie.
    a, b, c = 1 + 2.0**-23, 2.0**-24 - 2.0**-47, 1 + 2.0**-23
    assert Fraction(a) * Fraction(b) + Fraction(c) < Fraction(c) + Fraction(2.0**-24) == Fraction(a * b + c)
    result = compute(op_on("fma", F32), [as_bits(np.array([x]), F32) for x in (a, b, c)])
    assert as_reals(result, F32)[0] == c


def signed(value, width):
    return value - (value >> width - 1 << width)


ON_INTEGERS = {
    "divsi": lambda a, b, w: math.trunc(Fraction(signed(a, w), signed(b, w))),
    "remsi": lambda a, b, w: signed(a, w) - signed(b, w) * math.trunc(Fraction(signed(a, w), signed(b, w))),
    "floordivsi": lambda a, b, w: signed(a, w) // signed(b, w),
    "ceildivsi": lambda a, b, w: -(-signed(a, w) // signed(b, w)),
    "ceildivui": lambda a, b, w: -(-a // b),
    "mulhu": lambda a, b, w: a * b >> w,
    "mulhs": lambda a, b, w: signed(a, w) * signed(b, w) >> w,
    "minsi": lambda a, b, w: min(signed(a, w), signed(b, w)),
    "shrsi": lambda a, b, w: signed(a, w) >> min(b, w),
}


@pytest.mark.parametrize("name", ON_INTEGERS)
@pytest.mark.parametrize("width", [3, 8, 33, 64])
def test_integer_ops(name, width):
    op, operands = op_on(name, integer(width)), [samples(integer(width), 300, seed) for seed in (1, 2)]
    for a, b, result, trap in zip(
        *(x.tolist() for x in (*operands, compute(op, operands), compute(op, operands, "trap")))
    ):
        assert trap or result == ON_INTEGERS[name](a, b, width) % (1 << width)


@pytest.mark.parametrize(("name", "exact"), [("addi", operator.add), ("subi", operator.sub), ("muli", operator.mul)])
def test_overflow_flags(name, exact):
    pairs = list(itertools.product(range(16), repeat=2))
    operands, op = list(np.array(pairs, np.uint64).T), op_on(name, integer(4))
    wraps = {
        "nuw": lambda a, b: not 0 <= exact(a, b) < 16,
        "nsw": lambda a, b: not -8 <= exact(signed(a, 4), signed(b, 4)) < 8,
    }
    for flag, expected in wraps.items():
        assert compute(op._replace(flags=(flag,)), operands, "poison").tolist() == [expected(*pair) for pair in pairs]


def test_byte_permutes():
    assert fold(op_on("perm"), [[0x87654321], [0x0FEDCBA9], [0x0C0B0400]]) == [0x00FF21A9]
    assert fold(op_on("prmt"), [[0x87654321], [0x0FEDCBA9], [0xB740]]) == [0xFF0FA921]
    assert fold(op_on("lop3", I32, 0xEA), [[0b1100], [0b1010], [0b0001]]) == [0b1001]


def test_what_is_not_specified_does_not_fold():
    assert fold(op_on("divui", I8), [[1], [0]]) is None
    assert fold(op_on("shli", I8), [[1], [8]]) is None
    assert fold(op_on("mulf", F16), [[0], [0x7C00]]) is None
    assert fold(op_on("maxnumf", F16), [[0], [0x8000]]) is None
    assert fold(Op("extf", (parse_element("f8E8M0FNU"),), F32), [[0]]) is None


def every_op():
    instructions = {row for backend in BACKENDS.values() for row in backend.instructions if not row.crosses_threads}
    for row in INTEGER + FLOAT + sorted(instructions, key=lambda row: row.name):
        # Half of what sat_pk_u8 gives is never specified.
        if row.value and row.name not in ("other", "remf", "sat_pk_u8") and not set(row.typing) & set("bBC"):
            params = row.variants[len(row.variants) * 7 // 10][1] if row.variants else ()
            yield from (
                op_on(row.name, element, *params) for element in ((F16, BF16) if row.on_floats else (integer(7),))
            )
    yield from (Op("truncf", (F32,), BF16), Op("sitofp", (I8,), F16), Op("extsi", (I8,), I32))


@pytest.mark.parametrize("op", list(every_op()), ids=lambda op: f"{op.name}-{op.operands[-1]}")
def test_z3_and_bit_tracking_agree_with_numpy(op):
    operands = [samples(element, 12, seed) for seed, element in enumerate(op.operands, 1)]
    operands[0][0] = 0  # Every op is specified there.
    results, script, differences = compute(op, operands), Script(), []
    for sample in np.flatnonzero(results == compute(op, operands, salt=1)):
        values, expected = [(int(x[sample]), e.width) for x, e in zip(operands, op.operands)], int(results[sample])
        differences.append(definition(op).value(op, *(script.constant(*value) for value in values)).ne(expected).text)
        tracked = track(op, tuple(constant_wires(*value) for value in values), "value")
        assert all(wire < 0 or wire == bit for wire, bit in zip(tracked, constant_wires(expected, op.result.width)))
    assert differences
    assert solve("\n".join([*script.lines, f"(assert (= (bvor #b0 {' '.join(differences)}) #b1))"])).result == "unsat"


def test_the_bits_of_a_nan_do_not_depend_on_the_order_of_operands():
    nan, one, op = np.array([0x7C01], np.uint64), np.array([0x3C00], np.uint64), op_on("addf", F16)
    assert compute(op, [nan, one]) == compute(op, [one, nan])
