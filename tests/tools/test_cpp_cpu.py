"""Headers for CPUs. Each is compiled by GCC and by clang, and run against clang's code for the input."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest
import random_instructions
from support import egvec

from egvec import api
from egvec.errors import InputError
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.target.cpus import this_cpu
from egvec.toolchain import clang
from egvec.tools.cpp.cpu import header, scalars

pytestmark = pytest.mark.skipif(not clang.find_clang(), reason="clang is not installed")
CASES = Path(__file__).parents[1] / "cases/cpu_headers"
BENCH = Path(__file__).parents[2] / "bench/cases"
HERE = api.Resources(jobs=0)
NEEDS = {
    "x86-64-v3": {"avx2", "fma", "f16c"},
    "icelake-server": {"avx512vbmi", "avx512vnni", "gfni"},
    "neoverse-v2": {"dotprod", "i8mm"},
}
VECTOR = "  %v = load <4 x i32>, ptr %p\n  %w = add <4 x i32> %v, %v\n  store <4 x i32> %w, ptr %p\n"


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)


def succeeds(*command):
    done = run(*command)
    assert not done.returncode, done.stdout + done.stderr[-3000:]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def toolchain(chip):
    """GCC's command and clang's, and what runs their programs."""
    target = api.load_target(chip)
    machine = target.backend.simd.triple.partition("-")[0]
    is_native = platform.machine() == machine and NEEDS[chip] <= this_cpu()[1].features
    if not is_native and machine != "aarch64":
        pytest.skip(f"this CPU cannot run code for {chip}")
    gcc = program("gcc" if platform.machine() == machine else f"{machine}-linux-gnu-gcc")
    if int(run(gcc, "-dumpversion").stdout.partition(".")[0]) < 12:
        pytest.skip("GCC is older than 12")
    option = "-march=armv8.2-a+dotprod+i8mm+fp16" if machine == "aarch64" else f"-march={chip}"
    runner = [] if is_native else [program("qemu-aarch64"), "-cpu", "max"]
    return [gcc, option], [clang.find_clang(), f"--target={machine}-linux-gnu", option], runner


def compare(folder, chip, source, text, names, builds=(("gcc", "c"), ("clang", "c++")), finite=1, overlaps=0):
    gcc, own_clang, runner = toolchain(chip)
    (folder / "fast.h").write_text(text)
    succeeds(*own_clang, "-O1", "-w", "-ffp-contract=off", "-c", source, "-o", folder / "old.o")
    macros = [f"-DFUNCTIONS={' '.join(f'F({name})' for name in names)}", f"-DFINITE={finite}", f"-DOVERLAPS={overlaps}"]
    for compiler, language in builds:
        options = ["-O2", "-ffp-contract=fast", "-Wall", "-Wextra", "-Werror", f"-I{folder}", *macros, "-x", language]
        command = gcc if compiler == "gcc" else own_clang
        succeeds(*command, *options, "-c", CASES / "compare.c", "-o", folder / "new.o")
        succeeds(*gcc, *["-static"] * bool(runner), folder / "new.o", folder / "old.o", "-lm", "-o", folder / "compare")
        succeeds(*runner, folder / "compare")


def header_of(text, chip="x86-64-v3", name="k.ll"):
    """Of functions on vectors, as they are."""
    return header.header([(name, text)], [(name, text)], api.load_target(chip))


@pytest.mark.parametrize("chip", NEEDS)
def test_random_instructions_give_the_same_bytes(tmp_path, chip):
    toolchain(chip)
    (source := tmp_path / "k.ll").write_text(random_instructions.function("f", chip, 16))
    compare(tmp_path, chip, source, header_of(source.read_text(), chip)[0], ["f"], finite=0)


@pytest.mark.parametrize("chip", NEEDS)
def test_each_instruction_of_the_back_end_has_its_meaning_in_c(chip):
    target, lines, declarations = api.load_target(chip), [], []
    bits = target.register_bits
    for row in (row.intrinsic for row in target.backend.instructions if target.has(row.name)):
        if isinstance(row, VectorIntrinsic) and bits in row.names:
            *types, result = (f"<{bits // int(each[1:])} x {each}>" for each in row.types.split())
            own = [(types[n], f"%x{len(lines)}.{n}") if isinstance(n, int) else ("i8", "0") for n in row.arguments]
            lines += (f"{value} = load {type}, ptr %p" for type, value in own if value != "0")
            lines.append(f"%r{len(lines)} = call {result} @{row.names[bits]}({', '.join(map(' '.join, own))})")
            lines.append(f"store {result} %r{len(lines) - 1}, ptr %p")
            declarations.append(f"declare {result} @{row.names[bits]}({', '.join(type for type, _ in own)})")
    text = "\n".join(["define void @f(ptr %p) {", *lines, "ret void", "}", *declarations, ""])
    assert header_of(text, chip)[1] == ["@f: its arithmetic is proved, as clang compiles it"]


@pytest.mark.parametrize(
    ("chip", "builds"), [("x86-64-v3", [("gcc", "c++"), ("clang", "c")]), ("neoverse-v2", [("gcc", "c")])]
)
def test_whole_functions_of_c(tmp_path, chip, builds):
    toolchain(chip)
    result = egvec("opt", CASES / "whole.c", "-t", chip, "--emit", "cpp", "-j0")
    names = ["tables_and_arrays", "switch_and_swap", "floats_and_halves", "calls_and_globals"]
    assert all(f"@{name}: its arithmetic is proved" in result.stderr for name in names), result.stderr
    assert "@helper is not in the header, as it is unchanged" in result.stderr
    compare(tmp_path, chip, CASES / "whole.c", result.stdout, names, builds)


@pytest.mark.parametrize(("chip", "name"), [("x86-64-v3", "bgra_to_gray"), ("neoverse-v2", "half_scaled_dot")])
def test_a_vector_loop_with_its_checks_and_its_remainder(tmp_path, chip, name):
    toolchain(chip)
    source = BENCH / f"more_cpu/{name}.c"
    text = api.optimize(source, chip, resources=HERE).to_cpp().text
    compare(tmp_path, chip, source, text, ["kernel"], [("gcc", "c")], overlaps=1)


def test_the_header_says_what_it_needs(tmp_path):
    text = "define <16 x i32> @f(<16 x i32> %x) {\n  %y = add <16 x i32> %x, %x\n  ret <16 x i32> %y\n}\n"
    (path := tmp_path / "fast.h").write_text(header_of(text, "znver4")[0])
    for options, message in [
        (["--target=x86_64-linux-gnu"], "needs avx2: compile it for a CPU such as znver4"),
        (["--target=x86_64-linux-gnu", "-march=haswell"], "needs avx512bw, avx512dq, avx512vl"),
        (["--target=aarch64-linux-gnu"], "is for x86-64"),
    ]:
        errors = run(clang.find_clang(), *options, "-fsyntax-only", path).stderr
        assert message in errors and "1 error" in errors


@pytest.mark.parametrize(
    ("more", "line", "why"),
    [
        ("", "store volatile i32 0, ptr %p", "it has a volatile or atomic access"),
        ("", "%x = atomicrmw add ptr %p, i32 1 seq_cst", "it has `atomicrmw"),
        ("", 'call void asm sideeffect "", ""()', "it has assembly"),
        ("", '%x = call i32 asm sideeffect "", "=r,r"(i32 0)', "it has assembly"),
        ("", "call void %p()", "a call through a pointer"),
        ("", "store i128 0, ptr %p", "it has a value of type i128"),
        ("@g = internal global i32 0", "store i32 1, ptr @g", "it uses @g, which a header cannot reach"),
        ("@g = thread_local global i32 0", "store i32 1, ptr @g", "it uses @g, which a header cannot reach"),
        ("define internal void @g() {\n  ret void\n}", "call void @g()", "@g, which a header cannot reach"),
        ("declare void @g(ptr byval(i64))", "call void @g(ptr byval(i64) %p)", "it calls @g"),
    ],
)
def test_what_cannot_be_written_gets_a_note(more, line, why):
    with pytest.raises(InputError, match=f"@f is not in the header, as .*{why}"):
        header_of(f"{more}\ndefine void @f(ptr %p) {{\n{VECTOR}  {line}\n  ret void\n}}\n")


def test_a_wrong_text_is_caught(monkeypatch):
    monkeypatch.setitem(scalars.WRAPPING, "add", "-")
    with pytest.raises(InputError, match=r"its C for `add <4 x i32> %v, %v` is wrong"):
        header_of(f"define void @f(ptr %p) {{\n{VECTOR}  ret void\n}}\n")


def test_signs_and_names_come_from_the_source(tmp_path):
    (source := tmp_path / "k.cpp").write_text(
        "typedef unsigned Words __attribute__((vector_size(16)));\n"
        "unsigned first(Words x, short by) { return (x * x >> by)[1] + (x * x)[2]; }\n"
        "void twice(Words &x) { x += x; }\n"
    )
    result = egvec("opt", source, "-t", "x86-64-v3", "--emit", "cpp", "-j0")
    assert "egvec_u32 EGVEC_NAME(first)(egvec_u32x4 x, egvec_s16 by)" in result.stdout
    assert "EGVEC_NAME(_Z5twiceRDv4_j)(void *x)" in result.stdout


def test_a_pure_function_of_mlir(tmp_path):
    gcc, _, runner = toolchain("x86-64-v3")
    text = """func.func @widen(%x: vector<2x4xi4>) -> (vector<2x4xi32>, vector<2x4xi4>) {
      %wide = arith.extsi %x : vector<2x4xi4> to vector<2x4xi32>
      %twice = arith.addi %x, %x : vector<2x4xi4>
      return %wide, %twice : vector<2x4xi32>, vector<2x4xi4>
    }"""
    (tmp_path / "main.c").write_text(
        header_of(text, name="k.mlir")[0]
        + """int main(void) {
          unsigned twice;
          egvec_s32x8 wide = widen((egvec_s8x4)0x00000f93, &twice);
          return !(wide[0] == 3 && wide[1] == -7 && wide[2] == -1 && wide[7] == 0 && twice == 0xe26);
        }"""
    )
    succeeds(*gcc, "-O2", tmp_path / "main.c", "-o", tmp_path / "main")
    succeeds(*runner, tmp_path / "main")
