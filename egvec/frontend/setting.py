"""Where a function runs: on the host or a chip, in which waves, with subnormals or without, and what it is given."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import reduce
from operator import or_

from egvec.analysis.memory_flows import Given
from egvec.ir.kernel import Operation
from egvec.target.chips import backend_for, on_chip
from egvec.target.cpus import Cpu, on_cpu
from egvec.target.model import Target

_DEVICE_REGIONS = ("gpu.launch", "flow.dispatch.region", "flow.dispatch.workgroups")
# Regions that are known to take any op. Others may need theirs to be pure, which a call of an intrinsic is not.
_OPEN_REGIONS = re.compile(
    r"scf\.(for|forall|parallel|if|while|index_switch|execute_region)|affine\.(for|if|parallel)|spirv\.mlir\.\w+"
    r"|gpu\.warp_execute_on_lane_0|memref\.alloca_scope"
)
FLOAT_TYPES = {16: frozenset({"f16", "bf16"}), 32: frozenset({"f32", "bf16"}), 64: frozenset({"f64"})}
ALL_FLOATS = reduce(or_, FLOAT_TYPES.values())


@dataclass(frozen=True)
class Setting:
    on_host: bool = False
    flushed: frozenset[str] = frozenset()  # The float types whose subnormals may be flushed to zero.
    warp_sizes: frozenset[int] = frozenset()  # All that are stated.
    backends: frozenset[str] = frozenset()  # Likewise.
    chips: frozenset[str] = frozenset()  # Likewise.
    big_endian: bool = False
    poison: Given = frozenset()  # Its arguments, and the globals, in which the file may leave poison.
    cpus: frozenset[Cpu] = frozenset()  # The one that it is compiled for, if it says.
    on_gpu: bool = False  # Whether it is a GPU's code, or launches some.
    hosts: frozenset[str] = frozenset()  # The back ends of the CPUs' triples that are stated, with "" for any other.

    def __or__(self, other: Setting) -> Setting:
        return Setting(*map(or_, vars(self).values(), vars(other).values()))

    def restrict(self, target: Target) -> Target:
        """The target, held to what is true of the whole function."""
        backend = target.model.machine.backend
        if backend and not self.backends <= {backend}:
            target = target.without_intrinsics()
        for cpu in self.cpus if target.backend.simd else ():
            target = on_cpu(target, cpu)
        for chip in sorted(self.chips - {target.model.machine.chip}) if target.backend.is_llvm else ():
            target = on_chip(target if backend_for(chip) == backend else target.without_intrinsics(), chip)
        # LLVM's exchanges are modelled in the chip's usual waves only. In RDNA's waves of 64, for one, a shuffle
        # cannot cross from one half to the other.
        foreign_waves = target.backend.is_llvm and not self.warp_sizes <= {target.warp_size}
        if not (self.flushed or foreign_waves):
            return target
        flushed = sorted({*target.legal.flushed, *self.flushed})
        return target.with_legal(flushed=flushed, exchanges=target.legal.exchanges and not foreign_waves)

    def is_foreign(self, op: Operation, target: Target) -> bool:
        """Whether the op must stay as it is. A GPU's model says nothing of a CPU, and egvec has lane 0 lowest."""
        return self.big_endian or bool(self.other_machine(op, target))

    def other_machine(self, op: Operation, target: Target) -> str:
        """What the op is for, if the target cannot speak for that."""
        if not target.backend.simd:
            return "the host" if target.warp_size > 1 and self.runs_on_host(op) else ""
        if self.on_gpu or self.backends or self.chips or any(each.name in _DEVICE_REGIONS for each in op.ancestors):
            return "a GPU"
        if not self.hosts <= {target.model.machine.backend}:
            return "another kind of CPU"
        return "a CPU with neither AVX2 nor NEON" if target.legal.max_lanes == 1 else ""

    def is_modelled(self, op: Operation, target: Target) -> bool:
        """Whether the target's instructions and compilers are those of the machine that runs the op."""
        return bool(target.backend.simd) or not self.runs_on_host(op)

    def runs_on_host(self, op: Operation) -> bool:
        return self.on_host and not any(parent.name in _DEVICE_REGIONS for parent in op.ancestors)


def needs_pure_ops(op: Operation) -> bool:
    """Whether a region around the op may refuse a call of an intrinsic."""
    for parent in op.ancestors:
        if not _OPEN_REGIONS.fullmatch(parent.name):
            return parent.name not in _DEVICE_REGIONS
    return False


def flushed_by(attributes: str) -> frozenset[str]:
    """Reads the text of attributes, as most of these spellings are strings or belong to dialects without bindings.

    bf16 goes with f32, in which chips compute it.
    """
    found: set[str] = set()
    modes = r"denormal[-_]fp[-_]math([-_]f32)?\W+(?:iree_codegen\.denormal_fp_math\W+)?([\w,-]+)"
    for only_f32, names in re.findall(modes, attributes):
        if set(names.split(",")) - {"ieee", "none", ""}:
            found |= FLOAT_TYPES[32] if only_f32 else ALL_FLOATS
    for kind, mode in re.findall(r"\b(default|float)_(?:in|out)put_mode = (\w+)", attributes):  # #llvm.denormal_fpenv
        if mode not in ("ieee", "invalid"):
            found |= FLOAT_TYPES[32] if kind == "float" else ALL_FLOATS
    for kind, modes in re.findall(r"denormal_fpenv\((float: )?([^()]*)\)", attributes):  # In newer LLVM IR.
        if set(re.findall(r"\w+", modes)) - {"ieee", "float"}:
            found |= FLOAT_TYPES[32] if kind else ALL_FLOATS
    if re.search(r"\bstrictfp\b", attributes):  # The program may set any mode.
        found |= ALL_FLOATS
    if re.search(r"#(?:nvvm|rocdl)\.target<[^>]*\b(?:ftz|daz)\b(?! = false)|nvptx-f32ftz\W+true", attributes):
        found |= FLOAT_TYPES[32]
    return frozenset(found)
