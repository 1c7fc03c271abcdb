"""A module of PTX as its own text, cut into functions and statements, so that all else can stay as it is."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, NoReturn

from egvec.errors import InputError
from egvec.files import decode
from egvec.frontend.dialects.ptx.syntax import NAME
from egvec.graphs import reachable

MAX_BYTES = 64 << 20
BYTES_HINT = "used_bytes_mask"  # A pragma on the next load.
SYMBOL = re.compile(rf"(?<![\w$%.:]){NAME}")
_HIDDEN = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_SPACE = re.compile(r"\s*")
_ONE_LINE = re.compile(r"(?:\.(?:version|target|address_size|file|loc)\b[^\n{};]*|#[^\n]*)")
_SECTION = re.compile(r"\.section\b[^{};]*\{[^{}]*\}")
_HEAD = re.compile(
    rf"(?:\.(?:visible|weak|extern)\s+)*\.(entry|func)\s*(?:\.attribute\s*\(.*?\)\)\s*)?(?:\([^()]*\)\s*)?({NAME})\s*"
    r"(?:\([^(){};]*\))?(?:\.pragma[^;]*;|[^(){};])*([{;])"
)
_LABEL = re.compile(rf"({NAME})\s*:(?!:)")
_TO_SEMICOLON = re.compile(r"[^;]*;")
_OPCODE = re.compile(rf"(?:@\s*!?\s*{NAME}\s+)?[a-z][\w.:]*(?:\s+\.[\w.:]+)*(?![\w$])")
_MISSING_COMMA = re.compile(r"[\w$\]})]\s+[\w$%@\[{.]")

Kind = Literal["instruction", "directive", "label", "{", "}"]


class Statement(NamedTuple):
    kind: Kind
    lead: str  # The white space and the comments before it.
    text: str
    code: str  # The same without comments, the last `;` or `:`, and runs of spaces.
    line: int

    def __str__(self) -> str:
        return self.lead + self.text


@dataclass(frozen=True)
class Function:
    name: str
    line: int
    is_kernel: bool
    head: str  # Up to and with the opening brace.
    body: tuple[Statement, ...]  # With the closing one.

    def __str__(self) -> str:
        return self.head + "".join(map(str, self.body))

    @cached_property
    def symbols(self) -> set[str]:
        return {name for each in self.body for name in SYMBOL.findall(each.code) if name[0] != "%"}


@dataclass(frozen=True)
class Module:
    parts: tuple[str | Function, ...]
    constants: frozenset[str] = frozenset()  # The variables that never change. PTX itself has no word for that.

    @property
    def functions(self) -> list[Function]:
        return [part for part in self.parts if isinstance(part, Function)]

    @cached_property
    def outside(self) -> str:
        """All but the functions, comments and strings."""
        return _masked("".join(part for part in self.parts if isinstance(part, str)))

    @cached_property
    def targets(self) -> list[str]:
        """The chip, and words such as `debug`."""
        return re.findall(r"\w+", "".join(re.findall(r"(?m)^\s*\.target\b(.*)", self.outside)))

    @property
    def chip(self) -> str:
        return next((each for each in self.targets if each.startswith("sm_")), "")

    @cached_property
    def _by_name(self) -> dict[str, Function]:
        return {each.name: each for each in self.functions}

    def callees(self, function: Function) -> set[str]:
        """With its own name."""
        return reachable([function.name], lambda name: self._by_name[name].symbols & self._by_name.keys())

    def around(self, functions: Collection[Function]) -> Module:
        """Without the kernels that those functions do not name, and the debug info that would miss them."""
        needed = set(SYMBOL.findall(self.outside)).union(*map(self.callees, functions))
        parts = (
            re.sub(r"\.section\s+\.debug_(?!str)[^{};]*\{[^{}]*\}", "", part) if isinstance(part, str) else part
            for part in self.parts
            if isinstance(part, str) or not part.is_kernel or part.name in needed
        )
        return replace(self, parts=tuple(parts))

    def with_functions(self, functions: Mapping[str, Function]) -> Module:
        parts = (functions.get(part.name, part) if isinstance(part, Function) else part for part in self.parts)
        return replace(self, parts=tuple(parts))

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


def is_ptx(name: str, data: bytes) -> bool:
    if name.lower().endswith((".ptx", ".mlir", ".ll")):
        return name.lower().endswith(".ptx")
    return _masked(data[:4000].decode("utf-8-sig", "ignore")).lstrip().startswith(".version")


def read_module(name: str, data: bytes) -> Module:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: it is over the limit of {MAX_BYTES >> 20} MiB of PTX")
    return _Parser(name, decode(name, data)).module()


def statements_in(text: str, line: int) -> tuple[Statement, ...]:
    """Of a function's body that egvec has written, up to its closing brace."""
    return _Parser("the result", "\n" * (line - 1) + text, line - 1).body()


