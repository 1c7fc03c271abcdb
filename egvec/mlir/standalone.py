"""A function on its own, in the spelling of the stock MLIR tools."""

from __future__ import annotations

from typing import NamedTuple

from iree.compiler import ir

from egvec.ir.types import Type, parse_type
from egvec.mlir.text import spelling


class Standalone(NamedTuple):
    text: str
    arguments: tuple[Type, ...]
    results: tuple[Type, ...]


def standalone(function: ir.Operation) -> Standalone | None:
    """None unless all that the function takes and gives fits in registers."""
    if function.name != "func.func":
        return None
    signature = ir.TypeAttr(function.attributes["function_type"]).value
    arguments, results = ([parse_type(str(type)) for type in types] for types in (signature.inputs, signature.results))
    if not results or None in arguments + results:
        return None
    text = spelling.to_old(function.get_asm(use_local_scope=True))
    return Standalone(text, tuple(filter(None, arguments)), tuple(filter(None, results)))
