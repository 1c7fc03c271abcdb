"""A module of LLVM IR as its own text, cut into functions and statements, so that all else can stay as it is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from egvec.graphs import reachable

NAME = r'(?:[-\w.$]+|"[^"]*")'
CHIP = re.compile(r'"target-cpu"\s*=\s*"([\w-]+)"')
_LOCAL = re.compile(rf'%{NAME}|"[^"]*"|;.*')  # Strings and comments match too, so that nothing in them does.
_ATTACHMENT = r", ?!([-\w.]+) ?(!\d+|!\{(?:[^{}]|\{[^{}]*\})*\}|!\w+\([^()]*\))"
_ATTACHMENTS = re.compile(rf"{_ATTACHMENT}(?:{_ATTACHMENT})*$")
_SYMBOL = re.compile(rf'@({NAME})|"[^"]*"|;.*')
# A keyword that may be an attribute, with its arguments. Names, strings, comments and types match with no group.
WORD = re.compile(
    rf'[%@!$#]{NAME}|"[^"]*"|;.*|\b(?:i\d+|ptr|void|half|b?float|double|x)\b'
    r"|\b([a-z_]\w*(?:\((?:[^()]|\([^()]*\))*\))?)"
)
_BIG_ENDIAN_TRIPLE = r"((powerpc|ppc|mips|sparc)(32|64|v9)?|s390x|systemz|m68k|lanai|\w+(eb|_be)\w*)(-|$)"
_TOKEN = re.compile(r'"[^"]*"|[\w %.]+|.', re.DOTALL)
_OPENING, _CLOSING = set("([{<"), set(")]}>")
_NESTING = re.compile(r'[][(){}<>"]')
_NUMBERED = re.compile(r"(?m)^[ \t]*(?:attributes\s*)?([#!]\d+)\s*=\s*(.*)")
_ANNOTATIONS = re.compile(r"(?m)^[ \t]*!nvvm\.annotations\s*=\s*!\{([^{}]*)\}")


def without_comments(text: str) -> str:
    if ";" not in text:
        return text
    return re.sub(r'"[^"]*"|;.*', lambda found: found[0] if found[0][0] == '"' else "", text)


def without_debug_info(text: str) -> str:
    """Without that flag LLVM drops it all, so a part of a module may have it only in part."""
    return text.replace('!"Debug Info Version"', '!"no debug info"')


def as_strings(text: str, words: Collection[str]) -> str:
    """With those words as string attributes, which LLVM takes anywhere."""
    return WORD.sub(lambda found: f'"?{found[1]}"' if found[1] in words else found[0], text) if words else text


def split_list(text: str) -> list[str]:
    """At the commas that are in no brackets."""
    if not _NESTING.search(text):
        return [item for each in text.split(",") if (item := each.strip())]
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in _OPENING) - (token in _CLOSING)
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items if item.strip()]


def after_type(text: str) -> str:
    """What follows the type with which the text starts, however that is spaced."""
    if simple := re.match(rf"(?:%{NAME}|\w+)\s*(?:addrspace\s*)?(?:\([^()]*\))?[\s*]*", text):
        return text[simple.end() :]
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
        if not depth:
            return text[token.end() :].lstrip(" *")
    return ""


def bracketed(text: str, start: int) -> str:
    """What is inside the parentheses that open at `start`."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            return text[start + 1 : token.start()]
    return text[start + 1 :]


def locals_in(text: str) -> list[str]:
    return [found for found in _LOCAL.findall(text) if found[0] == "%"]


def symbols_in(text: str) -> set[str]:
    return set(_SYMBOL.findall(text)) - {""}


def _numbers_in(text: str) -> set[str]:
    """Of metadata and of attribute groups."""
    return set(re.findall(r'"[^"]*"|;.*|([#!]\d+)', text)) - {""}


def renamed(text: str, names: Mapping[str, str]) -> str:
    return _LOCAL.sub(lambda found: names.get(found[0], found[0]), text)


@dataclass(frozen=True)
class Statement:
    """An instruction or a label. With no opcode, it is a comment, a blank line or a debug record."""

    source: str  # As it is written, with its line end.
    line: int
    opcode: str = ""
    name: str = ""  # Of its result or its block, with the %.
    type: str = "void"

    @cached_property
    def _whole(self) -> str:
        text = without_comments(self.source).strip()
        text = re.sub(r'("[^"]*")|\s+', lambda found: found[1] or " ", text) if '"' in text else " ".join(text.split())
        return text.removeprefix(self.name).lstrip(" =") if self.name else text

    @cached_property
    def code(self) -> str:
        """What follows the `=`, without metadata."""
        return _ATTACHMENTS.sub("", self._whole, count=1)

    @property
    def attachments(self) -> dict[str, str]:
        return dict(re.findall(_ATTACHMENT, self._whole[len(self.code) :]))


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    source: str


