"""Headers. Each file of cases/headers has functions, and says in comments what calls of them must do:

SAME: code that leaves the same memory with the header as with the functions.
REFUSED: code that compiles with the functions, and not with the header. COMPILES: code that does with the header.
SAYS: part of a note. LACKS: what the header must not hold. FAILS: part of the error, where no function is written.
OLD: in LLVM IR, a function as C++.
"""

import random
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import cpu
import gpu_on_cpu
import pytest
from support import CASE_FILES, egvec

from egvec import api
from egvec.errors import ToolError
from egvec.ir.ops import OPS, op_on
from egvec.ir.terms import Op
from egvec.ir.types import F16, F32, I1, I32
from egvec.toolchain import clang, tools
from egvec.tools.cpp import header, writer
from egvec.verify.refinement import Verdict

CASES = Path(__file__).parents[2] / "bench/cases"
HERE = api.Resources(jobs=0)
NAMES = ("gptq_to_f16", "nf4_to_f16", "add_sat_u8", "requantize_i8", "sad_u8")
SHIFTED = """func.func @class(%new.1: vector<3xi4>, %x: f32) -> (vector<3xi4>, f32) {
  %one = arith.constant dense<1> : vector<3xi4>
  %r = arith.shrsi %new.1, %one : vector<3xi4>
  %p = arith.mulf %x, %x : f32
  %s = arith.addf %p, %x : f32
  return %r, %s : vector<3xi4>, f32
}
"""
needs_clang = pytest.mark.skipif(not clang.find_clang(), reason="clang is not installed")


CALLER = """
#define keep(...) { const auto kept = __VA_ARGS__; __builtin_memcpy(out + at, &kept, sizeof kept); at += 8; }
KERNEL void run(u8 *a, u8 *b, u8 *out, int at) {
  u32 *w = (u32 *)a;
  %s
}
"""
FUNCTIONS = [
    pytest.param(path, chip, id=f"{path.name}-{chip}")
    for path in sorted((CASE_FILES / "headers").glob("*.[cl][ul]"))
    for chip in ("gfx1100", "sm_80")[: 1 + (path.suffix == ".cu")]
]
PURE = "#define PURE DEVICE __attribute__((used))\n"


def header_for(target, sources=None):
    sources = sources or [CASES / "formats" / f"{name}.mlir" for name in NAMES]
    return api.optimize(sources, target, measure=False, resources=HERE).to_cpp()


@needs_clang
@pytest.mark.parametrize("target", ["gfx1100", "sm_80"])
def test_the_text_is_proved(target):
    notes = header_for(target).notes + header_for(target, SHIFTED).notes
    assert [note.partition(": ")[2].removesuffix("; it is named class_1") for note in notes] == [
        "its C++ is proved, as clang compiles it"
    ] * 6


@needs_clang
def test_wrong_text_is_not_written(monkeypatch):
    monkeypatch.setattr(writer, "integer_op", lambda _, operands: operands[0])
    with pytest.raises(api.InputError, match="its C\\+\\+ is wrong"):
        header_for("sm_80", SHIFTED)


def test_without_clang_nothing_is_written(monkeypatch, tmp_path):
    monkeypatch.setattr(clang, "find_clang", lambda: None)
    result = egvec("opt", "-", "-t", "sm_80", "--emit", "cpp", "-o", tmp_path / "fast.h", input=SHIFTED)
    assert result.exit_code and "clang is missing" in result.output and not (tmp_path / "fast.h").exists()


@needs_clang
def test_text_that_is_not_proved_is_not_written(monkeypatch):
    monkeypatch.setattr(header, "refines_with_memory", lambda *_: Verdict("unknown", "lane 0"))
    with pytest.raises(api.InputError, match="is not proved: lane 0"):
        header_for("sm_80", SHIFTED)


@needs_clang
def test_mlir_takes_words():
    assert "unsigned class_1(unsigned new_1, float x, unsigned (&result_1)[1])" in header_for("sm_80", SHIFTED).text


def said(text, word):
    return re.findall(rf"(?m)^(?://|;) {word}: (.*)", text)


def memory_after(definitions, calls, chip, flushes=False):
    try:
        cpu.require()
    except ToolError as missing:
        pytest.skip(str(missing))
    options = ["-O2", "-ffp-contract=off", *["-fgpu-flush-denormals-to-zero"] * flushes]
    llvm = gpu_on_cpu.to_llvm(PURE + definitions + CALLER % "".join(f"{{ {each} }}" for each in calls), chip, options)
    memories = (random.Random(seed).randbytes(1024) for seed in range(8))
    return gpu_on_cpu.run(llvm, [gpu_on_cpu.Launch(each, 0, 0, 256, 0, flushes=flushes) for each in memories])


