"""Where the ops of a chunk stand in its text, and what the text calls their values."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate

from iree.compiler import ir

from egvec.frontend.mlir.text.parsing import ParsedChunk, parse
from egvec.frontend.mlir.text.source_names import SourceNames, without_locations
from egvec.frontend.mlir.text.tokens import RESULTS, Span, closing_bracket, indent_of, locations_in, only_ops
from egvec.frontend.mlir.tree import defined_by, nested, place_of

_NEXT_RESULTS = re.compile(rf"{RESULTS}\Z")


@lru_cache(maxsize=4)
def source_of(reading: ParsedChunk) -> Source:
    return Source(reading)


class Source:
    """The position of each op of `reading.original`, and the name of each value. Lines count from 1."""

    def __init__(self, reading: ParsedChunk) -> None:
        self.reading, self.text = reading, reading.source
        self.lines = self.text.split("\n")
        bare = without_locations(self.text)
        located = reading if bare == self.text else parse(bare, reading.module.context, bool(reading.fragment))
        finder = SourceNames(located.parsed)
        self.positions: dict[ir.Operation, tuple[int, int]] = {}
        self.names: dict[ir.Value, str] = {}
        self.value_lines: dict[ir.Value, int] = {}
        for op, twin in zip(nested(reading.original), nested(located.original)):
            self.positions[op] = finder.position(twin.location) or (0, 0)
            for value, twin_value in zip(defined_by(op), defined_by(twin)):
                name, self.value_lines[value] = finder.of(twin_value)
                self.names[value] = reading.fragment.name_for(name) if reading.fragment else name

    def span_of(self, function: ir.Operation) -> Span:
        """The offsets of the function's text, which ends before the next op or the brace that closes its parent."""
        start = self._offset(self.positions[function])
        following = bisect_right(self._starts, max(self.positions[op] for op in nested(function)))
        limit = self._offset(self._starts[following]) if following < len(self._starts) else len(self.text)
        code = self._ops[start:limit]
        code = code[: closing_bracket(code, 0)].rstrip()
        if code.endswith("="):
            code = _NEXT_RESULTS.sub("", code).rstrip()
        return start, start + len(code)

    def text_of(self, function: ir.Operation) -> str:
        return self.text[slice(*self.span_of(function))]

    def margin_of(self, op: ir.Operation) -> str:
        line, _ = self.positions[op]
        return indent_of(self.lines[line - 1])

    def location_text(self, location: ir.Location) -> str:
        """The `loc(...)` as the user wrote it, with its aliases. Empty for an op that had none."""
        return "" if place_of(location) else self._location_texts.get(location.attr) or str(location)

    def _offset(self, position: tuple[int, int]) -> int:
        line, column = position
        return self._line_starts[line - 1] + column

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    @cached_property
    def _starts(self) -> list[tuple[int, int]]:
        return sorted(set(self.positions.values()))

    @cached_property
    def _ops(self) -> str:
        return only_ops(self.text)

    @cached_property
    def _location_texts(self) -> dict[ir.Attribute, str]:
        """The parser tells what each stands for, when it is put on an op of its own after the text."""
        parsed = self.reading.parsed
        texts = list(dict.fromkeys(parsed[start:end].replace("\n", " ") for start, end in locations_in(parsed)))
        probes = "".join(f'\n"egvec.probe"() : () -> () {text}' for text in texts)
        module = ir.Module.parse(parsed + probes, self.reading.module.context)
        if self.reading.fragment:  # Aliases that it left behind were read as names.
            texts = [re.sub(r'^loc\("(#\w+)"\)$', r"loc(\1)", text) for text in texts]
        return {op.location.attr: text for op, text in zip(list(module.body.operations)[::-1], texts[::-1])}
