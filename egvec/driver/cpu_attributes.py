"""What a function of LLVM IR must say of its CPU, once it has that CPU's instructions."""

import re

from egvec.frontend.function import Function
from egvec.frontend.llvm import module as llvm
from egvec.frontend.llvm.function import LlvmFunction
from egvec.frontend.llvm.setting import attributes_of, with_attributes
from egvec.target.model import Target

_ALWAYS_LEGAL = 256  # Bits. LLVM splits a wider vector, and cannot compile its intrinsics, unless it is told not to.


def with_chip(code: llvm.Function, function: LlvmFunction, target: Target) -> llvm.Function:
    """A function that names no CPU comes to need the target's."""
    if function.setting.cpus:
        return code
    from egvec.toolchain.backends import chip_of

    chip, _, features = chip_of(target).partition(",")
    added = {"target-cpu": chip} | ({"target-features": features} if features else {})
    return with_attributes(code, function.file.input, added)


def with_registers(code: llvm.Function, function: LlvmFunction, target: Target) -> llvm.Function:
    """It may use all of the target's registers, and its other instructions."""
    code, module = with_chip(code, function, target), function.file.input
    legal = re.search(r'"min-legal-vector-width"="(\d+)"', attributes_of(code, module))
    if legal and max(int(legal[1]), _ALWAYS_LEGAL) < target.register_bits:
        return with_attributes(code, module, {"min-legal-vector-width": str(target.register_bits)})
    return code


def state_cpu(function: Function, target: Target) -> None:
    if target.backend.simd and isinstance(function, LlvmFunction):
        function.current = with_registers(function.current, function, target)
