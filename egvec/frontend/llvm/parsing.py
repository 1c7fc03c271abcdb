"""Reads LLVM IR. llvmlite parses and verifies it, and says what each instruction is and which type it has."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from egvec.errors import InputError
from egvec.files import decode
from egvec.frontend.llvm.module import (
    NAME,
    WORD,
    Function,
    Module,
    Parameter,
    Statement,
    as_strings,
    bracketed,
    split_list,
    without_comments,
)
from egvec.frontend.llvm.spelling import module_for_llvm_22

if TYPE_CHECKING:
    from llvmlite.binding import ModuleRef, TypeRef, ValueRef

MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # Of bitcode, bare and in its wrapper.
MAX_BYTES = 32 << 20
MAX_UNREADABLE = 100  # Functions and attributes. The file is parsed again for each.
_TOP_LEVEL = re.compile(rf"\s*(;|target |source_filename|define |declare |attributes #|[@$]{NAME} = |%{NAME} = type )")
_HEAD = re.compile(rf"\s*define [^@]*@({NAME})\s*\(")
_LABEL = re.compile(rf"\s*({NAME}):\s*$")
_OPENING = re.compile(rf"(?:(%{NAME})\s*=\s*)?(?:(?:must|no)?tail )?(\w+)")
# A name that LLVM would write in another way, so that its uses may not look alike; or a comment in the midst of code.
_ODD_SPELLING = re.compile(
    r'(?:%|^)(?:0\d|"(?:[-a-zA-Z_.][-\w.]*|[^"]*\\(?:2[013-9A-Fa-f]|[346][\da-fA-F]|[57][\dABDEabde])[^"]*)")|^[^"]*/\*',
    re.ASCII,
)
_TARGET_INTRINSIC = r"@llvm\.(?:amdgcn|nvvm|x86|aarch64)\.[\w.]+"


class _OtherLayout(Exception):
    """The text does not have a line for each global, head, label and instruction, with a name for each value."""


class _Rejected(InputError):
    def __init__(self, name: str, line: int, why: str, column: int = 0) -> None:
        super().__init__(":".join(str(part) for part in (name, line, column) if part) + f": {why}")
        self.line, self.column, self.why = line, column, why


def is_llvm(name: str, data: bytes) -> bool:
    if name.lower().endswith((".ll", ".bc")) or data.startswith(MAGICS):
        return True
    return not name.lower().endswith(".mlir") and bool(_TOP_LEVEL.match(data[:400].decode("utf-8-sig", "ignore")))


def read_module(name: str, data: bytes) -> Module:
    """An attribute or a function that LLVM rejects is kept as text, unless that leaves no function."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: it is over the limit of {MAX_BYTES >> 20} MiB of LLVM IR")
    if data.startswith(MAGICS):
        with parsed(name, data) as checked:
            return _cut(str(checked), checked, {})
    lines, unreadable, unknown = _lines(decode(name, _escaped(data))), dict[str, Function](), dict[str, int]()
    functions, errors = sum(bool(_HEAD.match(line)) for line in lines), list[_Rejected]()
    while len(errors) < MAX_UNREADABLE:
        try:
            return _read(name, "".join(lines), unreadable, unknown)
        except _Rejected as error:
            errors.append(error)
        if (word := _attribute_at(lines, errors[-1])) and word not in unknown:
            unknown[word] = errors[-1].line
        elif (culprit := _function_at(lines, errors[-1])) and len(unreadable) + 1 < functions:
            unreadable[culprit.name], stub = culprit, _lines(culprit.stub)
            lines[culprit.line - 1 : culprit.line - 1 + len(stub)] = stub
        else:
            break
    raise errors[0]


def _escaped(data: bytes) -> bytes:
    """A carriage return or an escape in an array of characters is data, and must outlast decoding."""
    return re.sub(rb'(?<=\] c")[^"\n]*', lambda found: found[0].replace(b"\r", rb"\0D").replace(b"\x1b", rb"\1B"), data)


