"""SPIR-V on AMD GPUs, through Mesa's RADV, which compiles for a chip that is not there."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from egvec.errors import ToolError
from egvec.measure import shaders, tools, vulkan
from egvec.measure.amdgpu import vector_opcodes
from egvec.measure.listing import loop_lines
from egvec.measure.records import Function, Loop

# Mesa's names for each chip, which differ between its releases.
_FAMILIES = {"gfx1100": ("gfx1100", "navi31"), "gfx1030": ("navi21",)}
CHIPS = "|".join(_FAMILIES)

_INSTALL = "install Debian's mesa-vulkan-drivers"
_DRIVER = [sys.executable, "-IS", vulkan.__file__]
Runner = Callable[[list[str], dict[str, str]], str]  # Runs a command with those variables set, and gives its errors.


def require() -> None:
    for tool in shaders.TOOLS:
        tools.find(tool)
    _family("gfx1100")


def versions() -> str:
    return f"MLIR {tools.version('mlir-opt')}, Mesa {_version(_family('gfx1100'))}"


def compile_loops(functions: Sequence[Function], chip: str) -> list[Loop]:
    entries = [f"kernel{i}" for i in range(len(functions))]
    with TemporaryDirectory() as folder:
        binary = Path(folder, "shaders.spv")
        shaders.write_shaders(functions, entries, binary)
        return list(map(_loop, listings([(binary, entry) for entry in entries], chip, shaders.WAVE)))


def _execute(command: list[str], settings: dict[str, str]) -> str:
    return tools.execute("RADV", command, environment=os.environ | settings).stderr


def listings(entries: Sequence[tuple[Path, str]], chip: str, wave: int, run: Runner = _execute) -> list[str]:
    """The assembly of each entry point."""
    command, likeliest = [*_DRIVER, *(str(part) for entry in entries for part in entry)], _FAMILIES[chip][0]
    try:  # To ask for the chip's name first would take as long again.
        printed = run(command, _settings(likeliest, wave))
    except ToolError:
        if _family(chip) == likeliest:
            raise
        printed = run(command, _settings(_family(chip), wave))
    found = [dump.partition("\ndisasm:\n")[2] for dump in printed.split(vulkan.SEPARATOR)[1:]]
    if not all("s_endpgm" in listing for listing in found):
        raise ToolError("RADV printed no assembly: it may have been built without LLVM's disassembler")
    return found


@cache
def _family(chip: str) -> str:
    """The name under which the installed driver knows the chip."""
    manifest()
    failures = []
    for family in _FAMILIES[chip]:
        try:
            _version(family)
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


def _version(family: str) -> str:
    return tools.execute("RADV", _DRIVER, environment=os.environ | _settings(family, shaders.WAVE)).stdout.strip()


def _loop(listing: str) -> Loop:
    lines = loop_lines(listing, label=r"(BB\d+):", branch=r"s_c?branch\w* (BB\d+)", store="buffer_store")
    # RADV reports registers in whole allocation blocks, which hide small differences.
    highest = max(int(number) for number in re.findall(r"\bv(?:\[\d+:)?(\d+)", listing))
    return Loop(vector_opcodes(lines), highest + 1)
