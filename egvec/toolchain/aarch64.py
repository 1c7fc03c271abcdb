"""Reads AArch64 assembly, as LLVM prints it."""

import re

from egvec.toolchain import llvm
from egvec.toolchain.cpu_kernels import Assembly

_ASSEMBLY = Assembly(
    "aarch64", branches="b|br|[ct]bn?z|ret", calls="blr?", jumps=r"(b|br|ret|brk)(\s|$)", registers=r"\b[vqdshb](\d+)\b"
)
CHIPS, compile_kernels, kernels_in = _ASSEMBLY.chips, _ASSEMBLY.compile_kernels, _ASSEMBLY.kernels_in
versions = llvm.versions


def opcodes_of(opcode: str, operands: str) -> list[str]:
    """Those on vector or float registers end in ".v"."""
    opcode = opcode.partition(".")[0]
    is_vector = bool(re.search(r"\b[vqdshbz]\d+\b", operands))
    if not opcode.startswith(("ld", "st")):
        return [opcode + ".v" * is_vector]
    registers = len(re.findall(r"\b[vqdshbzwx]\d+\b", operands.partition("[x")[0].partition("[sp")[0]))
    accesses = ["load" if opcode.startswith("ld") else "store"] * max(1, registers)
    # One of a lane, or of lanes that lie by turns, is a shuffle too.
    return ["move", *accesses, *["zip.v"] * registers * bool(re.match(r"(ld|st)[234]", opcode) or "}[" in operands)]
