"""AMD GPUs, through LLVM's AMDGPU back end."""

import re
from collections.abc import Iterator, Sequence

from egvec.errors import ToolError
from egvec.toolchain import listing, llvm
from egvec.toolchain.harness import KERNEL, KernelAbi, KernelJob
from egvec.toolchain.listing import MachineInstruction, Unit
from egvec.toolchain.records import MachineCode, Subject

CHIPS = r"gfx[0-9a-f]{3,4}"
_WAVE_SIZES = {"gfx9": (64,), "gfx125": (32,), "gfx": (32, 64)}  # By how a chip's name starts, the usual size first.
_SCALING_CHIPS = ("gfx950",)

_UNITS: dict[str, Unit] = {
    "v": "vector",
    **dict.fromkeys(("ds", "scratch"), "local"),
    **dict.fromkeys(("buffer", "global", "flat"), "global"),
    "s": "other",
}

_WAITS = r"s_(wait\w+|delay_alu|nop|clause|code_end)"  # They do no work, and another wave runs meanwhile.
_SPLIT = "lanes split:"

versions = llvm.versions


def _with_private_stack(ir: str) -> str:
    """The stack is in an address space of its own."""
    moved = r"%stack.\1 = \2, addrspace(5)\n%\1 = addrspacecast ptr addrspace(5) %stack.\1 to ptr"
    return re.sub(r"(?m)%(\w+) = (alloca .*, align \d+)$", moved, ir)


def _with_byte_truncations_split(ir: str) -> str:
    """Truncate a vector of bytes to narrower lanes one lane at a time.

    The back end splits it too, but by way of a malformed node, at which llvmlite's build fails an assertion.
    To widen the bytes first does not help: the code generator folds that back. The code is then not quite
    the stock compiler's, so a comment in the assembly says how many lanes were split.
    """
    comments: list[str] = []

    def split(found: re.Match[str]) -> str:
        name, lanes, source, element = found.groups()
        lines, vector = [], "poison"
        comments.append(f'module asm "; {_SPLIT} {lanes}"')
        for lane in range(int(lanes)):
            own = f"%lane{lane}.{name}"
            filled = f"%{name}" if lane + 1 == int(lanes) else f"{own}.in"
            lines += [
                f"{own} = extractelement <{lanes} x i8> {source}, i64 {lane}",
                f"{own}.cut = trunc i8 {own} to {element}",
                f"{filled} = insertelement <{lanes} x {element}> {vector}, {element} {own}.cut, i64 {lane}",
            ]
            vector = filled
        return "\n".join(lines)

    ir = re.sub(r"%([\w.]+) = trunc (?:n[su]w )*<(\d+) x i8> (%[\w.]+) to <\d+ x (i[2-7])>", split, ir)
    return "\n".join([ir, *comments])


_ABI = KernelAbi(
    "amdgcn-amd-amdhsa", "amdgpu_kernel", "llvm.amdgcn.workitem.id.x", _with_private_stack, _with_byte_truncations_split
)


def compile_kernels(functions: Sequence[Subject], chip: str) -> list[MachineCode | ToolError]:
    return [_kernel(function, chip) for function in functions]


def _kernel(function: Subject, chip: str) -> MachineCode | ToolError:
    sizes = next(sizes for prefix, sizes in _WAVE_SIZES.items() if chip.startswith(prefix))
    wave = 64 if function.subgroup_size == 64 else sizes[0]
    features = "" if wave == sizes[0] else "+wavefrontsize64"
    job = KernelJob(function, KERNEL, _ABI, chip, wave, features, max(sizes), chip in _SCALING_CHIPS)
    assembly = llvm.assembly(job)
    if isinstance(assembly, ToolError):
        return assembly
    if "s_swappc" in assembly and not function.is_module:
        return ToolError("the function calls a device library, whose instructions cannot be counted")
    split_lanes = sum(map(int, re.findall(rf"; {_SPLIT} (\d+)", assembly)))
    return kernels_in(assembly)[KERNEL]._replace(inexact_lanes=split_lanes)


def kernels_in(assembly: str) -> dict[str, MachineCode]:
    """Each function of a file that LLVM wrote."""
    own = re.findall(r"(?m)^\s*\.set (?:\.L)?(\S+)\.num_vgpr, (?:max\()?(\d+)", assembly)
    allocated = dict(own + re.findall(r"(?s)\.amdhsa_kernel (\S+)(?:(?!\.end_).)*?_next_free_vgpr (\d+)", assembly))
    listings = listings_in(assembly)
    used = dict(re.findall(r"(?s)\.name: +(\S+)\n(?:(?!\.name:).)*?\.vgpr_count: +(\d+)", assembly))
    return {
        name: MachineCode(read(listings[name]), int(used.get(name, count)))
        for name, count in allocated.items()
        if name in listings
    }


def listings_in(assembly: str) -> dict[str, str]:
    """The lines of each function."""
    code = "".join(assembly.rpartition(".Lfunc_end")[:2])  # Each label after that would be followed to the end.
    return dict(re.findall(r"(?ms)^([^\s.;][^\s:]*):.*?\n(.*?)^\.Lfunc_end", code))


def read(assembly: str) -> list[MachineInstruction]:
    """The code of one kernel, as LLVM or RADV prints it."""
    return listing.read(assembly, r"(\.?L?BB\w+):", r"s_c?branch\w* (\.?L?BB\w+)", _decode)


def _decode(line: str) -> Iterator[MachineInstruction]:
    """A dual-issue pair, which `::` joins, is two instructions."""
    for half in line.partition(";")[0].split("::"):
        if (found := re.match(r"\s+(([a-z]+)_\w+)", half)) and (unit := _UNITS.get(found[2])):
            opcode = re.sub("_e(32|64)", "", found[1])
            ends = opcode in ("s_branch", "s_endpgm", "s_setpc_b64")
            # Older chips reach the stack as a buffer, and only LLVM's comment tells.
            if found[2] == "scratch" or (unit == "global" and re.search(r"; .*\b(Spill|Reload)\b", line)):
                yield MachineInstruction(opcode, "local", on_stack=True)
            elif not re.fullmatch(_WAITS, opcode):
                yield MachineInstruction(opcode, unit, falls_through=not ends, traffic=_traffic(opcode))


def _traffic(opcode: str) -> int:
    if not (found := re.match(r"(?:buffer|global|flat)_(?:load|store)_(\w+)", opcode)):
        return 0
    if bits := re.search(r"(?:^|_)[biu](\d+)", found[1]):
        return int(bits[1]) // 8
    if "byte" in found[1]:
        return 1
    return 2 if "short" in found[1] else 4 * int(found[1].partition("dwordx")[2] or 1)
