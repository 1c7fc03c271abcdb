"""Counting through the real compilers. A test skips, and says why, where its tools are missing."""

from __future__ import annotations

import re

import numpy as np
import pytest
import rates
from gpu_cases import ptx
from small_functions import binary, function, need

from egvec.errors import ToolError
from egvec.frontend.llvm.spelling import for_llvm_22
from egvec.toolchain import (
    Backend,
    Measurement,
    Subject,
    amdgpu,
    backends,
    llvm,
    measure,
    sass,
    tools,
    versions,
)
from egvec.toolchain.functions import functions_in
from egvec.toolchain.listing import loop_depths
from egvec.toolchain.radv.lanes import narrowed

Target = tuple[Backend, str]

AMD: Target = ("amdgpu", "gfx1100")
NVIDIA: Target = ("nvptx", "sm_80")
RADV: Target = ("radv", "gfx1100")
everywhere = pytest.mark.parametrize("target", [AMD, NVIDIA, RADV], ids=lambda target: target[0])
with_llvm = pytest.mark.parametrize("target", [AMD, NVIDIA], ids=lambda target: target[0])


def outcomes(target: Target, *functions: Subject) -> list[Measurement | ToolError]:
    need(target[0])
    return measure(functions, *target)


def measured(target: Target, *functions: Subject) -> list[Measurement]:
    found = outcomes(target, *functions)
    assert not [outcome for outcome in found if isinstance(outcome, ToolError)]
    return [outcome for outcome in found if isinstance(outcome, Measurement)]


def counts(target: Target, *functions: Subject) -> list[int]:
    return [measurement.instructions for measurement in measured(target, *functions)]


@pytest.mark.parametrize("target", [AMD, ("amdgpu", "gfx942"), NVIDIA, ("nvptx", "sm_90"), RADV], ids=str)
def test_one_instruction_a_lane(target: Target) -> None:
    one, eight = measured(target, binary("arith.xori", "i32"), binary("arith.xori", "vector<2x4xi32>"))
    assert (one.instructions, eight.instructions) == (1, 8)
    assert sum(eight.opcodes.values()) == 8
    assert all(re.search("xor|LOP3", opcode) for opcode in eight.opcodes)
    assert 0 < one.registers < eight.registers


@everywhere
def test_values_cross_the_edge_for_free(target: Target) -> None:
    types = ["i32", "f64", "vector<f32>", "vector<2x8xi8>", "vector<6xbf16>", "vector<4xf8E4M3FN>", "vector<8xi4>"]
    assert counts(target, *(function(type, type) for type in types)) == [0] * len(types)


@everywhere
def test_words_inside_a_byte_vector_cost_only_their_own_work(target: Target) -> None:
    masked = function(
        "vector<16xi8> i32",
        "vector<4xi8>",
        "vector.shuffle %a, %a [4, 5, 6, 7] : vector<16xi8>, vector<16xi8>",
        "vector.bitcast %0 : vector<4xi8> to vector<1xi32>",
        "vector.broadcast %b : i32 to vector<1xi32>",
        "arith.andi %1, %2 : vector<1xi32>",
        "vector.bitcast %3 : vector<1xi32> to vector<4xi8>",
    )
    assert counts(target, masked) == [1]


@everywhere
def test_a_reduction_keeps_its_accumulator(target: Target) -> None:
    total = function("vector<9xf32> f32", "f32", "vector.reduction <add>, %a, %b : vector<9xf32> into f32")
    assert counts(target, total) == [9]


@everywhere
def test_a_contraction_of_narrow_operands_is_a_widened_one(target: Target) -> None:
    maps = "affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>"
    contract = f'vector.contract {{indexing_maps = [{maps}], iterator_types = ["reduction"]}}'
    arguments = "vector<4xi8> vector<4xi8> i32"
    narrow = function(arguments, "i32", f"{contract} %a, %b, %c : vector<4xi8>, vector<4xi8> into i32")
    wide = function(
        arguments,
        "i32",
        *(f"arith.extsi %{name} : vector<4xi8> to vector<4xi32>" for name in "ab"),
        f"{contract} %0, %1, %c : vector<4xi32>, vector<4xi32> into i32",
    )
    first, second = counts(target, narrow, wide)
    assert first == second > 0


