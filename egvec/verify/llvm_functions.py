"""The verdict on one pair of functions of LLVM IR."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from egvec.analysis.islands import survey
from egvec.frontend.dialects.write.writer import write_form
from egvec.frontend.llvm import module as llvm
from egvec.frontend.llvm.editor import edited
from egvec.frontend.llvm.parsing import as_printed
from egvec.frontend.llvm.promises import ALWAYS_TRUE
from egvec.frontend.llvm.proving import ProofReader, machine_of, on_lines_of, symbols_of
from egvec.frontend.llvm.reader import KernelReader, cannot_read
from egvec.frontend.llvm.setting import setting_of
from egvec.ir.kernel import Kernel
from egvec.ir.ops import Objection
from egvec.passes.carry import join_sums
from egvec.passes.straighten import straighten
from egvec.verify.lockstep.proof import attempted
from egvec.verify.lockstep.with_accesses import AccessLockstep
from egvec.verify.lockstep.with_undef import LlvmLockstep, gained, promises_of
from egvec.verify.options import VerifyOptions, changed_setting, objection_under
from egvec.verify.outline import implied_warp_size
from egvec.verify.refinement import is_proved
from egvec.verify.refuting.search import refute
from egvec.verify.verdicts import Judgement


class PrintedFunction(NamedTuple):
    """A function as LLVM prints it, since one thing may be written in many ways. Its line numbers are the source's."""

    function: llvm.Function
    module: llvm.Module
    symbols: dict[str, str]
    problem: str  # Why it has no kernel.

    @property
    def name(self) -> str:
        return self.function.name.strip('"')

    @property
    def text(self) -> str:
        """The function's text, without its name and its debug info."""
        text = re.sub(r",? !dbg !\d+|#dbg_.*", "", llvm.without_comments(str(self.function)))
        return self.module.resolved(text.replace(f"@{self.function.name}", "@", 1))


def printed_functions(source: llvm.Module) -> list[PrintedFunction]:
    module, found = as_printed(source), []
    symbols = dict(symbols_of(module))
    for written, printed in zip(source.functions, module.functions, strict=True):
        if written.problem:
            found.append(PrintedFunction(written, source, symbols, re.sub(r" line \d+", " it", written.problem)))
        else:
            found.append(PrintedFunction(on_lines_of(written, printed), module, symbols, cannot_read(printed, module)))
    return found


def verify_llvm_function(before: PrintedFunction, after: PrintedFunction, options: VerifyOptions) -> Judgement:
    def unknown(reason: str) -> Judgement:
        return Judgement(before.name, "unknown", reason)

    unchanged, pair = Judgement(before.name, "proved", notes=["unchanged"]), (before, after)
    if changed := [name for name, text in before.symbols.items() if after.symbols.get(name, text) != text]:
        return unknown(f"{changed[0]} has changed")
    same_machine = machine_of(before.module) == machine_of(after.module)
    if problem := before.problem or after.problem:
        return unchanged if before.text == after.text and same_machine else unknown(f"it has changed, and {problem}")
    old, new = (setting_of(each.function, each.module) for each in pair)

    @cache
    def read(threads: int, objection: Objection | None = None) -> list[Kernel]:
        return [ProofReader(each.function, each.module).read(threads, objection) for each in pair]

    kernels = read(options.target.warp_size if options.target else implied_warp_size(*read(32)))
    if _shape(kernels[0]) == _shape(kernels[1]) and same_machine and old == new:
        return unchanged
    if reason := _changed_interface(*kernels):
        return unknown(reason)
    if not same_machine and not all(map(_only_computes, kernels)):
        return unknown("its data layout, its triple or a flag of its module has changed")
    if reason := changed_setting(old, new):
        return unknown(reason)
    threads, start = kernels[0].threads, unknown("")
    if re.search(r"redux|shfl|\.dpp", before.text + after.text):
        start.notes.append(f"for a warp of {threads}")
    for kernel in kernels:
        survey(kernel)  # It marks what may be poison.
    attempt, are_alike = attempted(LlvmLockstep(), kernels, options.fast_math, start, old.flushed)
    if not are_alike:
        for reshaped, notes in _reshapings(before, kernels):
            lockstep = AccessLockstep(reshaped, kernels[1])
            other, fits = attempted(
                lockstep,
                [reshaped, kernels[1]],
                options.fast_math,
                replace(start, notes=start.notes + notes),
                old.flushed,
            )
            if fits or (not notes and re.match("`?(load|store|getelementptr)\\b", attempt.reason)):
                attempt = other
            if fits:
                break
    if attempt.result == "proved":
        return attempt
    kernels = read(threads, objection_under(old.flushed)) if old.flushed else kernels
    if found := refute(kernels, options.fast_math, threads, 64, are_alike):
        return attempt.refuted_by(found)
    return attempt


