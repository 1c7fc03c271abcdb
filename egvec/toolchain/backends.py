"""Measuring many functions on one of the back ends."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol, cast

from egvec.errors import InputError, ToolError
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.ops import OPS
from egvec.ir.types import I32, Type
from egvec.target.backends import BACKENDS, family_of
from egvec.toolchain.listing import loop_depths, widest_storing_loop
from egvec.toolchain.records import MachineCode, Measurement, Subject

if TYPE_CHECKING:  # `egvec iree` starts its compiler before it loads a model.
    from egvec.target.model import Target

Backend = str  # The name of a module in `target.backends`, and of the one here that runs its compilers.

# Enough kernels to hide the time that the tools take to start, and few enough that a failure wastes little.
BATCH = 32

_EMPTY = Subject("func.func @empty(%x: i32) -> i32 { return %x : i32 }", "empty", (Type(I32),), (Type(I32),))
_MOST_REMEMBERED = 2000


_remembered: dict[tuple[Backend, str], dict[Subject, Measurement | ToolError]] = {}


class Compiler(Protocol):
    """What the module of a back end defines."""

    CHIPS: str

    def versions(self) -> str:
        """A `ToolError` if a tool is missing."""

    def compile_kernels(self, functions: Sequence[Subject], chip: str) -> Sequence[MachineCode | ToolError]:
        """The code of each function, or its error. An error that cannot be laid on one function is raised."""


def _compiler(backend: Backend) -> Compiler:
    if not find_spec(module := f"{__package__}.{backend}"):
        raise ToolError(f"egvec runs no compiler for the {backend} back end")
    return cast(Compiler, import_module(module))


def require(backend: Backend) -> None:
    """Raise a `ToolError` that names the package to install, if a tool of the back end is missing."""
    versions(backend)


def versions(backend: Backend) -> str:
    """The compilers that decide the counts, such as "llvmlite 0.50.0, IREE 3.14.0, ptxas 13.5.37"."""
    return _compiler(backend).versions()


def measure(functions: Sequence[Subject], backend: Backend, chip: str) -> list[Measurement | ToolError]:
    """What each function costs, or why it does not compile. A missing tool or an unknown chip is raised instead."""
    require(backend)
    compiler = _compiler(backend)
    if not re.fullmatch(compiler.CHIPS, chip):
        raise ToolError(f"{chip!r} is not a chip of the {backend} back end")
    if not functions:
        return []
    known = _remembered.setdefault((backend, chip), {})
    if len(known) > _MOST_REMEMBERED:
        known = _remembered[backend, chip] = {}
    missing = [function for function in dict.fromkeys([_EMPTY, *functions]) if function not in known]
    for start in range(0, len(missing), BATCH):
        batch = missing[start : start + BATCH]
        known.update(zip(batch, map(partial(_round_of, backend), batch, _kernels(compiler, batch, chip))))
    if isinstance(empty := known[_EMPTY], ToolError):
        del known[_EMPTY]
        raise empty
    return [
        found if isinstance(found, ToolError) or function.is_module else _less(found, empty)
        for function, found in zip(functions, map(known.__getitem__, functions))
    ]


def _kernels(compiler: Compiler, batch: Sequence[Subject], chip: str) -> list[MachineCode | ToolError]:
    try:
        return list(compiler.compile_kernels(batch, chip))
    except ToolError as error:
        if len(batch) == 1:
            return [error]
        half = len(batch) // 2  # Halve the batch until the culprit stands alone.
        return _kernels(compiler, batch[:half], chip) + _kernels(compiler, batch[half:], chip)


def _round_of(backend: Backend, function: Subject, kernel: MachineCode | ToolError) -> Measurement | ToolError:
    """One round of the loop that egvec has put around the function, or all of a kernel that has none."""
    if isinstance(kernel, ToolError):
        return kernel
    if function.is_module:
        return kernel.whole()
    code, depths = kernel.code, loop_depths(kernel.code)
    inside = widest_storing_loop(code) if function.is_on_registers else [i for i, depth in enumerate(depths) if depth]
    if not inside:
        return ToolError("the compiler left nothing of it: it has no effect, or its results are undefined")
    # Its loads, stores and branches are all the loop's. But on a CPU, how it is loaded and stored depends on the form.
    if function.is_on_registers and not BACKENDS[backend].simd:
        inside = [i for i in inside if code[i].is_counted]
    return replace(kernel.part([(code[i], max(0, depths[i] - 1)) for i in inside]), traffic_by_depth=())


def _less(own: Measurement, empty: Measurement) -> Measurement:
    by_depth = (max(0, own.by_depth[0] - empty.instructions), *own.by_depth[1:])
    opcodes = (own.opcodes_by_depth[0] - empty.opcodes_by_depth[0], *own.opcodes_by_depth[1:])
    return replace(own, instructions=sum(by_depth), by_depth=by_depth, opcodes_by_depth=opcodes)


def backend_of(target: Target) -> tuple[Backend, str]:
    machine = target.model.machine
    if not machine.backend or not machine.chip:
        raise InputError(f"the target '{target.name}' names no back end and chip, so there is nothing to measure")
    require(machine.backend)
    return machine.backend, chip_of(target)


def chip_of(target: Target) -> str:
    """A CPU may have been given features beyond those of its name. Such a one is its model's, with those added."""
    chip = target.model.machine.chip or ""
    if not target.backend.simd:
        return chip
    chip = chip if family_of(chip) else target.name
    family = family_of(chip)
    added = (OPS[name].intrinsic for name in (family.lacks if family else ()) if name in target.model.ops)
    needs = (each.features[-1] for each in added if isinstance(each, VectorIntrinsic))
    return ",+".join([chip, *sorted({feature for each in needs for feature in each.split("+")})])


def measure_all(functions: Sequence[Subject | ToolError], target: Target) -> list[Measurement | ToolError]:
    measurable = [
        replace(function, subgroup_size=function.subgroup_size or target.warp_size)
        for function in functions
        if isinstance(function, Subject)
    ]
    outcomes = iter(measure(measurable, *backend_of(target)))
    return [next(outcomes) if isinstance(function, Subject) else function for function in functions]