@everywhere
def test_lanes_of_a_warp_and_math(target: Target) -> None:
    total = function("f32", "f32", "gpu.subgroup_reduce add %a : (f32) -> f32")
    floor = function("f32", "f32", "math.floor %a : f32")
    reduction, rounding = counts(target, total, floor)
    assert reduction >= 5
    assert rounding == 1


@everywhere
def test_a_refused_function_spoils_no_other(target: Target, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(backends, "BATCH", 3)
    good = [binary("arith.xori", f"vector<{lanes}xi32>") for lanes in (2, 3, 4)]
    first, bad, *rest = outcomes(target, good[0], binary("arith.addf", "i32"), good[1], good[2], good[0])
    assert isinstance(bad, ToolError)
    assert "arith.addf" in str(bad)
    assert [getattr(outcome, "instructions", None) for outcome in (first, *rest)] == [2, 3, 4, 2]


def test_an_intrinsic_counts_on_its_chip_and_crashes_llc_on_another() -> None:
    call = 'llvm.call_intrinsic "llvm.amdgcn.perm"(%a, %b, %c) : (i32, i32, i32) -> i32'
    permute = function("i32 i32 i32", "i32", call)
    assert measured(AMD, permute)[0].opcodes == {"v_perm_b32": 1}
    crashed, survivor = outcomes(NVIDIA, permute, binary("arith.xori", "i32"))
    assert "llvm.amdgcn.perm" in str(crashed)
    assert isinstance(survivor, Measurement)


def test_an_unknown_intrinsic_costs_only_its_function() -> None:
    """MLIR's translation to LLVM IR crashes on it."""
    unknown = function("i32", "i32", 'llvm.call_intrinsic "llvm.unheard.of"(%a) : (i32) -> i32')
    crashed, survivor = outcomes(AMD, unknown, binary("arith.subi", "i32"))
    assert "llvm.unheard.of" in str(crashed)
    assert survivor.instructions == 1


def test_a_compilation_that_takes_too_long_is_stopped(monkeypatch: pytest.MonkeyPatch) -> None:
    counts(AMD, binary("arith.xori", "i32"))
    monkeypatch.setattr(tools, "TIMEOUT_SECONDS", 0.001)
    assert "timeout" in str(outcomes(AMD, binary("arith.divsi", "vector<64xi64>"))[0])


def test_an_equal_function_is_compiled_once(monkeypatch: pytest.MonkeyPatch) -> None:
    before = measured(AMD, binary("arith.ori", "i32"))
    monkeypatch.setattr(llvm, "assembly", None)
    assert measured(AMD, binary("arith.ori", "i32")) == before


def cast(op: str, source: str, result: str) -> Subject:
    return function(source, result, f"arith.{op} %a : {source} to {result}")


SCALED = "vector<4xf4E2M1FN>, vector<4xf8E8M0FNU> to vector<4xf32>"
FENCE = 'llvm.call_intrinsic "llvm.arithmetic.fence"(%0) : (f32) -> f32'
# What IREE's own passes would lower otherwise, with the counts of MLIR 22 and LLVM 22 on gfx1100 and sm_80.
STOCK = {
    "maximumf": (binary("arith.maximumf", "vector<2xf16>"), (6, 8)),
    "minnumf": (binary("arith.minnumf", "f32"), (3, 3)),
    "bf16": (cast("truncf", "vector<2x2xf32>", "vector<2x2xbf16>"), (22, 2)),
    "e8m0": (cast("extf", "vector<4xf8E8M0FNU>", "vector<4xf32>"), (18, 16)),
    "to e2m1": (cast("truncf", "f32", "f4E2M1FN"), (30, 26)),
    "scaled": (
        function("vector<4xf4E2M1FN> vector<4xf8E8M0FNU>", "vector<4xf32>", f"arith.scaling_extf %a, %b : {SCALED}"),
        (85, 96),
    ),
    "absi": (function("i32", "i32", "math.absi %a : i32"), (2, 1)),
    "fma": (function("f16 f16 f16", "f16", "math.fma %a, %b, %c : f16"), (2, 2)),
    "reduction": (function("f32", "f32", "gpu.subgroup_reduce add %a : (f32) -> f32"), (6, 10)),
    "fence": (
        function("f32 f32", "f32", "arith.addf %a, %b : f32", FENCE, "arith.subf %1, %b fastmath<fast> : f32"),
        (2, 2),
    ),
}


@with_llvm
def test_the_lowering_is_the_stock_one(target: Target) -> None:
    found = counts(target, *(each for each, _ in STOCK.values()))
    assert dict(zip(STOCK, found)) == {name: stock[target == NVIDIA] for name, (_, stock) in STOCK.items()}


def test_a_uniform_scale_is_seen_on_gfx950() -> None:
    scaling = "arith.scaling_truncf %a, %0 : vector<8xf32>, vector<8xf32> to vector<8xf4E2M1FN>"
    scaled = function("vector<8xf32> f32", "vector<8xf4E2M1FN>", "vector.broadcast %b : f32 to vector<8xf32>", scaling)
    assert measured(("amdgpu", "gfx950"), scaled)[0].opcodes["v_cvt_scalef32_pk_fp4_f32"] == 4


def test_a_narrow_scale_costs_what_it_does_through_the_stock_tools() -> None:
    scaling = "arith.scaling_extf %a, {} : vector<8xf4E2M1FN>, vector<8xf8E8M0FNU> to vector<8xf32>"
    broadcast = "vector.broadcast %b : f8E8M0FNU to vector<8xf8E8M0FNU>"
    uniform = function("vector<8xf4E2M1FN> f8E8M0FNU", "vector<8xf32>", broadcast, scaling.format("%0"))
    varying = function("vector<8xf4E2M1FN> vector<8xf8E8M0FNU>", "vector<8xf32>", scaling.format("%b"))
    assert counts(("amdgpu", "gfx950"), uniform, varying) == [7, 43]


def test_the_stock_count_of_a_byte_truncation_is_within_the_uncertainty() -> None:
    narrow = "arith.trunci %0 : vector<8xi8> to vector<8xi4>"
    summed = function("vector<8xi8> vector<8xi8>", "vector<8xi4>", "arith.addi %a, %b : vector<8xi8>", narrow)
    functions = summed, cast("trunci", "vector<32xi8>", "vector<32xi4>"), binary("arith.addi", "vector<8xi8>")
    *inexact, exact = measured(AMD, *functions)
    for found, stock in zip(inexact, (33, 93)):
        assert abs(found.instructions - stock) <= found.uncertainty < found.instructions / 2
    assert exact.uncertainty == 0


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("fadd bfloat %3, 3.007810e-01", "fadd bfloat %3, 0xR3E9A"),
        ("fadd half %x.1, +nan(0x1)", "fadd half %x.1, 0xH7E01"),
        ("call half @f(float -inf, half f0x3C01)", "call half @f(float 0xFFF0000000000000, half 0xH3C01)"),
        ("<float 3.000000e-01, float +snan(0x1)>", "<float 0x3FD3333340000000, float 0x7FF0000020000000>"),
        ("splat (double -qnan)", "splat (double 0xFFF8000000000000)"),
    ],
)
def test_float_constants_are_respelled(new: str, old: str) -> None:
    assert for_llvm_22(new) == old


