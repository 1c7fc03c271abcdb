"""The names that values have in the source. MLIR's parser drops them, but it keeps where each was defined."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from iree.compiler import ir

from egvec.mlir import spelling
from egvec.mlir.building import defined_by, nested
from egvec.mlir.document import Chunk, parse_document

_NAME = r"%([\w$.-]+)"
_RESULTS = re.compile(rf"(?:{_NAME}(?:\s*:\s*\d+)?\s*,\s*)*{_NAME}(?:\s*:\s*\d+)?\s*=\s*\Z")
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|(?m:^[ \t]*#[\w.$-]+\s*=\s*)?(?<![\w.$@%#!])loc\(|[()]')


class Named(NamedTuple):
    name: str  # Without its %. One of several results is `name#1`.
    line: int  # In the file.
    value: ir.Value


def values_of(function: ir.Operation) -> list[ir.Value]:
    return [value for op in nested(function) for value in defined_by(op)]


def named_values(chunk: Chunk, function: ir.Operation) -> list[Named]:
    """The function must be as it was parsed."""
    all_names = _names(chunk.text)
    names = all_names[list(chunk.functions()).index(function)] if all_names else []
    return [
        Named(name, chunk.line + line - 1, value) for (name, line), value in zip(names, values_of(function)) if name
    ]


@lru_cache(maxsize=4)
def _names(source: str) -> list[list[tuple[str, int]]]:
    """For each value of each function, its name and line."""
    text = _without_locations(spelling.to_new(source))
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    chunks = [chunk for chunk in parse_document("", text).chunks if chunk.module]

    def name(value: ir.Value) -> tuple[str, int]:
        if not (place := re.fullmatch(r'loc\("-":(\d+):(\d+)\)', str(value.location))):
            return "", 0
        line = int(place[1]) + chunks[0].line - 1
        at = starts[line - 1] + len(text[starts[line - 1] :][: int(place[2])].encode()[: int(place[2]) - 1].decode())
        if isinstance(value.owner, ir.Block):
            found = re.compile(_NAME).match(text, at)
            return found[1] if found else "", line
        found = _RESULTS.search(text, starts[max(0, line - 2)], at)
        groups = re.findall(rf"{_NAME}(?:\s*:\s*(\d+))?", found[0]) if found else []
        names = [
            f"{name}#{n}" if int(count or 1) > 1 else name for name, count in groups for n in range(int(count or 1))
        ]
        return names[value.result_number] if len(names) == len(value.owner.results) else "", line

    return [list(map(name, values_of(function))) for chunk in chunks for function in chunk.functions()]


def _without_locations(text: str) -> str:
    """With `loc(...)`, the parser would give that place instead of its own. Every line stays where it is."""
    kept, end, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        if not depth and token[0].endswith("loc(") and not token[0].startswith("//"):
            kept.append(text[end : token.start()])
            end, depth = token.start(), 1
        elif depth:
            depth += token[0].endswith("(") - (token[0] == ")")
            if not depth:
                kept.append("\n" * text.count("\n", end, token.end()))
                end = token.end()
    return "".join(kept) + text[end:]
