"""The little that must be known of MLIR's text without parsing it. Each pattern takes linear time on any line."""

from __future__ import annotations

import re
from collections.abc import Callable

STRING = r'"(?:[^"\\\n]++|\\.)*"?'
NAME = r"%[\w$.-]++"
VALUE = rf"{NAME}(?:#\d++)?"
RESULTS = rf"(?:{NAME}(?::\d++)?\s*+,\s*+)*{NAME}(?::\d++)?\s*+="
ALIAS = re.compile(r"(?m)^([#!][\w$.-]++)[ \t]*+=(.*)")
_CODE = re.compile(r"(?m)^[ \t]*+(?![#!\n]|//|\Z)")


def start_of_code(text: str) -> int | None:
    """Where the first op begins, after comments and aliases."""
    found = _CODE.search(text)
    return found.end() if found else None


def outside_strings(pattern: str, change: Callable[[str], str], text: str) -> str:
    return re.sub(f"{STRING}|{pattern}", lambda found: found[0] if found[0][0] == '"' else change(found[0]), text)


def without_comments(text: str) -> str:
    return outside_strings("//.*", lambda _: "", text) if "//" in text else text


def values_in(text: str) -> list[str]:
    return [token for token in re.findall(f"{STRING}|{VALUE}", text) if token[0] == "%"]


def result_names(results: str) -> list[str]:
    """What the left side of an op defines, as its users write it."""
    groups = re.findall(rf"({NAME})(?::(\d+))?", results)
    return [name + f"#{index}" * (int(count or 1) > 1) for name, count in groups for index in range(int(count or 1))]


def shielded(text: str) -> tuple[str, Callable[[str], str]]:
    """The text without the strings that are long or could be taken for code, and the function that puts them back."""
    strings: list[str] = []

    def shield(found: re.Match[str]) -> str:
        if re.fullmatch(r'"[\w.]{0,200}+"', found[0]):
            return found[0]
        strings.append(found[0])
        return f'"\x01{len(strings) - 1}"'

    return re.sub(STRING, shield, text), lambda code: re.sub('"\x01(\\d+)"', lambda at: strings[int(at[1])], code)
