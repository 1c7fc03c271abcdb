"""Parses one chunk, however it is spelled."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from iree.compiler import ir

from egvec.frontend.mlir.text.as_written import Carrier
from egvec.frontend.mlir.text.elements import replace_elements
from egvec.frontend.mlir.text.fragments import Fragment, is_fragment
from egvec.frontend.mlir.text.spelling import NEWEST, Origin, respell
from egvec.frontend.mlir.text.tokens import outside_strings
from egvec.frontend.mlir.tree import blocks, copy_of, functions_in, new_context, operations, place_of

# Each lesson from the parser takes another round. These bound the rounds, and the characters that they read.
_MAX_ROUNDS, _MAX_WORK = 5000, 1 << 28


class ParsedChunk(NamedTuple):
    module: ir.Module
    original: ir.Operation  # A copy of the module that stays as it was read.
    origin: Origin
    source: str
    parsed: str  # The text that the parser took in the end. Its lines are those of the chunk.
    fragment: Fragment | None = None

    def original_of(self, function: ir.Operation) -> ir.Operation:
        return dict(zip(functions_in(self.module.operation), functions_in(self.original)))[function]


class Unreadable(Exception):
    def __init__(self, line: int, cause: str, column: int = 0) -> None:
        super().__init__(line, cause, column)
        self.line, self.cause, self.column = line, cause, column

    def at(self, name: str, first_line: int) -> str:
        """The error message, for a chunk that starts on that line of that file."""
        column = f":{self.column}" if self.column else ""
        return f"{name}:{first_line + self.line - 1}{column}: {self.cause}"


def parse(
    text: str, context: ir.Context, may_be_fragment: bool = True, free: Mapping[str, str] | None = None
) -> ParsedChunk:
    """`free` gives the types of a fragment's free values, where they are known."""
    if "\N{NO-BREAK SPACE}" in text:  # As in text from a web page.
        text = outside_strings("\N{NO-BREAK SPACE}", lambda _: " ", text)
    code, origin = respell(text)
    if "_resource" in code:  # A context renames the resources that it has met before.
        context = new_context()
    fragment = Fragment(Carrier(code), free or {}) if may_be_fragment and is_fragment(code) else None
    carrier = fragment.carrier if fragment else None
    for _ in range(min(_MAX_ROUNDS, 1 + _MAX_WORK // (len(code) + 1))):
        attempt = (fragment or carrier).text() if carrier else code
        try:
            module = ir.Module.parse(attempt, context)
            break
        except ir.MLIRError as error:
            complaints = [_Complaint.of(each) for each in error.error_diagnostics] or [_Complaint(str(error))]
        carrier, first = carrier or Carrier(code), complaints[0]
        lines = attempt.split("\n") if fragment else []
        if fragment and fragment.learn([(each.message, each.text_in(lines)) for each in complaints]):
            continue
        if not carrier.learn(first.line - 1 if first.line else None, first.message):
            raise first.as_error(fragment)
    else:
        raise Unreadable(1, "too many of its ops are in a spelling that egvec can only guess at")
    if fragment:
        if len(operations(module.body)) > 1 or len(blocks(operations(module.body)[0])) > 1:
            raise Unreadable(fragment.span[0] + 1, "a fragment must be the ops of one block; give the whole function")
        fragment.close(module)
    if '"egvec.' in code:
        replace_elements(module.operation)
    terminators = 1 if fragment and fragment.terminator else 0  # One is carried whatever its spelling.
    if carrier and (carrier.hidden or len(carrier.ops) > terminators):
        origin = origin.before(NEWEST)
    return ParsedChunk(module, copy_of(module.operation), origin, text, attempt, fragment)


class _Complaint(NamedTuple):
    message: str
    line: int = 0  # Or none, where the op has a location of its own.
    column: int = 0
    location: str = ""

    @staticmethod
    def of(diagnostic: ir.DiagnosticInfo) -> _Complaint:
        try:
            message = diagnostic.message.strip()
        except UnicodeDecodeError:  # It quotes one byte of a character.
            message = "unexpected character"
        location = ir.Location.from_attr(diagnostic.location.attr, diagnostic.location.context)  # In its own class.
        if place := place_of(location):
            return _Complaint(message, *place)
        return _Complaint(message, location=str(location))

    def text_in(self, lines: list[str]) -> str:
        line = lines[self.line - 1] if 0 < self.line <= len(lines) else ""
        return line.encode()[self.column - 1 : self.column + 1000].decode(errors="ignore")

    def as_error(self, fragment: Fragment | None) -> Unreadable:
        if not self.line:
            return Unreadable(1, f"{self.message}, at {self.location}" if self.location else self.message)
        opening = len(fragment.opening) if fragment and self.line == fragment.span[0] + 1 else 0
        return Unreadable(self.line, self.message, max(1, self.column - opening))
