"""`vector.mask` around arithmetic. It is read as one op, in which a lane that is off adds nothing."""

from iree.compiler import ir

from egvec.frontend.mlir.tree import children

_ARITHMETIC = ("vector.reduction", "vector.multi_reduction", "vector.contract", "vector.outerproduct")


def masked_arithmetic(op: ir.Operation) -> ir.Operation | None:
    """The op inside, if this is such a mask."""
    if op.name != "vector.mask" or len(op.operands) != 1:  # A second operand is a passthru, which is not modelled.
        return None
    inner, *rest = children(op)
    return inner if inner.name in _ARITHMETIC and list(rest[0].operands) == list(inner.results) else None
