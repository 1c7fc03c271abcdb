"""What the driver does around the search: settings, measuring, the check of a whole function, and limits."""

import json
import time

import pytest
from support import BENCH, IN_THIS_PROCESS, egvec, measurable

from egvec import api
from egvec import toolchain as measure
from egvec.analysis.islands import survey
from egvec.driver import choose, measuring, pipeline
from egvec.driver.judging import best_subset
from egvec.driver.measuring import Count
from egvec.errors import ToolError
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.function import MlirFile
from egvec.frontend.setting import Setting
from egvec.passes import carry
from egvec.target.cpus import Cpu
from egvec.target.model import Cost
from egvec.verify.refinement import is_proved

HERE = api.Resources(jobs=0, cache=False)
DOT = (BENCH / "lowerings" / "dot_s8x16.mlir").read_text()
LOOP = (BENCH / "founding" / "loop_carried_unit_dim.mlir").read_text()
F32, ALL = frozenset({"f32", "bf16"}), frozenset({"f16", "bf16", "f32", "f64"})
TWO_ISLANDS = """func.func @f(%a: vector<4xi8>, %b: vector<4xi8>, %c: vector<8xi4>) -> (i32, vector<8xi8>) {
  %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
  %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
  %p = arith.muli %aw, %bw : vector<4xi32>
  %y = vector.reduction <add>, %p : vector<4xi32> into i32
  %u = arith.extui %c : vector<8xi4> to vector<8xi8>
  return %y, %u : i32, vector<8xi8>
}
"""


def function(attributes="", body="", name="f"):
    return f"func.func @{name}() attributes {{{attributes}}} {{ {body}\n return }}\n"


def variant(target):
    inner = f"builtin.module {{ {function()} }}"
    return f"hal.executable @e {{ hal.executable.variant @v target(<{target}>) {{ {inner} }} }}"


IREE_FLUSHING = 'iree_codegen.denormal_fp_math_f32 = #iree_codegen.denormal_fp_math<"positive-zero">'
AMD, NVIDIA = frozenset({"amdgpu"}), frozenset({"nvptx"})
SETTINGS = [
    (function('denormal_fp_math = "ieee,ieee"'), Setting()),
    (function('a = #iree_codegen.denormal_fp_math<"none">'), Setting()),
    (function('denormal_fp_math = "ieee,positive-zero"'), Setting(flushed=ALL)),
    (function('denormal_fp_math_f32 = "preserve-sign"'), Setting(flushed=F32)),
    (
        function(IREE_FLUSHING),
        Setting(flushed=F32),
    ),
    (function('llvm_func_attrs = {"denormal-fp-math-f32" = "preserve-sign"}'), Setting(flushed=F32)),
    (function('passthrough = [["denormal-fp-math", "dynamic"]]'), Setting(flushed=ALL)),
    (
        function(
            "llvm.denormal_fpenv = #llvm.denormal_fpenv<default_output_mode = ieee, default_input_mode = ieee,"
            " float_output_mode = preservesign, float_input_mode = ieee>"
        ),
        Setting(flushed=F32),
    ),
    (
        f"gpu.module @m [#nvvm.target<flags = {{ftz}}>] {{ {function()} }}",
        Setting(flushed=F32, backends=NVIDIA, on_gpu=True),
    ),
    (
        f"gpu.module @m [#rocdl.target<flags = {{daz, wave64}}>] {{ {function()} }}",
        Setting(False, F32, frozenset({64}), AMD, on_gpu=True),
    ),
    (
        'spirv.module Logical GLSL450 { spirv.func @f() "None" { spirv.Return }\n'
        'spirv.ExecutionMode @f "DenormFlushToZero", 64 }',
        Setting(flushed=frozenset({"f64"}), on_gpu=True),
    ),
    (
        variant(f'"rocm", "rocm-hsaco-fb", {{{IREE_FLUSHING}}}'),
        Setting(flushed=F32, backends=AMD, on_gpu=True),
    ),
    (
        f'module attributes {{llvm.target_triple = "aarch64-linux-gnu"}} {{ {function()} }}',
        Setting(on_host=True, hosts=frozenset({"aarch64"})),
    ),
    (f'module attributes {{llvm.target_triple = "amdgcn-amd-amdhsa"}} {{ {function()} }}', Setting(backends=AMD)),
    (variant('"llvm-cpu", "elf"'), Setting(on_host=True, cpus=frozenset({Cpu("")}))),
    (function('target_features = "+wavefrontsize64"'), Setting(warp_sizes=frozenset({64}))),
    (
        function() + function('subgroup_size = 64, denormal_fp_math = "dynamic"', "call @f() : () -> ()", "caller"),
        Setting(False, ALL, frozenset({64})),
    ),
    (function(body="call @mgpuLaunchKernel() : () -> ()") + "func.func private @mgpuLaunchKernel()", Setting(True)),
]


