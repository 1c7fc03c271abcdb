"""The kinds of change that MLIR's syntax has gone through. `spelling_table` lists the changes themselves."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from egvec.frontend.mlir.text.tokens import ALIAS, VALUE

Replacement = str | Callable[[re.Match[str]], str]

# Repeats are bounded, so that no pattern rescans a long line from each of its ops.
OPERANDS = rf"(?:\s*+(?:{VALUE}|[,()[\]])){{0,128}}"
VECTOR = r"(?:vector<[^<>]{1,400}+>|![\w$.]++)"
_ENTRY = r"(?:[^,[\]<>{}]++|\[[^[\]]*+\]|<[^<>]*+>)+"


class Spelling(NamedTuple):
    """One change of syntax, as regexes. With no `new`, all versions read `to_new`'s text. No line ever moves."""

    since: int  # The first version of LLVM that does not write `old`.
    old: str
    to_new: Replacement
    new: str = ""
    to_old: Replacement = ""
    overlap: int = 0  # How many versions read both.

    @property
    def new_since(self) -> int:
        return self.since - self.overlap


def same_lines(found: re.Match[str], text: str) -> str:
    return text + "\n" * (found[0].count("\n") - text.count("\n"))


def entries(dictionary: str) -> dict[str, str]:
    """Each key with its value, which is empty for a unit attribute."""
    pairs = (" ".join(entry.split()).partition("=") for entry in re.findall(_ENTRY, dictionary))
    return {key.strip(): value.strip() for key, _, value in pairs if key}


def braced(pairs: dict[str, str]) -> str:
    text = ", ".join(f"{key} = {value}" if value else key for key, value in sorted(pairs.items()))
    return f" {{{text}}}" if text else ""


def clauses(ops: str, forms: dict[str, str], joint: str = " ", around: str = "{}") -> Spelling:
    """Attributes that left the dictionary for clauses. A form reads `CLAUSE | OLD VALUE`, with {} for what is kept."""
    parts = {key: [part.strip() for part in form.partition("|")[::2]] for key, form in forms.items()}
    olds = {key: old or "{}" * ("{}" in clause) for key, (clause, old) in parts.items()}
    kept = r"(\[[^[\]]*+\]|<[^<>]*+>|\w++)"
    patterns = {key: re.escape(clause).replace(r"\{\}", kept) for key, (clause, _) in parts.items()}

    def to_new(found: re.Match[str]) -> str:
        rest = entries(found[2])
        values = {key: re.sub(r"^#[\w.]+| ?: ?\w+$", "", rest.pop(key)) for key in forms if key in rest}
        text = around.format(joint.join(parts[key][0].format(value) for key, value in values.items()))
        return same_lines(found, f"{found[1]} {text}{braced(rest)}") if values else found[0]

    def to_old(found: re.Match[str]) -> str:
        shown = {key: re.search(rf"\b{pattern}", found["clauses"]) for key, pattern in patterns.items()}
        pairs = {key: olds[key].format(*each.groups()) for key, each in shown.items() if each}
        return found[1] + braced(entries(found["rest"] or "") | pairs)

    one = "(?:" + "|".join(patterns.values()) + ")"
    several = re.escape(around).replace(r"\{\}", f"{one}(?:{joint}{one})*")
    has_key = rf"(?=[^{{}}]*?\b(?:{'|'.join(forms)})\b)"
    return Spelling(
        23,
        rf"({ops})\s*+\{{{has_key}([^{{}}]*+)\}}",
        to_new,
        rf"({ops}) (?P<clauses>{several})(?: \{{(?P<rest>[^{{}}]*+)\}})?(?=\s*+:)",
        to_old,
    )


def _generic(op: str) -> str:
    """An op in generic form, up to any key of its properties or attributes."""
    return rf'("{op}"{OPERANDS}\s*+<?\{{[^{{}}]{{0,400}}?)\b'


def array(since: int, op: str, old: str, new: str = "") -> Spelling:
    """A list of integers in generic form that became a dense array, perhaps under another key."""

    def to_new(found: re.Match[str]) -> str:
        numbers = ", ".join(re.findall(r"(?<![\w-])-?\d+", found[2]))
        return same_lines(found, f"{found[1]}{new or old} = array<i64{': ' if numbers else ''}{numbers}>")

    return Spelling(
        since,
        rf"{_generic(op)}{old} ?= ?\[([^[\]]*+)\]",
        to_new,
        rf"{_generic(op)}{new or old} = array<i64:? ?([^<>]*+)>",
        rf"\1{old} = [\2]",
    )


def enums(dialect: str, names: str) -> Spelling:
    """Enum attributes in generic form, where `#gpu<dim x>` became `#gpu.dim<x>`."""
    old, new = rf"#{dialect}<({names}) (\w+)>", rf"#{dialect}\.({names})<(\w+)>"
    return Spelling(23, old, rf"#{dialect}.\1<\2>", new, rf"#{dialect}<\1 \2>")


def resolved(name: str, text: str) -> str:
    """What an alias stands for in the text. Anything else stands for itself."""
    return _aliases(text).get(name, name) if name.startswith(("#", "!")) else name


@lru_cache(1)
def _aliases(text: str) -> dict[str, str]:
    return {name: value.strip() for name, value in ALIAS.findall(text)}


def part_of(vector: str, dropped: int | None, text: str) -> str:
    """The type that is left of a vector without its first dimensions, or all of them. `text` defines aliases."""
    vector = resolved(vector, text)
    found = re.fullmatch(r"vector<((?:\[?\d+\]?x)*)(.*)>", "".join(vector.split()))
    if not found:
        return vector
    sizes = found[1].split("x")[dropped:-1] if dropped is not None else []
    return f"vector<{'x'.join([*sizes, found[2]])}>" if sizes else found[2]
