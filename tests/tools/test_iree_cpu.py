"""`egvec iree` for the llvm-cpu target. The results are run where this CPU can run them."""

import json

import pytest
from iree_cpu import call_of, flags_for, output_of, tool
from support import ROOT, egvec

from egvec.target.cpus import this_cpu

KERNELS = ROOT / "bench" / "kernels"
SQUARES = """func.func @f(%x: tensor<128x384xf32>) -> tensor<128xf32> {
  %zero = arith.constant dense<0.0> : tensor<128xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<128x384xf32>) outs(%zero : tensor<128xf32>) {
  ^bb0(%a: f32, %sum: f32):
    %mean = arith.constant 0.3 : f32
    %d = arith.subf %a, %mean : f32
    %p = arith.mulf %d, %d : f32
    %s = arith.addf %p, %sum : f32
    linalg.yield %s : f32
  } -> tensor<128xf32>
  return %r : tensor<128xf32>
}"""


def built(program, folder, flags):
    report = folder / "report.json"
    done = egvec("iree", program, "-o", folder / "egvec.vmfb", "--report", report, "-j0", "--", *flags)
    assert done.exit_code == 0, done.output
    [dispatch] = json.loads(report.read_text())["dispatches"]
    return dispatch


def assert_runs_as_stock(program, folder, flags):
    pytest.importorskip("iree.runtime")
    tool("iree-compile", program, "-o", folder / "stock.vmfb", *flags)
    call = call_of(program, folder)
    assert output_of(folder / "egvec.vmfb", call) == output_of(folder / "stock.vmfb", call)


def needs(feature):
    if feature not in this_cpu()[1].features:
        pytest.skip(f"this CPU has no {feature}")


def test_a_product_of_bytes_gains_and_gives_the_same_output(tmp_path):
    needs("avx2")
    program, flags = KERNELS / "matvec_s8.mlir", flags_for("x86-64-v3")
    [kernel] = built(program, tmp_path, flags)["kernels"]
    assert kernel["kept"] and kernel["after"]["cycles"] < kernel["before"]["cycles"] / 2
    assert_runs_as_stock(program, tmp_path, flags)


def test_no_product_of_floats_is_newly_fused_into_a_sum(tmp_path):
    needs("avx512vbmi")
    (program := tmp_path / "squares.mlir").write_text(SQUARES)
    built(program, tmp_path, flags_for("host"))
    assert_runs_as_stock(program, tmp_path, flags_for("host"))


def test_aarch64_gets_its_dot_products(tmp_path):
    flags = [*flags_for("neoverse-v2"), "--iree-llvmcpu-target-triple=aarch64-unknown-linux-gnu"]
    dispatch = built(KERNELS / "matvec_s8.mlir", tmp_path, [*flags, f"--iree-hal-dump-executable-files-to={tmp_path}"])
    assert dispatch["verdict"] == "optimized" and "sdot" in next(tmp_path.glob("*.s")).read_text()


@pytest.mark.parametrize(
    ("cpu", "more", "reason"),
    [("x86-64", [], "neither AVX2 nor NEON"), ("znver4", ["--iree-llvmcpu-loop-unrolling"], "cannot be compared")],
)
def test_what_cannot_be_judged_is_compiled_as_usual(tmp_path, cpu, more, reason):
    flags = [*flags_for(cpu), "--iree-llvmcpu-target-triple=x86_64-unknown-linux-gnu", *more]
    dispatch = built(KERNELS / "dequantize_u4.mlir", tmp_path, flags)
    assert dispatch["verdict"] == "skipped" and reason in dispatch["reason"]
