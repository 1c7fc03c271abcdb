"""The names that values have in a text. MLIR's parser drops them, but it keeps where each op and argument stood."""

from __future__ import annotations

import re

from iree.compiler import ir

from egvec.mlir.text.tokens import NAME, RESULTS, STRING, result_names

_LEFT_SIDE = re.compile(rf"{RESULTS}(?=\s*+\Z)")
_REACH = 1 << 14  # Characters of one op's results.


def without_locations(text: str) -> str:
    """Without its `loc(...)`, each op is located where it stands in the text, and that leads to its name."""
    kept, start, depth = [], 0, 0
    if "loc(" not in text:
        return text
    for token in re.finditer(rf"{STRING}|//.*|(?:^#[\w.]+ = |(?<![\w@%.$#!-]))loc\(|[()]", text, re.M):
        if depth:
            depth += {"(": 1, ")": -1}.get(token[0][-1], 0)
            if not depth:
                kept.append("\n" * text.count("\n", start, token.end()))
                start = token.end()
        elif token[0].endswith("loc(") and not token[0].startswith("//"):
            kept.append(text[start : token.start()])
            start, depth = token.start(), 1
    return "".join(kept) + text[start:]


class SourceNames:
    """For values that were parsed from just this text, which has no locations."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")

    def of(self, value: ir.Value) -> tuple[str, int]:
        """Its name, as its users write it, and its line. A value may have no name."""
        place = value.location
        if not (isinstance(place, ir.FileLineColLoc) and place.filename == "-" and place.start_line):
            return "", 0
        line, row = place.start_line, self.lines[place.start_line - 1].encode()
        before, after = row[: place.start_col - 1].decode(), row[place.start_col - 1 :][:_REACH].decode(errors="ignore")
        if isinstance(value.owner, ir.Block):
            return found[0] if (found := re.match(NAME, after)) else "", line
        # The results may start on earlier lines.
        for earlier in reversed(self.lines[max(0, line - 64) : line - 1]):
            if before.strip() and not earlier.rstrip().endswith(","):
                break
            before = earlier + before
        names = result_names(found[0]) if (found := _LEFT_SIDE.search(before[-_REACH:])) else []
        return names[value.result_number] if len(names) == len(value.owner.results) else "", line
