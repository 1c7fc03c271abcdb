"""What several test files need."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from egvec.cli.group import egvec as main
from egvec.errors import ToolError
from egvec.files import display_name, read_text
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.reader import KernelReader
from egvec.ir.dataflow import program_of_block
from egvec.search.rewrite.load import parse_rules
from egvec.target.load import load_target
from egvec.toolchain.backends import backend_of

TESTS = Path(__file__).parent
ROOT, CASE_FILES = TESTS.parent, TESTS / "cases"
BENCH = ROOT / "bench" / "cases"
IN_THIS_PROCESS = ("--jobs", "0", "--no-cache")  # For tests that replace a part of egvec.


def egvec(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)


def programs_in(text, threads=32):
    """Each function of the text, all of whose ops must be modelled."""
    chunks = parse_document("test", text).chunks
    return [
        program_of_block(KernelReader(threads).read(function).body[0])
        for chunk in chunks
        for function in chunk.functions()
    ]


def measurable(name):
    """The target; the test is skipped where its compilers are missing."""
    target = load_target(name)
    try:
        backend_of(target)
    except ToolError as missing:
        pytest.skip(str(missing))
    return target


def load_rules(path):
    return parse_rules(read_text(path), display_name(path))


def diffs_in(folder, head=""):
    """The old and the new text of each pair, by its first line. A blank line ends a pair."""
    pairs = {}
    for path in sorted(folder.glob("*.diff")):
        for title, *lines in map(str.splitlines, path.read_text().split("\n\n")):
            sides = (head + "".join(f"{line[1:]}\n" for line in lines if line[0] in (" ", mark)) for mark in "-+")
            pairs[f"{path.stem}: {title.partition(' ')[2]}"] = tuple(sides)
    return pairs
