"""Distribution is trusted rather than proved, so each case runs as a warp, before and after."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from support import TESTS
from warp_programs import LANES, random_function
from warp_runner import Memory, Race, assert_same_meaning, random_bits, run_warp

from egvec.frontend.mlir.distribute import distribute
from egvec.frontend.mlir.document import parse_document
from egvec.ir.numbers import from_reals, to_reals
from egvec.ir.types import F32, ones
from egvec.target.load import load_target

HERE = TESTS
FOUNDING = HERE.parent / "bench/cases/founding"
CASES = {path.stem: path.read_text() for path in sorted((HERE / "cases/distribute").glob("*.mlir"))}
TARGETS = {name: load_target(name) for name in ("sm_80", "gfx1100", "gfx942", "spirv-rdna3", "generic")}
REGION = "gpu.warp_execute_on_lane_0"
INTEGER_KINDS = ("add", "mul", "and", "or", "xor", "minsi", "minui", "maxsi", "maxui")
FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")


def distributed(text, target="sm_80", fast_math=()):
    """The printed result, and the notes."""
    document = parse_document("case", text)
    (chunk,) = document.chunks
    (function,) = chunk.functions()
    outcome = distribute(function, TARGETS[target], frozenset(fast_math))
    assert chunk.module.operation.verify()
    chunk.edited = {function} if outcome.changed else set()
    return str(document), "\n".join(outcome.notes)


def shuffles(text, mode=r"\w+"):
    return len(re.findall(rf"gpu\.shuffle {mode}", text))


def reduction(kind, element, each=2, lanes=32, flags="", start=False):
    own, vector = f"vector<{each}x{element}>", f"vector<{each * lanes}x{element}>"
    return f"""func.func @reduce(%lane: index, %mine: {own}, %start: {element}) -> {element} {{
  %r = {REGION}(%lane)[{lanes}] args(%mine : {own}) -> ({element}) {{
  ^bb0(%all: {vector}):
    %total = vector.reduction <{kind}>, %all{", %start" * start} {flags} : {vector} into {element}
    gpu.yield %total : {element}
  }}
  return %r : {element}
}}
"""


@pytest.mark.parametrize("target", ["sm_80", "gfx1100"])
def test_reduction_of_argument_is_five_xor_shuffles(target):
    text, _ = distributed((FOUNDING / "warp_reduction_of_argument.mlir").read_text(), target)
    assert REGION not in text
    assert shuffles(text) == shuffles(text, "xor") == 5
    (result,) = run_warp(text, [np.arange(32), from_reals(np.arange(128.0), F32).reshape(32, 4)])
    assert to_reals(result, F32).tolist() == [sum(n * n for n in range(128))] * 32


@pytest.mark.parametrize("target", ["sm_80", "gfx1100"])
def test_reduction_in_a_loop_gives_the_documented_result(target):
    text, _ = distributed((FOUNDING / "warp_reduction.mlir").read_text(), target)
    assert REGION not in text
    assert shuffles(text) == shuffles(text, "xor") == 5
    data, start = Memory(from_reals(np.arange(1024.0) % 32, F32)), from_reals(np.full(32, 2.0), F32)
    (result,) = run_warp(text, [np.arange(32), data, start])
    assert to_reals(result, F32).tolist() == [np.float32(158.74)] * 32


@pytest.mark.parametrize(
    ("name", "target"),
    [
        *((name, "sm_80") for name in CASES),
        ("neighbours", "gfx1100"),
        ("neighbours", "spirv-rdna3"),
        ("loops", "generic"),
    ],
)
def test_case(name, target):
    text, _ = distributed(CASES[name], target)
    counts = {"regions": text.count(REGION), "shuffles": shuffles(text)}
    expected = {key: int(count) for key, count in re.findall(r"(regions|shuffles): (\d+)", CASES[name])}
    assert expected.items() <= counts.items()
    assert_same_meaning(CASES[name], text)
    assert distributed(text, target)[0] == text


@pytest.mark.parametrize("seed", range(20))
def test_random_function(seed):
    before = random_function(seed)
    after, _ = distributed(before)
    assert after != before
    assert_same_meaning(before, after, LANES)


@pytest.mark.parametrize("element", ["i1", "i4", "i8", "i16", "i24", "i32", "i48", "i64", "index"])
def test_integer_reductions(element):
    def telling(rng, element, shape):
        """Products stay odd, and bitwise kinds do not saturate."""
        bits, rare = random_bits(rng, element, shape), rng.random(shape) < 0.15
        return {"mul": bits | np.uint64(1), "or": bits * rare, "and": np.where(rare, bits, ones(element.width))}.get(
            kind, bits
        )

    for number, kind in enumerate(INTEGER_KINDS):
        before = reduction(kind, element, each=1 + number % 3, lanes=8, start=number % 2 == 1)
        after, _ = distributed(before)
        assert shuffles(after) == shuffles(after, "xor") == (6 if element in ("i48", "i64", "index") else 3)
        assert set(re.findall(r"gpu\.shuffle .* : (\w+)", after)) == {"i32"}
        assert_same_meaning(before, after, lanes=8, bits=telling)


@pytest.mark.parametrize("element", ["f8E4M3FN", "bf16", "f16", "f32", "f64"])
def test_float_reductions_are_bit_exact_without_reassoc(element):
    for number, kind in enumerate(FLOAT_KINDS):
        before = reduction(kind, element, each=1 + number % 3, lanes=8, start=number % 2 == 0)
        after, notes = distributed(before)
        assert REGION not in after
        assert (shuffles(after, "xor") == 0) == ("keeps its order" in notes) == (kind in ("add", "mul"))
        assert_same_meaning(before, after, lanes=8)


def test_the_note_says_what_reassoc_would_save():
    before = reduction("add", "f32", flags="fastmath<nnan>")
    after, notes = distributed(before, fast_math=["contract"])
    assert "in 32 shuffles; reassoc would allow a butterfly of 5 and save 27" in notes
    assert "reassoc" not in after
    assert_same_meaning(before, after)


@pytest.mark.parametrize("kind", ["add", "mul"])
@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
@pytest.mark.parametrize(("flags", "fast_math"), [("reassoc", []), ("fast", []), ("nsz", ["reassoc"])])
def test_reassoc_allows_a_butterfly(kind, element, flags, fast_math):
    def exact(rng, element, shape):
        """Numbers that no order rounds."""
        return from_reals(rng.choice([-1, 1, 1, 2, 0.5], shape, p=[0.4, 0.2, 0.2, 0.1, 0.1]), element).reshape(shape)

    before = reduction(kind, element, flags=f"fastmath<{flags}>", start=True)
    after, notes = distributed(before, fast_math=fast_math)
    assert shuffles(after) == shuffles(after, "xor") == (10 if element == "f64" else 5)
    made = re.findall(r"(?:vector\.reduction|arith\.(?:add|mul)f).*", after)
    assert all(word in line for line in made for word in (flags, *fast_math))
    assert ("--fast-math=reassoc" in notes) == bool(fast_math)
    assert_same_meaning(before, after, bits=exact)


@pytest.mark.parametrize(("lanes", "steps"), [(2, 1), (16, 4), (64, 6)])
def test_the_region_sets_the_width(lanes, steps):
    before = reduction("add", "i32", each=5, lanes=lanes, start=True)
    after, notes = distributed(before, "gfx942")
    assert (REGION in after, shuffles(after), "first" in notes) == (False, steps, lanes < 64)
    assert_same_meaning(before, after, lanes)


SHIFT_IN_A_LOOP = """scf.for %j = %i to %i step %i {
  %row = vector.load %words[%j] : memref<64xi32>, vector<32xi32>
  vector.store %row, %words[%i] : memref<64xi32>, vector<32xi32>
}"""


def in_region(body):
    return f"""func.func @f(%lane: index, %data: memref<64xi4>, %words: memref<64xi32>, %i: index) {{
  {REGION}(%lane)[32] {{
    {body}
  }}
  return
}}"""


@pytest.mark.parametrize(
    ("text", "target", "reason"),
    [
        (reduction("add", "i32", lanes=64), "sm_80", "it is 64 lanes wide, but the warp has 32"),
        (reduction("add", "i32", lanes=24), "sm_80", "not a power of two"),
        (reduction("add", "i128"), "sm_80", "vector<2xi128> crosses its boundary"),
        (in_region('"some.effect"() : () -> ()'), "sm_80", "some.effect stays on lane 0, as its effects are unknown"),
        (in_region(SHIFT_IN_A_LOOP), "generic", "some warps may not reach it"),
    ],
    ids=["wide", "odd", "type", "unknown", "barrier"],
)
def test_left_alone(text, target, reason):
    after, notes = distributed(text, target)
    assert after == text
    assert reason in notes


def test_lanes_never_write_the_same_byte():
    after, notes = distributed(
        in_region("""%row = vector.load %data[%i] : memref<64xi4>, vector<32xi4>
        vector.store %row, %data[%i] : memref<64xi4>, vector<32xi4>""")
    )
    assert re.search(rf"(?s){REGION}.*vector\.store .* vector<32xi4>", after)
    assert "lanes would share bytes" in notes


def test_a_kernel_shares_only_its_workgroup_memory():
    after, _ = distributed(f"""gpu.module @kernels {{
      gpu.func @copy() workgroup(%shared: memref<32xf32, 3>) private(%own: memref<32xf32>) kernel {{
        %lane = gpu.lane_id
        %c0 = arith.constant 0 : index
        {REGION}(%lane)[32] {{
          %row = vector.load %shared[%c0] : memref<32xf32, 3>, vector<32xf32>
          vector.store %row, %own[%c0] : memref<32xf32>, vector<32xf32>
        }}
        gpu.return
      }}
    }}""")
    assert re.search(rf"(?s)vector\.load [^\n]* vector<1xf32>.*{REGION}.*vector\.store [^\n]* vector<32xf32>", after)


def test_what_stays_is_explained():
    _, notes = distributed(CASES["partly"])
    assert "vector.interleave stays on lane 0, as it may move elements between lanes" in notes
    assert "its memref may differ between lanes" in distributed(CASES["partly_in_loop"])[1]


def test_reading_alone_needs_no_barrier():
    assert "bar.warp" not in distributed((FOUNDING / "warp_reduction.mlir").read_text())[0]


def test_a_lane_claims_only_its_own_alignment():
    assert re.findall(r"alignment = (\d+)", distributed(CASES["transfers"])[0]) == ["4"]


def test_the_runner_notices_a_missing_barrier():
    lines = distributed(CASES["neighbours"], "generic")[0].splitlines()
    barriers = [number for number, line in enumerate(lines) if "gpu.barrier" in line]
    assert len(barriers) == 5
    del barriers[3]  # Between a lane's read and its write of the same cell, which is safe but not known to be so.
    for number in barriers:
        with pytest.raises(Race):
            assert_same_meaning(CASES["neighbours"], "\n".join(lines[:number] + lines[number + 1 :]))


def test_the_runner_reduces_over_clusters():
    text = """func.func @f(%x: i32) -> i32 {
      %r = gpu.subgroup_reduce add %x cluster(size = 4, stride = 2) : (i32) -> i32
      return %r : i32
    }"""
    (result,) = run_warp(text, [np.arange(16)], lanes=16)
    assert result.tolist() == [12, 16] * 4 + [44, 48] * 4


def test_locations_are_kept():
    text = reduction("add", "f16", flags="fastmath<reassoc>").replace("into f16", 'into f16 loc("model.py":7:3)')
    after, _ = distributed(text)
    assert set(re.findall(r"(?:gpu|arith|vector)\..* loc\((.*)\)", after)) == {'"model.py":7:3'}


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is not installed")
@pytest.mark.parametrize("target", ["sm_80", "gfx1100", "spirv-rdna3", "generic"])
def test_mlir_22_reads_the_result(target):
    texts = [*CASES.values(), *(reduction("add", element) for element in ("i8", "index", "bf16", "f64"))]
    text = "// -----\n".join(distributed(text, target)[0] for text in texts)
    run = subprocess.run(["mlir-opt-22", "--split-input-file"], input=text, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