@dataclass(frozen=True)
class Function:
    name: str  # As it is written after the @.
    line: int
    head: str  # The line from `define` to the brace.
    parameters: tuple[Parameter, ...]
    result: str
    body: tuple[Statement, ...]  # Up to the closing brace, which is not part of it.
    problem: str = ""  # Why LLVM cannot read it. Its body is then one statement, with no opcode.

    @property
    def is_kernel(self) -> bool:
        return bool(re.search(r"\b(amdgpu|ptx)_kernel ", self.head.partition("@")[0]))

    @property
    def stub(self) -> str:
        """A function of its name that any LLVM reads, on as many lines."""
        return f"define void @{self.name}() {{ unreachable" + "\n" * str(self).count("\n")

    def unused_names(self, stem: str) -> Iterator[str]:
        taken = {each.name for each in self.body} | {each.name for each in self.parameters}
        return (name for number in range(1 << 62) if (name := f"%{stem}.{number}") not in taken)

    def __str__(self) -> str:
        return self.head + "".join(statement.source for statement in self.body)


@dataclass(frozen=True)
class Module:
    parts: tuple[str | Function, ...]
    declarations: tuple[str, ...] = ()  # Those that are to be added.
    unknown: frozenset[str] = frozenset()  # The attributes that LLVM cannot read.
    notes: tuple[str, ...] = field(default=(), compare=False)  # What the user should know of how it was read.

    @property
    def functions(self) -> list[Function]:
        return [part for part in self.parts if isinstance(part, Function)]

    @cached_property
    def outside(self) -> str:
        """All but the functions."""
        return "".join(part for part in self.parts if isinstance(part, str))

    @cached_property
    def triple(self) -> str:
        return self._stated("triple")

    @cached_property
    def layout(self) -> str:
        return self._stated("datalayout")

    def _stated(self, key: str) -> str:
        found = re.search(rf'(?m)^[ \t]*target\s+{key}\s*=\s*"(.*?)"', self.outside)
        return found[1] if found else ""

    @property
    def is_big_endian(self) -> bool:
        """With no layout, LLVM's tools take that of the triple."""
        return "E" in self.layout.split("-") if self.layout else bool(re.match(_BIG_ENDIAN_TRIPLE, self.triple))

    @cached_property
    def chips(self) -> set[str]:
        return set(CHIP.findall(str(self)))

    @cached_property
    def types(self) -> dict[str, str]:
        return dict(re.findall(rf"(?m)^[ \t]*(%{NAME})\s*=\s*type\b(.*)", self.outside))

    @cached_property
    def globals(self) -> dict[str, str]:
        """What follows the `=` of each variable."""
        return dict(re.findall(rf"(?m)^[ \t]*@({NAME})\s*=\s*(.*)", self.outside))

    @cached_property
    def contents(self) -> dict[str, bytes]:
        """Of the constants that have been asked for so far. Empty for one that is not known."""
        return {}

    @cached_property
    def names_blocks(self) -> bool:
        return "blockaddress" in str(self)

    @cached_property
    def declared(self) -> dict[str, str]:
        """What follows the name of each function that is only declared, with its attributes written out."""
        found = re.findall(rf"(?m)^[ \t]*declare [^@]*@({NAME})(.*)", self.outside)
        return {name: self.with_attributes(without_comments(rest)) for name, rest in found}

    @cached_property
    def named_by_globals(self) -> set[str]:
        """But for the lists that only keep a symbol from being dropped."""
        return symbols_in("\n".join(text for name, text in self.globals.items() if not name.startswith("llvm.")))

    @cached_property
    def users(self) -> dict[str, list[Function]]:
        """The functions that name each symbol."""
        found = defaultdict(list)
        for function in self.functions:
            for symbol in symbols_in(str(function)) - {function.name}:
                found[symbol].append(function)
        return dict(found)

    def callers(self, function: Function) -> list[Function]:
        """Those that name it, those that name them, and so on."""
        names = reachable([function.name], lambda name: (each.name for each in self.users.get(name, ())))
        return list({each.name: each for name in sorted(names) for each in self.users.get(name, ())}.values())

    @cached_property
    def _numbered(self) -> dict[str, str]:
        """Attribute groups and metadata."""
        return dict(_NUMBERED.findall(without_comments(self.outside)))

    def with_attributes(self, text: str) -> str:
        """With those of each group in the place of its number, which differs from file to file."""

        def group(found: re.Match[str]) -> str:
            return found[0] if found[0][0] == '"' else self._numbered.get(found[0], "").strip("{ }\r\n")

        return re.sub(r'"[^"]*"|#\d+', group, text)

    def resolved(self, text: str) -> str:
        """With attribute groups and metadata written out."""
        whole = re.sub(r'"[^"]*"|(!\d+)', lambda found: self.metadata(found[1]) if found[1] else found[0], text)
        return self.with_attributes(whole).strip()

    def node(self, metadata: str) -> str:
        return " ".join(self._numbered.get(metadata, metadata).split())

    def children(self, metadata: str) -> list[str]:
        """But for debug info."""
        found = re.findall(r'"[^"]*"|(!\d+)', self.node(metadata))
        return [each for each in found if each and not re.match(r"(distinct )?!DI", self.node(each))]

    def metadata(self, root: str) -> str:
        """The node with all that it leads to, numbered anew.

        A distinct node, such as a scope, is given its rank too, as nothing else tells it from one that looks the same.
        """
        order = [root]
        for each in order:
            order += [child for child in dict.fromkeys(self.children(each)) if child not in order]
        numbers, texts = {each: f"!{number}" for number, each in enumerate(order)}, []
        for each in order:
            text = re.sub(r'"[^"]*"|!\d+', lambda found: numbers.get(found[0], found[0]), self.node(each))
            texts.append(f"{self._distinct[each]} = {text}" if each in self._distinct else text)
        return " ".join(texts)

    @cached_property
    def _distinct(self) -> dict[str, int]:
        """Their ranks, which unlike their numbers do not change with the debug info."""
        nodes = (each for each in self._numbered if not re.match(r"(distinct )?!DI", self.node(each)))
        found = (each for each in nodes if self.node(each).startswith("distinct") or each in self.children(each))
        return {each: rank for rank, each in enumerate(found)}

    def around(self, functions: Collection[Function]) -> Module:
        """The functions with those that they call, the metadata that they lead to, and stubs for others named there."""
        rest, by_name, annotations = self._skeleton
        names = (function.name for function in functions)
        needed = reachable(names, lambda name: symbols_in(str(by_name[name])) & by_name.keys())
        own = [node for name in sorted(needed) for node in annotations.get(name, ())]
        rest += f"!nvvm.annotations = !{{{', '.join(own)}}}\n" if own else ""
        roots = _numbers_in(rest + "".join(str(by_name[name]) for name in needed))
        used = reachable(roots, lambda number: _numbers_in(self._numbered.get(number, ""))) & self._numbered.keys()
        for number in sorted(used):
            rest += f"{'attributes ' * (number[0] == '#')}{number} = {self._numbered[number]}\n"
        stubs = "".join(by_name[name].stub + "}\n" for name in sorted(symbols_in(rest) & by_name.keys() - needed))
        parts = (part for name in sorted(needed) for part in (by_name[name], "}\n"))
        return replace(self, parts=(rest + stubs, *parts))

    @cached_property
    def _skeleton(self) -> tuple[str, dict[str, Function], dict[str, list[str]]]:
        """What is outside the functions and has no number; the functions by name; and NVVM's annotations of each."""
        # A function's closing brace starts the text that follows it.
        rest = without_comments("".join(re.sub(r"\A\s*}", "", part) for part in self.parts if isinstance(part, str)))
        rest = re.sub(r"(?m)^[ \t]*@llvm\.(?:compiler\.)?used .*", "", _NUMBERED.sub("", rest))
        rest = re.sub(rf"blockaddress\s*\(\s*@{NAME}\s*,\s*%{NAME}\s*\)", "null", rest)  # A stub has no labels.
        annotations = defaultdict(list)
        for node in sorted(_numbers_in(" ".join(_ANNOTATIONS.findall(rest)))):
            for name in symbols_in(self._numbered.get(node, "")):
                annotations[name].append(node)
        rest = re.sub(r"\n+", "\n", _ANNOTATIONS.sub("", rest) + "\n")
        return rest, {each.name: each for each in self.functions}, annotations

    def with_functions(self, functions: Mapping[str, Function], declarations: Iterable[str] = ()) -> Module:
        parts = (functions.get(part.name, part) if isinstance(part, Function) else part for part in self.parts)
        return replace(self, parts=tuple(parts), declarations=(*self.declarations, *declarations))

    def readable(self) -> str:
        """With stand-ins for the functions and the attributes that LLVM cannot read."""
        parts = (part.stub if isinstance(part, Function) and part.problem else part for part in self.parts)
        return as_strings(str(replace(self, parts=tuple(parts))), self.unknown)

    @property
    def new_declarations(self) -> list[str]:
        """Those that it does not have yet."""
        return [line for line in dict.fromkeys(self.declarations) if re.split("[@(]", line)[1] not in self.declared]

    def __str__(self) -> str:
        text, new = "".join(map(str, self.parts)), self.new_declarations
        return "\n".join([text, *new, ""]) if new else text
