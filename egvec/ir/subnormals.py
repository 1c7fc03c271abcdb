"""Which ops have another meaning where subnormals are flushed to zero."""

from collections.abc import Collection, Sequence

from egvec.ir.arith import SIGN_OPS
from egvec.ir.ops import expanded
from egvec.ir.terms import Op, Term, walk
from egvec.ir.warp import is_exchange


def may_meet_subnormal(op: Op, types: Collection[str]) -> bool:
    """Whether the op may compute with a subnormal of one of those float types, or make one."""
    if op.name in ("bitcast", "fence", "select", "sitofp", "uitofp", *SIGN_OPS) or is_exchange(op):
        return False
    if any(element.name in types for element in op.operands):
        return True
    if op.name == "extf":  # The least number of f8E4M3FN is normal in f16, and that of f8E5M2 is not.
        source = op.operands[0].format
        least = min(-source.bias, 1 - source.bias - source.mantissa)
        return op.result.name in types and least < 1 - op.result.format.bias
    return op.result.name in types


def has_subnormals(roots: Sequence[Term], types: Collection[str]) -> bool:
    """Whether any op under the roots may meet one."""
    return any(term.kind == "lanewise" and may_meet_subnormal(term.data, types) for term in walk(expanded(roots)))
