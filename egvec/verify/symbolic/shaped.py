"""The types of memrefs and tensors, and what a tensor's value is."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from iree.compiler import ir

from egvec.frontend.mlir.indexed import DYNAMIC, indexed_type
from egvec.frontend.mlir.tree import new_context
from egvec.ir.terms import Term
from egvec.ir.types import Element

Position = tuple[Term, ...]  # An index for each dimension.
_context = cache(new_context)


class Shaped(NamedTuple):
    """A memref or tensor type. None stands for `?`. An element that is a vector adds its dimensions to `sizes`."""

    is_memref: bool
    sizes: tuple[int | None, ...]
    element: Element
    inner: tuple[int, ...]  # The shape of such an element.
    strides: tuple[int | None, ...] | None  # None for the layout in rows.
    offset: int | None


class Tensor(NamedTuple):
    sizes: tuple[Term, ...]
    element: Element
    at: Callable[[Position], Term]  # The element at a position that is in bounds.
    has_moving_parts: bool = False  # Whether it has been written at a place that is not constant.


@cache
def shaped_type(text: str, width: int) -> Shaped | None:
    """None for any other type, and for an unranked one, an encoded tensor, or a layout that is not strided."""
    if not text.startswith(("memref<", "tensor<")):
        return None
    try:
        type = ir.Type.parse(text, _context())
        if not type.has_rank or not (element := indexed_type(str(type.element_type), width)):
            return None
        inner, is_memref = element.shape or (), isinstance(type, ir.MemRefType)
        in_rows = Shaped(is_memref, (*_static(type.shape), *inner), element.element, inner, None, 0)
        if not is_memref:
            return None if inner or type.encoding is not None else in_rows
        if type.layout == ir.MemRefType.get(type.shape, type.element_type, loc=ir.Location.unknown(_context())).layout:
            return in_rows
        strides, offset = type.get_strides_and_offset()
    except (RuntimeError, ir.MLIRError):
        return None
    return None if inner else in_rows._replace(strides=_static(strides), offset=_static([offset])[0])


def _static(numbers: Iterable[int]) -> tuple[int | None, ...]:
    return tuple(None if number == DYNAMIC else number for number in numbers)


def static_shape(sizes: Sequence[Term]) -> tuple[int, ...] | None:
    return tuple(size.data for size in sizes) if all(size.kind == "const" for size in sizes) else None


def extent(offset: Term, sizes: Sequence[Term], strides: Sequence[Term]) -> int | None:
    """How many elements a buffer must have for that layout, if all of it is constant."""
    if any(term.kind != "const" for term in (offset, *sizes, *strides)):
        return None
    last = sum((size.data - 1) * stride.data for size, stride in zip(sizes, strides))
    return int(offset.data + last + 1) if math.prod(size.data for size in sizes) else 0
