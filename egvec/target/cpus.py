"""Fits cost models to a CPU. Its features decide what is legal, and its name which model has its prices."""

import re
from functools import cache
from typing import NamedTuple

from egvec.errors import InputError
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.ops import OPS
from egvec.target.backends import BACKENDS, family_of
from egvec.target.load import load_target
from egvec.target.model import Target


class Cpu(NamedTuple):
    name: str
    features: frozenset[str] = frozenset()  # As LLVM names them. With none, it has those of its name.
    widest: int | None = None  # The bits of the widest vectors that its user wants.


def backend_of_triple(triple: str) -> str:
    return next((name for name, each in BACKENDS.items() if each.simd and re.match(each.simd.triples, triple)), "")


def _suits(model: str, backend: str, cpu: Cpu) -> bool:
    simd = BACKENDS[backend].simd
    return bool(simd and model in simd.needs and (not cpu.features or cpu.features >= set(simd.needs[model])))


def model_name(backend: str, cpu: Cpu) -> str:
    """Its own name, if that is of a family whose model suits it; or that of one which does; or nothing."""
    family, simd = family_of(cpu.name), BACKENDS[backend].simd
    if family and _suits(family.model, backend, cpu):
        return cpu.name
    return next((model for model in simd.needs if cpu.features and _suits(model, backend, cpu)), "") if simd else ""


def _held_to(target: Target, cpu: Cpu) -> Target:
    def is_there(key: str) -> bool:
        intrinsic = OPS[key].intrinsic if key in OPS else None
        return not isinstance(intrinsic, VectorIntrinsic) or not cpu.features or intrinsic.is_among(cpu.features)

    model = target.model
    bits = max(min(model.machine.register_bits, 256), min(model.machine.register_bits, cpu.widest or 1 << 16))
    machine = model.machine.model_copy(update={"register_bits": bits, "chip": cpu.name or model.machine.chip})
    ops = {key: price for key, price in model.ops.items() if is_there(key)}
    return Target(model.model_copy(update={"machine": machine, "ops": ops}), target.portable, target.hypothetical)


@cache
def model_of(backend: str, cpu: Cpu) -> Target | None:
    """The shipped one, with all the instructions of its features. None if it has no vectors that egvec knows."""
    name = model_name(backend, cpu)
    return _held_to(load_target(name, is_whole=bool(cpu.features)), cpu) if name else None


@cache
def on_cpu(target: Target, cpu: Cpu) -> Target:
    """A model that the user named, with no instruction and no size of register that the CPU lacks."""
    backend = target.model.machine.backend or ""
    if not (own := model_of(backend, cpu)):
        return target.with_legal(max_lanes=1)
    if own.register_bits < target.register_bits:
        return Target(own.model, target.portable, target.hypothetical)
    held = _held_to(target, cpu)
    lacking = {
        key for key in held.model.ops if key in OPS and OPS[key].intrinsic and not cpu.features
    } - own.model.ops.keys()
    ops = {key: price for key, price in held.model.ops.items() if key not in lacking}
    return Target(held.model.model_copy(update={"ops": ops}), target.portable, target.hypothetical)


def this_cpu() -> tuple[str, Cpu]:
    """With its back end."""
    from llvmlite import binding

    features = frozenset(name for name, is_there in binding.get_host_cpu_features().items() if is_there)
    return backend_of_triple(binding.get_process_triple()), Cpu(binding.get_host_cpu_name(), features)


def native() -> Target:
    backend, cpu = this_cpu()
    if not (found := backend and model_of(backend, cpu)):
        raise InputError(f"this machine's CPU, {cpu.name}, has neither AVX2 nor NEON")
    return found