@pytest.mark.parametrize(("text", "setting"), SETTINGS)
def test_the_spellings_of_a_setting(text, setting):
    assert MlirFile(parse_document("test", text)).functions[0].setting == setting


@pytest.mark.parametrize(("stated", "has_intrinsic"), [("#rocdl.target", True), ("#nvvm.target", False)])
def test_a_module_for_another_vendor_gets_no_intrinsic(stated, has_intrinsic):
    result = api.optimize(f"gpu.module @m [{stated}] {{\n{DOT}}}", "gfx1100", measure=False, resources=HERE)
    assert ("amdgcn" in result.mlir) == has_intrinsic


def test_only_the_flushed_types_are_held_back():
    text = """func.func @f(%a: vector<8xf8E4M3FN>) -> vector<8xf16> attributes {KEY = "preserve-sign"} {
      %r = arith.extf %a : vector<8xf8E4M3FN> to vector<8xf16>
      return %r : vector<8xf16>
    }"""
    for key, has_float_trick in (("denormal_fp_math_f32", True), ("denormal_fp_math", False)):
        result = api.optimize(text.replace("KEY", key), "sm_80", measure=False, resources=HERE).mlir
        assert ("mulf" in result) == has_float_trick


def test_a_chip_with_slow_f16_gets_no_new_f16_arithmetic():
    text = (BENCH / "lowerings" / "u8_to_f16.mlir").read_text()
    for chip, has_float_trick in (("sm_70", True), ("sm_61", False)):
        result = api.optimize(text, chip, measure=False, resources=HERE).mlir
        assert any(name in result for name in ("addf", "subf", "fma")) == has_float_trick


def test_nothing_is_compiled_or_proved_twice(monkeypatch):
    target, compiled, proved = measurable("gfx1100"), [], []
    count, refines = choose.count_islands, choose.refines
    monkeypatch.setattr(choose, "count_islands", lambda *given: compiled.extend(given[1]) or count(*given))
    monkeypatch.setattr(choose, "refines", lambda *arguments: proved.append(arguments) or refines(*arguments))
    monkeypatch.setattr(measuring, "count_one", lambda *_: pytest.fail("the island is the whole function"))
    [report] = json.loads(api.optimize(DOT, target, resources=HERE).to_json())["files"][0]["functions"]
    assert report["measured"]["after"] == 4 and len(proved) == 1
    assert len(compiled) == len(set(compiled)) > 1


def test_without_the_compilers_the_model_decides(monkeypatch):
    def missing(_):
        raise ToolError("ptxas is missing")

    monkeypatch.setattr(measure, "versions", missing)
    monkeypatch.setattr("egvec.toolchain.backends.require", missing)
    result = egvec("opt", "-", "-t", "sm_80", *IN_THIS_PROCESS, input=DOT)
    assert "predicted; proved" in result.stderr and "nothing was measured, as ptxas is missing" in result.stderr
    result = egvec("opt", "-", "-t", "sm_80", "--measure", input=DOT)
    assert result.exit_code == 2 and "ptxas is missing" in result.stderr


@pytest.mark.parametrize("losers", [{0}, {5}, {2, 3}, set(range(8))])
def test_a_subset_never_loses(losers):
    kept = best_subset(range(8), lambda some: sum(20 if change in losers else -1 for change in some))
    assert not kept & losers and len(kept) >= 7 - len(losers)


def counted(*by_depth):
    return Count(tuple(Cost(length, length) for length in by_depth))


def whole_counts(monkeypatch, count):
    monkeypatch.setattr(measuring, "count_one", lambda function, _: count(function.text))
    return measurable("gfx1100")


@pytest.mark.parametrize("trouble", [counted(99), Count(failure="llc failed")])
def test_an_island_that_loses_in_its_function_is_left_out(monkeypatch, trouble):
    target = whole_counts(monkeypatch, lambda text: trouble if "perm" in text else counted(20 - ("dot4" in text)))
    result = api.optimize(TWO_ISLANDS, target, resources=HERE)
    assert "dot4" in result.mlir and "arith.extui %c" in result.mlir
    assert "20 -> 19 instructions, measured" in str(result) and "left out the new form at line 6" in str(result)
    assert [island.changed for island in result.functions[0].islands] == [True, False]
    assert "better without its new form" in str(api.explain(TWO_ISLANDS, target, resources=HERE))


