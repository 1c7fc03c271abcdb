"""`egvec cc` on plain C. A file of `cases/cpu` names, for a CPU, the instructions that it gets or why it stays."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cpu_programs
import fuzz_c
import pytest
from cpu_programs import CLANG, flags_for, through_egvec
from support import CASE_FILES

from egvec import api

pytestmark = pytest.mark.skipif(not shutil.which("clang-22"), reason="clang-22 is not installed")
CASES = CASE_FILES / "cpu"
DIGITS, V3 = CASES / "digits.c", ["-O3", "-march=x86-64-v3", "--target=x86_64-linux-gnu"]


def expectations(word):
    pattern = rf"(?m)^// ({'|'.join(cpu_programs.CPUS)}){word}: (.*)"
    found = [(path, *each) for path in sorted(CASES.glob("*.c*")) for each in re.findall(pattern, path.read_text())]
    return [pytest.param(*each, id=f"{each[0].stem}-{each[1]}") for each in found]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def needs(cpu):
    if not cpu_programs.can_run(cpu):
        pytest.skip(f"this machine can neither run nor emulate {cpu}")


def stock(*arguments):
    return subprocess.run([CLANG, *map(str, arguments), "-o", "-"], capture_output=True, check=True).stdout


@pytest.mark.parametrize(("source", "cpu", "instructions"), expectations(""))
def test_a_loop_gets_its_instructions_and_keeps_its_results(source, cpu, instructions):
    flags = [*flags_for(cpu), *fuzz_c.FLAGS, "-nostdlibinc"]
    said = through_egvec([*flags, "-O3", "-S", source, "-o", built := Path("kernel.s")], "-j0")
    assert "proved" in said and "warning" not in said
    assert [each for each in instructions.split() if f"\t{each}" not in built.read_text()] == []
    needs(cpu)
    assert not fuzz_c.faults_of(built, source, cpu)


@pytest.mark.parametrize(("source", "cpu", "reason"), expectations(" stays"))
def test_a_loop_that_stays_has_the_stock_code_and_a_reason(source, cpu, reason):
    command = [*flags_for(cpu), "-nostdlibinc", "-O3", "-c", source]
    assert not through_egvec([*command, "-o", "k.o"], "-j0", "--cache", "cache")
    assert Path("k.o").read_bytes() == stock(*command)
    summary = [sys.executable, "-m", "egvec", "summary", "--cache", "cache", "--json", "."]
    [kernel] = json.loads(subprocess.run(summary, capture_output=True, check=True).stdout)["kernels"]
    assert reason in kernel["outcome"]


@pytest.mark.parametrize("flags", ["-O2 -g", "-x c++ -fPIC -fvisibility=hidden", "-flto=thin", "-masm=intel -MD"])
def test_the_usual_flags_of_a_build(flags):
    assert "proved" in through_egvec([*V3, "-ffreestanding", *flags.split(), "-c", DIGITS, "-o", "k.o"], "-j0")
    assert Path("k.o").stat().st_size and Path("k.d").exists() == ("-MD" in flags)


@pytest.mark.parametrize("flags", ["-march=x86-64-v2", "-Os", "-fsanitize=address", "-fno-vectorize", "-mno-avx2"])
def test_flags_that_rule_it_out(flags):
    command = [*V3, "-ffreestanding", flags, "-c", DIGITS]
    assert not through_egvec([*command, "-o", "k.o"], "-j0")
    assert Path("k.o").read_bytes() == stock(*command)


@pytest.mark.parametrize("source", [DIGITS, CASES / "among_exceptions.cpp"], ids=lambda path: path.stem)
def test_a_function_that_is_left_out_stays(source):
    assert not through_egvec([*V3, "-ffreestanding", "-c", source, "-o", "k.o"], "-j0", "--skip", "kern*")


def test_the_other_functions_of_a_changed_file_keep_their_instructions():
    def opcodes(assembly):
        return sorted(re.findall(r"(?m)^\t([a-z]\w*)", assembly[assembly.index("looked_up:") :]))

    command = [*V3, "-nostdlibinc", "-S", CASE_FILES / "beside_a_change.c"]
    assert "proved" in through_egvec([*command, "-o", "k.s"], "-j0")
    assert opcodes(Path("k.s").read_text()) == opcodes(stock(*command).decode())


def test_a_function_that_may_be_the_users_own_is_called():
    command = [*V3, "-nostdlibinc", "-c", CASES / "small_floats_by_ldexp.c", "-o", "k.o"]
    assert not through_egvec([*command, "-fno-builtin-ldexpf"], "-j0")
    assert not through_egvec([*command, "-ffreestanding"], "-j0")


def through_opt(source, *flags):
    early = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-S", "-emit-llvm"]
    return api.optimize(stock(*V3, "-nostdlibinc", *early, *flags, source).decode(), resources=api.Resources(jobs=0))


def test_a_vector_loop_that_becomes_a_call_is_no_gain():
    [function] = through_opt(CASES / "plain_copy.c", "-funroll-loops").functions
    assert not function.vectorized and any("LLVM makes a call of it" in note for note in function.notes)


def test_only_an_index_is_tested_at_run_time():
    """A test that fails in each call would leave the gain that is claimed unreal."""
    source = Path("k.c")
    source.write_text("""
        void ramp(const unsigned char *in, unsigned *restrict out, long n, unsigned x) {
            for (long i = 0; i < n; i++, x += 1000) out[i] = "a few odd letters"[in[i] & 15] + (x >> 4);
        }""")
    [function] = through_opt(source).functions
    assert [loop.is_tested for loop in function.vectorized] == [False]


def test_a_value_that_is_named_call_is_no_call():
    [function] = through_opt(CASES / "small_floats_by_ldexp.c", "-fno-discard-value-names").functions
    assert function.vectorized


def test_llvm_ir_through_opt():
    result = through_opt(DIGITS)
    [function] = result.functions
    assert function.verdict == "proved" and function.vectorized[0].gain > 4
    Path("k.ll").write_text(result.mlir)
    subprocess.run([CLANG, *V3, "-c", "k.ll", "-o", "k.o"], check=True)
    needs("x86-64-v3")
    assert not fuzz_c.faults_of(Path("k.o"), DIGITS, "x86-64-v3")


# The last has a sum that leaves one lane of a dot product empty, which must then add nothing.
@pytest.mark.parametrize("seed", [4, 5, 7, 200957])
def test_the_fuzzer_finds_no_fault(seed):
    cpus = ("x86-64-v3", "znver4", "neoverse-v2", "neoverse-n1")
    needs(cpus[seed % len(cpus)])
    assert fuzz_c.fuzz(seed, cpus) == {"changed"}


def test_a_clamp_of_a_number_that_wraps_and_a_loop_that_folds_away():
    Path("k.c").write_text("""
        void clamped(const unsigned short *in, unsigned short *out, long n) {
            for (long i = 0; i < n; i++) {
                unsigned short x = in[2 * i] | in[2 * i + 1];
                out[i] = (x - 16u > 219 ? (x < 16 ? 16 : 235) : x) / 5;
            }
        }
        unsigned folded(const unsigned char *in, long n) {
            unsigned total = 0;
            for (long i = 0; i < n; i++) total += "a few odd letters"[in[i] & 15] / 127;
            return total;
        }""")
    said = through_egvec([*V3, "-c", "k.c"], "-j0")
    assert "warning" not in said and said.count("proved") == 2


@pytest.mark.parametrize(
    ("right", "planted", "fault"),
    [
        ("byte & 15", "byte & 15 & -(n != 66)", "wrong"),
        ("= *bytes++", "= *bytes++ + ((volatile uint8_t *)bytes)[1] * 0", "overstepped"),
        ("uint8_t byte = *bytes++", "uint8_t byte = next; next = n ? *++bytes : 0", "wrong"),
    ],
    ids=["at one length", "past the end", "where buffers overlap"],
)
def test_the_fuzzer_finds_a_planted_fault(right, planted, fault):
    needs("x86-64-v3")
    text = DIGITS.read_text().replace(right, planted).replace("while (", "uint8_t next = n ? *bytes : 0; while (")
    Path("faulty.c").write_text(text)
    assert fuzz_c.faults_of(Path("faulty.c"), DIGITS, "x86-64-v3") == {fault}
