"""Cuts a file into its parts: the chunks between `// -----` lines, and the dumps of a pass log."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from egvec.errors import InputError
from egvec.frontend.mlir.text.tokens import depth_after, start_of_code, tokens

_MARKER = re.compile(r"// -----[ \t]*+(?://.*)?(?:\n|\Z)")
_BANNER = re.compile(r"(?m)^(?:// -----// |(?:// |; |# )?\*\*\* )IR Dump (After|Before) (.*)\n?")
_PASS = re.compile(r".*?(?=\{| \('| //-----| \*\*\*|$)")
# What ends a dump: a line that MLIR would not print at the margin, or the tool's own output after an empty line.
_NOISE = re.compile(r'(?m)^(?![\s})^#!"%]|//|\{-#|(?:module|return|\w++\.[\w.]++)(?![^\s(<{]))(?=.)')
_OUTPUT = re.compile(r'(?<=\n\n)(?:[#!].*\n)*(module\b|"builtin\.module")?')


class Part(NamedTuple):
    """Code, with what stands around it. The parts of a file add up to the file."""

    line: int  # Of the heading.
    heading: str  # A separator, a banner or nothing.
    text: str
    noise: str = ""  # Whatever else the log holds before its next banner.

    def __str__(self) -> str:
        return f"{'after' if self.is_after else 'before'} {self.title}"

    @property
    def is_dump(self) -> bool:
        return _BANNER.match(self.heading) is not None

    @property
    def is_after(self) -> bool:
        return "IR Dump After" in self.heading

    @property
    def title(self) -> str:
        """The pass, as in `CSE (cse)` or `CSEPass: cse`."""
        banner = _BANNER.match(self.heading)
        return found[0].strip() if banner and (found := _PASS.match(banner[2])) else ""

    @property
    def names(self) -> list[str]:
        """The flag of the pass first, and then its class with and without a namespace and a suffix."""
        name, _, flag = re.sub(r" Failed\b", "", self.title).replace(" (", ": ").rstrip(")").rpartition(": ")
        short = (name or flag).rpartition("::")[2]
        return [each.lower() for each in (flag, name or flag, short, short.removesuffix("Pass"), short + "Pass")]


def sections(text: str) -> list[list[Part]]:
    """What lies between separators: one chunk each, or a log, whose first part is what precedes its first banner."""
    found, line = [], 1
    for separator, section in _cut(_markers(text), text):
        (_, first), *dumps = _cut(_BANNER.finditer(section), section)
        is_noise = dumps and (start_of_code(first) is None or _NOISE.search(first))
        parts = [Part(line, separator, "", first) if is_noise else Part(line, separator, first)]
        line += separator.count("\n") + first.count("\n")
        for banner, dump in dumps:
            end = _end_of_dump(dump)
            parts.append(Part(line, banner, dump[:end], dump[end:]))
            line += banner.count("\n") + dump.count("\n")
        found.append(parts)
    return found


def dumps_in(text: str) -> list[Part]:
    return [part for section in sections(text) for part in section[1:]]


def dumps_of(name: str, dumps: Sequence[Part], wanted: str) -> Sequence[Part]:
    """The dumps of the pass NAME, or only the Nth of them for NAME:N."""
    found = re.fullmatch(r"-*+(.*?)(?::(\d{1,9}))?", wanted.strip(), re.S)
    assert found
    matching = [dump for dump in dumps if found[1].lower() in dump.names]
    if not matching:
        known = list(dict.fromkeys(each for dump in dumps for each in dump.names))
        close = get_close_matches(found[1].lower(), known, 1) or [each for each in known if found[1].lower() in each]
        hint = f"did you mean '{close[0]}'?" if close else f"the last is of '{dumps[-1].names[0]}'"
        raise InputError(f"{name}: no dump is of the pass '{found[1]}'; {hint}")
    if found[2] and not 1 <= int(found[2]) <= len(matching):
        raise InputError(f"{name}: there is no dump {wanted}; those of '{found[1]}' count from 1 to {len(matching)}")
    return [matching[int(found[2]) - 1]] if found[2] else matching


def _markers(text: str) -> Iterator[re.Match[str]]:
    """`mlir-opt --split-input-file` splits at a marker anywhere on a line, and takes the rest of the line for code.

    One in a string, inside an op or before more dashes would break that tool, so such a file is not meant to be split.
    """
    depth, done = 0, 0
    for marker in _MARKER.finditer(text):
        start = text.rfind("\n", 0, marker.start()) + 1
        if _BANNER.match(text, start):
            continue
        if start < marker.start():  # One at the margin always counts, so that a broken chunk spoils no other.
            depth += depth_after(text[done : marker.end()])
            done = marker.end()
            *_, last = tokens(text[start : marker.start() + len("//")])
            if depth > 0 or not last[0].startswith("//"):
                continue
        depth, done = 0, marker.end()
        yield marker


def _cut(matches: Iterable[re.Match[str]], text: str) -> Iterator[tuple[str, str]]:
    """Each match with the text up to the next, after the text that precedes the first."""
    heading, start = "", 0
    for found in matches:
        yield heading, text[start : found.start()]
        heading, start = found[0], found.end()
    yield heading, text[start:]


def _end_of_dump(dump: str) -> int:
    end = noise.start() if (noise := _NOISE.search(dump)) else len(dump)
    later = _OUTPUT.finditer(dump, (start_of_code(dump) or 0) + 1, end)
    return next((output.start() for output in later if output[1]), end)
