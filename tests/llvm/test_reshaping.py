"""Runs the chunks of cases/llvm/reshaping.ll through the passes that come before the search, and through no others.

Each result must be valid, and each widening proved. `HAS: regex` and `LACKS: regex` are of the result.
"""

import re

import pytest
from support import CASE_FILES

from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.llvm.parsing import is_valid
from egvec.passes.straighten import straighten
from egvec.passes.widen import widen
from egvec.verify.llvm_walks import is_widening

CHUNKS = (CASE_FILES / "llvm" / "reshaping.ll").read_text().split("; -----\n")


@pytest.mark.parametrize("chunk", CHUNKS, ids=[chunk[2:60].partition("\n")[0] for chunk in CHUNKS])
def test_reshaped(chunk):
    file = LlvmFile("case.ll", re.sub(r"(?m)^;.*\n", "", chunk).encode())
    [function] = file.functions
    if straighten(kernel := function.read(32)).changed:
        function.write(kernel)
    straight = function.current
    if widen(kernel := function.read(32), 16).changed:
        function.write(kernel)
        assert is_widening(straight, function.current, file.input, 32)
    assert is_valid(file.with_changes([function])), function.text()
    expectations = re.findall(r"(?m)^; (HAS|LACKS): (.*)", chunk)
    assert expectations
    for word, pattern in expectations:
        assert bool(re.search(pattern, function.text())) == (word == "HAS"), function.text()
