"""`egvec cc` and `egvec summary`, run as a build runs them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import CASE_FILES, ROOT

from egvec.errors import ToolError
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.llvm.parsing import read_module
from egvec.frontend.llvm.spelling import for_older_llvm
from egvec.toolchain import sass, tools
from egvec.toolchain.clang import required_clang
from egvec.tools.cc.commands import may_compile_for_a_chip
from egvec.tools.gains.names import demangled
from egvec.tools.gains.records import Gain
from egvec.tools.settings import Control

KERNELS = CASE_FILES / "cc" / "kernels.cu"
EGVEC = [sys.executable, "-m", "egvec"]
BARE = ["-nogpulib", "-nogpuinc", "--cuda-device-only", "-O3"]


def found(find):
    try:
        return find()
    except ToolError as missing:
        pytest.skip(str(missing))


@pytest.fixture
def nvcc():
    return [str(Path(found(lambda: tools.find("ptxas"))).with_name("nvcc")), "-arch=sm_80"]


@pytest.fixture
def hip():
    return [found(required_clang), "-x", "hip", "--offload-arch=gfx1100", *BARE]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(KERNELS, "kernels.cu")


def run(*command, **environment):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | environment, check=False
    )


def cc(*command, **environment):
    return run(*EGVEC, "cc", *command, **environment)


def without_ids(code):
    """clang makes them of its whole command line, to which egvec has added `-###`."""
    return re.sub(rb"cuid_\w+", b"", code)


def changed(done):
    assert done.returncode == 0 and "egvec: warning" not in done.stderr, done.stderr
    return re.findall(r"(?m)^egvec: (\S+) on \w+ .* proved;", done.stderr)


def test_clang_for_two_chips_and_again_from_the_cache(hip):
    command = [*hip, "--offload-arch=gfx942", "-S", "kernels.cu"]
    first = cc(*command)
    texts = {path: path.read_text() for path in Path().glob("*.s")}
    assert changed(first) == ["demo::dot<4>", "demo::dot<8>"] * 2 and len(texts) == 2
    assert all("v_dot4" in text and ".loc" not in text for text in texts.values())
    assert re.search(r"demo::dot<8> on gfx942 \(kernels.cu:14\): .* \d+ -> \d+ registers\n", first.stderr)
    again = run(sys.executable, "-X", "importtime", *EGVEC[1:], "cc", *command)
    assert "numpy" not in again.stderr and re.sub("import time.*\n", "", again.stderr) == first.stderr
    assert texts == {path: path.read_text() for path in texts}


def test_nvcc_for_two_chips_with_dependencies_and_a_response_file(nvcc):
    Path("my options.rsp").write_text('-gencode arch=compute_80,code=sm_86 -MMD -MP -MF "deps of k.d" -DWARN')
    command = [*nvcc, "--options-file", "my options.rsp", "-c", "kernels.cu", "-o", "k.o"]
    stock, dependencies = run(*command), Path("deps of k.d").read_text()
    Path("deps of k.d").unlink()
    done, first = cc(*command), Path("k.o").read_bytes()
    assert done.stderr.startswith(stock.stderr) and "as it should" in stock.stderr
    assert (
        set(re.findall(r"dot<8> on (\w+)", done.stderr)) == {"sm_80", "sm_86"} and "egvec: warning" not in done.stderr
    )
    assert Path("deps of k.d").read_text() == dependencies
    assert cc(*command).stderr == done.stderr and Path("k.o").read_bytes() == first
    assert sorted(os.listdir()) == ["deps of k.d", "k.o", "kernels.cu", "my options.rsp"]


def test_nvcc_with_threads_two_sources_and_debug_info(nvcc):
    Path("other.cu").write_text('#include "other.h"')
    Path("other.h").write_text("__global__ void other() {}")
    Path("out").mkdir()
    command = [*nvcc, "--threads=2", "-g", "-Xptxas", "-v", "-MMD", "-odir", "out", "-c", "kernels.cu", "other.cu"]
    run(*command)
    rules = {path: path.read_text() for path in Path().glob("**/*.d")}
    done, first = cc(*command), Path("out/kernels.o").read_bytes()
    assert changed(done) and "#$" not in done.stderr and "Used" in done.stderr
    assert len(rules) == 2 and rules == {path: path.read_text() for path in rules}
    assert cc(*command).returncode == 0 and Path("out/kernels.o").read_bytes() == first
    assert [run(*EGVEC, "summary", f"out/{name}.o").stdout[:6] for name in ("kernels", "other")] == ["2 of 3", "None o"]


def test_nvcc_writes_a_cubin_or_ptx_and_its_lines_only_if_asked(nvcc):
    assert changed(cc(*nvcc, "-cubin", "kernels.cu"))
    code = sass.read_cubin(Path("kernels.cubin").read_bytes(), "sm_80")
    assert sum(each.opcode == "IDP" for kernel in code.values() for each in kernel.code) == 3
    for flags in ([], ["-lineinfo"]):
        assert changed(cc(*nvcc, *flags, "-ptx", "kernels.cu", "-o", "k.ptx"))
        assert "dp4a" in Path("k.ptx").read_text() and (".loc" in Path("k.ptx").read_text()) == bool(flags)


def test_a_table_is_put_in_registers_only_if_it_is_const(nvcc):
    kernel = "__global__ void k{0}(unsigned *p) {{ unsigned x = *p, y = 0; "
    kernel += "for (int i = 0; i < 4; ++i) y |= {0}[x >> 4 * i & 7] << 8 * i; *p = y; }}"
    tables = (
        f"static {word} __device__ unsigned char {name}[8] = {{9, 1, 8, 2, 7, 3, 6, 4}};"
        for word, name in (("const", "a"), ("", "b"))
    )
    Path("t.cu").write_text("\n".join([*tables, kernel.format("a"), kernel.format("b")]))
    assert "ka" in changed(cc(*nvcc, "-ptx", "t.cu"))
    constant, mutable = Path("t.ptx").read_text().split(".entry")[1:]
    assert (constant.count("ld.global"), mutable.count("ld.global")) == (1, 5)


def test_clang_for_cuda_with_debug_info_and_a_response_file(nvcc):
    Path("flags").write_text(
        f"-x cuda --cuda-gpu-arch=sm_80 -g -MD -w --cuda-path='{Path(nvcc[0]).parent.parent}' {' '.join(BARE)}"
    )
    assert changed(cc(found(required_clang), "@flags", "-c", "kernels.cu", "-o", "k.cubin"))
    assert b".debug_line" in Path("k.cubin").read_bytes()


@pytest.mark.parametrize("compiler", ["hip", "nvcc"])
def test_with_nothing_selected_the_code_is_the_stock_one(compiler, request):
    command = [*request.getfixturevalue(compiler), "-S" if compiler == "hip" else "-cubin", "kernels.cu", "-o"]
    run(*command, "out")
    stock = without_ids(Path("out").read_bytes())
    assert cc(*command, "out", EGVEC_SKIP="*").stderr == "" and without_ids(Path("out").read_bytes()) == stock


@pytest.mark.parametrize("compiler", ["hip", "nvcc"])
def test_an_error_passes_through_as_it_is(compiler, request):
    command = [*request.getfixturevalue(compiler), "-DWRONG", "-DWARN", "-c", "kernels.cu", "-o", "k.o"]
    stock, done = run(*command), cc(*command)
    assert stock.returncode and (done.returncode, done.stdout) == (stock.returncode, stock.stdout)
    assert done.stderr == stock.stderr and not Path("k.o").exists()


@pytest.mark.parametrize(
    "fault", ["cc.optimizing.optimize_files = None", "cc.clang._Unit.finishing = lambda *_: ['false']"]
)
def test_a_failure_gives_the_stock_object_and_one_warning(fault, hip):
    script = f"import egvec.cli, egvec.tools.cc.clang, egvec.tools.cc.optimizing; egvec.tools.{fault}; egvec.cli.main()"
    command = [*hip, "-DWARN", "-S", "kernels.cu", "-o", "-"]
    stock = run(*command)
    done = run(sys.executable, "-c", script, "cc", "--skip", f"*{fault}*", *command)
    assert (done.returncode, done.stdout) == (0, stock.stdout)
    assert re.subn("egvec: warning: .*\n", "", done.stderr) == (stock.stderr, 1)


def test_which_kernels_and_for_how_long(hip):
    command = [*hip, "-S", "kernels.cu"]
    assert changed(cc("--only", "*dot<8>,other<1, 2>", *command)) == ["demo::dot<8>"]
    assert changed(cc(*command, EGVEC_ONLY="demo::*", EGVEC_SKIP="*<8>")) == ["demo::dot<4>"]
    late = cc("--no-cache", *command, EGVEC_BUDGET="0")
    assert late.returncode == 0 and late.stderr.count("\n") == 1 and "the budget of time was spent" in late.stderr
    assert cc("--budget", "-1", *command).returncode == 2


def test_a_killed_launcher_leaves_the_old_object(hip):
    """The compiler is a script, whose last step writes half of its output and waits."""
    plan = run(*hip, "-S", "kernels.cu", "-o", "-", "-###").stderr
    Path("slow").write_text('#!/bin/sh\necho half > "$2"; touch started; sleep 60\n')
    Path("clang").write_text(f'#!/bin/sh\ncat >&2 <<\'END\'\n{plan} "./slow" "-o" "k.o"\nEND\n')
    Path("k.o").write_text("old")
    for script in ("slow", "clang"):
        Path(script).chmod(0o755)
    command = [*EGVEC, "cc", "--skip", "*", "./clang", "kernels.cu"]
    with subprocess.Popen(command, start_new_session=True, env=os.environ | {"TMPDIR": os.getcwd()}) as process:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    assert Path("started").exists() and Path("k.o").read_text() == "old"


def test_parallel_jobs_do_not_multiply_the_workers(hip):
    jobs = 2
    commands = ([*EGVEC, "cc", "-q", "--no-cache", *hip, "-S", "kernels.cu", "-o", f"{n}.s"] for n in range(jobs))
    processes, most = [psutil.Popen(command) for command in commands], 0
    while running := [each for each in processes if each.poll() is None]:
        with suppress(psutil.Error):
            most = max(
                most, sum("serve()" in " ".join(child.cmdline()) for each in running for child in each.children())
            )
        time.sleep(0.1)
    assert jobs <= most < jobs + len(os.sched_getaffinity(0))
    assert Path("0.s").read_text().count("v_dot4") == Path("1.s").read_text().count("v_dot4") == 3


def test_behind_ccache(hip, tmp_path):
    if not shutil.which("ccache"):
        pytest.skip("ccache is missing")
    command, folder = (
        ["ccache", *hip, "-c", "-emit-llvm", "kernels.cu", "-o", "k.bc"],
        {"CCACHE_DIR": str(tmp_path / "c")},
    )
    run(*command, **folder)
    stock = Path("k.bc").read_bytes()
    first, second = (cc("--only", "*<8>", *command, **folder) for _ in range(2))
    assert changed(first) == changed(second) == ["demo::dot<8>"] and Path("k.bc").read_bytes() != stock
    assert "direct_cache_hit\t1" in run("ccache", "--print-stats", **folder).stdout


def test_a_command_with_nothing_to_optimize_loads_next_to_nothing():
    done = run(sys.executable, "-X", "importtime", *EGVEC[1:], "cc", "-q", "--only", "k", "sh", "-c", "exit 7", "a.o")
    assert done.returncode == 7 and "click" not in done.stderr
    missing = cc("no-such-compiler", "k.cu")
    assert missing.returncode == 127 and missing.stderr == "egvec: no-such-compiler: No such file or directory\n"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("nvcc -c K.CU", True),
        ("nvcc -x cu -c k.cpp", True),
        ("clang++ -xhip k.cpp", True),
        ("ccache /opt/rocm/bin/hipcc -c k.cpp", True),
        ("nvcc -c k.cpp", False),
        ("nvcc k.cu.o -o app", False),
        ("clang++ -E k.cu", False),
    ],
)
def test_which_commands_are_looked_at(command, expected):
    assert may_compile_for_a_chip(command.split()) == expected


def test_the_summary_of_a_build(hip):
    Path("build").mkdir()
    Path("<b>.cu").write_text(KERNELS.read_text())
    assert changed(cc(*hip, "-S", "<b>.cu", "-o", "build/k.s"))
    done = run(*EGVEC, "summary", "build", "--html", "page.html")
    assert done.stdout.startswith("2 of 3 kernels changed") and done.stdout.index("dot<8>") < done.stdout.index(
        "dot<4>"
    )
    assert re.search(r"<b>.cu:26: 16 neighbouring bytes are loaded .*__restrict__", done.stdout)
    page = Path("page.html").read_text()
    assert "&lt;b&gt;.cu:14" in page and "<b>" not in page
    assert ["v_dot4" in side for side in page.split("<figure>")[1:3]] == [False, True]
    kernels = json.loads(run(*EGVEC, "summary", "--json").stdout)["kernels"]
    assert [bool(each["outcome"]) for each in kernels] == [False, False, True]
    run(*hip, "-S", "<b>.cu", "-o", "build/k.s")  # The log no longer speaks for it.
    assert run(*EGVEC, "summary", "build").returncode == 2


@pytest.mark.parametrize("compiler", ["nvcc", "clang"])
def test_the_example_builds_and_links(compiler, nvcc):
    toolkit, cmake = Path(nvcc[0]).parent.parent, shutil.which("cmake", path=Path(sys.executable).parent)
    options = [f"-DCMAKE_CUDA_COMPILER={nvcc[0]}"]
    if compiler == "clang":
        Path("curand_mtgp32_kernel.h").touch()  # clang includes it, and nvcc's packages do not have it.
        options = [
            f"-DCMAKE_CUDA_COMPILER={Path(found(required_clang)).resolve().with_name('clang++')}",
            f"-DCUDAToolkit_ROOT={toolkit}",
            f"-DCMAKE_CUDA_FLAGS=-I{Path.cwd()}",
        ]
    launcher = f"-DCMAKE_CUDA_COMPILER_LAUNCHER={';'.join(EGVEC)};cc"
    configured = run(cmake, "-S", ROOT / "examples" / "quantized", "-B", "build", launcher, *options)
    assert configured.returncode == 0, configured.stderr
    assert changed(run(cmake, "--build", "build")) == ["matvec"] * 2
    ran = run("build/matvec")
    assert ran.stdout.startswith("0 of 256") or ran.stderr.startswith("It cannot run here")
    assert set(re.findall(r"matvec +(sm_\d+)", run(*EGVEC, "summary", "build").stdout)) == {"sm_80", "sm_90"}


def test_only_a_function_that_uses_a_numbered_type_is_left():
    text = "%0 = type { i8 }\ndefine i8 @value(i8 %0) {\n  %2 = add i8 %0, %0\n  ret i8 %2\n}\n"
    for number, code in enumerate(
        ["alloca %0", "getelementptr inbounds nuw %0, ptr %0, i64 1", "load [2 x %0], ptr %0", "freeze %0 poison"]
    ):
        text += f"define void @type{number}(ptr %0) {{\n  %2 = {code}\n  ret void\n}}\n"
    assert [bool(each.problem) for each in LlvmFile("k.ll", text.encode()).functions] == [False, *[True] * 4]


def test_names_and_patterns():
    assert demangled("_ZN4demo3dotILi8EDF16_EEvPFviE") == "demo::dot<8, half>"
    assert demangled("_Zno") == "_Zno" and demangled("plain") == "plain"
    assert Control(only=("a*",), skip=("*b",)).selects(["ac"]) and not Control(("a*",), ("*b",)).selects(["ac", "b"])


@pytest.mark.parametrize(
    ("shares", "expected", "words"),
    [
        ([0.2, 0.8], 4, "not bound by memory"),
        ([0.5, 2], 2, "after, so at most 2.0x"),
        ([1.5, 6], 1, "may run no faster"),
    ],
)
def test_the_gain_that_memory_allows(shares, expected, words):
    gain = Gain("k", "k", "sm_80", gain=4, memory_share=shares, device="A100")
    assert gain.expected == expected and words in gain.bound


def test_ir_is_respelled_for_an_older_clang():
    new = for_older_llvm(
        "define <2 x i8> @f(<2 x i8> %0) {\n  br label %7\n7:\n  %9 = phi <2 x i8> [ %0, %1 ]\n"
        "  %egvec.0 = or disjoint <2 x i8> %9, splat (i8 3)\n  ret <2 x i8> %egvec.0\n}\n",
        15,
    )
    assert "or <2 x i8> %egvec.v9, <i8 3, i8 3>" in new and not re.search(r"%\d", new)
    assert not read_module("f.ll", new.encode()).functions[0].problem
