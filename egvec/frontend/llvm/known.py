"""What holds of a function's values in every run that is defined, which a new form may rely on.

    i32 noundef range(i32 0, 16) %x                  %x is in 0..15, and is neither poison nor `undef`
    %c = icmp ult i32 %y, 16; llvm.assume(i1 %c)     %y is in 0..15

Without `noundef`, a value out of its range is only poison, and the function may well be defined.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from egvec.analysis.assumptions import Range
from egvec.frontend.llvm import promises
from egvec.frontend.llvm.constants import plain_type
from egvec.frontend.llvm.module import NAME, Function, Module, Statement
from egvec.frontend.llvm.promises import Interval, Limits
from egvec.ir.types import Element

_ASSUME = re.compile(rf"(?:tail )?call void @llvm\.assume\(i1 (?:noundef )?(%{NAME}|true|false|poison)\)(?: #\d+)?")
_COMPARISON = re.compile(rf"icmp (?:samesign )?([us][lg][te]) i(\d+) (%{NAME}), (-?\d+)")
_SUM = re.compile(rf"add (?:n[su]w )*i\d+ (%{NAME}), (-?\d+)")
# After these the next instruction may never run. Of calls, only some intrinsics are known to return.
_MAY_STOP = re.compile(r"\w+ (atomic )?volatile |(\w*tail )?call (?!.* @llvm\.(assume|nvvm\.read|amdgcn\.work))")
_INTRINSIC = re.compile(r".*@llvm\.(?!nvvm\.read|amdgcn\.work)|.* asm ")  # egvec may model such a call.


class Known(NamedTuple):
    is_defined: bool
    range: Range | None


def known_values(function: Function, module: Module) -> dict[str, Known]:
    limits, ranges = limits_of_values(function, module), defaultdict[str, list[Range]](list)
    widths = {name: element.width for name, element in _elements(function).items() if not element.is_float}
    for name, own in limits.items():
        if own.is_defined and name in widths:
            ranges[name] += [_as_range(each[0], widths[name]) for each in own.ranges if len(each) == 1]
    for name, interval in _assumed(function):
        if name in widths:
            ranges[name].append(_as_range(interval, widths[name]))
    for name in _computed_after_a_stop(function):
        ranges.pop(name, None)
    defined = {name for name, own in limits.items() if own.is_defined}
    return {name: Known(name in defined, _narrowest(ranges[name], widths.get(name, 0))) for name in [*defined, *ranges]}


def limits_of_values(function: Function, module: Module) -> dict[str, Limits]:
    """What attributes and metadata say of parameters, and of the results of loads and calls."""
    stated = {each.name: promises.without_promises(each.source)[1] for each in function.parameters}
    for each in function.body:
        if each.name and each.opcode in ("load", "call") and plain_type(each.type):
            text, own = promises.without_promises(each.code)
            arguments = [*promises.words_in(text), "("].index("(")
            stated[each.name] = [promise for promise in own if promise.place <= arguments]
            stated[each.name] += promises.in_metadata(each, module)
    elements = _elements(function)
    return {name: promises.limits_in(own, elements[name]) for name, own in stated.items() if own and name in elements}


def assumption_in(statement: Statement) -> str | None:
    """The condition of a plain `llvm.assume`."""
    found = _ASSUME.fullmatch(statement.code) if statement.opcode == "call" else None
    return found[1] if found else None


def _elements(function: Function) -> dict[str, Element]:
    """Of each value that is a number or a vector of them."""
    types = {each.name: each.type for each in function.parameters} | {each.name: each.type for each in function.body}
    return {name: type.element for name, text in types.items() if (type := plain_type(text))}


def _computed_after_a_stop(function: Function) -> Iterator[str]:
    """An island may take these up above the instruction that may stop, where nothing is known of them yet."""
    may_have_stopped = False
    for statement in function.body:
        is_input = statement.opcode == "load" or (statement.opcode == "call" and not _INTRINSIC.match(statement.code))
        if may_have_stopped and not is_input:
            yield statement.name
        may_have_stopped = statement.opcode != "label" and (may_have_stopped or bool(_MAY_STOP.match(statement.code)))


def _assumed(function: Function) -> Iterator[tuple[str, Interval]]:
    """Only of a value after whose definition the assumption is sure to run."""
    codes, sure = {each.name: each.code for each in function.body}, {each.name for each in function.parameters}
    has_begun = False  # The first block may have a label too.
    for statement in function.body:
        if found := _COMPARISON.fullmatch(codes.get(assumption_in(statement) or "?", "")):
            predicate, width, name, bound = found[1], int(found[2]), found[3], int(found[4])
            least = -(1 << width - 1) if predicate[0] == "s" else 0
            edge = bound + (predicate[1:] in ("le", "gt"))
            low, high = (least, edge) if predicate[1] == "l" else (edge, least)
            if offset := _SUM.fullmatch(codes.get(name, "")):  # LLVM spells -8 <= x < 8 as x + 8 < 16.
                name, low, high = offset[1], low - int(offset[2]), high - int(offset[2])
            if name in sure:
                yield name, (low % (1 << width), high % (1 << width))
        elif (statement.opcode == "label" and has_begun) or _MAY_STOP.match(statement.code):
            sure = set()
        sure.add(statement.name)
        has_begun |= bool(statement.opcode)


def _as_range(interval: Interval, width: int) -> Range:
    """All numbers, if it wraps around both as unsigned and as signed."""
    low, high, size = interval[0], interval[1] - 1, 1 << width
    if 0 <= low <= high % size:
        return Range(low, high % size)
    return Range(low - size, high) if low >= size // 2 > high and low != interval[1] else Range(0, size - 1)


def _narrowest(ranges: list[Range], width: int) -> Range | None:
    """Of those that say anything. A range that is the same signed and unsigned meets any other."""
    half, found = 1 << max(width, 1) - 1, None
    for each in sorted(ranges, key=lambda each: not 0 <= each.low <= each.high < half):
        if found and (0 <= found.low <= found.high < half or (found.low < 0) == (each.low < 0)):
            each = Range(max(found.low, each.low), min(found.high, each.high))
        found = each
    return found if found and 0 <= found.high - found.low < 2 * half - 1 else None
