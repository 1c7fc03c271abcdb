"""Loops that load their pointers and sizes in each round, with stores that do and do not change those."""

import shutil
from pathlib import Path

import cpu_programs
import pytest
from cpu_programs import flags_for, through_egvec
from support import CASE_FILES

pytestmark = pytest.mark.skipif(not shutil.which("clang-22"), reason="clang-22 is not installed")


@pytest.mark.parametrize("cpu", ["x86-64-v3", "neoverse-n1"])
def test_each_is_vectorized_and_keeps_its_results(cpu, tmp_path):
    if not cpu_programs.can_run(cpu):
        pytest.skip(f"this machine can neither run nor emulate {cpu}")
    source, built = CASE_FILES / "reloaded_pointers.cpp", Path(tmp_path, "built.o")
    said = through_egvec([*flags_for(cpu), "-O3", "-c", source, "-o", built], "-j0")
    assert [name for name in ("gray", "digits", "rows", "shrinking", "unbounded") if f"egvec: {name}" not in said] == []
    ran = cpu_programs.run(cpu, [built, "-lstdc++"], tmp_path / "program")
    assert (ran.returncode, ran.stdout) == (0, "")