def whole(text: str) -> Subject:
    return functions_in("test", text)[-1][1]


def loop(before: str, inside: str) -> Subject:
    return whole(f"""func.func @f(%m: memref<?xi32>, %x: i32, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %y = {before}
      scf.for %i = %c0 to %n step %c1 {{
        %v = memref.load %m[%i] : memref<?xi32>
        %w = arith.xori %v, %y : i32
        %z = {inside}
        memref.store %z, %m[%i] : memref<?xi32>
      }}
      return
    }}""")


@with_llvm
def test_work_is_counted_at_its_depth(target: Target) -> None:
    plain, longer_before, longer_inside = measured(
        target,
        loop("math.ctpop %x : i32", "arith.ori %w, %w : i32"),
        loop("math.ctpop %x : i32\n%square = arith.muli %y, %y : i32", "arith.xori %v, %square : i32"),
        loop("math.ctpop %x : i32", "math.ctpop %w : i32"),
    )
    outside, inside = plain.by_depth
    assert longer_before.by_depth[0] > outside and longer_before.by_depth[1] == inside
    assert longer_inside.by_depth == (outside, inside + 1)
    assert plain.by_depth[::-1] < longer_before.by_depth[::-1] < longer_inside.by_depth[::-1]


KERNEL = """
!shared = memref<64xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" constant @table : memref<4xf32> = dense<[0.1, 0.2, 0.3, 0.4]>
  func.func @root(%x: f32) -> f32 {
    %y = math.floor %x : f32
    return %y : f32
  }
  gpu.func @k(%in: memref<?x4xf32>, %scale: f32, %out: memref<?xf32>) workgroup(%shared: !shared) kernel {
    %thread = gpu.thread_id x
    %global = gpu.global_id x
    %size = gpu.block_dim x
    %rows = vector.transfer_read %in[%global, %size], %scale : memref<?x4xf32>, vector<2x4xf32>
    %sum = vector.multi_reduction <add>, %rows, %scale [0, 1] : vector<2x4xf32> to f32
    %stack = memref.alloca() : memref<4xf32>
    memref.store %sum, %stack[%thread] : memref<4xf32>
    %kept = memref.load %stack[%size] : memref<4xf32>
    memref.store %kept, %shared[%thread] : !shared
    gpu.barrier
    %first = memref.load %shared[%size] : !shared
    %table = memref.get_global @table : memref<4xf32>
    %factor = memref.load %table[%thread] : memref<4xf32>
    %product = arith.mulf %first, %factor : f32
    %result = func.call @root(%product) : (f32) -> f32
    memref.store %result, %out[%global] : memref<?xf32>
    gpu.return
  }
}"""


