"""The cost model for a kernel: that of its chip, less whatever its own target rules out."""

from collections.abc import Callable

from egvec.errors import InputError
from egvec.frontend.mlir.setting import cpu_in
from egvec.frontend.setting import ALL_FLOATS, Setting, flushed_by
from egvec.ir.arith import NEW_EXTREMA
from egvec.target.backends import family_of
from egvec.target.chips import on_chip
from egvec.target.cpus import backend_of_triple, model_name, on_cpu
from egvec.target.model import Target
from egvec.tools.iree.edits import element_types
from egvec.tools.iree.kernels import CPU, SPIRV, CapturedKernel, LeftAlone

_SPIRV_MODEL = "spirv-rdna3"  # Plain SPIR-V, which any driver takes.
# IREE has lowered these by the time that egvec runs, and its conversion to LLVM does not take them.
_LOWERED = ("gpu.subgroup_reduce", "vector.shape_cast", "vector.transpose")
# The types that a target may lack: IREE's name for each, and its capability.
_SPIRV_TYPES = {
    **{f"i{bits}": (f"int{bits}", f"Int{bits}") for bits in (8, 16, 64)},
    **{f"f{bits}": (f"fp{bits}", f"Float{bits}") for bits in (16, 64)},
}


def target_of(kernel: CapturedKernel, named: str | None, load: Callable[[str], Target]) -> Target:
    """The model that the user has named, or else the chip's."""
    if kernel.backend == SPIRV:
        return fitted(load(named or _SPIRV_MODEL), kernel)
    if kernel.backend == CPU:
        return _of_cpu(kernel, load(named) if named else None, load)
    chip = kernel.field("arch")
    if not (named or family_of(chip)):
        raise LeftAlone(f"there is no cost model for the chip '{chip}'; give one with --target")
    model = load(named or chip)
    try:
        return fitted(on_chip(model, chip), kernel)
    except InputError as error:
        raise LeftAlone(str(error)) from None


def _of_cpu(kernel: CapturedKernel, named: Target | None, load: Callable[[str], Target]) -> Target:
    """A model that is named for another back end may be meant for the program's other devices."""
    backend, cpu = backend_of_triple(kernel.field("target_triple")), cpu_in(kernel.variant.target)
    if not (backend and cpu and (name := model_name(backend, cpu))):
        raise LeftAlone("its CPU has neither AVX2 nor NEON; name one that has with --iree-llvmcpu-target-cpu")
    target = on_cpu(named if named and named.model.machine.backend == backend else load(name), cpu)
    # The threads of IREE's runtime flush subnormals.
    return target.with_legal(forbidden=[*target.legal.forbidden, NEW_EXTREMA], flushed=sorted(ALL_FLOATS))


def fitted(target: Target, kernel: CapturedKernel) -> Target:
    """The target, held to what is true of this kernel. A proof depends on the warp's size, and on subnormals."""
    legal = target.legal
    target = target.with_legal(
        forbidden=[*legal.forbidden, NEW_EXTREMA, *(() if kernel.backend == SPIRV else _LOWERED)]
    )
    if kernel.backend == SPIRV:
        elements = [element for element in _spirv_elements(kernel) if not legal.elements or element in legal.elements]
        target = target.with_legal(elements=elements, max_lanes=min(4, legal.max_lanes or 4), exact_floats=False)
    size = warp_size(kernel)
    setting = Setting(flushed=flushed_by(kernel.variant.target), warp_sizes=frozenset([size] if size else []))
    model = setting.restrict(target).model
    machine = model.machine.model_copy(update={"warp_size": size or target.warp_size})
    model = model.model_copy(update={"machine": machine})
    return Target(model, target.portable or kernel.backend == SPIRV)


def warp_size(kernel: CapturedKernel) -> int | None:
    """The subgroup size of all the kernel's exports, if they share a known one. A Vulkan driver may pick its own."""
    first, _, _ = kernel.field("subgroup_size_choices").partition(",")  # What LLVM takes where an export names none.
    sizes = {size or int(first or 0) for size in kernel.variant.subgroup_sizes.values()}
    return sizes.pop() if kernel.backend != SPIRV and sizes in ({32}, {64}) else None


def _spirv_elements(kernel: CapturedKernel) -> list[str]:
    has = kernel.field("compute").split("|")
    return ["i1", "i32", "f32", *(element for element, (name, _) in _SPIRV_TYPES.items() if name in has)]


def capabilities(kernel: CapturedKernel, source: str) -> list[str]:
    """The SPIR-V capabilities that the types in a form of the kernel need."""
    if kernel.backend != SPIRV:
        return []
    used = sorted(element_types(source, kernel.variant.op.context) & _SPIRV_TYPES.keys())
    # The conversion widens such a type, and its ops then no longer mean what egvec proves of them.
    if emulated := [element for element in used if element not in _spirv_elements(kernel)]:
        raise LeftAlone(f"its target has no {emulated[0]}, which IREE would emulate")
    return [_SPIRV_TYPES[element][1] for element in used]
