"""C and C++ as input, which clang compiles for the target's CPU."""

import re
from pathlib import Path

import pytest
from support import egvec

from egvec.target.cpus import model_of, this_cpu
from egvec.toolchain import clang

pytestmark = pytest.mark.skipif(not clang.find_clang(), reason="clang is not installed")
SUM = """int sum(const unsigned char *a, long n) {
    int total = 0;
    for (long i = 0; i < n; i++) total += a[i] * WEIGHT;
    return total;
}
"""
PLAIN = "#define WEIGHT 1\n" + SUM
HERE = ("-j0", "--no-cache")


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EGVEC_CFLAGS", raising=False)
    (tmp_path / "k.c").write_text(PLAIN)


@pytest.mark.parametrize("target", ["x86-64-v3", "neoverse-v2"])
def test_c_is_vectorized_for_the_target(tmp_path, target):
    result = egvec("opt", Path(__file__).parents[2] / "bench/cases/cpu/q4_0_dot.c", "-t", target, "-o", "out/", *HERE)
    assert result.exit_code == 0, result.output
    text = (tmp_path / "out/q4_0_dot.ll").read_text()
    assert f'"target-cpu"="{target}"' in text and re.search(r"@llvm\.(x86|aarch64)\.", text)


def test_native_is_this_cpu():
    if not (this_cpu()[0] and model_of(*this_cpu())):
        pytest.skip("this CPU has neither AVX2 nor NEON")
    assert '"target-cpu"' in egvec("opt", "k.c", "-t", "native", *HERE).stdout


def test_flags_come_from_the_option_or_the_environment(tmp_path, monkeypatch):
    (tmp_path / "k.cpp").write_text(SUM)
    assert "@_Z3sumPKhl" in egvec("opt", "k.cpp", "-t", "znver4", "--cflags", "-DWEIGHT=0", *HERE).stdout
    monkeypatch.setenv("EGVEC_CFLAGS", "-DWEIGHT=0")
    assert "proved" in egvec("verify", "k.cpp", "k.cpp", "-t", "znver4").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["k.c"], "k.c: C and C++ are compiled for a CPU, so one must be given"),
        (["k.c", "-t", "gfx1100"], "k.c: C and C++ are read only for a CPU"),
        (["bad.c", "-t", "znver4"], "bad.c:3:50: use of undeclared identifier 'WEIGHT'"),
        (["none.c", "-t", "znver4"], "none.c: No such file"),
        (["k.c", "-t", "znver4", "--cflags", "--nonsense"], "k.c: clang failed: unknown argument"),
        (["k.c", "-t", "znver4", "--cflags", "'"], "no closing quotation"),
        (["k.c", "-t", "znver4", "-o", "k.c"], "k.c: cannot write: it is an input"),
    ],
)
def test_bad_input_gets_a_plain_error(tmp_path, arguments, message):
    (tmp_path / "bad.c").write_text(SUM)
    result = egvec("opt", *arguments, *HERE)
    assert result.exit_code and message in result.output
    assert (tmp_path / "k.c").read_text() == PLAIN


def test_a_missing_clang_is_named(monkeypatch):
    monkeypatch.setattr(clang, "find_clang", lambda: None)
    assert "clang is missing, and k.c cannot be read without it" in egvec("opt", "k.c", "-t", "znver4").output
