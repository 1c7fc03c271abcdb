"""A command never damages the user's files."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from support import BENCH, IN_THIS_PROCESS, egvec

from egvec import files
from egvec.errors import InputError

ZIP = (BENCH / "founding" / "shuffle_is_interleave.mlir").read_text()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in ("k.mlir", "in/a.mlir", "in/b.mlir"):
        Path(name).write_text(ZIP)
    Path("base.toml").write_text('format = 1\nextends = "generic"\n')
    Path("m.toml").write_text('format = 1\nextends = "base.toml"\n')
    Path("r.egg").write_text('(rewrite (andi t x x) x :name "mine")\n')
    Path("soft").symlink_to("k.mlir")
    Path("hard").hardlink_to("k.mlir")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def opt(*arguments):
    result = egvec("opt", "-t", "generic", *IN_THIS_PROCESS, *arguments)
    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "opt k.mlir --report k.mlir",
        "opt k.mlir --report soft",
        "opt k.mlir --report hard",
        "opt k.mlir -o m.toml",
        "opt k.mlir -o base.toml",
        "opt k.mlir -o r.egg",
        "opt in --report in/b.mlir",
        "explain k.mlir --dot m.toml",
        "explain k.mlir --filecheck hard",
        "explore k.mlir --html base.toml",
        "explore k.mlir --csv r.egg",
        "iree k.mlir -o soft",
        "iree k.mlir --report m.toml",
        "iree k.mlir -- -o r.egg",
    ],
)
def test_no_output_is_an_input(command):
    before, (name, *rest) = contents(), command.split()
    result = egvec(name, "-t", "m.toml", "--rules", "r.egg", *rest)
    assert result.exit_code == 2 and "cannot write: it is an input" in result.stderr
    assert contents() == before


def test_a_result_may_replace_its_own_input_alone():
    Path("out").mkdir()
    Path("out/a.mlir").symlink_to("../in/b.mlir")
    assert "it is an input" in egvec("opt", "in", "-t", "generic", "-o", "out").stderr
    opt("k.mlir", "-o", "k.mlir")
    opt("in", "-o", "in")
    assert all("vector.interleave" in Path(name).read_text() for name in ("k.mlir", "in/a.mlir"))


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o755])
def test_an_output_keeps_its_mode(mode):
    os.chmod("k.mlir", mode)
    opt("k.mlir", "-o", "k.mlir")
    assert stat.S_IMODE(os.stat("k.mlir").st_mode) == mode


def test_a_draft_is_private_from_the_start(monkeypatch):
    os.chmod("k.mlir", 0o600)
    monkeypatch.setattr(Path, "chmod", lambda *_: None)
    files.write_text(Path("k.mlir"), "new")
    assert stat.S_IMODE(os.stat("k.mlir").st_mode) == 0o600


def test_a_failed_write_leaves_nothing():
    before = contents()
    with pytest.raises(InputError, match="/c: cannot write"):
        files.write_all({Path("in/a.mlir"): b"new", Path("out/deep/b"): b"new", Path("k.mlir/c"): b"new"})
    assert contents() == before


def test_an_output_folder_within_the_input_is_not_read():
    opt("in", "-o", "in/out")
    first = contents()
    opt("in", "-o", "in/out")
    assert contents() == first and Path("in/out/a.mlir") in first


def test_importing_needs_no_module_that_windows_lacks():
    script = "import sys; sys.modules['resource'] = None; import egvec.frontend.mlir.document"
    subprocess.run([sys.executable, "-c", script], check=True)
