"""Takes the function off a printed fragment, and gives its values the names that the code around it knows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from egvec.ir.types import parse_type
from egvec.mlir.text.as_written import fill
from egvec.mlir.text.fragments import Fragment
from egvec.mlir.text.tokens import RESULTS, VALUE, outside_strings, result_names, values_in

_LEFT_SIDE = re.compile(rf"  ({RESULTS})")


def unwrapped(fragment: Fragment, function: str, types: Sequence[str]) -> list[str]:
    """The lines of the fragment, from the printed function and the types of its results."""
    _, *body, end, _ = function.rstrip("\n").split("\n")
    body = body[1:] if body and body[0].startswith("^") else body
    live, prefix = list(zip(values_in(end), fragment.names, types)), _prefix(fragment)
    names = {f"%arg{number}": name for number, name in enumerate(fragment.types)}
    wanted = {value: name for value, name, _ in live if name not in fragment.types}
    sides = {at: found for at, line in enumerate(body) if (found := _LEFT_SIDE.match(line))}

    def renamed(value: str) -> str:
        return names.get(value) or prefix + value[1:]

    def define(side: str) -> str:
        values = result_names(side)
        group = wanted.get(values[0], "").partition("#")[0]
        members = list(dict.fromkeys(name for name in fragment.names if name.startswith(f"{group}#")))
        whole = [f"{group}#{index}" for index in range(len(values))]
        if [wanted.get(value) for value in values] == whole and sorted(members) == sorted(whole):
            names.update({value: wanted[value] for value in values})
            return f"{group}:{len(values)} ="
        for value in values:
            names[value] = wanted[value] if "#" not in wanted.get(value, "#") else renamed(value).replace("#", ".")
        return ", ".join(names[value] for value in values) + " ="

    left = {at: define(found[1]) for at, found in sides.items()}
    lines = [
        left.get(at, "") + outside_strings(VALUE, renamed, line[sides[at].end() if at in sides else 2 :])
        for at, line in enumerate(body)
    ]
    lines += _copies([(renamed(value), name, type) for value, name, type in live[fragment.passed :]])
    if fragment.terminator:
        operands = [renamed(value) for value, _, _ in live[: fragment.passed]]
        lines.append(fill(fragment.terminator, operands) + "".join(end.partition(" loc(")[1:]))
    return lines


def _prefix(fragment: Fragment) -> str:
    """For all other values. It comes from a result, so that two fragments in one function do not collide."""
    stem = re.sub(r"\W", "", fragment.names[-1].partition("#")[0]) if fragment.names else ""
    prefix, text = f"%{'v' * (not stem[:1].isalpha())}{stem}_", "\n".join(fragment.carrier.given)
    runs = re.findall(rf"{prefix}(_*+)", text)
    return prefix + (max(runs, key=len) + "_" if runs else "")


def _copies(live: Sequence[tuple[str, str, str]]) -> list[str]:
    """Ops that do nothing, for the names whose value has turned out to be another's."""
    groups = defaultdict(list)
    for value, name, type in live:
        groups[name.partition("#")[0]].append((value, name, type))
    lines = []
    for group, members in groups.items():
        values, names, types = (", ".join(column) for column in zip(*members))
        if values != names:
            op = "arith.bitcast" if parse_type(types) else "builtin.unrealized_conversion_cast"
            lines.append(f"{group}{f':{len(members)}' * (len(members) > 1)} = {op} {values} : {types} to {types}")
    return lines
