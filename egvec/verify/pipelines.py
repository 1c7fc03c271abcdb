"""Runs passes on a file, a chunk at a time, and judges each function that they change."""

import re
from collections.abc import Callable
from dataclasses import replace

from egvec.errors import InputError, ToolError
from egvec.frontend.mlir.document import Chunk, Document
from egvec.verify.files import functions_in, read_document, verify_documents
from egvec.verify.options import VerifyOptions
from egvec.verify.verdicts import Judgement

Runner = Callable[[str, str], str]  # From a pipeline and MLIR to MLIR. A failure is a `ToolError`.
_NEEDS_A_FUNCTION = re.compile("unable to schedule pass|restricted to|trying to schedule")
_BAD_PIPELINE = re.compile("does not refer to a registered pass|no such option|when parsing pipeline|failed to add")


def transformed(run: Runner, pipeline: str, text: str) -> str:
    """Passes that are given bare run on the module, or on each `func.func` if they must."""
    if pipeline.startswith("builtin.module("):
        return run(pipeline, text)
    try:
        return run(f"builtin.module({pipeline})", text)
    except ToolError as error:
        if not _NEEDS_A_FUNCTION.search(str(error)):
            raise
        return run(f"builtin.module(func.func({pipeline}))", text)


def verify_passes(
    document: Document, pipeline: str, run: Runner, options: VerifyOptions
) -> tuple[list[Judgement], list[str]]:
    """Also gives a note for each chunk that could not be checked."""
    judgements, notes = list[Judgement](), list(document.skipped)
    for chunk in filter(functions_in, document.chunks):
        place = f"{document.name}:{chunk.line}"
        try:
            after = read_document(f"{place}, after the passes", transformed(run, pipeline, chunk.text))
            found = verify_documents(Document(document.name, [chunk]), after, options)
        except (InputError, ToolError) as error:
            if _BAD_PIPELINE.search(str(error)):
                raise InputError(f"--passes: {error}") from None
            notes.append(f"{place}: not checked: {error}")
            continue
        judgements += [replace(each, place=_place(document, chunk, each)) for each in found]
    return judgements, notes


def _place(document: Document, chunk: Chunk, judgement: Judgement) -> str:
    lines = (chunk.file_line(each.op) for each in functions_in(chunk) if each.name == judgement.function)
    return f"{document.name}:{next(lines, None) or chunk.line}"
