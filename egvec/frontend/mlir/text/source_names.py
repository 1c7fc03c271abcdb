"""The names that values have in a text. MLIR's parser drops them, but it keeps where each op and argument stood."""

import re

from iree.compiler import ir

from egvec.frontend.mlir.text.tokens import NAME, RESULTS, blanked, locations_in, result_names
from egvec.frontend.mlir.tree import place_of

_LEFT_SIDE = re.compile(rf"{RESULTS}(?=\s*+\Z)")
_REACH = 1 << 14  # Characters of one op's results.


def without_locations(text: str) -> str:
    """Blanks each `loc(...)`. The parser then locates each op where it stands in the text, which gives its name."""
    return blanked(text, locations_in(text))


class SourceNames:
    """Looks up the names of values that were parsed from this very text, which must have no locations."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")

    def position(self, location: ir.Location) -> tuple[int, int] | None:
        """The line from 1, and the characters before it on that line. The parser counts bytes."""
        if not (place := place_of(location)):
            return None
        line, column = place
        return line, len(self.lines[line - 1].encode()[: column - 1].decode())

    def of(self, value: ir.Value) -> tuple[str, int]:
        """The value's name, as its users write it, and its line. The name may be empty."""
        if not (position := self.position(value.location)):
            return "", 0
        line, column = position
        before, after = self.lines[line - 1][:column], self.lines[line - 1][column : column + _REACH]
        if isinstance(value.owner, ir.Block):
            return found[0] if (found := re.match(NAME, after)) else "", line
        # The results may start on earlier lines.
        for earlier in reversed(self.lines[max(0, line - 64) : line - 1]):
            if before.strip() and not earlier.rstrip().endswith(","):
                break
            before = earlier + before
        names = result_names(found[0]) if (found := _LEFT_SIDE.search(before[-_REACH:])) else []
        return names[value.result_number] if len(names) == len(value.owner.results) else "", line
