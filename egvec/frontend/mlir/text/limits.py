"""Refuses text on which MLIR, which recurses and sets no limits, would overflow its stack or fill the memory."""

import math
import re

import numpy as np

from egvec.errors import InputError
from egvec.files import MAX_BYTES
from egvec.frontend.mlir.text.tokens import ALIAS, NAME, STRING

MAX_NESTING = 200
MAX_CHAIN = 1000  # Operators in an affine expression, and levels that aliases add up to.
MAX_RESULTS = 1 << 20

_NOT_BRACKETS = re.compile(f"{STRING}|//.*|->|>=|<=")
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"([{<")], _STEPS[list(b")]}>")] = 1, -1
_BLOCK = 1 << 22
_AFFINE = re.compile(r"affine[._]")
_AFFINE_TOKEN = re.compile(r"%[\w$.-]++|[-+*,()[\]{}]|(?:floordiv|ceildiv|mod)\b")
_ALIAS_TOKEN = re.compile(r"[#!][\w$.-]++(?![ \t]*+[=<])|[][(){}<>\n]")
_UNPACKED = re.compile(r"vector\.to_elements\b[^<\n]{0,200}+<((?:\d{1,20}x){1,64})")
_GROUP = re.compile(NAME + r":(\d{7,20})")


def check_limits(name: str, first_line: int, text: str) -> None:
    code = _NOT_BRACKETS.sub("", text.replace('"vector.to_elements"', "vector.to_elements"))
    for find, cause in (
        (_too_deep, f"nested deeper than the limit of {MAX_NESTING}"),
        (_long_expression, f"an affine expression has more operators than the limit of {MAX_CHAIN}"),
        (_swollen_alias, f"this alias expands past the limits of {MAX_CHAIN} levels and {MAX_BYTES >> 20} MiB"),
        (_many_results, f"this op has more results than the limit of {MAX_RESULTS}"),
    ):
        if (at := find(code)) is not None:
            line = first_line + code.count("\n", 0, at)
            raise InputError(f"{name}:{line}: {cause}")


def _too_deep(code: str) -> int | None:
    depth = 0
    for start in range(0, len(code), _BLOCK):
        steps = _STEPS[np.frombuffer(code[start : start + _BLOCK].encode("ascii", "replace"), np.uint8)]
        depths = depth + np.cumsum(steps, dtype=np.int32)
        depths -= np.minimum.accumulate(np.minimum(depths, 0))  # A stray closing bracket buys no depth.
        if depths.max() > MAX_NESTING:
            return start + int(np.argmax(depths > MAX_NESTING))
        depth = int(depths[-1])
    return None


def _long_expression(code: str) -> int | None:
    """The parser takes a call for each operator. Expressions stand in round or square brackets, between commas."""
    if not (first := _AFFINE.search(code)) or sum(map(code.count, ("+", "-", "*", "div", "mod"))) <= MAX_CHAIN:
        return None
    # The tokens of one expression are counted: in `(d0 + d1, d2)`, the comma starts the count again.
    opened, count = [("{", 0)], 0
    for found in _AFFINE_TOKEN.finditer(code, first.start()):
        token, (bracket, before) = found[0], opened[-1]
        if token in "([{":
            opened.append((token, count))
        elif token in ")]}":
            del opened[max(1, len(opened) - 1) :]
            count = count if opened[-1][0] != "{" and token == ")" else before
        elif token == ",":
            count = before
        elif token[0] != "%" and bracket != "{":
            count += 1
        if count > MAX_CHAIN:
            return found.start()
    return None


def _swollen_alias(code: str) -> int | None:
    """Aliases of aliases nest without brackets, and may double at each step. Locations are printed unexpanded."""
    depths: dict[str, int] = {}
    sizes: dict[str, int] = {}
    aliases = list(ALIAS.finditer(code))
    for alias, limit in zip(aliases, [*(each.start() for each in aliases[1:]), len(code)]):
        depth, deepest, size = 0, 0, len(alias[0])
        for found in _ALIAS_TOKEN.finditer(code, alias.start(2), limit):
            if found[0] == "\n" and depth <= 0:
                break
            depth += (found[0] in "([{<") - (found[0] in ")]}>")
            deepest, size = max(deepest, depth + depths.get(found[0], 0)), size + sizes.get(found[0], 0)
        depths[alias[1]] = deepest
        sizes[alias[1]] = 0 if alias[2].lstrip().startswith("loc(") else size
        if deepest > MAX_CHAIN or size > MAX_BYTES:
            return alias.start()
    return None


def _many_results(code: str) -> int | None:
    for found in _UNPACKED.finditer(code):
        if math.prod(map(int, found[1].split("x")[:-1])) > MAX_RESULTS:
            return found.start()
    return next((found.start() for found in _GROUP.finditer(code) if int(found[1]) > MAX_RESULTS), None)
