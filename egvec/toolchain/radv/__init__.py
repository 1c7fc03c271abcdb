"""SPIR-V on AMD GPUs, through Mesa's RADV, which compiles for a chip that is not there."""

import os
import re
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from egvec.errors import ToolError
from egvec.toolchain import amdgpu, tools
from egvec.toolchain.radv import shaders, vulkan
from egvec.toolchain.records import MachineCode, Subject
from egvec.toolchain.tools import Command, ToolRunner

# Mesa's names for each chip, which differ between its releases.
_FAMILIES = {"gfx1100": ("gfx1100", "navi31"), "gfx1030": ("navi21",)}
CHIPS = "|".join(_FAMILIES)

_INSTALL = "install Debian's mesa-vulkan-drivers"
_DRIVER: Command = [sys.executable, "-IS", vulkan.__file__]


def versions() -> str:
    tools.find("mlir-translate")
    return f"mlir-opt {tools.version('mlir-opt')}, RADV {tools.file_version(manifest())}"


def compile_kernels(functions: Sequence[Subject], chip: str) -> list[MachineCode]:
    if not all(function.is_on_registers for function in functions):
        raise ToolError("radv measures only a function that takes and gives scalars and vectors")
    entries = [f"kernel{i}" for i in range(len(functions))]
    with tools.tool_runner(tools.TIMEOUT_SECONDS) as runner:
        binary = runner.folder / "shaders.spv"
        shaders.write_shaders(functions, entries, binary)
        return compile_shaders([(binary, entry) for entry in entries], chip, shaders.WAVE, runner)


def compile_shaders(entries: Sequence[tuple[Path, str]], chip: str, wave: int, runner: ToolRunner) -> list[MachineCode]:
    command: Command = [*_DRIVER, *(part for entry in entries for part in entry)]
    likeliest = _FAMILIES[chip][0]
    try:  # To ask for the chip's name first would take as long again.
        printed = runner.run("RADV", command, _settings(likeliest, wave)).errors
    except ToolError:
        if _family(chip) == likeliest:
            raise
        printed = runner.run("RADV", command, _settings(_family(chip), wave)).errors
    dumps = printed.decode(errors="replace").split(vulkan.SEPARATOR)[1:]
    return [_kernel(dump.partition("\ndisasm:\n")[2]) for dump in dumps]


def _kernel(listing: str) -> MachineCode:
    if "s_endpgm" not in listing:
        raise ToolError("RADV printed no assembly: it may have been built without LLVM's disassembler")
    # RADV reports registers in whole allocation blocks, which hide small differences.
    highest = max(map(int, re.findall(r"\bv(?:\[\d+:)?(\d+)", listing)), default=-1)
    return MachineCode(amdgpu.read(listing), highest + 1)


@cache
def _family(chip: str) -> str:
    """The name under which the installed driver knows the chip."""
    failures = []
    for family in _FAMILIES[chip]:
        try:
            tools.execute("RADV", _DRIVER, _settings(family, shaders.WAVE))
            return family
        except ToolError as error:
            failures.append(error)
    raise ToolError(f"RADV cannot stand in for {chip} ({failures[0]}): {_INSTALL}")


def manifest() -> Path:
    """The file that tells the Vulkan loader of RADV. Naming it keeps other drivers, and any real GPU, out."""
    folders = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    found = [path for folder in folders for path in sorted(Path(folder, "vulkan/icd.d").glob("radeon_icd*.json"))]
    if not found:
        raise ToolError(f"RADV is missing: {_INSTALL}")
    # A 64-bit system may also have the driver for 32-bit programs.
    return min(found, key=lambda path: "i686" in path.name)


def _settings(family: str, wave: int) -> dict[str, str]:
    return {
        "VK_DRIVER_FILES": str(manifest()),
        "VK_ICD_FILENAMES": str(manifest()),
        "RADV_FORCE_FAMILY": family,
        "RADV_DEBUG": "shaders,nocache",
        "RADV_PERFTEST": "" if wave == 64 else "cswave32",
    }
