"""The little that must be known of MLIR's text without parsing it. Each pattern takes linear time on any line."""

import re
from collections.abc import Callable, Iterable, Iterator

STRING = r'"(?:[^"\\\n]++|\\.)*"?'
NAME = r"%[\w$.-]++"
VALUE = rf"{NAME}(?:#\d++)?"
RESULTS = rf"(?:{NAME}(?::\d++)?\s*+,\s*+)*{NAME}(?::\d++)?\s*+="
ALIAS = re.compile(r"(?m)^[ \t]*+([#!][\w$.-]++)[ \t]*+=(.*)")

Span = tuple[int, int]
_TOKEN = re.compile(rf"{STRING}|//.*|\{{-#|#-\}}|->|::|[<>]=|[%#!^@][\w$.-]++|-?[\w$.]++(?:[+-]\d++)?|\S")
_DEPTH = {"(": 1, "[": 1, "{": 1, "{-#": 1, ")": -1, "]": -1, "}": -1, "#-}": -1}
_DEPTH_WITH_ANGLES = _DEPTH | {"<": 1, ">": -1}
_JOINTS = ("=", ":", "::", "->")  # An alias goes on past these, as in `#a = dense<1> : vector<4xi8>`.
_DEFINES = re.compile(r"\s*+=")


def tokens(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """A string and a comment are one token each, so nothing in them is taken for code."""
    return _TOKEN.finditer(text, start)


def depth_after(text: str, angles: bool = False) -> int:
    """How many more brackets it opens than it closes."""
    steps = _DEPTH_WITH_ANGLES if angles else _DEPTH
    return sum(steps.get(token[0], 0) for token in tokens(text))


def closing_bracket(text: str, start: int) -> int:
    """Where the bracket that is open at `start` is closed, or else the end of the text."""
    depth = 0
    for token in tokens(text, start):
        depth += _DEPTH.get(token[0], 0)
        if depth < 0:
            return token.start()
    return len(text)


def blanked(text: str, spans: Iterable[Span]) -> str:
    """The text with spaces in place of the spans, so that all else keeps its line and column."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], "\n".join(" " * len(line) for line in text[start:end].split("\n"))]
        done = end
    return "".join(pieces) + text[done:]


def only_ops(text: str) -> str:
    """The text with its comments, its definitions of aliases and its `{-# #-}` sections blanked."""
    return blanked(text, (span for span, is_op in _pieces(text) if not is_op))


def start_of_code(text: str) -> int | None:
    """Where the first op begins."""
    return next((start for (start, _), is_op in _pieces(text) if is_op), None)


def _pieces(text: str) -> Iterator[tuple[Span, bool]]:
    """Each token of an op, and each whole comment, alias or section, with whether it belongs to an op."""
    end = 0
    while token := _TOKEN.search(text, end):
        end, is_op = token.end(), False
        if token[0] == "{-#":
            end = closing_bracket(text, end) + len("#-}")
        elif token[0][0] in "#!" and _DEFINES.match(text, end):
            end = _end_of_alias(text, end)
        else:
            is_op = not token[0].startswith("//")
        if end > len(text):  # It is never closed, which the parser must get to say.
            end, is_op = len(text), True
        yield (token.start(), end), is_op


def _end_of_alias(text: str, end: int) -> int:
    """`end` is that of its name. An alias that leaves a bracket open ends past the text."""
    depth, last = 0, ""
    for token in tokens(text, end):
        if token[0].startswith("//"):
            continue
        if depth <= 0 and last not in _JOINTS and token[0] not in (*_JOINTS, "(", "<", "["):
            break
        depth += _DEPTH_WITH_ANGLES.get(token[0], 0)
        last, end = token[0], token.end()
    return end if depth <= 0 else len(text) + 1


def locations_in(text: str) -> Iterator[Span]:
    """The `loc(...)` of each op and argument. One that is the value of an attribute or an alias does not count."""
    last, end = "", 0
    for token in tokens(text) if "loc(" in text else ():
        if token[0] == "loc" and token.start() >= end and last not in "=,:([<" and text.startswith("(", token.end()):
            end = closing_bracket(text, token.end() + 1) + 1
            yield token.start(), end
        last = token[0]


def outside_strings(pattern: str, change: Callable[[str], str], text: str) -> str:
    return re.sub(f"{STRING}|{pattern}", lambda found: found[0] if found[0][0] == '"' else change(found[0]), text)


def without_comments(text: str) -> str:
    return outside_strings("//.*", lambda _: "", text) if "//" in text else text


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def values_in(text: str) -> list[str]:
    return [token for token in re.findall(f"{STRING}|{VALUE}", text) if token[0] == "%"]


def result_names(results: str) -> list[str]:
    """What the left side of an op defines, as its users write it."""
    names = []
    for name, count in re.findall(rf"({NAME})(?::(\d+))?", results):
        names += [f"{name}#{index}" for index in range(int(count))] if int(count or 1) > 1 else [name]
    return names


def shielded(text: str) -> tuple[str, Callable[[str], str]]:
    """The text without the strings that are long or could be taken for code, and the function that puts them back."""
    strings: list[str] = []

    def shield(found: re.Match[str]) -> str:
        if re.fullmatch(r'"[\w.]{0,200}+"', found[0]):
            return found[0]
        strings.append(found[0])
        return f'"\x01{len(strings) - 1}"'

    return re.sub(STRING, shield, text), lambda code: re.sub('"\x01(\\d+)"', lambda at: strings[int(at[1])], code)