def _read(name: str, text: str, unreadable: dict[str, Function], unknown: dict[str, int]) -> Module:
    notes = [f"{name}:{line}: LLVM 22 does not know `{word}`, which stays as it is" for word, line in unknown.items()]
    with parsed(name, _disguised(as_strings(text, unknown))) as checked:
        try:
            return replace(_cut(text, checked, unreadable), unknown=frozenset(unknown), notes=tuple(notes))
        except _OtherLayout:
            if unreadable:  # LLVM could not print those.
                raise _Rejected(name, 0, "it cannot be laid out anew") from None
            notes.append(
                f"{name}: it is not laid out as LLVM prints, so lines are counted, and written, as LLVM prints it"
            )
            return replace(_printed(checked), unknown=frozenset(unknown), notes=tuple(notes))


def as_printed(module: Module) -> Module:
    """In the one spelling that LLVM has for each thing, and with stubs for the functions that it cannot read."""
    with parsed("", _disguised(module.readable())) as checked:
        return _printed(checked)


def _printed(checked: ModuleRef) -> Module:
    text = re.sub(
        r'@llvm\.(?:AMDGCN|NVVM|X86|AARCH64)\.|"\?([a-z_][^"]*)"(?=[ ,)]|$)',
        lambda found: found[1] or found[0].lower(),
        str(checked),
    )
    return _cut(text, checked, {})


def _attribute_at(lines: list[str], error: _Rejected) -> str:
    line = lines[error.line - 1] if error.column and error.line <= len(lines) else ""
    words = WORD.finditer(line) if re.match(r"\s*(attributes|declare|define) ", line) else ()
    return next((found[1] or "" for found in words if found.start() < error.column <= found.end()), "")


def _disguised(text: str) -> str:
    """A target's intrinsics change from one LLVM to the next. Under other names, they are taken as declared."""
    declared = set(re.findall(rf"(?m)^[ \t]*declare [^@]*({_TARGET_INTRINSIC})", text))

    def other_name(found: re.Match[str]) -> str:
        start, target, rest = found[0].split(".", 2)
        return f"{start}.{target.upper()}.{rest}" if found[0] in declared else found[0]

    return re.sub(_TARGET_INTRINSIC, other_name, text)


def _function_at(lines: list[str], error: _Rejected) -> Function | None:
    """The one around the error, if its head and its closing brace have lines of their own."""
    starts = [number for number, line in enumerate(lines[: error.line]) if _HEAD.match(line)]
    for end in range(starts[-1] + 1, len(lines)) if starts else ():
        if _HEAD.match(lines[end]):
            break
        if without_comments(lines[end]).strip() == "}":
            head, *body = lines[starts[-1] : end]
            name, text = _HEAD.findall(head)[0], Statement("".join(body), starts[-1] + 2)
            problem = f"LLVM cannot read line {error.line}: {error.why}"
            return Function(name, starts[-1] + 1, head, (), "void", (text,), problem) if end + 1 >= error.line else None
    return None


def as_bitcode(text: str) -> bytes:
    with parsed("the result", text) as module:
        return bytes(module.as_bitcode())


def is_valid(module: Module) -> bool:
    """A last guard: nothing is written that LLVM's verifier rejects."""
    try:
        with parsed("", _disguised(module.readable())):
            return True
    except InputError:
        return False


@contextmanager
def parsed(name: str, source: str | bytes) -> Iterator[ModuleRef]:
    from llvmlite import binding

    if isinstance(source, str) and "\0" in source:
        raise InputError(f"{name}:{source.count(chr(10), 0, source.index(chr(0))) + 1}: a NUL byte is not LLVM IR")
    # Or the parser itself verifies a module that has debug info, and ends the process if that fails.
    binding.set_option("egvec", "--disable-auto-upgrade-debug-info")
    with binding.create_context() as context:
        try:
            if isinstance(source, bytes):
                module = binding.parse_bitcode(source, context)
            else:
                module = binding.parse_assembly(module_for_llvm_22(source), context)
        except RuntimeError as error:
            if found := re.search(r"<string>:(\d+):(\d+): error: (.*)", str(error)):
                raise _Rejected(name, int(found[1]), found[3], int(found[2])) from None
            raise InputError(f"{name}: {' '.join(str(error).split())}") from None
        with module:
            try:
                module.verify()
            except RuntimeError as error:
                raise _invalid(name, source, str(error)) from None
            yield module


