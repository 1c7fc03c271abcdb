"""The verdict on one pair of functions of MLIR."""

import re
from contextlib import suppress
from copy import copy
from functools import cache, lru_cache
from typing import NamedTuple

from egvec.errors import InputError
from egvec.frontend.mlir.distribute import distribute
from egvec.frontend.mlir.document import Chunk
from egvec.frontend.mlir.indexed import IndexedReader
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.setting import settings_in
from egvec.frontend.mlir.tree import Module, Operation, name_of, named, subgroup_size
from egvec.frontend.setting import Setting
from egvec.target.load import load_target
from egvec.target.model import Target
from egvec.verify.interface import (
    can_be_run,
    changed_interface,
    changed_resource,
    changed_surroundings,
    stated_index_width,
)
from egvec.verify.lockstep.idle import drop_invariants
from egvec.verify.lockstep.proof import attempted
from egvec.verify.lockstep.walk import Lockstep
from egvec.verify.lockstep.with_memory import MemoryLockstep
from egvec.verify.lockstep.with_undef import LlvmLockstep
from egvec.verify.options import VerifyOptions, changed_setting, objection_under
from egvec.verify.outline import implied_warp_size, outline
from egvec.verify.refuting.reproducer import reproducer
from egvec.verify.refuting.search import refute
from egvec.verify.verdicts import Judgement

_UNDEFINED = {"llvm.mlir.undef", "spirv.Undef"}


class ParsedFunction(NamedTuple):
    op: Operation
    chunk: Chunk
    text: str  # As it was read, in a normal form.

    @property
    def name(self) -> str:
        return name_of(self.op)

    @property
    def setting(self) -> Setting:
        assert self.chunk.module is not None
        return _settings_in(self.chunk.module)[self.op]


@lru_cache(maxsize=2)
def _settings_in(module: Module) -> dict[Operation, Setting]:
    return settings_in(module.operation)


def verify_function(before: ParsedFunction, after: ParsedFunction, options: VerifyOptions) -> Judgement:
    """Distributes the warp regions of both in place."""
    if reason := changed_surroundings(before.op, after.op) or changed_resource(before.chunk, after.chunk):
        return Judgement(before.name, "unknown", reason)
    if before.text == after.text and _meaning_of(before.setting) == _meaning_of(after.setting):
        return Judgement(before.name, "proved", notes=["unchanged"])
    if reason := changed_interface(before.op, after.op):
        return Judgement(before.name, "unknown", reason)
    if before.setting.big_endian or after.setting.big_endian:
        return Judgement(before.name, "unknown", "its layout is big-endian")
    stated = {subgroup_size(function.op) for function in (before, after)} - {None}
    if reason := "its subgroup_size changed" if len(stated) > 1 else changed_setting(before.setting, after.setting):
        return Judgement(before.name, "unknown", reason)
    options = options._replace(index_width=stated_index_width(before.op) or options.index_width)
    judgement = Judgement(before.name, "unknown")
    target, read = options.target, [KernelReader(1).read(each.op) for each in (before, after)]
    threads = next(iter(stated), None) or (target.warp_size if target else implied_warp_size(*read))
    if re.search(r"gpu\.(shuffle|subgroup_reduce|warp_execute)|redux|shfl|\.dpp", before.text + after.text):
        judgement.notes.append(f"for a warp of {threads}")
    for function in (before, after):
        if "warp_execute" in function.text:
            distribute(function.op, target or _generic(threads), options.fast_math)
            judgement.note("warp regions were distributed first, which is trusted")

    # Loads from tables are lookups only if none is left, as one that a pass has added may be out of range.
    plain = KernelReader(threads, loads_tables=not any(op.is_pinned and op.meaning for op in read[1].ops))
    indexed = IndexedReader(threads, options.index_width)
    outlines = cache(lambda reader: [outline(each.op, each.chunk, reader, each.setting) for each in (before, after)])
    # The quickest first: accesses paired one for one; then memory with its meaning; then short loops unrolled too.
    ways = [(plain, Lockstep()), (indexed, MemoryLockstep(options.index_width, unrolls=False))]
    if read[0].dialect == "llvm" or named(after.op, _UNDEFINED):
        ways = [(plain, LlvmLockstep())]
    elif "scf.for " in before.text + after.text:
        ways.append((indexed, MemoryLockstep(options.index_width, unrolls=True)))
    alike = False
    for reader, lockstep in ways:
        kernels = outlines(reader)
        for kernel in kernels if reader is indexed else ():
            drop_invariants(kernel.body)
        attempt, are_alike = attempted(lockstep, kernels, options.fast_math, judgement, before.setting.flushed)
        if attempt.result == "proved":
            return attempt
        alike |= are_alike
    if objection := objection_under(before.setting.flushed):
        reader = copy(reader)
        reader.objection = objection
        kernels = outlines(reader)
    if can_be_run(before.op) and (found := refute(kernels, options.fast_math, threads, options.index_width, alike)):
        with suppress(InputError):  # Such as one across threads.
            found.reproducer = reproducer(before.op, after.op, found) if options.index_width == 64 else ""
        return attempt.refuted_by(found)
    return attempt


def _meaning_of(setting: Setting) -> tuple[object, ...]:
    """The parts that can give the same text another meaning."""
    return setting.big_endian, setting.flushed, setting.warp_sizes


def _generic(threads: int) -> Target:
    target = load_target("generic")
    machine = target.model.machine.model_copy(update={"warp_size": threads})
    return Target(target.model.model_copy(update={"machine": machine}))
