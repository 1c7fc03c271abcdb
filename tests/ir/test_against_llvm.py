"""egvec's meanings against what it did not write: MLIR's own lowering on the CPU, and LLVM's constant folder."""

import itertools
import platform
import re

import cpu
import fuzz
import numpy as np
import pytest
from programs import random_function
from support import CASE_FILES, egvec

from egvec.errors import ToolError
from egvec.frontend.mlir.snippets import write_function
from egvec.ir.arith import FIRST_RESULTS, FLOAT, FLOAT_PREDICATES, INTEGER, INTEGER_PREDICATES
from egvec.ir.evaluate import Samples, random_lanes, run
from egvec.ir.numbers import are_nan, compute, from_reals
from egvec.ir.ops import op_on
from egvec.ir.program import Value
from egvec.ir.terms import Op, lanewise, variable
from egvec.ir.types import BF16, F16, F32, F64, I32, Type, integer, parse_element
from egvec.toolchain import tools
from egvec.toolchain.functions import functions_in

INTEGERS = [integer(width) for width in (1, 3, 8, 16, 32, 33, 64)]
FLOATS = [F16, BF16, F32, F64]
BITCAST = r"arith.bitcast \1 : \2 to"
FP4, E8M0 = parse_element("f4E2M1FN"), parse_element("f8E8M0FNU")


@pytest.fixture(autouse=True)
def _needs_llvm():
    try:
        cpu.require()
    except ToolError as missing:
        pytest.skip(str(missing))


def ops_named(name):
    row = next(row for row in INTEGER + FLOAT if row.name == name)
    if name in ("cmpi", "cmpf"):
        elements, predicates = (FLOATS, FLOAT_PREDICATES) if name == "cmpf" else (INTEGERS[1::2], INTEGER_PREDICATES)
        return [op_on(name, element, predicate) for element in elements for predicate in predicates]
    if not set(row.typing) & set("bB"):
        # A CPU rounds a narrow fma twice.
        return [op_on(name, element) for element in (FLOATS[2 * (name == "fma") :] if row.on_floats else INTEGERS)]
    sides = [FLOATS if letter.isupper() else INTEGERS for letter in row.typing.split(">")]
    pairs = [
        (a, b)
        for a, b in itertools.product(*sides)
        if {"ext": a.width < b.width, "tru": a.width > b.width}.get(name[:3], True)
    ]
    # LLVM reaches bf16 through f32, which rounds a wide operand twice.
    return [Op(name, (a,), b) for a, b in pairs if b != BF16 or a.width <= 16 or a == F32]


def text_of(op):
    types = [Type(element, (2,)) for element in op.operands]
    term = lanewise(op, *(variable(number, type.bits) for number, type in enumerate(types)))
    return write_function(types, [Value(term, Type(op.result, (2,)))])


def without_traps(program, inputs):
    """A sample that would trap is replaced by one that does not."""
    safe = np.flatnonzero(~run(program, inputs, fuzz.SAMPLES).trapped)
    return [Samples(*(part[np.resize(safe, fuzz.SAMPLES)] for part in samples)) for samples in inputs]


def disagreements(texts, folder, usable=lambda inputs: inputs):
    programs = [fuzz.program_of(text) for text in texts]
    inputs = [usable(without_traps(program, fuzz.inputs_for(program, 0))) for program in programs]
    jobs = [(functions_in("test", text)[0][1], samples) for text, samples in zip(texts, inputs)]
    results = zip(texts, programs, inputs, cpu.run_on_cpu(jobs, fuzz.SAMPLES, folder))
    return [
        text for text, p, samples, found in results if not fuzz.agree(p, run(p, samples, fuzz.SAMPLES).outputs, found)
    ]


# MLIR 22 lacks the first two, and the others are tested below or have no meaning of their own.
ELSEWHERE = ("borrow", "convertf", "bitcast", "other", "scaling_extf", "scaling_truncf", "maxnumf", "minnumf")


@pytest.mark.parametrize("name", [row.name for row in INTEGER + FLOAT if row.name not in ELSEWHERE])
def test_each_lanewise_op_at_each_type(name, tmp_path):
    ops = [op for op in ops_named(name) if name not in FIRST_RESULTS or op.operands[0].width > 1]
    assert ops and disagreements(list(map(text_of, ops)), tmp_path) == []


@pytest.mark.parametrize("element", [F32, F64], ids=str)
def test_minnumf_and_maxnumf(element, tmp_path):
    def specified(inputs):
        """Two zeros may give either, and a signalling NaN may give a NaN."""
        lanes = [samples.lanes(element.width) for samples in inputs]
        quiet = [x | are_nan(x, element).astype(np.uint64) << np.uint64(element.format.mantissa - 1) for x in lanes]
        return [Samples.of_lanes(x, element.width) for x in (quiet[0], quiet[1] | np.uint64(1))]

    assert disagreements([text_of(op_on(name, element)) for name in ("minnumf", "maxnumf")], tmp_path, specified) == []


