"""What distribution knows of an op. Of any other it assumes the worst."""

import re

from iree.compiler import ir

from egvec.frontend.mlir.building import plain_type, splat_of
from egvec.frontend.mlir.tree import Operation, Value, definer
from egvec.ir.types import Type

REGION = "gpu.warp_execute_on_lane_0"
CONTROL = ("scf.for", "scf.if")
READS = ("vector.transfer_read", "vector.load", "vector.maskedload", "memref.load")
WRITES = ("vector.transfer_write", "vector.store", "vector.maskedstore", "memref.store")
ACCESSES = (*READS, *WRITES)

_PURE = re.compile(
    r"""(arith|math|index|ub)\..* | vector\.(?!print).* | affine\.(apply|min|max|(de)?linearize_index)
    | memref\.(subview|view|cast|reinterpret_cast|(expand|collapse)_shape|dim|get_global|assume_alignment)
    | gpu\.(block_id|block_dim|grid_dim|subgroup_id|subgroup_size|num_subgroups)
    | hal\.interface\..* | util\.assume\.int""",
    re.VERBOSE,
)


def is_memory(value: Value) -> bool:
    return str(value.type).startswith("memref<")


def is_pure(op: Operation) -> bool:
    """Whether it touches no memory, and gives every lane the same results for the same operands."""
    touches_memory = op.name.startswith("vector.") and any(map(is_memory, op.operands))
    return bool(_PURE.fullmatch(op.name)) and not touches_memory and not len(op.regions)


def is_lanewise(op: Operation) -> bool:
    return op.name.startswith(("arith.", "math.")) or op.name == "vector.fma"


def is_formula(value: Value) -> bool:
    """Whether a lane can make any part of the vector from scalars alone."""
    if (op := definer(value)) is None:
        return False
    if op.name == "vector.broadcast":
        return plain_type(op.operands[0]) is not None and type_of(op.operands[0]).shape is None
    return op.name in ("vector.step", "vector.create_mask", "ub.poison") or splat_of(op) is not None


def type_of(value: Value) -> Type:
    type = plain_type(value)
    assert type is not None, value
    return type


def memory_of(access: Operation) -> int:
    """The position of the memref among the operands. The indices follow it."""
    return next(number for number, value in enumerate(access.operands) if is_memory(value))


def data_of(access: Operation) -> Value:
    """The value that the access loads or stores."""
    return access.results[0] if access.name in READS else access.operands[-1 if "masked" in access.name else 0]


def indexed_dimensions(access: Operation) -> list[int | None]:
    """For each dimension of the vector, the dimension of the memref that it runs along, if any."""
    if "permutation_map" in access.attributes:
        results = access.attributes["permutation_map"].value.results
        return [each.position if isinstance(each, ir.AffineDimExpr) else None for each in results]
    rank = access.operands[memory_of(access)].type.rank
    return list(range(rank - len(type_of(data_of(access)).shape or ()), rank))
