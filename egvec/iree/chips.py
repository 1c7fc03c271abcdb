"""The cost model for a kernel: that of its chip's family, less whatever its own target rules out."""

from __future__ import annotations

import re
from typing import NamedTuple

from egvec.cost.target import Target
from egvec.iree.kernels import Kernel, LeftAlone


class Family(NamedTuple):
    backend: str
    chips: str
    model: str
    portable: bool  # These chips lack some of the model's instructions.


_FAMILIES = (
    Family("rocm", r"gfx1(1[05]|20)\d", "gfx1100", False),  # RDNA 3, 3.5 and 4
    Family("rocm", r"gfx10\d\d", "gfx1100", True),
    Family("rocm", r"gfx950", "gfx950", False),
    Family("rocm", r"gfx9(08|0a|4\d)", "gfx942", False),  # CDNA 1 to 3
    Family("cuda", r"sm_8\d", "sm_80", False),
    Family("cuda", r"sm_(9\d|1[0-2]\d)[af]?", "sm_90", False),
    Family("cuda", r"sm_[67]\d", "sm_80", True),
    Family("vulkan-spirv", r".*", "spirv-rdna3", True),  # Plain SPIR-V, which any driver takes.
)
_SPIRV_TYPES = {"i8": "int8", "i16": "int16", "i64": "int64", "f16": "fp16", "f64": "fp64"}
_CROSSES_THREADS = r"\b(gpu\.(shuffle|subgroup_reduce|lane_id)|amdgpu\.dpp|rocdl\.|nvvm\.)"


def family_of(kernel: Kernel) -> Family:
    chip = kernel.field("arch")
    for family in _FAMILIES:
        if family.backend == kernel.backend and re.fullmatch(family.chips, chip):
            return family
    raise LeftAlone(f"there is no cost model for the chip '{chip}'; give one with --target")


def fitted(target: Target, kernel: Kernel) -> Target:
    """The target, held to what is true of this kernel. A proof depends on the warp's size, and on subnormals."""
    legal = target.legal
    # IREE has lowered these by now, and its conversion does not take them.
    changes: dict[str, object] = {}
    if kernel.backend == "vulkan-spirv":
        changes = _spirv_limits(target, kernel)
    else:
        changes = {"forbidden": [*legal.forbidden, "gpu.subgroup_reduce"]}
    if re.search(r'denormal_fp_math<"(preserve-sign|positive-zero)', kernel.variant.target + kernel.source):
        changes["exact_floats"] = False
    machine = target.model.machine.model_copy(update={"warp_size": _warp_size(kernel) or target.warp_size})
    model = target.model.model_copy(update={"legal": legal.model_copy(update=changes), "machine": machine})
    return Target(model, target.portable or kernel.backend == "vulkan-spirv")


def _spirv_limits(target: Target, kernel: Kernel) -> dict[str, object]:
    has = kernel.field("compute").split("|")
    lacks = {element for element, name in _SPIRV_TYPES.items() if name not in has}
    # The conversion widens such a type, so that its ops no longer mean what egvec would prove of them.
    for element in sorted(lacks):
        if re.search(rf"(?m)^\s*%.* = (?!arith\.constant).*(: |to |<|\dx){element}\b", _bodies(kernel.source)):
            raise LeftAlone(f"its target emulates {element}")
    elements = [e for e in ("i1", "i32", "f32", *_SPIRV_TYPES) if e not in lacks and e in (target.legal.elements or [e])]
    return {"elements": elements, "max_lanes": min(4, target.legal.max_lanes or 4), "exact_floats": False}


def _bodies(source: str) -> str:
    return re.sub(r" loc\(.*|\{[^{}\n]*\}", "", source)


def _warp_size(kernel: Kernel) -> int | None:
    """None where it does not matter."""
    choices = [int(size) for size in re.findall(r"\d+", kernel.field("subgroup_size_choices"))]
    # Where an export names no size, LLVM takes the first, and a Vulkan driver any.
    default = choices[0] if choices and (len(choices) == 1 or kernel.backend != "vulkan-spirv") else None
    sizes = {size or default for size in kernel.variant.subgroup_sizes.values()}
    if len(sizes) == 1 and sizes <= {1, 2, 4, 8, 16, 32, 64}:
        return sizes.pop()
    if re.search(_CROSSES_THREADS, kernel.source):
        raise LeftAlone("it exchanges values between threads, and the size of its subgroups is not one known number")
    return None
