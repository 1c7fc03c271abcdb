"""Pairs the functions of two files."""

from collections import Counter
from collections.abc import Sequence

from egvec.errors import InputError
from egvec.frontend.llvm.parsing import is_llvm, read_module
from egvec.frontend.mlir.document import Chunk, Document, parse_document, text_of
from egvec.frontend.mlir.text.logs import dumps_in
from egvec.frontend.mlir.text.source_names import without_locations
from egvec.frontend.mlir.tree import printed
from egvec.frontend.ptx.function import PtxFile, PtxFunction
from egvec.frontend.ptx.module import is_ptx
from egvec.verify.functions import ParsedFunction, verify_function
from egvec.verify.llvm_functions import PrintedFunction, printed_functions, verify_llvm_function
from egvec.verify.options import VerifyOptions
from egvec.verify.ptx_functions import verify_ptx_function
from egvec.verify.verdicts import Judgement

AnyFunction = ParsedFunction | PrintedFunction | PtxFunction


def read_document(name: str, text: str, dump: str | None = None) -> Document:
    document = parse_document(name, without_locations(text), dump)
    # Functions are paired by the order of their arguments and results, which a fragment does not have.
    if chunk := next((chunk for chunk in document.chunks if chunk.reading and chunk.reading.fragment), None):
        raise InputError(f"{name}:{chunk.line}: these ops are in no function; put them in one to verify them")
    return document


def read_pair(texts: Sequence[tuple[str, str]], dump: str | None = None) -> list[Document]:
    """Of each (name, text). `dump` applies to the pass logs among them, if there are any, so that a log can be checked
    against a plain file. Two logs of several dumps are by default compared whole."""
    counts = [len(dumps_in(text)) for _, text in texts]
    if dump is None and min(counts) > 1:
        dump = "all"
    return [read_document(*text, dump if count or not any(counts) else None) for text, count in zip(texts, counts)]


def functions_in(chunk: Chunk) -> list[ParsedFunction]:
    return [ParsedFunction(op, chunk, printed(op)) for op in chunk.functions()]


def functions_of(document: Document) -> list[ParsedFunction]:
    return [function for chunk in document.chunks for function in functions_in(chunk)]


def _by_name(functions: Sequence[AnyFunction]) -> dict[tuple[str, int], AnyFunction]:
    """Where a name comes again, as in a file of several dumps, the nth goes with the nth."""
    seen, found = Counter[str](), {}
    for function in functions:
        found[function.name, seen[function.name]] = function
        seen[function.name] += 1
    return found


def _unread(document: Document) -> list[str]:
    return [chunk.text.strip() for chunk in document.chunks if chunk.problem]


def verify_documents(before: Document, after: Document, options: VerifyOptions) -> list[Judgement]:
    judgements = _verify_all((before.name, functions_of(before)), (after.name, functions_of(after)), options)
    if _unread(before) != _unread(after):
        judgements += [Judgement(None, "unknown", problem) for problem in before.skipped + after.skipped]
    return judgements


def verify_files(
    before: tuple[str, bytes], after: tuple[str, bytes], dump: str | None, options: VerifyOptions
) -> tuple[list[Judgement], list[str]]:
    """Judges two files, each a name and its content. Also gives the notes on how they were read."""
    if not any(is_llvm(*file) or is_ptx(*file) for file in (before, after)):
        old, new = read_pair([(name, text_of(name, data)) for name, data in (before, after)], dump)
        return verify_documents(old, new, options), old.notes + new.notes

    def functions(name: str, data: bytes) -> tuple[str, Sequence[AnyFunction]]:
        if is_ptx(name, data):
            return name, PtxFile(name, data).functions
        if is_llvm(name, data):
            return name, printed_functions(read_module(name, data))
        return name, functions_of(read_document(name, text_of(name, data), dump))

    return _verify_all(functions(*before), functions(*after), options), []


def _verify_all(
    before: tuple[str, Sequence[AnyFunction]], after: tuple[str, Sequence[AnyFunction]], options: VerifyOptions
) -> list[Judgement]:
    for name, functions in (before, after):
        if not functions:
            raise InputError(f"{name}:1: no function with a body is defined here")
    old, new = _by_name(before[1]), _by_name(after[1])
    if len(old) == len(new) == 1:
        new = dict(zip(old, new.values()))
    if not old.keys() & new.keys():
        raise InputError(f"{after[0]}:1: none of its functions has the name of one in {before[0]}")

    def judged(was: AnyFunction, now: AnyFunction | None) -> Judgement:
        if isinstance(was, ParsedFunction) and isinstance(now, ParsedFunction):
            return verify_function(was, now, options)
        if isinstance(was, PrintedFunction) and isinstance(now, PrintedFunction):
            return verify_llvm_function(was, now, options)
        if isinstance(was, PtxFunction) and isinstance(now, PtxFunction):
            return verify_ptx_function(was, now, options)
        return Judgement(
            was.name, "unknown", "the two are in different languages" if now else f"it is not in {after[0]}"
        )

    return [judged(function, new.get(key)) for key, function in old.items()]
