"""A file of MLIR: its chunks, parsed and printed again in the way that they were written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from iree.compiler import ir

from egvec.errors import InputError, ToolError
from egvec.files import decode, display_name, read_bytes
from egvec.mlir import logs, spelling

Operation = ir.Operation
MAX_NESTING = 200
_NOISE = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|->|>=|<=')


@dataclass
class Chunk:
    """The text between two `// -----` lines. Without a module, it is passed through."""

    text: str
    line: int
    module: ir.Module | None = None
    changed: bool = False
    lacks: frozenset[str] = frozenset()  # The ops that the MLIR which wrote it does not have.
    problem: str = ""  # Why it could not be read.

    def functions(self) -> Iterator[ir.Operation]:
        if self.module is not None:
            yield from _functions(self.module.operation)

    def __str__(self) -> str:
        if self.module is None or not self.changed:
            return self.text
        code = re.sub(r"(?m)^\s*(//|[#!]).*\n", "", self.text).lstrip()
        # Two dumps in one file must not both define an alias such as #map.
        aliased = re.search(r"(?m)^[#!][\w.]+ =", self.text) is not None
        generic = code.startswith('"')
        text = self.module.operation.get_asm(
            enable_debug_info=" loc(" in code, print_generic_op_form=generic, use_local_scope=not aliased
        )
        if not generic and not re.match(r"(builtin\.)?module\b", code):
            text = _without_module(text)
        text = spelling.as_in(self.text, text)
        heading = re.match(r"(?:[ \t]*(?://.*)?\n)*", self.text)
        return (
            (heading[0] if heading else "")
            + text.rstrip("\n")
            + self.text[len(self.text.rstrip("\n")) :].ljust(1, "\n")
        )


@dataclass
class Document:
    name: str
    chunks: list[Chunk] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # Why chunks and dumps that are passed through could not be read.
    notes: list[str] = field(default_factory=list)  # What else the user should know, such as which dump was taken.
    bytecode: bytes | None = None  # The file, where it was not text.

    def __str__(self) -> str:
        return "".join(map(str, self.chunks))

    def __bytes__(self) -> bytes:
        if self.bytecode is None:
            return str(self).encode()
        (chunk,) = self.chunks
        if chunk.module is None or not chunk.changed:
            return self.bytecode
        chunk.module.operation.write_bytecode(out := BytesIO())
        return out.getvalue()


def read_document(path: Path, dump: str | None = None) -> Document:
    """Text or bytecode. `dump` is as for `parse_document`."""
    name, data = display_name(path), read_bytes(path)
    if not data.startswith(b"ML\xefR"):
        return parse_document(name, decode(name, data), dump)
    try:
        module = ir.Module.parse(data, _context())
    except ir.MLIRError as error:
        raise InputError(_describe(name, Chunk("", 1), error)) from None
    return Document(name, [Chunk(module.operation.get_asm(enable_debug_info=True), 1, module)], bytecode=data)


def parse_document(name: str, text: str, dump: str | None = None) -> Document:
    """Of a pass log, `dump` chooses the last dump of the pass NAME, its Nth for NAME:N, or `all`; else the last."""
    _check_nesting(name, text)
    document, context, sections = Document(name), _context(), logs.sections(text)
    dumps = [part for section in sections for part in section[1:]]
    if dump is not None and not dumps:
        raise InputError(f"{name}: --pass needs a pass log, and this file has no 'IR Dump' banner")
    if dump is not None and dump.lower() != "all":
        document.chunks = _last_that_parses(document, logs.dumps_of(name, dumps, dump), context)
        return document
    for first, *log in sections:
        if log and dump is None:
            document.chunks += [Chunk(first.heading, first.line), *_last_that_parses(document, log, context)]
            continue
        for part in (first, *log):
            code = _parse(name, part, context)
            document.chunks += [Chunk(part.heading, part.line), code, Chunk(part.noise, part.line)]
    document.chunks = [chunk for chunk in document.chunks if chunk.text]
    document.skipped = [chunk.problem for chunk in document.chunks if chunk.problem]
    if document.skipped and not any(chunk.module and logs.has_code(chunk.text) for chunk in document.chunks):
        raise InputError(document.skipped[0])
    if dumps and document.skipped:
        document.notes.append(f"{name}: {len(document.skipped)} of {len(dumps)} dumps do not parse on their own")
    return document


def _last_that_parses(document: Document, dumps: Sequence[logs.Part], context: ir.Context) -> list[Chunk]:
    problem = ""
    for dump in reversed(dumps):
        chunk = _parse(document.name, dump, context)
        if chunk.module:
            why = f", as the last does not parse on its own ({problem})" if problem else ""
            document.notes.append(f"{document.name}:{dump.line}: took the dump of {dump.title}{why}")
            return [Chunk("// " * (not dump.heading.startswith("//")) + dump.heading, dump.line), chunk]
        problem = problem or chunk.problem
    raise InputError(problem)


def _context() -> ir.Context:
    context = ir.Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


def _parse(name: str, part: logs.Part, context: ir.Context) -> Chunk:
    chunk = Chunk(part.text, part.line + bool(part.heading))
    try:
        chunk.module = ir.Module.parse(spelling.to_new(chunk.text), context)
    except ir.MLIRError as error:
        chunk.problem = _describe(name, chunk, error)
    return chunk


def check_valid(function: ir.Operation) -> None:
    """A last guard: nothing is written that MLIR's verifier rejects."""
    try:
        function.verify()
    except ir.MLIRError as error:
        raise ToolError(
            f"@{name_of(function)}: the result is not valid MLIR, which is a bug in egvec: {error}"
        ) from None


