"""Writes changes into the user's text. All that is outside the changed functions is copied, so none of it can be lost.

The result is parsed again, and must be the very IR that was proved.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from textwrap import indent

from iree.compiler import ir

from egvec.frontend.mlir.text.as_written import fill, restore
from egvec.frontend.mlir.text.fragments import Fragment
from egvec.frontend.mlir.text.function_text import FunctionText
from egvec.frontend.mlir.text.naming import Namer, Pairs, group_of, inherited_names, left_side, surviving_ops
from egvec.frontend.mlir.text.parsing import ParsedChunk, Unreadable, parse
from egvec.frontend.mlir.text.source import Source, source_of
from egvec.frontend.mlir.text.tokens import indent_of, start_of_code, values_in
from egvec.frontend.mlir.tree import blocks, children, functions_in
from egvec.ir.types import parse_type

_STEP = "  "


class Unprintable(Exception):
    """Why no text was found that means what the IR does."""


def printed(reading: ParsedChunk) -> str:
    return _printed(reading, _generic(reading.module.operation))


@lru_cache(maxsize=32)  # A result is printed to check it, to show it and to save it.
def _printed(reading: ParsedChunk, generic: str) -> str:
    source = source_of(reading)
    functions = list(zip(functions_in(reading.original), functions_in(reading.module.operation)))
    if reading.fragment:
        return _fragment(source, reading.fragment, *functions[0])
    pieces, done = [], 0
    for old, new in functions:
        if _generic(old) != _generic(new):
            start, end = source.span_of(old)
            pieces += [source.text[done:start], _function(source, old, new)]
            done = end
    text = "".join(pieces) + source.text[done:]
    if _generic(_read_back(text, reading).module.operation) != generic:
        raise Unprintable("its new text does not mean what was proved")
    return text


def printed_function(reading: ParsedChunk, function: ir.Operation) -> str:
    """One function as `printed` has it, to be shown. A fragment is shown whole."""
    if reading.fragment:
        is_changed = _generic(reading.original) != _generic(reading.module.operation)
        return printed(reading) if is_changed else reading.source
    source, old = source_of(reading), reading.original_of(function)
    text = source.text_of(old) if _generic(old) == _generic(function) else _function(source, old, function)
    return text.replace(f"\n{source.margin_of(old)}", "\n") + "\n"


def _generic(op: ir.Operation) -> str:
    """A text that is equal for equal IR. The types of carried ops are left out, as they are guesses."""
    return restore(op.get_asm(print_generic_op_form=True, use_local_scope=True))


def _read_back(text: str, like: ParsedChunk) -> ParsedChunk:
    try:
        return parse(text, like.module.context, bool(like.fragment), like.fragment.types if like.fragment else None)
    except Unreadable as error:
        raise Unprintable(f"its new text does not parse ({error.cause})") from None


def _function(source: Source, old: ir.Operation, new: ir.Operation) -> str:
    written, pairs = source.text_of(old), surviving_ops(old, new)
    names = Namer(inherited_names(pairs, source.names), values_in(written)).names_in(new)
    margin = source.margin_of(old)
    step = source.margin_of(children(old)[0]).removeprefix(margin) or _STEP
    lines = FunctionText(source, written, source.positions[old][0], pairs, names).lines(step)
    return indent("\n".join(lines), margin).removeprefix(margin)


def _fragment(source: Source, fragment: Fragment, old: ir.Operation, new: ir.Operation) -> str:
    """The ops without their function. What the code after them may use keeps its name."""
    above, below = source.lines[: fragment.span.start], source.lines[fragment.span.stop :]
    written = source.lines[fragment.span.start : fragment.span.stop]
    end = children(new)[-1]
    pairs = surviving_ops(old, new)
    names = _fragment_names(source, fragment, pairs, list(end.operands))
    lines = FunctionText(source, "\n".join(written), fragment.span.start + 1, pairs, names).lines(_STEP)
    body = [line.removeprefix(_STEP) for line in lines[1:-1] if line.startswith(_STEP) or not line]
    del body[
        max(at for at, line in enumerate(body) if line and not line.startswith("//"))
    ]  # The function's own return.

    def whole(ending: Sequence[str]) -> str:
        return "\n".join([*above, *(indent(line, indent_of(written[0])) for line in (*body, *ending)), *below])

    live = [names[value] for value in end.operands]
    ending = _copies(list(zip(end.operands, fragment.names))[fragment.passed :], names)
    if fragment.terminator:
        terminator = fill(fragment.terminator, live[: fragment.passed])
        ending.append(f"{terminator} {source.location_text(end.location)}".strip())
    text = whole(ending)
    if start_of_code(text) is not None:
        _read_back(text, source.reading)
    if live or body:
        _check_fragment(_read_back(whole([f"return {', '.join(live)}"]), source.reading), new)
    return text


def _check_fragment(reading: ParsedChunk, function: ir.Operation) -> None:
    """A fragment also returns each result that has no use, so what was read back may return more."""
    _, *body, end, _ = _generic(function).splitlines()
    _, *read_body, read_end, _ = _generic(next(functions_in(reading.original))).splitlines()
    if read_body != body or values_in(read_end)[: len(values_in(end))] != values_in(end):
        raise Unprintable("its new text does not mean what was proved")


def _fragment_names(source: Source, fragment: Fragment, pairs: Pairs, live: list[ir.Value]) -> dict[ir.Value, str]:
    new, old = next(iter(pairs.items()))
    wanted = inherited_names(pairs, source.names)
    top_level = {source.names[value] for op in children(old) for value in op.results}
    results = [value for op in children(new) for value in op.results]
    owners = dict(zip(fragment.names, live))
    for value in wanted.keys() & results:
        # The code around may have its own use for a name that has left its region.
        if wanted[value] not in top_level or owners.get(wanted[value], value) != value:
            del wanted[value]
    nameable = {value for value in results if "#" not in wanted.get(value, "")}
    for value, name in zip(live, fragment.names):
        if value in nameable and "#" not in name and name not in fragment.types and name not in wanted.values():
            wanted[value] = name
    wanted |= dict(zip(blocks(new)[0].arguments, fragment.types))
    # New names come from a result, so that two fragments in one function do not collide.
    stem = re.sub(r"\W", "", group_of(fragment.names[-1])) if fragment.names else ""
    prefix = f"%{stem}_" if stem[:1].isalpha() else f"%v{stem}_"
    return Namer(wanted, values_in(source.text), prefix).names_in(new)


def _copies(live: Sequence[tuple[ir.Value, str]], names: Mapping[ir.Value, str]) -> list[str]:
    """Ops that do nothing, for the names whose value has turned out to be another's."""
    groups = defaultdict(list)
    for value, name in live:
        groups[group_of(name)].append((names[value], name, str(value.type)))
    lines = []
    for members in groups.values():
        values, wanted, types = zip(*members)
        if values != wanted:
            listed = ", ".join(types)
            op = "arith.bitcast" if parse_type(listed) else "builtin.unrealized_conversion_cast"
            lines.append(f"{left_side(wanted)} {op} {', '.join(values)} : {listed} to {listed}")
    return lines
