"""What a function of LLVM IR must say of its CPU, once it has that CPU's instructions."""

import re

from egvec.frontend.function import Function
from egvec.frontend.llvm.function import LlvmFunction
from egvec.frontend.llvm.setting import attributes_of, with_attributes
from egvec.target.model import Target

_ALWAYS_LEGAL = 256  # Bits. LLVM splits a wider vector, and cannot compile its intrinsics, unless it is told not to.


def state_cpu(function: Function, target: Target) -> None:
    """A function that names no CPU comes to need the target's."""
    if not (target.backend.simd and isinstance(function, LlvmFunction)):
        return
    from egvec.toolchain.backends import chip_of

    module, added = function.file.input, {}
    if not function.setting.cpus:
        chip, _, features = chip_of(target).partition(",")
        added = {"target-cpu": chip} | ({"target-features": features} if features else {})
    legal = re.search(r'"min-legal-vector-width"="(\d+)"', attributes_of(function.current, module))
    if legal and max(int(legal[1]), _ALWAYS_LEGAL) < target.register_bits:
        added["min-legal-vector-width"] = str(target.register_bits)
    if added:
        function.current = with_attributes(function.current, module, added)
