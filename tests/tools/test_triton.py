import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl
from support import ROOT
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton_kernels import KERNELS, TARGETS, compiled
from triton_on_cpu import llir_pair, run, stored_by

from egvec import api
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.setting import Setting
from egvec.tools.triton import compilation, hook


@pytest.fixture(autouse=True)
def fresh_triton(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    monkeypatch.setenv("AMDGCN_USE_BUFFER_OPS", "0")
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)


def output_of(llir, kernel, size):
    a, b = np.random.default_rng(0).integers(0, 256, (2, 2 * kernel.per_program), np.uint8)
    out = np.full(2 * kernel.per_program, 77, np.uint8 if kernel.result == "u8" else np.uint16)
    run(llir, (a, b, out, size), programs=2)
    return out


@pytest.mark.parametrize("chip", TARGETS)
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.function.__name__)
def test_a_whole_kernel_is_shorter_and_writes_the_same_bytes(kernel, chip):
    stock = compiled(kernel, chip).asm["llir"]
    with api.hook_triton() as installed:
        optimized = compiled(kernel, chip).asm["llir"]
    [report] = installed.functions
    assert report.verdict == "proved" and report.measured["after"] < report.measured["before"]
    size = kernel.per_program + 208  # Most threads of the second program are masked off.
    expected = output_of(stock, kernel, size)
    assert len(set(expected[:size])) > 20 and set(expected[size:]) == {77}
    assert np.array_equal(output_of(optimized, kernel, size), expected)