def test_repacking_that_loses_is_taken_back(monkeypatch):
    target = whole_counts(monkeypatch, lambda text: counted(9, 4) if "-> (vector<1x8xf16>)" in text else counted(0, 5))
    result = api.optimize(LOOP, target, resources=HERE)
    assert "-> (vector<1x8xf16>)" in result.mlir and "left out repacking" in str(result)


def test_without_a_whole_count_only_measured_islands_change(monkeypatch):
    target = whole_counts(monkeypatch, lambda _: Count(failure="llc failed"))
    result = api.optimize(LOOP + TWO_ISLANDS, target, resources=HERE)
    assert "-> (vector<1x8xf16>)" in result.mlir and "dot4" in result.mlir
    assert "left out repacking, as the whole function could not be counted" in str(result)


def test_an_island_that_cannot_be_counted_stays(monkeypatch):
    monkeypatch.setattr(choose, "count_islands", lambda _, texts, *__: [Count(failure="llc failed")] * len(texts))
    result = api.optimize(DOT, measurable("gfx1100"), resources=HERE)
    assert result.mlir == DOT and "stay, as they could not be measured: llc failed" in str(result)


def test_an_invalid_form_costs_its_island_alone(monkeypatch):
    atomic = TWO_ISLANDS.replace("%c: vector<8xi4>", "%c: vector<8xi4>, %m: memref<i32>").replace(
        "  %aw =", "  %y = memref.generic_atomic_rmw %m[] : memref<i32> {\n  ^bb0(%old: i32):\n  %aw ="
    )
    atomic = atomic.replace("%y = vector", "%s = vector").replace(
        "into i32", "into i32\nmemref.atomic_yield %s : i32 }"
    )
    monkeypatch.setattr(pipeline, "needs_pure_ops", lambda _: False)
    result = api.optimize(atomic, "gfx1100", measure=False, resources=HERE)
    assert "dot4" not in result.mlir and "perm" in result.mlir and "not valid MLIR" in str(result)


def spin(*_):
    while True:
        pass


def hoard(*_):
    kept = []
    while len(kept) < 100:
        kept.append(b"x" * (8 << 20))
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("step", "fate", "limit", "says"),
    [
        ("repack", spin, ["--timeout", 1], "repacking was given up, as it passed the timeout of 1 s"),
        ("hoist", hoard, ["--memory", 100], "hoisting was given up, as it passed the memory cap of 100 MiB"),
        ("hoist", lambda *_: 1 / 0, [], "hoisting failed, with ZeroDivisionError"),
    ],
)
def test_a_pass_that_goes_wrong_costs_its_own_gain(monkeypatch, step, fate, limit, says):
    monkeypatch.setattr(pipeline, step, fate)
    result = egvec("opt", "-", "-t", "gfx1100", "--no-measure", *IN_THIS_PROCESS, *limit, input=TWO_ISLANDS)
    assert result.exit_code == 0 and says in result.stderr and "dot4" in result.stdout


def test_a_function_that_is_given_up_stays_as_it_was(monkeypatch):
    monkeypatch.setattr(pipeline, "frequencies_of", lambda island, _: 1 / 0 if island.loops else ())
    result = api.optimize(LOOP + DOT, "gfx1100", measure=False, resources=HERE)
    assert result.mlir.startswith(LOOP) and [each.verdict for each in result.functions] == ["unfinished", "proved"]


def test_the_timeout_covers_parsing(monkeypatch):
    monkeypatch.setattr("egvec.api.inputs.read_file", spin)
    result = egvec("opt", "-", "-t", "generic", "--timeout", 0.1, input=DOT)
    assert result.exit_code == 2 and "<stdin>: reading was given up, as it passed the timeout" in result.stderr


def test_loops_in_a_row_share_one_survey(monkeypatch):
    head, rest = LOOP.split("  %0 = scf.for")
    loop = rest[: rest.index("  return")]
    loops = "".join(f"%r{n + 1} = scf.for" + loop.replace("= %x", f"= %r{n}") for n in range(20))
    file = MlirFile(parse_document("test", head.replace("%x", "%r0") + loops + "return %r20 : vector<1x8xf16> }"))
    surveys, real = [], carry.survey
    monkeypatch.setattr(carry, "survey", lambda *given, **named: surveys.append(1) or real(*given, **named))
    assert (
        len(carry.repack(survey(file.functions[0].read(1)), api.load_target("generic"), is_proved, (), str).notes) == 20
    )
    assert not surveys