def _invalid(name: str, source: str | bytes, complaint: str) -> _Rejected:
    """LLVM's verifier gives no line, but it quotes the instructions."""
    why, *quoted = map(str.strip, complaint.splitlines())
    lines = [" ".join(line.split()) for line in source.split("\n")] if isinstance(source, str) else []
    starts = [re.split(", [!a]", quote)[0] for quote in reversed(quoted) if " " in quote]
    numbers = (number for start in starts for number, line in enumerate(lines, 1) if line.startswith(start))
    return _Rejected(name, next(numbers, 1), f"not valid LLVM IR: {why.rstrip('!')}")


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)


def _cut(text: str, checked: ModuleRef, unreadable: dict[str, Function]) -> Module:
    lines, parts, at = _lines(text), list[str | Function](), 0
    defined = [function for function in checked.functions if not function.is_declaration]
    heads = [(number, head) for number, line in enumerate(lines) if (head := _HEAD.match(line))]
    if len(heads) != len(defined):
        raise _OtherLayout
    for (number, head), reference in zip(heads, defined):
        function = unreadable.get(head[1]) or _function(lines, number, head, reference)
        parts += ["".join(lines[at:number]), function]
        at = number + str(function).count("\n")
    module = Module((*parts, "".join(lines[at:])))
    if not all(map(_is_whole_line, module.outside.split("\n"))):
        raise _OtherLayout
    return module


def _is_whole_line(line: str) -> bool:
    """Whether a line outside the functions holds one thing or none, in LLVM's own spelling."""
    code = without_comments(line).strip()
    bare = re.sub(r'"[^"]*"', "", code)
    is_closed = '"' not in bare and sum(map(bare.count, "([{")) == sum(map(bare.count, ")]}"))
    starts_well = _TOP_LEVEL.match(code) or code.startswith(("!", "module asm", "^"))
    is_odd = "/*" in bare or re.search(r'@"[-a-zA-Z_.][-\w.]*"', code)
    return code in ("", "}") or bool(starts_well and is_closed and not is_odd)


def _spelled(type: TypeRef) -> str:
    """LLVM prints a named type with its definition."""
    return str(type).partition(" = type ")[0]


def _function(lines: list[str], start: int, head: re.Match[str], reference: ValueRef) -> Function:
    inside = bracketed(lines[start], head.end() - 1)
    given = [each for each in split_list(inside) if each != "..."]
    names = [found[0] for each in given if (found := re.search(rf"(?<= )%{NAME}$", each))]
    types = [_spelled(argument.type) for argument in reference.arguments]
    if (
        len(names) != len(types)
        or _ODD_SPELLING.search(inside)
        or not without_comments(lines[start]).rstrip().endswith("{")
    ):
        raise _OtherLayout
    spelled = cache(_spelled)  # There are few types, and each call into LLVM is slow.
    expected = [(each.opcode, spelled(each.type)) for block in reference.blocks for each in block.instructions][::-1]
    body = list[Statement]()
    for number in range(start + 1, len(lines)):
        source, code = lines[number], without_comments(lines[number]).strip()
        if _ODD_SPELLING.search(code):
            break
        if code == "}" and not expected:
            begun = [each.opcode for each in body if each.opcode]
            if begun[1:].count("label") != sum(1 for _ in reference.blocks) - 1:
                break
            result = _spelled(next(reference.global_value_type.elements))
            return Function(
                head[1], start + 1, lines[start], tuple(map(Parameter, names, types, given)), result, tuple(body)
            )
        opening = _OPENING.match(code)
        if not code or code.startswith("#dbg_"):
            body.append(Statement(source, number + 1))
        elif label := _LABEL.match(code):
            body.append(Statement(source, number + 1, "label", f"%{label[1]}"))
        elif opening and expected and opening[2] == expected[-1][0] and bool(opening[1]) == (expected[-1][1] != "void"):
            body.append(Statement(source, number + 1, opening[2], opening[1] or "", expected.pop()[1]))
        elif body and body[-1].opcode in ("switch", "invoke", "callbr", "landingpad"):  # LLVM prints those so.
            body[-1] = replace(body[-1], source=body[-1].source + source)
        else:
            break
    raise _OtherLayout