@with_llvm
def test_a_kernel_with_memory_and_a_callee(target: Target) -> None:
    [kernel] = measured(target, whole(KERNEL))
    assert sum(count for opcode, count in kernel.opcodes.items() if re.search("floor|FRND", opcode)) == 1
    assert any(re.match("ds_|LDS", opcode) for opcode in kernel.opcodes)


def test_the_subgroup_size_is_the_functions() -> None:
    total = function("i32", "i32", "gpu.subgroup_reduce add %a : (i32) -> i32").text
    narrow, wide = counts(AMD, *(whole(total.replace("{", f"attributes {{subgroup_size = {n}}} {{")) for n in (32, 64)))
    assert narrow < wide


def test_the_denormal_mode_is_the_functions() -> None:
    plain = function("f32", "f32", "math.exp2 %a : f32").text
    mode = 'attributes {iree_codegen.denormal_fp_math_f32 = #iree_codegen.denormal_fp_math<"preserve-sign">} {'
    exact, flushing = counts(AMD, whole(plain), whole(plain.replace("{", mode)))
    assert flushing < exact


@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
def test_decoding_agrees_with_nvdisasm(chip: str) -> None:
    need("nvptx")
    with tools.tool_runner() as runner:
        cubin = sass.assemble(ptx(binary("arith.divf", "vector<2xf32>"), chip), chip, runner)
        printed = sass.kernels_in(sass.disassembly(cubin.read_bytes()))["kernel"]
        assert sass.decode(cubin.read_bytes(), chip)["kernel"] == printed
    assert any(each.target is not None for each in printed)


@pytest.mark.parametrize("chip", ["sm_80", "sm_86", "sm_90"])
def test_modifiers_that_change_a_rate_are_decoded(chip):
    need("nvptx")
    names = ("high product", "wide product", "f16 to f32", "f16 fma", "f16 add")
    kernel = rates.kernel("kernel", [rates.PROBES[name] for name in names])
    with tools.tool_runner() as runner:
        cubin = sass.assemble(f".version 8.8\n.target {chip}\n.address_size 64\n{kernel}", chip, runner)
        code = sass.decode(cubin.read_bytes(), chip)
        assert code == sass.kernels_in(sass.disassembly(cubin.read_bytes()))
    assert {each.opcode for each in code["kernel"]} >= {"IMAD.HI", "IMAD.WIDE", "HADD2.F32"}


MATRIX_PRODUCTS = """.visible .entry kernel(.param .u64 pointer) {
  .shared .align 16 .b8 tile[512];
  .reg .b64 at;
  .reg .b32 r<4>;
  ld.param.u64 at, [pointer];
  cp.async.ca.shared.global [tile], [at], 16;
  cp.async.commit_group;
  cp.async.wait_group 0;
  ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r0, r1, r2, r3}, [tile];
  mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r0, r1}, {r0, r1}, {r2}, {r3, r3};
  mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {r0, r1}, {r0}, {r1}, {r2, r3};
  st.global.v2.b32 [at], {r0, r1};
}
"""


@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
def test_matrix_products_are_decoded(chip):
    need("nvptx")
    with tools.tool_runner() as runner:
        cubin = sass.assemble(f".version 8.8\n.target {chip}\n.address_size 64\n{MATRIX_PRODUCTS}", chip, runner)
        code = sass.decode(cubin.read_bytes(), chip)
        assert code == sass.kernels_in(sass.disassembly(cubin.read_bytes()))
    assert {each.opcode for each in code["kernel"]} >= {"HMMA", "IMMA", "LDSM", "LDGSTS"}