def line_of(op: ir.Operation) -> int | None:
    """The line within its chunk, unless the op came with a location of its own."""
    found = re.fullmatch(r'loc\("-":(\d+):\d+\)', str(op.location))
    return int(found[1]) if found else None


def name_of(function: ir.Operation) -> str:
    return ir.StringAttr(function.attributes["sym_name"]).value


def operations(block: ir.Block) -> list[ir.Operation]:
    return [view.operation for view in block.operations]


def blocks(op: ir.Operation) -> list[ir.Block]:
    return [block for region in op.regions for block in region.blocks]


def _functions(op: ir.Operation) -> Iterator[ir.Operation]:
    if "function_type" in op.attributes and "sym_name" in op.attributes:
        if blocks(op):
            yield op
        return
    for block in blocks(op):
        for child in operations(block):
            yield from _functions(child)


def _without_module(text: str) -> str:
    """Drops the module that the parser puts around bare functions."""
    found = re.search(r"(?ms)^module \{\n(.*)^\}[^\n]*\n?", text)
    return text[: found.start()] + re.sub(r"(?m)^  ", "", found[1]) + text[found.end() :] if found else text


def _check_nesting(name: str, text: str) -> None:
    """MLIR's parser recurses, and would overflow its stack."""
    code, depth = _NOISE.sub("", text), 0
    for bracket in re.finditer(r"[][(){}<>]", code):
        depth = max(0, depth + (1 if bracket[0] in "[({<" else -1))
        if depth > MAX_NESTING:
            line = code.count("\n", 0, bracket.start()) + 1
            raise InputError(f"{name}:{line}: nested deeper than the limit of {MAX_NESTING}")


def _describe(name: str, chunk: Chunk, error: ir.MLIRError) -> str:
    if not error.error_diagnostics:
        return f"{name}:{chunk.line}: {error}"
    first = error.error_diagnostics[0]
    if place := re.fullmatch(r'loc\("-":(\d+):(\d+)\)', str(first.location)):
        return f"{name}:{chunk.line + int(place[1]) - 1}:{place[2]}: {first.message}"
    return f"{name}:{chunk.line}: {first.message}, at {first.location}"
