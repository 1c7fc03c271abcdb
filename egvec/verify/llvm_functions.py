"""The verdict on one pair of functions of LLVM IR."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from egvec.frontend.llvm import module as llvm
from egvec.frontend.llvm.parsing import as_printed
from egvec.frontend.llvm.promises import ALWAYS_TRUE
from egvec.frontend.llvm.proving import ProofReader, machine_of, on_lines_of, symbols_of
from egvec.frontend.llvm.reader import cannot_read
from egvec.frontend.llvm.setting import setting_of
from egvec.ir.kernel import Kernel
from egvec.target.cpus import backend_of_triple
from egvec.verify.llvm_walks import Reading, walked
from egvec.verify.lockstep.proof import attempted
from egvec.verify.lockstep.with_undef import gained, promises_of
from egvec.verify.options import VerifyOptions, changed_setting, objection_under
from egvec.verify.outline import implied_warp_size
from egvec.verify.refuting.search import refute
from egvec.verify.unrolled import verify_unrolled
from egvec.verify.verdicts import Judgement, Undecided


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
    if not _can_be_unrolled(*(pair := (before, after))):
        return _in_step(before, after, options)
    kernels = [ProofReader(each.function, each.module).read(1) for each in pair]
    # The search for a counterexample is slow on vector loops, and unrolling finds most of those that it would.
    has_loops = any(kernel.all_loops for kernel in kernels)
    if (judgement := _in_step(before, after, options, refutes=not has_loops)).result != "unknown":
        return judgement
    try:
        return verify_unrolled(kernels, [each.module for each in pair], options)
    except Undecided as why:
        judgement = _in_step(before, after, options) if has_loops else judgement
        return replace(judgement, reason=str(why)) if judgement.result == "unknown" else judgement


def _can_be_unrolled(*pair: PrintedFunction) -> bool:
    """Whether both are for one kind of CPU, in its usual mode."""
    backends = {backend_of_triple(each.module.triple) for each in pair}
    if len(backends) > 1 or "" in backends or any(each.problem or each.module.is_big_endian for each in pair):
        return False
    return not any(setting_of(each.function, each.module).flushed for each in pair)


def _in_step(
    before: PrintedFunction, after: PrintedFunction, options: VerifyOptions, refutes: bool = True
) -> Judgement:
    """A verdict for all inputs, where the two have the same loops."""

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
    def read(threads: int) -> list[Kernel]:
        return [Reading(threads).of(each.function, each.module) for each in pair]

    kernels = read(options.target.warp_size if options.target else implied_warp_size(*read(32)))
    if _shape(kernels[0]) == _shape(kernels[1]) and same_machine and old == new:
        return unchanged
    if reason := _changed_interface(*kernels):
        return unknown(reason)
    if not same_machine and not all(map(_only_computes, kernels)):
        return unknown("its data layout, its triple or a flag of its module has changed")
    if reason := changed_setting(old, new):
        return unknown(reason)
    reading, start = Reading(kernels[0].threads, options.target), unknown("")
    if exchanges := re.search(r"redux|shfl|\.dpp|permlane|swizzle|readlane|bpermute", before.text + after.text):
        start.notes.append(f"for a warp of {reading.threads}")
    prove = partial(attempted, flags=options.fast_math, flushed=old.flushed)

    # Exchanges that are the same on both sides need no meaning, and so no proof for each thread.
    attempt, are_alike = walked(kernels, before.module, reading, prove, start)
    if attempt.result != "proved" and exchanges:
        with_meanings = reading._replace(models_exchanges=True)
        kernels = [with_meanings.of(each.function, each.module) for each in pair]
        attempt, are_alike_but_for_exchanges = walked(kernels, before.module, with_meanings, prove, start)
        if not are_alike:
            reading, are_alike = with_meanings, are_alike_but_for_exchanges
    if attempt.result == "proved" or not refutes:
        return attempt
    kernels = [reading.of(each.function, each.module, objection_under(old.flushed)) for each in pair]
    found = refute(kernels, options.fast_math, reading.threads, 64, are_alike)
    return attempt.refuted_by(found) if found else attempt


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
    return all(
        op.name in plain or (op.meaning and not op.is_pinned) or "subnormals" in op.why_opaque for op in kernel.ops
    )
