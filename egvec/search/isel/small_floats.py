"""Finds the results that are a byte widened as an 8-bit float, however integer code does that.

Such code has a select for the subnormals, or for each of them. All 256 values tell what it computes.
"""

from collections.abc import Sequence

import numpy as np

from egvec.ir.numbers import are_nan, compute
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, lanewise
from egvec.ir.types import BF16, F16, F32, FLOATS, Element
from egvec.search.simplify.enumerate import expression_of
from egvec.search.simplify.expressions import values_of

_MAX_OPS = 64
_BYTES = np.arange(256, dtype=np.uint64)


def with_conversions(results: Sequence[Value]) -> tuple[Term, ...]:
    """A NaN may come out with other bits, so this holds only of whole results."""
    return tuple(_as_conversion(term, type.element) or term for term, type in results)


def _as_conversion(term: Term, wide: Element) -> Term | None:
    found = expression_of(term, through_casts=True, most_ops=_MAX_OPS) if wide in (F16, BF16, F32) else None
    if not found or found.lane.bits != wide.width or [leaf.bits for leaf in found.leaves] != [8 * term.lanes]:
        return None
    goal = values_of(found.lane, [_BYTES])
    for op in (Op("extf", (Element(name, 8),), wide) for name in FLOATS if name.startswith("f8")):
        own = compute(op, [_BYTES])
        if np.all((own == goal) | (are_nan(own, wide) & are_nan(goal, wide))):
            return lanewise(op, *found.leaves)
    return None