def _masked(text: str) -> str:
    """With spaces for comments and for what is in strings, so that every position stays."""

    def blank(found: re.Match[str]) -> str:
        spaces = re.sub(r"[^\n]", " ", found[0])
        return f'"{spaces[2:]}"' if found[0][0] == '"' else spaces

    return _HIDDEN.sub(blank, text)


class _Parser:
    def __init__(self, name: str, text: str, at: int = 0) -> None:
        self.name, self.text, self.masked, self.at = name, text, _masked(text), at
        self._line_ends = [found.start() for found in re.finditer("\n", text)]

    def _line(self, at: int) -> int:
        return bisect_left(self._line_ends, at) + 1

    def _fail(self, at: int, why: str) -> NoReturn:
        raise InputError(f"{self.name}:{self._line(min(at, len(self.text.rstrip())))}: not valid PTX: {why}")

    def _next(self) -> int:
        """Where the next statement starts."""
        found = _SPACE.match(self.masked, self.at)
        assert found
        return found.end()

    def module(self) -> Module:
        if not re.compile(r"\.version\s+\d+\.\d+").match(self.masked, self._next()):
            self._fail(self._next(), "it must start with .version")
        parts, done, names = list[str | Function](), 0, set[str]()
        while (start := self._next()) < len(self.text):
            head = _HEAD.match(self.masked, start)
            if head and head[3] == "{":
                if head[2] in names:
                    self._fail(start, f"{head[2]} is defined twice")
                names.add(head[2])
                self.at, line = head.end(), self._line(start)
                function = Function(head[2], line, head[1] == "entry", self.text[start : self.at], self.body())
                parts += [self.text[done:start], function]
                done = self.at
            else:
                self.at = head.end() if head else self._end_of_directive(start)
        module = Module((*parts, self.text[done:]))
        if not module.chip:
            self._fail(0, "no .target names a chip")
        return module

    def _end_of_directive(self, start: int) -> int:
        if found := _ONE_LINE.match(self.masked, start) or _SECTION.match(self.masked, start):
            return found.end()
        if self.masked[start] not in ".;":
            self._fail(start, f"expected a directive or a function, and found `{self._word(start)}`")
        code = self._to_semicolon(start)
        if re.search(r"\.(entry|func)\b", code):
            self._fail(start, "a function's head is malformed, or the `;` before it is missing")
        return start + len(code)

    def _word(self, at: int) -> str:
        return repr(self.text[at : at + 30].split()[0])[1:-1]

    def _to_semicolon(self, start: int) -> str:
        found = _TO_SEMICOLON.match(self.masked, start)
        if not found:
            self._fail(start, "this statement has no `;`")
        if any(found[0].count(pair[0]) != found[0].count(pair[1]) for pair in ("()", "[]", "{}")):
            self._fail(start, "a bracket is not closed, or a `;` is missing")
        return found[0]

    def body(self) -> tuple[Statement, ...]:
        statements, opened = [], [self.at - 1]
        while opened:
            if (start := self._next()) == len(self.text):
                self._fail(opened[-1], "this `{` is never closed")
            kind, end = self._statement(start)
            code = " ".join(self.masked[start:end].rstrip(";:").split())
            code = code.replace(" .", ".") if kind == "instruction" else code
            statements.append(
                Statement(kind, self.text[self.at : start], self.text[start:end], code, self._line(start))
            )
            opened = [*opened, start] if kind == "{" else opened[:-1] if kind == "}" else opened
            self.at = end
        return tuple(statements)

    def _statement(self, start: int) -> tuple[Kind, int]:
        """Its kind and its end."""
        first = self.masked[start]
        if first in "{}":
            return "{" if first == "{" else "}", start + 1
        if found := _LABEL.match(self.masked, start):
            return "label", found.end()
        if found := _ONE_LINE.match(self.masked, start):
            return "directive", found.end()
        if _HEAD.match(self.masked, start):
            self._fail(start, "a function starts here, and the one before it has no `}`")
        code = self._to_semicolon(start)
        if first in ".;":
            return "directive", start + len(code)
        if not (opcode := _OPCODE.match(code)):
            self._fail(start, f"expected an instruction, and found `{self._word(start)}`")
        if gap := _MISSING_COMMA.search(code, opcode.end()):
            self._fail(start + gap.start(), "a `,` or a `;` is missing")
        if re.search(r",\s*[,;]", code):
            self._fail(start, "an operand is missing")
        return "instruction", start + len(code)
