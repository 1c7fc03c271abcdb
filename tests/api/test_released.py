"""The first release's files and interface keep working. All in cases/released was written or accepted by that release.

Only the command line and `egvec.api` are used here, as all else is private.
"""

import json
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from released_interface import interface
from support import CASE_FILES

from egvec import api
from egvec.cli.group import egvec as main

RELEASED = CASE_FILES / "released"
MODEL = "my-gfx1100.toml"
WORDING = ("stop", "notes", "skipped")  # Fields for people, which keep their type and no more.


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


def egvec(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_flags_names_signatures_and_fields_are_all_there():
    released = set(Path("interface.txt").read_text().splitlines())
    assert "egvec opt --target VALUE" in released
    required = dict(line.split(" requires ") for line in interface() if " requires " in line)
    for line in released - interface():  # What was required may have become optional.
        name, _, before = line.partition(" requires ")
        assert before and set(required[name].split(", ")) <= {*before.split(", "), "nothing"}, line


@pytest.mark.parametrize("file", ["all_features.egg", "named_ops.egg"])
def test_rule_files_are_read(file):
    rules = json.loads(egvec("rules", file, "--json").stdout)["rules"]
    written = re.findall(r'(?s)\(rewrite(.*?):name "(.*?)"', Path(file).read_text())
    assert [(rule["name"], rule["subsumes"]) for rule in rules] == [(name, ":subsume" in own) for own, name in written]


def test_rules_are_still_proved():
    proofs = api.prove("all_features.egg")
    assert proofs, str(proofs)


def test_a_rule_still_fires():
    [function] = api.optimize("median.mlir", MODEL, rules="median.egg", measure=False).functions
    assert function.verdict == "proved" and function.after.instructions <= 4 < function.before.instructions


def test_cost_models_keep_their_meaning():
    assert "llvm.amdgcn.perm" in api.optimize("kernels.mlir", MODEL, measure=False).mlir
    assert "not legal on this target" in egvec("cost", "kernels.mlir", "--target", "my-spirv.toml").output
    dear = api.load_target(MODEL, settings={"addi-i32": 3})
    assert api.optimize("kernels.mlir", dear, measure=False).functions[1].weighted.before.instructions == 8 * 3


def differences(old, new, path=""):
    """Where the new report lacks a field of the old one, or means something else by it."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new[key], f"{path}.{key}") if key in new else [f"{path}.{key} is gone"]
    elif path.endswith(WORDING):
        if type(old) is not type(new) or (old and not new):
            yield f"{path} was {old!r}, and is {new!r}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new)):
            yield from differences(*pair, f"{path}[{number}]")
    elif ".after." in path:  # A result may get better.
        if not 0 < new <= old + 1:
            yield f"{path} was {old}, and is {new}"
    elif new != (pytest.approx(old, rel=0.25) if ".before." in path else old):  # Pricing may be refined.
        yield f"{path} was {old!r}, and is {new!r}"


def test_a_report_has_every_field_that_it_had():
    new = json.loads(api.optimize("kernels.mlir", MODEL, measure=False).to_json())
    assert list(differences(json.loads(Path("report.json").read_text()), new)) == []


def test_an_old_cache_is_harmless():
    """Its keys cover egvec's source, so its entries miss. They must be neither misread nor damaged."""

    def entries():
        return {path: path.read_bytes() for path in Path("cache").rglob("*") if path.is_file()}

    def optimized(cache):
        return api.optimize("kernels.mlir", MODEL, measure=False, resources=api.Resources(jobs=0, cache=cache))

    old, fresh = entries(), optimized(False)
    for result in (optimized("cache"), optimized("cache")):
        assert (result.mlir, result.to_json(), result.notes) == (fresh.mlir, fresh.to_json(), [])
    assert old and old.items() < entries().items()
    assert [function.result for function in api.verify("kernels.mlir", fresh.mlir).functions] == ["proved"] * 2
