"""The ways in which two functions of LLVM IR are walked in step: as they stand, or with the old one reshaped."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from egvec.analysis.convergence import divergent_exchanges
from egvec.analysis.islands import survey
from egvec.frontend.llvm.editor import edited
from egvec.frontend.llvm.module import Function, Module
from egvec.frontend.llvm.proving import ProofReader
from egvec.frontend.llvm.reader import KernelReader
from egvec.frontend.llvm.setting import chip_of
from egvec.ir.kernel import Kernel
from egvec.ir.ops import Objection, crosses_threads
from egvec.passes.carry import repack
from egvec.passes.straighten import straighten
from egvec.target.backends import BACKENDS, family_of
from egvec.target.load import load_target
from egvec.target.model import Target
from egvec.target.routes import routes_in
from egvec.verify.lockstep.proof import attempted
from egvec.verify.lockstep.with_accesses import AccessLockstep
from egvec.verify.lockstep.with_undef import LlvmLockstep
from egvec.verify.refinement import is_proved
from egvec.verify.verdicts import Judgement

STRAIGHT = "with the old function's short loops unrolled, and its short branches made selects"
REPACKED = "with the old function's loops repacked"


class Reading(NamedTuple):
    threads: int
    target: Target | None = None  # The one that the user has named.
    models_exchanges: bool = False  # Otherwise each is an opaque op.

    def of(self, function: Function, module: Module, objection: Objection | None = None) -> Kernel:
        """With what may be poison marked."""
        kernel = ProofReader(function, module).read(self.threads, objection)
        for op in divergent_exchanges(kernel) if self.models_exchanges else kernel.ops:
            if any(map(crosses_threads, op.terms)):
                op.meaning, op.why_opaque = None, "some threads may be inactive"
        if not self.models_exchanges:
            _name_by_routes(kernel)
        survey(kernel)
        return kernel


def _name_by_routes(kernel: Kernel) -> None:
    """Exchanges that are equal whichever threads are active become one opaque op."""
    for backend in BACKENDS.values():
        for op, route in routes_in(kernel.ops, backend, kernel.threads).items():
            op.name = "exchange"
            op.attributes = {"sources": str(route.sources), "promises": op.attributes.get("promises", "")}
            op.set_operands([route.sent])


def walked(
    kernels: Sequence[Kernel],
    module: Module,
    reading: Reading,
    prove: Callable[..., tuple[Judgement, bool]],
    start: Judgement,
) -> tuple[Judgement, bool]:
    """The verdict of the first walk that fits, and whether the two have the same shape. `module` is the old one's."""
    old, new = kernels
    attempt, are_alike = prove(LlvmLockstep(), kernels, start=start)
    for reshaped, notes in () if are_alike else _reshapings(old, module, reading):
        other, fits = prove(
            AccessLockstep(reshaped, new), [reshaped, new], start=replace(start, notes=start.notes + notes)
        )
        if fits:
            return other, False
        if not notes and re.match(r"`?(load|store|getelementptr)\b", attempt.reason):
            attempt = other  # It knows better what is wrong with an access.
    return attempt, are_alike


def _reshapings(kernel: Kernel, module: Module, reading: Reading) -> Iterator[tuple[Kernel, list[str]]]:
    """The old function as it is, and then reshaped as `opt` may have. Each with what the user should know."""
    yield kernel, []
    if module.is_big_endian:
        return
    starts: list[tuple[Function, list[str]]] = [(kernel.source, [])]
    if straighten(old := KernelReader(kernel.source, module).read(reading.threads)).changed:
        starts.insert(0, (edited(old)[0], [STRAIGHT]))
        yield reading.of(starts[0][0], module), [STRAIGHT]
    for function, notes in starts if kernel.all_loops else ():
        old = KernelReader(function, module).read(reading.threads)
        if repack(survey(old), reading.target or likely_target(chip_of(module)), is_proved, (), str).changed:
            yield reading.of(edited(old)[0], module), [*notes, REPACKED]


def likely_target(chip: str) -> Target:
    """It only guides which layouts are tried."""
    return load_target(chip if chip and family_of(chip) else "sm_80")


def is_widening(before: Function, after: Function, module: Module, threads: int) -> bool:
    """Whether the second function is proved to refine the first, whose accesses it may have joined."""
    old, new = (Reading(threads).of(function, module) for function in (before, after))
    return attempted(AccessLockstep(old, new), [old, new], frozenset(), Judgement("", "unknown"))[0].result == "proved"
