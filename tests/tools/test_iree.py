"""`egvec iree` against iree-compile itself."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import ROOT, egvec

from egvec.errors import ToolError
from egvec.target.load import load_target
from egvec.toolchain import amdgpu
from egvec.toolchain.tools import iree_tool
from egvec.tools.iree import counts, machine_code, select_variant, targets, trial
from egvec.tools.iree.counts import Counts
from egvec.tools.iree.flags import Flags
from egvec.tools.iree.kernels import SPIRV, LeftAlone, capturing, kernel_of
from egvec.tools.iree.program import IreeProgram

KERNELS = ROOT / "bench" / "kernels"
SMALL = KERNELS / "dequantize_s8.mlir"
ROCM = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx1100"]
CUDA = ["--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"]
VULKAN = ["--iree-hal-target-device=vulkan", "--iree-vulkan-target=rdna3"]
CPU = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"]
COPY = """func.func @f(%x: tensor<64xf32>) -> tensor<64xf32> {
  %r = arith.addf %x, %x : tensor<64xf32>
  return %r : tensor<64xf32>
}"""


def stock(program, *flags):
    return subprocess.run([iree_tool("iree-compile"), program, *map(str, flags)], capture_output=True)


@pytest.fixture
def build(tmp_path):
    """Gives the dispatches of the report. The output is out.vmfb."""

    def run(program, *flags, options=(), input=None):
        report, output = tmp_path / "report.json", tmp_path / "out.vmfb"
        done = egvec("iree", program, "-o", output, "--report", report, "-j0", *options, "--", *flags, input=input)
        assert done.exit_code == 0, done.output
        return json.loads(report.read_text())["dispatches"]

    return run


def needs(backend):
    try:
        machine_code.installed(backend)
    except ToolError as missing:
        pytest.skip(str(missing))


def vector_lines(text):
    return len(re.findall(r"(?m)(?:^|::)\s*v_", text))


@pytest.mark.parametrize(
    ("name", "in_loop", "most"), [("matvec_u4", True, 56), ("dequantize_u4", False, 150), ("matvec_s8", False, 100)]
)
def test_dumped_assembly_is_short_and_needs_no_more_registers(build, tmp_path, name, in_loop, most):
    program, dump = KERNELS / f"{name}.mlir", "--iree-hal-dump-executable-intermediates-to"
    stock(program, *ROCM, f"{dump}={tmp_path}/old")
    (dispatch,) = build(program, *ROCM, dump, tmp_path / "new")
    old, new = (next((tmp_path / side).glob("*.rocmasm")).read_text() for side in ("old", "new"))
    assert vector_lines(re.search(r"(?s)(\.LBB0_1):.*s_cbranch\w+ \1\n", new)[0] if in_loop else new) <= most
    registers = [int(re.search(r"\.vgpr_count: +(\d+)", text)[1]) for text in (old, new)]
    assert registers[1] <= registers[0]
    (kernel,) = dispatch["kernels"]
    reported = [(kernel[side]["instructions"], kernel[side]["registers"]) for side in ("before", "after")]
    assert reported == list(zip(map(vector_lines, (old, new)), registers))


def test_cuda_is_counted_by_ptxas(build, tmp_path):
    needs("cuda")
    (dispatch,) = build(KERNELS / "matvec_s8.mlir", *CUDA, f"--iree-hal-dump-executable-binaries-to={tmp_path}")
    (kernel,) = dispatch["kernels"]
    assert kernel["after"]["instructions"] < kernel["before"]["instructions"] / 2
    assert "dp4a" in next(tmp_path.glob("*.ptx")).read_text()


def run_on_lavapipe(module, function, inputs, folder):
    drivers = list(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not drivers:
        pytest.skip("lavapipe is missing: install Debian's mesa-vulkan-drivers")
    command = [Path(sys.executable).with_name("iree-run-module"), "--device=vulkan", f"--module={module}"]
    command += [f"--function={function}", *(f"--input={text}" for text in inputs), f"--output=@{folder}/result.bin"]
    environment = os.environ | dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), str(drivers[0]))
    environment["LP_NATIVE_VECTOR_WIDTH"] = "256"  # Otherwise the host's vectors decide the size of a subgroup.
    subprocess.run(command, check=True, capture_output=True, env=environment | {"MESA_SHADER_CACHE_DISABLE": "true"})
    return (folder / "result.bin").read_bytes()


@pytest.mark.parametrize(
    ("name", "types", "options"),
    [
        ("dequantize_u4", ["256x1024xi4", "256xf16"], []),
        ("dequantize_u4_offset", ["256x1024xi4", "256xf16"], []),
        ("average_u8", ["1024x1024xi8", "1024x1024xi8"], ["--no-measure"]),
    ],
)
def test_vulkan_gives_the_same_bytes_from_other_code(build, tmp_path, name, types, options):
    pytest.importorskip("iree.runtime")
    program, random, inputs = KERNELS / f"{name}.mlir", np.random.default_rng(1), []
    for number, type in enumerate(types):
        *shape, element = type.split("x")
        lanes = np.prod(list(map(int, shape)))
        floats = random.normal(size=lanes).astype(np.float16).tobytes()
        (tmp_path / f"{number}.bin").write_bytes(
            floats if element == "f16" else random.bytes(lanes * int(element[1]) // 8)
        )
        inputs.append(f"{type}=@{tmp_path}/{number}.bin")
    stock(program, *VULKAN, "-o", tmp_path / "stock.vmfb", f"--iree-hal-dump-executable-binaries-to={tmp_path}/old")
    build(program, *VULKAN, f"--iree-hal-dump-executable-binaries-to={tmp_path}/new", options=options)
    old, new = (next((tmp_path / side).glob("*.spv")).read_bytes() for side in ("old", "new"))
    assert old != new
    expected, found = (run_on_lavapipe(tmp_path / m, name, inputs, tmp_path) for m in ("stock.vmfb", "out.vmfb"))
    assert found == expected and len(set(found)) > 100


@pytest.mark.parametrize("flags", [ROCM, VULKAN, CPU])
def test_a_program_with_nothing_to_gain_is_stock_to_the_byte(build, tmp_path, flags):
    (dispatch,) = build("-", *flags, input=COPY)
    assert dispatch["verdict"] != "optimized" and (dispatch["verdict"] == "skipped") == (flags is CPU)
    expected = subprocess.run([iree_tool("iree-compile"), "-", *flags], input=COPY.encode(), capture_output=True)
    assert (tmp_path / "out.vmfb").read_bytes() == expected.stdout


def test_the_cache_gives_the_same_build_without_a_trial(build, tmp_path, monkeypatch):
    first, made = build(SMALL, *ROCM), (tmp_path / "out.vmfb").read_bytes()
    monkeypatch.setattr(select_variant, "run_trials", None)
    assert build(SMALL, *ROCM) == first and (tmp_path / "out.vmfb").read_bytes() == made != stock(SMALL, *ROCM).stdout
    with pytest.raises(TypeError):  # A flag may change the machine code, so it is part of the key.
        build(SMALL, *ROCM, "--iree-rocm-waves-per-eu=2")


@pytest.mark.parametrize("fault", ["worse", "crash"])
def test_stock_stays_if_the_back_end_does_not_bear_the_change_out(build, tmp_path, monkeypatch, fault):
    def count_dumps(*arguments):
        if fault == "crash":
            raise ToolError("it crashed")
        found = machine_code.count_dumps(*arguments)
        least = min(counts.instructions for counts in found.values())
        spilling = {name: replace(c, count=replace(c.count, spills=2)) for name, c in found.items()}
        return found | {name: c for name, c in spilling.items() if c.instructions == least}

    monkeypatch.setattr(trial, "count_dumps", count_dumps)
    (dispatch,) = build(SMALL, *ROCM, "--iree-rocm-waves-per-eu=0", f"--iree-hal-executable-object-search-path={fault}")
    assert ("spills" if fault == "worse" else "it crashed") in dispatch["reason"]
    assert (tmp_path / "out.vmfb").read_bytes() == stock(SMALL, *ROCM).stdout


def test_each_export_of_a_variant_is_judged_alone(build, tmp_path):
    """The first function has much to gain, and the second is a copy."""
    executables = stock(SMALL, *ROCM, "--compile-to=executable-sources").stdout.decode()
    export = re.search(r"(?ms)^      hal\.executable\.export.*?^      \}\n", executables)[0]
    function = re.search(r"(?ms)^        func\.func.*?^        \}\n", executables)[0]
    name = re.search(r"@(\w+)", function)[1]
    plain = re.sub(r"(%\w+) = arith.sitofp.*", r"\1 = arith.constant 2.0 : f16", function.replace(name, "plain"))
    second = export.replace(name, "plain").replace("ordinal(0)", "ordinal(1)")
    dispatch = re.search(r"(?ms)^      stream\.cmd\.dispatch.*?^      \}\n", executables)[0]
    for old, new in ((export, second), (function, plain), (dispatch, dispatch.replace(name, "plain"))):
        executables = executables.replace(old, old + new)
    (report,) = build("-", *ROCM, "--compile-from=executable-sources", input=executables)
    assert report["verdict"] == "optimized" and [kernel["kept"] for kernel in report["kernels"]] == [True, False]


def test_several_devices_a_flag_file_and_bytecode(build, tmp_path):
    (tmp_path / "flags").write_text(f"--iree-hal-target-backends rocm\n'--iree-rocm-target=gfx1100' @{tmp_path}/more")
    (tmp_path / "more").write_text("-iree-hal-target-backends=llvm-cpu")
    stock(SMALL, "--compile-to=input", "--emit-mlir-bytecode", "-o", tmp_path / "in.mlirbc")
    dispatches = build(tmp_path / "in.mlirbc", f"@{tmp_path}/flags", "--output-format", "vm-asm")
    assert sorted(dispatch["verdict"] for dispatch in dispatches) == ["optimized", "skipped"]
    assert b"vm.module" in (tmp_path / "out.vmfb").read_bytes()


def test_phases_and_benchmarks_show_the_optimized_kernel(build, tmp_path):
    def dumping(side):
        folder = tmp_path / side
        return [f"--dump-compilation-phases-to={folder}", f"--iree-hal-dump-executable-files-to={folder}"]

    stock(SMALL, *ROCM, *dumping("old"))
    build(SMALL, *ROCM, *dumping("new"))
    old, new = ({path.name: path.read_bytes() for path in (tmp_path / side).iterdir()} for side in ("old", "new"))
    assert {name.rpartition(".egvec")[2] for name in new.keys() ^ old.keys()} == {".mlir"}
    phases = {int(name.split(".")[1]): old[name] != new[name] for name in old if name.startswith(f"{SMALL.stem}.")}
    assert [number for number in sorted(phases) if phases[number]] == [10, 11, 12]

    (benchmark,) = (tmp_path / "new").glob("*_benchmark.mlir")
    compiled = stock(benchmark)
    assert compiled.returncode == 0 and b"\x7fELF" in compiled.stdout
    assert compiled.stdout != stock(tmp_path / "old" / benchmark.name).stdout


def test_stopping_at_a_phase_and_printing_passes():
    printing = ["--mlir-print-ir-after=iree-convert-to-rocdl", "--mlir-elide-elementsattrs-if-larger=1"]
    done = egvec("iree", SMALL, "-j0", "--", *ROCM, "--compile-to=executable-targets", *printing)
    assert "llvm.amdgcn.perm" in done.stdout and "llvm.amdgcn.perm" in done.stderr
    early = egvec("iree", SMALL, "--", *ROCM, "--compile-to", "flow")
    assert early.stdout_bytes == stock(SMALL, *ROCM, "--compile-to=flow").stdout and "as usual" in early.stderr


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (COPY.replace("addf", "add"), ROCM),
        (COPY, ["--no-such-flag"]),
        (None, ROCM),
        (COPY, [*ROCM, "--mlir-print-ir-after", "cse"]),
        (COPY, [*ROCM, "--emit-mlir-bytecode=x"]),
    ],
)
def test_errors_are_those_of_iree_compile(tmp_path, text, flags):
    program, output = tmp_path / "in.mlir", tmp_path / "out.vmfb"
    if text:
        program.write_text(text)
    output.write_text("earlier")
    done, expected = egvec("iree", program, "-j0", "-o", output, "--", *flags), stock(program, *flags)
    assert (done.exit_code, done.stderr_bytes) == (expected.returncode, expected.stderr) and done.exit_code
    assert output.read_text() == "earlier"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_an_interrupt_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-m", "egvec", "iree", KERNELS / "matmul_f16.mlir", "-o", tmp_path / "out.vmfb"]
    process = psutil.Popen([*command, "--no-cache", "--", *ROCM], env=os.environ | {"TMPDIR": str(tmp_path)})
    while process.poll() is None and len(children := process.children(recursive=True)) < 2:
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert process.wait() in (128 + signal.SIGINT, -signal.SIGINT)  # A shell shows the two alike.
    assert not list(tmp_path.iterdir()) and not psutil.wait_procs(children, timeout=30)[1]


def kernel_for(tmp_path, program, *flags):
    made = stock(program, *flags, "--compile-to=executable-targets", "-o", tmp_path / "t", *capturing(tmp_path / "d"))
    assert made.returncode == 0, made.stderr
    return kernel_of(IreeProgram(tmp_path / "t").variants[0], tmp_path / "d")


def test_the_target_is_held_to_the_kernel(tmp_path):
    flushing = "--iree-rocm-denormal-fp-math-f32=preserve-sign"
    kernel = kernel_for(tmp_path, SMALL, "--iree-hal-target-device=hip", "--iree-rocm-target=mi250x", flushing)
    target = targets.target_of(kernel, "gfx1100", load_target)
    assert (target.model.machine.chip, target.warp_size, target.legal.flushed) == ("gfx90a", 64, ["bf16", "f32"])
    assert target.has("sdot4") and not target.has("sudot4") and not target.has("permlanex16")
    with pytest.raises(LeftAlone, match="is for the nvptx back end"):
        targets.target_of(kernel, "sm_80", load_target)


def test_spirv_keeps_to_the_types_of_its_target(tmp_path):
    (tmp_path / "copy.mlir").write_text(COPY)
    kernel = kernel_for(tmp_path, tmp_path / "copy.mlir", "--iree-hal-target-device=vulkan")
    assert kernel.backend == SPIRV and targets.warp_size(kernel) is None
    assert targets.fitted(load_target("gfx1100"), kernel).legal.elements == ["i1", "i32", "f32"]
    with pytest.raises(LeftAlone, match="no i16"):
        targets.capabilities(kernel, "%c = arith.constant 1 : i16")


def test_flags_are_read_as_llvm_reads_them():
    flags = Flags.parse(["-o", "a", "--compile-to", "hal", "-compile-from=flow", "--other", "value", "@missing"])
    assert (flags.value("o"), flags.value("compile-to"), flags.obstacle()) == ("a", "hal", "")
    assert list(flags.without("o", "compile-.*")) == ["--other", "value", "@missing"]
    assert Flags.parse(["--compile-from=executable-targets"]).obstacle()


def kernel_counts(before, loop, after=""):
    text = f"k:\n{before}.LBB0_1:\n{loop} s_cbranch_scc1 .LBB0_1\n{after}.Lfunc_end0:\n"
    kernel = amdgpu.kernels_in(f"{text}.amdhsa_kernel k\n.amdhsa_next_free_vgpr 8\n")["k"]
    return counts.of_kernel(kernel, load_target("gfx1100"))


def fault(new, stock):
    return new.fault_against(stock, load_target("gfx1100"))


def test_a_kernel_may_be_longer_only_if_it_is_faster():
    add, product = " v_add_u32 v0, v0, v1\n", " v_mul_lo_u32 v0, v0, v1\n"
    assert not fault(kernel_counts("", add * 3), kernel_counts("", product))
    assert fault(kernel_counts("", add * 5), kernel_counts("", product)) == "is slower"
    assert fault(kernel_counts("", product), kernel_counts("", add * 3)) == "is slower"
    assert fault(kernel_counts("", add), kernel_counts("", add)) == "is no faster and no shorter"


def test_loops_are_weighed_and_unrolling_is_allowed_for():
    add, load = " v_add_f32 v0, v0, v1\n", " global_load_b64 v[0:1], v2\n"
    old = kernel_counts(add * 10, (load + add * 4) * 2)
    assert old == Counts(18, 8, 2, 10 + 16 * 10, 16, 16, 8, 10 + 16 * 10, old.count)
    assert not fault(kernel_counts(add * 11, (load + add * 3) * 2), old)
    assert fault(kernel_counts("", (load + add * 5) * 2), old) == "is slower"
    rolled = kernel_counts(add * 10, load + add * 5)
    assert fault(rolled, old) == "is slower" and rolled.unrolling_to_match(old) == 2
