"""`verify` on plain code for a CPU against its forms with intrinsics. None of it runs, so any host will do."""

import json
import re
import subprocess
from functools import cache

import pytest
from support import BENCH, CASE_FILES, egvec

from egvec import api
from egvec.errors import ToolError
from egvec.frontend.llvm.parsing import read_module
from egvec.tools.cpp.checking import required_clang

FOLDER = CASE_FILES / "intrinsics"
FLAGS = "--target=x86_64-linux-gnu -march=x86-64-v3 -ffreestanding -O2 -fno-vectorize -fno-slp-vectorize"
EXPECTED = re.compile(r"(?m)^(?://|;) ((?:proved|bounded|refuted|unknown).*)\n(?:define .*@|[A-Z]+\(|\w+ )(\w+)")
CASES = [(path, *found) for path in sorted(FOLDER.iterdir()) for found in EXPECTED.findall(path.read_text())]


@cache
def module_of(path):
    if path.suffix == ".ll":
        return read_module(path.name, path.read_bytes())
    try:
        command = [required_clang(), *FLAGS.split(), "-fno-unroll-loops", "-S", "-emit-llvm", path, "-o", "-"]
    except ToolError as missing:
        pytest.skip(str(missing))
    return read_module(path.name, subprocess.run(command, capture_output=True, check=True).stdout)


def saved(folder, path, name):
    """A file with that function alone."""
    module = module_of(path)
    [function] = [each for each in module.functions if each.name == name]
    (file := folder / f"{name}.ll").write_text(str(module.around([function])))
    return file


@pytest.mark.parametrize(("path", "verdict", "name"), CASES, ids=[f"{path.stem}-{name}" for path, _, name in CASES])
def test_the_verdict(path, verdict, name, tmp_path, monkeypatch):
    monkeypatch.setattr("egvec.verify.llvm_functions.refute", lambda *_: None)  # It would settle the short ones.
    found = api.verify(saved(tmp_path, path, "plain"), saved(tmp_path, path, name))
    assert re.match(f"(?s)@plain: {verdict}", str(found)), found
    assert bool(found) == verdict.startswith("proved")


def test_a_proof_for_some_lengths_says_so_and_what_it_missed(tmp_path):
    pair = [saved(tmp_path, FOLDER / "average.c", name) for name in ("plain", "wrong_from_the_second_trip")]
    ran = egvec("verify", *pair, "--lengths", "0,17")
    assert ran.exit_code == 4
    assert re.match(r"@plain: bounded: proved only for %3 = 0, 17 \(the new function's loop .* never went", ran.output)
    assert json.loads(egvec("verify", *pair, "--lengths", "3", "--json").output)["result"] == "bounded"
    assert egvec("verify", *pair, "--lengths", "40").exit_code == 1
    assert egvec("verify", *pair, "--lengths", "many").exit_code == 2


def test_a_result_of_opt(tmp_path):
    plain = saved(tmp_path, BENCH / "cpu" / "iq4_dot.c", "kernel")
    (result := tmp_path / "result.ll").write_text(api.optimize(plain, measure=False).mlir)
    assert "pmadd" in result.read_text()
    assert api.verify(plain, result, lengths=[0, 9]).result == "bounded"
