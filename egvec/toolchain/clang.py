"""Finds clang, and has it turn C and C++ into LLVM IR for a CPU."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from egvec.errors import InputError, ToolError
from egvec.frontend.llvm import ir_dumps
from egvec.target.model import Target
from egvec.toolchain import tools

_NEWEST_FIRST = ("clang-22", "clang", "clang-21", "clang-20", "clang-19")
# Floats are rounded as the source says, which every compiler can repeat. Asked for remarks, clang keeps the lines.
_DEFAULTS = ("-O3", "-ffp-contract=off", "-fno-discard-value-names", "-Rpass=^$", "-w")


def find_clang() -> str | None:
    return next(filter(None, map(shutil.which, _NEWEST_FIRST)), None)


def required_clang(purpose: str = "a header cannot be proved") -> str:
    if not (clang := find_clang()):
        raise ToolError(f"clang is missing, and {purpose} without it: install Debian's clang-22")
    return clang


def cpu_options(target: Target, is_native: bool = False) -> list[str]:
    """This machine may have fewer features than its CPU's name implies, so clang must look for itself."""
    simd, option = target.backend.simd, "-march" if target.model.machine.backend == "x86" else "-mcpu"
    assert simd
    chip = "native" if is_native else target.model.machine.chip
    return [f"--target={simd.triple}"] * (not is_native) + [f"{option}={chip}"] * bool(chip)


def before_vectorizers(path: Path, options: Sequence[str]) -> bytes:
    """The IR as it is once it has been simplified, and before any loop is vectorized."""
    clang = required_clang(f"{path} cannot be read")
    with tools.tool_runner(tools.TIMEOUT_SECONDS) as runner:
        folder = runner.new_folder()
        dump = ir_dumps.dump_options(folder, options)
        source = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
        command: tools.Command = [clang, *_DEFAULTS, *options, *dump, "-S", "-emit-llvm", source, "-o", "-"]
        finished = runner.finish("clang", command)
        if finished.status:
            errors = finished.errors.decode(errors="replace")
            placed = re.search(r"(?m)^(.+:\d+:\d+): (?:fatal )?error: (.*)", errors)
            raise InputError(f"{placed[1]}: {placed[2]}" if placed else f"{path}: clang failed: {tools.cause(errors)}")
        if not (dumps := sorted(folder.iterdir())):
            raise InputError(f"{path}: clang did not optimize it; leave -O0 out of its flags")
        return re.sub(rb"\A; \*\*\* IR Dump.*\n", b"", dumps[0].read_bytes())