def test_hoisted_constants_are_free() -> None:
    constants = ("arith.constant 1234.5 : f32", "arith.constant 6789.25 : f32")
    assert counts(AMD, function("f32", "f32", *constants, "math.fma %a, %0, %1 : f32")) == [1]


def test_any_name_will_do() -> None:
    plain = binary("arith.xori", "i32")
    name = 'a "b"; $(c)'
    text = plain.text.replace("@f", 'public @"' + name.replace('"', r"\"") + '"')
    assert counts(AMD, Subject(text, name, plain.arguments, plain.results)) == [1]


def test_radv_takes_the_spirv_dialect_and_emulates_nibbles_where_it_can() -> None:
    nibbles = "vector.bitcast %a : vector<4xi8> to vector<8xi4>"
    unpack = function("vector<4xi8>", "vector<8xi32>", nibbles, "arith.extui %0 : vector<8xi4> to vector<8xi32>")
    direct, emulated = counts(RADV, binary("spirv.BitwiseXor", "vector<4xi32>"), unpack)
    assert direct == 4
    assert emulated >= 8
    [refused] = outcomes(RADV, binary("arith.addi", "vector<8xi4>"))
    assert "SPIR-V lacks i4" in str(refused)


def test_radv_packs_every_nibble() -> None:
    pack = function("vector<8xi8>", "vector<8xi4>", "arith.trunci %a : vector<8xi8> to vector<8xi4>")
    assert counts(RADV, pack)[0] >= 8


def test_cutting_wide_vectors_keeps_their_lanes_in_place() -> None:
    need("radv")
    values = np.arange(12).reshape(3, 4)
    module = f"""func.func @f(%x: i32) -> i32 {{
      %0 = arith.constant dense<{values.tolist()}> : vector<3x4xi32>
      %1 = vector.transpose %0, [1, 0] : vector<3x4xi32> to vector<4x3xi32>
      %2 = vector.shape_cast %1 : vector<4x3xi32> to vector<12xi32>
      %3, %4 = vector.deinterleave %2 : vector<12xi32> -> vector<6xi32>
      %5 = vector.shuffle %3, %4 [11, 0, 3, 7, 7, 2] : vector<6xi32>, vector<6xi32>
      %6 = arith.muli %5, %4 : vector<6xi32>
      %7 = vector.extract %6[5] : i32 from vector<6xi32>
      return %7 : i32
    }}"""
    cut = narrowed(tools.run("mlir-opt", "--mlir-print-op-generic", text=module))
    assert set(re.findall(r"vector<(\w+)xi32>", cut)) == {"2", "4"}
    row = values.T.ravel()
    assert f"arith.constant {row[::2][2] * row[1::2][5]} : i32" in tools.run("mlir-opt", "--canonicalize", text=cut)


def test_a_dual_issue_pair_is_two_and_scalar_work_is_none() -> None:
    lines = ["\tv_dual_mov_b32 v0, v1 :: v_dual_add_f32 v2, v3, v4", "\ts_add_i32 s0, s0, 1", "\t; v_or_b32"]
    lines.append("\tv_or_b32_e32 v0, v1, v2 ; 38000501")
    vector = [each.opcode for each in amdgpu.read("\n".join(lines)) if each.unit == "vector"]
    assert vector == ["v_dual_mov_b32", "v_dual_add_f32", "v_or_b32"]


def test_a_rotated_loop_is_one_loop() -> None:
    listing = """
      s_branch .LBB0_3\n.LBB0_1:
      v_nop\n.LBB0_2:
      s_cbranch_scc1 .LBB0_4\n.LBB0_3:
      s_cbranch_execz .LBB0_2
      s_branch .LBB0_1\n.LBB0_4:
      s_endpgm"""
    assert loop_depths(amdgpu.read(listing)) == [0, 1, 1, 1, 1, 0]


@everywhere
def test_versions_and_unknown_chips(target: Target) -> None:
    need(target[0])
    assert re.match(r"llvmlite \d+\.\d+|mlir-opt at /", versions(target[0]))
    with pytest.raises(ToolError, match="is not a chip"):
        measure([], target[0], "gfx1100},cse")
