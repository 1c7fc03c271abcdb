"""Reads x86 assembly, as LLVM prints it."""

import re

from egvec.toolchain import llvm
from egvec.toolchain.cpu_kernels import Assembly

_ASSEMBLY = Assembly("x86", branches=r"j\w+|ret.?", calls="call.?", jumps="jmp|ret|ud2", registers=r"%[xyz]mm(\d+)")
CHIPS, compile_kernels, kernels_in = _ASSEMBLY.chips, _ASSEMBLY.compile_kernels, _ASSEMBLY.kernels_in
versions = llvm.versions

_MOVE = re.compile(r"v?mov(dq[au]\d*|[au]p[sd]|s[sd]|[bwlqd]|[sz][bwl][wlq]|ddup)|vp?broadcast(?![bw]).*")
_ONLY_READING = re.compile(r"cmp.|test.|i?(mul|div).|push.|call.|j\w+|bt.|v?u?comis.")


def opcodes_of(opcode: str, operands: str) -> list[str]:
    """Those on 512 bits end in ".z"."""
    size = ".z" if "zmm" in operands else ""
    if re.match("vph(add|sub)", opcode):  # It is two shuffles and an add.
        return ["vpshufd", "vpshufd", "vpaddd"]
    if opcode.startswith(("nop", "lea", "prefetch")) or "(" not in operands:
        is_copy = opcode.startswith(("vmovdq", "vmovap", "vmovup")) and "{" not in operands
        return ["copy" if is_copy else opcode + size]
    if "gather" in opcode or "scatter" in opcode:  # Each lane takes two turns at its port, and on some chips far more.
        lanes = {"x": 4, "y": 8, "z": 16}[max(re.findall(r"%([xyz])mm", operands))] // (2 if "q" in opcode[-3:] else 1)
        return [opcode + size, *["load" if "gather" in opcode else "store"] * 2 * lanes]
    access = "store" if re.search(r"\)( \{%k\d\})?$", operands) and not _ONLY_READING.fullmatch(opcode) else "load"
    if _MOVE.fullmatch(opcode) or (access == "store" and re.match("vextract[if]", opcode)):
        return ["move", access + size]
    if re.match("vinsert[if]", opcode):  # From memory it is a blend.
        return ["vpblendd" + size, "load"]
    return [opcode + size, access + size]
