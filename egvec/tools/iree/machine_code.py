"""From what iree-compile dumps to the counts of each kernel: as they are for ROCm and CPUs, else through a driver."""

import re
import struct
from importlib import import_module
from pathlib import Path

from egvec.target.model import Target
from egvec.toolchain import amdgpu, radv, sass, tools
from egvec.toolchain.records import MachineCode
from egvec.toolchain.tools import ToolRunner
from egvec.tools.iree import counts
from egvec.tools.iree.counts import Counts
from egvec.tools.iree.kernels import CPU, SPIRV

_ENTRY_POINT = 15  # SPIR-V's opcode.
_RADV_CHIP = "gfx1100"


def installed(backend: str) -> list[Path]:
    """The files of what compiles this back end's kernels after IREE. A `ToolError` names a missing one's package."""
    if backend == "cuda":
        return [Path(tools.find(tool)) for tool in ("ptxas", "nvdisasm")]
    return [radv.manifest()] if backend == SPIRV else []


def compiler_of(backend: str) -> str:
    return {"rocm": "IREE's LLVM", CPU: "IREE's LLVM", "cuda": "ptxas", SPIRV: f"RADV for {_RADV_CHIP}"}[backend]


def count_dumps(folder: Path, runner: ToolRunner, target: Target, wave: int = 32) -> dict[str, Counts]:
    """Every kernel in the folder, by name. `wave` is the subgroup size for RADV."""
    found: dict[str, MachineCode] = {}
    for path in sorted(folder.glob("*.rocmasm")):
        found |= amdgpu.kernels_in(path.read_text(encoding="utf-8"))
    for path in sorted(folder.glob("*.ptx")):
        ptx = path.read_text(encoding="utf-8")
        found |= sass.compile_ptx(ptx, re.findall(r"(?m)^\.target (sm_\w+)", ptx)[0], runner)
    for path in sorted(folder.glob("*.s")) if target.backend.simd else ():
        found |= import_module(f"egvec.toolchain.{target.model.machine.backend}").kernels_in(path.read_text("utf-8"))
    if shaders := sorted(folder.glob("*.spv")):
        found |= _through_radv(shaders, runner, wave)
    return {name: counts.of_kernel(kernel, target) for name, kernel in found.items()}


def _entry_points(code: bytes) -> list[str]:
    names, offset = [], 20
    while offset < len(code):
        opcode, words = struct.unpack_from("<HH", code, offset)
        if opcode == _ENTRY_POINT:
            names.append(code[offset + 12 : offset + 4 * words].partition(b"\0")[0].decode())
        offset += 4 * max(1, words)
    return names


def _through_radv(shaders: list[Path], runner: ToolRunner, wave: int) -> dict[str, MachineCode]:
    entries = [(path, name) for path in shaders for name in _entry_points(path.read_bytes())]
    kernels = radv.compile_shaders(entries, _RADV_CHIP, wave, runner)
    return {name: kernel for (_, name), kernel in zip(entries, kernels)}