@needs_clang
@pytest.mark.parametrize(("path", "chip"), FUNCTIONS)
def test_an_old_call_gives_the_same_values_or_does_not_compile(path, chip):
    text = path.read_text()
    old, llvm = "\n".join(said(text, "OLD")), text
    if path.suffix == ".cu":
        old, llvm = text, gpu_on_cpu.to_llvm(PURE + text, chip)
    for message in said(text, "FAILS"):
        with pytest.raises(api.InputError, match=message):
            header_for(chip, llvm)
        return
    written = header_for(chip, llvm)
    assert all(any(words in note for note in written.notes) for words in said(text, "SAYS")), written.notes
    assert not any("it is not optimized" in note for note in written.notes), written.notes
    assert not any(words in written.text for words in said(text, "LACKS"))
    new = written.text + "".join(re.findall(r"(?m)^(?:struct|typedef) (?:.*;|(?s:.*?)^\};)\n", old))
    for call in said(text, "COMPILES"):
        gpu_on_cpu.to_llvm(new + CALLER % call, chip)
    gpu_on_cpu.to_llvm(PURE + old + CALLER % "".join(f"{{ {each} }}" for each in said(text, "REFUSED")), chip)
    for call in said(text, "REFUSED"):
        with pytest.raises(ToolError, match=r"deleted|ambiguous|no viable|no matching|invalid operands|undeclared"):
            gpu_on_cpu.to_llvm(new + CALLER % call, chip)
    for flushes in (False, True)[: 1 + (chip == "gfx1100")]:
        calls = said(text, "SAME")
        assert memory_after(new, calls, chip, flushes) == memory_after(old, calls, chip, flushes)


@needs_clang
@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (lambda pure: {"stores": pure.stores[:1]}, "it writes other bytes"),
        (lambda pure: {"stores": pure.stores[::-1]}, "or in another order"),
        (lambda pure: {"stores": tuple(each._replace(alignment=16) for each in pure.stores)}, "more alignment"),
        (lambda pure: {"loads": tuple(each._replace(offset=4) for each in pure.loads)}, "it reads other bytes"),
        (lambda pure: {"loads": pure.loads[::-1]}, "is wrong"),
    ],
)
def test_the_proof_covers_memory(monkeypatch, fault, why):
    def faulty(pure, *rest):
        return writer.FunctionWriter(replace(pure, **fault(pure)), *rest)

    monkeypatch.setattr(header, "FunctionWriter", faulty)
    swap = "PURE void swap(u32 *p, u32 *q) { u32 x = *p, y = *q; *p = y + 1; *q = x; }"
    with pytest.raises(api.InputError, match=why):
        header_for("sm_80", gpu_on_cpu.to_llvm(PURE + swap, "sm_80"))


@needs_clang
@pytest.mark.parametrize("chip", ["gfx1100", "sm_80"])
@pytest.mark.parametrize(("own", "later"), [("fast", "fast"), ("fast", "off"), ("off", "fast")])
def test_a_product_is_fused_only_where_the_users_would_be(chip, own, later):
    source = PURE + "PURE float mad(float a, float b, float c) { return a * b + c; }"
    text = header_for(chip, gpu_on_cpu.to_llvm(source, chip, ["-O2", f"-ffp-contract={own}"])).text
    call = CALLER % "float *f = (float *)a; keep(mad(f[0], f[1], f[2]));"
    llvm = gpu_on_cpu.to_llvm(text + call, chip, ["-O2", f"-ffp-contract={later}"])
    assert bool(re.search(r"v_fma|fma\.rn", tools.run("llc", f"-mcpu={chip}", text=llvm))) == (own == later)


@needs_clang
def test_the_proof_is_against_the_input():
    source = (CASE_FILES / "headers" / "parameter_order.ll").read_text()
    result = api.optimize(source, measure=False, resources=HERE)
    wrong = [replace(file, mlir=file.mlir.replace("65535", "255")) for file in result.files]
    written = replace(result, files=wrong).to_cpp()
    assert "it is not optimized, as its C++ is wrong" in written.notes[0] and "0xffffu" in written.text


@needs_clang
def test_a_hip_header_needs_no_subnormals():
    widening = """func.func @widen(%a: vector<4xf6E3M2FN>) -> vector<4xf32> {
      %r = arith.extf %a : vector<4xf6E3M2FN> to vector<4xf32>
      return %r : vector<4xf32>
    }"""
    written = header_for("gfx1100", widening)
    assert "it has another form" in written.notes[0]
    calls = ["u32 r[4]; widen(w[0] & 0x0c30c3, r); keep(r[0]); keep(r[1]); keep(r[2]); keep(r[3]);"]
    assert "mulf_f32" not in written.text
    assert memory_after(written.text, calls, "gfx1100", True) == memory_after(written.text, calls, "gfx1100")


