"""Carries ops whose spelling the parser does not take, and which egvec need not understand, as they were written.

The least is hidden from the parser that will do: an attribute's key, the name of an op in generic form, or else the
whole op, which becomes an unregistered one that holds its text. Its types are then learnt from the parser's complaints.

    %r = amdgpu.mfma %a * %b ...    ->    %r = "as_written.amdgpu.mfma"(%a, %b) {text = "616d64..."} : (...) -> (...)
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from egvec.files import MAX_BYTES
from egvec.frontend.mlir.text.tokens import ALIAS, RESULTS, VALUE, depth_after, outside_strings, result_names, values_in

UNKNOWN = "none"  # The type of a value, until a use tells.
MISMATCH = re.compile(r"use of value '(%[^']++)' expects different type than prior uses: '(.*?)' vs '(.*)'")
_MAX_LINES = 16  # Of one op.
_START = re.compile(rf'(\s*+(?:{RESULTS}\s*+)?)"?(\w++\.[\w.]++|return\b|call\b)')
# The ops whose syntax is known to drift. In any other, a fault is the user's, and is reported.
_DRIFTS = re.compile(
    r'"?(?:amdgpu|rocdl|nvvm|nvgpu|llvm|hal|flow|bufferization)\.'
    r'|"?(?:(?:memref|tensor)\.expand_shape|spirv\.(?:AccessChain|GroupNonUniform)|gpu\.subgroup_mma)'
    r'|"?gpu\.(?:subgroup|all)_reduce\b.{0,100} m(?:ax|in)\b|memref\.atomic_rmw m(?:ax|in)f\b'
)
_STABLE = ("arith.", "builtin.", "func.", "math.", "scf.", "vector.")
_MOVED = re.compile(r"custom op '([\w.]+)' inherent attribute '(\w+)'")
_RESHAPED = re.compile(
    r"(?s)(?:invalid properties .* for op |unregistered operation '|'(?=\S+ op (?:requires attribute|operand count)))"
    r"([\w.]+)"
)
_ABOUT_NAMES = re.compile("SSA value|use of value|undefined (?:symbol alias|block)")
_CARRIED = re.compile(r'"as_written\.[\w.]++"\(([^()]*+)\) \{text = "([\da-f]*+)"\} : .*?(?= loc\(|$)', re.M)


@dataclass
class _Op:
    results: str
    name: str
    text: str  # From the name on, with a zero for each operand.
    operands: list[str]
    location: str
    lines: range
    types: list[str]  # Of the operands and then of the results. Ops with the same text share them while they can.

    def __str__(self) -> str:
        inputs = len(self.operands)
        taken, given = ", ".join(self.types[:inputs]), ", ".join(self.types[inputs:])
        head = f'{self.results}"as_written.{self.name}"({", ".join(self.operands)})'
        return f'{head} {{text = "{self.text.encode().hex()}"}} : ({taken}) -> ({given}){self.location}'


def fill(text: str, operands: Sequence[str]) -> str:
    """The op, from the hex of its text."""
    return "".join(piece + name for piece, name in zip(bytes.fromhex(text).decode().split("\0"), [*operands, ""]))


def restore(text: str) -> str:
    if "as_written." not in text:
        return text
    text = _CARRIED.sub(lambda found: fill(found[2], values_in(found[1])), text)
    text = re.sub(r'"as_written\.(?=[\w.]++"\()', '"', text)
    return outside_strings(r"(?<=[ {,])as_written\.", lambda _: "", text)


class Carrier:
    """A text without comments, in which more and more ops are carried. Lines count from 0."""

    def __init__(self, text: str) -> None:
        self.given = text.split("\n")
        self.ops: dict[int, _Op] = {}  # Those that are carried, by their first line.
        self.hidden: set[str] = set()  # The ops that have had a key or their name hidden.
        self._aliases: dict[str, str] = {}
        for name, value in ALIAS.findall(text):
            if not value.lstrip().startswith("loc(") and len(self._expanded(value)) < MAX_BYTES >> 8:
                self._aliases[name] = self._expanded(value).strip()

    def lines(self) -> list[str]:
        lines = self.given.copy()
        for op in self.ops.values():
            lines[op.lines.start : op.lines.stop] = [str(op), *[""] * (len(op.lines) - 1)]
        return lines

    def text(self) -> str:
        return "\n".join(self.lines())

    def learn(self, line: int | None, message: str) -> bool:
        """Changes the text so that the parser need not complain in that way again, if it can."""
        if line is not None and (mismatch := MISMATCH.fullmatch(message)):
            return self._retype(line, *mismatch.groups())
        if moved := _MOVED.match(message):
            key = rf"(?<=[ {{,]){moved[2]}(?=\s*+[=,}}])"
            return self._hide(moved[1], partial(outside_strings, key, lambda word: f"as_written.{word}"), line)
        if (invalid := re.match(r"'([\w.]+)' op ", message)) and invalid[1] in self.hidden:
            return self.carry_all(invalid[1])  # It cannot do without its attribute.
        if (reshaped := _RESHAPED.match(message)) and not reshaped[1].startswith(_STABLE):
            name = reshaped[1]
            return self._hide(name, lambda text: text.replace(f'"{name}"(', f'"as_written.{name}"('), line)
        if line is None or invalid or _ABOUT_NAMES.search(message):
            return False
        op, parser = self.op_around(line), re.match(r"custom op '([\w.]+)'", message)
        if parser and not (op and op.name == parser[1]):  # It missed something at the end of the op before.
            op = self.op_around(next((at for at in range(line - 1, 0, -1) if self.given[at].strip()), 0))
            op = op if op and op.name == parser[1] else None
        if not op or op.lines.start in self.ops or "^" in op.text or not _DRIFTS.match(op.text):
            return False
        return self._carry([other for other in self._named(op.name) if other.text == op.text])

    def carry(self, op: _Op) -> None:
        self.ops[op.lines.start] = op

    def carry_all(self, name: str) -> bool:
        return self._carry(self._named(name))

    def op_around(self, line: int) -> _Op | None:
        """The op without regions that this line belongs to."""
        starts = range(min(line, len(self.given) - 1), max(line - _MAX_LINES, -1), -1)
        op = self._op_at(next((at for at in starts if _START.match(self.given[at])), 0))
        return op if op and line in op.lines else None

    def _hide(self, name: str, hidden: Callable[[str], str], line: int | None) -> bool:
        """Applies `hidden` to each line that names the op, and to the line of the error. Gives whether any changed."""
        before = self.given
        self.given = [hidden(text) if name in text or at == line else text for at, text in enumerate(before)]
        self.hidden.add(name)
        return self.given != before

    def _carry(self, ops: list[_Op]) -> bool:
        shared: dict[tuple[str, int], list[str]] = {}
        for op in ops:
            self.carry(replace(op, types=shared.setdefault((op.text, len(op.types)), op.types)))
        return bool(ops)

    def _named(self, name: str) -> list[_Op]:
        found = (self._op_at(at) for at, line in enumerate(self.given) if name in line and at not in self.ops)
        return [op for op in found if op and op.name == name]

    def _op_at(self, first: int) -> _Op | None:
        if not (start := _START.match(self.given[first])):
            return None
        text = self.given[first][start.end(1) :].strip()
        for end in count(first + 1):
            following = self.given[end].strip() if end < len(self.given) else ""
            ends = not following or _START.match(following) or following[0] in "}^"
            if ends and depth_after(text, angles=True) == 0:
                break
            if end - first == _MAX_LINES or _START.match(following):
                return None
            text += " " + following
        text, mark, location = text.partition(" loc(")
        operands = values_in(text)
        types = [UNKNOWN] * (len(operands) + len(result_names(start[1])))
        text = outside_strings(VALUE, lambda _: "\0", self._expanded(text))
        return _Op(start[1], start[2], text, operands, mark + location, range(first, end), types)

    def _expanded(self, text: str) -> str:
        """The printer may rename or drop any alias."""
        return outside_strings(r"[#!][\w$.-]++(?!<)", lambda name: self._aliases.get(name, name), text)

    def _retype(self, line: int, name: str, wanted: str, has: str) -> bool:
        if has == UNKNOWN:
            return self._retype_result(line, name, wanted)
        if not (user := self.ops.get(line)):
            return False
        if wanted != UNKNOWN:
            user.types = user.types.copy()
        places = [at for at, operand in enumerate(user.operands) if operand.partition("#")[0] == name]
        place = next((at for at in places if user.types[at] == wanted), None)
        if place is not None:
            user.types[place] = has
        return place is not None

    def _retype_result(self, line: int, name: str, type: str) -> bool:
        for at in sorted((at for at in self.ops if at < line), reverse=True):
            op = self.ops[at]
            used = {*values_in(self.given[line]), name}
            for place, result in enumerate(result_names(op.results), len(op.operands)):
                if result.partition("#")[0] == name and result in used and op.types[place] == UNKNOWN:
                    op.types[place] = type
                    return True
        return False
