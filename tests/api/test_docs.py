"""Runs what the docs show. A `text` block holds lines that the `sh` block before it prints, with ... for any text."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(text):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)


def examples():
    for page in PAGES:
        for (first, commands), (second, shown) in pairwise(blocks(page.read_text())):
            if (first, second) == ("sh", "text"):
                yield pytest.param(commands, shown, id=page.stem)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "bench").symlink_to(ROOT / "bench")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(("commands", "shown"), list(examples()))
def test_example(commands, shown, clone):
    run = subprocess.run(["bash", "-ec", commands], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert run.returncode == 0, run.stdout
    for line in shown.splitlines():
        assert re.search(".*".join(map(re.escape, line.strip().split("..."))), run.stdout), run.stdout


def test_the_python_example(clone, capsys):
    [(_, code)] = blocks((ROOT / "docs" / "python.md").read_text())
    exec(code)
    assert "'after': 4" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_paths(page):
    for path in re.findall(r"\b(?:egvec|bench|rules|tests)/[\w/]+(?:\.(?:py|egg))?(?=`| -)", page.read_text()):
        assert (ROOT / path).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
