"""A file of MLIR: its chunks, parsed and printed again in the way that they were written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import shorten

from iree.compiler import ir

from egvec.errors import InputError
from egvec.files import decode, display_name, read_bytes
from egvec.frontend.mlir.text import logs
from egvec.frontend.mlir.text.bytecode import MAGIC, Bytecode
from egvec.frontend.mlir.text.limits import check_limits
from egvec.frontend.mlir.text.parsing import ParsedChunk, Unreadable, parse
from egvec.frontend.mlir.text.printing import Unprintable, printed, printed_function
from egvec.frontend.mlir.text.source import source_of
from egvec.frontend.mlir.text.spelling import NEWEST
from egvec.frontend.mlir.text.tokens import start_of_code
from egvec.frontend.mlir.tree import functions_in, line_of, new_context, values_of


@dataclass(eq=False)
class Chunk:
    """A stretch of a file. Without a reading, it is passed through."""

    text: str
    line: int
    reading: ParsedChunk | None = None
    edited: set[ir.Operation] = field(default_factory=set)  # The functions that have changed.
    lacks: frozenset[str] = frozenset()  # The ops that the MLIR which wrote it does not have.
    problem: str = ""  # Why it could not be read.

    @property
    def module(self) -> ir.Module | None:
        return self.reading.module if self.reading else None

    def take(self, reading: ParsedChunk) -> None:
        self.reading, self.lacks = reading, reading.origin.lacks

    def file_line(self, op: ir.Operation) -> int | None:
        line = line_of(op)
        return line and self.line + line - 1

    def functions(self) -> Iterator[ir.Operation]:
        if self.reading:
            yield from functions_in(self.reading.module.operation)

    def text_of(self, function: ir.Operation) -> str:
        """As it is now, with the user's names."""
        assert self.reading
        try:
            return printed_function(self.reading, function)
        except Unprintable:
            return self.text

    def __str__(self) -> str:
        return printed(self.reading) if self.reading and self.edited else self.text


def named_values(
    chunk: Chunk, function: ir.Operation, values: Sequence[ir.Value] = ()
) -> list[tuple[str, int, ir.Value]]:
    """Each with its name and line in the source. If the function has changed, `values` are those that it had."""
    assert chunk.reading
    source = source_of(chunk.reading)
    return [
        (source.names[old][1:], chunk.line + source.value_lines[old] - 1, value)
        for old, value in zip(values_of(chunk.reading.original_of(function)), values or values_of(function))
        if source.names[old]
    ]


@dataclass
class Document:
    name: str
    chunks: list[Chunk] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # Why chunks and dumps that are passed through could not be read.
    notes: list[str] = field(default_factory=list)  # What else the user should know, such as which dump was taken.
    bytecode: Bytecode | None = None  # The file, where it was not text.

    def __str__(self) -> str:
        return "".join(map(str, self.chunks))

    def __bytes__(self) -> bytes:
        if self.bytecode is None:
            return str(self).encode()
        (chunk,) = self.chunks
        text = str(self)
        return self.bytecode.data if text == chunk.text else self.bytecode.like(chunk.module, text)


def read_document(path: Path, dump: str | None = None) -> Document:
    """Text or bytecode. `dump` is as for `parse_document`."""
    return document_of(display_name(path), read_bytes(path), dump)


def document_of(name: str, data: bytes, dump: str | None = None) -> Document:
    if not data.startswith(MAGIC):
        return parse_document(name, decode(name, data), dump)
    bytecode = Bytecode.of(name, data)
    document = replace(parse_document(name, bytecode.text(name), dump), bytecode=bytecode)
    for chunk in document.chunks:
        if chunk.reading:
            version = min(bytecode.version or NEWEST, NEWEST)
            chunk.take(chunk.reading._replace(origin=chunk.reading.origin.exactly(version)))
    return document


def text_of(name: str, data: bytes) -> str:
    return Bytecode.of(name, data).text(name) if data.startswith(MAGIC) else decode(name, data)


def parse_document(name: str, text: str, dump: str | None = None, context: ir.Context | None = None) -> Document:
    """Of a pass log, `dump` chooses the last dump of the pass NAME, its Nth for NAME:N, or `all`; else the last."""
    document, context = Document(name), context or new_context()
    sections = logs.sections(text)
    dumps = [part for section in sections for part in section[1:]]
    if dump is not None and not dumps:
        raise InputError(f"{name}: --pass needs a pass log, and this file has no 'IR Dump' banner")
    if dump is not None and dump.lower() != "all":
        chunks = _last_that_parses(document, logs.dumps_of(name, dumps, dump), context)
    else:
        chunks = []
        for first, *log in sections:
            if log and dump is None:
                chunks += _chunks(name, first._replace(noise=""), context)
                chunks += _last_that_parses(document, log, context)
            else:
                chunks += [chunk for part in (first, *log) for chunk in _chunks(name, part, context)]
    document.chunks = [chunk for chunk in chunks if chunk.text] or [Chunk("", 1)]
    document.skipped = [chunk.problem for chunk in chunks if chunk.problem]
    if document.skipped and not any(chunk.reading for chunk in chunks):
        raise InputError(document.skipped[0])
    if dump and document.skipped:
        document.notes.append(f"{name}: {len(document.skipped)} of {len(dumps)} dumps do not parse on their own")
    for chunk in chunks:
        if chunk.reading and (fragment := chunk.reading.fragment):
            live = shorten(", ".join(dict.fromkeys(fragment.names)), 80, placeholder=" ...") or "none of its values"
            document.notes.append(f"{name}:{chunk.line}: read as a fragment, after which {live} may be used")
    return document


def read_chunk(name: str, part: logs.Part, context: ir.Context) -> Chunk:
    chunk = Chunk(part.text, part.line + bool(part.heading))
    check_limits(name, chunk.line, chunk.text)
    try:
        if start_of_code(chunk.text) is not None:
            chunk.take(parse(chunk.text, context, may_be_fragment=not part.is_dump))
    except Unreadable as error:
        chunk.problem = error.at(name, chunk.line)
    return chunk


def _chunks(name: str, part: logs.Part, context: ir.Context) -> list[Chunk]:
    return [Chunk(part.heading, part.line), read_chunk(name, part, context), Chunk(part.noise, part.line)]


def _last_that_parses(document: Document, dumps: Sequence[logs.Part], context: ir.Context) -> list[Chunk]:
    """Under its banner. Where none parses, the last."""
    last = None
    for dump in reversed(dumps):
        chunk = read_chunk(document.name, dump, context)
        banner = dump.heading if dump.heading.startswith("//") else f"// {dump.heading}"
        chunks = [Chunk(banner, dump.line), chunk]
        if chunk.reading:
            why = f", as the last does not parse on its own: {last[1].problem}" if last else ""
            document.notes.append(f"{document.name}:{dump.line}: took the dump {dump}{why}")
            return chunks
        chunk.problem = chunk.problem or f"{document.name}:{dump.line}: this dump is empty"
        last = last or chunks
    return last or []
