"""The kernels of a program as they stand just before IREE's last conversion, and the way on from there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from egvec.target.model import Target
    from egvec.tools.iree.program import Variant
    from egvec.tools.iree.report import DispatchOutcome

SPIRV, CPU = "vulkan-spirv", "llvm-cpu"
# For each of IREE's back ends: its conversion, and the passes that it runs on the module after that.
_ROUTES = {
    "rocm": ("iree-convert-to-rocdl", ",llvm.func(iree-rocdl-annotate-kernel-for-translation)"),
    "cuda": ("iree-convert-to-nvvm", ""),
    CPU: (
        "iree-convert-to-llvm",
        ",reconcile-unrealized-casts,iree-llvmcpu-synchronize-symbol-visibility,canonicalize,cse"
        ",llvm.func(iree-codegen-add-fast-math-flags)",
    ),
    # Three more follow there, which iree-opt does not offer. Two tidy up, and `Variant.require` stands for the third.
    SPIRV: ("iree-convert-to-spirv", ",spirv.module(spirv-lower-abi-attrs,canonicalize,cse)"),
}


class LeftAlone(Exception):
    """A dispatch is compiled as usual. The argument says why."""


@dataclass(frozen=True)
class CapturedKernel:
    variant: Variant
    backend: str
    source: str  # The variant's module, before the conversion.
    conversion: str  # That pass, with the options that it ran with.

    @property
    def pipeline(self) -> str:
        """The passes that lead from `source` to the end of translation, for a module of executables."""
        passes = f"builtin.module({self.conversion}{_ROUTES[self.backend][1]}),iree-codegen-propagate-dispatch-config"
        return f"builtin.module(hal.executable(hal.executable.variant({passes})))"

    def field(self, name: str) -> str:
        """A field of the target, such as `arch`."""
        found = re.search(rf'\b{name} = ("[^"]*"|\[[^\]]*\]|[\w|]+)', self.variant.target)
        return found[1].strip('"[]') if found else ""


class Case(NamedTuple):
    kernel: CapturedKernel
    outcome: DispatchOutcome
    target: Target


def capturing(folder: Path) -> list[str]:
    """The flags that make iree-compile leave each kernel's source in the folder."""
    conversions = ",".join(conversion for conversion, _ in _ROUTES.values())
    return [f"--mlir-print-ir-before={conversions}", f"--mlir-print-ir-tree-dir={folder}", "--mlir-print-debuginfo"]


def _dumps(variant: Variant, folder: Path) -> Iterator[Path]:
    executable, name = (re.sub(r"[/\\]", "_", symbol) for symbol in (variant.executable, variant.name))
    for root in folder.glob("*"):
        yield from Path(root, f"hal_executable_{executable}", f"hal_executable_variant_{name}").glob("*/*.mlir")


def kernel_of(variant: Variant, folder: Path) -> CapturedKernel:
    backend = variant.target.split('"')[1]
    if backend not in _ROUTES:
        raise LeftAlone(f"its back end is {backend}, and egvec works on ROCm, CUDA, Vulkan and llvm-cpu")
    if variant.links_objects:
        raise LeftAlone("it links microkernels or external objects")
    if len(dumps := list(_dumps(variant, folder))) != 1:
        raise LeftAlone(f"it did not go through {_ROUTES[backend][0]} once")
    banner, _, source = dumps[0].read_text(encoding="utf-8").partition("\n")
    if "dense_resource<" in source:
        raise LeftAlone("it holds a resource, whose data a dump leaves out")
    if re.search(r"spirv\.target_env<.*\]>, Apple", source):
        raise LeftAlone("Apple's Vulkan needs a pass that iree-opt does not offer")
    conversion = re.search(rf"{_ROUTES[backend][0]}(\{{.*?\}})?", banner)
    return CapturedKernel(variant, backend, source, conversion[0] if conversion else _ROUTES[backend][0])
