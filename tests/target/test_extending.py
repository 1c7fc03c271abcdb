"""Follows docs/extending.md on a copy of the project."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT

PAGE = (ROOT / "docs" / "extending.md").read_text()
FILES = {path: text for text, path in re.findall(r"(?ms)^```\w+\n((?:#|;|//) (\S+)\n.*?)^```", PAGE)}
PROVE, OPT = re.findall(r"(?m)^egvec ((?:prove|opt) .*)", PAGE)


@pytest.fixture(scope="module")
def egvec(tmp_path_factory):
    copy = tmp_path_factory.mktemp("extended")
    for folder in ("egvec", "rules", "costmodels"):
        shutil.copytree(ROOT / folder, copy / folder)
    for path, text in FILES.items():
        (copy / path).write_text(text)

    def run(command, input=None):
        environment = os.environ | {"PYTHONPATH": str(copy), "EGVEC_CACHE_DIR": str(copy / "cache")}
        arguments = [sys.executable, "-m", "egvec", *command.split()]
        return subprocess.run(arguments, cwd=copy, env=environment, input=input, capture_output=True, text=True)

    return run


def test_the_rule_is_proved_and_a_wrong_one_is_not(egvec):
    proved = egvec(PROVE)
    assert proved.returncode == 0 and re.search(r"proved +toy.saturating-add", proved.stdout)
    wrong = egvec("prove -", FILES["rules/toy.egg"].replace("uaddsat", "addi"))
    assert wrong.returncode == 1 and "refuted" in wrong.stdout


def test_the_instruction_is_written_proved_read_and_priced(egvec):
    result = egvec(OPT)
    assert result.stdout.count('llvm.inline_asm "qadd4 $0, $1, $2;", "=r,r,r"') == 2
    assert "-> 2 instructions" in result.stderr and "; proved;" in result.stderr
    assert " 6 instructions" in egvec("cost - --target toy --set qadd4=3", result.stdout).stdout