def test_small_floats_that_mlir_expands(tmp_path):
    def scale_in_range(inputs):
        *values, scale = inputs
        return [*values, Samples.of_lanes(np.maximum(scale.lanes(8), 1), 8)]

    assert disagreements([text_of(Op("extf", (FP4,), to)) for to in (F16, F32)], tmp_path) == []
    scaled = [Op("extf", (E8M0,), F32), Op("scaling_extf", (FP4, E8M0), F32)]
    assert disagreements(list(map(text_of, scaled)), tmp_path, scale_in_range) == []


@pytest.mark.parametrize(
    ("op", "operand"), [(Op("extf", (E8M0,), F32), 0), (Op("truncf", (F32,), FP4), int(from_reals(5.0, F32)[0]))]
)
def test_what_the_expansion_does_otherwise_is_left_open(op, operand, tmp_path):
    lanes = np.full((1, 2), operand, np.uint64)
    job = functions_in("test", text_of(op))[0][1], [Samples.of_lanes(lanes, op.operands[0].width)]
    [[found]] = cpu.run_on_cpu([job], 1, tmp_path)
    allowed = {int(compute(op, [lanes], salt=salt)[0, 0]) for salt in (0, 1)}
    assert len(allowed) == 2 and found.lanes(op.result.width)[0, 0] in allowed


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are features of x86")
def test_the_features_of_the_host_do_not_reach_the_code(tmp_path):
    """With them, this subnormal would become zero. On a CPU without them, the program would crash."""
    module = """@x = global i32 65536
define i32 @main() {
  %x = load volatile float, ptr @x
  %rounded = fptrunc float %x to bfloat
  %bits = bitcast bfloat %rounded to i16
  %flushed = icmp ne i16 %bits, 1
  %status = zext i1 %flushed to i32
  ret i32 %status
}"""
    assert cpu.execute(module, tmp_path, "-mattr=+avx512bf16,+avx512vl,+avxneconvert") == b""


@pytest.mark.parametrize("target", ["gfx1100", "sm_80"])
def test_an_exact_trick_survives_a_user_that_reassociates(target):
    source = (CASE_FILES / "opt" / "fences.mlir").read_text().split("// -----\n")[0]
    result = egvec("opt", "-", "-t", target, input=source).stdout
    without_fences = re.sub(r'llvm.call_intrinsic "llvm.arithmetic.fence"\((.*)\) : \((.*)\) ->', BITCAST, result)
    assert fuzz.run_both([fuzz.Case(0, source, text) for text in (result, without_fences)]) == ["", "wrong"]


def test_the_fuzzer_finds_no_fault():
    found = fuzz.fuzz(range(2), "gfx1100")
    assert not {word for words in found.values() for word in words} & set(fuzz.FAULTS)


def test_vector_and_spirv_ops(tmp_path):
    texts = (CASE_FILES / "meanings.mlir").read_text().split("// -----\n")
    assert disagreements(texts, tmp_path) == []


def test_random_programs(tmp_path):
    assert disagreements([random_function(seed) for seed in range(1000, 1060)], tmp_path) == []


def test_the_comparison_sees_a_wrong_meaning(tmp_path):
    program = fuzz.program_of(text_of(op_on("shrui", integer(8))))
    inputs = fuzz.inputs_for(program, 0)
    [found] = cpu.run_on_cpu(
        [(functions_in("test", text_of(op_on("shrsi", integer(8))))[0][1], inputs)], fuzz.SAMPLES, tmp_path
    )
    assert not fuzz.agree(program, run(program, inputs, fuzz.SAMPLES).outputs, found)


@pytest.mark.parametrize(("name", "intrinsic"), [("perm", "llvm.amdgcn.perm"), ("funnel", "llvm.fshr.i32")])
def test_intrinsics_that_llvm_folds(name, intrinsic):
    operands = random_lanes(I32, (400, 3), np.random.default_rng(0)).T.copy()
    operands[2, ::2] &= np.uint64(0x0F0F0F0F)  # Most selectors that mean something are under 16.
    calls = [f"call i32 @{intrinsic}({', '.join(f'i32 {x}' for x in row)})" for row in operands.T.astype(np.int32)]
    module = "".join(f"define i32 @f{n}() {{ %r = {call}\n ret i32 %r }}\n" for n, call in enumerate(calls))
    folded = re.findall(r"ret i32 (-?\d+)", tools.run("opt", "-S", "-passes=instsimplify", text=module))
    assert [int(x) % (1 << 32) for x in folded] == compute(op_on(name), list(operands)).tolist()