_RESHAPINGS: dict[Callable[[Kernel], object], str] = {
    lambda kernel: straighten(kernel).changed: "short loops unrolled, and its short branches made selects",
    lambda kernel: join_sums(kernel, is_proved, partial(write_form, dialect="llvm")): "accumulators joined",
}


def _reshapings(before: PrintedFunction, kernels: list[Kernel]) -> Iterator[tuple[Kernel, list[str]]]:
    """The old function as it is, and then reshaped as `opt` would. Each with what the user should know."""
    yield kernels[0], []
    old, threads = KernelReader(before.function, before.module).read(kernels[0].threads), kernels[0].threads
    notes = []
    for reshape, note in _RESHAPINGS.items():
        if reshape(old):
            notes.append(f"with the old function's {note}")
            old = KernelReader(edited(old)[0], before.module).read(threads)
            survey(reshaped := ProofReader(old.source, before.module).read(threads))
            yield reshaped, list(notes)


def is_widening(before: llvm.Function, after: llvm.Function, module: llvm.Module, threads: int) -> bool:
    """Whether the second function is proved to refine the first, whose accesses it may have joined."""
    old, new = (ProofReader(function, module).read(threads) for function in (before, after))
    survey(old), survey(new)
    return attempted(AccessLockstep(old, new), [old, new], frozenset(), Judgement("", "unknown"))[0].result == "proved"


def _shape(kernel: Kernel) -> list[Hashable]:
    """A key that is equal for functions that differ only in their names for values and blocks."""
    numbers: dict[object, int] = {each: number for number, each in enumerate((*kernel.names, *kernel.body))}
    found: list[Hashable] = [
        *kernel.attributes.items(),
        *((name.spelled_type, name.is_defined) for name in kernel.names),
    ]
    for op in kernel.ops:
        links = (numbers[each] for each in (op.block, *op.operands, *op.successors))
        found.append((op.name, *op.attributes.items(), *links, *(name.literal for name in op.results)))
    return found


def _changed_interface(before: Kernel, after: Kernel) -> str:
    """Why a caller may tell them apart, whatever their bodies do."""
    old, new = (f"{f.result} ({', '.join(each.type for each in f.parameters)})" for f in (before.source, after.source))
    if old != new:
        return f"its type changed from {old} to {new}"
    promises = promises_of(after.attributes)
    if _only_computes(after):
        promises = {each for each in promises if not ALWAYS_TRUE.fullmatch(each.rpartition("@")[0])}
    if promise := gained(promises_of(before.attributes), promises):
        return f"it has gained the attribute {promise}"
    if before.attributes["head"] != after.attributes["head"]:
        changed = _attributes_in(before.attributes["head"]) ^ _attributes_in(after.attributes["head"])
        return f"its attributes have changed: {' '.join(sorted(changed)) or 'they have moved'}"
    return ""


def _attributes_in(head: str) -> set[str]:
    """The head has a space between any two tokens, as in `vscale_range ( 1 , 4 )`."""
    found = re.findall(r'\w+ \([^()]*\)|"[^"]*" = "[^"]*"|\S+', head)
    return {each.replace(" ", "") for each in found}


def _only_computes(kernel: Kernel) -> bool:
    """Whether the function has no memory accesses, calls or loops."""
    order = {block: number for number, block in enumerate(kernel.body)}
    if any(order[target] <= order[block] for block in kernel.body for target in block.successors):
        return False
    plain = ("llvm.br", "llvm.cond_br", "llvm.return", "llvm.freeze", "llvm.mlir.undef")
    return all(op.name in plain or (op.meaning and not op.is_pinned) for op in kernel.ops)
