"""Puts a header together, of the functions whose text is proved to do what the user's own do."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, cast

from egvec.errors import InputError
from egvec.ir.ops import crosses_threads
from egvec.ir.terms import walk
from egvec.target.model import Target
from egvec.toolchain.clang import required_clang
from egvec.tools.cpp import cuda, hip
from egvec.tools.cpp.checking import as_called, caller, compiled
from egvec.tools.cpp.effects import refines_with_memory
from egvec.tools.cpp.flushing import FLUSHED, flushing, is_affected
from egvec.tools.cpp.functions import Functions, LlvmExport, Text, functions_in, namesakes, symbols_of
from egvec.tools.cpp.helpers import InlineHelper, Language
from egvec.tools.cpp.pure import LeftOut, Pure
from egvec.tools.cpp.signature import Signature
from egvec.tools.cpp.support import support_for
from egvec.tools.cpp.writer import FunctionWriter, deleted

_LANGUAGES = {"nvptx": cuda, "amdgpu": hip}
_TOP = """// Written by egvec for {chip}. A vector is in 32-bit words, with lane 0 in the low bits of word 0.
#pragma once
#ifndef __device__
#define __device__ __attribute__((device))
#endif
"""


class _NeedsSubnormals(LeftOut):
    """The text is right only where they are kept."""


class _Written(NamedTuple):
    name: str
    text: str
    refusal: str
    helpers: Iterable[InlineHelper]
    arity: int
    remark: str = ""  # Why it is not of the form that the report describes.


def language_of(target: Target) -> Language:
    machine = target.model.machine
    if machine.backend not in _LANGUAGES or not machine.chip:
        raise InputError(f"C++ is written for CPUs and for NVIDIA's and AMD's chips, and '{target.name}' is neither")
    return cast(Language, _LANGUAGES[machine.backend])


def check_writable(target: Target) -> None:
    """Raises the error that `header` would, so that it need not wait for the search."""
    if not target.backend.simd:
        language_of(target)
    required_clang()


def header(
    references: Sequence[Text], results: Sequence[Text], search: Callable[[Target], Sequence[Text]], target: Target
) -> tuple[str, list[str]]:
    """The results, as far as they are proved against the references, and a note on each function.

    `search` gives the results for another target.
    """
    check_writable(target)
    functions = functions_in(references)
    without_subnormals = target.with_legal(flushed=sorted({*target.legal.flushed, *FLUSHED}))
    chooser = _FormChooser(
        target, functions, functions_in(results), cache(lambda: functions_in(search(without_subnormals)))
    )
    symbols, taken = symbols_of(functions), {each.name for each in functions if isinstance(each, LlvmExport)}
    written, notes = list[_Written](), list[str]()
    for number, function in enumerate(functions):
        try:
            reference = function.read(target.warp_size, is_reference=True)
            if not reference.program.outputs:
                raise LeftOut("it has no result")
            if any(map(crosses_threads, walk(reference.program.roots))):
                raise LeftOut("it works across threads")
            written.append(own := chooser.best(number, reference, *function.declare(reference, taken, symbols)))
        except (LeftOut, InputError) as why:
            notes.append(f"@{function.name} is not in the header, as {why}")
            continue
        renamed = f"; it is named {own.name}" * (own.name != function.name)
        notes.append(f"@{function.name}: its C++ is proved, as clang compiles it{renamed}{own.remark}")
    if not written:
        raise InputError("; ".join(notes) or "there is no function to write")
    texts = [each.text for each in written] + list(dict.fromkeys(each.refusal for each in written if each.refusal))
    texts += _for_missing_overloads(written, symbols)
    return _whole(texts, [helper for each in written for helper in each.helpers], target), notes


@dataclass(frozen=True)
class _FormChooser:
    target: Target
    references: Functions
    results: Functions
    results_without_subnormals: Callable[[], Functions]

    def best(self, number: int, reference: Pure, name: str, signature: Signature) -> _Written:
        """The first form that is proved: the search's, that of a search with no new f32 op, or the user's own."""

        def of(results: Functions) -> _Written:
            return self._proved(reference, results[number].read(self.target.warp_size), name, signature)

        try:
            try:
                return of(self.results)
            except _NeedsSubnormals as why:
                return of(self.results_without_subnormals())._replace(remark=f"; it has another form, as {why}")
        except LeftOut as why:
            unchanged = of(self.references)
            return unchanged._replace(remark=f"; it is not optimized, as {why}")

    def _proved(self, reference: Pure, form: Pure, name: str, signature: Signature) -> _Written:
        language, warp_size = language_of(self.target), self.target.warp_size
        writer = FunctionWriter(form, signature, name, language)
        text, refusal = writer.text(), writer.refusal()
        source = _whole([text, refusal, caller(reference, signature, name)], writer.helpers, self.target)
        call = compiled(source, language, self.target)
        actual = as_called(call, reference, signature)

        def is_proved(before: Pure, after: Pure) -> bool:
            return refines_with_memory(before, after, warp_size).result == "proved"

        verdict = refines_with_memory(reference, actual, warp_size)
        if verdict.result in ("refuted", "poisons"):
            raise LeftOut(f"its C++ is wrong, which is a bug in egvec: {verdict.detail}")
        # Two short steps may be proved where one long one is not.
        if verdict.result == "unknown" and not (is_proved(reference, form) and is_proved(form, actual)):
            raise LeftOut(f"its C++ is not proved: {verdict.detail}")
        if language.MAY_FLUSH and is_affected(actual):
            # The option must change it just as it changes the user's function, or not at all.
            flushed = flushing(actual)
            if not (is_proved(flushing(reference), flushed) or is_proved(reference, flushed)):
                raise _NeedsSubnormals("the best form is not proved where subnormals are flushed")
        return _Written(name, text, refusal, writer.helpers, len(signature.parameters))


def _for_missing_overloads(written: Sequence[_Written], symbols: Sequence[str]) -> Iterator[str]:
    """A call of an overload that is not in the header must not be converted to suit one that is.

    Nor must one that left arguments to their defaults, which the IR does not show.
    """
    for name, count in Counter(each.name for each in written).items():
        if len(namesakes(name, symbols)) > count or len({each.arity for each in written if each.name == name}) > 1:
            yield f"template <class... A>\n{deleted(name, 'A &&...')}"


def _whole(texts: Sequence[str], helpers: Iterable[InlineHelper], target: Target) -> str:
    has_floats = any(element.is_float for each in helpers for element in (*each.op.operands, each.op.result))
    definitions = support_for("".join(texts)) | {each.name: str(each) for each in helpers}
    # Each has a guard, so that several headers can be used together.
    guarded = [f"#ifndef EGVEC_{name}\n#define EGVEC_{name}\n{text}\n#endif\n" for name, text in definitions.items()]
    top = _TOP.format(chip=target.model.machine.chip) + language_of(target).GUARD * has_floats
    return "\n".join([top, *(["namespace egvec {", *guarded, "}  // namespace egvec\n"] if guarded else []), *texts])
