"""Pairs the functions of two files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from egvec.errors import InputError
from egvec.files import display_name, read_bytes
from egvec.mlir.document import Chunk, Document, parse_document, text_of
from egvec.mlir.logs import dumps_in
from egvec.mlir.verify_outline import printed, without_locations
from egvec.report.verdicts import Judgement
from egvec.verify.functions import Function, Settings, verify_function


def read_document(name: str, text: str, dump: str | None = None) -> Document:
    return parse_document(name, without_locations(text), dump)


def read_files(paths: Sequence[Path], dump: str | None = None) -> list[Document]:
    """`dump` applies to those that are pass logs, if any is, so that a log can be checked against a plain file."""
    if list(map(str, paths)).count("-") > 1:
        raise InputError("<stdin>: only one of the two files can be standard input")
    texts = [(display_name(path), text_of(display_name(path), read_bytes(path))) for path in paths]
    is_log = [bool(dump and dumps_in(text)) for _, text in texts]
    return [read_document(*text, dump if log or not any(is_log) else None) for text, log in zip(texts, is_log)]


def functions_in(chunk: Chunk) -> list[Function]:
    return [Function(op, chunk, printed(op)) for op in chunk.functions()]


def functions_of(document: Document) -> list[Function]:
    return [function for chunk in document.chunks for function in functions_in(chunk)]


def _by_name(functions: Sequence[Function]) -> dict[tuple[str, int], Function]:
    """Where a name comes again, as in a file of several dumps, the nth goes with the nth."""
    seen, found = Counter[str](), {}
    for function in functions:
        found[function.name, seen[function.name]] = function
        seen[function.name] += 1
    return found


def _unread(document: Document) -> list[str]:
    return [chunk.text.strip() for chunk in document.chunks if chunk.problem]


def verify_documents(before: Document, after: Document, settings: Settings) -> list[Judgement]:
    old, new = (_by_name(functions_of(document)) for document in (before, after))
    for document, functions in ((before, old), (after, new)):
        if not functions:
            raise InputError(f"{document.name}:1: no function with a body is defined here")
    if len(old) == len(new) == 1:
        new = dict(zip(old, new.values()))
    if not old.keys() & new.keys():
        raise InputError(f"{after.name}:1: none of its functions has the name of one in {before.name}")
    judgements = [
        verify_function(function, new[key], settings)
        if key in new
        else Judgement(function.name, "unknown", f"it is not in {after.name}")
        for key, function in old.items()
    ]
    if _unread(before) != _unread(after):
        judgements += [Judgement(None, "unknown", problem) for problem in before.skipped + after.skipped]
    return judgements
