"""Which lanes of a warp hold which elements of a vector.

Over 32 lanes, `vector<4x16xf32>` in the layout (Cut(4, 8), Cut(8, 1)) gives lane 11 columns 6 and 7 of row 1.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from egvec.ir.types import Type


class Cut(NamedTuple):
    """A dimension in `parts` equal blocks, of which a lane holds block `lane // stride % parts`."""

    parts: int = 1
    stride: int = 1

    @property
    def rounds(self) -> int:
        """The rounds of shuffles that a butterfly over the parts takes."""
        return self.parts.bit_length() - 1


Layout = tuple[Cut, ...]  # One for each dimension. A scalar has none.


def whole(shape: Sequence[int]) -> Layout:
    """Every lane holds everything."""
    return (Cut(),) * len(shape)


def parts(layout: Layout) -> int:
    return math.prod(cut.parts for cut in layout)


def is_split(layout: Layout) -> bool:
    return parts(layout) > 1


def row_major(counts: Sequence[int]) -> Layout:
    return tuple(Cut(count, math.prod(counts[at + 1 :])) if count > 1 else Cut() for at, count in enumerate(counts))


def at_boundary(full: Sequence[int], own: Sequence[int]) -> Layout:
    """The layout that a region implies by the shapes of a value inside and outside it."""
    return row_major([size // part for size, part in zip(full, own)])


def natural(shape: Sequence[int], lanes: int) -> Layout:
    """Cuts one dimension if it can, the innermost, so that neighbouring lanes touch neighbouring memory."""
    fitting = [at for at, size in enumerate(shape) if size % lanes == 0]
    counts = [1] * len(shape)
    for at in fitting[-1:] or reversed(range(len(shape))):
        counts[at] = math.gcd(shape[at], lanes // math.prod(counts))
    return row_major(counts) if math.prod(counts) == lanes else whole(shape)


def own_type(type: Type, layout: Layout) -> Type:
    """The type of one lane's part."""
    shape = type.shape and tuple(size // cut.parts for size, cut in zip(type.shape, layout))
    return type._replace(shape=shape)


def locate(position: Sequence[int], shape: Sequence[int], layout: Layout) -> tuple[int, int]:
    """The first lane that holds an element, and the element's place in that lane's flattened part."""
    lane = place = 0
    for index, size, cut in zip(position, shape, layout):
        block = size // cut.parts
        lane, place = lane + index // block * cut.stride, place * block + index % block
    return lane, place
