"""The values of a function that come from outside it, and that it could be given in another order."""

from collections import defaultdict

from egvec.ir.kernel import Kernel, Name

_LOADS = (
    "vector.load",
    "vector.transfer_read",
    "memref.load",
    "affine.load",
    "affine.vector_load",
    "tensor.extract",
    "load",
)
# Their result is the memory of their first operand.
_VIEWS = (
    *("memref.subview", "memref.cast", "memref.reinterpret_cast", "memref.assume_alignment", "memref.view"),
    *("memref.collapse_shape", "memref.expand_shape", "amdgpu.fat_raw_buffer_cast", "tensor.extract_slice"),
    "getelementptr",
)


def constant_operands(kernel: Kernel) -> list[list[Name]]:
    """Each argument alone, and together all that is loaded from a buffer which the function only reads."""
    loads: dict[Name, list[Name]] = defaultdict(list)
    for op in (op for op in kernel.ops if op.name in _LOADS):
        loads[_buffer(op.operands[0])].append(op.results[0])
    arguments = [[argument] for argument in kernel.arguments]
    return arguments + [values for buffer, values in loads.items() if _is_only_read(buffer)]


def _buffer(value: Name) -> Name:
    while (op := value.definer) and op.name in _VIEWS:
        value = op.operands[0]
    return value


def _is_only_read(buffer: Name) -> bool:
    return all(
        user.name in (*_LOADS, "memref.dim") or (user.name in _VIEWS and _is_only_read(user.results[0]))
        for user in buffer.users
    )
