"""The verdict on one pair of functions of PTX."""

import re
from collections.abc import Iterator
from dataclasses import replace

from egvec.analysis.islands import survey
from egvec.frontend.ptx.editor import edited
from egvec.frontend.ptx.flow import Flow
from egvec.frontend.ptx.function import PtxFunction
from egvec.frontend.ptx.module import BYTES_HINT, Function, Module
from egvec.frontend.ptx.reader import KernelReader
from egvec.ir.kernel import Kernel
from egvec.passes.carry import repack
from egvec.passes.straighten import straighten
from egvec.verify.llvm_walks import REPACKED, STRAIGHT, likely_target
from egvec.verify.lockstep.proof import attempted
from egvec.verify.lockstep.ptx import PtxLockstep
from egvec.verify.options import VerifyOptions
from egvec.verify.refinement import is_proved
from egvec.verify.refuting.search import refute
from egvec.verify.verdicts import Judgement

_WARP = 32


def verify_ptx_function(before: PtxFunction, after: PtxFunction, options: VerifyOptions) -> Judgement:
    def unknown(reason: str) -> Judgement:
        return Judgement(before.name, "unknown", reason)

    module = before.file.input
    if _declarations(module) != _declarations(after.file.input):
        return unknown("the chip, a variable or a declaration of its module has changed")
    if _head(before.source) != _head(after.source):
        return unknown("its parameters or its directives have changed")
    is_unchanged, hints = _code(before.source) == _code(after.source), _hints(after.source)
    if hints and not (is_unchanged and hints == _hints(before.source)):
        return unknown(f"it has changed, and its `{BYTES_HINT}` is not checked")
    if is_unchanged:
        return Judgement(before.name, "proved", notes=["unchanged"])
    if problem := before.problem or after.problem:
        return unknown(f"it has changed, and {problem}")
    if _variables(before.source) != _variables(after.source):
        return unknown("one of its variables has changed")
    attempts, new = list[Judgement](), after.read(_WARP)
    for old, notes in _reshapings(before.source, module, options):
        start = replace(unknown(""), notes=notes)
        attempt, fits = attempted(PtxLockstep(old, new), [old, new], options.fast_math, start)
        attempts.insert(0 if fits else len(attempts), attempt)
        if fits:
            break
    if attempts[0].result == "proved":
        return attempts[0]
    found = refute([before.read(_WARP), new], options.fast_math, _WARP, 64, False)
    return attempts[0].refuted_by(found) if found else attempts[0]


def is_widening(before: Function, after: Function, module: Module, threads: int) -> bool:
    """Whether the second function is proved to refine the first, whose accesses it may have joined."""
    old, new = (_read(function, module)[0] for function in (before, after))
    return attempted(PtxLockstep(old, new), [old, new], frozenset(), Judgement("", "unknown"))[0].result == "proved"


def _read(function: Function, module: Module) -> tuple[Kernel, Flow]:
    flow = Flow(function)
    return KernelReader(function, flow, module, _WARP).read(), flow


def _reshapings(function: Function, module: Module, options: VerifyOptions) -> Iterator[tuple[Kernel, list[str]]]:
    """The old function as it is, and then reshaped as `opt` may have. Each with what the user should know."""
    starts: list[tuple[Function, list[str]]] = [(function, [])]
    yield _read(function, module)[0], []
    if straighten((read := _read(function, module))[0]).changed:
        starts.insert(0, (edited(*read), [STRAIGHT]))
        yield _read(starts[0][0], module)[0], [STRAIGHT]
    for start, notes in starts:
        kernel, flow = _read(start, module)
        if repack(survey(kernel), options.target or likely_target(module.chip), is_proved, (), str).changed:
            yield _read(edited(kernel, flow), module)[0], [*notes, REPACKED]


def _words(text: str) -> list[str]:
    return re.findall(r"[\w$%.]+|\S", re.sub(r"//.*", "", text))


def _declarations(module: Module) -> list[str]:
    return _words(re.sub(r"\.(file|version)\b.*|\.section\b[^{}]*\{[^{}]*\}", "", module.outside))


def _head(function: Function) -> list[str]:
    return [word for word in _words(function.head) if word != function.name]


def _code(function: Function) -> list[list[str]]:
    return [_words(each.code) for each in function.body if not each.code.startswith(".loc ")]


def _hints(function: Function) -> list[str]:
    return [each.text for each in function.body if BYTES_HINT in each.text]


def _variables(function: Function) -> list[list[str]]:
    """Those in memory, and the prototypes of its calls."""
    directives = (each.code for each in function.body if each.kind == "directive")
    return sorted(_words(code) for code in directives if not re.match(r"\.(reg|loc|pragma)\b", code))