@needs_clang
def test_a_product_is_not_fused_and_fast_math_is_refused():
    kernel = 'extern "C" __attribute__((global)) void k(float *p) { unsigned r[1]; class_1(0, *p, r); *p = r[0]; }'
    command = [clang.find_clang(), "-x", "hip", "--offload-arch=gfx1100", "--cuda-device-only", "-nogpulib"]
    command += ["-nogpuinc", "-O3", "-S", "-w", "-", "-o", "-"]
    source = header_for("gfx1100", SHIFTED).text + kernel

    def compiled(option):
        return subprocess.run([*command, option], input=source, capture_output=True, text=True, check=False)

    assembly = compiled("-ffp-contract=fast").stdout
    assert "v_mul_f32" in assembly and "v_fma" not in assembly
    assert "need exact floats" in compiled("-ffast-math").stderr


@needs_clang
def test_nvcc_compiles_it(tmp_path):
    (tmp_path / "fast.h").write_text(header_for("sm_80").text)
    kernel = "__global__ void k(const unsigned (*p)[4], unsigned *q) { *q = sad_u8(p[0], p[1], *q); }"
    (tmp_path / "k.cu").write_text(f'#include "fast.h"\n#include "fast.h"\n{kernel}\n')
    nvcc = Path(tools.find("ptxas")).with_name("nvcc")
    ptx = subprocess.check_output(
        [nvcc, "-arch=sm_80", "--use_fast_math", "-ptx", tmp_path / "k.cu", "-o", "/dev/stdout"]
    )
    assert b"vabsdiff4" in ptx


@needs_clang
def test_nvcc_compiles_old_calls(tmp_path):
    sources = [(CASE_FILES / "headers" / f"{name}.cu").read_text() for name in ("scalars", "memory")]
    (tmp_path / "fast.h").write_text(header_for("sm_80", gpu_on_cpu.to_llvm(PURE + "".join(sources), "sm_80")).text)
    kernel = "__global__ void k(unsigned *p, int *q) { swap(p, p + 1); *q += less_one(*p) & 3; q[1] = less_one(2); }"
    (tmp_path / "k.cu").write_text(f'#include "fast.h"\n{kernel}\n')
    nvcc = Path(tools.find("ptxas")).with_name("nvcc")
    assert b"st.global" in subprocess.check_output(
        [nvcc, "-arch=sm_80", "-ptx", tmp_path / "k.cu", "-o", "/dev/stdout"]
    )


@needs_clang
def test_what_is_not_pure_is_named():
    load = "func.func @load(%m: memref<i32>) -> i32 {\n  %x = memref.load %m[] : memref<i32>\n  return %x : i32\n}\n"
    assert "@load is not in the header, as it has memref.load" in header_for("sm_80", SHIFTED + load).notes


def kernel_with_every_helper(target):
    """One for each of the chip's instructions, and for the float ops on f16 and f32."""
    language = header.language_of(target)
    rows = [row for row in OPS.values() if row.intrinsic and target.has(row.name) and not row.crosses_threads]
    ops = [op_on(row.name, I32, *params) for row in rows for params in row.examples]
    for element in (F16, F32):
        ops += [op_on(name, element) for name in ("addf", "subf", "mulf", "fma", "minnumf", "maximumf", "floor")]
        ops += [Op("cmpf", (element, element), I1, (test,)) for test in ("olt", "une", "ord", "uno")]
        ops += [Op("sitofp", (I32,), element), Op("fptoui", (element,), I32)]
    helpers = [language.helper(op, 1) for op in [*ops, Op("extf", (F16,), F32), Op("truncf", (F32,), F16)]]
    calls = (f"egvec::{each.name}({', '.join(f'p[{at}]' for at in range(len(each.op.operands)))})" for each in helpers)
    body = "".join(f"  p[{4 + number}] = {call};\n" for number, call in enumerate(calls))
    return header._whole([f'extern "C" __attribute__((global)) void k(unsigned *p) {{\n{body}}}'], helpers, target)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
def test_nvcc_assembles_every_helper(chip, tmp_path):
    (tmp_path / "k.cu").write_text(kernel_with_every_helper(api.load_target(chip)))
    nvcc = Path(tools.find("ptxas")).with_name("nvcc")
    subprocess.run([nvcc, f"-arch={chip}", "-cubin", tmp_path / "k.cu", "-o", tmp_path / "k.cubin"], check=True)


@needs_clang
@pytest.mark.parametrize("chip", ["gfx1100", "gfx942", "gfx950"])
def test_clang_compiles_every_helper(chip):
    command = [clang.find_clang(), "-x", "hip", f"--offload-arch={chip}", "--cuda-device-only", "-nogpulib"]
    source = kernel_with_every_helper(api.load_target(chip))
    subprocess.run(
        [*command, "-nogpuinc", "-O1", "-S", "-w", "-", "-o", "/dev/null"], input=source.encode(), check=True
    )
