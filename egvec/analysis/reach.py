"""Which values lie in a range because they are copies of one that does."""

from collections.abc import Mapping

from egvec.analysis.assumptions import DECLARATION, Range
from egvec.ir.arith import INDEX_CASTS
from egvec.ir.kernel import Kernel, Name, Operation
from egvec.ir.types import INDEX, WORD, parse_with_index

# Each lane of their result is a lane of their first operand.
_COPIES = ("vector.broadcast", "vector.shape_cast", "vector.transpose", "vector.extract_strided_slice", DECLARATION)


def reached(kernel: Kernel, ranges: Mapping[Name, Range]) -> dict[Name, Name]:
    """For each value that is known to lie in the range of one of these, that one."""
    sources = {name: name for name in ranges}
    for op in kernel.ops if ranges else ():
        extracts = (
            op.name == "vector.extract" and len(op.operands) == 1 and "-1" not in op.attributes["static_position"]
        )
        if op.name in _COPIES or op.name in INDEX_CASTS or extracts:
            for operand, result in zip(op.operands, op.results):
                if operand in sources and (op.name not in INDEX_CASTS or _survives(op, ranges[sources[operand]])):
                    sources.setdefault(result, sources[operand])
    return sources


def _survives(cast: Operation, claim: Range) -> bool:
    """Whether the cast keeps every number of the range, even where an index has only 32 bits."""
    types = [parse_with_index(name.spelled_type) for name in (*cast.operands, *cast.results)]
    width = min(0 if type is None else WORD if type.element == INDEX else type.element.width for type in types)
    if cast.name == "arith.index_castui":
        return claim.low >= 0 and claim.high < 1 << width
    return width > 0 and -(1 << width - 1) <= claim.low and claim.high < 1 << width - 1