@triton.jit
def row_products(w, x, out, K, ROWS: tl.constexpr, STEP: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    total = tl.zeros((ROWS, STEP), tl.int32)
    for start in range(0, K, STEP):
        column = start + tl.arange(0, STEP)[None, :]
        total += tl.load(w + row[:, None] * K + column).to(tl.int32) * tl.load(x + column + 0 * row[:, None]).to(
            tl.int32
        )
    tl.store(out + row, tl.sum(total, 1))


@pytest.mark.parametrize("chip", TARGETS)
def test_a_sum_across_threads_is_the_same_with_dot_products(chip):
    types, size = ["*i8", "*i8", "*i32", "i32"], 2048
    stock, optimized = llir_pair(row_products, types, {"ROWS": 2, "STEP": 1024}, chip)
    assert re.search("dot4|dp4a", optimized)
    w, x, out = np.frombuffer(stored := stored_by(stock, types, size), np.int8).reshape(3, -1)
    assert np.array_equal(out.view(np.int32)[:4], w[: 4 * size].reshape(4, size).astype(np.int32) @ x[:size])
    assert stored_by(optimized, types, size) == stored


def test_it_chains_to_a_hook_and_leaves_a_cached_kernel_alone():
    seen = []

    def earlier(backend=None, stages=None, *_):
        return ("key", "hash") if backend is None else seen.append("llir" in stages)

    triton.knobs.runtime.add_stages_inspection_hook = earlier
    with api.hook_triton() as installed:
        assert installed()[0].startswith("key")
        first, second = (compiled(KERNELS[2], "gfx1100") for _ in range(2))
    assert seen == [True] and len(installed.functions) == 1 and first.hash == second.hash
    assert triton.knobs.runtime.add_stages_inspection_hook is earlier


def test_a_failure_leaves_the_stock_kernel(monkeypatch, capsys):
    stock = compiled(KERNELS[2], "sm_80").asm["llir"]
    monkeypatch.setattr(compilation, "LlvmFile", lambda *_: 1 / 0)
    with api.hook_triton():
        assert compiled(KERNELS[2], "sm_80").asm["llir"] == stock
    assert "warning: merge_nibbles on sm_80 stays as it is: division by zero" in capsys.readouterr().err


@triton.jit
def dot_bytes(a, b, out, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at = row[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(out + row, tl.sum(tl.load(a + at).to(tl.int32) * tl.load(b + at).to(tl.int32), 1))


@triton.jit
def matmul(a, b, out, steps, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for step in range(steps):
        weights = tl.load(b + at + step * BLOCK * BLOCK) & 15
        total += tl.dot(tl.load(a + at + step * BLOCK * BLOCK), weights.to(tl.float16))
    tl.store(out + at, total)


@triton.jit
def add_words(a, b, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    words: tl.constexpr = tl.pointer_type(tl.int32)
    tl.store(out.to(words) + i, tl.load(a.to(words) + i) + tl.load(b.to(words) + i))


def for_cdna(function, types, block, chip):
    signature = dict(zip(function.arg_names, [*types.split(), "constexpr"]))
    aligned = {(number,): [["tt.divisibility", 16]] for number in range(3)}
    return triton.compile(ASTSource(function, signature, {"BLOCK": block}, aligned), target=GPUTarget("hip", chip, 64))


@pytest.mark.parametrize("model", ["gfx1100", "sm_80"])
def test_the_chip_decides_what_is_legal_and_not_the_model(model):
    with api.hook_triton(model) as installed:
        kernel = for_cdna(dot_bytes, "*u8 *i8 *i32", 256, "gfx90a")
    [report] = installed.functions
    assert 0 < report.measured["after"] <= report.measured["before"] and "_store_" in kernel.asm["amdgcn"]
    assert not re.search("sudot|nvvm", kernel.asm["llir"])


@pytest.mark.parametrize("model", ["gfx1100", "sm_80"])
def test_a_form_that_the_back_end_cannot_compile_is_never_kept(model, monkeypatch, capsys):
    """With the first, LLVM prints an error and goes on. With the second it aborts."""
    stock = for_cdna(dot_bytes, "*u8 *i8 *i32", 256, "gfx90a").asm["llir"]
    monkeypatch.setattr(compilation, "on_chip", lambda target, _: target)
    monkeypatch.setattr(Setting, "restrict", lambda _, target: target)
    monkeypatch.setattr(LlvmFile, "check_target", lambda *_: None)
    with api.hook_triton(model):
        assert for_cdna(dot_bytes, "*u8 *i8 *i32", 256, "gfx90a").asm["llir"] == stock
    assert "was left out: Triton's back end" in capsys.readouterr().err


def test_a_search_that_was_cut_short_is_not_cached():
    for timeout, verdict in ((0.001, "unfinished"), (60, "proved"), (60, None)):
        with api.hook_triton(resources=api.Resources(timeout=timeout, cache=False)) as installed:
            compiled(KERNELS[2], "gfx1100")
        assert [each.verdict for each in installed.functions] == [verdict] * bool(verdict)


def test_a_kernel_with_intrinsics_that_are_newer_than_egvecs_llvm(capsys):
    with api.hook_triton() as installed:
        kernel = for_cdna(matmul, "*fp16 *u8 *fp32 i32", 32, "gfx950")
    assert "load.async.lds" in kernel.asm["llir"] and "warning" not in capsys.readouterr().err
    assert installed.functions[0].measured


@pytest.mark.parametrize("chip", TARGETS)
def test_an_unchanged_kernel_is_reported_whole(chip):
    with api.hook_triton() as installed:
        compiled(KERNELS[2], chip)
        compiled(KERNELS[2]._replace(function=add_words), chip)
    changed, unchanged = installed.functions
    assert unchanged.verdict == "unchanged" and changed.verdict == "proved"
    assert unchanged.measured["after"] == unchanged.measured["before"] > unchanged.before.instructions


def test_another_triton_is_left_alone(monkeypatch, capsys):
    monkeypatch.setattr(triton, "__version__", "4.0.0")
    with api.hook_triton():
        assert triton.knobs.runtime.add_stages_inspection_hook is None
    assert "this is Triton 4.0.0" in capsys.readouterr().err


def test_the_users_process_loads_no_compiler_of_egvecs():
    script = (
        "import sys, egvec.tools.triton.hook; print([each for each in ('iree', 'z3', 'egglog') if each in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


SCRIPT = """
import multiprocessing, sys
from triton_kernels import KERNELS, compiled

def work(number):
    compiled(KERNELS[number], "sm_80")

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.map(work, [3])
    print(sys.argv[1:], getattr(sys, "customized", False))
    sys.exit(7)
"""


def run_egvec(*arguments, path=(), **environment):
    environment |= {"PYTHONPATH": os.pathsep.join(map(str, [*path, ROOT / "bench"]))}
    command = [sys.executable, "-m", "egvec", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | environment)


def test_a_module_keeps_its_arguments_and_status_and_its_processes_are_reached(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "work.py").write_text(SCRIPT)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.customized = True")
    done = run_egvec("triton", "-m", "work", "--help", "-t", path=[tmp_path])
    assert (done.returncode, done.stdout) == (7, "['--help', '-t'] True\n")
    assert re.match(r"egvec: bytes_to_half on sm_80 \(.*triton_kernels.py:\d+\): .* proved;.* registers", done.stderr)
    again = run_egvec("triton", "work.py")
    assert again.stderr.splitlines()[0] == done.stderr.splitlines()[0] + " (cached)"
    assert run_egvec("summary", "work.py").stdout.startswith("1 of 1 kernel changed")


def test_which_kernels_and_for_how_long(capsys):
    with api.hook_triton(only="*_nibbles", budget=1e-9, resources=api.Resources(cache=False)) as installed:
        for kernel, chip in ((KERNELS[0], "sm_80"), (KERNELS[2], "sm_80"), (KERNELS[2], "gfx1100")):
            compiled(kernel, chip)
    outcomes = [line.rpartition(": ")[2] for line in capsys.readouterr().err.splitlines()]
    assert outcomes[::2] == ["skipped, as it was not selected", "skipped, as the budget of time was spent"]
    assert [each.verdict for each in installed.functions] == ["unfinished"]


@pytest.mark.parametrize("version", [f"3.{minor}" for minor in range(hook.OLDEST[1], hook.NEWEST[1])])
def test_each_older_version(version, tmp_path):
    if not (folder := Path(sys.prefix, "tritons", version)).is_dir():
        pytest.skip("`make tritons` installs it")
    linker = shutil.which("ld.lld-22") or ""  # Before 3.5, Triton has none of its own for AMD.
    chips = ["sm_80", "gfx1100"][: 1 + bool(linker or version >= "3.5")]
    (script := tmp_path / "work.py").write_text(
        "import triton\nfrom triton_kernels import KERNELS, compiled\n"
        f"print(triton.__version__, *('egvec' in compiled(KERNELS[1], chip).asm['llir'] for chip in {chips}))"
    )
    done = run_egvec("triton", script, path=[folder], TRITON_HIP_LLD_PATH=linker)
    assert done.stdout.startswith(version) and done.stdout.split()[1:] == ["True"] * len(chips), done.stderr
    assert "warning" not in done.stderr
