"""The values of a function, under the names that they have in the source."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from iree.compiler import ir

from egvec.mlir.building import defined_by, nested
from egvec.mlir.document import Chunk
from egvec.mlir.text.parsing import parse
from egvec.mlir.text.source_names import SourceNames, without_locations
from egvec.mlir.tree import functions_in, new_context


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
    reading = parse(without_locations(source), new_context())
    names = SourceNames(reading.parsed)

    def name(value: ir.Value) -> tuple[str, int]:
        own, line = names.of(value)
        return (reading.fragment.name_for(own) if reading.fragment else own)[1:], line

    return [list(map(name, values_of(function))) for function in functions_in(reading.module.operation)]
