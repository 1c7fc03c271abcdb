"""The types of memrefs and tensors, and the values that stand for unknown ones."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from iree.compiler import ir

from egvec.frontend.mlir.indexed import DYNAMIC, indexed_type
from egvec.frontend.mlir.tree import new_context
from egvec.ir.terms import Term
from egvec.ir.types import Element

_SHAPED = re.compile(r"(memref|tensor)<((?:(?:\d+|\?)x)*)(vector<[\w]+>|\w+)(?:, (.*))?>")
_STRIDED = re.compile(r"strided<\[(.*?)\](?:, offset: (\S+))?>")


class Shaped(NamedTuple):
    """None stands for `?`. The dimensions of an element that is a vector count as the last ones of the shape."""

    is_memref: bool
    sizes: tuple[int | None, ...]
    element: Element
    inner: tuple[int, ...]  # Those last ones.
    strides: tuple[int | None, ...] | None  # None for the layout in rows.
    offset: int | None


class Tensor(NamedTuple):
    sizes: tuple[Term, ...]
    element: Element
    at: Callable[[tuple[Term, ...]], Term]  # Of a position that is in bounds.
    has_moving_parts: bool = False  # Whether it has been written at a place that is not constant.

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        return tuple(size.data for size in self.sizes) if all(size.kind == "const" for size in self.sizes) else None


@cache
def shaped_type(text: str, width: int) -> Shaped | None:
    found = _SHAPED.fullmatch(text)
    if not found or not (type := indexed_type(found[3], width)):
        return None
    kind, rest, inner = found[1], found[4] or "", type.shape or ()
    if kind == "tensor" and (rest or inner):
        return None
    if "affine_map" in rest and not (rest := _as_strides(text)):
        return None
    sizes = (*_numbers(found[2].split("x")[:-1]), *inner)
    if not (layout := _STRIDED.match(rest)):
        return Shaped(kind == "memref", sizes, type.element, inner, None, 0)
    if inner:
        return None
    strides = _numbers(layout[1].replace(",", " ").split())
    return Shaped(True, sizes, type.element, inner, strides, _numbers([layout[2] or "0"])[0])


def _as_strides(text: str) -> str:
    """The layout of a memref, if its affine map is one that strides can say."""
    try:
        strides, offset = ir.MemRefType(ir.Type.parse(text, new_context())).get_strides_and_offset()
    except (RuntimeError, ir.MLIRError):
        return ""
    *strides, offset = ("?" if number == DYNAMIC else str(number) for number in (*strides, offset))
    return f"strided<[{', '.join(strides)}], offset: {offset}>"


def _numbers(texts: Sequence[str]) -> tuple[int | None, ...]:
    return tuple(None if text == "?" else int(text) for text in texts)


def extent(offset: Term, sizes: Sequence[Term], strides: Sequence[Term]) -> int | None:
    """How many elements a block must have for that layout, if all of it is constant."""
    if any(term.kind != "const" for term in (offset, *sizes, *strides)):
        return None
    last = sum((size.data - 1) * stride.data for size, stride in zip(sizes, strides))
    return int(offset.data + last + 1) if math.prod(size.data for size in sizes) else 0
