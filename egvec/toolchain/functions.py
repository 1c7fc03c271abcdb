"""The functions of a text in MLIR, as the real compilers are given them."""

from functools import cache
from pathlib import Path

from egvec.errors import ToolError
from egvec.frontend.mlir.document import Document, parse_document, read_document
from egvec.frontend.mlir.tree import name_of, new_context
from egvec.toolchain import Function
from egvec.toolchain.standalone import as_function

_context = cache(new_context)  # To make one takes as long as to read several islands.


def measurable_in(document: Document) -> list[tuple[str, Function | ToolError]]:
    return [(name_of(op), as_function(op)) for chunk in document.chunks for op in chunk.functions()]


def functions_in(name: str, text: str) -> list[tuple[str, Function | ToolError]]:
    return measurable_in(parse_document(name, text, context=_context()))


def functions_of(path: Path) -> list[Function]:
    """The functions of a file that take and give scalars and vectors."""
    found = (function for _, function in measurable_in(read_document(path)))
    return [function for function in found if isinstance(function, Function) and function.is_on_registers]
