"""`measure --time`. The tests look at what it checks and says, and never at the times."""

import re

import pytest
from support import CASE_FILES, egvec

from egvec.target.cpus import Cpu, this_cpu

FILE = CASE_FILES / "timing" / "functions.ll"
SUM = "%twice = fadd float %value, %value"

pytestmark = pytest.mark.skipif(not this_cpu()[0], reason="nothing was timed: this CPU is neither x86-64 nor AArch64")


def against(folder, old, new, *options):
    """Times `@double` against itself with a change."""
    assert old in FILE.read_text()
    (changed := folder / "changed.ll").write_text(FILE.read_text().replace(old, new))
    return egvec("measure", "--time", FILE, changed, "--function", "double", *options)


def test_one_file_is_timed_against_its_result():
    if not this_cpu()[1].features & {"avx2", "neon"}:
        pytest.skip("egvec's result was not timed: this CPU has neither AVX2 nor NEON")
    ran = egvec("measure", "--time", FILE, "--arg", "by=-7")
    assert ran.exit_code == 0, ran.output
    assert this_cpu()[1].name in ran.output.splitlines()[0]
    assert len(re.findall(r"[\d.]+ times as fast \(stock [\d.]+ .?s, egvec [\d.]+ .?s\)", ran.output)) == 2
    assert "%n = 4096, 32,768 bytes of data in cache" in ran.output
    assert "%by = -7" in ran.output
    assert "the same bits on random data, random bits, edge values, a length of 4095" in ran.output


def test_another_nan_is_no_difference(tmp_path):
    other_nan = """%sum = fadd float %value, %value
  %is_nan = fcmp uno float %value, %value
  %twice = select i1 %is_nan, float 0xFFFC000000000000, float %sum"""
    ran = against(tmp_path, SUM, other_nan, "--arg", "2=1000", "--data", "memory")
    assert ran.exit_code == 0, ran.output
    assert "%n = 1000, 8,000 bytes of data from main memory" in ran.output


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            SUM,
            "%s = fmul float %value, 2.0\n%twice = fadd float %s, 0.0",
            r"byte \d+ of %y: f32 0x80000000 .*edge",
        ),
        ("%more = icmp slt i64 %i, %n", "%m = and i64 %n, -2\n%more = icmp slt i64 %i, %m", "byte 16376 of %y.*4095"),
        (SUM, f"{SUM}\nload volatile i64, ptr %from, align 4", "the second function goes past the 16,384 bytes of %x"),
        (SUM, f"{SUM}\nstore volatile i8 0, ptr inttoptr (i64 8 to ptr)", "only the second function crashes"),
        ("end:\n  ret void", "end:\n  br label %end", "only the second function does not return within 0.5 s"),
    ],
    ids=["minus zero", "no tail", "overread", "crash", "hang"],
)
def test_a_difference_is_told_with_its_place(tmp_path, old, new, said):
    ran = against(tmp_path, old, new, "--timeout", "0.5")
    assert ran.exit_code == 1, ran.output
    assert re.search(f"DIFFERENT: {said}", ran.output), ran.output


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("define void @f() {\n  br label %l\nl:\n  br label %l\n}", "it does not return within 0.5 s"),
        ("define void @f() {\n  store volatile i8 0, ptr inttoptr (i64 8 to ptr)\n  ret void\n}", "it crashes"),
        ("declare void @absent()\ndefine void @f() {\n  call void @absent()\n  ret void\n}", "it uses @absent"),
        ("define ptr @f(ptr %p) {\n  ret ptr %p\n}", "its result is of type ptr"),
        ('target triple = "nvptx64-nvidia-cuda"\ndefine void @f() {\n  ret void\n}', "cannot run on this"),
    ],
    ids=["hang", "crash", "undefined", "type", "machine"],
)
def test_a_function_that_cannot_run_is_an_error(tmp_path, text, said):
    (file := tmp_path / "f.ll").write_text(text + "\n")
    ran = egvec("measure", "--time", file, file, "--timeout", "0.5")
    assert ran.exit_code == 2
    assert said in ran.output


def test_a_cpu_that_lacks_a_feature_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("egvec.tools.timing.host.this_cpu", lambda: ("x86", Cpu("haswell", frozenset({"avx2"}))))
    attributes = '"target-cpu"="znver4" "target-features"="+avx2,+gfni,+clzero"'
    text = f'target triple = "x86_64-unknown-linux-gnu"\ndefine void @f() {attributes} {{\n  ret void\n}}\n'
    (file := tmp_path / "f.ll").write_text(text)
    ran = egvec("measure", "--time", file, file)
    assert ran.exit_code == 2
    assert "f.ll:2: @f is for znver4, and this CPU, haswell, lacks gfni\n" in ran.output


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--time", "--arg", "m=1"], "no number argument is named m; there are %n, %x, %by"),
        (["--time", "--arg", "n=0.5"], "%n of @double is an i64, and 0.5 is not"),
        (["--time", "--arg", "n"], "is not NAME=VALUE"),
        (["--time", "--function", "triple"], "no function is named 'triple'"),
        (["--time", "-t", "sm_80"], "sm_80 is of another kind"),
        (["--time", FILE, FILE], "one file, or two"),
        (["--data", "memory"], "go with --time"),
    ],
)
def test_bad_options(options, said):
    ran = egvec("measure", FILE, *options)
    assert ran.exit_code == 2
    assert said in ran.output
